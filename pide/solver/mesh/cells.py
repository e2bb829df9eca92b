"""The geometry of straight cells, given as corners[cell, corner, axis] in DOLFINx's order.

Two corners make an interval, three a triangle and four a quadrilateral. Each is the image of its
reference cell, in (0, 1) or (0, 1)², under the map that is linear in each reference process.
"""

import numpy as np

from pide.numerics import Array

AROUND = {3: [0, 1, 2], 4: [0, 1, 3, 2]}  # DOLFINx's corners in the order of a walk, and back
_NEWTON_STEPS = 8


def push_forward(corners: Array, reference: Array) -> Array:
    """The images [axis, cell, point] of reference[point, axis] in every cell."""
    origins = corners[:, :1].transpose(2, 0, 1)
    offsets = corners.transpose(2, 0, 1) - origins
    return origins + offsets @ _corner_weights(corners.shape[1], reference)


def pull_back(corners: Array, points: Array) -> Array:
    """The reference points [cell, point, axis] of points[axis, cell, point], each in its cell."""
    origin, *others = corners.transpose(1, 2, 0)[..., None]
    offsets, along = points - origin, others[0] - origin
    if len(others) == 1:
        return np.moveaxis(offsets / along, 0, -1)
    across = others[1] - origin
    twist = others[2] - origin - along - across if len(others) == 3 else 0 * origin
    is_affine = (abs(twist) <= 1e-12 * (abs(along) + abs(across))).all()
    # Newton's method on offsets = along·s + across·t + twist·s·t.
    s = t = np.full((1, 1), 0.5)
    for _ in range(1 if is_affine else _NEWTON_STEPS):
        by_s, by_t = along + twist * t, across + twist * s
        residual = offsets - along * s - by_t * t
        determinant = _cross(by_s, by_t)
        s = s + _cross(residual, by_t) / determinant
        t = t + _cross(by_s, residual) / determinant
    return np.stack([s, t], axis=-1)


def holds(corners: Array, points: Array, slack: float) -> Array:
    """Whether each cell holds its point [axis, cell], give or take the distance ``slack``."""
    if corners.shape[1] == 2:
        ends = corners[..., 0]
        return (ends.min(axis=1) - slack <= points[0]) & (points[0] <= ends.max(axis=1) + slack)
    ring = corners[:, AROUND[corners.shape[1]]].T
    sides = np.roll(ring, -1, axis=1) - ring
    heights = _cross(sides, points[:, None] - ring) * np.sign(turns(ring)[0])
    return (heights >= -slack * np.hypot(*sides)).all(axis=0)


def outward(corners: Array, ends: Array) -> tuple[Array, Array]:
    """The middle [axis, cell] of each cell's side with the corners ends[cell], and its normal.

    The normal points outward. It is as long as the side or, at an interval's end, as the cell.
    """
    side = corners[np.arange(len(corners))[:, None], ends]
    middles = side.mean(axis=1)
    away = middles - corners.mean(axis=1)
    if corners.shape[1] == 2:
        return middles.T, 2 * away.T
    normals = (side[:, 1] - side[:, 0]) @ [[0, 1], [-1, 0]]
    return middles.T, normals.T * np.sign(np.vecdot(normals, away))


def areas(corners: Array) -> Array:
    """[cell]. An interval's is its length."""
    if corners.shape[1] == 2:
        return np.ptp(corners[..., 0], axis=1)
    parallelograms = abs(turns(corners[:, AROUND[corners.shape[1]]].T)).mean(axis=0)
    return parallelograms / 2 if corners.shape[1] == 3 else parallelograms


def turns(ring: Array) -> Array:
    """[corner, cell]: twice the signed area at each corner, from ring[axis, corner, cell]."""
    return _cross(np.roll(ring, -1, axis=1) - ring, np.roll(ring, 1, axis=1) - ring)


def _corner_weights(count: int, reference: Array) -> list[Array]:
    """[corner][point]: the Lagrange functions of the first degree."""
    s, t = reference[:, 0], reference[:, -1]
    if count == 2:
        return [1 - s, s]
    if count == 3:
        return [1 - s - t, s, t]
    return [(1 - s) * (1 - t), s * (1 - t), (1 - s) * t, s * t]


def _cross(one: Array, other: Array) -> Array:
    return one[0] * other[1] - one[1] * other[0]
