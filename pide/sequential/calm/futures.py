"""Calm data to come, drawn from the many laws that the calm period leaves possible.

Each stretch of rows has a law of its own: the residuals' shares come from a Dirichlet process
around the calm ones, and the forecast's weights are off by their standard error. The sensor's
filter, which knows none of this, then turns the rows into residuals as it would real ones.
"""

import math
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from pide.numerics import Array
from pide.numerics.compiling import compiler
from pide.sequential import filtering as f
from pide.sequential.calm_period import Calm
from pide.sequential.memory import Memory

STRETCH = 1000  # rows with one law
TRUE_CLIP = 25.0  # as `filtering.CLIP`, for the volatility of the data themselves
MOST_DEVIATION = 1e4  # spreads, past which a forecast that explodes starts again
NEAREST_UNIT_ROOT = 0.5  # the share of the way there that a persistence's error may go
BURST_ERROR, MOST_BURST_ERROR = 18.0, 0.8  # over √rows: the error of the log of a GARCH's memory
# A few rows also leave the tails open, which no reweighing of them shows. So the log of the spread
# is in doubt by this much over the number of rows.
SHORT_ROWS = 3.5
GUIDES = 256


def residuals(calm: Calm, memory: Memory | None, rows: int, rng: np.random.Generator) -> Array:
    """About this many ``rows`` of what a sensor's hypotheses will weigh in calm times."""
    stretches = math.ceil(rows / STRETCH)
    shares = rng.standard_gamma(calm.rows * _wandering(calm, stretches, rng))
    below = shares.cumsum(axis=1)
    below /= below[:, -1:]
    out = rng.random((stretches, STRETCH))
    _look_up(below, np.array(calm.values, float), out)
    if memory is None:
        return out.ravel()
    truth = replace(memory, volatility=calm.volatility, ceiling=calm.ceiling)
    settings, states = f.packed([memory, truth])
    settings[1, f.MOST_SQUARE] = TRUE_CLIP
    room = NEAREST_UNIT_ROOT * max(1 - memory.persistence, 0)
    errors = np.minimum(calm.persistence_error * rng.standard_normal(stretches), room)
    recursions = _recursions(calm, stretches, rng)
    _pass_through(settings, states, errors, recursions, out)
    return out.ravel()


def _wandering(calm: Calm, stretches: int, rng: np.random.Generator) -> Array:
    """[stretch, value]: the shares, once the normal scores behind them have shifted and widened."""
    shares = np.array(calm.shares)
    middles = (shares.cumsum() - shares / 2) / shares.sum()
    scores = np.array(list(map(NormalDist().inv_cdf, middles.clip(1e-12, 1 - 1e-12))))
    shifts, logs = rng.standard_normal((2, stretches, 1))
    moved = (scores - calm.wander * shifts) / np.exp(logs * SHORT_ROWS / calm.rows)
    shares = shares * np.exp((scores**2 - moved**2) / 2)
    return shares / shares.sum(axis=1, keepdims=True)


def _recursions(calm: Calm, stretches: int, rng: np.random.Generator) -> Array:
    """[stretch, base or reaction or decay]: more or less given to bursts, about the same mean."""
    base, reaction, decay = calm.volatility or (1.0, 0.0, 0.0)
    error = min(BURST_ERROR / math.sqrt(calm.rows), MOST_BURST_ERROR)
    faster, stronger = np.exp(error * rng.standard_normal((2, stretches)))
    forgetting, reactions = (1 - reaction - decay) * faster, reaction * np.sqrt(stronger)
    return np.column_stack([base * faster, reactions, (1 - forgetting - reactions).clip(0, 0.999)])


@compiler(error_model="numpy", nogil=True)
def _look_up(below: Array, values: Array, chances: Array) -> None:
    """Replace each of chances[stretch, row] by the value that has it ``below``."""
    guide = np.empty(GUIDES, np.int64)
    for stretch in range(len(chances)):
        cell = 0
        for i in range(GUIDES):
            while below[stretch, cell] < i / GUIDES:
                cell += 1
            guide[i] = cell
        for row in range(chances.shape[1]):
            chance = chances[stretch, row]
            cell = guide[int(chance * GUIDES)]
            while below[stretch, cell] < chance:
                cell += 1
            chances[stretch, row] = values[cell]


@compiler(error_model="numpy", nogil=True, _nrt=False)
def _pass_through(
    settings: Array, states: Array, errors: Array, recursions: Array, out: Array
) -> None:
    """Turn the true residuals out[stretch, row] into those that the sensor's filter finds."""
    watcher, truth, state, true_state = settings[0], settings[1], states[0], states[1]
    terms, reach = int(watcher[f.LAGS] + watcher[f.WINDOWS]), MOST_DEVIATION * watcher[f.SPREAD]
    for stretch in range(len(out)):
        for i in range(3):
            truth[f.BASE + i] = recursions[stretch, i]
        if terms:  # the error goes to the slowest term
            last = f.FIRST_TERM + 2 * terms - 1
            truth[last] = watcher[last] + errors[stretch]
        for row in range(out.shape[1]):
            surprise = out[stretch, row] - truth[f.MEAN]
            if truth[f.REACTION]:
                surprise *= math.sqrt(true_state[f.VARIANCE])
                f.move_variance(truth, true_state, surprise)
                true_state[f.VARIANCE] = min(true_state[f.VARIANCE], truth[f.CEILING] ** 2)
            if terms:
                deviation = f.forecast(truth, state) + surprise
                surprise = deviation - f.forecast(watcher, state)
                if abs(deviation) > reach:
                    for i in range(f.FIRST_AVERAGE, len(state)):
                        state[i] = 0.0
                else:
                    f.move_forecast(watcher, state, deviation)
            out[stretch, row] = f.residual_of(watcher, state, surprise)
            if watcher[f.REACTION]:
                f.move_variance(watcher, state, surprise)
