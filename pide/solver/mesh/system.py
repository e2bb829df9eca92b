"""A problem solved once on a mesh, and where its error comes from."""

import math
from dataclasses import replace

import numpy as np
from dolfinx import fem
from mpi4py import MPI

from pide.numerics import Array
from pide.numerics.ranks import together
from pide.solver.box.grid import Grid
from pide.solver.general.breaks import exterior_breaks, inner_breaks
from pide.solver.general.outer_cells import outer_cells
from pide.solver.general.problem import Problem
from pide.solver.mesh.cells import push_forward
from pide.solver.mesh.domain import Mesh
from pide.solver.mesh.forms import Element
from pide.solver.mesh.operator import MeshOperator
from pide.solver.mesh.space import MeshSpace
from pide.solver.problem import Coordinate
from pide.solver.survival.decay import Curve, krylov_size, reduced

KRYLOV_TOLERANCE = 1e-10
MAX_UNKNOWNS = 600_000  # on each rank, past which a mesh is not refined
MAX_PECLET = 3.0  # of a cell, for each degree; past this, elements are broken and upwind


class MeshSystem:
    """Solves on construction. See `pide.solver.general.refine.System` for the methods.

    A rectangle's mesh comes from a ``grid``, and is refined by whole rows and columns.
    """

    name, floor = "mesh", 1e-5

    def __init__(
        self, problem: Problem, mesh: Mesh, element: Element, tolerance: float, grid: Grid | None
    ) -> None:
        self.problem, self.tolerance, self.grid = problem, tolerance, grid
        self.most_unknowns, self.writes = MAX_UNKNOWNS * mesh.comm.size, mesh.comm.rank == 0
        self.safety = 4.0 if element.broken else 2.5  # both degrees may miss a thin layer alike
        self.space = space = MeshSpace(mesh, element)
        most = max(24, round(math.sqrt(mesh.cell_count) / 2))
        cells = [outer_cells(problem, k, element.degree - 1, tolerance, most) for k in (0, 1)]
        outer, self.unresolved = [nodes for nodes, _ in cells], sum(error for _, error in cells)
        if any(map(len, outer)) and isinstance(problem.domain, Mesh):
            outer = [np.append(nodes, exterior_breaks(problem, k)) for k, nodes in enumerate(outer)]
        self.operator = operator = MeshOperator(problem.operator, space, problem.killing_at, outer)
        self._load, self._sources = space.source(problem.source_at)
        if callable(problem.exterior):
            self._load += space.boundary_load(problem, operator.coefficients)
            if operator.jumps:
                self._load += operator.jumps.exterior_load(problem)
        self.solution = operator.invert(self._load, KRYLOV_TOLERANCE)
        self.unknowns, self.iterations = space.map.size_global, operator.iterations

    @classmethod
    def first(cls, problem: Problem, tolerance: float, degree: int | None) -> "MeshSystem":
        mesh, grid = problem.domain, None
        if not isinstance(mesh, Mesh):
            grid = Grid.first(problem, tolerance / 10)
            mesh = Mesh.from_lines(grid.meshes)
        elif mesh.lines is None:
            mesh = _seeing_patches(problem, mesh)
        else:
            grid = Grid.standardised(problem.operator, tolerance).on(mesh.lines)
            if problem.abrupt[1].size:
                grid = grid.with_nodes([inner_breaks(problem, k) for k in (0, 1)])
                mesh = Mesh.from_lines(grid.meshes, mesh.comm)
        degree = degree or (3 if grid is None else 4)
        varying = bool(problem.operator.varying or callable(problem.killing))
        shape = mesh.dolfinx.topology.cell_name()
        return cls(
            problem,
            mesh,
            Element(shape, degree, _is_rough(problem, mesh, degree), varying),
            tolerance,
            grid,
        )

    def at(self, points: Array) -> Array:
        return self.space.at(self.solution, points)

    def noise(self, points: Array) -> Array:
        largest = self.space.mesh.comm.allreduce(abs(self.solution).max(initial=0), MPI.MAX)
        return np.full(points.shape[1], KRYLOV_TOLERANCE * largest)

    def coarser(self) -> "MeshSystem":
        element = replace(self.space.element, degree=self.space.element.degree - 1)
        return MeshSystem(self.problem, self.space.mesh, element, self.tolerance, self.grid)

    def shares(self, coarse: "MeshSystem", points: Array, weights: Array) -> tuple[Array, float]:
        space, mesh = self.space, self.space.mesh
        up, down = coarse.space.basis(space.nodes), space.basis(coarse.space.nodes)
        lifted = space.from_cells(
            coarse.space.with_ghosts(coarse.solution)[coarse.space.dofs] @ up.T
        )
        functional = space.to_owners(space.rows(points).T @ weights)
        dofs = space.dofs[: mesh.owned]
        adjoint = space.with_ghosts(self.operator.invert(functional, 1e-4, transposed=True))[dofs]
        # An unknown's residual is split among the cells that share it.
        sharers = space.to_owners(
            np.bincount(dofs.ravel(), minlength=space.dofs.max(initial=-1) + 1)
        )
        residual = space.with_ghosts((self._load - self.operator(lifted)) / sharers)[dofs]
        shares = abs(np.vecdot(residual, adjoint - adjoint @ (up @ down).T))
        shares += abs((self._sources - coarse._sources) * adjoint.mean(axis=1))
        return shares, math.sqrt(mesh.total(shares @ shares))

    def refined(self, shares: Array) -> "MeshSystem | None":
        mesh, grid = self.space.mesh, self.grid
        if grid:
            centres = mesh.corners[: mesh.owned].mean(axis=1).T
            sums = (
                np.histogram(x, line, weights=shares)[0]
                for x, line in zip(centres, grid.meshes, strict=True)
            )
            grid = grid.refined([mesh.total(part) / self.tolerance for part in sums])
            count = math.prod(len(line) - 1 for line in grid.meshes)
        else:
            marked = _worst(mesh, shares)
            count = mesh.cell_count + 3 * mesh.total(np.array(len(marked)))
            count = count if mesh.corners.shape[1] == 3 else 4 * mesh.cell_count
        if not 1 < count / mesh.cell_count <= self.most_unknowns / self.unknowns:
            return None
        finer = Mesh.from_lines(grid.meshes, mesh.comm) if grid else mesh.refined(marked)
        return MeshSystem(self.problem, finer, self.space.element, self.tolerance, grid)

    def survival(self, rate: float, level: int) -> Curve | None:
        mesh, element = self.space.mesh, self.space.element
        if level > 1 and self.unknowns * 4 ** (level - 1) > self.most_unknowns / 2:
            return None
        for _ in range(level - 1):
            mesh = mesh.refined()
        space = MeshSpace(mesh, replace(element, degree=element.degree - (level == 0)))
        operator = MeshOperator(self.problem.operator, space, lambda x: np.full(x.shape[1:], rate))
        return reduced(operator, rate, self.problem.starts, krylov_size(level))

    def function(self) -> fem.Function:
        function = fem.Function(self.space.dolfinx)
        function.x.array[:] = self.space.with_ghosts(self.solution)
        return function


