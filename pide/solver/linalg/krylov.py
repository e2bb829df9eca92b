"""GMRES from PETSc, for an operator that is a Python function."""

import threading
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from pide.errors import SolveError
from pide.numerics import Array
from pide.solver.linalg.petsc import PETSc

MAX_ITERATIONS = 2000
BASIS_BYTES = 160e6
_SMALL = 30_000  # up to this size, setting a solver up costs as much as running it

_lock = threading.Lock()  # PETSc is not thread-safe


class _Shell:
    apply: Callable[[Array, Array], None] | None = None

    def mult(self, _: PETSc.Mat, x: PETSc.Vec, y: PETSc.Vec) -> None:
        assert self.apply is not None
        self.apply(x.array_r, y.array_w)


class _Solver:
    """Its PETSc objects are serial and in no cycle, so they are freed as soon as it is dropped."""

    def __init__(self, size: int) -> None:
        self.shell = _Shell()
        matrix = PETSc.Mat().createPython((size, size), self.shell, PETSc.COMM_SELF)
        self.solution, self.load = matrix.createVecs()
        self.ksp = PETSc.KSP().create(PETSc.COMM_SELF)
        self.ksp.setOperators(matrix)
        self.ksp.setType(PETSc.KSP.Type.GMRES)
        self.ksp.setGMRESRestart(int(min(max(BASIS_BYTES / (8 * size), 20), 100)))
        self.ksp.getPC().setType(PETSc.PC.Type.NONE)


_kept_solver = lru_cache(maxsize=6)(_Solver)


def gmres(operator: Callable[[Array], Array], load: Array, tolerance: float) -> Array:
    """Solve operator(x) = load to an absolute residual. Complex entries count as pairs of reals."""

    def shaped(flat: Array) -> Array:
        return flat.view(load.dtype).reshape(load.shape)

    flat = load.ravel().view(float)
    with _lock:
        solver = (_kept_solver if flat.size <= _SMALL else _Solver)(flat.size)
        solver.shell.apply = lambda x, y: np.copyto(shaped(y), operator(shaped(x)))
        solver.load.array_w[:] = flat
        solver.ksp.setTolerances(rtol=0, atol=tolerance, max_it=MAX_ITERATIONS)
        try:
            solver.ksp.solve(solver.load, solver.solution)
        except PETSc.Error as error:
            _kept_solver.cache_clear()  # its vectors are left locked
            raise error.__cause__ or error from None  # such as an interrupt from the keyboard
        solver.shell.apply = None
        if solver.ksp.getConvergedReason() < 0:
            raise SolveError(f"GMRES did not converge in {solver.ksp.getIterationNumber()} steps")
        return shaped(solver.solution.array_r.copy())
