"""The tests on a sample of fixed size. Each decides H1 when L is above a threshold."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit

from pide.detection.checks import require_chance, require_length
from pide.detection.distances import Divergences, checked_accuracy, divergences_of
from pide.detection.evidence import HeldOutErrors, Worse
from pide.detection.law import ABOVE, AT, BELOW, DIGITS, Law
from pide.detection.pair import Hypotheses, as_pair
from pide.errors import InputError, require_finite, require_positive
from pide.numerics import Array
from pide.results import Result, table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SLACK = 1e-12  # a target this close to a corner of the error curve is met without randomising


@dataclass(frozen=True, repr=False)
class Test(Result):
    """Decide H1 if L is above the ``threshold``, and with chance ``gamma`` if it is equal.

    ``type1`` is P0(decide 1) and ``type2`` is P1(decide 0); their logs do not underflow. The
    unrandomised errors are those of deciding H0 at a tie, as the ``unrandomised_threshold`` does:
    it lies midway between two values of L, where rounding cannot change them. ``accuracy`` is the
    estimated relative error of the ``method``, and for sampling one standard error.

    For a fitted pair each error is the worse of the model's and of what held-out data show, and
    ``held_out`` has the plain count of errors on those data.
    """

    rule: str
    n: int
    threshold: float
    gamma: float
    type1: float
    type2: float
    log_type1: float
    log_type2: float
    unrandomised_threshold: float
    unrandomised_type1: float
    unrandomised_type2: float
    method: str
    accuracy: float
    held_out: HeldOutErrors | None
    notes: list[str]
    pair: Hypotheses = field(repr=False, compare=False)
    law: Law = field(repr=False, compare=False)

    @cached_property
    def curve(self) -> Array:
        """Points [type I, type II] that trace the error curve; if L is discrete, its corners."""
        return self.law.curve()

    @property
    def printed_threshold(self) -> str:
        """A threshold that gives the unrandomised errors if it is typed in just as it stands."""
        short, clear = f"{self.threshold:.{DIGITS}g}", self.unrandomised_threshold
        if float(short) == self.threshold or self.law.log_kept.max() == -np.inf:
            return short
        low, high = self.law.clearing(self.threshold, 1)
        if low == high or abs(float(short) - clear) < 0.4 * (high - low):
            return short
        return f"{clear:.15g}"

    def decide(self, observations: Any, seed: int | None = None) -> int:
        """The hypothesis that this test picks for one sample."""
        if (count := len(observations) if hasattr(observations, "__len__") else 1) != self.n:
            raise InputError(f"the test is for {self.n} observations, not {count}")
        llr = self.pair.llr(observations)
        if llr > self.unrandomised_threshold or llr == math.inf:
            return 1
        if self.gamma and llr > self.law.clear_of_ties(self.threshold, -1):
            return int(np.random.default_rng(seed).random() < self.gamma)
        return 0

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw the error curve with this test on it, and save the figure if given a ``path``."""
        from pide.plots.error_curve import plot_error_curve

        return plot_error_curve(self, path)

    def __repr__(self) -> str:
        return "\n\n".join(filter(None, [*self._parts(), "\n".join(self.notes)]))

    def _parts(self) -> list[str]:
        rule = f"{self.rule} test, n = {self.n}: decide h1 if the log-likelihood ratio is "
        if self.gamma:
            low, high = self.law.clear_of_ties(self.threshold, -1), self.unrandomised_threshold
            rule += f"above {high:.15g}, and with chance {self.gamma:.6g} "
            rule += f"if it is between {low:.15g} and that"
        elif self.threshold == math.inf:
            rule += "infinite"
        else:
            rule += f"above {self.printed_threshold}"
        errors = table(["errors", "type I", "type II"], self._rows())
        method = f"Method: {self.method}. Estimated relative error: {self.accuracy:.1e}"
        return [rule + ".", errors, method]

    def _rows(self) -> list[list[object]]:
        rows: list[list[object]] = [["this test", _shown(self.log_type1), _shown(self.log_type2)]]
        if self.gamma:
            rows.append(["ties to h0", *map(_shown, self.law.log_errors(self.threshold))])
        if self.held_out:
            rows.append(self.held_out.row())
        return rows


@dataclass(frozen=True, repr=False)
class Detection(Test):
    """A test, with the ``divergences`` that limit every test.

    ``error`` is the chance of a wrong decision when H1 has the chance ``prior``, and ``cost`` the
    mean cost.
    """

    prior: float
    error: float
    cost: float

    @cached_property
    def divergences(self) -> Divergences:
        """Between the two laws of the whole sample."""
        law = self.law.model if isinstance(self.law, Worse) else self.law
        return divergences_of(self.pair, law, self.n)

    def as_dict(self) -> dict[str, Any]:
        return super().as_dict() | {"divergences": self.divergences.as_dict()}

    def posterior(self, observations: Any) -> float:
        """The chance of H1 given a sample."""
        return float(expit(self.pair.llr(observations) + math.log(self.prior / (1 - self.prior))))

    def _parts(self) -> list[str]:
        rule, errors, method = super()._parts()
        mean = f"With a prior of {self.prior:g} on h1 the error is {self.error:.6g}"
        mean += f" and the mean cost {self.cost:.6g}." if self.cost != self.error else "."
        return [rule, errors, f"{mean}\n{method}", repr(self.divergences)]


