"""Send a study to Slurm as a job array, with a job that gathers its results.

The scripts are fixed. Whatever a user gives reaches them as an argument, and so stays text.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle

from pide.errors import InputError, SolveError, about, require_count, require_known
from pide.sequential.result import Result
from pide.study import identity, store
from pide.study.description import SITE_KEYS, Study, load
from pide.study.runner import spread
from pide.study.store import MISSING, OK, Plan
from pide.study.summary import Progress
from pide.study.table import collect
from pide.study.warm import compile_solver
from pide.writing import replacing, write_text

SCRIPTS = Path(__file__).with_name("scripts")
TASKS = 100  # in an array, unless the study says otherwise
LAUNCHER = "srun --mpi=pmi2 --kill-on-bad-exit"  # or the other ranks would wait for a dead one
_COUNTS = ("tasks", "cpus", "ranks")
_FLAGS = ("partition", "account", "time")


@dataclass(frozen=True, repr=False)
class Submission(Result):
    """The ``commands`` that send ``cases`` cases in ``tasks`` tasks, and the ``jobs`` they made."""

    cases: int
    tasks: int
    commands: list[str]
    jobs: list[str]

    def __repr__(self) -> str:
        head = f"{self.cases:,} cases in {self.tasks} tasks"
        if not self.cases:
            return "Every case is done already."
        if not self.jobs:
            return "\n".join([f"Would submit {head}:", *self.commands])
        return f"Submitted {head} as job {self.jobs[0]}; job {self.jobs[1]} gathers them."


def submit(
    study: Study | str | Path, out: str | Path, *, dry_run: bool = False, **site: Any
) -> Submission:
    """Submit the cases that are not yet done to Slurm, to be stored in the folder ``out``.

    ``site`` overrides keys of the study's [slurm] table. A ``dry_run`` only gives the commands.
    """
    study = study if isinstance(study, Study) else load(study)
    given = {key: value for key, value in site.items() if value not in (None, [], ())}
    with about("slurm"):
        site = _checked({**study.slurm, **given})
    folder, plan = Path(out).resolve(), Plan.of(study)
    done = {key for key, outcome in store.outcomes(folder).items() if outcome.status == OK}
    todo = {key: k for k, (key, _) in enumerate(plan.cases) if key not in done}
    tasks = min(len(todo), site.get("tasks", TASKS), _array_limit(dry_run))
    # Queued tasks read this copy, so that later edits of the study cannot reach them.
    job = folder / "slurm" / identity.digest([plan.started, os.getpid()])[:12]
    shared = [f"--chdir={job}", *(f"--{key}={site[key]}" for key in _FLAGS if key in site)]
    # Slurm reads a % anywhere in a log's path as a pattern, and drops a backslash.
    if "\\" in str(job):
        raise InputError(f"{out}: Slurm cannot keep logs under a name with a backslash")
    logs = f"--output={str(job).replace('%', '%%')}/pide-"
    shared += site.get("options", [])
    size = [
        f"--array=0-{tasks - 1}",
        f"--ntasks={site.get('ranks', 1)}",
        f"--cpus-per-task={site.get('cpus', 1)}",
    ]
    launcher = shlex.split(site.get("launcher", LAUNCHER if site.get("ranks", 1) > 1 else ""))
    array = [
        "sbatch",
        "--parsable",
        f"{logs}%A_%a.log",
        *size,
        *shared,
        str(SCRIPTS / "study.sbatch"),
        str(job),
        str(folder),
        *launcher,
    ]

    def gather(after: str) -> list[str]:
        return [
            "sbatch",
            "--parsable",
            f"--dependency=afterany:{after}",
            f"{logs}%j.log",
            *shared,
            str(SCRIPTS / "collect.sbatch"),
            str(folder),
        ]

    if dry_run or not todo:
        commands = [shlex.join(array), shlex.join(gather("ARRAY"))] if todo else []
        if not dry_run:
            plan.write(folder)
            collect(folder)
        return Submission(len(todo), tasks, commands, [])
    if study.task in ("design", "evaluate", "simulate"):
        solvers = {values.get("solver", study.options.get("solver")) for _, values in plan.cases}
        compile_solver("mesh" if "mesh" in solvers else "tensor")
    plan.write(folder)
    _freeze(job, study, todo, plan.started, site.get("setup", []))
    first = _call(array).partition(";")[0]
    try:
        second = _call(gather(first)).partition(";")[0]
    except SolveError:
        _call(["scancel", first])
        raise
    write_text(job / "jobs.json", json.dumps([first, second]))
    return Submission(
        len(todo), tasks, [shlex.join(array), shlex.join(gather(first))], [first, second]
    )


def run_part(source: Path, out: Path, part: int, parts: int) -> None:
    """One task of an array: every ``parts``-th case of a submitted job, or of a study file."""
    if not 0 <= part < parts:
        raise InputError(f"the part must lie from 0 to {parts - 1}, not {part}")
    if source.is_dir():
        with about(source):
            study, todo, since = cloudpickle.loads((source / "study.pickle").read_bytes())
    else:
        plan = Plan.of(study := load(source))
        todo, since = {key: k for k, (key, _) in enumerate(plan.cases)}, 0.0
        plan.write(out)
    own = dict(list(todo.items())[part::parts])

    def missing() -> dict[str, int]:
        # What has failed since the submission is not tried again after a requeue.
        settled = {
            key for key, o in store.outcomes(out).items() if o.status == OK or o.finished > since
        }
        return {key: number for key, number in own.items() if key not in settled}

    cpus = int(os.environ.get("SLURM_CPUS_PER_TASK", 1))
    spread(study, out.resolve(), len(own), missing, len, cpus)


def status(out: str | Path) -> Progress:
    """How far the study in this folder has come."""
    plan, outcomes = Plan.read(Path(out)), store.outcomes(Path(out))
    jobs = {
        job for path in Path(out).glob("slurm/*/jobs.json") for job in json.loads(path.read_text())
    }
    queue = ""
    if jobs and shutil.which("squeue"):
        # Asked for by number, a job that Slurm has forgotten would be an error.
        queue = _call(["squeue", "--me", "--noheader", "--array", "--format=%F %T"])
    states = [state for job, state in map(str.split, queue.splitlines()) if job in jobs]
    return Progress.of(
        (outcomes[key].status if key in outcomes else MISSING for key, _ in plan.cases), states
    )


def _checked(site: dict[str, Any]) -> dict[str, Any]:
    require_known(site, SITE_KEYS)
    for key, value in site.items():
        if key in _COUNTS:
            require_count(key, value, 1)
        elif key in ("setup", "options"):
            if not isinstance(value, list | tuple) or not all(isinstance(x, str) for x in value):
                raise InputError(f"{key} must be a list of lines, not {value!r}")
        elif not isinstance(value, str | int if key == "time" else str):
            raise InputError(f"{key} must be text, not {value!r}")
    for option in site.get("options", []):
        if not option.startswith("-"):
            raise InputError(f"an option is one word such as --mem=4G, not {option!r}")
    return site


def _array_limit(dry_run: bool) -> int:
    try:
        config = _call(["scontrol", "show", "config"])
    except (InputError, SolveError):
        if dry_run:  # which must also work away from a cluster
            return sys.maxsize
        raise
    limits = re.findall(r"(?:^MaxArraySize\s*=\s*|max_array_tasks=)(\d+)", config, re.M)
    if not (limit := min(map(int, limits), default=sys.maxsize)):
        raise InputError("this cluster allows no job arrays")
    return limit


def _freeze(
    job: Path, study: Study, todo: Mapping[str, int], since: float, setup: Sequence[str]
) -> None:
    with about(job):
        job.mkdir(parents=True)
    with replacing(job / "study.pickle") as draft:
        draft.write_bytes(cloudpickle.dumps((study, todo, since)))
    lines = [*setup, f"export PIDE_PYTHON={shlex.quote(sys.executable)}"]
    lines.append(f'export PATH={shlex.quote(str(Path(sys.executable).parent))}:"$PATH"')
    write_text(job / "pide-setup.sh", "\n".join(lines) + "\n")


def _call(command: Sequence[str]) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    except FileNotFoundError:
        raise InputError(f"{command[0]} was not found; is this a Slurm cluster?") from None
    if done.returncode:
        raise SolveError(f"{command[0]} failed: {' '.join(done.stderr.split())}")
    return done.stdout.strip()
