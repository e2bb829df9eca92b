"""Linear systems on a tensor product, which are never formed as matrices."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pide.numerics import Array
from pide.solver.linalg.sylvester import Reduced, reduce_pair, solve_triangular

_BATCH_UNKNOWNS = 60_000  # smaller systems share one GMRES, whose overhead would dominate
_SINGLE_TOLERANCE = 5e-6  # in orthogonal bases, single precision reaches this with room to spare


@dataclass(frozen=True)
class KroneckerSystems:
    """X ↦ A₁X + XA₂ᵀ + step·A₁XA₂ᵀ + Σₜ couplings[t]·B₁[t] X B₂[t]ᵀ, for a batch of X.

    ``generators`` are the stacks A₁ and A₂, and ``couplers`` the stacks B₁ and B₂ with the term
    as their third last index. The stacks broadcast against the batch.
    """

    generators: tuple[Array, Array]
    couplers: tuple[Array, Array]
    couplings: Array
    step: float
    diffusive: bool  # then eigenvectors have a fair chance of being well conditioned

    def leading(self, rows: int, columns: int) -> "KroneckerSystems":
        """The systems on the first unknowns of each axis."""
        (a1, a2), (b1, b2) = self.generators, self.couplers
        return KroneckerSystems(
            (a1[..., :rows, :rows], a2[..., :columns, :columns]),
            (b1[..., :rows, :rows], b2[..., :columns, :columns]),
            self.couplings,
            self.step,
            self.diffusive,
        )

    def solve(self, loads: Array, tolerance: float, transposed: bool = False) -> Array:
        """Solve to a relative ``tolerance``, in a norm close to the energy norm."""
        first, second = (side.transposed() if transposed else side for side in self._reduced)
        b1, b2 = (b.mT if transposed else b for b in self.couplers)
        loads = first.left @ loads @ second.left.mT
        factors = []
        if len(self.couplings):
            # Stacked so that the sum over the terms takes just two products.
            b1 = first.left[..., None, :, :] @ b1 @ first.right[..., None, :, :]
            b2 = second.left[..., None, :, :] @ b2 @ second.right[..., None, :, :]
            b1 = (self.couplings[:, None, None] * b1).swapaxes(-2, -3)
            factors = [b.reshape(*b.shape[:-3], -1, b.shape[-1]) for b in (b1, b2.mT)]
        sums = first.diagonal[..., :, None] + second.diagonal[..., None, :]
        parts = [loads, sums, *factors, *([] if first.is_diagonal else [first.form, second.form])]
        single = first.orthogonal and second.orthogonal and tolerance > _SINGLE_TOLERANCE
        if loads.size <= _BATCH_UNKNOWNS:
            reduced = _solve_reduced(parts, len(factors), tolerance, single)
        else:
            batch, reduced = loads.shape[:-2], np.empty_like(loads)
            parts = [np.broadcast_to(part, batch + part.shape[-2:]) for part in parts]
            for index in np.ndindex(batch):
                reduced[index] = _solve_reduced(
                    [p[index] for p in parts], len(factors), tolerance / 2, single
                )
        return (first.right @ reduced @ second.right.mT).real

    @cached_property
    def _reduced(self) -> tuple[Reduced, ...]:
        if not self.step:
            return reduce_pair(*self.generators, self.diffusive)
        # A Cayley transform turns the walk's Stein equation into a Sylvester equation.
        g1, g2 = (np.linalg.inv(np.eye(a.shape[-1]) + self.step / 2 * a) for a in self.generators)
        sides = reduce_pair(g1 @ self.generators[0], g2 @ self.generators[1], self.diffusive)
        return tuple(
            Reduced(side.left @ g, side.form, side.right)
            for side, g in zip(sides, (g1, g2), strict=True)
        )


def _solve_reduced(parts: list[Array], factors: int, tolerance: float, single: bool) -> Array:
    """GMRES on the coupling terms, preconditioned by the exact inverse of the rest."""
    loads, sums, *rest = parts
    couplers, forms = rest[:factors], rest[factors:]
    energy = np.sqrt(abs(sums))
    to_energy, from_energy = energy / sums, 1 / energy

    def precondition(residual: Array) -> Array:
        if forms:
            return energy * solve_triangular(forms[0], forms[1], residual)
        return to_energy * residual

    solution = precondition(loads)
    if not couplers:
        return solution * from_energy
    kind = np.float32 if single else solution.dtype
    left, right, inward, to_energy = (
        part.astype(kind, copy=False) for part in (*couplers, from_energy, to_energy)
    )

    def coupling(x: Array) -> Array:
        return precondition((left @ (x * inward)).reshape(*x.shape[:-1], -1) @ right)

    # The coupling C has a spectrum about 0 inside the unit disc. Solving with 1 − C², and not
    # 1 + C, takes as many products but half the Krylov vectors.
    def squared(x: Array) -> Array:
        x = x.astype(kind, copy=False)
        return x - coupling(coupling(x))

    from pide.solver.linalg.krylov import gmres  # here, so that PETSc starts only when it is needed

    flat = solution.reshape(*solution.shape[:-2], 1, 1, -1)
    norms = np.sqrt(np.vecdot(flat, flat).real) + 1e-150
    half = gmres(squared, solution / norms, tolerance).astype(kind, copy=False)
    return (half - coupling(half)) * (norms * from_energy)
