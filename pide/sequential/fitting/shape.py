"""The law of the calm residuals, as they show it themselves."""

from statistics import NormalDist

import numpy as np

from pide.numerics import Array
from pide.sequential.fitting.forecast import spread_of
from pide.sequential.memory import SCORES

CELL = 0.25  # of normal score
POINTS_PER_CELL = 8
BEYOND = 1.25  # how many scores the table reaches past the most extreme residual
LEAST_REACH = 3.75
MOST_ATOMS = 48
SHORT = 100
LEAST_STRAIGHT, STRAIGHT_ROWS = 0.15, 40  # the share of a straight line in the scores

_NORMAL = NormalDist()
_cdf = np.vectorize(_NORMAL.cdf, otypes=[float])


def quantiles(ordered: Array, scores: Array) -> Array:
    """At these normal scores. Past the data, the tails are exponential."""
    rows = len(ordered)
    last = _NORMAL.inv_cdf(rows / (rows + 1))
    inner = max(last - 1.2, 0)
    marks = np.append(scores, [-inner, inner])
    values = np.interp(_cdf(marks) * (rows + 1), np.arange(1, rows + 1), ordered)
    values, (low, high) = values[:-2], values[-2:]
    beyond = np.maximum(scores**2 - last**2, 0) / (last**2 - inner**2)
    least = 0.2 * spread_of(ordered)
    reach = np.where(scores < 0, -max(low - ordered[0], least), max(ordered[-1] - high, least))
    return values + beyond * reach


def table(residuals: Array, counts: bool) -> tuple[Array, Array]:
    """Values and their shares. ``counts`` keep to whole numbers from 0."""
    ordered, rows = np.sort(residuals), len(residuals)
    atoms, ties = np.unique(ordered, return_counts=True)
    if counts and len(atoms) <= MOST_ATOMS and ties.max() > 0.2 * rows:
        step = max(round(float(ordered.std())), 1)
        values = np.append(atoms, atoms[-1] + step * np.arange(1, 4))
        shares = np.append(ties, [0.6, 0.2, 0.06])
        return values, shares / shares.sum()
    cells = 2 * round(max(_NORMAL.inv_cdf(rows / (rows + 1)) + BEYOND, LEAST_REACH) / CELL)
    edges = CELL * np.linspace(-cells / 2, cells / 2, cells * POINTS_PER_CELL + 1)
    masses = np.diff(_cdf(edges)).reshape(cells, -1)
    points = quantiles(ordered, (edges[1:] + edges[:-1]) / 2).reshape(cells, -1)
    if rows < SHORT:  # neither tail of a short history is taken to be lighter than a normal one
        scores = ((edges[1:] + edges[:-1]) / 2).reshape(cells, -1)
        line = ordered.mean() + ordered.std(ddof=1) * scores
        points = np.where((abs(scores) > 1) & ((line - points) * scores > 0), line, points)
    values = (masses * points).sum(axis=1) / masses.sum(axis=1)
    values, places = np.unique(values.round().clip(0) if counts else values, return_inverse=True)
    return values, np.bincount(places, masses.sum(axis=1)) / masses.sum()


def score_points(residuals: Array) -> Array:
    """The residuals that stand for `SCORES`, so that the calm ones have mean 0 and variance 1.

    They lean to a straight line where the data are few or tied: scores that were steep within a
    cluster of readings would turn the forecast's small moves into large ones.
    """
    ordered, scores = np.sort(residuals), np.array(SCORES)
    spread, rows = spread_of(ordered), len(ordered)
    near = np.searchsorted(ordered, ordered + 0.1 * spread, side="right") - np.arange(rows)
    clustered = max(near.max() / rows - 0.1, 0)
    straight = min(LEAST_STRAIGHT + STRAIGHT_ROWS / rows + 3 * clustered, 1)
    wide = np.arange(-6, 6.1, 0.5)
    line = np.median(ordered) + spread * wide
    points = straight * line + (1 - straight) * quantiles(ordered, wide)
    centre, scale = 0.0, 1.0
    for _ in range(3):
        found = ((np.interp(ordered, points, wide) - centre) / scale).clip(scores[0], scores[-1])
        centre, scale = centre + scale * found.mean(), scale * found.std()
        scale = min(max(scale, 0.3), 1.4)
    return np.interp(centre + scale * scores, wide, points)
