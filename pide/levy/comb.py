"""The compiled sum over the teeth of a comb: normal densities about each count of fixed jumps."""

import math

import numpy as np

from pide.numerics import Array
from pide.numerics.kernels import compiled

UNSEEN = 38.0  # e-folds below the largest term


@compiled
def log_comb(y: Array, shifts: Array, log_weights: Array, variance: float) -> Array:
    """``shifts`` are in order, so each point's sum can stop at the teeth too far off to count."""
    found, terms, heaviest = np.empty(len(y)), np.empty(len(shifts)), log_weights.max()
    for i in range(len(y)):
        top, total, count = -np.inf, 0.0, 0
        above = np.searchsorted(shifts, y[i])
        for first, stop, way in ((above, len(shifts), 1), (above - 1, -1, -1)):
            for j in range(first, stop, way):
                fall = (y[i] - shifts[j]) ** 2 * (0.5 / variance)
                if heaviest - fall < top - UNSEEN:
                    break
                terms[count] = log_weights[j] - fall
                top, count = max(top, terms[count]), count + 1
        for term in terms[:count]:
            if term > top - UNSEEN:  # the exponential is the cost, and few teeth need it
                total += math.exp(term - top)
        found[i] = top + math.log(total / math.sqrt(2 * math.pi * variance))
    return found
