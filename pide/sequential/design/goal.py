"""What a design is asked for: its targets, its weights and the bounds that it may move."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from scipy.special import rel_entr

from pide.errors import InputError, SolveError
from pide.numerics import Array
from pide.sequential.model import BOUND_NAMES, MAX_BOUND, MIN_BOUND
from pide.solver import TINY

OUTWARD = np.array([-1.0, 1.0])
WIDTH_PENALTY = 1e-6  # on the log of the time, for each unit of width: ties go to the narrowest
LEAST_SHARE = 5e-6  # of a target; widening a bound that uses less gains nothing
LEAST_ERROR = 1e-6 * TINY  # keeps the log of an error finite


class NoOptimum(SolveError):
    """The search with gradients did not settle."""


class Goal:
    """Make the mean of the worlds' times least, by ``weights``, with errors up to ``targets``.

    Arrays by world are flat, and a world with no target has the target 1. Bounds are
    [sensor, side], and ``pins`` is NaN where a bound is free. ``exact`` targets are equalities.
    """

    def __init__(
        self,
        names: Sequence[str],
        targets: Array,
        sampled: bool,
        weights: Array | None = None,
        pins: Array | None = None,
        exact: bool = False,
    ) -> None:
        self.names = names
        self.sampled = sampled
        self.exact = exact
        self.targets = targets
        self.constrained = targets < 1
        weights = np.ones(len(targets)) if weights is None else weights
        self.weights = weights / weights.sum()
        self.pins = np.full((len(names), 2), np.nan) if pins is None else pins
        self.free = np.isnan(self.pins)
        self.pinned = not self.free.all()
        self._refuse_degenerate()

    @property
    def may_be_missed(self) -> bool:
        """Whether wider bounds may still not meet the targets."""
        return self.exact or self.pinned

    def average(self, times: Array) -> float:
        return float(self.weights @ times.ravel())

    def excess(self, errors: Array) -> Array:
        """log(error / target) in each world that has a target."""
        return np.log((errors.ravel().clip(0) + LEAST_ERROR) / self.targets)[self.constrained]

    def values(self, times: Array, errors: Array) -> Array:
        """The log of the average time, and then the excesses."""
        return np.append(np.log(self.average(times)), self.excess(errors))

    def limits(self) -> tuple[Array, Array]:
        """The least and the greatest value of each bound."""
        reach = np.full_like(self.pins, MAX_BOUND)
        if not self.exact:
            # A bound at b is wrongly crossed with a chance below e^−|b|.
            reach = np.minimum(reach, -np.log(LEAST_SHARE * self._tightest()[:, ::-1]))
        low = np.tile(-reach[:, :1], 2)
        high = np.tile(reach[:, 1:], 2)
        if not self.sampled:
            high[:, 0] = -MIN_BOUND
            low[:, 1] = MIN_BOUND
        high[:, 0] = np.fmin(high[:, 0], self.pins[:, 1])
        low[:, 1] = np.fmax(low[:, 1], self.pins[:, 0])
        return np.where(self.free, low, self.pins), np.where(self.free, high, self.pins)

    def wald_bounds(self, shares: Array | None = None) -> Array:
        """Wald's thresholds when each sensor may use its share of every target; even by default."""
        if shares is None:
            shares = np.full(len(self.names), 1 / len(self.names))
        log_correct = np.log1p(-self._tightest().T.clip(0, 0.9))
        alpha, beta = np.minimum(-np.expm1(shares * log_correct), 0.49)
        return np.log([beta / (1 - alpha), (1 - beta) / alpha]).T

    def information_time(self, information: Array) -> float:
        """Wald's lower bound on the average time, given information[sensor, hypothesis] rates."""
        own = self._tightest()
        other = np.minimum(own[:, ::-1], 1 - own)
        needed = rel_entr(own, 1 - other) + rel_entr(1 - own, other)
        return self.average(reduce(np.maximum.outer, needed / information))

    def unreachable(self) -> InputError:
        if self.exact:
            return InputError(
                "no rectangle meets these targets exactly; leave out exact, "
                "or pin one bound and give three targets"
            )
        if self.pinned:
            named = zip(BOUND_NAMES, self.pins.ravel(), strict=False)
            pins = ", ".join(f"{name} = {pin:g}" for name, pin in named if not np.isnan(pin))
            return InputError(f"the targets cannot be met with the pinned bounds ({pins})")
        return InputError(f"the targets cannot be met with bounds inside ±{MAX_BOUND:g}")

    def _tightest(self) -> Array:
        """[sensor, hypothesis]: the smallest target among the worlds with that hypothesis."""
        targets = self.targets.reshape((2,) * len(self.names))
        by_sensor = (np.moveaxis(targets, k, 0).reshape(2, -1) for k in range(targets.ndim))
        return np.array([own.min(axis=1) for own in by_sensor])

    def _refuse_degenerate(self) -> None:
        # Hypothesis 0 is protected by the upper bound, and hypothesis 1 by the lower.
        uncovered = np.argwhere((self._tightest() == 1) & self.free[:, ::-1])
        if len(uncovered):
            k, i = uncovered[0]
            raise InputError(
                f"no target covers hypothesis {i} of {self.names[k]}, so its "
                f"{'lower' if i else 'upper'} bound would run to 0; "
                f"add a target, or pin {BOUND_NAMES[2 * k + 1 - i]}"
            )
        if (1 - self.targets).sum() <= 1 + 1e-12 and not self.pinned:
            raise InputError(
                "the targets are so loose that no observation is needed: a guess meets them"
            )
