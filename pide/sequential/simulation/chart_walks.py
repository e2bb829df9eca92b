"""Paths of sampled charts: each sensor's increment is drawn once, and moves all its charts."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pide.numerics import Array, packs
from pide.numerics.lookup import Histogram, inlined, threaded, value_at
from pide.numerics.packs import Curves, Histograms, curve_of, histogram_of
from pide.sequential.chart_ratios import ChartRatios, about_chart, first_charts
from pide.sequential.model import Model
from pide.sequential.ratio.sampled import SampledRatio
from pide.sequential.simulation.factors import Factors, draw_factors, factors_of, shared_noise
from pide.sequential.simulation.sampled_paths import Source, draw_count, draw_increment
from pide.sequential.simulation.sources import poisson, source
from pide.sequential.steps import StepTable
from pide.sequential.stopping import Recursion, after


class Sources(NamedTuple):
    """Many a `Source`, whose offset and two noises are a row of ``numbers``.

    ``chosen`` has the place of each sensor's.
    """

    numbers: Array
    has_jumps: Array
    counts: Histograms
    jumps: Histograms
    factors: Factors
    shocks: Histogram
    chosen: Array


class Walkers(NamedTuple):
    """Sensor k has the charts from ``firsts[k]`` on, and chart c the step ``places[c]``.

    With no jumps a step is one of the ``parabolas``, which are quicker than the tables.
    """

    firsts: Array
    places: Array
    steps: Curves
    parabolas: Array
    thresholds: Array
    interval: float


class ChartWalks:
    """``pace`` is about how many draws a path takes in a unit of time."""

    def __init__(self, model: Model, recursion: Recursion, thresholds: Array) -> None:
        interval = float(model.sampling_interval or math.nan)
        ratios, factors = ChartRatios(model, interval), factors_of(model)
        firsts, shock_rate = first_charts(model), model.common_jump_rate
        curves, sources = [], []
        for ratio, c in zip(ratios.distinct, np.unique(ratios.places, True)[1], strict=True):
            with about_chart(model, model.charts[c]):
                curves.append(StepTable(ratio).whole_curve)
                for i, increment in enumerate(ratio.increments):
                    share = factors.share if increment.variance else 0.0
                    sources.append(source(ratio, i, share, shock_rate))
        self._model, self._recursion = model, recursion
        steps = packs.curves(curves), np.array(list(map(_parabola, ratios.distinct)))
        self._walkers = Walkers(firsts, ratios.places, *steps, thresholds - ratios.ties, interval)
        self._calm = Sources(
            np.array([own[:3] for own in sources]),
            np.array([own.jumps.centres.any() for own in sources]),
            packs.histograms([own.counts for own in sources]),
            packs.histograms([own.jumps for own in sources]),
            factors,
            poisson(shock_rate * interval),
            2 * ratios.places[firsts[:-1]],
        )
        jumps = sum(sources[i].counts.centres.mean() for i in self._calm.chosen)
        self.pace = (firsts[-1] + jumps / 4 + factors.loadings.size / 8) / interval

    def run(
        self,
        changed: Sequence[int],
        rng: np.random.Generator,
        statistics: Array,
        horizon: float,
        offsets: Array,
    ) -> Array:
        """As `ChartPaths.run`."""
        sources, out = self._sources(changed), np.full((len(statistics), len(offsets)), np.inf)
        normals = np.empty(sources.factors.loadings.shape[1])
        rows = horizon / self._walkers.interval
        _walk(self._recursion, self._walkers, sources, rng, normals, statistics, rows, offsets, out)
        return out

    def increments(self, changed: Sequence[int], rows: int, rng: np.random.Generator) -> Array:
        """[sensor, row], less hypothesis 0's drift."""
        sources = self._sources(changed)
        out = np.empty((len(sources.chosen), rows))
        _draw_rows(sources, rng, np.empty(sources.factors.loadings.shape[1]), out)
        return out

    def _sources(self, changed: Sequence[int]) -> Sources:
        chosen = self._calm.chosen.copy()
        for c in changed:
            chosen[self._model.charts[c].sensor] = 2 * self._walkers.places[c] + 1
        return self._calm._replace(chosen=chosen)


def _parabola(ratio: SampledRatio) -> list[float]:
    """The coefficients of 1, y and y² in the step between two normal laws; NaN with jumps."""
    calm, changed = ratio.increments
    if calm.process.jumps.components or changed.process.jumps.components:
        return [math.nan] * 3
    shift, v0, v1 = changed.origin - calm.origin, calm.variance, changed.variance
    return [(math.log(v0 / v1) - shift**2 / v1) / 2, shift / v1, (1 / v0 - 1 / v1) / 2]


@inlined
def _step(charts: Walkers, place: int, y: float) -> float:
    constant = charts.parabolas[place, 0]
    if math.isnan(constant):
        return value_at(curve_of(charts.steps, place), y)
    return constant + y * (charts.parabolas[place, 1] + y * charts.parabolas[place, 2])


@inlined
def _increment(
    law: Sources, k: int, normals: Array, shocks: int, rng: np.random.Generator
) -> float:
    i, factor = law.chosen[k], shared_noise(law.factors, k, normals)
    offset, shared, own = law.numbers[i, 0], law.numbers[i, 1], law.numbers[i, 2]
    if not law.has_jumps[i]:
        return offset + shared * factor + own * rng.standard_normal()
    counts, jumps = histogram_of(law.counts, i), histogram_of(law.jumps, i)
    return draw_increment(Source(offset, shared, own, counts, jumps), factor, shocks, rng)


@threaded
def _walk(
    recursion: Recursion,
    charts: Walkers,
    law: Sources,
    rng: np.random.Generator,
    normals: Array,
    statistics: Array,
    rows: float,
    offsets: Array,
    out: Array,
) -> None:
    for path in range(len(out)):
        now, row, passed = statistics[path], 0, 0
        while passed < len(offsets) and row < rows:
            row += 1
            draw_factors(rng, normals)
            shocks, highest = draw_count(law.shocks, rng), -np.inf
            for k in range(len(law.chosen)):
                y = _increment(law, k, normals, shocks, rng)
                for c in range(charts.firsts[k], charts.firsts[k + 1]):
                    now[c] = after(recursion, now[c], _step(charts, charts.places[c], y))
                    highest = max(highest, now[c] - charts.thresholds[c])
            while passed < len(offsets) and highest >= offsets[passed]:
                out[path, passed] = row * charts.interval
                passed += 1


@threaded
def _draw_rows(law: Sources, rng: np.random.Generator, normals: Array, out: Array) -> None:
    for row in range(out.shape[1]):
        draw_factors(rng, normals)
        shocks = draw_count(law.shocks, rng)
        for k in range(len(out)):
            out[k, row] = _increment(law, k, normals, shocks, rng)
