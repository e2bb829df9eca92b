"""Where a design starts: at Wald's thresholds, corrected for how far a walk overshoots them."""

import numpy as np

from pide.numerics import Array
from pide.sequential.design.goal import OUTWARD, WIDTH_PENALTY, Goal
from pide.solver import Surface

CLOSE = 1.5  # in the log of an error
LONGEST_MOVES = (16, 8, 4, 2, 2)  # of a bound, in each round of the correction


def first_bounds(surface: Surface, goal: Goal) -> Array:
    """Bounds near the optimum."""
    wald = by_wald(surface, goal)
    if not goal.sampled or goal.pinned:
        return wald
    return np.array([_corrected(surface, goal, k, bounds) for k, bounds in enumerate(wald)])


def by_wald(surface: Surface, goal: Goal) -> Array:
    """Each sensor takes a share of the targets, the smaller the faster it gains information."""
    information = surface.information.mean(axis=1)
    # A much faster sensor's share is where more width costs what it saves the other in time.
    least = WIDTH_PENALTY * max(-2 * np.log(goal.targets.min()), 5)
    shares = np.maximum((information.min() / information) ** 2, least)
    return np.clip(goal.wald_bounds(shares / shares.sum()), *goal.limits())


def _corrected(surface: Surface, goal: Goal, k: int, wald: Array) -> Array:
    """Bounds at which sensor k has about the errors that Wald's formulas give to ``wald``."""
    alone = surface.marginal(k)
    low, high = (limit[k] for limit in goal.limits())
    lower, upper = wald
    # The chances of wrongly crossing the lower and the upper bound.
    wanted = np.array([np.expm1(-upper) * np.exp(lower), np.expm1(lower) * np.exp(-upper)])
    wanted /= np.expm1(lower - upper)
    safe = bounds = wald
    for longest in LONGEST_MOVES:
        errors = alone.sketch(bounds[None]).at(bounds[None]).errors[::-1]
        excess = np.log(errors / wanted)
        if excess.max() < CLOSE:
            safe = bounds
        if bounds[0] == bounds[1] and excess.max() < 0:
            break
        # Each error falls about like e^−|bound|, with the bound that it crosses.
        bounds = bounds + OUTWARD * excess.clip(-longest, longest)
        if bounds[0] >= bounds[1]:
            bounds = np.full(2, bounds.mean())
        bounds = np.clip(bounds, low, high)
        if abs(excess).max() < CLOSE:
            return bounds
    return safe
