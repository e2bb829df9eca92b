"""Mean exit times and exit chances at the origin, for every variant at once.

Only the value at the start is wanted, so an adjoint corrects it and estimates its error. The
solution elsewhere is found when it is first read.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from pide.numerics import Array
from pide.solver.problem import clusters
from pide.solver.problem.clock import Steps
from pide.solver.problem.operator import Operator
from pide.solver.refinement.level import CHANCE, TIME, Batch, Index, Level, Tiling, TooRough
from pide.solver.tensor import estimate, free_path, tuning
from pide.solver.tensor.exit_axis import ExitAxis
from pide.solver.tensor.grid import Grid
from pide.solver.tensor.joint import TRUE, JointEquations
from pide.solver.tensor.product import read
from pide.solver.tensor.unseen import unseen_errors


class TensorLevel(Level):
    """What an interval and a rectangle share. ``_by_cell`` has each axis's errors[kind, cell]."""

    method = "tensor"
    grid: Grid
    operator: Operator
    axes: Sequence[ExitAxis]
    _by_cell: list[Array]

    @property
    def unknowns(self) -> int:
        return int(np.prod([axis.size for axis in self.axes]))

    @property
    def is_large(self) -> bool:
        return max(axis.size for axis in self.axes) > tuning.LARGE

    def function(self, index: Index, whole: bool) -> Tiling:
        return Tiling(self.grid.meshes, self.grid.degree)

    def _finer_grid(self, by_cell: Sequence[Array], tolerances: Array) -> Grid | None:
        excess = [(errors / tolerances[: len(errors), None]).max(axis=0) for errors in by_cell]
        finer = self.grid.refined(self.operator, excess)
        if finer.sizes == self.grid.sizes or not finer.fits(self.operator):
            return None
        return finer


class AloneLevel(TensorLevel):
    """One axis's two problems on a ``grid``."""

    def __init__(self, batch: Batch, grid: Grid) -> None:
        self.batch, self.grid = batch, grid
        self.operator = batch.problem.operator
        self._is_walk = isinstance(self.operator.clock, Steps)
        if self._is_walk:  # its many shocks bear only on the joint terms
            self.operator = self.operator.without_shocks()
        self.axes = [grid.axis(self.operator, 0)]
        self.values = self.axes[0].values
        changes, sizes = [estimate.own_changes(self.axes[0])], batch.sizes(self.values)
        seen, self._by_cell = estimate.relative_errors(self.operator, self.axes, changes, sizes)
        self._floor = tuning.QUADRATURE_ERROR + batch.problem.uncertainty
        self._seen = seen + self._floor

    @cached_property
    def errors(self) -> Array:  # type: ignore[override]
        if not self._is_walk:
            return self._seen
        return np.maximum(self._seen + estimate.combined(self._unseen), self._blur)

    def meets(self, tolerances: Array) -> bool:
        return self._seems_to_meet(tolerances) and super().meets(tolerances)

    def refined(self, tolerances: Array) -> "AloneLevel | None":
        if self._floor > tolerances.min():
            return None
        [by_cell] = self._by_cell
        if self._is_walk and self._seems_to_meet(tolerances):
            by_cell = by_cell + abs(self._unseen).max(axis=1)
        finer = self._finer_grid([by_cell], tolerances)
        if self._is_walk and self._is_too_rough(finer, tolerances.min()):
            raise TooRough("finite elements cannot follow this walk's clustered steps")
        return AloneLevel(self.batch, finer) if finer else None

    def at(self, index: Index, points: Array) -> Array:
        return self._read(self.axes[0].solutions[index], index, points)

    def error_at(self, index: Index, points: Array) -> Array:
        [axis] = self.axes
        change = axis.solutions[index][:-2].copy()
        change[: axis.coarse.shape[-1]] -= axis.coarse[index]
        return tuning.FIELD_SAFETY * abs(self._read(change, index, points))

    def _read(self, unknowns: Array, index: Index, points: Array) -> Array:
        kind, variant = index
        return read(unknowns, [partial(self.axes[0].basis, kind, variant)], points)

    def _seems_to_meet(self, tolerances: Array) -> bool:
        """By the change of degree, without the costlier search for what no degree shows."""
        return bool((self._seen <= tolerances[:, None]).all())

    def _is_too_rough(self, finer: Grid | None, tolerance: float) -> bool:
        if self._blur > tolerance:
            return True
        if tolerance < tuning.UNIFORM_GRID_TOLERANCE:
            return False
        [process], interval = self.operator.axes, self.operator.clock.interval
        lengths = np.ptp(self.grid.meshes[0]) / clusters.step_length(process, interval)
        if lengths >= tuning.GRID_LENGTHS and not len(process.clusters[0]):
            return False
        return finer is None or len(finer.meshes[0]) > tuning.MANY_WALK_CELLS

    @cached_property
    def _unseen(self) -> Array:
        return unseen_errors(self.axes[0], self.operator.clock.interval)

    @cached_property
    def _blur(self) -> float:
        return clusters.blur(self.batch.problem)


