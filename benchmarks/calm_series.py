"""Kinds of calm series, each with a change from row ``switch`` on. A seed gives one series."""

# Compiled loops draw from their own copy of the legacy generator.
# ruff: noqa: NPY002
import numpy as np
from scipy.signal import fftconvolve, lfilter

from pide.numerics.compiling import compiler

loop = compiler()


@loop
def falls(rate, mean):
    total = 0.0
    for _ in range(np.random.poisson(rate)):
        total += np.random.exponential(mean)
    return total


@loop
def independent(rows, switch, seed):
    """Noise and falls with no memory. Then more and larger falls."""
    np.random.seed(seed)
    out = np.empty(rows)
    for t in range(rows):
        out[t] = 0.3 + 1.4 * np.random.randn() - falls(0.1, 3.0)
        for _ in range(np.random.poisson(0.15) if t >= switch else 0):
            out[t] -= np.random.gamma(2.0, 3.0)
    return out


@loop
def bns(rows, switch, seed):
    """Percent returns of the refined BN-S model. Then its jumps double in rate and size."""
    np.random.seed(seed)
    out, variance, speed = np.empty(rows), 2e-4, 0.05
    for t in range(-200, rows):
        rate, mean = (2.0, 1e-4) if t < switch else (4.0, 2e-4)
        added, after = 0.0, variance * np.exp(-speed)
        for _ in range(np.random.poisson(speed * rate)):
            jump = np.random.exponential(mean)
            added += jump
            after += jump * np.exp(-speed * np.random.random())
        integral, variance = max(added - after + variance, 0.0) / speed, after
        out[max(t, 0)] = 100 * (0.003 + np.sqrt(integral) * np.random.randn() - 300 * added)
    return out


@loop
def garch(rows, switch, seed):
    """GARCH(1,1) with Student's t. Then falls arrive."""
    np.random.seed(seed)
    out, variance = np.empty(rows), 2.0
    for t in range(-300, rows):
        noise = np.sqrt(variance * 4 / 6) * np.random.standard_t(6)
        variance = 0.06 + 0.08 * noise**2 + 0.89 * variance
        out[max(t, 0)] = noise - (falls(0.15, 4.0) if t >= switch else 0.0)
    return out


@loop
def stochastic_volatility(rows, switch, seed):
    """A log-normal variance, and falls. Then more and larger falls."""
    np.random.seed(seed)
    out, level = np.empty(rows), 0.0
    for t in range(-300, rows):
        level = 0.97 * level + 0.16 * np.random.randn()
        out[max(t, 0)] = 1.3 * np.exp(level / 2) * np.random.randn() - (
            falls(0.06, 2.5) if t < switch else falls(0.2, 4.0)
        )
    return out


@loop
def autoregressive(rows, switch, seed):
    """A reading near 5,000 with autocorrelation 0.6. Then its level drops by 1.6 of its spread."""
    np.random.seed(seed)
    out, x = np.empty(rows), 0.0
    for t in range(-100, rows):
        x = 0.6 * x + 0.8 * np.random.randn()
        out[max(t, 0)] = 5000 + 30 * (x - (1.6 if t >= switch else 0.0))
    return out


@loop
def counts(rows, switch, seed):
    """Counts with mean 4 and variance 8. Then the mean is 7."""
    np.random.seed(seed)
    out = np.empty(rows)
    for t in range(rows):
        out[t] = np.random.poisson(np.random.gamma(4.0, 1.0 if t < switch else 1.75))
    return out


REFERENCE = (independent, bns, garch, stochastic_volatility, autoregressive, counts)


def _shifted(noise):
    """The kind whose calm series is ``noise(rng, rows)``, and which then rises by 1.5."""

    def kind(rows, switch, seed):
        return noise(np.random.default_rng(seed), rows) + 1.5 * (np.arange(rows) >= switch)

    kind.__name__ = noise.__name__
    return kind


def _autoregressive(rng, rows, weight):
    return lfilter([(1 - weight**2) ** 0.5], [1, -weight], rng.standard_normal(rows + 3000))[3000:]


@_shifted
def normal(rng, rows):
    return rng.standard_normal(rows)


@_shifted
def heavy_tailed(rng, rows):
    return rng.standard_t(2.5, rows)


@_shifted
def skewed(rng, rows):
    return rng.lognormal(0, 0.9, rows)


@_shifted
def seasonal(rng, rows):
    angles = 2 * np.pi * np.arange(rows) / 24
    return 20 + 3 * np.sin(angles) + np.cos(2 * angles) + rng.standard_normal(rows)


@_shifted
def sluggish(rng, rows):
    return 0.6 * _autoregressive(rng, rows, 0.95)


@_shifted
def wandering(rng, rows):
    return 0.7 * (0.4 * _autoregressive(rng, rows, 0.998) + rng.standard_normal(rows))


@_shifted
def trending(rng, rows):
    return 0.002 * np.arange(rows) + 0.7 * rng.standard_normal(rows)


@_shifted
def long_memory(rng, rows):
    lags = np.arange(1, 20_000)
    weights = np.append(1, np.cumprod((lags - 0.7) / lags))  # fractional, with d = 0.3
    return 0.6 * fftconvolve(rng.standard_normal(rows + len(lags)), weights, "valid")


@_shifted
def spiky(rng, rows):
    return _autoregressive(rng, rows, 0.5) + 15 * (rng.random(rows) < 0.005)


def quantised(rows, switch, seed):
    return 0.1 * np.round(50.3 + 0.6 * normal(rows, switch, seed))


def sparse_counts(rows, switch, seed):
    rates = np.where(np.arange(rows) < switch, 0.05, 0.25)
    return np.random.default_rng(seed).poisson(rates).astype(float)


def rainfall(rows, switch, seed):
    rng = np.random.default_rng(seed)
    is_wet = rng.random(rows) < np.where(np.arange(rows) < switch, 0.25, 0.6)
    return is_wet * rng.gamma(0.7, 8, rows)


def weekly_counts(rows, switch, seed):
    rates = np.resize([30, 32, 31, 30, 28, 12, 9], rows) * np.where(
        np.arange(rows) < switch, 1, 1.5
    )
    return np.random.default_rng(seed).poisson(rates).astype(float)


def price(rows, switch, seed):
    returns = np.random.default_rng(seed).standard_t(4, rows) / 100
    return 50 * np.exp(np.cumsum(returns * np.where(np.arange(rows) < switch, 1, 2.5)))


OTHERS = (normal, heavy_tailed, skewed, seasonal, sluggish, wandering, trending, long_memory)
OTHERS += (spiky, quantised, sparse_counts, rainfall, weekly_counts, price)
KINDS = {kind.__name__: kind for kind in REFERENCE + OTHERS}
