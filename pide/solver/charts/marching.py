"""One chart whose steps lie on a few sizes, as with counts, by following its law step by step.

All terms are positive, so the chance of an alarm keeps its digits however small it is. Once that
chance has settled, the law is the quasi-stationary one and the rest of the run is geometric.
"""

import math

import numpy as np

from pide.errors import SolveError
from pide.numerics import Array
from pide.solver.charts import tuning
from pide.solver.charts.chart import CALM, CHANGED, LOG_ZERO, Scheme, log_rate
from pide.solver.charts.grid import lowest
from pide.solver.charts.marching_loop import FRESH, march, merged
from pide.solver.refinement.level import Refinable

type Law = tuple[Array, Array]  # places or sizes, and their chances

_FIRST_STEPS = 16
_STAGE = 0.25  # of the steps so far, between two looks at the hazard
_MOST_DELAYS = 200  # that a calm run is followed for; what still moves then counts as an error
_RARE_STEP = 1e-17


class MarchedRuns:
    """`Runs` with this many ``bins`` below the threshold. ``unsettled`` is a relative error."""

    def __init__(self, scheme: Scheme, tolerance: float, bins: int) -> None:
        self._scheme, self._tolerance = scheme, tolerance
        lower = lowest(scheme, tolerance) if scheme.summed else 0.0
        upper = scheme.threshold - scheme.process.tie
        self._bins = lower, upper, bins
        self._steps = _steps(scheme, lower, upper, (upper - lower) / bins)
        self.work, self.unsettled = 0.0, 0.0
        fresh = np.array([FRESH if scheme.summed else 0.0]), np.ones(1)
        changed, _ = self._hazards(fresh, CHANGED, math.inf)
        calm, settled = self._hazards(fresh, CALM, _MOST_DELAYS * _mean(changed))
        steady, _ = self._hazards(settled, CHANGED, math.inf)
        self._runs = calm, changed, steady
        self.means = scheme.interval * np.array([_mean(own) for own in self._runs])
        self.rate = log_rate(calm[-1] / scheme.interval, scheme.interval)
        self.horizon = scheme.interval * max(map(len, self._runs))

    def log_survival(self, times: Array) -> Array:
        steps = np.rint(times / self._scheme.interval).astype(int)
        hazards = (np.pad(own, (0, steps.max(initial=0)), "edge") for own in self._runs)
        return np.array([_log_survival(own)[steps] for own in hazards])

    def _hazards(self, law: Law, variant: int, most: float) -> tuple[Array, Law]:
        """The chance of an alarm in each step, given none before, and the last law."""
        hazards, allowed = np.empty(0), tuning.SETTLED_SHARE * self._tolerance
        while True:
            stage = np.empty(max(_FIRST_STEPS, int(_STAGE * len(hazards))))
            steps = self._steps[variant]
            *found, work = march(law, steps, self._bins, self._scheme.summed, stage)
            law, hazards = (found[0], found[1]), np.append(hazards, stage)
            self.work += work
            if self.work > tuning.MAX_MARCHING_WORK:
                raise SolveError("this chart's steps are too many and too short to follow")
            if variant == CHANGED and _log_survival(hazards)[-1] < math.log(allowed / 100):
                return hazards, law
            moving = np.ptp(stage) / stage[-1] if stage[-1] else math.inf
            if variant == CALM and (moving < allowed or len(hazards) > most):
                self.unsettled = moving
                return hazards, law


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
        self.floor += scheme.problem.uncertainty
        change = abs(self.coarse.means / self.fine.means - 1).max()
        self.errors = np.full((1, 3), self.safety * change + self.floor)

    def refined(self, tolerances: Array) -> "MarchedLevel | None":
        return self.finer()

    def finer(self) -> "MarchedLevel | None":
        if tuning.WIDER_BINS * self.bins > tuning.MAX_BINS:
            return None
        if tuning.WIDER_BINS * self.fine.work > tuning.MAX_MARCHING_WORK:
            return None
        return MarchedLevel(self.scheme, self.batch.tolerance, self)

    def cause(self) -> str:
        return "the steps cluster on a few sizes, so that the run lengths jump as a threshold moves"


def _steps(scheme: Scheme, lower: float, upper: float, width: float) -> list[Law]:
    """By variant. Steps that have a density are taken in groups, about as fine as the bins."""
    jumps, reach = scheme.process.jumps, upper - lower + 1
    assert jumps is not None
    sizes, masses = jumps.rule(np.arange(-reach, reach, width) if len(jumps.sizes) else np.empty(0))
    chances = scheme.interval * masses.clip(0)
    likely = chances.max(axis=1) > _RARE_STEP
    sizes, chances = sizes[likely], chances[likely]
    if not len(jumps.sizes):
        return [(sizes, np.ascontiguousarray(own)) for own in chances.T]
    starts = merged(sizes, chances.max(axis=1), tuning.MERGED_STEPS * width**2)
    totals = np.add.reduceat(chances + 1e-300, starts).T
    moments = np.add.reduceat((chances + 1e-300) * sizes[:, None], starts).T
    return [(moment / total, total.copy()) for moment, total in zip(moments, totals, strict=True)]


def _log_survival(hazards: Array) -> Array:
    """Before the first step, and after each."""
    with np.errstate(divide="ignore"):
        return np.append(0, np.log1p(-hazards).cumsum()).clip(LOG_ZERO)


def _mean(hazards: Array) -> float:
    chances = np.exp(_log_survival(hazards))
    return float(chances[:-1].sum() + chances[-1] / max(hazards[-1], 1e-300))
