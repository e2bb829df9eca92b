"""q − L at one time, on the nodes of an interval or of a rectangle. The mass matrix is 1."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.linalg import lapack

from pide.errors import SolveError
from pide.numerics import Array
from pide.solver.evolution import tuning

type Solver = Callable[[Array], Array]


@dataclass(eq=False)
class Matrix:
    """``local`` − ``jumps``. On an interval the first is dense, and holds the jumps too. In the
    plane it is sparse; with the jumps' entries ``nearby``, its inverse preconditions GMRES."""

    local: Any
    jumps: Solver | None = None
    nearby: Any = None
    jump_rate: float = 0.0
    _key: tuple[float, bytes] | None = field(default=None, init=False)
    _inverse: Solver = field(init=False)

    def __call__(self, x: Array) -> Array:
        return self.local @ x - self.jumps(x) if self.jumps else self.local @ x

    def inverse(self, shift: float, free: Array | None) -> Solver:
        """Among the ``free`` unknowns. The last one is kept."""
        key = shift, b"" if free is None else free.tobytes()
        if key != self._key:
            factorised = _dense if isinstance(self.local, np.ndarray) else _sparse
            matrix = self.local if self.nearby is None else self.local - self.nearby
            matrix = matrix if free is None else matrix[free][:, free]
            self._key, self._inverse = key, factorised(matrix, shift)
        return self._inverse


@dataclass(frozen=True, eq=False)
class BoxFrame:
    """A `Frame`. GMRES may leave a ``tolerance`` of each value plus the ``unit``."""

    matrix: Matrix
    load: Array
    obstacle: Array | None
    tolerance: float
    unit: float

    @property
    def splits(self) -> bool:
        return not isinstance(self.matrix.local, np.ndarray)

    def __call__(self, x: Array) -> Array:
        return self.matrix(x)

    def weigh(self, x: Array) -> Array:
        return x

    def invert(self, load: Array, shift: float, guess: Array, held: Array | None = None) -> Array:
        if held is None and not self.matrix.jumps:
            return self.matrix.inverse(shift, None)(load)
        free = None if held is None else np.flatnonzero(~held)
        chosen = slice(None) if free is None else free
        solution, residual = guess.copy(), (load - shift * guess - self.matrix(guess))[chosen]
        if len(residual):
            change = self.matrix.inverse(shift, free)(residual)
            if self.matrix.jumps:
                change = self._with_jumps(change, shift, free, abs(guess[chosen] + change))
            solution[chosen] += change
        return solution

    def improve(self, load: Array, shift: float, guess: Array) -> Array:
        if not self.matrix.jumps or self.matrix.jump_rate > tuning.FEW_JUMPS * shift:
            return self.invert(load, shift, guess)
        return guess + self.matrix.inverse(shift, None)(load - shift * guess - self.matrix(guess))

    def _with_jumps(self, change: Array, shift: float, free: Array | None, sizes: Array) -> Array:
        from pide.solver.linalg.krylov import gmres  # here, so that PETSc starts only if needed

        inverse, sizes = self.matrix.inverse(shift, free), sizes + self.unit
        whole, chosen = np.zeros(len(self.load)), slice(None) if free is None else free

        def preconditioned(x: Array) -> Array:
            whole[chosen] = x * sizes
            return inverse((self.matrix(whole) + shift * whole)[chosen]) / sizes

        return sizes * gmres(preconditioned, change / sizes, self.tolerance * len(sizes) ** 0.5)


def _dense(matrix: Array, shift: float) -> Solver:
    shifted = matrix.copy()
    shifted.ravel()[:: len(matrix) + 1] += shift
    # The transpose is in LAPACK's order, and its pivots do not mind the rows' unequal scales.
    factors, pivots, failure = lapack.dgetrf(shifted.T, overwrite_a=True)
    if failure:
        raise _singular()
    return lambda load: lapack.dgetrs(factors, pivots, load, trans=1)[0]


def _sparse(matrix: Any, shift: float) -> Solver:
    from scipy import sparse
    from scipy.sparse.linalg import splu

    shifted = (matrix + shift * sparse.eye_array(matrix.shape[0])).tocsr()
    try:
        factors = splu(
            shifted.T, "MMD_AT_PLUS_A", diag_pivot_thresh=0.01, options={"SymmetricMode": True}
        )
    except RuntimeError:
        raise _singular() from None
    return lambda load: factors.solve(load, "T")


def _singular() -> SolveError:
    return SolveError("the problem has no single solution: from somewhere the process never leaves")
