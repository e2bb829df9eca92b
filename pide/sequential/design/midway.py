"""Bounds as they are printed, and midway between the points that a ratio can reach."""

from collections.abc import Callable

import numpy as np

from pide.numerics import Array
from pide.sequential.design.goal import Goal
from pide.solver import Surface

DIGITS = 6
FIRST_MOVE = 2e-5
RESOLUTION = 2e-4  # of the distance to a point
TOLERANCE = 1e-4
# A point that changes no figure by this share does not count: on exact chains, and on a grid.
UNNOTICED = {True: 1e-6, False: 3e-5}


def as_printed(bounds: Array, goal: Goal, index: int) -> Array:
    """One sensor's free bounds, to the digits that results show."""
    rounded = [float(f"{bound:.{DIGITS}g}") for bound in bounds]
    return np.sort(np.where(goal.free[index], rounded, bounds))


def midway(surface: Surface, goal: Goal, bounds: Array) -> Array:
    """The same test, with the free bounds of a ratio whose steps have exact sizes in mid-gap."""
    found = bounds.copy()
    for index, interval in enumerate(bounds):
        if surface.has_exact_sizes(index):
            found[index] = _centred(surface, goal, index, interval)
    return found


def _centred(surface: Surface, goal: Goal, index: int, interval: Array) -> Array:
    first = surface.glance(index, interval, TOLERANCE)
    low, high = (limit[index] for limit in goal.limits())

    def is_same(trial: Array) -> bool:
        if trial[0] > trial[1] or (trial < low).any() or (trial > high).any():
            return False
        other = surface.glance(index, trial, TOLERANCE)
        figures = [other.chances, other.times], [first.chances, first.times]
        return np.allclose(*figures, rtol=UNNOTICED[first.exact], atol=0)

    moves = np.eye(2)[goal.free[index]]
    if len(moves) == 2 and (first.times <= surface.interval * (1 + 1e-12)).all():
        # One observation always decides, so the two bounds are one.
        interval, moves = np.full(2, interval.mean()), np.ones((1, 2))
    for move in moves:
        ahead, behind = (_room(is_same, interval, side * move) for side in (1, -1))
        interval = interval + move * (ahead - behind) / 2
    return as_printed(interval, goal, index)


def _room(is_same: Callable[[Array], bool], interval: Array, move: Array) -> float:
    """How far an interval can ``move`` and stay the same test."""
    same, changed = 0.0, FIRST_MOVE
    while is_same(interval + changed * move):
        same, changed = changed, 8 * changed
    while changed - same > max(RESOLUTION * same, FIRST_MOVE):
        middle = (same + changed) / 2
        same, changed = (middle, changed) if is_same(interval + middle * move) else (same, middle)
    return same
