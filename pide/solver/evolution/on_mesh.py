"""The mesh method's `Discretisation` and `Nodes`.

A stationary problem guides the mesh: the Laplace transform in time, at one rate s, which has the
killing q + s and the source f + s·payoff. Its adjoint says which cells count at the starts.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from dolfinx import fem
from scipy.spatial import KDTree

from pide.numerics import Array
from pide.solver.evolution import tuning
from pide.solver.evolution.schedule import Schedule
from pide.solver.evolution.stepping import Trajectory
from pide.solver.mesh.cells import areas
from pide.solver.mesh.operator import MeshOperator
from pide.solver.mesh.system import MeshSystem
from pide.solver.problem.data import Data, sample
from pide.solver.problem.problem import Problem

_INSTANT = 1e14  # over the horizon: a shift beside which only the mass matrix counts
_RESIDUAL = 1e-7  # relative, in the change of one step


@dataclass(frozen=True)
class MeshScheme:
    schedule: Schedule
    guide: MeshSystem
    fits: bool = True
    name, is_uniform = "mesh", False

    @classmethod
    def first(cls, schedule: Schedule, tolerance: float, degree: int | None) -> "MeshScheme":
        return cls(
            schedule, MeshSystem.first(_transformed(schedule), tolerance, degree, shared=False)
        )

    @property
    def unresolved(self) -> float:
        return self.guide.unresolved

    @property
    def least_steps(self) -> int:
        space = self.guide.space
        widths = np.median(np.ptp(space.mesh.corners, axis=1), axis=0)
        return self.schedule.stable_steps(widths / (space.element.degree + 1))

    def nodes(self) -> "MeshNodes":
        return MeshNodes(self.schedule, self.guide)

    def coarser(self) -> "MeshScheme":
        return replace(self, guide=self._coarse_guide)

    def refined(self, excess: float, found: Trajectory) -> "MeshScheme":
        scheme = self
        for _ in range(1 + (excess > tuning.TWO_ROUNDS_FROM)):
            scheme = scheme._split(excess, found)
        return scheme

    def following(self, found: Trajectory) -> "MeshScheme":
        return self._split(1.0, found) if self.schedule.end else self

    @cached_property
    def _coarse_guide(self) -> MeshSystem:
        self.schedule.set(self.schedule.end / 2)
        return self.guide.coarser()

    def _split(self, excess: float, found: Trajectory) -> "MeshScheme":
        guide, points = self.guide, self.schedule.problem.watched
        coarse = self._coarse_guide
        self.schedule.set(self.schedule.end / 2)
        shares = guide.shares(coarse, points, np.ones(points.shape[1]))[0]
        shares = shares / (shares.sum() + 1e-300)
        if self.schedule.obstacle is not None:
            fronts = self._on_the_free_boundary(found)
            shares = shares + tuning.FRONT_WEIGHT * fronts / (fronts.sum() + 1e-300)
        self.schedule.set(self.schedule.end / 2)
        finer = guide.refined(excess * guide.tolerance * shares)
        if finer is None or finer.unknowns > tuning.MAX_MESH_UNKNOWNS:
            return replace(self, fits=False)
        return replace(self, guide=finer)

    def _on_the_free_boundary(self, found: Trajectory) -> Array:
        """By cell: the time that it spends there, times the error that the cell's size leaves."""
        space, schedule = self.guide.space, self.schedule
        nodes = space.dolfinx.tabulate_dof_coordinates()[:, : space.mesh.dimension].T
        crossings = np.zeros(len(space.dofs))
        for t in np.unique(schedule.end * np.linspace(0, 0.95, 12)):
            stops = (found.stopping(t, nodes) > 0.5)[space.dofs]
            crossings += stops.any(axis=1) & ~stops.all(axis=1)
        corners = space.mesh.corners
        if schedule.problem.starts.size:
            gaps = (corners.mean(axis=1)[..., None] - schedule.problem.starts) / schedule.spreads[
                :, None
            ]
            crossings /= 1 + (gaps**2).sum(axis=1).min(axis=1) ** 2
        return crossings * areas(corners) * np.ptp(corners, axis=1).max(axis=1) ** 2


