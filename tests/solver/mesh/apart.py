"""Scripts whose ranks do different things, which test_apart runs under mpiexec."""

import gc
import json
import sys
from pathlib import Path

from mpi4py import MPI

import pide
from pide import Generator, Problem

WORLD, RANK = MPI.COMM_WORLD, MPI.COMM_WORLD.rank
BROWNIAN, CENTRE = Generator(sigma=1), (0.5, 0.5)


def square(comm=WORLD):
    corners = [[0, 0], [1, 0], [1, 1], [0, 1]]
    return pide.Mesh.from_arrays(corners, [[0, 1, 2], [0, 2, 3]], comm).refined().refined()


def keeping(room):
    kept, values = [], []
    for sigma in (1.0, 2.0, 3.0, 4.0):
        generator = Generator(sigma=sigma, jumps=pide.Exponential(1e-9, 0.3))
        u = pide.mean_exit_time(generator, room, CENTRE, adapt=False)
        values.append(u.value * sigma**2)
        if RANK == 0:
            kept.append(u)
    if RANK == 0:
        values += [float(u(*CENTRE)) * (k + 1) ** 2 for k, u in enumerate(kept)]
        kept.clear()
        gc.collect()
    return values


def reading(room):
    u, law = pide.mean_exit_time(BROWNIAN, room), pide.exit_time(BROWNIAN, room, CENTRE, 1e-3)
    for suffix in ("png", "pvd", "bp"):  # every rank, to one name
        (u.plot if suffix == "png" else u.write)(f"all.{suffix}")
    if RANK == 0:
        return None
    u.plot("last.png")
    u.write("last.pvd")
    law.plot("law.png")
    return {
        "u": float(u(*CENTRE)),
        "error": float(u.error(*CENTRE)),
        "function": u.function().x.array.max(),
        "survival": float(law.survival(0.2, tolerance=1e-6)),
        "text": f"{u} {law} {room}",
    }


def own_problems():
    """A rectangle is shared only on request, and a mesh among the ranks that it is given."""
    varying = Generator(sigma=lambda x, y: 1 + RANK + 0 * x)
    times = [pide.mean_exit_time(varying, pide.Rectangle((0, 1), (0, 1)), CENTRE)]
    times += [pide.mean_exit_time(varying, square(MPI.COMM_SELF), CENTRE) for _ in range(RANK)]
    return [u.value * (1 + RANK) ** 2 for u in times]


def failing(room):
    def broken(x, y):
        if RANK == 1:
            raise KeyError("no such row")
        return 1 + 0 * x

    box, messages = pide.Rectangle((0, 1), (0, 1)), []
    for attempt in (
        lambda: pide.solve(Problem(BROWNIAN, room, source=broken)),
        lambda: pide.solve(Problem(BROWNIAN, box, source=1, killing=broken), solver="mesh"),
        lambda: pide.mean_exit_time(Generator(sigma=broken), room),
        lambda: pide.mean_exit_time(Generator(sigma=1 + RANK), room),
        lambda: room.refined() if RANK else pide.mean_exit_time(BROWNIAN, room),
    ):
        try:
            attempt()
        except (KeyError, pide.InputError) as error:
            messages.append(str(error))
    return messages


if sys.argv[1] == "differ":
    room = square()
    found = [keeping(room), reading(room), own_problems(), failing(room)]
    Path(f"{RANK}.json").write_text(json.dumps(found))
elif sys.argv[1] == "raise early":
    if RANK == 1:
        pide.Interval(1, 0)
    square()
else:
    room = square()
    if RANK == 1 and sys.argv[1] == "raise":
        raise KeyError("no such row")
    if RANK == 0 and sys.argv[1] == "raise":
        WORLD.barrier()
    if RANK == 0:
        pide.mean_exit_time(BROWNIAN, room)
