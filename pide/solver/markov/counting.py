"""Two Poisson counts in continuous time, solved exactly.

Each axis has a drift plus jumps of one size against it. Its joint solutions have kinks along
many diagonals, on which a tensor mesh converges slowly. But between the moments at which the drift
carries a count across a bound, the counts that are still inside form a fixed Markov chain.
"""

import math
from functools import cached_property

import numpy as np

from pide.numerics import Array
from pide.numerics.kernels import compiled
from pide.solver.problem.problem import Problem
from pide.solver.refinement.level import CHANCE, TIME, Batch, Index, Level
from pide.solver.tensor import plan, tuning
from pide.solver.tensor.levels import AloneLevel, JointLevel

ACCURACY = 1e-11
_GONE = [0.0, 0.5, 1e-30, 0.0]  # a count that has crept out at once, as a partner for one alone


class CountingLevel(Level):
    """The exits of one count or of two. Finite elements give the solutions away from the start."""

    method = "counting"

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        variants = batch.problem.operator.variants
        values = np.empty((2, *variants))
        for index in np.ndindex(variants):
            counts, common, watched = _counts(batch.problem.variant(index))
            ends, times, _ = _march(counts, common, watched, np.empty(0))
            values[(TIME, *index)] = times[2] if len(index) == 2 else times[0]
            values[(CHANCE, *index)] = ends[watched]
        self.values = values[: len(batch.problems)]
        self.errors = np.full(self.values.shape, ACCURACY)

    def at(self, index: Index, points: Array) -> Array:
        return self._on_elements.at(index, points)

    @cached_property
    def _on_elements(self) -> Level:
        operator, bounds = self.batch.problem.operator, self.batch.problem.bounds
        grid = plan.first_grids(operator, bounds, tuning.SKETCH_TOLERANCE).alone.for_the_plane()
        if len(bounds) == 1:
            return AloneLevel(self.batch, grid)
        return JointLevel(self.batch, grid, operator)


def survival(problem: Problem, times: Array) -> Array:
    """For the first variants, the chances that each and that both are still inside at ``times``."""
    ordered, where = np.unique(times, return_inverse=True)
    return _march(*_counts(problem), ordered)[2][:, where]


def _counts(problem: Problem) -> tuple[Array, float, tuple[int, int]]:
    """What `_march` takes, for the first variants."""
    rows, watched = [_GONE, _GONE], [0, 0]
    shocks = problem.operator.coupling.shock_rates
    for k, (process, bounds) in enumerate(zip(problem.operator.axes, problem.bounds, strict=True)):
        assert process.jumps is not None
        size = process.jumps.atom_sizes[0]
        behind, ahead = abs(bounds if size > 0 else bounds[::-1]) / abs(size)
        rows[k] = [behind, ahead, abs(process.drifts[0] / size), process.rates[0, 0]]
        watched[k] = int(process.growths[0] * size > 0)
        shocks = shocks * process.rates[0, 1 : 1 + len(shocks)]
    return np.array(rows), float(shocks.sum()), (watched[0], watched[1])


@compiled
def _march(
    counts: Array, common: float, watched: tuple[int, int], times: Array
) -> tuple[Array, Array, Array]:
    """The chances of the four pairs of exits; and of each and of the first, the mean time and the
    survival at the sorted ``times``.

    A row of ``counts`` is the room behind and ahead, the speed, all in jumps, and the rate. Along
    an axis of the law, 0 has crept out, 1 has jumped out, and the counts inside follow.
    """
    room = (counts[:, 0] + counts[:, 1]).astype(np.int64) + 5
    law, occupation = np.zeros((room[0], room[1])), np.zeros(3)
    law[2, 2], now = 1.0, 0.0
    inside, seen = np.zeros((3, len(times))), 0
    lowest, highest = np.zeros(2), np.ceil(counts[:, 1]) - 1  # the counts that are inside
    total = counts[0, 3] + counts[1, 3] - common
    shares = (counts[0, 3] - common) / total, (counts[1, 3] - common) / total, common / total
    while True:
        leaves = (lowest + counts[:, 0]) / counts[:, 2]
        enters = (highest + 1 - counts[:, 1]) / counts[:, 2]
        then = min(leaves.min(), enters.min(), now + 20 / total)
        then = min(then, times[seen]) if seen < len(times) else then
        tops = (highest - lowest).astype(np.int64) + 2
        if then > now:
            law = _advance(law, tops, shares, total, total * (then - now), occupation)
        now = then
        for k in range(2):
            if enters[k] <= now:
                highest[k] += 1
            if leaves[k] <= now:
                lowest[k] += 1
                view = law.T if k else law[:, :]
                view[0] += view[2]
                view[2:-1] = view[3:].copy()
                view[-1] = 0.0
        if seen < len(times) and times[seen] <= now:
            inside[0, seen], inside[1, seen] = law[2:].sum(), law[:, 2:].sum()
            inside[2, seen], seen = law[2:, 2:].sum(), seen + 1
        rarest = min(law[watched[0]].sum(), law[:, watched[1]].sum())
        if law[2:].sum() + law[:2, 2:].sum() < 0.1 * ACCURACY * max(rarest, 1e-18):
            return law[:2, :2].copy(), occupation, inside


@compiled
def _advance(
    law: Array, tops: Array, shares: tuple, total: float, mean: float, occupation: Array
) -> Array:
    """The law after a Poisson number of jumps with this ``mean``. Adds the time spent inside."""
    weight, beyond = math.exp(-mean), -math.expm1(-mean)
    result, moved, jumps = np.zeros_like(law), np.zeros_like(law), 0
    ups, rights = _after_a_jump(tops[0]), _after_a_jump(tops[1])
    while jumps <= mean or weight > 1e-17:
        first = second = both = 0.0
        for i in range(len(ups)):
            up, inside = ups[i], 0.0
            for j in range(len(rights)):
                right, mass = rights[j], law[i, j]
                law[i, j] = 0.0
                result[i, j] += weight * mass
                moved[up, j] += shares[0] * mass
                moved[i, right] += shares[1] * mass
                moved[up, right] += shares[2] * mass
                first += mass * (i > 1)
                inside += mass * (j > 1)
            second, both = second + inside, both + inside * (i > 1)
        for k, mass in enumerate((first, second, both)):
            occupation[k] += mass * beyond / total
        jumps += 1
        weight *= mean / jumps
        beyond -= weight
        law, moved = moved, law
    return result


@compiled
def _after_a_jump(top: int) -> Array:
    states = np.arange(1, top + 2).astype(np.uint64)
    states[top], states[0], states[1] = 1, 0, 1
    return states
