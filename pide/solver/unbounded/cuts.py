"""A problem on an unbounded domain, solved on wider and wider boxes.

A path that reaches a cut is worth the payoff or the reward there, or else nothing. So in the limit
a path that never leaves brings no exterior value, and u is the mean that `Problem` defines.
"""

from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from pide.errors import InputError, SolveError
from pide.numerics import Array
from pide.solver.methods import method_for, solved
from pide.solver.refinement.choice import MIN_TOLERANCE, checked_degree, checked_tolerance
from pide.solver.refinement.level import Batch, Index, Level, Tiling
from pide.solver.refinement.refine import refine
from pide.solver.refinement.system import least_size
from pide.solver.unbounded.box import CutBox, cut_problem
from pide.solver.unbounded.finiteness import no_finite_value, refuse_infinite
from pide.solver.unbounded.layout import Layout
from pide.solver.unbounded.limit import SAFETY, SLOWEST, limit_of

if TYPE_CHECKING:
    from dolfinx.fem import Function

PLANE_TOLERANCE = 1e-4  # the default on an unbounded rectangle
MOST_CUTS = {1: 24, 2: 14}  # by dimension
BOX_SHARE = 0.25  # of the tolerance, for each box...
CHEAP_BOX_SHARE = 1e-3  # ...or this, if boxes are cheap, so that extrapolation has room
STEPPED_BOX_SHARE = 0.7  # before a horizon, boxes are dear and the cuts' error falls fast
SLOPE_BOX_SHARE = 1e-2  # a stencil's rounding leaves less
FLOOR = {"tensor": 1e-9, "mesh": 1e-5}  # as the systems' own
GROWING_CUTS = 4  # in a row whose changes do not shrink, to call the value infinite
_MOST_STARTS = 9  # of a new solve, for points outside the core
_VERY_FAR = 1e6  # of the process's lengths
_PICTURE_CELLS = 200


def solved_by_cuts(batch: Batch, tolerance: float | None) -> "Cuts":
    problem = batch.problem
    layout = Layout.of(problem)
    refuse_infinite(problem, layout)
    if (layout.farthest <= 0).any():
        raise InputError("the data overflow, or are not numbers, near the starts")
    first = replace(batch, problems=(cut_problem(problem, layout, 0),))
    solver = method_for(first, batch.solver).solver
    if tolerance is None and problem.dimension == 2:
        tolerance = PLANE_TOLERANCE
    tolerances = np.array([checked_tolerance(tolerance, solver)])
    batch = replace(batch, tolerances=tolerances, degree=checked_degree(batch.degree, solver))
    level = Cuts(batch, layout, [_solved_box(batch, layout, 0, MIN_TOLERANCE[solver])])
    if not batch.adapt:  # one cut alone says nothing of its error
        return level.widened().widened()
    return refine(level)


