"""The steps of all a model's charts, from their sensors' increments."""

from functools import cached_property
from typing import Any

import numpy as np

from pide.errors import InputError
from pide.numerics import Array, packs
from pide.sequential.chart_ratios import ChartRatios, about_chart
from pide.sequential.model import Model
from pide.sequential.steps import SpanSteps, impossible
from pide.sequential.times import label


class ChartSteps:
    """Charts with the same hypotheses share their tables, and are looked up together."""

    def __init__(self, model: Model, interval: float) -> None:
        self.model, self.ratios = model, ChartRatios(model, interval)
        self.sensors = np.array([chart.sensor for chart in model.charts])
        self._steps = [SpanSteps(ratio, cumulative=True) for ratio in self.ratios.distinct]
        places = self.ratios.places
        self._charts = np.split(places.argsort(kind="stable"), np.bincount(places).cumsum()[:-1])
        ranges = []
        for own, charts in zip(self._steps, self._charts, strict=True):
            with about_chart(model, model.charts[charts[0]]):
                ranges.append(own.single.usual_ranges)
        self.ranges = np.array(ranges)[places]

    @cached_property
    def packed(self) -> tuple[packs.Curves, Array, Array]:
        """The tables of one interval, and each chart's place among them and its origin."""
        singles, places = [own.single for own in self._steps], self.ratios.places
        origins = np.array([own.origin for own in singles], float)[places]
        return packs.curves([own.exact_curve for own in singles]), places, origins

    def __call__(self, z: Array, spans: Array | None, times: Any) -> Array:
        """[chart, row], from z[sensor, row] over these ``spans``. NaN stays NaN."""
        steps = np.empty((len(self.sensors), z.shape[1]))
        for own, charts in zip(self._steps, self._charts, strict=True):
            sensors = self.sensors[charts]
            flat = z[sensors].ravel()
            lengths = None if spans is None else spans[sensors].ravel()
            own.tabulated(flat, lengths, found := np.empty(len(flat)))
            if np.isnan(found).any():
                self._fill(own, charts, flat, lengths, found, times)
            steps[charts] = found.reshape(len(charts), -1)
        return steps

    def _fill(
        self, own: SpanSteps, charts: Array, z: Array, spans: Array | None, out: Array, times: Any
    ) -> None:
        """Find the steps that the table does not have, or say why there is none."""
        places = np.flatnonzero(np.isnan(out) & ~np.isnan(z))
        while len(places):
            found, (chart, row) = out[places], divmod(places[0], len(times))
            with about_chart(self.model, self.model.charts[charts[chart]]):
                try:
                    own.fill(z[places], None if spans is None else spans[places], found)
                except InputError as error:
                    raise InputError(f"at {label(times[row])}, {error}") from None
                if np.isnan(found[0]):
                    raise impossible(z[places[0]], label(times[row]))
            out[places] = found
            places = places[np.isnan(found)]
