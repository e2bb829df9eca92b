"""Back substitution in A X + X Bᵀ = C for real Schur forms, at several times LAPACK's speed."""

import numpy as np

from pide.numerics import Array
from pide.numerics.kernels import compiled

TILE = 24  # products between tiles go to BLAS


@compiled
def substitute(first: Array, firsts: Array, second: Array, seconds: Array, x: Array) -> None:
    """Overwrite each load x[s] with its solution, for first[firsts[s]] and second[seconds[s]]."""
    row_tiles, column_tiles = [_tiles(a) for a in first], [_tiles(b) for b in second]
    for s in range(len(x)):
        solved = np.empty(x[s].T.shape)  # transposed, so that the finished columns are contiguous
        for left, right, b, beside in column_tiles[seconds[s]]:
            panel = solved[right:].T @ beside.T
            for i in range(len(panel)):
                load = x[s, i, left:right]
                for j in range(len(load)):
                    panel[i, j] = load[j] - panel[i, j]
            for top, bottom, a, below in row_tiles[firsts[s]]:
                tile, known = panel[top:bottom], below @ panel[bottom:]
                for i in range(len(tile)):
                    for j in range(tile.shape[1]):
                        tile[i, j] -= known[i, j]
                _solve_tile(a, b, tile)
            for j in range(right - left):
                for i in range(len(panel)):
                    solved[left + j, i] = x[s, i, left + j] = panel[i, j]


@compiled
def _tiles(form: Array) -> list[tuple[int, int, Array, Array]]:
    """From the last: a tile's range, its diagonal block transposed, and the rest of its rows."""
    found, end = [], len(form)
    while end > 0:
        start = end - end // -(-end // TILE)
        start -= start > 0 and form[start, start - 1] != 0  # keep a complex pair together
        rows = form[start:end]
        found.append((start, end, rows[:, start:end].T.copy(), rows[:, end:].copy()))
        end = start
    return found


@compiled
def _solve_tile(a: Array, b: Array, x: Array) -> None:
    """Solve aᵀX + Xb = x in place. A complex pair's two rows are the parts of one complex row."""
    last, spare = len(a) - 1, np.zeros(len(b))
    while last >= 0:
        i = last - (last > 0 and a[last - 1, last] != 0)
        scale = np.sqrt(-a[last, i] / a[i, last]) if i < last else 1.0
        real, imaginary = x[i], x[last] if i < last else spare
        for j in range(len(b)):
            imaginary[j] *= scale
        _solve_row(b, complex(a[i, i], scale * a[i, last] * (i < last)), real, imaginary)
        for j in range(len(b)):
            imaginary[j] /= scale
        for k in range(i):
            p, q = a[i, k], a[last, k]
            for j in range(len(b)):
                x[k, j] -= p * real[j] + q * imaginary[j]
        last = i - 1


@compiled
def _solve_row(b: Array, shift: complex, real: Array, imaginary: Array) -> None:
    """Solve z (b + shift) = real + i·imaginary in place."""
    last = len(b) - 1
    while last >= 0:
        j = last - (last > 0 and b[last - 1, last] != 0)
        pivot, z, other = b[j, j] + shift, complex(real[j], imaginary[j]), 0j
        if j < last:
            other = complex(real[last], imaginary[last])
            z, other = pivot * z - b[last, j] * other, pivot * other - b[j, last] * z
            pivot = pivot * pivot - b[j, last] * b[last, j]
        inverse = pivot.conjugate() * (1 / (pivot.real**2 + pivot.imag**2))
        z, other = z * inverse, other * inverse
        real[last], imaginary[last], real[j], imaginary[j] = other.real, other.imag, z.real, z.imag
        for k in range(j):
            real[k] -= b[j, k] * z.real + b[last, k] * other.real
        for k in range(j if shift.imag else 0):
            imaginary[k] -= b[j, k] * z.imag + b[last, k] * other.imag
        last = j - 1
