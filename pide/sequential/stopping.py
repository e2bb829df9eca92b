"""The compiled part of a rule, which the monitor, the simulations and the bootstrap all call.

It is a `NamedTuple` of numbers and arrays, with the methods of one of these protocols. A loop
calls them through the functions below, and is compiled once for each rule.
"""

from typing import Protocol

from pide.numerics.compiling import method
from pide.numerics.lookup import inlined

UNDECIDED = -1


class Region(Protocol):
    """Where a test stops."""

    def verdicts(self, first: float, second: float, intervals: float) -> tuple[int, int]:
        """Each sensor's 0, 1 or `UNDECIDED`, at these ratios after this many sampling intervals.

        A sensor that has decided keeps its ratio. With one sensor, the second ratio is the first.
        """


class Recursion(Protocol):
    """How a chart's statistic follows the log-likelihood ratio, from its ``start``."""

    @property
    def start(self) -> float: ...

    def after(self, statistic: float, step: float) -> float:
        """After one sampled step."""

    def flowed(self, statistic: float, change: float, lowest: float, area: float) -> float:
        """After the ratio has moved by ``change`` in continuous time.

        On the way its least move was ``lowest``, and ``area`` is the integral of e^−move.
        """


verdicts = method("verdicts")
after = method("after")
flowed = method("flowed")


@inlined
def verdict(llr: float, lower: float, upper: float) -> int:
    """1 or 0 once the ratio has left its interval."""
    return 1 if llr >= upper else 0 if llr <= lower else UNDECIDED
