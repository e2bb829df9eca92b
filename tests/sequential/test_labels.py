"""What a restarting test says of its rows, and when."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

import pide
from pide.cli import app
from tests.cases import brownian

ONE = pide.Model([brownian(1.0)], sampling_interval=1.0, bounds=[[-3, 3]])
TWO = pide.Model([brownian(1.0)] * 2, sampling_interval=1.0, bounds=[[-3, 3]] * 2)
# The steps are 2 and −0.7, so the first sensor decides in two rows, and the second in five.
ROWS = np.tile([2.5, -0.2], (8, 1))


@pytest.mark.parametrize(("shift", "decision"), [(-50, "0"), (50, "1"), (-9, "0")])
def test_data_that_fit_neither_hypothesis_are_labelled_so(shift, decision):
    data = np.random.default_rng(0).normal(size=100) + shift
    result = pide.run(ONE, data, restart=True)
    assert {(test.decision, test.label) for test in result.decisions} == {(decision, "neither")}
    assert set(result.labels) == {"neither"} and result.neither[decision] == 100
    assert "(calm)" not in repr(result) and "fits neither" in repr(pide.run(ONE, data))
    monitor = pide.Monitor(ONE, restart=True)
    assert [test for value in data for test in monitor.update(value)] == list(result.decisions)


@pytest.mark.parametrize(
    ("sigma", "law"),
    [(1, pide.Exponential(0.1, 3)), (0, pide.Fixed(2, 1)), (0, pide.TemperedStable(0.3, 1, 0))],
)
def test_the_models_own_data_always_fit(sigma, law):
    calm = pide.Hypothesis(drift=0.5, jumps=law)
    sensor = pide.Sensor(sigma=sigma, h0=calm, h1=pide.Hypothesis(tilt=1))
    model = pide.Model([sensor], sampling_interval=1.0, bounds=[[-0.01, 0.01]])
    monitor = pide.Monitor(model, restart=True)
    tests = monitor.update(pide.sample(model, 40_000, switch=20_000))
    assert len(tests) > 10_000 and {test.label for test in tests} == {"calm", "turbulent"}


def test_a_sensor_reports_when_it_decides_and_labels_only_its_rows():
    result = pide.run(TWO, ROWS, restart=True)
    [test] = result.decisions
    assert (test.decision, test.at, test.at_1, test.at_2) == ("10", 5, 2, 5)
    made = [(own.sensor[-1], own.label, own.start, own.at) for own in result.sensor_decisions]
    assert made == [("1", "turbulent", 1, 2), ("2", "calm", 1, 5), ("1", "turbulent", 6, 7)]
    first, second = (own.dropna().to_dict() for _, own in result.sensor_labels.items())
    assert first == dict.fromkeys([1, 2, 6, 7], "turbulent")
    assert list(second.values()) == ["calm"] * 5 + ["undecided"] * 3

    monitor, heard = pide.Monitor(TWO, restart=True), []
    for row, values in enumerate(ROWS, 1):
        heard += (found := monitor.update(values)).by_sensor
        assert all(own.at == row for own in found.by_sensor)
        assert list(found) == [test] * (row == 5)
    assert heard == result.sensor_decisions


def test_a_stream_does_not_hold_a_sensors_decision_back(tmp_path):
    pide.save(TWO, model := tmp_path / "m.toml")
    words, text = ["run", str(model), "-", "--restart"], "a,b\n" + "2.5,-0.2\n" * 8
    assert CliRunner().invoke(app, words, input=text).stdout.splitlines()[:3] == [
        "2   sensor 1 decides 1 (turbulent) after 2 steps from 1",
        "5   decision 10 (mixed) after 5 steps from 1",
        "7   sensor 1 decides 1 (turbulent) after 2 steps from 6",
    ]
    done = CliRunner().invoke(app, [*words, "--json"], input=text)
    assert [[test["at_1"], test["at_2"]] for test in json.loads(done.stdout)["decisions"]] == [
        [2, 5]
    ]
    assert json.loads(done.stderr)["at"] == 7
