"""First derivatives at points, for each method, against closed forms."""

import math

import numpy as np
import pytest
from scipy import special

import pide
from pide import Generator, Interval, Problem, Rectangle
from pide.solver.refinement.slope import Slope
from tests.cases import ROOT


def assert_right(found, exact, tolerance):
    assert np.shape(found) == np.shape(exact)
    assert abs(found - exact).max() <= tolerance * np.abs(exact).max()


@pytest.mark.parametrize("solver", ["tensor", "mesh"])
def test_on_an_interval_and_at_its_ends(solver):
    chance = pide.exit_probability(
        Generator(sigma=1, drift=2), Interval(0, 1), "upper", 0.5, solver=solver
    )
    x = np.array([0, 0.25, 0.5, 1])
    assert_right(chance.gradient(x, tolerance=1e-7), 4 * np.exp(-4 * x) / -math.expm1(-4), 1e-7)
    assert_right(chance.gradient(0.5), 4 * np.exp(-2) / -math.expm1(-4), 1e-6)


def test_a_derivative_that_is_zero():
    time = pide.mean_exit_time(Generator(sigma=1), Interval(-1, 1), 0)
    assert abs(time.gradient(0)) < 1e-8


def test_in_a_thin_layer():
    chance = pide.exit_probability(Generator(sigma=1, drift=500), Interval(0, 1), "upper", 0.5)
    assert_right(chance.gradient(0.002), 1000 * np.exp(-2), 1e-6)


def test_under_jumps_on_a_half_line():
    surplus = Generator(drift=1.2, jumps=pide.Exponential(rate=1, mean=1, sign=-1))
    ruin = pide.exit_probability(surplus, Interval(0, math.inf), "lower", 5)
    x = np.array([0, 5.0])
    assert_right(ruin.gradient(x), -np.exp(-x / 6) / 7.2, 1e-6)


def test_under_stable_jumps():
    time = pide.mean_exit_time(Generator(jumps=pide.Stable(1.5)), Interval(-1, 1), 0)
    assert_right(time.gradient(0.6), -1.5 * 0.6 * 0.64**-0.25 / math.gamma(2.5), 1e-6)


def test_on_a_lattice():
    coin = Generator(jumps=pide.Fixed(0.5, size=1) + pide.Fixed(0.5, size=1, sign=-1))
    mean = pide.solve(Problem(coin, Interval(0.5, 9.5), exterior=lambda x: x * x, start=3))
    # From 3 + h the walk ends at h or at 10 + h, whose mean is 3 + h.
    assert mean.solver == "lattice"
    assert_right(mean.gradient(3), np.float64(6), 1e-6)


def test_the_delta_of_a_call():
    call = Problem(
        Generator(sigma=0.2, drift=0.03),
        Interval(-math.inf, math.inf),
        terminal=lambda x: np.maximum(np.exp(x) - 1, 0),
        killing=0.05,
        horizon=1,
        start=0,
    )
    price = pide.solve(call)
    assert_right(price.gradient(0), special.ndtr(0.35), 1e-6)
    with pytest.raises(pide.InputError, match="at time 0"):
        price.at_time(0.5).gradient(0)


def test_on_a_rectangle():
    problem = Problem(
        Generator(sigma=1), Rectangle((0, 1), (0, 2)), exterior=lambda x, y: np.exp(x) * np.sin(y)
    )
    x, y = np.array([0.3, 1]), np.array([0.7, 1.5])
    assert_right(pide.solve(problem).gradient(x, y), np.exp(x) * [np.sin(y), np.cos(y)], 1e-6)


def test_near_a_singular_corner_of_a_mesh():
    def turned(x, y):
        return (x + 1j * y) * np.exp(0.75j * np.pi)

    room = pide.Mesh.read(ROOT / "meshes" / "l-shape.msh")
    problem = Problem(
        Generator(sigma=1), room, exterior=lambda x, y: (turned(x, y) ** (2 / 3)).real + 1
    )
    slope = 2 / 3 * turned(-0.1, 0.05) ** (-1 / 3) * turned(1, 0)
    assert_right(pide.solve(problem).gradient(-0.1, 0.05), [slope.real, -slope.imag], 1e-4)


def test_the_stencil_is_of_the_third_order():
    slopes = (Slope(Interval(0, 9), 0, step, 1.0) for step in (0.02, 0.01))
    errors = [slope.of(lambda x: np.exp(x[0]), np.ones((1, 1))) - math.e for slope in slopes]
    assert errors[0] / errors[1] == pytest.approx(8, rel=0.05)


def test_what_has_no_derivative_is_refused():
    time = pide.mean_exit_time(Generator(jumps=pide.Stable(1.5)), Interval(-1, 1), 0)
    with pytest.raises(pide.SolveError, match="not smooth"):
        time.gradient(1)
    with pytest.raises(pide.InputError, match="outside the domain"):
        time.gradient(2)
