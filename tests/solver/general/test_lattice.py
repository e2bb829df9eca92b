"""Walks with a few sizes of step, against the march of their law."""

import math

import numpy as np
import pytest
from scipy.stats import binom, poisson

import pide
from pide import Fixed, Generator, Interval, Problem
from tests.cases import close
from tests.solver.general.exteriors import marched


@pytest.mark.parametrize("tolerance", [1e-2, 1e-6, 1e-9])
@pytest.mark.parametrize(
    ("null", "other", "ends"),
    [
        (0.2, 0.3, (-2.88415908079134, 2.78263130124993)),
        (0.4, 0.5, (-2.86268193283041, 2.84921067906384)),
        (0.1, 0.2, (-2.881991964293, 2.7038865862655)),
    ],
)
def test_walds_test_of_two_coins(null, other, ends, tolerance):
    up, down = math.log(other / null), math.log((1 - null) / (1 - other))
    walk = Generator(jumps=Fixed(null, up) + Fixed(1 - null, down, sign=-1))
    chance = pide.exit_probability(walk, Interval(*ends), lambda x: x > 0, 0, tolerance=tolerance)
    steps = pide.mean_exit_time(walk, Interval(*ends), 0, tolerance=tolerance)
    for found, exact in zip(
        (chance, steps), marched(null, up, down, ends, lambda x: x > 0), strict=True
    ):
        assert found.solver == "lattice"
        assert abs(found.value / exact - 1) <= found.accuracy <= tolerance


def test_three_sizes_keep_walds_identities():
    sizes, rates = np.array([1, -math.sqrt(2), 0.3 * math.pi]), np.array([0.3, 0.3, 0.4])
    walk = Generator(jumps=Fixed(0.3, 1) + Fixed(0.3, -sizes[1], sign=-1) + Fixed(0.4, sizes[2]))
    problem = Problem(
        walk,
        Interval(-3.1, 2.2),
        exterior=np.exp,
        killing=lambda x: rates @ np.expm1(sizes) + x * x,
        source=lambda x: x * x * np.exp(x),
        start=[0, 0.4],
    )
    solution = pide.solve(problem)
    assert solution.solver == "lattice"
    assert solution.value == close(np.exp([0, 0.4]), 1e-6)


def test_a_long_game():
    coin = Generator(jumps=Fixed(0.5, 0.1) + Fixed(0.5, 0.1, sign=-1))
    assert pide.mean_exit_time(coin, Interval(0.05, 999.95), 300).value == close(3000 * 7000, 1e-6)


def test_the_law_of_the_time_of_two_rising_sizes():
    walk = Generator(jumps=Fixed(1, 1) + Fixed(2, math.sqrt(2)))
    counts, times = np.arange(8), np.array([0.3, 1, 4])
    inside = binom.cdf((5.9 - counts) // (math.sqrt(2) - 1), counts, 2 / 3)
    exact = poisson.pmf(counts, 3 * times[:, None]) @ inside
    assert pide.exit_time(walk, Interval(-1, 5.9), 0).survival(times) == close(exact, 1e-9)
