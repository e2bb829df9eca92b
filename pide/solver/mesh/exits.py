"""The mean exit time and the chance of a watched exit, each as a general problem on a box.

The operators here have one variant, on one axis or on two.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from pide.numerics import Array
from pide.solver.general.domain import Box
from pide.solver.general.problem import Problem
from pide.solver.general.refine import refine
from pide.solver.mesh import tuning
from pide.solver.mesh.on_grid import GridFunction
from pide.solver.mesh.system import MeshSystem
from pide.solver.mesh.walks import after_first_step, landings, without_step
from pide.solver.problem import ExitProblem
from pide.solver.solution import TINY
from pide.solver.tilting import shortened, tilted

type Factor = Callable[[Array], Array]

_CLOSED = 1e-9  # a walk's interval that is narrower than this is left at the first step
_MAX_EXPONENT = 300


@dataclass(frozen=True)
class Answer:
    """u is Π factors[k](xₖ) outside the ``bounds``, and e^{tilts·x} · ``inner``(x) within them."""

    bounds: Array
    factors: Sequence[Factor]
    tilts: Array
    inner: GridFunction | None = None
    value: float = 0.0  # from the start
    accuracy: float = 0.0

    def __call__(self, *points: Array) -> Array:
        """u on the product of each axis's points."""
        outer = [factor(x) for factor, x in zip(self.factors, points, strict=True)]
        values = reduce(np.multiply.outer, outer).astype(float)
        if self.inner is not None:
            within = [(a < x) & (x < b) for x, (a, b) in zip(points, self.bounds, strict=True)]
            inside = [x[chosen] for x, chosen in zip(points, within, strict=True)]
            growths = [np.exp(tilt * x) for tilt, x in zip(self.tilts, inside, strict=True)]
            values[np.ix_(*within)] = reduce(np.multiply.outer, growths) * self.inner(*inside)
        return values


def mean_time(operator: ExitProblem, tolerance: float, scale: float | None = None) -> Answer:
    """Until the first coordinate leaves. The error is relative to ``scale``, or to the time."""
    count = len(operator.coordinates)
    answer = Answer(operator.bounds, [np.zeros_like] * count, np.zeros(count))
    if _is_open(operator):
        starts = landings(operator) if operator.step else np.zeros(count)
        problem = Problem(operator, Box(*operator.bounds), source=1.0, start=starts)
        answer = _solved(answer, problem, tolerance, scale)
    return replace(answer, value=operator.step + _from_start(operator, answer))


def exit_chance(operator: ExitProblem, tolerance: float) -> Answer:
    """That one coordinate leaves by its watched end, from the start and from anywhere."""
    [coordinate], [(lower, upper)] = operator.coordinates, operator.bounds

    def watched(x: Array) -> Array:
        return x >= upper if coordinate.growths[0] > 0 else x <= lower

    tilts = tuning.ALONE_TILT * coordinate.growths
    spread = lower + (upper - lower) * np.array(tuning.WATCHED)
    answer = _chance(operator, [watched], tilts, tolerance, also_at=spread)
    if answer.inner is None:
        return answer
    # A value below the solver's floor has not been held to its own size.
    if answer.value < tuning.FLOOR * abs(answer.inner(np.linspace(lower, upper))).max():
        close = _chance(operator, [watched], tilts, tolerance, scale=max(answer.value, TINY))
        return replace(answer, value=close.value, accuracy=max(answer.accuracy, close.accuracy))
    return answer


def joint_chance(
    operator: ExitProblem, alone: Sequence[Answer], tolerance: float, scale: float
) -> Answer:
    """That both leave by their watched ends. Once one has left, it is the product of their own."""
    tilts = tuning.JOINT_TILT * np.concatenate([c.growths for c in operator.coordinates])
    return _chance(operator, alone, tilts, tolerance, scale)


def _chance(
    operator: ExitProblem,
    factors: Sequence[Factor],
    tilts: Array,
    tolerance: float,
    scale: float | None = None,
    also_at: Array | None = None,
) -> Answer:
    """Solved for e^{−tilts·x} u, which varies far less than a rare exit's chance u does."""

    def exterior(*points: Array) -> Array:
        values = np.exp(np.minimum(-np.tensordot(tilts, points, 1), _MAX_EXPONENT))
        for factor, x in zip(factors, points, strict=True):
            distinct, where = np.unique(x, return_inverse=True)
            values = values * factor(distinct)[where]
        return values

    answer = Answer(operator.bounds, factors, tilts)
    if _is_open(operator):
        generator, killing = tilted(shortened(without_step(operator), tilts), tilts)
        starts = landings(generator) if operator.step else np.zeros(len(factors))
        if also_at is not None:
            starts = np.append(starts, also_at)
        domain = Box(*operator.bounds)
        problem = Problem(generator, domain, exterior=exterior, killing=killing, start=starts)
        answer = _solved(answer, problem, tolerance, scale)
    return replace(answer, value=_from_start(operator, answer))


def _solved(answer: Answer, problem: Problem, tolerance: float, scale: float | None) -> Answer:
    refined = refine(MeshSystem.first(problem, tolerance, None), scale=scale)
    system = refined.fine
    assert isinstance(system, MeshSystem)
    value = float(system.at(problem.starts[:, :1])[0])
    return replace(answer, inner=GridFunction(system), value=value, accuracy=refined.accuracy)


def _from_start(operator: ExitProblem, answer: Answer) -> float:
    """u(0) or, for a walk, the mean of u where its first step lands."""
    if not operator.step:
        return answer.value
    lines = list(operator.bounds if answer.inner is None else answer.inner.lines)
    for k, factor in enumerate(answer.factors):
        if isinstance(factor, Answer) and factor.inner is not None:
            lines[k] = np.append(lines[k], factor.inner.lines[0])
    return after_first_step(operator, answer, lines)


def _is_open(operator: ExitProblem) -> bool:
    return bool(np.ptp(operator.bounds, axis=1).min() > _CLOSED)
