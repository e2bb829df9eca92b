"""Intervals that were tried for each sensor alone, and the best pair among them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product

import numpy as np

from pide.numerics import Array
from pide.sequential.design.goal import OUTWARD, WIDTH_PENALTY, Goal
from pide.sequential.design.midway import as_printed
from pide.solver import TINY, Exits, Surface

SPACINGS = 0.55 ** np.arange(13)  # of the grids of intervals, in turn
MAX_STEPS = 2000  # of a survival curve that is kept; a longer one is thinned
FEW_SIZES = 100  # of step; such counts are cheap to solve, and their errors' steps are the coarsest
TOLERANCE, FEW_TOLERANCE = 2e-3, 1e-4  # of a candidate, at the least
ON_EDGE = 0.01  # two grids that differ by this have an interval on the very edge of a step
_MISSED = 1e3  # more than the log of any time


@dataclass(frozen=True)
class Ticks:
    """Survival curves are kept at every ``stride``-th multiple of an ``interval``."""

    interval: float
    stride: int


@dataclass(frozen=True)
class _Trial:
    chances: Array  # [hypothesis]
    times: Array
    survival: Array  # [tick, hypothesis]


class Candidates:
    """The intervals tried for one sensor, with what each achieves alone."""

    def __init__(self, surface: Surface, goal: Goal, k: int, ticks: Ticks, start: Array) -> None:
        self._surface, self._goal, self._k, self.ticks = surface, goal, k, ticks
        self._tried: dict[tuple[float, float], _Trial] = {}
        is_count = goal.sampled and surface.has_exact_sizes(k, FEW_SIZES)
        self.is_cheap = is_count and surface.follows_lattice(k, start)
        self._reach = 3 if self.is_cheap else 1  # in spacings, on each side of a centre
        self._finest = min(SPACINGS[-1] / surface.shares[k], 1)

    def add_around(self, centre: Array, spacing: float) -> None:
        low, high = (limit[self._k] for limit in self._goal.limits())
        spacing = max(spacing, self._finest)
        tolerance = FEW_TOLERANCE if self.is_cheap else max(spacing / 10, TOLERANCE)
        count = MAX_STEPS if len(self._goal.names) == 2 else 1
        offsets = spacing * np.arange(-self._reach, self._reach + 1)
        for move in product(offsets, repeat=2):
            lower, upper = np.clip(centre + move, low, high)
            interval = as_printed(np.array([min(lower, upper), upper]), self._goal, self._k)
            if _key(interval) not in self._tried:
                alone = self._surface.glance(self._k, interval, tolerance)
                survival = alone.survival(count, self.ticks.interval * self.ticks.stride)
                self._tried[_key(interval)] = _Trial(alone.chances, alone.times, survival)

    def is_inside_grid(self, move: Array, spacing: float) -> bool:
        """Whether this move from a centre stops short of the edge of the grid around it."""
        return bool(abs(move).max() < 0.9 * max(spacing, self._finest) * self._reach)

    def rule_out_if_on_edge(self, interval: Array) -> bool:
        """Whether it is so close to a step that two grids disagree. It then misses every target."""
        trial = self._tried[_key(interval)]
        if not self._goal.sampled or trial.chances.min() == 1:
            return False
        coarse = self._surface.glance(self._k, interval, TOLERANCE / 10)
        if coarse.exact:
            return False
        fine = self._surface.glance(self._k, interval, TOLERANCE, resolution=1)
        if np.allclose(coarse.chances, fine.chances, rtol=ON_EDGE, atol=TINY):
            return False
        self._tried[_key(interval)] = replace(trial, chances=np.ones(2))
        return True

    @property
    def intervals(self) -> Array:
        return np.array(list(self._tried))

    @property
    def longest(self) -> int:
        return max(len(trial.survival) for trial in self._tried.values())

    def arrays(self, ticks: int) -> tuple[Array, Array, Array]:
        """Chances, times and survival curves, with a row for each interval and hypothesis."""
        trials = self._tried.values()
        curves = np.zeros((len(trials), 2, ticks))
        for row, trial in zip(curves, trials, strict=True):
            row[:, : len(trial.survival)] = trial.survival[:ticks].T
        chances = np.ravel([trial.chances for trial in trials])
        times = np.ravel([trial.times for trial in trials])
        return chances, times, curves.reshape(-1, ticks)


def best_pair(
    goal: Goal,
    sensors: Sequence[Candidates],
    correction: Array,
    margin: float,
    barred: Sequence[Array],
) -> tuple[Array, Array]:
    """The fastest pair that meets the targets, or else misses them least, and its errors.

    The sensors are taken as independent, but for a ``correction`` factor on each world's error.
    """
    intervals = [sensor.intervals for sensor in sensors]
    counts = [len(own) for own in intervals]
    exits = _as_independent(sensors, goal.sampled)
    errors, times = (_by_pair_and_world(values, counts) for values in (exits.either, exits.last))
    miss = (errors * correction / goal.targets)[:, goal.constrained].max(axis=1) - 1 + 2 * margin
    for pair in barred:
        same = [
            (own == interval).all(axis=1) for own, interval in zip(intervals, pair, strict=True)
        ]
        miss[reduce(np.logical_or.outer, same).ravel()] = np.inf
    widths = reduce(np.add.outer, [own @ OUTWARD for own in intervals]).ravel()
    cost = np.log(abs(times @ goal.weights)) + WIDTH_PENALTY * widths
    chosen = np.argmin(np.where(miss > 0, _MISSED + miss, cost))
    picks = np.unravel_index(chosen, counts)
    return np.array([own[pick] for own, pick in zip(intervals, picks, strict=True)]), errors[chosen]


def _as_independent(sensors: Sequence[Candidates], sampled: bool) -> Exits:
    longest = min(sensor.longest for sensor in sensors)
    chances, times, curves = zip(*(sensor.arrays(longest) for sensor in sensors), strict=True)
    if len(sensors) == 1:
        return Exits(chances, times, 0.0, 0.0)
    # The sum over every step, from every stride-th: the trapezoid rule and half a first step.
    ticks = sensors[0].ticks
    steps = ticks.stride * curves[0] @ curves[1].T - (ticks.stride - sampled) / 2
    return Exits(chances, times, 0.0, ticks.interval * steps)


def _by_pair_and_world(values: Array, counts: list[int]) -> Array:
    """From [interval and hypothesis, the same for the other sensor] to [pair, world]."""
    if len(counts) == 1:
        return values.reshape(-1, 2)
    return values.reshape(counts[0], 2, counts[1], 2).swapaxes(1, 2).reshape(-1, 4)


def _key(interval: Array) -> tuple[float, float]:
    return interval[0], interval[1]
