"""Against a real Slurm, which .ci/run starts. Its arrays hold at most 3 tasks."""

import json
import os
import shlex
import subprocess
import time

import pandas as pd
import pytest

import pide
from pide.study import Study
from tests.cases import REFERENCE, ROOT, VALUES, close
from tests.study.studies import is_whole_and_right, many, pide_study, stored


def on_slurm(test):
    skip = pytest.mark.skipif(
        "PIDE_TEST_SLURM" not in os.environ, reason="no test cluster: see .ci/slurm"
    )
    return skip(pytest.mark.xdist_group("slurm")(test))


def slurm(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=True, **options).stdout


def until(condition):
    deadline = time.monotonic() + 150
    while not condition():
        if time.monotonic() > deadline:
            queue = slurm("squeue")
            slurm("scancel", "--me")  # or every later test would wait behind these jobs
            pytest.fail(queue)
        time.sleep(0.1)


def is_idle():
    return not slurm("squeue", "--noheader")


@pytest.mark.parametrize("answer", ["echo MaxArraySize = 1001", "echo no controller >&2; exit 1"])
def test_a_dry_run_shows_commands_and_touches_nothing(tmp_path, monkeypatch, answer):
    (tmp_path / "scontrol").write_text(f"#!/bin/sh\n{answer}\n")
    (tmp_path / "scontrol").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    out = tmp_path / "a b; $(c)"
    shown = pide.study.submit(many(tmp_path, 5), out, dry_run=True, tasks=2, account="x y", ranks=2)
    array, gather = map(shlex.split, shown.commands)
    assert {"--array=0-1", "--account=x y", str(out)} < set(array)
    assert array[-3:] == ["srun", "--mpi=pmi2", "--kill-on-bad-exit"]
    assert "--dependency=afterany:ARRAY" in gather
    assert not out.exists()


@on_slurm
def test_an_array_and_its_gathering_job(tmp_path):
    odd = "it's a $(touch pwned); 100%j *"
    study, out = many(tmp_path / odd, 40), tmp_path / odd / odd
    done = pide_study("submit", study, "--out", out, "--setup", "echo set up", "--json")
    assert json.loads(done.stdout)["tasks"] == 3
    study.write_text("edited while the job waits")
    until(is_idle)
    assert is_whole_and_right(out, 40)
    assert [log.read_text()[:6] for log in out.glob("slurm/*/*.log")] == ["set up"] * 4
    assert not list(tmp_path.rglob("pwned"))


@on_slurm
def test_cancel_and_resume(tmp_path):
    study, out = many(tmp_path, 4000), tmp_path / "out"
    array, _ = pide.study.submit(study, out, tasks=1).jobs
    until(lambda: stored(out))
    assert pide.study.status(out).tasks == {"RUNNING": 1, "PENDING": 1}
    slurm("scancel", array)
    until(is_idle)
    assert 0 < (missing := pide.study.status(out).missing) < 4000
    assert (out / "results.csv").read_text().count("missing") == missing
    assert pide.study.submit(study, out, tasks=1, ranks=2).cases == missing
    until(is_idle)
    assert is_whole_and_right(out, 4000)
    assert stored(out) == 4000


@on_slurm
def test_requeue_at_the_time_limit(tmp_path):
    study, out = many(tmp_path, 4000), tmp_path / "out"
    array, _ = pide.study.submit(study, out, tasks=1, time="10").jobs
    until(lambda: stored(out))
    slurm("scancel", "--batch", "--signal=USR1", array)  # as Slurm does before the limit
    until(lambda: slurm("squeue", "--noheader", "--jobs", array, "--format=%T") == "PENDING\n")
    assert stored(out) < 4000
    slurm("scontrol", "update", f"JobId={array}", "StartTime=now+3")
    until(is_idle)
    assert is_whole_and_right(out, 4000)


@on_slurm
def test_requeueing_an_arrays_last_task_leaves_the_others_alone(tmp_path):
    def held(x):
        restarts = os.environ.get("SLURM_RESTART_COUNT", "0")
        (tmp_path / f"started {x} {restarts}").touch()
        while (x == 1 and not (tmp_path / "go").exists()) or (x == 2 and restarts == "0"):
            time.sleep(0.1)
        return x * x

    def started():
        return sorted(path.name[8:] for path in tmp_path.glob("started *"))

    def last_task(field):
        return slurm("squeue", "--noheader", "--jobs", f"{array}_2", f"--format={field}").strip()

    array, _ = pide.study.submit(Study(task=held, sweep={"x": [0, 1, 2]}), tmp_path / "out").jobs
    until(lambda: len(started()) == 3)  # task 0 has ended, and the others are running
    assert last_task("%A") == array
    slurm("scancel", "--batch", "--signal=USR1", f"{array}_2")
    until(lambda: last_task("%T") == "PENDING")
    assert pide.study.status(tmp_path / "out").tasks["RUNNING"] == 1
    (tmp_path / "go").touch()
    slurm("scontrol", "update", f"JobId={array}_2", "StartTime=now+3")
    until(is_idle)
    assert started() == ["0 0", "1 0", "2 0", "2 1"]
    assert pd.read_csv(tmp_path / "out/results.csv")["value"].tolist() == [0, 1, 4]


