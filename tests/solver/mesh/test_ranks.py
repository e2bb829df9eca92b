import json
import sys
from pathlib import Path

import pytest

from tests.cases import REFERENCE, ROOT, VALUES, close, mpiexec


def on_ranks(ranks, task):
    done = mpiexec(ranks, sys.executable, Path(__file__).with_name("on_ranks.py"), task, cwd=ROOT)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_one_two_and_three_ranks_agree():
    [alone] = on_ranks(1, "values")
    for ranks in (2, 3):
        everyone = on_ranks(ranks, "values")
        assert sum(found["cells"] for found in everyone) == alone["cells"]
        for found in everyone:
            assert found["cells"] < 1.2 * alone["cells"] / ranks
            assert found["adapted"] == close(alone["adapted"], 1e-4)
            assert ranks == 3 or found["survival"] == pytest.approx(alone["survival"], abs=1e-3)
            for name in ("l-shape", "disc", "rectangle", "mixed", "isotropic"):
                assert found[name] == close(alone[name], 1e-8)


def test_all_ranks_fail_together():
    first, *others = on_ranks(3, "failures")
    assert others == [first, first]
    causes = [
        "No such file",
        "outside",
        "source is nan",
        "exterior is nan",
        "sigma is nan",
        "SolveError",
    ]
    for message, cause in zip(first, causes, strict=True):
        assert cause in message


@pytest.mark.parametrize("name", ["drift-correlated", "jump-size-common-shocks", "poisson-rates"])
def test_the_command_on_two_ranks_meets_the_reference(name, tmp_path):
    options = "--solver", "mesh", "--json", "--plot", tmp_path / "xi.png"
    result = json.loads(mpiexec(2, "pide", "evaluate", REFERENCE / f"{name}.toml", *options).stdout)
    assert result["error"] == close(VALUES[name]["error"], 1e-4)
    assert result["mean_time"] == close(VALUES[name]["mean_time"], 1e-4)
    assert (tmp_path / "xi.png").exists()


def test_design_on_two_ranks():
    model = REFERENCE / "design-correlated.toml"
    best = json.loads(mpiexec(2, "pide", "design", model, "--solver", "mesh", "--json").stdout)
    assert best["average_time"] == close(VALUES["design-correlated"]["average_time"], 1e-4)
    assert all(best["error"][world] <= target for world, target in best["targets"].items())


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("name", ["sampled-drift", "sampled-jump-size", "oil"])
def test_sampled_models_meet_the_reference(name, ranks):
    done = mpiexec(
        ranks, "pide", "evaluate", REFERENCE / f"{name}.toml", "--solver", "mesh", "--json"
    )
    result = json.loads(done.stdout)
    assert result["error"] == close(VALUES[name]["error"], 1e-4)
    assert result["mean_time"] == close(VALUES[name]["mean_time"], 1e-4)


def test_a_walk_on_a_lattice_is_refused_once(tmp_path):
    count = 'h{} = {{ drift = 0, jumps = {{ law = "fixed", rate = {}, size = 1 }} }}'
    counts = [count.format(0, 1), count.format(1, 2)]
    lines = ["sampling_interval = 1", "bounds = [[-2, 2]]", "[[sensor]]", "sigma = 0", *counts]
    (tmp_path / "m.toml").write_text("\n".join(lines))
    done = mpiexec(2, "pide", "evaluate", tmp_path / "m.toml", "--solver", "mesh")
    assert done.returncode == 2
    assert done.stderr.count("the tensor solver can") == 1
