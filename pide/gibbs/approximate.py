"""The law of L for words too long to count: by saddlepoint, or by tilted sampling."""

import math
from functools import cache, partial

import numpy as np

from pide.detection.law import Atoms, Gap, Law
from pide.detection.ratios import log, log_sum
from pide.detection.saddlepoint import TIE_SHARE, Patch, Patchwork, Saddlepoint
from pide.errors import SolveError
from pide.gibbs.sampling import sum_along
from pide.gibbs.words import Words
from pide.numerics import Array

GOOD_ENOUGH = 0.01  # a saddlepoint with a larger estimated error gives way to sampling
DRAWS = 1e8  # symbols in one tilted sample
MIN_PATHS, MAX_PATHS = 2000, 400_000
PILOT_STEPS = 1000
EXACT_STEPS = 200


def weighted_sample(words: Words, s: float, paths: int, steps: int) -> tuple[Array, Array]:
    """L for words from a tilted chain, and the log of P0^(1−s) P1^s over their chance in it."""
    (first, first_top), (weights, top) = words.start.tilted(s), words.edges.tilted(s)
    targets = np.arange(weights.size).reshape(weights.shape) % len(weights)

    def back(ahead: Array) -> Array:
        totals = (weights * ahead[targets]).sum(axis=1)
        return (totals / (totals.max() or 1)).clip(1e-200)

    # A step is steered by the weight of what may follow it. Any positive guess at that is unbiased.
    # For the last steps it is exact, and before them it is near Perron's vector.
    aheads = [np.ones(len(weights))]
    while len(aheads) < min(steps, EXACT_STEPS, 2 + 3e7 / weights.size):
        aheads.append(back(aheads[-1]))
    stages = [(ahead, 1) for ahead in reversed(aheads[:steps])]
    if early := steps - len(stages):
        steady = aheads[-1]
        for _ in range(40):
            steady = 0.3 * steady + 0.7 * back(steady)
        stages.insert(0, (steady, early))
    ahead = back(stages[0][0]) if stages else aheads[0]
    first, random = first * ahead, np.random.default_rng(0)
    states = random.choice(len(first), paths, p=first / first.sum())
    llr, logs = words.start.llr[states], np.log(first.sum() / ahead[states])
    for ahead, count in stages:
        rows = weights * ahead[targets]
        gains = log(rows.sum(axis=1))[:, None] - np.log(ahead[targets])
        terms = np.column_stack([words.edges.llr.ravel(), gains.ravel()])
        sums = sum_along(rows, terms, states, count, random)
        llr, logs = llr + sums[:, 0], logs + sums[:, 1]
    return llr, logs + first_top + steps * top


class Sampled(Patchwork):
    method = "tilted sampling"

    def __init__(self, words: Words, guide: Saddlepoint) -> None:
        super().__init__(guide)
        self.words, self.paths = words, int(min(DRAWS / (words.steps + 1), MAX_PATHS))
        if self.paths < MIN_PATHS:
            raise SolveError(f"words of more than {DRAWS / MIN_PATHS:.0f} symbols are not sampled")

    def patch(self, threshold: float) -> Patch:
        s = self.guide.tilt(threshold)
        llr, logs = weighted_sample(self.words, s, self.paths, self.words.steps)
        spread = max(self.guide.spread(threshold), 1e-6 * (1 + abs(threshold)))
        return Patch(_Sample(llr, logs, s, self.words.steps + 1), s, threshold, spread)


class _Sample(Atoms):
    def __init__(self, llr: Array, logs: Array, s: float, n: int) -> None:
        self._llr, self._tilt = llr, s
        self._weights = logs + np.outer([-s, 1 - s], llr) - math.log(len(llr))
        super().__init__(llr, self._weights, n)

    def accuracy(self, threshold: float) -> float:
        """The larger of the two tails' relative standard errors."""
        variances, tie = [1 / len(self._llr) ** 2], self.tie(threshold)
        for j, weights in enumerate(self._weights):
            beyond = (self._llr - threshold) * (1 if self._tilt >= j else -1)
            tails = weights[beyond >= -tie], weights[beyond > tie]
            for tail in tails:
                if (total := log_sum(tail)) > -np.inf:
                    variance = math.exp(log_sum(2 * tail) - 2 * total) - 1 / len(weights)
                    # A tail that is small beside the ties is also a small part of the error.
                    share = min(math.exp(total - log_sum(tails[0])) / TIE_SHARE, 1)
                    variances.append(variance * share**2)
        return math.sqrt(max(variances))


class Approximate(Law):
    """The saddlepoint if it is good where it is first asked, and otherwise sampling."""

    def __init__(self, words: Words, guide: Saddlepoint, always: bool = False) -> None:
        self.words, self.guide, self.log_kept = words, guide, guide.log_kept
        self._chosen: Law | None = guide if always else None
        self._grain = cache(partial(_grain, words))

    @property
    def method(self) -> str:  # type: ignore[override]
        return (self._chosen or self.guide).method

    def masses(self, threshold: float) -> Array:
        return self._at(threshold).masses(threshold)

    def accuracy(self, threshold: float) -> float:
        if (law := self._at(threshold)) is not self.guide:
            return law.accuracy(threshold)
        return self._saddlepoint_error(threshold)

    def threshold(self, gap: Gap) -> float:
        guess = self.guide.threshold(gap)
        return guess if math.isinf(guess) else self._at(guess).threshold(gap)

    def snapped(self, threshold: float) -> float:
        return self._at(threshold).snapped(threshold)

    def clearing(self, threshold: float, side: int) -> tuple[float, float]:
        return self._at(threshold).clearing(threshold, side)

    def curve(self) -> Array:
        return self.guide.curve()

    def _at(self, threshold: float) -> Law:
        if self._chosen is None:
            too_long = DRAWS / (self.words.steps + 1) < MIN_PATHS
            good = too_long or self._saddlepoint_error(threshold) <= GOOD_ENOUGH
            self._chosen = self.guide if good else Sampled(self.words, self.guide)
        return self._chosen

    def _saddlepoint_error(self, threshold: float) -> float:
        self.guide.grain = self._grain(round(self.guide.tilt(threshold), 1))
        return self.guide.accuracy(threshold) + 1e-16 * self.words.steps


def _grain(words: Words, s: float) -> float:
    """The spacing of lumps in the law of L under this tilt, times their strength.

    Lumps make the characteristic function of a small sample rise again after it has fallen.
    """
    steps = min(words.steps, PILOT_STEPS)
    llr = weighted_sample(words, s, MIN_PATHS, steps)[0]
    if (width := 2 * np.ptp(llr)) <= 1e-9 * abs(llr).max():
        return math.inf
    counts = np.bincount(((llr - llr.min()) * 2**15 / width).astype(int), minlength=2**15)
    strengths, noise = abs(np.fft.rfft(counts)) / len(llr), 4 / math.sqrt(len(llr))
    if strengths.min() > noise:  # one value has much of the mass
        return math.inf
    orders = np.flatnonzero(strengths > np.minimum.accumulate(strengths) + noise)
    # Lumps that are not exact fade as the word grows.
    lasting = (strengths[orders] + noise / 2).clip(max=1) ** (words.steps / max(steps, 1))
    return float((lasting * width / orders).max(initial=0))
