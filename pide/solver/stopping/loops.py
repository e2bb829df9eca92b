"""Compiled loops over one look's grid, whose arrays are [row, column]."""

import numpy as np

from pide.numerics import Array
from pide.numerics.kernels import compiled


@compiled
def _add(out: Array, weight: float, values: Array) -> None:
    for j in range(len(out)):
        out[j] += weight * values[j]


@compiled
def _correlate(out: Array, weights: Array, values: Array) -> None:
    """Adds Σ weights[k]·values[j + k], four terms in each pass over the row."""
    whole, count = len(weights) // 4 * 4, len(out)
    for k in range(0, whole, 4):
        a, b, c, d = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
        own = values[k:]
        for j in range(count):
            out[j] += a * own[j] + b * own[j + 1] + c * own[j + 2] + d * own[j + 3]
    for k in range(whole, len(weights)):
        _add(out, weights[k], values[k:])


@compiled
def _combine(out: Array, weights: Array, values: Array, first: int) -> None:
    """Adds Σ weights[k]·values[first + k], likewise. Rows past an end are that end."""
    whole, last = len(weights) // 4 * 4, len(values) - 1
    for k in range(0, whole, 4):
        a, b, c, d = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
        p, q = values[min(max(first + k, 0), last)], values[min(max(first + k + 1, 0), last)]
        r, s = values[min(max(first + k + 2, 0), last)], values[min(max(first + k + 3, 0), last)]
        for j in range(len(out)):
            out[j] += a * p[j] + b * q[j] + c * r[j] + d * s[j]
    for k in range(whole, len(weights)):
        _add(out, weights[k], values[min(max(first + k, 0), last)])


@compiled
def mean_over_rows(values: Array, weights: Array, shift: int, rows: int) -> Array:
    """The mean of the values after a move, in which weight k takes row i to i + shift + k."""
    out = np.zeros((rows, values.shape[1]))
    for i in range(rows):
        _combine(out[i], weights, values, i + shift)
    return out


@compiled
def mean_over_columns(values: Array, weights: Array, shift: int, out: Array) -> None:
    padded, last = np.empty(out.shape[1] + len(weights) - 1), values.shape[1] - 1
    out[:] = 0.0
    for i in range(len(out)):
        row = values[i]
        for j in range(len(padded)):
            padded[j] = row[min(max(j + shift, 0), last)]
        _correlate(out[i], weights, padded)


@compiled
def moved_over_rows(masses: Array, weights: Array, shift: int, out: Array) -> None:
    """The transpose of `mean_over_rows`."""
    backwards, taps = weights[::-1].copy(), len(weights)
    out[:] = 0.0
    for i in range(len(masses) + taps - 1):
        low, high = max(taps - 1 - i, 0), min(taps, len(masses) + taps - 1 - i)
        row = out[min(max(i + shift, 0), len(out) - 1)]
        _combine(row, backwards[low:high], masses, i - taps + 1 + low)


@compiled
def moved_over_columns(masses: Array, weights: Array, shift: int, columns: int) -> Array:
    backwards, taps, count = weights[::-1].copy(), len(weights), masses.shape[1]
    out, padded = np.zeros((len(masses), columns)), np.zeros(count + 2 * (taps - 1))
    spread = np.empty(count + taps - 1)
    for i in range(len(masses)):
        row, target = masses[i], out[i]
        for j in range(count):
            padded[taps - 1 + j] = row[j]
        spread[:] = 0.0
        _correlate(spread, backwards, padded)
        for j in range(len(spread)):
            target[min(max(j + shift, 0), columns - 1)] += spread[j]
    return out


@compiled
def transitions(weights: Array, shift: int, sources: int, targets: int) -> Array:
    """The same move as a matrix [source, target]."""
    out = np.zeros((sources, targets))
    for i in range(sources):
        for k in range(len(weights)):
            out[i, min(max(i + shift + k, 0), targets - 1)] += weights[k]
    return out


@compiled
def likelihoods(slopes: Array, offsets: Array, first: float, spacing: float, count: int) -> Array:
    """[case, node]: one axis's factor of each case's likelihood, the largest being 1."""
    out = np.empty((len(slopes), count))
    for j in range(count):
        largest = -np.inf
        for c in range(len(slopes)):
            out[c, j] = slopes[c] * (first + spacing * j) + offsets[c]
            largest = max(largest, out[c, j])
        for c in range(len(slopes)):
            out[c, j] = np.exp(max(out[c, j] - largest, -200.0))
    return out


@compiled
def weigh(
    by_row: Array, by_column: Array, ahead: Array, waiting: Array, final: Array, table: Array
) -> Array:
    """The costs [option, row, column]. The last option is to go on, and also fills the ``table``.

    In each case, to go on costs ``waiting`` and then ``ahead``.
    """
    cases, rows, columns = ahead.shape
    costs = np.zeros((len(final) + 1, rows, columns))
    total, chances = np.empty(columns), np.empty(columns)
    for i in range(rows):
        total[:] = 0.0
        for c in range(cases):
            _add(total, by_row[c, i], by_column[c])
        for j in range(columns):
            total[j] = 1 / total[j]
        going, kept = costs[-1, i], table[i]
        for c in range(cases):
            factor, own, later, wait = by_row[c, i], by_column[c], ahead[c, i], waiting[c]
            for j in range(columns):
                chances[j] = factor * own[j] * total[j]
            for j in range(columns):
                going[j] += chances[j] * (wait + later[j])
            for option in range(len(final)):
                if final[option, c]:
                    _add(costs[option, i], final[option, c], chances)
        for j in range(columns):  # rounded now, so that the kept policy is the one that is solved
            kept[j] = going[j]
            going[j] = kept[j]
    return costs


@compiled
def cheapest(costs: Array, choices: Array) -> Array:
    """The least cost at each node. ``choices`` gets its option; ties go to the first."""
    values = costs[0].copy()
    least, chosen = values.reshape(-1), choices.reshape(-1)
    chosen[:] = 0
    for option in range(1, len(costs)):
        own = costs[option].reshape(-1)
        for j in range(len(own)):
            chosen[j] = option if own[j] < least[j] else chosen[j]
            least[j] = min(own[j], least[j])
    return values


@compiled
def stop(masses: Array, choices: Array, crossings: Array, ended: Array) -> None:
    """Move one case's masses that stop to ``ended[option]``. The option past those goes on."""
    flat, chosen, going = masses.reshape(-1), choices.reshape(-1), len(ended)
    shares = np.empty((len(crossings), 4))
    for n in range(len(crossings)):
        for m in range(4):
            node = int(crossings[n, 0] + m * crossings[n, 1])
            shares[n, m] = crossings[n, 4 + m] * flat[node]
    for option in range(going):
        total = 0.0
        for j in range(len(flat)):
            total += flat[j] if chosen[j] == option else 0.0
        ended[option] = total
    for j in range(len(flat)):
        flat[j] = flat[j] if chosen[j] == going else 0.0
    for n in range(len(crossings)):
        for side, sign in ((2, 1.0), (3, -1.0)):
            option = int(crossings[n, side])
            for m in range(4):
                if option == going:
                    flat[int(crossings[n, 0] + m * crossings[n, 1])] += sign * shares[n, m]
                else:
                    ended[option] += sign * shares[n, m]
