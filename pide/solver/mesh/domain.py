"""A plane domain given by its mesh, of which each rank holds a part."""

from functools import cached_property
from pathlib import Path
from typing import Any, Self

import basix.ufl
import numpy as np
from dolfinx import fem, geometry, mesh
from mpi4py import MPI
from numpy.typing import ArrayLike

from pide.errors import InputError, about
from pide.numerics import Array
from pide.numerics.ranks import together
from pide.solver.general.data import spelt
from pide.solver.general.domain import Domain
from pide.solver.mesh import cells as shapes
from pide.solver.mesh.curved import Block, straight_cells
from pide.solver.mesh.files import read_mesh

_MAX_LINES = 2000


class Mesh(Domain):
    """The union of a DOLFINx mesh's triangles or quadrilaterals, with straight sides.

    `read` takes one from a file, and `from_arrays` from points and cells.
    """

    def __init__(self, dolfinx: mesh.Mesh) -> None:
        if dolfinx.geometry.dim != 2 or dolfinx.topology.dim != 2:
            raise InputError("the mesh must be two-dimensional")
        self.dolfinx, self.comm = dolfinx, dolfinx.comm
        cell_map, nodes = dolfinx.topology.index_map(2), dolfinx.geometry.dofmaps[0]
        self.owned, self.cell_count = cell_map.size_local, cell_map.size_global
        if nodes.shape[1] > 4 or (
            self.comm.size > 1 and not self.comm.allreduce(cell_map.num_ghosts)
        ):
            self.dolfinx = _flat_with_ghosts(dolfinx)
            cell_map, nodes = self.dolfinx.topology.index_map(2), self.dolfinx.geometry.dofmaps[0]
            self.owned, self.cell_count = cell_map.size_local, cell_map.size_global
        self.corners = self.dolfinx.geometry.x[nodes, :2]  # of the owned cells, and then the ghosts
        ends = np.stack([-self.corners, self.corners], axis=-1).max(axis=(0, 1), initial=-np.inf)
        self.bounds = np.max(self.comm.allgather(ends), axis=0) * [-1, 1]

    @classmethod
    def read(cls, path: str | Path, comm: MPI.Comm = MPI.COMM_WORLD) -> Self:
        """From a Gmsh (.msh) or XDMF file. The first rank reads it, and hands out the parts."""
        with about(path):
            with together(comm):
                points, cells = read_mesh(Path(path)) if comm.rank == 0 else (np.empty(0),) * 2
            return cls.from_arrays(points, cells, comm)

    @classmethod
    def from_arrays(
        cls, points: ArrayLike, cells: ArrayLike, comm: MPI.Comm = MPI.COMM_WORLD
    ) -> Self:
        """From the first rank's rows (x, y), and rows of point numbers round each cell."""
        with together(comm):
            if comm.rank == 0:
                points, cells = shapes.checked(np.asarray(points, float), np.asarray(cells))
        width = comm.bcast(np.shape(cells)[-1] if comm.rank == 0 else None)
        if comm.rank:
            points, cells = np.empty((0, 2)), np.empty((0, width), int)
        made = cls(_create(comm, np.asarray(points), np.asarray(cells)))
        middles, normals = made.walls
        beyond = np.hstack(comm.allgather(middles + 1e-7 * normals))
        for point in beyond[:, made.contains(beyond)].T:
            raise InputError(f"the cells at {spelt(point)} touch, but do not share their nodes")
        return made

    @classmethod
    def from_lines(cls, lines: list[Array], comm: MPI.Comm = MPI.COMM_WORLD) -> Self:
        """The rectangles between these values of x and of y."""
        counts = [len(line) - 1 for line in lines]
        grid = mesh.create_rectangle(comm, [[0, 0], counts], counts, mesh.CellType.quadrilateral)
        for k, line in enumerate(lines):
            grid.geometry.x[:, k] = line[np.rint(grid.geometry.x[:, k]).astype(int)]
        return cls(grid)

    def refined(self, cells: Array | None = None) -> Self:
        """The same domain with every cell split in four, or with these of the rank's triangles."""
        topology, edges = self.dolfinx.topology, None
        topology.create_connectivity(2, 1)
        if self.corners.shape[1] == 4:
            return type(self)(_flat_with_ghosts(mesh.uniform_refine(self.dolfinx)))
        if cells is not None:
            edges = mesh.compute_incident_entities(topology, cells.astype(np.int32), 2, 1)
        return type(self)(mesh.refine(self.dolfinx, edges, _partitioner())[0])

    def contains(self, points: Array) -> Array:
        return self.locate(points)[2] > 0

    def locate(self, points: Array) -> tuple[Array, Array, Array]:
        """Pairs of a point and an owned cell that holds it, and each point's cells on all ranks."""
        rows = np.pad(np.nan_to_num(points).T, ((0, 0), (0, 1)))
        near = geometry.compute_collisions_points(self._tree, np.ascontiguousarray(rows))
        which, cells = np.repeat(np.arange(len(rows)), np.diff(near.offsets)), near.array
        held = shapes.holds(self.corners[cells], points[:, which], self._slack)
        counts = np.bincount(which[held], minlength=len(rows))
        return which[held], cells[held], self.total(counts)

    def total(self, values: Array) -> Array:
        """The sum over the ranks."""
        summed = np.array(values)
        self.comm.Allreduce(MPI.IN_PLACE, summed)
        return summed

    @cached_property
    def lines(self) -> list[Array] | None:
        """The values of x and of y, if the cells are just the rectangles between them."""
        lines = []
        for k in (0, 1):
            own = np.unique(self.corners[..., k])[: 10 * _MAX_LINES]
            values = np.unique(np.concatenate(self.comm.allgather(own)))
            lines.append(values[np.diff(values, prepend=-np.inf) > 1e-11 * np.ptp(self.bounds[k])])
        whole = (
            self.corners.shape[1] == 4
            and (len(lines[0]) - 1) * (len(lines[1]) - 1) == self.cell_count
        )
        return lines if whole else None

    @cached_property
    def boundary(self) -> Array:
        """Rows of an owned cell and the number of its side that lies on the boundary."""
        topology = self.dolfinx.topology
        topology.create_connectivity(1, 2)
        facets = mesh.exterior_facet_indices(topology)
        pairs = fem.compute_integration_domains(fem.IntegralType.exterior_facet, topology, facets)
        return pairs.reshape(-1, 2)

    @property
    def walls(self) -> tuple[Array, Array]:
        """The middle and the outer normal [axis, side] of this rank's sides on the boundary."""
        ends = np.array(basix.topology(self.dolfinx.basix_cell())[1])[self.boundary[:, 1]]
        return shapes.outward(self.corners[self.boundary[:, 0]], ends[:, 0], ends[:, 1])

    def __repr__(self) -> str:
        return f"Mesh({self.cell_count} {self.dolfinx.topology.cell_name()}s)"

    @property
    def _slack(self) -> float:
        return 1e-14 * float(abs(self.bounds).max())

    @cached_property
    def _tree(self) -> geometry.BoundingBoxTree:
        owned = np.arange(self.owned, dtype=np.int32)
        return geometry.bb_tree(self.dolfinx, 2, padding=self._slack, entities=owned)


def _partitioner() -> Any:
    return mesh.create_cell_partitioner(mesh.GhostMode.shared_facet, 2)  # type: ignore[call-arg]


def _create(comm: MPI.Comm, points: Array, cells: Array) -> mesh.Mesh:
    shape = "triangle" if cells.shape[1] == 3 else "quadrilateral"
    element = basix.ufl.element("Lagrange", shape, 1, shape=(2,))
    return mesh.create_mesh(comm, cells, element, points, _partitioner() if comm.size > 1 else None)


def _flat_with_ghosts(given: mesh.Mesh) -> mesh.Mesh:
    """The mesh again, with straight sides, two coordinates and a layer of ghost cells."""
    nodes, node_map = given.geometry.dofmaps[0], given.geometry.index_map()
    own = nodes[: given.topology.index_map(2).size_local]
    cells = straight_cells([Block.from_dolfinx(given.topology.cell_name(), own)])
    numbers = node_map.local_to_global(np.arange(len(given.geometry.x), dtype=np.int32))
    cells = numbers[cells[:, shapes.AROUND[cells.shape[1]]]]
    return _create(given.comm, given.geometry.x[: node_map.size_local, :2], cells)
