"""The exact inverse of A X + X Bᵀ, in bases that make A and B diagonal or triangular."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import schur

from pide.numerics import Array

MAX_CONDITION = 1e5


@dataclass(frozen=True)
class Reduced:
    """``form`` = left · A · right, for a stack of matrices A."""

    left: Array
    form: Array  # eigenvalues, or real Schur forms
    right: Array
    orthogonal: bool = False  # whether A is symmetric, so that ``left`` is ``right`` transposed

    @property
    def is_diagonal(self) -> bool:
        return self.form.ndim < self.left.ndim

    @property
    def diagonal(self) -> Array:
        return self.form if self.is_diagonal else np.diagonal(self.form, axis1=-2, axis2=-1)

    def transposed(self) -> "Reduced":
        if self.is_diagonal:
            return Reduced(self.right.mT, self.form, self.left.mT, self.orthogonal)
        # Numbering the unknowns backwards keeps a transposed form upper triangular.
        return Reduced(
            self.right.mT[..., ::-1, :].copy(),
            self.form.mT[..., ::-1, ::-1].copy(),
            self.left.mT[..., ::-1].copy(),
        )


def reduce_pair(first: Array, second: Array, try_diagonal: bool) -> tuple[Reduced, Reduced]:
    """Diagonalise two stacks if that is safe, or else take their Schur forms."""
    if try_diagonal and (one := _diagonalised(first)) and (other := _diagonalised(second)):
        return one, other
    return _triangularised(first), _triangularised(second)


def solve_triangular(first: Array, second: Array, loads: Array) -> Array:
    """Solve A X + X Bᵀ = load for stacks of Schur forms that broadcast against the loads."""
    from pide.solver.linalg.substitution import substitute  # here, as Numba is slow to start

    batch, stacks = loads.shape[:-2], []
    for forms in (first, second):
        flat = np.ascontiguousarray(forms.reshape(-1, *forms.shape[-2:]))
        which = np.zeros(batch, int) + np.arange(len(flat)).reshape(forms.shape[:-2])
        stacks += [flat, which.ravel()]
    solution = np.array(loads, order="C")
    substitute(*stacks, solution.reshape(-1, *loads.shape[-2:]))
    return solution


def _distinct(stack: Array) -> tuple[Array, Array, bool]:
    """The stack without repeats of the matrix just before, where to find each in that, and
    whether all are symmetric."""
    flat = stack.reshape(-1, *stack.shape[-2:])
    # Entries are compared on the scale of their row and column, as thin cells make some huge.
    scale = (abs(flat.diagonal(axis1=1, axis2=2)) + 1e-300) ** -0.5
    scaled = flat * scale[:, :, None] * scale[:, None, :]
    new = np.ones(len(flat), bool)
    new[1:] = abs(scaled[1:] - scaled[:-1]).max(axis=(1, 2)) > 1e-9
    return (
        flat[new],
        (new.cumsum() - 1).reshape(stack.shape[:-2]),
        abs(scaled - scaled.mT).max() < 1e-9,
    )


def _diagonalised(stack: Array) -> Reduced | None:
    matrices, where, symmetric = _distinct(stack)
    if symmetric:
        values, right = np.linalg.eigh(matrices)
        right = right[where]
        return Reduced(right.mT, values[where], right, orthogonal=True)
    values, right = np.linalg.eig(matrices)
    if not values.imag.any():
        values, right = values.real, right.real
    try:
        left = np.linalg.inv(right)
    except np.linalg.LinAlgError:
        return None
    if not abs(left).max() < MAX_CONDITION:
        return None
    return Reduced(left[where], values[where], right[where])


def _triangularised(stack: Array) -> Reduced:
    matrices, where, _ = _distinct(stack)
    forms, right = map(
        np.array, zip(*(schur(m, check_finite=False) for m in matrices), strict=True)
    )
    return Reduced(right[where].mT, forms[where], right[where])
