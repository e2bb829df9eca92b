"""The reference cell's local matrices, from DOLFINx.

The element is hierarchical, so one assembly at the highest degree serves every degree, and every
cell of an interval is the reference cell scaled.
"""

import atexit
import fcntl
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

import pide.solver.linalg.petsc  # noqa: F401  (before DOLFINx starts PETSc its own way)

# isort: split
import basix
import basix.ufl
import numpy as np
import ufl
from dolfinx import fem, jit, mesh
from mpi4py import MPI

from pide.errors import about
from pide.numerics import Array
from pide.solver.tensor.tuning import MAX_DEGREE


@cache
def local_matrices() -> tuple[Array, Array]:
    """∫ψᵢψⱼ′ and ∫ψᵢ′ψⱼ′ on (0, 1), for the orthonormal Legendre polynomials ψ."""
    element = basix.ufl.element(
        "DG", "interval", MAX_DEGREE, lagrange_variant=basix.LagrangeVariant.legendre
    )
    space = fem.functionspace(mesh.create_unit_interval(MPI.COMM_SELF, 1), element)
    u, v = ufl.TrialFunction(space), ufl.TestFunction(space)
    with compiler_cache() as folder:
        forms = fem.form(
            [u.dx(0) * v * ufl.dx, u.dx(0) * v.dx(0) * ufl.dx], jit_options={"cache_dir": folder}
        )
    dofs = np.ix_(*2 * [space.dofmap.cell_dofs(0)])
    advection, stiffness = (fem.assemble_matrix(form).to_dense()[dofs] for form in forms)
    # Entries that vanish by orthogonality must be exact zeros, or thin cells magnify them.
    return np.where(abs(advection) > 1e-6, advection, 0), np.where(
        abs(stiffness) > 1e-6, stiffness, 0
    )


@contextmanager
def compiler_cache() -> Iterator[Path]:
    """A folder for compiled forms, held by one process at a time and cleared of killed compiles."""
    shared = Path(jit.get_options()["cache_dir"]) / "pide"
    if not shutil.which("gcc"):  # DOLFINx calls it by name, also in an environment not activated
        os.environ["PATH"] = f"{os.environ.get('PATH', os.defpath)}:{sys.prefix}/bin"
    with ExitStack() as held:
        folder = shared
        try:
            shared.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=shared).close()
            fcntl.flock(held.enter_context((shared / "lock").open("w")), fcntl.LOCK_EX)
        except OSError:  # the folder is read-only, or its file system has no locks
            folder = _private_copy(shared)
        for source in folder.glob("*.c"):
            if not source.with_suffix(".c.cached").exists():
                source.unlink()
        yield folder


@cache
def _private_copy(shared: Path) -> Path:
    """A folder that lasts as long as this process, with links to the finished forms."""
    with about(f"neither the cache {shared}, which XDG_CACHE_HOME moves, nor TMPDIR can be used"):
        folder = Path(tempfile.mkdtemp(prefix="pide-forms-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    with suppress(OSError):
        for mark in shared.glob("*.c.cached"):
            for part in shared.glob(mark.name.removesuffix("c.cached") + "*"):
                (folder / part.name).symlink_to(part.absolute())
    return folder
