"""One axis with the two exit problems that it solves alone."""

from functools import cached_property

import numpy as np

from pide.numerics import Array
from pide.solver.problem.process import Process
from pide.solver.refinement.level import CHANCE, TIME
from pide.solver.tensor.axis import Axis
from pide.solver.tensor.space import Space
from pide.solver.tensor.tuning import DEGREE_GAP


class ExitAxis(Axis):
    """L t = −1 with t = 0 outside, and L φ = 0 with φ = 1 beyond the watched end and else 0.

    Arrays are [TIME or CHANCE, variant, ...]. Each solution is e^{tilt·(x − watched end)} times
    its unknown. For φ the tilt is half of its growth, which keeps a tiny chance as accurate as a
    large one, and makes a diffusion's matrix symmetric. For t it is 0 unless ``shared``: then both
    have one matrix, and the matrices' first index has length 1.
    """

    def __init__(self, process: Process, space: Space, shared: bool) -> None:
        half = process.growths / 2
        super().__init__(process, space, half[None] if shared else np.array([0 * half, half]))
        self.watched = np.where(half > 0, space.mesh[-1], space.mesh[0])
        self.scales = np.exp(-self.tilts * self.watched)  # from an unknown at 0 to the value there
        self.start = space.start(self.upward)
        # The source 1, tilted and integrated against the basis.
        tilts, watched = self.tilts[TIME, :, None], self.watched[:, None]
        self.ones = space.project(lambda x: np.exp(tilts * (watched - x)))

    @cached_property
    def solutions(self) -> Array:
        """The unknowns, and then the two ends' values."""
        inner = apply(self._inverses, self._loads)
        inner += apply(self._inverses, self._residuals(inner))
        return np.concatenate([inner, self._ends], axis=-1)

    @cached_property
    def values(self) -> Array:
        """The mean time and the chance, from the start."""
        return self.scales * (self.solutions @ self.start)

    @cached_property
    def coarse(self) -> Array:
        """The unknowns of the solutions that are `DEGREE_GAP` degrees lower."""
        size = self.space.size_at(self.space.degree - DEGREE_GAP)
        matrices, loads = self.generators[..., :size, :size], self._loads[..., :size, None]
        return np.linalg.solve(matrices, loads)[..., 0]

    def changes(self, functionals: Array) -> Array:
        """Each unknown's part in how ``functionals`` change from the `coarse` solutions to these.

        That is the residual weighted by the adjoint. Both are [TIME or CHANCE, variant, any, row].
        """
        adjoints = self.adjoints(functionals)
        return adjoints * self._coarse_residuals[:, :, None]

    def adjoints(self, functionals: Array) -> Array:
        return functionals[..., : self.size] @ self._inverses

    def basis(self, kind: int, variant: int, x: Array) -> Array:
        """[point, column]: the functions that the unknowns multiply, with their scale."""
        scale = np.exp(self.tilts[kind, variant] * (x - self.watched[variant]))
        return self.space.values(x, self.upward) * scale[:, None]

    @cached_property
    def _ends(self) -> Array:
        ends = np.zeros((2, self.process.variants, 2))
        ends[CHANCE, :, 0] = self.tilts[CHANCE] <= 0
        ends[CHANCE, :, 1] = self.tilts[CHANCE] > 0
        return ends

    @cached_property
    def _loads(self) -> Array:
        loads = -apply(self.generators[..., -2:], self._ends)
        loads[TIME] = -self.ones
        return loads

    @cached_property
    def _inverses(self) -> Array:
        return np.linalg.inv(self.generators[..., :-2])

    @cached_property
    def _coarse_residuals(self) -> Array:
        return self._residuals(self.coarse)

    def _residuals(self, inner: Array) -> Array:
        return self._loads - apply(self.generators[..., : inner.shape[-1]], inner)


def apply(matrices: Array, vectors: Array) -> Array:
    return (matrices @ vectors[..., None])[..., 0]
