"""What a model keeps of its calm period."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pide.errors import InputError, require_finite, require_nonnegative, require_positive


@dataclass(frozen=True, kw_only=True)
class Calm:
    """The calm period's ``rows`` residuals, as ``values`` with their ``shares``.

    A design of a sensor that has this holds on data like these, and allows for their being few.
    ``wander`` is the spread of slow shifts that the forecast does not follow, in normal scores.
    ``persistence_error`` is the standard error of the sum of the forecast's weights.
    ``volatility`` is as in `Memory`, but follows large surprises too, as the data themselves do,
    and never passes ``ceiling``.
    """

    rows: int
    values: Sequence[float]
    shares: Sequence[float]
    wander: float = 0.0
    persistence_error: float = 0.0
    volatility: Sequence[float] = ()
    ceiling: float = 1.0

    def __post_init__(self) -> None:
        for key in ("values", "shares", "volatility"):
            object.__setattr__(self, key, tuple(getattr(self, key)))
            for value in getattr(self, key):
                require_finite(**{key: value})
        require_positive(rows=self.rows, ceiling=self.ceiling)
        require_nonnegative(wander=self.wander, persistence_error=self.persistence_error)
        if len(self.values) != len(self.shares) or len(self.values) < 2:
            raise InputError("shares must hold one number for each of two or more values")
        require_positive(shares=min(self.shares))
        if not math.isclose(sum(self.shares), 1, abs_tol=0.01):
            raise InputError(f"shares must add up to 1, not {sum(self.shares):g}")
        if len(self.volatility) not in (0, 3) or min(self.volatility, default=0) < 0:
            raise InputError("volatility must be [base, reaction, decay], none of them below 0")
