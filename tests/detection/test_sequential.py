import re

import numpy as np
import pytest
from scipy import stats

from pide import InputError
from pide.detection import Pair, sequential
from tests.discrete_cases import VALUES, same

# Novikov, Novikov and Farkhshatov 2022: p0, p1, the true p, the bounds, the errors, the mean length
PUBLISHED = [
    ((0.05, 0.15, 0.076846178793028), (-2.13007890800412, 1.84945091269363),
     (0.100177213286582, 0.099388777200239, 40.5332536508766)),
    ((0.1, 0.2, 0.139434231510851), (-2.881991964293, 2.7038865862655),
     (0.050027607988317, 0.049815882603034, 106.659413621296)),
    ((0.45, 0.55, 0.5), (-2.94443897916644, 2.94443897916644),
     (0.046973440251763, 0.046973440251762, 224.999999999997)),
]  # fmt: skip
THREE = [0.5, 0.3, 0.2], [0.2, 0.2, 0.6]


@pytest.mark.parametrize(("chances", "bounds", "expected"), PUBLISHED)
def test_published_bernoulli_tests(chances, bounds, expected):
    h0, h1, truth = map(stats.bernoulli, chances)
    found = sequential((h0, h1), bounds, truth=truth)
    assert (found.type1, found.type2, found.truth.mean_length) == same(expected, 5e-14)


def test_a_walk_that_lands_on_its_bounds():
    case = VALUES["gallager_7_3_2"]["sequential"]
    found = sequential(([2 / 3, 1 / 3], [1 / 3, 2 / 3]), (case["lower"], case["upper"]))
    assert (found.type1, found.type2) == same([case["type1"], case["type2"]])
    assert found.mean_length == same([case["expected_n"]] * 2)
    found = sequential((stats.laplace(), stats.laplace(1)), (-3, 3), tolerance=1e-3)
    assert (found.type1, found.mean_length[0]) == same([found.type2, found.mean_length[1]], 2e-3)


def simulate(pair, law, bounds, paths=40_000):
    random, llr, lengths = np.random.default_rng(0), np.zeros(paths), np.zeros(paths)
    running = np.arange(paths)
    while len(running):
        x = law.rvs(len(running), random_state=random)
        llr[running] += pair.laws[1].log_density(x) - pair.laws[0].log_density(x)
        lengths[running] += 1
        running = running[(bounds[0] < llr[running]) & (llr[running] < bounds[1])]
    return llr >= bounds[1], lengths


@pytest.mark.parametrize(
    ("h0", "h1", "truth"),
    [
        (stats.norm(), stats.norm(0.5), stats.norm(0.25)),
        (stats.norm(), stats.norm(1), stats.t(3, 0.7)),
        (stats.expon(), stats.expon(scale=0.5), stats.gamma(2, scale=0.3)),
        (stats.expon(), stats.norm(), stats.norm(1)),
        (stats.poisson(3), stats.poisson(4), stats.nbinom(5, 0.6)),
        (*THREE, stats.randint(0, 3)),
        ([0.5, 0.5, 0], [0.3, 0.6, 0.1], stats.binom(2, 0.2)),
    ],
)
def test_any_true_law_against_simulation(h0, h1, truth):
    found = sequential(pair := Pair(h0, h1), bounds := (-2.1, 2.9), truth=truth).truth
    for sample, expected in zip(
        simulate(pair, truth, bounds), (found.decide_1, found.mean_length), strict=True
    ):
        assert sample.mean() == pytest.approx(expected, abs=4 * sample.std() / 200)


def test_three_outcomes_against_every_path():
    found, laws = sequential(THREE, (-3, 3)), np.array(THREE)
    steps, running, upward, length = np.log(laws[1] / laws[0]), {(0, 0, 0): 1.0}, 0, 0
    while (alive := sum(running.values())) > 1e-12:
        before, running, length = running, {}, length + alive
        for counts, chance in before.items():
            for k, more in enumerate(map(tuple, np.eye(3, dtype=int) + counts)):
                if abs(llr := steps @ more) < 3:
                    running[more] = running.get(more, 0) + chance * laws[0, k]
                upward += (llr >= 3) * chance * laws[0, k]
    assert (found.type1, found.mean_length[0]) == same([upward, length], found.accuracy)


@pytest.mark.parametrize(
    ("pair", "slack"),
    [((stats.norm(), stats.norm(0.5)), 1e-5), (([0.9, 0.1], [0.8, 0.2]), 0.01), (THREE, 0.05)],
)
def test_a_design_uses_the_overshoot(pair, slack):
    found = sequential(pair, alpha=0.05, beta=0.01)
    assert 1 - slack < found.type1 / 0.05 <= 1
    assert 1 - slack < found.type2 / 0.01 <= 1
    assert (np.array(found.mean_length) < found.wald_length).all()


def by_counting(chances, steps, bounds):
    """The chance of deciding h1 and the mean length, for a walk with two steps."""
    running, upward, length, n = np.ones(1), 0, 0, 0
    while (alive := running.sum()) > 1e-13:
        running, length, n = np.convolve(running, chances), length + alive, n + 1
        llr = steps[0] * np.arange(n, -1, -1) + steps[1] * np.arange(n + 1)
        upward += running[llr >= bounds[1]].sum()
        running = running * (bounds[0] < llr) * (llr < bounds[1])
    return upward, length


@pytest.mark.parametrize(
    ("pair", "moves"),
    [
        (([0.7, 0.3], [0.3, 0.7]), [0, 1]),
        (([0.95, 0.05], [0.85, 0.15]), [0, 1]),
        (([0.002, 0.996, 0.002], [0.001, 0.996, 0.003]), [0, 2]),
    ],
)
def test_a_design_has_its_errors_with_its_bounds_as_printed(pair, moves):
    found = sequential(pair, alpha=0.05, beta=0.05)
    printed = re.search(r"below (\S+), and h1 at or above (\S+)\.\n", repr(found)).groups()
    laws = np.array(pair)[:, moves]
    steps, pace = np.log(laws[1] / laws[0]), laws[0].sum()
    (type1, first), (power, second) = (
        by_counting(law / pace, steps, [float(bound) for bound in printed]) for law in laws
    )
    assert max(type1, 1 - power) <= 0.05
    assert (found.type1, found.type2) == same([type1, 1 - power], 1e-6)
    assert found.mean_length == same([first / pace, second / pace], 1e-6)


def test_a_bound_lies_midway_between_lattice_points():
    found = sequential(([0.7, 0.3], [0.3, 0.7]), alpha=0.05, beta=0.05)
    assert found.bounds == same(np.log(7 / 3) * np.array([-3.5, 3.5]), 1e-3)


@pytest.mark.parametrize(
    ("pair", "options", "cause"),
    [
        (THREE, {"alpha": 0.05}, "either bounds"),
        (THREE, {"bounds": (3, -3)}, "wrong order"),
        (THREE, {"alpha": 0.6, "beta": 0.5}, "a guess"),
        ((THREE[0], THREE[0]), {"bounds": (-3, 3)}, "indistinguishable"),
        (THREE, {"bounds": (-3, 3), "truth": stats.poisson(1)}, "neither hypothesis"),
    ],
)
def test_bad_input_is_refused(pair, options, cause):
    with pytest.raises(InputError, match=cause):
        sequential(pair, **options)
