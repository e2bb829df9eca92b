import json
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

import pide
from benchmarks import calm_series, promises
from pide import Calm, Hypothesis, InputError, Model, Sensor
from pide.cli import app
from pide.sequential.fitting.kinds import drift_of, kind_of
from tests.cases import DATA, OIL_FILES, needs_oil_prices

NEVER = 10**9


def unit_shift(rows, **keys):
    """A normal law, as if from so many calm rows."""
    values = np.linspace(-5, 5, 401)
    shares = stats.norm.pdf(values) / stats.norm.pdf(values).sum()
    calm = Calm(rows=rows, values=values, shares=shares)
    changes = [Hypothesis(drift=1.0), Hypothesis(drift=-1.0)]
    sensor = Sensor(sigma=1.0, h0=Hypothesis(drift=0.0), h1=changes, calm=calm)
    return Model([sensor], sampling_interval=1.0, **{"rule": "cusum"} | keys)


def test_an_endless_calm_period_gives_the_published_run_lengths():
    found = pide.evaluate(unit_shift(10**9, thresholds=4.0))  # Lucas and Crosier (1982)
    assert found.mean_time_between_false_alarms == pytest.approx(167.68, rel=0.08)
    assert list(found.delay.values()) == pytest.approx([8.383] * 2, rel=0.06)


def test_shiryaev_roberts_agrees_with_the_model_simulated():
    model = unit_shift(10**9, thresholds=5.5, rule="shiryaev-roberts")
    found, drawn = pide.evaluate(model), pide.simulate(model, paths=4000)
    spacing = drawn.mean_time_between_false_alarms
    assert found.mean_time_between_false_alarms == pytest.approx(spacing, rel=0.1)
    assert found.steady_delay == pytest.approx(drawn.steady_delay, rel=0.07)


def test_thresholds_rise_as_the_calm_period_shortens():
    designs = [pide.design(unit_shift(rows, false_alarm_time=500)) for rows in (5000, 100, 30)]
    assert np.diff([own.thresholds[0][0] for own in designs]).min() > 0.3
    assert min(own.mean_time_between_false_alarms for own in designs) >= 500


@pytest.mark.parametrize(
    ("name", "longest"), [("bns", 60), ("autoregressive", 17), ("counts", 17), ("seasonal", 20)]
)
def test_the_promise_holds_and_changes_are_found(name, longest):
    kind = calm_series.KINDS[name]
    found = [promises.charts(kind, history, 2000, [500], 20_000) for history in range(5)]
    rate, delay, drifting = np.mean(found, axis=0)
    assert 0.3 < rate < 1.15
    assert delay < longest
    assert not drifting


def test_twenty_rows_are_enough():
    rates = [promises.charts(calm_series.normal, seed, 20, [200], 4000)[0] for seed in range(12)]
    assert 0.05 < np.mean(rates) < 1.5


@pytest.mark.parametrize(
    ("name", "kind", "drifts"),
    [
        ("price", "price", False),
        ("sparse_counts", "count", False),
        ("quantised", "level", False),
        ("sluggish", "level", False),
        ("trending", "level", True),
    ],
)
def test_what_a_series_is_taken_for(name, kind, drifts):
    found = pide.watch(calm_series.KINDS[name](2100, NEVER, 0), calm_to=2000)
    assert (found.series[0].kind, bool(found.drifting)) == (kind, drifts)
    assert f"is taken as a {kind}" in repr(found)
    assert ("its level rises" in repr(found)) == drifts


def test_a_short_price_is_seldom_taken_for_a_steady_level():
    prices = [calm_series.price(20, NEVER, seed) for seed in range(200)]
    assert np.mean([kind_of(own) == "price" or bool(drift_of(own)) for own in prices]) > 0.85


def test_a_series_with_no_noise_is_refused():
    with pytest.raises(InputError, match="no noise to fit"):
        pide.watch(np.arange(300.0), calm_to=200)


