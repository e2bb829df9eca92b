"""Where an unbounded domain is first cut, from the process's scales and the data's features."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pide.numerics import Array
from pide.solver.problem.data import evaluated
from pide.solver.problem.generator import Generator
from pide.solver.problem.operator import Operator
from pide.solver.problem.problem import Problem
from pide.solver.problem.survey import features
from pide.solver.problem.timeline import Moment, coefficients
from pide.solver.unbounded.motion import LENGTHS, farthest_bump, motion, rarely_passed

OUTWARD = np.array([-1, 1])
FIRST_REACH = 4.0  # from the core to the first cut, in the process's lengths
STRETCH = 2.0  # from one cut to the next
HUGE = 1e100  # no cut lies where the data are larger
# So that no cut lies on a lattice of round numbers, and no odd function cancels between two cuts.
_UNEVEN = np.array([np.pi / 3, np.sqrt(1.3)])
_FOLDS_A_STEP = 3.0
_LONGEST = 1e8  # of a typical jump or of the landmarks' span; a drift that takes longer is rounding
_SCAN = np.geomspace(1e-3, 1e7, 400)  # distances from the landmarks, in the process's lengths
_AROUND = np.outer([1e-6, 1e-3, 1e-1], OUTWARD).ravel()  # a feature shows this near, in the same
_LIGHT_TAIL = 200  # lengths; if paths go farther than this, their tails are extrapolated instead
_MOST_FEATURES = 40  # a function with more is periodic, or much like it
_TIMES = np.linspace(0, 1, 65)  # of the horizon


@dataclass(frozen=True)
class Layout:
    """Arrays are [axis] or [axis, lower or upper].

    The ``core`` holds the finite ends, the starts and the data's features: its ``landmarks``, by
    axis. Solutions vary over ``lengths``, and near a landmark over as little as ``finest``. The
    first cuts lie ``reaches`` beyond the core, and no cut beyond the ``farthest``, where the data
    overflow. ``operator`` has the coefficients of one point of the core.
    """

    operator: Operator
    landmarks: list[Array]
    core: Array
    lengths: Array
    finest: Array
    reaches: Array
    farthest: Array

    @classmethod
    def of(cls, problem: Problem) -> "Layout":
        landmarks = _landmarks(problem)
        anchor = _anchor(problem, landmarks)
        spans = np.array([np.ptp(own) for own in landmarks])
        operator = _frozen_operator(problem, anchor)
        lengths = _lengths(problem, operator, anchor, spans)
        farthest = np.tile(OUTWARD * np.inf, (problem.dimension, 1))
        for k in np.flatnonzero(np.isinf(problem.bounds).any(axis=1)):
            line = _Line(problem, anchor, int(k), lengths[k])
            landmarks[k] = np.union1d(landmarks[k], line.features())
            farthest[k] = line.farthest()
        hull = np.array([own[[0, -1]] for own in landmarks])
        core = np.where(np.isinf(problem.bounds), hull + np.outer(lengths, OUTWARD), hull)
        finest = np.minimum(lengths, np.where(spans > 0, spans, np.inf))
        farthest = (farthest - core) * OUTWARD
        reaches = FIRST_REACH * lengths
        if not problem.is_stepped:  # a power of the distance takes hold only well past the core
            reaches = np.maximum(reaches, np.ptp(core, axis=1))
        reaches = np.outer(reaches, _UNEVEN)
        for k, end in np.argwhere(np.isinf(problem.bounds) & (farthest > 0)):
            process, sign = operator.axes[k], OUTWARD[end]
            # Cuts that a jump clears would all agree, and all be wrong.
            needed = farthest_bump(process, sign, lengths[k])
            if problem.horizon and not operator.varying:
                growth = np.log(HUGE) / farthest[k, end]
                likely = rarely_passed(process, sign, problem.horizon, growth)
                needed = max(needed, likely if likely < _LIGHT_TAIL * lengths[k] else 0)
            reaches[k, end] = max(reaches[k, end], _UNEVEN[end] * needed)
        return cls(operator, landmarks, core, lengths, finest, reaches, farthest)

    @property
    def folds(self) -> Array:
        """The distances over which the data grow by a factor of e, where they grow that fast."""
        return self.farthest / np.log(HUGE)

    def distances(self, count: int) -> Array:
        """From the core to the cuts, after they have moved out ``count`` times.

        Where the data grow exponentially, so does rounding, and even steps gain as much.
        """
        if not count:
            return np.minimum(self.reaches, self.farthest)
        even = self.reaches + count * np.maximum(self.reaches, _FOLDS_A_STEP * self.folds)
        return np.min([STRETCH**count * self.reaches, even, self.farthest], axis=0)


def stationary(problem: Problem) -> Problem:
    """With the data of time 0."""
    return problem.at_moment(Moment(0.0)) if problem.horizon else problem


def _landmarks(problem: Problem) -> list[Array]:
    """By axis, the starts and wherever a finite end comes to lie; or else the origin."""
    ends = problem.bounds
    if problem.domain.moves:
        assert problem.horizon is not None
        ends = np.hstack([problem.domain.at(t).bounds for t in problem.horizon * _TIMES])
    found = [np.unique(own[np.isfinite(own)]) for own in np.hstack([ends, problem.starts])]
    return [own if len(own) else np.zeros(1) for own in found]


def _anchor(problem: Problem, landmarks: list[Array]) -> Array:
    """A point[axis, 1] inside, among the landmarks."""
    middles = np.array([[own[[0, -1]].mean()] for own in landmarks])
    lower, upper = problem.bounds[:, :1], problem.bounds[:, 1:]
    return middles + (middles <= lower) - (middles >= upper)


def _frozen_operator(problem: Problem, anchor: Array) -> Operator:
    generator = stationary(problem).generator
    assert isinstance(generator, Generator)
    # Coefficients may all vanish at one point, so the generator is asked about its neighbours too.
    room = np.minimum(abs(problem.bounds - anchor).min(axis=1, keepdims=True), 1)
    points = anchor + room * np.array([1e-3, 2e-3])
    return generator.operator(anchor + OUTWARD, points, deep=True)


def _lengths(problem: Problem, operator: Operator, anchor: Array, spans: Array) -> Array:
    """How far the process goes in the time that counts, or else before its drift takes over."""
    rate = float(stationary(problem).killing_at(anchor)[0]) + 1 / (problem.horizon or np.inf)
    found = []
    for process, span in zip(operator.axes, spans, strict=True):
        velocity, variance = motion(process, LENGTHS)
        carried, spread = abs(velocity) / LENGTHS, variance / LENGTHS**2
        length = span or 1.0
        if rate:
            length = LENGTHS[carried + spread >= rate].max(initial=0) or length
        elif not operator.varying:
            crossover = LENGTHS[carried < spread].max(initial=0)
            length = crossover if 0 < crossover < _LONGEST * length else length
        found.append(length)
    return np.array(found)


class _Line:
    """The data along an unbounded ``axis``, through the ``anchor``."""

    def __init__(self, problem: Problem, anchor: Array, axis: int, length: float) -> None:
        self._anchor, self._axis, self._length = anchor, axis, length
        lower, upper = problem.bounds[axis]
        self._rays = anchor[axis] + length * np.outer(OUTWARD, _SCAN)
        scan = np.unique(self._rays)
        self._scan = scan[(lower < scan) & (scan < upper)]
        self._is_open = np.isinf(problem.bounds[axis])
        self._functions = _functions(problem)

    def features(self) -> Array:
        """Where the data step, kink or peak."""
        found = [np.empty(0)]
        for name, function in self._functions:
            places = features.branch_points(
                partial(self._codes, function), self._scan, 1e-9 * self._length
            )
            sizes = np.nan_to_num(abs(self._values(name, function, self._scan)), nan=np.inf)
            peak = np.argmax(sizes)
            is_lone = np.count_nonzero(np.diff(sizes > sizes[peak] / 2)) == 2
            if is_lone and sizes[[0, -1]].max() < sizes[peak] / 2:
                places = np.append(places, self._scan[peak])
            # Where an intermediate result merely underflows, the function itself does nothing.
            around = self._values(name, function, places[:, None] + self._length * _AROUND)
            with np.errstate(invalid="ignore"):
                ranges, largest = np.ptp(around, axis=1), abs(around).max(axis=1)
                places = places[(ranges > 1e-12 * largest + 1 / HUGE) & (largest < HUGE)]
            if len(places) <= _MOST_FEATURES:
                found.append(places)
        return np.concatenate(found)

    def farthest(self) -> Array:
        """The places, below and above, up to which the data stay within range."""
        found = OUTWARD * np.inf
        for end in np.flatnonzero(self._is_open):
            ray = self._rays[end]
            for name, function in self._functions:
                wild = ~(abs(self._values(name, function, ray)) < HUGE)
                if wild.any():
                    ray = ray[: max(int(np.argmax(wild)), 1)]
                    found[end] = ray[-1]
        return found

    def _points(self, x: Array) -> Array:
        points = np.multiply.outer(self._anchor[:, 0], np.ones(x.shape))
        points[self._axis] = x
        return points

    def _values(self, name: str, function: Callable[..., Any], x: Array) -> Array:
        return evaluated(name, function, self._points(x), strict=False)

    def _codes(self, function: Callable[..., Any], x: Array) -> Array:
        return features.branches(function, self._points(x))


def _functions(problem: Problem) -> list[tuple[str, Callable[..., Any]]]:
    """The data and coefficients that vary inside the domain, at the first and the last moment."""
    assert isinstance(problem.generator, Generator)
    names = ["source", "killing", "terminal", "obstacle"]
    if problem.dimension == 2:  # a finite end's data run along the other axis
        names.append("exterior")
    named = {name: getattr(problem, name) for name in names} | coefficients(problem.generator)
    found = []
    for name, data in named.items():
        times = [0.0, problem.horizon or 0.0] if name in problem.timed else [0.0]
        for part in data if isinstance(data, list | tuple) else [data]:
            if callable(part):
                found += [(name, Moment(t).bound(part)) for t in times]
    return found
