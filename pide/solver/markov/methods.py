"""The rows in the table of methods that follow a Markov chain. Each imports Numba only to solve."""

import numpy as np

from pide.solver.markov import tuning
from pide.solver.problem.clock import Steps
from pide.solver.problem.problem import Problem
from pide.solver.refinement.choice import Solver
from pide.solver.refinement.level import Batch, Level

_OPERATIONS_A_JUMP = 300  # for each state, in `counting`


class Counting:
    """Two Poisson counts in continuous time, exactly: see `counting`."""

    solver: Solver = "tensor"

    def refusal(self, batch: Batch) -> str | None:
        if batch.is_of_exits and batch.whole and are_few_counts(batch.whole.problem):
            return None
        return "anything but two Poisson counts"

    def first(self, batch: Batch) -> Level:
        from pide.solver.markov.counting import CountingLevel

        return CountingLevel(batch)


class Marching:
    """Walks whose steps cluster, on their lattice or on a fine grid: see `levels`."""

    solver: Solver = "tensor"

    def refusal(self, batch: Batch) -> str | None:
        if batch.is_of_exits and isinstance(batch.problem.operator.clock, Steps):
            return None
        return "anything but the exits of random walks"

    def first(self, batch: Batch) -> Level:
        from pide.solver.markov import joint
        from pide.solver.markov.levels import ChainLevel, ExactPairLevel, SplitPairLevel, chain_of

        if batch.problem.dimension == 1:
            return ChainLevel(batch)
        chains = [chain_of(level) for level in batch.alone]
        is_exact = all(chain.exact for chain in chains)
        if is_exact and joint.work(batch.problem.operator, chains) < tuning.QUICK_JOINT_WORK:
            return ExactPairLevel(batch, chains)
        return SplitPairLevel(batch)


class FixedJumps:
    """Any data on an interval, for a process that only jumps by a few sizes: see `fixed_jumps`."""

    solver: Solver = "tensor"

    def refusal(self, batch: Batch) -> str | None:
        if not batch.is_of_exits and batch.problem.dimension == 1 and batch.problem.is_lattice_walk:
            return None
        return "anything but jumps of fixed sizes on an interval"

    def first(self, batch: Batch) -> Level:
        from pide.solver.markov.fixed_jumps import first_system
        from pide.solver.refinement.two_degrees import TwoDegrees

        return TwoDegrees(batch, first_system(batch.problem, batch.tolerance, batch.degree))


def are_few_counts(problem: Problem) -> bool:
    """Whether each axis is a drift against jumps of one size, with few enough counts to follow."""
    states, slowest, rate = 1.0, 0.0, 0.0
    for process, bounds in zip(problem.operator.axes, problem.bounds, strict=True):
        jumps = process.jumps
        if process.volatility or jumps is None or len(jumps.sizes) or len(jumps.atom_sizes) != 1:
            return False
        if not (process.drifts * jumps.atom_sizes < 0).all():
            return False
        states *= 3 + np.ptp(bounds) / abs(jumps.atom_sizes[0])
        slowest = max(slowest, (np.ptp(bounds) + 30) / abs(process.mean_velocities).min())
        rate += process.rates[:, 0].max()
    return states * slowest * rate * _OPERATIONS_A_JUMP < tuning.MAX_COUNTING_WORK
