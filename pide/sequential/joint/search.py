"""The fastest rule that meets a goal, and the bound below which no rule can go."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pide.errors import InputError, SolveError
from pide.sequential.design.goal import Goal
from pide.sequential.joint.fixed import fixed_time
from pide.sequential.joint.prices import LEAST_WEIGHT, PriceSearch, Trial, costs_of
from pide.solver import Hidden, Looks, Stopper

TOLERANCE = {1: 1e-4, 2: 1e-3}  # by the number of sensors
LEEWAY = {True: 2e-3, False: 2e-2}  # on large grids, by whether the ratios' laws are smooth
LOOKS = {1: 400, 2: 290}  # in a mean time; to look no more often costs about 0.25 / this
ROUGH_LOOKS = 16
ROUGH_SLACK = {True: 4e-3, False: 2e-2}
LEAST_ACCURACY, LEAST_COST_ERROR = 0.2, 0.1  # of the tolerance, since two grids may agree by chance
USUAL_SENSITIVITY, MOST_TIGHTENING = 0.6, 5.0  # of the log of the time to that of the targets
HORIZON = 6.0  # in mean times, at first
LONGER, MOST_LENGTHENINGS = 1.5, 6
WAITING_SHARE = 0.25  # of the tolerance: what the horizon may cost


@dataclass(frozen=True)
class Best:
    """``fixed_time`` is the length of the shortest test of fixed length, if there is a deadline."""

    trial: Trial
    least_time: float
    accuracy: float
    looks: Looks
    is_smooth: bool
    fixed_time: float | None


def best_rule(
    hidden: Hidden, goal: Goal, guess: float, max_time: float | None, tolerance: float | None
) -> Best:
    """``guess`` is about the average time."""
    sensors, interval = len(goal.names), hidden.interval
    is_default, tolerance = tolerance is None, tolerance or TOLERANCE[sensors]
    deadline, fixed = math.inf, None
    if max_time is not None:
        deadline = interval * math.floor(max_time / interval + 1e-9) if interval else max_time
        fixed = fixed_time(hidden, goal, 2 * guess)
        if deadline < fixed * (1 - 1e-9):
            raise TooSoon(fixed)

    targets = goal.targets[goal.constrained]
    search = PriceSearch(goal, np.log(guess / len(targets) / targets / (1 - np.log(targets))))
    rough, waiting = _roughly(hidden, search, guess, deadline, tolerance)
    stopper = Stopper.affordable(hidden, replace(rough, density=LOOKS[sensors]))
    if is_default:
        # With loose targets or a close deadline, a margin on the errors costs more time.
        sensitivity = np.exp(search.logs) @ targets / rough.typical
        tolerance /= float(np.clip(sensitivity / USUAL_SENSITIVITY, 1, MOST_TIGHTENING))
    leeway = LEEWAY[stopper.is_smooth] * is_default
    level = stopper.refined(costs_of(goal, search.logs), tolerance, leeway)
    accuracy = max(float(level.accuracies.max()), LEAST_ACCURACY * tolerance)
    cost_error = max(level.cost_error, LEAST_COST_ERROR * tolerance * rough.typical) + waiting
    cost_error += stopper.gain_from_looking(level.costs, level.stopped.cost)
    grade, search.solved = level.grade, level.stopped
    del level  # its table is large
    solve = partial(stopper.solve, grade=grade)
    trial = search.meet(solve, stopper.is_smooth, accuracy, max(tolerance, accuracy) / 2)
    if trial is None:
        if fixed and deadline < 1.05 * fixed + interval:
            raise TooSoon(deadline + (interval or 0.01 * deadline))
        raise SolveError("no prices were found at which the joint rule meets its targets")
    if not stopper.is_smooth:
        trial = search.scatter(solve, trial, accuracy)
    if goal.weights.min() < LEAST_WEIGHT:  # the bound is for the weights as they were given
        given = replace(costs_of(goal, trial.logs), running=goal.weights)
        cost = stopper.sweeps(grade).cost(given, free_end=rough.horizon < deadline)
        search.bound = trial.bound - (trial.stopped.cost - cost)
    least = max(min(search.bound, trial.time) - cost_error, interval)
    return Best(trial, least, accuracy, stopper.looks, stopper.is_smooth, fixed)


class TooSoon(InputError):
    """No test meets the targets by the deadline, and one does by the ``least``."""

    def __init__(self, least: float) -> None:
        scale = 10.0 ** (4 - math.floor(math.log10(least)))
        self.least = math.ceil(least * scale - 1e-6) / scale
        super().__init__(
            f"no test can meet the targets in that time; the least max_time is {self.least:g}"
        )


def _roughly(
    hidden: Hidden, search: PriceSearch, guess: float, deadline: float, tolerance: float
) -> tuple[Looks, float]:
    """Bring the prices close with few looks, and find a horizon past which little is gained.

    Returns those looks, and that gain.
    """
    interval, typical, span = hidden.interval, min(guess, deadline), HORIZON
    for _ in range(MOST_LENGTHENINGS):
        horizon = span * typical
        horizon = interval * math.ceil(horizon / interval) if interval else horizon
        looks = Looks(interval, min(horizon, deadline), typical, ROUGH_LOOKS)
        stopper = Stopper(hidden, looks)
        smooth = stopper.is_smooth
        trial = search.meet(partial(stopper.solve, grade=-1), smooth, 0, ROUGH_SLACK[smooth])
        if trial is not None:
            typical = trial.time
        waiting = 0.0
        if horizon < deadline:
            waiting = stopper.gain_from_waiting(costs_of(search.goal, search.logs))
        if waiting < WAITING_SHARE * tolerance * typical:
            break
        span = LONGER * max(horizon / typical, HORIZON / LONGER)
    return replace(looks, typical=typical), waiting
