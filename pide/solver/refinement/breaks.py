"""Nodes on each axis that resolve a problem's data between the ends."""

from collections.abc import Callable
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.polynomial import chebyshev

from pide.numerics import Array
from pide.solver.problem.problem import Problem

_MARKS = (1 - np.cos(np.linspace(0, np.pi, 129))) / 2
_LINES = np.linspace(0.01, 0.99, 24)
_SCAN = (np.arange(20_000) + 0.5) / 20_000  # finds what is too narrow for the marks


def inner_breaks(problem: Problem, axis: int) -> Array:
    """Where the data have steps or kinks inside the box."""
    across = _lines(problem, axis)
    if len(abrupt := np.unique(problem.abrupt[0][1 - axis])):
        across = np.append(across, abrupt[:: 1 + len(abrupt) // 12])
    outside = ~_within(problem, 1 - axis, across) if problem.dimension == 2 else np.zeros(1, bool)

    def values(x: Array) -> Array:
        inner, outer = (
            _points(problem, axis, x, across[~outside]),
            _points(problem, axis, x, across[outside]),
        )
        parts = [problem.source_at(inner), problem.killing_at(inner)]
        if problem.operator.varying:
            parts += [part.reshape(-1, len(x)) for part in problem.operator.local(inner)]
        if problem.operator.intensity:
            parts.append(problem.operator.intensity(inner))
        if outside.any():
            parts.append(problem.exterior_at(outer, strict=False))
        return np.concatenate(parts)

    return _breaks(problem, axis, values)


def exterior_breaks(problem: Problem, axis: int) -> Array:
    """Where the exterior's data step or kink between the ends, in the box or beside it."""
    across = _lines(problem, axis)
    return _breaks(
        problem,
        axis,
        lambda x: problem.exterior_at(_points(problem, axis, x, across), strict=False),
    )


def _breaks(problem: Problem, axis: int, values: Callable[[Array], Array]) -> Array:
    edges = problem.domain.bounds[axis]
    landmarks = problem.survey.landmarks(axis) if problem.survey else np.empty(0)
    landmarks = landmarks[_within(problem, axis, landmarks)]
    core = problem.domain.core[axis]
    sparse = np.append(core[0] + np.ptp(core) * _SCAN[10::20], landmarks)
    scales = abs(values(sparse)).max(axis=1, keepdims=True)
    scales = np.where(scales > 0, scales, 1)
    varies = callable(problem.source) or callable(problem.killing) or problem.operator.varying
    scan = sparse if varies or len(landmarks) else None
    if varies and problem.dimension == 1:
        scan = core[0] + np.ptp(core) * _SCAN
    skin = problem.skin[axis]
    return resolved(lambda x: values(x) / scales, edges, 12, 1e-9, skin, 24, scan)[1:-1]


def _lines(problem: Problem, axis: int) -> Array:
    """Places on the other axis: inside and, if the exterior varies, outside too."""
    if problem.dimension == 1:
        return np.zeros(1)
    if problem.survey:
        return problem.survey.lines(axis)
    lower, upper = problem.domain.bounds[1 - axis]
    return lower + (upper - lower) * _LINES


def _points(problem: Problem, axis: int, x: Array, across: Array) -> Array:
    """[axis, line, point]."""
    grid = np.array(np.meshgrid(x, across))
    return grid[::-1] if axis else grid[: problem.dimension]


def _within(problem: Problem, axis: int, x: Array) -> Array:
    lower, upper = problem.domain.bounds[axis]
    return (lower < x) & (x < upper)


@cache
def _misfit(degree: int) -> Array:
    """From values at the marks to what a polynomial of this degree leaves of them."""
    basis = np.linalg.qr(chebyshev.chebvander(2 * _MARKS - 1, degree))[0]
    return np.eye(len(_MARKS)) - basis @ basis.T


def resolved(
    values: Callable[[Array], Array],
    edges: Array,
    degree: int,
    allowed: float,
    skin: float,
    most: int,
    scan: Array | None = None,
) -> Array:
    """Halve the cells until the values are polynomials on each, and join those that can be joined.

    If that would add over ``most`` cells, as an oblique step does, the halving stops early. The
    polynomials must also fit at the points of a ``scan``.
    """
    scanned = np.empty(0) if scan is None else values(scan)

    def is_smooth(a: float, b: float) -> bool:
        margin = 10 * skin + 1e-12 * (b - a)
        if b - a < 4 * margin:
            return True
        found = values(a + margin + (b - a - 2 * margin) * _MARKS)
        limit = allowed + 1e-13 * abs(found).max()
        smooth = bool(abs(found @ _misfit(degree)).max() <= limit)
        if not smooth or scan is None:
            return smooth
        places = 2 * (scan - a - margin) / (b - a - 2 * margin) - 1
        within = abs(places) < 1
        fitted = chebyshev.chebvander(places[within], degree) @ chebyshev.chebfit(
            2 * _MARKS - 1, found.T, degree
        )
        return bool(abs(fitted.T - scanned[:, within]).max(initial=0) <= 100 * limit)

    nodes, rough = edges.tolist(), list(pairwise(edges.tolist()))
    while rough := [cell for cell in rough if not is_smooth(*cell)]:
        if len(rough) > most / 3:
            return np.union1d(edges, nodes[: len(edges) + most])
        middles = [(a + b) / 2 for a, b in rough]
        nodes += middles
        rough = [
            half for (a, b), m in zip(rough, middles, strict=True) for half in ((a, m), (m, b))
        ]
    nodes.sort()
    kept = nodes[:1]
    for node, after in pairwise(nodes[1:]):
        if node in edges or not is_smooth(kept[-1], after):
            kept.append(node)
    # A step may be left in a sliver of its own, for which one node will do.
    joined = np.union1d(kept, edges)
    crowded = np.diff(joined, prepend=-np.inf) < 1e4 * skin
    crowded |= abs(joined[:, None] - edges).min(axis=1) < 1e4 * skin
    return np.union1d(joined[~crowded], edges)
