"""The Galerkin matrices of one process on one axis."""

from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from pide.numerics import Array
from pide.solver.problem.process import Process
from pide.solver.tensor.outer import OuterCells
from pide.solver.tensor.space import Space

UNTILTED = np.zeros((1, 1))


class Axis:
    """The matrices ∫ψᵢ A ψⱼ of a ``process`` on a ``space``, as [kind, variant, row, column].

    With tilts[kind, variant], an unknown is the solution divided by e^{tilt·x}, so A becomes
    e^{−tilt·x} A e^{tilt·x}: a derivative gains the tilt, and a jump by y the factor e^{tilt·y}.

    There is a column for each unknown, for each end, and for each polynomial on the ``outer``
    cells. With no such cells, the data beyond an end are taken to be constant.
    """

    def __init__(
        self,
        process: Process,
        space: Space,
        tilts: Array = UNTILTED,
        outer: OuterCells | None = None,
    ) -> None:
        self.process = process
        self.space = space
        self.size = space.size
        self.tilts = tilts
        self.outer = outer
        self.upward = bool(process.drifts.sum() > 0)
        self.mass = self.padded(space.mass)

    @cached_property
    def generators(self) -> Array:
        """L."""
        return self.with_local_terms(self.jumps)

    @cached_property
    def jumps(self) -> Array | None:
        """The jump operators, as [kind, variant, own measure or shock, row, column]."""
        if self.process.jumps is None:
            return None
        from pide.solver.tensor.jump_matrix import jump_matrices  # Numba is slow to start

        if self.outer:
            return self.outer.jump_matrices(self.process)[None, None]
        matrices = jump_matrices(self.space, self.process, self.tilts)
        return matrices.reshape(*self.tilts.shape, -1, *matrices.shape[2:])

    @cached_property
    def derivatives(self) -> Array:
        """∂."""
        return self._derivative + self.tilts[..., None, None] * self.mass

    @cached_property
    def stiffness(self) -> Array:
        """−∂², with no tilt."""
        return self.padded(self.space.stiffness(self.upward))

    def with_local_terms(self, jumps: Array | None) -> Array:
        """L, if these are the jump operators."""
        moves = self.process.volatility or self.process.drifts.any() or self.process.compensated
        if not moves and jumps is not None:
            return jumps[:, :, 0]
        generators = self.process.drifts[:, None, None] * self.derivatives
        if self.process.volatility:
            tilts = self.tilts[..., None, None]
            second = tilts * (self._derivative + self.derivatives) - self.stiffness
            generators += self.process.volatility**2 / 2 * second
        if jumps is not None:
            generators += jumps[:, :, 0]
        if self.space.reflecting:
            generators += self.pushes(np.outer(self.process.drifts, [1, 1]))
        return generators

    def pushes(self, drifts: Array) -> Array:
        """What holds u′ = 0 at the reflecting ends, given the drifts[..., end] there.

        A diffusion's weak form does that by itself. Drift towards an end, and jumps of infinite
        variation, cross it too. They get the term of the diffusion that they amount to on the
        finest scale of the end's cell.
        """
        space, total = self.space, np.zeros((*drifts.shape[:-1], *self.mass.shape))
        for end in space.reflecting:
            length = space.widths[-end] / (space.degree + 1) ** 2
            strengths = length * np.maximum(drifts[..., end] if end else -drifts[..., end], 0)
            if self.process.compensated:
                strengths = strengths + length**2 * self.process.crossing_rate(length)
            total += strengths[..., None, None] * self.padded(space.push(end))
        return total

    def couplers(self, correlated: bool, jumps: Array | None) -> Array:
        """This axis's factor in each product of L, as [kind, variant, term, row, column].

        They are ∂ if the noises are ``correlated``, and then the shocks among the ``jumps``.
        """
        factors = []
        if correlated:
            factors.append(self.derivatives[:, :, None])
        if jumps is not None:
            factors.append(jumps[:, :, 1:])
        if not factors:
            return np.empty((*self.tilts.shape, 0, *self.mass.shape))
        return factors[0] if len(factors) == 1 else np.concatenate(factors, axis=2)

    def rows(self, x: Array) -> Array:
        """[point, column]: what reads a function there. A walk is read only at its start."""
        if self.space.first_states:
            return np.tile(self.space.start(self.upward), (len(x), 1))
        return self.space.values(x, self.upward)

    @cached_property
    def orthonormaliser(self) -> Array:
        """T with Tᵀ M T = I."""
        return lapack.dtrtri(lapack.dpotrf(self.mass[:, : self.size])[0])[0]

    def unweighed(self, integrals: Array) -> Array:
        """The coefficients of the functions that have these integrals against the basis."""
        return self.orthonormaliser @ (self.orthonormaliser.T @ integrals)

    def padded(self, matrix: Array) -> Array:
        """A local operator, which does not reach the outer cells."""
        if self.outer is None:
            return matrix
        return np.pad(matrix, ((0, 0), (0, self.outer.size)))

    @cached_property
    def _derivative(self) -> Array:
        return self.padded(self.space.derivative(self.upward))
