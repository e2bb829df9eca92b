"""The refinement loop."""

import numpy as np

from pide.errors import SolveError
from pide.numerics import Array
from pide.solver.refinement.choice import MAX_TOLERANCE
from pide.solver.refinement.level import Refinable

MAX_ROUNDS = 40


def refine[L: Refinable](level: L, tolerances: Array | None = None) -> L:
    """The first level that meets the ``tolerances``, which by default are its batch's."""
    wanted = level.batch.tolerances if tolerances is None else tolerances
    for _ in range(MAX_ROUNDS):
        allowed = wanted + level.batch.leeway if level.is_large else wanted
        if not level.batch.adapt or level.meets(allowed):
            return level
        finer = level.refined(allowed)
        if finer is None:
            break
        level = finer
    raise _failure(level, allowed)


def _failure(level: Refinable, allowed: Array) -> SolveError:
    """In terms of the tolerance that the user asked for, of which this batch may have a part."""
    asked = (level.batch.whole or level.batch).tolerance
    error = asked * np.max(level.accuracies / allowed)
    message = (
        f"the {level.method} solver cannot reach a tolerance of {asked:g} on this problem "
        f"(the estimated error is {error:.1e})"
    )
    cause = level.cause()
    if cause:
        message += f": {cause}"
    if error < MAX_TOLERANCE:
        message += "; try a larger tolerance"
    return SolveError(message)