class JointLevel(TensorLevel):
    """The mean time until the first of two exits and, as a second problem, the chance of `Both`.

    That chance is φ₁φ₂ + w, with w from `JointEquations`. The ``operator`` may have left out weak
    coupling terms, which causes the relative error ``dropped``.
    """

    def __init__(self, batch: Batch, grid: Grid, operator: Operator, dropped: float = 0.0) -> None:
        self.batch, self.grid, self.operator, self._dropped = batch, grid, operator, dropped
        self.axes = [self._axis(k) for k in (0, 1)]
        self._equations = equations = JointEquations(
            operator, self.axes, len(batch.problems), grid.free
        )
        self.values = np.zeros((len(batch.problems), *operator.variants))
        if len(batch.problems) == 2:
            self.values[CHANCE] = np.outer(*(level.values[CHANCE] for level in batch.alone))
        residual = equations.krylov_tolerance(tuning.KRYLOV_SHARE * batch.tolerance)
        adjoints = equations.adjoints(residual)
        shares, inexact = self._add_values(adjoints, residual)

        solved = slice(equations.kinds)
        changes = estimate.joint_changes(equations, adjoints, shares)
        sizes = batch.sizes(self.values)[solved]
        seen, self._by_cell = estimate.relative_errors(operator, self.axes, changes, sizes)
        self.errors = np.full(self.values.shape, self._floor())
        self.errors[solved] += seen + inexact

    def refined(self, tolerances: Array) -> "JointLevel | None":
        finer = self._finer_grid(self._by_cell, tolerances)
        batch = replace(self.batch, tolerances=np.minimum(tolerances, self.batch.tolerances))
        return JointLevel(batch, finer, self.operator, self._dropped) if finer else None

    def at(self, index: Index, points: Array) -> Array:
        fields = self._for_fields
        values = fields._read(fields._solutions, index, points)
        problem = self.batch.problems[index[0]].variant(index[1:])
        if callable(problem.exterior):
            values += problem.exterior(*points)
        return values

    def error_at(self, index: Index, points: Array) -> Array:
        fields = self._for_fields
        fine, coarse = (fields._read(x, index, points) for x in (fields._solutions, fields._coarse))
        return tuning.FIELD_SAFETY * abs(fine - coarse)

    def _axis(self, k: int) -> ExitAxis:
        """The one that was solved alone, if that had the same process and the same elements."""
        for level in self.batch.alone[k : k + 1]:
            if not isinstance(level, TensorLevel) or level.grid.degree != self.grid.degree:
                break
            [axis] = level.axes
            if axis.process is self.operator.axes[k] and axis.space.mesh is self.grid.meshes[k]:
                return axis
        return self.grid.axis(self.operator, k)

    def _add_values(self, adjoints: Array, residual: float) -> tuple[Array, Array]:
        """Add v and w to `values`. Returns the equations' shares, and the error of inexact solves.

        That is the product of the solutions' error and the adjoints', which starts about as large.
        Very thin cells, or a correlation near 1, can make it count.
        """
        equations, known = self._equations, self.values
        degree, coarse, unsolved = self.grid.degree - tuning.DEGREE_GAP, None, []
        for _ in range(tuning.MAX_SOLVES):
            self._coarse = coarse = equations.solve(residual, degree, coarse)
            values, shares = equations.at_start(coarse, adjoints)
            self.values = known.copy()
            self.values[: equations.kinds] += values
            rows, columns = coarse.shape[-2:]
            missed = shares[..., :rows, :columns].sum(axis=(-2, -1))
            relative = missed / self.batch.sizes(self.values)[: equations.kinds]
            unsolved.append(abs(relative).max(axis=(1, 2), keepdims=True))
            inexact = tuning.INEXACT_SAFETY * unsolved[0] * unsolved[-1]
            if inexact.max() < tuning.INEXACT_SHARE * self.batch.tolerance:
                break
        return shares, inexact

    def _floor(self) -> float:
        """The error that no mesh removes."""
        floor = tuning.QUADRATURE_ERROR + self._dropped + self.operator.coupling.dropped
        if not self.batch.alone:  # whose errors would hold this
            floor += self.batch.problem.uncertainty
        if len(self.operator.couplings):
            floor += tuning.KRYLOV_SHARE * self.batch.tolerance
        if self.grid.free:
            floor += free_path.formula_error(self.operator, self.batch.problem.bounds)
        return floor

    @cached_property
    def _for_fields(self) -> "JointLevel":
        """Away from the start, all terms and the axes' own layers may matter."""
        alone = grid_of(self.batch.alone)
        complete = self.operator is self.batch.problem.operator
        if alone is None or (complete and self.grid.covers(alone)):
            return self
        grid = replace(alone.for_the_plane(), free=self.grid.free)
        return JointLevel(self.batch, grid, self.batch.problem.operator)

    @cached_property
    def _solutions(self) -> Array:
        return self._equations.solve(tuning.FIELD_RESIDUAL * self.batch.tolerance)

    def _read(self, solutions: Array, index: Index, points: Array) -> Array:
        kind = TIME if index[0] == TIME else CHANCE
        pairs = zip(self.axes, index[1:], strict=True)
        readers = [partial(axis.basis, kind, variant) for axis, variant in pairs]
        return read(solutions[(TRUE, *index)], readers, points)


def grid_of(alone: Sequence[Level]) -> Grid | None:
    """The grid on which these axes were solved, if all were by this method."""
    grids = [level.grid for level in alone if isinstance(level, TensorLevel)]
    if not grids or len(grids) < len(alone):
        return None
    return replace(grids[0], meshes=tuple(grid.meshes[0] for grid in grids))
