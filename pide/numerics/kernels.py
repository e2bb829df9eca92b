"""Compiled loops over Legendre series, and how pide compiles its loops."""

import numpy as np

from pide.numerics import Array
from pide.numerics.compiling import compiler

compiled = compiler(error_model="numpy", fastmath={"contract", "reassoc"})


@compiled
def legendre_table(x: Array, out: Array) -> None:
    """out[k, i] = Pₖ(x[i])."""
    for i in range(len(x)):
        out[0, i], out[1, i] = 1.0, x[i]
    for k in range(1, len(out) - 1):
        a, b = (2 * k + 1) / (k + 1), k / (k + 1)
        for i in range(len(x)):
            out[k + 1, i] = a * x[i] * out[k, i] - b * out[k - 1, i]


@compiled
def interpolate(lower: Array, upper: Array, series: Array, x: Array, outside: float) -> Array:
    """[function, point] from series[function, panel, degree]. Runs within one panel are fastest."""
    values = np.full((len(series), len(x)), outside)
    start = 0
    while start < len(x):
        panel = max(np.searchsorted(lower, x[start], side="right") - 1, 0)
        a, b, end = lower[panel], upper[panel], start
        while end < min(start + 256, len(x)) and a <= x[end] <= b:
            end += 1
        if end > start:
            basis = np.empty((series.shape[2], end - start))
            legendre_table(2 * (x[start:end] - a) / (b - a) - 1, basis)
            for f in range(len(series)):
                row = values[f, start:end]
                row[:] = 0.0
                for k in range(len(basis)):
                    for i in range(len(row)):
                        row[i] += series[f, panel, k] * basis[k, i]
        start = max(end, start + 1)
    return values
