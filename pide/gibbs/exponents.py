"""The rates at which the errors of the best tests fall: Stein's and Chernoff's."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pide.errors import InputError
from pide.gibbs.cycles import heaviest_cycle
from pide.gibbs.held_out import SAME_SOURCE, HeldOutRates
from pide.gibbs.pair import Pair, as_pair
from pide.gibbs.tilting import conjugate, pressure
from pide.numerics import Array
from pide.results import Result, table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class CutBounds(Result):
    """Intervals that hold the true rates, where potentials of infinite range were cut."""

    kl_01: list[float]
    kl_10: list[float]
    chernoff: list[float]
    llr_min: list[float]
    llr_max: list[float]


@dataclass(frozen=True, repr=False)
class Rates(Result):
    """A pair's error exponents, in nats a symbol.

    A rate R says that (1/n) log of an error tends to −R, and no more.
    With the type I error fixed, the type II has the rate ``kl_01`` (Stein). The min-max test's
    errors share the rate ``chernoff``, found at ``chernoff_s``. ``llr_min`` and ``llr_max`` are the
    extreme means of the ratio, which repeating their cycles of symbols attains; None if the
    hypotheses have no cycle in common.
    """

    kl_01: float
    kl_10: float
    chernoff: float
    chernoff_s: float | None
    llr_min: float | None
    llr_max: float | None
    llr_min_cycle: list[int] | None
    llr_max_cycle: list[int] | None
    entropy_0: float
    entropy_1: float
    order: int
    distinguishable: bool
    held_out: HeldOutRates | None
    cut_bounds: CutBounds | None
    notes: list[str]
    pair: Pair = field(repr=False, compare=False)

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw both pressures and both rate functions, and save that if given a ``path``."""
        from pide.plots.pressures import plot_rates

        return plot_rates(self, path)

    def __repr__(self) -> str:
        labels = {
            "kl_01": "KL(h0‖h1): type II rate at a fixed type I",
            "kl_10": "KL(h1‖h0): type I rate at a fixed type II",
            "chernoff": "Chernoff information: min-max rate",
            "llr_min": f"least mean ratio{self._cycle(self.llr_min_cycle)}",
            "llr_max": f"greatest mean ratio{self._cycle(self.llr_max_cycle)}",
            "entropy_0": "entropy of h0",
            "entropy_1": "entropy of h1",
        }
        header = [f"order {self.order}", "nats a symbol"]
        rows = [[label, getattr(self, key)] for key, label in labels.items()]
        for title, extra in (("held out", self.held_out), ("uncut, from", self.cut_bounds)):
            if extra:
                header.append(title)
                for row, key in zip(rows, labels, strict=True):
                    value = getattr(extra, key, "")
                    row.append(
                        "{:.6g} to {:.6g}".format(*value) if isinstance(value, list) else value
                    )
        return "\n\n".join(filter(None, [table(header, rows), "\n".join(self.notes)]))

    def _cycle(self, cycle: list[int] | None) -> str:
        if cycle is None:
            return ""
        alphabet = self.pair.alphabet
        text = "".join(alphabet[a] for a in cycle) if alphabet else " ".join(map(str, cycle))
        return f", repeating {text!r}" if len(text) < 25 else f", on a cycle of {len(cycle)}"


def rates(pair: Any) -> Rates:
    """The error exponents of a pair, and the extreme means of its ratio."""
    pair = as_pair(pair)
    kl, notes = [pair.kl_rate(0), pair.kl_rate(1)], list(pair.notes)
    information, s = chernoff(pair)
    (low, low_cycle), (high, high_cycle) = _extreme(pair, -1), _extreme(pair, 1)
    held_out = pair.held_out.rates if pair.held_out else None
    distinguishable = max(kl) > 1e-28 and (held_out is None or held_out.distinguishable)
    if not distinguishable:
        notes.append(SAME_SOURCE if held_out else "The two hypotheses are indistinguishable.")
    return Rates(
        kl_01=kl[0],
        kl_10=kl[1],
        chernoff=information,
        chernoff_s=s,
        llr_min=low,
        llr_max=high,
        llr_min_cycle=low_cycle,
        llr_max_cycle=high_cycle,
        entropy_0=pair.given[0].entropy,
        entropy_1=pair.given[1].entropy,
        order=pair.order,
        distinguishable=distinguishable,
        held_out=held_out,
        cut_bounds=_cut_bounds(pair, information, low, high),
        notes=notes,
        pair=pair,
    )


def chernoff(pair: Pair) -> tuple[float, float | None]:
    """−min Λ0(s) over 0 ≤ s ≤ 1, and that s."""
    if not pair.parts:
        return math.inf, None
    information, s = conjugate(pair.parts, 0.0, (0, 1), 0.5)
    return max(0.0, information), s


def subaction(pair: Any, sign: int = 1) -> Array:
    """A calibrated subaction V of sign·ℓ, where ℓ = log(J1/J0). The first state's value is 0.

    For each state v, the largest of sign·ℓ[u, v] + V[u] is V[v] plus the greatest mean of sign·ℓ.
    States outside the part of the graph that holds the optimal cycle have −inf.
    """
    pair = as_pair(pair)
    if sign not in (-1, 1):
        raise InputError(f"sign must be 1 or -1, not {sign!r}")
    if not pair.parts:
        raise InputError("the hypotheses have no cycle in common")
    part = max(pair.parts, key=lambda part: (part.highest if sign > 0 else part.lowest).mean)
    turned, edges = part.graph.reversed()
    values, states = heaviest_cycle(turned, sign * part.values[edges]).bias, turned.states
    # The ratios of the Jacobians and of the forward matrices differ by a telescoping term.
    values -= sign * np.log(pair.h1.stationary[states] / pair.h0.stationary[states])
    found = np.full(len(pair.h0.transition), -np.inf)
    found[states] = values - values[0]
    return found


def _extreme(pair: Pair, sign: int) -> tuple[float | None, list[int] | None]:
    optima = [(part.highest if sign > 0 else part.lowest, part.graph) for part in pair.parts]
    if not optima:
        return None, None
    optimum, graph = max(optima, key=lambda entry: entry[0].mean)
    oldest = graph.words[optimum.edges] // pair.symbols**pair.order
    return sign * optimum.mean + 0.0, oldest.tolist()


def _cut_bounds(
    pair: Pair, chernoff: float, low: float | None, high: float | None
) -> CutBounds | None:
    # The potentials were normalised after they were cut, which doubles the bounds.
    errors = [2 * m.cut.bound if m.cut else 0.0 for m in pair.given]
    if not any(errors) or low is None or high is None:
        return None

    def kl(j: int) -> list[float]:
        """By convexity, from the pressure on both sides of its zero."""
        if pair.exclusive[j]:
            return [math.inf, math.inf]

        def slope(b: float) -> float:
            s = j + (1 - 2 * j) * b
            return -(pressure(pair.parts, s)[0] + abs(1 - s) * errors[0] + abs(s) * errors[1]) / b

        steps = min(math.sqrt(2 * sum(errors) / (pair.kl_rate(j) + 1e-30)), 1) * np.array(
            [0.3, 0.6, 1]
        )
        return [max(0.0, *map(slope, steps.tolist())), min(map(slope, (-steps).tolist()))]

    shift, widest = sum(errors), max(errors)
    return CutBounds(
        kl(0),
        kl(1),
        [max(chernoff - widest, 0.0), chernoff + widest],
        [low - shift, low + shift],
        [high - shift, high + shift],
    )
