"""Whole ends and sides that reflect, in the tensor method, against closed forms."""

import math

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import gamma

import pide
from pide import Exponential, Fixed, Generator, Interval, Problem, Rectangle, TemperedStable


def lower(x):
    return x <= 0


def agrees(solution, exact, tolerance=1e-6):
    error = abs(solution.value / exact - 1)
    assert error <= max(solution.accuracy, 1e-9)
    assert solution.accuracy <= tolerance


@pytest.mark.parametrize("drift", [-2.0, 0.5, 300.0])
@pytest.mark.parametrize("side", [1, -1])
def test_a_reflected_brownian_motion(drift, side):
    domain = Interval(*sorted([0, 2 * side]))
    generator = Generator(sigma=1.0, drift=side * drift)
    found = pide.mean_exit_time(generator, domain, 0.0, reflect=lambda x: side * x <= 0)
    agrees(found, 2 / drift + math.expm1(-4 * drift) / (2 * drift**2))


def test_a_poisson_process_that_rests_at_the_end():
    generator = Generator(drift=-1.0, jumps=Fixed(rate=1.0, size=math.log(2)))
    agrees(pide.mean_exit_time(generator, Interval(0, 3), 0.0, reflect=lower), 68.6360911242)


@pytest.mark.parametrize("sigma", [0.0, 0.05, 1.0])
def test_jumps_past_the_end_land_on_it(sigma):
    """With no jumps upwards, the mean time from 0 is the integral of the scale function."""
    generator = Generator(sigma=sigma, drift=1.0, jumps=Exponential(rate=2.0, mean=1.0, sign=-1))
    # The Laplace exponent is s·p(s)/(1 + s), and the scale function is its reciprocal's inverse.
    p = np.polynomial.Polynomial([1, sigma**2 / 2]) * [1, 1] - 2
    roots = p.trim().roots()
    exact = 3 / p(0) + sum((1 + r) / (r**2 * p.deriv()(r)) * math.expm1(3 * r) for r in roots)
    agrees(pide.mean_exit_time(generator, Interval(0, 3), 0.0, reflect=lower), exact)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_stable_process_with_jumps_of_one_sign(sign):
    """Its scale function is W(x) = x^(α − 1)/Γ(α), and the times are ∫W and W²/W′ − ∫W."""
    index = 1.5
    law = TemperedStable(c=1 / gamma(-index), decay=1e-12, index=index, sign=sign)
    generator = Generator(mean=0.0, jumps=law)
    found = pide.mean_exit_time(generator, Interval(0, 1), 0.0, reflect=lower, tolerance=1e-5)
    integral = 1 / gamma(index + 1)
    agrees(found, integral if sign < 0 else 1 / gamma(index) / (index - 1) - integral, 1e-5)


def test_coefficients_that_vary():
    generator = Generator(sigma=1.0, drift=lambda x: -x)
    exact = quad(lambda x: math.exp(x * x) * math.sqrt(math.pi) * math.erf(x), 0.5, 2)[0]
    agrees(pide.mean_exit_time(generator, Interval(0, 2), 0.5, reflect=lambda x: x < 0), exact)


def test_both_ends_with_killing():
    problem = Problem(
        Generator(sigma=math.sqrt(2)),
        Interval(0, math.pi),
        source=lambda x: 3 + 2 * np.cos(x),
        killing=1.0,
        start=0.0,
        reflect=lambda x: True,
    )
    agrees(pide.solve(problem), 4.0)


def test_the_exterior_beyond_a_reflecting_end_is_not_used():
    """The overshoot of exponential jumps is exponential too."""
    jumps = Exponential(rate=1.0, mean=0.5) + Exponential(rate=1.0, mean=1.0, sign=-1)
    problem = Problem(
        Generator(drift=-0.2, jumps=jumps),
        Interval(0, 1),
        exterior=lambda x: x**2,
        start=0.3,
        reflect=lower,
    )
    agrees(pide.solve(problem), 2.5)


def test_a_walk_on_a_lattice():
    steps = Generator(jumps=Fixed(rate=0.5, size=1.0) + Fixed(rate=0.5, size=1.0, sign=-1))
    agrees(pide.mean_exit_time(steps, Interval(0, 9.5), 0.0, reflect=lower), 10 * 11)
    agrees(pide.mean_exit_time(steps, Interval(0, 9.5), 4.0, reflect=lower), 10 * 11 - 4 * 5)
    with pytest.raises(pide.InputError, match="land exactly"):
        pide.mean_exit_time(steps, Interval(0, 10), 0.0, reflect=lower)


def test_two_correlated_reflected_motions():
    generator = Generator(sigma=1.0, drift=-0.5, correlation=0.5)
    found = pide.mean_exit_time(
        generator, Rectangle((0, 4), (0, 4)), (0, 0), reflect=lambda x, y: (x <= 0) | (y <= 0)
    )
    assert found.value == pytest.approx(56.5061, rel=2e-6)


@pytest.mark.parametrize("sigma", [1.0, 0.0])
def test_an_axis_that_reflects_at_both_ends_does_not_count(sigma):
    """Even if common shocks carry it past an end, where the exterior would be different."""
    jumps = Exponential(rate=1.0, mean=0.5)
    generator = Generator(sigma=[sigma, 0.0], drift=[-0.5, -0.2], jumps=jumps, common_jump_rate=0.5)
    problem = Problem(
        generator,
        Rectangle((0, 1), (0, 1)),
        exterior=lambda x, y: y**2 + np.maximum(x - 1, 0),
        start=(0.2, 0.3),
        reflect=lambda x, y: (x <= 0) | (x >= 1) | (y <= 0),
    )
    agrees(pide.solve(problem), 2.5)


def test_data_that_vary_along_a_side_which_meets_a_reflecting_one():
    def exact(x, y):
        return 2 + np.cos(x) * np.cosh(y)

    problem = Problem(
        Generator(sigma=[1.0, 1.0]),
        Rectangle((0, 1), (0, 2)),
        exterior=exact,
        start=(0.0, 0.5),
        reflect=lambda x, y: (x <= 0) | (y <= 0),
    )
    agrees(pide.solve(problem), exact(0.0, 0.5))


def test_a_box_with_no_exit_is_refused():
    with pytest.raises(pide.InputError, match="whole boundary reflects"):
        pide.mean_exit_time(Generator(sigma=1.0), Interval(0, 1), 0.5, reflect=lambda x: True)
