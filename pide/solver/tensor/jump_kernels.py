"""Compiled loops for the nonlocal jump integral.

For two cells, C(y) = ∫ψᵢ(u) ψⱼ(u + y) du is a polynomial in y on each of three pieces. On each
piece the measure is reduced to weights at a few Gauss nodes, and C is evaluated only there.
"""

import numpy as np

from pide.numerics import Array
from pide.numerics.kernels import compiled, legendre_table

type Rule = tuple[Array, Array, Array, Array]  # sizes, masses, and tails from below and above


@compiled
def _reduce(
    rule: Rule, start: float, end: float, singular: bool, compensated: bool, gauss: tuple
) -> Array:
    """Weights[node, measure] at the Gauss nodes of [start, end], for all that falls within it.

    On a ``singular`` piece, which ends at 0, they hold for functions that vanish there. Moments
    are taken about the end nearer 0, so that the heavy small jumps never cancel.
    """
    sizes, masses, below, above = rule
    nodes, to_legendre = gauss
    first, last = np.searchsorted(sizes, start), np.searchsorted(sizes, end)
    if first == last and not (singular and compensated):
        return np.empty((0, 0))
    count, order, mirrored = last - first, len(nodes), end <= 0
    near, length = (end, start - end) if mirrored else (start, end - start)
    fraction = (sizes[first:last] - near) / length
    # Row k is Pₖ(1 − 2·fraction) − 1, times the fraction on a singular piece. Row 0 is that factor.
    rows = np.empty((order, count))
    for i in range(count):
        rows[0, i] = 0.0
        rows[1, i] = -2 * fraction[i] * (fraction[i] if singular else 1.0)
    for k in range(1, order - 1):
        a, b = (2 * k + 1) / (k + 1), k / (k + 1)
        for i in range(count):
            x = 1 - 2 * fraction[i]
            rows[k + 1, i] = a * (x * rows[k, i] + rows[1, i]) - b * rows[k - 1, i]
    for i in range(count):
        rows[0, i] = fraction[i] if singular else 1.0
    moments = rows @ masses[first:last] if count else np.zeros((order, masses.shape[1]))
    for m in range(masses.shape[1]):
        if singular and compensated:  # the finite part of the first moment
            moments[0, m] = -(below[1, first, m] if mirrored else above[1, last, m]) / length
        for k in range(1, order):
            moments[k, m] = (moments[k, m] + moments[0, m]) * (1 if mirrored or k % 2 == 0 else -1)
    weights = to_legendre @ moments
    if singular:
        for j in range(order):
            for m in range(masses.shape[1]):
                weights[j, m] /= 1 - nodes[j] if mirrored else nodes[j]
    return weights


@compiled
def _basis(local: Array, width: float, size: int) -> Array:
    """A cell's orthonormal polynomials [degree, point], at points given as fractions of it."""
    values = np.empty((size, len(local)))
    legendre_table(2 * local - 1, values)
    for k in range(size):
        norm = np.sqrt((2 * k + 1) / width)
        for i in range(len(local)):
            values[k, i] *= norm
    return values


@compiled
def _overlaps(
    piece: int, source: float, target: float, nodes: Array, inner: tuple, size: int
) -> Array:
    """C at each node of one piece, as [node, i·size + j], for cells of these widths."""
    points, weights = inner
    order, count, narrow = len(nodes), len(points), min(source, target)
    in_source, in_target = np.empty(count * order), np.empty(count * order)
    measure = np.empty(count * order)
    for n in range(order):
        if piece == 0:  # the source's upper end enters the target
            length = nodes[n] * narrow
            u, v = source - length, 0.0
        elif piece == 1:  # the narrow cell slides along the wide one
            length = narrow
            u, v = (1 - nodes[n]) * (source - narrow), nodes[n] * (target - narrow)
        else:
            length = (1 - nodes[n]) * narrow
            u, v = 0.0, target - length
        for q in range(count):
            in_source[q * order + n] = (u + length * points[q]) / source
            in_target[q * order + n] = (v + length * points[q]) / target
            measure[q * order + n] = length * weights[q]
    test, trial = _basis(in_source, source, size), _basis(in_target, target, size)
    for i in range(size):
        for q in range(count * order):
            test[i, q] *= measure[q]
    products = np.zeros((size * size, order))
    left, right = test.reshape((size, count, order)), trial.reshape((size, count, order))
    for i in range(size):
        for j in range(size):
            row = products[i * size + j]
            for q in range(count):
                for n in range(order):
                    row[n] += left[i, q, n] * right[j, q, n]
    return products.T


