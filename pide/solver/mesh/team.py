"""The ranks that share a mesh, and the check that they all make the same call.

A rank that is elsewhere would leave the others waiting for ever. So each shared call opens with
`meet`, and a rank whose program has ended keeps coming to meetings to say so.
"""

import atexit
import sys
import time

import numpy as np
from mpi4py import MPI

from pide.errors import InputError
from pide.numerics import Array

PATIENCE = 30.0  # seconds, after which a rank says that it waits for the others' first call
_ENDED = "has ended"
_ADVICE = "every rank must make this call alike, or else use a Mesh with comm=MPI.COMM_SELF"

_teams: dict[tuple[int, ...], MPI.Comm] = {}


def team(comm: MPI.Comm) -> MPI.Comm:
    """pide's own communicator of the same ranks. It is never freed, as PETSc's garbage needs."""
    if comm.size == 1:
        return MPI.COMM_SELF
    group = comm.Get_group()
    members = tuple(group.Translate_ranks())
    group.Free()
    if members not in _teams:
        _teams[members] = _duplicate(comm)
        if members == tuple(range(MPI.COMM_WORLD.size)):
            atexit.register(_stay_until_all_end, _teams[members])
    return _teams[members]


def meet(comm: MPI.Comm, action: str) -> MPI.Comm:
    """The `team`, once each of its ranks has come to do this, such as "reads a mesh"."""
    ours = team(comm)
    actions = ours.allgather(action)
    for rank, other in enumerate(actions):
        if other != actions[0]:
            raise InputError(f"rank 0 {actions[0]} while rank {rank} {other}; {_ADVICE}")
    return ours


def require_alike(comm: MPI.Comm, numbers: Array) -> None:
    """Refuse to solve a mixture of the ranks' different problems."""
    first, *others = comm.allgather(numbers)
    for rank, other in enumerate(others, 1):
        if other.shape != first.shape or not np.allclose(other, first, rtol=1e-9, atol=0):
            raise InputError(f"ranks 0 and {rank} were given different problems; {_ADVICE}")


def total(comm: MPI.Comm, values: Array) -> Array:
    """The sum over the ranks."""
    summed = np.array(values)
    comm.Allreduce(MPI.IN_PLACE, summed)
    return summed


def _duplicate(comm: MPI.Comm) -> MPI.Comm:
    copy, request = comm.Idup()
    deadline = time.monotonic() + PATIENCE
    while not request.Test():
        if time.monotonic() > deadline:
            print(f"pide: rank {comm.rank} is waiting for the others; {_ADVICE}", file=sys.stderr)
            request.Wait()
        time.sleep(1e-4)
    return copy


def _stay_until_all_end(comm: MPI.Comm) -> None:
    if MPI.Is_finalized():
        return
    while set(comm.allgather(_ENDED)) != {_ENDED}:
        pass
