"""The compiled loops of the lattice method."""

import numpy as np

from pide.numerics import Array
from pide.numerics.kernels import compiled

CUT = -1  # in place of a target: the jump stays inside, but its state is not followed
LEFT = -2


@compiled
def explore(
    sizes: Array, lower: float, upper: float, walls: Array, grain: float, most: int
) -> tuple[Array, Array]:
    """The places that a walk from 0 can reach, breadth first, and the targets[place, jump].

    Places that agree to the ``grain`` are one. A jump past one of the two ``walls`` lands on it.
    """
    places, targets = np.zeros(most), np.empty((most, len(sizes)), np.int64)
    numbers, state, count = {0: 0}, 0, 1
    while state < count:
        for k in range(len(sizes)):
            place = min(max(places[state] + sizes[k], walls[0]), walls[1])
            is_below = walls[0] < lower and place <= lower + grain
            if is_below or (walls[1] > upper and place >= upper - grain):
                targets[state, k] = LEFT
                continue
            key = round(place / grain)
            if key not in numbers and count < most:
                numbers[key], places[count] = count, place
                count += 1
            targets[state, k] = numbers[key] if key in numbers else CUT  # noqa: SIM401
        state += 1
    return places[:count].copy(), targets[:count].copy()


@compiled
def substitute(targets: Array, chances: Array, loads: Array) -> Array:
    """Solve u = loads + P u from the last state back, where no jump returns to an earlier one."""
    values = loads.copy()
    for state in range(len(targets) - 1, -1, -1):
        for k in range(targets.shape[1]):
            if targets[state, k] >= 0:
                for column in range(loads.shape[1]):
                    values[state, column] += chances[state, k] * values[targets[state, k], column]
    return values


@compiled
def still_inside(targets: Array, chances: Array, least: float, most_work: float) -> Array:
    """The chance of that after each jump, down to the ``least``; empty if that takes too long."""
    now, then = np.zeros(len(targets)), np.zeros(len(targets))
    now[0], first, stop, work, found = 1.0, 0, 1, 0.0, [1.0]
    while found[-1] > least:
        low, high, total = len(targets), 0, 0.0
        for state in range(first, stop):
            for k in range(len(chances)):
                target, mass = targets[state, k], now[state] * chances[k]
                if target >= 0 and mass > 1e-100:
                    then[target] += mass
                    low, high, total = min(low, target), max(high, target + 1), total + mass
            now[state] = 0.0
        work += (stop - first) * len(chances)
        if work > most_work:
            return np.empty(0)
        now, then, first, stop = then, now, low, high
        found.append(total)
    return np.array(found)
