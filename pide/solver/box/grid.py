"""The nodes on each axis of a box, graded in units in which the box has a standard size."""

from dataclasses import dataclass, replace

import numpy as np

from pide.numerics import Array
from pide.solver.box.closed import barriers
from pide.solver.discretisation import Discretisation
from pide.solver.general.breaks import inner_breaks
from pide.solver.general.outer_cells import outer_breaks
from pide.solver.general.problem import Problem
from pide.solver.grading import kinks_before
from pide.solver.problem import ExitProblem

HALF_WIDTH = 3.0  # that of a typical interval of log ratios, for which the grading is made
_ROUGHLY = 1e-4  # of the width: a break this near a barrier is that barrier
_MAX_ECHOES = {1: 100, 2: 20}  # on an axis, by dimension


@dataclass(frozen=True)
class Grid:
    """``standard`` and ``pattern`` are in the standard units, and ``bounds`` in the problem's."""

    standard: ExitProblem
    pattern: Discretisation
    bounds: Array

    @classmethod
    def standardised(cls, operator: ExitProblem, tolerance: float) -> "Grid":
        factors = 2 * HALF_WIDTH / np.ptp(operator.bounds, axis=1)
        standard = replace(
            operator,
            coordinates=tuple(
                c.scaled(f) for c, f in zip(operator.coordinates, factors, strict=True)
            ),
            bounds=np.tile([-HALF_WIDTH, HALF_WIDTH], (len(factors), 1)),
        )
        return cls(
            standard, Discretisation.first(standard, tolerance).for_the_plane(), operator.bounds
        )

    @classmethod
    def first(cls, problem: Problem, tolerance: float) -> "Grid":
        """With nodes where the data break, and where jumps of one size lead to a break."""
        grid = cls.standardised(problem.operator, tolerance)
        nodes = [inner_breaks(problem, k) for k in range(problem.dimension)]
        if problem.dimension == 1 and problem.operator.varying:
            exact = barriers(grid.bounds[0], problem.operator.varying)
            gaps = abs(nodes[0][:, None] - exact).min(axis=1, initial=np.inf)
            nodes[0] = np.union1d(nodes[0][gaps > _ROUGHLY * np.ptp(grid.bounds)], exact)
        for k, coordinate in enumerate(grid.standard.coordinates):
            if not coordinate.diffuses and len(coordinate.clusters[0]):
                centre, unit = grid.bounds[k].mean(), np.ptp(grid.bounds[k]) / (2 * HALF_WIDTH)
                places = (np.r_[grid.bounds[k], nodes[k], outer_breaks(problem, k)] - centre) / unit
                kinks = kinks_before(coordinate, places.tolist(), 1e-3 * tolerance)
                # A step is located only closely, so its echoes may fall beside each other.
                found = np.union1d(
                    nodes[k], centre + unit * np.array(kinks[: _MAX_ECHOES[problem.dimension]])
                )
                apart = np.diff(np.r_[grid.bounds[k, 0], found]) > 1e-8 * unit
                nodes[k] = found[apart & (found < grid.bounds[k, 1] - 1e-8 * unit)]
        return grid.with_nodes(nodes)

    @property
    def meshes(self) -> list[Array]:
        return list(map(np.interp, self.pattern.meshes, self.standard.bounds, self.bounds))

    @property
    def continuous(self) -> list[bool]:
        return [coordinate.diffuses for coordinate in self.standard.coordinates]

    def with_nodes(self, nodes: list[Array]) -> "Grid":
        meshes = []
        for k, mesh in enumerate(self.pattern.meshes):
            new = np.interp(nodes[k], self.bounds[k], self.standard.bounds[k])
            # An old node close to a new one would only leave a sliver between them.
            room = np.minimum(np.diff(mesh)[1:], np.diff(mesh)[:-1])
            clear = abs(mesh[1:-1, None] - new).min(axis=1, initial=np.inf) > 1e-3 * room
            meshes.append(np.union1d(mesh[np.r_[True, clear, True]], new))
        return replace(self, pattern=replace(self.pattern, meshes=tuple(meshes)))

    def on(self, lines: list[Array]) -> "Grid":
        """With just these nodes."""
        meshes = tuple(map(np.interp, lines, self.bounds, self.standard.bounds))
        return replace(self, pattern=replace(self.pattern, meshes=meshes))

    def refined(self, excess: list[Array]) -> "Grid":
        return replace(self, pattern=self.pattern.refined(self.standard, excess))

    def alone(self, k: int) -> "Grid":
        pattern = replace(self.pattern, meshes=(self.pattern.meshes[k],))
        return Grid(self.standard.alone(k), pattern, self.bounds[[k]])

    def halved(self) -> "Grid":
        meshes = tuple(np.union1d(m, (m[1:] + m[:-1]) / 2) for m in self.pattern.meshes)
        return replace(self, pattern=replace(self.pattern, meshes=meshes))

    def at_degree(self, degree: int) -> "Grid":
        return replace(self, pattern=replace(self.pattern, degree=degree))

    @property
    def fits(self) -> bool:
        return self.pattern.fits(self.standard)
