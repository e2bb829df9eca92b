import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from pide.cli import app
from tests.cases import REFERENCE
from tests.discrete_cases import BACKGROUND, ISLAND, same

FILES = {
    "cpg.toml": f"h0 = {{ transition = {BACKGROUND} }}\nh1 = {{ transition = {ISLAND} }}",
    "golden.toml": "h0.transition = [[0.5, 0.5], [1, 0]]\nh1.probabilities = [0.5, 0.5]",
    "bit.toml": "h0.probabilities = ['2/3', '1/3']\nh1.probabilities = ['1/3', '2/3']\n"
    "truth.probabilities = [0.5, 0.5]",
    "dna.fa": ">=$island$\n" + "CG" * 20 + "\n>plain\n" + "AT" * 15 + "N" * 10,
    "bits.txt": "0100110",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)


def pide(line):
    return CliRunner().invoke(app, line.split())


def printed(line):
    return json.loads(pide(line + " --json").stdout, parse_constant=pytest.fail)


def test_rates_and_length():
    assert "rescaled" in pide("gibbs rates cpg.toml").stdout
    assert printed("gibbs rates cpg.toml")["chernoff"] == same(0.030084, 2e-5)
    assert printed("gibbs rates golden.toml")["kl_10"] == "inf"
    assert printed("gibbs length cpg.toml --alpha 0.05 --beta 0.05")["length"] == 46
    assert printed("gibbs mixture cpg.toml --weight 1")["test"]["reversed"]


def test_classify_in_each_format():
    rows = printed("gibbs classify cpg.toml dna.fa")["rows"]
    assert [(row["end"], row["decision"]) for row in rows] == [(40, 1), (40, 0)]
    assert printed("gibbs classify golden.toml bits.txt")["rows"][0]["llr"] == "inf"
    table = pide("gibbs classify cpg.toml dna.fa --window 10 --step 30 --tsv").stdout.splitlines()
    assert table[0] == "record\tstart\tend\tllr\tdecision"
    assert table[1].startswith("'=$island$\t0\t10\t")
    assert table[4:] == ["plain\t30\t40\tNA\tNA"]
    bed = pide("gibbs classify cpg.toml dna.fa --sequential --bed").stdout.splitlines()
    assert bed[0].split("\t")[:4] == ["=$island$", "0", "4", "h1"]


def test_classify_takes_an_encoding_and_a_format(tmp_path):
    (tmp_path / "wide.fq").write_text("@r\nGCGCCG\n+\nIIIIII\n", "utf-16")
    assert "--encoding" in pide("gibbs classify cpg.toml wide.fq").stderr
    rows = printed("gibbs classify cpg.toml wide.fq --encoding utf-16 --format fastq")["rows"]
    assert [(row["record"], row["end"], row["decision"]) for row in rows] == [("r", 6, 1)]


@pytest.mark.parametrize("form", ["", "--tsv", "--bed", "--json"])
def test_escapes_in_a_name_do_not_reach_the_terminal(tmp_path, form):
    (tmp_path / "odd.fa").write_text(">a\x1b]0;b\x07\x9b\n" + "ACGT" * 5 + "\x1b")
    done = pide(f"gibbs classify cpg.toml odd.fa {form}")
    assert done.exit_code == 0 and "]0;b" in done.stdout
    assert not set(done.stdout + done.stderr) & set("\x1b\x07\x9b")


def test_detect():
    found = printed("detect bit.toml --alpha 0.05")
    assert (found["type2"], found["divergences"]["tv"]) == same([0.9, 1 / 3])
    assert printed("detect bit.toml --prior 0.75 --n 1")["error"] == same(0.25)
    assert printed("detect bit.toml --bounds -2.7 2.7")["truth"]["mean_length"] == same(16)
    assert printed("detect golden.toml --n 5")["divergences"]["kl_10"] == "inf"


@pytest.mark.parametrize(
    "line",
    [
        "gibbs rates cpg.toml",
        "gibbs rates golden.toml",
        "gibbs mixture cpg.toml",
        "gibbs classify cpg.toml dna.fa --window 8 --step 1",
        "gibbs classify cpg.toml dna.fa --sequential",
        "detect bit.toml --n 5 --minimax",
        "detect bit.toml --sequential --alpha 0.1 --beta 0.1",
    ],
)
def test_plots(line, tmp_path):
    assert pide(line + " --plot out.svg").exit_code == 0
    assert "<path" in (tmp_path / "out.svg").read_text()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("gibbs classify bit.toml dna.fa", "unknown symbol 'C'"),
        ("gibbs classify cpg.toml dna.fa --tsv --bed", "only one"),
        ("gibbs mixture golden.toml", "same words"),
        ("detect cpg.toml --bounds -3 3", "independent"),
        ("detect bit.toml --sequential --n 3", "does not go with"),
        ("evaluate cpg.toml", "not a model file"),
        (f"detect {REFERENCE}/oil.toml", "not a pair file"),
    ],
)
def test_bad_input_exits_with_2(line, cause):
    done = pide(line)
    assert (done.exit_code, done.stdout) == (2, "")
    assert cause in done.stderr


def test_nothing_here_starts_mpi():
    script = """
import sys, pide
pide.gibbs.rates(pide.load("cpg.toml"))
pide.detection.sequential(pide.load("bit.toml"), alpha=0.1, beta=0.1)
print(*{"dolfinx", "mpi4py", "petsc4py"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
