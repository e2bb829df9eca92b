"""`evaluate` and `design` for charts, against closed forms, other programs and simulation."""

import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.special import exp1

import pide
from pide import Exponential, Fixed, Hypothesis, Sensor
from pide.sequential.run_lengths.kinds import Kinds
from pide.solver import IndependentCharts
from tests.chart_cases import FALL, RISE, cusum, gaussian

REFERENCE = Path(__file__).parents[1] / "reference" / "charts"
VALUES = json.loads((REFERENCE / "values.json").read_text())
SPACING = "mean_time_between_false_alarms"
SUMMED, FLOWING = {"rule": "shiryaev-roberts"}, {"sampling_interval": None}


def shift(size):
    return gaussian(Hypothesis(drift=size))


def counts(sigma=0.0, rate=2.0):
    h0 = Hypothesis(drift=0.0, jumps=Fixed(rate=1.0, size=1.0))
    return Sensor(sigma=sigma, h0=h0, h1=Hypothesis(jumps=Fixed(rate=rate, size=1.0)))


def falls(sigma=1.0):
    h0 = Hypothesis(drift=0.0, jumps=Exponential(rate=0.5, mean=1.5, sign=-1))
    return Sensor(sigma=sigma, h0=h0, h1=Hypothesis(tilt=1.5))


def figures(keys):
    return np.array([keys[SPACING], *keys["delay"].values(), *keys["steady_delay"].values()])


@pytest.mark.parametrize("name", sorted(path.stem for path in REFERENCE.glob("*.toml")))
def test_reference_cases(name):
    found, known = pide.evaluate(pide.load(REFERENCE / f"{name}.toml")), VALUES[name]
    error = abs(figures(vars(found)) / figures(known) - 1).max()
    assert error <= found.accuracy + known["reference_uncertainty"]
    assert found.accuracy <= known["tolerance"]


def brownian_cusum(h):
    return 2 * (math.exp(h) - h - 1), 2 * (math.exp(-h) + h - 1)


def brownian_sum(h):
    return math.exp(h), 2 * math.exp(2 / math.exp(h)) * exp1(2 / math.exp(h))


PAIR = [gaussian()] * 2


@pytest.mark.parametrize(
    ("model", "calm", "delay", "digits"),
    [
        (cusum([gaussian()], **FLOWING), *brownian_cusum(4), 1e-6),
        (cusum([gaussian()], 40.0, **FLOWING), *brownian_cusum(40), 1e-6),
        (cusum([gaussian()], **FLOWING, **SUMMED), *brownian_sum(4), 1e-6),
        (cusum([gaussian()], 35.0, **FLOWING, **SUMMED), *brownian_sum(35), 1e-6),
        (cusum([counts()], 3.0, **FLOWING), 68.6360911242, 5.91010220983, 1e-6),
        (cusum(PAIR, **FLOWING), 51.09873, 5.915718, 2e-7),
        (cusum(PAIR, correlation=0.5, **FLOWING), 56.5061, 6.013752, 1e-6),
        (cusum(PAIR, correlation=-0.5, **FLOWING), 49.70612, 5.787474, 2e-7),
        (cusum([gaussian([RISE, FALL])]), 167.683789, 8.383132, 1e-7),
        (cusum([gaussian()] * 100, 11.27), 5013.78, 22.900, 2e-5),
        (cusum([shift(0.1)], math.log(943.41), **SUMMED), 1000.28, 298.50, 2e-5),
    ],
)
def test_known_run_lengths(model, calm, delay, digits):
    found = pide.evaluate(model)
    assert found.mean_time_between_false_alarms == pytest.approx(calm, rel=digits)
    assert next(iter(found.delay.values())) == pytest.approx(delay, rel=digits)
    assert found.accuracy <= 1e-6


def test_several_of_a_hundred_sensors_change():
    [operator] = Kinds(cusum([gaussian()]), False, [0], None).operators
    charts = IndependentCharts([operator], np.array([100]), [(0,) * 3, (0,) * 10], False, 1e-6)
    assert charts.at(np.array([11.27])).delays == pytest.approx([16.137, 12.318], abs=5e-4)


def test_very_long_runs_keep_their_digits():
    alone = pide.evaluate(cusum([gaussian()], 35.0)).mean_time_between_false_alarms
    assert alone == pytest.approx(1.01015206173e16, rel=1e-10)
    for correlation in (0.0, 1e-9):
        found = pide.evaluate(cusum(PAIR, 35.0, correlation=correlation))
        assert found.mean_time_between_false_alarms == pytest.approx(alone / 2, rel=1e-6)


