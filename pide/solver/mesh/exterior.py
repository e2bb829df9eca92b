"""The data outside the domain, projected onto the background grid."""

import math

import numpy as np
from numpy.polynomial import legendre

from pide.numerics import Array
from pide.numerics.ranks import together
from pide.solver.mesh import tuning
from pide.solver.mesh.background import Background
from pide.solver.mesh.space import PointFunction
from pide.solver.problem.problem import Problem

_COVERED = 1 - 1e-8  # a rectangle with this share in the domain lies wholly in it


def exterior_on(grid: Background, problem: Problem) -> Array:
    """This rank's rows of the projection of the function that is g outside, and 0 inside.

    A rectangle that the boundary cuts is integrated whole, and the part inside is taken off again.
    """
    mesh, count, own = grid.space.mesh, grid.count, grid.cells[0]
    order = count + tuning.EXTERIOR_EXTRA_POINTS
    covered = grid.project(np.ones(grid.space.size))[::count, ::count]
    covered /= np.sqrt(np.outer(grid.axes[0].widths[own], grid.axes[1].widths))
    cut = (covered > 0) & (covered < _COVERED)
    coefficients = np.zeros((*covered.shape, count, count))  # [cell, cell, degree, degree]

    def leniently(points: Array) -> Array:
        """g need not be finite inside the domain."""
        return problem.exterior_at(points, strict=False)

    i, j = np.nonzero(covered == 0)
    with together(mesh.comm):
        series = _series(grid, own[i], j, problem.exterior_at, order, pieces=1)
    coefficients[i, j] = series[:, :count, :count]
    rough = cut.copy()
    rough[i, j] = _is_rough(series)

    i, j = np.nonzero(rough)
    points_each = tuning.ROUGH_POINTS / (1 + mesh.total(np.array(len(i))))
    pieces = min(math.ceil(math.sqrt(points_each) / order), tuning.MAX_ROUGH_PIECES)
    with together(mesh.comm):
        series = _series(grid, own[i], j, leniently, order, pieces)
    coefficients[i, j] = series[:, :count, :count]
    rows = coefficients.swapaxes(1, 2).reshape(count * len(own), grid.axes[1].size)
    return rows - grid.project_part(leniently, np.concatenate(mesh.comm.allgather(cut)))


def _is_rough(series: Array) -> Array:
    """[rectangle]: whether the last two degrees on either axis still matter."""
    sizes = abs(series)
    tails = np.maximum(sizes[:, -2:].max(axis=(1, 2)), sizes[..., -2:].max(axis=(1, 2)))
    return tails > tuning.ROUGH_TAIL * sizes.max(axis=(1, 2))


def _series(
    grid: Background, i: Array, j: Array, function: PointFunction, order: int, pieces: int
) -> Array:
    """[rectangle, degree, degree]: the Legendre coefficients, by a Gauss rule on so many pieces."""
    nodes, weights = legendre.leggauss(order)
    marks = np.add.outer(np.arange(pieces), (1 + nodes) / 2).ravel() / pieces
    moments = legendre.legvander(2 * marks - 1, order - 1) * np.sqrt(2 * np.arange(order) + 1)
    moments *= np.tile(weights, pieces)[:, None] / (2 * pieces)
    first, second = grid.axes
    x = first.mesh[i, None] + np.outer(first.widths[i], marks)
    y = second.mesh[j, None] + np.outer(second.widths[j], marks)
    values = function(np.array(np.broadcast_arrays(x[:, :, None], y[:, None])))
    return moments.T @ values @ moments * np.sqrt(first.widths[i] * second.widths[j])[:, None, None]
