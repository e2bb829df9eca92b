"""A sequential test, applied to observations."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pide.detection.pair import Pair
from pide.errors import InputError
from pide.numerics import Array
from pide.results import Result
from pide.solver import TIE


@dataclass(frozen=True, repr=False)
class Applied(Result):
    """The ``decision``, 0 or 1, after ``length`` observations; None if they ran out first.

    ``llr`` is the log-likelihood ratio then, and ``path`` has it after each observation used.
    """

    decision: int | None
    length: int
    llr: float
    path: Array = field(repr=False, compare=False)

    def __repr__(self) -> str:
        outcome = "Undecided" if self.decision is None else f"Decides h{self.decision}"
        return f"{outcome} after {self.length:,} observation(s), at a log ratio of {self.llr:.6g}."


def applied(pair: Pair, observations: Any, bounds: Array, lengths: Array | None = None) -> Applied:
    """With ``lengths`` it may stop only at those, and has bounds[look, lower or upper]."""
    try:
        x = np.atleast_1d(np.asarray(observations, float))
    except (TypeError, ValueError):
        raise InputError("the observations must be numbers") from None
    if x.ndim != 1:
        raise InputError(f"the observations must be one sequence, but their shape is {x.shape}")
    with np.errstate(invalid="ignore"):
        path = (pair.laws[1].log_density(x) - pair.laws[0].log_density(x)).cumsum()
    lengths = np.arange(1, len(x) + 1) if lengths is None else lengths[lengths <= len(x)]
    ratios, (lower, upper) = path[lengths - 1], bounds[: len(lengths)].T
    above = ratios >= upper - TIE
    stops = np.flatnonzero(above | (ratios <= lower + TIE))
    length = int(lengths[stops[0]]) if len(stops) else len(x)
    for place in np.flatnonzero(np.isnan(path[:length]))[:1]:
        raise InputError(f"neither hypothesis allows observation {place + 1}, {x[place]:g}")
    decision = int(above[stops[0]]) if len(stops) else None
    return Applied(decision, length, float(path[length - 1]) if length else 0.0, path[:length])
