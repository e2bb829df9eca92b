"""Charts on data, against the textbook's recursions written out in plain Python."""

import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pide
from pide import Hypothesis, InputError, Monitor, Sensor
from pide.sequential.filtering import residuals
from pide.sequential.memory import Memory
from tests.chart_cases import FALL, RISE, cusum, gaussian

RULES = "cusum", "shiryaev-roberts"
STORED = Path(__file__).parents[1] / "stored"


def textbook(z, shifts, threshold, rule="cusum"):
    """(row, sensor, shift, onset) of each alarm, for unit noise. Rows count from 1."""
    charts = [(k, shift) for k in range(z.shape[1]) for shift in shifts]
    found, s, r, onsets = [], dict.fromkeys(charts, 0.0), dict.fromkeys(charts, 0.0), {}
    for row, values in enumerate(z, 1):
        moved = {}
        for k, shift in charts:
            if not math.isnan(y := shift * (values[k] - shift / 2)):
                if s[k, shift] == 0:
                    onsets[k, shift] = row
                s[k, shift], r[k, shift] = max(0, s[k, shift] + y), (1 + r[k, shift]) * math.exp(y)
                moved[k, shift] = s[k, shift] if rule == "cusum" else math.log(r[k, shift])
        if moved and moved[best := max(moved, key=moved.get)] >= threshold:
            found.append((row, *best, onsets[best]))
            s, r = dict.fromkeys(charts, 0.0), dict.fromkeys(charts, 0.0)
    return found


def as_tuples(alarms):
    shifts = {"rise": 1, "fall": -1}
    return [(a.at, "abc".index(a.sensor), shifts[a.change], a.onset) for a in alarms]


def three(rule="cusum", **keys):
    return cusum([gaussian([RISE, FALL], name=name, **keys) for name in "abc"], rule=rule)


def noise(rows, missing=0.0, seed=0):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(rows, 3))
    return np.where(rng.random(z.shape) < missing, np.nan, z)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("missing", [0, 0.4])
def test_alarms_are_the_textbooks(rule, missing):
    z = noise(3000, missing)
    z[1000:1100, 1] -= 1.5
    z[2000, 2] = 40  # beyond the tables
    result = pide.run(three(rule), z)
    assert as_tuples(result.alarms) == textbook(z, (1, -1), 4, rule)
    assert len(result.alarms) > 20
    assert result.dropped_rows == np.isnan(z).all(axis=1).sum()


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("dated", [False, True])
def test_a_monitor_agrees_however_it_is_fed(rule, dated, tmp_path):
    memory = Memory(mean=0.0, lags=[1], lag_weights=[0.3], volatility=[0.1, 0.1, 0.8])
    sensors = [
        gaussian([RISE, FALL], name="a", memory=memory),
        gaussian([RISE, FALL], name="b", observe="difference"),
        gaussian(name="c", observe="percent-log-return"),
    ]
    model, z = cusum(sensors, rule=rule), noise(1300)
    z[700, 0] = -50
    levels = np.column_stack([z[:, 0], z[:, 1].cumsum(), np.exp(z[:, 2].cumsum() / 100)])
    levels[np.isnan(noise(1300, 0.1, seed=1))] = np.nan
    levels[900:930, 1] = np.nan
    times = pd.date_range("2024-01-01", periods=1300, freq="h") if dated else np.arange(1, 1301)
    whole = pide.run(model, pd.DataFrame(levels, times, list("abc")))
    assert len(whole.alarms) > 5 and whole.gaps == 1 and whole.missing_rows > 100
    for size in (1, 7, 600):
        monitor, alarms = Monitor(model), []
        for first in range(0, 1300, size):
            rows = first if size == 1 else slice(first, first + size)
            alarms += monitor.update(levels[rows], times[rows] if dated else None)
            if first % 300 == 0:
                monitor.save(tmp_path / "state.json")
                json.loads((tmp_path / "state.json").read_text(), parse_constant=pytest.fail)
                monitor = Monitor.load(tmp_path / "state.json")
        assert alarms == whole.alarms
        status = monitor.status()
        assert all(
            getattr(whole, k) == v for k, v in vars(status).items() if k not in ("read", "rule")
        )


