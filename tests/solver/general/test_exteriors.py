"""Exterior data that are narrow, far or unbounded, against closed forms."""

import math

import numpy as np
import pytest
from dolfinx.mesh import create_unit_square
from mpi4py import MPI
from scipy.interpolate import interp1d
from scipy.stats import norm

import pide
from pide import Generator, Interval, Problem, Rectangle, SolveError
from tests.cases import close
from tests.solver.general.exteriors import ROUND, drawn

SURPLUS = Generator(drift=1.2, jumps=pide.Exponential(1, 1, sign=-1))
RUIN = math.exp(-5 / 6) / 1.2  # from 5; the deficit is then exponential


def at_ruin(exterior):
    return pide.solve(Problem(SURPLUS, Interval(0, 200), exterior=exterior, start=5))


def at_stable_exit(index, exterior):
    generator = Generator(jumps=pide.Density(lambda y: abs(y) ** (-1 - index)))
    return pide.solve(Problem(generator, Interval(-1, 1), exterior=exterior, start=0))


@pytest.mark.parametrize("number", range(len(ROUND)))
def test_seeded_problems_have_their_known_answers(number):
    case = drawn(0, number)
    solution = pide.solve(case.problem)
    assert solution.value == close(case.answer, 1e-4 if solution.solver == "mesh" else 1e-6)


def test_the_histogram_of_the_deficit_at_ruin():
    edges = np.linspace(0, 3, 31)
    found = [at_ruin(lambda x, a=a: (x < -a) & (x >= -a - 0.1)).value for a in edges[:-1]]
    assert found == close(-RUIN * np.diff(np.exp(-edges)), 1e-6)


PAYOFFS = {
    "single numbers": (lambda x: -2.00001 < x < -2, math.exp(-2) - math.exp(-2.00001)),
    "a peak that hides its branches": (lambda x: norm.pdf(x, -2, 1e-6), math.exp(-2)),
    "a tabled bin": (
        lambda x: np.digitize(x, [-2.00001, -2]) == 1,
        math.exp(-2) - math.exp(-2.00001),
    ),
    "a tent on a floor": (
        lambda x: (x < 0) + np.interp(x, [-2.00001, -2, -1.99999], [0, 1e5, 0]),
        1 + math.exp(-2),
    ),
    "a staircase": (lambda x: np.floor(-x) * (x < 0), 1 / (math.e - 1)),
    "waves": (lambda x: np.cos(3 * x) * (x < 0), 0.1),
    "a singularity": (lambda x: abs(x) ** -0.3 * (x < 0), math.gamma(0.7)),
    "a table that ends far out": (interp1d([-60, 0, 300], [60, 0, 0]), 1),
    "very far": (lambda x: x < -300, math.exp(-300)),
    "almost too steep": (lambda x: np.exp(-0.96 * x) * (x < 0), 25),
}


@pytest.mark.parametrize("name", PAYOFFS)
def test_a_payoff_of_the_deficit(name):
    payoff, mean = PAYOFFS[name]
    assert at_ruin(payoff).value == close(RUIN * mean, 1e-6)


@pytest.mark.parametrize("index", [1.05, 1.2])
def test_the_mean_place_of_a_stable_exit(index):
    gammas = math.gamma(1 - index / 2) * math.gamma((index - 1) / 2) / math.gamma(0.5)
    exact = math.sin(math.pi * index / 2) / math.pi * gammas
    assert at_stable_exit(index, np.abs).value == close(exact, 1e-6)


def test_a_heavy_tail_in_the_plane():
    pareto = pide.Density(lambda y: 1.05 * y**-2.05, support=(1, math.inf))
    generator, box = Generator(sigma=[0, 1], jumps=[pareto, None]), Rectangle((0, 0.5), (-40, 40))
    solution = pide.solve(Problem(generator, box, exterior=np.add, start=(0.2, 1)))
    assert solution.value == close(1.2 + 21, 1e-6)


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: at_stable_exit(1, np.abs), "no finite solution"),
        (lambda: at_stable_exit(0.8, np.abs), "no finite solution"),
        (lambda: at_stable_exit(1.5, np.exp), r"no finite solution: towards \+infinity"),
        (lambda: at_ruin(lambda x: np.exp(-x)), "no finite solution: towards -infinity"),
        (lambda: at_ruin(lambda x: math.exp(-3 * x)), "no finite solution"),
        (lambda: at_ruin(lambda x: np.exp(-0.99 * x)), "from the farthest jumps"),
        (lambda: at_stable_exit(1.1, lambda x: abs(x) * np.log1p(abs(x))), "the farthest jumps"),
        (lambda: at_ruin(lambda x: 1 / abs(x + 2)), "has a pole"),
        (lambda: at_ruin(lambda x: abs(np.asarray(x) + 2) < 1e-9), "a narrower patch"),
    ],
)
def test_what_cannot_be_summed_is_refused_with_its_cause(attempt, cause):
    with pytest.raises(SolveError, match=cause):
        attempt()


def test_an_exterior_that_no_jump_reaches_gives_0():
    assert at_ruin(lambda x: x > 300).value == at_ruin(lambda x: 0).value == 0


@pytest.mark.parametrize("width", [1e-2, 1e-5])
@pytest.mark.parametrize("kind", ["tensor", "mesh", "triangles"])
def test_a_narrow_door(kind, width):
    domain, solver = Rectangle((0, 1), (0, 1)), kind
    if kind == "triangles":
        domain, solver = pide.Mesh(create_unit_square(MPI.COMM_SELF, 5, 5)), "mesh"
    k = np.pi * np.arange(1, 60)
    series = 4 * np.sin(k * 0.437) * np.sin(k * width) / k
    exact = series @ (np.sin(k * 0.6) * np.sinh(k * 0.4) / np.sinh(k))
    chance = pide.exit_probability(
        Generator(sigma=1),
        domain,
        lambda x, y: (x >= 1) & (abs(y - 0.437) < width),
        (0.4, 0.6),
        solver=solver,
    )
    assert chance.value == close(exact, 1e-6 if solver == "tensor" else 1e-4)


def test_a_low_power_at_the_ends_is_within_its_accuracy():
    case = drawn(777, 282)
    solution = pide.solve(case.problem)
    assert abs(solution.value / case.answer - 1) <= solution.accuracy <= 1e-6
