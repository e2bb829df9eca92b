"""The log-likelihood ratio along sequences.

Each symbol adds log(P1/P0) of itself, given the symbols since the start or the last gap, up to
the order. So the first symbols of a stretch carry the stationary start's term.
"""

from collections.abc import Sequence

import numpy as np

from pide.detection.ratios import log_ratio
from pide.gibbs.measure import Measure
from pide.gibbs.sequences import Sequences
from pide.numerics import Array
from pide.numerics.kernels import compiled
from pide.solver import TIE

_BLOCK = 1024

# The terms for contexts of each length, end to end; where each length starts; the alphabet's size
type Terms = tuple[Array, Array, int]


class Scorer:
    """For two measures of one order. A stretch that neither allows has a ratio of NaN."""

    def __init__(self, h0: Measure, h1: Measure) -> None:
        tables = [
            log_ratio(h0.at_order(k).transition, h1.at_order(k).transition).ravel()
            for k in range(h0.order + 1)
        ]
        starts = np.cumsum([0, *map(len, tables[:-1])])
        self.terms: Terms = np.concatenate(tables), starts, h0.symbols
        finite = self.terms[0][np.isfinite(self.terms[0])]
        self.noise = 2e-15 * float(abs(finite).max(initial=0))  # of each term

    def windows(self, codes: Array, starts: Array, ends: Array) -> Array:
        """The ratio of each stretch by itself; NaN if it is all gaps. They are in rising order."""
        table, *layout = self.terms

        def sums(table: Array) -> Array:
            return _windows(codes, (table, *layout), starts, ends)

        if (finite := np.isfinite(table)).all():
            llr = sums(table)
        else:  # infinities are counted apart, as they cannot be taken out of a sliding sum
            llr = sums(np.where(finite, table, 0))
            only_1, only_0 = (sums(1.0 * ~(sign * table < np.inf)) > 0 for sign in (1, -1))
            llr = np.select([only_1 & only_0, only_1, only_0], [np.nan, np.inf, -np.inf], llr)
        return np.where(abs(llr) <= self.noise * (ends - starts), 0.0, llr)

    def sequentially(self, data: Sequences, bounds: Sequence[float]) -> tuple[Array, Array, Array]:
        """Each test's end, ratio and decision. A new one starts there, and at each record."""
        lower, upper = bounds[0] + TIE, bounds[1] - TIE
        ends, llr = _until_decided(data.codes, self.terms, data.offsets, lower, upper)
        return ends, llr, decisions(llr, lower, upper)

    def path(self, codes: Array, points: int) -> tuple[Array, Array]:
        """The ratio from the start, at no more than this many places."""
        places = np.unique(np.linspace(0, len(codes), points).astype(int))
        return places, _path(codes, self.terms, places)


def decisions(llr: Array, lower: float, upper: float) -> Array:
    """1 above ``upper``, 0 at or below ``lower``, and otherwise −1."""
    return np.select([llr > upper, llr <= lower], [np.int8(1), np.int8(0)], np.int8(-1))


@compiled
def _one_by_one(
    codes: Array, terms: Terms, origin: int, start: int, end: int, lower: float, upper: float
) -> tuple[float, int]:
    """The sum, and where it ended or left the bounds. No context reaches before ``origin``."""
    table, starts, symbols = terms
    order, total, word, depth = len(starts) - 1, 0.0, 0, 0
    states = symbols**order
    for i in range(max(origin, start - order), end):
        if codes[i] == symbols:
            word = depth = 0
            continue
        word = word * symbols + codes[i]
        if i >= start:
            total += table[starts[depth] + word]
            if not lower <= total <= upper:
                return total, i + 1
        if depth == order:
            word -= states * codes[i - order]
        else:
            depth += 1
    return total, end


@compiled
def _stretch(codes: Array, terms: Terms, origin: int, start: int, end: int, words: Array) -> float:
    """The same sum, with the words of each block that has no gap built side by side."""
    table, starts, symbols = terms
    order, total = len(starts) - 1, 0.0
    full, base = table[starts[order] :], np.uint32(symbols)
    while start < end:
        early = start - order < origin
        stop = min(end, origin + order if early else start + _BLOCK)
        plain, count = not early and stop - start > 8, stop - start
        if plain:
            block, largest = codes[start - order : stop], codes[start]
            for i in range(len(block)):
                largest = max(largest, block[i])
            plain = largest < symbols
        if plain:
            for i in range(count):
                words[i] = block[i]
            for k in range(1, order + 1):
                later = block[k:]
                for i in range(count):
                    words[i] = words[i] * base + later[i]
            a, b, c, d = 0.0, 0.0, 0.0, 0.0
            for i in range(count // 4):
                a, b = a + full[words[4 * i]], b + full[words[4 * i + 1]]
                c, d = c + full[words[4 * i + 2]], d + full[words[4 * i + 3]]
            for i in range(count - count % 4, count):
                a += full[words[i]]
            total += (a + b) + (c + d)
        else:
            total += _one_by_one(codes, terms, origin, start, stop, -np.inf, np.inf)[0]
        start = stop
    return total


@compiled
def _windows(codes: Array, terms: Terms, starts: Array, ends: Array) -> Array:
    """A window's head has a short context. Its body slides, and is summed afresh now and then."""
    found, words, order = np.empty(len(starts)), np.empty(_BLOCK, np.uint32), len(terms[1]) - 1
    body, low, high, fresh, symbol = 0.0, 0, 0, 0, 0
    for k in range(len(starts)):
        start, end = starts[k], ends[k]
        neck = min(start + order, end)
        if neck >= fresh or 2 * (neck - low) > end - neck:
            body, fresh = _stretch(codes, terms, 0, neck, end, words), end
        else:
            body += _stretch(codes, terms, 0, high, end, words)
            body -= _stretch(codes, terms, 0, low, neck, words)
        low, high, symbol = neck, end, max(symbol, start)
        while symbol < end and codes[symbol] == terms[2]:
            symbol += 1
        head = _one_by_one(codes, terms, start, start, neck, -np.inf, np.inf)[0]
        found[k] = head + body if symbol < end else np.nan
    return found


@compiled
def _until_decided(
    codes: Array, terms: Terms, offsets: Array, lower: float, upper: float
) -> tuple[Array, Array]:
    ends, ratios = [0][:0], [0.0][:0]
    for k in range(len(offsets) - 1):
        start = offsets[k]
        while start < offsets[k + 1]:
            llr, start = _one_by_one(codes, terms, start, start, offsets[k + 1], lower, upper)
            ends.append(start)
            ratios.append(llr)
    return np.array(ends), np.array(ratios)


@compiled
def _path(codes: Array, terms: Terms, places: Array) -> Array:
    found, words = np.zeros(len(places)), np.empty(_BLOCK, np.uint32)
    for k in range(1, len(places)):
        found[k] = found[k - 1] + _stretch(codes, terms, 0, places[k - 1], places[k], words)
    return found