def test_the_filter_comes_before_the_steps():
    memory, z = Memory(mean=0.0, lags=[1], lag_weights=[0.5]), noise(2000)
    filtered = np.column_stack([residuals(memory, own) for own in z.T])
    assert as_tuples(pide.run(three(memory=memory), z).alarms) == textbook(filtered, (1, -1), 4)


def test_an_increment_over_missing_rows_has_the_law_of_that_time():
    model = cusum([gaussian(observe="difference")], 10)
    times = [*range(200), 203]
    levels = pd.Series([0.0] * 200 + [5.0], times)
    result = pide.run(model, levels)
    assert result.sensors[0].statistic == pytest.approx(5 - 4 / 2)
    assert result.missing_rows == 3


def test_each_sensor_keeps_its_own_clock():
    hourly = pd.Series(np.zeros(24 * 20), pd.date_range("2024-01-01", periods=480, freq="h"))
    daily = pd.Series(2.0 * np.arange(20), pd.date_range("2024-01-01 00:30", periods=20))
    model = cusum([gaussian(name=name, observe="difference") for name in ("hourly", "daily")])
    result = pide.run(model, hourly, daily)
    first = result.alarms[0]
    assert (first.sensor, first.onset, first.at) == (
        "daily",
        "2024-01-02T00:30:00",
        "2024-01-04T00:30:00",
    )
    assert (len(result.alarms), result.missing_rows, result.gaps) == (6, 0, 0)


def test_a_gap_stops_no_chart():
    model, levels = cusum([gaussian(observe="difference")]), pd.Series([0.0] * 50 + [5.0] * 2)
    levels.index = [*range(50), 500, 501]
    left_out, joined = pide.run(model, levels), pide.run(model, levels, gaps="join")
    assert (left_out.alarms, left_out.gaps) == ([], 1)
    assert [alarm.at for alarm in joined.alarms] == [500]


def test_a_period_starts_from_each_sensors_last_level():
    model = cusum([gaussian(name="a", observe="difference"), gaussian(name="b")])
    data = pd.DataFrame({"a": [0, 9, np.nan, 14, 14, 99], "b": [9, 9, 9, 0, 0, 9]}, range(1, 7))
    result = pide.run(model, data, start=4, end=5)
    assert [(alarm.at, alarm.sensor) for alarm in result.alarms] == [(4, "a")]
    assert result.until == 5


def test_episodes_labels_and_sensors_that_sound_together():
    z = np.zeros((300, 3))
    z[50:80, 0], z[200, 1], z[200, 2] = 2, -5, 5.2
    result = pide.run(three(), z)
    first, second = result.episodes
    assert (first.onset, first.at, first.until, first.alarms) == (51, 53, 80, 10)
    assert first.changes == {"a": {"rise": 10}}
    assert (second.at, result.alarms[-1].sensor, result.alarms[-1].others) == (201, "c", ["b"])
    assert result.labels.index[result.labels == "turbulent"].tolist() == [*range(51, 81), 201]
    assert result.paths[0, 50:54] == pytest.approx([1.5, 3, 4.5, 1.5])


def test_data_that_fit_no_hypothesis_are_not_called_calm():
    z = noise(400)[:, 0]
    z[300:] -= 50
    result = pide.run(cusum([gaussian(name="x")], 9), z)
    [misfit] = result.misfits
    assert (misfit.sensor, misfit.rows, misfit.first, misfit.last) == ("x", 100, 301, 400)
    assert result.labels.tolist() == ["calm"] * 300 + ["neither"] * 100


