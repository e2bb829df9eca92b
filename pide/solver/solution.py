"""The answer to a problem."""

from collections.abc import Callable
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from pide.errors import InputError, require_finite
from pide.numerics import Array
from pide.numerics.threads import one_thread
from pide.solver.problem.data import sample
from pide.solver.problem.problem import Problem
from pide.solver.problem.timeline import Moment
from pide.solver.refinement.choice import checked_tolerance
from pide.solver.refinement.level import Level, Tiling
from pide.solver.standard import Place

if TYPE_CHECKING:
    from dolfinx.fem import Function
    from matplotlib.figure import Figure


class Solution:
    """u as a function: call it with one coordinate for each axis, inside the domain or outside.

    ``value`` is u at the problem's start, and ``accuracy`` the estimated relative error. ``solver``
    names the method. After a distributed solve, each rank may use it, or drop it, by itself.
    """

    def __init__(self, problem: Problem, level: Level, place: Place) -> None:
        self._level, self._place = level.kept(), place
        self.problem, self.t = problem, 0.0
        self.solver = level.method
        self.accuracy = float(level.errors[place.index])
        self.unknowns = level.unknowns
        self.iterations = level.iterations
        self.value: Any = None
        if problem.start is not None:
            shape = np.shape(problem.start)[: -1 if problem.dimension == 2 else None]
            if problem.starts.shape[1] == 1:
                values = place.scale * level.values[place.index]
            else:
                values = self._inside(problem.starts)
            self.value = np.reshape(values, shape).tolist()

    def __call__(self, *coordinates: ArrayLike, t: ArrayLike | None = None) -> Array:
        """The values at points, whose coordinates broadcast. On the boundary, the inner limit.

        With a horizon they are those at the time ``t``, which broadcasts too, and is 0 by default.
        """
        if t is not None:
            return self._by_time(Solution.__call__, coordinates, t)
        points, inside = self._points(coordinates)
        values = np.empty(inside.shape)
        values[inside] = self._inside(points[:, inside])
        now = self.problem
        if now.horizon is not None:
            now = now.at_moment(Moment(self.t), now.domain.at(0.0))
        values[~inside] = now.exterior_at(points[:, ~inside])
        return values[()]

    def stops(self, *coordinates: ArrayLike, t: ArrayLike | None = None) -> Array:
        """Where it is best to stop and take the obstacle. That is never outside the domain."""
        if self.problem.obstacle is None:
            raise InputError("only a problem with an obstacle has a stopping region")
        if t is not None:
            return self._by_time(Solution.stops, coordinates, t, bool)
        points, inside = self._points(coordinates)
        stops = np.zeros(inside.shape, bool)
        stops[inside] = self._level.stops(points[:, inside])
        return stops[()]

    def reward(self, *coordinates: ArrayLike) -> Array:
        """The obstacle at points."""
        if self.problem.obstacle is None:
            raise InputError("the problem has no obstacle")
        obstacle = self.problem.obstacle
        if self.problem.horizon is not None:
            obstacle = Moment(self.t).bound(obstacle)
        return sample("obstacle", obstacle, self._points(coordinates)[0])[()]

    def at_time(self, t: float) -> "Solution":
        """The solution whose values, plot and files are those of a time up to the horizon."""
        horizon = self.problem.horizon
        if horizon is None:
            raise InputError("the problem has no horizon, so its solution does not depend on t")
        require_finite(t=t)
        if not 0 <= t <= horizon:
            raise InputError(f"t must lie between 0 and the horizon, {horizon:g}, not {t:g}")
        later = copy(self)
        later.t, later._level = t, self._level.moved(t)
        return later

    def error(self, *coordinates: ArrayLike, t: ArrayLike | None = None) -> Array:
        """The estimated absolute error at points."""
        if t is not None:
            return self._by_time(Solution.error, coordinates, t)
        points, inside = self._points(coordinates)
        place, errors = self._place, np.zeros(inside.shape)
        with one_thread():
            errors[inside] = self._level.error_at(place.index, place.moved(points[:, inside]))
        return abs(place.scale) * errors[()]

    def gradient(self, *coordinates: ArrayLike, tolerance: float | None = None) -> Array:
        """u′ at points of an interval, or the pair (∂u/∂x, ∂u/∂y) at points of the plane.

        The problem is solved again until they meet the ``tolerance``, which by default is the
        solution's own. It is relative to the largest of them. With a horizon, they are at time 0.
        """
        from pide.solver.gradient import gradient

        if self.t:
            raise InputError("derivatives are given at time 0; shorten the horizon for a later one")
        points, _ = self._points(coordinates)
        wanted = self._level.batch.tolerance
        if tolerance is not None:
            wanted = checked_tolerance(tolerance, "tensor")
        if not points.size:
            return points[0] if len(points) == 1 else points
        flat, widths = points.reshape(len(points), -1), np.ptp(self.extent, axis=1)
        with one_thread():
            found = gradient(self.problem, self._inside, widths, flat, wanted).reshape(points.shape)
        return found[0][()] if len(found) == 1 else found

    @property
    def extent(self) -> Array:
        """The box that `plot` shows. If the paths stay in a small part of the domain, that part."""
        is_whole = self.problem.domain.is_bounded and not self.problem.is_stepped
        return self.problem.bounds if is_whole else self._level.extent

    def function(self) -> "Function":
        """u inside the domain, as a DOLFINx function."""
        return self._function(whole=False)

    def write(self, path: str | Path) -> None:
        """Write u for ParaView, as .pvd or .bp."""
        from pide.solver.mesh.export import write

        write(self._function(whole=True), Path(path))

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw u, and save the figure if given a ``path``."""
        from pide.plots.solutions import plot_solution

        return plot_solution(self, path)

    def __repr__(self) -> str:
        value = ""
        if self.value is not None:
            value = f"value={np.array2string(np.array(self.value), precision=10)}, "
        return (
            f"Solution({value}accuracy={self.accuracy:.1e}, "
            f"solver={self.solver!r}, unknowns={self.unknowns})"
        )

    def _by_time(
        self,
        read: Callable[..., Array],
        coordinates: tuple[ArrayLike, ...],
        t: ArrayLike,
        kind: type = float,
    ) -> Array:
        times, *lines = np.broadcast_arrays(t, *coordinates)
        found: Array = np.empty(times.shape, kind)
        for time in np.unique(times).tolist():
            later, then = self.at_time(time), times == time
            found[then] = read(later, *(line[then] for line in lines))
        return found[()]

    def _inside(self, points: Array) -> Array:
        place = self._place
        with one_thread():
            values = place.scale * self._level.at(place.index, place.moved(points))
        return values.clip(*self.problem.limits)

    def _function(self, whole: bool) -> "Function":
        from pide.solver.mesh.export import box_function

        found = self._level.function(self._place.index, whole)
        if isinstance(found, Tiling):
            found = box_function(self._place.moved_back(found.meshes), found.degree, self._inside)
        found.name = "u"
        return found

    def _points(self, coordinates: tuple[ArrayLike, ...]) -> tuple[Array, Array]:
        if len(coordinates) != self.problem.dimension:
            raise InputError(f"the solution takes {self.problem.dimension} coordinate(s)")
        points = np.array(np.broadcast_arrays(*coordinates), float)
        if np.isnan(points).any():
            raise InputError("the solution cannot be sampled at NaN")
        inside = self.problem.domain.at(self.t).contains(points.reshape(len(points), -1))
        return points, inside.reshape(points.shape[1:])
