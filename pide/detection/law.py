"""The law of a whole sample's log-likelihood ratio L, under both hypotheses."""

import math
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable
from typing import Any

import numpy as np

from pide.detection.ratios import log
from pide.detection.roots import increasing_root
from pide.numerics import Array

BELOW, AT, ABOVE = range(3)
DIGITS = 6  # that are printed
_TIE = 2e-11  # relative. It exceeds that at which the steps themselves are merged
_SLIVER = 2e-7  # so short a stretch of a density adds nothing to the printed digits

# (log type I, log type II) -> a number that is 0 for the test sought, and grows with its threshold
type Gap = Callable[[float, float], float]


class Law(ABC):
    """Only finite values of L are held: an infinite one never leads to an error.

    ``log_kept`` is the log of each hypothesis's chance that L is finite.
    """

    method: str
    log_kept: Array

    @abstractmethod
    def masses(self, threshold: float) -> Array:
        """The log chances [hypothesis, BELOW or AT or ABOVE] of finite values of L."""

    @abstractmethod
    def accuracy(self, threshold: float) -> float:
        """The estimated relative error of the two errors at this threshold."""

    def first_guess(self, gap: Gap) -> tuple[float, float]:
        """A threshold near the root of ``gap``, and how near."""
        return 0.0, 1.0

    def snapped(self, threshold: float) -> float:
        """The value that L takes at or right beside this threshold, if there is one."""
        return threshold

    def clearing(self, threshold: float, side: int) -> tuple[float, float]:
        """The stretch with no value of L that lies just above (1) or below (−1) any tie here."""
        return threshold, threshold

    def clear_of_ties(self, threshold: float, side: int = 1) -> float:
        """A short decimal in the middle of that stretch. Above, it decides every tie for H0."""
        if math.isinf(threshold) or self.log_kept.max() == -np.inf:
            return threshold
        low, high = self.clearing(threshold, side)
        if low == high:
            return threshold
        middle, width = (low + high) / 2, high - low
        unit = min(width / 10, max(abs(middle), width) * 10.0 ** (1 - DIGITS))
        return round(middle, math.ceil(-math.log10(unit))) + 0.0

    def log_errors(self, threshold: float, gamma: float = 0.0) -> tuple[float, float]:
        """Of deciding H1 above the threshold, and with chance ``gamma`` at it."""
        if threshold == -np.inf or self.log_kept.max() == -np.inf:
            return float(self.log_kept[0]), -np.inf
        if threshold == np.inf:
            return -np.inf, float(self.log_kept[1])
        masses = self.masses(threshold)
        ties = masses[:, AT] + log(np.array([gamma, 1 - gamma]))
        first, second = np.logaddexp(masses[[0, 1], [ABOVE, BELOW]], ties).clip(max=0).tolist()
        return first, second

    def threshold(self, gap: Gap) -> float:
        """The least threshold at which ``gap`` is not negative."""
        if self.log_kept.max() == -np.inf:
            return 0.0
        if gap(self.log_kept[0], -np.inf) >= 0:
            return -np.inf
        return self._root(gap)

    def _root(self, gap: Gap) -> float:
        found = increasing_root(lambda c: bounded(gap, self.log_errors(c)), *self.first_guess(gap))
        return self.snapped(found)

    def curve(self) -> Array:
        """Points [type I, type II] along the error curve."""
        kept = self.log_kept
        if kept.max() == -np.inf:
            return np.array([[0.0, 0.0], [1.0, 0.0]])
        ends = [
            self.threshold(lambda _, second: second - kept[1] - np.log(0.999)),
            self.threshold(lambda first, _: kept[0] + np.log(0.999) - first),
        ]
        inner = np.exp([self.log_errors(c) for c in np.linspace(ends[0], ends[1], 81)])
        return np.vstack([[0, np.exp(kept[1])], inner, [np.exp(kept[0]), 0], [1, 0]])


