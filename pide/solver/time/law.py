"""The law of a time, from survival curves that are refined until they agree."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from pide.errors import InputError, SolveError
from pide.numerics import Array
from pide.numerics.threads import one_thread
from pide.solver.linalg.decay import Curve
from pide.solver.problem.clock import CONTINUOUS, Clock
from pide.solver.time.smoothing import smoothed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_LEVELS = 8
FIRST_SMOOTHED_LEVEL = 2
MAX_SMOOTHED = 50  # times at once
# A bracket is cut evenly, and closely around where a smooth curve would cross.
_SECTIONS = np.linspace(0, 1, 13)
_OFFSETS = np.outer([-1, 1], 30.0 ** -np.arange(1, 6)).ravel()


class ExitTime:
    """The law of a time τ with this ``mean``.

    Chances are good to the absolute ``tolerance``, and quantiles to the same relative one. A time
    that is a whole number of steps has a ``step``.
    """

    def __init__(
        self,
        curves: Callable[[int], Curve | None],
        mean: float,
        tolerance: float,
        clock: Clock = CONTINUOUS,
    ) -> None:
        self._make, self.mean, self.tolerance, self._clock = curves, mean, tolerance, clock
        self._curves: dict[int, Curve | None] = {}

    @property
    def step(self) -> float:
        return self._clock.interval

    def survival(self, t: ArrayLike, tolerance: float | None = None) -> Array:
        """P(τ > t)."""
        times = np.asarray(t, float)
        if np.isnan(times).any():
            raise InputError("a time must be a number, not NaN")
        flat = times.ravel().clip(0, 1e6 * self.mean)

        def without_waves(curve: Curve, _: Array, chosen: Array) -> Array:
            return smoothed(curve, flat[chosen])[0]

        found = self._settled(lambda curve: curve(flat), without_waves, tolerance, relative=False)
        return found.clip(0, 1).reshape(times.shape)[()]

    def cdf(self, t: ArrayLike, tolerance: float | None = None) -> Array:
        """P(τ ≤ t)."""
        return 1 - self.survival(t, tolerance)

    def quantile(self, p: ArrayLike, tolerance: float | None = None) -> Array:
        """The least t with P(τ ≤ t) ≥ p."""
        chances, least = np.asarray(p, float), min(10 * self.tolerance, 0.01)
        for wrong in chances[~((least <= chances) & (chances <= 1 - least))]:
            raise InputError(
                f"at a tolerance of {self.tolerance:g}, a quantile's level must lie "
                f"from {least:g} to {1 - least:.10g}, not {wrong:g}"
            )
        levels = 1 - chances.ravel()

        def without_waves(curve: Curve, times: Array, chosen: Array) -> Array:
            values, slopes = smoothed(curve, times[chosen])
            return times[chosen] + (values - levels[chosen]) / (abs(slopes) + 1e-300)

        found = self._settled(
            lambda curve: self._crossing(curve, levels), without_waves, tolerance, relative=True
        )
        return found.reshape(chances.shape)[()]

    def sketch(self, t: Array) -> Array:
        """P(τ > t) for a picture: from the finest curve so far, with no check of its error."""
        with one_thread():
            curves = [self._curve(level) for level in range(max(len(self._curves), 2))]
            return [curve for curve in curves if curve][-1](t).clip(0, 1)

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw P(τ > t), and save the figure if given a ``path``."""
        from pide.plots.times import plot_time

        return plot_time(self, path)

    def __repr__(self) -> str:
        return f"ExitTime(mean={self.mean:.10g}, tolerance={self.tolerance:g})"

    def _settled(
        self,
        read: Callable[[Curve], Array],
        without_waves: Callable[[Curve, Array, Array], Array],
        tolerance: float | None,
        relative: bool,
    ) -> Array:
        """What two levels agree on. Values that they do not agree on are also read smoothed."""
        tolerance, before, error = tolerance or self.tolerance, None, np.inf
        with one_thread():
            for level in range(MAX_LEVELS):
                if (curve := self._curve(level)) is None:
                    break
                values = read(curve)
                if before is not None:
                    found, errors = values.copy(), abs(values - before[1])
                    sizes = values + 1e-300 if relative else np.ones_like(values)
                    rest = np.flatnonzero(~(errors <= tolerance * sizes))
                    may_smooth = level >= FIRST_SMOOTHED_LEVEL and not self.step
                    if may_smooth and 0 < len(rest) <= MAX_SMOOTHED:
                        fits = without_waves(*before, rest), without_waves(curve, values, rest)
                        found[rest], errors[rest] = _closest(np.vstack(fits))
                    if (error := (errors / sizes).max(initial=0)) <= tolerance:
                        return found
                before = curve, values
        raise SolveError(
            f"the law of the time cannot be found to {tolerance:g} there "
            f"(the estimated error is {error:.1e}); try a larger tolerance"
        )

    def _curve(self, level: int) -> Curve | None:
        if level not in self._curves:
            self._curves[level] = (made := self._make(level)) and self._from_one(made)
        return self._curves[level]

    def _from_one(self, curve: Curve) -> Curve:
        """The earliest times are the hardest, but a curve that is still 1 was 1 before."""
        times = self.mean * np.geomspace(1, 1e-9, 300)
        at_one = abs(curve(times) - 1) < self.tolerance / 3
        early = times[:-2][at_one[:-2] & at_one[1:-1] & at_one[2:]].max(initial=0)
        return lambda t: np.where(t <= early, 1.0, curve(t))

    def _crossing(self, curve: Curve, levels: Array) -> Array:
        """The first time at which the curve is at or below each level. Markov bounds it."""
        lower, upper, rows = 0 * levels, 1.01 * self.mean / levels, np.arange(len(levels))
        guess = np.full_like(levels, 0.5)  # as a fraction of the bracket
        while ((upper - lower) > 1e-3 * self.tolerance * upper + 1e-13 * self.mean).any():
            near = (guess[:, None] + _OFFSETS).clip(0, 1)
            fractions = np.sort(np.hstack([near, np.tile(_SECTIONS, (len(rows), 1))]))
            times = lower[:, None] + (upper - lower)[:, None] * fractions
            above = curve(times.ravel()).reshape(times.shape) - levels[:, None]
            crossed = (above <= 0) & (fractions > 0)
            crossed[:, -1] = True
            first = crossed.argmax(axis=1)
            lower, upper = times[rows, first - 1], times[rows, first]
            before, after = abs(above[rows, first - 1]), abs(above[rows, first])
            guess = before / (before + after + 1e-300)
        return self._clock.rounded(upper)


def _closest(fits: Array) -> tuple[Array, Array]:
    """From fits[fit, window, time], the last in the window of least spread, and that spread."""
    spreads = np.ptp(fits, axis=0)
    best = spreads.argmin(axis=0), np.arange(fits.shape[-1])
    return fits[-1][best], spreads[best]
