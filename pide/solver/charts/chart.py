"""One chart, and what a method finds out about it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from pide.numerics import Array
from pide.solver.problem.operator import Operator
from pide.solver.problem.problem import Problem, mean_time_problem
from pide.solver.problem.process import Process
from pide.solver.refinement.level import Batch

CALM, CHANGED, STEADY = range(3)  # a chart's runs; the first two are also its process's variants
LOG_ZERO = -700.0


@dataclass(frozen=True, eq=False)
class Scheme:
    """A statistic that starts afresh and runs until it reaches the ``threshold``.

    It is driven by the ratio that the one-axis ``operator`` has. If it is ``summed`` it is
    Shiryaev-Roberts's log R, and otherwise the CUSUM.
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

    @cached_property
    def problem(self) -> Problem:
        return mean_time_problem(self.operator, np.array([[0, self.threshold]]))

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


def log_rate(hazard: float, interval: float) -> float:
    """The `Runs.rate` of a chart that sounds ``hazard`` alarms in a unit of time."""
    if not interval:
        return hazard
    return float(-np.log1p(-min(hazard * interval, 1 - 1e-16)) / interval)
