"""An unbounded problem, cut down to a box."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from operator import and_, or_
from typing import Any

import numpy as np

from pide.numerics import Array
from pide.solver.problem.data import Data
from pide.solver.problem.domain import Box, Domain, Interval
from pide.solver.problem.problem import Problem
from pide.solver.problem.timeline import Moment, is_timed
from pide.solver.tensor.grading import filled
from pide.solver.unbounded.layout import OUTWARD, Layout

_GROWTH = 3.0  # from one cell to the next, away from a landmark
_WIDEST = 3.0  # of a cell, in distances over which the data grow by a factor of e
_MOST_LANDMARKS = 6  # on an axis, towards which cells shrink


class CutBox(Box):
    """A box that reaches far beyond the ``layout``'s core."""

    def __init__(self, bounds: Array, layout: Layout) -> None:
        self.bounds, self._layout = bounds, layout

    @property
    def core(self) -> Array:
        return self._layout.core

    def waypoints(self, axis: int) -> Array:
        """Each cell is about as wide as it is far from the nearest landmark."""
        (lower, upper), marks = self.bounds[axis], self._layout.landmarks[axis]
        marks = marks[np.linspace(0, len(marks) - 1, _MOST_LANDMARKS).round().astype(int)]
        finest = self._layout.finest[axis] / _GROWTH
        count = np.ceil(np.log((upper - lower) / finest) / np.log(_GROWTH))
        nodes = [lower, upper]
        for distance in np.append(0, finest * _GROWTH ** np.arange(count)):
            for node in np.add.outer(marks, distance * OUTWARD).ravel():
                is_clear = abs(node - np.array(nodes)).min() > max(distance, finest) / 2
                if is_clear and lower < node < upper:
                    nodes.append(node)
        below, above = np.minimum(_WIDEST * self._layout.folds[axis], upper - lower)
        nodes.sort()
        middle = len(nodes) - 1 - np.count_nonzero(nodes > marks[-1])
        halves = filled(nodes[: middle + 1], below), filled(nodes[middle:], above)
        return np.union1d(*halves)[1:-1]


def cut_problem(problem: Problem, layout: Layout, count: int) -> Problem:
    """After the cuts have moved out ``count`` times."""
    cuts = layout.core + OUTWARD * layout.distances(count)
    bounds = np.where(np.isinf(problem.bounds), cuts, problem.bounds)
    is_far = _beyond_cuts(problem.bounds, bounds)
    reflect = problem.reflect
    return replace(
        problem,
        domain=_domain(problem.domain, bounds, layout),
        exterior=_exterior(problem, is_far),
        reflect=_either(is_far, 0.0, reflect) if reflect else None,
    )


def _domain(whole: Domain, bounds: Array, layout: Layout) -> Domain:
    if not whole.moves:
        return CutBox(bounds, layout)
    assert isinstance(whole, Interval)
    lower, upper = bounds[0].tolist()
    if np.isinf(whole.bounds[0, 0]):
        return Interval(lower, lambda t: whole.ends(t)[1])
    return Interval(lambda t: whole.ends(t)[0], upper)


def _beyond_cuts(whole: Array, bounds: Array) -> Callable[..., Any]:
    """The test for the points that are cut off. Past a finite end, a path has left in any case."""

    def is_far(*x: Any) -> Any:
        cut_off, kept_in = [], [True]
        for k, end in np.ndindex(whole.shape):
            outward = OUTWARD[end] * (x[k] - bounds[k, end])
            if np.isinf(whole[k, end]):
                cut_off.append(outward >= 0)
            elif len(x) == 2:
                kept_in.append(outward < 0)
        return reduce(or_, cut_off) & reduce(and_, kept_in)

    return is_far


def _exterior(problem: Problem, is_far: Callable[..., Any]) -> Data:
    far, near = _far_value(problem), problem.exterior
    if np.isinf(problem.bounds).all():
        return far
    if not callable(far) and not callable(near) and far == near:
        return near
    return _either(is_far, far, near)


def _far_value(problem: Problem) -> Data:
    """What stands for u beyond the cuts: the payoff, or the reward, or else nothing."""
    payoff = 0.0
    if problem.horizon and problem.terminal is not None:
        payoff = Moment(problem.horizon).bound(problem.terminal)
    if problem.obstacle is None:
        return payoff
    return _joined(np.maximum, payoff, problem.obstacle)


def _either(test: Callable[..., Any], chosen: Data, otherwise: Data) -> Callable[..., Any]:
    if is_timed(chosen) or is_timed(otherwise):
        return _in_time(lambda *now: _either(test, *now), chosen, otherwise)

    def either(*x: Any) -> Any:
        if not np.ndim(x[0]):  # a function of single numbers may fail where it is not needed
            return _read(chosen if test(*x) else otherwise, x)
        return np.where(test(*x), _read(chosen, x), _read(otherwise, x))

    return either


def _joined(join: Callable[..., Any], *parts: Data) -> Data:
    if any(map(is_timed, parts)):
        return _in_time(lambda *now: _joined(join, *now), *parts)
    return lambda *x: join(*(_read(part, x) for part in parts))


def _in_time(combine: Callable[..., Any], *parts: Data) -> Callable[..., Any]:
    """The function that ``combine`` makes of the ``parts`` as they are at each time."""
    moment = Moment(0.0)
    combined = combine(*map(moment.bound, parts))

    def timed(*x: Any, t: float) -> Any:
        moment.t = t
        return combined(*x)

    return timed


def _read(data: Data, x: tuple[Any, ...]) -> Any:
    return data(*x) if callable(data) else data
