"""How often a rule cries wolf on given steps, for a whole ladder of thresholds in one pass."""

import math
from dataclasses import dataclass

import numpy as np

from pide.numerics import Array
from pide.numerics.compiling import compiler
from pide.numerics.lookup import inlined

RUNGS = 16
ENOUGH = 25  # alarms, for a rung's rate to be believed
LARGEST_STEP = 300.0  # its exponential, times that of a threshold, is still a number
TAIL_POWER = 0.6  # past the last believed rung, the log rate falls as this power of the threshold
TAIL_FOLDS = 2.0  # the e-folds of rate over which that fall is measured
SETTLING_ROWS, LONGEST_DELAY, FEWEST_PATHS = 60, 100_000, 30

_vectorised = compiler(error_model="numpy", nogil=True, fastmath=True)


@dataclass(frozen=True)
class Ladder:
    """The log of a rate of alarms, which falls as the ``levels`` rise."""

    levels: Array
    log_rates: Array

    @classmethod
    def counted(cls, levels: Array, alarms: Array, out_of: Array | float) -> "Ladder":
        """Keep the rungs that have enough ``alarms``, and add a far one that errs on the safe side.

        A rate that is a mean over possible laws falls more slowly than the rate of any one.
        """
        rates = np.minimum.accumulate(np.log(np.maximum(alarms, 0.5) / np.maximum(out_of, 1)))
        rates -= 1e-9 * np.arange(len(rates))
        kept = min(max(int(np.sum(alarms >= ENOUGH)), 2), len(levels))
        if kept < len(levels) and alarms[kept] < ENOUGH * math.exp(-TAIL_FOLDS):
            # A cliff, as steps of a few sizes make: the next rung is as safe as its count says.
            rates[kept] = min(rates[kept - 1] - 1e-9, rates[kept] + math.log(2))
            kept += 1
        levels, rates = levels[:kept], rates[:kept]
        earlier = np.interp(-(rates[-1] + TAIL_FOLDS), -rates, levels)
        fall = max(min(TAIL_FOLDS, rates[0] - rates[-1]), 1e-3)
        slope = fall / (levels[-1] ** TAIL_POWER - earlier**TAIL_POWER)
        further = levels[-1] * 1.2 ** np.arange(1, 60)
        lower = rates[-1] - slope * (further**TAIL_POWER - levels[-1] ** TAIL_POWER)
        return cls(np.append(levels, further), np.append(rates, lower))

    def level(self, log_rate: Array | float) -> Array:
        return np.interp(np.negative(log_rate), -self.log_rates, self.levels)

    def log_rate(self, level: Array | float) -> Array:
        return np.interp(np.asarray(level), self.levels, self.log_rates)


def chart_alarms(ratios: Array, thresholds: Array, summing: bool) -> Array:
    """The alarms at each rung of thresholds[chart, rung], from the steps' exponentials.

    ``ratios`` is [chart, row]. Shiryaev-Roberts is ``summing`` where CUSUM takes a maximum.
    """
    limits = np.ascontiguousarray(np.exp(thresholds.clip(max=LARGEST_STEP)))
    return _chart_alarms(ratios, limits, float(summing))


@_vectorised
def _chart_alarms(ratios: Array, limits: Array, summing: float) -> Array:
    charts, rungs = limits.shape
    values, alarms, quiet = np.zeros((charts, rungs)), np.zeros(rungs), np.ones(rungs)
    for row in range(ratios.shape[1]):
        for chart in range(charts):
            ratio = ratios[chart, row]
            for rung in range(rungs):
                value = values[chart, rung] * quiet[rung]
                values[chart, rung] = max(value + summing, 1.0) * ratio
        for rung in range(rungs):
            quiet[rung] = 1.0
        for chart in range(charts):
            for rung in range(rungs):
                quiet[rung] *= values[chart, rung] < limits[chart, rung]
        for rung in range(rungs):
            alarms[rung] += 1.0 - quiet[rung]
    return alarms


@_vectorised
def restarted_tests(steps: Array, lower: float, uppers: Array) -> tuple[Array, Array]:
    """How many of the restarted tests end above, and how many end, for each upper bound."""
    ratios, alarms, tests = np.zeros(len(uppers)), np.zeros(len(uppers)), np.zeros(len(uppers))
    for step in steps:
        for rung in range(len(uppers)):
            ratio = ratios[rung] + step
            above = ratio >= uppers[rung]
            over = above | (ratio <= lower)
            alarms[rung] += above
            tests[rung] += over
            ratios[rung] = 0.0 if over else ratio
    return alarms, tests


@_vectorised
def delays(calm: Array, changed: Array, limits: Array, summing: float, paths: int) -> Array:
    """[from the start or from calm, path]: rows to an alarm. Long runs make for fewer paths."""
    out, values = np.zeros((2, paths)), np.zeros(len(limits))
    calm_row = row = total = 0
    for path in range(paths):
        for steady in range(2):
            values[:] = 0.0
            for _ in range(steady * SETTLING_ROWS):
                calm_row = (calm_row + 1) % calm.shape[1]
                if _sounds(values, calm, calm_row, limits, summing):
                    values[:] = 0.0
            while out[steady, path] < LONGEST_DELAY:
                out[steady, path] += 1
                total += 1
                row = row + 1 if row + 1 < changed.shape[1] else 0
                if _sounds(values, changed, row, limits, summing):
                    break
        if total > 2 * changed.shape[1] and path >= FEWEST_PATHS:
            return out[:, : path + 1]
    return out


@inlined
def _sounds(values: Array, ratios: Array, row: int, limits: Array, summing: float) -> bool:
    alarm = False
    for chart in range(len(values)):
        values[chart] = max(values[chart] + summing, 1.0) * ratios[chart, row]
        alarm |= values[chart] >= limits[chart]
    return alarm
