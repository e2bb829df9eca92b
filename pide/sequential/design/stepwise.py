"""The best rectangle where errors are step functions of the bounds, and have no gradient.

Each sensor is solved alone on a shrinking grid of intervals. For independent sensors any pair of
intervals is then judged exactly, from their errors and survival curves. Dependence enters as a
correction that a full solve measures at the best pair so far.
"""

import math
from contextlib import suppress

import numpy as np

from pide.errors import InputError, SolveError
from pide.numerics import Array
from pide.sequential.design.candidates import MAX_STEPS, SPACINGS, Candidates, Ticks, best_pair
from pide.sequential.design.goal import OUTWARD, Goal
from pide.sequential.design.midway import as_printed, midway
from pide.solver import SolvedExits, Surface, Tolerances

ROUGH = 3e-2  # the tolerance of the full solves, until the last grids
COSTLY_GRIDS = 10  # of the spacings, unless every sensor is cheap to solve
COARSEST_RETRY = 5  # if the finest grid's best misses a target, the grids widen again up to this
CORRECTED_EVERY = 3  # grids
HORIZON = 30  # in mean times of the faster sensor
MAX_MOVES = 8  # of a grid at one spacing, or of Newton's method
MAX_UNRESOLVED = 4  # pairs on which the solver fails
NEAR = 1e-3  # an error this far under its target, relatively, is as good as on it
JITTER = np.pi * 1e-4  # keeps round bounds off a lattice of round numbers


def search(surface: Surface, goal: Goal, bounds: Array) -> SolvedExits:
    """The exits of the best rectangle near these bounds."""
    if goal.exact:
        raise InputError(
            "exact = true has no solution here: these errors move in steps with the bounds"
        )
    bounds = np.where(goal.free, bounds + JITTER, bounds)
    best = None
    if len(bounds) == 1 and not goal.pinned and goal.constrained.all():
        bounds, best = _on_both_targets(surface, goal, bounds)
    if best is None:
        best = _GridSearch(surface, goal, bounds).best()
    centred = midway(surface, goal, best.bounds)
    if (centred != best.bounds).any():
        with suppress(SolveError):
            moved = surface.at(centred)
            if _meets(goal, moved):
                return moved
    return best


def _meets(goal: Goal, exits: SolvedExits) -> bool:
    return bool(goal.excess(exits.either).max() <= -exits.chance_accuracy)


def _on_both_targets(
    surface: Surface, goal: Goal, bounds: Array
) -> tuple[Array, SolvedExits | None]:
    """One sensor's bounds with both errors just under target, if its steps are fine enough.

    No test with such errors is faster in either world (Wald and Wolfowitz).
    """
    margin = 2 * surface.tolerance + NEAR / 4
    for _ in range(MAX_MOVES):
        bounds = as_printed(bounds[0], goal, 0)[None]
        excess = goal.excess(surface.glance(0, bounds[0], NEAR / 10).chances) + margin
        if abs(excess).max() < NEAR / 4:
            exits = surface.at(bounds)
            return bounds, exits if _meets(goal, exits) else None
        # Each error falls about like e^−|bound|, with the bound that it crosses.
        bounds = np.sort(np.clip(bounds + OUTWARD * excess[::-1].clip(-1, 1), *goal.limits()))
    return bounds, None


class _GridSearch:
    """``_bounds`` are the best pair so far, and ``_errors`` theirs for independent sensors."""

    def __init__(self, surface: Surface, goal: Goal, bounds: Array) -> None:
        self._surface, self._goal, self._bounds = surface, goal, bounds
        alone = (surface.glance(k, interval, 1e-2) for k, interval in enumerate(bounds))
        horizon = HORIZON * min(each.times.max() for each in alone)
        interval = surface.interval or horizon / MAX_STEPS
        ticks = Ticks(interval, math.ceil(horizon / interval / MAX_STEPS))
        self._sensors = [Candidates(surface, goal, k, ticks, own) for k, own in enumerate(bounds)]
        self._errors = self._correction = np.ones(len(goal.targets))
        self._unresolved: list[Array] = []  # a bound on the very edge of a step defeats the solver

    def best(self) -> SolvedExits:
        count = len(SPACINGS) if all(sensor.is_cheap for sensor in self._sensors) else COSTLY_GRIDS
        rough = self._surface.to(Tolerances.all(max(self._surface.tolerance, ROUGH)))
        for number, spacing in enumerate(SPACINGS[: count - 1], start=1):
            self._follow(spacing)
            if self._surface.has_shocks and number % CORRECTED_EVERY == 0:
                self._check(rough)
        for spacing in (SPACINGS[count - 1], *reversed(SPACINGS[COARSEST_RETRY:count])):
            self._follow(spacing)
            while any(map(Candidates.rule_out_if_on_edge, self._sensors, self._bounds)):
                self._choose()
            exits = self._check(self._surface)
            if exits and _meets(self._goal, exits):
                return exits
        raise self._goal.unreachable()

    def _follow(self, spacing: float) -> None:
        """The grid follows the best pair for as long as that moves."""
        for _ in range(MAX_MOVES):
            centres = self._bounds
            for sensor, centre in zip(self._sensors, centres, strict=True):
                sensor.add_around(centre, spacing)
            self._choose()
            moves = zip(self._sensors, self._bounds - centres, strict=True)
            if all(sensor.is_inside_grid(move, spacing) for sensor, move in moves):
                return

    def _choose(self) -> None:
        self._bounds, self._errors = best_pair(
            self._goal, self._sensors, self._correction, self._surface.tolerance, self._unresolved
        )

    def _check(self, surface: Surface) -> SolvedExits | None:
        """Solve the best pair in full, and learn from it what dependence does to the errors."""
        try:
            exits = surface.at(self._bounds)
        except SolveError:
            if len(self._unresolved) == MAX_UNRESOLVED:
                raise
            self._unresolved.append(self._bounds)
            return None
        self._correction = (exits.either.ravel() + 1e-300) / (self._errors + 1e-300)
        return exits
