"""A walk that mostly stands still, followed only through the steps that move it."""

from dataclasses import replace

import numpy as np
from scipy.special import bdtr

from pide.numerics import Array
from pide.solver.markov.chain import ENDLESS, Chain
from pide.solver.problem.problem import Problem

STILL = 1e-14  # a shorter step is rounding
MOSTLY = 0.5


def without_waits(problem: Problem) -> tuple[Problem, Array] | None:
    """A lone walk given that it moves, and each variant's chance of moving, if that is small."""
    [process], [(lower, upper)] = problem.operator.axes, problem.bounds
    jumps, margin, interval = process.jumps, abs(process.tie), problem.operator.clock.interval
    if process.shocks or not jumps or not lower + margin < 0 < upper - margin:
        return None
    still = abs(jumps.atom_sizes) < STILL
    if interval * jumps.atom_masses[still].sum(axis=0).min() < MOSTLY:
        return None
    jumps = replace(
        jumps, atom_sizes=jumps.atom_sizes[~still], atom_masses=jumps.atom_masses[~still]
    )
    chances = interval * jumps.nodes[1].sum(axis=0)
    moving = replace(process, jumps=jumps.mixed(lambda masses: masses / chances))
    return replace(problem, generator=replace(problem.operator, axes=(moving,))), chances


class WaitingChain:
    """The ``moving`` chain, which takes its next step only with these ``chances``."""

    is_marched = True

    def __init__(self, moving: Chain, chances: Array, step: float) -> None:
        self._moving, self._move_chances, self._step = moving, chances, step
        self.chances, self.times = moving.chances, moving.times / chances
        self.accuracy, self.exact = moving.accuracy, moving.exact
        self.straddling = moving.straddling

    def survival(self, steps: int, interval: float) -> Array:
        """It is still inside if it has made fewer moves than it takes to leave."""
        leaving = -np.diff(self._moving.survival(ENDLESS, self._step), axis=0, append=0)
        stride = round(interval / self._step)
        longest = (2 * len(leaving) + 40) / self._move_chances.min()
        taken = stride * np.arange(min(steps, int(longest / stride) + 1))[:, None]
        found = np.zeros((len(taken), len(self.chances)))
        for moves, chances in enumerate(leaving):
            found += chances * bdtr(np.minimum(moves, taken), taken, self._move_chances)
        return found
