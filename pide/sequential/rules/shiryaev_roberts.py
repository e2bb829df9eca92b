"""The Shiryaev-Roberts chart: R ← (1 + R) e^y, for each step y of the log-likelihood ratio.

R is the sum of the likelihood ratios of a change at each time so far. The statistic is log R.
"""

import math
from typing import NamedTuple

from pide.sequential.rules.rule import ChartRule

LOG_OF_ZERO = -1000.0  # whose exponential is exactly 0, and which JSON can hold


class Summation(NamedTuple):
    start: float = LOG_OF_ZERO

    def after(self, statistic: float, step: float) -> float:
        return step + math.log1p(math.exp(statistic))

    def flowed(self, statistic: float, change: float, lowest: float, area: float) -> float:
        return change + (math.log(math.exp(statistic) + area) if area else statistic)


class ShiryaevRoberts(ChartRule):
    title = "Shiryaev-Roberts"
    recursion = Summation()
    summed = True
