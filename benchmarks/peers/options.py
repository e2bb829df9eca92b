"""An American put under Merton's jumps, by finite differences and the FFT.

The grid is uniform in log S with a node on the strike. Steps are variable BDF2, graded towards the
horizon; the jumps are extrapolated in time, so that a step takes one real FFT each way and one
sweep of Brennan and Schwartz's algorithm. Two grids are then combined by Richardson's rule.
"""

import math

import numba
import numpy as np
from scipy import fft
from scipy.interpolate import BarycentricInterpolator
from scipy.special import ndtr


@numba.njit(fastmath=True)
def _sweep(lower, diagonal, upper, load, payoff, values):
    count = len(load)
    inverses = np.empty(count)
    inverses[-1], load[-1] = 0.0, 0.0
    for i in range(count - 2, 0, -1):
        ratio = upper * inverses[i + 1]
        load[i] -= ratio * load[i + 1]
        settled = i < count - 3 and inverses[i + 1] == inverses[i + 2]
        inverses[i] = inverses[i + 1] if settled else 1 / (diagonal - ratio * lower)
    values[0], values[-1] = payoff[0], 0.0
    for i in range(1, count - 1):
        values[i] = max((load[i] - lower * values[i - 1]) * inverses[i], payoff[i])


def american_put(spot, sigma, rate, jumps, horizon, spacing, steps, reach):
    """The grid runs from half its ``reach`` below the strike to the whole of it above."""
    intensity, mean, sd = jumps
    x = spacing * np.arange(-round(reach / 2 / spacing), round(reach / spacing) + 1)
    payoff = np.maximum(100 - 100 * np.exp(x), 0)
    drift = rate - sigma**2 / 2 - intensity * math.expm1(mean + sd**2 / 2)
    second, first = sigma**2 / 2 / spacing**2, drift / 2 / spacing

    # Below the grid u is the payoff, so only u less a put that is known everywhere is convolved.
    size = fft.next_fast_len(2 * len(x), real=True)
    offsets = spacing * fft.fftfreq(size, 1 / size)
    density = np.exp(-(((-offsets - mean) / sd) ** 2) / 2) / (sd * math.sqrt(2 * math.pi))
    kernel = fft.rfft(intensity * spacing * density)
    d = (x + mean) / sd
    of_payoff = 100 * intensity * (ndtr(-d) - np.exp(x + mean + sd**2 / 2) * ndtr(-d - sd))

    times = horizon * np.linspace(0, 1, steps + 1) ** 2
    now, before, last_step = payoff, payoff, math.inf
    for step in np.diff(times):
        ratio = step / last_step
        ahead = now + ratio * (now - before) - payoff
        load = fft.irfft(fft.rfft(ahead, size) * kernel, size)[: len(x)] + of_payoff
        load += ((1 + ratio) * now - ratio**2 / (1 + ratio) * before) / step
        diagonal = (1 + 2 * ratio) / (1 + ratio) / step + 2 * second + rate + intensity
        before, now, last_step = now, np.empty(len(x)), step
        _sweep(first - second, diagonal, -first - second, load, payoff, now)
    places = np.log(np.atleast_1d(spot) / 100)
    near = [np.argsort(abs(x - place))[:4] for place in places]
    found = [BarycentricInterpolator(x[i], now[i])(at) for i, at in zip(near, places, strict=True)]
    return np.reshape(found, np.shape(spot))


def extrapolated_put(spot, sigma, rate, jumps, horizon, spacing, steps, reach):
    model = spot, sigma, rate, jumps, horizon
    fine = american_put(*model, spacing, steps, reach)
    return (4 * fine - american_put(*model, 2 * spacing, steps // 2, reach)) / 3
