"""The sampled ratios of a model's charts. Charts with the same hypotheses share one."""

from contextlib import AbstractContextManager
from functools import lru_cache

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
                    self.distinct.append(shared_ratio(chart.h0, chart.h1, interval))
        self.places = np.array(places)
        self.ties = np.array([ratio.tie for ratio in self.distinct])[self.places]


def shared_ratio(h0: LevyProcess, h1: LevyProcess, interval: float) -> SampledRatio:
    """The latest few are kept, as a design and its runs need the same tables."""
    if all(law.analytic for process in (h0, h1) for law in process.jumps.components):
        return _kept_ratio(h0, h1, interval)
    return SampledRatio(h0, h1, interval)


_kept_ratio = lru_cache(maxsize=16)(SampledRatio)


def first_charts(model: Model) -> np.ndarray:
    """The place of each sensor's first chart, and then the number of charts."""
    return np.cumsum([0, *(len(sensor.changed) for sensor in model.sensors)])


def about_chart(model: Model, chart: Chart) -> AbstractContextManager[None]:
    """Name this chart in any complaint about the input."""
    name = model.names[chart.sensor]
    several = len(model.sensors[chart.sensor].changed) > 1
    return about(f"{name}: {chart.change}" if several else name)
