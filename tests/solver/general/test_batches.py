"""A user's diffusions gain the batch and the tilt of the test's own solves."""

import numpy as np
import pytest

import pide
from pide import Generator, Interval, Problem, Rectangle
from tests.cases import VALUES, close, reference


def upward_chance(drift, sigma, lower, upper, x):
    growth = -2 * drift / sigma**2
    return np.expm1(growth * (x - lower)) / np.expm1(growth * (upper - lower))


def series_time(sigmas, drifts, sides, start):
    """Of independent axes, from the eigenfunctions of each one's survival."""
    rates, weights = [], []
    for sigma, drift, (lower, upper), x in zip(sigmas, drifts, sides, start, strict=True):
        n, tilt, width = np.arange(1, 1500), drift / sigma**2, upper - lower
        wave = n * np.pi / width
        overlap = wave * (1 - (-1.0) ** n * np.exp(tilt * width)) / (wave**2 + tilt**2)
        weights.append(
            2 / width * overlap * np.sin(wave * (x - lower)) * np.exp(tilt * (lower - x))
        )
        rates.append(sigma**2 / 2 * (wave**2 + tilt**2))
        weights[-1] *= np.exp(-36 * (n / n[-1]) ** 8)  # sums the slow series like Abel
    return weights[0] @ (1 / np.add.outer(*rates)) @ weights[1]


@pytest.mark.parametrize("drift", [-19.0, -3.0, 0.4, 19.0])
def test_a_rare_exit_keeps_its_digits(drift):
    generator, interval = Generator(sigma=1.0, drift=drift), Interval(1, 3)
    upper, lower = (
        pide.exit_probability(generator, interval, end, 2) for end in ("upper", "lower")
    )
    assert upper.value == close(upward_chance(drift, 1, 1, 3, 2), 1e-6)
    assert lower.value == close(upward_chance(-drift, 1, -3, -1, -2), 1e-6)
    assert upper(2.5) == close(upward_chance(drift, 1, 1, 3, 2.5), 1e-4)
    assert upper([0, 4]).tolist() == [0, 1]


def test_an_end_serves_a_process_with_jumps_too():
    generator = Generator(sigma=1, jumps=pide.Exponential(1, 0.5))
    chances = [
        pide.exit_probability(generator, Interval(-1, 1), into, 0).value
        for into in ("upper", lambda x: x >= 1)
    ]
    assert chances[0] == close(chances[1], 2e-6)


@pytest.mark.parametrize("seed", range(25))
def test_mean_times_agree_with_the_series(seed):
    rng = np.random.default_rng(seed)
    sigmas, lower = np.exp(rng.uniform(-1.2, 1.2, 2)), rng.uniform(-5, 5, 2)
    widths = np.exp(rng.uniform(-1, 1, 2))
    drifts = rng.uniform(-5, 5, 2) * sigmas**2 / widths * rng.integers(2, size=2)
    sides, start = (
        np.column_stack([lower, lower + widths]),
        lower + widths * rng.uniform(0.05, 0.95, 2),
    )
    generator = Generator(sigma=list(sigmas), drift=list(drifts))
    u = pide.solve(Problem(generator, Rectangle(*sides), source=-2.5, start=start))
    assert u.value == close(-2.5 * series_time(sigmas, drifts, sides, start), 1e-6)
    assert u(*start) == close(u.value, 1e-4)


def test_four_problems_in_a_list_give_the_tests_own_mean_times():
    model = reference("drift-correlated")
    signals = [abs(sensor.h1.drift / sensor.sigma) for sensor in model.sensors]
    drifts = [np.array([-0.5, 0.5]) * signal**2 for signal in signals]
    problems = [
        Problem(
            Generator(sigma=signals, correlation=model.correlation, drift=[one, other]),
            Rectangle(*model.bounds),
            source=1,
            start=(0, 0),
        )
        for one in drifts[0]
        for other in drifts[1]
    ]
    alone = [
        [pide.mean_exit_time(Generator(sigma=s, drift=b), Interval(*ends), 0).value for b in own]
        for s, own, ends in zip(signals, drifts, model.bounds, strict=True)
    ]
    last = np.add.outer(*alone).ravel() - [u.value for u in pide.solve(problems)]
    assert last == close(list(VALUES["drift-correlated"]["mean_time"].values()), 2e-6)


def test_a_list_may_mix_problems_of_any_kind():
    interval = Interval(-1, 1)
    problems = [
        Problem(Generator(sigma=1), interval, source=lambda x: x * x, start=0),
        Problem(Generator(sigma=1), interval, source=1, start=0),
        Problem(Generator(sigma=2), interval, source=1, start=0.5),
    ]
    assert [u.value for u in pide.solve(problems)] == close([1 / 6, 1, 0.1875], 1e-6)
