"""Exits of walks that are followed step by step: one alone, and two together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pide.numerics import Array
from pide.solver.markov import joint, tuning
from pide.solver.markov.chain import Chain
from pide.solver.markov.chains import ElementChain, chain, marched_chain
from pide.solver.problem.problem import Problem
from pide.solver.problem.process import TIE
from pide.solver.refinement.level import CHANCE, TIME, Batch, Index, Level
from pide.solver.tensor.grid import Grid
from pide.solver.tensor.levels import AloneLevel, JointLevel


class ChainLevel(Level):
    """One walk. A chain that is not exact is judged by its change from the ``coarser`` level."""

    def __init__(self, batch: Batch, coarser: "ChainLevel | None" = None) -> None:
        self.batch = batch
        self._chains: list[Chain] = coarser._chains if coarser else []
        self._resolution: int = coarser._resolution + 1 if coarser else 0
        self.chain = self.chain_at(self._resolution)
        self.method = "lattice" if self.chain.exact else "grid"
        self.values = np.array([self.chain.times, self.chain.chances])
        self.errors = np.full(self.values.shape, self.chain.accuracy)
        if not self.chain.exact:
            change = abs(self.values - coarser.values) if coarser else np.inf
            self.errors += tuning.SAFETY * change / batch.sizes(self.values) + self.chain.straddling

    def chain_at(self, resolution: int) -> Chain:
        while len(self._chains) <= resolution and not (self._chains and self._chains[0].exact):
            self._chains.append(
                marched_chain(self.batch.problem, self._precision, len(self._chains))
            )
        return self._chains[min(resolution, len(self._chains) - 1)]

    def refined(self, tolerances: Array) -> "ChainLevel | None":
        if self.chain.exact or self._resolution == tuning.FINEST_GRID:
            return None
        if self.chain.accuracy > tolerances.min():
            return None
        return ChainLevel(self.batch, self)

    def cause(self) -> str:
        return "the walk is nearly discrete"

    def at(self, index: Index, points: Array) -> Array:
        starts, places = np.unique(points[0], return_inverse=True)
        chains = (marched_chain(self.batch.problem.from_start(x), self._precision) for x in starts)
        return np.array([np.array([c.times, c.chances])[index] for c in chains])[places]

    @property
    def _precision(self) -> float:
        return tuning.CHAIN_SHARE * (self.batch.whole or self.batch).tolerance


class ExactPairLevel(Level):
    """Two walks with few enough states to march their joint law."""

    method = "lattice"

    def __init__(self, batch: Batch, chains: Sequence[Chain]) -> None:
        self.batch = batch
        self.values = self._from(batch.problem, chains)
        accuracy = sum(each.accuracy for each in chains)
        self.errors = accuracy * abs(self.values) / batch.sizes(self.values)
        self.errors += batch.problem.operator.coupling.dropped

    def at(self, index: Index, points: Array) -> Array:
        problem, chains = self.batch.problem, []
        for k, starts in enumerate(points):
            alone = problem.marginal(k)
            chains.append(
                {x: chain(alone.from_start(x), self.batch.tolerance) for x in set(starts)}
            )
        pairs = ([chains[0][x], chains[1][y]] for x, y in points.T)
        return np.array([self._from(problem, pair)[index] for pair in pairs])

    def _from(self, problem: Problem, chains: Sequence[Chain]) -> Array:
        if not len(problem.operator.couplings):
            return joint.first_exit_time(chains, problem.operator.clock.interval)[None]
        both, survival = joint.march(problem.operator, chains, self.batch.tolerance)
        return np.array([problem.operator.clock.interval * survival.sum(axis=0), both])


@dataclass(frozen=True)
class _Summand:
    """A part of the values, as [TIME or CHANCE, variant, variant], with its absolute error."""

    values: Array
    errors: Array | float = math.inf

    def after(self, coarser: "_Summand | None") -> "_Summand":
        if coarser is None:
            return self
        return _Summand(self.values, tuning.SAFETY * abs(self.values - coarser.values))


class SplitPairLevel(Level):
    """Two walks with too many states for that: as if independent, plus what dependence adds.

    The first term comes from the chains' survival curves, and the second from finite elements.
    Each is refined only until it has settled, since either can be costly.
    """

    method = "grid"

    def __init__(self, batch: Batch, coarser: "SplitPairLevel | None" = None) -> None:
        self.batch, self._coarser = batch, coarser
        self._resolution: int = coarser._resolution + 1 if coarser else 0
        self._independent: _Summand = self._independent_term()
        self._dependence: _Summand = self._dependence_term()
        self.values = self._independent.values + self._dependence.values
        errors = self._independent.errors + self._dependence.errors
        self.errors = errors / batch.sizes(self.values) + batch.problem.operator.coupling.dropped

    def refined(self, tolerances: Array) -> "SplitPairLevel | None":
        if self._resolution == tuning.FINEST_GRID:
            return None
        return SplitPairLevel(replace(self.batch, tolerances=tolerances), self)

    def cause(self) -> str:
        return "the walks are nearly discrete"

    def at(self, index: Index, points: Array) -> Array:
        return self._on_elements(coupled=True).at(index, points)

    def _is_settled(self, term: _Summand, level: Level) -> bool:
        allowed = tuning.TERM_SHARE * self.batch.tolerances[:, None, None]
        return bool((term.errors <= allowed * self.batch.sizes(level.values)).all())

    def _independent_term(self) -> _Summand:
        coarser, alone = self._coarser, self.batch.alone
        if coarser and self._is_settled(coarser._independent, coarser):
            return coarser._independent
        chains = [chain_of(level, self._resolution) for level in alone]
        first = joint.first_exit_time(chains, self.batch.problem.operator.clock.interval)
        # Its share of the shorter mean time settles on far coarser grids than the times do.
        overlap = first / np.minimum.outer(*(each.times for each in chains))
        first = overlap * np.minimum.outer(*(level.values[TIME] for level in alone))
        both = np.outer(*(level.values[CHANCE] for level in alone))
        values = np.array([first, both][: len(self.batch.problems)])
        if all(each.exact for each in chains):
            return _Summand(values, 0.0)
        return _Summand(values).after(coarser._independent if coarser else None)

    def _dependence_term(self) -> _Summand:
        coarser = self._coarser
        if len(self.batch.problems) == 1:
            return _Summand(np.zeros(1), 0.0)
        if coarser and self._is_settled(coarser._dependence, coarser):
            return coarser._dependence
        if coarser and self._resolution > tuning.FINEST_ELEMENTS:
            return coarser._dependence
        added = self._on_elements(coupled=True).values - self._on_elements(coupled=False).values
        return _Summand(added).after(coarser._dependence if coarser else None)

    def _on_elements(self, coupled: bool) -> JointLevel:
        problem = self.batch.problem
        resolution = min(self._resolution, tuning.FINEST_ELEMENTS)
        cells = round(tuning.FIRST_ELEMENTS * tuning.ELEMENT_GROWTH**resolution)
        meshes = tuple(
            np.linspace(lower - TIE, upper, 1 + cells) for lower, upper in problem.bounds
        )
        operator = problem.operator if coupled else problem.operator.without_shocks()
        tolerances = np.full(len(self.batch.problems), tuning.ELEMENT_TOLERANCE)
        batch = replace(self.batch, tolerances=tolerances)
        return JointLevel(batch, Grid(meshes, tuning.ELEMENT_DEGREE), operator)


def chain_of(level: Level, resolution: int = 0) -> Chain:
    """The chain of one walk that was solved alone."""
    if isinstance(level, ChainLevel):
        return level.chain_at(resolution)
    assert isinstance(level, AloneLevel)
    return ElementChain(level)
