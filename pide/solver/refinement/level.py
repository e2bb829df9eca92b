"""A batch of problems, a method for it, and its solution at one resolution."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Protocol, Self

import numpy as np

from pide.errors import SolveError
from pide.numerics import Array
from pide.solver.problem.exterior import watched_ends
from pide.solver.problem.problem import Problem
from pide.solver.refinement.choice import Solver
from pide.solver.refinement.slope import Slope

if TYPE_CHECKING:
    from dolfinx.fem import Function

type Index = tuple[int, ...]  # a problem of a batch, and then a variant on each axis

TIME, CHANCE = 0, -1  # where a batch of exit problems has its mean time, and its chance
TINY = 1e-18  # a smaller chance is only held to the absolute accuracy of this one
_PICTURE_CELLS = 100


class TooRough(SolveError):
    """A method that comes later in the table would do better than more refinement."""


@dataclass(frozen=True, eq=False)
class Batch:
    """Problems that differ only in their source and exterior, so that one matrix serves them all.

    ``tolerances`` are relative, one for each problem. ``leeway`` is added on large meshes. A
    caller who wants ``totals`` − u, as [problem, variants...], has errors relative to that. With
    a ``slope``, a level's values and errors are those of that derivative.

    A batch ``is_of_exits`` if it has the problems of `pide.solver.exits`, in their order: from the
    origin, in standard units, and for any number of variants. A pair takes three such batches: each
    ``axis`` alone, and then the two together. All know the ``whole``, for which their meshes are
    made, and the last has the levels ``alone``.
    """

    problems: tuple[Problem, ...]
    tolerances: Array
    leeway: Array | float = 0.0
    totals: Array | None = None
    degree: int | None = None
    adapt: bool = True  # or else the first level stands, whatever its error
    solver: Solver | None = None  # the one that the caller named
    is_of_exits: bool = False
    whole: "Batch | None" = None
    axis: int = 0
    alone: tuple["Level", ...] = ()
    slope: Slope | None = None

    @property
    def problem(self) -> Problem:
        """The first, for what all have in common."""
        return self.problems[0]

    @property
    def tolerance(self) -> float:
        return float(self.tolerances.min())

    def read(self, at: Callable[[Array], Array], points: Array) -> Array:
        """What is wanted of the function ``at``: its values, or its slope."""
        return self.slope.of(at, points) if self.slope else at(points)

    def sizes(self, values: Array) -> Array:
        """What the errors of values[problem, variants...] are relative to."""
        wanted = values if self.totals is None else self.totals - values
        return np.maximum(abs(wanted), TINY)


@dataclass(frozen=True)
class Tiling:
    """Each axis's nodes, and the degree of the polynomials between them."""

    meshes: Iterable[Array]
    degree: int


class Refinable:
    """Values at one resolution, with their errors: all that `refine` needs."""

    method: str  # its name, for users
    batch: Batch
    values: Array  # at the first start
    errors: Array  # estimated, and relative
    iterations = 0  # of the last linear solve, where one counts them

    @property
    def unknowns(self) -> int:
        return 0

    @property
    def is_large(self) -> bool:
        """Whether the batch's leeway holds."""
        return False

    @property
    def extent(self) -> Array:
        """Finite bounds for a picture."""
        return self.batch.problem.bounds

    @cached_property
    def accuracies(self) -> Array:
        """The worst error of each problem."""
        return self.errors.reshape(len(self.errors), -1).max(axis=1)

    def meets(self, tolerances: Array) -> bool:
        return bool((self.accuracies <= tolerances).all())

    def refined(self, tolerances: Array) -> Self | None:
        """A finer level, made for these ``tolerances``; or None if none would help or fit."""
        return None

    def cause(self) -> str | None:
        """Why refinement has ended short of the tolerance, if that is known."""
        return None


class Level(Refinable, ABC):
    """A batch solved at one resolution. Arrays are [problem, a variant on each axis]."""

    def kept(self) -> "Level":
        """What a script may keep: any one rank can read it, or drop it, without the others."""
        return self

    @abstractmethod
    def at(self, index: Index, points: Array) -> Array:
        """The solution at points[axis, point] of the domain."""

    def error_at(self, index: Index, points: Array) -> Array:
        """The estimated absolute error there."""
        return self.errors[index] * abs(self.at(index, points))

    def moved(self, t: float) -> "Level":
        """The same, with the values of a later time, if the problem has a horizon."""
        return self

    def stops(self, points: Array) -> Array:
        """Where it is best to stop, if the problem has an obstacle."""
        return np.zeros(points.shape[1], bool)

    def function(self, index: Index, whole: bool) -> "Function | Tiling":
        """The solution in DOLFINx, split among its ranks or ``whole`` on this one; or else the
        cells on which to interpolate it."""
        lower, upper = self.batch.problem.bounds.T
        return Tiling(np.linspace(lower, upper, _PICTURE_CELLS + 1).T, 1)


class Method(Protocol):
    """A row of the table of methods. Asking for its refusal is cheap, and imports little."""

    solver: Solver

    def refusal(self, batch: Batch) -> str | None:
        """What it cannot take about this batch, in words for a user; or None if it can."""

    def first(self, batch: Batch) -> Level:
        """The level from which refinement starts."""


def alone_batch(
    problem: Problem, tolerances: Array, whole: Batch | None = None, axis: int = 0
) -> Batch:
    """The mean time ``problem`` of one axis, and the chance of its watched exit."""
    [process], [bounds] = problem.operator.axes, problem.bounds
    chance = replace(problem, source=0.0, exterior=watched_ends(process.growths, bounds))
    return Batch((problem, chance), tolerances, is_of_exits=True, whole=whole, axis=axis)


def greatest_shares(alone: Sequence[Level]) -> Array:
    """[axis, TIME or CHANCE]: the most that each of two axes counts for in the pair's results."""
    sizes = [abs(level.values) + TINY for level in alone]
    largest = np.array([own.max(axis=1) for own in sizes])
    other_least = np.array([own.min(axis=1) for own in reversed(sizes)])
    return largest / np.maximum(largest, other_least)
