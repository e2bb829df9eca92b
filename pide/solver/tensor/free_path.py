"""The path with no jump, taken out exactly.

If neither axis diffuses much, that path runs straight to the boundary, and solutions have a kink
along it that no tensor mesh follows. The problem in which every jump kills has the same kink and
a closed form, so its discretisation error can be subtracted.
"""

import numpy as np
from scipy.special import ndtr

from pide.numerics import Array
from pide.solver.problem.operator import Operator
from pide.solver.tensor.axis import Axis

_MOST_SPREAD = 1e-3  # the variance of a passage time over its squared mean, for the closed form
_SPREAD_ERROR = 0.3  # the closed form's relative error is less than this times that spread


def formula_error(operator: Operator, bounds: Array) -> float:
    """A bound on the relative error of `lifetimes`; infinite where there is no such path."""
    spread, escape, jumps = 0.0, 0.0, 0.0
    for process, (lower, upper) in zip(operator.axes, bounds, strict=True):
        drifts = process.drifts
        if process.diffuses or process.infinite_activity or drifts.min() * drifts.max() <= 0:
            return np.inf
        ahead, behind = (upper, -lower) if drifts[0] > 0 else (-lower, upper)
        if process.volatility:
            spread = max(spread, 2 * process.layer / ahead)
            escape += np.exp(-behind / process.layer)
        jumps += (process.rates[:, 0] * ahead / abs(drifts)).min() / 2
    if spread > _MOST_SPREAD:
        return np.inf
    return float((_SPREAD_ERROR * spread + escape) * np.exp(-jumps))


def killing(axis: Axis) -> Array:
    """What stands for the axis's jump operators when every jump kills."""
    matrices = -axis.process.rates[..., None, None] * axis.mass
    return np.stack([matrices] * len(axis.tilts))


def lifetimes(operator: Operator, first: Axis, second: Axis) -> Array:
    """The mean time until a jump or an exit, as [TIME or CHANCE, variant, variant].

    With r the rate of killing and T the first passage, that is (1 − E e^{−rT})/r.
    """
    shocks = [axis.process.rates[:, 1:] for axis in (first, second)]
    rate = -(shocks[0] * operator.coupling.shock_rates) @ shocks[1].T
    motions = []  # each axis's speed, variance and distance to go
    for axis, shape in ((first, (*first.tilts.shape, 1)), (second, (len(second.tilts), 1, -1))):
        process, tilts = axis.process, axis.tilts
        variance = process.volatility**2
        growth = tilts * (process.drifts + variance * tilts / 2)
        rate = rate + (process.rates[:, 0] - growth).reshape(shape)
        speed = abs(process.drifts + variance * tilts).reshape(shape)
        motions.append((speed, variance, abs(axis.space.mesh[-1 if axis.upward else 0])))

    # e^{−rT} is all but lognormal for each axis's own T: these are its log mean and its spread.
    logs = [-2 * rate * d / (b + np.sqrt(b * b + 2 * rate * s2)) for b, s2, d in motions]
    one, other = (rate * np.sqrt(s2 * d / b**3) for b, s2, d in motions)
    correlation = np.sign(operator.covariance) * abs(operator.coupling.correlation)
    if first.upward != second.upward:
        correlation = -correlation
    spread = np.sqrt(one**2 + other**2 - 2 * correlation * one * other) + 1e-150
    score = (logs[0] - logs[1]) / spread
    # Margrabe's formula gives the mean of the larger of two lognormals.
    shares = ndtr(score + spread / 2), ndtr(spread / 2 - score)
    gain = shares[0] * np.expm1(logs[0]) + shares[1] * np.expm1(logs[1])
    return -(gain + (shares[0] - ndtr(score - spread / 2))) / rate