def test_counts_sound_on_a_threshold_that_they_land_on():
    calm = Hypothesis(drift=0, jumps=pide.Fixed(1, 1))
    sensor = Sensor(sigma=0, h0=calm, h1=Hypothesis(jumps=pide.Fixed(2, 1)))
    model = cusum([sensor], 6 * math.log(2) - 2)
    result = pide.run(model, [0, 3, 3, 0, 1])
    assert [(alarm.onset, alarm.at) for alarm in result.alarms] == [(2, 3)] and not result.misfits
    with pytest.raises(InputError, match=r"0\.5 at 2 is impossible"):
        pide.run(model, [0, 0.5])


@pytest.mark.parametrize(
    ("values", "at", "cause"),
    [
        ([1.0, -1.0], 3, "b: the value at 3 is -1, but log-returns"),
        ([math.inf, 1.0], 3, "a: the value at 3 is NaN or infinite"),
        ([1e9, 1.0], 3, "a: at 3, an increment of 1e"),
        ([1.0, 1.0], 2, "the time 2 appears twice"),
        ([1.0, 1.0], "2024-01-01", "the times so far were numbers"),
        ([1.0, 1.0, 1.0], 3, "each row needs 2"),
    ],
)
def test_an_error_leaves_the_monitor_as_it_was(values, at, cause):
    monitor = Monitor(cusum([gaussian(name="a"), gaussian(name="b", observe="log-return")]))
    monitor.update([[1.0, 1.0], [1.0, 2.0]])
    before = monitor.saved
    with pytest.raises(InputError, match=cause):
        monitor.update(values, at)
    assert monitor.saved == before


def test_a_monitors_memory_does_not_grow():
    monitor = Monitor(cusum([gaussian()], 1.0))
    monitor.update(noise(200_000)[:, 0])
    for value in noise(2500)[:, 0] - 9:
        monitor.update(max(value, -4.0))
    status = monitor.status()
    assert len(status.episodes) == 1000 < status.episodes[-1].number
    assert len(monitor.state.times) <= 1000


def test_a_saved_monitor_wants_its_own_model(tmp_path):
    Monitor(three()).save(path := tmp_path / "state.json")
    assert Monitor.load(path, replace(three(), thresholds=[4, 4, [4, 4]])).model.thresholds
    for other in (replace(three(), thresholds=5), three("shiryaev-roberts")):
        with pytest.raises(InputError, match="another model"):
            Monitor.load(path, other)
    path.write_text(path.read_text().replace('"evidence": [0.0, ', '"evidence": ['))
    with pytest.raises(InputError, match="damaged"):
        Monitor.load(path)


def test_the_stored_monitor_of_charts_goes_on():
    """It has had the levels 0, 2 and 4, and so stands at 3 of 4."""
    [alarm] = Monitor.load(STORED / "monitor-2-charts.json").update([6.0, 0.0], "2024-01-04")
    assert (alarm.sensor, alarm.change, alarm.onset) == ("a", "rise", "2024-01-02")


def test_one_sensor_runs_alone():
    z = noise(2000)
    alarms = pide.run(three(), z[:, 1], sensor="b").alarms
    assert [a.at for a in alarms] == [row for row, *_ in textbook(z[:, 1:2], (1, -1), 4)]


def test_charts_run_though_their_false_alarms_are_too_rare_to_simulate():
    model = replace(three(), thresholds=40, correlation=0.5)
    result = pide.run(model, np.full((20, 3), [5.0, 0, 0]))
    assert [alarm.at for alarm in result.alarms] == [9, 18]
    assert result.as_dict()["mean_time_between_false_alarms"] is None
    assert "too long to simulate" in pide.report(result)


def test_a_page_holds_names_as_text():
    sensors = [gaussian([RISE, replace(FALL, name="<i>$")], name="<b>$"), gaussian()]
    page = pide.report(pide.run(cusum(sensors, 2), noise(200)[:, :2]))
    assert "&lt;b&gt;$" in page and "<b>" not in page and "<i>" not in page
    assert "episodes:" in page
