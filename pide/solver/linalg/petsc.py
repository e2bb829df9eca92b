"""PETSc, started without its signal handlers, which turn a closed pipe into a crash."""

import petsc4py
from mpi4py import MPI

petsc4py.init(["pide", "-no_signal_handler"], comm=MPI.COMM_WORLD)

from petsc4py import PETSc  # noqa: E402

__all__ = ["PETSc", "free_dropped"]


def free_dropped(comm: MPI.Comm) -> None:
    """Destroy the objects of ``comm`` that every rank has dropped. Every rank must call this.

    Destroying one takes all of its ranks, so petsc4py only sets it aside when a rank drops it.
    """
    if comm.size > 1:
        PETSc.garbage_cleanup(comm)
        PETSc.garbage_cleanup(comm)  # what a matrix of type Python held has only now been dropped
