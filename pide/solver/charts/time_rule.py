"""Sums over all the steps up to a horizon, or integrals over time, from a few times."""

import math
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.polynomial import legendre

from pide.numerics import Array

_SUMMED_IN_FULL = 2  # times as many steps as there are nodes


def time_rule(
    interval: float, first: float, horizon: float, panels: int, nodes: int
) -> tuple[Array, Array, float]:
    """Times and weights for functions that are smooth in log t past the ``first`` time.

    There are so many ``panels`` to each doubling of the time. Also returns where the last ends.
    """
    count = max(math.ceil(panels * math.log2(horizon / first)), 0)
    edges = np.append(0, first * 2 ** (np.arange(count + 1) / panels))
    if not interval:
        places, weights = _gauss(nodes)
        lengths = np.diff(edges)[:, None]
        return (edges[:-1, None] + lengths * places).ravel(), (lengths * weights).ravel(), edges[-1]
    edges = np.unique(np.ceil(edges / interval))
    rules = [(a, *_steps(int(b - a), nodes)) for a, b in pairwise(edges.tolist())]
    times = np.concatenate([start + steps for start, steps, _ in rules])
    return interval * times, interval * np.concatenate([r[2] for r in rules]), interval * edges[-1]


@cache
def _gauss(nodes: int) -> tuple[Array, Array]:
    places, weights = legendre.leggauss(nodes)
    return (1 + places) / 2, weights / 2


@cache
def _steps(count: int, nodes: int) -> tuple[Array, Array]:
    """Whole numbers below ``count``, and weights that sum polynomials over all of those."""
    if count <= _SUMMED_IN_FULL * nodes:
        return np.arange(count, dtype=float), np.ones(count)
    # Gauss's rule for equal weights on the steps, from the recurrence of Gram's polynomials.
    k = np.arange(1, nodes)
    beside = k * np.sqrt((1 - (k / count) ** 2) / (4 * k**2 - 1))
    exact, vectors = np.linalg.eigh(np.diag(beside, 1), "U")
    steps = np.rint((count * exact + count - 1) / 2)
    rounded = (2 * steps + 1 - count) / count
    moments = count * vectors[0] ** 2 @ legendre.legvander(exact, nodes - 1)
    return steps, np.linalg.solve(legendre.legvander(rounded, nodes - 1).T, moments)