def detect(
    pair: Any,
    n: int = 1,
    *,
    alpha: float | None = None,
    beta: float | None = None,
    prior: float | None = None,
    costs: Sequence[float] | None = None,
    minimax: bool = False,
    threshold: float | None = None,
) -> Detection:
    """The best test on ``n`` observations; by default, maximum likelihood.

    ``alpha`` or ``beta`` fixes one error and minimises the other (Neyman-Pearson). ``prior``, the
    chance of H1, asks for the MAP test, and ``costs`` of the two errors for the least mean cost.
    ``minimax`` minimises the larger of the two mean costs, and ``threshold`` is taken as it is.
    """
    require_length(n=n)
    given = {"alpha": alpha, "beta": beta, "prior": prior, "threshold": threshold}
    asked = [name for name, value in given.items() if value is not None] + ["minimax"] * minimax
    if len(asked) > 1:
        raise InputError(f"give only one of {' and '.join(asked)}")
    require_chance(**{k: v for k, v in given.items() if v is not None and k != "threshold"})
    if costs is not None and np.shape(costs) != (2,):
        raise InputError("costs must be two numbers: of a type I and of a type II error")
    cost0, cost1 = (1.0, 1.0) if costs is None else costs
    require_positive(**{"the cost of a type I error": cost0, "the cost of a type II error": cost1})
    pair, share = as_pair(pair), 0.5 if prior is None else prior
    law = pair.stated_law(n)
    if alpha is not None:
        rule, choice = "Neyman-Pearson", neyman_pearson(law, alpha)
    elif beta is not None:
        rule, choice = "Neyman-Pearson", at_type2(law, beta)
    elif minimax:
        rule, choice = "Min-max", _balanced(law, (cost0, cost1), 0)
    elif threshold is not None:
        require_finite(threshold=threshold)
        rule, choice = "Threshold", (float(threshold), 0.0)
    else:
        rule = "Maximum-likelihood" if prior is None else "MAP"
        rule = rule if costs is None else "Minimum-cost"
        choice = math.log(cost0 * (1 - share) / (cost1 * share)), 0.0
    if pair.held_out and choice[1]:  # a tie among held-out windows is none of the pair's own
        lower = beta is not None or (minimax and choice[1] > 0.5)
        choice = law.clear_of_ties(choice[0], -1 if lower else 1), 0.0
    test = fields_of_test(rule, pair, law, n, *choice)
    errors = (1 - share) * test["type1"], share * test["type2"]
    return Detection(
        **test,
        prior=share,
        error=errors[0] + errors[1],
        cost=cost0 * errors[0] + cost1 * errors[1],
    )


def neyman_pearson(law: Law, alpha: float) -> tuple[float, float]:
    """The threshold and the chance at a tie that give a type I error of ``alpha``."""
    return _balanced(law, (1, 0), alpha)


def at_type2(law: Law, beta: float) -> tuple[float, float]:
    """The same for a type II error of ``beta``."""
    return _balanced(law, (0, 1), -beta)


def _balanced(law: Law, weights: tuple[float, float], level: float) -> tuple[float, float]:
    """The threshold and gamma at which weights[0]·type I − weights[1]·type II = ``level``."""
    with np.errstate(divide="ignore"):
        log0, log1, more, less = np.log([*weights, max(level, 0), max(-level, 0)])

    def sides(first: float, second: float) -> tuple[float, float]:
        return np.logaddexp(log0 + first, less), np.logaddexp(log1 + second, more)

    def gap(first: float, second: float) -> float:
        left, right = sides(first, second)
        return max(right, -1e300) - max(left, -1e300) + _SLACK

    if level < 0 and less >= law.log_kept[1] - _SLACK:  # no finite L need decide H1
        return np.inf, 0.0
    threshold = law.threshold(gap)
    if threshold == -np.inf or law.log_kept.max() == -np.inf:
        return threshold, 0.0
    masses = law.masses(threshold)
    ties = np.logaddexp(log0 + masses[0, AT], log1 + masses[1, AT])
    left, right = sides(masses[0, ABOVE], np.logaddexp(masses[1, BELOW], masses[1, AT]))
    if ties == -np.inf or right - left < 2 * _SLACK:
        return threshold, 0.0
    return threshold, math.exp(min(right + math.log(-math.expm1(left - right)) - ties, 0))


def fields_of_test(
    rule: str, pair: Hypotheses, law: Law, n: int, threshold: float, gamma: float
) -> dict[str, Any]:
    logs, plain = law.log_errors(threshold, gamma), law.log_errors(threshold)
    return {
        "rule": rule,
        "n": int(n),
        "threshold": threshold,
        "gamma": gamma,
        "type1": math.exp(logs[0]),
        "type2": math.exp(logs[1]),
        "log_type1": logs[0],
        "log_type2": logs[1],
        "unrandomised_threshold": law.clear_of_ties(threshold),
        "unrandomised_type1": math.exp(plain[0]),
        "unrandomised_type2": math.exp(plain[1]),
        "accuracy": checked_accuracy(pair, law, threshold),
        "method": law.method,
        "held_out": pair.held_out and pair.held_out.errors(n, threshold),
        "notes": list(pair.notes),
        "pair": pair,
        "law": law,
    }


def _shown(log_chance: float) -> str:
    if not -math.inf < log_chance < -700:
        return f"{math.exp(log_chance):.6g}"
    exponent, rest = divmod(log_chance / math.log(10), 1)
    return f"{10**rest:.4g}e{exponent:.0f}"
