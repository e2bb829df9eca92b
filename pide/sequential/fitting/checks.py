"""Where a series breaks the model: increments that depend on each other, and heavy tails."""

import math

import numpy as np
from scipy.special import bdtrc, chdtrc, ndtri

from pide.numerics import Array
from pide.sequential.fitting.likelihood import Candidate
from pide.sequential.fitting.sample import Sample

LAGS = 10
TAIL = 1e-3
SIGNIFICANT = 1e-3
MAX_ROWS = 10**6


def tails(law: Candidate, z: Array, deviation: float) -> tuple[Array, Array, Array]:
    """Points that cover the data, and the law's chances below and above each."""
    reach = 8 * deviation
    bulk = np.sort(z[: MAX_ROWS : 1 + min(len(z), MAX_ROWS) // 1000])
    even = np.linspace(z.min() - reach, z.max() + reach, 2001)
    points = np.unique(
        np.concatenate([bulk, even, law.origin + law.sigma * np.linspace(-9, 9, 361)])
    )
    density = np.exp(law.rough_log_density(points))
    masses = np.diff(points) * (density[1:] + density[:-1]) / 2
    masses /= masses.sum()
    return points, np.append(0, masses.cumsum()), np.append(masses[::-1].cumsum()[::-1], 0)


def p_values(law: Candidate, sample: Sample) -> dict[str, float]:
    """The chance, if the model held, of seeing at least as much of each kind of misfit."""
    z, count = sample.scaled, len(sample.z)
    lower, upper = [], []
    for span, rows in sample.groups:
        ordered = np.sort(sample.z[rows])
        points, below, above = tails(law.over(span), ordered, sample.deviation * math.sqrt(span))
        lower.append(np.interp(ordered, points, below))
        upper.append(np.interp(ordered, points, above))
    found = dependence(z)
    for name, chances in (("lower_tail", lower), ("upper_tail", upper)):
        each = np.concatenate(chances)
        # Too many beyond the law's quantile, or one far too far; either doubles the other's chance.
        too_many = bdtrc(np.count_nonzero(each < TAIL) - 1, count, TAIL)
        found[name] = min(2 * float(min(too_many, count * each.min())), 1.0)
    return found


def dependence(z: Array) -> dict[str, float]:
    return {
        "volatility_clustering": _ljung_box(abs(z - np.median(z))[:MAX_ROWS]),
        "autocorrelation": _ljung_box(z[:MAX_ROWS]),
    }


def misfits(checks: dict[str, float], sample: Sample) -> list[str]:
    """The misfits that are clear, in words."""
    words = {
        "volatility_clustering": "volatility clusters: large moves follow large moves",
        "autocorrelation": "increments are correlated with earlier ones",
        "lower_tail": f"downward moves, to {sample.z.min():.4g}, are heavier than the law's tail",
        "upper_tail": f"upward moves, to {sample.z.max():.4g}, are heavier than the law's tail",
    }
    return [f"{words[name]} ({_spelt(p)})" for name, p in checks.items() if p < SIGNIFICANT]


def findings(checks: dict[str, float], sample: Sample) -> list[str]:
    """The `misfits` of a law with a density."""
    found = misfits(checks, sample)
    values, counts = np.unique(sample.z[:MAX_ROWS], return_counts=True)
    if (share := counts.max() / counts.sum()) > 0.1 and counts.max() > 5:
        found.append(f"{share:.0%} of the increments are exactly {values[counts.argmax()]:g}")
    return found


def _spelt(p: float) -> str:
    return f"p = {p:.1g}" if p > 1e-12 else "p < 1e-12"


def _ljung_box(values: Array) -> float:
    """On the normal scores of the ranks, so that heavy tails do not distort the test."""
    _, place, ties = np.unique(values, return_inverse=True, return_counts=True)
    count, lags = len(values), np.arange(1, min(LAGS, len(values) // 5) + 1)
    scores = ndtri((ties.cumsum() - ties / 2) / count)[place]
    scores -= scores.mean()
    if not (energy := scores @ scores) > 1e-9:
        return 1.0
    correlations = np.array([scores[lag:] @ scores[:-lag] for lag in lags]) / energy
    statistic = count * (count + 2) * math.fsum(correlations**2 / (count - lags))
    return float(chdtrc(len(lags), statistic))
