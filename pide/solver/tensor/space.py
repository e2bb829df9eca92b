"""Finite-element spaces on an interval, in an orthonormal basis ordered by degree."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property, lru_cache

import numpy as np
from numpy.polynomial import legendre
from scipy.linalg import lapack
from scipy.special import legendre_p_all

from pide.numerics import Array


class Space:
    """Polynomials of ``degree`` on each cell of ``mesh``.

    A ``continuous`` space vanishes at both ends. A discontinuous one may step between cells and at
    the ends, which suits operators with little or no diffusion. A walk has one more unknown, its
    first, for the ``first_states`` of its clock: the state before the first step.

    The mass matrix is the identity, and a lower degree is a leading block of every matrix. Each
    matrix has two more columns, which act on the value 1 at the lower and at the upper end.

    A ``local`` space keeps its hats and bubbles as they are. Its mass matrix is no identity, but
    rounding in one cell then stays out of the others.

    An end that ``reflects`` has no data: beyond it a function keeps its value at the end. In a
    continuous space that value is one more unknown, and these come first. A walk that passes its
    lower end is in its first state again.
    """

    def __init__(
        self,
        mesh: Array,
        degree: int,
        continuous: bool,
        first_states: int = 0,
        local: bool = False,
        reflects: Sequence[bool] = (False, False),
    ) -> None:
        self.mesh, self.degree, self.continuous = mesh, degree, continuous
        self.first_states, self.local = first_states, local
        self.reflecting = [end for end in (0, 1) if reflects[end]]
        self.widths = mesh[1:] - mesh[:-1]
        self.cells = len(self.widths)
        self.size = self.size_at(degree)
        self._roots = np.sqrt(self.widths)
        # Each basis function, and then each end's hat, in the cells' own Legendre polynomials.
        self._basis = self._continuous_basis(local) if continuous else None

    def size_at(self, degree: int) -> int:
        if self.continuous:
            return self.cells * degree - 1 + len(self.reflecting)
        return self.cells * (degree + 1) + self.first_states

    @property
    def expansion(self) -> Array:
        """Each column's function in the cells' own polynomials."""
        return self.mass if self._basis is None else self._basis

    def restrict(self, matrices: Array) -> Array:
        """Matrices on the cells' own polynomials, as matrices on this space."""
        if self._basis is None:
            return self._closed(matrices)
        right = matrices[..., :-2] @ self._basis
        right += matrices[..., -2:] @ self.beyond
        return self._basis[:, :-2].T @ right

    @cached_property
    def beyond(self) -> Array:
        """[end, column]: each function's value beyond the ends."""
        rows = np.eye(2, self.size + 2, self.size)
        for place, end in enumerate(self.reflecting):
            if self.continuous or (self.first_states and end == 0):
                rows[end] = np.eye(1, self.size + 2, place)
            else:
                rows[end] = self.values(self.mesh[[-end]])[0]
        return rows

    @cached_property
    def mass(self) -> Array:
        if self._basis is None:
            return np.eye(self.size, self.size + 2)
        return self._basis[:, :-2].T @ self._basis

    def derivative(self, upward: bool) -> Array:
        """∫ψᵢψⱼ′. A discontinuous space takes the upwind flux, from where the drift heads."""
        inner = self._local(_local_matrices()[0], 1 / self.widths)
        if self.continuous:
            return inner
        below, above = self._traces
        return inner + (below if upward else above)[:, :-2].T @ (above - below)

    def push(self, end: int) -> Array:
        """ψᵢ·∂ψⱼ at a reflecting end, with the derivative taken inwards."""
        cell, k = -end % self.cells, np.arange(self.degree + 1)
        slopes = np.zeros((self.degree + 1, self.cells))
        slopes[:, cell] = -k * (k + 1) * _end_values(self.degree)[end] / self.widths[cell] ** 1.5
        return np.outer(self.beyond[end, :-2], slopes.ravel() @ self.expansion)

    def stiffness(self, upward: bool) -> Array:
        """∫ψᵢ′ψⱼ′. A discontinuous space ties its cells to each other and to the ends weakly.

        That is the local discontinuous Galerkin method of Cockburn and Shu. It stays right when the
        diffusion is too weak for the mesh to resolve its layers, and vanishes with it.
        """
        if self.continuous:
            return self._local(_local_matrices()[1], self.widths**-2)
        below, above = self._traces
        steps, behind = above - below, 0 if upward else -1
        last_step = np.outer((above if upward else below)[behind, :-2], steps[behind])
        gradient = self.derivative(upward) + last_step
        narrowest = np.minimum(np.append(self.widths, np.inf), np.append(np.inf, self.widths))
        penalties = (self.degree + 1) ** 2 / narrowest
        return gradient[:, :-2].T @ gradient + steps[:, :-2].T * penalties @ steps

    @cached_property
    def _traces(self) -> Array:
        """[from below or from above, node, column]: the values on the two sides of each node."""
        traces, cell = np.zeros((2, self.cells + 1, self.size + 2)), np.arange(self.cells)
        columns = cell + self.cells * np.arange(self.degree + 1)[:, None]
        lower, upper = _end_values(self.degree)[:, :, None] / self._roots
        traces[0, cell + 1, columns], traces[1, cell, columns] = upper, lower
        traces[0, 0], traces[1, -1] = self.beyond
        return traces

    def _closed(self, matrices: Array) -> Array:
        """With the columns of the reflecting ends moved to the unknowns."""
        if not self.reflecting:
            return matrices
        closed = matrices[..., -2:] @ self.beyond
        closed[..., :-2] += matrices[..., :-2]
        return closed

    @property
    def points(self) -> Array:
        """Where `project` samples a function: at the start of a walk, and then [node, cell]."""
        points = self.mesh[:-1] + _quadrature(self.degree)[0][:, None] * self.widths
        return np.append(0.0, points) if self.first_states else points.ravel()

    def project(self, functions: Callable[[Array], Array]) -> Array:
        """∫ψᵢf as [function, i], for smooth functions that map points to [function, point]."""
        return self.integrals(np.atleast_2d(functions(self.points)))

    def integrals(self, values: Array) -> Array:
        """∫ψᵢf as [function, i], from values[function, point] at `points`."""
        first, weights = self.first_states, _quadrature(self.degree)[1]
        by_cell = values[:, first:].reshape(len(values), weights.shape[1], self.cells)
        integrals = (weights @ by_cell * self._roots).reshape(
            len(values), self.cells * len(weights)
        )
        if self._basis is not None:
            return integrals @ self._basis[:, :-2]
        return np.hstack([values[:, :first], integrals]) if first else integrals

    def values(self, x: Array, upward: bool = True) -> Array:
        """Each column's function at points of the interval; on a node, the value above or below."""
        cell = np.searchsorted(self.mesh[1:-1], x, side="right" if upward else "left")
        local = 2 * (x - self.mesh[cell]) / self.widths[cell] - 1
        own = legendre_p_all(self.degree, local)[0].T * _end_values(self.degree)[1]
        rows: Array = np.zeros((len(x), self.degree + 1, self.cells))
        rows[np.arange(len(x)), :, cell] = own / self._roots[cell, None]
        rows = rows.reshape(len(x), (self.degree + 1) * self.cells)
        if self._basis is not None:
            return rows @ self._basis
        return np.pad(rows, ((0, 0), (self.first_states, 2)))

    def by_cell(self, parts: Array) -> Array:
        """Each unknown's part, spread in squares over the cells on which its function lives."""
        support = self.support
        return np.sqrt(support / support.sum(axis=0) @ parts**2)

    @cached_property
    def support(self) -> Array:
        """[cell, unknown]: whether its function lives there. A first state counts to the first."""
        nonzero = self.expansion[self.first_states :, :-2] != 0
        support = nonzero.reshape(-1, self.cells, self.size).any(axis=0)
        support[0, : self.first_states] = True
        return support

    def start(self, upward: bool) -> Array:
        """The row that reads a function's value at the start, 0, which is a node if it moves."""
        if self.first_states:
            return np.eye(1, self.size + 2)[0]
        if self._basis is None:
            return self.values(np.zeros(1), upward)[0]
        cell = np.searchsorted(self.mesh, 0.0)
        return _end_values(self.degree)[0] / self._roots[cell] @ self._basis[cell :: self.cells]

    def _local(self, reference: Array, scales: Array) -> Array:
        count = self.degree + 1
        if self._basis is None:
            return np.pad(np.kron(reference[:count, :count], np.diag(scales)), ((0, 0), (0, 2)))
        by_degree = reference[:count, :count] @ self._basis.reshape(count, -1)
        scaled = by_degree.reshape(count, self.cells, -1) * scales[:, None]
        return self._basis[:, :-2].T @ scaled.reshape(count * self.cells, -1)

    def _continuous_basis(self, local: bool) -> Array:
        basis = _hats_and_bubbles(self.cells, self.degree) * self._roots[:, None]
        basis = basis.reshape(self.cells * (self.degree + 1), -1)
        if self.reflecting:
            basis = np.hstack([basis[:, -2:][:, self.reflecting], basis])
        if local:
            return basis
        inner = basis[:, :-2]
        factor, _ = lapack.dpotrf(inner.T @ inner)
        basis[:, :-2] = inner @ lapack.dtrtri(factor)[0]
        return basis


