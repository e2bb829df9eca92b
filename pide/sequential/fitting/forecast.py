"""The forecast of a series from its earlier rows, with as few terms as will do."""

import math
from dataclasses import dataclass, replace

import numpy as np

from pide.numerics import Array
from pide.sequential.filtering import residuals
from pide.sequential.memory import Memory

MOST_ROWS = 20_000  # of a longer history, the last are enough
SHORT = 100
SHORT_LAGS = 8
WINDOWS = (3, 8, 24, 72, 216, 648)
ROWS_PER_TERM = 10  # and rows per row of a window
MOST_TERMS = 20
LONGEST_SEASON, SEASONS = 2100, 3  # a history must hold this many seasons
SEASONAL_LAGS, USED_SEASONS, FEW_ROWS = 16, 4, 50
FULL_RETURN = 0.93  # of the highest peak of the autocorrelations, for a lag to be a season
SEASON_SIGNIFICANCE = 4.5  # standard errors of an autocorrelation
SEASON_GAIN = 0.04  # of the surprises' variance
OUTLIER = 5.0  # spreads, past which a value is pulled in before the fit
EXTRA_PENALTY = 2.0  # beyond Schwarz's, as each term is the best of several


@dataclass(frozen=True)
class Forecast:
    """A ``memory`` with no volatility, and the standard error of its persistence."""

    memory: Memory
    persistence_error: float = 0.0


