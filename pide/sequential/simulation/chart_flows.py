"""Paths of charts in continuous time, from jump to jump in short stretches.

Given both ends of a stretch, a ratio's least and greatest values on it are those of a Brownian
bridge. Stretches shrink near a threshold, so that little is lost in drawing each sensor's alone.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pide.numerics import Array, lookup, packs
from pide.numerics.lookup import draw_bin, inlined, threaded
from pide.numerics.packs import Histograms, histogram_of
from pide.sequential.chart_ratios import first_charts
from pide.sequential.model import Model
from pide.sequential.simulation.factors import Factors, draw_factors, factors_of, shared_noise
from pide.sequential.simulation.motion import Motions, motions
from pide.sequential.simulation.plan import DEFAULT_PATHS
from pide.sequential.stopping import Recursion, flowed

# In one stretch a ratio moves by about its reach. That is at most this, and a sixth of the
# threshold, and a quarter of the way that is left; but no less than a twentieth of its most.
MOST_REACH, OF_THRESHOLD, OF_DISTANCE, LEAST_REACH = 0.35, 1 / 6, 1 / 4, 1 / 20
FAR = 3.0  # below its threshold, a statistic may grow by more than its reach


class Flows(NamedTuple):
    """By chart, but for ``firsts``, which is each sensor's first chart.

    Jump j of a sensor moves its chart c by ``steps[step_starts[c] + j]``.
    """

    firsts: Array
    thresholds: Array
    reaches: Array
    thetas: Array
    lumped: Array  # the deviation that stands for small jumps
    variances: Array
    steps: Array
    step_starts: Array
    jumps: Histograms
    factors: Factors


class Truth(NamedTuple):
    """Each chart's drift, and each sensor's law of jumps.

    ``rates`` accumulates the rates of the sensors' own jumps, and ends with the common shocks.
    """

    drifts: Array
    chosen: Array
    rates: Array


class ChartFlows:
    """``pace`` is about how many draws a path takes in a unit of time."""

    def __init__(self, model: Model, recursion: Recursion, thresholds: Array) -> None:
        self._model, self._recursion = model, recursion
        firsts = first_charts(model)
        self._each, places = _distinct_motions(model, np.minimum.reduceat(thresholds, firsts[:-1]))
        distinct = list({id(own): own for own in self._each}.values())
        self._first_laws = np.cumsum([0, *(len(own.rates) for own in distinct)])[places]
        blocks = np.cumsum([0, *(own.steps.size for own in distinct)])[places]
        starts = [
            block + own.steps.shape[1] * np.arange(len(own.steps))
            for block, own in zip(blocks, self._each, strict=True)
        ]
        thetas = np.concatenate([own.thetas for own in self._each])
        variances = np.concatenate([own.variances for own in self._each])
        laws = [rates[:, None] for own in distinct for rates in own.rates]
        self._flows = Flows(
            firsts,
            thresholds,
            np.minimum(MOST_REACH, OF_THRESHOLD * thresholds),
            thetas,
            np.sqrt((variances - thetas**2).clip(0)),
            variances,
            np.concatenate([own.steps.ravel() for own in distinct]),
            np.concatenate(starts),
            packs.histograms([lookup.histogram(np.zeros_like(law), law) for law in laws]),
            factors_of(model),
        )
        calm, reaches = self._truth(()), self._flows.reaches
        stretches = np.maximum(variances / reaches**2, abs(calm.drifts) / reaches).max()
        draws = 4 * len(thetas) + self._flows.factors.loadings.size / 8
        self.pace = float((stretches + calm.rates[-1]) * draws)

    def run(
        self,
        changed: Sequence[int],
        rng: np.random.Generator,
        statistics: Array,
        horizon: float,
        offsets: Array,
    ) -> Array:
        """As `ChartPaths.run`."""
        flows, truth = self._flows, self._truth(changed)
        out = np.full((len(statistics), len(offsets)), np.inf)
        normals = np.empty(flows.factors.loadings.shape[1])
        _flow(self._recursion, flows, truth, rng, normals, statistics, horizon, offsets, out)
        return out

    def _truth(self, changed: Sequence[int]) -> Truth:
        true, shock_rate = np.zeros(len(self._each), int), self._model.common_jump_rate
        for c in changed:
            k = self._model.charts[c].sensor
            true[k] = 1 + c - self._flows.firsts[k]
        pairs = list(zip(self._each, true, strict=True))
        rates = [max(own.totals[i] - shock_rate, 0.0) for own, i in pairs]
        drifts = np.concatenate([own.drifts[i] for own, i in pairs])
        return Truth(drifts, self._first_laws + true, np.cumsum([*rates, shock_rate]))


def _distinct_motions(model: Model, thresholds: Array) -> tuple[list[Motions], list[int]]:
    """Each sensor's, and its place among those that differ."""
    known: dict[tuple, tuple[Motions, int]] = {}
    found = []
    for k, sensor in enumerate(model.sensors):
        key = sensor.processes[0], sensor.changed, thresholds[k]
        if key not in known:
            with model.about(k):
                own = motions(*key, bool(model.common_jump_rate), DEFAULT_PATHS)
            known[key] = own, len(known)
        found.append(known[key])
    return [own for own, _ in found], [place for _, place in found]


