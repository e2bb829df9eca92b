"""Slurm's commands: what to give them, and how to read their answers."""

import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pide.errors import InputError, SolveError
from pide.numerics.ranks import LAUNCHER_VARIABLES, srun_option

# sbatch hands a job all of its own environment, in which these describe the job that it runs in.
_OF_THIS_JOB = ("SLURM_", "SLURMD_", "SRUN_", *LAUNCHER_VARIABLES)
_SETTINGS = ("SLURM_CONF", "SLURM_CLUSTERS", "SLURM_JWT", "SLURM_ACCOUNT", "PMIX_MCA_")
_VENDOR = (
    "import mpi4py; mpi4py.rc.initialize = False; from mpi4py import MPI; print(MPI.get_vendor())"
)


class QueueFullError(SolveError):
    """The user may not have so many jobs waiting or running. Each task of an array is one."""


class Job(NamedTuple):
    number: str
    cluster: str  # empty for the local one

    @classmethod
    def parse(cls, text: str) -> "Job":
        number, _, cluster = text.partition(";")
        return cls(number, cluster)

    def __str__(self) -> str:
        return f"{self.number};{self.cluster}".rstrip(";")


def on_cluster(name: str) -> list[str]:
    return [f"--clusters={name}"] if name else []


def is_flag(option: str, name: str, letter: str | None = None) -> bool:
    """Whether sbatch reads the option as this one. It takes the start of a name for the name."""
    if option.startswith("--"):
        given = re.split("[= ]", option[2:])[0]
        return len(given) >= 3 and name.startswith(given)
    return option[1:2] == letter


def call(command: Sequence[str]) -> str:
    try:
        done = subprocess.run(
            command,
            capture_output=True,
            errors="replace",
            stdin=subprocess.DEVNULL,
            env=_environment(),
            check=False,
        )
    except FileNotFoundError:
        raise InputError(f"{command[0]} was not found; is this a Slurm cluster?") from None
    if done.returncode:
        error = QueueFullError if _tells_of_full_queue(done.stderr) else SolveError
        raise error(f"{command[0]} failed: {' '.join(done.stderr.split())}")
    return done.stdout.strip()


def send(command: Sequence[str]) -> Job:
    """Run ``sbatch --parsable``, around whose answer a site may print notes of its own."""
    printed = call(command)
    found = re.findall(r"^\s*(\d+(?:;\S+)?)\s*$", printed, re.M)
    if not found:
        raise SolveError(f"sbatch gave no job number, so look in squeue. It said: {printed}")
    return Job.parse(found[-1])


def cancel(job: Job) -> None:
    call(["scancel", *on_cluster(job.cluster), job.number])


def states(jobs: Iterable[Job]) -> list[str]:
    """Of those of their tasks that are still in the queue."""
    numbers, found = defaultdict(set), []
    for job in jobs:
        numbers[job.cluster].add(job.number)
    for cluster, ours in numbers.items():
        # Asked for by number, a job that Slurm has forgotten would be an error.
        listing = ["squeue", *on_cluster(cluster), "--me", "--noheader", "--array"]
        rows = re.findall(r"^(\d+) (\S+)$", call([*listing, "--format=%F %T"]), re.M)
        found += [state for number, state in rows if number in ours]
    return found


def array_limit() -> int:
    config = call(["scontrol", "show", "config"])
    limits = re.findall(r"(?:^MaxArraySize\s*=\s*|max_array_tasks=)(\d+)", config, re.M)
    return min(map(int, limits), default=sys.maxsize)


def default_launcher() -> str:
    """What starts ranks of this environment's MPI, and ends them all if one dies."""
    asked = subprocess.run([sys.executable, "-c", _VENDOR], capture_output=True, text=True)
    return f"srun {srun_option(asked.stdout)} --kill-on-bad-exit"


def _environment() -> dict[str, str]:
    variables = dict(os.environ)
    variables.pop("SBATCH_ARRAY_INX", None)  # it would make an array of every job
    if "SLURM_JOB_ID" not in variables:
        return variables
    return {
        name: value
        for name, value in variables.items()
        if name.startswith(_SETTINGS) or not name.startswith(_OF_THIS_JOB)
    }


def _tells_of_full_queue(message: str) -> bool:
    """Slurm has one sentence for all accounting limits, and may name the limit before it."""
    if re.search("(Max|Grp)Submit", message):
        return True
    return "job submit limit" in message and not re.search("(QOS|Assoc)[A-Z]", message)
