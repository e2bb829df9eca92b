from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

import pide
from benchmarks import calm_series
from pide import Hypothesis, InputError, Memory, Model, Sensor
from pide.levy import Increment, LevyProcess, Sum
from pide.sequential.filtering import residuals, unfiltered
from tests.cases import OIL_FILES, ROOT, needs_oil_prices

NEVER = 10**9
FALLS = {"law": "exponential", "sign": -1, "tilt": 0.5, "compare": False}
MEMORY = Memory(
    mean=3.0,
    lags=[1, 4],
    lag_weights=[0.5, -0.2],
    windows=[10],
    window_weights=[0.3],
    spread=2.0,
    volatility=[0.1, 0.1, 0.8],
    ceiling=1.5,
)


def remembering(observe="increment"):
    h0, h1 = Hypothesis(drift=3.0), Hypothesis(drift=4.0)
    sensor = Sensor(sigma=2.0, h0=h0, h1=h1, memory=MEMORY, observe=observe)
    return Model([sensor], sampling_interval=1.0, bounds=[[-3, 3]])


def test_an_autoregression_leaves_its_innovations():
    x = np.random.default_rng(0).normal(size=50)
    found = residuals(Memory(mean=0.0, lags=[1, 3], lag_weights=[0.5, -0.2]), x)
    assert np.isnan(found[:3]).all()
    assert found[3:] == pytest.approx(signal.lfilter([1, -0.5, 0, 0.2], 1, x)[3:])


def test_made_up_data_have_the_residuals_that_were_drawn():
    z = np.random.default_rng(0).normal(3, 2, 500)
    assert residuals(MEMORY, unfiltered(MEMORY, z))[4:] == pytest.approx(z[4:])


def test_the_weights_of_an_autoregression_are_found():
    x = 7 + signal.lfilter([1], [1, -0.6, 0.3], np.random.default_rng(1).normal(size=5000))
    memory = pide.fit(x, law="none", h1_drift=8, compare=False).model.sensors[0].memory
    assert (memory.lags, memory.windows, memory.volatility) == ((1, 2), (), ())
    assert memory.lag_weights == pytest.approx([0.6, -0.3], abs=0.04)


def test_a_fit_takes_moving_volatility_out_unless_told_not_to():
    x = calm_series.garch(3000, NEVER, 0)
    [plain], [filtered] = (pide.fit(x, memory=m, **FALLS).sensors for m in ("none", "auto"))
    assert (
        plain.checks["volatility_clustering"]
        < 1e-9
        < 1e-3
        < filtered.checks["volatility_clustering"]
    )
    [sensor] = pide.fit(x, memory="none", **FALLS).model.sensors
    assert (sensor.memory, sensor.calm) == (None, None)


@pytest.mark.parametrize("observe", ["increment", "difference"])
def test_a_monitor_with_memory_resumes_exactly(observe, tmp_path):
    model = remembering(observe)
    x = pide.sample(model, 600, switch=300).to_numpy().ravel()
    whole, monitor = pide.run(model, x, restart=True), pide.Monitor(model, restart=True)
    tests = [test for value in x[:151] for test in monitor.update(value)]
    monitor.save(tmp_path / "s.json")
    tests += pide.Monitor.load(tmp_path / "s.json").update(x[151:])
    assert len(tests) > 10
    assert [(t.at, t.decision) for t in tests] == [(t.at, t.decision) for t in whole.decisions]


def test_the_stored_model_with_memory_opens_and_is_written_back(tmp_path):
    stored = ROOT / "tests/stored/model-1-memory.toml"
    pide.save(model := pide.load(stored), tmp_path / "m.toml")
    assert pide.load(tmp_path / "m.toml") == model
    assert model.sensors[0].memory.volatility and model.weights


def test_the_rectangle_keeps_an_edited_target_on_prices_with_moving_volatility(tmp_path):
    shares = []
    for seed in range(5):
        x = calm_series.bns(42_000, NEVER, seed)
        pide.save(pide.fit(x[:2000], **FALLS).model, file := tmp_path / "m.toml")
        file.write_text(file.read_text().replace("targets = 0.05", "targets = 0.01"))
        counts = pide.run(pide.load(file), x[2000:], restart=True).counts
        shares.append(counts["1"] / sum(counts.values()))
    assert 0.002 < np.mean(shares) < 0.015


