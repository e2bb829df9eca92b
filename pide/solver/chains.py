"""One coordinate as a Markov chain that is followed step by step."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import repeat
from typing import Protocol, runtime_checkable

import numpy as np
from scipy.linalg import expm

from pide.errors import InputError
from pide.numerics import Array
from pide.solver import tensor, walks
from pide.solver.axis import CHANCE, TIME
from pide.solver.compression import leading
from pide.solver.grid_chain import GridChain
from pide.solver.lattice_kernel import march, sites
from pide.solver.problem import Coordinate, ExitProblem
from pide.solver.ripples import blur, step_length
from pide.solver.solution import Tolerances
from pide.solver.waiting import WaitingChain, without_waits

BLOCK = 256
FEW_LENGTHS = 150  # of a step across the interval, up to which a lattice is cheap to follow


class Chain(Protocol):
    chances: Array  # by variant, of leaving by the watched end
    times: Array
    accuracy: float
    exact: bool  # whether that is all of its error, or a higher level may yet change it

    def survival(self, steps: int, interval: float) -> Array:
        """[step, variant]: the chance of still being inside, each ``interval``, ``steps`` times."""


@runtime_checkable
class SmallChain(Chain, Protocol):
    states: int

    def transitions(self, steps: int) -> Iterator[tuple[Array, Array]]:
        """Each step's matrices, and the column that adds up the states which it leads to.

        The matrices are [TIME or CHANCE, variant, own law or shock, from, to]. The first state of
        the first is the start, and the last state of each is the watched exit. After
        ``steps`` steps, one may stand for all the rest.
        """


def chain(problem: ExitProblem, index: int, tolerance: float, level: int = 0) -> Chain:
    if moving := without_waits(problem):
        return WaitingChain(chain(moving[0], 0, tolerance, level), moving[1], problem.step)
    if not is_marched(problem, index, tolerance):
        with suppress(walks.TooRough):
            return ElementChain(problem, index, tolerance)
    if spacing := lattice_spacing(problem.coordinates[index], problem.bounds[index]):
        return LatticeChain(problem, index, tolerance, spacing)
    return GridChain(problem, index, tolerance, level)


def finer(problem: ExitProblem, index: int, tolerance: float, level: int) -> Chain:
    """The next level of a `chain` that is not exact."""
    if moving := without_waits(problem):
        return WaitingChain(finer(moving[0], 0, tolerance, level), moving[1], problem.step)
    return GridChain(problem, index, tolerance, level)


def is_marched(problem: ExitProblem, index: int, tolerance: float) -> bool:
    """Whether a walk's steps cluster so that finite elements cannot stand in for following it."""
    coordinate, bounds = problem.coordinates[index], problem.bounds[index]
    if not problem.is_lattice(coordinate):
        return False
    if lattice_spacing(coordinate, bounds) and np.ptp(bounds) < FEW_LENGTHS * step_length(
        problem, index
    ):
        return True
    return blur(problem, index) > tolerance


def lattice_spacing(coordinate: Coordinate, bounds: Array) -> float | None:
    """The spacing of the positions after any one step, if they lie on a lattice."""
    if coordinate.jumps is None or len(coordinate.jumps.sizes):
        return None
    sizes, width = coordinate.jumps.atom_sizes, float(np.ptp(bounds))
    if not len(gaps := np.diff(sizes)):
        return width + 1
    multiples = gaps / gaps.min()
    regular = abs(multiples - multiples.round()).max() < 1e-7 and gaps.min() > 1e-5 * width
    return float(gaps.sum() / multiples.round().sum()) if regular else None


class LatticeChain:
    """A walk on a lattice of this ``spacing``, which may shift from step to step."""

    exact = True

    def __init__(self, problem: ExitProblem, index: int, tolerance: float, spacing: float) -> None:
        coordinate, (lower, upper) = problem.coordinates[index], problem.bounds[index]
        assert coordinate.jumps is not None
        upper = float(upper - coordinate.tie)
        self.bounds, self.spacing = (min(float(lower + coordinate.tie), upper), upper), spacing
        sizes, self.growths = coordinate.jumps.atom_sizes, coordinate.growths
        self.shift = float(sizes[np.argmin(abs(sizes))])
        self.moves = np.rint((sizes - self.shift) / spacing).astype(int)
        self.laws = coordinate.by_variant(coordinate.jumps.atom_masses).copy()
        self.laws[:, :, 0] *= problem.step
        self.states = int((upper - lower) / spacing) + 2
        self.accuracy = 1e-3 * tolerance + 1e-12 + coordinate.uncertainty
        own, lattice = self.laws[:, :, 0].T.copy(), (self.shift, spacing)
        self.chances, self._survival = march(
            self.moves, own, lattice, self.bounds, self.growths, 1e-5 * tolerance
        )
        if not len(self._survival):
            raise InputError(
                "the sampled counts carry too little information a step to follow each one; "
                "use a longer sampling_interval, or continuous observation"
            )
        self.step, self.times = problem.step, problem.step * self._survival.sum(axis=0)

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
    """A coordinate whose states are the coefficients of its finite elements."""

    exact = True

    def __init__(self, problem: ExitProblem, index: int, tolerance: float) -> None:
        self.step, alone = problem.step, problem.alone(index)
        own = leading(problem, 0).alone(index)
        solution = (walks if self.step else tensor).solve(own, Tolerances.all(tolerance))
        assert solution.discretisation is not None
        self.axis = replace(solution.discretisation, shared=False).axis(alone, 0)
        self.states = self.axis.space.size
        self.chances, self.times = solution.exits.chances[0], solution.exits.times[0]
        self.accuracy = max(solution.time_accuracy, solution.chance_accuracy)

    def survival(self, steps: int, interval: float) -> Array:
        generators, one = self.axis.generators[TIME, ..., :-2], self.axis.ones[0]
        if self.step:
            stride = round(interval / self.step)
            matrices = np.linalg.matrix_power(np.eye(len(one)) + self.step * generators, stride)
        else:
            matrices = expm(interval * generators)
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
        own = np.eye(size, size + 2) + self.step * axis.generators[:, :, None]
        laws = np.concatenate([own, axis.couplers], axis=2)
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
