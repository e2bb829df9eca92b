"""The times at which a policy may stop."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pide.numerics import Array
from pide.solver.stopping import tuning


@dataclass(frozen=True)
class Looks:
    """Up to a ``horizon``, about ``density`` looks in a ``typical`` time, and fewer in the tail.

    With an ``interval`` they are whole steps, and all of them if those are few. To look less often
    than one may costs in proportion to the excess of the gaps; ``thinning`` multiplies that excess.
    """

    interval: float
    horizon: float
    typical: float
    density: float
    thinning: int = 1

    @classmethod
    def single(cls, interval: float, time: float) -> "Looks":
        return cls(interval, time, time, 0.0)

    @cached_property
    def tick(self) -> float:
        """Every gap is a whole number of these."""
        if self.interval:
            return self.interval
        return self.horizon / max(math.ceil(self.density * self.horizon / self.typical), 1)

    @cached_property
    def strides(self) -> Array:
        """The ticks before each look."""
        left = round(self.horizon / self.tick)
        if not self.density:
            return np.array([left])
        ticks = self.typical / self.tick
        stride = max(int(ticks / self.density), 1)
        longest = max(int(tuning.LONGEST_GAP * ticks), stride)
        if self.interval and left <= 2 * self.density:
            longest = stride
        strides: list[int] = []
        span, least = tuning.EVEN_SPAN * ticks, int(bool(self.interval))
        while left:
            thinned = least + self.thinning * (stride - least)
            count = min(math.ceil(span / thinned), left // thinned)
            strides += [thinned] * count or [left]
            left -= thinned * count or left
            stride, span = min(2 * stride, longest), tuning.DOUBLING_SPAN * ticks
        return np.array(strides)

    @cached_property
    def times(self) -> Array:
        return self.tick * self.strides.cumsum()

    @property
    def are_all(self) -> bool:
        """Whether no policy could look more often."""
        return bool(self.interval) and bool((self.strides == 1).all())

    def thinned(self, factor: int) -> "Looks":
        return replace(self, thinning=factor)
