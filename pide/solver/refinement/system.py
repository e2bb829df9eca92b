"""A problem with any data, solved once: what `two_degrees` needs of a method."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol, Self

import numpy as np

from pide.numerics import Array
from pide.solver.linalg.decay import Curve
from pide.solver.problem.problem import Problem
from pide.solver.refinement.level import Tiling

if TYPE_CHECKING:
    from dolfinx.fem import Function

_CANCELLING = 1e-2  # of the largest value; a solution with this much of both signs changes sign


class Kept(Protocol):
    """A system's solution, which any one rank can read, or drop, without the others."""

    def at(self, points: Array) -> Array: ...
    def noise(self, points: Array) -> Array: ...
    def function(self, whole: bool) -> "Function | Tiling":
        """As `Level.function`."""


class System(Protocol):
    """A problem solved on one mesh, at one degree. Its values leave out the problem's offset."""

    name: str
    floor: float  # a value below this share of the largest is held to the same absolute error
    safety: float  # at a singularity, the error can be this many times the change from `coarser`
    problem: Problem
    tolerance: float
    unresolved: float  # the relative error from exterior data that its cells do not follow
    unknowns: int
    most_unknowns: int
    iterations: int

    def at(self, points: Array) -> Array:
        """The solution at points[axis, point] of the domain."""

    def noise(self, points: Array) -> Array:
        """What rounding and the linear solver may have left there."""

    def coarser(self) -> Self:
        """The same at a lower degree."""

    def shares(self, coarse: Self, points: Array, weights: Array) -> tuple[Any, float]:
        """Each cell's part in the change of Σ weights·u(points), and their sum in squares."""

    def refined(self, shares: Any) -> Self | None:
        """The same with the worst cells split, or None if that would be too large."""

    def survival(self, rate: float) -> Callable[[int], Curve | None]:
        """P(τ > t) from the start, by level: a degree lower, on this mesh, then on finer ones."""

    def kept(self) -> Kept: ...


def sizes(system: System, probes: Array) -> Array:
    """What the error at each watched point is relative to."""
    problem = system.problem
    values = system.at(np.hstack([problem.starts, probes])) + problem.offset
    largest = abs(values).max() or 1.0
    if not (count := problem.starts.shape[1]):
        return np.full(len(values), largest)
    return np.maximum(abs(values[:count]), least_size(values, system.floor))


def least_size(values: Array, floor: float) -> float:
    """Among these values of a solution, a smaller one is held to the absolute error of this."""
    largest = float(abs(values).max()) or 1.0
    # A solution that changes sign can be 0 at a start, with no digits to keep.
    cancels = min(values.max(), -values.min()) > _CANCELLING * largest
    return (_CANCELLING if cancels else floor) * largest
