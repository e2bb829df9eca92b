import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pide
from pide import Hypothesis, Model, Sensor
from tests.cases import brownian


def levels_model(bound=50.0, drifts=(0.0, 1.0)):
    h0, h1 = (Hypothesis(drift=drift) for drift in drifts)
    sensor = Sensor(sigma=1.0, h0=h0, h1=h1, observe="difference")
    return Model([sensor], sampling_interval=1.0, bounds=[[-bound, bound]])


def thinned(count, share, seed):
    """The rows that are left."""
    return np.flatnonzero(np.random.default_rng(seed).random(count) >= share)


def walk(count, drift, seed, sigma=1.0):
    return np.random.default_rng(seed).normal(drift, sigma, count).cumsum()


JITTER = np.random.default_rng(0).uniform(-0.1, 0.1, 400)
CLOCKS = {
    "numbers": pd.Index(np.arange(400) * 0.1),
    "jitter": pd.Timestamp("2024-01-01")
    + pd.to_timedelta(np.arange(400) + JITTER, "s").round("ms"),
    "hours": pd.date_range("2024-03-30", periods=400, freq="h", tz="CET"),
    "days": pd.date_range("2024-01-01", periods=400),
    "weeks": pd.date_range("2024-01-01", periods=400, freq="W"),
    "months": pd.date_range("1990-02-01", periods=400, freq="MS"),
    "quarters": pd.date_range("1920-01-01", periods=400, freq="QE"),
}


@pytest.mark.parametrize("share", [0.05, 0.3, 0.5])
@pytest.mark.parametrize("clock", CLOCKS)
def test_a_brownian_ratio_needs_only_its_ends(clock, share):
    rows, levels = thinned(400, share, 3), walk(400, 0.5, 1)
    result = pide.run(levels_model(), pd.Series(levels, CLOCKS[clock]).iloc[rows])
    elapsed = rows[-1] - rows[0]
    assert result.sensors[0].llr == pytest.approx(levels[rows[-1]] - levels[rows[0]] - elapsed / 2)
    assert result.missing_rows == elapsed + 1 - len(rows)


@pytest.mark.parametrize(
    "times",
    [
        pd.bdate_range("2024-01-01", periods=400),
        pd.bdate_range("2024-01-01", periods=12),
        pd.bdate_range("2024-01-01", periods=400, tz="Asia/Tokyo"),
        pd.bdate_range("2024-01-01", periods=400, freq="C", weekmask="Sun Mon Tue Wed Thu"),
        pd.bdate_range("2024-01-01", periods=400, freq="C", weekmask="Mon Tue Wed Thu Fri Sat"),
        pd.Index(np.random.default_rng(0).gamma(2, size=400).cumsum()),
    ],
    ids=["weekdays", "few", "zoned", "from Sunday", "six days", "no clock"],
)
def test_business_days_and_uneven_times_keep_one_row_to_an_interval(times):
    levels = pd.Series(walk(len(times), 0.5, 1), times).iloc[thinned(len(times), 0.1, 3)]
    result = pide.run(levels_model(), levels)
    assert result.sensors[0].llr == pytest.approx((levels.diff() - 0.5).sum())
    assert result.missing_rows == 0


def test_a_step_has_the_exact_law_of_its_span():
    def log_density(z, rate, span):
        jumps = np.arange(60)
        each = stats.poisson.pmf(jumps, rate * span) * stats.norm.pdf(z, 2 * jumps, span**0.5)
        return np.log(each.sum())

    h0, h1 = (Hypothesis(drift=0, jumps=pide.Fixed(rate, 2.0)) for rate in (0.2, 0.9))
    sensor = Sensor(sigma=1, h0=h0, h1=h1, observe="difference")
    model = Model([sensor, brownian(1.0)], sampling_interval=1.0, bounds=[[-50, 50]] * 2)
    result = pide.run(model, [0, np.nan, np.nan, 5, 6, 4, np.nan, 40], np.ones(8))
    moves = [(5, 3), (1, 1), (-2, 1), (36, 2)]
    expected = sum(log_density(z, 0.9, k) - log_density(z, 0.2, k) for z, k in moves)
    # A column of increments has lost those of its missing rows.
    assert [s.llr for s in result.sensors] == pytest.approx([expected, 4 * 0.5])