@pytest.mark.parametrize("sensor", [counts(), counts(rate=0.4), counts(0.15), falls(), falls(0.0)])
def test_one_sampled_cusum_has_pages_identity(sensor):
    test = pide.evaluate(pide.Model([sensor], sampling_interval=1.0, bounds=[[0, 3.3]]))
    found = pide.evaluate(cusum([sensor], 3.3))
    times = test.mean_time["0"] / test.error["0"], test.mean_time["1"] / (1 - test.error["1"])
    assert figures(vars(found))[:2] == pytest.approx(times, rel=found.accuracy + 2 * test.accuracy)


@pytest.mark.parametrize(
    "model",
    [
        cusum([counts(), falls(), gaussian()], 3.0),
        cusum([counts(), falls()], 3.0, **SUMMED),
        cusum([falls(), falls(0.5)], 2.5, correlation=0.4, common_jump_rate=0.3),
        cusum(PAIR, [3.0, 4.0], correlation=-0.6, **SUMMED),
        cusum([counts(), falls(0.0)], 2.5, **FLOWING),
        cusum([gaussian([RISE, Hypothesis(name="fall", drift=-1.5)])], [[2.0, 1.5]]),
    ],
)
def test_agrees_with_simulation(model):
    found, simulated = pide.evaluate(model), pide.simulate(model, paths=10_000)
    assert found.method != "simulation"
    errors = figures(vars(found)) - figures(vars(simulated))
    assert (abs(errors) < 4 * figures(simulated.standard_error)).all()


@pytest.mark.parametrize(
    "model",
    [
        cusum([gaussian()]),
        cusum([gaussian()] * 1000),
        cusum([shift(0.05)], **FLOWING),
        cusum([falls()], **SUMMED),
        cusum([gaussian([RISE, FALL])]),
    ],
)
def test_a_design_just_meets_its_time(model):
    found = pide.design(replace(model, thresholds=None, false_alarm_time=700))
    again = pide.evaluate(model, thresholds=found.thresholds).mean_time_between_false_alarms
    assert 700 <= again <= 700.1


def test_a_design_for_counts_takes_the_first_step_that_meets_its_time():
    model = cusum([counts()], None, false_alarm_time=500)
    found = pide.design(model)
    lower = pide.evaluate(model, thresholds=found.thresholds[0] - 0.002)
    assert lower.mean_time_between_false_alarms < 500 <= found.mean_time_between_false_alarms


@pytest.mark.parametrize(
    "keys", [{}, {"weights": {"01": 5.0}}, SUMMED, FLOWING, {"correlation": 0.5}]
)
def test_no_nearby_thresholds_do_better(keys):
    model = cusum([gaussian(), shift(0.6)], None, false_alarm_time=200, **keys)

    def cost(found):
        return found.delay["10"] + model.weights.get("01", 1) * found.delay["01"]

    best = pide.design(model)
    assert best.mean_time_between_false_alarms >= 200
    # Along the line on which the time between false alarms stays the same.
    moved = [pide.evaluate(model, thresholds=best.thresholds + step) for step in 1e-4 * np.eye(2)]
    gains = [own.mean_time_between_false_alarms - getattr(best, SPACING) for own in moved]
    costs = [cost(own) - cost(best) for own in moved]
    assert costs[0] / gains[0] == pytest.approx(costs[1] / gains[1], rel=5e-3)


def test_further_correlated_sensors_are_simulated():
    model = cusum([gaussian()] * 3, None, correlation=0.5, false_alarm_time=30)
    found = pide.design(model)
    assert found.method == "simulation"
    assert "simulation" in repr(found)
    assert 1e-3 < found.accuracy < 0.03
    check = pide.simulate(found.model, seed=1, paths=20_000)
    assert check.mean_time_between_false_alarms == pytest.approx(30.2, rel=0.03)
    with pytest.raises(pide.InputError, match="are simulated"):
        pide.evaluate(found.model, tolerance=1e-6)


def test_the_result_prints_and_plots(tmp_path):
    found = pide.evaluate(cusum([gaussian(name="$flow$"), shift(2.0)]))
    assert list(found.as_dict())[:5] == ["thresholds", SPACING, "delay", "steady_delay", "accuracy"]
    assert f"{found.delay['10']:.6g}" in repr(found)
    assert len(found.plot(tmp_path / "chart.png").axes) == 3


@pytest.mark.parametrize(
    ("call", "keys", "cause"),
    [
        (pide.evaluate, {"solver": "mesh"}, "mesh solver cannot take charts"),
        (pide.evaluate, {"quantiles": [0.5]}, "quantiles"),
        (pide.design, {}, "needs false_alarm_time"),
    ],
)
def test_bad_requests(call, keys, cause):
    with pytest.raises(pide.InputError, match=cause):
        call(cusum([gaussian()]), **keys)
