"""Where on an axis a problem's data step or kink."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pide.numerics import Array
from pide.solver.evolution.schedule import Schedule
from pide.solver.problem.data import sample
from pide.solver.problem.survey.exterior import points_on
from pide.solver.problem.survey.features import branch_points, branches
from pide.solver.problem.timeline import coefficients
from pide.solver.refinement.breaks import resolved

_TRACED = np.linspace(1e-9, 1 - 1e-9, 65)
_SCAN = (np.arange(4000) + 0.5) / 4000
_LINES = np.array([0.07, 0.23, 0.41, 0.47, 0.56, 0.62, 0.79, 0.94])
_GRAIN = 1e-13  # of the axis, to which a break is located
_SAME = 1e-9  # of the axis: breaks this close are one
_MOST_NODES = 60

type Function = Callable[..., Any]


@dataclass(frozen=True)
class Landmarks:
    """The ``breaks`` that the functions show, and the other ``nodes`` that polynomials need.

    They are not ``aligned`` if some break moves, runs obliquely, or may be hidden in the plane.
    """

    breaks: Array
    nodes: Array
    aligned: bool


def payoffs(schedule: Schedule) -> list[Function]:
    return _functions([schedule.terminal])


def running_data(schedule: Schedule) -> list[Function]:
    """What counts at every time, other than the coefficients."""
    still = schedule.still
    along_the_sides = still.exterior if still.dimension == 2 else None
    return _functions([still.source, still.killing, schedule.obstacle, along_the_sides])


def varying_coefficients(schedule: Schedule) -> list[Function]:
    given = coefficients(schedule.still.generator).values()  # type: ignore[arg-type]
    return _functions([part for own in given for part in np.ravel(np.array(own, object))])


def landmarks(
    schedule: Schedule, functions: Sequence[Function], times: Sequence[float], k: int
) -> Landmarks:
    """Those on axis k at these ``times``. The box near the starts gets a closer look."""
    if not functions:
        return Landmarks(np.empty(0), np.empty(0), aligned=True)
    bounds, near = schedule.bounds(times[len(times) // 2]), schedule.near
    dimension, (lower, upper) = len(bounds), bounds[k]
    lines = np.zeros(1)
    if dimension == 2:
        sides = bounds[1 - k] + schedule.still.skin[1 - k] * np.array([-1, 1])
        lines = np.append(near[1 - k, 0] + np.ptp(near[1 - k]) * _LINES, sides)

    def each(read: Callable[[Function, Array], Array], x: Array) -> Array:
        """[time and line, function, point]."""
        points, found = points_on(k, x, lines, dimension), []
        for t in times:
            schedule.set(t)
            found.append(np.stack([read(function, points) for function in functions], axis=1))
        return np.concatenate(found)

    def codes(x: Array) -> Array:
        return each(branches, x).reshape(-1, len(x))

    scan = lower + (upper - lower) * _TRACED
    same = _SAME * (upper - lower)
    found = branch_points(codes, scan, _GRAIN * (upper - lower))
    found = found[np.diff(found, prepend=-np.inf) > same]
    stays = np.ones(len(found), bool)
    if len(found) and len(times) * len(lines) > 1:
        changes = each(branches, found - same) != each(branches, found + same)
        stays = (changes.sum(axis=0) > 1).any(axis=0)
    breaks, aligned = found[stays], bool(stays.all())
    is_opaque = not each(branches, scan).any(axis=(0, 2)).all()
    if not aligned or (dimension == 2 and not is_opaque):
        return Landmarks(breaks, np.empty(0), aligned)

    def values(x: Array) -> Array:
        read = each(lambda data, points: sample("the data", data, points, strict=False), x)
        return read.reshape(-1, len(x))

    spans = [bounds[k], near[k].clip(lower, upper)] if is_opaque else [bounds[k]]
    nodes = np.concatenate([_needed(values, span, breaks) for span in spans])
    if len(nodes) >= _MOST_NODES:  # a break that no node follows
        return Landmarks(breaks, np.empty(0), aligned=False)
    return Landmarks(breaks, nodes, aligned=dimension == 1)


def _needed(values: Callable[[Array], Array], span: Array, breaks: Array) -> Array:
    """The nodes between which the values are polynomials, other than the ``breaks``."""
    scan = span[0] + np.ptp(span) * _SCAN
    scales = abs(values(scan)).max(axis=1, keepdims=True)
    scales = np.where(scales > 0, scales, 1)
    edges = np.union1d(span, breaks[(span[0] < breaks) & (breaks < span[1])])
    skin = _GRAIN * max(np.ptp(span), abs(span).max())
    found = resolved(lambda x: values(x) / scales, edges, 12, 1e-9, skin, _MOST_NODES, scan)
    return np.setdiff1d(found, edges)


def _functions(given: Sequence[Any]) -> list[Function]:
    return list(dict.fromkeys(data for data in given if callable(data)))
