"""A first derivative, read from a solution's values.

A solution is a polynomial on each cell, so a short stencil gives its derivative all but exactly.
As a sum of values, that is then estimated and refined for just as a value is.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pide.errors import InputError
from pide.numerics import Array
from pide.solver.problem.data import spelt
from pide.solver.problem.domain import Domain

# To one side, and without the point itself, where a solution may step from one cell to the next.
_PLACES = np.arange(1, 5)
_WEIGHTS = np.array([-26, 57, -42, 11]) / 6  # of the third order
_ROOM = 2 * _PLACES[-1]  # steps, so that a stencil and its double lie to the same side


@dataclass(frozen=True)
class Slope:
    """The derivative along an ``axis``, by a stencil of this ``step``.

    Its errors are relative to ``scale``. ``length`` is the distance over which u varies.
    """

    domain: Domain
    axis: int
    step: float
    length: float
    scale: float = 1.0

    def of(self, at: Callable[[Array], Array], points: Array, stretch: int = 1) -> Array:
        """At points[axis, point], for the function ``at``."""
        places, weights = self.stencil(points, stretch)
        values = at(places).reshape(weights.shape)
        return np.vecdot(weights, values - values[:, :1])

    def doubt(self, at: Callable[[Array], Array], points: Array) -> float:
        """The stencil's own error, from truncation and from rounding."""
        return float(abs(self.of(at, points) - self.of(at, points, stretch=2)).max())

    def stencil(self, points: Array, stretch: int = 1) -> tuple[Array, Array]:
        """The places [axis, point and place], and their weights [point, place]."""
        along = np.eye(len(points))[:, [self.axis]]
        upward, downward = (
            self.domain.contains(points + sign * _ROOM * self.step * along) for sign in (1, -1)
        )
        if not (upward | downward).all():
            point = spelt(points[:, np.argmin(upward | downward)])
            raise InputError(f"at {point} the domain has no room along {'xy'[self.axis]}")
        steps = stretch * self.step * np.where(upward, 1, -1)[:, None]
        places = points[..., None] + along[..., None] * steps * _PLACES
        return places.reshape(len(points), -1), _WEIGHTS / steps
