"""A domain given by its mesh, of which each rank holds a part."""

from functools import cached_property
from pathlib import Path
from typing import Any, Self

import basix.ufl
import numpy as np
from dolfinx import fem, mesh
from mpi4py import MPI
from numpy.typing import ArrayLike

from pide.errors import InputError, about
from pide.numerics import Array
from pide.numerics.ranks import together
from pide.solver.mesh import tuning
from pide.solver.mesh.cells import AROUND, outward
from pide.solver.mesh.checks import checked
from pide.solver.mesh.curved import Block, straight_cells
from pide.solver.mesh.files import read_groups, read_mesh
from pide.solver.mesh.finder import CellFinder
from pide.solver.mesh.groups import Group
from pide.solver.mesh.team import meet, total
from pide.solver.problem.data import spelt
from pide.solver.problem.domain import Domain

_SLACK = 50  # roundings, within which a point counts as in a cell
_SLIT = 1e-7  # of a side: two cells that are closer than this touch


class Mesh(Domain):
    """The union of a DOLFINx mesh's triangles or quadrilaterals, with straight sides.

    `read` takes one from a file, and `from_arrays` from points and cells.
    """

    def __init__(self, dolfinx: mesh.Mesh) -> None:
        self.comm = meet(dolfinx.comm, "makes a mesh")
        self.dimension = dolfinx.topology.dim
        if dolfinx.geometry.dim != self.dimension or self.dimension > 2:
            raise InputError("the mesh must be two-dimensional")
        if self.dimension == 2 and not _is_flat_with_ghosts(dolfinx):
            dolfinx = _flat_with_ghosts(dolfinx)
        self.dolfinx = dolfinx
        self._groups: dict[str, Array] = {}
        cell_map = dolfinx.topology.index_map(self.dimension)
        self.owned, self.cell_count = cell_map.size_local, cell_map.size_global
        # [cell, corner, axis]: the owned cells, and then their neighbours on other ranks.
        self.corners = dolfinx.geometry.x[dolfinx.geometry.dofmaps[0], : self.dimension]
        lower = self.comm.allgather(self.corners.min(axis=(0, 1), initial=np.inf))
        upper = self.comm.allgather(self.corners.max(axis=(0, 1), initial=-np.inf))
        self.bounds = np.column_stack([np.min(lower, axis=0), np.max(upper, axis=0)])
        self.rounding = float(np.finfo(float).eps * abs(self.bounds).max())  # of a process

        # `part` searches the owned cells. `whole` searches all, and if it can, on this rank alone.
        slack = _SLACK * self.rounding
        self.part = self.whole = CellFinder(self.corners[: self.owned], slack, self.comm)
        if self.comm.size > 1 and self.cell_count <= tuning.MAX_COPIED_CELLS:
            corners = np.concatenate(self.comm.allgather(self.part.corners))
            self.whole = CellFinder(corners, slack, MPI.COMM_SELF)

    @classmethod
    def read(cls, path: str | Path, comm: MPI.Comm = MPI.COMM_WORLD) -> Self:
        """From a Gmsh (.msh) or XDMF file. The first rank reads it, and hands out the parts."""
        comm = meet(comm, "reads a mesh")
        points = cells = np.empty(0)
        groups = {}
        with about(path):
            with together(comm):
                if comm.rank == 0:
                    points, cells = read_mesh(Path(path))
                    groups = read_groups(Path(path))
            made = cls.from_arrays(points, cells, comm)
        made._groups = comm.bcast(groups)
        return made

    @classmethod
    def from_arrays(
        cls, points: ArrayLike, cells: ArrayLike, comm: MPI.Comm = MPI.COMM_WORLD
    ) -> Self:
        """From the first rank's rows (x, y), and rows of point numbers round each cell."""
        comm = meet(comm, "makes a mesh")
        with together(comm):
            if comm.rank == 0:
                points, cells = checked(np.asarray(points, float), np.asarray(cells))
        corner_count = comm.bcast(np.shape(cells)[-1] if comm.rank == 0 else None)
        if comm.rank > 0:
            points, cells = np.empty((0, 2)), np.empty((0, corner_count), int)
        made = cls(_create(comm, np.asarray(points), np.asarray(cells)))
        made._refuse_slits()
        return made

    @classmethod
    def from_lines(cls, lines: list[Array], comm: MPI.Comm = MPI.COMM_WORLD) -> Self:
        """The rectangles between these values of x and of y, or the intervals between the xs."""
        comm = meet(comm, "makes a mesh")
        counts = [len(line) - 1 for line in lines]
        if len(lines) == 1:
            grid = mesh.create_interval(comm, counts[0], [0, counts[0]])
        else:
            shape = mesh.CellType.quadrilateral
            grid = mesh.create_rectangle(comm, [[0, 0], counts], counts, shape)
        for k, line in enumerate(lines):
            grid.geometry.x[:, k] = line[np.rint(grid.geometry.x[:, k]).astype(int)]
        return cls(grid)

    def refined(self, cells: Array | None = None) -> Self:
        """The same domain with every cell split in four, or with these of the rank's triangles."""
        meet(self.comm, "refines a mesh")
        finer = self._split(cells)
        finer._groups = self._groups
        return finer

    def group(self, *names: str | int) -> Group:
        """The predicate that is true on these physical curves of the mesh's Gmsh file.

        Each is given by its name or its number.
        """
        for name in names or [""]:
            if str(name) not in self._groups:
                known = ", ".join(map(repr, self._groups)) or "none"
                raise InputError(f"the mesh has no group of lines called {name!r}; it has {known}")
        return Group(np.concatenate([self._groups[str(name)] for name in names]), self.rounding)

    def _split(self, cells: Array | None) -> Self:
        if self.dimension == 1:
            nodes = np.union1d(self.corners, self.corners.mean(axis=1))
            return self.from_lines([nodes], self.comm)
        topology, edges = self.dolfinx.topology, None
        topology.create_connectivity(2, 1)
        if self.corners.shape[1] == 4:
            return type(self)(_flat_with_ghosts(mesh.uniform_refine(self.dolfinx)))
        if cells is not None:
            edges = mesh.compute_incident_entities(topology, cells.astype(np.int32), 2, 1)
        return type(self)(mesh.refine(self.dolfinx, edges, _partitioner())[0])

    def contains(self, points: Array) -> Array:
        return self.whole.locate(points)[2] > 0

    def total(self, values: Array) -> Array:
        """The sum over the ranks."""
        return total(self.comm, values)

    @cached_property
    def unshared(self) -> "Mesh":
        """All of it on this rank, if `whole` is a copy; else itself."""
        if self.whole is self.part:
            return self
        corners = self.whole.corners
        points, cells = np.unique(corners.reshape(-1, 2), axis=0, return_inverse=True)
        return Mesh(_create(MPI.COMM_SELF, points, cells.reshape(len(corners), -1)))

    @cached_property
    def lines(self) -> list[Array] | None:
        """The values on each axis, if the cells are just the rectangles between them."""
        if self.corners.shape[1] == 3:
            return None
        lines = []
        for k, width in enumerate(np.ptp(self.bounds, axis=1)):
            own = np.unique(self.corners[..., k])[: tuning.MAX_GRID_LINES]
            values = np.unique(np.concatenate(self.comm.allgather(own)))
            apart = max(tuning.THINNEST_CELL * width / 2, _SLACK * self.rounding)
            lines.append(values[np.diff(values, prepend=-np.inf) > apart])
        if np.prod([len(line) - 1 for line in lines]) != self.cell_count:
            return None
        return lines

    @cached_property
    def boundary(self) -> Array:
        """Rows of an owned cell and the number of its side that lies on the boundary."""
        topology = self.dolfinx.topology
        topology.create_connectivity(self.dimension - 1, self.dimension)
        facets = mesh.exterior_facet_indices(topology)
        pairs = fem.compute_integration_domains(fem.IntegralType.exterior_facet, topology, facets)
        return pairs.reshape(-1, 2)

    @property
    def sides(self) -> Array:
        """[side, end]: the corners of each side of a cell."""
        return np.array(basix.topology(self.dolfinx.basix_cell())[self.dimension - 1])

    @property
    def walls(self) -> tuple[Array, Array]:
        """The middle and the outer normal [axis, side] of this rank's sides on the boundary."""
        cells, sides = self.boundary.T
        return outward(self.corners[cells], self.sides[sides])

    def __repr__(self) -> str:
        return f"Mesh({self.cell_count} {self.dolfinx.topology.cell_name()}s)"

    def _refuse_slits(self) -> None:
        """Just beyond a side that has no neighbour, there must be no cell."""
        middles, normals = self.walls
        # Far from the origin, coordinates are coarse.
        least = 4 * _SLACK * self.rounding / np.hypot(*normals)
        beyond = np.hstack(self.comm.allgather(middles + np.maximum(_SLIT, least) * normals))
        if (inside := self.part.locate(beyond)[2] > 0).any():
            point = spelt(beyond[:, inside.argmax()])
            raise InputError(f"the cells at {point} touch, but do not share their nodes")


