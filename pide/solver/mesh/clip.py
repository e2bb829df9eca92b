"""The compiled loop that cuts convex cells along the lines of a grid (Sutherland and Hodgman)."""

import numpy as np

from pide.numerics import Array
from pide.numerics.kernels import compiled

_SLIVER = 1e-11  # of the box around a cell: a smaller triangle is left out
_ROOM = 10  # corners, of which a quadrilateral that is cut four times has at most 8


@compiled
def _clip(polygon: Array, count: int, axis: int, level: float, sign: float, out: Array) -> int:
    """Keep the part where sign·(process − level) ≥ 0, and return its number of corners."""
    kept = 0
    for i in range(count):
        j = (i + 1) % count
        here, there = sign * (polygon[i, axis] - level), sign * (polygon[j, axis] - level)
        if here >= 0:
            out[kept, 0], out[kept, 1] = polygon[i, 0], polygon[i, 1]
            kept += 1
        if here * there < 0:
            share = here / (here - there)
            out[kept, axis] = level
            out[kept, 1 - axis] = (1 - share) * polygon[i, 1 - axis] + share * polygon[j, 1 - axis]
            kept += 1
    return kept


@compiled
def _span(nodes: Array, values: Array) -> tuple[int, int]:
    """The first of the grid's cells that the values meet, and the one after the last."""
    first = max(np.searchsorted(nodes, values.min(), side="right") - 1, 0)
    return first, min(np.searchsorted(nodes, values.max()), len(nodes) - 1)


@compiled
def triangles(rings: Array, xs: Array, ys: Array) -> tuple[Array, Array]:
    """Cut rings[cell, corner, axis] into triangles that each lie in one rectangle of the grid.

    Returns their corners, and rows of each one's cell, column and row, with equal rows adjacent.
    """
    corners, places = [], []
    half, strip, piece = np.empty((_ROOM, 2)), np.empty((_ROOM, 2)), np.empty((_ROOM, 2))
    for cell in range(len(rings)):
        ring = rings[cell]
        least = _SLIVER * np.ptp(ring[:, 0]) * np.ptp(ring[:, 1])
        left, right = _span(xs, ring[:, 0])
        for i in range(left, right):
            count = _clip(ring, len(ring), 0, xs[i], 1.0, half)
            count = _clip(half, count, 0, xs[i + 1], -1.0, strip)
            bottom, top = _span(ys, strip[: max(count, 1), 1])
            for j in range(bottom, top):
                cut = _clip(strip, count, 1, ys[j], 1.0, half)
                for k in range(2, _clip(half, cut, 1, ys[j + 1], -1.0, piece)):
                    a, b, c = piece[0], piece[k - 1], piece[k]
                    if abs((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])) > least:
                        corners.append((a[0], a[1], b[0], b[1], c[0], c[1]))
                        places.append((cell, i, j))
    return np.array(corners).reshape((-1, 3, 2)), np.array(places)
