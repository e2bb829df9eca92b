"""Check and tidy the points and cells that a user gives."""

import numpy as np

from pide.errors import InputError
from pide.numerics import Array
from pide.solver.mesh.cells import AROUND, turns

_FLAT = 1e-10  # of the box around a cell: a corner with less area is no corner
_LEVEL = 1e-9  # of the mesh's width, by which z may vary


def checked(points: Array, cells: Array) -> tuple[Array, Array]:
    """A sound plane mesh with nothing unused or repeated, in DOLFINx's order of corners.

    It comes from points[point, axis], and cells[cell, corner] that each walk round the cell.
    """
    _require_arrays(points, cells)
    points, cells = _without_repeats(points, cells)
    if np.ptp(points[:, 2:], axis=0).sum() > _LEVEL * np.ptp(points, axis=0).max():
        raise InputError("the mesh must lie in a plane of constant z")
    anticlockwise = _orientations(points[cells, :2].T)
    # With every cell walked the same way round, no side is walked twice in one direction.
    walks = np.where(anticlockwise[:, None], cells, cells[:, ::-1]).astype(np.int64)
    sides = walks * len(points) + np.roll(walks, -1, axis=1)
    if len(np.unique(sides)) < sides.size:
        raise InputError("some cells overlap")
    return points[:, :2], cells[:, AROUND[cells.shape[1]]]


def _require_arrays(points: Array, cells: Array) -> None:
    if points.ndim != 2 or points.shape[1] not in (2, 3) or not np.isfinite(points).all():
        raise InputError("the points must be rows of finite coordinates (x, y)")
    is_table = cells.ndim == 2 and cells.shape[1] in AROUND and cells.size
    if not is_table or cells.dtype.kind not in "iu":
        raise InputError("the cells must be rows of three or four point numbers")
    if cells.min() < 0 or cells.max() >= len(points):
        raise InputError("a cell names a point that does not exist")


def _without_repeats(points: Array, cells: Array) -> tuple[Array, Array]:
    points, merged = np.unique(points, axis=0, return_inverse=True)
    cells = merged[cells]
    # Gmsh's older formats repeat a cell for each group that it is in.
    firsts = np.unique(np.sort(cells), axis=0, return_index=True)[1]
    used, cells = np.unique(cells[np.sort(firsts)], return_inverse=True)
    return points[used], cells


def _orientations(ring: Array) -> Array:
    """Whether each convex cell of ring[axis, corner, cell] is walked anticlockwise."""
    least = _FLAT * np.ptp(ring, axis=1).prod(axis=0)
    areas = turns(ring)
    anticlockwise = (areas > least).all(axis=0)
    clockwise = (areas < -least).all(axis=0)
    if not (convex := anticlockwise | clockwise).all():
        x, y = ring[:, :, convex.argmin()].mean(axis=1)
        raise InputError(f"the cell at ({x:g}, {y:g}) is flat or not convex")
    return anticlockwise
