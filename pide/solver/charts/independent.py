"""Independent charts: the chance of no alarm yet is the product of each chart's own.

A mean run length is the sum of that chance over time. Past a horizon only the calm runs are left,
each geometric, so their sum is closed.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pide.numerics import Array
from pide.solver.charts import tuning
from pide.solver.charts.alone import ChartLevel, finer_chart
from pide.solver.charts.chart import CALM, CHANGED, LOG_ZERO, STEADY, Runs
from pide.solver.charts.time_rule import time_rule
from pide.solver.refinement.level import Refinable

type World = tuple[int, ...]  # the kinds of the charts that have changed

_FIRST_TIME = 1 / 16  # of the shortest mean run
_MOST_PANELS = 256  # to a doubling of the time


@dataclass(frozen=True)
class Company:
    """``counts[kind]`` charts of each kind, and the ``worlds`` whose delays are wanted."""

    counts: Array
    worlds: Sequence[World]

    @property
    def is_one_chart(self) -> bool:
        return bool(self.counts.sum() == 1)


class Together:
    """The ``means`` of a company's ``runs``: the calm one, the delays and the steady delays."""

    def __init__(
        self, company: Company, runs: Sequence[Runs], interval: float, panels: int, nodes: int
    ) -> None:
        self._company, self._interval = company, interval
        shortest = min(min(own.means) for own in runs)
        first = _FIRST_TIME * shortest / math.sqrt(company.counts.sum())
        horizon = max(own.horizon for own in runs)
        times, self._weights, end = time_rule(
            interval, max(first, nodes * interval), horizon, panels, nodes
        )
        self._times = np.append(times, end)
        self._logs = np.array([self._log_survival(own) for own in runs])  # [kind, run, time]
        self._rates = np.array([own.rate for own in runs])
        self._members = np.array([(n, k) for n, w in enumerate(company.worlds) for k in w]).T
        self.means = self._means(self._logs, self._rates)

    def means_with(self, kind: int, other: Runs) -> Array:
        """If one kind of chart were another, which is much like it."""
        logs, rates = self._logs.copy(), self._rates.copy()
        logs[kind], rates[kind] = self._log_survival(other), other.rate
        return self._means(logs, rates)

    def _log_survival(self, runs: Runs) -> Array:
        times, horizon = self._times, runs.horizon
        early = np.count_nonzero(times < horizon)
        found = runs.log_survival(np.append(times[:early], horizon))
        logs = np.full((3, len(times)), LOG_ZERO)
        logs[:, :early] = found[:, :-1]
        logs[CALM, early:] = found[CALM, -1] - runs.rate * (times[early:] - horizon)
        return logs

    def _means(self, logs: Array, rates: Array) -> Array:
        counts, times = self._company.counts, self._times
        calm, rate = counts @ logs[:, CALM], counts @ rates
        worlds, kinds = self._members
        exponents = np.empty((2, len(self._company.worlds), len(times)))
        exponents[0], exponents[1] = calm, -rate * times
        np.add.at(exponents[0], worlds, logs[kinds, CHANGED] - logs[kinds, CALM])
        np.add.at(exponents[1], worlds, logs[kinds, STEADY] + rates[kinds, None] * times)
        delays = np.exp(exponents[..., :-1].clip(LOG_ZERO, 1)) @ self._weights
        interval = self._interval
        tail = interval / -math.expm1(-rate * interval) if interval else 1 / rate
        return np.append(np.exp(calm[:-1]) @ self._weights + math.exp(calm[-1]) * tail, delays)


class IndependentLevel(Refinable):
    """The error is the change from the charts' coarser runs, summed by a coarser rule."""

    def __init__(
        self, company: Company, charts: Sequence[ChartLevel], tolerance: float, panels: int = 2
    ) -> None:
        self.company, self.charts, self._panels = company, charts, panels
        self.batch = charts[0].scheme.batch(tolerance)
        self.method = min(chart.method for chart in charts)
        self.together = self._together([chart.fine for chart in charts], tuning.TIME_NODES)
        coarse = self._together([chart.coarse for chart in charts], tuning.TIME_NODES - 1)
        self.values = self.together.means[None]
        change = abs(coarse.means / self.together.means - 1)
        safety, floor = np.max([(chart.safety, chart.floor) for chart in charts], axis=0)
        own = max(chart.accuracies[0] for chart in charts)
        self.errors = np.maximum(safety * change + floor, own)[None]

    def refined(self, tolerances: Array) -> "IndependentLevel | None":
        """A finer rule if that is what is missing, or else finer charts."""
        fine = [chart.fine for chart in self.charts]
        by_rule = self._together(fine, tuning.TIME_NODES - 1).means / self.together.means - 1
        safety = max(chart.safety for chart in self.charts)
        if safety * abs(by_rule).max() > tolerances[0] / 4 and self._panels < _MOST_PANELS:
            return IndependentLevel(self.company, self.charts, tolerances[0], 4 * self._panels)
        finer = [finer_chart(chart) or chart for chart in self.charts]
        if finer == list(self.charts):
            return None
        return IndependentLevel(self.company, finer, tolerances[0], self._panels)

    def _together(self, runs: Sequence[Runs], nodes: int) -> Together:
        return Together(self.company, runs, self.charts[0].scheme.interval, self._panels, nodes)