def test_a_joined_gap_is_one_interval_and_a_short_period_borrows_its_clock():
    levels = pd.Series([0.0, 1, 2, 3, 5, 6, 7], [1, 2, 3, 4, 6, 7, 500])
    assert pide.run(levels_model(), levels, gaps="join").sensors[0].llr == pytest.approx(3.5)
    assert pide.run(levels_model(), levels, start=6, end=6).sensors[0].llr == pytest.approx(1.0)


def test_false_alarms_keep_their_promise_with_rows_missing():
    model, count = levels_model(3.0, drifts=(2.0, 2.6)), 200_000
    rows = thinned(count, 0.3, 0)
    levels = pd.Series(walk(count, 2.0, 1)).iloc[rows]
    result = pide.run(model, levels, restart=True, gaps="join")
    alarms, promised = result.counts["1"], result.rule.evaluation.error["0"]
    assert 0.6 * promised < alarms / len(result.decisions) <= promised
    assert alarms <= count / result.mean_time_between_false_alarms
    resampled = pide.bootstrap(model, levels, paths=20_000, gaps="join")
    assert resampled.error["0"] == pytest.approx(alarms / len(result.decisions), rel=0.2)
    assert resampled.mean_time["0"] == pytest.approx(count / len(result.decisions), rel=0.03)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("clock", ["numbers", "jitter", "hours", "days"])
def test_monitors_agree_to_the_last_bit_and_with_a_run(tmp_path, clock, seed):
    """The second row is missing, which only later rows can show."""
    levels = pd.Series(walk(150, 0.5, seed), CLOCKS[clock][:150])
    levels = levels.iloc[[0, *(2 + thinned(148, 0.3, seed))]]
    levels.iloc[[20, 21]] = np.nan
    for bound, restart in ((1.5, True), (2.5, False), (6.0, True)):
        model = levels_model(bound)
        whole = pide.Monitor(model, restart=restart)
        expected = list(whole.update(levels))
        for size in (1, 7):
            monitor, found = pide.Monitor(model, restart=restart), []
            for first in range(0, len(levels), size):
                part = levels.iloc[first : first + size]
                found += monitor.update(*(part.item(), part.index[0]) if size == 1 else (part,))
                if first in (1, 7, 70):
                    monitor.save(tmp_path / "s.json")
                    monitor = pide.Monitor.load(tmp_path / "s.json")
            assert (found, monitor._status) == (expected, whole._status)
            assert monitor.state == whole.state or not restart
    run = pide.run(model, levels, restart=True)
    assert (expected, whole.sensors) == (list(run.decisions), run.sensors)
    assert whole.state.missing == run.missing_rows > 30


def test_a_fit_recovers_its_model_with_rows_missing():
    h0 = Hypothesis(drift=0.5, jumps=pide.Exponential(0.2, 3.0, -1))
    sensor = Sensor(sigma=0.7, h0=h0, h1=Hypothesis(tilt=1), observe="difference")
    truth = Model([sensor] * 2, sampling_interval=1.0, correlation=0.6)
    levels = pide.sample(truth, 3000, seed=2).iloc[thinned(3000, 0.3, 2)]
    found = pide.fit(levels, observe="difference", sign=-1, compare=False)
    assert abs(found.correlation - 0.6) < 3 * found.standard_error["correlation"] < 0.1
    for own in found.sensors:
        errors = own.standard_error
        assert abs(own.sigma - 0.7) < 3 * errors["sigma"] < 0.07
        assert abs(own.drift - 0.5) < 3 * errors["drift"]
        assert abs(own.jumps["rate"] - 0.2) < 3 * errors["jumps"]["rate"]
        assert min(own.checks.values()) > 1e-3


def test_a_gaussian_fit_is_the_closed_form():
    rows = thinned(500, 0.3, 1)
    levels = pd.Series(walk(500, 2.0, 1)).iloc[rows]
    [own] = pide.fit(levels, observe="difference", law="none", h1_drift=3, compare=False).sensors
    z, spans = np.diff(levels), np.diff(rows)
    drift = z.sum() / spans.sum()
    sigma = np.sqrt(np.mean((z - drift * spans) ** 2 / spans))
    assert (own.drift, own.sigma) == pytest.approx((drift, sigma))
    expected = stats.norm.logpdf(z, drift * spans, sigma * np.sqrt(spans)).sum()
    assert own.log_likelihood == pytest.approx(expected)
