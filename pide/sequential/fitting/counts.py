"""Counts as counts: Poisson, or negative binomial where they vary more."""

import math
from dataclasses import dataclass, replace

import numpy as np

from pide.levy import Fixed, JumpLaw, Logarithmic
from pide.levy.logarithmic import MOST_DISPERSION
from pide.numerics import Array
from pide.sequential.sensor import Hypothesis

LEAST_GAIN = 1.0  # in log-likelihood, for a dispersion: Akaike's criterion
LEAST_EXCESS = 0.01  # of the dispersion over 1
_lgamma = np.vectorize(math.lgamma, otypes=[float])


@dataclass(frozen=True)
class CountLaw:
    """Of one interval's count, whose variance is ``dispersion`` times its ``mean``."""

    mean: float
    dispersion: float = 1.0

    @property
    def jumps(self) -> JumpLaw:
        if self.dispersion == 1:
            return Fixed(self.mean, 1.0)
        clusters = self.mean * math.log(self.dispersion) / (self.dispersion - 1)
        return Logarithmic(clusters, self.dispersion)

    def change(self, name: str | None = None, **keys: float) -> Hypothesis:
        """Hypothesis 1, with another ``mean`` or ``dispersion``."""
        return Hypothesis(jumps=replace(self, **keys).jumps, name=name)

    def log_masses(self, counts: Array) -> Array:
        if self.dispersion == 1:
            return counts * math.log(self.mean) - self.mean - _lgamma(counts + 1)
        shape = self.mean / (self.dispersion - 1)
        ways = _lgamma(counts + shape) - math.lgamma(shape) - _lgamma(counts + 1)
        return ways - shape * math.log(self.dispersion) + counts * math.log1p(-1 / self.dispersion)

    def log_likelihood(self, counts: Array) -> float:
        values, ties = np.unique(counts, return_counts=True)
        return float(ties @ self.log_masses(values))


def mean_count(counts: Array) -> float:
    """A period with no events counts as having had half of one."""
    return max(float(counts.sum()), 0.5) / len(counts)


def fit_counts(counts: Array) -> CountLaw:
    """By maximum likelihood."""
    poisson = CountLaw(mean_count(counts))
    values, ties = np.unique(counts, return_counts=True)

    def law(log_excess: float) -> CountLaw:
        return replace(poisson, dispersion=min(1 + math.exp(log_excess), MOST_DISPERSION))

    low, high = math.log(LEAST_EXCESS), math.log(MOST_DISPERSION)
    for _ in range(7):  # each round keeps a quarter of the range
        trials = np.linspace(low, high, 9)
        best = int(np.argmax([ties @ law(own).log_masses(values) for own in trials]))
        low, high = trials[max(best - 1, 0)], trials[min(best + 1, 8)]
    found = law(trials[best])
    gain = found.log_likelihood(counts) - poisson.log_likelihood(counts)
    return found if gain > LEAST_GAIN else poisson
