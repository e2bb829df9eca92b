from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import pide
from pide import InputError, Model
from pide.sequential.ratio.operator import sampled_ratios
from pide.sequential.steps import StepTable
from tests.cases import ROOT, brownian, counts, jumping, reference, tilted

OIL = reference("oil")
PLAIN = Model([brownian(1.0)] * 2, sampling_interval=1.0, bounds=[[-2, 2]] * 2)


@pytest.fixture(scope="module")
def prices():
    """With holidays, and with moves far outside the model's table."""
    data = pide.sample(OIL, 1500, switch=700, seed=1)
    data.iloc[[40, 41, 900], 0] = np.nan
    data.iloc[300:] *= 0.2
    data.iloc[500:, 1] *= 1.6
    return data.set_axis(pd.bdate_range("2015-01-01", periods=len(data)))


def by_hand(steps, lower, upper):
    """The restarted rule, written out."""
    found, ratios, bits = [], [0.0, 0.0], [None, None]
    for row, pair in enumerate(steps, 1):
        for k in (0, 1):
            if bits[k] is None:
                ratios[k] += pair[k]
                bits[k] = "1" if ratios[k] >= upper else "0" if ratios[k] <= lower else None
        if None not in bits:
            found.append(("".join(bits), row))
            ratios, bits = [0.0, 0.0], [None, None]
    return found


def test_restarts_follow_the_rule_across_blocks():
    z = np.random.default_rng(0).normal(0.4, 1, (70_000, 2))
    result = pide.run(PLAIN, z, restart=True)
    assert [(test.decision, test.at) for test in result.decisions] == by_hand(z - 0.5, -2, 2)
    first, second = result.decisions[:2]
    assert (first.start, second.start, first.steps) == (1, first.at + 1, first.at)
    assert set(result.labels.loc[second.start : second.at]) == {second.label}


def test_false_alarms_come_as_often_as_reported():
    result = pide.run(PLAIN, np.random.default_rng(1).normal(0, 1, (500_000, 2)), restart=True)
    alarms = len(result.decisions) - result.counts["00"]
    expected = 500_000 / result.mean_time_between_false_alarms
    assert abs(alarms - expected) < 4 * np.sqrt(expected)


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("size", [1, 7, 2000])
def test_batches_and_saving_change_nothing(prices, tmp_path, restart, size):
    whole = pide.run(OIL, prices, restart=restart)
    monitor, found = pide.Monitor(OIL, restart=restart), []
    for first in range(0, len(prices), size):
        found += monitor.update(prices.iloc[first : first + size])
        if first in (21, 700):
            monitor.save(tmp_path / "state.json")
            monitor = pide.Monitor.load(tmp_path / "state.json")
    assert found == list(whole.decisions)
    assert monitor.status().as_dict().items() <= whole.as_dict().items()


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("clock", ["none", "numbers", "dates", "zoned", "text"])
def test_plain_rows_one_by_one_are_as_a_batch(prices, restart, clock):
    rows, dates = prices.to_numpy()[:600], prices.index[:600]
    times = {"numbers": np.arange(600) / 4, "dates": dates, "zoned": dates.tz_localize("CET")}
    times["text"] = times["zoned"].tz_convert("UTC").astype(str)
    whole, apart = (pide.Monitor(OIL, restart=restart) for _ in range(2))
    expected = whole.update(rows, times.get(clock))
    each = zip(rows, times.get(clock, [None] * 600), strict=True)
    assert [test for row, at in each for test in apart.update(row, at)] == expected
    assert apart.status() == whole.status()
    assert apart.state == whole.state or not restart


def test_rows_may_be_bare_or_carry_a_time():
    monitor = pide.Monitor(PLAIN)
    assert not monitor.update([1.5, -1])
    [test] = monitor.update([[1.6, -1], [9, 9]])
    assert (test.decision, test.label, monitor.at, monitor.finished) == ("10", "mixed", 2, True)
    dated = pide.Monitor(PLAIN)
    dated.update([0, 0], at="2024-01-01")
    assert dated.update((5, 5), at="2024-01-02 09:00")[0].at == "2024-01-02T09:00:00"


