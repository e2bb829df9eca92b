"""Working as one of several MPI ranks. MPI itself starts only when `world` is called."""

import os
import pickle
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import TracebackType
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

_LAST_WORDS = 0.3  # seconds, for the launcher to pass on what a failed rank has printed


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
    """Raise the first rank's error on every rank, so that none waits, and all take one `except`.

    The block must not communicate.
    """
    try:
        yield
    except Exception as error:
        if comm.size == 1:
            raise
        errors = comm.allgather(_portable(error, comm.rank))
        first = next(other for other in errors if other is not None)
        if repr(first) == repr(error):
            raise
        raise first from error
    for other in comm.allgather(None):
        if other is not None:
            raise other


def abort_on_uncaught_errors() -> None:
    """From now on, an exception that ends this rank ends the others, which may be waiting."""
    show = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        show(kind, error, trace)
        mpi = sys.modules.get("mpi4py.MPI")
        if mpi and mpi.Is_initialized() and not mpi.Is_finalized() and mpi.COMM_WORLD.size > 1:
            # Now, since the usual way out passes through PETSc's end, which waits for every rank.
            with suppress(OSError, ValueError):
                sys.stderr.flush()
                sys.stdout.flush()
            time.sleep(_LAST_WORDS)
            mpi.COMM_WORLD.Abort(1)

    sys.excepthook = hook


def _portable(error: Exception, rank: int) -> Exception:
    """The error itself, if it can be sent to another rank."""
    try:
        return pickle.loads(pickle.dumps(error))
    except Exception:
        return SolveError(f"rank {rank} failed: {error!r}")
