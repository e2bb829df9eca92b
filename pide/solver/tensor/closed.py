"""Nodes at which the diffusion vanishes, so that only the drift carries the process across.

Fichera's condition: no value is imposed at such a node unless the drift leads through it.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from pide.numerics import Array
from pide.solver.problem.survey.features import branch_points
from pide.solver.tensor.space import Space

_NEAR, _OFF = 1e-14, 1e-3  # distances from a node, by the interval's width
_RISE = 20  # a variance that vanishes at a node grows at least so much from 1 to 100 times _NEAR
_LEAST_DRIFT = 1e-5  # at a node, beside its value at _OFF
_SCAN = np.linspace(1e-9, 1 - 1e-9, 2001)
_LOW = 1e-2  # of the largest variance


def barriers(ends: Array, local: Callable[[Array], tuple[Array, Array]]) -> Array:
    """The places between the ends that would be closed nodes."""
    scan = ends[0] + np.ptp(ends) * _SCAN
    step = _nearest(ends)
    low = _LOW * local(scan[None])[1].max()

    def trends(x: Array) -> Array:
        [[(here, further)]] = local(np.array([[x, x + step]]))[1]
        return np.where(here < low, np.sign(further - here), 2)

    found = branch_points(trends, scan, step)
    found = found[np.diff(found, prepend=-np.inf) > 10 * step]
    return found[closed_nodes(np.r_[ends[0], found, ends[1]], local)[1:-1]]


def closed_nodes(mesh: Array, local: Callable[[Array], tuple[Array, Array]]) -> Array:
    """Which nodes the process cannot cross from a side on which it diffuses."""
    closed = np.zeros(len(mesh), bool)
    distances = np.array([_nearest(mesh), 100 * _nearest(mesh), _OFF * np.ptp(mesh)])
    for away, nodes in ((1, slice(-1)), (-1, slice(1, None))):
        points = (mesh[nodes] + away * distances[:, None]).clip(
            mesh[0] + distances[0], mesh[-1] - distances[0]
        )
        [drifts], [[variances]] = local(points[None])
        vanishes = (_RISE * variances[0] <= variances[1]) & (variances[2] > 0)
        closed[nodes] |= vanishes & (away * drifts[0] > _LEAST_DRIFT * abs(drifts[2]))
    return closed


def stiffness_between(space: Space, closed: Array, upward: bool) -> Array:
    """A broken space's stiffness, in which each side of a closed node keeps its own limit."""
    matrix = np.zeros((space.size, space.size + 2))
    cuts = np.union1d([0, space.cells], np.flatnonzero(closed))
    for first, last in pairwise(cuts):
        reflects = [
            end in space.reflecting and node == end * space.cells
            for end, node in enumerate((first, last))
        ]
        part = Space(space.mesh[first : last + 1], space.degree, False, reflects=reflects)
        own = np.add.outer(
            space.cells * np.arange(space.degree + 1), np.arange(first, last)
        ).ravel()
        block = part.stiffness(upward)
        for node, column in ((first, -2), (last, -1)):
            if closed[node]:
                block[:, :-2] += np.outer(block[:, column], part.values(space.mesh[[node]])[0, :-2])
            else:
                matrix[own, column] = block[:, column]
        matrix[np.ix_(own, own)] = block[:, :-2]
    return matrix


def _nearest(mesh: Array) -> float:
    return float(_NEAR * np.ptp(mesh) + 4 * np.spacing(abs(mesh).max()))
