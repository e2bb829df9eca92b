"""Two CUSUMs on the same normal data, one for a rise and one for a fall.

If their thresholds are alike, one chart is at 0 whenever the other sounds. With v₁ and v₂ their
own mean run lengths, that of both from (x, y) is then (Lucas and Crosier 1982)

    (v₁(x)/v₁(0) + v₂(y)/v₂(0) − 1) / (1/v₁(0) + 1/v₂(0)).

So a steady delay needs only each chart's own part of the quasi-stationary law.
"""

from collections.abc import Sequence

import numpy as np

from pide.numerics import Array
from pide.solver.charts import tuning
from pide.solver.charts.chart import CALM, CHANGED
from pide.solver.charts.normal import NormalLevel, NormalRuns
from pide.solver.charts.normal_loop import SETTLED, eliminated, mean_steps
from pide.solver.refinement.level import Refinable


class TwoSidedLevel(Refinable):
    """The calm run length, then the delay and the steady delay of each change."""

    method = "tensor"

    def __init__(self, charts: Sequence[NormalLevel]) -> None:
        self.charts, self.batch = charts, charts[0].batch
        self.values = _means([chart.fine for chart in charts])[None]
        coarse = _means([chart.coarse for chart in charts])
        self.errors = abs(coarse / self.values - 1) + charts[0].floor

    def refined(self, tolerances: Array) -> "TwoSidedLevel | None":
        finer = [chart.finer() or chart for chart in self.charts]
        return None if finer == list(self.charts) else TwoSidedLevel(finer)


def _means(runs: Sequence[NormalRuns]) -> Array:
    laws, interval = _quasi_stationary(runs), runs[0].scheme.interval
    delays, steady = [], []
    for true, other in ((0, 1), (1, 0)):
        process, opposed = runs[true].scheme.process, runs[other].scheme.process
        drift = opposed.drifts[CALM] - process.volatility * opposed.volatility
        chances = {true: runs[true].chances[CHANGED], other: runs[other].with_drift(drift)}
        steps = {k: mean_steps(eliminated(own)) for k, own in chances.items()}
        delays.append(interval / sum(1 / own[0] for own in steps.values()))
        steady.append(delays[-1] * (sum(laws[k] @ own / own[0] for k, own in steps.items()) - 1))
    return np.array([1 / sum(1 / own.means[CALM] for own in runs), *delays, *steady])


def _quasi_stationary(runs: Sequence[NormalRuns]) -> list[Array]:
    """Away from 0, each chart's law is an eigenvector of its own chain, at the rate of both."""
    hazard = 0.0
    for _ in range(tuning.MAX_ITERATIONS):
        laws = [_law(own.chances[CALM], hazard) for own in runs]
        pairs = zip(laws, runs, strict=True)
        alarms = sum(float(law @ own.chances[CALM][:, -1]) for law, own in pairs)
        if abs(alarms - hazard) < SETTLED:
            return laws
        hazard = (hazard + alarms) / 2
    return [np.full_like(law, np.nan) for law in laws]


def _law(chances: Array, hazard: float) -> Array:
    matrix = np.diag(chances[1:].sum(axis=1) - hazard) - chances[1:, 1:-1]
    law = np.append(1, np.linalg.solve(matrix.T, chances[0, 1:-1]))
    return law / law.sum()
