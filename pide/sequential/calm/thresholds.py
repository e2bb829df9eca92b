"""One sensor's thresholds and delays, from its charts' steps on calm data to come."""

import math

import numpy as np

from pide.numerics import Array
from pide.sequential.calm import ladders
from pide.sequential.calm.ladders import ENOUGH, LARGEST_STEP, RUNGS, Ladder

LEVELS = np.geomspace(0.7, 40, RUNGS)
FURTHER_LEVELS = np.geomspace(45, LARGEST_STEP, RUNGS)
# The e-folds by which the joint rate may lie below the sum of the charts' own, and above it.
BELOW_SUM, ABOVE_SUM = 1.2, 0.6
PRIOR_ALARMS = 20.0  # the weight of that sum, beside the alarms that are counted
CLIFF = 0.3  # e-folds of rate between two rungs, which only steps of a few sizes make
DELAY_PATHS = 1000


class CalmCharts:
    """The charts of one sensor, with their ``steps`` as [chart, row]."""

    def __init__(self, steps: Array, summing: bool) -> None:
        self.ratios, self.summing = _ratios(steps), summing
        self.rows = steps.shape[1]
        self.alone = [self._ladder(ratios[None]) for ratios in self.ratios]

    def thresholds(self, allowed: Array) -> Array:
        """Those at which the charts' rates are as ``allowed``, less the alarms that they share."""

        def levels(folds: Array | float) -> Array:
            pairs = zip(self.alone, np.log(allowed), strict=True)
            return np.array([ladder.level(log_rate - folds) for ladder, log_rate in pairs])

        folds = np.linspace(-BELOW_SUM, ABOVE_SUM, RUNGS)
        log_rates, wanted = np.log(self._rates(levels(folds))), math.log(allowed.sum())
        rung = min(max(int(np.sum(log_rates > wanted)), 1), RUNGS - 1)
        if log_rates[rung - 1] - log_rates[rung] > CLIFF:
            return levels(folds[rung])
        return levels(float(np.interp(-wanted, -log_rates, folds)))

    def rate(self, thresholds: Array) -> float:
        """Of the alarms of all charts together."""
        return float(self._rates(thresholds[:, None])[0])

    def delays(self, thresholds: Array, changed: Array) -> Array:
        """[from the start or from calm, path]: the rows to an alarm on these ``changed`` steps."""
        limits, summing = np.exp(thresholds), float(self.summing)
        found = ladders.delays(self.ratios, _ratios(changed), limits, summing, DELAY_PATHS)
        return np.array([np.resize(own, DELAY_PATHS) for own in found])

    def _rates(self, levels: Array) -> Array:
        """At levels[chart, rung]: as counted, and the charts' own rates where alarms are few."""
        alarms = ladders.chart_alarms(self.ratios, levels, self.summing)
        pairs = zip(self.alone, levels, strict=True)
        apart = np.exp([ladder.log_rate(own) for ladder, own in pairs]).sum(axis=0).clip(1e-300)
        return np.minimum.accumulate((alarms + PRIOR_ALARMS) / (self.rows + PRIOR_ALARMS / apart))

    def _ladder(self, ratios: Array) -> Ladder:
        levels, alarms = LEVELS, ladders.chart_alarms(ratios, LEVELS[None], self.summing)
        if alarms[-1] >= ENOUGH:
            further = ladders.chart_alarms(ratios, FURTHER_LEVELS[None], self.summing)
            levels, alarms = np.append(levels, FURTHER_LEVELS), np.append(alarms, further)
        elif alarms[2] < ENOUGH:  # a change so large that calm steps are nearly all below 0
            levels = LEVELS / LEVELS[-1] * LEVELS[3]
            alarms = ladders.chart_alarms(ratios, levels[None], self.summing)
        return Ladder.counted(levels, alarms, self.rows)


def _ratios(steps: Array) -> Array:
    ratios = steps.clip(-LARGEST_STEP, LARGEST_STEP)
    return np.exp(ratios, out=ratios)
