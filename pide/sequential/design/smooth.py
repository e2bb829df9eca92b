"""The best rectangle where errors vary smoothly with the bounds.

Each round has three steps. `sqp.minimise` finds the optimum of a sketch, on which values and
gradients are cheap. A solve to the full tolerance checks it, and improves the sketch. Once the
two agree, `polish.polished` puts the binding errors just under their targets.
"""

import numpy as np

from pide.numerics import Array
from pide.sequential.design.goal import OUTWARD, Goal, NoOptimum
from pide.sequential.design.polish import polished
from pide.sequential.design.sqp import MIN_WIDTH, Minimum, Point, minimise
from pide.solver import SolvedExits, Surface

MAX_ROUNDS = 8
MARGIN, EXACT_MARGIN = 0.5, 0.05  # by which the sketch keeps under the targets, in tolerances
AGREEMENT = 2e-3  # between the sketch and the full solve, in the logs of what matters
NEARLY_BINDING = -0.1  # in the log of an error over its target
SMALL_MISS = 1e-3  # in the same; Newton steps can mend it
SLACK = 0.9  # a target that is used less than this holds nothing back


def optimise(surface: Surface, goal: Goal, bounds: Array) -> SolvedExits:
    """The exits of the best rectangle, from a start at ``bounds``."""
    sketch = surface.sketch(bounds)
    margin = surface.tolerance * (EXACT_MARGIN if goal.exact else MARGIN)
    reach = 1.0
    for rounds_left in reversed(range(MAX_ROUNDS)):
        optimum = minimise(surface, sketch, goal, bounds, margin, reach)
        if _is_over_a_cliff(goal, optimum):
            reach /= 3
            continue
        bounds = _tidied(surface, goal, optimum.point.bounds)
        if goal.sampled and optimum.fenced_in and rounds_left:
            sketch = surface.sketch(bounds)
            continue

        exits = surface.at(bounds)
        mismatch = _mismatch(goal, optimum.point, exits)
        sketch = sketch.improved(optimum.point.tangent, exits, mismatch)
        agreed = optimum.converged and mismatch < AGREEMENT
        if rounds_left and not agreed:
            continue
        if optimum.miss > SMALL_MISS + 2 * mismatch:
            break

        best = polished(surface, goal, optimum.point, exits)
        if best and not _is_on_a_plateau(goal, best):
            return best
        if best or (goal.exact and optimum.miss > 10 * margin):
            break
    if goal.may_be_missed:
        raise goal.unreachable()
    raise NoOptimum("the search for the best rectangle did not converge")


def _is_over_a_cliff(goal: Goal, optimum: Minimum) -> bool:
    """Whether it has stepped past a steep rise in an error, which the other sensor's had hidden."""
    return optimum.miss > 1 and not (goal.sampled or goal.may_be_missed)


def _mismatch(goal: Goal, point: Point, exits: SolvedExits) -> float:
    """How far the sketch is from the full solve, in the time and in the errors near a target."""
    values = goal.values(exits.last, exits.either)
    matters = np.maximum(values, point.values) > NEARLY_BINDING
    matters[0] = not goal.sampled  # a walk's sketch leaves out some of the time's coupling
    return float(abs(values - point.values)[matters].max(initial=0))


def _is_on_a_plateau(goal: Goal, exits: SolvedExits) -> bool:
    """Whether the slower walk has a bound that no target holds back, only a lack of slope."""
    if not goal.sampled or goal.may_be_missed:
        return False
    slower = int(np.argmax([times.max() for times in exits.times]))
    used = exits.either / goal.targets.reshape(exits.either.shape)
    by_hypothesis = np.moveaxis(used, slower, 0).reshape(2, -1).max(axis=1)
    lower, upper = exits.bounds[slower]
    return bool(lower < upper and by_hypothesis.min() < SLACK)


def _tidied(surface: Surface, goal: Goal, bounds: Array) -> Array:
    if goal.sampled:
        return _closed_if_empty(goal, bounds)
    return _drawn_in_if_idle(surface, goal, bounds)


def _closed_if_empty(goal: Goal, bounds: Array) -> Array:
    """A sampled interval that has shrunk to nothing becomes one point."""
    bounds = bounds.copy()
    empty = (bounds @ OUTWARD < 1.01 * MIN_WIDTH) & goal.free.any(axis=1)
    for k in np.flatnonzero(empty).tolist():
        bounds[k] = bounds[k].mean() if goal.free[k].all() else np.nanmax(goal.pins[k])
    return bounds


def _drawn_in_if_idle(surface: Surface, goal: Goal, bounds: Array) -> Array:
    """A bound that every jump clears has no effect, and goes in to 0."""

    def alone(k: int, bounds: Array) -> Array:
        exits = surface.marginal(k).at(bounds[[k]])
        return np.array([exits.last, exits.either])

    low, high = goal.limits()
    innermost = np.column_stack([high[:, 0], low[:, 1]])
    for k, side in np.argwhere(surface.reached_only_by_jumps & goal.free).tolist():
        trial = bounds.copy()
        trial[k, side] = innermost[k, side]
        if np.allclose(alone(k, trial), alone(k, bounds), rtol=10 * surface.tolerance, atol=0):
            bounds = trial
    return np.where(abs(bounds - innermost) < 1e-8, innermost, bounds)