@compiled
def _tilted(weights: Array, start: float, end: float, nodes: Array, tilts: Array) -> Array:
    """[kind·measures + measure, node]."""
    (order, measures), (kinds, variants) = weights.shape, tilts.shape
    tilted, share = np.empty((kinds * measures, order)), measures // variants
    for n in range(order):
        for kind in range(kinds):
            for v in range(variants):
                factor = np.exp(tilts[kind, v] * (start + (end - start) * nodes[n]))
                for m in range(v * share, (v + 1) * share):
                    tilted[kind * measures + m, n] = weights[n, m] * factor
    return tilted


@compiled
def add_interior(
    out: Array,
    first: int,
    mesh: Array,
    rule: Rule,
    tilts: Array,
    compensated: bool,
    gauss: tuple,
    inner: tuple,
) -> None:
    """Add ∫[e^{tilt·y} f(u + y) − f(u)] K(dy) to out[measure, i, cell, j, cell]; f is 0 outside.

    The rows' cells start at the ``first``.
    """
    sizes, masses, below, above = rule
    size, cells, measures = out.shape[1], out.shape[4], masses.shape[1]
    for a in range(first, first + out.shape[2]):
        width = mesh[a + 1] - mesh[a]
        lost = below[0, np.searchsorted(sizes, -width)] + above[0, np.searchsorted(sizes, width)]
        for b in range(cells):
            one, other = mesh[b] - mesh[a], mesh[b + 1] - mesh[a + 1]
            edges = (mesh[b] - mesh[a + 1], min(one, other), max(one, other), mesh[b + 1] - mesh[a])
            for piece in range(3):
                start, end = edges[piece], edges[piece + 1]
                if not start < end:
                    continue
                weights = _reduce(rule, start, end, start == 0 or end == 0, compensated, gauss)
                if not weights.size:
                    continue
                products = _overlaps(piece, width, mesh[b + 1] - mesh[b], gauss[0], inner, size)
                blocks = _tilted(weights, start, end, gauss[0], tilts) @ products
                for m in range(len(out)):
                    for i in range(size):
                        for j in range(size):
                            out[m, i, a - first, j, b] += blocks[m, i * size + j]
                if a == b:
                    lost += weights.sum(axis=0)
        for m in range(len(out)):
            for i in range(size):
                out[m, i, a - first, i, a] -= lost[m % measures]


@compiled
def exit_loads(
    mesh: Array,
    size: int,
    rule: Rule,
    upward: bool,
    tilt: float,
    compensated: bool,
    gauss: tuple,
    inner: tuple,
) -> Array:
    """[i, cell, measure]: the rate of jumps past one end, times e^{tilt·(end − u)}."""
    sizes, masses, below, above = rule
    points, weights = inner
    nodes = gauss[0]
    edge = mesh[-1] if upward else mesh[0]
    loads = np.zeros((size, len(mesh) - 1, masses.shape[1]))
    for a in range(len(mesh) - 1):
        width, start, end = mesh[a + 1] - mesh[a], edge - mesh[a + 1], edge - mesh[a]
        reduced = _reduce(rule, start, end, start == 0 or end == 0, compensated, gauss)
        for n in range(len(reduced) + 1):
            if n < len(reduced):  # jumps that carry only a part of the cell past the end
                part, mass = nodes[n] if upward else 1 - nodes[n], reduced[n]
            elif upward:
                part, mass = 1.0, above[0, np.searchsorted(sizes, end)]
            else:
                part, mass = 1.0, below[0, np.searchsorted(sizes, start)]
            local = 1 - part * points if upward else part * points
            values = _basis(local, width, size)
            integrals = values @ (part * width * weights * np.exp(tilt * (end - width * local)))
            for i in range(size):
                for m in range(len(mass)):
                    loads[i, a, m] += integrals[i] * mass[m]
    return loads


@compiled
def first_step(mesh: Array, size: int, rule: Rule, tilts: Array, gauss: tuple) -> Array:
    """[kind·measures + measure, j, cell]: ∫e^{tilt·y} ψⱼ(y) K(dy), one jump from 0."""
    rows = np.zeros((len(tilts) * rule[1].shape[1], size, len(mesh) - 1))
    for b in range(len(mesh) - 1):
        weights = _reduce(rule, mesh[b], mesh[b + 1], False, False, gauss)
        if weights.size:
            values = _basis(gauss[0], mesh[b + 1] - mesh[b], size)
            block = _tilted(weights, mesh[b], mesh[b + 1], gauss[0], tilts) @ values.T
            for m in range(len(rows)):
                for j in range(size):
                    rows[m, j, b] = block[m, j]
    return rows
