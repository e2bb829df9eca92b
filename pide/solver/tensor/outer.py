"""The cells beyond the ends of an axis, on which polynomials stand for the exterior's data."""

import numpy as np

from pide.numerics import Array
from pide.solver.problem.process import Process
from pide.solver.tensor.space import Space


class OuterCells:
    """The cells between the ends of a ``space`` and the ``nodes`` outside it."""

    def __init__(self, space: Space, nodes: Array) -> None:
        self._space = space
        self._whole = Space(np.union1d(space.mesh, nodes), space.degree, continuous=False)
        self._is_outer_cell = ~np.isin(self._whole.mesh[:-1], space.mesh[:-1])
        self._is_outer = np.tile(self._is_outer_cell, space.degree + 1)
        self.size = int(self._is_outer.sum())

    def jump_matrices(self, process: Process) -> Array:
        """[own measure or shock, row, column], with the columns of an `Axis`."""
        from pide.solver.tensor.jump_matrix import jump_rows, past_end

        expansion = self._space.expansion
        inner_cells = np.flatnonzero(~self._is_outer_cell)
        rows = expansion[:, :-2].T @ jump_rows(self._whole, process, inner_cells)
        inner = rows[..., ~self._is_outer] @ expansion
        for end in self._space.reflecting:  # which has no outer cells
            by_cell = Space(self._space.mesh, self._space.degree, continuous=False)
            rates = past_end(by_cell, process, end) @ expansion[:, :-2]
            inner += rates[..., None] * self._space.beyond[end]
        return np.concatenate([inner, rows[..., self._is_outer]], axis=-1)

    def samples(self, skin: float) -> Array:
        """Points inside, a ``skin`` past the ends, and outside."""
        points = self._whole.points
        ends = self._space.mesh[[0, -1]] + np.array([-skin, skin])
        outer = points[np.resize(self._is_outer_cell, len(points))]
        return np.concatenate([self._space.points, ends, outer])

    def fitted(self, values: Array) -> Array:
        """Coefficients[column, ...], from the values[point, ...] at the `samples`."""
        count = len(self._space.points) + 2
        is_outer = np.resize(self._is_outer_cell, len(self._whole.points))
        spread = np.zeros((len(is_outer), values[0].size))
        spread[is_outer] = values[count:].reshape(-1, values[0].size)
        outer = self._whole.integrals(spread.T).T[self._is_outer].reshape(-1, *values.shape[1:])
        ends = values[count - 2 : count].copy()
        ends[self._space.reflecting] = 0
        if values.ndim == 1:  # on an interval, no exterior lies beside the inside
            return np.concatenate([np.zeros(self._space.size), ends, outer])
        return np.concatenate([self._inner_fit() @ values[:count], ends, outer])

    def _inner_fit(self) -> Array:
        """From the values inside and at the ends to the unknowns, with each cell fitted alone.

        A continuous function takes the mean of the two sides at a node, and keeps the low moments.
        """
        space = self._space
        by_cell = Space(space.mesh, space.degree, continuous=False)
        moments = np.pad(by_cell.integrals(np.eye(len(space.points))).T, ((0, 0), (0, 2)))
        if not space.continuous:
            return moments
        sides = sum(by_cell.values(space.mesh[1:-1], upward)[:, :-2] for upward in (False, True))
        low_moments = np.eye((space.degree - 1) * space.cells, by_cell.size)
        conditions = np.vstack([sides / 2, low_moments])
        moments[:, -2:] = -space.expansion[:, -2:]
        for end in space.reflecting:
            conditions = np.vstack([conditions, by_cell.values(space.mesh[[-end]])[:, :-2]])
            moments[:, end - 2] = 0
        return np.linalg.solve(conditions @ space.expansion[:, :-2], conditions @ moments)
