"""The steps that a sensor's hypotheses give to calm data to come, and to changed data."""

from functools import lru_cache

import numpy as np

from pide.levy import LevyProcess
from pide.levy.sampling import largest_jumps
from pide.numerics import Array, lookup
from pide.numerics.threads import one_thread
from pide.sequential.calm import futures
from pide.sequential.chart_ratios import shared_ratio
from pide.sequential.model import Model
from pide.sequential.ratio.sampled import SampledRatio
from pide.sequential.sensor import Sensor
from pide.sequential.steps import StepTable

ALARMS = 150  # that a simulation should see, for an error of about a tenth
FEWEST_ROWS, MOST_ROWS, MOST_ROWS_IN_ALL = 200_000, 1_500_000, 100_000_000
CHANGED_ROWS = 40_000
MOST_JUMPS = 50.0  # in an interval; the smaller ones count by their mean


def rows_for(model: Model, rows_between_alarms: float) -> int:
    """How many rows to draw for one sensor."""
    rows = min(max(ALARMS * rows_between_alarms, FEWEST_ROWS), MOST_ROWS)
    return int(min(rows, MOST_ROWS_IN_ALL / len(model.sensors)))


def calm_steps(model: Model, k: int, rows: int) -> Array:
    """[change, row] for sensor ``k``. The same sensor always gets the same."""
    sensor = model.sensors[k]
    assert sensor.calm and model.sampling_interval
    z = futures.residuals(sensor.calm, sensor.memory, rows, np.random.default_rng(0))
    with model.about(k):
        return _weighed(sensor.processes[0], sensor.changed, model.sampling_interval, z)


def changed_steps(sensor: Sensor, interval: float) -> list[Array]:
    """For each change being true, the steps [change, row]."""
    return _changed_steps(sensor.processes[0], sensor.changed, interval)


@lru_cache(maxsize=2)
def _changed_steps(h0: LevyProcess, changed: tuple[LevyProcess, ...], time: float) -> list[Array]:
    rng = np.random.default_rng(0)
    return [_weighed(h0, changed, time, _increments(own, time, rng)) for own in changed]


def _weighed(h0: LevyProcess, changed: tuple[LevyProcess, ...], time: float, z: Array) -> Array:
    out = np.empty((len(changed), len(z)))
    for h1, row in zip(changed, out, strict=True):
        with one_thread():
            steps = _table(shared_ratio(h0, h1, time))
        edges = steps.whole_curve.cells.edges
        within = (z - steps.origin).clip(edges[0], edges[-1])
        lookup.values_at(steps.whole_curve, within, 0.0, row)
    return out


@lru_cache(maxsize=16)
def _table(ratio: SampledRatio) -> StepTable:
    return StepTable(ratio)


def _increments(process: LevyProcess, interval: float, rng: np.random.Generator) -> Array:
    z = process.sigma * np.sqrt(interval) * rng.standard_normal(CHANGED_ROWS)
    if not process.jumps.components:
        return z + interval * process.drift
    sizes, rates, rest = largest_jumps(process.jumps, MOST_JUMPS / interval)
    sizes, rates = sizes[:, 1], interval * rates.sum(axis=1)
    if len(sizes) < rates.sum():  # counts: it is cheaper to draw how many there are of each size
        z += rng.poisson(rates, (CHANGED_ROWS, len(rates))) @ sizes
    else:
        counts = rng.poisson(rates.sum(), CHANGED_ROWS)
        jumps = rng.choice(sizes, counts.sum(), p=rates / rates.sum())
        z += np.bincount(np.arange(CHANGED_ROWS).repeat(counts), jumps, CHANGED_ROWS)
    if process.jumps.finite_variation:
        return z + interval * (process.drift_as("drift") + rest)
    return z + interval * process.drift_as("mean") - sizes @ rates
