"""Find the cells that hold points. It needs only their corners, so a result can carry it along."""

from functools import cached_property

import numpy as np
from basix.finite_element import FiniteElement
from mpi4py import MPI

from pide.numerics import Array
from pide.solver.mesh.cells import holds, pull_back
from pide.solver.mesh.team import total

_CELLS_PER_BUCKET = 2


class CellFinder:
    """Among corners[cell, corner, axis], of which each rank of ``comm`` has its own.

    Lines through the quantiles of the cells' centres cut space into buckets. Each bucket lists
    the cells whose boxes meet it. A point within ``slack`` of a cell counts as in it.
    """

    def __init__(self, corners: Array, slack: float, comm: MPI.Comm) -> None:
        self.corners, self.comm, self._slack = corners, comm, slack

    def locate(self, points: Array) -> tuple[Array, Array, Array]:
        """Pairs of a point and a cell here that holds it, and each point's count on all ranks."""
        which, cells = self._candidates(points)
        held = holds(self.corners[cells], points[:, which], self._slack)
        counts = np.bincount(which[held], minlength=points.shape[1])
        return which[held], cells[held], total(self.comm, counts)

    def readings(self, element: FiniteElement, points: Array) -> tuple[Array, Array, Array]:
        """The pairs of `locate`, and weights[pair, node] that give a function's values.

        A point on a cell's side gets the mean of the cells around it.
        """
        which, cells, counts = self.locate(points)
        reference = pull_back(self.corners[cells], points[:, which, None])[:, 0]
        values = element.tabulate(0, np.ascontiguousarray(reference))[0, :, :, 0]
        return which, cells, values / counts[which, None]

    def _candidates(self, points: Array) -> tuple[Array, Array]:
        """Pairs of a point and a cell whose box holds it."""
        if not len(self.corners):
            return np.empty(0, int), np.empty(0, int)
        lines, starts, listed = self._buckets
        places = [np.searchsorted(line, x) for line, x in zip(lines, points, strict=True)]
        buckets = np.ravel_multi_index(places, [len(line) + 1 for line in lines])
        which, entries = _ranges(starts[buckets], starts[buckets + 1])
        cells = listed[entries]
        for x, lower, upper in zip(points, *self._boxes, strict=True):
            within = (lower[cells] <= x[which]) & (x[which] <= upper[cells])
            which, cells = which[within], cells[within]
        return which, cells

    @cached_property
    def _boxes(self) -> tuple[Array, Array]:
        """The lower and the upper ends, each as [axis, cell]."""
        by_corner = np.ascontiguousarray(self.corners.transpose(1, 2, 0))
        return by_corner.min(axis=0) - self._slack, by_corner.max(axis=0) + self._slack

    @cached_property
    def _buckets(self) -> tuple[list[Array], Array, Array]:
        """Each axis's lines, where each bucket's list starts, and the lists of cells."""
        count, _, dimension = self.corners.shape
        across = int((count / _CELLS_PER_BUCKET) ** (1 / dimension)) + 1
        cells, buckets = np.arange(count), np.zeros(count, int)
        lines, size = [], 1
        for lower, upper in zip(*self._boxes, strict=True):
            line = np.unique(np.sort((lower + upper) / 2)[:: count // across + 1])
            first, last = np.searchsorted(line, lower), np.searchsorted(line, upper)
            which, places = _ranges(first[cells], last[cells] + 1)
            cells = cells[which]
            buckets = buckets[which] * (len(line) + 1) + places
            lines.append(line)
            size *= len(line) + 1
        starts = np.append(0, np.bincount(buckets, minlength=size).cumsum())
        return lines, starts, cells[np.argsort(buckets, kind="stable")]


def _ranges(starts: Array, stops: Array) -> tuple[Array, Array]:
    """Every number of every range, after the index of its range."""
    lengths = stops - starts
    which = np.repeat(np.arange(len(lengths)), lengths)
    return which, np.arange(len(which)) + (stops - lengths.cumsum())[which]
