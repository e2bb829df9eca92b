"""One chart with normal steps, by Nyström's method.

The steps' density is smooth, so Gauss's rule turns the chart into a small Markov chain.
"""

import math
from dataclasses import replace
from functools import cache, cached_property

import numpy as np
from numpy.polynomial import legendre

from pide.numerics import Array
from pide.numerics.panels import NODES
from pide.solver.charts import tuning
from pide.solver.charts.chart import CALM, CHANGED, TOO_RARE, DecayingRuns, Scheme, log_rate
from pide.solver.charts.normal_loop import (
    LEAST_CHANCE,
    eliminated,
    mean_steps,
    quasi_stationary,
    transitions,
)
from pide.solver.linalg.decay import Decay
from pide.solver.problem.measure import JumpMeasures
from pide.solver.problem.process import Process
from pide.solver.refinement.level import Refinable

_REACH = 9.0  # standard deviations, past which no step is likely
_PANELS = 8  # of the same steps as jumps
_ROUNDING = 1e-12

_gauss = cache(legendre.leggauss)


class NormalRuns(DecayingRuns):
    """`Runs` with this many ``nodes`` between ``lower`` and the threshold."""

    def __init__(self, scheme: Scheme, lower: float, nodes: int) -> None:
        self.scheme, self._lower, self._rule = scheme, lower, _gauss(nodes)
        interval = scheme.interval
        self.chances = [self.with_drift(drift) for drift in scheme.process.drifts.tolist()]
        calm = eliminated(self.chances[CALM])
        self.settled, hazard = quasi_stationary(calm)
        changed = mean_steps(eliminated(self.chances[CHANGED]))
        self.means = interval * np.array([mean_steps(calm)[0], changed[0], self.settled @ changed])
        self.rate = log_rate(hazard / interval, interval)

    def with_drift(self, drift: float) -> Array:
        """The chain's `transitions`, if the ratio has this mean speed."""
        scheme = self.scheme
        mean, spread = drift * scheme.interval, _spread(scheme)
        return transitions(self._rule, self._lower, scheme.threshold, mean, spread, scheme.summed)

    @cached_property
    def decays(self) -> list[Decay]:
        size = len(self.settled)
        readouts = np.eye(size, 1), np.column_stack([np.eye(size, 1), self.settled])
        changes = (own[:, :-1] - np.diag(own.sum(axis=1)) for own in self.chances)
        return [
            Decay(change, self.scheme.interval, np.ones(size), readout)
            for change, readout in zip(changes, readouts, strict=True)
        ]


class NormalLevel(Refinable):
    """The three mean run lengths, whose error is their change from fewer nodes."""

    method = "tensor"
    safety = tuning.SMOOTH_SAFETY

    def __init__(self, scheme: Scheme, tolerance: float, nodes: int | None = None) -> None:
        self.scheme, self.batch = scheme, scheme.batch(tolerance)
        lower, fewer = _lowest(scheme, tolerance), nodes or first_nodes(scheme, tolerance)
        self.nodes = math.ceil(tuning.MORE_NODES * fewer)
        self.coarse = NormalRuns(scheme, lower, fewer)
        self.fine = NormalRuns(scheme, lower, self.nodes)
        self.floor = _ROUNDING + scheme.summed * tuning.CUT_SHARE * tolerance
        self._is_too_rare = self.fine.means[CALM] * LEAST_CHANCE > _ROUNDING * scheme.interval
        if self._is_too_rare:
            self.floor = math.inf
        self.values = self.fine.means[None]
        self.errors = abs(self.coarse.means / self.values - 1) + self.floor

    def refined(self, tolerances: Array) -> "NormalLevel | None":
        return self.finer()

    def finer(self) -> "NormalLevel | None":
        if self.nodes > tuning.MOST_NODES or self._is_too_rare:
            return None
        return NormalLevel(self.scheme, self.batch.tolerance, self.nodes)

    def cause(self) -> str | None:
        return TOO_RARE if self._is_too_rare else None


def suits_nodes(scheme: Scheme, tolerance: float) -> bool:
    return _spread(scheme) >= tuning.LONG_STEP or first_nodes(scheme, tolerance) <= tuning.FEW_NODES


def first_nodes(scheme: Scheme, tolerance: float) -> int:
    """Gauss's rule misses a normal density by about e^(−8 (nodes/spreads)²)."""
    spreads = (scheme.threshold - _lowest(scheme, tolerance)) / _spread(scheme)
    exponent = tuning.NODES_MARGIN - math.log(tolerance)
    return math.ceil(spreads * math.sqrt(exponent / 8)) + tuning.LEAST_NODES


def with_jumps(scheme: Scheme) -> Scheme:
    """The same walk as one of jumps, which finite elements take."""
    process, interval, spread = scheme.process, scheme.interval, _spread(scheme)
    means = interval * process.drifts
    edges = np.linspace(means[0] - _REACH * spread, means[1] + _REACH * spread, _PANELS + 1)
    half = (edges[1] - edges[0]) / 2
    sizes = edges[:-1, None] + half * (1 + NODES)
    densities = np.exp(-(((sizes[..., None] - means) / spread) ** 2) / 2)
    densities *= half / (spread * math.sqrt(math.tau) * interval)
    jumps = JumpMeasures(sizes, densities, np.empty(0), np.empty((0, 2)))
    walk = Process(0.0, np.zeros(2), process.growths, jumps)
    return replace(scheme, operator=replace(scheme.operator, axes=(walk,)))


def _spread(scheme: Scheme) -> float:
    return scheme.process.volatility * math.sqrt(scheme.interval)


def _lowest(scheme: Scheme, tolerance: float) -> float:
    if not scheme.summed:
        return 0.0
    reach = scheme.interval * scheme.process.drifts[CALM] - _REACH * _spread(scheme)
    return max(math.log(tuning.CUT_SHARE * tolerance), float(reach))
