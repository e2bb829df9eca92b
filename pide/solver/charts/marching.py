"""One chart whose steps cluster on a few sizes, as with counts, by following its law step by step.

Once the chance of an alarm in a step has settled, the law is the quasi-stationary one and the rest
of the run is geometric.
"""

import math
from collections.abc import Iterator

import numpy as np

from pide.errors import SolveError
from pide.numerics import Array
from pide.solver.charts import tuning
from pide.solver.charts.chart import CALM, CHANGED, LOG_ZERO, TOO_RARE, Scheme, log_rate, rarity
from pide.solver.charts.grid import lowest
from pide.solver.charts.movers import Cells, Law, Mover, Particles
from pide.solver.refinement.level import Refinable

_FIRST_STEPS = 16
_STAGE = 0.25  # of the steps so far, between two looks at the hazard
# Particles that merge keep the hazard quivering. From the first of these many mean delays on it is
# averaged, and at the second what still moves counts as an error.
_AVERAGED_FROM, _MOST_DELAYS = 8, 30
_QUIVER = 10  # times what is allowed a hazard that does settle


class MarchedRuns:
    """`Runs` with this many ``bins`` below the threshold. ``unsettled`` is a relative error."""

    def __init__(self, scheme: Scheme, tolerance: float, bins: int) -> None:
        self._scheme, self._allowed = scheme, tuning.SETTLED_SHARE * tolerance
        lower = lowest(scheme, tolerance) if scheme.summed else 0.0
        assert scheme.process.jumps is not None
        kind = Cells if scheme.summed or len(scheme.process.jumps.sizes) else Particles
        self._mover: Mover = kind(scheme, lower, scheme.threshold - scheme.process.tie, bins)
        self.work, self.unsettled = 0.0, 0.0
        changed = self._changed(self._mover.fresh)
        calm, settled = self._calm(_mean(changed))
        steady = self._changed(settled)
        self._runs = calm, changed, steady
        self.means = scheme.interval * np.array([_mean(own) for own in self._runs])
        self.rate = log_rate(calm[-1] / scheme.interval, scheme.interval)
        self.horizon = scheme.interval * max(map(len, self._runs))

    def log_survival(self, times: Array) -> Array:
        steps = np.rint(times / self._scheme.interval).astype(int)
        hazards = (np.pad(own, (0, steps.max(initial=0)), "edge") for own in self._runs)
        return np.array([_log_survival(own)[steps] for own in hazards])

    def _stages(self, law: Law, variant: int) -> Iterator[tuple[Array, Array, Law]]:
        """The hazards so far, those of the last stage, and the law after it.

        A hazard is the chance of an alarm in one step, given none before.
        """
        hazards = np.empty(0)
        while self.work < tuning.MAX_MARCHING_WORK:
            stage = np.empty(max(_FIRST_STEPS, int(_STAGE * len(hazards))))
            law, work = self._mover.moved(law, variant, stage)
            hazards = np.append(hazards, stage)
            self.work += work
            yield hazards, stage, law
        raise SolveError("this chart's steps are too many and too short to follow")

    def _changed(self, law: Law) -> Array:
        gone = math.log(self._allowed / 100)
        stages = self._stages(law, CHANGED)
        return next(hazards for hazards, *_ in stages if _log_survival(hazards)[-1] < gone)

    def _calm(self, delay: float) -> tuple[Array, Law]:
        """The hazards until they settle, and the law then. The ``delay`` is in steps."""
        delay = max(delay, _FIRST_STEPS)
        for hazards, stage, law in self._stages(self._mover.fresh, CALM):
            is_last = len(hazards) > _MOST_DELAYS * delay
            if stage[-1] and np.ptp(stage) < self._allowed * stage[-1]:
                self.unsettled = self._allowed
                return hazards, law
            if stage[-1] and len(hazards) > _AVERAGED_FROM * delay:
                early, late = (half.mean() for half in np.array_split(stage, 2))
                self.unsettled = abs(early / late - 1)
                if self.unsettled < _QUIVER * self._allowed or is_last:
                    return np.append(hazards, stage.mean()), law
            if is_last:
                break
        raise SolveError(TOO_RARE)


class MarchedLevel(Refinable):
    """The three mean run lengths, whose error is their change from wider bins."""

    method = "lattice"
    safety = tuning.MARCHING_SAFETY

    def __init__(
        self, scheme: Scheme, tolerance: float, coarser: "MarchedLevel | None" = None
    ) -> None:
        self.scheme, self.batch = scheme, scheme.batch(tolerance)
        self.bins: int = tuning.WIDER_BINS * coarser.bins + 1 if coarser else tuning.FIRST_BINS
        self.fine = MarchedRuns(scheme, tolerance, self.bins)
        self.coarse: MarchedRuns = (
            coarser.fine
            if coarser
            else MarchedRuns(scheme, tolerance, self.bins // tuning.WIDER_BINS)
        )
        self.values = self.fine.means[None]
        self.floor = self.fine.unsettled + tuning.SETTLED_SHARE * tolerance
        self.floor += scheme.problem.uncertainty + scheme.unseen(self.fine.means[CALM])
        change = abs(self.coarse.means / self.fine.means - 1).max()
        self.errors = np.full((1, 3), self.safety * change + self.floor)

    def refined(self, tolerances: Array) -> "MarchedLevel | None":
        return self.finer()

    def finer(self) -> "MarchedLevel | None":
        if tuning.WIDER_BINS * self.bins > tuning.MAX_BINS or self._rarity:
            return None
        if tuning.WIDER_BINS * self.fine.work > tuning.MAX_MARCHING_WORK:
            return None
        return MarchedLevel(self.scheme, self.batch.tolerance, self)

    def cause(self) -> str:
        return self._rarity or "the steps cluster, so that run lengths jump as a threshold moves"

    @property
    def _rarity(self) -> str | None:
        return rarity(self.scheme, self.fine.means[CALM], self.batch.tolerance)


def _log_survival(hazards: Array) -> Array:
    """Before the first step, and after each."""
    with np.errstate(divide="ignore"):
        return np.append(0, np.log1p(-hazards).cumsum()).clip(LOG_ZERO)


def _mean(hazards: Array) -> float:
    chances = np.exp(_log_survival(hazards))
    return float(chances[:-1].sum() + chances[-1] / max(hazards[-1], 1e-300))
