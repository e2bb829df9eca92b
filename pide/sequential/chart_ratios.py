"""The sampled ratios of a model's charts. Charts with the same hypotheses share one."""

from contextlib import AbstractContextManager

import numpy as np

from pide.errors import about
from pide.levy import LevyProcess
from pide.sequential.model import Chart, Model
from pide.sequential.ratio.sampled import SampledRatio


class ChartRatios:
    """Chart c has the ratio ``distinct[places[c]]``."""

    def __init__(self, model: Model, interval: float) -> None:
        self.distinct: list[SampledRatio] = []
        known: dict[tuple[LevyProcess, LevyProcess], int] = {}
        places = []
        for chart in model.charts:
            places.append(known.setdefault((chart.h0, chart.h1), len(known)))
            if len(known) > len(self.distinct):
                with about_chart(model, chart):
                    self.distinct.append(SampledRatio(chart.h0, chart.h1, interval))
        self.places = np.array(places)
        self.ties = np.array([ratio.tie for ratio in self.distinct])[self.places]


def first_charts(model: Model) -> np.ndarray:
    """The place of each sensor's first chart, and then the number of charts."""
    return np.cumsum([0, *(len(sensor.changed) for sensor in model.sensors)])


def about_chart(model: Model, chart: Chart) -> AbstractContextManager[None]:
    """Name this chart in any complaint about the input."""
    name = model.names[chart.sensor]
    several = len(model.sensors[chart.sensor].changed) > 1
    return about(f"{name}: {chart.change}" if several else name)
