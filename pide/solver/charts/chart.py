"""One chart, and what a method finds out about it."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from pide.numerics import Array
from pide.solver.charts import tuning
from pide.solver.linalg.decay import Decay
from pide.solver.problem.operator import Operator
from pide.solver.problem.problem import Problem, mean_time_problem
from pide.solver.problem.process import Process
from pide.solver.refinement.level import Batch

CALM, CHANGED, STEADY = range(3)  # a chart's runs; the first two are also its process's variants
LOG_ZERO = -700.0
TOO_RARE = "the change is so large that false alarms are too rare to compute"
_HORIZONS = 2.0 ** np.arange(1, 12)  # in mean delays


@dataclass(frozen=True, eq=False)
class Scheme:
    """A statistic that starts afresh and runs until it reaches the ``threshold``.

    It is driven by the ratio that the one-axis ``operator`` has. If it is ``summed`` it is
    Shiryaev-Roberts's log R, and otherwise the CUSUM. A walk with normal steps may be given as the
    Brownian motion that it samples.
    """

    operator: Operator
    threshold: float
    summed: bool

    @property
    def process(self) -> Process:
        return self.operator.axes[0]

    @property
    def interval(self) -> float:
        return self.operator.clock.interval

    @property
    def is_normal(self) -> bool:
        return bool(self.interval) and self.process.jumps is None

    @cached_property
    def problem(self) -> Problem:
        return mean_time_problem(self.operator, np.array([[0, self.threshold]]))

    def unseen(self, calm: float) -> float:
        """The relative error of a ``calm`` mean run, from steps too rare to be in the tables."""
        if not self.interval:
            return 0.0
        return tuning.RAREST_STEPS * math.exp(-self.threshold) * calm / self.interval

    def batch(self, tolerance: float) -> Batch:
        return Batch((self.problem,), np.array([tolerance]))


class Runs(Protocol):
    """A chart's three runs at one resolution: `CALM`, `CHANGED` from the start, and `STEADY`,
    which is changed from the calm chart's quasi-stationary law."""

    means: Array
    rate: float  # at which the log of the calm chance of no alarm falls, in the end

    @property
    def horizon(self) -> float:
        """A time by which the changed runs have ended, and the calm one has that rate."""

    def log_survival(self, times: Array) -> Array:
        """[run, time]: the log of the chance of no alarm yet, up to the horizon."""


class DecayingRuns(ABC):
    """The survival curves of `Runs` that have a matrix."""

    scheme: Scheme
    means: Array

    @property
    @abstractmethod
    def decays(self) -> list[Decay]:
        """By variant. The changed one gives two curves, of which the second is the steady one."""

    @cached_property
    def horizon(self) -> float:
        times = self.scheme.operator.clock.rounded(self.means[CHANGED] * _HORIZONS)
        is_gone = abs(self.decays[CHANGED](times)).max(axis=1) < tuning.GONE
        return float(times[is_gone.argmax() if is_gone.any() else -1])

    def log_survival(self, times: Array) -> Array:
        chances = np.vstack([decay(times).T for decay in self.decays])
        return np.log(chances.clip(np.exp(LOG_ZERO)))


def log_rate(hazard: float, interval: float) -> float:
    """The `Runs.rate` of a chart that sounds ``hazard`` alarms in a unit of time."""
    if not interval:
        return hazard
    return -math.log1p(-min(hazard * interval, 1 - 1e-16)) / interval


def rarity(scheme: Scheme, calm: float, tolerance: float) -> str | None:
    """The cause of a failure, if it is `Scheme.unseen`."""
    if scheme.unseen(abs(calm)) < tolerance / 2:
        return None
    return TOO_RARE
