import numpy as np
import pytest

from pide import InputError, SolveError, detection, gibbs
from pide.gibbs import Pair
from tests.discrete_cases import BACKGROUND, EXAMPLE, ISLAND, matrices, same

SYMMETRIC = [[0.7, 0.3], [0.3, 0.7]], [[0.6, 0.4], [0.4, 0.6]]  # its ratio lies on a lattice
ONE_SIDED = [[0.5, 0.5], [1, 0]], [[0.4, 0.6], [0.99, 0.01]]


@pytest.mark.parametrize("rows", [matrices(EXAMPLE), SYMMETRIC, ONE_SIDED])
@pytest.mark.parametrize("method", ["saddlepoint", "sampling"])
def test_approximations_are_as_accurate_as_they_say(rows, method):
    found = Pair(*rows, method=method).law(120)
    exact = Pair(*rows, method="exact").law(120)
    accuracy = found.accuracy(0.3) * (4 if method == "sampling" else 1)
    assert accuracy < 0.3
    assert found.log_errors(0.3) == pytest.approx(exact.log_errors(0.3), abs=accuracy)


def test_a_lattice_is_not_left_to_the_saddlepoint():
    rows = [np.full((3, 3), p) + (1 - 3 * p) * np.eye(3) for p in (0.1, 0.12)]
    test = detection.detect(rows := Pair(*rows), 2000)
    exact = detection.detect(([0.8, 0.2], [0.76, 0.24]), 1999)
    assert test.method == "tilted sampling"
    assert (test.type1, test.type2) == same([exact.type1, exact.type2], 4 * test.accuracy)


@pytest.mark.parametrize("rows", [matrices(EXAMPLE), SYMMETRIC, ([0.5, 0.5], [0.3, 0.7])])
def test_the_length_is_the_least_that_will_do(rows):
    found = gibbs.length(pair := Pair(*rows), 0.01, 0.1)
    least = found.randomised_length
    shorter, *longer = (
        detection.detect(pair, n, alpha=0.01) for n in range(least - 1, found.length + 1)
    )
    assert longer[0].type1 == same(0.01)
    assert longer[0].type2 <= 0.1 < shorter.type2
    assert found.type1 <= 0.01 and found.type2 <= 0.1 and not found.gamma
    assert all(test.unrandomised_type2 > 0.1 for test in longer[:-1])


def test_the_length_for_cpg_islands_holds_in_simulation():
    found = gibbs.length(pair := Pair(BACKGROUND, ISLAND), 0.05, 0.05)
    for j, error in enumerate((found.type1, found.type2)):
        sample = pair.measures[j].sample(100_000 * found.length, seed=j)
        rows = gibbs.classify(pair, sample, window=found.length, threshold=found.threshold)
        assert (rows.decision != j).mean() == pytest.approx(error, abs=0.003)


def test_chains_that_nearly_agree_need_the_normal_length():
    pair = Pair([[0.25, 0.75], [0.5, 0.5]], [[0.250001, 0.749999], [0.5, 0.5]])
    assert gibbs.length(pair, 0.05, 0.05).length == same(2 * 1.644853627**2 / pair.kl_rate(0), 1e-4)


def test_what_cannot_be_done_is_refused():
    with pytest.raises(InputError, match="indistinguishable"):
        gibbs.length((BACKGROUND, BACKGROUND), 0.05, 0.05)
    with pytest.raises(SolveError, match="too many"):
        detection.detect(Pair(BACKGROUND, ISLAND, method="exact"), 100)


def test_lumps_are_found_where_a_transition_is_rare(monkeypatch):
    rows = [[0.415, 0.585], [0.941, 0.059]], [[1 - 7e-6, 7e-6], [0.068, 0.932]]
    exact = Pair(*rows).law(300).log_errors(0)
    monkeypatch.setattr("pide.gibbs.words.Words.exact", lambda _: None)
    test = detection.detect(Pair(*rows), 300)
    assert (test.log_type1, test.log_type2) == pytest.approx(exact, abs=4 * test.accuracy)