@cache
def _end_values(degree: int) -> Array:
    """The orthonormal Legendre polynomials of (0, 1), at 0 and at 1."""
    k = np.arange(degree + 1)
    return np.sqrt(2 * k + 1) * np.array([(-1.0) ** k, 1.0**k])


@cache
def _quadrature(degree: int) -> tuple[Array, Array]:
    """Gauss points of (0, 1), and weights [k, point] that include each orthonormal polynomial."""
    nodes, weights = legendre.leggauss(degree + 5)
    polynomials = legendre.legvander(nodes, degree) * _end_values(degree)[1]
    return (1 + nodes) / 2, polynomials.T * weights / 2


@lru_cache(maxsize=16)
def _hats_and_bubbles(cells: int, degree: int) -> Array:
    """[Legendre degree, cell, function]: inner hats, bubbles by degree, and the ends' hats."""
    size, cell = cells * degree - 1, np.arange(cells)
    basis = np.zeros((degree + 1, cells, size + 2))
    hats = np.concatenate([[size], np.arange(cells - 1), [size + 1]])
    basis[:2, cell, hats[:-1]] = [[0.5], [-0.5]]
    basis[:2, cell, hats[1:]] = 0.5
    for k in range(2, degree + 1):
        bubbles = (k - 1) * cells - 1 + cell
        basis[k, cell, bubbles], basis[k - 2, cell, bubbles] = 1, -1
    return basis / _end_values(degree)[1][:, None, None]


def _local_matrices() -> tuple[Array, Array]:
    # Imported here: a random walk has no derivatives, and so needs no DOLFINx.
    from pide.solver.tensor.element import local_matrices

    return local_matrices()
