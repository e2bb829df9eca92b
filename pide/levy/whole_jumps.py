"""The law of a sum of jumps whose sizes are 1, 2, 3 and so on."""

import math

import numpy as np

from pide.errors import InputError
from pide.numerics import Array

MOST_PRODUCTS = 2e9
_RESCALE = 1e100


def log_masses(expected: Array, reach: float) -> Array:
    """Of the sums 0, 1, 2… to past ``reach``, given the ``expected`` jumps of each size from 1.

    Panjer's recursion adds only terms above 0, so it keeps the digits of the far tail.
    """
    sizes = np.arange(1, len(expected) + 1)
    weights = (sizes * expected)[::-1].copy()
    bulk = weights.sum() + 12 * math.sqrt(sizes**2 @ expected) + 2 * len(sizes)
    count = math.ceil(max(reach, bulk)) + 1
    if count * max(len(sizes), 1000) > MOST_PRODUCTS:
        raise InputError(f"a count of {count:,} in one sampling interval is past the limit")
    masses, logs = np.zeros(len(sizes) + count), np.zeros(count)
    masses[len(sizes)], log_scale = 1.0, 0.0
    for total in range(1, count):
        latest = masses[total : total + len(sizes) + 1]
        latest[-1] = mass = weights @ latest[:-1] / total
        logs[total] = log_scale + math.log(mass)
        if not 1 / _RESCALE < mass < _RESCALE:
            latest /= mass
            log_scale = logs[total]
    return logs - expected.sum()
