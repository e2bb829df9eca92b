"""The grid of an interval: the mesh's own cells, and those beyond its ends where jumps land."""

import basix
import numpy as np
from scipy import sparse

from pide.numerics import Array
from pide.solver.mesh.space import MeshSpace
from pide.solver.problem.problem import Problem
from pide.solver.tensor.space import Space


class LineGrid:
    """The change between the mesh's basis and the ``axis``'s orthonormal Legendre polynomials.

    ``inner`` marks the axis's columns, which run over [degree, cell], that lie in the interval.
    The intensities[cell, node] multiply the mesh's functions in `test` or, for the ``transposed``
    operator, in `project`.
    """

    def __init__(self, space: MeshSpace, axis: Space, intensities: Array | None = None) -> None:
        self._axis, count = axis, axis.degree + 1
        [(lower, upper)] = space.mesh.bounds
        middles = axis.mesh[:-1] + axis.widths / 2
        self._inner_cells = (lower < middles) & (middles < upper)
        self.inner = np.tile(self._inner_cells, count)

        interval = basix.CellType.interval
        points, weights = basix.make_quadrature(interval, 3 * axis.degree)
        legendre = basix.tabulate_polynomials(
            basix.PolynomialType.legendre, interval, axis.degree, points
        )
        basis = space.basis(points)
        starts, ends = space.mesh.corners[..., 0].T
        rule = np.sqrt(ends - starts)[:, None, None] * legendre * weights  # [cell, degree, point]
        rows = np.add.outer(starts.argsort().argsort(), len(starts) * np.arange(count))
        places = np.broadcast_arrays(rows[..., None], space.dofs[:, None])

        def overlaps(rule: Array) -> sparse.csr_array:
            return sparse.csr_array(((rule @ basis).ravel(), tuple(p.ravel() for p in places)))

        plain = weighed = overlaps(rule)
        if intensities is not None:
            weighed = overlaps(rule * (intensities @ basis.T)[:, None])
        self._projections = {False: plain, True: weighed}
        self._tests = {False: weighed.T, True: plain.T}

    def project(self, x: Array, transposed: bool = False) -> Array:
        """The inner columns' coefficients of a function on the mesh."""
        return self._projections[transposed] @ x

    def test(self, coefficients: Array, transposed: bool = False) -> Array:
        """The integrals of a function on the inner cells against the mesh's basis."""
        return self._tests[transposed] @ coefficients

    def exterior(self, problem: Problem) -> Array:
        """The other columns' coefficients of the exterior's data."""
        points = self._axis.points
        outside = ~np.resize(self._inner_cells, len(points))
        values = np.zeros((1, len(points)))
        values[0, outside] = problem.exterior_at(points[None, outside])
        return self._axis.integrals(values)[0, ~self.inner]
