"""The choices that turn an exit problem into matrices."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pide.numerics import Array
from pide.solver.problem.operator import Operator
from pide.solver.tensor import grading, tuning
from pide.solver.tensor.exit_axis import ExitAxis
from pide.solver.tensor.space import Space


@dataclass(frozen=True, eq=False)
class Grid:
    """Each axis's nodes, in standard units, and the degree of the elements."""

    meshes: tuple[Array, ...]
    degree: int
    free: bool = False  # whether the path with no jump is taken out
    shared: bool = False  # whether times and chances have one matrix, as narrow intervals allow

    @property
    def sizes(self) -> list[int]:
        return [(len(mesh) - 1) * (self.degree + 1) for mesh in self.meshes]

    def marginal(self, k: int) -> "Grid":
        return Grid((self.meshes[k],), self.degree, False, self.shared)

    def for_the_plane(self) -> "Grid":
        """With a low degree if there are many cells."""
        nodes = max(map(len, self.meshes))
        if nodes <= tuning.MANY_NODES:
            return self
        return replace(self, degree=min(self.degree, 4 if nodes < tuning.VERY_MANY_NODES else 3))

    def covers(self, other: "Grid") -> bool:
        """Whether it holds every function that the other does."""
        pairs = zip(self.meshes, other.meshes, strict=True)
        return self.degree >= other.degree and all(np.isin(b, a).all() for a, b in pairs)

    def axis(self, operator: Operator, k: int) -> ExitAxis:
        process = operator.axes[k]
        space = Space(self.meshes[k], self.degree, process.diffuses, operator.clock.first_states)
        return ExitAxis(process, space, self.shared)

    def fits(self, operator: Operator) -> bool:
        sizes = self.sizes
        entries = sum(size**2 for size in sizes) * (1 + len(operator.couplings))
        return (
            max(sizes) <= tuning.MAX_AXIS
            and math.prod(sizes) <= tuning.MAX_UNKNOWNS
            and entries <= tuning.MAX_ENTRIES
        )

    def refined(self, operator: Operator, excess: Sequence[Array]) -> "Grid":
        """Split the worst cells, given each one's error as a share of what is allowed."""
        ranked = np.sort(np.concatenate(excess))
        total = ranked.sum()
        kept = max(tuning.KEPT_SHARE * min(1, total), tuning.LEAST_KEPT_SHARE * total)
        least = ranked[np.argmin(np.cumsum(ranked) < kept)]
        marked = (np.where(shares >= least, shares, 0) for shares in excess)
        return replace(self, meshes=tuple(map(grading.refined, operator.axes, self.meshes, marked)))

    def stretched(self, operator: Operator, bounds: Array) -> "Grid":
        """The same cells between other bounds, so that results vary smoothly with those."""
        moving = (process.moves_between_jumps for process in operator.axes)
        return replace(self, meshes=tuple(map(grading.stretched, self.meshes, bounds, moving)))
