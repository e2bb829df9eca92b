"""The mixture test of Ferreira, Lopes and Lopes, which averages log J_λ along the sequence.

J_λ = (1 − λ) J0 + λ J1. It is not the Bayes rule: its rate is at most the Chernoff information.
"""

import math
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.optimize import brentq, minimize_scalar

from pide.errors import InputError, require_finite
from pide.gibbs.exponents import chernoff
from pide.gibbs.pair import Pair, as_pair
from pide.gibbs.tilting import Tilting, conjugate
from pide.numerics import Array
from pide.results import Result, table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

GRID = 21


@dataclass(frozen=True, repr=False)
class MixtureTest(Result):
    """The test at one ``weight`` λ. ``g0`` and ``g1`` are the means of log J_λ under H0 and H1.

    It decides H1 when the average of log J_λ is below ``threshold``, E_λ, or above it if
    ``reversed``. Both errors then have this ``rate``.
    """

    weight: float
    g0: float
    g1: float
    reversed: bool
    threshold: float
    rate: float


@dataclass(frozen=True, repr=False)
class Mixture(Result):
    """The ``test`` at the λ asked for, the ``best`` over all λ, and the true ``bayes_rate``.

    At ``lambda_s``, if there is one, the two means agree and the test is blind.
    """

    test: MixtureTest
    best: MixtureTest
    lambda_s: float | None
    bayes_rate: float
    notes: list[str]
    curve: list[MixtureTest] = field(repr=False)

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw R(λ) and E_λ, and save the figure if given a ``path``."""
        from pide.plots.pressures import plot_mixture

        return plot_mixture(self, path)

    def __repr__(self) -> str:
        rows = [
            [name, t.weight, t.threshold, "above" if t.reversed else "below", t.rate]
            for name, t in (("asked for", self.test), ("best", self.best))
        ]
        lines = [
            f"Rate of the Bayes test (Chernoff information): {self.bayes_rate:.6g}",
            "λ_s: none" if self.lambda_s is None else f"λ_s: {self.lambda_s:.6g}",
            *self.notes,
        ]
        return (
            table(["mixture test", "λ", "E_λ", "h1 if", "rate"], rows) + "\n\n" + "\n".join(lines)
        )


def mixture(pair: Any, weight: float = 0.0) -> Mixture:
    """The mixture test at λ = ``weight``, beside the best λ and the Bayes test."""
    require_finite(weight=weight)
    if not 0 <= weight <= 1:
        raise InputError(f"the weight λ must lie between 0 and 1, not {weight:g}")
    pair = as_pair(pair)
    if pair.held_out:
        pair.held_out.require_distinguishable()
    family = _Family(pair)
    test = cache(family.test)
    curve = [test(x) for x in np.linspace(0, 1, GRID).tolist()]
    best = max(curve, key=lambda t: round(t.rate / (max(c.rate for c in curve) or 1), 10))
    limits = max(best.weight - 1 / (GRID - 1), 0), min(best.weight + 1 / (GRID - 1), 1)
    found = minimize_scalar(lambda x: -test(float(x)).rate, bounds=limits, options={"xatol": 1e-6})
    if -found.fun > best.rate * (1 + 1e-10):
        best = test(float(found.x))
    blind = None
    if family.gap(0) > family.noise and family.gap(1) < -family.noise:
        blind = float(brentq(family.gap, 0, 1, xtol=1e-15))
    return Mixture(test(float(weight)), best, blind, chernoff(pair)[0], list(pair.notes), curve)


class _Family:
    def __init__(self, pair: Pair) -> None:
        if any(pair.exclusive):
            raise InputError("the mixture test needs hypotheses that allow the same words")
        self.graph = pair.parts[0].graph
        self.chances, self.shares, self.jacobians = (
            np.array([getattr(m, name).ravel()[self.graph.words] for m in pair.measures])
            for name in ("transition", "word_chances", "jacobian")
        )
        self.noise = 1e-15 * float(
            self.shares.sum(axis=0) @ abs(np.log(self.jacobians)).max(axis=0)
        )

    def values(self, weight: float) -> Array:
        return np.log(np.array([1 - weight, weight]) @ self.jacobians)

    def gap(self, weight: float) -> float:
        return float((self.shares[0] - self.shares[1]) @ self.values(weight))

    def test(self, weight: float) -> MixtureTest:
        values = self.values(weight)
        g0, g1 = (self.shares @ values).tolist()
        if abs(gap := self.gap(weight)) <= self.noise:
            return MixtureTest(weight, g0, g1, False, g0, 0.0)
        # The statistic is measured from g0 in units of its range, which keeps the digits of both.
        unit = float(np.ptp(values))
        tiltings = [[Tilting(self.graph, c, (values - g0) / unit)] for c in self.chances]
        ends, tilts = [0.0, -gap / unit], [0.0, 0.0]
        x = ends[1] / 2
        for _ in range(200):  # Newton's method, kept between the means: R_j′ is the tilt
            rates, tilts = zip(  # type: ignore[assignment]
                *(
                    conjugate(parts, x, (-1e9, 1e9), t)
                    for parts, t in zip(tiltings, tilts, strict=True)
                ),
                strict=True,
            )
            ends[rates[0] > rates[1]] = x
            move = (rates[1] - rates[0]) / (tilts[0] - tilts[1] or math.inf)
            if min(abs(move), abs(ends[1] - ends[0])) <= 1e-8 * abs(gap / unit):
                break
            x = x + move if min(ends) < x + move < max(ends) else sum(ends) / 2
        rate = max(rates[0] + tilts[0] * move, 0.0)
        return MixtureTest(weight, g0, g1, gap < 0, g0 + unit * (x + move), rate)
