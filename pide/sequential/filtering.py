"""A sensor's `Memory` as compiled loops over two flat arrays: its settings and its state."""

import math
from collections.abc import Sequence

import numpy as np

from pide.numerics import Array
from pide.numerics.lookup import inlined, threaded
from pide.sequential.memory import SCORES, Memory

# One squared surprise counts as at most this many variances, so that a change cannot hide at once.
CLIP = 4.0

# The settings. Then come the scores, and a depth and a weight for each lag and each window.
ACTIVE, MEAN, TREND, SPREAD, BASE, REACTION, DECAY, CEILING, MOST_SQUARE = range(9)
LAGS, WINDOWS, DEPTH, SCORED, FIRST_SCORE = range(9, 14)
FIRST_TERM = FIRST_SCORE + len(SCORES)
# The state. Then come the windows' averages, and a ring of the latest deviations.
SEEN, VARIANCE, PLACE, FIRST_AVERAGE = range(4)

_LEAST_SCORE, _SCORE_STEP = SCORES[0], SCORES[1] - SCORES[0]


def packed(memories: Sequence[Memory | None]) -> tuple[Array, Array]:
    """The settings and the states at the start, as [sensor, :]. Zeros stand for no filter."""
    rows = [_settings(memory) if memory else [0.0] * FIRST_TERM for memory in memories]
    settings = np.zeros((len(rows), max(map(len, rows))))
    for out, row in zip(settings, rows, strict=True):
        out[: len(row)] = row
    width = FIRST_AVERAGE + int((settings[:, WINDOWS] + settings[:, DEPTH]).max())
    states = np.zeros((len(rows), width))
    states[:, VARIANCE] = 1.0
    return settings, states


def _settings(memory: Memory) -> list[float]:
    volatility = memory.volatility or (1.0, 0.0, 0.0)
    row = [1.0, memory.mean, memory.trend, memory.spread, *volatility, memory.ceiling, CLIP]
    row += [len(memory.lags), len(memory.windows), max(memory.lags, default=0)]
    row += [bool(memory.scores), *(memory.scores or SCORES)]
    depths = [*memory.lags, *memory.windows]
    for term in zip(depths, [*memory.lag_weights, *memory.window_weights], strict=True):
        row += term
    return row


@inlined
def forecast(settings: Array, state: Array) -> float:
    """Of the next row's deviation."""
    lags, windows = int(settings[LAGS]), int(settings[WINDOWS])
    total = 0.0
    for i in range(lags):
        place = int(state[PLACE] - settings[FIRST_TERM + 2 * i])
        if place < 0:
            place += int(settings[DEPTH])
        total += settings[FIRST_TERM + 2 * i + 1] * state[FIRST_AVERAGE + windows + place]
    for i in range(windows):
        total += settings[FIRST_TERM + 2 * (lags + i) + 1] * state[FIRST_AVERAGE + i]
    return total


@inlined
def _deviation(settings: Array, state: Array, x: float, span: float) -> float:
    if span == 1:
        return x - settings[MEAN] - settings[TREND] * state[SEEN]
    return (x - span * (settings[MEAN] + settings[TREND] * state[SEEN])) / math.sqrt(span)


@inlined
def _is_warm(settings: Array, state: Array) -> bool:
    return state[SEEN] >= max(settings[DEPTH], min(settings[WINDOWS], 1.0))


@inlined
def _score(settings: Array, z: float) -> float:
    cell = 0
    for i in range(1, len(SCORES) - 1):
        cell += z > settings[FIRST_SCORE + i]
    low, high = settings[FIRST_SCORE + cell], settings[FIRST_SCORE + cell + 1]
    share = min(max((z - low) / (high - low), 0.0), 1.0)
    return _LEAST_SCORE + _SCORE_STEP * (cell + share)


