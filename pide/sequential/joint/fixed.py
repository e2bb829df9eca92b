"""The shortest test of fixed length that meets the targets. No deadline can be earlier."""

import math

import numpy as np

from pide.errors import SolveError
from pide.numerics import Array
from pide.sequential.design.goal import Goal
from pide.sequential.joint.prices import LONGEST_STEP, Trial, costs_of
from pide.solver import Hidden, Looks, Stopper

BALANCED = 2e-4  # the spread of the logs of error / target
MOST_ROUNDS = 40
PRECISION = 2e-4  # of a continuous time
GRADE = 1


def fixed_time(hidden: Hidden, goal: Goal, guess: float) -> float:
    """By false position in a bracket, since the log of the errors is nearly linear in the time."""
    interval, logs = hidden.interval, -np.log(goal.targets[goal.constrained])
    short, long = (0.0, _at_time_zero(goal)), (math.inf, 0.0)
    time = guess
    for _ in range(MOST_ROUNDS):
        if interval:
            inside = short[0] + interval, long[0] - interval
            time = interval * round(float(np.clip(time, *inside)) / interval)
        excess, logs = _least_excess(Stopper(hidden, Looks.single(interval, time)), goal, logs)
        if excess > 0:
            short = time, excess
        else:
            long = time, excess
        width = long[0] - short[0]
        if width < max(1.5 * interval, PRECISION * time):
            return long[0]
        if math.isinf(width):
            time *= 1.5
        else:  # a little past the root, so that both ends move
            share = short[1] / (short[1] - long[1])
            time = short[0] + width * float(np.clip(share + (0.5 - share) / 50, 0.01, 0.99))
    raise SolveError("the length of the shortest test of fixed length was not found")


def _at_time_zero(goal: Goal) -> float:
    """The least excess of a guess."""
    targets = goal.targets[goal.constrained]
    return math.log((len(targets) - 1) / targets.sum())


def _least_excess(stopper: Stopper, goal: Goal, logs: Array) -> tuple[float, Array]:
    """The least over the prices of the worst log(error / target), and the logs of those prices."""

    def tried(logs: Array) -> Trial:
        return Trial(goal, logs, stopper.solve(costs_of(goal, logs), GRADE))

    best, rate = tried(logs), 1.0
    for _ in range(MOST_ROUNDS):
        uneven = best.excess - best.excess.mean()
        if np.ptp(uneven) * rate < BALANCED:
            break
        trial = tried(best.logs + rate * uneven.clip(-LONGEST_STEP, LONGEST_STEP))
        if trial.excess.max() <= best.excess.max():
            best = trial
        else:
            rate /= 2
    return float(best.excess.max()), best.logs
