"""What jumps bring from beyond the last cell, where the exterior's data grow without bound."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pide.errors import SolveError
from pide.levy import JumpLaw
from pide.numerics import Array
from pide.solver.problem.survey.landing import HORIZON, Landing

_STRIDE = 5.0  # in log(distance), between the points from which a power is read
_LEAST_SLOPE = 1e-9
_CUT = 1e-25  # a law whose last jumps are rarer than this was cut off, and did not end
_ZONES = 10
_LEVEL = 0.95  # from one zone's weight to the next's: this is no fall, within the scan's error


def _no_finite_value(landing: Landing) -> SolveError:
    return SolveError(
        "the problem has no finite solution: towards "
        f"{'+' if landing.sign > 0 else '-'}infinity the exterior grows as fast as the jumps' "
        "tail falls, or faster, so its mean at the exit does not exist"
    )


def cut_off(landing: Landing, distances: Array, parts: Array, overflows: bool) -> float:
    """The share of the weight beyond a scan, if its ``parts`` go on falling as they do."""
    depths = -np.log(landing.tail(distances[:-1]))
    if not overflows and depths[-1] < -np.log(_CUT):
        return 0.0
    # The last zone holds the cut itself, so the trend is read from the two before it.
    first, second, last = np.histogram(depths, _ZONES, weights=parts / parts.sum())[0][-3:]
    if not first:
        return float(second + last)
    if (ratio := second / first) > _LEVEL:
        raise _no_finite_value(landing)
    return float(2 * second * ratio**2 / (1 - ratio))


@dataclass(frozen=True)
class PowerTail:
    """∫ g dν over the jumps past the horizon, as a geometric series in log(distance).

    From that far the domain is a point, so this acts as a source.
    """

    exterior: Callable[[Array], Array]
    law: JumpLaw
    axis: int
    landing: Landing

    @staticmethod
    def applies(landing: Landing) -> bool:
        return landing.longest == HORIZON

    def __call__(self, points: Array) -> Array:
        last, before = self._terms(points, 2)
        with np.errstate(all="ignore"):
            return np.where(last == 0, 0.0, last * _STRIDE / np.log(abs(before / last)))

    def slope(self, points: Array) -> float:
        """How fast the terms fall, at their slowest."""
        slopes = self._slopes(points)
        if (slopes.max(axis=0) < _LEAST_SLOPE).any():
            raise _no_finite_value(self.landing)
        return max(float(slopes.min(initial=1.0)), _LEAST_SLOPE)

    def error(self, points: Array) -> float:
        """Relative to the series, from how its slope still drifts."""
        slopes = self._slopes(points)
        drift = np.ptp(slopes, axis=0).max(initial=0) / _STRIDE
        return min(
            float(2 * drift / self.slope(points) ** 2 + drift * _STRIDE / self.slope(points)), 1.0
        )

    def _slopes(self, points: Array) -> Array:
        terms = abs(self._terms(points, 4))
        return np.diff(np.log(terms[:, terms.all(axis=0)]), axis=0) / _STRIDE

    def _terms(self, points: Array, count: int) -> Array:
        """[term, ...]: g · dν/d log(distance), at the horizon and then nearer."""
        sizes = self.landing.sign * HORIZON * np.exp(-_STRIDE * np.arange(count))
        terms = []
        for size, log_density in zip(sizes, self.law.log_density(sizes), strict=True):
            landed = points.copy()
            landed[self.axis] = self.landing.end + size
            terms.append(self.exterior(landed) * np.exp(log_density) * abs(size))
        return np.array(terms)