class Cuts(Level):
    """The limit of the solutions on the ``boxes``, each cut farther out than the last."""

    def __init__(self, batch: Batch, layout: Layout, boxes: list[Level]) -> None:
        self.batch, self.layout, self.boxes = batch, layout, boxes
        widest = boxes[-1]
        self.method, self.iterations = widest.method, widest.iterations
        self._index = (0,) * widest.errors.ndim
        self._failure: str | None = None
        self._wider: Cuts | None = None
        self._time: float | None = None

        watched = widest.batch.problem.watched
        values = np.array([box.at(self._index, watched) for box in boxes])
        self._sequence = values / self._sizes(values[-1])
        errors = np.array([box.accuracies[0] for box in boxes])
        self._limit = limit_of(self._sequence, errors, _is_quick(batch, layout))
        self.errors = np.full(widest.errors.shape, self._limit.error)
        self.values = np.reshape(self._combined(watched[:, :1]), widest.errors.shape)

    @property
    def unknowns(self) -> int:
        return self.boxes[-1].unknowns

    @property
    def extent(self) -> Array:
        return self.layout.core

    def widened(self) -> "Cuts":
        least = MIN_TOLERANCE.get(self.method, MIN_TOLERANCE["tensor"])
        box = _solved_box(self.batch, self.layout, len(self.boxes), least)
        return Cuts(self.batch, self.layout, [*self.boxes, box])

    def refined(self, tolerances: Array) -> "Cuts | None":
        layout, count = self.layout, len(self.boxes)
        has_room = (layout.distances(count) < layout.farthest).all()
        if has_room and count < MOST_CUTS[self.batch.problem.dimension]:
            try:
                return self.widened()
            except SolveError as error:
                self._failure = str(error).rpartition(": ")[2].partition(";")[0]
        self._refuse_growth()
        return None

    def cause(self) -> str:
        width = np.ptp(self.boxes[-1].batch.problem.bounds, axis=1).max()
        cause = f"the value still depends on where the domain is cut, at a width of {width:.3g}"
        return f"{cause}, and on a wider box {self._failure}" if self._failure else cause

    def at(self, index: Index, points: Array) -> Array:
        return self._reaching(points)._combined(points)

    def error_at(self, index: Index, points: Array) -> Array:
        level = self._reaching(points)
        limit = level._limit
        change = level._sum(limit.weights - limit.earlier_weights, "at", points)
        return SAFETY * abs(change) + level._sum(abs(limit.weights), "error_at", points)

    def stops(self, points: Array) -> Array:
        return self._reaching(points).boxes[-1].stops(points)

    def moved(self, t: float) -> "Cuts":
        moved = copy(self)
        moved.boxes = [box.moved(t) for box in self.boxes]
        moved._time, moved._wider = t, None
        return moved

    def function(self, index: Index, whole: bool) -> "Function | Tiling":
        lower, upper = self.extent.T
        return Tiling(np.linspace(lower, upper, _PICTURE_CELLS + 1).T, 2)

    def _combined(self, points: Array) -> Array:
        values = self._sum(self._limit.weights, "at", points)
        if self.batch.problem.is_stepped or self.batch.slope:
            return values
        return values.clip(*self.boxes[-1].batch.problem.limits)

    def _sum(self, weights: Array, reader: str, points: Array) -> Array:
        total = np.zeros(points.shape[1])
        for n in np.flatnonzero(weights):
            total += weights[n] * getattr(self.boxes[n], reader)(self._index, points)
        return total

    def _reaching(self, points: Array) -> "Cuts":
        """This level or, for points outside its core, a new solve that starts from them."""
        for level in (self, self._wider):
            if level and CutBox(level.extent, level.layout).contains(points).all():
                return level
        chosen = np.linspace(0, points.shape[1] - 1, _MOST_STARTS).astype(int)
        chosen = np.union1d(chosen, [points.argmin(axis=1), points.argmax(axis=1)])
        problem = replace(self.batch.problem, start=points[:, chosen].T)
        # One rank may ask by itself, so the solve is not shared.
        batch = replace(self.batch, problems=(problem,), solver=None, degree=None)
        wider = solved_by_cuts(batch, max(self.batch.tolerance, MIN_TOLERANCE["tensor"]))
        self._wider = wider if self._time is None else wider.moved(self._time)
        return self._wider

    def _sizes(self, values: Array) -> Array:
        """What the errors at the watched points are relative to."""
        if self.batch.slope:
            return np.full(len(values), self.batch.slope.scale)
        widest = self.boxes[-1]
        problem = widest.batch.problem
        around = np.append(values, widest.at(self._index, problem.probes))
        largest = abs(around).max() or 1.0
        if not problem.starts.size:
            return np.full(len(values), largest)
        floor = FLOOR.get(self.method, FLOOR["tensor"])
        return np.maximum(abs(values), least_size(around, floor))

    def _refuse_growth(self) -> None:
        changes = abs(np.diff(self._sequence, axis=0)).max(axis=1)[-GROWING_CUTS:]
        is_growing = (changes[1:] > SLOWEST * changes[:-1]).all()
        if len(changes) == GROWING_CUTS and is_growing and changes[-1] > 10 * self.batch.tolerance:
            raise no_finite_value(
                "the value keeps growing as the domain is cut farther out, so paths stay too "
                "long or the data grow too fast"
            )


def _is_quick(batch: Batch, layout: Layout) -> bool:
    """Whether there is a horizon, by which next to no jump carries the process very far."""
    horizon = batch.problem.horizon
    axes = zip(layout.operator.axes, _VERY_FAR * layout.lengths, strict=True)
    rate = sum(process.crossing_rate(far) for process, far in axes)
    return horizon is not None and horizon * rate < _VERY_FAR**-1.5


def _solved_box(batch: Batch, layout: Layout, count: int, least: float) -> Level:
    problem = cut_problem(batch.problem, layout, count)
    tolerance = (STEPPED_BOX_SHARE if problem.horizon else BOX_SHARE) * batch.tolerance
    if problem.dimension == 1 and not problem.is_stepped:
        share = SLOPE_BOX_SHARE if batch.slope else CHEAP_BOX_SHARE
        wanted = max(share * batch.tolerance, least, 3 * problem.uncertainty)
        tolerance = min(wanted, tolerance)
    box = replace(batch, problems=(problem,), tolerances=np.array([tolerance]))
    return solved(box, batch.solver).kept()
