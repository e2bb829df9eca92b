"""One axis in a basis of nodal values, which an obstacle needs, with a diagonal mass matrix."""

from functools import cache, cached_property

import numpy as np
from numpy.polynomial import legendre

from pide.numerics import Array
from pide.solver.problem.process import Process
from pide.solver.tensor.closed import stiffness_between
from pide.solver.tensor.space import Space

_PIECES_A_DEGREE = 3  # of a cell, each with a Gauss rule
_INSIDE = 1e-11  # of a cell: how far inside it the data at its ends are read


class NodalAxis:
    """Spectral elements: Gauss-Lobatto nodes if they are ``continuous``, and else Gauss nodes.

    The matrices are those of the broken `Space`, divided by the nodes' weights. They have a row
    for each unknown, and a column for each of the ``nodes``, which include the two ends. An end
    that is ``free`` takes no data: the process is reflected there, or never gets there.
    """

    def __init__(self, mesh: Array, degree: int, continuous: bool, free: Array) -> None:
        self.mesh, self.degree, self.continuous, self.free = mesh, degree, continuous, free
        self.widths = mesh[1:] - mesh[:-1]
        marks, weights, self._to_modes = reference_cell(degree, continuous)
        self._numbers = _numbering(len(self.widths), degree, continuous)
        self.count = int(self._numbers[-1, -1]) + (1 if continuous else 2)
        is_unknown = free & continuous
        self.unknowns = slice(0 if is_unknown[0] else 1, self.count - (0 if is_unknown[1] else 1))
        self.size = self.unknowns.stop - self.unknowns.start
        self.nodes = np.empty(self.count)
        self.nodes[self._numbers] = mesh[:-1, None] + self.widths[:, None] * marks
        self.nodes[0], self.nodes[-1] = mesh[0], mesh[-1]
        # Each cell reads the data at its own nodes, so that a step between cells costs no order.
        inside = marks.clip(_INSIDE, 1 - _INSIDE)
        self.sites = (mesh[:-1, None] + self.widths[:, None] * inside).ravel()
        self._site_weights = (self.widths[:, None] * weights).ravel()
        self.weights = np.bincount(self._numbers.ravel(), self._site_weights, self.count)[
            self.unknowns
        ]

    @cached_property
    def gather(self) -> Array:
        """[unknown, site]: the mean of what the cells read at each node."""
        sums = np.zeros((self.count, len(self.sites)))
        sums[self._numbers.ravel(), np.arange(len(self.sites))] = self._site_weights
        return self._strong(sums)

    @property
    def inside(self) -> Array:
        """The nodes, with the ends moved just inside."""
        margins = _INSIDE * self.widths[[0, -1]]
        return self.nodes.clip(self.mesh[0] + margins[0], self.mesh[-1] - margins[1])

    @property
    def neighbours(self) -> Array:
        """[unknown, node]: which share a cell."""
        return self._assembled(np.ones((self.degree + 1,) * 2), self.widths) > 0

    def highest(self, values: Array) -> Array:
        """[unknown, ...]: the most that the cells read at each node, from values[site, ...]."""
        found = np.full((self.count, *values.shape[1:]), -np.inf)
        np.maximum.at(found, self._numbers.ravel(), values)
        return found[self.unknowns]

    def hats(self, x: Array) -> Array:
        """[point, unknown]: what interpolates linearly between the unknowns."""
        places = np.interp(x, self.nodes[self.unknowns], np.arange(self.size))
        return np.maximum(1 - abs(places[:, None] - np.arange(self.size)), 0)

    @cached_property
    def projection(self) -> tuple[Array, Array]:
        """For data that break inside cells: many points, and the matrix to the unknowns."""
        pieces = _PIECES_A_DEGREE * self.degree
        marks, weights = legendre.leggauss(3)
        marks = (np.arange(pieces)[:, None] + (1 + marks) / 2).ravel() / pieces
        points = (self.mesh[:-1, None] + self.widths[:, None] * marks).ravel()
        weights = np.outer(self.widths, np.tile(weights, pieces) / (2 * pieces)).ravel()
        integrals = self.rows(points).T[self.unknowns] * weights
        return points, integrals / integrals.sum(axis=1, keepdims=True)

    def rows(self, x: Array) -> Array:
        """[point, node]: what reads a function there."""
        cells = np.searchsorted(self.mesh[1:-1], x, side="right")
        marks = (x - self.mesh[cells]) / self.widths[cells]
        rows = np.zeros((len(x), self.count))
        own = polynomials(marks, self.degree) @ self._to_modes
        rows[np.arange(len(x))[:, None], self._numbers[cells]] = own
        return rows

    def first(self, upward: bool) -> Array:
        """∂, taken from where the drift heads."""
        if self.continuous:
            return self._continuous_first
        return self._from_modes(self._space.derivative(upward))

    def second(self, upward: bool, closed: Array) -> Array:
        """∂². Nothing diffuses across a free end, or the ``closed`` nodes of the mesh."""
        if self.continuous:
            return -self._assembled(_nodal_matrices(self.degree)[1], 1 / self.widths)
        space = self._space
        stiffness = stiffness_between(space, closed, upward)
        traces = space.values(self.mesh[[0, -1]])[:, :-2]
        for trace, outward in zip(traces[self.free], np.array([-1, 1])[self.free], strict=True):
            stiffness += outward * np.outer(trace, trace @ space.derivative(upward))
        return -self._from_modes(stiffness)

    def jumps(self, process: Process, outer: Array) -> tuple[Array, Array]:
        """[own measure or shock, unknown, node or point outside], and those points.

        They lie in the cells out to the ``outer`` nodes. A jump past a free end lands on it.
        """
        from pide.solver.tensor.jump_matrix import jump_rows  # Numba is slow to start

        assert process.jumps is not None
        ends, count = self.mesh[[0, -1]], self.degree + 1
        past_all = ends + np.array([-2, 2]) * abs(process.jumps.nodes[0]).max()
        below = past_all[:1] if self.free[0] else outer[outer < ends[0]]
        above = past_all[1:] if self.free[1] else outer[outer > ends[1]]
        whole = Space(np.concatenate([below, self.mesh, above]), self.degree, continuous=False)
        inner = np.arange(len(below), len(below) + len(self.widths))
        rows = self._strong(self._expansion[:-2].T @ jump_rows(whole, process, inner))
        rows = rows.reshape(len(rows), self.size, count, whole.cells)
        inside = rows[..., inner].reshape(len(rows), self.size, -1) @ self._expansion[:-2]
        beyond = np.sqrt(whole.widths) * rows
        kept = np.ones(whole.cells, bool)
        kept[inner] = False
        for end in np.flatnonzero(self.free):  # the outermost cell holds the value at that end
            inside += beyond[:, :, 0, -end, None] * self._expansion[-2 + end]
            kept[-end] = False
        marks, _, to_modes = reference_cell(self.degree, False)
        outside = (beyond[..., kept].mT @ to_modes).reshape(len(rows), self.size, -1)
        points = whole.mesh[:-1][kept, None] + whole.widths[kept, None] * marks
        return np.concatenate([inside, outside], axis=-1), points.ravel()

    @cached_property
    def _space(self) -> Space:
        return Space(self.mesh, self.degree, continuous=False)

    @cached_property
    def _expansion(self) -> Array:
        """[column of the broken space, node]."""
        cells = len(self.widths)
        expansion = np.zeros(((self.degree + 1) * cells + 2, self.count))
        modes = np.arange(cells)[:, None] + cells * np.arange(self.degree + 1)
        blocks = np.sqrt(self.widths)[:, None, None] * self._to_modes
        expansion[modes[:, :, None], self._numbers[:, None, :]] = blocks
        expansion[-2, 0] = expansion[-1, -1] = 1
        expansion[-2:][self.free] = self.rows(self.mesh[[0, -1]][self.free])
        return expansion

    @cached_property
    def _continuous_first(self) -> Array:
        return self._assembled(_nodal_matrices(self.degree)[0], np.ones(len(self.widths)))

    def _from_modes(self, matrix: Array) -> Array:
        return self._strong(self._expansion[:-2].T @ matrix @ self._expansion)

    def _assembled(self, reference: Array, scales: Array) -> Array:
        places = self._numbers[:, :, None] * self.count + self._numbers[:, None, :]
        sums = np.bincount(
            places.ravel(), np.multiply.outer(scales, reference).ravel(), self.count**2
        )
        return self._strong(sums.reshape(self.count, self.count))

    def _strong(self, integrals: Array) -> Array:
        return integrals[..., self.unknowns, :] / self.weights[:, None]


