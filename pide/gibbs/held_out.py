"""How a fitted pair does on symbols that it was not fitted to."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pide.detection.evidence import Evidence, HeldOutErrors
from pide.detection.law import Atoms
from pide.errors import InputError
from pide.gibbs.fitting import FOLDS, trial_folds
from pide.gibbs.measure import Measure
from pide.gibbs.scoring import Scorer
from pide.gibbs.sequences import Sequences
from pide.gibbs.tails import MIN_CASES, cautious_law
from pide.numerics import Array
from pide.results import Result

BLOCKS = 20  # in each fold
# The folds share their training data, which up to doubles the variance of their mean.
MIN_SCORE = 4.0
SAME_SOURCE = (
    "The two hypotheses are indistinguishable on held-out data: "
    "what the fitted pair predicts is overfitting."
)
_OVERLAP = 8  # windows that cover each symbol
_FOLD_WINDOWS = 20_000
_FOLD_SYMBOLS = 2**21  # on which the sequential test is tried
_SHRINKING = 0.8 ** np.arange(16)


@dataclass(frozen=True, repr=False)
class HeldOutRates(Result):
    """The mean of −L under H0's data and of L under H1's, a symbol.

    ``score`` is their sum in standard errors, taken from the scatter of blocks of the data.
    """

    kl_01: float
    kl_10: float
    score: float
    distinguishable: bool


class HeldOut(Evidence):
    """Cross-validation: each fifth of the data is judged by the pair that the rest gives."""

    def __init__(self, h0: Measure, h1: Measure) -> None:
        self.measures = h0, h1
        self.fitted = [j for j in (0, 1) if self.measures[j].fit]

    @cached_property
    def rates(self) -> HeldOutRates:
        blocks: list[list[Array]] = [[], []]
        for j, found in enumerate(blocks):
            for scorer, part in self._folds(j):
                marks = np.linspace(0, len(part), BLOCKS + 1).astype(int)
                cuts = np.union1d(marks, part.offsets)
                llr = scorer.windows(part.codes, cuts[:-1], cuts[1:])
                llr = np.nan_to_num(llr, posinf=1e100, neginf=-1e100)
                sums = np.bincount(np.searchsorted(marks, cuts[:-1], "right") - 1, llr, BLOCKS)
                sizes = [
                    np.count_nonzero(c != part.symbols) for c in np.split(part.codes, marks[1:-1])
                ]
                found.append(np.array([sums, sizes]))
        means, variance = [], 1e-300
        for sums, counts in map(np.hstack, blocks):
            means.append(mean := float(sums.sum() / counts.sum()))
            variance += ((sums - mean * counts) ** 2).sum() / counts.sum() ** 2
        score = (means[1] - means[0]) / math.sqrt(variance)
        first, second = (m if abs(m) < 1e50 else m * math.inf for m in means)
        return HeldOutRates(-first, second, score, score > MIN_SCORE or second - first == math.inf)

    def require_distinguishable(self) -> None:
        if not self.rates.distinguishable:
            raise InputError(f"no test can be trusted. {SAME_SOURCE}")

    def law(self, n: int, hypotheses: Sequence[int] = (0, 1)) -> Atoms:
        ratios, cases = {}, {}
        for j in set(hypotheses) & set(self.fitted):
            size = len(self._parts[j][0])
            step = max(n // _OVERLAP, size // _FOLD_WINDOWS, 1)
            ratios[j] = self._ratios(j, n, step)
            cases[j] = sum(map(len, self._ratios(j, n, max(n, step))))
            _require_cases(j, cases[j], f"windows of {n} symbols")
        return cautious_law(ratios, cases, n)

    def errors(self, n: int, threshold: float) -> HeldOutErrors:
        return _counted([np.concatenate(self._ratios(j, n, n)) > threshold for j in (0, 1)])

    def sequential_errors(self, bounds: Sequence[float]) -> Array:
        found = np.zeros(2)
        for j in self.fitted:
            folds = self._runs(j, bounds)[0]
            what = "runs of the sequential test between {:.4g} and {:.4g}".format(*bounds)
            _require_cases(j, sum(map(len, folds)), what)
            worst = max((ones != j).mean() for ones in folds if len(ones))
            found[j] = max(worst, self._continued(j, bounds))
        return found

    def sequential_lengths(self, bounds: Sequence[float]) -> Array:
        return np.array([self._runs(j, bounds)[1] if j in self.fitted else 0.0 for j in (0, 1)])

    def sequential_counts(self, bounds: Sequence[float]) -> HeldOutErrors:
        """The errors of the sequential test, as counted on all the folds."""
        return _counted([np.concatenate(self._runs(j, bounds)[0]) for j in (0, 1)])

    def _continued(self, j: int, bounds: Sequence[float]) -> float:
        """An error too rare to count: its log grows in step with the bound, from a nearer one."""
        for share in _SHRINKING:
            nearer = [bounds[0], share * bounds[1]] if j == 0 else [share * bounds[0], bounds[1]]
            wrong = np.concatenate(self._runs(j, nearer)[0]) != j
            if wrong.sum() >= MIN_CASES:
                return float(wrong.mean() ** (1 / share))
        return 0.0

    def _runs(self, j: int, bounds: Sequence[float]) -> tuple[list[Array], float]:
        """For each fold, whether each finished test decided H1. And the mean length of them all."""
        folds, length = [], 0
        for scorer, part in self._folds(j):
            ends, _, decisions = scorer.sequentially(part.thinned(_FOLD_SYMBOLS), bounds)
            folds.append(decisions[decisions >= 0] == 1)
            length += np.diff(ends, prepend=0)[decisions >= 0].sum()
        return folds, float(length / max(sum(map(len, folds)), 1))

    def _ratios(self, j: int, n: int, step: int) -> list[Array]:
        """For each fold, L on the windows that are not all gaps."""
        found = []
        for scorer, part in self._folds(j):
            starts = window_starts(part, n, step)
            starts = starts[:: 1 + len(starts) // (2 * _FOLD_WINDOWS)]
            llr = scorer.windows(part.codes, starts, starts + n)
            found.append(llr[~np.isnan(llr)])
        return found

    def _folds(self, j: int) -> list[tuple[Scorer, Sequences]]:
        return list(zip(self._scorers, self._parts[j], strict=True))

    @cached_property
    def _parts(self) -> list[list[Sequences]]:
        return trial_folds(self.measures)

    @cached_property
    def _scorers(self) -> list[Scorer]:
        order = max(m.order for m in self.measures)
        folds = [
            map(Measure, m.fit.fold_rows(m.order)) if m.fit else [m] * FOLDS for m in self.measures
        ]
        return [Scorer(a.at_order(order), b.at_order(order)) for a, b in zip(*folds, strict=True)]


def _require_cases(hypothesis: int, count: int, what: str) -> None:
    if count < MIN_CASES:
        raise InputError(
            f"the data that h{hypothesis} was fitted to hold {count} {what}, "
            f"and it takes {MIN_CASES} to check an error on held-out data"
        )


def _counted(ones: list[Array]) -> HeldOutErrors:
    """From whether each hypothesis's windows decided H1."""
    first, second = (float((o != j).mean()) if len(o) else None for j, o in enumerate(ones))
    return HeldOutErrors(first, second, list(map(len, ones)))


def window_starts(data: Sequences, window: int, step: int) -> Array:
    """Where the windows that lie wholly inside a record begin."""
    counts = ((np.diff(data.offsets) - window) // step + 1).clip(0)
    before = counts.cumsum() - counts
    return np.repeat(data.offsets[:-1] - step * before, counts) + step * np.arange(counts.sum())
