"""The price of each world's error at which the cheapest rule meets the targets.

With weights π and prices λ, a rule costs Σ π·time + Σ λ·error. The least cost, less Σ λ·target, is
at most the average time of any rule that meets the targets, and equals it at the best prices.
A world whose error is free is never decided, so every target binds, and Newton's method applies.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pide.numerics import Array
from pide.sequential.design.goal import LEAST_ERROR, Goal
from pide.solver import Costs, Stopped

LEAST_WEIGHT = 1e-4
LONGEST_STEP = 1.5  # in the log of a price
DIFFERENCE, DIFFERENCE_IN_STEPS = 0.05, 0.25
RIDGE = 1e-4  # keeps a step finite where the errors hardly depend on the prices
PATIENCE = 5  # trials, after which each one aims further below the targets
MOST_TRIALS = 30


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
    """Newton's method on the logs of the errors, whose Jacobian is kept from grid to grid."""

    def __init__(self, goal: Goal, logs: Array) -> None:
        self.goal, self.logs = goal, logs
        # At first each error is taken to be inversely proportional to its own price.
        self.jacobian: Array | None = -np.eye(len(logs))
        self.solved: Stopped | None = None  # the rule at these logs, if the caller has it
        self.bound = 0.0  # the best from the latest search

    def meet(
        self, solve: Callable[[Costs], Stopped], smooth: bool, margin: float, slack: float
    ) -> Trial | None:
        """The fastest rule found whose errors are a relative ``margin`` below their targets.

        It ends when they are within a further ``slack``.
        """

        def tried(logs: Array) -> Trial:
            return Trial(self.goal, logs, solve(costs_of(self.goal, logs)))

        trial = Trial(self.goal, self.logs, self.solved) if self.solved else tried(self.logs)
        self.solved = None
        best, aim, stalls, self.bound = None, margin + slack / 2, 0, 0.0
        for count in range(MOST_TRIALS):
            self.logs, self.bound = trial.logs, max(self.bound, trial.bound)
            if trial.excess.max() <= -margin:
                best = trial if best is None or trial.time < best.time else best
                if trial.excess.min() >= -margin - slack or trial.stops_at_once:
                    break
            elif stalls >= PATIENCE or (count >= PATIENCE and not smooth):
                aim += max(trial.excess.max() + margin, slack) / 2
            if best is not None and stalls >= PATIENCE:
                break
            if self.jacobian is None:
                self.jacobian = _differences(tried, trial, smooth)
            step = _step(self.jacobian, trial.excess + aim)
            before = trial.excess
            del trial  # its table is large
            trial = tried(self.logs + step)
            closer = np.linalg.norm(trial.excess + aim) / np.linalg.norm(before + aim)
            is_long = abs(step).max() > DIFFERENCE_IN_STEPS
            stalls += closer > 0.7 and (count >= 2 * PATIENCE or not is_long)
            if is_long and closer > 0.5:
                self.jacobian = None
            elif is_long or (smooth and abs(step).max() > slack):  # Broyden's update
                missed = trial.excess - before - self.jacobian @ step
                self.jacobian = self.jacobian + np.outer(missed, step) / (step @ step)
        if best is not None:
            self.logs = best.logs
        return best


def _differences(tried: Callable[[Array], Trial], trial: Trial, smooth: bool) -> Array:
    size = DIFFERENCE if smooth else DIFFERENCE_IN_STEPS
    steps = size * np.eye(len(trial.logs))
    jacobian = np.array([tried(trial.logs + step).excess - trial.excess for step in steps]).T / size
    # An error that is flat here still falls as its price rises.
    flat = jacobian.diagonal() > -RIDGE
    return jacobian - np.diag(flat * (jacobian.diagonal() + 0.5))


def _step(jacobian: Array, residual: Array) -> Array:
    step = -np.linalg.lstsq(jacobian - RIDGE * np.eye(len(jacobian)), residual)[0]
    # The prices' common factor may be far off where their ratios are not, so each is limited alone.
    common = step.mean()
    if abs(common) > LONGEST_STEP:
        kept = np.sign(common) * LONGEST_STEP
        centred = np.eye(len(step)) - 1 / len(step)
        rest = residual + kept * jacobian.sum(axis=1)
        step = kept - np.linalg.lstsq(centred @ jacobian @ centred, centred @ rest, 1e-9)[0]
        common = kept
    ratios = step - common
    return common + ratios * min(1, LONGEST_STEP / (abs(ratios).max() + LEAST_ERROR))
