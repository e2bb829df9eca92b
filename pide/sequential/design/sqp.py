"""The design problem on a sketch, where it is smooth and cheap, solved by SLSQP."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import minimize

from pide.numerics import Array
from pide.sequential.design.goal import OUTWARD, WIDTH_PENALTY, Goal
from pide.solver import Sketch, Surface

MIN_WIDTH = 1e-4  # of a sampled interval; one this narrow is closed afterwards
MISS_PENALTY = 1e4  # on the log of the time, for a relative miss of the targets
MISS_UNIT, MAX_MISS = 1e-2, 1e3
MAX_POINTS = 80
PRECISION = 2e-6  # of the scaled objective


class Point:
    """The log of the average time and then each target's excess, at some ``bounds``."""

    def __init__(self, sketch: Sketch, goal: Goal, bounds: Array) -> None:
        self.bounds = bounds
        self.tangent = sketch.at(bounds)
        self.values = goal.values(self.tangent.times, self.tangent.errors)
        self._goal = goal

    @cached_property
    def gradients(self) -> Array:
        """[value, sensor, side], and 0 for a pinned bound."""
        goal, tangent = self._goal, self.tangent
        found = np.zeros((len(self.values), *self.bounds.shape))
        for sensor, side in np.argwhere(goal.free):
            slower, wronger = tangent.derivatives(sensor, side)
            found[0, sensor, side] = goal.average(slower) / goal.average(tangent.times)
            found[1:, sensor, side] = (wronger / tangent.errors).ravel()[goal.constrained]
        return found


@dataclass(frozen=True)
class Minimum:
    point: Point
    miss: float  # the largest excess over a target, which only pins or exact targets leave
    converged: bool
    fenced_in: bool  # whether it went as far as the sketch stays good


def minimise(
    surface: Surface, sketch: Sketch, goal: Goal, start: Array, margin: float, reach: float
) -> Minimum:
    """Keep each excess a ``margin`` below 0, within a ``reach`` of at most 1 from ``start``."""
    low, high = _fences(surface, goal, start, reach)
    program = _Program(sketch, goal, start, (low, high), margin)
    x, converged = program.start, True
    if goal.free.any():
        x, converged = program.solved(surface.interval)
    point = program.point(x)
    least, most = goal.limits()
    fences = np.where([low > least, high < most], [low, high], np.inf)
    fenced_in = bool(abs(point.bounds - fences).min() <= 1e-6)
    return Minimum(point, program.miss(x), converged and not fenced_in, fenced_in)


def _fences(surface: Surface, goal: Goal, start: Array, reach: float) -> tuple[Array, Array]:
    """The least and the greatest bounds to which a sketch at ``start`` can be stretched."""
    least, most = goal.limits()
    room = reach * (3 + abs(start))
    low = np.maximum(least, start - room)
    high = np.minimum(most, start + room)
    # Squeezed any further, a diffusing ratio's cells would be too thin to solve on.
    noisy = surface.diffusing
    high[noisy, 0] = np.minimum(high, start / 8)[noisy, 0]
    low[noisy, 1] = np.maximum(low, start / 8)[noisy, 1]
    return low, high


