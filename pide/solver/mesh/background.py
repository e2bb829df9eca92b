"""A tensor grid over the mesh's box, on which the jump integral is a few Kronecker products.

A function on the grid is a matrix of coefficients in orthonormal Legendre polynomials. Its rows
run over [cell, degree] of the first axis, and its columns over those of the second. Each rank
holds some of its rows or, once turned, some of its columns.
"""

from collections.abc import Iterator
from typing import NamedTuple

import basix
import numpy as np
from mpi4py import MPI
from numpy.polynomial import legendre
from scipy import sparse

from pide.numerics import Array
from pide.numerics.ranks import together
from pide.solver.linalg.petsc import PETSc
from pide.solver.mesh import clip, tuning
from pide.solver.mesh.cells import AROUND, areas, pull_back, push_forward
from pide.solver.mesh.space import MeshSpace, PointFunction
from pide.solver.tensor.space import Space


class _Pieces(NamedTuple):
    """Triangles that each lie in one cell of the mesh and in one rectangle of the grid."""

    cells: Array
    rectangles: Array  # [piece, axis]
    points: Array  # [axis, piece, Gauss point]
    weights: Array  # [piece, function of the grid, Gauss point], the function's value included


class _Exchange:
    """Between the rows that each rank holds, and the entries of the matrix that it ``wants``."""

    def __init__(self, shape: tuple[int, int], wants: Array, comm: MPI.Comm) -> None:
        self._shape = shape
        self._held = PETSc.Vec().createMPI((shape[0] * shape[1], PETSc.DECIDE), comm=comm)
        self._wanted = PETSc.Vec().createSeq(len(wants), comm=PETSc.COMM_SELF)
        places = PETSc.IS().createGeneral(wants.astype(PETSc.IntType), PETSc.COMM_SELF)
        self._scatter = PETSc.Scatter().create(self._held, places, self._wanted, None)

    def fetch(self, rows: Array) -> Array:
        self._held.array_w[:] = rows.ravel()
        self._scatter.scatter(self._held, self._wanted)
        return self._wanted.array_r.copy()

    def add_back(self, entries: Array) -> Array:
        """The rows, with the sum of all ranks' entries."""
        self._wanted.array_w[:] = entries.ravel()
        self._held.zeroEntries()
        self._scatter.scatter(self._wanted, self._held, addv=True, mode=PETSc.ScatterMode.REVERSE)
        return self._held.array_r.reshape(self._shape).copy()


