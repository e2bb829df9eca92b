"""The mean run lengths of charts by Monte Carlo, for any sensors and any changes."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from pide.errors import TooRare
from pide.numerics import Array
from pide.numerics.threads import one_thread
from pide.sequential.model import Model
from pide.sequential.simulation.plan import (
    BLOCK,
    DEFAULT_PATHS,
    MAX_DRAWS,
    MIN_PATHS,
    generator,
    in_parallel,
)
from pide.sequential.stopping import Recursion

USUAL_DRAWS = 5e8  # for the calm runs, and again for the delays, unless the paths are given
PILOT_PATHS, PILOT_DRAWS = 16, 1e9
BLOCKS, LEAST_BLOCK = 32, 50
# Calm charts forget their start by about e^−9 in this many of their longest delay.
SETTLING_DELAYS = 3
STAGES_IN_A_RUN = 4  # so that most paths outlast a stage of settling
_PILOT, _CALM, _DELAYS = range(3)  # which keep their random streams apart
_AT_THRESHOLD = np.zeros(1)


class ChartPaths(Protocol):
    pace: float

    def run(
        self,
        changed: Sequence[int],
        rng: np.random.Generator,
        statistics: Array,
        horizon: float,
        offsets: Array,
    ) -> Array:
        """[path, offset]: when a chart first gets that far above its threshold.

        The changes of the charts in ``changed`` are true. ``statistics[path, chart]`` move on in
        place, until the last offset is passed or the ``horizon``; after that, times are infinite.
        """


class MeanTimes(NamedTuple):
    mean: Array
    standard_error: Array


class RunLengths:
    """Of a ``model``'s charts with these ``thresholds``. One ``seed`` gives one result."""

    def __init__(
        self, model: Model, recursion: Recursion, thresholds: Array, seed: int = 0
    ) -> None:
        self.model, self.recursion, self.seed = model, recursion, seed
        self.thresholds = np.array(thresholds, float)
        with one_thread():
            self.paths = _chart_paths(model)(model, recursion, self.thresholds)

    def calm(self, paths: int, offsets: Sequence[float] | Array = (0.0,)) -> MeanTimes:
        """The time to a false alarm, with each of these rising ``offsets`` on every threshold.

        All come from the same paths, so they rise with the offset, and a design can solve for it.
        """
        offsets = np.array(offsets, float)

        def times(count: int, rng: np.random.Generator) -> Array:
            return self.paths.run((), rng, self._fresh(count), math.inf, offsets)

        return self._averaged(times, paths, _CALM)

    def delays(self, paths: int, steady: bool = True) -> MeanTimes:
        """[from the start or steady, world], for each of the model's `changed_worlds`."""
        worlds, places = self._distinct_worlds
        stages = self._stages if steady else []

        def times(count: int, rng: np.random.Generator) -> Array:
            starts = [self._fresh(count)]
            if steady:
                starts.append(self._settled(count, stages, rng))
            found = [[self._times(world, start, rng) for world in worlds] for start in starts]
            return np.moveaxis(np.array(found), -1, 0)

        return MeanTimes(*(own[:, places] for own in self._averaged(times, paths, _DELAYS)))

    def affordable(self, paths: int | None) -> tuple[int, int]:
        """The paths for `calm` and for `delays`: those asked for, or a few seconds' worth."""
        calm, delays = self._rough_calm, self._rough_delays
        draws = self.paths.pace * np.array([calm, 2 * delays.sum() + sum(self._stages)])
        counts = [paths or _round(USUAL_DRAWS / own) for own in draws]
        if draws @ counts > MAX_DRAWS:
            raise TooRare(
                f"{max(counts):,} paths of about {draws.sum():.1g} steps each are past the limit "
                f"of {MAX_DRAWS:g} steps; ask for fewer"
            )
        return counts[0], counts[1]

    def _fresh(self, paths: int) -> Array:
        return np.full((paths, len(self.thresholds)), self.recursion.start)

    def _times(self, world: Sequence[int], start: Array, rng: np.random.Generator) -> Array:
        return self.paths.run(world, rng, start.copy(), math.inf, _AT_THRESHOLD)[:, 0]

    def _settled(self, paths: int, stages: list[float], rng: np.random.Generator) -> Array:
        """Calm statistics, given no alarm so far. A path that sounds one takes after another."""
        statistics = self._fresh(paths)
        for stage in stages:
            moved = statistics.copy()
            quiet = np.isinf(self.paths.run((), rng, moved, stage, _AT_THRESHOLD)[:, 0])
            if quiet.any():
                moved[~quiet] = moved[rng.choice(np.flatnonzero(quiet), np.sum(~quiet))]
                statistics = moved
        return statistics

    @cached_property
    def _stages(self) -> list[float]:
        total = SETTLING_DELAYS * self._rough_delays.max()
        stage = min(total, self._rough_calm / STAGES_IN_A_RUN)
        return [stage] * math.ceil(total / stage)

    @cached_property
    def _rough_calm(self) -> float:
        horizon = PILOT_DRAWS / PILOT_PATHS / self.paths.pace
        # A chart sounds at most about once in e^threshold steps.
        if np.exp(-self.thresholds).sum() * MAX_DRAWS > MIN_PATHS:
            rng, start = generator(self.seed, _PILOT, 0), self._fresh(PILOT_PATHS)
            times = self.paths.run((), rng, start, horizon, _AT_THRESHOLD)
            if alarms := np.isfinite(times).sum():
                return float(times.clip(max=horizon).sum() / alarms)
        raise TooRare(
            f"false alarms are too rare to simulate: a run takes over {PILOT_DRAWS:g} steps"
        )

    @cached_property
    def _rough_delays(self) -> Array:
        rng, start = generator(self.seed, _PILOT, 1), self._fresh(PILOT_PATHS)
        return np.array([self._times(own, start, rng).mean() for own in self._distinct_worlds[0]])

    @cached_property
    def _distinct_worlds(self) -> tuple[list[tuple[int, ...]], list[int]]:
        """Sensors that could swap places have the same delays. With each world's place."""
        model = self.model
        thresholds, has_matrix = model.by_sensor(self.thresholds), np.iterable(model.correlation)

        def kind(c: int) -> object:
            chart = model.charts[c]
            others = model.sensors[chart.sensor].changed, str(thresholds[chart.sensor])
            return c if has_matrix else (chart.h0, chart.h1, self.thresholds[c], *others)

        known: dict[tuple, tuple[int, tuple[int, ...]]] = {}
        places = [
            known.setdefault(tuple(map(kind, world)), (len(known), world))[0]
            for world in model.changed_worlds.values()
        ]
        return [world for _, world in known.values()], places

    def _averaged(
        self, times: Callable[[int, np.random.Generator], Array], paths: int, stream: int
    ) -> MeanTimes:
        blocks = max(math.ceil(paths / BLOCK), min(BLOCKS, paths // LEAST_BLOCK), 1)

        def sums(block: int) -> Array:
            count = paths * (block + 1) // blocks - paths * block // blocks
            found = times(count, generator(self.seed, stream, block))
            return np.array([found.sum(axis=0), (found**2).sum(axis=0)])

        mean, square = np.asarray(sum(in_parallel(sums, range(blocks)))) / paths
        return MeanTimes(mean, np.sqrt((square - mean**2).clip(0) / (paths - 1)))


def _chart_paths(model: Model) -> Callable[[Model, Recursion, Array], ChartPaths]:
    if model.sampling_interval:
        from pide.sequential.simulation.chart_walks import ChartWalks

        return ChartWalks
    from pide.sequential.simulation.chart_flows import ChartFlows

    return ChartFlows


def _round(paths: float) -> int:
    """To one digit, and within the usual range."""
    return int(float(f"{min(max(paths, MIN_PATHS), DEFAULT_PATHS):.0e}"))
