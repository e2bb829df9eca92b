"""Solutions as DOLFINx functions, and as files for ParaView."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dolfinx import fem, io
from mpi4py import MPI

from pide.errors import InputError, about
from pide.numerics import Array
from pide.numerics.ranks import together
from pide.solver.mesh.domain import Mesh
from pide.writing import draft_folder, publish

_STALE = 20.0  # seconds, after which a turn is taken to be that of a killed process


def box_function(lines: list[Array], degree: int, at: Callable[[Array], Array]) -> fem.Function:
    """A function of the tensor solver, whole on this rank."""
    grid = Mesh.from_lines(lines, MPI.COMM_SELF).dolfinx
    function = fem.Function(space := fem.functionspace(grid, ("DG", degree)))
    points = space.tabulate_dof_coordinates()[space.dofmap.list, : len(lines)]
    # A node on a cell's side is read from just inside that cell.
    points += 1e-11 * (points.mean(axis=1, keepdims=True) - points)
    function.x.array[space.dofmap.list.ravel()] = at(points.reshape(-1, len(lines)).T)
    return function


def write(function: fem.Function, path: Path) -> None:
    comm = function.function_space.mesh.comm
    with together(comm):
        if path.suffix not in (".pvd", ".bp"):
            raise InputError(f"{path}: the name of a file for ParaView must end in .pvd or .bp")
        folder = draft_folder(path) if comm.rank == 0 else None
    folder = comm.bcast(folder)
    try:
        _write_draft(function, folder / path.name)
        comm.barrier()
        with together(comm):
            if comm.rank == 0:
                _require_whole(folder, path)
                with _in_turn(path):
                    publish(folder, path)
    finally:
        if comm.rank == 0:
            shutil.rmtree(folder)


@contextmanager
def _in_turn(path: Path) -> Iterator[None]:
    """Ranks that each write the same name take turns, since it is several files or a folder."""
    token, deadline = path.with_name(f".{path.name}.turn"), time.monotonic() + _STALE
    with about(path):
        while time.monotonic() < deadline:
            with suppress(FileExistsError):
                token.mkdir()  # which, unlike a lock, every file system offers
                break
            time.sleep(0.01)
    try:
        yield
    finally:
        with suppress(OSError):
            token.rmdir()


def _write_draft(function: fem.Function, path: Path) -> None:
    """A VTKFile writes once more when it is freed, which is by the time that this returns."""
    comm = function.function_space.mesh.comm
    if path.suffix == ".bp":
        with io.VTXWriter(comm, path, [function]) as writer:
            writer.write(0.0)
    else:
        with io.VTKFile(comm, path, "w") as file:
            file.write_function(function)


def _require_whole(folder: Path, path: Path) -> None:
    """DOLFINx does not report a VTK file that it could not finish."""
    for part in folder.iterdir() if path.suffix == ".pvd" else ():
        with part.open("rb") as file:
            file.seek(max(part.stat().st_size - 100, 0))
            if b"</VTKFile>" not in file.read():
                raise InputError(f"{path}: it could not be written whole; is the disk full?")
