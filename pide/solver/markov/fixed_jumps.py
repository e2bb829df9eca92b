"""A process that only makes jumps of a few sizes, solved exactly as a Markov chain on an interval.

Its states are the places that it can reach from one point. If the sizes share no unit there are
infinitely many, and those are kept that take the fewest jumps to reach. The chance of going past
them bounds the error.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from scipy.special import pdtr

from pide.errors import SolveError
from pide.numerics import Array
from pide.solver.linalg.decay import Curve
from pide.solver.problem.problem import Problem
from pide.solver.problem.ties import refuse_ties
from pide.solver.refinement.level import Tiling
from pide.solver.refinement.system import System
from pide.solver.tensor.system import TensorSystem

MAX_JUMPS = 6_000_000  # states times sizes
MAX_FILL = 6e7  # entries in the factors of a chain that can return to a state
MAX_MARCH = 1e9  # operations for the law of the exit time
_FEWEST = 4096  # states
_FORESIGHT = 30  # times as many states, as far as the chance of passing them is extrapolated
_GRAIN = 2.0**-37  # of the interval's width
_SHARE = 0.02  # of the tolerance, for the states that are left out


@dataclass(frozen=True)
class Reading:
    value: float
    error: float
    states: int


class LatticeSystem:
    """See `System` for the methods. Each point is solved for when it is first read.

    The ``elements`` stand in for pictures, and for the law of a very long walk's exit time.
    """

    name, floor, safety = "lattice", 1e-9, 1.0
    unresolved, iterations = 0.0, 1

    def __init__(
        self, problem: Problem, tolerance: float, elements: Callable[[], TensorSystem]
    ) -> None:
        self.problem, self.tolerance, self._elements = problem, tolerance, elements
        jumps = problem.operator.axes[0].jumps
        assert jumps is not None
        self._sizes, self._rates = jumps.atom_sizes, jumps.atom_masses[:, 0]
        self.most_unknowns, self.unknowns = MAX_JUMPS // len(self._sizes), 0
        self._readings: dict[float, Reading] = {}
        self._states = _FEWEST

    def has_few_enough_states(self) -> bool:
        readings = map(self._reading, self.problem.watched[0])
        return all(self._is_settled(reading, share=0.5) for reading in readings)

    def at(self, points: Array) -> Array:
        return np.array([self._reading(x).value for x in points[0]])

    def noise(self, points: Array) -> Array:
        return np.array([self._reading(x).error for x in points[0]])

    def coarser(self) -> "LatticeSystem":
        return self

    def shares(self, coarse: "LatticeSystem", points: Array, weights: Array) -> tuple[Any, float]:
        return None, 0.0

    def refined(self, shares: Any) -> None:
        return None

    def survival(self, rate: float) -> Callable[[int], Curve | None]:
        return partial(self._curve, rate)

    def _curve(self, rate: float, level: int) -> Curve | None:
        from pide.solver.markov.fixed_jump_loops import still_inside

        if self.problem.operator.intensity:
            return self._elements().survival(rate)(level)
        [[start]], total = self.problem.starts, self._rates.sum()
        targets = self._chain(start, self._reading(start).states)[1]
        inside = still_inside(targets, self._rates / total, _SHARE * self.tolerance**2, MAX_MARCH)
        if not len(inside):
            return self._elements().survival(rate)(level)
        exits = -np.diff(inside)  # at each jump: τ > t if no more than the jumps before came by t

        def curve(times: Array) -> Array:
            return np.array([pdtr(np.arange(len(exits)), total * t) @ exits for t in times])

        return curve

    def kept(self) -> "LatticeSystem":
        return self

    def function(self, whole: bool) -> Tiling:
        return self._elements().function(whole)

    def _is_settled(self, reading: Reading, share: float = _SHARE) -> bool:
        size = max(abs(reading.value + self.problem.offset), self.floor * self._largest)
        return reading.error <= share * self.tolerance * size

    @property
    def _largest(self) -> float:
        return self.problem.survey.largest if self.problem.survey else abs(self.problem.offset)

    def _reading(self, x: float) -> Reading:
        while x not in self._readings:
            reading, may_grow = self._solved(x, self._states)
            if self._is_settled(reading) or not may_grow:
                self._readings[x] = reading
                self.unknowns = max(self.unknowns, reading.states)
            else:
                self._states = min(3 * self._states, self.most_unknowns)
        return self._readings[x]

    def _chain(self, x: float, most: int) -> tuple[Array, Array]:
        from pide.solver.markov.fixed_jump_loops import explore

        [(lower, upper)] = self.problem.domain.bounds
        grain = _GRAIN * (upper - lower) + self.problem.skin[0]
        [walls] = self.problem.walls
        if x not in walls:
            x = float(np.clip(x, lower + 4 * grain, upper - 4 * grain))  # the limit from inside
        places, targets = explore(self._sizes, lower - x, upper - x, walls - x, grain, most)
        return (x + places).clip(lower, upper), targets

    def _solved(self, x: float, most: int) -> tuple[Reading, bool]:
        """The value from a chain of at ``most`` so many states, and whether more would help."""
        from pide.solver.markov.fixed_jump_loops import CUT, LEFT

        problem, (places, targets) = self.problem, self._chain(x, most)
        intensity = problem.operator.intensity
        factors = intensity(places[None]) if intensity else np.ones(len(places))
        # The rate at which a stay in each state ends.
        rates = factors * self._rates.sum() + problem.killing_at(places[None])
        if not rates.all():
            raise SolveError(
                "the problem has no single finite solution: the process never leaves "
                f"{places[rates.argmin()]:g}, where jump_intensity is 0"
            )
        chances = np.outer(factors / rates, self._rates)
        payoffs = problem.source_at(places[None]) / rates
        if callable(problem.exterior):
            states, jumps = np.nonzero(targets == LEFT)
            landings = _outside(problem, places[states] + self._sizes[jumps])
            gains = chances[states, jumps] * problem.exterior_at(landings[None])
            payoffs += np.bincount(states, gains, len(places))
        lost = (chances * (targets == CUT)).sum(axis=1)
        found = _expected(targets, chances, np.column_stack([payoffs, abs(payoffs), lost]))
        if found is None:
            return Reading(0.0, np.inf, len(places)), False
        value, _, cut = found[0]
        # From a state that is left out, no more is to be had than from the best that is kept.
        best = max(found[:, 1].max(), self._largest)
        error = best * cut / max(1 - cut, 1e-300)
        # Once most paths have ended, the rest fall at best exponentially in the states.
        growth = self.most_unknowns / most
        is_hopeless = growth < _FORESIGHT and cut ** (2 * growth) > self.tolerance
        return Reading(value, error, len(places)), cut > 0 and growth > 1 and not is_hopeless


def first_system(problem: Problem, tolerance: float, degree: int | None) -> System:
    """The chain, or finite elements if that would need too many states."""
    refuse_ties(problem)
    elements = cache(partial(TensorSystem.first, problem, tolerance, degree))
    system = LatticeSystem(problem, tolerance, elements)
    return system if system.has_few_enough_states() else elements()


def _outside(problem: Problem, landings: Array) -> Array:
    """A jump that lands on an end reads the data just beyond it."""
    [(lower, upper)], [skin] = problem.domain.bounds, problem.skin
    below = landings < (lower + upper) / 2
    return np.where(below, np.minimum(landings, lower - skin), np.maximum(landings, upper + skin))


def _expected(targets: Array, chances: Array, loads: Array) -> Array | None:
    """The u[state, column] with u = loads + P u, or None if that takes too much memory."""
    from pide.solver.markov.fixed_jump_loops import substitute

    states, jumps = np.nonzero(targets >= 0)
    ends = targets[states, jumps]
    if (ends > states).all():
        return substitute(targets, chances, loads)
    if (states - ends).max() * len(targets) > MAX_FILL:
        return None
    from scipy import sparse
    from scipy.sparse.linalg import splu

    moves = sparse.csc_array((chances[states, jumps], (states, ends)), shape=(len(targets),) * 2)
    matrix = sparse.eye_array(len(targets), format="csc") - moves
    return splu(matrix, diag_pivot_thresh=0).solve(loads)
