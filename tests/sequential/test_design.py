from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import norm

import pide
from pide import InputError, Model
from tests.cases import brownian, close, counts, jumping, reference
from tests.random_models import wide_model

PAIR = [brownian(1.0), brownian(0.8)]
HARD_SEEDS = {
    "weak counts": 12,
    "lattice, shocks": 856,
    "own noise": 880,
    "plateau": 913,
    "power tail": 1601,
    "fast atoms": 362,
    "hidden cliff": 229,
    "index 1, no noise": 255,
    "two fixed sizes": 304,
    "index 1, faint": 1279,
}


def meets_targets(best):
    return all(best.error[world] <= target for world, target in best.targets.items())


def test_one_brownian_sensor_gets_walds_thresholds():
    best = pide.design(Model([brownian(0.7)], targets={"0": 0.01, "1": 0.1}))
    assert best.bounds[0] == pytest.approx(np.log([0.1 / 0.99, 0.9 / 0.01]), abs=1e-5)
    assert best.binding == ["0", "1"]
    assert best.average_time == close(best.wald_time, 1e-5)


def test_the_gain_over_walds_even_split():
    best = pide.design(reference("design-unequal-sensors"))
    assert (round(best.average_time, 2), round(best.wald_time, 2)) == (23.52, 28.02)


def test_like_independent_sensors_split_the_error_evenly():
    best = pide.design(Model([brownian(1.0)] * 2, targets=0.05))
    assert best.average_time == close(best.wald_time, 1e-5)
    assert best.binding == ["00", "01", "10", "11"]


@pytest.mark.parametrize(
    "options",
    [
        {"targets": 0.05, "weights": {"00": 10.0, "11": 0.0}},
        {"targets": {"00": 0.02, "11": 0.1}},
        {"targets": 0.05, "pin": {"l1": -5.0, "r2": 3.4}},
    ],
    ids=["weights", "two targets", "pins"],
)
def test_a_search_without_gradients_finds_nothing_faster(options):
    model = Model(PAIR, correlation=0.4, **options)
    best, names = pide.design(model), ["l1", "r1", "l2", "r2"]
    weights = [model.weights.get(world, 1) for world in model.worlds]

    def evaluated(x):
        bounds = [model.pin.get(name, value) for name, value in zip(names, x, strict=True)]
        return pide.evaluate(model, np.reshape(bounds, (2, 2)))

    found = minimize(
        lambda x: np.average(list(evaluated(x).mean_time.values()), weights=weights),
        np.ravel(best.bounds) * 1.1,
        method="COBYLA",
        constraints={
            "type": "ineq",
            "fun": lambda x: [np.log(t / evaluated(x).error[w]) for w, t in best.targets.items()],
        },
        options={"rhobeg": 0.3, "tol": 1e-4},
    )
    assert meets_targets(best)
    assert best.average_time < found.fun * (1 + 2e-5)
    for name, value in model.pin.items():
        assert np.ravel(best.bounds)[names.index(name)] == value


def test_exact_finds_the_root_of_the_square_system():
    truth = [[-3.0, 3.6], [-2.7, 4.1]]
    for correlation in (0.0, 0.5):
        errors = pide.evaluate(Model(PAIR, correlation=correlation), truth, 1e-9).error
        del errors["11"]
        options = {"targets": errors, "pin": {"l1": -3.0}, "exact": True}
        best = pide.design(Model(PAIR, correlation=correlation, **options))
        assert np.array(best.bounds) == pytest.approx(np.array(truth), abs=1e-4)
        assert {world: best.error[world] for world in errors} == close(errors, 1e-6)


def test_a_much_faster_sensor_gets_the_narrowest_of_the_ties():
    best = pide.design(Model([brownian(100.0), brownian(1.0)], targets=0.05))
    alone = pide.design(Model([brownian(1.0)], targets=0.05))
    assert meets_targets(best)
    assert best.average_time == close(alone.average_time, 1e-4)
    assert np.abs(best.bounds[0]).max() < 16


def test_a_bound_with_no_effect_is_kept_off_zero():
    best = pide.design(Model([counts(0.001, 1.0)], targets=0.05))
    assert meets_targets(best)
    assert best.bounds[0][1] == 1e-6
    assert "r1 is kept 1e-06 from 0" in str(best)


def test_a_strong_sampled_sensor_needs_one_observation():
    best = pide.design(Model([brownian(5.0)], sampling_interval=1.0, targets={"0": 1e-4, "1": 0.3}))
    [(lower, upper)] = best.bounds
    assert 0 < lower == upper
    assert best.error["0"] == close(norm.sf(upper / 5 + 2.5), 1e-6)
    assert meets_targets(best)
    assert best.average_time == pytest.approx(1)


def test_a_lattice_design_beats_every_rectangle_on_a_grid():
    model = Model([counts(1, 2)], sampling_interval=1.0, targets=0.05)
    best, grid = pide.design(model), np.arange(1.503, 3.5, 0.05)
    tried = [pide.evaluate(model, [[-lower, upper]]) for lower in grid for upper in grid]
    times = [np.mean(list(r.mean_time.values())) for r in tried if max(r.error.values()) <= 0.05]
    assert meets_targets(best)
    assert best.average_time <= min(times) * (1 + 1e-8)


@pytest.mark.parametrize(
    "model",
    [
        Model([counts(1, 2), counts(3, 1)], sampling_interval=0.5, common_jump_rate=0.4),
        Model([counts(1, 2), brownian(1.0)], sampling_interval=1.0),
        Model([counts(1, 2), counts(3, 1)], common_jump_rate=0.4),
        Model([jumping(pide.Exponential(1, 1), pide.Exponential(1, 2)), brownian(0.5)]),
        reference("sampled-drift"),
        reference("jump-size"),
    ],
    ids=["lattices", "lattice and noise", "counts", "sizes and drift", "sampled", "tilts"],
)
@pytest.mark.parametrize("target", [0.05, 1e-6])
def test_targets_hold_and_are_nearly_reached(model, target):
    best = pide.design(replace(model, targets=target))
    assert 0.9 * target < max(pide.evaluate(model, best.bounds).error.values()) <= target
    assert best.average_time <= best.wald_time * (1 + 1e-5) or "would miss" in str(best)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "design needs targets"),
        ({"targets": 0.8}, "no observation is needed"),
        ({"targets": {"00": 0.05, "01": 0.05}}, "no target covers hypothesis 1 of sensor 1"),
        ({"targets": 0.01, "pin": {"l1": -1.0}}, r"cannot be met with the pinned bounds \(l1 = -1"),
        ({"targets": 0.01, "pin": dict(l1=-1, r1=1, l2=-1, r2=1)}, "pinned bounds"),  # noqa: C408
        ({"targets": 0.05, "exact": True, "correlation": 0.6}, "no rectangle meets these"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(InputError, match=cause):
        pide.design(Model(PAIR, **options))


@pytest.mark.parametrize("seed", range(28, 41))
def test_very_weak_and_very_strong_signals_meet_their_targets(seed):
    assert meets_targets(pide.design(wide_model(seed)))


@pytest.mark.parametrize("seed", HARD_SEEDS.values(), ids=list(HARD_SEEDS))
def test_hard_models_nearly_reach_their_targets(seed):
    best = pide.design(wide_model(seed))
    assert 0.9 < max(best.error[world] / target for world, target in best.targets.items()) <= 1


def test_a_design_that_nearly_always_takes_one_step_is_still_made_tight():
    best = pide.design(Model([brownian(8.0)], sampling_interval=1.0, targets=1e-5))
    assert best.error == close({"0": 1e-5, "1": 1e-5}, 1e-4)
