"""From a model to the operator of its sensors' log-likelihood ratios."""

import math

import numpy as np
from scipy.special import gammaln, xlogy

from pide.errors import InputError
from pide.numerics import Array
from pide.numerics.threads import one_thread
from pide.sequential.model import Model
from pide.sequential.ratio.continuous import continuous_ratio
from pide.sequential.ratio.sampled import Conditions, SampledRatio
from pide.solver import Coupling, Operator, Process, Steps, compressed

MAX_CONDITIONS = 3000


def sampled_ratios(model: Model, interval: float) -> list[SampledRatio]:
    ratios = []
    for k, sensor in enumerate(model.sensors):
        with model.about(k):
            ratios.append(SampledRatio(*sensor.processes, interval))
    return ratios


def operator_of(model: Model, tolerance: float) -> Operator:
    """Variant i of each axis is that sensor's ratio under hypothesis i."""
    if model.sampling_interval is not None:
        with one_thread():
            return _of_walks(model, model.sampling_interval, tolerance)

    def ratios(shocks: bool) -> tuple[Process, ...]:
        found = []
        for k, sensor in enumerate(model.sensors):
            with model.about(k):
                found.append(continuous_ratio(*sensor.processes, shocks))
        return tuple(found)

    axes = ratios(shocks=bool(model.common_jump_rate))
    if len(axes) == 1:
        return Operator(axes)
    if not model.common_jump_rate:
        return Operator(axes, (Coupling(model.correlation),))
    if all(process.jumps for process in axes):
        return Operator(axes, (Coupling(model.correlation, np.array([model.common_jump_rate])),))
    # A shock couples the ratios only if it moves both.
    return Operator(ratios(shocks=False), (Coupling(model.correlation),))


def _of_walks(model: Model, interval: float, tolerance: float) -> Operator:
    ratios, walks = sampled_ratios(model, interval), []
    for k, ratio in enumerate(ratios):
        with model.about(k):
            walks.append(ratio.walk)
    noisy = all(any(process.sigma for process in sensor.processes) for sensor in model.sensors)
    correlation, shock_rate = model.correlation * noisy, model.common_jump_rate
    if not correlation and not shock_rate:
        return Operator(tuple(walks), clock=Steps(interval))

    precision = max(1e-2 * tolerance, 1e-11)
    # On the way to a wrong decision the noise is shifted by about the strength of the signal.
    strength = math.sqrt(2 * interval * max(abs(walk.mean_velocities).max() for walk in walks))
    factors, factor_weights = _normal_rule(correlation, strength, precision)
    counts, count_weights = _poisson_rule(shock_rate * interval, strength, precision)
    if len(factors) * len(counts) > MAX_CONDITIONS:
        raise InputError(
            "the sensors are too strongly coupled within one sampling interval: "
            "lower the correlation or the common_jump_rate"
        )
    weights = np.outer(count_weights, factor_weights).ravel()
    axes = tuple(
        ratio.coordinate(
            Conditions(correlation, sign * factors, shock_rate, counts, weights, precision)
        )
        for ratio, sign in zip(ratios, (1, np.sign(correlation)), strict=True)
    )
    coupling = Coupling(correlation, weights / interval, dropped=precision)
    coupled = Operator(axes, (coupling,), Steps(interval))
    return compressed(coupled, 0.05 * tolerance)


def _normal_rule(correlation: float, shift: float, precision: float) -> tuple[Array, Array]:
    """The trapezoid rule for the shared factor, which beats Gauss-Hermite at high correlation."""
    if not correlation:
        return np.zeros(1), np.ones(1)
    share, digits = abs(correlation), -math.log(precision)
    spacing = math.pi * math.sqrt(2 * (1 - share) / (1 + share) / (digits + 1))
    count = math.ceil(min(math.sqrt(2 * digits) - 0.5 + shift, 10) / spacing)
    nodes = spacing * np.arange(-count, count + 1)
    weights = np.exp(-(nodes**2) / 2)
    return nodes, weights / weights.sum()


def _poisson_rule(mean: float, shift: float, precision: float) -> tuple[list[int], Array]:
    """The numbers of common shocks in a step that are likely enough to count."""
    counts = np.arange(math.ceil(mean + 12 * math.sqrt(mean) + 30))
    log_weights = xlogy(counts, mean) - mean - gammaln(counts + 1)
    depth = (math.sqrt(-2 * math.log(precision * min(mean or 1, 1))) + min(shift, 3)) ** 2 / 2
    kept = log_weights > -depth
    return counts[kept].tolist(), np.exp(log_weights[kept])