def fit_forecast(x: Array, drifting: bool) -> Forecast:
    """The weights of a ``drifting`` series add up to 1, so the forecast follows it anywhere."""
    level = _level(x, drifting)
    deviations = (x - level.mean - level.trend * np.arange(len(x)))[-MOST_ROWS:]
    if not drifting:
        deviations = _pulled_in(deviations)
    lags = list(range(1, min(SHORT_LAGS, len(deviations) // ROWS_PER_TERM + 1) + 1))
    found, surprises = _regress(level, deviations, lags, drifting)
    if seasonal := _seasonal_lags(deviations, surprises):
        longer, left = _regress(level, deviations, sorted({*lags, *seasonal}), drifting)
        # Long lags cost rows at every start, and repeat old changes, so they must gain much.
        gain = 1 - left.var() / surprises[-len(left) :].var()
        if gain > max(SEASON_GAIN, 2 * SEASON_SIGNIFICANCE**2 / len(left)):
            return Forecast(longer.memory)  # the least error in a cycle's weights would explode
    if len(x) < SHORT and found.memory.persistence < 0:  # by chance, and it would magnify errors
        return Forecast(level)
    return found


def spread_of(x: Array) -> float:
    """A standard deviation that a few wild values leave alone."""
    low, high = np.quantile(x, [0.025, 0.975])
    return float(x.clip(low, high).std() / 0.955 or x.std())


def resolution_of(x: Array) -> float:
    """The step of a coarse instrument: the widest gap among the usual values. Else 0."""
    ordered, ends = np.sort(x), len(x) // 40
    gaps = np.diff(ordered[ends : len(x) - ends])
    # Where readings are coarse, nearly all neighbours are alike.
    widest = float(gaps.max(initial=0))
    return widest if np.mean(gaps < 0.02 * widest) > 0.75 and widest > spread_of(x) else 0.0


def _level(x: Array, drifting: bool) -> Memory:
    if not drifting:
        return Memory(mean=float(x.clip(*_reach(x)).mean()))
    ends = max(len(x) // 20, 1)
    trend = float(x[-ends:].mean() - x[:ends].mean()) / (len(x) - ends)
    return Memory(mean=float(x[:ends].mean()), trend=trend)


def _reach(x: Array) -> tuple[float, float]:
    centre, reach = float(np.median(x)), OUTLIER * spread_of(x)
    return centre - reach, centre + reach


def _pulled_in(x: Array) -> Array:
    return x.clip(*_reach(x))


def _seasonal_lags(deviations: Array, surprises: Array) -> list[int]:
    """The long lags that may help, if the surprises still repeat at any."""
    longest = min(len(deviations) // SEASONS, LONGEST_SEASON)
    # Clipped, or two wild values would pass for a season.
    left = _autocorrelations(surprises.clip(*np.quantile(surprises, [0.05, 0.95])), longest)
    if abs(left).max(initial=0) * math.sqrt(len(surprises)) < SEASON_SIGNIFICANCE:
        return []
    own = _autocorrelations(deviations, longest) / (1 - np.arange(longest) / len(deviations))
    peaks = 1 + np.flatnonzero((own[1:-1] > own[:-2]) & (own[1:-1] >= own[2:]))
    if len(peaks) and own[peaks].max() > 0:
        # A run is blind until its longest lag has passed, so a few seasons must do.
        season = 1 + peaks[(own[peaks] >= FULL_RETURN * own[peaks].max()).argmax()]
        longest = min(longest, max(USED_SEASONS * season + 1, FEW_ROWS))
        peaks = peaks[peaks < longest]
    best = [*peaks[np.argsort(-own[peaks])][:SEASONAL_LAGS]]
    best += [*np.argsort(-abs(left[:longest]))[:SEASONAL_LAGS]]
    return [lag for k in best for lag in (int(k) + 1, int(k) + 2) if lag <= longest]


def _autocorrelations(x: Array, longest: int) -> Array:
    """At lags 1 to ``longest``."""
    size = 2 ** math.ceil(math.log2(len(x) + longest))
    sums = np.fft.irfft(abs(np.fft.rfft(x - x.mean(), size)) ** 2, size)
    return sums[1 : longest + 1] / (sums[0] or 1.0)


def _regress(level: Memory, x: Array, lags: list[int], drifting: bool) -> tuple[Forecast, Array]:
    """The best forecast from these lags and the windows, and its surprises."""
    windows = [window for window in WINDOWS if window * ROWS_PER_TERM <= max(len(x), 30)]
    first = max(lags)
    columns = [x[first - lag : len(x) - lag] for lag in lags]
    for window in windows:
        alone = Memory(mean=0.0, windows=[window], window_weights=[1.0])
        columns.append((x - residuals(alone, x))[first:])
    terms, target = np.array(columns), x[first:]
    anchor = int(((terms - target) ** 2).sum(axis=1).argmin())
    if drifting:
        terms, target = terms - terms[anchor], target - terms[anchor]
    # Rows of large surprises count for less, or else a burst of volatility passes for memory.
    root = _row_weights(target)
    terms, target = terms * root, target * root
    chosen = _chosen(terms, target)
    inverse = np.linalg.pinv(terms[chosen] @ terms[chosen].T)
    weights = np.zeros(len(terms))
    weights[chosen] = inverse @ (terms[chosen] @ target)
    surprises = target - weights @ terms
    error = 0.0 if drifting else math.sqrt(max(surprises.var() * inverse.sum(), 0))
    if drifting:
        weights[anchor] = 1 - weights.sum()
    by_lag = {lag: w for lag, w in zip(lags, weights.tolist(), strict=False) if w}
    by_window = {k: w for k, w in zip(windows, weights[len(lags) :].tolist(), strict=True) if w}
    memory = replace(
        level,
        lags=list(by_lag),
        lag_weights=list(by_lag.values()),
        windows=list(by_window),
        window_weights=list(by_window.values()),
    )
    return Forecast(memory, error), surprises


def _row_weights(target: Array) -> Array:
    """One over the root of the squared moves of the rows just before."""
    squares = np.diff(target, prepend=target[0]) ** 2
    recent = np.convolve(squares, np.ones(20) / 20)[: len(target) - 1]
    return 1 / np.sqrt(np.maximum(np.append(0, recent) / (squares.mean() or 1.0), 1))


def _chosen(terms: Array, target: Array) -> list[int]:
    """Add the term that helps most for as long as it earns its penalty."""
    rows = len(target)
    gram, moments, left = terms @ terms.T, terms @ target, float(target @ target)
    least, floor = 1e-9 * gram.diagonal(), 1e-18 * left
    chosen: list[int] = []
    while len(chosen) < min(MOST_TERMS, rows // ROWS_PER_TERM) and left > floor:
        usable = gram.diagonal() > least
        gains = np.where(usable, moments**2 / np.where(usable, gram.diagonal(), 1), 0)
        best = int(gains.argmax())
        penalty = math.log(rows) + EXTRA_PENALTY * math.log10(len(terms))
        if gains[best] < -left * math.expm1(-penalty / rows):
            break
        chosen.append(best)
        left -= gains[best]
        along = gram[best] / gram[best, best]
        moments, gram = moments - along * moments[best], gram - np.outer(along, gram[best])
    return chosen
