"""A batch of paths to draw, and the weighted averages that come of it."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from pide.errors import require_count
from pide.numerics import Array

# Towards a wrong decision: all the way, and halfway, where paths stay undecided until a deadline.
TILT_SHARES = 1.0, 0.5
BLOCK = 4096
MAX_DRAWS = 2e11  # about an hour on two cores
MIN_PATHS, DEFAULT_PATHS, MAX_PATHS = 100, 100_000, 10**10


def generator(seed: int, *stream: int) -> np.random.Generator:
    """Each block of paths has a stream of its own, so results do not depend on the threads."""
    require_count("seed", seed, 0)
    return np.random.Generator(np.random.SFC64(np.random.SeedSequence(seed, spawn_key=stream)))


def in_parallel[T, R](function: Callable[[T], R], jobs: Iterable[T]) -> Iterator[R]:
    """The results in order, from every core that this process may use."""
    pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
    try:
        yield from pool.map(function, jobs)
    finally:
        pool.shutdown(cancel_futures=True)


@dataclass(frozen=True)
class PathPlan:
    """Paths from ``kernel``, under the law of ``world`` times e^{tilt·u − growth·t}.

    u and t are the ratio and the clock of sensor ``lead`` when it stops. The kernel fills
    out[path, sensor] with that sensor's last ratio, its time of stopping and its decision.

    Where both sensors stop together, a plan may instead be one of a ``mixture``, whose rows
    (a₁, a₂, g) stand for the laws times e^{a·u − g·t}. Its paths are weighed against all of them.
    """

    kernel: Callable[[Any, np.random.Generator, Array], None]
    law: Any
    world: list[int]
    lead: int | None = None
    tilt: float = 0.0
    growth: float = 0.0
    mixture: Array | None = None

    @property
    def is_weighted(self) -> bool:
        return self.lead is not None or self.mixture is not None

    def sums(self, paths: int, rng: np.random.Generator, deadline: float) -> Array:
        """The sums [1, 2] of the scores and of their squares.

        The scores are one for each set of wrong sensors, as bits; then their total but for the
        empty set; the time; and whether that is past the deadline. Weighted paths score only
        where the lead is wrong, and half where both are, as the other lead has the other half.
        """
        self.kernel(self.law, rng, out := np.empty((paths, len(self.world), 3)))
        ratios, clocks, decisions = out.T.copy()  # NumPy is slow along an axis of two
        wrong = decisions != np.array(self.world)[:, None]
        sets, weights = wrong[-1] + 2 * wrong[:-1].sum(axis=0), np.ones(paths)
        if self.mixture is not None:
            logs = self.mixture @ [ratios[0], ratios[-1], -clocks[0]]
            weights = np.exp(-np.logaddexp.reduce(logs)) * (sets > 0)
        elif self.lead is not None:
            chosen = wrong[self.lead]
            logs = self.growth * clocks[self.lead][chosen] - self.tilt * ratios[self.lead][chosen]
            sets, weights = sets[chosen], np.exp(logs) / wrong.sum(axis=0)[chosen]
        times = clocks.max(axis=0)
        late = np.count_nonzero(times > deadline * (1 + 1e-12))
        rows = []
        for power in (1, 2):
            by_set = np.bincount(sets, weights**power, 2 ** len(self.world))
            rows.append([*by_set, by_set[1:].sum(), (times**power).sum(), late])
        return np.array(rows)


def averages(
    plans: dict[tuple[int, ...], tuple[PathPlan, int]], seed: int, deadline: float
) -> dict[tuple[int, ...], Array]:
    """For each plan and its number of paths, the mean scores and the variances of those means."""

    def run(job: tuple[tuple[int, ...], int, int]) -> Array:
        key, first, last = job
        plan, paths = plans[key]
        return sum(
            plan.sums(min(BLOCK, paths - block * BLOCK), generator(seed, *key, block), deadline)
            for block in range(first, last)
        )  # type: ignore[return-value]

    jobs = []
    for key, (_, paths) in plans.items():
        blocks = math.ceil(paths / BLOCK)
        stride = 1 + blocks // 10_000
        jobs += [(key, first, min(first + stride, blocks)) for first in range(0, blocks, stride)]
    totals: dict[tuple[int, ...], Any] = dict.fromkeys(plans, 0.0)
    for (key, *_), sums in zip(jobs, in_parallel(run, jobs), strict=True):
        totals[key] = totals[key] + sums
    for key, (plan, paths) in plans.items():
        mean, square = totals[key] / paths
        # What no path happened to do may still be done by about one in as many paths.
        unseen = (mean if plan.is_weighted else np.ones_like(mean)) / paths
        unseen[-2] = 0
        totals[key] = np.array([mean, np.maximum((square - mean**2) / (paths - 1), unseen**2)])
    return totals
