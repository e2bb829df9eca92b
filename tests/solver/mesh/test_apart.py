"""No script hangs because its ranks keep, read or raise different things."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.cases import close, mpiexec

pytestmark = pytest.mark.xdist_group("apart")  # so that the shared run is made once

SCRIPT = Path(__file__).with_name("apart.py")
CENTRE = 2 * 0.0736713532815  # the mean time of Brownian motion in the unit square


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("apart")
    done = mpiexec(2, sys.executable, SCRIPT, "differ", cwd=folder)
    assert done.returncode == 0, done.stderr
    return folder


def found(folder, part):
    return [json.loads((folder / f"{rank}.json").read_text())[part] for rank in (0, 1)]


def test_one_rank_keeps_the_results_and_drops_them_later(folder):
    assert found(folder, 0) == [close([CENTRE] * 8, 1e-3), close([CENTRE] * 4, 1e-3)]


def test_one_rank_reads_plots_and_writes(folder):
    last, odd = found(folder, 1)[1], np.arange(1, 20, 2)
    assert last["u"] == close(CENTRE, 1e-4)
    assert last["error"] < 1e-4 * CENTRE
    assert 0 < last["function"] <= last["u"] * 1.001
    modes = 4 / (np.pi * odd) * np.sin(odd * np.pi / 2) * np.exp(-((odd * np.pi) ** 2) * 0.1)
    assert last["survival"] == pytest.approx(modes.sum() ** 2, abs=1e-6)
    assert "Solution" in last["text"]
    names = {"all.png", "all.pvd", "all.bp", "last.png", "last.pvd", "law.png"}
    assert names <= {path.name for path in folder.iterdir()}
    assert not list(folder.glob(".*"))


def test_one_rank_writes_the_whole_solution(folder):
    from xml.etree import ElementTree

    [piece] = [ElementTree.parse(path) for path in folder.glob("last*.vtu")]
    x, y, _ = np.array(piece.find(".//Points/DataArray").text.split(), float).reshape(-1, 3).T
    u = np.array(piece.find(".//DataArray[@Name='u']").text.split(), float)
    k = np.pi * np.arange(1, 200, 2)[:, None]
    series = 8 / k**3 * np.sin(k * x) * np.cosh(k * (y - 0.5)) / np.cosh(k / 2)
    assert [x.min(), y.min(), x.max(), y.max()] == pytest.approx([0, 0, 1, 1])
    assert u == pytest.approx(x * (1 - x) - series.sum(axis=0), abs=1e-3)


def test_each_rank_solves_its_own_problems(folder):
    assert found(folder, 2) == [close([CENTRE], 1e-4), close([CENTRE] * 2, 1e-4)]


def test_an_error_on_one_rank_is_the_same_error_on_all(folder):
    first, second = found(folder, 3)
    assert first == second
    causes = [*["no such row"] * 3, "different problems", "while rank 1 refines a mesh"]
    for message, cause in zip(first, causes, strict=True):
        assert cause in message


@pytest.mark.parametrize(
    ("script", "cause"),
    [("raise early", "lower end"), ("raise", "no such row"), ("leave", "while rank 1 has ended")],
)
def test_a_rank_that_stops_ends_the_run(script, cause):
    done = mpiexec(2, sys.executable, SCRIPT, script)
    assert done.returncode != 0
    assert cause in done.stderr
