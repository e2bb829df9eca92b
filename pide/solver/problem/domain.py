"""Intervals and rectangles. A `pide.solver.mesh.domain.Mesh` is the third kind of domain."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import product
from numbers import Real

import numpy as np

from pide.errors import InputError, require_finite
from pide.numerics import Array

type End = float | Callable[[float], float]

_FRACTIONS = np.linspace(0.1, 0.9, 9)


class Domain(ABC):
    bounds: Array  # of the smallest box around it, as [axis, lower or upper]
    moves = False  # if it does, all else about it is as at time 0

    @property
    def is_bounded(self) -> bool:
        return bool(np.isfinite(self.bounds).all())

    @property
    def core(self) -> Array:
        """The bounds of the part where the solution is wanted, and the data have their features."""
        return self.bounds

    def waypoints(self, axis: int) -> Array:
        """Places on an axis that need a node, if the domain reaches far beyond its `core`."""
        return np.empty(0)

    def group(self, *names: str | int) -> Callable[..., Array]:
        """The predicate that is true on the parts of the boundary that have these names."""
        raise InputError(
            "only a mesh from a Gmsh file has named groups; give a function, such as "
            f"lambda x: x <= 0, not {', '.join(map(repr, names))}"
        )

    def at(self, t: float) -> "Domain":
        """The domain at a time."""
        return self

    @abstractmethod
    def contains(self, points: Array) -> Array:
        """Which points[axis, point] lie inside or on the boundary."""

    def extremes(self) -> Array:
        """Points at which to look for the weakest diffusion and the strongest drift."""
        return self.probes()

    def probes(self) -> Array:
        """Points[axis, point] spread over the inside, clear of the boundary if there is room."""
        self.require_bounded()
        lower, widths = self.core[:, :1], np.diff(self.core)
        steps = np.array(list(product((-1, 0, 1), repeat=len(widths)))).T
        for fractions, margin in ((_FRACTIONS, 0.03), (np.linspace(0.005, 0.995, 100), 1e-4)):
            points = lower + widths * np.array(list(product(fractions, repeat=len(widths)))).T
            around = points[:, :, None] + margin * (widths * steps)[:, None]
            clear = self.contains(around.reshape(len(widths), -1)).reshape(points.shape[1], -1)
            if (found := points[:, clear.all(axis=1)]).shape[1] > 5:
                return found[:, :: 1 + found.shape[1] // 100]
        raise InputError("the domain fills too little of the box around it")

    def require_bounded(self) -> None:
        if not self.is_bounded:
            raise InputError(
                f"this needs a bounded domain, not {self!r}; "
                "solve, mean_exit_time and exit_probability take unbounded ones"
            )


class Box(Domain):
    def __init__(self, *sides: Sequence[float]) -> None:
        for name, side in zip("xy", sides, strict=False):
            if np.shape(side) != (2,):
                raise InputError(f"{name} must be a pair (lower, upper), not {side!r}")
            for which, end in zip(("lower", "upper"), side, strict=True):
                if not (isinstance(end, Real) and math.isinf(end)):
                    require_finite(**{f"the {which} end of {name}": end})
            if not side[0] < side[1]:
                raise InputError(
                    f"{name} runs from {side[0]:g} to {side[1]:g}; the lower end comes first"
                )
        self.bounds = np.array(sides, float)

    @staticmethod
    def unchecked(bounds: Array) -> "Box":
        """For pide's own bounds[axis, lower or upper]. A walk's two may be equal."""
        box = Box()
        box.bounds = bounds
        return box

    def extremes(self) -> Array:
        self.require_bounded()
        lower, widths = self.bounds[:, :1], np.diff(self.bounds)
        return np.hstack([self.probes(), lower + widths * [1e-6, 1 - 1e-6]])

    def contains(self, points: Array) -> Array:
        between = (self.bounds[:, :1] <= points) & (points <= self.bounds[:, 1:])
        return (between & np.isfinite(points)).all(axis=0)


class Interval(Box):
    """The domain from ``lower`` to ``upper`` on a line.

    An end may be infinite, or a function of time.
    """

    def __init__(self, lower: End, upper: End) -> None:
        self._ends = lower, upper
        self._last = math.nan, (math.nan, math.nan)
        self.moves = callable(lower) or callable(upper)
        super().__init__(self.ends(0.0))

    def ends(self, t: float) -> tuple[float, float]:
        """Where they are at a time, even if they have met."""
        if t != self._last[0]:  # a step in time asks many times
            self._last = t, (_placed(self._ends[0], t), _placed(self._ends[1], t))
        return self._last[1]

    def at(self, t: float) -> Box:
        return Box.unchecked(np.array([self.ends(t)], float)) if self.moves else self

    def __repr__(self) -> str:
        if self.moves:
            return "Interval({!r}, {!r})".format(*self._ends)
        return "Interval({:g}, {:g})".format(*self.bounds[0])


class Rectangle(Box):
    """The product of the intervals ``x`` and ``y``, each a pair (lower, upper).

    An end may be infinite.
    """

    def __init__(self, x: tuple[float, float], y: tuple[float, float]) -> None:
        super().__init__(x, y)

    def __repr__(self) -> str:
        return "Rectangle(({:g}, {:g}), ({:g}, {:g}))".format(*self.bounds.ravel())


def _placed(end: End, t: float) -> float:
    if not callable(end):
        return end
    with np.errstate(all="ignore"):
        place = end(t)
    if isinstance(place, float) and math.isfinite(place):
        return place
    if isinstance(place, np.ndarray) and not place.ndim:
        place = place.item()
    require_finite(**{f"the end at t = {t:g}": place})
    return place
