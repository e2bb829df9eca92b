"""The compiled loop of Nyström's method for a chart with normal steps."""

import math

import numpy as np

from pide.numerics import Array
from pide.numerics.kernels import compiled

MAX_ITERATIONS = 2000
SETTLED = 1e-13  # the change in the quasi-stationary law
LEAST_CHANCE = 1e-300


@compiled
def transitions(
    rule: tuple[Array, Array], lower: float, upper: float, mean: float, spread: float, summed: bool
) -> Array:
    """[from, to]: the fresh chart, then the nodes of a Gauss ``rule``. The last column is alarm."""
    half, count = (upper - lower) / 2, len(rule[0])
    nodes, weights = lower + half * (1 + rule[0]), half * rule[1] / (spread * math.tau**0.5)
    chances = np.empty((count + 1, count + 2))
    for i in range(count + 1):
        x = 0.0
        if i:
            x = math.log1p(math.exp(nodes[i - 1])) if summed else nodes[i - 1]
        centre = x + mean
        chances[i, 0] = math.erfc((centre - lower) / (spread * math.sqrt(2))) / 2
        for j in range(count):
            chances[i, j + 1] = weights[j] * math.exp(-(((nodes[j] - centre) / spread) ** 2) / 2)
        chances[i, -1] = max(
            math.erfc((upper - centre) / (spread * math.sqrt(2))) / 2, LEAST_CHANCE
        )
    return chances


@compiled
def eliminated(chances: Array) -> Array:
    """The LU factors of 1 − P, with the signs off the diagonal dropped.

    Each pivot is the sum of the chances of leaving, so nothing is subtracted and rare alarms keep
    their digits (Grassmann, Taksar and Heyman 1985).
    """
    factors, size = chances.copy(), len(chances)
    for k in range(size):
        row = factors[k, k + 1 :]
        factors[k, k] = row.sum()
        for i in range(k + 1, size):
            factors[i, k] /= factors[k, k]
            share, other = factors[i, k], factors[i, k + 1 :]
            for j in range(len(row)):
                other[j] += share * row[j]
    return factors


@compiled
def mean_steps(factors: Array) -> Array:
    """To an alarm, from each state."""
    size = len(factors)
    steps = np.ones(size)
    for i in range(size):
        for k in range(i):
            steps[i] += factors[i, k] * steps[k]
    for i in range(size - 1, -1, -1):
        for k in range(i + 1, size):
            steps[i] += factors[i, k] * steps[k]
        steps[i] /= factors[i, i]
    return steps


@compiled
def quasi_stationary(factors: Array) -> tuple[Array, float]:
    """The law given no alarm for long, and its chance of an alarm, by inverse iteration."""
    size, total = len(factors), 1.0
    law, visits = np.zeros(size), np.empty(size)
    law[0] = 1.0
    for _ in range(MAX_ITERATIONS):
        for k in range(size):
            visits[k] = law[k]
        for k in range(size):
            visits[k] /= factors[k, k]
            for j in range(k + 1, size):
                visits[j] += visits[k] * factors[k, j]
        for k in range(size - 1, 0, -1):
            for j in range(k):
                visits[j] += visits[k] * factors[k, j]
        total, change = visits.sum(), 0.0
        for k in range(size):
            change += abs(visits[k] / total - law[k])
            law[k] = visits[k] / total
        if change < SETTLED:
            return law, 1 / total
    return law, math.nan
