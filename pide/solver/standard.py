"""A user's problems as a batch of exit problems, which the fastest methods take.

That works for a diffusion with constant coefficients on a box, from one start, if what is wanted
is the mean time or the chance of leaving by one end. Each axis is moved so that the start is at 0,
and scaled to standard units. Problems that differ only in their drifts become variants.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pide.numerics import Array
from pide.solver.problem.domain import Box
from pide.solver.problem.exterior import Beyond
from pide.solver.problem.problem import Problem, mean_time_problem
from pide.solver.problem.process import HALF_WIDTH, Process
from pide.solver.refinement.level import CHANCE, TIME, Batch, Index, alone_batch

FARTHEST, NEAREST = 60.0, 1e-3  # from the start to an end, in standard units
MOST_WASTE = 2  # a batch solves every combination of variants: up to this many for each one wanted
_NO_GROWTH = 1e-100  # whose sign still says which end is watched


@dataclass(frozen=True)
class Place:
    """Where a solution lies in a level: u(x) = scale · level[index](factors · (x − origin))."""

    index: Index
    origin: Array | float = 0.0  # [axis, 1]
    factors: Array | float = 1.0
    scale: float = 1.0

    def moved(self, points: Array) -> Array:
        return self.factors * (points - self.origin)

    def moved_back(self, meshes: Iterable[Array]) -> list[Array]:
        meshes = list(meshes)
        by_axis = np.ones((len(meshes), 1))
        units = zip(meshes, self.origin * by_axis, self.factors * by_axis, strict=True)
        return [origin + mesh / factor for mesh, origin, factor in units]


def exit_batches(
    problems: Sequence[Problem], tolerance: float
) -> Iterator[tuple[Batch, dict[int, Place]]]:
    """Batches for the problems that allow it, each with its problems' numbers and places."""
    families: dict[Hashable, dict[int, Problem]] = defaultdict(dict)
    for number, problem in enumerate(problems):
        if _is_exit_of_a_diffusion(problem):
            families[_all_but_drifts(problem)][number] = problem
    for family in families.values():
        together = _as_batch(family, tolerance)
        if together:
            yield together
        elif len(family) > 1:
            yield from filter(None, (_as_batch({n: p}, tolerance) for n, p in family.items()))


def _is_exit_of_a_diffusion(problem: Problem) -> bool:
    if not isinstance(problem.domain, Box) or problem.starts.shape[1] != 1:
        return False
    if problem.reflect is not None or problem.is_stepped or not problem.domain.is_bounded:
        return False
    if callable(problem.source) or callable(problem.killing) or problem.killing:
        return False
    if isinstance(problem.exterior, Beyond):
        is_exit = not problem.source
    else:
        is_exit = bool(problem.source) and not callable(problem.exterior) and not problem.exterior
    if not is_exit or problem.operator.varying:
        return False
    return all(process.volatility and not process.jumps for process in problem.operator.axes)


def _all_but_drifts(problem: Problem) -> Hashable:
    volatilities = tuple(process.volatility for process in problem.operator.axes)
    place = problem.bounds.tobytes(), problem.starts.tobytes()
    return place, volatilities, problem.operator.coupling.correlation


def _as_batch(
    family: dict[int, Problem], tolerance: float
) -> tuple[Batch, dict[int, Place]] | None:
    first = next(iter(family.values()))
    motions = {number: _motions(problem) for number, problem in family.items()}
    variants = [sorted(set(own)) for own in zip(*motions.values(), strict=True)]
    if math.prod(map(len, variants)) > MOST_WASTE * len(family):
        return None

    axes, factors = [], []
    for given, own, (lower, upper) in zip(first.operator.axes, variants, first.bounds, strict=True):
        drifts, growths = np.array(own).T
        steepness = 2 * abs(drifts).max() / given.volatility**2
        factor = max(2 * HALF_WIDTH / (upper - lower), steepness)
        axes.append(Process(factor * given.volatility, factor * drifts, growths / factor))
        factors.append([factor])
    bounds = np.array(factors) * (first.bounds - first.starts)
    if not NEAREST <= abs(bounds).min() <= abs(bounds).max() <= FARTHEST:
        return None

    places, tolerances = {}, np.full(2, np.inf)
    for number, problem in family.items():
        kind = CHANCE if isinstance(problem.exterior, Beyond) else TIME
        index = kind, *map(list.index, variants, motions[number])
        scale = 1.0 if kind == CHANCE else float(problem.source)  # type: ignore[arg-type]
        places[number] = Place(index, first.starts, np.array(factors), scale)
        tolerances[kind] = tolerance
    standard = mean_time_problem(replace(first.operator, axes=tuple(axes)), bounds)
    if len(axes) == 1:
        return alone_batch(standard, tolerances), places
    return Batch((standard,), tolerances[:1], is_of_exits=True), places


def _motions(problem: Problem) -> list[tuple[float, float]]:
    """Each axis's drift and growth. The likely end, if it is watched, has next to no growth."""
    found = []
    for process in problem.operator.axes:
        drift = float(process.drifts[0])
        growth = -2 * drift / process.volatility**2
        if isinstance(problem.exterior, Beyond):
            side = 1 if problem.exterior.upward[0] else -1
            growth = side * max(side * growth, _NO_GROWTH)
        found.append((drift, growth))
    return found
