"""Edges that cannot be crossed, layers along the boundary, and the causes of failures."""

import math

import numpy as np
import pytest
from scipy.integrate import quad

import pide
from pide import Generator, Interval, Problem, Rectangle, SolveError
from tests.cases import close

UNIT = Interval(0, 1)


def root(x):
    return np.sqrt(np.maximum(x, 0))


@pytest.mark.parametrize("level", [0.05, 0.2, 1])
@pytest.mark.parametrize("lowest", [0, -0.3])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_square_root_process_does_not_leave_by_0(level, lowest, sign):
    def slope(y):
        speed = quad(lambda z: 2 * math.exp(-2 * z), 0, y, weight="alg", wvar=(2 * level - 1, 0))
        return y ** (-2 * level) * math.exp(2 * y) * speed[0]

    generator = Generator(sigma=lambda x: root(sign * x), drift=lambda x: sign * level - x)
    domain = Interval(*sorted([sign * lowest, sign * 2]))
    time = pide.mean_exit_time(generator, domain, sign * 0.5)
    assert time.value == close(quad(slope, 0.5, 2)[0], 1e-6)


def test_hestons_variance_does_not_leave_by_0():
    generator = Generator(
        sigma=[lambda x, v: root(v), lambda x, v: 0.6 * root(v)],
        drift=[lambda x, v: -v / 2, lambda x, v: 1.5 * (0.04 - v)],
    )
    corridor = Rectangle((math.log(0.8), math.log(1.2)), (0, 2))
    time = pide.mean_exit_time(generator, corridor, (0, 0.04), tolerance=1e-3)
    assert time.value == close(1.76498, 1e-3)  # the integral of Lipton's sine series


def test_an_edge_with_no_drift_absorbs():
    wright_fisher = Generator(sigma=lambda x: root(x * (1 - x)), drift=lambda x: x * (1 - x))
    fixation = pide.exit_probability(wright_fisher, UNIT, lambda x: x >= 1, 0.3)
    assert fixation.value == close(math.expm1(-0.6) / math.expm1(-2), 1e-6)


@pytest.mark.parametrize(("drift", "start"), [(-1, 0.99), (3, 0.5)])
def test_a_chance_lies_between_0_and_1(drift, start):
    chance = pide.exit_probability(Generator(sigma=0.1, drift=drift), UNIT, lambda x: x >= 1, start)
    for values in chance(np.linspace(0, 1, 2001)), chance.function().x.array:
        assert 0 <= values.min() <= values.max() <= 1


@pytest.mark.parametrize("drift", [-3, -3000])
def test_a_solution_that_lives_in_a_layer(drift):
    chance = pide.exit_probability(Generator(sigma=0.1, drift=drift), UNIT, lambda x: x >= 1)
    assert chance(1 + 0.03 / drift) == close(math.exp(-6), 1e-6)


def test_a_layer_that_killing_makes():
    problem = Problem(Generator(sigma=1), UNIT, exterior=lambda x: x, killing=5e5)
    assert pide.solve(problem)(0.999) == close(math.exp(-1), 1e-6)


@pytest.mark.parametrize(
    ("generator", "cause"),
    [
        (Generator(drift=lambda x: 0.5 - x), "never leaves from between 0 and 1"),
        (
            Generator(sigma=lambda x: root(x * (1 - x)), drift=lambda x: 0.1 - 0.2 * x),
            "never leaves",
        ),
        (Generator(sigma=lambda x: x, drift=lambda x: 0.2 * x), "approach 0 for ever"),
        (Generator(sigma=0.05, drift=lambda x: 0.5 - x), "exits are very rare"),
    ],
)
def test_a_failure_names_its_cause(generator, cause):
    with pytest.raises(SolveError, match=cause):
        pide.mean_exit_time(generator, UNIT, 0.3)


def on_numbers(*point):
    if point[0] > 0.5:
        raise KeyError("my table has no row here")
    return 1


def on_arrays(*point):
    if (point[0] > 0.5).any():
        raise ValueError("my table has no row here")
    return 1


@pytest.mark.parametrize("function", [on_numbers, on_arrays])
@pytest.mark.parametrize("domain", [UNIT, Rectangle((0, 1), (0, 1))], ids=repr)
@pytest.mark.parametrize("name", ["source", "exterior", "killing", "drift"])
def test_a_users_exception_is_passed_on(name, domain, function):
    data = {name: function}
    generator = Generator(sigma=1, drift=data.pop("drift", 0))
    with pytest.raises((KeyError, ValueError), match="my table has no row here"):
        pide.solve(Problem(generator, domain, **data))
