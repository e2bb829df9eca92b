"""A problem solved once on a mesh, and where its error comes from."""

import math
from dataclasses import replace

import numpy as np
from mpi4py import MPI

from pide.numerics import Array
from pide.numerics.ranks import together
from pide.solver.mesh import start, tuning
from pide.solver.mesh.all_jumps import split
from pide.solver.mesh.domain import Mesh
from pide.solver.mesh.forms import Element
from pide.solver.mesh.kept import KeptSolution, KeptSurvival
from pide.solver.mesh.operator import MeshOperator
from pide.solver.mesh.space import MeshSpace
from pide.solver.mesh.team import meet
from pide.solver.problem.problem import Problem
from pide.solver.problem.ties import refuse_ties
from pide.solver.refinement.breaks import exterior_breaks
from pide.solver.refinement.outer_cells import outer_cells
from pide.solver.tensor.scaled_grid import ScaledGrid

_ERROR_CLASSES = 700  # cells are sorted by error into classes a factor of √2 apart...
_CLASS_OF_ONE = 600  # ...so that ranks need exchange only each class's sum


class MeshSystem:
    """Galerkin's equations (q − L) u = f + (what g brings), solved on construction.

    See `System` for the methods. The mesh of an interval or a rectangle
    comes from a ``grid``, and is refined by whole rows and columns.
    """

    name, floor = "mesh", tuning.FLOOR
    _is_too_smooth = False  # whether the smoothing of isotropic jumps is a main error

    def __init__(
        self,
        problem: Problem,
        mesh: Mesh,
        element: Element,
        tolerance: float,
        grid: ScaledGrid | None,
    ) -> None:
        self.problem, self.tolerance, self.grid = problem, tolerance, grid
        self.most_unknowns = tuning.MAX_UNKNOWNS * mesh.comm.size
        if mesh.dimension == 1:
            self.most_unknowns = tuning.MAX_INTERVAL_UNKNOWNS
        self.safety = tuning.DISCONTINUOUS_SAFETY if element.discontinuous else tuning.SAFETY
        self._is_smoothed = split(problem.operator, mesh)[0] is not None
        if self._is_smoothed:
            self.safety = tuning.SMOOTHED_SAFETY
        if problem.is_lattice_walk:
            self.safety = tuning.STEPWISE_SAFETY
        self.space = space = MeshSpace(mesh, element, problem.reflect)
        if space.walls:
            space.walls.require_solvable(problem)
        with together(mesh.comm):
            outer, self.unresolved = self._outer_cells()
        self.outer = outer
        self.operator = operator = MeshOperator(problem.operator, space, problem.killing_at, outer)
        self._load, self._sources = space.source(problem.source_at)
        if callable(problem.exterior):
            self._load += space.boundary_load(problem, operator.coefficients)
            if operator.jumps:
                self._load += operator.jumps.exterior_load(problem)
        krylov_tolerance = tuning.KRYLOV_TOLERANCE[mesh.dimension]
        self.solution = operator.invert(self._load, krylov_tolerance)
        largest = mesh.comm.allreduce(abs(self.solution).max(initial=0), MPI.MAX)
        self._noise = krylov_tolerance * largest
        self.unknowns, self.iterations = space.map.size_global, operator.iterations

    @classmethod
    def first(
        cls,
        problem: Problem,
        tolerance: float,
        degree: int | None,
        shared: bool = True,
        graded_as: Problem | None = None,
    ) -> "MeshSystem":
        """A `Mesh` has its own ranks. A rectangle is split among all, if it is to be ``shared``.

        The first mesh follows the data of the problem, or of another that it is ``graded_as``.
        """
        comm: MPI.Comm = MPI.COMM_SELF  # an interval is too small to share
        if isinstance(problem.domain, Mesh):
            comm = problem.domain.comm
        elif shared and problem.dimension == 2:
            comm = MPI.COMM_WORLD
        comm = meet(comm, "solves a problem")
        start.require_one_problem(problem, [tolerance, degree or 0], comm)
        with together(comm):
            refuse_ties(problem)
        mesh, grid = start.first_mesh(graded_as or problem, tolerance, comm)
        return cls(problem, mesh, start.first_element(problem, mesh, degree), tolerance, grid)

    def at(self, points: Array) -> Array:
        return self.space.at(self.solution, points)

    def noise(self, points: Array) -> Array:
        return np.full(points.shape[1], self._noise)

    def coarser(self) -> "MeshSystem":
        mesh, element = self.space.mesh, self.space.element
        degree = max(element.degree - tuning.DEGREE_GAP[mesh.dimension], 1)
        lower = replace(element, degree=degree)
        return MeshSystem(self.problem, mesh, lower, self.tolerance, self.grid)

    def shares(self, coarse: "MeshSystem", points: Array, weights: Array) -> tuple[Array, float]:
        """The dual-weighted residual of each owned cell (Becker and Rannacher, Acta Numerica 10).

        With z the adjoint of Σ weights·u(points), and I the interpolation at the coarse degree,
        the coarse solution's residual is weighed by z − Iz.
        """
        space, mesh = self.space, self.space.mesh
        owned = slice(mesh.owned)
        up = coarse.space.basis(space.nodes)  # [fine node, coarse node]
        down = space.basis(coarse.space.nodes)
        functional = space.to_owners(space.rows(points).T @ weights)
        adjoint = self.operator.invert(functional, tuning.ADJOINT_TOLERANCE, transposed=True)
        adjoint = space.on_cells(adjoint)[owned]

        lifted = space.from_cells(coarse.space.on_cells(coarse.solution) @ up.T)
        residual = self._load - self.operator(lifted)
        # An unknown's residual is split among the cells that share it.
        counts = np.bincount(space.dofs[owned].ravel(), minlength=space.dofs.max(initial=-1) + 1)
        residual = space.on_cells(residual / space.to_owners(counts))[owned]

        shares = abs(np.vecdot(residual, adjoint - adjoint @ (up @ down).T))
        # The two degrees' quadratures differ where they do not resolve the source.
        shares += abs((self._sources - coarse._sources) * adjoint.mean(axis=1))
        spread = math.sqrt(mesh.total(shares @ shares))
        if not self._is_smoothed:
            return shares, spread
        # The two degrees smooth the jumps differently, which is all that Iz sees.
        smoothing = abs(float(mesh.total(np.vecdot(residual, adjoint @ (up @ down).T).sum())))
        self._is_too_smooth = smoothing > min(spread, self.tolerance / (2 * self.safety))
        return shares, max(spread, smoothing)

    def refined(self, shares: Array) -> "MeshSystem | None":
        mesh, grid = self.space.mesh, self.grid
        if grid:
            grid = start.without_slivers(grid.refined(self._excess_by_line(grid, shares)))
            if not self._affords(math.prod(len(line) - 1 for line in grid.meshes)):
                return None
            finer = Mesh.from_lines(grid.meshes, mesh.comm)
        else:
            marked = _worst(mesh, shares)
            if self._is_too_smooth:
                from pide.solver.mesh.smoothing import thick_cells

                marked = np.union1d(marked, thick_cells(mesh))
            is_triangles = mesh.corners.shape[1] == 3  # quadrilaterals are all split, or none
            count = int(mesh.total(np.array(len(marked)))) if is_triangles else mesh.cell_count
            if not self._affords(mesh.cell_count + 3 * count):
                return None
            finer = mesh.refined(marked)
        return MeshSystem(self.problem, finer, self.space.element, self.tolerance, grid)

    def survival(self, rate: float) -> KeptSurvival:
        return KeptSurvival(self.problem, self.space, rate, self.most_unknowns)

    def kept(self) -> KeptSolution:
        return KeptSolution(self.space, self.solution, self._noise)

    def _outer_cells(self) -> tuple[list[Array], float]:
        """Each axis's nodes that resolve the exterior's data, and the error that they leave."""
        problem, degree = self.problem, self.space.element.degree - 1
        most = max(tuning.LEAST_OUTER_CELLS, round(math.sqrt(self.space.mesh.cell_count) / 2))
        outer, unresolved = [], 0.0
        for k in range(problem.dimension):
            nodes, error = outer_cells(problem, k, degree, self.tolerance, most)
            outer.append(nodes)
            unresolved += error
        if any(map(len, outer)) and (isinstance(problem.domain, Mesh) or not self.grid):
            # Part of the box around a mesh is exterior too.
            outer = [np.append(nodes, exterior_breaks(problem, k)) for k, nodes in enumerate(outer)]
        return outer, unresolved

    def _excess_by_line(self, grid: ScaledGrid, shares: Array) -> list[Array]:
        """For each axis, the error of each row of cells, as a share of the tolerance."""
        mesh, excess = self.space.mesh, []
        for centres, line in zip(mesh.part.corners.mean(axis=1).T, grid.meshes, strict=True):
            sums = np.histogram(centres, line, weights=shares)[0]
            excess.append(mesh.total(sums) / self.tolerance)
        return excess

    def _affords(self, cell_count: int) -> bool:
        """Whether a mesh of so many cells is finer than this one, and within the limit."""
        growth = cell_count / self.space.mesh.cell_count
        return 1 < growth <= self.most_unknowns / self.unknowns


def _worst(mesh: Mesh, shares: Array) -> Array:
    """The owned cells that, with the other ranks', carry most of the error: Dörfler's marking."""
    classes = np.floor(2 * np.log2(shares + 1e-90)).astype(int) + _CLASS_OF_ONE
    classes = classes.clip(0, _ERROR_CLASSES - 1)
    sums = mesh.total(np.bincount(classes, shares, _ERROR_CLASSES).astype(float)).cumsum()
    return np.flatnonzero(classes >= np.searchsorted(sums, tuning.UNMARKED_SHARE * sums[-1]))