@inlined
def _stretch(recursion: Recursion, law: Flows, truth: Truth, now: Array, offset: float) -> float:
    """The longest time in which no statistic moves by more than its reach."""
    time = np.inf
    for c in range(len(now)):
        level, most = law.thresholds[c] + offset, law.reaches[c]
        reach = min(max(OF_DISTANCE * (level - now[c]), LEAST_REACH * most), most)
        time = min(time, reach**2 / law.variances[c], reach / abs(truth.drifts[c]))
        while flowed(recursion, now[c], 0.0, 0.0, time) > max(now[c] + reach, level - FAR):
            time /= 2
    return time


@inlined
def _drift(
    recursion: Recursion,
    law: Flows,
    truth: Truth,
    rng: np.random.Generator,
    normals: Array,
    now: Array,
    time: float,
) -> tuple[float, float, float]:
    """Move on with no jump. Returns the highest chart's start, peak and end, less its threshold."""
    draw_factors(rng, normals)
    share, root = law.factors.share, math.sqrt(time)
    first = highest = last = -np.inf
    for k in range(len(truth.chosen)):
        noise = math.sqrt(1 - share) * rng.standard_normal()
        noise += math.sqrt(share) * shared_noise(law.factors, k, normals)
        below, above = rng.standard_exponential(), rng.standard_exponential()
        for c in range(law.firsts[k], law.firsts[k + 1]):
            change = truth.drifts[c] * time + law.thetas[c] * root * noise
            if law.lumped[c]:
                change += law.lumped[c] * root * rng.standard_normal()
            variance, start = law.variances[c] * time, now[c]
            down, up = (below, above) if law.thetas[c] >= 0 else (above, below)
            lowest = (change - math.sqrt(change**2 + 2 * variance * down)) / 2
            # The mean of the integral of e^−move, given both ends.
            area = time * (1 + variance / 12) * (-math.expm1(-change) / change if change else 1.0)
            now[c] = end = flowed(recursion, start, change, lowest, area)
            peak = (start + end + math.sqrt((end - start) ** 2 + 2 * variance * up)) / 2
            threshold = law.thresholds[c]
            if peak - threshold > highest:
                first, highest, last = start - threshold, peak - threshold, end - threshold
    return first, highest, last


@inlined
def _jump(
    recursion: Recursion, law: Flows, truth: Truth, rng: np.random.Generator, now: Array
) -> float:
    """Of one sensor, or of all at a shock. Returns the highest chart, less its threshold."""
    sensors, pick, highest = len(truth.chosen), rng.random() * truth.rates[-1], -np.inf
    own = 0
    while own < sensors and truth.rates[own] <= pick:
        own += 1
    is_shock = own == sensors
    for k in range(0 if is_shock else own, sensors if is_shock else own + 1):
        jump, _ = draw_bin(histogram_of(law.jumps, truth.chosen[k]), rng)
        for c in range(law.firsts[k], law.firsts[k + 1]):
            step = law.steps[law.step_starts[c] + jump]
            now[c] = flowed(recursion, now[c], step, min(step, 0.0), 0.0)
            highest = max(highest, now[c] - law.thresholds[c])
    return highest


@threaded
def _flow(
    recursion: Recursion,
    law: Flows,
    truth: Truth,
    rng: np.random.Generator,
    normals: Array,
    statistics: Array,
    horizon: float,
    offsets: Array,
    out: Array,
) -> None:
    for path in range(len(out)):
        now, clock, passed = statistics[path], 0.0, 0
        while passed < len(offsets) and clock < horizon:
            wait = rng.standard_exponential() / truth.rates[-1]
            time = min(wait, horizon - clock, _stretch(recursion, law, truth, now, offsets[passed]))
            start, peak, end = _drift(recursion, law, truth, rng, normals, now, time)
            while passed < len(offsets) and peak >= offsets[passed]:
                level = offsets[passed]
                share = (level - start) / (level - start + abs(end - level))
                out[path, passed] = clock + share * time
                passed += 1
            clock += time
            if time == wait:
                highest = _jump(recursion, law, truth, rng, now)
                while passed < len(offsets) and highest >= offsets[passed]:
                    out[path, passed] = clock
                    passed += 1
