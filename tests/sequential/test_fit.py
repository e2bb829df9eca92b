import math
from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats

import pide
from pide import Exponential, Hypothesis, InputError, Model, Sensor
from pide.levy import LAWS, Increment, LevyProcess, Sum, fourier
from pide.levy.law import OneSided
from tests.cases import OIL_FILES, brownian, needs_oil_prices

TRUTHS = [
    Exponential(0.3, 2.5, -1),
    pide.Fixed(0.7, 4.0, -1),
    pide.InverseGaussian(0.3, 3.0, 6.0, -1),
    pide.Normal(0.2, -1.0, 3.0),
    pide.TemperedStable(0.3, 0.4, 0.6, -1),
]


def sensor(law, sigma=0.7):
    return Sensor(sigma=sigma, h0=Hypothesis(mean=0.2, jumps=law), h1=Hypothesis(tilt=1))


def data(*sensors, rows=3000, seed=0, **options):
    return pide.sample(Model(sensors, sampling_interval=1.0, **options), rows, seed=seed)


def exact(process, z):
    increment = Increment(process, 1.0)
    return increment.log_density(np.ravel(z) - increment.origin).sum()


@needs_oil_prices
def test_oil_prices():
    period = {"start": "2010-01-01", "end": "2013-12-31"}
    found = pide.fit(*OIL_FILES, sign=-1, observe="percent-log-return", memory="none", **period)
    wti, brent = found.sensors
    assert (wti.observations, wti.name) == (1001, "wti-daily")
    assert wti.log_likelihood == pytest.approx(-1969.763, abs=1e-3)
    assert brent.log_likelihood == pytest.approx(-1848.437, abs=1e-3)
    assert wti.comparison[0]["law"] == "normal"
    assert max(wti.checks["volatility_clustering"], wti.checks["upper_tail"]) < 1e-4


@pytest.mark.parametrize("law", TRUTHS, ids=lambda law: law.name)
def test_the_fast_density_is_the_exact_one_far_into_both_tails(law):
    y = np.sinh(np.linspace(-5.5, 4, 150))
    expected = Increment(LevyProcess(0.7, 0.0, Sum((law,))), 1.0).log_density(y)
    assert fourier.log_density(0.7, [law], y) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("law", TRUTHS, ids=lambda law: law.name)
def test_each_law_is_recovered(law):
    z = data(truth := sensor(law))
    found = pide.fit(z, law=law.name, compare=False)
    [own], [fitted] = found.sensors, found.model.sensors
    assert own.log_likelihood == pytest.approx(exact(fitted.processes[0], z), abs=1e-3)
    assert 0 < own.log_likelihood - exact(truth.processes[0], z) < 10
    assert abs(own.sigma - 0.7) < 4 * own.standard_error["sigma"] < 0.5
    assert own.jumps.get("sign", -1) == -1
    assert not found.notes


def test_errors_cover_the_truth_at_the_expected_rate():
    truth, scores = sensor(TRUTHS[0]), []
    for z in np.split(data(truth, rows=100 * 3000).to_numpy(), 100):
        [own] = pide.fit(z, sign=-1, compare=False).sensors
        errors = own.standard_error
        scores.append(
            [
                (own.drift - truth.processes[0].drift_as("drift")) / errors["drift"],
                (own.sigma - 0.7) / errors["sigma"],
                (own.jumps["rate"] - 0.3) / errors["jumps"]["rate"],
                (own.jumps["mean"] - 2.5) / errors["jumps"]["mean"],
            ]
        )
    # Each range is three standard errors of a hundred fits.
    assert np.std(scores, axis=0) == pytest.approx(1, abs=0.21)
    assert np.mean(scores, axis=0) == pytest.approx(0, abs=0.3)
    assert (np.abs(scores) < 1.96).mean(axis=0).min() > 0.88


@pytest.mark.parametrize("rho", [0.7, -0.4])
def test_the_correlation_is_that_of_the_noises(rho):
    z = data(sensor(TRUTHS[0]), sensor(Exponential(0.1, 0.3, -1), 0.05), correlation=rho)
    found = pide.fit(z, sign=-1, compare=False)
    assert abs(found.correlation - rho) < 4 * found.standard_error["correlation"] < 0.13
    assert abs(z.corr().iloc[0, 1]) < abs(rho) / 3


def test_without_jumps_the_fit_has_closed_forms():
    z = data(brownian(1.0), brownian(1.0, sigma=3.0), correlation=0.8)
    found = pide.fit(z, law="none", h1_drift=1.0, compare=False)
    own, column, rho = found.sensors[1], z.iloc[:, 1], z.corr().iloc[0, 1]
    assert (own.drift, own.sigma) == pytest.approx((column.mean(), column.std(ddof=0)))
    assert own.standard_error["sigma"] == pytest.approx(own.sigma / math.sqrt(6000), rel=1e-3)
    assert found.correlation == pytest.approx(rho, abs=1e-4)
    assert found.standard_error["correlation"] == pytest.approx((1 - rho**2) / 3000**0.5, rel=0.06)


