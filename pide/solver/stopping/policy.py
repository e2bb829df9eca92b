"""A policy at any point: stop if the best option costs no more than going on."""

import math
from typing import NamedTuple

import numpy as np

from pide.numerics import Array
from pide.numerics.lookup import inlined, threaded
from pide.solver.stopping.crossings import cubic

GO_ON = -1
_SAME_TIME = 1e-9


class Policy(NamedTuple):
    """At each of the ``times``, the cost of going on is bicubic between the nodes of a grid.

    ``corners`` and ``shapes`` are [look, axis], and a look's values begin in the ``table`` at
    ``starts[look]``. With one axis, that is the second. The rest is from `Hidden` and `Costs`.
    """

    times: Array
    corners: Array
    spacings: Array
    shapes: Array
    starts: Array
    table: Array
    slopes: Array
    rates: Array
    final: Array


@inlined
def _in_row(policy: Policy, look: int, row: int, place: float) -> float:
    rows, columns = policy.shapes[look, 0], policy.shapes[look, 1]
    start, j, table = (
        policy.starts[look] + min(max(row, 0), rows - 1) * columns,
        int(place),
        policy.table,
    )
    a, b = float(table[start + max(j - 1, 0)]), float(table[start + j])
    c, d = (
        float(table[start + min(j + 1, columns - 1)]),
        float(table[start + min(j + 2, columns - 1)]),
    )
    return cubic((np.float64(a), np.float64(b), np.float64(c), np.float64(d)), place - j)


@inlined
def _place(policy: Policy, look: int, axis: int, x: float) -> float:
    """In nodes. A point beyond the grid counts as at its end."""
    place = (x - policy.corners[look, axis]) / policy.spacings[axis]
    return min(max(place, 0.0), policy.shapes[look, axis] - 1.0)


@inlined
def _log_odds(policy: Policy, case: int, time: float, x: float, y: float) -> float:
    return policy.slopes[case, 0] * x + policy.slopes[case, 1] * y + policy.rates[case] * time


@threaded
def choice_at_look(policy: Policy, look: int, x: float, y: float) -> int:
    """The option to stop with, or `GO_ON`."""
    row, column = _place(policy, look, 0, x), _place(policy, look, 1, y)
    x = policy.corners[look, 0] + row * policy.spacings[0]
    y = policy.corners[look, 1] + column * policy.spacings[1]
    time, last = policy.times[look], len(policy.rates) - 1
    # There are at most four cases, and a tuple needs no memory.
    a, b = _log_odds(policy, 0, time, x, y), _log_odds(policy, 1, time, x, y)
    c, d = _log_odds(policy, last - 1, time, x, y), _log_odds(policy, last, time, x, y)
    top = max(a, b, c, d)
    odds = math.exp(a - top), math.exp(b - top), math.exp(c - top), math.exp(d - top)
    best, least, total = 0, np.inf, 0.0
    for case in range(last + 1):
        total += odds[case]
    for option in range(len(policy.final)):
        cost = 0.0
        for case in range(last + 1):
            cost += policy.final[option, case] * odds[case]
        if cost < least:
            best, least = option, cost
    if look == len(policy.times) - 1:
        return best
    i = int(row)
    lower = _in_row(policy, look, i - 1, column), _in_row(policy, look, i, column)
    upper = _in_row(policy, look, i + 1, column), _in_row(policy, look, i + 2, column)
    going = cubic((lower[0], lower[1], upper[0], upper[1]), row - i)
    return best if least <= going * total else GO_ON


@inlined
def choice(policy: Policy, time: float, x: float, y: float) -> int:
    """Between two looks it goes on, and from the last on it stops."""
    low, high = 0, len(policy.times) - 1
    while low < high:
        middle = (low + high) // 2
        if policy.times[middle] < time * (1 - _SAME_TIME):
            low = middle + 1
        else:
            high = middle
    if policy.times[low] > time * (1 + _SAME_TIME):
        return GO_ON
    return choice_at_look(policy, low, x, y)


@threaded
def choices_at(policy: Policy, looks: Array, x: Array, y: Array, out: Array) -> None:
    for n in range(len(out)):
        out[n] = choice_at_look(policy, looks[n], x[n], y[n])