@on_slurm
def test_submitting_from_inside_a_job_step(tmp_path):
    study = many(tmp_path, 4)
    script = f"""[ "$SLURM_PROCID" = 0 ] || exit 0
    pide study submit "$0" --out sent --tasks 1 && sbatch {ROOT}/slurm/study.sbatch "$0" by-hand"""
    slurm("srun", "--ntasks=2", "--mpi=pmi2", "sh", "-c", script, study, cwd=tmp_path, timeout=150)
    until(is_idle)
    assert is_whole_and_right(tmp_path / "sent", 4)
    assert pide.study.status(tmp_path / "by-hand").ok == 4


@on_slurm
def test_a_throttled_array_after_another_job_with_nothing_exported(tmp_path, monkeypatch):
    def setting(x):
        return os.environ["FROM_SETUP"]

    monkeypatch.setenv("SBATCH_EXPORT", "NONE")
    earlier = slurm("sbatch", "--parsable", "--hold", "--wrap=true", cwd=tmp_path).strip()
    # With nothing exported, the jobs learn from the setup where this pide is.
    setup = ["export FROM_SETUP=yes UCX_TLS=self,sm", f"export PYTHONPATH={shlex.quote(str(ROOT))}"]
    options = [f"--dependency=afterok:{earlier}", "--array=0-1%1"]
    study, out = Study(task=setting, sweep={"x": range(4)}), tmp_path / "out"
    array, gather = pide.study.submit(study, out, ranks=2, setup=setup, options=options).jobs
    assert "ArrayTaskId=0-1%1" in slurm("scontrol", "show", "job", array)
    assert f"Dependency=afterany:{array}_" in slurm("scontrol", "show", "job", gather)
    slurm("scontrol", "release", earlier)
    until(is_idle)
    assert pd.read_csv(out / "results.csv")["value"].tolist() == ["yes"] * 4
    assert len(list(out.glob("slurm/*/*.log"))) == 2 + 1


@on_slurm
def test_a_dead_rank_ends_its_job(tmp_path):
    script = (
        "import os, time; os._exit(1) if os.environ['SLURM_PROCID'] == '1' else time.sleep(999)"
    )
    slurm("sbatch", "--ntasks=2", ROOT / "slurm/mesh.sbatch", "-c", script, cwd=tmp_path)
    until(is_idle)
    assert "task 1: Exited with exit code 1" in next(tmp_path.glob("*.log")).read_text()


@on_slurm
def test_a_rejected_job_is_an_error(tmp_path):
    done = pide_study("submit", many(tmp_path, 2), "--out", tmp_path, "--partition", "nowhere")
    assert done.returncode == 1
    assert "invalid partition" in done.stderr


@on_slurm
def test_a_mesh_solve_on_two_ranks(tmp_path):
    command = (
        "-m",
        "pide",
        "evaluate",
        REFERENCE / "drift-correlated.toml",
        "--solver",
        "mesh",
        "--json",
    )
    slurm("sbatch", "--ntasks=2", ROOT / "slurm/mesh.sbatch", *command, cwd=tmp_path)
    until(is_idle)
    result = json.loads(next(tmp_path.glob("*.log")).read_text())
    assert result["error"] == close(VALUES["drift-correlated"]["error"], 1e-4)


@on_slurm
def test_separate_worlds_are_detected(tmp_path):
    command = [
        "srun",
        "--ntasks=2",
        "--mpi=none",
        "pide",
        "study",
        "run",
        many(tmp_path, 2),
        "--out",
        tmp_path,
    ]
    done = subprocess.run(command, capture_output=True, text=True, timeout=240)
    assert done.returncode == 2
    assert "separate MPI worlds" in done.stderr


@on_slurm
def test_the_scripts_work_by_hand(tmp_path):
    study, out = many(tmp_path, 10), tmp_path / "out"
    slurm("sbatch", "--array=1-2", ROOT / "slurm/study.sbatch", study, out, cwd=tmp_path)
    until(is_idle)
    assert pide_study("collect", out).returncode == 0
    assert is_whole_and_right(out, 10)
