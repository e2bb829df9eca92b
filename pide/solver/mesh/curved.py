"""Cut curved cells into straight ones at their own nodes.

Nodes come in the order that Gmsh and XDMF share: the corners round the cell, then the nodes along
each side in turn, and then those inside.
"""

from typing import NamedTuple

import numpy as np

from pide.errors import InputError
from pide.numerics import Array

# By the numbers of corners and of nodes: the straight cells, each as a walk round it.
_PIECES = {
    (3, 3): [[0, 1, 2]],
    (3, 6): [[0, 3, 5], [3, 1, 4], [5, 4, 2], [3, 4, 5]],
    (4, 4): [[0, 1, 2, 3]],
    (4, 8): [[0, 4, 7], [4, 1, 5], [5, 2, 6], [6, 3, 7], [4, 5, 6], [4, 6, 7]],
    (4, 9): [[0, 4, 8, 7], [4, 1, 5, 8], [8, 5, 2, 6], [7, 8, 6, 3]],
}
_FROM_DOLFINX = {
    (3, 3): [0, 1, 2],
    (3, 6): [0, 1, 2, 5, 3, 4],
    (4, 4): [0, 1, 3, 2],
    (4, 8): [0, 1, 3, 2, 4, 6, 7, 5],
    (4, 9): [0, 1, 3, 2, 4, 6, 7, 5, 8],
}


class Block(NamedTuple):
    """Cells [cell, node] of the first or second order, with three or four ``corners``."""

    corners: int
    cells: Array

    @classmethod
    def from_dolfinx(cls, shape: str, cells: Array) -> "Block":
        corners = 3 if shape == "triangle" else 4
        if (order := _FROM_DOLFINX.get((corners, cells.shape[1]))) is None:
            raise InputError("a DOLFINx mesh's cells must be of order 1 or 2")
        return cls(corners, cells[:, order])


def straight_cells(blocks: list[Block]) -> Array:
    """[cell, corner]: all quadrilaterals, or else all triangles."""
    if not blocks:
        raise InputError(
            "the mesh has no triangles or quadrilaterals; is its surface a physical group?"
        )
    parts = []
    for corners, cells in blocks:
        pieces = _PIECES[corners, cells.shape[1]]
        parts.append(cells[:, pieces].reshape(-1, len(pieces[0])))
    if len({part.shape[1] for part in parts}) > 1:
        parts = [_as_triangles(part) for part in parts]
    return np.concatenate(parts)


def fans(points: Array, cells: Array, corners: int, order: int) -> tuple[Array, Array]:
    """Cells of any order as triangles from a new point in the middle. Also the longer points."""
    along_sides = corners + np.arange(corners * (order - 1)).reshape(corners, -1)
    rings = cells[:, np.column_stack([np.arange(corners), along_sides]).ravel()]
    middles = np.broadcast_to(len(points) + np.arange(len(rings))[:, None], rings.shape)
    triangles = np.stack([middles, rings, np.roll(rings, -1, axis=1)], axis=-1)
    return np.vstack([points, points[rings].mean(axis=1)]), triangles.reshape(-1, 3)


def _as_triangles(cells: Array) -> Array:
    if cells.shape[1] == 3:
        return cells
    return cells[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
