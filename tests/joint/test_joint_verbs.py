"""The joint rule on data, in monitors, reports and studies; and deadlines."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import pide
from pide import InputError
from tests.cases import brownian, reference

PAIR, ONE = reference("joint/joint-deadline"), reference("joint/one-deadline")


@pytest.mark.parametrize("model", [PAIR, ONE], ids=["pair", "one"])
def test_runs_keep_the_promise(model, tmp_path):
    world, promised = model.worlds[1], pide.design(model)
    history = pide.run(model, pide.sample(model, 200_000, world=world), restart=True)
    steps, error = history.decisions.steps, promised.error[world]
    assert steps.max() == model.max_time
    spread = 4 / len(steps) ** 0.5
    assert steps.mean() == pytest.approx(promised.mean_time[world], abs=spread * steps.std())
    wrong = 1 - history.counts[world] / len(steps)
    assert wrong == pytest.approx(error, abs=spread * error**0.5)
    assert "lower bound" not in repr(history)


@pytest.mark.parametrize("model", [PAIR, ONE], ids=["pair", "one"])
def test_a_saved_monitor_goes_on_as_a_run_does(model, tmp_path):
    data, path = pide.sample(model, 300, seed=1), tmp_path / "state.json"
    monitor = pide.Monitor(model, restart=True)
    tests = list(monitor.update(data[:103]))
    monitor.save(path)
    assert pide.Monitor.load(path, model).status() == monitor.status()
    monitor = pide.Monitor.load(path)
    for time, row in data[103:].iterrows():
        tests += monitor.update(row.tolist(), at=time)
    assert tests == list(pide.run(model, data, restart=True).decisions)
    with pytest.raises(InputError, match="another model"):
        pide.Monitor.load(path, replace(model, max_time=60))


def test_reports():
    page = pide.report(pide.run(PAIR, pide.sample(PAIR, 50)))
    assert "Joint rule" in page and "No rule can take less than" in page
    assert "upper z" in pide.report(pide.run(ONE, pide.sample(ONE, 50)))


def test_no_sensor_decides_alone():
    for call in (lambda: pide.Monitor(PAIR, sensor=1), lambda: pide.FusionCentre(PAIR)):
        with pytest.raises(InputError, match='rule = "joint"'):
            call()


def test_the_law_of_the_time():
    model = replace(PAIR, deadline=10)
    found, seen = pide.design(model, quantiles=[0.5, 0.999]), pide.simulate(model, paths=20_000)
    assert found.undecided == pytest.approx(seen.undecided, abs=0.015)
    for world, late in found.undecided.items():
        assert (found.quantiles[world]["0.5"] > 10) == (late > 0.5)
    assert found.quantiles["00"]["0.999"] == 20


def test_a_rectangles_run_says_when_its_deadline_has_passed():
    model = pide.Model([brownian(1)], sampling_interval=1, bounds=[[-3, 3]], deadline=4)
    for data, passed in [([0.5] * 3, False), ([0.5] * 4, True), ([0.5] * 3 + [9], False)]:
        assert pide.run(model, np.array(data)).deadline_passed is passed
    late = pide.run(model, np.array([0.5] * 4 + [9]))
    assert late.decision == "1" and "deadline passed" in repr(late)
    assert "deadline_passed" not in pide.run(replace(model, deadline=None), np.ones(2)).as_dict()


@pytest.mark.parametrize(
    "laws",
    [
        (stats.expon(scale=1), stats.expon(scale=2), stats.expon(scale=1.4)),
        (stats.bernoulli(0.2), stats.bernoulli(0.5), stats.bernoulli(0.3)),
    ],
    ids=["density", "lattice"],
)
@pytest.mark.parametrize("max_length", [None, 30])
def test_a_detection_test_applied_to_observations(laws, max_length):
    options = {"alpha": 0.05, "beta": 0.1, "truth": laws[2], "max_length": max_length}
    test, rng, count = pide.detection.sequential(laws[:2], **options), np.random.default_rng(0), 700
    assert test.type1 <= 0.05 and test.type2 <= 0.1
    ones, lengths = [test.type1, 1 - test.type2, test.truth.decide_1], test.mean_length
    for law, one, length in zip(laws, ones, [*lengths, test.truth.mean_length], strict=True):
        found = [test.apply(x) for x in law.rvs((count, max_length or 300), random_state=rng)]
        seen = np.array([[own.decision, own.length] for own in found], float)
        assert (abs(seen.mean(axis=0) - [one, length]) < 4 * seen.std(axis=0) / count**0.5).all()


def test_a_largest_sample_in_detection():
    pair = stats.norm(0), stats.norm(0.5)
    test = pide.detection.sequential(pair, alpha=0.05, beta=0.05, max_length=48)
    assert test.least_length <= 24.2993 <= np.mean(test.mean_length) < 24.2993 * 1.0005
    assert test.apply([0.25] * 3).decision is None and test.apply([0.26] * 99).length == 48
    with pytest.raises(InputError, match="least max_length is 44"):
        pide.detection.sequential(pair, alpha=0.05, beta=0.05, max_length=40)
    with pytest.raises(InputError, match="observation 2"):
        test.apply([0.1, np.nan])