class _Program:
    """The unknowns x are the free bounds, and then the miss, which keeps the constraints feasible.

    They are in ``units`` that bring the Lagrangian's curvature near SLSQP's first guess, the
    identity: a sensor's bounds matter by its share of the errors.
    """

    def __init__(
        self, sketch: Sketch, goal: Goal, start: Array, fences: tuple[Array, Array], margin: float
    ) -> None:
        self._sketch, self._goal, self._bounds, self._margin = sketch, goal, start, margin
        self._low, self._high = (fence[goal.free] for fence in fences)
        self._widths = start @ OUTWARD
        shares = np.exp((self._widths.min() - self._widths) / 2).clip(1e-4)
        by_bound = np.broadcast_to(shares[:, None] ** -0.5, start.shape)
        self._units = np.append(by_bound[goal.free], MISS_UNIT)
        self.start = np.append(start[goal.free], 0.0) / self._units
        self._recent: dict[tuple[float, ...], Point] = {}
        self._points = 0

    def point(self, x: Array) -> Point:
        """SLSQP asks for each point several times, and for the last two only."""
        key = tuple(x[:-1])
        if key not in self._recent:
            bounds = self._bounds.copy()
            bounds[self._goal.free] = np.clip((self._units * x)[:-1], self._low, self._high)
            if self._goal.sampled:
                bounds[:, 0] = np.minimum(bounds[:, 0], bounds[:, 1] - MIN_WIDTH / 2)
            self._recent = dict(list(self._recent.items())[-1:])
            self._recent[key] = Point(self._sketch, self._goal, bounds)
            self._points += 1
        return self._recent[key]

    def miss(self, x: Array) -> float:
        excess = self.point(x).values[1:] + self._margin
        if self._goal.exact:
            return float(abs(excess).max())
        return float(max(excess.max(), 0))

    def solved(self, interval: float) -> tuple[Array, bool]:
        """The optimum, and whether the search converged. A walk's step takes an ``interval``."""
        start, penalties = self.start.copy(), WIDTH_PENALTY * self._widening().sum(axis=0)
        most_missed = 0.0
        if self._goal.may_be_missed:
            start[-1] = self.miss(start) / MISS_UNIT
            penalties[-1] = MISS_PENALTY * MISS_UNIT
            most_missed = MAX_MISS
        # Only the time beyond a walk's first step can be saved, and that may be very little.
        savable = max(1 - interval / np.exp(self.point(start).values[0]), 1e-3)
        scale = (2 + self._widths.min()) / savable
        low = np.append(self._low, 0) / self._units
        high = np.append(self._high, most_missed) / self._units
        result = minimize(
            lambda x: scale * (self.point(x).values[0] + penalties @ x),
            start,
            jac=lambda x: scale * (self._gradients(x)[0] + penalties),
            method="SLSQP",
            bounds=list(zip(low, high, strict=True)),
            constraints=self._constraints(),
            callback=self._stop_when_stalled,
            options={"ftol": PRECISION, "maxiter": MAX_POINTS},
        )
        # Noise in the gradient can stop the line search, but then a restart goes nowhere.
        stayed = abs(result.x - start)[:-1].max() < 1e-2
        return result.x, bool(result.success or stayed)

    def _gradients(self, x: Array) -> Array:
        by_bound = self.point(x).gradients[:, self._goal.free]
        return np.pad(by_bound, ((0, 0), (0, 1))) * self._units

    def _widening(self) -> Array:
        """[sensor that has a free bound, unknown]: the slopes of the intervals' widths."""
        free = self._goal.free
        slopes = np.kron(np.eye(len(free)), OUTWARD)[free.any(axis=1)]
        return np.pad(slopes[:, free.ravel()], ((0, 0), (0, 1))) * self._units

    def _constraints(self) -> list[dict[str, Any]]:
        found = [self._on_targets(-1)]
        if self._goal.exact:
            found.append(self._on_targets(1))
        if self._goal.sampled:
            free, widening = self._goal.free, self._widening()
            pinned = (np.where(free, 0, self._bounds) @ OUTWARD)[free.any(axis=1)]
            found.append(
                _at_least_0(lambda x: widening @ x + pinned - MIN_WIDTH, lambda _: widening)
            )
        return found

    def _on_targets(self, side: int) -> dict[str, Any]:
        """Each error is below (−1) or above (1) its target, but for the miss."""
        miss = np.eye(len(self._units))[-1] * MISS_UNIT
        return _at_least_0(
            lambda x: side * (self.point(x).values[1:] + self._margin) + miss @ x,
            lambda x: side * self._gradients(x)[1:] + miss,
        )

    def _stop_when_stalled(self, _: Array) -> None:
        if self._points > MAX_POINTS:
            raise StopIteration


def _at_least_0(function: Any, jacobian: Any) -> dict[str, Any]:
    return {"type": "ineq", "fun": function, "jac": jacobian}
