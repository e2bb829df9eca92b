"""A model's charts as the solver takes them. Charts of one kind share their work."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pide.levy.limits import require_fit_to_sample
from pide.numerics import Array
from pide.numerics.threads import one_thread
from pide.sequential.chart_ratios import about_chart
from pide.sequential.model import Chart, Model
from pide.sequential.ratio.continuous import GROWTHS, continuous_ratio, equal_hypotheses
from pide.sequential.ratio.operator import operator_of
from pide.sequential.ratio.sampled import SampledRatio
from pide.sequential.ratio.surface import ROUGH_TOLERANCE, THIN_LAYER, TOLERANCE
from pide.solver import (
    ChartSurface,
    CoupledCharts,
    IndependentCharts,
    Operator,
    Process,
    Steps,
    TwoSidedCharts,
)

_LEAST_INFORMATION = 2e-15  # the variance of a step
_COUPLING_SHARE = 0.1  # of the tolerance, for the terms that couple two walks


@dataclass(frozen=True)
class Kinds:
    """Charts are of one kind if they have the same hypotheses and the same one of the ``marks``."""

    model: Model
    summed: bool
    marks: Sequence[Hashable]
    asked_tolerance: float | None

    @cached_property
    def places(self) -> Array:
        """The kind of each chart."""
        if self.is_coupled_pair:
            return np.arange(2)
        known: dict[Hashable, int] = {}
        keys = ((c.h0, c.h1, mark) for c, mark in zip(self.model.charts, self.marks, strict=True))
        return np.array([known.setdefault(key, len(known)) for key in keys])

    @cached_property
    def firsts(self) -> Array:
        """The first chart of each kind."""
        return np.unique(self.places, return_index=True)[1]

    @cached_property
    def operators(self) -> list[Operator]:
        """Of each kind by itself."""
        known: dict[Hashable, Operator] = {}
        charts = [self.model.charts[c] for c in self.firsts]
        for chart in charts:
            if (chart.h0, chart.h1) not in known:
                known[chart.h0, chart.h1] = self._operator(chart)
        return [known[chart.h0, chart.h1] for chart in charts]

    @cached_property
    def is_independent(self) -> bool:
        model = self.model
        if len(model.charts) > len(model.sensors) or model.common_jump_rate:
            return False
        if not model.correlation:
            return True
        noisy = [any(own.sigma for own in sensor.processes) for sensor in model.sensors]
        return not np.triu(model.correlations * np.outer(noisy, noisy), 1).any()

    @property
    def is_coupled_pair(self) -> bool:
        return len(self.model.charts) == len(self.model.sensors) == 2 and not self.is_independent

    @cached_property
    def tolerance(self) -> float:
        """By default that of a test: 1e-6, or 1e-4 where the solutions are rough."""
        if self.asked_tolerance is not None:
            return self.asked_tolerance
        charts = [self.model.charts[c] for c in self.firsts]
        if self.model.sampling_interval:
            is_rough = any(c.h0.jumps.components or c.h1.jumps.components for c in charts)
        else:
            axes = (own.axes[0] for own in self.operators)
            is_rough = any(not own.compensated and own.layer <= THIN_LAYER for own in axes)
            is_rough &= len(self.model.charts) > 1
        return ROUGH_TOLERANCE if is_rough else TOLERANCE

    @cached_property
    def worlds(self) -> tuple[list[tuple[int, ...]], Array]:
        """The distinct worlds, each as the kinds that change, and the place of each model's."""
        known: dict[tuple[int, ...], int] = {}
        worlds = (tuple(self.places[list(own)]) for own in self.model.changed_worlds.values())
        places = np.array([known.setdefault(world, len(known)) for world in worlds])
        return list(known), places

    def apart(self, tolerance: float | None = None) -> IndependentCharts:
        """As if all the charts were independent."""
        counts, tolerance = np.bincount(self.places), tolerance or self.tolerance
        return IndependentCharts(self.operators, counts, self.worlds[0], self.summed, tolerance)

    def surface(self) -> ChartSurface | None:
        """None if the solver has no equations for these charts together."""
        if self.is_independent:
            return self.apart()
        if self._is_two_sided:
            return TwoSidedCharts(self.operators, self.tolerance)
        if not self.is_coupled_pair or self.apart().is_stepwise:
            return None
        operator = operator_of(self.model, _COUPLING_SHARE * self.tolerance)
        return CoupledCharts(operator, self.summed, self.tolerance)

    @property
    def _is_two_sided(self) -> bool:
        model = self.model
        if self.summed or not model.sampling_interval or len(model.sensors) != 1:
            return False
        if len(model.charts) != 2 or not all(map(_is_shift, model.charts)):
            return False
        rise, fall = (chart.h1.drift - chart.h0.drift for chart in model.charts)
        return rise * fall < 0

    def _operator(self, chart: Chart) -> Operator:
        interval = self.model.sampling_interval
        with about_chart(self.model, chart):
            if interval and _is_shift(chart):
                require_fit_to_sample((chart.h0, chart.h1), interval)
                strength = abs(chart.h1.drift - chart.h0.drift) / chart.h0.sigma
                if strength**2 * interval < _LEAST_INFORMATION:
                    raise equal_hypotheses()
                motion = Process(strength, -GROWTHS * strength**2 / 2, GROWTHS)
                return Operator((motion,), clock=Steps(interval))
            with one_thread():
                if interval is None:
                    return Operator((continuous_ratio(chart.h0, chart.h1, shocks=False),))
                walk = SampledRatio(chart.h0, chart.h1, interval).walk
            return Operator((walk,), clock=Steps(interval))


def _is_shift(chart: Chart) -> bool:
    """Whether just the mean of normal data changes."""
    h0, h1 = chart.h0, chart.h1
    return h0.sigma == h1.sigma > 0 and not (h0.jumps.components or h1.jumps.components)
