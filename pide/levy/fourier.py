"""The log density of an increment with noise, at many points at once, by tilted FFTs.

A fit tries hundreds of laws, and `Increment` would take most of its time. One FFT gives the bulk
of a density. Each further one is of the density times e^{tilt·y}, which lifts a stretch of a tail
out of the rounding. `Increment` still takes any point that they miss.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy import fft

from pide.levy.increment import Increment
from pide.levy.law import JumpLaw, Sum
from pide.levy.process import LevyProcess
from pide.numerics import Array

MAX_POINTS = 2**18
MAX_TILTS = 8
_SPACING = 0.125  # in standard deviations of the noise
_LEAST = 1e-8  # of a tilted density's peak, above which it has about eight digits
_ROUGH = 1e-5  # the largest leading coefficient of a local quintic, and about its error
# Tilts, as shares of the largest. They crowd towards it, as it may be near a singularity.
_LADDER = np.concatenate([[1, 0.97, 0.92], 0.8 ** np.arange(1, 30), 1e-3 * 0.6 ** np.arange(23)])
_OFFSETS = np.arange(-2, 4)
_TO_POWERS = np.linalg.inv(np.vander(_OFFSETS))


def jump_cumulant(laws: Sequence[JumpLaw], s: Array) -> Array:
    """log E e^{s·y} of one unit of time's jumps, for y measured as in `Increment`."""
    total = np.zeros(s.shape, complex)
    for law in laws:
        part = law.transform(s.astype(complex, copy=False))
        total += part if law.infinite_activity else np.exp(part) - law.total_rate
    return total


def log_density(
    sigma: float,
    laws: Sequence[JumpLaw],
    y: Array,
    will_do: Callable[[Array], bool] | None = None,
    time: float = 1.0,
) -> Array:
    """At y from the origin, for noise of deviation ``sigma`` and the jumps of this much ``time``.

    Missed points first get an upper bound, which stands if the values ``will_do`` as they are.
    """
    if not laws:
        return -((y / sigma) ** 2) / 2 - math.log(sigma * math.sqrt(2 * math.pi))
    with np.errstate(all="ignore"):
        found, missed = _by_tilts(sigma, laws, time, y)
    if len(missed) and not (will_do and np.isfinite(found).all() and will_do(found)):
        process = LevyProcess(sigma / math.sqrt(time), 0.0, Sum(tuple(laws)), "mean")
        found[missed] = Increment(process, time).log_density(y[missed])
    return found


def _by_tilts(sigma: float, laws: Sequence[JumpLaw], time: float, y: Array) -> tuple[Array, Array]:
    """The log density; and the points missed, at which it is only an upper bound."""
    low, high = max(law.strip[0] for law in laws), min(law.strip[1] for law in laws)
    largest = (abs(y).max() / sigma + 50) / sigma
    down, up = (min(largest, 0.98 * abs(end)) * _LADDER for end in (low, high))
    tilts = np.concatenate([-down, [0], up[::-1]])
    costs = (sigma * tilts) ** 2 / 2 + time * jump_cumulant(laws, tilts).real
    costs[np.isnan(costs)] = np.inf

    found, waiting, chosen = np.full(len(y), np.inf), np.arange(len(y)), len(down)
    tried: set[int] = set()
    while len(tried) < MAX_TILTS and chosen not in tried:
        tilt, cost = tilts[chosen], costs[chosen]
        # Chernoff's bounds say where all but e^−32 of the tilted law lies.
        reach = (costs - cost + 32) / (tilts - tilt)
        start, stop = reach[:chosen].max(initial=-np.inf), reach[chosen + 1 :].min(initial=np.inf)
        if not 0 < (count := (stop - start) / (sigma * _SPACING)) < MAX_POINTS:
            break
        tried.add(chosen)
        points = y[waiting]
        logs, least = _tilted(sigma, laws, time, tilt, cost, start, int(count) + 8, points)
        missed, scale = np.isnan(logs), cost - tilt * points
        found[waiting] = np.where(missed, np.minimum(found[waiting], least + scale), logs + scale)
        if not len(waiting := waiting[missed]):
            return found, waiting
        # The gentlest tilt that serves the nearest point left keeps the next FFT short.
        exponents = costs - tilts * y[waiting[abs(y[waiting]).argmin()]]
        serves = np.flatnonzero(exponents <= exponents.min() + 0.5)
        chosen = int(serves[abs(tilts[serves]).argmin()])
    if tried:
        chernoff = (costs[:, None] - np.outer(tilts, y[waiting])).min(axis=0)
        found[waiting] = np.minimum(found[waiting], chernoff - math.log(2.5 * sigma))
    return found, waiting


def _tilted(
    sigma: float,
    laws: Sequence[JumpLaw],
    time: float,
    tilt: float,
    cost: float,
    start: float,
    count: int,
    y: Array,
) -> tuple[Array, float]:
    """The log of the tilted density, NaN below the least that can be trusted; and that least."""
    count, spacing = fft.next_fast_len(count, real=True), sigma * _SPACING
    step = 2 * math.pi / (count * spacing)
    frequencies = step * np.arange(int(9 / (sigma * step)) + 1)
    s = tilt - 1j * frequencies
    spectrum = np.exp(
        (sigma * s) ** 2 / 2 + time * jump_cumulant(laws, s) - cost + 1j * frequencies * start
    )
    # The logarithm bends sharply between two peaks, and there needs a finer grid.
    for _ in range(5):
        density = fft.irfft(spectrum, count) / spacing
        least = _LEAST * density.max()
        logs = np.log(np.where(density > least, density, np.nan))
        place = (y - start) / spacing
        cell = np.minimum(np.maximum(place, 2), count - 4).astype(int)
        share, powers = place - cell, _TO_POWERS @ logs[_OFFSETS[:, None] + cell]
        if not (abs(powers[0]) > _ROUGH).any():
            break
        count, spacing = 2 * count, spacing / 2
    values = powers[0]
    for power in powers[1:]:
        values = values * share + power
    return np.where((share >= 0) & (share < 1), values, np.nan), math.log(least)
