"""The joint rule against published figures, closed forms and simulated observations."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import pide
from benchmarks.joint import GAP, outcome, random_model
from pide import Hypothesis, InputError, Model, Sensor
from pide.sequential.rule_table import rule_of
from tests.cases import REFERENCE, brownian, counts, jumping, reference

VALUES = json.loads((REFERENCE / "joint/values.json").read_text())


def joint(*sensors, **keys):
    return Model(sensors, **{"rule": "joint", "sampling_interval": 1.0, "targets": 0.05} | keys)


def confirmed(model, paths=40_000):
    """The design, once simulated observations have agreed with it."""
    rule = rule_of(model)
    found, seen = rule.evaluation, rule.simulate(paths, 0)
    for key in ("error", "mean_time"):
        for world, value in getattr(found, key).items():
            allowed = 4 * seen.standard_error[key][world] + found.accuracy * value
            assert getattr(seen, key)[world] == pytest.approx(value, abs=allowed), (key, world)
    assert all(found.error[world] <= target for world, target in found.targets.items())
    assert found.least_time <= found.average_time
    return found


@pytest.mark.parametrize("name", VALUES)
def test_reference_cases(name):
    found, right = confirmed(reference(f"joint/{name}")), VALUES[name]
    assert found.average_time == pytest.approx(right["average_time"], rel=right["tolerance"])
    assert found.average_time <= found.least_time * (1 + GAP)


def test_the_bound_against_plain_value_iteration():
    """On the ratios' posteriors, at the price that is best for this symmetric case."""
    price, x = 22.9, np.arange(-130, 131) / 10
    posterior = 1 / (1 + np.exp(-x))
    low, high = (0.1 * stats.norm.pdf(x - x[:, None], mean, 0.8) for mean in (-0.32, 0.32))
    step = (1 - posterior)[:, None] * low + posterior[:, None] * high
    step /= step.sum(axis=1, keepdims=True)
    right = np.maximum(posterior, 1 - posterior)
    value = stopping = 4 * price * (1 - np.outer(right, right))
    for _ in range(100):
        value = np.minimum(stopping, 1 + step @ value @ step.T)
    found = pide.design(reference("joint/joint-independent"))
    assert found.least_time < value[130, 130] - 4 * 0.05 * price < found.average_time


@pytest.mark.parametrize(("looks", "percent"), [(2, 73.184), (5, 62.244), (10, 59.036)])
def test_group_sequential_designs(looks, percent):
    """With this drift the fixed sample is 100."""
    drift = (stats.norm.isf(0.025) + stats.norm.isf(0.1)) / 10
    keys = {"targets": {"0": 0.025, "1": 0.1}, "sampling_interval": 110 / looks, "max_time": 110}
    found = confirmed(joint(brownian(drift), **keys))
    rounding = 5e-4  # of the published figure
    assert (
        found.least_time - rounding <= percent <= found.average_time + rounding < percent * 1.0003
    )
    assert [look.time for look in found.looks] == pytest.approx(np.linspace(0, 110, looks + 1)[1:])


def test_the_printed_z_bounds_have_the_stated_errors():
    keys = {"targets": {"0": 0.025, "1": 0.1}, "sampling_interval": 60, "max_time": 120}
    found = pide.design(joint(brownian(-0.65, sigma=2), **keys))
    first, last = found.looks
    law = stats.multivariate_normal(cov=[[1, 0.5**0.5], [0.5**0.5, 1]], abseps=1e-9, releps=1e-9)
    late = law.cdf([first.upper_z, 20], lower_limit=[first.lower_z, last.upper_z])
    assert stats.norm.sf(first.upper_z) + late == pytest.approx(
        found.error["0"], rel=found.accuracy
    )
    assert last.lower_z == last.upper_z and "lower z" in repr(found)


