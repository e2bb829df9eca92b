"""The best rectangle where errors are step functions of the bounds, and have no gradient.

Each sensor is solved alone on a shrinking grid of intervals. For independent sensors any pair of
intervals is then judged exactly, from their errors and survival curves. Dependence enters as a
correction that a full solve measures at the best pair so far.
"""

from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np

from pide.errors import InputError, SolveError
from pide.numerics import Array
from pide.sequential.goal import OUTWARD, WIDTH_PENALTY, Goal
from pide.sequential.midway import as_printed, midway
from pide.sequential.overshoot import shares
from pide.sequential.task import Task
from pide.solver import Exits, Solution, Tolerances
from pide.solver.chains import LatticeChain, chain, finer
from pide.solver.compression import leading
from pide.solver.solution import TINY

_SPACINGS = 1.0 * 0.55 ** np.arange(13)
_MAX_STEPS = 2000  # of a survival curve that is kept; a longer one is thinned
_ROUGH = 3e-2  # the tolerance of the full solves, until the last grids
_ALONE = 2e-3  # the tolerance of a candidate
_MAX_UNRESOLVED = 4
_NEAR = 1e-3  # an error this far under its target, relatively, is as good as on it
_JITTER = np.pi * 1e-4  # keeps round bounds off a lattice of round numbers


class _Candidates:
    """The intervals tried for one sensor, with what each achieves alone."""

    def __init__(self, task: Task, goal: Goal, index: int, interval: float, stride: int) -> None:
        self.problem, self.goal, self.index = leading(task.problem, 0), goal, index
        self.interval, self.stride = interval, stride
        self.tried: dict[tuple[float, float], tuple[Array, Array, Array]] = {}
        problem = task.problem
        jumps = problem.coordinates[index].jumps
        # Counts with few outcomes are cheap to solve, and their steps are the coarsest.
        few = problem.step and jumps and not len(jumps.sizes) and len(jumps.atom_sizes) < 100
        self.few = few and isinstance(chain(problem, index, 1e-2), LatticeChain)
        self.reach = 3 if self.few else 1
        self.finest = min(_SPACINGS[-1] / shares(problem)[index], 1)

    def add_around(self, centre: Array, spacing: float) -> None:
        low, high = (limit[self.index] for limit in self.goal.limits())
        spacing = max(spacing, self.finest)
        tolerance = 1e-4 if self.few else max(spacing / 10, _ALONE)
        offsets = spacing * np.arange(-self.reach, self.reach + 1)
        for move in product(offsets, repeat=2):
            lower, upper = np.clip(centre + move, low, high)
            lower, upper = as_printed(np.array([min(lower, upper), upper]), self.goal, self.index)
            if (key := (lower, upper)) not in self.tried:
                bounds = np.tile(key, (len(self.goal.pins), 1))
                alone = chain(self.problem.with_bounds(bounds), self.index, tolerance)
                steps = _MAX_STEPS if len(bounds) == 2 else 1
                curve = alone.survival(steps, self.interval * self.stride)
                self.tried[key] = alone.chances, alone.times, curve

    def bars(self, interval: Array) -> bool:
        """Rule an interval out if it is so close to a step that two grids disagree about it."""
        problem = self.problem.with_bounds(np.tile(interval, (len(self.goal.pins), 1)))
        if not problem.step:
            return False
        coarse, key = chain(problem, self.index, _ALONE / 10), (interval[0], interval[1])
        if coarse.exact or self.tried[key][0].min() == 1:
            return False
        fine = finer(problem, self.index, _ALONE, 1)
        if on_edge := not np.allclose(coarse.chances, fine.chances, rtol=0.01, atol=TINY):
            self.tried[key] = np.ones(2), *self.tried[key][1:]
        return on_edge

    def arrays(self, steps: int) -> tuple[Array, Array, Array, Array]:
        """Bounds, chances, times and survival curves, with a row for each interval and variant."""
        chances, times, curves = zip(*self.tried.values(), strict=True)
        padded = np.zeros((len(curves), 2, steps))
        for row, curve in zip(padded, curves, strict=True):
            row[:, : len(curve)] = curve[:steps].T
        return (
            np.array(list(self.tried)),
            np.ravel(chances),
            np.ravel(times),
            padded.reshape(-1, steps),
        )

    @property
    def longest(self) -> int:
        return max(len(curve) for _, _, curve in self.tried.values())


def search(task: Task, goal: Goal, bounds: Array) -> tuple[Array, Solution]:
    """The best bounds near these, and their solution."""
    if goal.model.exact:
        raise InputError(
            "exact = true has no solution here: these errors move in steps with the bounds"
        )
    bounds = np.where(goal.free, bounds + _JITTER, bounds)
    solution = None
    if goal.free.shape == (1, 2) and goal.free.all() and goal.constrained.all():
        bounds, solution = _on_both_targets(task, goal, bounds)
    if not solution:
        bounds, solution = _on_grids(task, goal, bounds)
    if ((centred := midway(task.problem, goal, bounds)) != bounds).any():
        with suppress(SolveError):
            if _meets(goal, moved := task.solve(centred)):
                return centred, moved
    return bounds, solution


