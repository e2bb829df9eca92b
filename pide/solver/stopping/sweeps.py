"""Backward induction on a grid, and the forward pass that finds what its policy does."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pide.numerics import Array
from pide.solver.stopping import loops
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
        means, by_rows = np.empty((len(self.rates), *self.shapes[look])), {}
        for out, (first, second) in zip(means, self.variants, strict=False):
            if first not in by_rows:
                by_rows[first] = loops.mean_over_rows(values, *self._move(look, 0, first), len(out))
            loops.mean_over_columns(by_rows[first], *self._move(look, 1, second), out)
        return means

    def _forward(self, decided: list[tuple], options: int) -> Array:
        ended = np.empty((len(self.variants), len(decided), options))
        for own, (first, second) in zip(ended, self.variants, strict=True):
            masses = np.ones((1, 1))
            for look, (choices, crossed) in enumerate(decided):
                columns = choices.shape[1]
                moved = loops.moved_over_columns(masses, *self._move(look, 1, second), columns)
                masses = np.empty(choices.shape)
                loops.moved_over_rows(moved, *self._move(look, 0, first), masses)
                loops.stop(masses, choices, crossed, own[look])
        return ended
