"""The law of a sampled sensor's increments, in forms that can be drawn from."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import gammaln, xlogy

from pide.levy.sampling import bin_rule, jump_bins
from pide.numerics import Array, lookup
from pide.numerics.panels import Panels
from pide.sequential.ratio import tables
from pide.sequential.ratio.sampled import SampledRatio
from pide.sequential.simulation.sampled_paths import Source
from pide.sequential.steps import subdivided


def poisson_counts(mean: float) -> tuple[Array, Array]:
    """The counts that ever happen, and their log probabilities."""
    counts = np.arange(math.ceil(mean + 12 * math.sqrt(mean) + 40))
    logs = xlogy(counts, mean) - mean - gammaln(counts + 1)
    return counts[logs > -45], logs[logs > -45]


def poisson(mean: float) -> lookup.Histogram:
    counts, logs = poisson_counts(mean)
    return lookup.histogram(counts[:, None].astype(float), np.exp(logs)[:, None])


def source(ratio: SampledRatio, i: int, correlation: float, shock_rate: float) -> Source:
    """Under hypothesis i. The sign of ``correlation`` is that of this sensor's share in G."""
    increment, share = ratio.increments[i], abs(correlation)
    law, variance = increment.process.jumps, increment.variance
    shared = math.copysign(math.sqrt(share * variance), correlation)
    if not law.infinite_activity:
        counts = poisson(max(law.total_rate - shock_rate, 0) * ratio.interval)
        offset, own = tables.offsets(ratio.increments)[i], math.sqrt((1 - share) * variance)
        return Source(float(offset), shared, own, counts, lookup.histogram(*jump_bins(law)))
    # Infinitely many jumps are drawn as one, with the sensor's own noise, from their density.
    table = table_given(ratio, share, 0.0, 0) if share else ratio.table
    assert table is not None
    y, logs = density_bins(table, np.zeros(2))
    once = lookup.histogram(np.ones((1, 1)), np.ones((1, 1)))
    return Source(0.0, shared, 0.0, once, lookup.histogram(y, np.exp(logs[i])))


def table_given(ratio: SampledRatio, share: float, shock_rate: float, shocks: int) -> Panels:
    """Both log densities without the shared noise, given this number of common shocks."""
    given = [
        replace(increment, noise_share=1 - share, shock_rate=shock_rate, shocks=shocks)
        for increment in ratio.increments
    ]
    margin = 10 * math.sqrt(share * max(increment.variance for increment in given))
    return tables.tabulate(given, ratio.extent[0] - margin, ratio.extent[1] + margin)


def density_bins(table: Panels, atom_masses: Array) -> tuple[Array, Array]:
    """Increments [bin, node] and the log of their masses [hypothesis, bin, node]."""
    edges = subdivided(table.lower, table.upper, 4)
    y, weights = bin_rule(edges[:, :-1].ravel(), edges[:, 1:].ravel())
    logs = table(y, tables.LOG_ZERO) + np.log(weights + 1e-320)
    # The table leaves out singular points. Their mass goes to the bins next to them.
    gaps = np.flatnonzero(table.lower[1:] > table.upper[:-1]) + 1
    beside = np.concatenate([gaps * len(y) // len(edges) - 1, gaps * len(y) // len(edges), [0, -1]])
    for own, missing in zip(logs, 1 - atom_masses - np.exp(logs).sum(axis=(1, 2)), strict=True):
        if missing > 1e-8:
            own[beside] += math.log1p(missing / np.exp(own[beside]).sum())
    return y, logs
