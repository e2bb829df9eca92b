"""The exits on one given grid of the tensor method, with no refinement."""

from dataclasses import replace

import numpy as np

from pide.numerics.threads import one_thread
from pide.solver import Exits
from pide.solver.problem.problem import mean_time_problem
from pide.solver.refinement.level import Batch, alone_batch
from pide.solver.tensor.levels import AloneLevel, JointLevel


def exits_on(operator, bounds, grid, tolerance):
    problem, tolerances = mean_time_problem(operator, bounds), np.full(2, tolerance)
    with one_thread():
        alone = tuple(
            AloneLevel(alone_batch(problem.marginal(k), tolerances), grid.marginal(k))
            for k in range(len(bounds))
        )
        times, chances = zip(*(level.values for level in alone), strict=True)
        if len(alone) == 1:
            return Exits(chances, times, 0.0, 0.0)
        totals = np.array([np.add.outer(*times), np.add.outer(*chances)])
        problems = problem, replace(problem, source=0.0)
        batch = Batch(problems, tolerances, totals=totals, alone=alone)
        first, both = JointLevel(batch, grid, operator).values
    return Exits(chances, times, both - np.outer(*chances), first)
