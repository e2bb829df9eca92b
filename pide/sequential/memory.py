"""What earlier rows say of the next one, and how it is taken out before a row is weighed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from pide.errors import InputError, require_finite, require_nonnegative, require_positive

MOST_LAG = 10_000
SCORES = tuple(k / 2 for k in range(-7, 8))  # the normal scores that `Memory.scores` stand for


@dataclass(frozen=True, kw_only=True)
class Memory:
    """A filter that turns a sensor's increments into residuals that are nearly independent.

    An increment's deviation is its distance from ``mean`` + ``trend`` × the rows so far. Its
    forecast is a weighted sum of the deviations that lie ``lags`` rows back, and of their
    exponential averages over ``windows`` rows. The surprise is the deviation less the forecast.

    With ``volatility`` = [base, reaction, decay], the surprise's variance, in units of
    ``spread``², moves on to base + reaction × surprise² + decay × variance. The residual is
    ``mean`` + surprise / √variance, with that root held below ``ceiling``.

    ``scores`` are the residuals that stand for −3.5, −3, …, 3.5. With them the hypotheses are
    about these normal scores, and not in the data's units.
    """

    mean: float
    trend: float = 0.0
    lags: Sequence[int] = ()
    lag_weights: Sequence[float] = ()
    windows: Sequence[float] = ()
    window_weights: Sequence[float] = ()
    spread: float = 1.0
    volatility: Sequence[float] = ()
    ceiling: float = math.inf
    scores: Sequence[float] = ()

    def __post_init__(self) -> None:
        for key in ("lags", "lag_weights", "windows", "window_weights", "volatility", "scores"):
            object.__setattr__(self, key, tuple(getattr(self, key)))
            for value in getattr(self, key):
                require_finite(**{key: value})
        require_finite(mean=self.mean, trend=self.trend)
        require_positive(spread=self.spread, ceiling=min(self.ceiling, 1.0))
        self._check_forecast()
        if self.volatility:
            if len(self.volatility) != 3:
                raise InputError("volatility must be [base, reaction, decay]")
            base, reaction, decay = self.volatility
            require_positive(base=base)
            require_nonnegative(reaction=reaction, decay=decay)
            if decay >= 1:
                raise InputError(f"volatility: decay must be below 1, not {decay:g}")
        if self.scores and len(self.scores) != len(SCORES):
            raise InputError(f"scores must hold {len(SCORES)} numbers, not {len(self.scores)}")
        if any(low >= high for low, high in pairwise(self.scores)):
            raise InputError("scores must increase")

    @property
    def persistence(self) -> float:
        """The share of a lasting shift that the forecast takes up in the end."""
        return math.fsum([*self.lag_weights, *self.window_weights])

    def _check_forecast(self) -> None:
        for key in ("lag", "window"):
            depths = getattr(self, f"{key}s")
            if len(depths) != len(getattr(self, f"{key}_weights")):
                raise InputError(f"{key}_weights must hold one number for each of the {key}s")
            if not all(1 <= depth <= MOST_LAG for depth in depths):
                raise InputError(f"{key}s must lie between 1 and {MOST_LAG:,}")
        if any(lag != int(lag) for lag in self.lags):
            raise InputError("lags must be whole numbers")