def _partitioner() -> Any:
    return mesh.create_cell_partitioner(mesh.GhostMode.shared_facet, 2)  # type: ignore[call-arg]


def _create(comm: MPI.Comm, points: Array, cells: Array) -> mesh.Mesh:
    shape = "triangle" if cells.shape[1] == 3 else "quadrilateral"
    element = basix.ufl.element("Lagrange", shape, 1, shape=(2,))
    return mesh.create_mesh(comm, cells, element, points, _partitioner() if comm.size > 1 else None)


def _is_flat_with_ghosts(given: mesh.Mesh) -> bool:
    if given.geometry.dofmaps[0].shape[1] > 4:
        return False
    return given.comm.size == 1 or given.comm.allreduce(given.topology.index_map(2).num_ghosts) > 0


def _flat_with_ghosts(given: mesh.Mesh) -> mesh.Mesh:
    """The mesh again, with straight sides, two coordinates and a layer of ghost cells."""
    nodes, node_map = given.geometry.dofmaps[0], given.geometry.index_map()
    own = nodes[: given.topology.index_map(2).size_local]
    cells = straight_cells([Block.from_dolfinx(given.topology.cell_name(), own)])
    numbers = node_map.local_to_global(np.arange(len(given.geometry.x), dtype=np.int32))
    cells = numbers[cells[:, AROUND[cells.shape[1]]]]
    return _create(given.comm, given.geometry.x[: node_map.size_local, :2], cells)
