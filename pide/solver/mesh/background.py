"""A tensor grid over the mesh's box, on which the jump integral is a few Kronecker products.

A function on the grid is a matrix of coefficients, cell by cell along each axis. Each rank holds
some of its rows or, once turned, some of its columns.
"""

from collections.abc import Callable, Iterator

import basix
import numpy as np
from numpy.polynomial import legendre
from scipy import sparse

from pide.numerics import Array
from pide.numerics.ranks import together
from pide.solver.mesh import cells as shapes
from pide.solver.mesh import clip
from pide.solver.mesh.domain import Mesh
from pide.solver.mesh.space import MeshSpace
from pide.solver.petsc import PETSc
from pide.solver.space import Space

MAX_LINES = 400
_BLOCK = 4000  # cells that are cut at once


def grid_lines(mesh: Mesh) -> list[Array]:
    """The mesh's own lines if it has any, or else halvings to about the size of its cells."""
    if mesh.lines is not None:
        return mesh.lines
    corners = mesh.corners[: mesh.owned]
    sizes, found = np.sqrt(shapes.areas(corners)), []
    middles, normals = mesh.walls
    for k in (0, 1):
        # A wall along the other axis is a line of the grid, because solutions may step there.
        width = np.ptp(mesh.bounds[k])
        walls = middles[k, abs(normals[1 - k]) < 1e-12 * width]
        walls = np.unique(np.concatenate([mesh.bounds[k], *mesh.comm.allgather(np.unique(walls))]))
        walls = walls[np.diff(walls, prepend=-np.inf) > 1e-9 * width]
        lines = walls if len(walls) < 30 else mesh.bounds[k]
        # How many cells lie across a slab: by their sizes, or by their number where they crowd.
        centres = corners[..., k].mean(axis=1) + 1e-10 * width
        measures = sizes / np.ptp(mesh.bounds[1 - k]), 0 * sizes + 0.7 / mesh.cell_count**0.5
        while True:
            counts = mesh.total(
                np.array([np.histogram(centres, lines, weights=m)[0] for m in measures])
            )
            wide = (counts.max(axis=0) > 2.1) & (np.diff(lines) > 1e-4 * width)
            if not wide.any() or len(lines) + wide.sum() > MAX_LINES:
                break
            lines = np.union1d(lines, (lines[1:] + lines[:-1])[wide] / 2)
        found.append(lines)
    return found