def _meets(goal: Goal, solution: Solution) -> bool:
    return bool(goal.excess(solution.exits.either).max() <= -solution.chance_accuracy)


def _on_grids(task: Task, goal: Goal, bounds: Array) -> tuple[Array, Solution]:
    start = task.problem.with_bounds(bounds)
    horizon = 30 * min(chain(start, k, 1e-2).times.max() for k in range(len(bounds)))
    interval = task.problem.step or horizon / _MAX_STEPS
    stride = int(np.ceil(horizon / interval / _MAX_STEPS))
    sensors = [_Candidates(task, goal, k, interval, stride) for k in range(len(bounds))]
    rough = replace(task, tolerances=Tolerances.all(max(task.tolerance, _ROUGH)))
    correction, last = np.ones(len(goal.targets)), 13 if all(s.few for s in sensors) else 10
    unresolved: list[Array] = []  # a bound on the very edge of a step defeats the solver

    def best_pair(spacing: float) -> tuple[Array, Array]:
        """The grid follows the best pair for as long as that moves."""
        centres = bounds
        for _ in range(8):
            for sensor, centre in zip(sensors, centres, strict=True):
                sensor.add_around(centre, spacing)
            before = centres
            centres, errors = _best_pair(goal, sensors, correction, task.tolerance, unresolved)
            if all(
                abs(move).max() < 0.9 * max(spacing, sensor.finest) * sensor.reach
                for move, sensor in zip(centres - before, sensors, strict=True)
            ):
                break
        return centres, errors

    for level, spacing in enumerate([*_SPACINGS[:last], *_SPACINGS[last - 1 : 4 : -1]]):
        bounds, errors = best_pair(spacing)
        final = level >= last - 1
        while final and any(map(_Candidates.bars, sensors, bounds)):
            bounds, errors = _best_pair(goal, sensors, correction, task.tolerance, unresolved)
        if not final and not (len(task.problem.shock_rates) and level % 3 == 2):
            continue
        try:
            solution = (task if final else rough).solve(bounds)
        except SolveError:
            if len(unresolved) == _MAX_UNRESOLVED:
                raise
            unresolved.append(bounds)
            continue
        if final and _meets(goal, solution):
            return bounds, solution
        correction = (solution.exits.either.ravel() + 1e-300) / (errors + 1e-300)
    raise goal.unreachable()


def _on_both_targets(task: Task, goal: Goal, bounds: Array) -> tuple[Array, Solution | None]:
    """One sensor's bounds with both errors just under target, if its steps are fine enough.

    No test with such errors is faster in either world (Wald and Wolfowitz).
    """
    margin, limits = 2 * task.tolerance + _NEAR / 4, goal.limits()
    for _ in range(8):
        bounds = as_printed(bounds[0], goal, 0)[None]
        chances = chain(task.problem.with_bounds(bounds), 0, 1e-4).chances
        excess = goal.excess(chances) + margin
        if abs(excess).max() < _NEAR / 4:
            solution = task.solve(bounds)
            return bounds, solution if _meets(goal, solution) else None
        # Each error falls about like e^−|bound|, with the bound that it crosses.
        bounds = np.sort(np.clip(bounds + OUTWARD * excess[::-1].clip(-1, 1), *limits))
    return bounds, None


def _best_pair(
    goal: Goal, sensors: list[_Candidates], correction: Array, margin: float, barred: list[Array]
) -> tuple[Array, Array]:
    """The fastest pair that meets the targets, or else misses them least, and its errors."""
    steps = min(sensor.longest for sensor in sensors)
    bounds, chances, times, curves = zip(*(sensor.arrays(steps) for sensor in sensors), strict=True)
    first = 0.0
    if len(sensors) == 2:
        # The sum over every step, from every stride-th: the trapezoid rule and half a first step.
        stride, interval = sensors[0].stride, sensors[0].interval
        first = interval * (stride * curves[0] @ curves[1].T - (stride - goal.sampled) / 2)
    exits, counts = Exits(chances, times, 0.0, first), [len(rows) for rows in bounds]

    def by_world(values: Array) -> Array:
        values = values.reshape([n for count in counts for n in (count, 2)])
        return (
            np.moveaxis(values, 1, -2).reshape(-1, len(goal.targets))
            if len(counts) == 2
            else values
        )

    errors = by_world(exits.either)
    miss = (errors * correction / goal.targets)[:, goal.constrained].max(axis=1) - 1 + 2 * margin
    widths = np.ravel(sum(np.ix_(*(rows @ OUTWARD for rows in bounds))))
    cost = np.log(abs(by_world(exits.last) @ goal.weights)) + WIDTH_PENALTY * widths
    for pair in barred:
        same = [(rows == row).all(axis=1) for rows, row in zip(bounds, pair, strict=True)]
        miss[np.ravel(sum(np.ix_(*(1 * mask for mask in same)))) > 0] = np.inf
    chosen = np.argmin(np.where(miss > 0, 1e3 + miss, cost))
    picks = np.unravel_index(chosen, counts)
    return np.array([rows[pick] for rows, pick in zip(bounds, picks, strict=True)]), errors[chosen]
