"""How far beyond one end of an axis the jumps land."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pide.numerics import Array
from pide.solver.problem.laws import FARTHEST
from pide.solver.problem.process import Process

HORIZON = FARTHEST / 100  # no cell lies farther out
_BULK = 1e-6  # a scan is densest up to where this share of the jumps is left
_LEAST = 1e-290


@dataclass(frozen=True)
class Landing:
    """``tails`` is about the chance that an exit lands beyond each of the ``distances``."""

    end: float
    sign: int
    distances: Array
    tails: Array

    @classmethod
    def of(cls, process: Process, bounds: Array, sign: int) -> "Landing | None":
        if process.jumps is None:
            return None
        sizes, masses = sign * process.jumps.nodes[0], process.jumps.nodes[1][:, 0]
        order = np.argsort(sizes)
        order = order[(sizes[order] > 0) & (masses[order] > _LEAST)]
        if not len(order):
            return None
        sizes, masses = sizes[order], masses[order]
        tails = masses[::-1].cumsum()[::-1]
        # Short jumps count only as far as they carry the process across the domain.
        crossing_rate = np.minimum(sizes / np.ptp(bounds), 1) ** 2 @ masses
        return cls(float(bounds[int(sign > 0)]), sign, sizes, np.minimum(tails / crossing_rate, 1))

    @property
    def longest(self) -> float:
        """With room for the part of a panel that lies past its last node."""
        return min(1.02 * float(self.distances[-1]), HORIZON)

    @cached_property
    def length(self) -> float:
        """The distance that about half of the exits pass."""
        return self.distance(0.5)

    def tail(self, distances: Array) -> Array:
        return np.exp(np.interp(distances, self.distances, np.log(self.tails)))

    def distance(self, tail: float) -> float:
        passed = np.searchsorted(-self.tails, -tail)
        return self.longest if passed == len(self.tails) else min(self.distances[passed], HORIZON)

    def chance(self, near: Array, far: Array) -> Array:
        """About that of landing between these distances."""
        beyond = self.tail(near)
        # Starts are spread over the domain, so even a jump of one size lands anywhere nearer.
        spread = beyond * np.minimum((far - near) / (near + self.length), 1)
        return np.maximum(beyond - self.tail(far), spread)

    def places(self, distances: Array) -> Array:
        return self.end + self.sign * distances

    def scan(self, count: int) -> Array:
        """Distances that are even near the end, and geometric farther out."""
        shift, bulk = self.length / 20, self.distance(_BULK)
        near = np.geomspace(shift, bulk + shift, count)
        if bulk == self.longest:
            return near - shift
        return np.append(near, np.geomspace(near[-1], self.longest + shift, count // 4)[1:]) - shift
