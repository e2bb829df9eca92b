"""The named parts of a mesh's boundary, as predicates."""

import numpy as np
from mpi4py import MPI

from pide.numerics import Array
from pide.solver.mesh.finder import CellFinder

_THICKNESS = 1e-10  # of a group's extent, and at least...
_THICKNESS_IN_ROUNDINGS = 2000  # ...this, which is more than the skin beyond which data are read


class Group:
    """True on the segments[segment, end, axis]."""

    def __init__(self, segments: Array, rounding: float) -> None:
        starts, ends = segments[:, 0], segments[:, 1]
        thickness = max(
            _THICKNESS * np.ptp(segments, axis=(0, 1)).max(), _THICKNESS_IN_ROUNDINGS * rounding
        )
        across = (ends - starts) @ [[0, 1], [-1, 0]]
        across *= thickness / np.linalg.norm(across, axis=1, keepdims=True)
        strips = np.stack([starts - across, ends - across, starts + across, ends + across], axis=1)
        self._finder = CellFinder(strips, 0.0, MPI.COMM_SELF)

    def __call__(self, x: Array, y: Array) -> Array:
        points = np.array(np.broadcast_arrays(x, y), float)
        return self._finder.locate(points.reshape(2, -1))[2].reshape(points.shape[1:]) > 0
