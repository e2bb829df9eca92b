"""Fitted pairs keep their promises on symbols that they have not seen."""

import os
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from pide import InputError, detection, gibbs
from pide.gibbs import Measure, Pair, Sequences
from pide.gibbs.sequences import joined
from pide.study.tasks import TASKS, columns
from tests.cases import DATA
from tests.discrete_cases import BACKGROUND, ISLAND, needs_genomes, random_rows

# From Debian's emboss-test. It holds BA000025, 2.2 Mb of the human MHC.
PRIMATES = Path(os.environ.get("EMBOSS_TEST", "/usr/share/EMBOSS/test"), "genbank/gbpri1.seq")


def wrong(pair, unseen, **options):
    found = [gibbs.classify(pair, data, **options).decision for data in unseen]
    return np.array([(each[each >= 0] != j).mean() for j, each in enumerate(found)])


def patchy(rich, size, seed, shared=None):
    """DNA whose share of C and G varies from stretch to stretch, about ``rich``."""
    random, stretches = np.random.default_rng(seed), []
    for share in random.normal(rich, 0.05, size // 400):
        rows = np.array([1 - share, share, share, 1 - share]) * (1 if shared is None else shared)
        source = Measure.from_transition(rows / rows.sum(axis=-1, keepdims=True))
        stretches.append(source.sample(400, random.integers(2**32)))
    return Sequences.of(joined(stretches).codes, 4, "ACGT")


@pytest.fixture(scope="module")
def drifting():
    """A pair of order 0, and more of the same sources."""
    seen = patchy(0.4, 150_000, 0), patchy(0.58, 150_000, 1)
    unseen = patchy(0.4, 400_000, 2), patchy(0.58, 400_000, 3)
    return Pair(*(gibbs.fit(data, order=0) for data in seen)), unseen


def test_a_much_larger_sample_does_not_get_a_much_higher_order():
    shared = random_rows(0, 4, 5, concentration=25)
    sources = [
        Measure.from_transition(rows / rows.sum(axis=1, keepdims=True))
        for rows in (shared, shared * [1, 1.5, 1.5, 1])
    ]
    fits = gibbs.fit(sources[0].sample(600_000, 0)), gibbs.fit(sources[1].sample(20_000, 1))
    unseen = [source.sample(300_000, 2) for source in sources]
    together, apart = Pair(*fits), Pair(*(gibbs.fit(m.fit.data, m.order) for m in fits))
    assert apart.given[0].order == 5 > apart.given[1].order
    assert wrong(together, unseen, window=200).sum() < wrong(apart, unseen, window=200).sum() / 2
    for pair in (together, apart):
        assert wrong(pair, unseen, window=200, alpha=0.01)[0] < 0.015


def test_a_window_meets_alpha_where_the_source_drifts(drifting):
    pair, unseen = drifting
    believed = Pair(*(m.transition for m in pair.given))
    assert wrong(believed, unseen, window=200, alpha=0.01)[0] > 0.05
    assert 0.001 < wrong(pair, unseen, window=200, alpha=0.01)[0] < 0.015
    stated = gibbs.classify(pair, unseen[0], window=200).predicted
    ratios = wrong(pair, unseen, window=200) / [stated.type1, stated.type2]
    assert 0.4 < ratios.min() <= ratios.max() < 1.2


@pytest.mark.parametrize(
    "rule", [{}, {"alpha": 0.02}, {"beta": 0.02}, {"minimax": True}, {"prior": 0.1}]
)
def test_detect_states_errors_that_unseen_data_keep(drifting, rule):
    pair, unseen = drifting
    test = detection.detect(pair, 100, **rule)
    observed = wrong(pair, unseen, window=100, threshold=test.unrandomised_threshold)
    assert (observed < 1.2 * np.array([test.type1, test.type2])).all()
    assert test.type1 <= rule.get("alpha", 1) and test.type2 <= rule.get("beta", 1)
    assert not test.gamma and "held-out" in test.method


@pytest.mark.parametrize("length", [gibbs.length, detection.length])
def test_a_length_is_long_enough_for_unseen_data(drifting, length):
    pair, unseen = drifting
    found = length(pair, 0.1, 0.1)
    assert (wrong(pair, unseen, window=found.length, threshold=found.threshold) < 0.11).all()
    assert found.length > 1.3 * length([m.transition[0] for m in pair.given], 0.1, 0.1).length


def test_sequential_bounds_are_wide_enough_for_unseen_data(drifting):
    pair, unseen = drifting
    assert wrong(pair, unseen, sequential=True, bounds=(-3.9, 3.9)).min() > 0.03
    assert wrong(pair, unseen, sequential=True, alpha=0.02, beta=0.02).max() < 0.022
    designed = detection.sequential(pair, alpha=0.05, beta=0.05)
    given = detection.sequential(pair, (-3, 3))
    assert max(designed.type1, designed.type2) <= 0.05
    for test in (designed, given):
        observed = wrong(pair, unseen, sequential=True, bounds=test.bounds)
        assert (observed < 1.1 * np.array([test.type1, test.type2])).all()


def test_the_error_curve_passes_through_the_stated_errors(drifting, tmp_path):
    test = detection.detect(drifting[0], 100, alpha=0.05)
    assert np.interp(test.type1, *test.curve.T) == pytest.approx(test.type2, rel=0.1)
    assert test.plot(tmp_path / "curve.svg").axes


def test_a_study_of_rates_shows_the_held_out_ones(drifting):
    row = columns(gibbs.rates(drifting[0]), TASKS["rates"].keys)
    assert row["held_out_kl_01"] == pytest.approx(row["kl_01"], rel=0.05)
    assert row["held_out_distinguishable"]


def test_little_is_lost_where_the_model_holds():
    sources = [Measure.from_transition(rows) for rows in (BACKGROUND, ISLAND)]
    fitted = gibbs.fit(sources[1].sample(300_000, 0))
    assert 46 <= gibbs.length((sources[0], fitted), 0.05, 0.05).length <= 52


def test_what_the_data_cannot_check_is_refused():
    sources = [Measure.from_transition(rows) for rows in (BACKGROUND, ISLAND)]
    pair = Pair(*(gibbs.fit(source.sample(3000, 0)) for source in sources))
    data = sources[0].sample(2000, 1)
    with pytest.raises(InputError, match="hold 5 windows of 500 symbols"):
        detection.detect(pair, 500)
    with pytest.raises(InputError, match="hold 5 windows of 500 symbols"):
        gibbs.classify(pair, data, window=500, alpha=0.01)
    with pytest.raises(InputError, match="no length is shown"):
        gibbs.length(pair, 1e-9, 1e-9)
    assert gibbs.classify(pair, data, window=500).predicted is None


def require_refusals(pair, data):
    for call in (
        lambda: gibbs.length(pair, 0.05, 0.05),
        lambda: detection.length(pair, 0.05, 0.05),
        lambda: gibbs.classify(pair, data, sequential=True),
        lambda: gibbs.mixture(pair),
    ):
        with pytest.raises(InputError, match="indistinguishable"):
            call()
    test = detection.detect(pair, 421, alpha=0.05)
    assert test.type1 + test.type2 > 0.9


def test_nothing_is_promised_of_two_samples_of_one_source():
    samples = [Measure.from_transition(ISLAND).sample(16_000, seed) for seed in (0, 1)]
    require_refusals(Pair(*(gibbs.fit(sample, 3) for sample in samples)), samples[0])
    with pytest.raises(InputError, match="indistinguishable"):
        detection.sequential(Pair(*(gibbs.fit(s, 0) for s in samples)), alpha=0.05, beta=0.05)


@needs_genomes
def test_nothing_is_promised_of_two_mitochondria():
    genomes = [gibbs.read(DATA / f"MT-{name}.fa") for name in ("human", "orang")]
    require_refusals(Pair(*map(gibbs.fit, genomes)), genomes[0])


def background_and_islands(dna):
    """Islands are windows of 500 with at least 55% C or G, and a CpG ratio of at least 0.65."""
    text, inside = str(dna), np.zeros(len(dna), bool)
    for start in range(0, len(text) - 499, 100):
        c, g, both = (text.count(word, start, start + 500) for word in ("C", "G", "CG"))
        inside[start : start + 500] |= c + g >= 275 and 500 * both >= 0.65 * c * g
    edges = [0, *np.flatnonzero(np.diff(inside)) + 1, len(text)]
    return [joined([dna[a:b] for a, b in pairwise(edges) if inside[a] == j]) for j in (0, 1)]


@pytest.mark.skipif(not PRIMATES.exists(), reason="no emboss-test")
def test_cpg_islands_in_unseen_human_dna():
    records = gibbs.read(PRIMATES)
    index = records.names.index("BA000025.2")
    start, end = records.offsets[index : index + 2]
    middle = (start + end) // 2
    pair = Pair(*map(gibbs.fit, background_and_islands(records[start:middle])))
    unseen = background_and_islands(records[middle:end])
    assert wrong(pair, unseen, window=200, alpha=0.01)[0] <= 0.02
    assert wrong(pair, unseen, sequential=True, alpha=0.01)[0] <= 0.02
    assert wrong(pair, unseen, window=200).max() < 0.15