class Background:
    """The grid of two broken ``axes``, and the L² projection onto it of the mesh's functions."""

    def __init__(self, space: MeshSpace, axes: list[Space]) -> None:
        self.space, self.axes, comm = space, axes, space.mesh.comm
        self.count = count = axes[0].degree + 1
        self.orders = [np.arange(axis.size).reshape(count, -1).T.ravel() for axis in axes]
        self.cells = [np.array_split(np.arange(axis.cells), comm.size)[comm.rank] for axis in axes]
        rows, columns = (np.add.outer(count * own, np.arange(count)).ravel() for own in self.cells)
        width = axes[1].size
        self._shapes = (len(rows), width), (len(columns), axes[0].size)
        self._overlaps, touched = self._overlap_matrix()
        self._touched = touched[:: count * count]

        self._rows = PETSc.Vec().createMPI((len(rows) * width, PETSc.DECIDE), comm=comm)
        self._gatherers = []
        for wanted in (touched, np.add.outer(columns, width * np.arange(axes[0].size)).ravel()):
            target = PETSc.Vec().createSeq(len(wanted), comm=PETSc.COMM_SELF)
            places = PETSc.IS().createGeneral(wanted.astype(PETSc.IntType), PETSc.COMM_SELF)
            scatter = PETSc.Scatter().create(self._rows, places, target, None)
            self._gatherers.append((scatter, target))

    def project(self, x: Array) -> Array:
        return self._scatter(0, self._overlaps @ self.space.with_ghosts(x))

    def project_part(self, function: Callable[[Array], Array], chosen: Array) -> Array:
        """The projection of a function on the domain's part of the ``chosen`` rectangles."""
        sums = np.zeros((len(self._touched), self.count**2))
        with together(self.space.mesh.comm):
            for where, points, products in self._pieces(chosen):
                corners = self.count * (where[:, 1] * self.axes[1].size + where[:, 2])
                integrals = np.vecdot(products, function(points)[:, None])
                np.add.at(sums, np.searchsorted(self._touched, corners), integrals)
        return self._scatter(0, sums)

    def test(self, rows: Array) -> Array:
        """The integrals of a grid function against the mesh's basis."""
        return self.space.to_owners(self._overlaps.T @ self._gather(0, rows))

    def turn(self, rows: Array) -> Array:
        return self._gather(1, rows).reshape(self._shapes[1])

    def turn_back(self, columns: Array) -> Array:
        return self._scatter(1, columns)

    def _gather(self, which: int, rows: Array) -> Array:
        scatter, target = self._gatherers[which]
        self._rows.array_w[:] = rows.ravel()
        scatter.scatter(self._rows, target)
        return target.array_r.copy()

    def _scatter(self, which: int, values: Array) -> Array:
        scatter, target = self._gatherers[which]
        target.array_w[:] = values.ravel()
        self._rows.zeroEntries()
        scatter.scatter(target, self._rows, addv=True, mode=True)
        return self._rows.array_r.reshape(self._shapes[0]).copy()

    def _pieces(self, chosen: Array | None = None) -> Iterator[tuple[Array, Array, Array]]:
        """The owned cells cut along the grid, in blocks; if given, in ``chosen`` rectangles.

        Each block has rows (cell, column, row), Gauss points [axis, piece, point], and the grid's
        functions times the weights [piece, function, point].
        """
        mesh, count = self.space.mesh, self.count
        corners = mesh.corners[: mesh.owned]
        degree = 2 * (count - 1) + self.space.element.degree * (corners.shape[1] - 2)
        nodes, weights = basix.make_quadrature(basix.CellType.triangle, degree)
        for start in range(0, len(corners), _BLOCK):
            rings = corners[start : start + _BLOCK, shapes.AROUND[corners.shape[1]]].copy()
            pieces, where = clip.triangles(rings, *(axis.mesh for axis in self.axes))
            where[:, 0] += start
            if chosen is not None:
                kept = chosen[where[:, 1], where[:, 2]]
                pieces, where = pieces[kept], where[kept]
            points = shapes.push_forward(pieces, nodes)
            along, across = (self._legendre(k, points[k], where[:, 1 + k]) for k in (0, 1))
            along *= 2 * np.outer(shapes.areas(pieces), weights)
            products = (along[:, None] * across).reshape(count * count, *points.shape[1:])
            yield where, points, products.swapaxes(0, 1)

    def _overlap_matrix(self) -> tuple[sparse.csr_array, Array]:
        """∫(grid function)(mesh function) on the owned cells, and the grid entries of its rows."""
        space, count = self.space, self.count
        blocks, places = (
            [np.empty((0, count * count, space.dofs.shape[1]))],
            [np.empty((0, 3), int)],
        )
        for where, points, products in self._pieces():
            values = space.basis(shapes.pull_back(space.mesh.corners[where[:, 0]], points))
            firsts = np.flatnonzero(np.diff(where, axis=0, prepend=-1).any(axis=1))
            blocks.append(np.add.reduceat(products @ values, firsts))
            places.append(where[firsts])
        cell, i, j = np.concatenate(places).T
        width, own = self.axes[1].size, np.arange(count)
        corners_touched, numbers = np.unique(count * (i * width + j), return_inverse=True)
        touched = np.add.outer(corners_touched, np.add.outer(own * width, own)).ravel()
        entries = np.concatenate(blocks)
        rows = np.add.outer(numbers * count**2, np.arange(count**2)).astype(np.int32)
        indices = (
            np.broadcast_to(a, entries.shape).ravel()
            for a in (rows[..., None], space.dofs[cell, None])
        )
        shape = len(touched), space.size + space.map.num_ghosts
        return sparse.csr_array((entries.ravel(), tuple(indices)), shape), touched

    def _legendre(self, k: int, x: Array, cells: Array) -> Array:
        """[degree, ...]: the orthonormal polynomials of each row's cell."""
        lower, width = self.axes[k].mesh[cells, None], self.axes[k].widths[cells, None]
        values = np.moveaxis(legendre.legvander(2 * (x - lower) / width - 1, self.count - 1), -1, 0)
        return values * np.sqrt((2 * np.arange(self.count) + 1)[:, None, None] / width)
