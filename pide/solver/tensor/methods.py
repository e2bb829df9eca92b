"""The tensor method's two rows in the table of methods."""

import math
from functools import lru_cache

import numpy as np

from pide.errors import SolveError
from pide.solver.problem.clock import Steps
from pide.solver.problem.clusters import is_marched
from pide.solver.problem.domain import Box
from pide.solver.problem.operator import Operator
from pide.solver.problem.problem import Problem
from pide.solver.refinement.choice import Solver
from pide.solver.refinement.level import TIME, Batch, Level, greatest_shares
from pide.solver.tensor import compression, plan, tuning
from pide.solver.tensor.grid import Grid
from pide.solver.tensor.levels import AloneLevel, JointLevel, grid_of


class TensorExits:
    """Mean exit times and exit chances at the origin, batched and tilted: see `levels`."""

    solver: Solver = "tensor"

    def refusal(self, batch: Batch) -> str | None:
        if not batch.is_of_exits:
            return "data other than an exit's"
        if batch.alone and grid_of(batch.alone) is None:
            return "the joint terms of axes that another method solved"
        # One of a pair may turn out to need far less than the tolerance.
        tolerance = math.inf if batch.whole else batch.tolerance
        if batch.problem.dimension == 1 and is_marched(batch.problem, tolerance):
            return "steps that cluster on a few sizes"
        return None

    def first(self, batch: Batch) -> Level:
        if batch.problem.dimension == 1:
            grid = _planned(batch.whole or batch).alone.marginal(batch.axis)
            return AloneLevel(batch, _fitting(grid, batch.problem.operator))
        if isinstance(batch.problem.operator.clock, Steps):
            return _of_two_walks(batch)
        operator, bounds = batch.problem.operator, batch.problem.bounds
        if batch.whole:
            grid = _planned(batch.whole).joint
        else:
            grid = plan.first_grids(operator, bounds, batch.tolerance / tuning.OWN_SIZE).alone
        return JointLevel(batch, _fitting(grid, operator), operator)


def box_refusal(problem: Problem) -> str | None:
    """Why the domain is not a box whose sides each absorb or reflect as a whole."""
    if not isinstance(problem.domain, Box):
        return "a mesh"
    if problem.reflecting_sides is None:
        return "a side that reflects only in part"
    return None


class TensorField:
    """Any data on an interval or a rectangle, at any points: see `system`."""

    solver: Solver = "tensor"

    def refusal(self, batch: Batch) -> str | None:
        problem = batch.problem
        if reason := box_refusal(problem):
            return reason
        if problem.dimension == 2 and (problem.operator.varying or callable(problem.killing)):
            return "coefficients that vary over a rectangle"
        return None

    def first(self, batch: Batch) -> Level:
        from pide.solver.refinement.two_degrees import TwoDegrees
        from pide.solver.tensor.system import TensorSystem

        return TwoDegrees(batch, TensorSystem.first(batch.problem, batch.tolerance, batch.degree))


@lru_cache(maxsize=1)  # a pair's three batches ask in turn
def _planned(whole: Batch) -> plan.Grids:
    return plan.first_grids(whole.problem.operator, whole.problem.bounds, whole.tolerance)


def _fitting(grid: Grid, operator: Operator) -> Grid:
    if not grid.fits(operator):
        raise SolveError(
            "the tensor solver cannot reach a tolerance this small on this problem "
            "(the first mesh is already too large); try a larger tolerance"
        )
    return grid


def _of_two_walks(batch: Batch) -> Level:
    """Unlike walks overlap little, so they need fewer terms, fewer cells and a lower degree."""
    problem, alone = batch.problem, grid_of(batch.alone)
    assert batch.whole is not None and alone is not None
    overlaps = greatest_shares(batch.alone).min(axis=0)
    effects = compression.effects(problem.operator) * math.sqrt(overlaps.max())
    from_here_on = np.maximum.accumulate(effects[::-1])[::-1]
    kept = int(np.count_nonzero(from_here_on > tuning.DROPPED_SHARE * batch.whole.tolerance))
    operator = compression.leading(problem.operator, kept)
    tolerance = batch.whole.tolerances[TIME] / overlaps[TIME]
    grid = plan.joint_walk_grid(operator, problem.bounds, alone, tolerance)
    return JointLevel(batch, _fitting(grid, operator), operator, from_here_on[kept:].max(initial=0))