HARD = {
    "gaussian": lambda rng: rng.normal(5, 0.01, 500),
    "uniform": lambda rng: rng.uniform(size=300),
    "skewed the other way": lambda rng: rng.exponential(size=400),
    "one wild value": lambda rng: np.append(rng.normal(size=400), 300),
    "short": lambda rng: rng.normal(size=30),
    "rounded": lambda rng: np.round(rng.standard_t(4, 400)),
}


@pytest.mark.parametrize("name", HARD)
def test_no_fit_ends_below_the_gaussian_one(name):
    z = HARD[name](np.random.default_rng(0))
    found = pide.fit(z, sign=-1)
    floor = stats.norm.logpdf(z, z.mean(), z.std()).sum()
    assert {row["law"] for row in found.sensors[0].comparison} == {*LAWS, "none"} - {"logarithmic"}
    assert min(row["log_likelihood"] for row in found.sensors[0].comparison) >= floor - 1e-9
    assert max(pide.design(found.model).error.values()) <= 0.05


def test_hypothesis_1_from_a_tilt_a_drift_or_a_period():
    h1 = Hypothesis(drift=-0.5, sigma=2.0, jumps=Exponential(0.5, 6, -1))
    truth = Sensor(sigma=1.0, h0=Hypothesis(drift=0, jumps=TRUTHS[0]), h1=h1)
    z = pide.sample(Model([truth], sampling_interval=1.0), 6000, switch=3000)

    def alternative(**options):
        return pide.fit(z, end=3000, sign=-1, compare=False, **options).model.sensors[0].h1

    assert alternative(tilt=1.0) == Hypothesis(tilt=1.0)
    assert alternative().tilt == pytest.approx(2 / z[:3000].std(ddof=0).item())
    assert alternative(h1_drift=-2.0) == Hypothesis(drift=-2.0)
    fitted = alternative(h1_start=3001)
    assert (fitted.sigma, fitted.jumps.rate, fitted.jumps.mean) == pytest.approx((2, 0.5, 6), 0.15)


def test_clustering_and_the_wrong_side_are_named():
    rng = np.random.default_rng(0)
    z = rng.normal(size=2000) * np.repeat(rng.choice([1, 2], 40), 50)
    z[::100] += 12
    notes = " ".join(pide.fit(z, sign=-1, memory="none").notes)
    assert "volatility clusters" in notes
    assert "upward moves" in notes
    assert "fit better" in notes


@dataclass(frozen=True)
class Erlang(OneSided):
    """A new law that says nothing of fitting or sampling."""

    name = "erlang"
    rate: float
    scale: float
    sign: int = 1
    total_rate = property(lambda self: self.rate)
    _decay = property(lambda self: 1 / self.scale)

    def _log_density(self, x):
        return np.log(self.rate * x / self.scale**2) - x / self.scale

    def _transform(self, s, tilt):
        plain = 1 / (1 - self.scale * s)
        return np.log(self.rate * plain**2 * (1 + 2 * tilt * self.scale * plain))


def test_a_new_law_works_in_the_simulator_the_fit_and_the_file(tmp_path, monkeypatch):
    monkeypatch.setitem(LAWS, "erlang", Erlang)
    found = pide.fit(data(sensor(Erlang(0.3, 2.0))), law="erlang", compare=False)
    assert found.sensors[0].jumps == pytest.approx(
        {"law": "erlang", "rate": 0.3, "scale": 2.0, "sign": 1}, rel=0.15
    )
    pide.save(found.model, tmp_path / "m.toml")
    assert pide.load(tmp_path / "m.toml").sensors[0].processes == found.model.sensors[0].processes


@pytest.mark.parametrize(
    ("z", "options", "cause"),
    [
        (np.ones(100), {}, "do not vary"),
        (np.arange(10), {}, "at least 30 increments"),
        (np.ones((50, 3)), {"column": [1, 2, 3]}, "one or two series"),
        (np.arange(50), {"law": "exponentail"}, "did you mean 'exponential'"),
        (np.arange(50), {"law": "none"}, "no jumps to tilt"),
        (np.arange(50), {"tilt": 1, "h1_start": 5}, "not both"),
        (np.arange(50), {"observe": "log-return"}, "the value at 1 is 0"),
        (np.arange(50), {"targets": 2}, "targets must lie"),
    ],
)
def test_bad_requests(z, options, cause):
    with pytest.raises(InputError, match=cause):
        pide.fit(z, **options)


def test_the_correlations_error_is_steady_from_sample_to_sample():
    """Noise in a second difference would show as a spread of tens of percent."""
    z = data(sensor(TRUTHS[0]), sensor(Exponential(0.15, 3, -1)), rows=32_000, correlation=0.6)
    fits = [pide.fit(part, sign=-1, compare=False) for part in np.split(z.to_numpy(), 8)]
    errors = [fit.standard_error["correlation"] / (1 - fit.correlation**2) for fit in fits]
    assert np.std(errors) < 0.05 * np.mean(errors)
