"""Simulated run lengths against closed forms and published values."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from scipy.special import exp1

import pide
from pide import Hypothesis, Sensor
from pide.sequential.rule_table import rule_of
from pide.sequential.rules.cusum import Cusum
from pide.sequential.simulation.run_lengths import RunLengths
from tests.chart_cases import FALL, RISE, cusum, gaussian

FOLDER = Path(__file__).parents[1] / "reference" / "charts"
VALUES = json.loads((FOLDER / "values.json").read_text())
CALM = "mean_time_between_false_alarms"
POISSON = Sensor(
    sigma=0, h0=Hypothesis(drift=0, jumps=pide.Fixed(1, 1)), h1=Hypothesis(jumps=pide.Fixed(2, 1))
)


def agrees(result, calm, **delays):
    errors = result.standard_error
    assert abs(result.mean_time_between_false_alarms - calm) < 4 * errors[CALM] < 0.3 * calm
    for key, by_world in delays.items():
        for world, value in by_world.items():
            assert abs(getattr(result, key)[world] - value) < 4 * errors[key][world] < 0.15 * value


@pytest.mark.parametrize("name", VALUES)
def test_reference_cases(name):
    paths, right = 400 if "faint" in name else 20_000, VALUES[name]
    result = pide.simulate(pide.load(FOLDER / f"{name}.toml"), paths=paths)
    agrees(result, right[CALM], delay=right["delay"], steady_delay=right["steady_delay"])


def test_brownian_charts():
    h, continuous = 3.0, {"sampling_interval": None}
    result = pide.simulate(cusum([gaussian()], h, **continuous), paths=20_000)
    agrees(result, 2 * (math.exp(h) - h - 1), delay={"1": 2 * (math.exp(-h) + h - 1)})
    model, x = cusum([gaussian()], h, rule="shiryaev-roberts", **continuous), 2 * math.exp(-h)
    agrees(pide.simulate(model, paths=20_000), math.exp(h), delay={"1": 2 * math.exp(x) * exp1(x)})


def test_a_poisson_rate_that_doubles():
    result = pide.simulate(cusum([POISSON], 3.0, sampling_interval=None), paths=20_000)
    agrees(result, 68.6360911242, delay={"1": 5.91010220983})


@pytest.mark.parametrize(
    ("correlation", "calm", "delay"), [(0.5, 56.5061, 6.013752), (-0.5, 49.70612, 5.787474)]
)
def test_two_brownian_charts(correlation, calm, delay):
    model = cusum([gaussian()] * 2, sampling_interval=None, correlation=correlation)
    agrees(pide.simulate(model, paths=10_000), calm, delay={"01": delay, "10": delay})


def test_both_directions():
    sensor = gaussian([RISE, FALL], name="x")
    result = pide.simulate(cusum([sensor]), paths=20_000)
    agrees(result, 167.683789, delay={"x: rise": 8.383132, "x: fall": 8.383132})
    # In continuous time the two charts' rates of alarm add up exactly.
    result = pide.simulate(cusum([sensor], 3.0, sampling_interval=None), paths=10_000)
    agrees(result, math.exp(3) - 4)


def test_a_change_that_never_sounds_leaves_the_other_alone():
    changes = [Hypothesis(jumps=pide.Fixed(rate, 1), name=str(rate)) for rate in (0.5, 2)]
    sensor = Sensor(sigma=0, h0=POISSON.h0, h1=changes, name="n")
    result = pide.simulate(cusum([sensor], [[12, 3]], sampling_interval=None), paths=10_000)
    agrees(result, 68.6360911242, delay={"n: 2": 5.91010220983})


def test_a_hundred_sensors():
    result = pide.simulate(cusum([gaussian()] * 100, 11.27), paths=200)
    agrees(result, 5013.78, delay={"sensor 1": 22.900, "sensor 100": 22.900})


def test_a_matrix_ties_the_right_pair():
    pair, right = pide.load(FOLDER / "cusum-pair.toml"), VALUES["cusum-pair"]
    first, second = pair.sensors
    matrix = [[1, -0.3, 0.6], [-0.3, 1, 0.2], [0.6, 0.2, 1]]
    model = cusum([first, gaussian(), second], [4.5, 30, 4.0], correlation=matrix)
    delays = {"sensor 1": right["delay"]["10"], "sensor 3": right["delay"]["01"]}
    agrees(pide.simulate(model, paths=10_000), right[CALM], delay=delays)


@pytest.mark.parametrize("law", [pide.Exponential(1, 1), pide.TemperedStable(1, 2, 0.5)])
@pytest.mark.parametrize("interval", [1.0, None])
def test_jumps_keep_the_martingale_of_shiryaev_roberts(law, interval):
    """R − t has mean 0 when calm, so a run lasts e^threshold times the mean overshoot."""
    sensor = Sensor(sigma=1, h0=Hypothesis(drift=0, jumps=law), h1=Hypothesis(tilt=0.5))
    model = cusum([sensor], 2.5, rule="shiryaev-roberts", sampling_interval=interval)
    rule = rule_of(model)
    runs = RunLengths(model, rule.recursion, model.chart_thresholds)
    statistics, rng = np.full((40_000, 1), rule.recursion.start), np.random.default_rng(1)
    times = runs.paths.run((), rng, statistics, math.inf, np.zeros(1))
    excess = np.exp(statistics) - times
    assert abs(excess.mean()) < 4 * excess.std() / 200 < 0.05 * times.mean()


def test_normal_steps_are_those_of_the_tables():
    """Jumps that never come send the same draws through the tables."""
    change = Hypothesis(drift=0.7, sigma=1.6)
    plain = Sensor(sigma=1.2, h0=Hypothesis(drift=0.2), h1=change)
    tabled = Sensor(sigma=1.2, h0=Hypothesis(drift=0.2, jumps=pide.Fixed(1e-25, 1)), h1=change)
    first, second = (
        pide.simulate(cusum([own], 3, sampling_interval=2), paths=500) for own in (plain, tabled)
    )
    assert first.as_dict() == second.as_dict()


def test_offsets_give_other_thresholds_from_one_set_of_paths():
    model = cusum([gaussian()], 2.0, sampling_interval=None)
    found = RunLengths(model, Cusum.recursion, model.chart_thresholds).calm(10_000, [-1, 0, 1])
    h = np.array([1, 2, 3])
    assert (abs(found.mean - 2 * (np.exp(h) - h - 1)) < 4 * found.standard_error).all()


def test_a_seed_fixes_the_result_and_endless_runs_are_refused():
    model = cusum([gaussian()], 2.0)
    assert pide.simulate(model, paths=500, seed=3) == pide.simulate(model, paths=500, seed=3)
    with pytest.raises(pide.InputError, match="too rare to simulate"):
        pide.simulate(model, thresholds=[35])


def test_sample_data_follow_the_chosen_change():
    sensors = [gaussian([RISE, FALL], name=name) for name in "abc"]
    data = pide.sample(cusum(sensors, correlation=0.5), 20_000, world="b: fall", switch=10_000)
    assert data[:10_000].mean().to_numpy() == pytest.approx([0, 0, 0], abs=0.05)
    assert data[10_000:].mean().to_numpy() == pytest.approx([0, -1, 0], abs=0.05)
    assert data.a.corr(data.c) == pytest.approx(0.5, abs=0.03)
