"""Laws of infinitely many jumps in both directions, under their usual names."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pide.errors import InputError, require_finite, require_positive
from pide.levy.density import Density
from pide.levy.law import JumpLaw, Sum
from pide.levy.tempered_stable import TemperedStable
from pide.numerics import Array


def require_index(index: float) -> None:
    require_finite(index=index)
    if not 0 < index < 2:
        hint = "; for the Laplacian, give sigma=2**0.5" if index == 2 else ""
        raise InputError(f"index must be above 0 and below 2, not {index:g}{hint}")


def stable_constant(index: float, dimension: int) -> float:
    """The c for which the density c / |y|^(dimension + index) generates −(−Δ)^(index/2)."""
    gammas = math.gamma((dimension + index) / 2) / math.gamma(1 - index / 2)
    return index * 2 ** (index - 1) * gammas / math.pi ** (dimension / 2)


@dataclass(frozen=True)
class Stable(JumpLaw):
    """The symmetric stable law, whose generator is −scale^index · (−Δ)^(index/2)."""

    analytic = False
    symmetric = True
    index: float
    scale: float = 1.0

    def __post_init__(self) -> None:
        require_index(self.index)
        require_positive(scale=self.scale)

    @property
    def total_rate(self) -> float:
        return math.inf

    @property
    def finite_variation(self) -> bool:
        return self.index < 1

    @property
    def landmarks(self) -> Array:
        return np.array([-1.0, 1.0])

    def log_density(self, x: Array) -> Array:
        constant = math.log(stable_constant(self.index, 1)) + self.index * math.log(self.scale)
        sizes = np.where(x == 0, np.inf, abs(x))
        return constant - (1 + self.index) * np.log(sizes)

    # With no exponential moments, the transform needs the long jumps cut off, as any density's.

    def transform(self, s: Array, tilt: float = 0.0) -> Array:
        return self._density.transform(s, tilt)

    def within(self, reach: float) -> JumpLaw:
        return self._density.within(reach)

    @property
    def moments(self) -> Array:
        return self._density.moments

    @cached_property
    def _density(self) -> Density:
        return Density(lambda x: np.exp(self.log_density(x)))


class CGMY(Sum):
    """The density C·e^(−M·x) / x^(1 + Y) of upward jumps, and the same with G of downward ones.

    It is the law of Carr, Geman, Madan and Yor. Y = 0 is the variance gamma process.
    """

    def __init__(self, C: float, G: float, M: float, Y: float) -> None:
        require_positive(C=C, G=G, M=M)
        require_finite(Y=Y)
        if Y >= 2:
            raise InputError(f"Y must be below 2, not {Y:g}")
        if Y >= 0:
            super().__init__((TemperedStable(C, M, Y), TemperedStable(C, G, Y, sign=-1)))
            return

        def density(x: Array) -> Array:
            return C * np.exp(-np.where(x > 0, M, G) * abs(x)) / abs(x) ** (1 + Y)

        super().__init__((Density(density),))
