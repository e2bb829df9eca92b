"""The boundary's data along the sides of a mesh's cells, where they may step or peak."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import legendre

from pide.numerics import Array
from pide.solver.mesh import tuning
from pide.solver.problem.data import sample
from pide.solver.problem.problem import Problem
from pide.solver.problem.survey import features

_MARGIN = 1e-9  # of a side: the data may step at a corner
_GRAIN = 1e-13
_EVEN = np.linspace(0, 1, tuning.SIDE_PIECES + 1)  # the pieces of a side's Gauss rule
_CLOSING = np.append(0, np.outer([-1, 1], 2.0 ** -np.arange(7, 30)))  # and more around a break


def side_series(problem: Problem, starts: Array, ends: Array, count: int) -> Array:
    """[side, degree]: the first Legendre coefficients between starts and ends[axis, side]."""
    nodes, weights = legendre.leggauss(count + 1)

    def series(sides: Array, edges: Array) -> Array:
        marks = (edges[:-1, None] + np.outer(np.diff(edges), (1 + nodes) / 2)).ravel()
        moments = legendre.legvander(2 * marks - 1, count - 1) * (np.arange(count) + 0.5)
        moments *= np.outer(np.diff(edges), weights).reshape(-1, 1)
        points = starts[:, sides, None] + (ends - starts)[:, sides, None] * marks
        return problem.exterior_at(points) @ moments

    found = series(np.arange(starts.shape[1]), _EVEN)
    assert callable(problem.exterior)
    for side, breaks in side_breaks("exterior", problem.exterior, starts, ends).items():
        edges = np.union1d(_EVEN, np.add.outer(breaks, _CLOSING).clip(0, 1))
        found[side] = series(np.array([side]), edges)[0]
    return found


def side_breaks(
    name: str, data: Callable[..., Any], starts: Array, ends: Array
) -> dict[int, Array]:
    """For each side that has any, their places as fractions of it. Points are [axis, side]."""
    count = starts.shape[1]
    if not count:
        return {}

    def points(t: Array) -> Array:
        """Side k runs from t = k to k + 1."""
        sides = t.astype(int)
        return (starts[:, sides] + (t - sides) * (ends - starts)[:, sides])[:, None]

    def values(t: Array) -> Array:
        return sample(name, data, points(t), strict=False)

    def spaced(number: int) -> Array:
        return np.add.outer(np.arange(count), np.linspace(_MARGIN, 1 - _MARGIN, number))

    traced = features.branch_points(
        lambda t: features.branches(data, points(t)), spaced(tuning.SIDE_TRACED), _GRAIN
    )
    scan = spaced(tuning.SIDE_SCANNED).ravel()
    rough = features.rough_points(values(scan))
    before, after = scan[rough - 2], scan[rough + 2]
    own = np.floor(before) == np.floor(after)
    found = np.union1d(traced, features.steps(values, before[own], after[own], _GRAIN))
    sides = found.astype(int)
    return {int(side): found[sides == side] - side for side in np.unique(sides)}