def test_a_shorter_calm_period_gives_a_wider_bound():
    x, options = calm_series.normal(5000, NEVER, 0), {"law": "none", "h1_drift": 1.0}
    short, long = (pide.design(pide.fit(x[:n], compare=False, **options).model) for n in (30, 5000))
    assert short.bounds[0][1] > long.bounds[0][1] + 0.3


def test_the_default_change_does_not_depend_on_the_units():
    x = calm_series.independent(2000, 1500, 0)
    tests = [
        pide.run(pide.fit(own[:1000], compare=False).model, own, restart=True).decisions
        for own in (x, 5e4 + 3e3 * x)
    ]
    assert [t.decision for t in tests[0]] == [t.decision for t in tests[1]]
    assert {t.decision for t in tests[0]} == {"0", "1"}


@needs_oil_prices
def test_prices_are_known_and_watched_for_falls():
    found = pide.fit(*OIL_FILES, start="2010-01-01", end="2013-12-31", compare=False)
    assert [sensor.observe for sensor in found.model.sensors] == ["percent-log-return"] * 2
    assert [own.jumps["sign"] for own in found.sensors] == [-1, -1]


def test_each_drift_that_is_given_is_used():
    x, options = np.random.default_rng(0).normal(size=(300, 2)), {"law": "none", "compare": False}
    pair = pide.fit(x, h1_drift=[1, -2], **options).model
    assert [sensor.h1.drift for sensor in pair.sensors] == [1, -2]
    both = pide.fit(x[:, 0], h1_drift=[1, -2], rule="cusum", **options).model
    assert [change.drift for change in both.sensors[0].h1] == [1, -2]
    with pytest.raises(InputError, match="h1-drift is given 2 times"):
        pide.fit(x[:, 0], h1_drift=[1, -2], **options)


@pytest.mark.parametrize(("mean", "dispersion"), [(0.05, 1.5), (4, 2), (400, 25)])
def test_clusters_add_up_to_a_negative_binomial_count(mean, dispersion):
    shape = mean / (dispersion - 1)
    law = pide.Logarithmic(shape * np.log(dispersion), dispersion)
    counts, logs = Increment(LevyProcess(0.0, 0.0, Sum((law,))), 1.0).atoms()
    expected = stats.nbinom.logpmf(counts, shape, 1 / dispersion)
    assert logs[expected > -20] == pytest.approx(expected[expected > -20], abs=1e-6)


def test_counts_are_fitted_as_counts_and_their_rate_may_fall():
    x = pd.Series(calm_series.counts(6000, 3000, 0)[::-1].copy())
    found = pide.fit(x, end=2999, h1_start=3000, memory="none")
    [own], [sensor] = found.sensors, found.model.sensors
    assert [process.sigma for process in sensor.processes] == [0, 0]
    assert abs(own.jumps["dispersion"] - 2.75) < 3 * own.standard_error["jumps"]["dispersion"] < 0.3
    assert [p.drift_as("mean") for p in sensor.processes] == pytest.approx([7, 4], rel=0.04)
    counts = pide.run(found.model, calm_series.counts(30_000, 0, 1), restart=True).counts
    assert counts["1"] / sum(counts.values()) < 0.06
    halved = pide.fit(np.random.default_rng(0).poisson(3, 500), tilt=-0.5).model.sensors[0]
    assert halved.h1.jumps == pide.Fixed(halved.h0.jumps.rate / 2, 1.0)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"lags": [0, 4]}, "lags must lie"),
        ({"lag_weights": [1]}, "one number for each"),
        ({"volatility": [1, 0, 1]}, "decay must be below 1"),
        ({"scores": [0] * 15}, "scores must increase"),
    ],
)
def test_a_bad_memory_is_refused(keys, cause):
    with pytest.raises(InputError, match=cause):
        replace(MEMORY, **keys)
