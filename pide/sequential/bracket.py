"""The viscosity sub- and super-solutions that bracket ξ, held as bounds on the error 1 − ξ."""

import math
from dataclasses import dataclass

import numpy as np

from pide.numerics import Array
from pide.solver import Operator, Process, SolvedExits


@dataclass(frozen=True)
class Bracket:
    """Each method returns the most and the least that the error can be."""

    exits: SolvedExits

    def at_start(self) -> tuple[Array, Array]:
        """By variants."""
        chances = self.exits.chances
        if len(chances) == 2:
            return _joint(chances[0][:, None], chances[1], self._dependence())
        most, least = np.hstack([self._barriers(v, np.zeros(1)) for v in range(len(chances[0]))])
        return most, least

    def sample(self, variants: tuple[int, ...], points: Array) -> tuple[Array, Array]:
        """At points[axis, point]."""
        if len(points) == 2:
            one, other = map(self.exits.chance_at, (0, 1), variants, points)
            return _joint(one, other, self._dependence()[:, variants[0], variants[1]])
        [x], [(lower, upper)], [process] = points, self.exits.bounds, self._operator.axes
        outside = (x >= upper) == (process.growths[variants[0]] > 0)
        most, least = np.where((lower < x) & (x < upper), self._barriers(variants[0], x), outside)
        return most, least

    @property
    def _operator(self) -> Operator:
        return self.exits.problem.operator

    def _dependence(self) -> Array:
        """[may be negative or may be positive, variant, variant]: the two mistakes' covariance.

        It has the sign of the coupling terms applied to the two chances, where that is one sign.
        """
        operator = self._operator
        first, second = operator.axes
        signs = {np.sign(operator.covariance)}
        if first.shocks and operator.clock.interval:
            signs |= {-1, 1}
        elif first.shocks:
            directions = [np.unique(np.sign(_sizes(process))) for process in (first, second)]
            signs |= set(np.outer(*directions).ravel())
        slopes = np.multiply.outer(list(signs), np.outer(first.growths, second.growths))
        return np.array([slopes.min(axis=0) < 0, slopes.max(axis=0) > 0])

    def _barriers(self, variant: int, x: Array) -> tuple[Array, Array]:
        """Wald's: e^{growth·u} is a martingale, and an exit overshoots by at most one jump."""
        process = self._operator.axes[0]
        growth = float(process.growths[variant])
        right, wrong = sorted((growth * self.exits.bounds[0]).tolist())
        sizes = growth * _sizes(process)
        back, on = float(sizes.min(initial=0)), float(sizes.max(initial=0))
        if (
            self._operator.clock.interval and not right < 0 < wrong
        ):  # the first step may overshoot by more
            back, on = -math.inf, math.inf
        level = np.exp(np.minimum(growth * x, 600) - wrong)
        near, lowest, highest = map(math.exp, (right - wrong, right + back - wrong, min(on, 600)))
        most, least = (level - lowest) / (1 - lowest), (level - near) / (highest - near)
        return most.clip(0, 1), least.clip(0, 1)


def _sizes(process: Process) -> Array:
    return process.jumps.nodes[0] if process.jumps else np.empty(0)


def _joint(one: Array, other: Array, dependence: Array) -> tuple[Array, Array]:
    """Fréchet's bounds, or the product's value on a side where the covariance cannot lie."""
    either = one + other
    independent = either - one * other
    most = np.where(dependence[0], np.minimum(either, 1), independent)
    return most, np.where(dependence[1], np.maximum(one, other), independent)