def test_alarms_do_not_depend_on_units_and_are_those_of_run():
    x = calm_series.independent(3000, 2500, 0)
    found, scaled = (pide.watch(own, calm_to=2000) for own in (x, 1e-6 * x - 3))
    times = [alarm.at for alarm in found.alarms]
    assert len(times) > 3
    assert [alarm.at for alarm in scaled.alarms] == times
    assert [alarm.at + 2000 for alarm in pide.run(found.model, x[2000:]).alarms] == times


def test_the_command_writes_a_model_that_follows_an_edit(tmp_path):
    frame = pd.DataFrame({"a: b": calm_series.garch(900, 700, 0), "still": 1.0})
    frame = frame.assign(**{"hours run": 0.25 * np.arange(900)})
    frame.assign(calls=calm_series.counts(900, 700, 0)).to_csv(tmp_path / "d.csv", index=False)
    files = {"--out": "m.toml", "--plot": "p.png", "--report": "r.html"}
    words = [word for key, name in files.items() for word in (key, str(tmp_path / name))]
    line = [
        "watch",
        str(tmp_path / "d.csv"),
        "--calm-to",
        "600",
        "--time",
        "none",
        "--json",
        *words,
    ]
    printed = json.loads(CliRunner().invoke(app, line, catch_exceptions=False).stdout)
    assert {"sensor": "calls", "change": "rise"}.items() <= printed["alarms"][-1].items()
    assert "still, hours run" in printed["notes"][0]
    assert "calls is taken as a count" in (tmp_path / "r.html").read_text()
    model = pide.load(tmp_path / "m.toml")
    assert pide.design(model).thresholds == printed["thresholds"]
    assert pide.design(replace(model, false_alarm_time=1e4)).mean_time_between_false_alarms >= 1e4


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"calm_to": 5}, "at least 10 increments"),
        ({"calm_to": 100}, "no row follows"),
        ({"calm_to": 50, "rule": "rectangle"}, "needs a chart"),
        ({"calm_to": 50, "false_alarm_time": 0}, "false_alarm_time"),
        ({"calm_to": 50, "memory": "some"}, "memory"),
    ],
)
def test_bad_requests(options, cause):
    with pytest.raises(InputError, match=cause):
        pide.watch(calm_series.normal(100, NEVER, 0), **options)


@needs_oil_prices
def test_oil_the_well_log_and_the_nile():
    oil = pide.watch(*OIL_FILES, calm_from="2010-01-01", calm_to="2013-12-31")
    assert "2014-10" < oil.alarms[0].at <= "2015-01-31"
    assert any(alarm.at.startswith("2020-03") for alarm in oil.alarms)
    assert 177 <= pide.watch(DATA / "well-log.csv", calm_to=169).alarms[0].at <= 185
    assert 1899 <= pide.watch(DATA / "nile.csv", calm_to=1897).alarms[0].at <= 1910


@needs_oil_prices
def test_the_pump():
    early = 0
    for k in range(10):
        frame = pd.read_csv(DATA / f"skab/valve-{k}.csv", sep=";")
        first, last = 1 + np.flatnonzero(frame["anomaly"])[[0, -1]]
        flow = frame["Volume Flow RateRMS"].to_numpy()
        times = [alarm.at for alarm in pide.watch(flow, calm_to=400, false_alarm_time=1e4).alarms]
        assert min((at for at in times if at >= first), default=math.inf) <= last
        early += sum(at < first for at in times)
    assert early <= 2
    readings = pd.read_csv(DATA / "skab/anomaly-free.csv", sep=";").drop(columns="datetime")
    found = pide.watch(readings, calm_to=4699, false_alarm_time=1e4)
    assert set(readings) - set(found.drifting) == {"Current", "Pressure", "Voltage"}
    assert sum(alarm.sensor not in found.drifting for alarm in found.alarms) <= 2
