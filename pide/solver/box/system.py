"""A problem solved once on a box, and where its error comes from."""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import TYPE_CHECKING

import numpy as np

from pide.numerics import Array
from pide.solver.axis import DEGREE_GAP
from pide.solver.box.grid import Grid
from pide.solver.box.operator import BoxOperator
from pide.solver.discretisation import MAX_UNKNOWNS
from pide.solver.general.outer_cells import outer_cells
from pide.solver.general.problem import Problem
from pide.solver.general.refine import sizes
from pide.solver.survival import boxes
from pide.solver.survival.decay import Curve

if TYPE_CHECKING:
    from dolfinx.fem import Function

SAFETY = 2.5
STEPWISE_SAFETY = 40.0  # steps that have no node blur two degrees alike


class BoxSystem:
    """Solves on construction. See `pide.solver.general.refine.System` for the methods."""

    name, floor, most_unknowns = "tensor", 1e-9, MAX_UNKNOWNS

    def __init__(
        self, problem: Problem, grid: Grid, outer: list[tuple[Array, float]], tolerance: float
    ) -> None:
        self.problem, self.grid, self.outer, self.tolerance = problem, grid, outer, tolerance
        self.safety = STEPWISE_SAFETY if problem.is_lattice_walk else SAFETY
        nodes, self.unresolved = [nodes for nodes, _ in outer], sum(error for _, error in outer)
        self.operator = BoxOperator(problem.operator, grid, problem.killing_at, nodes)
        self.unknowns, self.iterations = math.prod(self.operator.shape), 0
        self._inner = tuple(slice(size) for size in self.operator.shape)
        inside = _grid([line.space.points for line in self.operator.lines])
        self._load = self.operator.integrals(problem.source_at(inside))
        self.solution = self._exterior()
        # Each pass wins back digits where the solution is small, until the values stop moving.
        while self.iterations < 8:
            change = self.operator.invert(self._load - self.operator(self.solution), 1e-6)
            self.solution[self._inner] += change
            self.iterations += 1
            if (
                abs(self.operator.at(change, problem.watched) / sizes(self, problem.probes)).max()
                < tolerance / 100
            ):
                break
        self._last_change = change

    @classmethod
    def first(cls, problem: Problem, tolerance: float, degree: int | None) -> "BoxSystem":
        grid = Grid.first(problem, tolerance)
        grid = grid.at_degree(degree or grid.pattern.degree)
        coarse = grid.pattern.degree - DEGREE_GAP
        outer = [outer_cells(problem, k, coarse, tolerance, 48) for k in range(problem.dimension)]
        return cls(problem, grid, outer, tolerance)

    def at(self, points: Array) -> Array:
        blocks = np.array_split(points, 1 + points.shape[1] // 5000, axis=1)
        return np.concatenate([self.operator.at(self.solution, block) for block in blocks])

    def noise(self, points: Array) -> Array:
        return abs(self.operator.at(self._last_change, points))

    def coarser(self) -> "BoxSystem":
        grid = self.grid.at_degree(self.grid.pattern.degree - DEGREE_GAP)
        return BoxSystem(self.problem, grid, self.outer, self.tolerance)

    def shares(
        self, coarse: "BoxSystem", points: Array, weights: Array
    ) -> tuple[list[Array], float]:
        lines = self.operator.lines
        lifted, known = self.solution.copy(), tuple(slice(n) for n in coarse.operator.shape)
        lifted[self._inner] = 0
        lifted[known] = coarse.solution[known]
        rows = [line.rows(x)[:, : line.size] for line, x in zip(lines, points, strict=True)]
        functional = weights @ rows[0] if len(rows) == 1 else (rows[0].T * weights) @ rows[1]
        adjoint = self.operator.invert(functional, 1e-5, transposed=True)
        residual = self._load - self.operator(lifted)
        if not all(self.grid.continuous):
            # The penalty on steps grows with the degree, which would only blur the old equations.
            residual[known] = self._load[known] - coarse._load
        parts = (adjoint * residual).reshape(lines[0].size, -1)
        old = coarse.operator.shape[0]
        # An equation that is new on both axes is charged to the first.
        by_axis = [parts.sum(axis=1), parts[:old].sum(axis=0)]
        if len(lines) == 2:
            by_axis[0][:old] = parts[:old, : coarse.operator.shape[1]].sum(axis=1)
        shares = [
            np.sqrt(line.by_cell(part**2)) for line, part in zip(lines, by_axis, strict=False)
        ]
        return shares, float(np.linalg.norm(np.concatenate(shares)))

    def refined(self, shares: list[Array]) -> "BoxSystem | None":
        grid = self.grid.refined([share / self.tolerance for share in shares])
        if not grid.fits or sum(map(len, grid.meshes)) == sum(map(len, self.grid.meshes)):
            return None
        return BoxSystem(self.problem, grid, self.outer, self.tolerance)

    def survival(self, rate: float) -> Callable[[int], Curve | None]:
        return partial(self._curve, rate)

    def _curve(self, rate: float, level: int) -> Curve | None:
        grid = boxes.at_level(boxes.graded_to(self.grid, self.problem.starts), level)
        if grid is None:
            return None
        return boxes.curve(self.problem.operator, grid, self.problem.starts, rate, level)

    def kept(self) -> "BoxSystem":
        return self

    def function(self, whole: bool) -> "Function":
        from pide.solver.mesh.export import box_function

        return box_function(self.grid.meshes, self.grid.pattern.degree, self.at)

    def _exterior(self) -> Array:
        """The coefficients with the exterior's data in place, and 0 for the unknowns."""
        lines = self.operator.lines
        if not callable(self.problem.exterior):
            return np.zeros(self.operator.shape)
        axes = [line.samples(skin) for line, skin in zip(lines, self.problem.skin, strict=True)]
        points = _grid(axes)
        beyond = (
            np.arange(len(x)) >= len(l.space.points) for l, x in zip(lines, axes, strict=True)
        )
        outside = reduce(np.logical_or.outer, beyond)
        values = np.zeros(outside.shape)
        values[outside] = self.problem.exterior_at(points[:, outside])
        coefficients = values
        for line in reversed(lines):
            coefficients = line.fitted(coefficients.T)
        coefficients[self._inner] = 0
        return coefficients


def _grid(axes: Sequence[Array]) -> Array:
    return np.array(np.meshgrid(*axes, indexing="ij"))
