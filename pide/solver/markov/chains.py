"""One axis as a Markov chain: on its lattice, on a fine grid, or on its finite elements."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import repeat

import numpy as np

from pide.errors import InputError
from pide.numerics import Array
from pide.solver.markov.chain import Chain
from pide.solver.markov.grid_chain import GridChain
from pide.solver.markov.lattice_kernel import march, sites
from pide.solver.markov.waiting import WaitingChain, without_waits
from pide.solver.problem.clusters import is_marched, lattice_spacing
from pide.solver.problem.problem import Problem
from pide.solver.refinement.level import CHANCE, TIME, TooRough, alone_batch
from pide.solver.refinement.refine import refine
from pide.solver.tensor.levels import AloneLevel
from pide.solver.tensor.methods import TensorExits

BLOCK = 256  # states that are moved on at once


def chain(problem: Problem, tolerance: float, resolution: int = 0) -> Chain:
    """The chain of one axis's mean time ``problem``: its finite elements, if they serve."""
    if not resolution and not is_marched(problem, tolerance) and not without_waits(problem):
        with suppress(TooRough):
            level = refine(TensorExits().first(alone_batch(problem, np.full(2, tolerance))))
            assert isinstance(level, AloneLevel)
            return ElementChain(level)
    return marched_chain(problem, tolerance, resolution)


def marched_chain(problem: Problem, tolerance: float, resolution: int = 0) -> Chain:
    waiting = without_waits(problem)
    if waiting:
        moving, chances = waiting
        interval = problem.operator.clock.interval
        return WaitingChain(chain(moving, tolerance, resolution), chances, interval)
    spacing = lattice_spacing(problem)
    if spacing:
        return LatticeChain(problem, tolerance, spacing)
    return GridChain(problem, tolerance, resolution)


class LatticeChain:
    """A walk on a lattice of this ``spacing``, which may shift from step to step."""

    exact = True
    is_marched = True
    straddling = 0.0

    def __init__(self, problem: Problem, tolerance: float, spacing: float) -> None:
        [process], [(lower, upper)] = problem.operator.axes, problem.bounds
        self.step = problem.operator.clock.interval
        assert process.jumps is not None
        upper = float(upper - process.tie)
        self.bounds, self.spacing = (min(float(lower + process.tie), upper), upper), spacing
        sizes, self.growths = process.jumps.atom_sizes, process.growths
        self.shift = float(sizes[np.argmin(abs(sizes))])
        self.moves = np.rint((sizes - self.shift) / spacing).astype(int)
        self.laws = process.by_variant(process.jumps.atom_masses).copy()
        self.laws[:, :, 0] *= self.step
        self.states = int((upper - lower) / spacing) + 2
        self.accuracy = 1e-3 * tolerance + 1e-12 + process.uncertainty
        own, lattice = self.laws[:, :, 0].T.copy(), (self.shift, spacing)
        self.chances, self._survival = march(
            self.moves, own, lattice, self.bounds, self.growths, 1e-5 * tolerance
        )
        if not len(self._survival):
            raise InputError(
                "the sampled counts carry too little information a step to follow each one; "
                "use a longer sampling_interval, or continuous observation"
            )
        self.times = self.step * self._survival.sum(axis=0)

    def survival(self, steps: int, interval: float) -> Array:
        return self._survival[:: round(interval / self.step)][:steps]

    def transitions(self, steps: int) -> Iterator[tuple[Array, Array]]:
        now = np.zeros(1, int)
        for step in range(1, len(self._survival)):
            first, stop = sites(self.bounds, step * self.shift, self.spacing)
            landing = now[:, None] + self.moves
            up, down = landing >= stop, landing < first
            matrices = np.zeros((len(now) + 1, stop - first + 1, *self.laws.shape[1:]))
            source, move = np.nonzero(~(up | down))
            matrices[source, landing[source, move] - first] = self.laws[move]
            for variant, upward in enumerate(self.growths > 0):
                matrices[:-1, -1, variant] = (up if upward else down) @ self.laws[:, variant]
            matrices[-1, -1, :, 0] = 1
            now = np.arange(first, stop)
            yield matrices.transpose(2, 3, 0, 1)[None], np.append(np.ones(len(now)), 0)


class ElementChain:
    """An axis whose states are the coefficients of its finite elements."""

    exact = True
    is_marched = False
    straddling = 0.0

    def __init__(self, level: AloneLevel) -> None:
        operator = level.batch.problem.operator
        self.clock = operator.clock
        self.axis = replace(level.grid, shared=False).axis(operator, 0)
        self.states = self.axis.size
        self.times, self.chances = level.values
        self.accuracy = float(level.accuracies.max())

    def survival(self, steps: int, interval: float) -> Array:
        one = self.axis.ones[0]
        matrices = self.clock.propagator(self.axis.generators[TIME, ..., :-2], interval)
        # The states double until there is a block of them, which then moves on as one.
        states = np.tile(self.axis.start[:-2], (len(matrices), 1, 1))
        found, count = [states @ one], 1
        while count < steps and abs(found[-1][:, -1]).max() > 1e-12:
            later = states @ matrices
            found.append(later @ one)
            count += later.shape[1]
            if count <= BLOCK:
                states, matrices = np.hstack([states, later]), matrices @ matrices
            else:
                states = later
        return np.hstack(found).T[:steps]

    def transitions(self, steps: int) -> Iterator[tuple[Array, Array]]:
        axis, size = self.axis, self.axis.space.size
        own = np.eye(size, size + 2) + self.clock.interval * axis.generators[:, :, None]
        laws = np.concatenate([own, axis.couplers(False, axis.jumps)], axis=2)
        matrices = np.zeros((*laws.shape[:3], size + 1, size + 1))
        matrices[..., :-1, :-1] = laws[..., :-2]
        exits = laws[CHANCE, ..., -2:].sum(axis=-1)
        matrices[CHANCE, ..., :-1, -1] = exits * axis.scales[CHANCE, :, None, None]
        matrices[:, :, 0, -1, -1] = 1
        yield from repeat((matrices, np.append(axis.ones[0], 0)), steps)
        rest = np.zeros_like(matrices)
        rest[CHANCE, :, 0, :-1, -1] = axis.scales[CHANCE, :, None] * axis.solutions[CHANCE, :, :-2]
        rest[:, :, 0, -1, -1] = 1
        yield rest, np.zeros(size + 1)
