"""The compiled loops that march a walk with a few sizes of step forward in time.

After n steps a lattice walk stands at n·shift + j·spacing, for a whole number j, its site.
"""

import math

import numpy as np

from pide.numerics import Array
from pide.numerics.kernels import compiled

MAX_WORK = 2e10


@compiled
def sites(bounds: tuple[float, float], offset: float, spacing: float) -> tuple[int, int]:
    """The first site above the lower bound, and the first at or above the upper."""
    stop = math.ceil((bounds[1] - offset) / spacing)
    return min(math.floor((bounds[0] - offset) / spacing) + 1, stop), stop


@compiled
def march(
    moves: Array,
    chances: Array,
    lattice: tuple[float, float],
    bounds: tuple[float, float],
    growths: Array,
    precision: float,
) -> tuple[Array, Array]:
    """Follow the law of a walk from 0 until all but ``precision`` of it has left.

    A step ``moves`` the site with chances[variant, move], and ``lattice`` is (shift, spacing).
    Returns the chance of each variant's watched exit, and the survival[step, variant], which is
    empty if the walk takes too long to follow.
    """
    (shift, spacing), variants = lattice, len(chances)
    room = int((bounds[1] - bounds[0]) / spacing) + 3
    masses, arrived = np.ones((variants, room)), np.zeros((variants, room))
    # From each site, counted from the watched end, this bounds the chance of leaving there.
    reach = np.exp(-spacing * np.outer(np.abs(growths), np.arange(room)))
    watched, tails, survival = np.zeros(variants), np.zeros(room + 1), [1.0] * variants
    start, count, steps, work, done = 0, 1, 0, 0.0, False
    while not done:
        steps, done = steps + 1, True
        first, stop = sites(bounds, steps * shift, spacing)
        for v in range(variants):
            old, new, upward = masses[v, :count], arrived[v, : stop - first], growths[v] > 0
            for i in range(count):
                tails[i + 1] = tails[i] + old[count - 1 - i if upward else i]
            new[:] = 0.0
            for k in range(len(moves)):
                move, chance = start + moves[k] - first, chances[v, k]
                low, high = min(max(-move, 0), count), min(max(len(new) - move, 0), count)
                watched[v] += chance * tails[count - high if upward else low]
                source, target = old[low:high], new[low + move : high + move]
                for i in range(len(source)):
                    target[i] += chance * source[i]
            left, yet_to_come = 0.0, 0.0
            for i in range(len(new)):
                new[i] *= new[i] > 1e-100  # subnormal numbers are slow
                left += new[i]
                yet_to_come += new[i] * reach[v, len(new) - 1 - i if upward else i]
            survival.append(left)
            done &= max(left, yet_to_come / max(watched[v], 1e-18)) <= precision
        masses, arrived, start, count = arrived, masses, first, stop - first
        work += (len(moves) + 20) * (count + 50)
        if work > MAX_WORK:
            return watched, np.empty((0, variants))
    return watched, np.array(survival).reshape((-1, variants))


@compiled
def march_off_lattice(
    sizes: Array,
    chances: Array,
    cells: int,
    bounds: tuple[float, float],
    growths: Array,
    precision: float,
) -> tuple[Array, Array]:
    """As `march`, for steps of a few ``sizes`` that lie on no lattice.

    Positions that fall in one of the ``cells`` are merged at their centre of mass, so the likely
    early ones stay exact.
    """
    (lower, upper), variants = bounds, len(chances)
    scale = cells / (upper - lower)
    # Each cell has a mass and its moment, with positions counted in cells from the lower bound.
    now, then = np.zeros((variants, cells, 2)), np.zeros((variants, cells, 2))
    now[:, 0, 0], now[:, 0, 1], moves = 1.0, -lower * scale, sizes * scale
    reach = np.exp(-np.outer(np.abs(growths), np.arange(cells)) / scale)
    watched, survival, work, done = np.zeros(variants), [1.0] * variants, 0.0, False
    while not done:
        done = True
        for v in range(variants):
            old, new, law, upward = now[v], then[v], chances[v], growths[v] > 0
            left, yet_to_come, above, below = 0.0, 0.0, 0.0, 0.0
            for i in range(cells):
                mass, moment = old[i, 0], old[i, 1]
                old[i, 0] = old[i, 1] = 0.0
                if mass < 1e-100:
                    continue
                place = moment / mass
                yet_to_come += mass * reach[v, cells - 1 - i if upward else i]
                for k in range(len(moves)):
                    x, share = place + moves[k], mass * law[k]
                    if x >= cells:
                        above += share
                    elif x <= 0:
                        below += share
                    else:
                        new[np.uint32(x), 0] += share
                        new[np.uint32(x), 1] += share * x
                        left += share
            watched[v] += above if upward else below
            survival.append(left)
            # The first step starts from 0, wherever its cell is.
            to_come = yet_to_come if work else left
            done &= max(left, to_come / max(watched[v], 1e-18)) <= precision
        now, then = then, now
        work += 3 * len(moves) * cells
        if work > MAX_WORK:
            return watched, np.empty((0, variants))
    return watched, np.array(survival).reshape((-1, variants))
