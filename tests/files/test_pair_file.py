import pytest

import pide
from tests.discrete_cases import EXAMPLE, same

COIN = "h1 = { probabilities = [0.5, 0.5] }\n"
# A file of the first version of the format, which must always open.
VERSION_1 = """
version = 1
alphabet = "HT"
h0 = { jacobian = [["1/4", "1/2"], ["3/4", "1/2"]] }
h1 = { transition = [["2/3", "1/3"], [0.2, 0.8]] }
"""


@pytest.fixture
def load(tmp_path):
    (tmp_path / "a.txt").write_text("0010" * 30)
    (tmp_path / "b.fa").write_text(">b\n" + "ACGT" * 30)

    def load(text):
        (tmp_path / "pair.toml").write_text(text)
        return pide.load(tmp_path / "pair.toml")

    return load


def test_each_kind_of_hypothesis(load):
    assert pide.gibbs.rates(load(VERSION_1)).chernoff == same(EXAMPLE["chernoff"])
    pair = load(COIN + "h0 = { potential = [[0, 0], [0, -inf]] }")
    assert pair.h0.entropy == same(0.48121182505960347)  # the log of the golden ratio
    pair = load(COIN + "h0 = { fit = ['a.txt'], order = 0, smoothing = 1 }")
    assert pair.h0.transition == same([[91 / 122, 31 / 122]])
    pair = load("h0 = { distribution = 'norm' }\nh1 = { distribution = 'norm', loc = 2 }")
    assert pide.detection.divergences(pair).kl_01 == same(2)


def test_a_file_to_fit_may_have_an_encoding(load, tmp_path):
    (tmp_path / "c.txt").write_text(">éaa" * 30, "cp1252")
    fit = "{ fit = ['c.txt'], encoding = 'cp1252', format = 'text' }"
    assert load(f"h0 = {fit}\nh1.probabilities = [0.2, 0.3, 0.5]").alphabet == ">aé"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (COIN, "'h0' is missing"),
        (COIN + "H0 = { probabilities = [1, 0] }", "did you mean 'h0'"),
        (COIN + "h0 = { transitions = [[1]] }", "h0: unknown key 'transitions'; did you mean"),
        (COIN + "h0 = [0.5, 0.5]", "must be a table"),
        (COIN + "h0 = { probabilities = [0.5, 'half'] }", "'half' is not a number"),
        (COIN + "h0 = { probabilities = [0.5, 0.5], order = 1 }", "order belongs with fit"),
        (COIN + "h0 = { jacobian = [[0.25, 0.75], [0.5, 0.5]] }", "column .* is it a transition"),
        (COIN + "h0 = { fit = ['none.txt'] }", "none.txt: No such file"),
        (COIN + "h0 = { fit = ['a.txt'], order = 40 }", "memory limit"),
        (COIN + "h0 = { fit = ['b.fa'] }", "4 symbols, not 2"),
        ("h0 = { fit = ['a.txt'] }\nh1 = { fit = ['b.fa'] }", "alphabets differ"),
        (COIN + "h0 = { distribution = 'poison' }", "did you mean 'poisson'"),
        (COIN + "h0 = { distribution = 'poisson' }", "needs 'mu'"),
        (VERSION_1.replace("= 1", "= 2"), "version is 2"),
    ],
)
def test_mistakes_are_named(load, text, cause):
    with pytest.raises(pide.InputError, match=f"pair.toml: .*{cause}"):
        load(text)