def bounded(gap: Gap, log_errors: tuple[float, float]) -> float:
    """The gap as a finite number, which a root finder needs."""
    return float(np.arcsinh(gap(*np.maximum(log_errors, -1e300))))


class Atoms(Law):
    """Finitely many ``values`` of L, each with its log chances ``logs[hypothesis]``.

    Each value is a sum of this many ``terms``, and those that differ by rounding alone are merged.
    Values are then three widths of a tie apart, so that no threshold ties with two, and one that
    is midway between them ties with neither.
    """

    method = "exact"

    def __init__(self, values: Array, logs: Array, terms: int, uncertainty: float = 0.0) -> None:
        # Terms of opposite signs can cancel, but by no more than this.
        cancelled = 2 * min(values.max(initial=0), -values.min(initial=0))
        self._least_tie = float(_TIE * cancelled + 5e-16 * min(terms, 1e4))
        self._accuracy = uncertainty + 1e-15 * terms * np.log(2 + terms)
        order = np.argsort(values)
        values, self.logs = values[order], logs[:, order]
        starts = np.flatnonzero(np.diff(values, prepend=-np.inf) > 3 * self.tie(values))
        self.values = self._tops = values  # the least and the greatest of each merged group
        if len(starts) < len(values):
            self.values, self._tops = values[starts], values[np.append(starts[1:], 0) - 1]
            self.logs = np.logaddexp.reduceat(self.logs, starts, axis=1)
        # Each tail is summed from its own end, so that a tiny one keeps its digits.
        nothing = np.full((2, 1), -np.inf)
        self._below = np.logaddexp.accumulate(np.hstack([nothing, self.logs]), axis=1)
        self._above = np.logaddexp.accumulate(np.hstack([nothing, self.logs[:, ::-1]]), axis=1)
        self.log_kept = self._below[:, -1]

    def tie(self, value: Any) -> Any:
        """How near a threshold must be to this value to tie with it."""
        return self._least_tie + _TIE * abs(value)

    def masses(self, threshold: float) -> Array:
        low, high = self._tied(threshold)
        ties = np.logaddexp.reduce(self.logs[:, low:high], axis=1, initial=-np.inf)
        return np.array([self._below[:, low], ties, self._above[:, len(self.values) - high]]).T

    def accuracy(self, threshold: float) -> float:
        return float(self._accuracy)

    def snapped(self, threshold: float) -> float:
        low, high = self._tied(threshold, 1.5)
        return float(self.values[low]) if low < high else threshold

    def clearing(self, threshold: float, side: int) -> tuple[float, float]:
        index = self._tied(threshold)[side > 0]
        low = self._tops[index - 1] if index else min(threshold, self.values[0]) - 2
        high = self.values[index] if index < len(self.values) else max(threshold, low) + 2
        return float(low), float(high)

    def clearing_amid_density(self, threshold: float, side: int) -> tuple[float, float]:
        """The same, if L also has a density between these values."""
        first, last = self._tied(threshold)
        if first == last:
            return threshold, threshold
        (low, high), sliver = self.clearing(threshold, side), _SLIVER * (1 + abs(threshold))
        return max(low, threshold - sliver), min(high, threshold + sliver)

    def _tied(self, threshold: float, widths: float = 1.0) -> tuple[int, int]:
        """The range of the values that are within this many widths of a tie."""
        width = widths * self.tie(threshold)
        low = self._tops.searchsorted(threshold - width)
        return int(low), int(self.values.searchsorted(threshold + width, "right"))

    def _root(self, gap: Gap) -> float:
        def is_met(index: int) -> bool:
            return bounded(gap, self.log_errors(self.values[index])) >= 0

        return float(self.values[bisect_left(range(len(self.values) - 1), True, key=is_met)])

    def curve(self) -> Array:
        corners = np.exp([self._above[0], self._below[1, ::-1]]).T.clip(0, 1)
        return corners if corners[-1, 0] > 1 - 1e-9 else np.vstack([corners, [1, 0]])
