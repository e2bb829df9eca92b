"""The ways to solve a walk agree where more than one of them applies."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal

import pide
from pide.sequential.ratio.surface import surface_of
from pide.solver.markov.chains import chain, marched_chain
from pide.solver.markov.grid_chain import GridChain
from pide.solver.problem.problem import mean_time_problem
from tests.cases import brownian, close, counts


def problem_of(sensors, bounds, **options):
    model = pide.Model(sensors, sampling_interval=1.0, **options)
    return mean_time_problem(surface_of(model).operator, np.array(bounds))


def test_elements_serve_for_counts_with_short_steps():
    problem = problem_of([counts(2.3, 2.37)], [[-3.1, 4.2]])
    found, exact = chain(problem, 1e-4), marched_chain(problem, 1e-4)
    assert exact.is_marched and not found.is_marched
    assert found.chances == close(exact.chances, 3 * found.accuracy)
    assert found.times == close(exact.times, 3 * found.accuracy)


def test_counts_too_weak_to_march_behave_like_a_brownian_sensor():
    result = pide.evaluate(pide.Model([counts(2.3, 2.3023)], sampling_interval=1.0), [[-3, 4]])
    limit = pide.evaluate(pide.Model([brownian(1e-3 * 2.3**0.5)]), [[-3, 4]])
    assert result.error == close(limit.error, 3e-3)
    assert result.mean_time == close(limit.mean_time, 3e-3)


@pytest.mark.parametrize("bounds", [[-3.0, 2.0], [-25.0, 27.0]])
def test_the_uniform_grid_agrees_with_elements_on_a_smooth_walk(bounds):
    problem = problem_of([brownian(0.6)], [bounds])
    grid, elements = GridChain(problem, 1e-6, 1), chain(problem, 1e-8)
    assert grid.chances == close(elements.chances, 1e-5)
    assert grid.times == close(elements.times, 1e-5)
    assert grid.survival(20, 2.0) == pytest.approx(elements.survival(20, 2.0), abs=1e-5)


def test_steps_that_clear_every_bound_keep_their_coupling():
    """A wide h1 makes most of its steps far longer than any interval."""
    h0, h1 = pide.Hypothesis(drift=0), pide.Hypothesis(sigma=30)
    sensors = [pide.Sensor(sigma=1, h0=h0, h1=h1)] * 2
    model = pide.Model(sensors, sampling_interval=1.0, correlation=0.8, bounds=[[0.0, 0.0]] * 2)
    # Equal bounds make it one look at |z| > cut, whose joint law is a normal rectangle.
    cut = np.sqrt(2 * np.log(30) / (1 - 30.0**-2)) / 30
    both = multivariate_normal(cov=[[1, 0.8], [0.8, 1]]).cdf([cut] * 2, lower_limit=[-cut] * 2)
    assert pide.evaluate(model).confusion["11"]["00"] == close(both, 1e-5)
