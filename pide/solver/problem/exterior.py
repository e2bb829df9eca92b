"""Exterior data whose form a method can make use of. To any other method they are functions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pide.numerics import Array
from pide.solver.problem.domain import Interval


@dataclass(frozen=True, eq=False)
class Beyond:
    """1 beyond one end of an interval and 0 beyond the other: u is the chance of leaving there.

    ``upward`` says for each variant of the process whether that is the upper end.
    """

    bounds: Array
    upward: Array

    def __call__(self, x: Array) -> Array:
        lower, upper = self.bounds
        return 1.0 * ((x > (lower + upper) / 2) == self.upward[0])

    def variant(self, indices: Sequence[int]) -> "Beyond":
        return replace(self, upward=self.upward[list(indices)])


@dataclass(frozen=True, eq=False)
class Both:
    """φ₁(x)φ₂(y), where φₖ solves axis k's own problem with the exterior `Beyond`.

    Once one axis has left its interval the other goes on alone, so u is the chance that both
    leave by their watched ends. Each of the ``chances`` maps a variant and points to φₖ.
    """

    chances: tuple[Callable[[int, Array], Array], ...]
    indices: tuple[int, ...] = (0, 0)

    def __call__(self, x: Array, y: Array) -> Array:
        return self.chances[0](self.indices[0], x) * self.chances[1](self.indices[1], y)

    def variant(self, indices: Sequence[int]) -> "Both":
        return replace(self, indices=tuple(indices))


def beyond_an_end(domain: Interval, upward: bool) -> Callable[..., Array]:
    """1 beyond one end, which may move, and 0 beyond the other."""
    if domain.moves:
        return lambda x, t: 1.0 * ((x > sum(domain.ends(t)) / 2) == upward)
    return Beyond(domain.bounds[0], np.array([upward]))


def watched_ends(growths: Array, bounds: Array) -> Beyond:
    """For each variant, the end at which it seldom leaves."""
    return Beyond(bounds, np.asarray(growths > 0))
