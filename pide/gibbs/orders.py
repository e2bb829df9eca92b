"""The orders of two fitted chains, chosen together by how well they discriminate.

The order that best predicts a sample grows with its size. Where one sample is much the larger, its
chain then learns what both sources share, and takes that for a sign of its own source.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np

from pide.detection.ratios import log
from pide.gibbs.fitting import FOLDS, refitted, trial_folds
from pide.gibbs.measure import Measure
from pide.gibbs.sequences import Sequences
from pide.numerics import Array

_FOLD_SYMBOLS = 2**16  # that are scored
_MIN_WINDOWS = 20
_SHORTEST = 4
_LEAST_LOG = -700.0


def chosen_together(h0: Measure, h1: Measure) -> tuple[Measure, Measure]:
    """With each order that was left open set so that held-out windows are misjudged least."""
    measures = h0, h1
    if not any(map(_losses, measures)):
        return measures
    highest = max(_predicting_order(m) for m in measures)
    orders = [_candidates(m, highest) for m in measures]
    words = [
        [_words(part.thinned(_FOLD_SYMBOLS), highest) for part in parts]
        for parts in trial_folds(measures)
    ]
    # sums[hypothesis][order][sample][length] has the log-likelihood of each window.
    sums = [
        {order: _window_sums(list(_log_tables(m, order)), words) for order in tried}
        for m, tried in zip(measures, orders, strict=True)
    ]
    simplest_first = sorted(product(*orders), key=sum)
    best = min(simplest_first, key=lambda both: _error(sums[0][both[0]], sums[1][both[1]]))
    first, second = (
        refitted(m, order) if _losses(m) else m for m, order in zip(measures, best, strict=True)
    )
    return first, second


def _losses(measure: Measure) -> list[float]:
    """Held-out entropies by order, which only a measure whose order was left open has."""
    return measure.fit.losses if measure.fit else []


def _predicting_order(measure: Measure) -> int:
    return int(np.argmin(losses)) if (losses := _losses(measure)) else measure.order


def _candidates(measure: Measure, highest: int) -> list[int]:
    return np.flatnonzero(np.isfinite(_losses(measure)[: highest + 1])).tolist() or [measure.order]


def _words(data: Sequences, order: int) -> Array:
    """Each word of ``order`` + 1 symbols that has no gap, as a number."""
    codes = np.insert(data.codes, data.offsets[1:-1], data.symbols).astype(np.int64)
    count = max(len(codes) - order, 0)
    words, whole = np.zeros(count, np.int64), np.ones(count, bool)
    for k in range(order + 1):
        words = words * data.symbols + codes[k : k + count]
        whole &= codes[k : k + count] < data.symbols
    return words[whole]


def _log_tables(measure: Measure, order: int) -> Iterator[Array]:
    """For each fold, the log chance of each word's last symbol, as the other folds give it."""
    tables = measure.fit.fold_rows(order) if measure.fit else [measure.transition] * FOLDS
    return (log(rows).clip(_LEAST_LOG).ravel() for rows in tables)


def _window_sums(tables: list[Array], words: list[list[Array]]) -> list[list[Array]]:
    """For each sample, in windows that half overlap, at lengths that double."""
    terms = [
        np.concatenate([t[w % len(t)] for t, w in zip(tables, folds, strict=True)])
        for folds in words
    ]
    longest = max(min(map(len, terms)) // _MIN_WINDOWS, _SHORTEST)
    lengths = _SHORTEST * 2 ** np.arange((longest // _SHORTEST).bit_length())
    totals = [np.append(0, sample.cumsum()) for sample in terms]
    return [[total[n :: n // 2] - total[: -n : n // 2] for n in lengths] for total in totals]


def _error(first: list[list[Array]], second: list[list[Array]]) -> float:
    """The maximum-likelihood test's two errors, summed over the lengths."""
    return sum(
        np.count_nonzero((under_1 > under_0) != j) / max(len(under_0), 1)
        for j in (0, 1)
        for under_0, under_1 in zip(first[j], second[j], strict=True)
    )
