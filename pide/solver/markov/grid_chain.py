"""A walk whose steps cluster, on a fine uniform grid of constant elements.

Its solutions have more near-steps than a graded mesh can follow. On a uniform grid one step is a
convolution, which the FFT makes cheap. Steps of a few exact sizes need no blurring, and are
followed one by one.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
from scipy import fft

from pide.errors import SolveError
from pide.numerics import Array
from pide.solver.markov.lattice_kernel import march_off_lattice
from pide.solver.markov.tuning import FEW_SIZES, FIRST_CELLS, MANY_LENGTHS, MAX_GRID_WORK
from pide.solver.problem.clusters import step_length
from pide.solver.problem.problem import Problem
from pide.solver.problem.process import Process
from pide.solver.refinement.level import CHANCE, TIME, TINY

_NEAREST = np.arange(-1, 3)
_TO_SHARES = np.linalg.inv(np.vander(_NEAREST))


class GridChain:
    """One walk, on a grid that each ``level`` makes three times as fine."""

    exact = False
    is_marched = True
    straddling = 0.0

    def __init__(self, problem: Problem, tolerance: float, level: int) -> None:
        [process], [bounds] = problem.operator.axes, problem.bounds
        self.step = problem.operator.clock.interval
        self._precision, self._growths = 1e-2 * tolerance, process.growths[:, None]
        self.accuracy = self._precision + process.uncertainty
        self._upper = bounds[1] - process.tie
        self._lower = min(bounds[0] + process.tie, self._upper - 1e-12)
        jumps, cells = process.jumps, FIRST_CELLS * 3**level
        assert jumps is not None
        laws = self.step * process.by_variant(jumps.atom_masses)[..., 0].T
        seen = laws.max(axis=0, initial=0) > 1e-20
        is_long = np.ptp(bounds) > MANY_LENGTHS * step_length(process, self.step)
        if len(jumps.sizes) or seen.sum() > FEW_SIZES or is_long:
            self._lay_grid(process, bounds, cells)
            self._solve(*self._step_law(process, self.step), (jumps.atom_sizes, laws))
            return
        ends, laws = (float(self._lower), float(self._upper)), laws[:, seen].copy()
        self.chances, survival = march_off_lattice(
            jumps.atom_sizes[seen], laws, cells, ends, process.growths, self._precision
        )
        if not len(survival):
            raise _too_long()
        self.times = self.step * survival.sum(axis=0)
        self._survival: Callable[[], Iterator[Array]] = lambda: iter(survival)

    def survival(self, steps: int, interval: float) -> Array:
        every = islice(self._survival(), None, None, round(interval / self.step))
        return np.array(list(islice(every, steps)))

    def _lay_grid(self, process: Process, bounds: Array, cells: int) -> None:
        """Equal steps that lead exactly to a bound go from edge to edge, and are not blurred."""
        assert process.jumps is not None
        sizes, width = process.jumps.nodes[0], self._upper - self._lower
        self._spacing, self._cells, self._origin = width / cells, cells, self._lower
        self._aligned = False
        self._brink: int | None = None  # the cell in which such steps land on the other bound
        for size in (*process.clusters[0], sizes.min(), sizes.max()):
            bound = bounds[int(size > 0)]
            steps = bound / size if abs(size) > self._spacing else 0
            if steps > 1.5 and abs(steps - round(steps)) < 1e-7:
                stride, self._aligned = abs(bound) / round(steps), True
                self._spacing = stride / math.ceil(stride * cells / width)
                self._cells = math.ceil(width / self._spacing)
                if size > 0:
                    self._origin = self._upper - self._cells * self._spacing
                cells_across = np.ptp(bounds) / self._spacing
                if (
                    process.tie > 0
                    and abs(cells_across - round(cells_across)) * self._spacing < process.tie
                ):
                    self._brink = 0 if size > 0 else -1
                return

    def _step_law(self, process: Process, step: float) -> tuple[Array, Array]:
        """Sizes and chances[variant, size], with a few sizes in each cell."""
        jumps = process.jumps
        assert jumps is not None
        own = replace(
            jumps,
            densities=np.ascontiguousarray(process.by_variant(jumps.densities)[..., 0]),
            atom_masses=process.by_variant(jumps.atom_masses)[..., 0],
        )
        marks = self._spacing * np.arange(0, self._cells + 4, 4)
        ends = [self._lower, self._upper]
        sizes, masses = own.rule(np.concatenate([-marks, marks, ends]))
        return sizes, step * masses.T

    def _solve(self, sizes: Array, chances: Array, atoms: tuple[Array, Array]) -> None:
        """Find the mean number of visits to each cell, and from it the chances and the times."""
        count, spacing, upward = self._cells, self._spacing, self._growths > 0
        edges = self._origin + spacing * np.arange(count + 1)
        kept = np.diff(edges.clip(self._lower, self._upper)) / spacing
        centres = edges[:-1] + spacing / 2

        def moves(sizes: Array, chances: Array) -> Array:
            """Place count + k is a move by k cells."""
            return _shared_out(sizes / spacing + count, chances, 2 * count + 1)

        def first_step(sizes: Array, chances: Array) -> Array:
            places = (sizes - self._origin) / spacing
            inside = (self._lower < sizes) & (sizes < self._upper)
            return _shared_out(
                places // 1 if self._aligned else places - 0.5, chances * inside, count
            )

        kernel = moves(sizes, chances)
        above = kernel[:, ::-1].cumsum(axis=1) + (1 - kept[-1]) * np.roll(kernel[:, ::-1], -1, 1)
        below = kernel.cumsum(axis=1) + (1 - kept[0]) * np.roll(kernel, -1, 1)
        leaving = np.where(upward, above[:, :count], below[:, count - 1 :: -1])

        up, down = sizes >= self._upper, sizes <= self._lower
        watched = (chances * np.where(upward, up, down)).sum(axis=1)
        # Paths of atoms alone are also followed apart, if they can end at the brink.
        parts = [(sizes, chances)] + [atoms] * (self._brink is not None)
        # For the chances the growth is carried along, so that rare exits stay above the noise.
        tilts = np.array([0 * self._growths, self._growths])[:, None]
        first = np.exp(tilts * centres) * [first_step(*part) for part in parts]
        kernels = np.array([kernel, *(moves(*part) for part in parts[1:])])[..., 1:-1]
        kernels = kernels * np.exp(tilts * spacing * np.arange(1 - count, count))
        step = _Step(kernels, kept, self._brink)
        visits = step.visits(first, 1e-2 * self._precision / math.sqrt(count))
        self.times = self.step * (1 + visits[TIME, 0].sum(axis=-1))
        untilted = np.exp(-self._growths * centres)
        self.chances = watched + (visits[CHANCE, 0] * untilted * leaving).sum(axis=-1)
        if not self._aligned:
            self.straddling = self._on_the_bounds((visits - first)[CHANCE, 0] * untilted)
        if (brink := self._brink) is not None:
            landed = (step.moved(visits)[CHANCE, 1] * untilted)[:, brink]
            self.chances += landed * (upward[:, 0] == bool(brink))

        def survival() -> Iterator[Array]:
            plain, laws, left = _Step(kernels[TIME], kept, brink), first[TIME], np.ones(len(upward))
            for _ in range(int(MAX_GRID_WORK / count)):
                yield left
                if left.max() < self._precision:
                    return
                left, laws = laws[0].sum(axis=-1), plain(laws)
            raise _too_long()

        self._survival = survival

    def _on_the_bounds(self, visits: Array) -> float:
        """The relative error from peaks of visits[variant, cell] that a bound cuts through.

        Every grid splits such a peak about evenly, so they agree whichever side it is really on.
        """
        lower, upper = abs(visits[:, [[0, 2, 4], [-1, -3, -5]]] @ [2, -4, 2]).T
        upward = self._growths[:, 0] > 0
        watched, other = np.where(upward, [upper, lower], [lower, upper])
        return float((watched / np.maximum(self.chances, TINY) + other).max())


class _Step:
    """One step of laws[..., all paths or those of atoms alone, variant, cell]."""

    def __init__(self, kernels: Array, kept: Array, brink: int | None) -> None:
        self.kept, self.brink, count = kept, brink, len(kept)
        largest = abs(kernels).reshape(-1, 2 * count - 1).max(axis=0)
        reach = abs(np.flatnonzero(largest > 1e-20) - count + 1).max(initial=0)
        self.length = fft.next_fast_len(count + reach, real=True)
        wrapped, moves = np.zeros((*kernels.shape[:-1], self.length)), np.arange(-reach, reach + 1)
        wrapped[..., moves] = kernels[..., moves + count - 1]
        self.spectrum = fft.rfft(wrapped)

    def _filtered(self, laws: Array, spectrum: Array) -> Array:
        return fft.irfft(fft.rfft(laws, self.length) * spectrum, self.length)[..., : len(self.kept)]

    def moved(self, laws: Array) -> Array:
        return self._filtered(laws, self.spectrum) * self.kept

    def __call__(self, laws: Array) -> Array:
        laws = self.moved(laws)
        if self.brink is not None:
            laws[..., self.brink] -= laws[..., 1:, :, self.brink].copy()
        return laws

    def visits(self, first: Array, residual: float) -> Array:
        """The sum of the laws after every step. The same walk on a circle is the preconditioner."""
        from pide.solver.linalg.krylov import (
            gmres,  # here, so that PETSc starts only when it is needed
        )

        inverse = 1 / (1 - self.spectrum + abs(1 - self.spectrum[..., 1:2]).clip(None, 0.1) / 4)

        def operator(x: Array) -> Array:
            return (laws := self._filtered(x, inverse)) - self(laws)

        norms = np.linalg.norm(first[:, :1], axis=-1, keepdims=True) + 1e-100
        return norms * self._filtered(gmres(operator, first / norms, max(residual, 1e-12)), inverse)


def _too_long() -> SolveError:
    return SolveError(
        "this nearly discrete walk takes too many steps to follow; "
        "use a longer sampling_interval or a larger tolerance"
    )


def _shared_out(places: Array, chances: Array, length: int) -> Array:
    """chances[variant, place] on whole places. Two for each would add variance at every step."""
    below, parts = np.divmod(places.clip(0, length - 1), 1)
    nearest = (below.astype(int)[:, None] + _NEAREST).clip(0, length - 1).ravel()
    shares = np.vander(parts, len(_NEAREST)) @ _TO_SHARES
    return np.array(
        [np.bincount(nearest, (row[:, None] * shares).ravel(), length) for row in chances]
    )
