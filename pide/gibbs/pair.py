"""Two Gibbs measures as hypotheses: their pressures, rate functions and errors at any length."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from pide import detection
from pide.detection.law import Law
from pide.detection.pair import Hypotheses
from pide.detection.ratios import kl_terms, log_ratio
from pide.detection.saddlepoint import Saddlepoint
from pide.errors import InputError, SolveError, about, require_finite
from pide.gibbs.approximate import Approximate, Sampled
from pide.gibbs.graph import cyclic_parts
from pide.gibbs.held_out import HeldOut
from pide.gibbs.measure import Measure
from pide.gibbs.orders import chosen_together
from pide.gibbs.scoring import Scorer
from pide.gibbs.sequences import Sequences, require_same_alphabet
from pide.gibbs.tilting import RatioTilting, conjugate, pressure
from pide.gibbs.words import Weighted, Words
from pide.numerics import Array

METHODS = ("auto", "exact", "saddlepoint", "sampling")


class Pair(Hypotheses):
    """Two hypotheses, as measures or transition matrices. They are lifted to one order.

    ``method`` says how errors at a finite length are found: auto, exact, saddlepoint or sampling.
    A measure that was fitted with no order is fitted again, at the order that suits the pair.
    """

    held_out: HeldOut | None

    def __init__(self, h0: Any, h1: Any, method: str = "auto") -> None:
        if method not in METHODS:
            raise InputError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
        measures = _measure(h0, "h0"), _measure(h1, "h1")
        require_same_alphabet(*((m.symbols, m.alphabet) for m in measures))
        self.given, self.method = chosen_together(*measures), method
        self.order, self.symbols = max(m.order for m in self.given), self.given[0].symbols
        self.alphabet = self.given[0].alphabet or self.given[1].alphabet
        self.h0, self.h1 = self.measures = tuple(m.at_order(self.order) for m in self.given)
        self.notes = [f"h{j}: {note}." for j, m in enumerate(self.given) for note in m.notes]
        self.held_out = HeldOut(*self.given) if any(m.fit for m in self.given) else None

    @cached_property
    def edge_ratios(self) -> Array:
        """ℓ = log(T1/T0) as [state, symbol]."""
        return log_ratio(self.h0.transition, self.h1.transition)

    @cached_property
    def exclusive(self) -> tuple[bool, bool]:
        """Whether each hypothesis allows a word that the other does not."""
        return bool((self.edge_ratios == -np.inf).any()), bool((self.edge_ratios == np.inf).any())

    @cached_property
    def parts(self) -> list[RatioTilting]:
        """The pressure on each strongly connected part of what both hypotheses allow."""
        found, rows = [], [m.transition for m in self.measures]
        for graph in cyclic_parts(np.isfinite(self.edge_ratios)):
            tables, lost = [t.ravel() for t in (*rows, self.edge_ratios)], np.zeros((2, graph.size))
            if len(graph.words) < rows[0].size:
                outside = ~np.isin(
                    graph.states[:, None] * self.symbols + np.arange(self.symbols), graph.words
                )
                lost = np.array([(t[graph.states] * outside).sum(axis=1) for t in rows])
                tables = [table[graph.words] for table in tables]
            found.append(RatioTilting(graph, tables[0], tables[1], tables[2], lost))
        return found

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.h0, self.h1)

    def pressure(self, s: float, hypothesis: int = 0, derivative: int = 0) -> float:
        """Λ_j(s) = lim (1/n) log E_j e^{sL}, or its first or second derivative."""
        require_finite(s=s)
        low, high = self._domain(hypothesis)
        if derivative not in (0, 1, 2):
            raise InputError(f"derivative must be 0, 1 or 2, not {derivative!r}")
        if not low <= (t := float(s + hypothesis)) <= high:
            return math.nan if derivative else math.inf
        if derivative == 2 and self.parts:
            return max(self.parts, key=lambda part: part.at(t)).variance(t)
        return pressure(self.parts, t)[min(derivative, 1)]

    def rate_function(self, e: float, hypothesis: int = 0) -> float:
        """I_j(e) = sup_s (s·e − Λ_j(s)): the rate at which L/n is near e under hypothesis j."""
        return self.conjugate(e, hypothesis)[0]

    def conjugate(self, e: float, hypothesis: int = 0) -> tuple[float, float]:
        """I_j(e), and the s that attains it."""
        require_finite(e=e)
        limits = self._domain(hypothesis)
        if not self.parts:
            return math.inf, math.nan
        noise = 1e-13 * max(part.scale for part in self.parts)
        for side, limit in zip((-1, 1), limits, strict=True):
            # Between the two hypotheses' means, the extreme ones need not be found.
            if math.isinf(limit) and side * (e - pressure(self.parts, (1 + side) / 2)[1]) >= -noise:
                means = [(p.highest if side > 0 else p.lowest).mean for p in self.parts]
                if side * e >= max(means) - noise:
                    ends = zip(self.parts, means, strict=True)
                    rates = [p.rate_at_end(side) for p, mean in ends if side * e <= mean + noise]
                    return max(0.0, min(rates, default=math.inf) - hypothesis * e), limit
        rate, t = conjugate(self.parts, e, limits, 0.5)
        return max(0.0, rate - hypothesis * e), t - hypothesis

    def kl_rate(self, hypothesis: int) -> float:
        """The Kullback-Leibler divergence from this hypothesis to the other, for each symbol."""
        if self.exclusive[hypothesis]:
            return math.inf
        own, other = self.measures[hypothesis], self.measures[1 - hypothesis]
        llr = self.edge_ratios * (1 - 2 * hypothesis)
        return float(own.stationary @ _kl_by_row(own.transition, other.transition, llr))

    def kl(self, hypothesis: int, n: int) -> float:
        if self._as_independent:
            return self._as_independent.kl(hypothesis, n)
        total = 0.0
        for k in range(min(n, self.order)):
            own, other = (self.measures[j].at_order(k) for j in (hypothesis, 1 - hypothesis))
            llr = log_ratio(own.transition, other.transition)
            if (llr == -np.inf).any():
                return math.inf
            total += float(own.stationary @ _kl_by_row(own.transition, other.transition, llr))
        return total + ((n - self.order) * self.kl_rate(hypothesis) if n > self.order else 0)

    @cached_property
    def _as_independent(self) -> detection.Pair | None:
        if any((m.transition != m.transition[0]).any() for m in self.given):
            return None
        pair = detection.Pair(*(m.transition[0] for m in self.given))
        pair.notes = self.notes
        return pair

    @property
    def independent(self) -> detection.Pair:
        if self._as_independent is None:
            raise InputError("this needs independent observations, and the pair has a memory")
        return self._as_independent

    @property
    def step_range(self) -> tuple[float, float]:
        terms = self.scorer.terms[0]
        return np.nanmin(terms), np.nanmax(terms)

    def law(self, n: int) -> Law:
        if self._as_independent and self.method == "auto":
            return self._as_independent.law(n)
        words, guide = self._words(n), self.guide(n)
        if self.method == "sampling":
            return Sampled(words, guide)
        if self.method != "saddlepoint" and (exact := words.exact()):
            return exact
        if self.method == "exact":
            raise SolveError(f"words of {n} symbols have too many ratios to count exactly")
        return Approximate(words, guide, always=self.method == "saddlepoint")

    def guide(self, n: int) -> Saddlepoint:
        if self._as_independent:
            return self._as_independent.guide(n)
        kept = np.array([self.log_moment(j, n) if self.exclusive[j] else 0.0 for j in (0, 1)])
        reach = 100 / (float(abs(self._edges.llr).max()) + 1e-10)
        return Saddlepoint(lambda s: self._cumulants(s, n), kept, reach)

    def log_moment(self, s: float, n: int) -> float:
        if self._as_independent:
            return self._as_independent.log_moment(s, n)
        return float(self._cumulants(s, n)[0])

    def llr(self, observations: Any) -> float:
        data = Sequences.of(observations, self.symbols, self.alphabet)
        with np.errstate(invalid="ignore"):
            total = self.scorer.windows(data.codes, data.offsets[:-1], data.offsets[1:]).sum()
        if np.isnan(total):
            raise InputError("neither hypothesis allows these symbols")
        return float(total)

    def __repr__(self) -> str:
        title = f"Pair of Gibbs measures of order {self.order} on {self.symbols} symbols"
        return "\n".join([title, *self.notes])

    @cached_property
    def _edges(self) -> Weighted:
        return Weighted.of(self.edge_ratios, self.h0.transition, self.h1.transition)

    def _words(self, n: int) -> Words:
        first, second = (m.at_order(min(n, self.order)).stationary for m in self.measures)
        start = Weighted.of(log_ratio(first, second), first, second)
        return Words(start, self._edges, max(n - self.order, 0))

    def _cumulants(self, s: float, n: int) -> Array:
        found = self._words(n).cumulants(s)
        if n > (long := 12 * 10**5 + n % 12) and found[0] > -np.inf and len(self.parts) == 1:
            # The rounding of each step adds up, which the pressure's does not.
            found[0] = self._words(long).cumulants(s)[0] + (n - long) * pressure(self.parts, s)[0]
        return found

    def _domain(self, hypothesis: int) -> tuple[float, float]:
        """The t at which Λ_j(t − j) is finite."""
        if hypothesis not in (0, 1):
            raise InputError(f"hypothesis must be 0 or 1, not {hypothesis!r}")
        return 0 if self.exclusive[0] else -math.inf, 1 if self.exclusive[1] else math.inf


def as_pair(pair: Any) -> Pair:
    """A pair, or a tuple of two measures or transition matrices."""
    if isinstance(pair, Pair):
        return pair
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise InputError(
            "this needs two hypotheses on symbols: each a transition, jacobian, potential, "
            "list of probabilities or fit"
        )
    return Pair(*pair)


def _measure(given: Any, name: str) -> Measure:
    with about(name):
        return given if isinstance(given, Measure) else Measure.from_transition(given)


def _kl_by_row(own: Array, other: Array, llr: Array) -> Array:
    return kl_terms(own, other, np.where(own > 0, llr, 1)).sum(axis=1)
