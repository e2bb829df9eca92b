"""The law of L from K(s) = log Σ P0^(1−s) P1^s, alone or as a guide to a sharper method."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import log_ndtr

from pide.detection.law import ABOVE, AT, BELOW, Gap, Law, bounded
from pide.detection.ratios import log
from pide.detection.roots import increasing_root
from pide.numerics import Array

TIE_SHARE = 0.03  # of the mass at the threshold, which an error is taken to include


class Saddlepoint(Law):
    """Barndorff-Nielsen's approximation. ``cumulants(s)`` is K with four derivatives.

    It is asked only for an s within ``reach`` of [0, 1]. The approximation is smooth, and so
    misses any lumps in the law of L: ``grain`` is how far apart they may be.
    """

    method = "saddlepoint"

    def __init__(
        self,
        cumulants: Callable[[float], Array],
        log_kept: Array,
        reach: float = 1e12,
        grain: float = 0.0,
    ) -> None:
        self.cumulants, self.log_kept, self.grain = lru_cache(256)(cumulants), log_kept, grain
        self._limits, self._tilts = (-reach, 1 + reach), dict[float, float]()

    def tilt(self, threshold: float) -> float:
        """The s at which the mean of L is this threshold."""
        if threshold not in self._tilts:
            self._tilts[threshold] = self._solve(lambda s: self.cumulants(s)[1] - threshold)
        return self._tilts[threshold]

    def masses(self, threshold: float) -> Array:
        return self._masses(self.tilt(threshold))

    def accuracy(self, threshold: float) -> float:
        """The size of the next terms in the expansion, and of half a lump."""
        _, mean, second, third, fourth = self.cumulants(s := self.tilt(threshold))
        if second < 1e-100 or abs(mean - threshold) > 1e-3 * math.sqrt(second):
            return math.inf
        lumps = self.grain / 2 * (max(s, 1 - s) + second**-0.5)
        terms = abs(fourth) / second**2 / 8 + 5 * (third / second**1.5) ** 2 / 24
        return float(terms + lumps + 1e-11)

    def threshold(self, gap: Gap) -> float:
        if self.log_kept.max() == -np.inf or gap(self.log_kept[0], -np.inf) >= 0:
            return super().threshold(gap)
        s = self._solve(lambda s: bounded(gap, self._masses(s)[[0, 1], [ABOVE, BELOW]].tolist()))
        self._tilts[threshold := float(self.cumulants(s)[1])] = s
        return threshold

    def spread(self, threshold: float) -> float:
        return math.sqrt(max(self.cumulants(self.tilt(threshold))[2], 1e-200))

    def _solve(self, function: Callable[[float], float]) -> float:
        stride = max(0.45, min(0.3 / math.sqrt(max(self.cumulants(0.5)[2], 1e-200)), 1e9))
        return increasing_root(function, 0.5, stride, self._limits, 1e-11)

    def _masses(self, s: float) -> Array:
        value, mean, second, third, _ = self.cumulants(s)
        found, spread = np.full((2, 3), -np.inf), math.sqrt(max(second, 1e-200))
        for j, kept in enumerate(self.log_kept):
            u, square = (s - j) * spread, 2 * ((s - j) * mean - value + kept)
            if square < 4e-4 or not u:
                z = u + np.clip(third / spread**3, -6, 6) * (1 - min(u * u, 1)) / 6
            else:
                # Near the end of L's range the correction has no meaning, and must not take over.
                w = math.copysign(math.sqrt(square), u)
                z = w + np.clip(math.log(u / w) / w, -1, 1)
            found[j, [BELOW, ABOVE]] = kept + log_ndtr([z, -z])
        return found


@dataclass(frozen=True)
class Patch:
    """A ``law`` found under the ``tilt`` s, which is good within ``spread`` of its ``centre``.

    It holds the upper tail of hypothesis j if s ≥ j, and otherwise the lower.
    """

    law: Law
    tilt: float
    centre: float
    spread: float


class Patchwork(Law):
    """A law that is worked out only around the thresholds that are asked for."""

    def __init__(self, guide: Saddlepoint) -> None:
        self.guide, self.log_kept, self._patches = guide, guide.log_kept, list[Patch]()

    @abstractmethod
    def patch(self, threshold: float) -> Patch: ...

    def masses(self, threshold: float) -> Array:
        patch = self._near(threshold)
        masses = patch.law.masses(threshold)
        for j, row in enumerate(masses):
            held, rest = (ABOVE, BELOW) if patch.tilt >= j else (BELOW, ABOVE)
            share = np.logaddexp(row[held], row[AT]) - self.log_kept[j]
            row[rest] = self.log_kept[j] + log(-np.expm1(min(share, 0)))
        return masses

    def accuracy(self, threshold: float) -> float:
        patch, masses, gain = self._near(threshold), self.masses(threshold), 0.0
        # An error that is found as the rest of a larger tail has that tail's absolute error.
        for j, side in enumerate((ABOVE, BELOW)):
            if (patch.tilt >= j) != (side == ABOVE) and masses[j, side] > -np.inf:
                error = np.logaddexp(masses[j, side], masses[j, AT] + math.log(TIE_SHARE))
                gain = max(gain, self.log_kept[j] - error)
        return patch.law.accuracy(threshold) * max(math.expm1(gain), 1)

    def first_guess(self, gap: Gap) -> tuple[float, float]:
        guess = self.guide.threshold(gap)
        spread = min(self.guide.spread(guess), 10 + abs(guess))
        return guess, 0.1 * spread + 1e-9 * abs(guess) + 1e-14

    def snapped(self, threshold: float) -> float:
        return self._near(threshold).law.snapped(threshold)

    def clearing(self, threshold: float, side: int) -> tuple[float, float]:
        return self._near(threshold).law.clearing(threshold, side)

    def _near(self, threshold: float) -> Patch:
        for patch in self._patches:
            if abs(threshold - patch.centre) <= patch.spread:
                return patch
        self._patches = [self.patch(threshold), *self._patches[:3]]
        return self._patches[0]
