"""The price of each world's error at which the cheapest rule meets the targets.

With weights π and prices λ, a rule costs Σ π·time + Σ λ·error. The least cost, less Σ λ·target, is
at most the average time of any rule that meets the targets, and equals it at the best prices.
A world whose error is free is never decided, so every target binds, and Newton's method applies.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, islice

import numpy as np

from pide.numerics import Array
from pide.sequential.design.goal import LEAST_ERROR, Goal
from pide.solver import Costs, Stopped

LEAST_WEIGHT = 1e-4
LONGEST_STEP = 1.5  # in the log of a price
DIFFERENCE = {True: 0.05, False: 0.2}  # by whether the errors are smooth in the prices
GOOD_PROGRESS = 0.7  # the share of the residual that a step may leave
SCATTERS, MOST_SCATTERED = (0.4, 0.15, 0.05), 150
SCATTER_WORK, LOOK_WORK = 5e6, 5e2  # in nodes
CLOSE = 1e-3  # to the bound
FLAT = 1e-4
NEARLY_SURE = 1 - 1e-9
_DAMPINGS = np.geomspace(1e-10, 1e10, 120)
PATIENCE = 5  # short steps with poor progress, after which each one aims further below the targets
MOST_TRIALS = 40


def time_prices(goal: Goal) -> Array:
    """Where time is free a rule would never stop, so it always costs a little."""
    return np.maximum(goal.weights, LEAST_WEIGHT)


def smallest_chance(goal: Goal) -> float:
    """About the least posterior chance of an error for which a rule would still wait."""
    prices = time_prices(goal)
    return float(goal.targets.min() * prices.min() / prices.mean())


def costs_of(goal: Goal, logs: Array) -> Costs:
    """``logs`` are those of the prices, in the worlds that have a target. Those are the options."""
    prices = np.zeros(len(goal.targets))
    prices[goal.constrained] = np.exp(logs)
    return Costs(time_prices(goal), (prices * (1 - np.eye(len(prices))))[goal.constrained])


@dataclass(frozen=True, eq=False)
class Trial:
    """The cheapest rule at the prices with these ``logs``."""

    goal: Goal
    logs: Array
    stopped: Stopped

    @cached_property
    def confusion(self) -> Array:
        """[case, decision]"""
        chances = np.zeros((len(self.stopped.chances), len(self.goal.targets)))
        chances[:, self.goal.constrained] = self.stopped.chances
        return chances

    @cached_property
    def errors(self) -> Array:
        worlds = len(self.goal.targets)
        return (self.confusion[:worlds] * (1 - np.eye(worlds))).sum(axis=1).clip(0, 1)

    @cached_property
    def excess(self) -> Array:
        return np.log((self.errors + LEAST_ERROR) / self.goal.targets)[self.goal.constrained]

    @cached_property
    def time(self) -> float:
        return self.goal.average(self.stopped.mean_times[: len(self.goal.targets)])

    @property
    def bound(self) -> float:
        """On the average time of any rule with these looks. None can stop before the first."""
        allowed = np.exp(self.logs) @ self.goal.targets[self.goal.constrained]
        return max(float(self.stopped.cost - allowed), float(self.stopped.policy.times[0]))

    @property
    def stops_at_once(self) -> bool:
        return self.time < self.stopped.policy.times[0] * (1 + 1e-6)


class PriceSearch:
    """Newton's method on the errors' log-odds, in a trust region.

    Its Jacobian takes Broyden's updates, and is kept from grid to grid.
    """

    def __init__(self, goal: Goal, logs: Array) -> None:
        self.goal, self.logs = goal, logs
        self.jacobian = -np.eye(len(logs))  # as if each error were inverse to its own price
        self.solved: Stopped | None = None  # the rule at these logs, if the caller has it
        self.bound = 0.0  # the best from the latest search

    def meet(
        self, solve: Callable[[Costs], Stopped], smooth: bool, margin: float, slack: float
    ) -> Trial | None:
        """The fastest rule found whose errors are a relative ``margin`` below their targets.

        It ends when they are within a further ``slack``, or when it makes no more progress.
        """
        best: Trial | None = None
        is_done, self.bound = False, 0.0

        def log_odds(logs: Array) -> Array:
            nonlocal best, is_done
            trial = Trial(self.goal, logs, self.solved or solve(costs_of(self.goal, logs)))
            self.solved, self.bound = None, max(self.bound, trial.bound)
            if trial.excess.max() <= -margin:
                best = trial if best is None or trial.time < best.time else best
                is_done |= trial.excess.min() >= -margin - slack or trial.stops_at_once
            return _log_odds(trial.errors[self.goal.constrained])

        targets, aim = self.goal.targets[self.goal.constrained], margin + slack / 2
        odds, radius, stalls, is_fresh = log_odds(self.logs), LONGEST_STEP, 0, False
        for _ in range(MOST_TRIALS):
            if is_done or (best is not None and stalls >= PATIENCE):
                break
            if stalls >= PATIENCE:
                aim += max((odds - _log_odds(targets)).max() + margin, slack) / 2
            wanted = _log_odds(targets * np.exp(-aim))
            step = _step(self.jacobian, odds - wanted, radius)
            found, length = log_odds(self.logs + step), float(abs(step).max())
            closer = np.linalg.norm(found - wanted) / np.linalg.norm(odds - wanted)
            is_short = length < DIFFERENCE[smooth]
            stalls += int(is_short and closer > GOOD_PROGRESS)
            if not is_short or (smooth and length > slack):
                missed = found - odds - self.jacobian @ step
                self.jacobian = self.jacobian + np.outer(missed, step) / (step @ step)
            if closer < 1 or (is_short and not smooth):  # among steps, a worse place may lead on
                self.logs, odds, is_fresh = self.logs + step, found, False
                radius = min(2 * radius, LONGEST_STEP)
            elif not is_short:
                radius = length / 2
            is_misled = closer > GOOD_PROGRESS and (smooth or not is_short)
            if is_misled and not is_fresh and not is_done and (stalls < 2 or not is_short):
                steps = DIFFERENCE[smooth] * np.eye(len(odds))
                changes = np.array([log_odds(self.logs + own) - odds for own in steps])
                self.jacobian, is_fresh = _falling(changes.T / DIFFERENCE[smooth]), True
        if best is not None:
            self.logs = best.logs
        return best

    def scatter(self, solve: Callable[[Costs], Stopped], best: Trial, margin: float) -> Trial:
        """Where errors move in steps, try random prices near the ``best``, as work allows."""
        policy, rng = best.stopped.policy, np.random.default_rng(0)
        count = int(SCATTER_WORK / (policy.table.size + LOOK_WORK * len(policy.times)))
        for size in islice(cycle(SCATTERS), min(count, MOST_SCATTERED)):
            if best.time < self.bound * (1 + CLOSE):
                break
            logs = best.logs + size * rng.standard_normal(len(best.logs))
            trial = Trial(self.goal, logs, solve(costs_of(self.goal, logs)))
            self.bound = max(self.bound, trial.bound)
            if trial.excess.max() <= -margin and trial.time < best.time:
                best = trial
        return best


def _log_odds(errors: Array) -> Array:
    return np.log(errors + LEAST_ERROR) - np.log1p(-errors.clip(max=NEARLY_SURE))


def _falling(jacobian: Array) -> Array:
    """An error that is flat here still falls as its price rises."""
    flat = jacobian.diagonal() > -FLAT
    return jacobian - np.diag(flat * (jacobian.diagonal() + 1))


def _step(jacobian: Array, residual: Array, radius: float) -> Array:
    """Levenberg and Marquardt's, with the least damping that keeps it within the radius."""
    left, values, right = np.linalg.svd(jacobian)
    steps = -(values / (values**2 + _DAMPINGS[:, None]) * (residual @ left)) @ right
    return steps[np.argmax(abs(steps).max(axis=1) <= radius)]
