"""The worlds' joint likelihoods, as functions of two independent coordinates and the time."""

import math
from itertools import product

import numpy as np

from pide.errors import InputError
from pide.numerics import Array
from pide.sequential.model import Model
from pide.sequential.ratio.continuous import continuous_ratio
from pide.sequential.ratio.sampled import SampledRatio
from pide.solver import Hidden, Operator, Process, Steps, Window

# By the number of sensors: this far past the log of the smallest chance, evidence changes nothing.
SURE = {1: 12.0, 2: 7.0}
NEGLIGIBLE = 1e-6  # of that chance
STEEPEST = 2.0  # the most that the stronger sensor's odds may shorten the second axis's scale
STEP_MARGIN = 3.0  # standard deviations of one step


def of_independent(operator: Operator, smallest_chance: float) -> Hidden:
    """Each axis is a ratio. One axis alone may have more variants, which are only followed."""
    worlds = np.array(list(product((0, 1), repeat=len(operator.axes))))
    variants = np.array(list(product(*map(range, operator.variants))))
    windows = (Window(SURE[len(operator.axes)] - math.log(smallest_chance)),) * len(operator.axes)
    negligible = NEGLIGIBLE * smallest_chance
    return Hidden(operator, variants, 1.0 * worlds, np.zeros(len(worlds)), windows, negligible)


def hidden_of(model: Model, smallest_chance: float) -> tuple[Hidden, Array]:
    """The process, and its coordinates as a matrix on (first ratio, second ratio, time)."""
    axes = []
    for k in range(len(model.sensors)):
        with model.about(k):
            axes.append(_ratio(model, k))
    operator = Operator(tuple(axes))
    if model.sampling_interval:
        operator = Operator(tuple(axes), clock=Steps(model.sampling_interval))
    if is_correlated(model):
        return _of_correlated(operator, model.correlation, smallest_chance)
    return of_independent(operator, smallest_chance), np.eye(2, 3)


def is_correlated(model: Model) -> bool:
    """Whether the ratios are. Refuses a dependence that the two ratios do not capture."""
    pairs = [sensor.processes for sensor in model.sensors]
    if model.sampling_interval:
        jumps = [any(own.jumps.components for own in pair) for pair in pairs]
        noises = [any(own.sigma for own in pair) for pair in pairs]
    else:
        ratios = [continuous_ratio(*pair, shocks=False) for pair in pairs]
        jumps = [ratio.jumps is not None for ratio in ratios]
        noises = [bool(ratio.volatility) for ratio in ratios]
    correlated = bool(model.correlation) and all(noises)
    if model.common_jump_rate and any(jumps):
        raise _refusal("common shocks")
    if correlated and any(jumps):
        raise _refusal("correlated sensors with jumps")
    if correlated and any(h0.sigma != h1.sigma for h0, h1 in pairs):
        raise _refusal("correlated sensors whose sigma changes")
    return correlated


def _refusal(what: str) -> InputError:
    return InputError(
        f'rule = "joint" does not take {what}: the four worlds\' likelihoods then depend on more '
        'than the two ratios and the time; use rule = "rectangle"'
    )


def _ratio(model: Model, sensor: int) -> Process:
    h0, h1 = model.sensors[sensor].processes
    is_brownian = h0.sigma == h1.sigma and not (h0.jumps.components or h1.jumps.components)
    if model.sampling_interval and not is_brownian:
        return SampledRatio(h0, h1, model.sampling_interval).walk
    return continuous_ratio(h0, h1, shocks=False)


def _of_correlated(operator: Operator, correlation: float, chance: float) -> tuple[Hidden, Array]:
    """The stronger sensor's ratio, and the other's standard noise given the stronger's.

    With X = u/θ + θt/2 for each, that is Y = (X′ − ρX)/√(1 − ρ²). It has the drift
    μ = (jθ′ − ρiθ)/√(1 − ρ²) in world ij, whose log-likelihood is iu + μY − μ²t/2.
    """
    thetas = np.array([process.volatility for process in operator.axes])
    rho, thetas = correlation * np.sign(thetas.prod()), abs(thetas)
    strong, root = int(thetas[1] > thetas[0]), math.sqrt(1 - rho**2)
    mix = np.where(np.arange(2) == strong, -rho, 1) / root
    worlds = np.array(list(product((0, 1), repeat=2)))
    drifts = worlds @ (mix * thetas)
    coordinates = np.array([np.eye(3)[strong], [*mix / thetas, mix @ thetas / 2]])

    # A path is undecided for long only if it stays halfway between two neighbouring worlds.
    halfway = (drifts[[0, 0, 3, 3]] + drifts[[1, 2, 1, 2]]) / 2
    margin, slopes = SURE[2] - math.log(chance), abs(mix * thetas)
    own = slopes[1 - strong]
    window = Window(
        margin / own + STEP_MARGIN * math.sqrt(operator.clock.interval),
        1 / np.clip(slopes[strong], own, STEEPEST * own),
        (halfway.min(), halfway.max()),
    )
    axes = operator.axes[strong], Process(1.0, drifts, np.zeros(len(drifts)))
    hidden = Hidden(
        Operator(axes, clock=operator.clock),
        variants=np.column_stack([worlds[:, strong], np.arange(len(worlds))]),
        slopes=np.column_stack([worlds[:, strong], drifts]),
        rates=-(drifts**2) / 2,
        windows=(Window(margin), window),
        negligible=NEGLIGIBLE * chance,
    )
    return hidden, coordinates
