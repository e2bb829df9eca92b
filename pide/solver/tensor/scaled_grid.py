"""A grid for any box and any data. It is graded in units in which the box has a standard size."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pide.numerics import Array
from pide.solver.problem.operator import Operator
from pide.solver.problem.problem import Problem
from pide.solver.problem.process import HALF_WIDTH
from pide.solver.refinement.breaks import inner_breaks
from pide.solver.refinement.outer_cells import outer_breaks
from pide.solver.tensor import tuning
from pide.solver.tensor.axis import Axis
from pide.solver.tensor.closed import barriers
from pide.solver.tensor.grading import kinks_before
from pide.solver.tensor.grid import Grid
from pide.solver.tensor.outer import OuterCells
from pide.solver.tensor.plan import first_grids
from pide.solver.tensor.space import Space

_ROUGHLY = 1e-4  # of the width: a break this near a barrier is that barrier
_DISTINCT = 1e-8  # in standard units, between two echoes of a step
_SLIVER = 1e-3  # of the cells beside an old node; a new one that is this near takes its place


@dataclass(frozen=True)
class ScaledGrid:
    """The ``standard`` operator and the ``grid`` are in standard units. ``bounds`` and all
    arguments and results are in the problem's."""

    standard: Operator
    grid: Grid
    bounds: Array
    reflects: Array | None = None  # [axis, lower or upper]

    @classmethod
    def standardised(cls, problem: Problem, tolerance: float) -> "ScaledGrid":
        """Graded for the operator alone."""
        standard = problem.operator.scaled(2 * HALF_WIDTH / np.ptp(problem.bounds, axis=1))
        ends = np.tile([-HALF_WIDTH, HALF_WIDTH], (problem.dimension, 1))
        grid = first_grids(standard, ends, tolerance).alone.for_the_plane()
        return cls(standard, grid, problem.bounds, problem.reflecting_sides)

    @classmethod
    def first(cls, problem: Problem, tolerance: float) -> "ScaledGrid":
        """With nodes too where the data break, and where jumps of one size lead to a break."""
        scaled = cls.standardised(problem, tolerance)
        scaled = scaled.with_nodes([problem.domain.waypoints(k) for k in range(problem.dimension)])
        nodes = [inner_breaks(problem, k) for k in range(problem.dimension)]
        if problem.dimension == 1 and problem.operator.varying:
            exact = barriers(problem.bounds[0], problem.operator.varying)
            gaps = abs(nodes[0][:, None] - exact).min(axis=1, initial=np.inf)
            nodes[0] = np.union1d(nodes[0][gaps > _ROUGHLY * np.ptp(problem.bounds)], exact)
        for k, process in enumerate(scaled.standard.axes):
            if not process.diffuses and len(process.clusters[0]):
                nodes[k] = scaled._with_echoes(problem, k, nodes[k], tolerance)
        return scaled.with_nodes(nodes)

    @property
    def meshes(self) -> list[Array]:
        return list(map(np.interp, self.grid.meshes, self._ends, self.bounds))

    @property
    def degree(self) -> int:
        return self.grid.degree

    @property
    def continuous(self) -> list[bool]:
        return [process.diffuses for process in self.standard.axes]

    @property
    def fits(self) -> bool:
        return self.grid.fits(self.standard)

    def axes(self, operator: Operator, outer: Sequence[Array] | None = None) -> list[Axis]:
        """With local bases, and with cells out to each axis's ``outer`` nodes if there are any."""
        found = []
        for k, (process, mesh) in enumerate(zip(operator.axes, self.meshes, strict=True)):
            first_states = operator.clock.first_states
            reflects = (False, False) if self.reflects is None else self.reflects[k].tolist()
            space = Space(mesh, self.degree, self.continuous[k], first_states, True, reflects)
            cells = OuterCells(space, outer[k]) if outer else None
            found.append(Axis(process, space, outer=cells))
        return found

    def with_nodes(self, nodes: Sequence[Array]) -> "ScaledGrid":
        meshes = []
        for mesh, new in zip(self.grid.meshes, self._in_standard_units(nodes), strict=True):
            room = np.minimum(np.diff(mesh)[1:], np.diff(mesh)[:-1])
            clear = abs(mesh[1:-1, None] - new).min(axis=1, initial=np.inf) > _SLIVER * room
            meshes.append(np.union1d(mesh[np.r_[True, clear, True]], new))
        return self._with(meshes)

    def on(self, lines: Sequence[Array]) -> "ScaledGrid":
        """With just these nodes."""
        return self._with(self._in_standard_units(lines))

    def refined(self, excess: Sequence[Array]) -> "ScaledGrid":
        return replace(self, grid=self.grid.refined(self.standard, excess))

    def marginal(self, k: int) -> "ScaledGrid":
        standard, grid = self.standard.marginal(k), self.grid.marginal(k)
        reflects = None if self.reflects is None else self.reflects[[k]]
        return ScaledGrid(standard, grid, self.bounds[[k]], reflects)

    def halved(self) -> "ScaledGrid":
        return self._with(
            [np.union1d(mesh, (mesh[1:] + mesh[:-1]) / 2) for mesh in self.grid.meshes]
        )

    def at_degree(self, degree: int) -> "ScaledGrid":
        return replace(self, grid=replace(self.grid, degree=degree))

    @property
    def _ends(self) -> list[Array]:
        return [mesh[[0, -1]] for mesh in self.grid.meshes]

    def _in_standard_units(self, nodes: Sequence[Array]) -> list[Array]:
        return list(map(np.interp, nodes, self.bounds, self._ends))

    def _with(self, meshes: Sequence[Array]) -> "ScaledGrid":
        return replace(self, grid=replace(self.grid, meshes=tuple(meshes)))

    def _with_echoes(self, problem: Problem, k: int, breaks: Array, tolerance: float) -> Array:
        """The ``breaks``, and the points from which jumps of one size lead to a break or an end."""
        lower, upper = self.bounds[k]
        centre, unit = (lower + upper) / 2, (upper - lower) / (2 * HALF_WIDTH)
        places = (np.r_[lower, upper, breaks, outer_breaks(problem, k)] - centre) / unit
        kinks = kinks_before(
            self.standard.axes[k], places.tolist(), tuning.FAINTEST_ECHO * tolerance
        )
        echoes = centre + unit * np.array(kinks[: tuning.MAX_ECHOES[problem.dimension]])
        found = np.union1d(breaks, echoes)
        # A step is located only closely, so its echoes may fall beside each other.
        apart = np.diff(np.r_[lower, found]) > _DISTINCT * unit
        return found[apart & (found < upper - _DISTINCT * unit)]
