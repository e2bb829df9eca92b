"""The mean exit time and the chance of a watched exit, each as a general problem on a box.

The functions here take the mean time problem of one variant, on one axis or on two.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from pide.numerics import Array
from pide.solver.mesh import tuning
from pide.solver.mesh.on_grid import GridFunction
from pide.solver.mesh.system import MeshSystem
from pide.solver.mesh.walks import after_first_step, landings, without_step
from pide.solver.problem.clock import Steps
from pide.solver.problem.problem import Problem
from pide.solver.problem.tilting import shortened, tilted
from pide.solver.refinement.level import CHANCE, TIME, TINY, Batch, Index, Level
from pide.solver.refinement.refine import refine
from pide.solver.refinement.two_degrees import TwoDegrees

type Factor = Callable[[Array], Array]

_CLOSED = 1e-9  # a walk's interval that is narrower than this is left at the first step
_MAX_EXPONENT = 300
_BLOCK = 2000  # points that are read at once, on the product of their lines


@dataclass(frozen=True)
class Answer:
    """u is Π factors[k](xₖ) outside the ``bounds``, and e^{tilts·x} · ``inner``(x) within them."""

    bounds: Array
    factors: Sequence[Factor]
    tilts: Array
    inner: GridFunction | None = None
    value: float = 0.0  # from the start
    accuracy: float = 0.0

    def __call__(self, *points: Array) -> Array:
        """u on the product of each axis's points."""
        outer = [factor(x) for factor, x in zip(self.factors, points, strict=True)]
        values = reduce(np.multiply.outer, outer).astype(float)
        if self.inner is not None:
            within = [(a < x) & (x < b) for x, (a, b) in zip(points, self.bounds, strict=True)]
            inside = [x[chosen] for x, chosen in zip(points, within, strict=True)]
            growths = [np.exp(tilt * x) for tilt, x in zip(self.tilts, inside, strict=True)]
            values[np.ix_(*within)] = reduce(np.multiply.outer, growths) * self.inner(*inside)
        return values


