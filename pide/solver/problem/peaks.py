"""The sizes on which a measure's mass gathers."""

import numpy as np

from pide.numerics import Array

# Windows around a size, relative to it.
_NARROW, _WIDE = 2e-3, 2e-2
_TIE_BREAKING = (1e-6, 1e-10)

_CONCENTRATION = 0.25  # a peak holds this share of the wide window's mass in the narrow one
_LEAST_PEAK, _LEAST_ATOM = 1e-3, 1e-6  # shares of all the mass
_FEWEST_NODES = 3  # fewer quadrature nodes than this may lie close by chance


def peaks(sizes: Array, shares: Array, atoms: Array) -> tuple[Array, Array]:
    """Their centres and shares, from a quadrature's sorted ``sizes`` and its ``shares``."""

    def within(window: float, values: Array = shares) -> Array:
        low, high = np.searchsorted(sizes, sizes + window * np.outer([-1, 1], abs(sizes)))
        total = np.append(0, values.cumsum())
        return total[high] - total[low]

    near = within(_NARROW)
    sharpness = near + sum(map(within, _TIE_BREAKING))
    is_candidate = (near > _CONCENTRATION * within(_WIDE)) & (near > _LEAST_PEAK)
    is_candidate &= near**2 > _FEWEST_NODES * within(_NARROW, shares**2)
    is_candidate |= np.isin(sizes, atoms) & (shares > _LEAST_ATOM)
    centres = []
    while is_candidate.any():  # the densest stands for all around it
        best = int(np.argmax(np.where(is_candidate, sharpness, -1)))
        centres.append(best)
        is_candidate &= abs(sizes - sizes[best]) > _WIDE * abs(sizes[best])
    return sizes[centres], near[centres]
