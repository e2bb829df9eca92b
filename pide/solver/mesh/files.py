"""Read a plane mesh from a Gmsh or XDMF file, as points and straight cells."""

from pathlib import Path

from pide.errors import InputError
from pide.numerics import Array
from pide.solver.mesh.curved import straight_cells
from pide.solver.mesh.msh import read_msh
from pide.solver.mesh.msh_groups import read_msh_groups
from pide.solver.mesh.xdmf import read_xdmf

MAX_BYTES = 2_000_000_000

_READERS = {
    **dict.fromkeys((".msh", ".msh1", ".msh2", ".msh22", ".msh3", ".msh4", ".msh41"), read_msh),
    **dict.fromkeys((".xdmf", ".xmf"), read_xdmf),
}


def read_groups(path: Path) -> dict[str, Array]:
    """The segments[segment, end, axis] of each group of lines, in a file that `read_mesh` reads."""
    try:
        return read_msh_groups(path) if _READERS[path.suffix.lower()] is read_msh else {}
    except (ValueError, IndexError):  # the domain is of use without them
        return {}


def read_mesh(path: Path) -> tuple[Array, Array]:
    """The points [point, axis], and the cells [cell, corner], each as a walk round it."""
    if (reader := _READERS.get(path.suffix.lower())) is None:
        raise InputError("a mesh file's name must end in .msh (Gmsh) or .xdmf")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"the file is past the limit of {MAX_BYTES // 10**9} GB")
        if not path.stat().st_size:
            raise ValueError("the file is empty")
        points, blocks = reader(path)
        return points, straight_cells(blocks)
    except InputError:
        raise
    except OSError as error:
        raise InputError(error.strerror or f"not a readable mesh ({error})") from None
    except Exception as error:  # a damaged file can fail at any step
        cause = str(error).partition("\n")[0][:120]
        raise InputError(f"not a readable mesh ({cause})") from None
