"""Results are within their tolerance of methods that share none of pide's numerics."""

import numpy as np
import pytest

import pide
from benchmarks.accuracy import check
from benchmarks.independent import reference
from benchmarks.independent.models import KINDS, kind_of, random_model
from pide.files.model_file import from_document
from pide.numerics.threads import one_thread
from tests.cases import close


def sampled(interval, bounds, sigma, law, h1):
    sensor = {"sigma": sigma, "h0": {"drift": 0.0, "jumps": [law]}, "h1": h1}
    return {"sampling_interval": interval, "bounds": [bounds], "sensor": [sensor]}


def noisy_counts(interval, bounds, sigma, rates, **law):
    before, after = ({"law": "fixed", "rate": rate, **law} for rate in rates)
    return sampled(interval, bounds, sigma, before, {"jumps": [after]})


_NORMAL = {"law": "normal", "rate": 2.85, "mean": -0.97, "sd": 1.59}
# On each of these, two degrees of the first mesh agree with each other and are off by 1e-3.
RIPPLED = [
    (noisy_counts(1, [-1, 5], 0.4, (10, 7.5), size=1), 0.2118819),
    (noisy_counts(1.65, [-0.437, 5.78], 0.258, (4.97, 3.6), size=0.854, sign=-1), 0.3533009),
    (
        sampled(0.0264, [-3.26, 0.524], 0.383, _NORMAL, {"drift": -0.0191883, "tilt": 1.27}),
        0.0236893,
    ),
]


@pytest.mark.parametrize("seed", range(len(KINDS)), ids=kind_of)
def test_a_random_model_of_each_kind(seed):
    assert check(random_model(seed)).outcome == "within"


@pytest.mark.parametrize(("model", "error"), RIPPLED)
def test_ripples_that_two_degrees_miss_are_found(model, error):
    result = pide.evaluate(from_document(model))
    assert result.error["1"] == close(error, result.accuracy)
    assert check(model).outcome == "within"


@pytest.mark.parametrize("model", [model for model, _ in RIPPLED])
def test_a_design_with_ripples_meets_its_targets(model):
    targets = {"0": 0.0035, "1": 0.21}
    best = pide.design(from_document(model | {"targets": targets}))
    with one_thread():
        (errors, _), doubt = reference(model | {"bounds": best.bounds}, 1e-5)
    assert (errors * (1 - doubt) <= np.array(list(targets.values()))).all()
    assert errors == close(list(best.error.values()), 1e-4)


def test_a_lattice_point_that_the_grids_blur_across_a_bound_is_noticed():
    """The walk can land 1.2e-4 below the upper bound, and two grids agree on being 1.4e-3 off."""
    model = noisy_counts(0.56, [-1.67, 6.2], 0.08, (3.95, 3.95 / 1.5), size=0.849, sign=-1)
    result = pide.evaluate(from_document(model), tolerance=3e-3)
    (errors, _), _ = reference(model, 1e-4)
    assert list(result.error.values()) == close(errors, result.accuracy)


def test_jumps_that_are_confused_only_in_multiples():
    """Eight short jumps look like three long ones. The errors are sums of normal tails."""
    short, long = ({"law": "fixed", "rate": 1.34, "size": x, "sign": -1} for x in (1.49, 3.9783))
    model = sampled(0.0566, [-1.02, 0.379], 0.224, short, {"jumps": [long]})
    result = pide.evaluate(from_document(model))
    assert result.error["0"] == close(4.4224432e-8, 1e-6)
    assert result.error["1"] == close(2.0824976e-8, 1e-6)
