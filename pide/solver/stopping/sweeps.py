"""Backward induction on a grid, and the forward pass that finds what its policy does."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pide.numerics import Array
from pide.solver.stopping import loops, tuning
from pide.solver.stopping.crossings import crossings
from pide.solver.stopping.line import Line
from pide.solver.stopping.looks import Looks
from pide.solver.stopping.policy import Policy
from pide.solver.stopping.problem import Costs, Hidden

_NEVER = 1e37  # the cost of going on from the last look; it fits in single precision


@dataclass(frozen=True, eq=False)
class Stopped:
    """The best ``policy`` and its whole ``cost``. ``ended[case, look, option]`` are its chances."""

    policy: Policy
    cost: float
    ended: Array

    @cached_property
    def chances(self) -> Array:
        """[case, option]"""
        return self.ended.sum(axis=1).clip(0, 1)

    @cached_property
    def mean_times(self) -> Array:
        return self.ended.sum(axis=2) @ self.policy.times


class Sweeps:
    """The chain on these ``lines``: rows and columns. One axis alone is the columns."""

    def __init__(self, hidden: Hidden, looks: Looks, lines: list[Line]) -> None:
        missing = ((0, 0), (2 - len(lines), 0))
        self.lines = lines if len(lines) == 2 else [Line.point(looks), *lines]
        self.variants = np.pad(hidden.variants, missing).tolist()
        self.slopes, self.rates = np.pad(hidden.slopes, missing), hidden.rates
        self.looks, self.times = looks, np.append(0.0, looks.times)
        self.strides = looks.strides.tolist()
        self.spacings = np.array([line.spacing for line in self.lines])
        self.shapes = np.column_stack([line.counts for line in self.lines])
        self.corners = np.column_stack(
            [line.velocity * self.times + line.spacing * line.firsts for line in self.lines]
        )
        self.starts = np.append(0, self.shapes.prod(axis=1).cumsum())
        self.shifts = np.column_stack([-np.diff(line.firsts) for line in self.lines]).tolist()
        shares = [
            len(line.stencils[self.strides[0]][0].weights) / line.counts.mean() for line in lines
        ]
        self.by_matrices = len(lines) == 2 and np.mean(shares) > tuning.LONG_STENCIL

    @property
    def nodes(self) -> int:
        return int(self.starts[-1])

    def solve(self, costs: Costs) -> Stopped:
        cost, table, decided = self._backward(costs, free_end=False)
        grids = self.corners[1:], self.spacings, self.shapes[1:], self.starts[1:], table
        policy = Policy(self.looks.times, *grids, self.slopes, self.rates, costs.final)
        return Stopped(policy, cost, self._forward(decided, len(costs.final)))

    def cost(self, costs: Costs, free_end: bool = False) -> float:
        """With a ``free_end`` nothing is paid at the horizon, so no later stop could cost less."""
        return self._backward(costs, free_end)[0]

    @cached_property
    def _likelihoods(self) -> list[list[Array]]:
        """[look][axis]"""
        slopes = self.slopes.T.copy()
        return [
            [
                loops.likelihoods(slopes[k], k * time * self.rates, corner[k], self.spacings[k], n)
                for k, n in enumerate(shape)
            ]
            for time, corner, shape in zip(self.times, self.corners, self.shapes, strict=True)
        ]

    def _move(self, look: int, axis: int, variant: int) -> tuple[Array, int]:
        """The weights and the shift that lead from this look to the next."""
        stencil = self.lines[axis].stencils[self.strides[look]][variant]
        return stencil.weights, stencil.first + self.shifts[look][axis]

    def _matrices(self, look: int) -> list[list[Array]]:
        """The same moves as [axis][variant][node, node at the next look]."""
        sizes, stride = self.shapes[look : look + 2].T, self.strides[look]
        return [
            [
                loops.transitions(*self._move(look, axis, variant), *sizes[axis])
                for variant in range(len(line.stencils[stride]))
            ]
            for axis, line in enumerate(self.lines)
        ]

    def _backward(self, costs: Costs, free_end: bool) -> tuple[float, Array, list[tuple]]:
        """The least cost, the costs of going on, and each look's choices and crossings."""
        cases, last = len(self.rates), len(self.strides)
        table, decided = np.empty(self.nodes, np.float32), []
        smooth = self.lines[0].smooth, self.lines[1].smooth
        ahead = np.zeros((cases, *self.shapes[last]))
        waiting = np.full(cases, 0.0 if free_end else _NEVER)
        for look in range(last, 0, -1):
            shape = ahead.shape[1:]
            kept = table[self.starts[look] : self.starts[look + 1]].reshape(shape)
            each = loops.weigh(*self._likelihoods[look], ahead, waiting, costs.final, kept)
            choices = np.empty(shape, np.int8)
            values = loops.cheapest(each, choices)
            decided.append((choices, crossings(each, choices, smooth, values)))
            ahead = self._means(look - 1, values)
            waiting = (self.times[look] - self.times[look - 1]) * costs.running
        return float(ahead.sum() + waiting.sum()), table, decided[::-1]

    def _means(self, look: int, values: Array) -> Array:
        """[case, row, column]: from this look, the mean of the next one's values."""
        if self.by_matrices:
            rows, columns = self._matrices(look)
            halfway = [own @ values for own in rows]
            return np.array([halfway[i] @ columns[j].T for i, j in self.variants])
        means, by_rows = np.empty((len(self.rates), *self.shapes[look])), {}
        for out, (first, second) in zip(means, self.variants, strict=False):
            if first not in by_rows:
                by_rows[first] = loops.mean_over_rows(values, *self._move(look, 0, first), len(out))
            loops.mean_over_columns(by_rows[first], *self._move(look, 1, second), out)
        return means

    def _forward(self, decided: list[tuple], options: int) -> Array:
        ended = np.empty((len(self.variants), len(decided), options))
        masses = [np.ones((1, 1))] * len(self.variants)
        for look, (choices, crossed) in enumerate(decided):
            masses = self._moved(look, masses)
            for own, out in zip(masses, ended[:, look], strict=True):
                loops.stop(own, choices, crossed, out)
        return ended

    def _moved(self, look: int, masses: list[Array]) -> list[Array]:
        """Each case's masses, from this look to the next."""
        cases, shape = zip(masses, self.variants, strict=True), self.shapes[look + 1]
        if self.by_matrices:
            rows, columns = self._matrices(look)
            return [rows[i].T @ own @ columns[j] for own, (i, j) in cases]
        moved = [np.empty(shape) for _ in masses]
        for out, (own, (i, j)) in zip(moved, cases, strict=True):
            halfway = loops.moved_over_columns(own, *self._move(look, 1, j), shape[1])
            loops.moved_over_rows(halfway, *self._move(look, 0, i), out)
        return moved
