"""One axis of a box, with the cells outside it that jumps can reach."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from pide.numerics import Array
from pide.solver.box.closed import closed_nodes, stiffness_between
from pide.solver.problem import Coordinate
from pide.solver.space import Space


class Line:
    """Matrices have a column for each unknown, each end, and each polynomial on an outer cell."""

    def __init__(self, space: Space, coordinate: Coordinate, outer: Array) -> None:
        self.space, self.coordinate, self.size = space, coordinate, space.size
        self.upward = bool(coordinate.drifts[0] > 0)
        self._whole = Space(np.union1d(space.mesh, outer), space.degree, continuous=False)
        self._outer_cells = ~np.isin(self._whole.mesh[:-1], space.mesh[:-1])
        self._outer = np.tile(self._outer_cells, space.degree + 1)
        self.mass = self._padded(space.mass)

    @cached_property
    def orthonormaliser(self) -> Array:
        """T with Tᵀ M T = I."""
        return lapack.dtrtri(lapack.dpotrf(self.mass[:, : self.size])[0])[0]

    @cached_property
    def jumps(self) -> Array:
        """[own measure or shock, row, column]."""
        if self.coordinate.jumps is None:
            return np.zeros((1, *self.mass.shape))
        from pide.solver.jump_matrix import jump_matrices, jump_rows

        if self.space.walk:
            return jump_matrices(self.space, self.coordinate, np.zeros((1, 1)))[0]
        own = jump_rows(self._whole, self.coordinate, np.flatnonzero(~self._outer_cells))
        rows = self.space.expansion[:, :-2].T @ own
        inner = rows[..., ~self._outer] @ self.space.expansion
        return np.concatenate([inner, rows[..., self._outer]], axis=-1)

    @cached_property
    def derivative(self) -> Array:
        return self._padded(self.space.derivative(self.upward))

    def generator(self, local: Callable[[Array], tuple[Array, Array]] | None) -> Array:
        """L, with the coordinate's own drift and diffusion unless ``local`` gives them."""
        if self.space.walk:
            return self.jumps[0]
        stiffness = self._padded(self.space.stiffness(self.upward))
        if local is None:
            drift, variance = self.coordinate.drifts[0], self.coordinate.volatility**2
            return drift * self.derivative - variance / 2 * stiffness + self.jumps[0]
        if not self.space.continuous and (closed := closed_nodes(self.space.mesh, local)).any():
            stiffness = self._padded(stiffness_between(self.space, closed, self.upward))
        [drifts], [[variances]] = local(self.space.points[None])
        matrix = self.jumps[0] - self.times(variances / 2, stiffness)
        for upward, part in ((True, drifts.clip(0)), (False, drifts.clip(None, 0))):
            matrix += self.times(part, self._padded(self.space.derivative(upward)))
        return matrix

    def times(self, factor: Array, matrix: Array) -> Array:
        """The operator ``matrix``, followed by a ``factor`` that is given at the space's points."""
        values = self.space.values(self.space.points)[:, :-2]
        return self.space.integrals(values.T * factor).T @ self.unweighed(matrix)

    def unweighed(self, integrals: Array) -> Array:
        """The coefficients of the functions that have these integrals against the basis."""
        return self.orthonormaliser @ (self.orthonormaliser.T @ integrals)

    def samples(self, skin: float) -> Array:
        """Points inside, just past the ends, and outside."""
        points = self._whole.points
        ends = self.space.mesh[[0, -1]] + np.array([-skin, skin])
        outer = points[np.resize(self._outer_cells, len(points))]
        return np.concatenate([self.space.points, ends, outer])

    def fitted(self, values: Array) -> Array:
        """[column, ...] from the values[point, ...] at the `samples`."""
        count, nodes = len(self.space.points) + 2, len(self._whole.points)
        spread = np.zeros((nodes, values[0].size))
        spread[np.resize(self._outer_cells, nodes)] = values[count:].reshape(-1, values[0].size)
        outer = self._whole.integrals(spread.T).T[self._outer].reshape(-1, *values.shape[1:])
        if values.ndim == 1:  # on an interval, no exterior lies beside the inside
            return np.concatenate([np.zeros(self.size), values[count - 2 : count], outer])
        return np.concatenate(
            [self._inner_fit() @ values[:count], values[count - 2 : count], outer]
        )

    def _inner_fit(self) -> Array:
        """From the values inside and at the ends to the unknowns, with each cell fitted alone.

        A continuous function takes the mean of the two sides at a node, and keeps the low moments.
        """
        space = self.space
        broken = Space(space.mesh, space.degree, continuous=False)
        moments = np.pad(broken.integrals(np.eye(len(space.points))).T, ((0, 0), (0, 2)))
        if not space.continuous:
            return moments
        sides = sum(broken.values(space.mesh[1:-1], upward)[:, :-2] for upward in (False, True))
        conditions = np.vstack([sides / 2, np.eye((space.degree - 1) * space.cells, broken.size)])
        moments[:, -2:] = -space.expansion[:, -2:]
        return np.linalg.solve(conditions @ space.expansion[:, :-2], conditions @ moments)

    def rows(self, x: Array) -> Array:
        """What reads a function at points of the interval. A walk is read only at its start."""
        if self.space.walk:
            return np.tile(self.space.start(self.upward), (len(x), 1))
        return self.space.values(x, self.upward)

    def by_cell(self, shares: Array) -> Array:
        """Spread each unknown's share over the cells on which its function lives."""
        support = (
            (self.space.expansion[:, :-2] != 0).reshape(-1, self.space.cells, self.size).any(axis=0)
        )
        return support / support.sum(axis=0) @ shares

    def _padded(self, matrix: Array) -> Array:
        return np.pad(matrix, ((0, 0), (0, int(self._outer.sum()))))