class MeshExits(Level):
    """A batch of exits, with each problem and variant solved by itself to the tolerance."""

    method = "mesh"

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        shape = len(batch.problems), *batch.problem.operator.variants
        self.answers = np.empty(shape, object)
        for index in np.ndindex(shape):
            self.answers[index] = self._answer(index)
        self.values = np.reshape([answer.value for answer in self.answers.flat], shape)
        self.errors = np.reshape([answer.accuracy for answer in self.answers.flat], shape)

    def at(self, index: Index, points: Array) -> Array:
        found = []
        for block in np.array_split(points, 1 + points.shape[1] // _BLOCK, axis=1):
            lines, places = zip(*(np.unique(x, return_inverse=True) for x in block), strict=True)
            found.append(self.answers[index](*lines)[places])
        return np.concatenate(found)

    def _answer(self, index: Index) -> Answer:
        batch, (kind, *variants) = self.batch, index
        exits, tolerance = batch.problem.variant(variants), batch.tolerances[kind]
        if batch.problem.dimension == 1:
            tolerance *= tuning.ALONE_SHARE if batch.whole else 1
            return mean_time(exits, tolerance) if kind == TIME else exit_chance(exits, tolerance)
        tolerance *= 1 - 2 * tuning.ALONE_SHARE
        alone = []
        for level, variant in zip(batch.alone, variants, strict=True):
            assert isinstance(level, MeshExits)
            alone.append(level.answers[:, variant])
        scale = max(alone[0][kind].value, alone[1][kind].value, TINY)
        if kind == TIME:
            return mean_time(exits, tolerance, scale)
        return joint_chance(exits, [own[CHANCE] for own in alone], tolerance, scale)


def mean_time(exits: Problem, tolerance: float, scale: float | None = None) -> Answer:
    """Until the first process leaves. The error is relative to ``scale``, or to the time."""
    count = exits.dimension
    answer = Answer(exits.bounds, [np.zeros_like] * count, np.zeros(count))
    if _is_open(exits):
        starts = landings(exits.operator, exits.bounds) if _is_walk(exits) else np.zeros(count)
        problem = replace(exits, start=starts)
        answer = _solved(answer, problem, tolerance, scale)
    return replace(answer, value=exits.operator.clock.interval + _from_start(exits, answer))


def exit_chance(exits: Problem, tolerance: float) -> Answer:
    """That one process leaves by its watched end, from the start and from anywhere."""
    [process], [(lower, upper)] = exits.operator.axes, exits.bounds

    def watched(x: Array) -> Array:
        return x >= upper if process.growths[0] > 0 else x <= lower

    tilts = tuning.ALONE_TILT * process.growths
    spread = lower + (upper - lower) * np.array(tuning.WATCHED)
    answer = _chance(exits, [watched], tilts, tolerance, also_at=spread)
    if answer.inner is None:
        return answer
    # A value below the solver's floor has not been held to its own size.
    if answer.value < tuning.FLOOR * abs(answer.inner(np.linspace(lower, upper))).max():
        close = _chance(exits, [watched], tilts, tolerance, scale=max(answer.value, TINY))
        return replace(answer, value=close.value, accuracy=max(answer.accuracy, close.accuracy))
    return answer


def joint_chance(exits: Problem, alone: Sequence[Answer], tolerance: float, scale: float) -> Answer:
    """That both leave by their watched ends. Once one has left, it is the product of their own."""
    tilts = tuning.JOINT_TILT * np.concatenate([c.growths for c in exits.operator.axes])
    return _chance(exits, alone, tilts, tolerance, scale)


def _chance(
    exits: Problem,
    factors: Sequence[Factor],
    tilts: Array,
    tolerance: float,
    scale: float | None = None,
    also_at: Array | None = None,
) -> Answer:
    """Solved for e^{−tilts·x} u, which varies far less than a rare exit's chance u does."""

    def exterior(*points: Array) -> Array:
        values = np.exp(np.minimum(-np.tensordot(tilts, points, 1), _MAX_EXPONENT))
        for factor, x in zip(factors, points, strict=True):
            distinct, where = np.unique(x, return_inverse=True)
            values = values * factor(distinct)[where]
        return values

    answer = Answer(exits.bounds, factors, tilts)
    if _is_open(exits):
        generator, killing = tilted(
            shortened(without_step(exits.operator), exits.bounds, tilts), tilts
        )
        starts = landings(generator, exits.bounds) if _is_walk(exits) else np.zeros(len(factors))
        if also_at is not None:
            starts = np.append(starts, also_at)
        problem = Problem(generator, exits.domain, exterior=exterior, killing=killing, start=starts)
        answer = _solved(answer, problem, tolerance, scale)
    return replace(answer, value=_from_start(exits, answer))


def _solved(answer: Answer, problem: Problem, tolerance: float, scale: float | None) -> Answer:
    # The data are smooth but for the tiny steps of another solve, which need no nodes.
    plain = replace(problem, exterior=0.0)
    is_smooth = all(process.diffuses for process in problem.operator.axes)
    degree = tuning.SMOOTH_EXIT_DEGREE if is_smooth else None
    first = MeshSystem.first(problem, tolerance, degree, graded_as=plain)
    level = refine(TwoDegrees(Batch((problem,), np.array([tolerance])), first, scale))
    assert isinstance(level.system, MeshSystem)
    value, accuracy = level.values.item(), level.errors.item()
    return replace(answer, inner=GridFunction(level.system), value=value, accuracy=accuracy)


def _from_start(exits: Problem, answer: Answer) -> float:
    """u(0) or, for a walk, the mean of u where its first step lands."""
    if not _is_walk(exits):
        return answer.value
    lines = list(exits.bounds if answer.inner is None else answer.inner.lines)
    for k, factor in enumerate(answer.factors):
        if isinstance(factor, Answer) and factor.inner is not None:
            lines[k] = np.append(lines[k], factor.inner.lines[0])
    return after_first_step(exits.operator, answer, lines)


def _is_open(exits: Problem) -> bool:
    return bool(np.ptp(exits.bounds, axis=1).min() > _CLOSED)


def _is_walk(exits: Problem) -> bool:
    return isinstance(exits.operator.clock, Steps)
