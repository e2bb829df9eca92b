"""What a script keeps of a shared solve. Any one rank can read it, or drop it, without the others.

For that, each rank has a whole copy. A mesh of more than `tuning.MAX_COPIED_CELLS` is not copied,
and then every rank must make the same calls.
"""

from dataclasses import replace

import numpy as np
from dolfinx import fem

from pide.numerics import Array
from pide.solver.linalg.decay import Curve, krylov_size, reduced
from pide.solver.mesh.domain import Mesh
from pide.solver.mesh.operator import MeshOperator
from pide.solver.mesh.space import MeshSpace
from pide.solver.mesh.team import total
from pide.solver.problem.problem import Problem

_ALWAYS_READ = 2  # levels of a survival curve, since its error is the change between two


class KeptSolution:
    """A function of the space, as values[cell, node] on the cells of the mesh's `whole`."""

    def __init__(self, space: MeshSpace, x: Array, noise: float) -> None:
        self._mesh = mesh = space.mesh
        self._element, self._noise = space.element.unknown, noise
        # Made now, because that takes every rank. A copy of it does not.
        self._function = fem.Function(space.dolfinx)
        self._function.x.array[:] = space.with_ghosts(x)
        self._values = self._function.x.array[space.dofs[: mesh.owned]]
        if mesh.whole is not mesh.part:
            self._values = np.concatenate(mesh.comm.allgather(self._values))

    def at(self, points: Array) -> Array:
        finder = self._mesh.whole
        which, cells, weights = finder.readings(self._element.basix_element, points)
        values = np.zeros(points.shape[1])
        np.add.at(values, which, np.vecdot(weights, self._values[cells]))
        return total(finder.comm, values)

    def noise(self, points: Array) -> Array:
        return np.full(points.shape[1], self._noise)

    def function(self, whole: bool) -> fem.Function:
        if not whole or self._mesh.unshared is self._mesh:
            return self._function.copy()
        mesh = self._mesh.unshared.dolfinx
        function = fem.Function(space := fem.functionspace(mesh, self._element))
        function.x.array[space.dofmap.list] = self._values[mesh.topology.original_cell_index]
        return function


class KeptSurvival:
    """level ↦ P(τ > t): a degree lower, then on this mesh, and then on halvings of it.

    The ranks share the first levels at once. One that later needs more finds them by itself.
    """

    def __init__(self, problem: Problem, space: MeshSpace, rate: float, most_unknowns: int) -> None:
        self._problem, self._rate = problem, rate
        self._mesh, self._element = space.mesh, space.element
        self._room = most_unknowns / space.map.size_global  # by which the mesh may grow
        self._shared: list[Curve] = []
        if space.mesh.whole is not space.mesh.part:
            self._shared = [self._curve(space.mesh, level) for level in range(_ALWAYS_READ)]
            self._room /= space.mesh.comm.size

    def __call__(self, level: int) -> Curve | None:
        if level < len(self._shared):
            return self._shared[level]
        growth = 2 ** (self._mesh.dimension * (level - 1))
        if level >= _ALWAYS_READ and growth > self._room / 2:
            return None
        return self._curve(self._mesh.unshared, level)

    def _curve(self, mesh: Mesh, level: int) -> Curve:
        element, rate = self._element, self._rate
        if level == 0:
            element = replace(element, degree=element.degree - 1)
        for _ in range(level - 1):
            mesh = mesh.refined()
        space = MeshSpace(mesh, element, self._problem.reflect)
        operator = MeshOperator(self._problem.operator, space, lambda x: np.full(x.shape[1:], rate))
        return reduced(operator, rate, self._problem.starts, krylov_size(level))
