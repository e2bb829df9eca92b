"""Designs for ratios whose steps have a few exact sizes."""

import math

import numpy as np
import pytest

import pide
from pide.detection import sequential
from tests.cases import close, counts

LOPSIDED = [0.002, 0.996, 0.002], [0.001, 0.996, 0.003]


@pytest.mark.parametrize(("chance", "steps"), [(0.3, 4), (0.2, 3), (0.4, 8)])
def test_bounds_lie_midway_between_lattice_points(chance, steps):
    found = sequential(([1 - chance, chance], [chance, 1 - chance]), alpha=0.05, beta=0.05)
    odds = (1 - chance) / chance
    assert np.divide(found.bounds, math.log(odds)) == close([0.5 - steps, steps - 0.5], 1e-4)
    assert found.type1 == close(1 / (1 + odds**steps), 1e-9)  # the gambler's ruin


@pytest.mark.parametrize(
    "sensors", [[counts(1, 2)], [counts(0.3, 0.1)], [counts(1, 30)], [counts(1, 2), counts(3, 1)]]
)
def test_the_printed_bounds_are_the_designed_test(sensors):
    model = pide.Model(sensors, sampling_interval=1.0, targets=0.05)
    best = pide.design(model)
    assert [[float(f"{bound:.6g}") for bound in pair] for pair in best.bounds] == best.bounds
    for move in (-2e-5, 2e-5):
        assert pide.evaluate(model, np.add(best.bounds, move)).error == close(best.error, 1e-5)


def test_a_walk_that_mostly_waits_is_its_moves_slowed_down():
    found = sequential(LOPSIDED, alpha=0.05, beta=0.05)
    assert 0.048 < min(found.type1, found.type2) <= max(found.type1, found.type2) <= 0.05
    # The chance of being inside with each number of moves down and up, under hypothesis 0.
    lower, upper = found.bounds
    law, error, moves = np.ones(1), 0.0, 0.0
    while law.sum() > 1e-13:
        moves, law = moves + law.sum(), np.convolve(law, [0.5, 0.5])
        ups = np.arange(len(law))
        ratio = ups * math.log(1.5) - ups[::-1] * math.log(2)
        error += law[ratio >= upper].sum()
        law *= (lower < ratio) & (ratio < upper)
    assert [found.type1, found.mean_length[0]] == close([error, moves / 0.004], 1e-6)


def test_the_law_of_the_time_counts_the_waits():
    """A count upward or downward decides at once, and most intervals hold neither."""

    def jumps(up, down):
        return [pide.Fixed(up, 1.0), pide.Fixed(down, 1.0, -1)]

    h0, h1 = (
        pide.Hypothesis(drift=0, jumps=jumps(0.01, 0.03)),
        pide.Hypothesis(jumps=jumps(0.03, 0.01)),
    )
    model = pide.Model([pide.Sensor(sigma=0, h0=h0, h1=h1)], sampling_interval=1.0, deadline=30)
    still = math.exp(-0.04) * np.i0(2 * math.sqrt(0.01 * 0.03))
    result = pide.evaluate(model, [[-0.5, 0.5]])
    assert result.undecided["0"] == close(still**30, 1e-6)
    assert result.mean_time["0"] == close(1 / (1 - still), 1e-6)
