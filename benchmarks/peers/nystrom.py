"""A sampled normal CUSUM by Nyström's method, as a tuned NumPy script would do it."""

from functools import cache

import numpy as np
from scipy.linalg import lapack
from scipy.special import ndtr

gauss = cache(np.polynomial.legendre.leggauss)


def chain(mean, spread, threshold, nodes):
    """1 − P, on the state 0 and the Gauss nodes."""
    points, weights = gauss(nodes)
    x = np.append(0, threshold / 2 * (1 + points))
    z = (x - x[:, None] - mean) / spread
    matrix = np.exp(-z * z / 2) * np.append(
        0, weights * (-threshold / (spread * 2 * (2 * np.pi) ** 0.5))
    )
    matrix[:, 0] = -ndtr(z[:, 0])
    matrix.flat[:: nodes + 2] += 1
    return matrix


def run_lengths(shift, threshold, nodes):
    """The calm run, the delay and the steady delay."""
    ones = np.ones(nodes + 1)
    factors, pivots, calm, _ = lapack.dgesv(chain(-(shift**2) / 2, shift, threshold, nodes), ones)
    delays = lapack.dgesv(chain(shift**2 / 2, shift, threshold, nodes), ones)[2]
    law = ones
    for _ in range(5):
        law = lapack.dgetrs(factors, pivots, law, trans=1)[0]
    return calm[0], delays[0], law @ delays / law.sum()


def design(shift, time, nodes):
    """The threshold, by secants from Siegmund's approximation, and its delays."""
    threshold, slope, last = np.log(time * shift**2 / 2) - 1.166 * shift, 1.0, None
    while True:
        matrix = chain(-(shift**2) / 2, shift, threshold, nodes)
        miss = np.log(lapack.dgesv(matrix, np.ones(nodes + 1))[2][0] / time)
        if abs(miss) < 1e-6:
            return threshold, *run_lengths(shift, threshold, nodes)[1:]
        if last:
            slope = (miss - last[1]) / (threshold - last[0])
        last = threshold, miss
        threshold -= miss / slope