@pytest.mark.parametrize("interval", [None, 1.0])
def test_one_sensor_with_no_deadline_gets_walds_test(interval):
    model = joint(brownian(0.5), sampling_interval=interval)
    found, wald = pide.design(model), pide.design(replace(model, rule="rectangle"))
    assert found.bounds == wald.bounds and found.average_time == wald.average_time
    assert wald.average_time / (1 + GAP) < found.least_time < wald.average_time
    if interval is None:
        assert found.average_time == pytest.approx(0.9 * math.log(19) / 0.125, rel=1e-5)


def test_continuous_time_with_correlation():
    model = joint(brownian(1.0), brownian(-0.7), correlation=0.5, sampling_interval=None)
    found = confirmed(replace(model, max_time=20), paths=8000)
    assert found.average_time < found.least_time * (1 + GAP) < found.rectangle_time


@pytest.mark.parametrize("interval", [None, 1.0])
def test_jumps_with_a_deadline(interval):
    sensor = jumping(pide.Exponential(1, 0.5), pide.Exponential(1.5, 1), sigma=1, drift=0.5)
    found = confirmed(joint(sensor, sampling_interval=interval, max_time=14), paths=8000)
    assert found.average_time < found.least_time * (1 + GAP)


def test_counts_on_a_lattice():
    found = confirmed(joint(counts(1, 2), counts(3, 1.5)))
    assert found.average_time < found.rectangle_time and found.accuracy < 1e-3


@pytest.mark.parametrize("seed", [2, 9, 15, 16, 22, 24])
def test_random_models(seed):
    own = outcome(random_model(seed))
    assert own.excess <= 1 and 0 <= own.gap <= GAP and own.over_rectangle <= 1


def test_a_deadline_too_early_names_the_least():
    least = (2 * stats.norm.isf(0.05) / 0.5) ** 2
    with pytest.raises(InputError, match=f"least max_time is {math.ceil(least)}$"):
        pide.design(joint(brownian(0.5), max_time=43))
    assert pide.design(joint(brownian(0.5), max_time=44)).fixed_time == 44
    with pytest.raises(InputError, match="least max_time") as refusal:
        pide.design(joint(brownian(0.5), max_time=10, sampling_interval=None))
    told = float(str(refusal.value).split()[-1])
    assert least <= told < 1.002 * least
    assert confirmed(joint(brownian(0.5), max_time=told, sampling_interval=None), 2000)


def test_targets_far_apart():
    targets = {"00": 1e-4, "01": 0.3, "10": 0.3, "11": 0.3}
    found = confirmed(joint(brownian(1), brownian(1), targets=targets, max_time=40), 4000)
    assert found.average_time < found.least_time * (1 + GAP)


def test_rare_errors_at_a_deadline_are_simulated():
    assert confirmed(joint(brownian(1), targets=1e-9, max_time=150), 8000)
    assert confirmed(joint(brownian(2), brownian(2), correlation=0.6, targets=1e-6, max_time=26))


def test_one_observation_may_be_enough():
    found = pide.design(joint(brownian(6), brownian(7), correlation=0.3, max_time=5))
    assert found.average_time == pytest.approx(1, rel=1e-5) and found.least_time == pytest.approx(1)


def test_what_is_refused():
    jumps = jumping(pide.Exponential(1, 1), pide.Exponential(2, 1), sigma=1)
    spread = Sensor(sigma=1, h0=Hypothesis(drift=0), h1=Hypothesis(drift=0, sigma=2))
    for model, cause in [
        (joint(jumps, jumps, correlation=0.3), "correlated sensors with jumps"),
        (joint(jumps, jumps, common_jump_rate=0.3), "common shocks"),
        (joint(spread, spread, correlation=0.3), "sigma changes"),
        (joint(jumps, targets=None), "needs targets"),
    ]:
        with pytest.raises(InputError, match=cause):
            pide.design(model)
    with pytest.raises(InputError, match='max_time is for rule = "joint"'):
        Model([jumps], max_time=3)
