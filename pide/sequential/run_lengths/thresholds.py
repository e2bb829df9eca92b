"""The thresholds with the least weighted delay, among those that meet a false-alarm time.

At the best ones, raising any threshold buys the same time between false alarms for the delay that
it costs. A chart's false alarms fall like e^{−h}, so the log of that ratio says how far to move.
"""

import math

import numpy as np

from pide.errors import SolveError
from pide.numerics import Array
from pide.sequential.model import MAX_THRESHOLD, MIN_BOUND
from pide.solver import ChartSurface, Lengths

MAX_TRIALS = 60
MAX_ROUNDS, STEPWISE_ROUNDS = 30, 4
LONGEST_MOVE = 4.0
DIFFERENCE_STEPS = 10.0  # times the root of the tolerance
STEPWISE_STEP = 0.4  # which spans several steps of the run lengths
STEPWISE_WIDTH = 1e-3  # to which a step of the run lengths is located


def first_guess(speeds: Array, shares: Array, time: float, interval: float, summed: bool) -> Array:
    """From each ratio's mean speed after the change, and its share of the false alarms."""
    if summed:
        return _allowed(np.log(time / (interval or 1) / shares))
    # A Brownian CUSUM has speed·time = e^h − h − 1, and a step overshoots by about its spread.
    work = speeds * time / shares
    overshoot = np.sqrt(2 * speeds * interval)
    thresholds = np.log1p(work + np.sqrt(2 * work))
    return _allowed(np.maximum(thresholds - 1.17 * overshoot.clip(max=2), thresholds / 4))


def balanced(surface: ChartSurface, thresholds: Array, weights: Array, time: float) -> Array:
    """Thresholds that are the best for about this time. ``weights`` go by the surface's worlds."""
    is_stepwise, damping, before = surface.is_stepwise, 1.0, math.inf
    step = STEPWISE_STEP if is_stepwise else DIFFERENCE_STEPS * math.sqrt(surface.tolerance)
    for _ in range(STEPWISE_ROUNDS if is_stepwise else MAX_ROUNDS):
        steps = step * np.minimum(thresholds, 1)
        here, *moved = surface.around(thresholds, steps)
        gains = np.log([own.calm / here.calm for own in moved]).clip(1e-300) / steps
        costs = np.array([(own.delays - here.delays) @ weights for own in moved]) / steps
        ratios = np.log(gains / costs.clip(1e-300)).clip(-100, 100)
        # One that is at a limit stays there, if it would go past it.
        is_free = (thresholds > MIN_BOUND) | (ratios > gains @ ratios / gains.sum())
        shares = gains * is_free / (gains @ is_free)
        moves = (ratios - shares @ ratios).clip(-LONGEST_MOVE, LONGEST_MOVE)
        loss, missing = shares @ moves**2, math.log(time / here.calm)
        if loss > before:
            damping /= 2
        before = loss if abs(missing) < 0.1 else math.inf
        moves *= damping / (1 + 4 / np.expm1(thresholds))  # a low threshold has a steeper ratio
        moves += np.clip((missing - gains @ moves) / gains.sum(), -LONGEST_MOVE, LONGEST_MOVE)
        thresholds = _allowed(np.maximum(thresholds + moves, thresholds / 4))
        if loss + missing**2 < surface.tolerance:
            break
    return thresholds


def meeting(surface: ChartSurface, thresholds: Array, time: float) -> tuple[Array, Lengths]:
    """These thresholds, all moved by the least amount that meets the time, and their lengths."""
    window = surface.tolerance / 2
    width = STEPWISE_WIDTH if surface.is_stepwise else 1e-3 * surface.tolerance
    lowest, highest = MIN_BOUND - thresholds.max(), MAX_THRESHOLD - thresholds.min()
    below, above, best = -math.inf, math.inf, None
    offset, slope, last = 0.0, 1.0, None
    for _ in range(MAX_TRIALS):
        trial = _allowed(thresholds + offset)
        lengths = surface.at(trial)
        miss = math.log(lengths.calm / time) - window
        if miss >= -window:
            above, best = offset, (trial, lengths)
        else:
            below = offset
        if best and (abs(miss) <= window or above - max(below, lowest) <= width):
            return best
        is_slow = last is not None and abs(miss) > abs(last[1]) / 2
        if last is not None and miss != last[1]:
            slope = max((miss - last[1]) / (offset - last[0]), 0.1)
        last = offset, miss
        move = -miss / slope
        if is_slow and math.isinf(above - below):
            move = math.copysign(max(2 * abs(move), 0.05), move)
        offset = min(max(offset + move, lowest), highest)
        if (is_slow or not below < offset < above) and math.isfinite(above - below):
            offset = (above + below) / 2
    raise SolveError(f"no thresholds were found for a false_alarm_time of {time:g}")


def _allowed(thresholds: Array) -> Array:
    return thresholds.clip(MIN_BOUND, MAX_THRESHOLD)
