"""Volatility that moves: a GARCH(1,1) recursion, fitted with Student's t."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np

from pide.numerics import Array
from pide.numerics.kernels import compiled

MOST_ROWS = 20_000
FEWEST_ROWS = 100
LEAST_FREEDOM, NEARLY_NORMAL = 2.5, 100.0
STARTS = tuple(product((0.04, 0.12), (0.8, 0.95, 0.99)))  # reaction, and reaction + decay
LEAST_STEP, LEAST_RISE = 0.06, 0.02
LONGEST_MEMORY = 0.25  # of the history


@dataclass(frozen=True)
class Volatility:
    """``recursion`` is as in `Memory`. ``gain`` is in log-likelihood, over a constant variance."""

    recursion: tuple[float, float, float]
    gain: float


def fit_volatility(surprises: Array, clip: float) -> Volatility:
    """For ``surprises`` in units of their spread, whose squares count up to ``clip`` variances."""
    squares = surprises[-MOST_ROWS:] ** 2

    def likelihood(level: float, reaction: float, decay: float, tail: float) -> float:
        freedom = LEAST_FREEDOM + min(math.exp(tail), 60)
        return _log_likelihood(squares, level, reaction, decay, freedom, clip)

    def recursion(x: Array) -> tuple[float, float, float]:
        level, reaction, forgetting = np.exp(x[:3]).tolist()
        forgetting = max(forgetting, 1 / (LONGEST_MEMORY * len(squares)))
        # A clipped square has a mean below 1, which the decay makes up for.
        decay = min(max(1 - forgetting - 0.8 * reaction, 0.0), 0.999)
        return level * forgetting, reaction, decay

    def moving(x: Array) -> float:
        return likelihood(*recursion(x), x[3])

    still = np.array([0.0, 1.0]), np.array([[0.3, 0], [0, 1], [0.3, -1]])
    (level, tail), constant = _climb(lambda x: likelihood(math.exp(x[0]), 0, 0, x[1]), *still)
    starts = [np.array([level, math.log(a), math.log(1 - p), tail]) for a, p in STARTS]
    x, best = _climb(moving, max(starts, key=moving), np.vstack([np.eye(4), [0, 1, 1, 0]]))
    return Volatility(recursion(x), best - constant)


def _climb(height: Callable[[Array], float], x: Array, ways: Array) -> tuple[Array, float]:
    """A compass search: the likelihood has kinks, and a rough top will do."""
    best, step = height(x), 0.5
    while step > LEAST_STEP:
        before = best
        for move in step * np.vstack([ways, -ways]):
            if (own := height(x + move)) > best + LEAST_RISE:
                x, best = x + move, own
        if best == before:
            step /= 2
    return x, best


def fit_variance(surprises: Array, clip: float) -> tuple[float, float, float]:
    """The recursion whose variances are right on average: by the normal likelihood, at the data's
    own mean square. It is the one to draw data from, as it neither explodes nor fades."""
    squares = surprises[-MOST_ROWS:] ** 2
    mean = float(np.minimum(squares, clip * squares.mean()).mean())

    def recursion(x: Array) -> tuple[float, float, float]:
        reaction, forgetting = np.exp(x).clip(max=0.5).tolist()
        forgetting = max(forgetting, 1 / (LONGEST_MEMORY * len(squares)))
        return mean * forgetting, reaction, 1 - forgetting - reaction

    def height(x: Array) -> float:
        return _log_likelihood(squares, *recursion(x), NEARLY_NORMAL, clip)

    start = max((np.log([a, 1 - p]) for a, p in STARTS), key=height)
    return recursion(_climb(height, start, np.array([[1, 0], [0, 1], [1, 1]]))[0])


@compiled
def _log_likelihood(
    squares: Array, base: float, reaction: float, decay: float, freedom: float, clip: float
) -> float:
    variance = 1.0 if reaction else base
    total, variances, tails = 0.0, 1.0, 1.0
    for row in range(len(squares)):
        variances *= variance
        tails *= 1 + squares[row] / ((freedom - 2) * variance)
        if row % 8 == 7 or row == len(squares) - 1:  # one logarithm serves several rows
            total -= math.log(variances) / 2 + (freedom + 1) / 2 * math.log(tails)
            variances = tails = 1.0
        variance = base + reaction * min(squares[row], clip * variance) + decay * variance
    each = math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2) - math.log(freedom - 2) / 2
    return total + len(squares) * each


@compiled
def variances(surprises: Array, base: float, reaction: float, decay: float, clip: float) -> Array:
    """Each row's variance, given the rows before."""
    out, variance = np.empty(len(surprises)), 1.0
    for row in range(len(surprises)):
        out[row] = variance
        variance = base + reaction * min(surprises[row] ** 2, clip * variance) + decay * variance
    return out
