"""The error of a solution with any data: its change from the same at a lower degree."""

from copy import copy
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from pide.numerics import Array
from pide.solver.refinement import causes
from pide.solver.refinement.level import Batch, Index, Level, Tiling
from pide.solver.refinement.probes import into_layers
from pide.solver.refinement.system import Kept, System, sizes

if TYPE_CHECKING:
    from dolfinx.fem import Function

ROUNDING = 1e-11
UNRESOLVED = 0.03  # a relative change between two degrees that leaves no digit
LAYER_SHARE = 0.1  # of the largest value, down to which probes follow a solution into a layer

# Refinement gives up early by these, which bear only on how soon a failure is reported.
BLIND_ROUNDS = 8  # with no digit right
TREND_ROUNDS, SLOWEST_RATE = 4, -0.3  # of the error in the unknowns, on a log scale
TREND_FROM, TREND_ROOM = 1 / 20, 3.0  # of the most unknowns; on the error that the trend foresees


class TwoDegrees(Level):
    """A batch of one problem, solved by a ``system``.

    Errors are relative to the value at each start, or else to the largest; or to ``scale``.
    """

    def __init__(
        self,
        batch: Batch,
        system: System,
        scale: float | None = None,
        coarser: "TwoDegrees | None" = None,
    ) -> None:
        self.batch, self.system, self.method = batch, system, system.name
        self.iterations, self._unknowns = system.iterations, system.unknowns
        self._scale, self._safety = batch.slope.scale if batch.slope else scale, system.safety
        self._probes: Array = coarser._probes if coarser else batch.problem.probes
        self._truncation, self._cause = causes.cut_short(batch.problem, system.unresolved)
        coarse = system.coarser()
        self._fine: Kept | System = system
        self._coarse: Kept | System = coarse
        change, self._noise, self._shares = self._estimate(coarse)
        error = system.safety * change + ROUNDING + self._truncation + self._noise
        self.errors = np.full((1,) * (1 + batch.problem.dimension), error)
        self._history: list[tuple[int, float]] = [
            *(coarser._history if coarser else ()),
            (system.unknowns, error),
        ]
        self.values = np.reshape(self.at((), batch.problem.watched[:, :1]), self.errors.shape)

    @property
    def unknowns(self) -> int:
        return self._unknowns

    def refined(self, tolerances: Array) -> Self | None:
        finer = None
        if self._truncation <= self.batch.tolerance and not self._is_hopeless():
            finer = self.system.refined(self._shares)
        if finer is not None:
            return type(self)(self.batch, finer, self._scale, self)
        causes.refuse_trap(self.batch.problem)
        return None

    def cause(self) -> str:
        if self._truncation >= self.batch.tolerance / 2:
            return self._cause
        if self._noise > self.batch.tolerance / 2:
            return "rounding swamps the solution, as it does if exits are very rare"
        return causes.too_fine(self.batch.problem, self.unknowns)

    def kept(self) -> "TwoDegrees":
        kept: Any = copy(self)
        kept._fine, kept._coarse = kept._fine.kept(), kept._coarse.kept()
        del kept.system, kept._shares
        return kept

    def at(self, index: Index, points: Array) -> Array:
        if self.batch.slope:
            return self.batch.slope.of(self._fine.at, points)
        return self._completed(self._fine.at(points))

    def error_at(self, index: Index, points: Array) -> Array:
        change, noise = self._change_at(points)
        return self._safety * abs(change) + noise

    def function(self, index: Index, whole: bool) -> "Function | Tiling":
        found = self._fine.function(whole)  # type: ignore[union-attr]
        if not isinstance(found, Tiling):
            found.x.array[:] = self._completed(found.x.array)
        return found

    def _completed(self, values: Array) -> Array:
        """With the offset, and with no overshoot of what u can be."""
        return (values + self.batch.problem.offset).clip(*self.batch.problem.limits)

    def _estimate(self, coarse: System) -> tuple[float, float, Any]:
        """The relative change from ``coarse``, the noise, and each cell's share in the change."""
        system, problem = self.system, self.batch.problem
        points, units, changes, noise = self._changes()
        is_drowned = noise > system.tolerance
        if not self._scale and (is_drowned or abs(changes).max() > UNRESOLVED):
            # The probes may see only the rounding in a solution that lives along the boundary.
            share = system.floor if problem.starts.size and not is_drowned else LAYER_SHARE
            self._probes = into_layers(problem, self._probes, system.at, share)
            points, units, changes, noise = self._changes()
        change = float(abs(changes).max())
        if not self.batch.adapt:
            return change, noise, None
        # One adjoint serves all points, with the most weight on the worst.
        weights = np.where(changes < 0, -1, 1) * (changes**2 + 1e-300)
        weights = weights / abs(weights).sum() / units
        if self.batch.slope:
            points, stencil = self.batch.slope.stencil(points)
            weights = (weights[:, None] * stencil).ravel()
        shares, spread = system.shares(coarse, points, weights)
        # The cells' parts may cancel by chance, so they are also added in squares.
        return max(change, spread), noise, shares

    def _changes(self) -> tuple[Array, Array | float, Array, float]:
        """The watched points, their units, and in those the change and the noise."""
        system, starts = self.system, self.batch.problem.starts
        points = starts if starts.size else self._probes
        units = self._scale or sizes(system, self._probes)
        changes, noise = self._change_at(points)
        return points, units, changes / units, float((noise / units).max())

    def _change_at(self, points: Array) -> tuple[Array, Array]:
        """The change from the lower degree, and the noise."""
        fine, coarse = (self.batch.read(own.at, points) for own in (self._fine, self._coarse))
        length = self.batch.slope.length if self.batch.slope else 1.0
        return fine - coarse, self._fine.noise(points) / length

    def _is_hopeless(self) -> bool:
        """Whether the errors so far fall much too slowly to reach the tolerance."""
        unknowns, errors = np.array(self._history).T
        if len(errors) >= BLIND_ROUNDS and errors[-BLIND_ROUNDS:].min() > 0.5:
            return True
        room = self.system.most_unknowns / unknowns[-1]
        if len(errors) < TREND_ROUNDS or room > 1 / TREND_FROM:
            return False
        rate = np.polyfit(np.log(unknowns[-TREND_ROUNDS:]), np.log(errors[-TREND_ROUNDS:]), 1)[0]
        return bool(
            errors[-1] * room ** min(rate, SLOWEST_RATE) > TREND_ROOM * self.batch.tolerance
        )
