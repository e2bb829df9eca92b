import json
import subprocess
import sys
from importlib.metadata import version

import pytest
from typer.testing import CliRunner

from pide.cli import app
from tests.cases import OIL_FILES, REFERENCE, VALUES, close, needs_oil_prices

DRIFT = REFERENCE / "drift-correlated.toml"


def pide(*words):
    return CliRunner().invoke(app, [str(word) for word in words])


def test_evaluate_prints_tables_or_json():
    assert "0.0655051" in pide("evaluate", DRIFT).stdout
    printed = json.loads(pide("evaluate", DRIFT, "--json", "--tolerance", 1e-8).stdout)
    assert printed.keys() >= {"bounds", "error", "mean_time", "confusion", "accuracy"}
    assert printed["error"] == close(VALUES["drift-correlated"]["error"], 1e-8)


def test_the_version_is_the_distributions():
    assert pide("--version").stdout == f"pide {version('pide-sequential')}\n"


def test_design_says_what_binds_and_what_wald_costs(tmp_path):
    model = REFERENCE / "design-correlated.toml"
    printed = json.loads(pide("design", model, "--json", "--plot", tmp_path / "d.png").stdout)
    assert printed["binding"] == ["01", "10"]
    assert printed["average_time"] < printed["wald_time"]
    assert (tmp_path / "d.png").read_bytes().startswith(b"\x89PNG")


@needs_oil_prices
def test_run_designs_runs_and_plots(tmp_path):
    text = (REFERENCE / "oil.toml").read_text()
    (tmp_path / "m.toml").write_text(text.replace("bounds =", "targets = 0.05 #"))
    options = "--from", "2014-10-01", "--json", "--plot", tmp_path / "run.svg"
    printed = json.loads(pide("run", tmp_path / "m.toml", *OIL_FILES, *options).stdout)
    assert printed["decision"] == "11"
    assert printed["sensors"][0].keys() >= {"decision", "at", "llr"}
    assert "<svg" in (tmp_path / "run.svg").read_text()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["evaluate", "missing.toml"], "missing.toml: No such file"),
        (["evaluate", DRIFT, "--tolerance", "0"], "tolerance must lie between"),
        (["evaluate", DRIFT, "--plot", "plot.docx"], "a plot's name must end in"),
        (["run", __file__, DRIFT], "a TOML file is needed here"),
        (["design", DRIFT], "design needs targets"),
        (["run", REFERENCE / "oil.toml", "missing.csv"], "missing.csv: No such file"),
    ],
)
def test_bad_input_exits_with_2_and_its_cause(words, cause):
    result = pide(*words)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_a_failed_solve_exits_with_1(monkeypatch):
    monkeypatch.setattr("pide.solver.tensor.tuning.MAX_AXIS", 10)
    result = pide("evaluate", DRIFT)
    assert result.exit_code == 1
    assert "cannot reach a tolerance" in result.stderr


def test_two_ranks_print_one_object():
    command = ["mpiexec", "-n", "2", sys.executable, "-m", "pide", "evaluate", DRIFT, "--json"]
    printed = subprocess.run(command, capture_output=True, check=True, timeout=200).stdout
    assert json.loads(printed)["error"] == close(VALUES["drift-correlated"]["error"], 1e-6)


def test_help_and_run_start_without_mpi():
    script = f"""
import sys, pide, pide.cli
assert "numpy" not in sys.modules
pide.load({str(DRIFT)!r})
assert not {{"matplotlib", "pandas"}} & sys.modules.keys()
pide.run(pide.load({str(REFERENCE / "oil.toml")!r}), [1, 2], [1, 2])
assert not {{"mpi4py", "dolfinx", "petsc4py"}} & sys.modules.keys()
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
