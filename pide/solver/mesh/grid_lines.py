"""Choose the lines of the tensor grid on which a mesh's jumps are integrated."""

import numpy as np

from pide.numerics import Array
from pide.solver.mesh import tuning
from pide.solver.mesh.cells import areas
from pide.solver.mesh.domain import Mesh

_PARALLEL = 1e-12  # of the width: a wall that leans less runs along an axis
_SAME_WALL = 1e-9
_CLEARANCE = 1e-8  # of the width: a node of the exterior's this close to a line is left out
_OFF_LINE = 1e-10  # moves a centre that lies on a line to one side of it, on every rank alike


def grid_lines(mesh: Mesh) -> list[Array]:
    """The mesh's own lines if it has any, or else halvings to about the size of its cells."""
    if mesh.lines is not None:
        return mesh.lines
    return [_halved(mesh, axis, _walls(mesh, axis)) for axis in (0, 1)]


def joined(lines: Array, extra: Array) -> Array:
    """The lines, with the exterior's ``extra`` nodes."""
    beyond = (extra < lines[0]) | (extra > lines[-1])
    clear = abs(extra[:, None] - lines).min(axis=1) > _CLEARANCE * np.ptp(lines)
    return np.union1d(lines, extra[beyond | clear])


def _walls(mesh: Mesh, axis: int) -> Array:
    """The ends, and the walls along the other axis if they are few. Solutions may step there."""
    middles, normals = mesh.walls
    width = np.ptp(mesh.bounds[axis])
    own = np.unique(middles[axis, abs(normals[1 - axis]) < _PARALLEL * width + mesh.rounding])
    walls = np.unique(np.concatenate([mesh.bounds[axis], *mesh.comm.allgather(own)]))
    walls = walls[np.diff(walls, prepend=-np.inf) > _SAME_WALL * width + 4 * mesh.rounding]
    return walls if len(walls) < tuning.MAX_WALLS else mesh.bounds[axis]


def _halved(mesh: Mesh, axis: int, lines: Array) -> Array:
    """Halve each slab between two lines until few cells lie across it."""
    corners, width = mesh.part.corners, np.ptp(mesh.bounds[axis])
    centres = corners[..., axis].mean(axis=1) + _OFF_LINE * width
    # Each cell's part in the count across a slab: by its size, or by number where cells crowd.
    by_size = np.sqrt(areas(corners)) / np.ptp(mesh.bounds[1 - axis])
    by_number = np.full(len(corners), tuning.CROWDING / np.sqrt(mesh.cell_count))
    while True:
        counts = [np.histogram(centres, lines, weights=part)[0] for part in (by_size, by_number)]
        across = mesh.total(np.array(counts)).max(axis=0)
        wide = (across > tuning.CELLS_ACROSS_SLAB) & (np.diff(lines) > tuning.THINNEST_SLAB * width)
        if not wide.any() or len(lines) + wide.sum() > tuning.MAX_BACKGROUND_LINES:
            return lines
        lines = np.union1d(lines, (lines[1:] + lines[:-1])[wide] / 2)
