"""A cheap and smooth stand-in for a `Surface`: the tensor method on one grid, stretched."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from pide.numerics import Array
from pide.solver.exits import SolvedExits
from pide.solver.problem.clock import Steps
from pide.solver.problem.operator import Operator
from pide.solver.problem.problem import mean_time_problem
from pide.solver.refinement.level import TINY, alone_batch
from pide.solver.refinement.refine import refine
from pide.solver.tensor import plan, tuning
from pide.solver.tensor.compression import leading
from pide.solver.tensor.levels import AloneLevel, JointLevel, grid_of
from pide.solver.tensor.sensitivity import Linearisation

if TYPE_CHECKING:
    from pide.solver.surface import Surface

_LEAST_CHANCE = 1e-6 * TINY  # keeps the log of a chance finite


class Tangent:
    """The mean ``times`` until the last exit and the chances of either watched exit, or ``errors``,
    by variants; and their derivatives in the bounds."""

    def __init__(self, solved: Linearisation, factors: Array | float) -> None:
        self._solved = solved
        self.times, chances = solved.values
        self.errors = factors * (chances.clip(0) + _LEAST_CHANCE)

    def derivatives(self, k: int, side: int) -> tuple[Array, Array]:
        """Of both, in axis k's lower (0) or upper (1) bound."""
        times, chances = self._solved.derivative(k, side)
        return times, chances * self.errors / (abs(self._solved.values[1]) + _LEAST_CHANCE)


@dataclass(frozen=True)
class Sketch:
    """The chances on its ``grids`` are multiplied by ``factors``, for what those grids miss."""

    operator: Operator
    grids: plan.Grids
    factors: Array | float = 1.0

    def at(self, bounds: Array) -> Tangent:
        return Tangent(Linearisation(self.operator, bounds, self.grids), self.factors)

    def improved(self, tangent: Tangent, exits: SolvedExits, mismatch: float) -> "Sketch":
        """One that agrees better with ``exits``, near which it gave this ``tangent``.

        The ``mismatch`` is the relative difference between the two, where that matters.
        """
        grids = _grids_of(exits)
        if not isinstance(self.operator.clock, Steps):
            tolerance = tuning.SKETCH_TOLERANCE
            return Sketch(
                self.operator, grids or plan.first_grids(self.operator, exits.bounds, tolerance)
            )
        if grids and mismatch >= tuning.SKETCH_MISMATCH:
            return Sketch(self.operator, grids)
        missed = (exits.either.clip(0) + _LEAST_CHANCE) / tangent.errors
        return replace(self, factors=self.factors * missed)


def first_sketch(surface: "Surface", bounds: Array) -> Sketch:
    operator = surface.operator
    if isinstance(operator.clock, Steps):  # small meshes, which are good to a percent or so
        alike = surface.shares.min() > tuning.UNLIKE_WALKS
        operator = leading(operator, tuning.SKETCHED_TERMS if alike else 0)
        grid = plan.walk_grid(operator, bounds, math.inf, tuning.LEAST_WALK_DEGREE - 1)
        return Sketch(operator, plan.Grids(grid, grid))
    grids = plan.first_grids(operator, bounds, tuning.SKETCH_TOLERANCE)
    if grids.alone.shared:
        return Sketch(operator, grids)
    # On a wide interval the first meshes may be far out.
    problem, tolerances = (
        mean_time_problem(operator, bounds),
        np.full(2, tuning.SKETCH_ALONE_TOLERANCE),
    )
    refined = []
    for k in range(len(bounds)):
        batch = alone_batch(problem.marginal(k), tolerances)
        refined.append(refine(AloneLevel(batch, grids.alone.marginal(k))))
    alone = grid_of(refined)
    assert alone is not None
    alone = replace(alone, free=grids.alone.free)
    is_one_grid = grids.joint.covers(grids.alone)
    return Sketch(operator, plan.Grids(alone, alone if is_one_grid else grids.joint))


def _grids_of(exits: SolvedExits) -> plan.Grids | None:
    alone = grid_of(exits.alone)
    if alone is None:
        return None
    return plan.Grids(alone, exits.joint.grid if isinstance(exits.joint, JointLevel) else alone)
