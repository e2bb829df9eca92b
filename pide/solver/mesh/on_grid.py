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
        values = _rows(self._axes[0], points[0]) @ self._coefficients
        if len(points) == 1:
            return values[:, 0]
        return values @ _rows(self._axes[1], points[1]).T


def _rows(axis: Space, x: Array) -> sparse.csr_array:
    """[point, column]: the values of the axis's orthonormal polynomials."""
    cells = np.searchsorted(axis.mesh[1:-1], x)
    degrees, widths = np.arange(axis.degree + 1), axis.widths[cells]
    values = legendre.legvander(2 * (x - axis.mesh[cells]) / widths - 1, axis.degree)
    values *= np.sqrt((2 * degrees + 1) / widths[:, None])
    columns = cells[:, None] + axis.cells * degrees
    starts = len(degrees) * np.arange(len(x) + 1)
    return sparse.csr_array((values.ravel(), columns.ravel(), starts), (len(x), axis.size))
