"""The two exit problems of a rectangle."""

import math
from collections.abc import Sequence

import numpy as np

from pide.numerics import Array
from pide.solver.problem.clock import Steps
from pide.solver.problem.operator import Operator
from pide.solver.refinement.level import CHANCE, TIME
from pide.solver.tensor import free_path, tuning
from pide.solver.tensor.exit_axis import ExitAxis, apply
from pide.solver.tensor.product import Part, Product

TRUE, FREE = 0, 1


class JointEquations:
    """The mean time v until the first exit, and the covariance w of the two watched exits:

        −L v = 1,    −L w = Σₜ couplings[t] · (B₁[t] φ₁)(B₂[t] φ₂),    both 0 outside,

    where φ₁ and φ₂ are the ``axes``' own chances, and B their factors in the coupling terms.

    Arrays are [process, TIME or CHANCE, variant, variant, row, column], tilted like the axes. TIME
    gives v, and CHANCE gives w if there are two ``kinds``. With ``free``, the TRUE process is
    followed by the FREE one, which every jump kills: see `free_path`.
    """

    def __init__(
        self, operator: Operator, axes: Sequence[ExitAxis], kinds: int, free: bool
    ) -> None:
        self.operator = operator
        self.axes = first, second = axes
        self.kinds = kinds if len(operator.couplings) else 1
        self.free = free
        (a1, b1), (a2, b2) = self._matrices(first), self._matrices(second)
        generators = a1[:, :, :, None], a2[:, :, None]
        couplers = b1[:, :, :, None], b2[:, :, None]
        self.product = Product(operator, axes, generators, couplers, self._parts())
        self._start = first.start[:-2, None] * second.start[:-2]
        self._scales = first.scales[: self.kinds, :, None] * second.scales[: self.kinds, None, :]

        self._loads = np.empty((1 + free, self.kinds, *operator.variants, *self._start.shape))
        self._loads[TRUE, TIME] = first.ones[:, None, :, None] * second.ones[:, None]
        if self.kinds == 2:
            self._couplers = b1[TRUE, CHANCE], b2[TRUE, CHANCE]
            # B φ on each axis, as [variant, term, row].
            self._sources = [
                apply(couplers, axis.solutions[CHANCE][:, None])
                for couplers, axis in zip(self._couplers, axes, strict=True)
            ]
            weighted = self._sources[0].mT * operator.couplings
            self._loads[TRUE, CHANCE] = weighted[:, None] @ self._sources[1]
        if free:
            self._loads[FREE] = np.outer(*(axis.space.project(np.ones_like)[0] for axis in axes))

    def solve(
        self, tolerance: float, degree: int | None = None, guess: Array | None = None
    ) -> Array:
        """The solutions, in the axes' spaces or in their parts up to ``degree``."""
        if guess is None:
            return self.product.invert(self._loads, tolerance, degree=degree)
        residuals = self._loads - self.product(guess)
        return guess + self.product.invert(residuals, tolerance, degree=degree)

    def adjoints(self, tolerance: float) -> Array:
        """The weight of each equation in the value at the start."""
        shape = (1 + self.free, *self._scales.shape, *self._start.shape)
        return self.product.invert(np.broadcast_to(self._start, shape), tolerance, transposed=True)

    def at_start(self, solutions: Array, adjoints: Array) -> tuple[Array, Array]:
        """v and w there, and each equation's share in their correction; both for the TRUE process.

        The weighted residual corrects the value, so that its error is the product of the errors
        of ``solutions`` and ``adjoints`` (Giles and Süli, Acta Numerica 11). Those may be coarser,
        or belong to a mesh close by.
        """
        rows, columns = solutions.shape[-2:]
        shares = adjoints * (self._loads - self.product(solutions))
        values = (solutions * self._start[:rows, :columns]).sum(axis=(-2, -1))
        values += shares.sum(axis=(-2, -1))
        value, share = values[TRUE], shares[TRUE]
        if self.free:
            exact = free_path.lifetimes(self.operator, *self.axes)[: self.kinds]
            weights = self._corner_sources(solutions[TRUE])
            value = value + weights * (exact - values[FREE])
            share = share - weights[..., None, None] * shares[FREE]
        return value * self._scales, share * self._scales[..., None, None]

    def krylov_tolerance(self, error: float) -> float:
        """The residual at which `solve` and `adjoints` leave this relative error in `at_start`."""
        if any(process.jumps for process in self.operator.axes):
            factor = tuning.KRYLOV_FACTOR_JUMPS
        elif self._share_a_matrix:
            factor = tuning.KRYLOV_FACTOR_NARROW
        else:
            factor = tuning.KRYLOV_FACTOR_WIDE
        independence = 1 - abs(self.operator.coupling.correlation)
        factor /= independence if isinstance(self.operator.clock, Steps) else independence**1.5
        growth = sum(abs(axis.tilts[TIME]).max() * abs(axis.space.mesh).max() for axis in self.axes)
        factor *= max(math.exp(growth) / tuning.KRYLOV_FREE_GROWTH, 1)
        return min(math.sqrt(error / factor), tuning.LOOSEST_RESIDUAL)

    def dependence_on_chances(self, adjoints: Array, k: int) -> Array:
        """How w at the start depends on φₖ's unknowns, as [own variant, other variant, row]."""
        weights = self._scales[CHANCE, ..., None, None] * adjoints[TRUE, CHANCE]
        if k == 1:
            weights = weights.transpose(1, 0, 3, 2)
        # [own variant, other variant, term, own row]
        partners = (self._sources[1 - k] * self.operator.couplings[:, None]) @ weights.mT
        couplers = self._couplers[k]
        by_term_and_row = couplers.reshape(len(couplers), -1, couplers.shape[-1])
        return partners.reshape(*partners.shape[:2], -1) @ by_term_and_row

    @property
    def _share_a_matrix(self) -> bool:
        return len(self.axes[0].tilts) == 1

    def _matrices(self, axis: ExitAxis) -> tuple[Array, Array]:
        """An axis's generators and couplers, as [process, TIME or CHANCE, variant, ...]."""
        correlated, used = bool(self.operator.covariance), slice(self.kinds)
        generators = axis.generators[None, used]
        couplers = axis.couplers(correlated, axis.jumps)[None, used]
        if self.free:
            killing = free_path.killing(axis)
            generators = np.concatenate([generators, axis.with_local_terms(killing)[None, used]])
            couplers = np.concatenate([couplers, axis.couplers(correlated, killing)[None, used]])
        return generators, couplers

    def _parts(self) -> list[Part]:
        """On a wide interval only the tilted systems, those for w, may be diagonalised."""
        if self._share_a_matrix or not all(axis.space.continuous for axis in self.axes):
            return []
        narrow = all(np.ptp(axis.space.mesh) < tuning.DIAGONAL_WIDTH for axis in self.axes)
        return [(np.s_[:, kind : kind + 1], narrow or kind != TIME) for kind in range(self.kinds)]

    def _corner_sources(self, solutions: Array) -> Array:
        """The source at the corner that the jump-free path heads for, which sets the kink's size.

        It includes what common shocks bring: only they lead from that corner to the inside.
        """
        corner, landings = [], []
        for axis, couplers, size in zip(
            self.axes, self.product.couplers, solutions.shape[-2:], strict=True
        ):
            end = axis.space.mesh[[-1 if axis.upward else 0]]
            corner.append(axis.space.values(end)[0, :-2])
            landings.append(corner[-1] @ (couplers[TRUE] - couplers[FREE])[..., :size])
        shocks = (landings[0] @ solutions * landings[1]).sum(axis=-1) @ self.operator.couplings
        return shocks + corner[0] @ self._loads[TRUE] @ corner[1]
