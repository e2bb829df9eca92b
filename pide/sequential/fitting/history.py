"""From a calm history of increments to its memory, its residuals and what it leaves unknown."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pide.errors import InputError
from pide.numerics import Array
from pide.sequential.calm.futures import TRUE_CLIP
from pide.sequential.calm_period import Calm
from pide.sequential.filtering import CLIP, residuals
from pide.sequential.fitting import shape, volatility
from pide.sequential.fitting.forecast import SHORT_LAGS, fit_forecast, resolution_of, spread_of
from pide.sequential.memory import Memory

# Large surprises either grow with the volatility, and then feed bursts far above any yet seen, or
# are jumps of a size of their own. For each: the share of calm rows whose volatility is taken out
# in full, and how far above its calm peak volatility may yet go.
CEILING, HEADROOM = 0.98, 1.8
JUMPY_CEILING, JUMPY_HEADROOM = 0.88, 0.88
LARGE, JUMPY = 0.96, 2.0  # a share of the residuals, and standard errors
BLOCKS, FEWEST_IN_BLOCK = 8, 10
UNSTEADY = 2.3  # the variance of the blocks' means over that of chance, at the 2.5% point
# An instrument whose step is wider than its noise hides slow shifts of a part of that step, which
# change how often it shows each value. Such shifts are taken to be calm.
COARSE_WANDER = 0.24
FLATTERY = 4.0  # rows' worth for each term: 1 for its fit, and the rest for its choice among many
CYCLE_WANDER = 0.05  # a few seasons forecast a cycle short of its full swing
LEAST_GAIN = 5.0  # in log-likelihood, for volatility to count as moving


@dataclass(frozen=True)
class Remembered:
    """``residuals`` are in the data's units, and NaN in the rows that the forecast starts from."""

    memory: Memory
    calm: Calm
    residuals: Array

    @property
    def is_plain(self) -> bool:
        """Whether the increments were found to be independent as they are."""
        return not (self.memory.lags or self.memory.windows or self.memory.volatility)

    @property
    def known(self) -> Array:
        return self.residuals[~np.isnan(self.residuals)]


def remembered(x: Array, drifting: bool, counts: bool) -> Remembered:
    """For increments ``x`` of one interval each."""
    found = fit_forecast(x, drifting)
    memory, is_coarse = found.memory, bool(resolution_of(x))
    surprises = residuals(memory, x) - memory.mean
    surprises = surprises[~np.isnan(surprises)]
    counts = counts and not (memory.lags or memory.windows)
    if not (counts or np.ptp(surprises)):
        raise InputError("each row follows exactly from earlier ones, so there is no noise to fit")
    memory = replace(memory, spread=spread_of(surprises) or 1.0)
    headroom = 1.0
    if len(surprises) >= volatility.FEWEST_ROWS and not (counts or is_coarse):
        memory, headroom = _with_volatility(memory, surprises)
    recursion: tuple[float, ...] = ()
    spreads = np.ones(1)
    if memory.volatility:
        scaled = surprises / memory.spread
        recursion = volatility.fit_variance(scaled, TRUE_CLIP)
        spreads = np.sqrt(volatility.variances(scaled, *recursion, TRUE_CLIP))
    # A forecast does better on the rows that its terms were chosen and fitted on.
    flattery = 1 + FLATTERY * (len(memory.lags) + len(memory.windows)) / len(surprises)
    true_residuals = x if counts else memory.mean + flattery * surprises / spreads
    values, shares = shape.table(true_residuals, counts)
    # A forecast takes up a part of any slow shift.
    unseen = min(max(1 - memory.persistence, 0.6), 1.25) if is_coarse and not counts else 0
    wander = math.hypot(_wander(surprises / spreads), COARSE_WANDER * unseen)
    if max(memory.lags, default=0) > SHORT_LAGS:
        wander = max(wander, CYCLE_WANDER)
    calm = Calm(
        rows=len(surprises),
        values=values.tolist(),
        shares=[float(f"{share:.5g}") for share in shares],
        wander=wander,
        persistence_error=found.persistence_error,
        volatility=recursion,
        ceiling=headroom * float(spreads.max()),
    )
    return Remembered(memory, calm, x if counts else residuals(memory, x))


def _with_volatility(memory: Memory, surprises: Array) -> tuple[Memory, float]:
    """If it moves; and its headroom. Residuals keep their spread, so a tilt keeps its meaning."""
    scaled = surprises / memory.spread
    found = volatility.fit_volatility(scaled, CLIP)
    if found.gain <= LEAST_GAIN:
        return memory, 1.0
    spreads = np.sqrt(volatility.variances(scaled, *found.recursion, CLIP))
    is_jumpy = _has_own_jumps(scaled / spreads, spreads)
    ceiling = float(np.quantile(spreads, JUMPY_CEILING if is_jumpy else CEILING))
    unit = 1 / spread_of(scaled / np.minimum(spreads, ceiling))
    base, reaction, decay = found.recursion
    recursion = base / unit**2, reaction, decay
    keys: dict[str, Any] = {"spread": memory.spread * unit, "ceiling": ceiling / unit}
    return replace(memory, volatility=recursion, **keys), JUMPY_HEADROOM if is_jumpy else HEADROOM


def _has_own_jumps(residuals: Array, spreads: Array) -> bool:
    """Whether the large residuals keep to one side, and are no likelier when volatility is high."""
    residuals = residuals - np.median(residuals)
    large = abs(residuals) > np.quantile(abs(residuals), LARGE)
    root = math.sqrt(max(large.sum(), 1))
    one_sided = abs(np.sign(residuals[large]).sum()) / root
    stormy = np.sign(spreads[large] - np.median(spreads)).sum() / root
    return bool(one_sided > JUMPY and stormy < JUMPY / 4)


def _wander(surprises: Array) -> float:
    """How much more the means of long blocks differ than chance allows, in the rows' spreads."""
    rows = len(surprises) // BLOCKS
    clipped = surprises.clip(*np.quantile(surprises, [0.005, 0.995]))
    if rows < FEWEST_IN_BLOCK or not np.ptp(clipped):
        return 0.0
    means = clipped[: BLOCKS * rows].reshape(BLOCKS, rows).mean(axis=1)
    ratio = float(rows * means.var(ddof=1) / clipped.var())
    return math.sqrt((ratio - 1) / rows) if ratio > UNSTEADY else 0.0
