"""The compiled loop that moves a CUSUM's law on, step by step."""

import math

import numpy as np

from pide.numerics import Array
from pide.numerics.kernels import compiled

NEGLIGIBLE = 1e-15  # a particle's share in what is yet to come


@compiled
def march(
    law: tuple[Array, Array],
    steps: tuple[Array, Array],
    upper: float,
    count: int,
    hazards: Array,
) -> tuple[Array, Array, float]:
    """The law after ``len(hazards)`` steps with no alarm, and the work. Fills in the hazards.

    A law is places and masses, and the steps are rising sizes and chances. There are ``count``
    bins from 0 to ``upper``. Particles in one bin become one, at their centre of mass, so a lattice
    stays exact until two of its points share a bin.
    """
    (places, masses), (sizes, chances) = law, steps
    tails = np.append(np.cumsum(chances[::-1])[::-1], 0.0)
    heads = np.append(0.0, np.cumsum(chances))
    totals, moments, density = np.zeros(count + 1), np.zeros(count + 1), count / upper
    filled, work = np.empty(count + 1, np.int64), 0.0
    for n in range(len(hazards)):
        fresh, alarms, used = 0.0, 0.0, 0
        for i in range(len(places)):
            x, mass = places[i], masses[i]
            first, last = np.searchsorted(sizes, -x), np.searchsorted(sizes, upper - x)
            fresh += mass * heads[first]
            alarms += mass * tails[last]
            work += last - first + 10
            for j in range(first, last):
                y, moved = x + sizes[j], mass * chances[j]
                place = int(y * density)
                if totals[place] == 0 and moved > 0:
                    filled[used] = place
                    used += 1
                totals[place] += moved
                moments[place] += moved * y
        left = fresh + totals[filled[:used]].sum()
        hazards[n] = alarms / (alarms + left)
        if left == 0:
            hazards[n:] = 1.0
            break
        places, masses, kept = np.empty(used + 1), np.empty(used + 1), 1
        places[0], masses[0] = 0.0, fresh / left
        for place in filled[:used]:
            x, mass = moments[place] / totals[place], totals[place] / left
            totals[place] = moments[place] = 0.0
            # A calm chart at x is e^x times as likely to sound as a fresh one.
            if mass > NEGLIGIBLE or mass * math.exp(x) > NEGLIGIBLE:
                places[kept], masses[kept] = x, mass
                kept += 1
        places, masses = places[:kept], masses[:kept]
    return places, masses, work
