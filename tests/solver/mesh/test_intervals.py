"""The mesh solver on intervals and on walks, against closed forms and the exact first step."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import multivariate_normal, norm

import pide
from pide import Generator, Hypothesis, Interval, Model, Problem, Sensor
from tests.cases import close


@pytest.mark.parametrize("sigma", [1.0, 0.0])
def test_a_manufactured_solution_with_jumps_and_varying_terms(sigma):
    k = 0.5 + 3j

    def exact(x):
        return np.exp(k * x)

    def source(x):
        symbol = (sigma * (1 + x * x) * k) ** 2 / 2 + (x - 2) * k + 3 * (1 / (1 - 0.3 * k) - 1)
        return ((x * x - symbol) * exact(x)).real

    generator = Generator(
        sigma=lambda x: sigma * (1 + x * x), drift=lambda x: x - 2, jumps=pide.Exponential(3, 0.3)
    )
    starts = np.array([-0.9, 0.1, 0.9])
    data = {"source": source, "killing": lambda x: x * x, "exterior": lambda x: exact(x).real}
    u = pide.solve(Problem(generator, Interval(-1, 1), **data, start=starts), 1e-7, solver="mesh")
    assert u.solver == "mesh"
    assert u.value == close(exact(starts).real, 1e-7)
    assert u.function().function_space.mesh.topology.dim == 1


def test_the_law_of_a_brownian_exit():
    law = pide.exit_time(Generator(sigma=1), Interval(0, 1), 0.3, 1e-6, solver="mesh")
    k = np.pi * np.arange(1, 40, 2)
    assert law.mean == close(0.21, 1e-6)
    series = 4 / k * np.sin(0.3 * k) @ np.exp(-(k**2) * 0.05)
    assert law.survival(0.1) == pytest.approx(series, abs=1e-6)


def drifting(strength):
    return Sensor(sigma=1, h0=Hypothesis(drift=0), h1=Hypothesis(drift=strength))


@pytest.mark.parametrize(("lower", "upper"), [(-2, 3), (-35, 30), (-1e-7, 4)])
def test_one_sensor_meets_walds_formulas(lower, upper):
    result = pide.evaluate(Model([drifting(1)], bounds=[[lower, upper]]), solver="mesh")
    alarm = -np.expm1(lower) / (np.exp(upper) - np.exp(lower))
    miss = np.exp(lower) * np.expm1(upper) / (np.exp(upper) - np.exp(lower))
    assert list(result.error.values()) == close([alarm, miss], 1e-4)
    assert result.mean_time["0"] == close(-2 * (alarm * upper + (1 - alarm) * lower), 1e-4)


def test_closed_intervals_decide_at_the_first_step():
    bounds = [[0.3, 0.3], [-0.2, -0.2]]
    model = Model([drifting(1), drifting(2)], correlation=0.6, sampling_interval=1, bounds=bounds)
    result = pide.evaluate(model, solver="mesh")
    scores = [(0.3 + 0.5) / 1, (-0.2 + 2) / 2]
    right = multivariate_normal(cov=[[1, 0.6], [0.6, 1]]).cdf(scores)
    assert result.error["00"] == close(1 - right, 1e-4)
    assert list(result.mean_time.values()) == close([1] * 4, 1e-9)


def test_a_walk_that_starts_outside_its_interval():
    """By Nyström's method, as the step's density is smooth."""
    nodes, weights = np.polynomial.legendre.leggauss(40)
    x = 1.5 + nodes
    step = norm(-0.5, 1)
    kernel = np.eye(40) - step.pdf(x - x[:, None]) * weights
    time, chance = np.linalg.solve(kernel, np.column_stack([np.ones(40), step.sf(2.5 - x)])).T
    model = Model([drifting(1)], sampling_interval=1, bounds=[[0.5, 2.5]])
    result = pide.evaluate(model, solver="mesh")
    assert result.mean_time["0"] == close(1 + step.pdf(x) * weights @ time, 1e-4)
    assert result.error["0"] == close(step.sf(2.5) + step.pdf(x) * weights @ chance, 1e-4)


def test_a_sampled_design_agrees_with_the_tensor_solvers():
    model = Model([drifting(1)], sampling_interval=1, targets={"0": 0.02, "1": 0.05})
    best = pide.design(model, solver="mesh")
    assert best.average_time == close(pide.design(model).average_time, 3e-4)
    assert pide.evaluate(replace(model, bounds=best.bounds)).error == close(best.error, 1e-4)


def test_the_rounding_in_a_far_tail_is_not_magnified():
    model = pide.load(Path(__file__).with_name("far-tail.toml"))
    by_mesh, by_tensor = pide.evaluate(model, solver="mesh"), pide.evaluate(model)
    assert by_mesh.error == close(by_tensor.error, 1e-4)
    assert by_mesh.mean_time == close(by_tensor.mean_time, 1e-4)
