"""Hypotheses that were fitted answer for their errors to data that the fit did not see."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pide.detection.law import ABOVE, AT, BELOW, Atoms, Gap, Law
from pide.detection.ratios import log
from pide.numerics import Array
from pide.results import Result

_WIDENING = 1.05


@dataclass(frozen=True, repr=False)
class HeldOutErrors(Result):
    """The shares of wrong decisions among each hypothesis's ``windows``; None if it has none.

    For a sequential test, a window is a run that ends in a decision.
    """

    type1: float | None
    type2: float | None
    windows: list[int]

    def row(self) -> list[object]:
        label = "held out ({} and {} windows)".format(*self.windows)
        return [label, *("none" if e is None else e for e in (self.type1, self.type2))]


class Evidence(ABC):
    """What held-out data show. A promise that they are too few to check is an `InputError`."""

    @abstractmethod
    def require_distinguishable(self) -> None: ...

    @abstractmethod
    def law(self, n: int, hypotheses: Sequence[int] = (0, 1)) -> Atoms:
        """A cautious law of L, under those of these hypotheses that were fitted."""

    @abstractmethod
    def errors(self, n: int, threshold: float) -> HeldOutErrors:
        """As counted on windows of ``n`` observations that do not overlap."""

    @abstractmethod
    def sequential_errors(self, bounds: Sequence[float]) -> Array:
        """Cautious errors of the sequential test; 0 for a hypothesis that was not fitted."""

    @abstractmethod
    def sequential_lengths(self, bounds: Sequence[float]) -> Array:
        """Its mean lengths, likewise."""


class Worse(Law):
    """Each error is the larger of the ``model``'s and of that which ``held_out`` data show."""

    def __init__(self, model: Law, held_out: Atoms) -> None:
        self.model, self.held_out = model, held_out
        self.log_kept = np.maximum(model.log_kept, held_out.log_kept)

    @property
    def method(self) -> str:  # type: ignore[override]
        return f"the worse of held-out data and the model ({self.model.method})"

    def masses(self, threshold: float) -> Array:
        both = np.array([self.model.masses(threshold), self.held_out.masses(threshold)])
        found = np.full((2, 3), -np.inf)
        for j, (wrong, right) in enumerate([(ABOVE, BELOW), (BELOW, ABOVE)]):
            beyond = both[:, j, wrong].max()
            reached = np.logaddexp(both[:, j, wrong], both[:, j, AT]).max()
            found[j, wrong] = beyond
            found[j, AT] = _log_difference(reached, beyond)
            found[j, right] = _log_difference(self.log_kept[j], reached)
        return found

    def accuracy(self, threshold: float) -> float:
        """The model's, as far as its errors are the ones stated."""
        own = np.maximum(self.model.log_errors(threshold), -1e300)
        stated = np.maximum(self.log_errors(threshold), -1e300)
        return min(self.model.accuracy(threshold), 1.0) * math.exp((own - stated).max())

    def first_guess(self, gap: Gap) -> tuple[float, float]:
        guess = self.held_out.threshold(gap)
        return guess if math.isfinite(guess) else 0.0, 0.1

    def snapped(self, threshold: float) -> float:
        return self.model.snapped(self.held_out.snapped(threshold))

    def clearing(self, threshold: float, side: int) -> tuple[float, float]:
        low, high = self.model.clearing(threshold, side)
        if low == high:
            return self.held_out.clearing_amid_density(threshold, side)
        start, end = self.held_out.clearing(threshold, side)
        return max(low, start), min(high, end)

    def curve(self) -> Array:
        """The model's curve, raised to that of the held-out data wherever that is higher."""
        curves = self.model.curve(), self.held_out.curve()
        first = np.union1d(*(curve[:: 1 + len(curve) // 500, 0] for curve in curves))
        first = np.union1d(first, [1.0])
        return np.column_stack([first, np.maximum(*(np.interp(first, *c.T) for c in curves))])


def widened(
    bounds: Sequence[float], targets: Sequence[float], errors: Callable[[list[float]], Array]
) -> list[float]:
    """The bounds, each moved out until the error that it guards against meets its target.

    ``errors`` ends a search in vain by raising an `InputError`.
    """
    found = list(bounds)
    while (missed := errors(found) > targets).any():
        for side in np.flatnonzero(missed[::-1]):
            # Whole hundredths, so that what is printed is what was tried.
            size = math.ceil(100 * _WIDENING * abs(found[side]) + 1) / 100
            found[side] = size if side else -size
    return found


def _log_difference(larger: float, smaller: float) -> float:
    return larger + float(log(-math.expm1(smaller - larger))) if larger > smaller else -math.inf
