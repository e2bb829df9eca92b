"""Backward differences in time, from the horizon down to 0, on the nodes of either solver.

    M (α₀uₙ + α₁uₙ₋₁ + … + αₖuₙ₋ₖ)/Δ + (q − L) uₙ = f

Steps are short at the horizon and double in blocks, so that a few matrices serve them all. The
first few have lower orders. Every formula damps what the mesh does not resolve, so a kinked or
stepped payoff keeps the full order. See Hairer and Wanner, "Solving Ordinary Differential
Equations II", section V.1.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Protocol

import numpy as np

from pide.numerics import Array
from pide.solver.evolution import tuning
from pide.solver.evolution.obstacle import Frame, Stopping
from pide.solver.evolution.progress import counted
from pide.solver.evolution.schedule import Schedule
from pide.solver.refinement.level import Tiling

if TYPE_CHECKING:
    from dolfinx.fem import Function

_INTERPOLATED = 5  # states, between which a time is read


class Nodes(Protocol):
    """A problem's unknowns, as the values at nodes, on one mesh at one degree."""

    unknowns: int

    @property
    def points(self) -> Array:
        """[axis, unknown]."""

    def frame(self, t: float) -> Frame:
        """The equations at a time. The same object is given again while nothing has changed."""

    def terminal(self) -> Array: ...

    def reward(self, t: float) -> Array:
        """The obstacle."""

    def at(self, x: Array, t: float, points: Array) -> Array:
        """The function with the unknowns x, at points[axis, point]."""

    def between(self, x: Array, t: float, points: Array) -> Array:
        """The same with no overshoot: a mean of the nearest unknowns."""

    def function(self, t: float, read: Callable[[Array], Array]) -> "Function | Tiling":
        """As `Level.function`, for the values that ``read`` gives."""


@dataclass(frozen=True)
class Pace:
    """A stretch of time has ``steps`` of the longest kind, and up to twice as many shorter ones."""

    steps: int
    order: int

    @classmethod
    def first(cls, tolerance: float, has_obstacle: bool) -> "Pace":
        is_smooth = not has_obstacle and tolerance < tuning.HIGH_ORDER_BELOW
        order = tuning.HIGH_ORDER if is_smooth else tuning.ORDER
        steps = tuning.STEPS_AT_ONE * tolerance ** (-1 / order)
        return cls(max(2 * round(steps / 2), tuning.LEAST_STEPS), order)

    def at_least(self, steps: int) -> "Pace":
        return replace(self, steps=max(steps, 2 * self.steps)) if steps > self.steps else self

    def hastier(self) -> "Pace":
        return replace(self, steps=self.steps // 2)

    def refined(self, excess: float) -> "Pace":
        """For an error that is this many times smaller."""
        factor = min(max(excess ** (1 / (self.order - 1)), 2), tuning.MOST_STEP_REFINEMENT)
        return replace(self, steps=2 * math.ceil(factor * self.steps / 2))

    def strides(self) -> list[int]:
        """The length of each step, in those of the first."""
        # The first step is of order 1, and must be so short that its error is no greater.
        doublings = math.ceil(max(self.order / 2 - 1, 1) * math.log2(self.steps)) + 1
        shares = tuning.BLOCK_RATIO ** np.arange(doublings, -1, -1)
        counts = [max(round(self.steps * share), self.order) for share in shares]
        counts[0] += self.order
        return [2**block for block, count in enumerate(counts) for _ in range(count)]


@dataclass(frozen=True, eq=False)
class Trajectory:
    """The ``states`` at falling ``times``, and where stopping is best. The lists have an array
    for each stretch of time."""

    nodes: Nodes
    times: list[Array]
    states: list[Array]
    held: list[Array]

    def at(self, t: float, points: Array) -> Array:
        return self.nodes.at(self._state(t), t, points)

    def stopping(self, t: float, points: Array) -> Array:
        """From 0 where all the nodes around go on, to 1 where all stop."""
        stretch, nearest = self._nearest(t, 1)
        held = self.held[stretch][max(nearest[0], min(1, len(self.held[stretch]) - 1))]
        return self.nodes.between(held.astype(float), t, points)

    def _state(self, t: float) -> Array:
        stretch, nearest = self._nearest(t, _INTERPOLATED)
        times = self.times[stretch][nearest]
        if times[0] == t or len(times) == 1:
            return self.states[stretch][nearest[0]]
        gaps = times[:, None] - times + np.eye(len(times))
        factors = np.where(np.eye(len(times), dtype=bool), 1, (t - times) / gaps)
        return factors.prod(axis=1) @ self.states[stretch][nearest]

    def _nearest(self, t: float, count: int) -> tuple[int, Array]:
        stretch = next((n for n, own in enumerate(self.times) if t >= own[-1]), -1)
        return stretch, np.argsort(abs(self.times[stretch] - t))[:count]


def march(schedule: Schedule, nodes: Nodes, pace: Pace, stopping: Stopping) -> Trajectory:
    trajectory = Trajectory(nodes, [], [], [])
    state, strides = nodes.terminal(), pace.strides()
    with counted(len(strides) * len(schedule.stretches), nodes.unknowns) as advance:
        for stretch in schedule.stretches:
            first, last = stretch
            ticks = np.cumsum([0, *strides])
            times = first + (last - first) * (1 - ticks / ticks[-1])
            states, held = (
                np.empty((len(ticks), len(state))),
                np.zeros((len(ticks), len(state)), bool),
            )
            states[0] = state
            if schedule.obstacle is not None:
                states[0] = np.maximum(state, nodes.reward(schedule.within(stretch, last)))
            for n, (stride, earlier) in enumerate(_steps(strides, pace.order), start=1):
                rate = ticks[-1] / (stride * (last - first))
                leading, weights = _formula(len(earlier))
                past, guess = weights @ states[earlier]
                frame = nodes.frame(schedule.within(stretch, times[n]))
                load = frame.load + rate * frame.weigh(past)
                states[n], held[n] = stopping.solve(frame, rate * leading, load, guess)
                advance()
            trajectory.times.append(times)
            trajectory.states.append(states)
            trajectory.held.append(held)
            state = states[-1]
    return trajectory


def settle(nodes: Nodes, stopping: Stopping) -> Trajectory:
    """With no horizon, there is one state."""
    frame = nodes.frame(0.0)
    state, held = stopping.solve(frame, 0.0, frame.load, np.zeros_like(frame.load))
    return Trajectory(nodes, [np.zeros(1)], [state[None]], [held[None]])


def _steps(strides: list[int], order: int) -> Iterator[tuple[int, list[int]]]:
    """Each stride, and the numbers of the states that lie 1, 2, … such strides back."""
    numbers, tick = {0: 0}, 0
    for n, stride in enumerate(strides, start=1):
        tick += stride
        back = range(tick - stride, max(tick - (order + 1) * stride, -1), -stride)
        yield stride, [numbers[earlier] for earlier in back]
        numbers[tick] = n


@cache
def _formula(order: int) -> tuple[float, Array]:
    """α₀; and the earlier states' weights: −α₁ … −αₖ, and those that extrapolate them."""
    back = range(1, order + 1)
    ahead = np.array([(-1) ** (j + 1) * math.comb(order, j) for j in back], float)
    return sum(1 / j for j in back), np.array([ahead / back, ahead])
