"""A walk that mostly stands still, followed only through the steps that move it."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import bdtr

from pide.numerics import Array
from pide.solver.problem import ExitProblem

if TYPE_CHECKING:
    from pide.solver.chains import Chain

STILL = 1e-14  # a shorter step is rounding
MOSTLY = 0.5


def without_waits(problem: ExitProblem) -> tuple[ExitProblem, Array] | None:
    """A lone walk given that it moves, and each variant's chance of moving, if that is small."""
    [coordinate, *others], (lower, upper) = problem.coordinates, problem.bounds[0]
    jumps, margin = coordinate.jumps, abs(coordinate.tie)
    if others or not problem.step or not jumps or not lower + margin < 0 < upper - margin:
        return None
    still = abs(jumps.atom_sizes) < STILL
    if problem.step * jumps.atom_masses[still].sum(axis=0).min() < MOSTLY:
        return None
    jumps = replace(
        jumps, atom_sizes=jumps.atom_sizes[~still], atom_masses=jumps.atom_masses[~still]
    )
    chances = problem.step * jumps.nodes[1].sum(axis=0)
    moving = replace(coordinate, jumps=jumps.mixed(lambda masses: masses / chances))
    return replace(problem, coordinates=(moving,)), chances


class WaitingChain:
    """The ``moving`` chain, which takes its next step only with these ``chances``."""

    def __init__(self, moving: "Chain", chances: Array, step: float) -> None:
        self._moving, self._move_chances, self._step = moving, chances, step
        self.chances, self.times = moving.chances, moving.times / chances
        self.accuracy, self.exact = moving.accuracy, moving.exact

    def survival(self, steps: int, interval: float) -> Array:
        """It is still inside if it has made fewer moves than it takes to leave."""
        leaving = -np.diff(self._moving.survival(2**62, self._step), axis=0, append=0)
        stride = round(interval / self._step)
        longest = (2 * len(leaving) + 40) / self._move_chances.min()
        taken = stride * np.arange(min(steps, int(longest / stride) + 1))[:, None]
        found = np.zeros((len(taken), len(self.chances)))
        for moves, chances in enumerate(leaving):
            found += chances * bdtr(np.minimum(moves, taken), taken, self._move_chances)
        return found
