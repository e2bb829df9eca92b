"""Stable and tempered stable jumps that are alike in all directions of the plane.

Their density is a mixture of Gaussians, since the process is a Brownian motion on a random clock.
A Gaussian is a product of one on each axis, and so one more kind of common shock. The mixture is
summed by the trapezoidal rule in log(variance), as in Beylkin and Monzón, "Approximation by
exponential sums revisited" (2010).
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import pbdv

from pide.errors import require_nonnegative, require_positive
from pide.levy import JumpLaw, Stable
from pide.levy.stable import require_index, stable_constant
from pide.numerics import Array
from pide.numerics.panels import gauss_points
from pide.solver.problem.laws import FARTHEST
from pide.solver.problem.measure import JumpMeasures

STEP = 0.7  # in log(variance)
UNCERTAINTY = 0.2 * math.exp(-(math.pi**2) / STEP)  # that this step leaves, relative
NARROWEST = 1e-4  # of the domain's width: narrower Gaussians act on each axis by itself
WIDEST = 1e3  # and wider ones, for a constant exterior, only take the process away
_EXTINCT = 30.0  # decay times deviation, past which a Gaussian has no weight in floating point
_REACH = 10.0  # of a Gaussian, in deviations
_ANGLES = np.arange(0, 25, 0.125)  # hyperbolic, of a jump with the axis


@dataclass(frozen=True)
class Isotropic:
    """Jumps by y arrive at the rate c·e^(−decay·|y|) / |y|^(2 + index).

    With no ``decay``, c is such that the generator is −scale^index · (−Δ)^(index/2).
    """

    index: float
    decay: float = 0.0
    scale: float = 1.0

    def __post_init__(self) -> None:
        require_index(self.index)
        require_nonnegative(decay=self.decay)
        require_positive(scale=self.scale)

    @property
    def marginal(self) -> JumpLaw:
        """The law of the jumps' parts along one axis."""
        if self.decay:
            return _TemperedMarginal(self.index, self.scale, self.decay)
        return Stable(self.index, self.scale)

    def rates(self, deviations: Array) -> Array:
        """Of the Gaussians with these deviations on each axis, whose variances are a STEP apart."""
        power = self.index / 2
        constant = STEP * power / math.gamma(1 - power) * 2**power * self.scale**self.index
        rates = constant / deviations**self.index
        if not self.decay:
            return rates
        z, order = np.minimum(self.decay * deviations, _EXTINCT), -1 - self.index
        return rates * np.exp(-(z**2) / 4) * pbdv(order, z)[0] / pbdv(order, 0)[0]

    def mixture(self, narrowest: float, widest: float) -> tuple[Array, Array]:
        """Deviations and rates. The last Gaussian stands for all wider ones too."""
        widest = min(widest, FARTHEST / _REACH)
        count = max(math.ceil(2 * math.log(widest / narrowest) / STEP), 1)
        deviations = narrowest * np.exp(STEP / 2 * np.arange(count))
        rates = self.rates(deviations)
        if not self.decay:
            rates[-1] /= -math.expm1(-STEP * self.index / 2)
        return deviations, rates

    def widest(self, width: float, deep: bool) -> float:
        """The last deviation that matters; if ``deep``, for data that vary or grow far out."""
        if self.decay:
            return min((_EXTINCT / 2 if deep else _EXTINCT / 5) / self.decay, FARTHEST)
        return FARTHEST if deep else WIDEST * width

    def shocks(self, widths: Array, deep: bool) -> tuple[JumpMeasures, Array]:
        """The Gaussians' measures on either axis, and their rates."""
        shortest = min(widths.min(), 1 / self.decay if self.decay else math.inf)
        deviations, rates = self.mixture(NARROWEST * shortest, self.widest(widths.max(), deep))
        return gaussians(deviations).mixed(_after_no_own_jumps), rates


def gaussians(deviations: Array) -> JumpMeasures:
    """The normal laws with mean 0 and these rising deviations."""
    doublings = math.ceil(math.log2(_REACH * deviations[-1] / deviations[0]))
    ends = deviations[0] * 2.0 ** np.arange(doublings + 1)
    edges = np.concatenate([-ends[::-1], [0], ends])
    sizes = gauss_points(edges[:-1], edges[1:])
    scores = sizes[..., None] / deviations
    densities = np.exp(-(scores**2) / 2) / (math.sqrt(2 * math.pi) * deviations)
    densities[abs(scores) > 3 * _REACH] = 0  # as denormal numbers are slow
    densities *= np.diff(edges)[:, None, None] / 2
    return JumpMeasures(sizes, densities, np.empty(0), np.empty((0, len(deviations))))


def _after_no_own_jumps(masses: Array) -> Array:
    return np.insert(masses, 0, 0.0, axis=-1)


@dataclass(frozen=True)
class _TemperedMarginal(Stable):
    """The density in the plane, integrated across the axis."""

    decay: float = 1.0

    @property
    def landmarks(self) -> Array:
        return np.outer([-1, 1], [1, 4, 9, 16, 24, 32]).ravel() / self.decay

    def log_density(self, x: Array) -> Array:
        lengths = self.decay * abs(x).astype(float)
        weights = np.cosh(_ANGLES) ** -(1 + self.index) * _ANGLES[1]
        weights[0] /= 2
        across = 2 * np.exp(-lengths[..., None] * (np.cosh(_ANGLES) - 1)) @ weights
        ratio = stable_constant(self.index, 2) / stable_constant(self.index, 1)
        return super().log_density(x) + np.log(ratio * across) - lengths