class MeshNodes:
    """Lagrange elements. The exterior is imposed weakly, so every node is an unknown."""

    def __init__(self, schedule: Schedule, guide: MeshSystem) -> None:
        self.schedule, self._space, self._outer = schedule, guide.space, guide.outer
        self.unknowns = guide.unknowns
        coordinates = self._space.dolfinx.tabulate_dof_coordinates()
        self.points = coordinates[:, : self._space.mesh.dimension].T
        self._frame: MeshFrame | None = None

    def frame(self, t: float) -> "MeshFrame":
        schedule, space, last = self.schedule, self._space, self._frame
        if last is not None and not schedule.has_timed_load:
            return last
        still = schedule.set(t)
        if last is None or schedule.has_timed_matrix:
            operator = MeshOperator(schedule.operator, space, still.killing_at, self._outer)
            shifts = _Shifts(operator)
        else:
            operator, shifts = last.operator, last.shifts
        load = space.source(still.source_at)[0]
        if callable(still.exterior) or schedule.obstacle is not None:
            load += space.boundary_load(self._on_the_boundary, operator.coefficients)
        if callable(still.exterior) and operator.jumps:
            load += operator.jumps.exterior_load(still)
        reward = None if schedule.obstacle is None else self.reward(t)
        self._frame = MeshFrame(operator, shifts, load, reward)
        return self._frame

    def terminal(self) -> Array:
        """The payoff's projection."""
        operator, shift = self.frame(self.schedule.end / 2).operator, _INSTANT / self.schedule.end
        load = shift * self._space.source(self.schedule.terminal_at)[0]
        return operator.shifted(shift).invert(load, _RESIDUAL**1.5)

    def reward(self, t: float) -> Array:
        self.schedule.set(t)
        return self.schedule.obstacle_at(self.points)

    def at(self, x: Array, t: float, points: Array) -> Array:
        return self._space.at(x, points)

    def between(self, x: Array, t: float, points: Array) -> Array:
        distances, nearest = self._tree.query(points.T / self.schedule.spreads, 2 ** len(points))
        weights = (distances + 1e-30) ** -2
        return np.vecdot(weights, x[nearest]) / weights.sum(axis=1)

    def function(self, t: float, read: Callable[[Array], Array]) -> fem.Function:
        function = fem.Function(self._space.dolfinx)
        function.x.array[:] = read(self.points)
        return function

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.points.T / self.schedule.spreads)

    @cached_property
    def _on_the_boundary(self) -> Problem:
        """A problem whose exterior is u there: one may stop just short of the boundary."""
        schedule, still = self.schedule, self.schedule.still
        if schedule.obstacle is None:
            return still

        def best(*x: Array) -> Array:
            points = np.array(x)
            reward = sample("obstacle", schedule.obstacle or 0.0, points, strict=False)
            return np.maximum(still.exterior_at(points), reward) - schedule.offset

        return replace(still, generator=schedule.operator, exterior=best)


class _Shifts:
    """An operator's last shifted form, with its factorisation."""

    def __init__(self, operator: MeshOperator) -> None:
        self._operator = self._shifted = operator
        self._key: tuple[float, bytes] | None = None

    def __call__(self, shift: float, held: Array | None) -> MeshOperator:
        key = shift, b"" if held is None else held.tobytes()
        if key != self._key:
            self._key, self._shifted = key, self._operator.shifted(shift, held)
        return self._shifted


@dataclass(frozen=True, eq=False)
class MeshFrame:
    operator: MeshOperator
    shifts: _Shifts
    load: Array
    obstacle: Array | None
    splits = False

    def __call__(self, x: Array) -> Array:
        return self.operator(x)

    def weigh(self, x: Array) -> Array:
        return self.operator.weigh(x)

    def invert(self, load: Array, shift: float, guess: Array, held: Array | None = None) -> Array:
        residual = load - self(guess) - shift * self.weigh(guess)
        change = self.shifts(shift, held).invert(residual, _RESIDUAL)
        return guess + (change if held is None else np.where(held, 0, change))

    def improve(self, load: Array, shift: float, guess: Array) -> Array:
        return self.invert(load, shift, guess)


def _transformed(schedule: Schedule) -> Problem:
    still = schedule.set(schedule.end / 2)
    rate = tuning.GUIDE_KILLING / schedule.end if schedule.end else 0.0
    if schedule.obstacle is not None and not rate:  # the process may never leave but by stopping
        drift, covariance = schedule.operator.local(schedule.problem.watched)
        rate = float(
            (
                covariance[0, 0] / schedule.spreads[0] ** 2 + abs(drift[0]) / schedule.spreads[0]
            ).max()
        )

    def source(*x: Array) -> Array:
        points = np.array(np.broadcast_arrays(*x))
        payoff = sample("terminal", schedule.terminal, points, strict=False)
        if schedule.obstacle is not None:
            reward = sample("obstacle", schedule.obstacle, points, strict=False)
            payoff = np.maximum(payoff, reward) if schedule.end else reward
        return sample("source", still.source, points, strict=False) + rate * payoff

    def killed(*x: Array) -> Array:
        return still.killing_at(np.array(x)) + rate

    killing: Data = killed if callable(still.killing) else still.killing + rate
    return replace(still, source=source, killing=killing, start=schedule.problem.start)
