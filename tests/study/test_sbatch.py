"""What pide asks of Slurm's commands and reads from them, with stand-ins that log their calls."""

import os
import pty
import shlex
import subprocess
import sys
from types import SimpleNamespace

import pytest

import pide
from pide.numerics import ranks
from pide.study import Study
from pide.study.sbatch import default_launcher

STUDY = Study(task=lambda x: x, sweep={"x": range(200)})

# Refuses, in Slurm's words, a job for which the user's limit leaves no room.
LIMITED = """
last=$(echo "$*" | sed -n 's/.*--array=0-\\([0-9]*\\).*/\\1/p')
queued=$(($(cat "$HERE/queued" 2>/dev/null || echo 0) + ${last:-0} + 1))
if [ $queued -gt $LIMIT ]; then
    echo "sbatch: error: QOSMaxSubmitJobPerUserLimit" >&2
    echo "sbatch: error: Batch job submission failed: Job violates accounting/QOS policy" \\
        "(job submit limit, user's size and/or time limits)" >&2
    exit 1
fi
echo $queued | tee "$HERE/queued"
"""


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """Set the commands' scripts. It returns a function that gives one command's calls."""
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("HERE", str(tmp_path))

    def calls(name):
        return [line.split() for line in (tmp_path / f"{name}.log").read_text().splitlines()]

    def with_commands(**scripts):
        usual = {"scontrol": "echo MaxArraySize = 1001", "scancel": 'rm -f "$HERE/queued"'}
        for name, script in (usual | scripts).items():
            (tmp_path / name).write_text(f'#!/bin/sh\necho "$@" >> "$0.log"\n{script}\n')
            (tmp_path / name).chmod(0o755)
        return calls

    return with_commands


def test_notes_around_the_job_number_and_the_clusters_name(cluster, tmp_path):
    calls = cluster(
        sbatch='echo "note: charged to project 7"; echo "4711;north"; echo "3 jobs queued"',
        squeue='echo "CLUSTER: north"; echo "4711 RUNNING"; echo "12 PENDING"',
    )
    sent = pide.study.submit(STUDY, tmp_path / "out", options=["--clusters=south,north"])
    assert (sent.jobs, sent.cluster) == (["4711", "4711"], "north")
    gather = calls("sbatch")[1]
    assert "--dependency=afterany:4711" in gather
    assert gather.index("--clusters=north") > gather.index("--clusters=south,north")
    assert pide.study.status(tmp_path / "out").tasks == {"RUNNING": 1}
    assert "--clusters=north" in calls("squeue")[0]


def test_an_answer_with_no_job_number_is_an_error(cluster, tmp_path):
    cluster(sbatch="echo closed for 2 days")
    with pytest.raises(pide.SolveError, match=r"no job number.*closed for 2 days"):
        pide.study.submit(STUDY, tmp_path / "out")


@pytest.mark.parametrize("limit", [2, 20, 75, 100])
def test_the_array_shrinks_to_leave_room_in_the_queue(cluster, tmp_path, monkeypatch, limit):
    monkeypatch.setenv("LIMIT", str(limit))
    cluster(sbatch=LIMITED)
    sent = pide.study.submit(STUDY, tmp_path / "out")
    assert limit / 2 <= sent.tasks < limit
    assert int((tmp_path / "queued").read_text()) == sent.tasks + 1


def test_with_no_room_for_both_jobs_neither_stays(cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("LIMIT", "1")
    cluster(sbatch=LIMITED)
    with pytest.raises(pide.SolveError, match="QOSMaxSubmitJobPerUserLimit"):
        pide.study.submit(STUDY, tmp_path / "out")
    assert not (tmp_path / "queued").exists()


@pytest.mark.parametrize(
    "site",
    [
        {"options": ["--dependency=afterok:5", "--array=0-9%2", "--hold", "--mem=4G"]},
        {"options": ["-dafterok:5", "-a1-10%2", "-H", "--mem=4G"]},
        {"options": ["--depend=afterok:5", "--arr=%2", "--mem=4G"], "tasks": 10},
        {"options": ["-d afterok:5", "--mem=4G"], "tasks": 10, "throttle": 2},
    ],
)
def test_flags_for_the_array_do_not_reach_collect(cluster, tmp_path, site):
    cluster()
    shown = pide.study.submit(STUDY, tmp_path / "out", dry_run=True, **site)
    array, gather = map(shlex.split, shown.commands)
    assert [word for word in array if word.startswith(("--ar", "-a"))] == ["--array=0-9%2"]
    assert site["options"][0] in array
    assert gather[3:-3] == ["--mem=4G", "--dependency=afterany:ARRAY"]


@pytest.mark.parametrize("option", ["--array=1,5", "--array=0-9%0", "-Q", "--chdir=/tmp"])
def test_flags_that_would_lose_cases_are_refused(tmp_path, option):
    with pytest.raises(pide.InputError, match="slurm: "):
        pide.study.submit(STUDY, tmp_path, dry_run=True, options=[option])


def test_a_job_inherits_nothing_of_the_step_that_sent_it(cluster, tmp_path, monkeypatch):
    inherited = ["SLURM_JOB_ID", "SLURM_STEP_NUM_TASKS", "SLURM_MEM_PER_CPU", "SBATCH_ARRAY_INX"]
    for name in [*inherited, "SLURM_CONF", "SBATCH_QOS"]:
        monkeypatch.setenv(name, "2")
    cluster(sbatch='env > "$HERE/variables"; echo 1')
    pide.study.submit(STUDY, tmp_path / "out")
    lines = (tmp_path / "variables").read_text().splitlines()
    assert {x for x in lines if x.startswith(("SLURM", "SBA"))} == {"SLURM_CONF=2", "SBATCH_QOS=2"}


def test_a_command_typed_into_an_interactive_step_is_one_task():
    script = [sys.executable, "-c", "from pide.numerics.ranks import *; print(launched_tasks())"]
    variables = os.environ | {"SLURM_STEP_NUM_TASKS": "2", "SLURM_PTY_PORT": "1"}
    ours, terminal = pty.openpty()
    for stdin, count in ((terminal, 1), (subprocess.DEVNULL, 2)):
        assert int(subprocess.check_output(script, env=variables, stdin=stdin)) == count
    os.close(ours)
    os.close(terminal)


def test_open_mpi_is_started_by_pmix(tmp_path, monkeypatch):
    (tmp_path / "mpi4py").mkdir()
    (tmp_path / "mpi4py/__init__.py").write_text("class rc: pass")
    (tmp_path / "mpi4py/MPI.py").write_text("def get_vendor(): return 'Open MPI', (5, 0, 10)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert default_launcher() == "srun --mpi=pmix --kill-on-bad-exit"

    alone = SimpleNamespace(COMM_WORLD=SimpleNamespace(size=1), get_vendor=lambda: ("Open MPI", 5))
    monkeypatch.setitem(sys.modules, "mpi4py", SimpleNamespace(MPI=alone))
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "2")
    with pytest.raises(pide.InputError, match="srun --mpi=pmix,"):
        ranks.world()
