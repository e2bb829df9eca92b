"""Optimal stopping at one resolution, with its errors and the bound on every policy's cost."""

from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from pide.errors import SolveError
from pide.numerics import Array
from pide.solver.refinement.level import TINY, Batch, Index, Level
from pide.solver.refinement.refine import refine
from pide.solver.stopping import tuning
from pide.solver.stopping.line import Layout
from pide.solver.stopping.looks import Looks
from pide.solver.stopping.problem import Costs, Hidden
from pide.solver.stopping.sweeps import Stopped, Sweeps


class Stopper:
    """Solves a ``hidden`` process's stopping problem at these ``looks``, for any costs."""

    def __init__(self, hidden: Hidden, looks: Looks) -> None:
        self.hidden, self.looks = hidden, looks
        self._layouts = [Layout(hidden, k, looks) for k in range(len(hidden.windows))]
        self._sweeps: dict[int, Sweeps] = {}

    @classmethod
    def affordable(cls, hidden: Hidden, looks: Looks) -> Self:
        """With fewer looks, if these need too many nodes."""
        while True:
            stopper = cls(hidden, looks)
            if stopper.sweeps().nodes <= tuning.MOST_NODES or looks.density < tuning.FEWEST_LOOKS:
                return stopper
            looks = replace(looks, density=looks.density / tuning.REFINEMENT)

    @property
    def is_smooth(self) -> bool:
        """Whether the chances change smoothly with the costs, and not in steps."""
        return all(layout.smooth for layout in self._layouts)

    def sweeps(self, grade: int = 0) -> Sweeps:
        """Each grade's grid is finer and wider than the one before."""
        if grade not in self._sweeps:
            lines = [layout.line(tuning.REFINEMENT**grade) for layout in self._layouts]
            self._sweeps[grade] = Sweeps(self.hidden, self.looks, lines)
        return self._sweeps[grade]

    def solve(self, costs: Costs, grade: int = 0) -> Stopped:
        if (nodes := self.sweeps(grade).nodes) > tuning.MOST_NODES:
            raise SolveError(
                f"the stopping rule needs {nodes:.1e} nodes over its {len(self.looks.times):,} "
                f"looks, which is past the limit of {tuning.MOST_NODES:g}"
            )
        return self.sweeps(grade).solve(costs)

    def refined(self, costs: Costs, tolerance: float, leeway: float) -> "StoppingLevel":
        """The first grade that meets the tolerance. On large grids it has some ``leeway``."""
        batch = Batch((), np.array([tolerance]), leeway)
        coarse = self.solve(costs, -1)
        return refine(StoppingLevel(self, costs, batch, 0, _figures(coarse), coarse.cost))

    def gain_from_waiting(self, costs: Costs) -> float:
        """The most that a policy could save by going on past the horizon."""
        coarse = self.sweeps(-1)
        return max(coarse.cost(costs) - coarse.cost(costs, free_end=True), 0.0)

    def gain_from_looking(self, costs: Costs, cost: float) -> float:
        """What it could save on this ``cost`` by looking as often as it may, by extrapolation."""
        if self.looks.are_all:
            return 0.0
        thinned = Stopper(self.hidden, self.looks.thinned(2)).sweeps().cost(costs)
        return tuning.EXTRAPOLATION_SAFETY * max(thinned - cost, 0.0)


def _figures(stopped: Stopped) -> Array:
    """Each case's chance of a stop that costs something, and then its mean time."""
    costly = stopped.policy.final.T > 0
    return np.append((stopped.chances[: len(costly)] * costly).sum(axis=1), stopped.mean_times)


class StoppingLevel(Level):
    """Its errors are the differences from the grade before, of which it has the figures."""

    method = "optimal stopping"

    def __init__(
        self,
        stopper: Stopper,
        costs: Costs,
        batch: Batch,
        grade: int,
        coarse_values: Array,
        coarse_cost: float,
    ) -> None:
        self.stopper, self.costs, self.batch, self.grade = stopper, costs, batch, grade
        self.stopped = stopper.solve(costs, grade)
        self.values = _figures(self.stopped)[None]
        self.errors = abs(self.values - coarse_values) / np.maximum(self.values, TINY)
        self.coarse_cost = coarse_cost

    @property
    def unknowns(self) -> int:
        return self.stopper.sweeps(self.grade).nodes

    @property
    def is_large(self) -> bool:
        smooth = self.stopper.is_smooth
        return self.unknowns > tuning.LARGE[smooth] or self.grade >= tuning.LATE_GRADE[smooth]

    @cached_property
    def cost_error(self) -> float:
        return abs(self.stopped.cost - self.coarse_cost)

    def refined(self, tolerances: Array) -> Self | None:
        finer = self.grade + 1
        if finer > tuning.LAST_GRADE or self.stopper.sweeps(finer).nodes > tuning.MOST_NODES:
            return None
        before = self.values[0], self.stopped.cost
        return type(self)(self.stopper, self.costs, self.batch, finer, *before)

    def cause(self) -> str | None:
        return None if self.stopper.is_smooth else "the steps cluster at a few sizes"

    def at(self, index: Index, points: Array) -> Array:
        """The start is the only point of the grid at time 0."""
        return np.full(points.shape[1], self.values[index])
