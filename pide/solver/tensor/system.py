"""A problem with any data, solved once on a box, and where its error comes from."""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce

import numpy as np

from pide.numerics import Array
from pide.solver.linalg.decay import Curve
from pide.solver.problem.problem import Problem
from pide.solver.problem.ties import refuse_ties
from pide.solver.refinement.level import Tiling
from pide.solver.refinement.outer_cells import outer_cells
from pide.solver.refinement.system import sizes
from pide.solver.tensor import survival, tuning
from pide.solver.tensor.product import Product
from pide.solver.tensor.scaled_grid import ScaledGrid
from pide.solver.tensor.tuning import DEGREE_GAP


class TensorSystem:
    """Galerkin's equations (q − L)(u + g) = f, with g the exterior's data and 0 inside.

    They are solved on construction; see `System` for the methods. ``outer`` has each axis's nodes
    beyond its ends, and the relative error of the data between them. The ``solution`` has an index
    for each axis, which runs over the unknowns and then over the exterior's coefficients.
    """

    name, floor, most_unknowns = "tensor", tuning.FIELD_FLOOR, tuning.MAX_UNKNOWNS

    def __init__(
        self, problem: Problem, grid: ScaledGrid, outer: list[tuple[Array, float]], tolerance: float
    ) -> None:
        self.problem, self.grid, self.outer, self.tolerance = problem, grid, outer, tolerance
        self.safety = _safety(problem)
        self.unresolved = sum(error for _, error in outer)
        self.axes = grid.axes(problem.operator, [nodes for nodes, _ in outer])
        self.operator = Product.killed(problem.operator, self.axes, problem.killing_at)
        self.unknowns = math.prod(self.operator.shape)
        self._inner = tuple(map(slice, self.operator.shape))
        inside = _product_of([axis.space.points for axis in self.axes])
        self._load = self.operator.integrals(problem.source_at(inside))
        self.solution = self._exterior()
        # Each pass wins back digits where the solution is small, until the values stop moving.
        self.iterations = 0
        while self.iterations < tuning.MAX_FIELD_SOLVES:
            self.iterations += 1
            residual = self._load - self.operator(self.solution)
            self._last_change = self.operator.invert(residual, tuning.PASS_RESIDUAL)
            self.solution[self._inner] += self._last_change
            if (self.noise(problem.watched) / sizes(self, problem.probes)).max() < tolerance / 100:
                break

    @classmethod
    def first(cls, problem: Problem, tolerance: float, degree: int | None) -> "TensorSystem":
        refuse_ties(problem)
        grid = ScaledGrid.first(problem, tolerance)
        grid = grid.at_degree(degree or grid.degree)
        outer = [
            outer_cells(problem, k, grid.degree - DEGREE_GAP, tolerance, tuning.OUTER_CELLS)
            for k in range(problem.dimension)
        ]
        return cls(problem, grid, outer, tolerance)

    def at(self, points: Array) -> Array:
        return self.operator.at(self.solution, points)

    def noise(self, points: Array) -> Array:
        return abs(self.operator.at(self._last_change, points))

    def coarser(self) -> "TensorSystem":
        grid = self.grid.at_degree(self.grid.degree - DEGREE_GAP)
        return TensorSystem(self.problem, grid, self.outer, self.tolerance)

    def shares(
        self, coarse: "TensorSystem", points: Array, weights: Array
    ) -> tuple[list[Array], float]:
        """For each axis, the coarse solution's residual in each cell, weighted by the adjoint."""
        old = tuple(map(slice, coarse.operator.shape))
        lifted = self.solution.copy()
        lifted[self._inner] = 0
        lifted[old] = coarse.solution[old]
        residual = self._load - self.operator(lifted)
        if not all(self.grid.continuous):
            # The penalty on steps grows with the degree, which would only blur the old equations.
            residual[old] = self._load[old] - coarse._load

        rows = [axis.rows(x)[:, : axis.size] for axis, x in zip(self.axes, points, strict=True)]
        functional = weights @ rows[0] if len(rows) == 1 else (rows[0].T * weights) @ rows[1]
        adjoint = self.operator.invert(functional, tuning.ADJOINT_RESIDUAL, transposed=True)
        parts = adjoint * residual
        by_axis = [parts]
        if len(self.axes) == 2:  # an equation that is new on both axes is charged to the first
            by_axis = [parts.sum(axis=1), parts[old[0]].sum(axis=0)]
            by_axis[0][old[0]] = parts[old].sum(axis=1)
        shares = [axis.space.by_cell(own) for axis, own in zip(self.axes, by_axis, strict=True)]
        return shares, float(np.linalg.norm(np.concatenate(shares)))

    def refined(self, shares: list[Array]) -> "TensorSystem | None":
        grid = self.grid.refined([share / self.tolerance for share in shares])
        if not grid.fits or grid.grid.sizes == self.grid.grid.sizes:
            return None
        return TensorSystem(self.problem, grid, self.outer, self.tolerance)

    def survival(self, rate: float) -> Callable[[int], Curve | None]:
        return partial(self._curve, rate)

    def kept(self) -> "TensorSystem":
        return self

    def function(self, whole: bool) -> Tiling:
        return Tiling(self.grid.meshes, self.grid.degree)

    def _curve(self, rate: float, level: int) -> Curve | None:
        starts = self.problem.starts
        grid = survival.at_level(survival.graded_to(self.grid, starts), level)
        return survival.curve(self.problem.operator, grid, starts, rate, level) if grid else None

    def _exterior(self) -> Array:
        """The coefficients with the exterior's data in place, and 0 for the unknowns."""
        if not callable(self.problem.exterior):
            return np.zeros(self.operator.shape)
        cells = [axis.outer for axis in self.axes if axis.outer]
        lines = [own.samples(skin) for own, skin in zip(cells, self.problem.skin, strict=True)]
        beyond = (
            np.arange(len(line)) >= len(axis.space.points)
            for axis, line in zip(self.axes, lines, strict=True)
        )
        outside = reduce(np.logical_or.outer, beyond)
        coefficients = np.zeros(outside.shape)
        coefficients[outside] = self.problem.exterior_at(_product_of(lines)[:, outside])
        for own in reversed(cells):
            coefficients = own.fitted(coefficients.T)
        coefficients[self._inner] = 0
        return coefficients


def _product_of(lines: Sequence[Array]) -> Array:
    return np.array(np.meshgrid(*lines, indexing="ij"))


def _safety(problem: Problem) -> float:
    if problem.is_lattice_walk:
        return tuning.STEPWISE_SAFETY
    if any(axis.infinite_activity and not axis.volatility for axis in problem.operator.axes):
        return tuning.SINGULAR_SAFETY
    return tuning.FIELD_SAFETY
