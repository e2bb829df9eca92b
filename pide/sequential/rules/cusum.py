"""Page's CUSUM: S ← max(0, S + y), for each step y of the log-likelihood ratio.

S is the largest log-likelihood ratio of a change at any time so far.
"""

from typing import NamedTuple

from pide.sequential.rules.rule import ChartRule


class Reflection(NamedTuple):
    start: float = 0.0

    def after(self, statistic: float, step: float) -> float:
        return max(statistic + step, 0.0)

    def flowed(self, statistic: float, change: float, lowest: float, area: float) -> float:
        return change + max(statistic, -lowest)


class Cusum(ChartRule):
    title = "CUSUM"
    recursion = Reflection()
    summed = False
