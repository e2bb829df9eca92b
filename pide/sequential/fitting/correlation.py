"""The correlation of two series' Brownian noises, by maximum likelihood given each one's law.

Each noise takes the share |ρ| of its variance from one normal factor G, and given G the series
are independent. Their jumps are taken to be independent too.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize_scalar

from pide.numerics import Array
from pide.sequential.fitting.estimate import Estimate
from pide.sequential.fitting.likelihood import Candidate
from pide.sequential.fitting.sample import groups_of

MOST = 0.99
MAX_ROWS = 50_000  # a longer history is thinned, as the error is then below 0.005
_REACH = 9.0  # of G
_STEP = 0.05  # times 1 − ρ², which is long beside the error of `_on_lattice`


def noise_correlation(estimates: Sequence[Estimate]) -> tuple[float, float]:
    """The estimate and its standard error, which includes the doubt in the two laws."""
    samples = [estimate.likelihood.sample for estimate in estimates]
    count, spans = len(samples[0].z), samples[0].spans
    kept = slice(None, None, 1 + count // MAX_ROWS)
    series = [sample.z[kept] for sample in samples]
    groups = groups_of(None if spans is None else spans[kept])
    best = [estimate.best for estimate in estimates]

    def log_joint(laws: Sequence[Candidate], rho: float) -> Array:
        values = np.empty(len(series[0]))
        for span, rows in groups:
            longer = [law.over(span) for law in laws]
            values[rows] = _log_joint(longer, [z[rows] for z in series], rho)
        return values

    found = minimize_scalar(
        lambda angle: -log_joint(best, math.tanh(angle)).sum(),
        bounds=(-math.atanh(MOST), math.atanh(MOST)),
        method="bounded",
        options={"xatol": 1e-4},
    )
    if abs(rho := math.tanh(found.x)) > MOST - 1e-4:
        return math.copysign(MOST, rho), math.inf

    # Each row's influence on ρ: its own score, and what it does through the two laws' estimates.
    step = _STEP * (1 - rho**2)
    below, here, above = (log_joint(best, rho + move) for move in (-step, 0, step))
    scores, information = (above - below) / (2 * step), (2 * here - above - below).sum() / step**2
    influence = scores.copy()
    for k, own in enumerate(estimates):

        def both(x: Array, k: int = k, own: Estimate = own) -> Array:
            moved = own.likelihood.candidate(x)
            pair = [moved, best[1]] if k == 0 else [best[0], moved]
            alone = moved.log_densities(series[k], groups, lambda _: True)
            return np.array([log_joint(pair, rho), alone])

        joint, alone = own.derivatives(both).swapaxes(0, 1)
        influence -= (joint @ scores) @ own.covariance @ alone * (count / len(scores))
    return rho, float(np.linalg.norm(influence) / information) if information > 0 else math.inf


def _log_joint(laws: Sequence[Candidate], series: Sequence[Array], rho: float) -> Array:
    """The joint log density of each row, by the trapezoid rule in G."""
    share = abs(rho)
    spacing = math.sqrt((1 - share) / (1 + share))
    factors = spacing * np.arange(-int(_REACH / spacing), int(_REACH / spacing) + 1)
    total = np.tile(
        math.log(spacing / math.sqrt(2 * math.pi)) - factors**2 / 2, (len(series[0]), 1)
    )
    for law, z, sign in zip(laws, series, (1, math.copysign(1, rho)), strict=True):
        rest = replace(law, sigma=law.sigma * math.sqrt(1 - share))
        total += _on_lattice(rest, z[:, None] - sign * law.sigma * math.sqrt(share) * factors)
    peak = total.max(axis=1)
    return peak + np.log(np.exp(total - peak[:, None]).sum(axis=1))


def _on_lattice(law: Candidate, z: Array) -> Array:
    """The log density at very many points, by parabolas through its values at fewer."""
    spacing = law.sigma / 8
    nearest = np.rint(z / spacing)
    low, high = nearest.min() - 1, nearest.max() + 1
    if high - low > z.size:
        return law.rough_log_density(z.ravel()).reshape(z.shape)
    values = law.rough_log_density(spacing * np.arange(low, high + 1))
    slopes, bends = (values[2:] - values[:-2]) / 2, np.diff(values, 2) / 2
    cell, share = (nearest - low - 1).astype(int), z / spacing - nearest
    return values[1:][cell] + share * (slopes[cell] + share * bends[cell])
