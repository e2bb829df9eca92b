"""The law of the decision time, and the sub- and super-solutions."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

import pide
from pide import Model
from tests.cases import VALUES, brownian, close, counts, reference, tilted
from tests.simulation import simulate

BOUNDS = [[-3.0, 3.0], [-2.5, 3.5]]
COUNTS = [counts(1, 2), counts(3, 1)]
MODELS = {
    name: reference(name)
    for name in (
        "drift-correlated",
        "jump-size-common-shocks",
        "jump-size-no-diffusion",
        "sampled-drift",
        "oil",
    )
} | {
    "noisy counts": Model(
        [counts(1, 2, 0.8), counts(3, 1, 1)], bounds=BOUNDS, sampling_interval=1, correlation=0.7
    ),
    "counts": Model(COUNTS, bounds=BOUNDS, common_jump_rate=0.8),
    "lattices": Model(COUNTS, bounds=BOUNDS, common_jump_rate=0.8, sampling_interval=0.5),
    "lattice and noise": Model([counts(1, 2), brownian(1)], bounds=BOUNDS, sampling_interval=0.5),
    "one sensor": Model([tilted(pide.Exponential(0.3, 1), 3, meaning="drift")], bounds=BOUNDS[:1]),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_law_has_the_mean_time(name):
    result = pide.evaluate(MODELS[name])
    world = result.model.worlds[1]
    law = result.decision_time[world]
    spacing = law.step or law.mean / 1000
    curve = law.sketch(np.arange(0, 25 * law.mean, spacing))
    assert (curve.sum() - 0.5 * (not law.step)) * spacing == close(result.mean_time[world], 1e-4)


@pytest.mark.parametrize("name", ["noisy counts", "lattices", "counts"])
def test_a_deadline_and_quantiles_agree_with_simulation(name):
    deadline = round(pide.evaluate(MODELS[name]).mean_time["00"]) + 0.1
    result = pide.evaluate(replace(MODELS[name], deadline=deadline), quantiles=[0.9])
    times = simulate(result.model, "00", paths := 100_000)[1]
    assert abs((times > deadline).mean() - result.undecided["00"]) < 2 / np.sqrt(paths)
    quantile = result.quantiles["00"]["0.9"]
    assert (
        (times < quantile - 1e-9).mean() - 0.004 < 0.9 < (times <= quantile + 1e-9).mean() + 0.004
    )


def test_independent_brownian_sensors_have_a_series():
    def decided(theta, lower, upper, t):
        k, drift = np.pi * np.arange(1, 200) / (upper - lower), -0.5
        weights = k * (np.exp(drift * lower) - np.cos(k * (upper - lower)) * np.exp(drift * upper))
        modes = np.sin(-k * lower) * np.exp(-(theta**2) * (k * k + 0.25) * t / 2) / (k * k + 0.25)
        return 1 - 2 / (upper - lower) * weights @ modes

    result = pide.evaluate(Model([brownian(1), brownian(0.8)], bounds=BOUNDS, deadline=7.0))
    exact = 1 - decided(1, *BOUNDS[0], 7) * decided(0.8, *BOUNDS[1], 7)
    assert result.undecided["00"] == pytest.approx(exact, abs=1e-6)


def test_a_sampled_test_decides_only_at_an_observation():
    model = Model([brownian(2)], bounds=[[-1, 1]], sampling_interval=1.0)
    law = pide.evaluate(model).decision_time["1"]
    inside = norm.cdf(1, 2, 2) - norm.cdf(-1, 2, 2)
    assert law.survival([0.99, 1, 1.99]) == pytest.approx([1, inside, inside], abs=1e-6)
    assert law.quantile([0.5, 0.8]).tolist() == [1, 2]


@pytest.mark.parametrize(
    "name", [*MODELS, "drift-opposite-with-jumps", "jump-size", "drift-independent"]
)
def test_xi_lies_in_its_bracket(name):
    result = pide.evaluate(MODELS.get(name) or reference(name))
    axes = [np.linspace(lower - 1, upper + 1, 7) for lower, upper in result.bounds]
    for world, xi in result.xi.items():
        below, above = xi.sub_solution.grid(*axes), xi.super_solution.grid(*axes)
        assert (below - 1e-3 <= xi.grid(*axes)).all()
        assert (xi.grid(*axes) <= above + 1e-3).all()
        assert (
            result.sub_solution[world] - 1e-6
            <= 1 - result.error[world]
            <= result.super_solution[world] + 1e-6
        )
        assert xi.sub_solution(*np.zeros(len(world))) == pytest.approx(
            result.sub_solution[world], abs=1e-3
        )


def test_the_product_tightens_the_side_that_the_correlation_allows():
    result, independent = (
        pide.evaluate(reference("drift-correlated")),
        VALUES["drift-independent"]["error"],
    )
    assert 1 - result.sub_solution["00"] == close(independent["00"], 1e-6)
    assert 1 - result.super_solution["01"] == close(independent["01"], 1e-6)


def test_walds_barriers_close_on_a_brownian_sensor():
    result = pide.evaluate(Model([brownian(1)], bounds=BOUNDS[1:]))
    assert result.sub_solution == close(result.super_solution, 1e-12)


def test_a_deadline_between_the_steps_of_a_survival_curve():
    """The ratio drifts up and falls by almost one size, so the law of the time has sharp steps."""
    before = [pide.Normal(0.0232, -0.31, 0.42), pide.Exponential(1.12, 0.271)]
    after = [pide.Normal(0.041296, -0.4247, 0.42), pide.Exponential(0.35, 0.271)]
    h0, h1 = pide.Hypothesis(drift=0, jumps=before), pide.Hypothesis(jumps=after)
    sensor = pide.Sensor(sigma=0.205, h0=h0, h1=h1)
    model = pide.Model([sensor], bounds=[[-4.31, 0.525]], deadline=1.3998)
    seen = pide.simulate(model, paths=400_000, seed=1)
    for world, chance in pide.evaluate(model).undecided.items():
        error = seen.standard_error["undecided"][world]
        assert chance == pytest.approx(seen.undecided[world], abs=4 * error)
