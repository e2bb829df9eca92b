"""The exits of one or two axes, each of which stops when it leaves its own interval.

They come from ordinary problems on subsets of the axes, by any method. On axis k alone,

    Lₖ tₖ = −1,  tₖ = 0 outside                  (the mean time)
    Lₖ φₖ = 0,   φₖ = 1 beyond the watched end   (the chance of leaving there)

and on the rectangle,

    L v = −1,    v = 0 outside                   (the mean time until the first exit)
    L b = 0,     b = φ₁φ₂ outside                (the chance that both leave there)

The last exit then has the mean time t₁ + t₂ − v, and either watched exit the chance φ₁ + φ₂ − b.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from pide.numerics import Array
from pide.numerics.threads import one_thread
from pide.solver.methods import method_for, settled, solved
from pide.solver.problem.exterior import Both
from pide.solver.problem.operator import Operator
from pide.solver.problem.problem import Problem, mean_time_problem
from pide.solver.refinement.choice import Solver
from pide.solver.refinement.level import (
    CHANCE,
    TIME,
    TINY,
    Batch,
    Index,
    Level,
    alone_batch,
    greatest_shares,
)

ALONE_SHARE = 0.6  # of a pair's tolerance, for its two axes alone
LOOSEST = 0.1  # the tolerance of an axis that has next to no part in the results


@dataclass(frozen=True)
class Tolerances:
    """Relative, on the mean time and the chance. ``time_at_worst`` serves on large meshes."""

    time: float
    chance: float
    time_at_worst: float

    @classmethod
    def all(cls, tolerance: float) -> "Tolerances":
        return cls(tolerance, tolerance, tolerance)


@dataclass(frozen=True)
class Exits:
    """Exit chances and mean times. The joint ones have an index for each axis's variant."""

    chances: tuple[Array, ...]  # of leaving by the watched end
    times: tuple[Array, ...]
    covariance: Array | float  # of the two axes' leaving by the watched ends
    first: Array | float  # the mean time until the first of two has left

    @property
    def both(self) -> Array:
        """The chance that both leave by their watched ends."""
        joint = np.multiply.outer(*self.chances) + self.covariance
        return np.clip(joint, 0, np.minimum.outer(*self.chances).clip(0))

    @property
    def either(self) -> Array:
        """The chance that at least one leaves by its watched end."""
        if len(self.chances) == 1:
            return self.chances[0]
        return np.add.outer(*self.chances) - np.multiply.outer(*self.chances) - self.covariance

    @property
    def last(self) -> Array:
        """The mean time until every axis has left."""
        return reduce(np.add.outer, self.times) - self.first


@dataclass(frozen=True)
class SolvedExits(Exits):
    """Exits from the origin, with the levels that they were read from."""

    problem: Problem  # of the mean time until the first exit
    time_accuracy: float  # the estimated relative error of ``last``
    chance_accuracy: float  # and of ``either``
    alone: tuple[Level, ...]
    joint: Level | None

    @property
    def bounds(self) -> Array:
        return self.problem.bounds

    @property
    def accuracy(self) -> float:
        return float(max(self.time_accuracy, self.chance_accuracy))

    @property
    def method(self) -> str:
        """The name of the method that found the joint terms, or one axis's exits."""
        return (self.joint or self.alone[0]).method

    def chance_at(self, axis: int, variant: int, x: Array) -> Array:
        """One axis's chance from any starting points."""
        return _chance_at(self.alone[axis], variant, x)

    def either_at(self, variants: Index, points: Array) -> Array:
        """``either`` from any starting points[axis, point]."""
        chances = list(map(_chance_at, self.alone, variants, points))
        if self.joint is None:
            return chances[0]
        both = chances[0] * chances[1]
        if len(self.problem.operator.couplings):
            inside = ((self.bounds[:, :1] < points) & (points < self.bounds[:, 1:])).all(axis=0)
            with one_thread():
                both[inside] = self.joint.at((CHANCE, *variants), points[:, inside])
        return chances[0] + chances[1] - both