def _seeing_patches(problem: Problem, mesh: Mesh) -> Mesh:
    """Split the cells in which a few points show nothing of an abrupt change in the data."""
    points, bends = problem.abrupt
    few = np.array([[0.15, 0.15], [0.7, 0.15], [0.15, 0.7], [1 / 3, 1 / 3]])
    for _ in range(8 * bool(bends.size)):
        which, cells = mesh.locate(points)[:2]
        with together(mesh.comm):
            seen = np.ptp(problem.inner_data(push_forward(mesh.corners[cells], few)), axis=1)
        blind = np.unique(cells[seen < bends[which] / 2])
        # Along a long step some cell always is. It is a patch if most are.
        share = mesh.total(np.array([len(blind), len(np.unique(cells))]))
        if 3 * share[0] <= 2 * share[1] or mesh.cell_count > 30_000:
            break
        mesh = mesh.refined(blind)
    return mesh


def _is_rough(problem: Problem, mesh: Mesh, degree: int) -> bool:
    """Whether some cell has too little diffusion for continuous elements."""
    with together(mesh.comm):
        drift, covariance = problem.operator.local(mesh.corners.mean(axis=1).T)
    variances, widths = covariance[[0, 1], [0, 1]].T, np.ptp(mesh.bounds, axis=1)
    rates = list(map(Coordinate.crossing_rate, problem.operator.coordinates, widths))
    carried = abs(drift.T) * np.ptp(mesh.corners, axis=1) / degree >= MAX_PECLET * variances / 2
    jumping = variances < 1e-4 * widths**2 * rates
    return mesh.comm.allreduce(bool((carried | jumping).any()), MPI.LOR)


def _worst(mesh: Mesh, shares: Array) -> Array:
    """The owned cells that, with the other ranks', carry most of the error."""
    ranks = np.floor(2 * np.log2(shares + 1e-90)).clip(-600, 99).astype(int) + 600
    sums = mesh.total(np.bincount(ranks, shares, 700)).cumsum()
    return np.flatnonzero(ranks >= np.searchsorted(sums, 0.2 * sums[-1]))