@pytest.mark.parametrize(
    ("values", "at", "cause"),
    [
        ([[101, 101], [-1, 101]], [6, 7], "wti: the value at 7 is -1"),
        ([101, -1], 6, "brent: the value at 6 is -1"),
        ([101, 101], 5, "the time 5 appears twice"),
        ([101, 101], 3, "times must increase"),
        ([101, 101], 40, "gap from 5 to 40"),
        ([101, 101], "2024-13-01", "the times must be numbers, or dates"),
        ([101, 101], "2024-01-01", "the times so far were numbers"),
        ([101, 101, 101], None, "each row needs 2"),
    ],
)
def test_a_refused_batch_leaves_the_monitor_as_it_was(values, at, cause):
    monitor = pide.Monitor(OIL)
    monitor.update(np.full((5, 2), 100.0))
    before = replace(monitor.state)
    with pytest.raises(InputError, match=cause):
        monitor.update(values, at)
    assert monitor.state == before


def test_sensors_run_alone_and_fuse(prices):
    prices, centre = prices.dropna().iloc[700:], pide.FusionCentre(OIL)
    for name in OIL.names:
        assert centre.decision is None
        sensor = pide.Monitor(OIL, sensor=name)
        sensor.update(prices[name])
        centre.receive(name, sensor.decision)
    assert centre.decision == pide.run(OIL, prices).decision == "11"
    with pytest.raises(InputError, match="already decided"):
        centre.receive(1, 0)


def test_a_stored_monitor_opens_and_goes_on(tmp_path):
    stored = ROOT / "tests/stored/monitor-1.json"
    resumed, fresh = pide.Monitor.load(stored), pide.Monitor(OIL, restart=True)
    fresh.update([[100, 100], [99, 101], [97, 100]], ["2024-01-01", "2024-01-02", "2024-01-03"])
    assert resumed.state.llr == pytest.approx(fresh.state.llr, abs=1e-8)
    assert resumed.update([80, 80], "2024-01-04") == fresh.update([80, 80], "2024-01-04") != []
    with pytest.raises(InputError, match="saved with another model"):
        pide.Monitor.load(stored, replace(OIL, correlation=0.1))
    (tmp_path / "s.json").write_text(stored.read_text().replace('"llr": [', '"llr": [1, '))
    with pytest.raises(InputError, match="damaged"):
        pide.Monitor.load(tmp_path / "s.json")


def test_a_monitor_with_a_density_resumes_with_its_model(tmp_path):
    law = pide.Density(lambda x: np.exp(-x), support=(0, np.inf))
    model = Model([tilted(law, 1.0)], sampling_interval=1.0, bounds=[[-9, 9]])
    monitor = pide.Monitor(model)
    monitor.update([0.3, 2.0])
    monitor.save(tmp_path / "s.json")
    with pytest.raises(InputError, match="needs that model"):
        pide.Monitor.load(tmp_path / "s.json")
    assert pide.Monitor.load(tmp_path / "s.json", model).state == monitor.state


@pytest.mark.parametrize(
    "sensor",
    [
        OIL.sensors[0],
        counts(1, 2, sigma=0.1),
        jumping(pide.Exponential(1, 1), pide.Exponential(2, 3)),
        tilted(pide.TemperedStable(1, 1, 1.5), 1.0),
    ],
)
def test_tabulated_steps_are_the_exact_ones(sensor):
    [ratio] = sampled_ratios(Model([sensor]), 1.0)
    z = np.append(np.sinh(np.random.default_rng(0).uniform(-5, 5, 40)), 0)
    assert StepTable(ratio)(z) == pytest.approx(ratio.steps(z), rel=1e-8, abs=1e-8, nan_ok=True)
