"""The answer to a general problem."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from pide.errors import InputError
from pide.numerics import Array
from pide.solver.general.refine import Refined

if TYPE_CHECKING:
    from dolfinx.fem import Function
    from matplotlib.figure import Figure


class Solution:
    """u as a function: call it with one coordinate for each axis, inside the domain or outside.

    ``value`` is u at the problem's start, and ``accuracy`` the estimated relative error. After a
    distributed solve, each rank may use it, or drop it, by itself.
    """

    def __init__(self, refined: Refined) -> None:
        system = refined.fine
        self._fine, self._coarse, self._safety = system.kept(), refined.coarse.kept(), system.safety
        self.problem, self.solver, self.accuracy = (
            system.problem,
            system.name,
            float(refined.accuracy),
        )
        self.unknowns, self.iterations = system.unknowns, system.iterations
        self.value: Any = None
        if self.problem.start is not None:
            shape = np.shape(self.problem.start)[: -1 if self.problem.dimension == 2 else None]
            self.value = self(*self.problem.starts).reshape(shape).tolist()

    def __call__(self, *coordinates: ArrayLike) -> Array:
        """The values at points, whose coordinates broadcast. On the boundary, the inner limit."""
        points, inside = self._points(coordinates)
        values = np.empty(inside.shape)
        values[inside] = self._completed(self._fine.at(points[:, inside]))
        values[~inside] = self.problem.exterior_at(points[:, ~inside])
        return values[()]

    def error(self, *coordinates: ArrayLike) -> Array:
        """The estimated absolute error at points."""
        points, inside = self._points(coordinates)
        errors = np.zeros(inside.shape)
        points = points[:, inside]
        change = abs(self._fine.at(points) - self._coarse.at(points))
        errors[inside] = self._safety * change + self._fine.noise(points)
        return errors[()]

    def function(self) -> "Function":
        """u inside the domain, as a DOLFINx function."""
        return self._function(whole=False)

    def _function(self, whole: bool) -> "Function":
        function = self._fine.function(whole)
        function.x.array[:] = self._completed(function.x.array)
        function.name = "u"
        return function

    def write(self, path: str | Path) -> None:
        """Write u for ParaView, as .pvd or .bp."""
        from pide.solver.mesh.export import write

        write(self._function(whole=True), Path(path))

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw u, and save the figure if given a ``path``."""
        from pide.plots.solutions import plot_solution

        return plot_solution(self, path)

    def __repr__(self) -> str:
        value = (
            ""
            if self.value is None
            else f"value={np.array2string(np.array(self.value), precision=10)}, "
        )
        return (
            f"Solution({value}accuracy={self.accuracy:.1e}, "
            f"solver={self.solver!r}, unknowns={self.unknowns})"
        )

    def _completed(self, values: Array) -> Array:
        """With the offset, and with no overshoot of what u can be."""
        return (values + self.problem.offset).clip(*self.problem.limits)

    def _points(self, coordinates: tuple[ArrayLike, ...]) -> tuple[Array, Array]:
        if len(coordinates) != self.problem.dimension:
            raise InputError(f"the solution takes {self.problem.dimension} coordinate(s)")
        points = np.array(np.broadcast_arrays(*coordinates), float)
        if np.isnan(points).any():
            raise InputError("the solution cannot be sampled at NaN")
        inside = self.problem.domain.contains(points.reshape(len(points), -1))
        return points, inside.reshape(points.shape[1:])
