"""Cells beyond the ends of an axis, on which polynomials stand for the exterior's data."""

from functools import cache

import numpy as np
from numpy.polynomial import chebyshev

from pide.numerics import Array
from pide.solver.problem.problem import Problem
from pide.solver.problem.survey.exterior import Side

MAX_ON_INTERVAL = 600  # cells beyond each end
MAX_STRAIGHT = 60  # breaks in the plane that get a node, on top of the usual number
MAX_FOR_GROWTH = 200
GROWTH = 6.0  # from one cell to the next, where the data are smooth
_SHARE = 2e-3  # of the tolerance, for each cell
_FAR_SHARE = 1e-4  # of the tolerance, for all that lies beyond the last cell
_THINNEST = 8  # margins
_MARKS = -np.cos(np.linspace(0, np.pi, 49))


def outer_cells(
    problem: Problem, axis: int, degree: int, tolerance: float, most: int
) -> tuple[Array, float]:
    """The nodes beyond both ends, and the relative error that no two degrees can reveal.

    In the plane, about ``most`` nodes on each side go to the data's features.
    """
    if problem.survey is None:
        return np.empty(0), 0.0
    nodes, error = [np.empty(0)], 0.0
    for side in problem.survey.sides[axis]:
        if problem.dimension == 1:
            order, added = degree + 1, MAX_ON_INTERVAL
        else:
            # What is left by a projection matters only through its product with the adjoint's.
            order, added = min(2 * degree + 1, 12), most + min(len(side.breaks), MAX_STRAIGHT) // 2
        edges = _growing(side, float(np.ptp(problem.domain.bounds[axis])), _FAR_SHARE * tolerance)
        if problem.dimension == 2:
            added += _cells_for_growth(side, edges)
        edges, seen, hidden = _resolved(side, edges, order, tolerance, problem.skin[axis], added)
        nodes.append(edges[edges != side.landing.end])
        # An oblique step is never resolved, but its errors cancel, and the degrees show the rest.
        error += _FAR_SHARE * tolerance
        error += hidden if problem.dimension == 2 else hidden + seen
    return np.sort(np.concatenate(nodes)), error


def outer_breaks(problem: Problem, axis: int) -> Array:
    """Where the exterior's data step or kink beyond the ends."""
    if problem.survey is None:
        return np.empty(0)
    breaks = np.concatenate([[], *(side.breaks for side in problem.survey.sides[axis])])
    return np.intersect1d(breaks, outer_cells(problem, axis, 6, 1e-6, 24)[0])


def _growing(side: Side, width: float, share: float) -> Array:
    reach = side.reach(share)
    distances = [0.0, min(reach, 1.1 * width)]
    while distances[-1] < reach:
        distances.append(min(GROWTH * distances[-1], reach))
    return np.unique(side.landing.places(np.array(distances)))


def _cells_for_growth(side: Side, edges: Array) -> int:
    """One for each factor of e by which the data grow from the first cell on."""
    first, last = np.sort(abs(edges - side.landing.end))[[1, -1]]
    near, far = (side.sizes[side.distances <= end].max(initial=0) for end in (first, last))
    return int(min(np.log(far / near), MAX_FOR_GROWTH)) if near else 0


def _resolved(
    side: Side, edges: Array, degree: int, tolerance: float, skin: float, most: int
) -> tuple[Array, float, float]:
    """Split the worst cells, at a break if they hold one, until polynomials fit.

    Also returns the errors that are left: those that the cells' own marks see, and the rest.
    """
    if not side.weight:
        return edges, 0.0, 0.0
    lower, upper, left = edges[:-1], edges[1:], np.zeros(2)
    while len(lower):
        margin = 2 * skin + 8 * np.spacing(np.maximum(abs(lower), abs(upper)))
        errors = _errors(side, lower, upper, margin, degree)
        curable = errors[0] + errors[1] - errors[2]
        count = min(int(np.count_nonzero(curable > _SHARE * tolerance)), most)
        split, unsplit = np.split(np.argsort(-curable), [count])
        most -= count
        left += errors[:2, unsplit].sum(axis=1)
        lower, upper, margin = lower[split], upper[split], margin[split]
        first = np.searchsorted(side.breaks, lower + margin)
        stop = np.searchsorted(side.breaks, upper - margin)
        middles = (lower + upper) / 2
        middles[first < stop] = side.breaks[(first + stop)[first < stop] // 2]
        edges = np.union1d(edges, middles)
        lower, upper = np.append(lower, middles), np.append(middles, upper)
    return edges, float(left[0]), float(left[1])


def _errors(side: Side, lower: Array, upper: Array, margin: Array, degree: int) -> Array:
    """[misfit at the marks, misfit that only witnesses see, or noise; cell], by the weight."""
    middles, radii = (lower + upper) / 2, np.maximum((upper - lower) / 2 - margin, margin / 8)
    marks = middles[:, None] + np.outer(radii, _MARKS)
    values = side.values(marks.ravel()).reshape(-1, *marks.shape)
    basis, fit = _polynomials(degree)
    series = values @ fit
    seen = abs(values - series @ basis).max(axis=(0, 2))
    ranges = np.ptp(values, axis=2).max(axis=0)
    # A place is known only to its last digit, so a steep function is noisy.
    noise = np.spacing(abs(middles)) / radii * ranges
    noise = 4 * noise + 1e-14 * abs(values).max(axis=(0, 2))
    # What still varies in so thin a cell, as at a pole, may be anything within the margins.
    thinnest = radii < _THINNEST * margin
    seen, noise = np.where(thinnest, ranges, seen), np.where(thinnest, np.inf, noise)

    cells, witnesses = np.nonzero(abs(side.witnesses - middles[:, None]) < radii[:, None])
    places, witnessed = side.witnesses[witnesses], np.zeros(len(lower))
    if len(places):
        local = chebyshev.chebvander((places - middles[cells]) / radii[cells], degree)
        misfits = abs(np.vecdot(series[:, cells], local) - side.values(places)).max(axis=0)
        np.maximum.at(witnessed, cells, misfits)
    hidden = np.where(witnessed > 10 * seen, witnessed, 0)

    near, far = np.sort(abs(np.array([lower, upper]) - side.landing.end), axis=0)
    errors = np.array([seen, hidden, np.minimum(noise, seen + hidden)])
    return errors * side.landing.chance(near, far) / side.weight


@cache
def _polynomials(degree: int) -> tuple[Array, Array]:
    """From a Chebyshev series to its values at the marks, and back by least squares."""
    basis = chebyshev.chebvander(_MARKS, degree).T
    return basis, np.linalg.pinv(basis)