class Background:
    """The grid of two discontinuous ``axes``, and the L² projection onto it from the mesh.

    ``count`` is the number of polynomials on a cell of an axis, and ``cells`` has this rank's
    cells of each axis. ``orders`` turn an axis's own order, [degree, cell], into the grid's.
    The intensities[cell, node] multiply the mesh's functions in `test` or, for the ``transposed``
    operator, in `project`.
    """

    def __init__(
        self, space: MeshSpace, axes: list[Space], intensities: Array | None = None
    ) -> None:
        self.space, self.axes, comm = space, axes, space.mesh.comm
        self.count = count = axes[0].degree + 1
        self.orders = [np.arange(axis.size).reshape(count, -1).T.ravel() for axis in axes]
        self.cells = [np.array_split(np.arange(axis.cells), comm.size)[comm.rank] for axis in axes]
        height, width = axes[0].size, axes[1].size
        shape = count * len(self.cells[0]), width

        # The first entry of each rectangle that the owned cells of the mesh touch.
        self._intensities = intensities
        plain, weighed, self._touched = self._overlap_matrices()
        self._projections = {False: plain, True: weighed}
        self._tests = {False: weighed.T, True: plain.T}
        within = np.add.outer(width * np.arange(count), np.arange(count))
        self._with_mesh = _Exchange(shape, np.add.outer(self._touched, within).ravel(), comm)
        columns = np.add.outer(count * self.cells[1], np.arange(count))
        turned = np.add.outer(columns, width * np.arange(height))
        self._with_columns = _Exchange(shape, turned.ravel(), comm)

    def project(self, x: Array, transposed: bool = False) -> Array:
        return self._with_mesh.add_back(self._projections[transposed] @ self.space.with_ghosts(x))

    def project_part(self, function: PointFunction, chosen: Array) -> Array:
        """The projection of a function on the domain's part of the ``chosen`` rectangles."""
        sums = np.zeros((len(self._touched), self.count**2))
        with together(self.space.mesh.comm):
            for pieces in self._pieces(chosen):
                places = np.searchsorted(self._touched, self._first_entries(pieces.rectangles))
                np.add.at(sums, places, np.vecdot(pieces.weights, function(pieces.points)[:, None]))
        return self._with_mesh.add_back(sums)

    def test(self, rows: Array, transposed: bool = False) -> Array:
        """The integrals of a grid function against the mesh's basis."""
        return self.space.to_owners(self._tests[transposed] @ self._with_mesh.fetch(rows))

    def turn(self, rows: Array) -> Array:
        """This rank's rows of the transposed matrix."""
        return self._with_columns.fetch(rows).reshape(-1, self.axes[0].size)

    def turn_back(self, columns: Array) -> Array:
        return self._with_columns.add_back(columns)

    def _first_entries(self, rectangles: Array) -> Array:
        """Where each rectangle's block of coefficients starts, in the flattened matrix."""
        return self.count * (rectangles[:, 0] * self.axes[1].size + rectangles[:, 1])

    def _pieces(self, chosen: Array | None = None) -> Iterator[_Pieces]:
        """The owned cells cut along the grid, in batches; if given, in ``chosen`` rectangles."""
        corners, count = self.space.mesh.part.corners, self.count
        # On a quadrilateral, the mesh's functions have twice their degree.
        degree = self.space.element.degree * (corners.shape[1] - 2)
        if self._intensities is not None:
            degree *= 2
        degree += 2 * (count - 1)
        nodes, weights = basix.make_quadrature(basix.CellType.triangle, degree)
        for start in range(0, len(corners), tuning.CUT_AT_ONCE):
            rings = corners[start : start + tuning.CUT_AT_ONCE, AROUND[corners.shape[1]]].copy()
            triangles, places = clip.triangles(rings, self.axes[0].mesh, self.axes[1].mesh)
            if chosen is not None:
                kept = chosen[places[:, 1], places[:, 2]]
                triangles, places = triangles[kept], places[kept]
            points = push_forward(triangles, nodes)
            along = _polynomials(self.axes[0], places[:, 1], points[0])
            across = _polynomials(self.axes[1], places[:, 2], points[1])
            along *= 2 * np.outer(areas(triangles), weights)
            products = (along[:, None] * across).reshape(count * count, *points.shape[1:])
            yield _Pieces(start + places[:, 0], places[:, 1:], points, products.swapaxes(0, 1))

    def _overlap_matrices(self) -> tuple[sparse.csr_array, sparse.csr_array, Array]:
        """∫(grid function)(mesh function) on the owned cells, plain and with the intensity; and the
        rectangles' first entries.

        The rows run over [touched rectangle, function], and the columns over the mesh's unknowns.
        """
        space, functions = self.space, self.count**2
        blocks = [np.empty((0, functions, space.dofs.shape[1]))]
        weighed = blocks.copy()
        pairs = [np.empty((0, 2), int)]  # each block's cell and rectangle
        for pieces in self._pieces():
            basis = space.basis(pull_back(space.mesh.corners[pieces.cells], pieces.points))
            own = np.column_stack([pieces.cells, self._first_entries(pieces.rectangles)])
            firsts = np.flatnonzero(np.diff(own, axis=0, prepend=-1).any(axis=1))
            blocks.append(np.add.reduceat(pieces.weights @ basis, firsts))
            if self._intensities is not None:
                basis *= basis @ self._intensities[pieces.cells, :, None]
                weighed.append(np.add.reduceat(pieces.weights @ basis, firsts))
            pairs.append(own[firsts])
        cells, rectangles = np.concatenate(pairs).T
        touched, numbers = np.unique(rectangles, return_inverse=True)
        rows = np.add.outer(functions * numbers, np.arange(functions)).astype(np.int32)
        rows, columns = np.broadcast_arrays(rows[..., None], space.dofs[cells, None])
        shape = functions * len(touched), space.size + space.map.num_ghosts
        places = rows.ravel(), columns.ravel()
        plain = sparse.csr_array((np.concatenate(blocks).ravel(), places), shape)
        if self._intensities is None:
            return plain, plain, touched
        return plain, sparse.csr_array((np.concatenate(weighed).ravel(), places), shape), touched


def _polynomials(axis: Space, cells: Array, x: Array) -> Array:
    """[degree, piece, point]: the orthonormal polynomials of each piece's cell at x."""
    lower, width = axis.mesh[cells, None], axis.widths[cells, None]
    values = np.moveaxis(legendre.legvander(2 * (x - lower) / width - 1, axis.degree), -1, 0)
    return values * np.sqrt((2 * np.arange(axis.degree + 1) + 1)[:, None, None] / width)