def solve_exits(
    operator: Operator, bounds: Array, tolerances: Tolerances, solver: Solver = "tensor"
) -> SolvedExits:
    """From the origin, within bounds[axis, lower or upper]; or raise `SolveError`."""
    problem = mean_time_problem(operator, bounds)
    wanted = np.array([tolerances.time, tolerances.chance])
    with one_thread():
        if len(operator.axes) == 1:
            level = solved(alone_batch(problem, wanted), solver)
            times, chances = level.values
            time, chance = level.accuracies
            return SolvedExits(
                (chances,), (times,), 0.0, 0.0, problem, time, chance, (level,), None
            )
        leeway = np.array([tolerances.time_at_worst - tolerances.time, 0])
        return _of_a_pair(Batch((problem,), wanted, is_of_exits=True), leeway, solver)


def _of_a_pair(whole: Batch, leeway: Array, solver: Solver) -> SolvedExits:
    alone = _each_alone(whole, solver)
    times, chances = zip(*(level.values for level in alone), strict=True)
    independent = np.outer(*chances)
    totals = _added([level.values for level in alone])
    own_errors = _added([level.errors * level.batch.sizes(level.values) for level in alone])

    problems = [whole.problem]
    if len(whole.problem.operator.couplings):  # or else b is φ₁φ₂
        both = Both(tuple(partial(_chance_at, level) for level in alone))
        problems.append(replace(whole.problem, source=0.0, exterior=both))
    used = slice(len(problems))
    tolerances = whole.tolerances[used]
    batch = Batch(
        tuple(problems),
        tolerances,
        leeway[used],
        totals[used],
        is_of_exits=True,
        whole=whole,
        alone=alone,
    )
    method = method_for(batch, solver)
    joint = method.first(batch)

    values = np.array([joint.values[TIME], independent])
    values[used] = joint.values
    errors = own_errors / np.maximum(abs(totals - values), TINY)
    # A first level may be far out, but the axes alone have spent little more than their share.
    spent = np.minimum(errors.max(axis=(1, 2))[used], 1.1 * ALONE_SHARE * tolerances)
    joint = settled(method, joint, tolerances - spent)

    values[used] = joint.values
    errors = own_errors / np.maximum(abs(totals - values), TINY)
    errors[used] += joint.errors
    time, chance = errors.max(axis=(1, 2))
    covariance = values[CHANCE] - independent
    return SolvedExits(
        chances, times, covariance, values[TIME], whole.problem, time, chance, alone, joint
    )


def _each_alone(whole: Batch, solver: Solver) -> tuple[Level, ...]:
    """Both axes, each to the tolerance that its part in the pair's results asks for."""
    batches = [alone_batch(whole.problem.marginal(k), whole.tolerances, whole, k) for k in (0, 1)]
    methods = [method_for(batch, solver) for batch in batches]
    firsts = [method.first(batch) for method, batch in zip(methods, batches, strict=True)]
    shares = greatest_shares(firsts)
    allowed = ALONE_SHARE * whole.tolerances / shares.sum(axis=0)
    # A small share may spend what would be a small part of the other's allowance.
    tolerances = np.minimum(allowed * (0.9 + 0.1 / shares), LOOSEST)
    met = [level.meets(own) for level, own in zip(firsts, tolerances, strict=True)]
    if all(met):
        return tuple(firsts)
    if any(met):  # the other may spend all that this one has left
        done, other = met.index(True), met.index(False)
        left = ALONE_SHARE * whole.tolerances - shares[done] * firsts[done].accuracies
        tolerances[other] = np.clip(left / shares[other], tolerances[other], LOOSEST)
    return tuple(map(settled, methods, firsts, tolerances))


def _added(by_axis: Sequence[Array]) -> Array:
    """From two arrays [problem, variant] to their sum [problem, variant, variant]."""
    return by_axis[0][:, :, None] + by_axis[1][:, None, :]


def _chance_at(level: Level, variant: int, x: Array) -> Array:
    problem = level.batch.problem
    [process], [(lower, upper)] = problem.operator.axes, problem.bounds
    chances = 1.0 * ((x >= upper) == (process.growths[variant] > 0))
    inside = (lower < x) & (x < upper)
    chances[inside] = level.at((CHANCE, variant), x[None, inside])
    return chances
