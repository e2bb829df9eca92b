import re
from dataclasses import replace

import mpmath
import numpy as np
import pytest
from scipy import special, stats

from pide.detection import Pair, detect, divergences, length
from tests.brute_force import check
from tests.discrete_cases import same

NEAR_TIES = [0.333333333333, 0.333333333333, 0.333333333334], [0.5, 0.25, 0.25]


@pytest.mark.parametrize("seed", range(60))
def test_random_pairs_agree_with_brute_force(seed):
    check(seed)


def test_near_ties_do_not_break_the_level():
    test = detect(NEAR_TIES, 5, alpha=0.05)
    null, other = stats.binom(5, 1 / 3), stats.binom(5, 0.5)
    gamma = (0.05 - null.sf(3)) / null.pmf(3)
    assert (test.type1, test.type2) == same([0.05, other.cdf(3) - gamma * other.pmf(3)])


def test_a_test_decides_as_its_errors_say():
    pair, words = Pair(*NEAR_TIES), np.indices([3] * 5).reshape(5, -1).T
    for alpha in (0.01, 0.05, 0.12, 0.3):
        test = detect(pair, 5, alpha=alpha)
        ends = replace(test, gamma=0.0), replace(test, gamma=1.0)
        sure, perhaps = (np.mean([end.decide(word) for word in words]) for end in ends)
        assert sure + test.gamma * (perhaps - sure) == same(alpha)


def test_an_outcome_that_h0_rules_out_decides_h1():
    test = detect(([1, 0], [0.01, 0.99]), beta=0.05)
    assert (test.decide([0]), test.decide([1]), test.type2) == same([0, 1, 0.01])


@pytest.mark.parametrize(
    "options", [{"prior": 1 / 3}, {"prior": 0.2}, {"alpha": 11 / 243}, {"threshold": np.log(8)}]
)
def test_a_printed_threshold_gives_the_printed_errors(options):
    test = detect(pair := ([2 / 3, 1 / 3], [1 / 3, 2 / 3]), 5, **options)
    printed = float(re.search(r"above (\S+)\.\n", repr(test))[1])
    for typed in (printed, round(printed, 1)):
        again = detect(pair, 5, threshold=typed)
        assert (again.type1, again.type2) == same([test.type1, test.type2])


@pytest.mark.parametrize(
    ("p", "q", "expected"),
    [(0.05, 0.15, (77, 72)), (0.001, 0.002, (12375, 12297)), (0.5, 0.51, (21430, 21407))],
)
@pytest.mark.parametrize("flipped", [False, True])
def test_a_length_is_met_without_randomising(p, q, expected, flipped):
    n = np.arange(1, 30_000)
    most = stats.binom.isf(0.05, n, p)
    gamma = (0.05 - stats.binom.sf(most, n, p)) / stats.binom.pmf(most, n, p)
    plain = stats.binom.cdf(most, n, q)
    randomised = plain - gamma * stats.binom.pmf(most, n, q)
    assert (n[plain <= 0.1][0], n[randomised <= 0.1][0]) == expected
    found = length([stats.bernoulli(1 - x if flipped else x) for x in (p, q)], 0.05, 0.1)
    assert (found.length, found.randomised_length, found.gamma) == (*expected, 0)
    assert found.type2 == same(plain[found.length - 1], 1e-8)
    assert f"would need {expected[1]}" in repr(found)


def test_a_length_where_the_common_outcome_speaks_for_h1():
    n = np.arange(1, 30_000)
    fewest = stats.binom.ppf(0.05, n, 0.002) - 1
    expected = n[stats.binom.sf(fewest, n, 0.001) <= 0.1][0]
    assert length((stats.bernoulli(0.002), stats.bernoulli(0.001)), 0.05, 0.1).length == expected


def zipf_against_geometric(a):
    entropy = float(mpmath.log(mpmath.zeta(a)) - a * mpmath.zeta(a, derivative=1) / mpmath.zeta(a))
    return np.log(2) * special.zeta(a - 1) / special.zeta(a) - entropy


@pytest.mark.parametrize(
    ("h0", "h1", "expected"),
    [
        (stats.zipf(2.1), stats.geom(0.5), zipf_against_geometric(2.1)),
        (stats.zipf(2), stats.geom(0.5), np.inf),
        (stats.t(2.2), stats.norm(), np.log(2 * np.pi) / 2 + 5.5 - stats.t(2.2).entropy()),
        (stats.t(2), stats.norm(), np.inf),
        (stats.pareto(1.01), stats.expon(1), 100 - stats.pareto(1.01).entropy()),
        (stats.lognorm(3), stats.expon(), np.exp(4.5) - stats.lognorm(3).entropy()),
        (stats.uniform(), stats.invgamma(1), np.inf),
        (
            stats.gamma(1.1),
            stats.invgamma(1),
            10 + 2 * special.digamma(1.1) - stats.gamma(1.1).entropy(),
        ),
    ],
)
def test_a_divergence_counts_the_far_tails(h0, h1, expected):
    assert Pair(h0, h1).kl(0, 1) == same(expected, 1e-8)
    if h0.dist.name != "zipf":
        assert divergences((h1, h0)).kl_10 == same(expected, 1e-8)
