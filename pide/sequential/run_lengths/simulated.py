"""Run lengths by simulation, for charts that the solver has no equations for together."""

import math

import numpy as np

from pide.errors import SolveError
from pide.numerics import Array
from pide.sequential.model import MAX_THRESHOLD, MIN_BOUND, Model
from pide.sequential.run_lengths.result import SIMULATION
from pide.sequential.simulation.run_lengths import RunLengths
from pide.sequential.stopping import Recursion
from pide.solver import Lengths

ACCURACY_ERRORS = 3  # standard errors in the accuracy
MARGIN_ERRORS = 2  # by which a design exceeds its time
PILOT_SHARE = 30  # the paths of the last search, over those of an earlier one
LEAST_PATHS = 100
MAX_SEARCHES = 20
_OFFSETS = np.linspace(-1, 1, 201)
WIDE, NARROW = 0.7, 0.1  # the range of a search's offsets


def simulated(model: Model, recursion: Recursion) -> Lengths:
    runs = RunLengths(model, recursion, model.chart_thresholds)
    calm_paths, delay_paths = runs.affordable(None)
    calm = runs.calm(calm_paths)
    return _with_delays(runs, delay_paths, calm.mean[0], calm.standard_error[0])


def simulated_calm(model: Model, recursion: Recursion) -> float:
    runs = RunLengths(model, recursion, model.chart_thresholds)
    return float(runs.calm(runs.affordable(None)[0]).mean[0])


def simulated_meeting(
    model: Model, recursion: Recursion, thresholds: Array, time: float
) -> tuple[Array, Lengths]:
    """These thresholds, all moved by the least amount that meets the time, and their lengths."""
    is_near = False
    for _ in range(MAX_SEARCHES):
        runs = RunLengths(model, recursion, thresholds)
        paths, delay_paths = runs.affordable(None)
        pilot_paths = max(paths // PILOT_SHARE, LEAST_PATHS)
        reach = NARROW + ACCURACY_ERRORS / math.sqrt(pilot_paths) if is_near else WIDE
        room = MIN_BOUND - thresholds.min(), MAX_THRESHOLD - thresholds.max()
        offsets = np.unique((reach * _OFFSETS).clip(*room))
        calm = runs.calm(paths if is_near else pilot_paths, offsets)
        meets = calm.mean - is_near * MARGIN_ERRORS * calm.standard_error >= time
        first = meets.argmax() if meets.any() else -1
        is_found = meets.any() and (first > 0 or offsets[0] == room[0])
        thresholds = thresholds + offsets[first]
        if is_found and is_near:
            runs = RunLengths(model, recursion, thresholds)
            figures = calm.mean[first], calm.standard_error[first]
            return thresholds, _with_delays(runs, delay_paths, *figures)
        is_near = bool(is_found)
    raise SolveError(f"no thresholds were found for a false_alarm_time of {time:g}")


def _with_delays(runs: RunLengths, paths: int, calm: float, error: float) -> Lengths:
    delays = runs.delays(paths)
    worst = max(error / calm, (delays.standard_error / delays.mean).max())
    fresh, steady = delays.mean
    return Lengths(float(calm), fresh, steady, float(ACCURACY_ERRORS * worst), SIMULATION)
