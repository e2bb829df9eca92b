"""The law of the time by which every axis has left its own interval.

With S₁ and S₂ each one's survival and C what dependence adds to their joint survival, it survives
with the chance S₁ + S₂ − S₁S₂ − C. Each term comes from the method that suits it.
"""

from functools import cached_property, partial

import numpy as np

from pide.numerics import Array
from pide.solver.exits import SolvedExits
from pide.solver.linalg.decay import RATE, Curve
from pide.solver.markov.chain import ENDLESS, Chain
from pide.solver.markov.methods import are_few_counts
from pide.solver.problem.clusters import is_lattice
from pide.solver.problem.problem import Problem
from pide.solver.refinement.level import Index
from pide.solver.tensor import survival
from pide.solver.tensor.grid import Grid
from pide.solver.tensor.levels import grid_of
from pide.solver.tensor.plan import first_grids
from pide.solver.tensor.scaled_grid import ScaledGrid
from pide.solver.time.law import ExitTime

_MULTIPLES = np.geomspace(0.1, 10, 200)  # of the mean time, at which two curves are compared


def last_exit_times(exits: SolvedExits, tolerance: float) -> list[ExitTime]:
    """For each combination of variants in turn. Nothing is solved until one is asked."""
    curves, clock = _LastExit(exits, tolerance), exits.problem.operator.clock
    return [
        ExitTime(partial(curves.curve, variants), float(mean), tolerance, clock)
        for variants, mean in np.ndenumerate(exits.last)
    ]


class _LastExit:
    """Each method gives a survival curve at a ``level``, or None past the finest."""

    def __init__(self, exits: SolvedExits, tolerance: float) -> None:
        self._exits, self._problem, self._tolerance = exits, exits.problem, tolerance
        self._alone_curves: dict[tuple[int, int, int], Curve | None] = {}
        self._dependence_curves: dict[tuple[Index, int], Curve | None] = {}
        self._chains: dict[tuple[int, int], Chain] = {}

    def curve(self, variants: Index, level: int) -> Curve | None:
        parts = [self._alone(k, variant, level) for k, variant in enumerate(variants)]
        if len(parts) == 1:
            return parts[0]
        one, other = parts
        if one is None or other is None:
            return None
        is_coupled = len(self._problem.operator.couplings) > 0
        dependence = self._dependence(variants, level) if is_coupled else np.zeros_like
        if dependence is None:
            return None

        def curve(t: Array) -> Array:
            first, second = 1 - one(t), 1 - other(t)
            # Until both have a chance of having left, dependence can add nothing but its noise.
            matters = np.minimum(first, second) > self._tolerance / 3
            added = np.zeros_like(t)
            added[matters] = dependence(t[matters])
            return 1 - first * second - added

        return curve

    def _alone(self, k: int, variant: int, level: int) -> Curve | None:
        if (k, variant, level) not in self._alone_curves:
            self._alone_curves[k, variant, level] = self._new_alone(k, variant, level)
        return self._alone_curves[k, variant, level]

    def _new_alone(self, k: int, variant: int, level: int) -> Curve | None:
        alone = self._problem.marginal(k)
        if is_lattice(alone):
            chain = self._chain(k, 0 if self._chain(k, 0).exact else level)
            return self._by_step(chain.survival(ENDLESS, alone.operator.clock.interval)[:, variant])
        alone = alone.variant((variant,))
        if are_few_counts(alone):
            from pide.solver.markov import counting

            return lambda t: counting.survival(alone, t)[0]
        grid = _at_level(alone, self._grid.marginal(k), level)
        rate = RATE / self._exits.times[k][variant]
        return survival.curve(alone.operator, grid, alone.starts, rate, level) if grid else None

    def _dependence(self, variants: Index, level: int) -> Curve | None:
        if (variants, level) not in self._dependence_curves:
            curve = self._settled_dependence(variants, level) or self._new_dependence(
                variants, level
            )
            self._dependence_curves[variants, level] = curve
        return self._dependence_curves[variants, level]

    def _settled_dependence(self, variants: Index, level: int) -> Curve | None:
        """This costly term is often settled long before the others."""
        if level < 2:
            return None
        older, old = self._dependence(variants, level - 2), self._dependence(variants, level - 1)
        t = self._exits.last[variants] * _MULTIPLES
        if older and old and abs(old(t) - older(t)).max() < self._tolerance / 2:
            return old
        return None

    def _new_dependence(self, variants: Index, level: int) -> Curve | None:
        pair = self._problem.variant(variants)
        if are_few_counts(pair):
            from pide.solver.markov import counting

            return lambda t: _excess(*counting.survival(pair, t))
        if self._marched is not None:
            joint = self._by_step(self._marched[:, variants[0], variants[1]])
            one, other = (self._alone(k, variant, level) for k, variant in enumerate(variants))
            return one and other and (lambda t: _excess(one(t), other(t), joint(t)))
        grid = _at_level(pair, self._grid, level)
        if grid is None:
            return None
        rate = RATE / min(map(np.take, self._exits.times, variants))
        # All three on the same meshes, so that their errors cancel.
        curves = [
            survival.on_grid(
                pair.operator.marginal(k), grid.marginal(k), pair.starts[[k]], rate, level
            )
            for k in (0, 1)
        ]
        curves.append(survival.on_grid(pair.operator, grid, pair.starts, rate, level))
        return lambda t: _excess(*(curve(t) for curve in curves))

    def _chain(self, k: int, level: int) -> Chain:
        from pide.solver.markov.chains import chain

        if (k, level) not in self._chains:
            self._chains[k, level] = chain(self._problem.marginal(k), self._tolerance / 4, level)
        return self._chains[k, level]

    def _by_step(self, values: Array) -> Curve:
        padded, interval = np.append(values, 0), self._problem.operator.clock.interval
        return lambda t: padded[np.minimum(t / interval + 1e-9, len(values)).astype(int)]

    @cached_property
    def _marched(self) -> Array | None:
        """The joint survival by step, if there is a lattice and both chains are exact."""
        from pide.solver.markov.joint import march

        if not any(is_lattice(self._problem.marginal(k)) for k in (0, 1)):
            return None
        chains = [self._chain(k, 0) for k in (0, 1)]
        if not all(chain.exact for chain in chains):
            return None
        return march(self._problem.operator, chains, self._tolerance)[1]

    @cached_property
    def _grid(self) -> Grid:
        grid = grid_of(self._exits.alone)
        if grid is None:
            grid = first_grids(self._problem.operator, self._problem.bounds, self._tolerance).alone
        return grid.for_the_plane()


def _at_level(problem: Problem, grid: Grid, level: int) -> ScaledGrid | None:
    ends = np.array([mesh[[0, -1]] for mesh in grid.meshes])
    return survival.at_level(ScaledGrid(problem.operator, grid, ends), level)


def _excess(one: Array, other: Array, joint: Array) -> Array:
    return joint - one * other
