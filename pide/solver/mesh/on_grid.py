"""A solution on an interval or a rectangle, copied out of DOLFINx to every rank."""

import numpy as np
from numpy.polynomial import legendre
from scipy import sparse

from pide.numerics import Array
from pide.solver.mesh.system import MeshSystem
from pide.solver.tensor.space import Space


class GridFunction:
    """Legendre series on the cells between ``lines``. It is read on products of points."""

    def __init__(self, system: MeshSystem) -> None:
        assert system.grid is not None
        self.lines, degree = system.grid.meshes, system.space.element.degree
        self._axes = [Space(line, degree, continuous=False) for line in self.lines]
        points = np.array(np.meshgrid(*(axis.points for axis in self._axes), indexing="ij"))
        values = system.at(points.reshape(len(points), -1)).reshape(points.shape[1:])
        for axis in reversed(self._axes):
            values = axis.integrals(np.atleast_2d(values)).T
        self._coefficients = values  # [column of the first axis, of the second or 1]

    def __call__(self, *points: Array) -> Array:
        """[x] or [x, y], at points within the ends."""
        if len(points) == 1:
            values, columns = _basis(self._axes[0], points[0])
            return np.vecdot(values, self._coefficients[columns, 0])
        first, second = map(_rows, self._axes, points)
        return first @ self._coefficients @ second.T


def _basis(axis: Space, x: Array) -> tuple[Array, Array]:
    """[point, degree]: the orthonormal polynomials of each point's cell, and their columns."""
    cells = np.searchsorted(axis.mesh[1:-1], x)
    degrees, widths = np.arange(axis.degree + 1), axis.widths[cells]
    values = legendre.legvander(2 * (x - axis.mesh[cells]) / widths - 1, axis.degree)
    values *= np.sqrt((2 * degrees + 1) / widths[:, None])
    return values, cells[:, None] + axis.cells * degrees


def _rows(axis: Space, x: Array) -> sparse.csr_array:
    """The same as a matrix [point, column]."""
    values, columns = _basis(axis, x)
    starts = (axis.degree + 1) * np.arange(len(x) + 1)
    return sparse.csr_array((values.ravel(), columns.ravel(), starts), (len(x), axis.size))
