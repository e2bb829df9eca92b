"""Run lengths as a function of the thresholds: all that the rules see of the charts' methods."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pide.numerics import Array
from pide.numerics.threads import one_thread
from pide.solver.charts import tuning
from pide.solver.charts.alone import ChartLevel, solved_chart
from pide.solver.charts.chart import Scheme
from pide.solver.charts.elements import ElementLevel
from pide.solver.charts.independent import Company, IndependentLevel, World
from pide.solver.charts.pair import PairLevel
from pide.solver.problem.clusters import is_stepwise
from pide.solver.problem.operator import Operator
from pide.solver.refinement.level import Refinable
from pide.solver.refinement.refine import refine


@dataclass(frozen=True)
class Lengths:
    """Mean run lengths: the ``calm`` one, and by world the ``delays`` and the ``steady`` ones."""

    calm: float
    delays: Array
    steady: Array
    accuracy: float  # the estimated relative error of the worst
    method: str

    @classmethod
    def of(cls, means: Array, level: Refinable) -> "Lengths":
        delays, steady = means[1:].reshape(2, -1)
        return cls(float(means[0]), delays, steady, float(level.accuracies[0]), level.method)


class ChartSurface(ABC):
    tolerance: float

    @property
    def is_stepwise(self) -> bool:
        """Whether the run lengths jump as a threshold moves."""
        return False

    def covers(self, thresholds: Array) -> bool:
        """Whether its equations hold there. If not, `at` is only near the truth."""
        return True

    def at(self, thresholds: Array) -> Lengths:
        with one_thread():
            level = self._level(thresholds)
        return Lengths.of(level.values[0], level)

    def around(self, thresholds: Array, steps: Array) -> list[Lengths]:
        """At the thresholds, and then with each in turn moved by its step."""
        return [self.at(own) for own in (thresholds, *(thresholds + np.diag(steps)))]

    @abstractmethod
    def _level(self, thresholds: Array) -> Refinable: ...


class IndependentCharts(ChartSurface):
    """``counts[kind]`` charts of each kind, which is one of the one-axis ``operators``.

    Each of the ``worlds`` lists the kinds of the charts that have changed.
    """

    def __init__(
        self,
        operators: Sequence[Operator],
        counts: Array,
        worlds: Sequence[World],
        summed: bool,
        tolerance: float,
    ) -> None:
        self.operators, self.summed, self.tolerance = operators, summed, tolerance
        self._company = Company(counts, worlds)

    @property
    def is_stepwise(self) -> bool:
        return any(is_stepwise(Scheme(own, 1.0, self.summed).problem) for own in self.operators)

    def around(self, thresholds: Array, steps: Array) -> list[Lengths]:
        with one_thread():
            level = self._level(thresholds)
            assert isinstance(level, IndependentLevel)
            moved = (self._chart(kind, h).fine for kind, h in enumerate(thresholds + steps))
            means = [level.together.means_with(kind, runs) for kind, runs in enumerate(moved)]
        return [Lengths.of(own, level) for own in (level.values[0], *means)]

    def _level(self, thresholds: Array) -> Refinable:
        charts = [self._chart(kind, threshold) for kind, threshold in enumerate(thresholds)]
        if self._company.is_one_chart:
            return charts[0]
        return refine(IndependentLevel(self._company, charts, self.tolerance))

    def _chart(self, kind: int, threshold: float) -> ChartLevel:
        share = 1 if self._company.is_one_chart else tuning.OWN_SHARE
        scheme = Scheme(self.operators[kind], float(threshold), self.summed)
        return solved_chart(scheme, share * self.tolerance)


class CoupledCharts(ChartSurface):
    """The charts of an ``operator``'s two axes, in the worlds 01, 10 and 11."""

    def __init__(self, operator: Operator, summed: bool, tolerance: float) -> None:
        self.operator, self.summed, self.tolerance = operator, summed, tolerance
        self._marginals = [operator.without_shocks().marginal(k) for k in (0, 1)]

    def _level(self, thresholds: Array) -> Refinable:
        schemes = _schemes(self._marginals, thresholds, self.summed)
        alone = [refine(ElementLevel(scheme, self.tolerance)) for scheme in schemes]
        return refine(PairLevel(self.operator, alone, self.tolerance))


class TwoSidedCharts(ChartSurface):
    """The CUSUMs of two ``operators`` with normal steps, which the same data move opposite ways."""

    def __init__(self, operators: Sequence[Operator], tolerance: float) -> None:
        self.operators, self.tolerance = operators, tolerance

    def covers(self, thresholds: Array) -> bool:
        interval = self.operators[0].clock.interval
        spreads = np.array([own.axes[0].volatility for own in self.operators]) * interval**0.5
        # In the data's standard deviations, two positive charts lose this much in each step.
        is_apart = np.ptp(thresholds / spreads) <= spreads.mean()
        return bool(is_apart and (thresholds / spreads).max() < tuning.MOST_NODES / 3)

    def _level(self, thresholds: Array) -> Refinable:
        from pide.solver.charts.normal import NormalLevel
        from pide.solver.charts.two_sided import TwoSidedLevel

        schemes = _schemes(self.operators, thresholds, summed=False)
        return refine(TwoSidedLevel([NormalLevel(scheme, self.tolerance) for scheme in schemes]))


def _schemes(operators: Sequence[Operator], thresholds: Array, summed: bool) -> list[Scheme]:
    pairs = zip(operators, thresholds.tolist(), strict=True)
    return [Scheme(operator, threshold, summed) for operator, threshold in pairs]
