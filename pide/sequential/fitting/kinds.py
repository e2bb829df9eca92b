"""What a column of calm data is: a level, a price or a count; and whether it stays in place."""

import math
from typing import Literal

import numpy as np

from pide.numerics import Array
from pide.sequential.fitting.forecast import spread_of

type Kind = Literal["level", "price", "count"]

POISSON_LIKE = (0.4, 3.0)  # of variance over mean
MOST_DISPERSION, MOST_COUNT = 30.0, 500.0  # past these a count is as well taken for a level
BLOCKS, FEWEST_IN_BLOCK = 20, 4
WANDERING_BLOCKS = 0.6  # von Neumann's ratio is 2 ± 0.42 for twenty independent means
PRICE_LAG, PRICE_LIKE = 10, (0.35, 3.0)  # a variance ratio, which is 1 for a random walk
STEADY_TREND = 0.3  # of the moves' spread; no price gains so much a row for long


def kind_of(values: Array) -> Kind:
    if values.min() > 0 and _is_price(np.log(values)):
        return "price"
    return "count" if _is_count(values) else "level"


def drift_of(x: Array) -> str | None:
    """In what way a series fails to stay in place, if it does."""
    x = x.clip(*np.quantile(x, [0.01, 0.99]))
    blocks = np.array_split(x, max(min(BLOCKS, len(x) // FEWEST_IN_BLOCK), 1))
    means = np.array([block.mean() for block in blocks])
    limit = 2 - (2 - WANDERING_BLOCKS) * math.sqrt(BLOCKS / len(means))
    if not (_walks(x) or _von_neumann(means) < limit):
        return None
    steadily = abs(np.corrcoef(means, np.arange(len(means)))[0, 1]) > 0.9 if len(means) > 2 else 0
    if steadily:
        way = "rises" if means[-1] > means[0] else "falls"
        return f"its level {way} from {means[0]:.4g} to {means[-1]:.4g}"
    return f"its level wanders between {means.min():.4g} and {means.max():.4g}"


def _von_neumann(x: Array) -> float:
    """The mean squared move over the variance: about 2 with no memory, and 0 with a long one."""
    return float(np.mean(np.diff(x) ** 2) / x.var(ddof=1)) if len(x) > 2 and np.ptp(x) else 2.0


def _walks(x: Array) -> bool:
    """Whether the series strays as far, beside its moves, as a random walk does."""
    # Nearly every walk is below the first two, and one short series of noise in 100 below the last.
    root = math.sqrt(len(x))
    if _von_neumann(x) >= min(60 / len(x), 4.5 / root, 2 - 4.5 / root):
        return False
    # A smooth cycle also has small moves, but it keeps coming back.
    reach = len(x) // 4
    return all(_mean_square_move(x, lag) > 0.05 * x.var() for lag in _later_lags(reach, x))


def _later_lags(reach: int, x: Array) -> list[int]:
    """The lag at which the series first comes back to itself, if it goes far before that."""
    centred = x - x.mean()
    size = 2 ** math.ceil(math.log2(2 * len(x)))
    sums = np.fft.irfft(abs(np.fft.rfft(centred, size)) ** 2, size)[: reach + 1]
    if not len(away := np.flatnonzero(sums < 0)):
        return []
    return [int(away[0] + sums[away[0] :].argmax())]


def _mean_square_move(x: Array, lag: int) -> float:
    return float(np.mean((x[lag:] - x[:-lag]) ** 2))


def _is_price(logs: Array) -> bool:
    if len(logs) < 4 or not _walks(logs):
        return False
    moves = np.diff(logs)
    if abs(moves.mean()) > (STEADY_TREND + 2 / math.sqrt(len(moves))) * spread_of(moves):
        return False
    lag = max(min(PRICE_LAG, len(logs) // 10), 1)
    ratio = (logs[lag:] - logs[:-lag]).var() / (lag * moves.var())
    return bool(PRICE_LIKE[0] < ratio < PRICE_LIKE[1])


def _is_count(values: Array) -> bool:
    mean = values.mean()
    if values.min() < 0 or (values != values.round()).any() or mean > MOST_COUNT:
        return False
    dispersion = values.var() / mean if mean else 1.0
    if dispersion < POISSON_LIKE[0] or dispersion > MOST_DISPERSION:
        return False
    return bool(dispersion <= POISSON_LIKE[1] or values.min() <= mean / 2)
