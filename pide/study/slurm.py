"""Send a study to Slurm as a job array, with a job that gathers its results.

The scripts are fixed. Whatever a user gives reaches them as an argument, and so stays text.
"""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle

from pide.errors import InputError, SolveError, about
from pide.results import Result
from pide.study import identity, sbatch, store
from pide.study.description import Study, load
from pide.study.runner import spread
from pide.study.sbatch import Job, QueueFullError
from pide.study.site import Commands, checked
from pide.study.store import MISSING, OK, Plan
from pide.study.summary import Progress
from pide.study.table import collect
from pide.writing import replacing, write_text

TASKS = 100  # in an array, unless the study says otherwise
_SHRINK = 0.75  # of an array for which the queue has no room


@dataclass(frozen=True, repr=False)
class Submission(Result):
    """The ``commands`` that send ``cases`` cases in ``tasks`` tasks, and the ``jobs`` they made.

    ``cluster`` is where the jobs are, if Slurm has named one.
    """

    cases: int
    tasks: int
    commands: list[str]
    jobs: list[str]
    cluster: str | None = None

    def __repr__(self) -> str:
        head = f"{self.cases:,} cases in {self.tasks} tasks"
        if not self.cases:
            return "Every case is done already."
        if not self.jobs:
            return "\n".join([f"Would submit {head}:", *self.commands])
        place = f" on {self.cluster}" if self.cluster else ""
        return f"Submitted {head} as job {self.jobs[0]}{place}; job {self.jobs[1]} gathers them."


def submit(
    study: Study | str | Path, out: str | Path, *, dry_run: bool = False, **site: Any
) -> Submission:
    """Submit the cases that are not yet done to Slurm, to be stored in the folder ``out``.

    ``site`` overrides keys of the study's [slurm] table. A ``dry_run`` only gives the commands.
    """
    study = study if isinstance(study, Study) else load(study)
    given = {key: value for key, value in site.items() if value not in (None, [], ())}
    with about("slurm"):
        site = checked({**study.slurm, **given})
    folder, plan = Path(out).resolve(), Plan.of(study)
    done = {key for key, outcome in store.outcomes(folder).items() if outcome.status == OK}
    todo = {key: k for k, (key, _) in enumerate(plan.cases) if key not in done}
    tasks = min(len(todo), site.get("tasks", TASKS), _array_limit(dry_run))
    # Queued tasks read this copy, so that later edits of the study cannot reach them.
    job = folder / "slurm" / identity.digest([plan.started, os.getpid()])[:12]
    commands = Commands(site, job, folder)

    def submission(tasks: int, array: Job, jobs: list[str]) -> Submission:
        lines = [commands.array(tasks), commands.collect(array)] if todo else []
        return Submission(len(todo), tasks, [*map(shlex.join, lines)], jobs, array.cluster or None)

    intended = submission(tasks, Job("ARRAY", ""), [])
    if dry_run:
        return intended
    plan.write(folder)
    if not todo:
        collect(folder)
        return intended
    _compile(study, plan)
    _freeze(job, study, todo, plan.started, site.get("setup", []))
    tasks, array, gathering = _send(commands, tasks)
    write_text(job / "jobs.json", json.dumps([str(array), str(gathering)]))
    return submission(tasks, array, [array.number, gathering.number])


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
    lists = [json.loads(path.read_text()) for path in Path(out).glob("slurm/*/jobs.json")]
    jobs = [Job.parse(job) for listed in lists for job in listed]
    states = sbatch.states(jobs) if shutil.which("squeue") else []
    return Progress.of(
        (outcomes[key].status if key in outcomes else MISSING for key, _ in plan.cases), states
    )


def _send(commands: Commands, tasks: int) -> tuple[int, Job, Job]:
    """Both jobs or neither, with fewer tasks if the user may not queue so many."""
    while True:
        array = None
        try:
            array = sbatch.send(commands.array(tasks))
            return tasks, array, sbatch.send(commands.collect(array))
        except SolveError as error:
            if array:
                sbatch.cancel(array)
            if not isinstance(error, QueueFullError) or tasks == 1:
                raise
        tasks = max(int(tasks * _SHRINK), 1)


def _array_limit(dry_run: bool) -> int:
    try:
        limit = sbatch.array_limit()
    except (InputError, SolveError):
        if dry_run:  # which must also work away from a cluster
            return sys.maxsize
        raise
    if not limit:
        raise InputError("this cluster allows no job arrays")
    return limit


def _compile(study: Study, plan: Plan) -> None:
    """In a process of its own: inside a job step, MPI would wait here for the other tasks."""
    if study.task in ("design", "evaluate", "simulate"):
        solvers = {values.get("solver", study.options.get("solver")) for _, values in plan.cases}
        solver = "mesh" if "mesh" in solvers else "tensor"
        sbatch.call([sys.executable, "-m", "pide", "compile", "--solver", solver])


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
