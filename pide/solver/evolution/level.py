"""The error of a problem with a horizon or an obstacle, and its refinement in space and time."""

import math
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from pide.errors import InputError, SolveError
from pide.numerics import Array
from pide.solver.evolution import tuning
from pide.solver.evolution.discretisation import Discretisation, Solutions, solved_on
from pide.solver.evolution.schedule import Schedule
from pide.solver.evolution.stepping import Pace, Trajectory
from pide.solver.problem.problem import Problem
from pide.solver.refinement import causes
from pide.solver.refinement.level import Batch, Index, Level, Tiling

if TYPE_CHECKING:
    from dolfinx.fem import Function

_CANCELLING = 1e-2  # of the largest value; a solution with this much of both signs changes sign
_SURELY = 1 - 1e-9
_BARELY = 1 + 1e-6
_ON_A_LINE = 601
_HALVING_GAIN = 8  # by which the error in time falls at least, if the steps are halved
_STALLED = 3  # rounds in which the error has not halved


class SteppedLevel(Level):
    """Its values are those at the time ``t``, and its errors those at time 0."""

    t = 0.0

    def __init__(
        self,
        batch: Batch,
        schedule: Schedule,
        scheme: Discretisation,
        pace: Pace,
        solutions: Solutions,
    ) -> None:
        self.batch, self.schedule, self.scheme, self.pace = batch, schedule, scheme, pace
        self.method, self.solutions, self.fine = scheme.name, solutions, solutions.fine
        self._truncation, self._cause = causes.cut_short(schedule.still, scheme.unresolved)
        self._in_space, self._in_time = self._estimates()
        error = self._in_space + self._in_time + self._truncation + tuning.ROUNDING
        if schedule.obstacle is not None:
            error = max(error, tuning.LEAST_OBSTACLE_SHARE * batch.tolerance)
        self.errors = np.full((1,) * (1 + batch.problem.dimension), error)
        self.values = np.reshape(self.at((), batch.problem.watched[:, :1]), self.errors.shape)
        self._history = [error]
        self._last_in_time = math.inf  # with fewer steps

    @classmethod
    def first(cls, batch: Batch, schedule: Schedule, scheme: Discretisation) -> "SteppedLevel":
        """A rough solution first shows where the free boundary is."""
        pace, pilot = Pace.first(batch.tolerance, schedule.obstacle is not None), None
        rounds = 0 if schedule.obstacle is None else 1 if schedule.end else tuning.STILL_PILOTS
        for _ in range(rounds):
            rough = scheme.coarser() if schedule.end else scheme
            pilot = solved_on(schedule, rough.nodes(), pace.hastier(), batch.tolerance, pilot)
            following = scheme.following(pilot)
            scheme = following if following.fits else scheme
        pace = pace.at_least(min(scheme.least_steps, tuning.MAX_STEPS))
        if not scheme.fits:
            raise SolveError("the first mesh is already too large; try a larger tolerance")
        return cls(
            batch,
            schedule,
            scheme,
            pace,
            Solutions.of(schedule, scheme, pace, batch.tolerance, pilot),
        )

    @property
    def unknowns(self) -> int:
        return self.fine.nodes.unknowns

    @property
    def extent(self) -> Array:
        schedule = self.schedule
        if not schedule.moves:
            return schedule.near
        ends = np.array([schedule.bounds(t) for t in np.linspace(0, schedule.end, 50)])
        return np.array([[ends.min(), ends.max()]])

    def refined(self, tolerances: Array) -> "SteppedLevel | None":
        tolerance, scheme, pace = float(tolerances.min()), self.scheme, self.pace
        aim = tuning.AIM * tolerance
        if self._in_time > max(aim, self._in_space / 4):
            pace = pace.refined(self._in_time / aim)
        if self._is_unstable and pace.order > tuning.STABLE_ORDER:
            pace = replace(pace, order=tuning.STABLE_ORDER)
        if pace is self.pace or self._in_space + self._in_time / _HALVING_GAIN > tolerance:
            scheme = scheme.refined(self._in_space / aim, self.fine)
        pace = pace.at_least(scheme.least_steps)
        stored = self.unknowns * len(pace.strides()) * len(self.schedule.stretches)
        fits = scheme.fits and pace.steps <= tuning.MAX_STEPS and stored <= tuning.MAX_STORED
        recent, before = self._history[-_STALLED:], self._history[:-_STALLED]
        has_stalled = bool(before) and min(recent) > min(before) / 2
        if fits and self._truncation <= tolerance and not has_stalled:
            finer = SteppedLevel(
                self.batch, self.schedule, scheme, pace, self._solved(scheme, pace)
            )
            finer._history[:0] = self._history
            finer._last_in_time = math.inf if pace is self.pace else self._in_time
            return finer
        if not self.schedule.end:
            causes.refuse_trap(self.schedule.still)
        return None

    def cause(self) -> str:
        if self._truncation >= self.batch.tolerance / 2:
            return self._cause
        if self._in_time > self._in_space:
            return (
                f"the solution changes too abruptly for {len(self.pace.strides()):,} steps in time"
            )
        rough = "layers, or kinks or steps that move or run obliquely,"
        return f"the solution has {rough} that {self.unknowns:,} unknowns do not resolve"

    def moved(self, t: float) -> "SteppedLevel":
        moved = copy(self)
        moved.t = t
        return moved

    def at(self, index: Index, points: Array) -> Array:
        if self.batch.slope:
            return self._changes(points)[0]
        return self._read(self.fine, points).clip(*self._limits)

    def error_at(self, index: Index, points: Array) -> Array:
        return np.add(*self._changes(points)[1:])

    def function(self, index: Index, whole: bool) -> "Function | Tiling":
        return self.fine.nodes.function(self.t, lambda points: self.at(index, points))

    def stops(self, points: Array) -> Array:
        schedule = self.schedule
        if schedule.end and self.t >= schedule.end:
            return schedule.terminal_at(points) <= schedule.obstacle_at(points)
        return self.fine.stopping(self.t, points) > 0.5

    @property
    def _is_unstable(self) -> bool:
        """With little diffusion against a drift, only order 2 is stable on every mesh."""
        if self._in_time > tuning.UNSTABLE_GROWTH * self._last_in_time:
            return True
        return self.scheme.least_steps > 0 and self._in_space > tuning.UNSTABLE_ERROR

    def _solved(self, scheme: Discretisation, pace: Pace) -> Solutions:
        """If just the mesh or just the steps are finer, this level is the coarse one of a pair."""
        schedule, tolerance, old = self.schedule, self.batch.tolerance, self.solutions
        if scheme is self.scheme and pace.order == self.pace.order:
            fine = solved_on(schedule, self.fine.nodes, pace, tolerance)
            return replace(old, fine=fine, in_time=(fine, self.fine))
        if pace is self.pace and scheme.is_uniform:
            fine = solved_on(schedule, scheme.nodes(), pace, tolerance, self.fine)
            return replace(old, fine=fine, in_space=(fine, self.fine))
        return Solutions.of(schedule, scheme, pace, tolerance, self.fine)

    def _read(self, trajectory: Trajectory, points: Array) -> Array:
        schedule, t = self.schedule, self.t
        if t > schedule.end * _BARELY and points.size:
            raise InputError(f"the ends meet at t = {schedule.end:g}, and nothing later is solved")
        is_last = bool(schedule.end) and t >= schedule.end
        values = schedule.terminal_at(points) if is_last else trajectory.at(t, points)
        if schedule.obstacle is not None:
            stops = not is_last and trajectory.stopping(t, points) > _SURELY
            schedule.set(t)
            reward = schedule.obstacle_at(points)
            values = np.where(stops, reward, np.maximum(values, reward))
        return values + schedule.offset

    def _changes(self, points: Array) -> tuple[Array, Array, Array]:
        """The values, and their absolute errors in space and in time."""
        fine, pairs = self.fine, (self.solutions.in_space, self.solutions.in_time)
        used = {fine, *pairs[0], *pairs[1]}
        read = {own: self.batch.read(partial(self._read, own), points) for own in used}
        safeties = tuning.SAFETY[self.schedule.obstacle is not None]
        in_space, in_time = (
            safety * abs(read[better] - read[worse])
            for safety, (better, worse) in zip(safeties, pairs, strict=True)
        )
        return read[fine], in_space, in_time

    def _estimates(self) -> tuple[float, float]:
        problem, spreads = self.batch.problem, self.schedule.spreads[:, None, None]
        starts, count = problem.starts, problem.starts.shape[1]
        if not count:
            values, *changes = self._changes(_probes(problem))
            in_space, in_time = (own.max() / (abs(values).max() or 1.0) for own in changes)
            return _finite(in_space), _finite(in_time)
        # [axis, start, neighbour], with the start itself first.
        steps = np.array(list(product((0, -1, 1), repeat=len(starts)))).T[:, None]
        room = abs(starts[:, None] - problem.bounds[..., None]).min(axis=1)[..., None] / 2
        near = starts[..., None] + steps * np.minimum(tuning.NEIGHBOURS * spreads, room)
        around = starts[..., None] + steps * spreads * tuning.SURROUNDINGS
        around = around.clip(*problem.bounds.T[..., None, None])
        points = np.concatenate([near, around], axis=-1)
        inside = problem.domain.contains(points.reshape(len(points), -1)).reshape(points.shape[1:])
        points = np.where(inside, points, starts[..., None]).reshape(len(points), -1)
        values, *changes = (own.reshape(count, 2, -1) for own in self._changes(points))
        largest = abs(values).max(axis=(1, 2)) + 1e-300
        cancels = (
            np.minimum(values.max(axis=(1, 2)), -values.min(axis=(1, 2))) > _CANCELLING * largest
        )
        floors = np.maximum(np.where(cancels, _CANCELLING, tuning.FLOOR) * largest, self._least)
        units = np.maximum(abs(values[:, 0]), abs(values[:, 0, :1]).clip(floors[:, None]))
        if self.batch.slope:
            units = np.full(units.shape, self.batch.slope.scale)
        in_space, in_time = ((own[:, 0] / units).max() for own in changes)
        return _finite(in_space), _finite(in_time)

    @property
    def _least(self) -> float:
        """A value so small beside the data that only rounding is left of it."""
        return tuning.FLOOR * max(self.schedule.unit, abs(self.schedule.offset) * tuning.UNIT_SHARE)

    @cached_property
    def _limits(self) -> tuple[float, float]:
        """What u cannot pass, where the data plainly say so."""
        problem = self.batch.problem
        if problem.obstacle is not None or callable(problem.terminal) or problem.timed:
            return -np.inf, np.inf
        lowest, highest = self.schedule.still.limits
        return min(lowest, problem.terminal or 0), max(highest, problem.terminal or 0)


def _probes(problem: Problem) -> Array:
    """On a line there are many, since a short horizon leaves a kink narrow."""
    if problem.dimension == 2:
        return problem.probes
    return np.linspace(problem.probes.min(), problem.probes.max(), _ON_A_LINE)[None]


def _finite(error: float) -> float:
    return float(error) if error < 1e10 else 1e10
