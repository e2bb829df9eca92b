"""The law of a process's move, as weights on a uniform grid.

A size between the nodes is shared among the nearest seven by Lagrange's weights, which keeps its
first six moments.
"""

import math
from dataclasses import dataclass

import numpy as np

from pide.numerics import Array
from pide.solver.problem.process import Process

_HALF = 3
_LAGRANGE = np.linalg.inv(np.vander(np.arange(-_HALF, _HALF + 1.0), increasing=True))  # [power, :]
_HERMITE = np.polynomial.hermite_e.hermegauss(24)
_ON_NODE = 1e-7  # of a spacing
_SAMPLED_SPREAD = 0.8  # in spacings; a wider normal density is summed exactly by its samples
_NORMAL_REACH = 12.0
_TAYLOR_NORM, _TAYLOR_TERMS = 0.1, 7
_UNSEEN = 1e-40


@dataclass(frozen=True)
class Stencil:
    """The ``weights`` of moves by ``first`` nodes, by one more, and so on."""

    first: int
    weights: Array

    def within(self, low: int, high: int) -> "Stencil":
        """With the moves beyond these counted as the longest that are left."""
        moves = np.arange(self.first, self.first + len(self.weights)).clip(low, high)
        return Stencil(int(moves[0]), np.bincount(moves - moves[0], self.weights))

    def trimmed(self, negligible: float) -> "Stencil":
        sizes = abs(self.weights)
        below = int(np.count_nonzero(sizes.cumsum() < negligible))
        above = int(np.count_nonzero(sizes[::-1].cumsum() < negligible))
        return self.within(self.first + below, self.first + len(sizes) - 1 - above)

    def then(self, other: "Stencil", reach: int) -> "Stencil":
        both = Stencil(self.first + other.first, np.convolve(self.weights, other.weights))
        return both.within(-reach, reach).trimmed(_UNSEEN)

    def power(self, count: int, reach: int) -> "Stencil":
        if count == 1:
            return self
        half = self.power(count // 2, reach)
        whole = half.then(half, reach)
        return whole.then(self, reach) if count % 2 else whole


STILL = Stencil(0, np.ones(1))


@dataclass(frozen=True, eq=False)
class Moves:
    """On nodes a ``spacing`` apart that travel at a ``velocity``. Moves end at ``reach`` nodes."""

    process: Process
    spacing: float
    velocity: float
    reach: int

    def of_walk(self, interval: float) -> list[Stencil]:
        """One step, for each variant."""
        shift = self.velocity * interval
        sizes, rates = self._jumps(shift)
        masses = np.vstack([interval * rates, 1 - interval * rates.sum(axis=0)])
        return [self._shared(np.append(sizes, 0.0) - shift, own) for own in masses.T]

    def in_time(self, time: float) -> list[Stencil]:
        """Of a Lévy process, for each variant."""
        spread = abs(self.process.volatility) * math.sqrt(time)
        means = (self.process.drifts - self.velocity) * time
        stencils = [self._normal(mean, spread) for mean in means]
        if self.process.jumps is None:
            return stencils
        sizes, rates = self._jumps(0.0)
        return [
            own.then(self._exponential(self._generator(sizes, time * masses)), self.reach)
            for own, masses in zip(stencils, rates.T, strict=True)
        ]

    def _jumps(self, shift: float) -> tuple[Array, Array]:
        """Sizes and rates[size, variant], on panels that end halfway between the nodes."""
        assert self.process.jumps is not None
        halves = np.arange(-self.reach, self.reach) + 0.5
        sizes, masses = self.process.jumps.rule(shift + self.spacing * halves)
        return sizes, self.process.by_variant(masses)[..., 0]

    def _moments(self, sizes: Array, masses: Array) -> Array:
        """[nearest node from −reach on, power], of the sizes' distances from that node."""
        places = (sizes / self.spacing).clip(-self.reach, self.reach)
        nearest = np.rint(places)
        rests = np.where((abs(places - nearest) < _ON_NODE) & (nearest != 0), 0, places - nearest)
        nodes, count = nearest.astype(int) + self.reach, 2 * self.reach + 1
        powers = np.vander(rests, len(_LAGRANGE), increasing=True).T
        return np.array([np.bincount(nodes, masses * own, count) for own in powers]).T

    def _from_moments(self, moments: Array) -> Stencil:
        weights = np.zeros(len(moments) + 2 * _HALF)
        for offset, shares in enumerate((moments @ _LAGRANGE).T):
            weights[offset : offset + len(shares)] += shares
        return Stencil(-self.reach - _HALF, weights).trimmed(_UNSEEN)

    def _shared(self, sizes: Array, masses: Array) -> Stencil:
        return self._from_moments(self._moments(sizes, masses))

    def _normal(self, mean: float, spread: float) -> Stencil:
        centre, width = mean / self.spacing, spread / self.spacing
        if width < _SAMPLED_SPREAD:
            return self._shared(mean + spread * _HERMITE[0], _HERMITE[1] / _HERMITE[1].sum())
        first = math.floor(centre - _NORMAL_REACH * width)
        moves = np.arange(first, centre + _NORMAL_REACH * width)
        weights = np.exp(-0.5 * ((moves - centre) / width) ** 2)
        return Stencil(first, weights / weights.sum()).within(-self.reach, self.reach)

    def _generator(self, sizes: Array, masses: Array) -> Stencil:
        """The smallest jumps may have huge masses, which must cancel before they are summed."""
        moments, far = self._moments(sizes, masses), abs(np.rint(sizes / self.spacing)) > 0
        moments[self.reach, 0] = -masses[far].sum()
        if self.process.compensated:
            moments[self.reach, 1] = -masses[far] @ sizes[far] / self.spacing
        return self._from_moments(moments)

    def _exponential(self, generator: Stencil) -> Stencil:
        """By scaling, Horner's rule and squaring."""
        norm = float(abs(generator.weights).sum())
        count = 2 ** math.ceil(math.log2(max(norm / _TAYLOR_NORM, 1)))
        found = STILL
        for order in range(_TAYLOR_TERMS, 0, -1):
            term = np.convolve(found.weights, generator.weights / (count * order))
            moves = np.append(found.first + generator.first + np.arange(len(term)), 0)
            moves = moves.clip(-self.reach, self.reach)
            found = Stencil(int(moves.min()), np.bincount(moves - moves.min(), np.append(term, 1)))
        return found.power(count, self.reach)