@inlined
def residual_of(settings: Array, state: Array, surprise: float) -> float:
    """What the hypotheses weigh of a row that lies this far from its forecast."""
    z = settings[MEAN] + surprise / min(math.sqrt(state[VARIANCE]), settings[CEILING])
    return _score(settings, z) if settings[SCORED] else z


@inlined
def residual(settings: Array, state: Array, x: float, span: float) -> float:
    """Of an increment over ``span`` intervals, as of one. NaN while the forecast lacks its rows."""
    if not settings[ACTIVE]:
        return x
    if not (_is_warm(settings, state) and math.isfinite(x)):
        return np.nan
    surprise = _deviation(settings, state, x, span) - forecast(settings, state)
    return residual_of(settings, state, surprise)


@inlined
def move_variance(settings: Array, state: Array, surprise: float) -> None:
    variance = state[VARIANCE]
    square = min((surprise / settings[SPREAD]) ** 2, settings[MOST_SQUARE] * variance)
    state[VARIANCE] = settings[BASE] + settings[REACTION] * square + settings[DECAY] * variance


@inlined
def move_forecast(settings: Array, state: Array, deviation: float) -> None:
    lags, windows = int(settings[LAGS]), int(settings[WINDOWS])
    state[SEEN] += 1
    for i in range(windows):  # a plain mean, until the window is full
        rows = min(state[SEEN], settings[FIRST_TERM + 2 * (lags + i)])
        state[FIRST_AVERAGE + i] += (deviation - state[FIRST_AVERAGE + i]) / rows
    if lags:
        state[FIRST_AVERAGE + windows + int(state[PLACE])] = deviation
        state[PLACE] = state[PLACE] + 1 if state[PLACE] + 1 < settings[DEPTH] else 0.0


@inlined
def remember(settings: Array, state: Array, x: float, span: float) -> None:
    """Move the ``state`` on by one row."""
    if settings[ACTIVE] and math.isfinite(x):
        deviation = _deviation(settings, state, x, span)
        if settings[REACTION] and _is_warm(settings, state):
            move_variance(settings, state, deviation - forecast(settings, state))
        move_forecast(settings, state, deviation)


@threaded
def _filter(settings: Array, state: Array, x: Array, spans: Array, out: Array) -> None:
    for row in range(len(x)):
        span = spans[row] if len(spans) else 1.0
        out[row] = residual(settings, state, x[row], span)
        remember(settings, state, x[row], span)


def filtered(settings: Array, state: Array, x: Array, spans: Array | None = None) -> Array:
    """The `residual` of each increment in turn. The ``state`` moves on."""
    spans = np.empty(0) if spans is None else np.array(spans, float)
    _filter(settings, state, np.array(x, float), spans, out := np.empty(len(x)))
    return out


def residuals(memory: Memory | None, x: Array, spans: Array | None = None) -> Array:
    """`filtered`, from a fresh start."""
    if memory is None:
        return x
    settings, states = packed([memory])
    return filtered(settings[0], states[0], x, spans)


def is_sound(settings: Array, state: Array) -> bool:
    """Whether a saved ``state`` is one that the loops may index by."""
    place_is_known = 0 <= state[PLACE] < max(settings[DEPTH], 1)
    return bool(np.isfinite(state).all() and place_is_known and state[VARIANCE] > 0)


def unfiltered(memory: Memory | None, z: Array) -> Array:
    """Increments whose residuals are ``z``, for made-up data."""
    if memory is None:
        return z
    settings, states = packed([memory])
    x = np.interp(z, SCORES, memory.scores) if memory.scores else np.array(z, float)
    _unfilter(settings[0], states[0], x)
    return x


@threaded
def _unfilter(settings: Array, state: Array, x: Array) -> None:
    for row in range(len(x)):
        surprise = (x[row] - settings[MEAN]) * min(math.sqrt(state[VARIANCE]), settings[CEILING])
        level = settings[MEAN] + settings[TREND] * state[SEEN]
        x[row] = level + forecast(settings, state) + surprise
        remember(settings, state, x[row], 1.0)
