"""Tables that compiled loops read in constant time: functions, and laws to draw from."""

from typing import NamedTuple

import numpy as np
from numba import njit

from pide.numerics import Array
from pide.numerics.compiling import compiler

# For loops that allocate nothing. They run on several threads, and count no references to the
# tables that they pass around, which would cost more than the look-ups.
threaded = compiler(error_model="numpy", nogil=True, _nrt=False)
inlined = njit(error_model="numpy", inline="always", _nrt=False)

_SHARES = (1 - np.cos(np.pi * (np.arange(6) + 0.5) / 6)) / 2
_TO_POWERS = np.linalg.inv(np.vander(_SHARES)).T


class Cells(NamedTuple):
    """Sorted ``edges``, and for each of many equal buckets the first cell that may reach it."""

    edges: Array
    guide: Array
    scale: float


def cells(edges: Array) -> Cells:
    count = min(32 * len(edges), 2**17)  # so that few buckets hold an edge
    scale = count / (edges[-1] - edges[0])
    buckets = ((edges - edges[0]) * scale).astype(int)
    guide = np.searchsorted(buckets, np.arange(count + 2)) - 1
    return Cells(edges, guide.clip(0, len(edges) - 2).astype(np.int32), float(scale))


@inlined
def locate(cells: Cells, x: float) -> int:
    """The cell that holds x, which must lie between the outer edges."""
    bucket = int((x - cells.edges[0]) * cells.scale)
    low, high = cells.guide[bucket], cells.guide[bucket + 1]
    while low < high:
        middle = (low + high + 1) // 2
        if cells.edges[middle] <= x:
            low = middle
        else:
            high = middle - 1
    return low


class Curve(NamedTuple):
    """A quintic on each cell, in the share of the way across it."""

    cells: Cells
    powers: Array


def curve_points(edges: Array) -> Array:
    """[cell, point]: where `curve` needs the function's values."""
    return edges[:-1, None] + np.outer(np.diff(edges), _SHARES)


def curve(edges: Array, values: Array) -> Curve:
    # Taking the first value out keeps a constant exact.
    powers = (values - values[:, :1]) @ _TO_POWERS
    powers[:, -1] += values[:, 0]
    return Curve(cells(edges), powers)


@inlined
def value_at(curve: Curve, x: float) -> float:
    """The curve at x, or at its nearer end."""
    edges = curve.cells.edges
    x = min(max(x, edges[0]), edges[-1])
    cell = locate(curve.cells, x)
    share = (x - edges[cell]) / (edges[cell + 1] - edges[cell])
    value = curve.powers[cell, 0]
    for power in range(1, 6):
        value = value * share + curve.powers[cell, power]
    return value


@inlined
def _within(curve: Curve, x: float) -> float:
    return value_at(curve, x) if curve.cells.edges[0] <= x <= curve.cells.edges[-1] else np.nan


@threaded
def value_within(curve: Curve, x: float) -> float:
    """The curve at x; NaN beyond its ends."""
    return _within(curve, x)


@threaded
def values_at(curve: Curve, x: Array, origin: float, out: Array) -> None:
    """`value_within` at each x − origin."""
    for i in range(len(x)):
        out[i] = _within(curve, x[i] - origin)


class Histogram(NamedTuple):
    """A law made of many narrow uniform ones. A width of 0 is an atom."""

    chances: Cells
    centres: Array
    widths: Array


def histogram(values: Array, masses: Array) -> Histogram:
    """The law with the mass, mean and variance of each row of a quadrature [bin, node]."""
    if not masses.sum() > 0:
        return Histogram(cells(np.array([0.0, 1.0])), np.zeros(1), np.zeros(1))
    mass = masses.sum(axis=1)
    shares = masses / np.where(mass > 0, mass, 1)[:, None]
    offsets = values - values[:, :1]
    mean = (shares * offsets).sum(axis=1)
    widths = np.sqrt(12 * (shares * (offsets - mean[:, None]) ** 2).sum(axis=1))
    total = np.append(0, mass.cumsum())
    return Histogram(cells(total / total[-1]), values[:, 0] + mean, widths)


@inlined
def draw_bin(law: Histogram, rng: np.random.Generator) -> tuple[int, float]:
    """A random bin, and a random value in it."""
    chance, edges = rng.random(), law.chances.edges
    found = locate(law.chances, chance)
    share = (chance - edges[found]) / (edges[found + 1] - edges[found])
    return found, law.centres[found] + law.widths[found] * (share - 0.5)


@inlined
def draw(law: Histogram, rng: np.random.Generator) -> float:
    return draw_bin(law, rng)[1]


@threaded
def draw_many(law: Histogram, rng: np.random.Generator, out: Array) -> None:
    for i in range(len(out)):
        out[i] = draw(law, rng)
