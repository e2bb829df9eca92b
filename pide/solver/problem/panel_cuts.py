"""Compiled loops that cut a measure's panels where their sizes cross given breaks."""

import numpy as np

from pide.numerics import Array
from pide.numerics.kernels import compiled, legendre_table
from pide.numerics.panels import NODES, TO_LEGENDRE, WEIGHTS


@compiled
def _series(coefficients: Array, x: float) -> tuple[float, float]:
    """A Legendre series and its derivative."""
    before, now, slope = 1.0, x, 1.0
    value, derivative = coefficients[0] + coefficients[1] * x, coefficients[1]
    for k in range(1, len(coefficients) - 1):
        slope = (k + 1) * now + x * slope
        before, now = now, ((2 * k + 1) * x * now - k * before) * (1 / (k + 1))
        value += coefficients[k + 1] * now
        derivative += coefficients[k + 1] * slope
    return value, derivative


@compiled
def _preimage(coefficients: Array, target: float, lower: float, direction: float) -> float:
    """Where a monotone series meets the target, by Newton's method inside a bracket."""
    upper, x = 1.0, lower
    for _ in range(80):
        value, derivative = _series(coefficients, x)
        if (value - target) * direction < 0:
            lower = x
        else:
            upper = x
        step = (value - target) / derivative
        if abs(step) < 1e-13 or upper - lower < 1e-14:
            break
        x = x - step if lower < x - step < upper else (lower + upper) / 2
    return x


@compiled
def split_panels(sizes: Array, densities: Array, breaks: Array) -> tuple[Array, Array]:
    """Gauss rules on the panels, each cut where its size crosses a break."""
    panels, order, measures = densities.shape
    series = sizes @ TO_LEGENDRE
    crossed = np.empty((panels, 3), np.int64)
    total = panels
    for p in range(panels):
        start, end = _series(series[p], -1.0)[0], _series(series[p], 1.0)[0]
        crossed[p, 0] = np.searchsorted(breaks, min(start, end))
        crossed[p, 1] = np.searchsorted(breaks, max(start, end))
        crossed[p, 2] = 1 if end > start else -1
        total += crossed[p, 1] - crossed[p, 0]
    new_sizes, masses = np.empty((total, order)), np.empty((total, order, measures))
    marks, basis = np.empty(order), np.empty((order, order))
    row = 0
    for p in range(panels):
        first, last, direction = crossed[p, 0], crossed[p, 1], crossed[p, 2]
        density_series = TO_LEGENDRE.T @ densities[p]
        lower = -1.0
        for cut in range(last - first + 1):
            upper = 1.0
            if cut < last - first:
                target = breaks[first + cut] if direction > 0 else breaks[last - 1 - cut]
                upper = _preimage(series[p], target, lower, direction)
            for i in range(order):
                marks[i] = lower + (upper - lower) * (1 + NODES[i]) / 2
            legendre_table(marks, basis)
            np.dot(basis.T, density_series, masses[row])
            for i in range(order):
                size = 0.0
                for k in range(order):
                    size += series[p, k] * basis[k, i]
                new_sizes[row, i] = size
                for m in range(measures):
                    masses[row, i, m] *= WEIGHTS[i] * (upper - lower) / 2
            lower = upper
            row += 1
    return new_sizes.ravel(), masses.reshape((total * order, measures))
