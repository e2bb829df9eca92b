"""Refine either solver's discretisation until two degrees agree."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, Self

import numpy as np

from pide.errors import SolveError
from pide.numerics import Array
from pide.solver.choice import MAX_TOLERANCE
from pide.solver.general import causes
from pide.solver.general.probes import into_layers
from pide.solver.general.problem import Problem
from pide.solver.survival.decay import Curve

if TYPE_CHECKING:
    from dolfinx.fem import Function

MAX_ROUNDS = 40
ROUNDING = 1e-11
UNRESOLVED = 0.03  # a relative change between two degrees that leaves no digit


class Kept(Protocol):
    """A system's solution, which any one rank can read, or drop, without the others."""

    def at(self, points: Array) -> Array: ...
    def noise(self, points: Array) -> Array: ...
    def function(self, whole: bool) -> "Function":
        """As a DOLFINx function: split among the ranks that solved it, or ``whole`` on this one."""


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


@dataclass(frozen=True)
class Refined:
    fine: System
    coarse: System
    accuracy: float


def refine(system: System, adapt: bool = True, scale: float | None = None) -> Refined:
    """Errors are relative to the value at each start, or else to the largest; or to ``scale``."""
    problem, probes, history = system.problem, system.problem.probes, []
    for _ in range(MAX_ROUNDS):
        coarse = system.coarser()
        truncation, cause = causes.cut_short(problem, system.unresolved)
        points, units, changes, noise = _errors(system, coarse, probes, scale)
        is_drowned = noise > system.tolerance
        if not scale and (is_drowned or abs(changes).max() > UNRESOLVED):
            # The probes may see only the rounding in a solution that lives along the boundary.
            share = system.floor if problem.starts.size and not is_drowned else 0.1
            probes = into_layers(problem, probes, system.at, share)
            points, units, changes, noise = _errors(system, coarse, probes, scale)
        least = ROUNDING + truncation + noise
        accuracy = system.safety * float(abs(changes).max()) + least
        if not adapt:
            return Refined(system, coarse, accuracy)
        # One adjoint serves all points, with the most weight on the worst.
        weights = np.where(changes < 0, -1, 1) * (changes**2 + 1e-300)
        shares, spread = system.shares(coarse, points, weights / abs(weights).sum() / units)
        # The cells' parts may cancel by chance, so they are also added in squares.
        if (accuracy := max(accuracy, system.safety * spread + least)) <= system.tolerance:
            return Refined(system, coarse, accuracy)
        history.append((system.unknowns, float(accuracy)))
        if truncation > system.tolerance or _is_hopeless(system, history):
            break
        if (finer := system.refined(shares)) is None:
            break
        system = finer
    if trap := causes.trap(problem):
        raise SolveError(f"the problem has no single finite solution: {trap}")
    if truncation < system.tolerance / 2:
        cause = causes.too_fine(problem, system.unknowns)
        if noise > system.tolerance / 2:
            cause = "rounding swamps the solution, as it does if exits are very rare"
    raise SolveError(
        f"the {system.name} solver cannot reach a tolerance of {system.tolerance:g} "
        f"on this problem (the estimated error is {accuracy:.1e}): {cause}"
        + ("; try a larger tolerance" if accuracy < MAX_TOLERANCE else "")
    )


def _errors(
    system: System, coarse: System, probes: Array, scale: float | None
) -> tuple[Array, Array | float, Array, float]:
    """The watched points, their units, and in those the changes from ``coarse`` and the noise."""
    points = system.problem.starts if system.problem.starts.size else probes
    units = scale or sizes(system, probes)
    changes = (system.at(points) - coarse.at(points)) / units
    return points, units, changes, float((system.noise(points) / units).max())


def _is_hopeless(system: System, history: list[tuple[int, float]]) -> bool:
    """Whether the errors so far fall much too slowly to reach the tolerance within the limit."""
    if len(history) >= 8 and min(error for _, error in history[-8:]) > 0.5:
        return True
    if len(history) < 4 or system.unknowns < system.most_unknowns / 20:
        return False
    unknowns, errors = np.log(history[-4:]).T
    slope = np.polyfit(unknowns, errors, 1)[0]
    at_limit = history[-1][1] * (system.most_unknowns / system.unknowns) ** min(slope, -0.3)
    return bool(at_limit > 3 * system.tolerance)


def sizes(system: System, probes: Array) -> Array:
    """What the error at each watched point is relative to."""
    problem = system.problem
    values = system.at(np.hstack([problem.starts, probes])) + problem.offset
    largest = abs(values).max() or 1.0
    if not (count := problem.starts.shape[1]):
        return np.full(len(values), largest)
    # A solution that changes sign can be 0 at a start, with no digits to keep.
    cancels = min(values.max(), -values.min()) > 1e-2 * largest
    return np.maximum(abs(values[:count]), (1e-2 if cancels else system.floor) * largest)
