"""A chain fitted to sequences, with its order chosen on held-out data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from pide.errors import InputError, require_positive
from pide.gibbs.measure import MAX_EDGES, Measure, highest_order, require_order
from pide.gibbs.sequences import Sequences
from pide.numerics import Array
from pide.numerics.kernels import compiled

FOLDS = 5
MIN_SYMBOLS = 50


@dataclass(frozen=True, repr=False)
class Training:
    """What a measure was fitted to. ``losses`` are the held-out entropies of the orders tried."""

    data: Sequences
    order: int
    smoothing: float
    losses: list[float]

    def fold_rows(self, order: int) -> Iterator[Array]:
        """For each fifth of the data, the transition that the rest gives."""
        return (rows for rows, _ in _folds(self.data, order, self.smoothing))


def fitted(data: Sequences, order: int | None, smoothing: float) -> Measure:
    """``smoothing`` is added to the count of every word of ``order`` + 1 symbols."""
    require_positive(smoothing=smoothing)
    if (size := int(np.count_nonzero(data.codes != data.symbols))) < MIN_SYMBOLS:
        raise InputError(f"a fit needs at least {MIN_SYMBOLS} symbols, not {size}")
    losses: list[float] = []
    if order is None:
        # A source may show nothing until the order is high enough, so all low ones are tried.
        for trial in range(highest_order(data.symbols, min(size, MAX_EDGES)) + 1):
            losses.append(_held_out_loss(data, trial, smoothing))
            if trial >= max(int(np.argmin(losses)) + 2, highest_order(data.symbols, 4096)):
                break
        order = int(np.argmin(losses))
    return _measure(
        Training(data, order, smoothing, losses), " (chosen on held-out data)" * bool(losses)
    )


def refitted(measure: Measure, order: int) -> Measure:
    """A fitted measure at the order that was chosen for its pair."""
    assert measure.fit
    return _measure(replace(measure.fit, order=order), " (chosen for the pair on held-out data)")


def trial_folds(measures: Sequence[Measure]) -> list[list[Sequences]]:
    """Each measure's data in fifths. One that was not fitted is tried on a sample of itself."""
    size = max(len(m.fit.data) for m in measures if m.fit)
    return [_cut_in_folds(m.fit.data if m.fit else m.sample(size, 0)) for m in measures]


def _measure(fit: Training, chosen: str) -> Measure:
    data, order, smoothing = fit.data, fit.order, fit.smoothing
    require_order(data.symbols, order)
    if not (counts := _counts(data, order)).any():
        raise InputError(f"no stretch without a gap is longer than the order, {order}")
    size = np.count_nonzero(data.codes != data.symbols)
    note = f"order {order}{chosen}, fitted to {size} symbols with {smoothing:g} added to each count"
    return Measure(_smoothed(counts, smoothing), data.alphabet, notes=[note, *data.notes], fit=fit)


def _cut_in_folds(data: Sequences) -> list[Sequences]:
    return [data[a:b] for a, b in pairwise(np.linspace(0, len(data), FOLDS + 1).astype(int))]


def _folds(data: Sequences, order: int, smoothing: float) -> Iterator[tuple[Array, Array]]:
    parts = _cut_in_folds(data)
    total = sum(_counts(part, order) for part in parts)
    for part in parts:
        counts = _counts(part, order)
        yield _smoothed(total - counts, smoothing), counts


def _held_out_loss(data: Sequences, order: int, smoothing: float) -> float:
    loss, count = 0.0, 0
    for rows, counts in _folds(data, order, smoothing):
        loss, count = loss - np.vdot(counts, np.log(rows)), count + counts.sum()
    return float(loss / count) if count >= MIN_SYMBOLS / 2 else np.inf


def _smoothed(counts: Array, smoothing: float) -> Array:
    rows = counts + smoothing
    return rows / rows.sum(axis=1, keepdims=True)


def _counts(data: Sequences, order: int) -> Array:
    counts = np.zeros((data.symbols**order, data.symbols), np.int64)
    _count(data.codes, data.offsets, data.symbols, order, counts.ravel())
    return counts


@compiled
def _count(codes: Array, offsets: Array, symbols: int, order: int, counts: Array) -> None:
    states = symbols**order
    for k in range(len(offsets) - 1):
        word, depth = 0, 0
        for i in range(offsets[k], offsets[k + 1]):
            word = word * symbols + codes[i]
            if codes[i] == symbols:
                word = depth = 0
            elif depth == order:
                counts[word] += 1
                word -= states * codes[i - order]
            else:
                depth += 1
