"""The exits as a function of the bounds: all that a design sees of the solver."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from pide.numerics import Array
from pide.solver.exits import SolvedExits, Tolerances, solve_exits
from pide.solver.problem import clusters
from pide.solver.problem.operator import Operator
from pide.solver.problem.problem import Problem, mean_time_problem
from pide.solver.refinement.choice import Solver

if TYPE_CHECKING:
    from pide.solver.markov.chain import Chain
    from pide.solver.sketch import Sketch

_ROUGH = 1e-2  # a tolerance


@dataclass(frozen=True)
class Surface:
    """Bounds are [axis, lower or upper], and the process starts at the origin."""

    operator: Operator
    tolerances: Tolerances
    solver: Solver = "tensor"

    @property
    def tolerance(self) -> float:
        """That of the chances."""
        return self.tolerances.chance

    def at(self, bounds: Array) -> SolvedExits:
        """The values, to the tolerances."""
        return solve_exits(self.operator, bounds, self.tolerances, self.solver)

    def sketch(self, bounds: Array) -> "Sketch":
        """Cheap values and gradients near these bounds."""
        from pide.solver.sketch import first_sketch

        return first_sketch(self, bounds)

    def glance(self, k: int, interval: Array, tolerance: float, resolution: int = 0) -> "Chain":
        """Axis k alone, with its survival curves. Unless exact, it is right only in the limit of
        a rising ``resolution``."""
        from pide.solver.markov.chains import chain

        return chain(self._alone(k, interval), tolerance, resolution)

    def marginal(self, k: int) -> "Surface":
        return Surface(self._marginals[k], self.tolerances)

    def to(self, tolerances: Tolerances) -> "Surface":
        return replace(self, tolerances=tolerances)

    @property
    def interval(self) -> float:
        """The time of a step, or 0 in continuous time."""
        return self.operator.clock.interval

    @property
    def has_shocks(self) -> bool:
        return bool(len(self.operator.coupling.shock_rates))

    @property
    def information(self) -> Array:
        """[axis, variant]: the mean speed, which for a log-likelihood ratio is a divergence."""
        return np.array([abs(process.mean_velocities) for process in self.operator.axes])

    @property
    def shares(self) -> Array:
        """About how much each axis's bounds matter: a much faster one's hardly do."""
        information = self.information.sum(axis=1)
        return information.min() / information

    @property
    def diffusing(self) -> Array:
        """By axis, whether the values are smooth right up to the bounds."""
        return np.array([process.diffuses for process in self.operator.axes])

    @property
    def reached_only_by_jumps(self) -> Array:
        """[axis, side]: with no diffusion, the end that the drift leads away from."""
        found = np.zeros((len(self.operator.axes), 2), bool)
        for k, process in enumerate(self.operator.axes):
            found[k, int(process.drifts.sum() < 0)] = not process.volatility
        return found

    def ripples(self, bounds: Array) -> Array:
        """By axis, about the relative size of the steps in the values as its bounds move."""
        return np.array([clusters.ripple(self._alone(k, own)) for k, own in enumerate(bounds)])

    def is_stepwise(self, bounds: Array) -> bool:
        """Whether the process can land exactly on a bound."""
        return any(clusters.is_stepwise(self._alone(k, own)) for k, own in enumerate(bounds))

    def is_on_lattice(self, k: int, interval: Array) -> bool:
        """Whether the places at which axis k can stand after any one step are evenly spaced."""
        return clusters.lattice_spacing(self._alone(k, interval)) is not None

    def follows_lattice(self, k: int, interval: Array) -> bool:
        """Whether even a rough `glance` follows that lattice exactly."""
        is_marched = clusters.is_marched(self._alone(k, interval), _ROUGH)
        return is_marched and self.is_on_lattice(k, interval)

    def has_exact_sizes(self, k: int, most: float = np.inf) -> bool:
        """Whether axis k's jumps have only some exact sizes, and fewer than ``most``."""
        jumps = self.operator.axes[k].jumps
        return jumps is not None and not len(jumps.sizes) and len(jumps.atom_sizes) < most

    def _alone(self, k: int, interval: Array) -> Problem:
        return mean_time_problem(self._marginals[k], np.reshape(interval, (1, 2)))

    @cached_property
    def _marginals(self) -> list[Operator]:
        return [self.operator.marginal(k).without_shocks() for k in range(len(self.operator.axes))]
