"""The Kullback-Leibler divergence of one observation, with the tails that no table holds.

A tail of tiny mass can still carry much of it, since the ratio grows there without bound.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from pide.detection.distributions import Distribution
from pide.detection.ratios import kl_terms
from pide.detection.step import Step
from pide.numerics import Array
from pide.numerics.panels import WEIGHTS, gauss_points

_STRIDE = 0.5  # of a panel, in the log of a distance
_FARTHEST = 1e140  # beyond which SciPy's formulas overflow
_NEGLIGIBLE = 1e-16
_LARGE_RATIO = 600.0
_FLAT = 1e-9  # a rate of decay that is only rounding


def relative_entropy(laws: Sequence[Distribution], step: Step, hypothesis: int) -> float:
    """From this hypothesis to the other."""
    if step.lost[hypothesis]:
        return math.inf
    sizes, masses = step.finite.nodes
    terms = kl_terms(masses[:, hypothesis], masses[:, 1 - hypothesis], sizes * (1 - 2 * hypothesis))
    total = float(terms.sum() + step.lost[1 - hypothesis])
    own, other = laws[hypothesis], laws[1 - hypothesis]
    if not total or own.probabilities is not None or other.probabilities is not None:
        return total
    return total + sum(_missed(own, other, step, side, total) for side in (-1, 1))


def _missed(own: Distribution, other: Distribution, step: Step, side: int, total: float) -> float:
    """What the table lacks at its lower (−1) or upper (1) end."""
    table, index = step.table, 0 if side < 0 else -1
    end, last = own.support[index], table.ends[index]
    if math.isinf(end):
        centre, start = table.ends.mean(), np.ptp(table.ends) / 2

        def outwards(u: Array) -> Array:
            distances = start * np.exp(u)
            return distances * _integrand(own, other, centre + side * distances)

        return _to_infinity(outwards, math.log(_FARTHEST / start), total)
    if own.discrete or end != last:
        return 0.0
    # The last panel before a finite end has next to no mass, but the ratio may have a pole there.
    panel = table.panels[np.array([index])]
    if not abs(np.diff(panel.values[:2].clip(-1e300), axis=0)).max() > _LARGE_RATIO:
        return 0.0
    width = float(panel.upper[0] - panel.lower[0])
    counted = float(panel.weights[0] @ np.nan_to_num(_integrand(own, other, panel.points[0])))
    nearest = max(1 / _FARTHEST, 1e-9 * abs(end))
    if width < 1e3 * nearest:
        return 0.0

    def inwards(u: Array) -> Array:
        distances = width * np.exp(-u)
        return distances * _integrand(own, other, end - side * distances)

    return _to_infinity(inwards, math.log(width / nearest), total) - counted


def _integrand(own: Distribution, other: Distribution, x: Array) -> Array:
    """p log(p/q) − p + q; NaN where a density has left the range of floating point."""

    def at(x: Array) -> Array:
        first, second = own.log_density(x), other.log_density(x)
        with np.errstate(all="ignore"):
            terms = kl_terms(np.exp(first), np.exp(second), second - first)
        return np.where((first > -680) & (second > -np.inf), terms, np.nan)

    if not own.discrete:
        return at(x)
    # So far out, a sum is the integral of the line through its terms.
    whole, part = np.divmod(x - own.median, 1)
    return (1 - part) * at(own.median + whole) + part * at(own.median + whole + 1)


def _to_infinity(function: Callable[[Array], Array], limit: float, total: float) -> float:
    """The integral over u ≥ 0 of a function that can be had up to the ``limit`` at most."""
    u = np.arange(0, limit, _STRIDE)
    values = function(u[:2])
    if not values.sum() > _NEGLIGIBLE * total:
        return 0.0
    values = function(u)
    count = int(np.argmin(np.append(values > _NEGLIGIBLE * total, False)))
    faded = count < len(u) and not np.isnan(values[count])
    u, values = u[: count + faded], values[: count + faded]
    inner = _STRIDE / 2 * np.nansum(function(gauss_points(u[:-1], u[1:])) @ WEIGHTS)
    return float(inner) + (0.0 if faded else _beyond(values))


def _beyond(values: Array) -> float:
    """The rest of a function that goes on as (1 + bu)·e^(−ru): a power of x, perhaps times log x.

    The log of such a function has the slope b − r and the curvature −b².
    """
    if len(values) < 3:
        return math.inf if values[-1] > values[0] * (1 - _FLAT) else 0.0
    early, late = np.diff(np.log(values[-3:])) / _STRIDE
    curvature = (late - early) / _STRIDE
    growth = math.sqrt(-curvature) if curvature < -_FLAT else 0.0
    rate = growth - (late + curvature * _STRIDE / 2)
    if rate < _FLAT + growth / 100:
        return math.inf
    return float(values[-1] * (1 + growth / rate) / rate)
