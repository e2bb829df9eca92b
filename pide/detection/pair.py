"""Two hypotheses, as the fixed-sample tests see them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from pide.detection.counting import MAX_TYPES, counted, type_count
from pide.detection.distributions import Distribution
from pide.detection.evidence import Evidence, Worse
from pide.detection.inversion import Inversion, guide
from pide.detection.law import Law
from pide.detection.ratios import log
from pide.detection.relative_entropy import relative_entropy
from pide.detection.roots import increasing_root
from pide.detection.saddlepoint import Saddlepoint
from pide.detection.step import Step
from pide.errors import InputError
from pide.numerics import Array


class Hypotheses(ABC):
    """What a pair must know for its tests at any length n, with L the ratio of n observations."""

    notes: list[str]
    truth: Any = None  # a third distribution, under which the sequential test is also evaluated
    held_out: Evidence | None = None  # if a hypothesis was fitted

    @property
    @abstractmethod
    def independent(self) -> "Pair":
        """The same pair as two distributions, or an `InputError` if observations are dependent."""

    @property
    @abstractmethod
    def step_range(self) -> tuple[float, float]:
        """The least and the most that one more observation can add to L."""

    @abstractmethod
    def law(self, n: int) -> Law:
        """The law of L, by the best method that is affordable."""

    @abstractmethod
    def guide(self, n: int) -> Saddlepoint:
        """The law of L, cheaply."""

    @abstractmethod
    def kl(self, hypothesis: int, n: int) -> float:
        """From this hypothesis to the other."""

    @abstractmethod
    def log_moment(self, s: float, n: int) -> float:
        """K(s) = log Σ P0^(1−s) P1^s, over the samples that both hypotheses allow."""

    @abstractmethod
    def llr(self, observations: Any) -> float:
        """L for this sample."""

    def stated_law(self, n: int, hypotheses: Sequence[int] = (0, 1)) -> Law:
        """The law that errors are stated by: held-out data have their say on these hypotheses."""
        if not self.held_out:
            return self.law(n)
        seen = self.held_out.law(n, hypotheses)
        return Worse(self.law(n), seen)

    def tolerance(self, law: Law) -> float:
        """The largest relative error that a result may have."""
        return 0.05

    def chernoff(self, n: int) -> float:
        """−min K(s) over 0 ≤ s ≤ 1."""
        if self.log_moment(0.5, n) == -np.inf:
            return np.inf
        cumulants = self.guide(n).cumulants
        s = increasing_root(lambda s: np.arcsinh(cumulants(s)[1]), 0.5, 0.45, (0, 1), 1e-9)
        return max(0.0, -self.log_moment(s, n))


class Pair(Hypotheses):
    """Independent observations from ``h0`` or from ``h1``.

    Each is a list of probabilities for the outcomes 0, 1, …, or a scipy.stats distribution.
    """

    def __init__(self, h0: Any, h1: Any) -> None:
        self.laws = Distribution(h0, "h0"), Distribution(h1, "h1")
        self.notes = self.laws[0].notes + self.laws[1].notes

    @cached_property
    def step(self) -> Step:
        return Step.of(self.laws)

    @property
    def independent(self) -> "Pair":
        return self

    @property
    def step_range(self) -> tuple[float, float]:
        if self.step.lost.any():
            return -np.inf, np.inf
        return self.step.extent[0], self.step.extent[1]

    def law(self, n: int) -> Law:
        finite = self.step.finite
        # The rounding of a transform grows with n, and the saddlepoint's error falls.
        if n > 1e7 and (rough := self.guide(n)).accuracy(0.0) < 1e-15 * n:
            return rough
        if not self.step.is_discrete:
            return _Single(self.step) if n == 1 else Inversion(self.step, n)
        count = type_count(len(finite.atom_sizes), n)
        if n > 1 and count > 1e4:
            law = Inversion(self.step, n)
            if law.spacing or count > MAX_TYPES:
                return law
        return counted(finite.atom_sizes, finite.atom_masses, n, self.step.accuracy)

    def guide(self, n: int) -> Saddlepoint:
        return guide(self.step, n)

    def kl(self, hypothesis: int, n: int) -> float:
        return n * relative_entropy(self.laws, self.step, hypothesis)

    def log_moment(self, s: float, n: int) -> float:
        return n * self.step.log_moment(s)

    def llr(self, observations: Any) -> float:
        x = np.atleast_1d(np.asarray(observations, float))
        first, second = (float(law.log_density(x).sum()) for law in self.laws)
        if first == second == -np.inf:
            raise InputError("neither hypothesis allows these observations")
        return second - first

    def tolerance(self, law: Law) -> float:
        lumpy = self.step.is_discrete or self.step.finite.atom_masses.sum() > 1e-3
        return super().tolerance(law) if lumpy else 1e-5


class _Single(Law):
    """One observation with a density."""

    method = "quadrature"

    def __init__(self, step: Step) -> None:
        self.step, self.log_kept = step, step.log_kept
        self.atoms = counted(step.finite.atom_sizes, step.finite.atom_masses, 1)

    def masses(self, threshold: float) -> Array:
        sizes, masses = self.step.finite.rule(np.array([threshold]))
        sides = np.sign(sizes - threshold)
        tied = abs(sizes - threshold) <= self.atoms.tie(threshold)
        sides[tied & np.isin(sizes, self.step.finite.atom_sizes)] = 0
        return log(np.equal.outer([-1, 0, 1], sides) @ masses).T

    def accuracy(self, threshold: float) -> float:
        return 10 * self.step.accuracy

    def snapped(self, threshold: float) -> float:
        return self.atoms.snapped(threshold)

    def clearing(self, threshold: float, side: int) -> tuple[float, float]:
        return self.atoms.clearing_amid_density(threshold, side)


def as_pair(pair: Any) -> Hypotheses:
    """A pair, or a tuple of two distributions."""
    if isinstance(pair, Hypotheses):
        return pair
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise InputError(
            "give a pair of hypotheses: (h0, h1), or what pide.load reads from a pair file"
        )
    return Pair(*pair)
