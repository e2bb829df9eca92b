"""Working as one of several MPI ranks. MPI itself starts only when `world` is called."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from pide.errors import InputError, SolveError

if TYPE_CHECKING:
    from mpi4py import MPI

# Where MPICH, Open MPI and srun say how many tasks they have started.
_COUNTS = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS")
LAUNCHER_VARIABLES = (
    "PMI_",
    "PMIX_",
    "OMPI_COMM_",
    "OMPI_MCA_ess",
    "HYDRA_",
    "MPI_LOCAL",
    "SLURM_STEP",
)


def launched_tasks() -> int:
    counts = [name for name in _COUNTS if name in os.environ]
    # What is typed into the shell of srun --pty runs once, however many tasks that srun has.
    if counts == ["SLURM_STEP_NUM_TASKS"] and "SLURM_PTY_PORT" in os.environ and os.isatty(0):
        return 1
    return int(os.environ[counts[0]]) if counts else 1


def srun_option(vendor: str) -> str:
    """With which srun starts one world of this MPI. Open MPI 5 no longer speaks PMI-2."""
    return "--mpi=pmix" if "Open MPI" in vendor else "--mpi=pmi2"


def world() -> "MPI.Intracomm":
    """All the tasks that were launched together, which must have found each other."""
    from mpi4py import MPI

    if MPI.COMM_WORLD.size < launched_tasks():
        raise InputError(
            f"{launched_tasks()} tasks have started as separate MPI worlds; "
            f"launch them with srun {srun_option(MPI.get_vendor()[0])}, "
            "or with this environment's mpiexec"
        )
    return MPI.COMM_WORLD


def leave_launcher() -> None:
    """In a rank's child process: any MPI that starts here is a world of its own."""
    for name in [name for name in os.environ if name.startswith(LAUNCHER_VARIABLES)]:
        del os.environ[name]


@contextmanager
def together(comm: "MPI.Comm") -> Iterator[None]:
    """Raise any rank's error on every rank, so that none waits. The block must not communicate."""
    try:
        yield
    except Exception as error:
        own = isinstance(error, InputError | SolveError)
        shared = error if own else SolveError(f"rank {comm.rank} failed: {error!r}")
        first = next(filter(None, comm.allgather(shared)))
        if own:
            raise first from None
        raise
    for failure in filter(None, comm.allgather(None)):
        raise failure
