"""The best sequential test that ends by a largest sample."""

from pide.detection.step import Step
from pide.detection.walk import walk
from pide.errors import InputError
from pide.numerics import Array
from pide.numerics.threads import one_thread
from pide.sequential.design.goal import Goal
from pide.sequential.joint.odds import of_independent
from pide.sequential.joint.prices import smallest_chance
from pide.sequential.joint.search import Best, TooSoon, best_rule
from pide.solver import checked_tolerance


def truncated(
    step: Step, targets: Array, max_length: int, guess: float, tolerance: float | None
) -> Best:
    """``guess`` is about its mean length. A third law of the ``step`` is followed too."""
    if tolerance is not None:
        checked_tolerance(tolerance, "tensor")
    goal = Goal(["the test"], targets, sampled=True)
    hidden = of_independent(walk(step), smallest_chance(goal))
    try:
        with one_thread():
            return best_rule(hidden, goal, guess, max_length, tolerance)
    except TooSoon as error:
        raise InputError(
            f"no test of at most {max_length:,} observations meets these errors; "
            f"the least max_length is {error.least:.0f}"
        ) from None
