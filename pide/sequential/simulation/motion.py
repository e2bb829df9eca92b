"""How a continuously observed sensor's noise and jumps move its ratio.

    du = θ dW + Σ g(jump) + [(i − ½)θ² − (rate¹ − rate⁰)] dt

Of infinitely many jumps, those with a small g become a Brownian motion and one fixed step of each
sign. These keep the first four cumulants, and keep e^u a martingale.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pide.errors import InputError
from pide.levy import JumpLaw, LevyProcess, quadrature
from pide.levy.sampling import side_bins
from pide.numerics import Array, lookup
from pide.sequential.ratio.continuous import continuous_ratio

# Lumping moves a bound by at most about a thirtieth of the largest such step. So steps are small
# below SMALL_STEP / √paths times the nearer bound, which keeps the bias under the standard error.
SMALL_STEP = 15.0
# While the ratio's variance grows by 1, between these many jumps are kept; the first times √paths.
FEWEST_JUMPS, MOST_JUMPS = 0.1, 3000
_THIRDS = np.full(3, 1 / 3)


@dataclass(frozen=True)
class Motion:
    """``variance`` includes θ². The arrays and ``jumps``, the law of g, go by hypothesis."""

    theta: float
    variance: float
    drifts: Array
    rates: Array
    jumps: list[lookup.Histogram]
    information: float  # about how fast the ratio's variance grows
    steps: Array  # the values of g, and their rates by hypothesis
    step_rates: Array


@dataclass(frozen=True)
class Motions:
    """A `Motion` for each of a sensor's changes, all from the same noise and jumps.

    Hypothesis 0 comes before the changes in ``drifts[true, change]`` and ``rates[true, jump]``.
    Each jump moves the ratios by ``steps[change, jump]``.
    """

    thetas: Array
    variances: Array
    drifts: Array
    steps: Array
    rates: Array

    @cached_property
    def totals(self) -> Array:
        return self.rates.sum(axis=1)


def motions(
    h0: LevyProcess, changed: Sequence[LevyProcess], nearest_bound: float, shocks: bool, paths: int
) -> Motions:
    each = [motion(h0, h1, nearest_bound, shocks, paths) for h1 in changed]
    thetas, variances = np.array([[own.theta, own.variance] for own in each]).T
    if len(each) == 1:
        steps, rates, drifts = each[0].steps[None], each[0].step_rates, each[0].drifts[:, None]
    else:
        steps, rates = np.empty((len(each), 0)), np.empty((1 + len(each), 0))
        if shocks or any(h1.jumps != h0.jumps for h1 in changed):
            if h0.jumps.infinite_activity:
                raise InputError(
                    "to simulate several changes to infinitely many jumps, give sampling_interval"
                )
            steps, rates, _ = _jump_steps([h0.jumps, *(h1.jumps for h1 in changed)])
        drifts = np.array([own.drifts[0] for own in each]) + np.outer([0, *thetas], thetas)
    steps, rates = (own.reshape(len(own), own[0].size) for own in (steps, rates))
    return Motions(thetas, variances, drifts, steps, rates)


def motion(
    h0: LevyProcess, h1: LevyProcess, nearest_bound: float, shocks: bool, paths: int
) -> Motion:
    # This refuses hypotheses that have no ratio. Its θ serves where there is no drift to compare.
    theta = continuous_ratio(h0, h1, shocks=False).volatility
    if theta and h0.jumps.finite_variation and h1.jumps.finite_variation:
        theta = (h1.drift_as("drift") - h0.drift_as("drift")) / h0.sigma
    [steps], rates, variance = _jump_steps([h0.jumps, h1.jumps])
    if not shocks:  # otherwise a jump that tells nothing still takes its share of them
        moves = abs(steps).max(axis=1) > 1e-13
        steps, rates = steps[moves], rates[:, moves]
    variance += theta**2
    information = variance + float((np.minimum(steps**2, 1) * rates.max(axis=0)).sum())
    if h0.jumps.infinite_activity or h1.jumps.infinite_activity:
        sizes = abs(steps).max(axis=1)
        order = np.argsort(-sizes)
        jumps_above = np.empty(len(steps))
        jumps_above[order] = rates.max(axis=0).sum(axis=1)[order].cumsum() / information
        large = sizes > min(SMALL_STEP / math.sqrt(paths), 0.1) * min(nearest_bound, 2)
        large = large & (jumps_above < MOST_JUMPS) | (jumps_above < FEWEST_JUMPS * math.sqrt(paths))
        steps, rates, lumped = _with_small_ones_lumped(steps, rates, large)
        variance += lumped
    totals = rates.sum(axis=(1, 2))
    drifts = np.array([-0.5, 0.5]) * variance - (rates[1] - rates[0]).sum()
    jumps = [lookup.histogram(steps, own) for own in rates]
    return Motion(theta, variance, drifts, totals, jumps, information, steps, rates)


def _jump_steps(laws: list[JumpLaw]) -> tuple[Array, Array, float]:
    """g [change, bin, node] against the first law, and the rates [law, bin, node].

    Then the first change's variance from below the bins.
    """
    atoms = np.array([[law.atoms[size] for size in laws[0].atoms] for law in laws])[..., None]
    steps = [np.log(atoms[1:] / atoms[0]).repeat(3, axis=-1)]
    rates, below = [atoms * _THIRDS], 0.0
    for sign in (1, -1):
        t, weights = side_bins(laws, sign)
        step, masses = _at(laws, sign, t)
        steps.append(step)
        rates.append(masses * weights)
        if len(t) and laws[0].infinite_activity:
            lowest = t[0, 1] - weights[0].sum() / 2
            step, masses = _at(laws, sign, lowest + np.array([0, quadrature.STEP]))
            # The ratio exists, so an infinite sum could only come from rounding in g.
            below += np.nan_to_num(quadrature.remainder(*step[0] ** 2 * masses[0]), posinf=0.0)
    return np.concatenate(steps, axis=1), np.concatenate(rates, axis=1), below


def _at(laws: list[JumpLaw], sign: int, t: Array) -> tuple[Array, Array]:
    logs = (
        quadrature.log_masses(laws, sign, t.ravel()).reshape(len(laws), *t.shape).clip(-1e4, None)
    )
    return (logs[1:] - logs[0]).astype(float), np.exp(logs.astype(float))


def _with_small_ones_lumped(steps: Array, rates: Array, large: Array) -> tuple[Array, Array, float]:
    """The large steps and the stand-ins for the others, their rates, and the variance left."""
    small, mean_rates = steps[~large], np.sqrt(rates[0, ~large]) * np.sqrt(rates[1, ~large])
    steps, rates, variance = steps[large], rates[:, large], 0.0
    for side in (small > 0, small < 0):
        second, third, fourth = ((small[side] ** n * mean_rates[side]).sum() for n in (2, 3, 4))
        variance += second
        if fourth > 1e-14 * second:
            size = fourth / third
            rate = third / size**3
            variance -= min(rate * size**2, second)
            pair = rate * np.array([math.exp(-size / 2), math.exp(size / 2)])
            steps = np.vstack([steps, np.full(3, size)])
            rates = np.concatenate([rates, pair[:, None, None] * _THIRDS], axis=1)
    return steps, rates, variance
