"""The kinds of jump on a mesh, each with a grid of its own, and their sum."""

from collections.abc import Sequence
from itertools import product
from typing import Protocol

import numpy as np

from pide.numerics import Array
from pide.solver.mesh.domain import Mesh
from pide.solver.problem.isotropic import Isotropic
from pide.solver.problem.operator import Operator
from pide.solver.problem.problem import Problem


class Jumps(Protocol):
    """See `MeshJumps`."""

    local: Array

    def __call__(self, x: Array, transposed: bool = False) -> Array: ...
    def surrogates(self) -> list[Array]: ...
    def exterior_load(self, problem: Problem) -> Array: ...


class AllJumps:
    def __init__(self, parts: Sequence[Jumps]) -> None:
        self._parts = parts
        self.local = np.sum([part.local for part in parts], axis=0)

    def __call__(self, x: Array, transposed: bool = False) -> Array:
        first, *others = (part(x, transposed) for part in self._parts)
        return sum(others, first)

    def surrogates(self) -> list[Array]:
        choices = product(*(part.surrogates() for part in self._parts))
        return [sum(others, first) for first, *others in choices]

    def exterior_load(self, problem: Problem) -> Array:
        return np.sum([part.exterior_load(problem) for part in self._parts], axis=0)


def split(operator: Operator, mesh: Mesh) -> tuple[Isotropic | None, Operator]:
    """The isotropic jumps that have to be smoothed, if any, and the rest of the operator.

    A mesh of rectangles is its own grid, and takes them as they are.
    """
    if operator.isotropic is None or mesh.lines is not None:
        return None, operator
    return operator.isotropic
