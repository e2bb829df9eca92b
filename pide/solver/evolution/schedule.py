"""A problem with a horizon or an obstacle, as one whose data can be read at any time."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from pide.errors import InputError
from pide.numerics import Array
from pide.solver.evolution import tuning
from pide.solver.evolution.instants import instants
from pide.solver.evolution.scales import Scales
from pide.solver.problem.data import sample
from pide.solver.problem.domain import Interval
from pide.solver.problem.problem import Problem
from pide.solver.problem.timeline import Moment, coefficients, is_timed
from pide.solver.refinement.breaks import resolved

_NOT_IN_THE_MATRIX = {"source", "exterior", "terminal", "obstacle"}
_TIMES = (np.arange(200) + 0.5) / 200  # at which the data are scanned for breaks
_SAMPLED = (0.001, 0.5, 0.97)  # of a stretch: the times that stand for it
_NEAR = 4.0  # spreads from the starts
_NUDGE = 1e-8  # of the horizon: how far from a break the data are read
_SMOOTH = 1e-9  # of their size: data that differ less from a polynomial do not break
_BESIDE = 1e-7  # of the horizon: how far from an instant that is tested
_MET = 1e-9  # of their first distance: ends that are this close have met
_DIFFERENCE = 1e-5  # of the time left, for the ends' speeds


class Schedule:
    """``still`` is the stationary problem whose data are those of the time last `set`.

    Like its own, the values given here leave out its offset. ``end`` is the horizon or, if it is
    sooner, the time at which the ends meet.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.moves = problem.domain.moves
        self.end = self._first_meeting() if self.moves else problem.horizon or 0.0
        self._moment = Moment(self.end / 2)
        self.still = problem.at_moment(self._moment)
        self.operator = self.still.operator
        self.offset = self.still.offset
        self.terminal = self._moment.bound(problem.terminal or 0.0)
        self.obstacle = self._moment.bound(problem.obstacle) if self.end else problem.obstacle
        timed = set(problem.timed)
        self.has_timed_matrix = self.moves or bool(timed - _NOT_IN_THE_MATRIX)
        self.has_timed_load = self.has_timed_matrix or bool(timed - {"terminal"})
        self.unit = self._small_value()

    def set(self, t: float) -> Problem:
        self._moment.t = t
        return self.still

    def terminal_at(self, points: Array) -> Array:
        self.set(self.end)
        return sample("terminal", self.terminal, points) - self.offset

    def obstacle_at(self, points: Array) -> Array:
        return sample("obstacle", self.obstacle or 0.0, points) - self.offset

    def bounds(self, t: float) -> Array:
        domain = self.problem.domain
        return np.array([domain.ends(t)]) if isinstance(domain, Interval) else domain.bounds

    def speeds(self, t: float) -> Array:
        """Of the two ends, just after a time."""
        step = _DIFFERENCE * (self.end - t)
        later, soon, now = (self.bounds(t + n * step)[0] for n in (2, 1, 0))
        return (4 * (soon - now) - (later - now)) / (2 * step)

    @cached_property
    def stretches(self) -> list[tuple[float, float]]:
        """The first and the last time of each span in which the data are smooth, latest first."""
        if not self.has_timed_load:
            return [(0.0, self.end)]
        scales = abs(self._readings(self.end * _TIMES[::10])).max(axis=1, keepdims=True)
        scales = np.where(scales > 0, scales, 1)
        edges = resolved(
            lambda times: self._readings(times) / scales,
            np.union1d([0.0, self.end], self._shown_breaks(scales)),
            degree=24,
            allowed=_SMOOTH,
            skin=1e-12 * self.end,
            most=3 * tuning.MAX_STRETCHES,
            scan=self.end * _TIMES,
        )
        if len(edges) > tuning.MAX_STRETCHES:
            raise InputError(f"the data break at over {tuning.MAX_STRETCHES} times")
        self._refuse_leaps(edges[1:-1])
        return list(pairwise(edges.tolist()))[::-1]

    def within(self, stretch: tuple[float, float], t: float) -> float:
        """The time at which to read the data, so that they are those of the ``stretch``."""
        first, last = stretch
        nudge = min(_NUDGE * self.end, (last - first) / 4)
        return min(max(t, first + nudge * (first > 0)), last - nudge * (last < self.end))

    @cached_property
    def sampled_times(self) -> list[float]:
        """A few times that stand for all."""
        if not self.has_timed_load:
            return [self.end / 2]
        times = [a + share * (b - a) for a, b in self.stretches for share in _SAMPLED]
        return times[:: 1 + len(times) // 20]

    @cached_property
    def snapshots(self) -> list[Problem]:
        """Stationary problems at enough times to show what the exterior holds."""
        has_jumps = any(process.jumps for process in self.operator.axes)
        if has_jumps and (self.moves or "exterior" in self.problem.timed):
            return [self.problem.at_moment(Moment(t)) for t in self.sampled_times]
        return [self.still]

    @cached_property
    def scales(self) -> list[Scales]:
        """By axis, from the coefficients at the starts."""
        points, found = self.problem.watched, []
        for t in self.sampled_times:
            still = self.set(t)
            found.append((*self.operator.local(points), still.killing_at(points)))
        drifts, covariances, killing = (np.mean(part, axis=0) for part in zip(*found, strict=True))
        time = min(self.end or np.inf, 1 / (np.median(killing) + 1e-100))
        scales = []
        for k, width in enumerate(np.ptp(self.problem.bounds, axis=1)):
            drift, variance = drifts[k, np.argmax(abs(drifts[k]))], np.median(covariances[k, k])
            scales.append(Scales.of(self.operator.axes[k], drift, variance, width, time))
        return scales

    @property
    def spreads(self) -> Array:
        return np.array([own.spread for own in self.scales])

    @cached_property
    def near(self) -> Array:
        """The bounds of the box in which the paths from the starts mostly stay."""
        bounds, starts = self.problem.bounds, self.problem.starts
        if not starts.size:
            return bounds
        reach = np.array([_NEAR * own.spread + abs(own.travel) for own in self.scales])
        near = np.column_stack([starts.min(axis=1) - reach, starts.max(axis=1) + reach])
        return near.clip(bounds[:, :1], bounds[:, 1:])

    def stable_steps(self, gaps: Array) -> int:
        """How many a mesh needs whose nodes have these ``gaps`` on each axis."""
        travels = [0.0 if own.diffuses else abs(own.travel) for own in self.scales]
        return 2 * round(tuning.STEPS_A_NODE * (travels / gaps).max() / 2) if self.end else 0

    def _small_value(self) -> float:
        """A value that is small beside the data near the starts."""
        lines = [np.linspace(lower, upper, 9) for lower, upper in self.near]
        points = np.array(np.meshgrid(*lines)).reshape(len(lines), -1)
        points = points[:, self.problem.domain.contains(points)]
        still = self.set(self.end)
        data = [(self.terminal, 1), (still.source, self.end or 1), (self.obstacle or 0.0, 1)]
        sizes = [span * abs(sample("data", own, points, strict=False)) for own, span in data]
        return tuning.UNIT_SHARE * (float(np.max(sizes, initial=0)) or 1.0)

    def _shown_breaks(self, scales: Array) -> Array:
        """The times at which a comparison in the data turns, and they do step or kink."""
        problem = self.problem
        given = vars(problem) | coefficients(problem.generator)  # type: ignore[arg-type]
        found = [
            instants(name, part, problem.watched[:, 0], self.end)
            for name in set(problem.timed) - {"terminal"}
            for part in np.ravel(np.array(given[name], object))
            if is_timed(part)
        ]
        times = np.unique(np.concatenate([[], *found]))
        times = times[np.diff(times, prepend=0) > _NUDGE * self.end]
        kept = []
        for t in times[times < (1 - _NUDGE) * self.end].tolist():
            reach = min(_BESIDE * self.end, t / 2, (self.end - t) / 2)
            around = self._readings(t + reach * np.array([-2, -1, 1, 2])) / scales
            if abs(around @ [[1, 1], [-2, -1], [2, -1], [-1, 1]]).max() > _SMOOTH:
                kept.append(t)
        return np.array(kept)

    def _readings(self, times: Array) -> Array:
        """[reading, time]: whatever depends on time, at some points."""
        return np.array([self._reading(t) for t in times.tolist()]).T

    def _reading(self, t: float) -> Array:
        still, timed, bounds = self.set(t), set(self.problem.timed), self.bounds(t)
        parts = [bounds.ravel()]
        points = bounds[:, :1] + (bounds[:, 1:] - bounds[:, :1]) * self._fractions
        if "source" in timed:
            parts.append(sample("source", still.source, points))
        if "killing" in timed:
            parts.append(still.killing_at(points))
        if "obstacle" in timed:
            parts.append(self.obstacle_at(points))
        if timed - _NOT_IN_THE_MATRIX - {"killing"}:
            parts += [part.ravel() for part in self.operator.local(points)]
        if "jump_intensity" in timed and self.operator.intensity:
            parts.append(self.operator.intensity(points))
        if "exterior" in timed:
            outside = bounds + np.outer(still.skin, [-1, 1])
            middle = bounds.mean(axis=1, keepdims=True)
            sides = [np.where(row[:, None], outside, middle) for row in np.eye(len(bounds))]
            parts.append(still.exterior_at(np.hstack(sides), strict=False))
        return np.concatenate(parts)

    @cached_property
    def _fractions(self) -> Array:
        """Where in the box the data are watched for breaks in time."""
        problem = self.problem
        points = problem.probes[:, :: 1 + problem.probes.shape[1] // 20]
        points = np.hstack([points, problem.starts[:, :3]])
        return (points - problem.bounds[:, :1]) / np.diff(problem.bounds)

    def _first_meeting(self) -> float:
        assert self.problem.horizon is not None
        least = _MET * np.ptp(self.problem.bounds)

        def are_apart(t: float) -> bool:
            [(lower, upper)] = self.bounds(t)
            return bool(upper - lower > least)

        for early, late in pairwise(np.linspace(0, self.problem.horizon, len(_TIMES)).tolist()):
            if not are_apart(late):
                while early < (middle := (early + late) / 2) < late:
                    early, late = (middle, late) if are_apart(middle) else (early, middle)
                return early
        return self.problem.horizon

    def _refuse_leaps(self, times: Array) -> None:
        nudge, width = _NUDGE * self.end, np.ptp(self.problem.bounds)
        for t in times.tolist():
            if abs(self.bounds(t + nudge) - self.bounds(t - nudge)).max() > 1e-3 * width:
                raise InputError(f"the ends must move continuously, but one leaps at t = {t:.6g}")
