"""Events that come in clusters: a count with more variance than Poisson's."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pide.errors import InputError, require_positive
from pide.levy.law import JumpLaw
from pide.numerics import Array

MOST_DISPERSION = 100.0
LOG_RAREST = -40.0  # larger clusters, which are rarer than this, are left out


@dataclass(frozen=True)
class Logarithmic(JumpLaw):
    """Clusters at ``rate``, of 1, 2, 3… events. Their sum is a negative binomial count.

    The count's variance is ``dispersion`` times its mean. A cluster has k events with a chance in
    proportion to pᵏ/k, where p = 1 − 1/dispersion.
    """

    name = "logarithmic"
    rate: float
    dispersion: float

    def __post_init__(self) -> None:
        require_positive(rate=self.rate, dispersion=self.dispersion)
        if not 1 < self.dispersion <= MOST_DISPERSION:
            raise InputError(
                f"dispersion must be above 1 and at most {MOST_DISPERSION:g}, "
                f"not {self.dispersion:g}; a Poisson count has fixed jumps of size 1"
            )

    @property
    def total_rate(self) -> float:
        return self.rate

    @cached_property
    def atoms(self) -> dict[float, float]:
        log_p = math.log1p(-1 / self.dispersion)
        sizes = np.arange(1.0, LOG_RAREST / log_p + 2)
        rates = self.rate / math.log(self.dispersion) * np.exp(log_p * sizes) / sizes
        return dict(zip(sizes.tolist(), rates.tolist(), strict=True))

    @property
    def peak(self) -> tuple[float, float]:
        return 1.0, 0.0

    def log_density(self, x: Array) -> Array:
        return np.full_like(x, -np.inf)

    @property
    def landmarks(self) -> Array:
        return np.empty(0)

    @property
    def strip(self) -> tuple[float, float]:
        return -math.inf, -math.log1p(-1 / self.dispersion)

    def transform(self, s: Array, tilt: float = 0.0) -> Array:
        q = (1 - 1 / self.dispersion) * np.exp(s)
        return np.log(self.rate / math.log(self.dispersion) * (tilt * q / (1 - q) - np.log1p(-q)))
