"""Newton steps at full accuracy, which put a design's binding errors just under their targets."""

import numpy as np

from pide.numerics import Array
from pide.sequential.design.goal import Goal
from pide.sequential.design.sqp import Point
from pide.solver import SolvedExits, Surface

MAX_STEPS = 8
PATIENT_STEPS = 4  # after these, errors that are under their targets at all will do
LONGEST_MOVE = 0.5  # of a bound; the optimum's gradients say nothing about a longer one


def polished(
    surface: Surface, goal: Goal, optimum: Point, exits: SolvedExits
) -> SolvedExits | None:
    """From ``exits`` near the ``optimum``, with its gradients. None if the targets stay unmet."""
    moves = _moves(goal, exits.bounds)
    slopes = optimum.gradients[1:].reshape(-1, exits.bounds.size) @ moves
    binding = goal.exact | (optimum.values[1:] > -3 * surface.tolerance - 1e-5)
    allowance = surface.tolerance * (0.2 if goal.exact else 1)
    for step in range(MAX_STEPS):
        # The true error, and not only the computed one, is to keep under its target.
        margin = 1e-12 if goal.exact else exits.chance_accuracy
        excess = goal.excess(exits.either) + margin
        met = excess.max() <= 0
        closest = excess.min() if goal.exact else excess.max()
        tight = closest > -allowance or not binding.any()
        if met and (tight or (step >= PATIENT_STEPS and not goal.exact)):
            return exits

        binding |= excess > 0
        change = -(excess + allowance / 4)
        move = moves @ _newton_step(slopes[binding], change[binding], goal.exact)
        if not 0 < abs(move).max() < LONGEST_MOVE:
            return exits if met and not goal.exact else None
        bounds = exits.bounds + move.reshape(exits.bounds.shape)
        exits = surface.at(np.sort(np.clip(bounds, *goal.limits())))
    return None


def _moves(goal: Goal, bounds: Array) -> Array:
    """[bound, direction]: the directions in which the bounds may move."""
    low, high = goal.limits()
    movable = ((low < bounds) & (bounds < high)).ravel()
    moves = np.eye(bounds.size)
    for k in np.flatnonzero(bounds[:, 0] == bounds[:, 1]):  # a closed interval moves as one
        moves[:, 2 * k] += moves[:, 2 * k + 1]
        movable[2 * k] = goal.free[k].all()
        movable[2 * k + 1] = False
    return moves[:, movable]


def _newton_step(slopes: Array, change: Array, exact: bool) -> Array:
    """The least step that makes this ``change`` in the binding excesses."""
    if exact:
        return np.linalg.pinv(slopes, rcond=1e-7) @ change
    # Dependent constraints leave the slopes singular; all then keep what the worst needs.
    inverse = np.linalg.pinv(slopes, rcond=1e-3)
    shortfall = (slopes @ inverse @ change - change).max(initial=0)
    return inverse @ (change - shortfall)