def polynomials(marks: Array, degree: int) -> Array:
    """[mark, degree]: the orthonormal polynomials of (0, 1)."""
    return legendre.legvander(2 * marks - 1, degree) * np.sqrt(2 * np.arange(degree + 1) + 1)


@cache
def reference_cell(degree: int, continuous: bool) -> tuple[Array, Array, Array]:
    """The nodes of (0, 1), their weights, and the matrix from values there to `polynomials`."""
    if continuous:
        inner = legendre.Legendre.basis(degree).deriv().roots().real
        marks = np.concatenate([[0], (1 + inner) / 2, [1]])
    else:
        marks = (1 + legendre.leggauss(degree + 1)[0]) / 2
    to_modes = np.linalg.inv(polynomials(marks, degree))
    return marks, to_modes[0], to_modes


@cache
def _nodal_matrices(degree: int) -> tuple[Array, Array]:
    """∫ψᵢψⱼ′ and ∫ψᵢ′ψⱼ′ on (0, 1), for the Gauss-Lobatto basis."""
    from pide.solver.tensor.element import local_matrices

    to_modes, count = reference_cell(degree, True)[2], degree + 1
    first, second = (to_modes.T @ own[:count, :count] @ to_modes for own in local_matrices())
    return first, second


@cache
def _numbering(cells: int, degree: int, continuous: bool) -> Array:
    """[cell, node of the cell]. Discontinuous elements leave the first and last to the ends."""
    if continuous:
        return degree * np.arange(cells)[:, None] + np.arange(degree + 1)
    return 1 + np.arange(cells * (degree + 1)).reshape(cells, -1)
