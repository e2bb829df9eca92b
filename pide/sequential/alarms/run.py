"""Run charts on a whole history."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pide.errors import InputError
from pide.numerics import Array
from pide.sequential import times as timing
from pide.sequential.alarms.records import Alarms
from pide.sequential.alarms.running import BadValue, ChartTrace, RunningCharts
from pide.sequential.alarms.status import ChartStatus, status_fields
from pide.sequential.observations import Rows, last_levels, no_increment, skipped_rows
from pide.sequential.readings import account, all_readings, joined
from pide.sequential.rules.rule import ChartRule

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LABELS = "calm", "turbulent", "neither"


@dataclass(frozen=True, repr=False)
class ChartRun(ChartStatus):
    """What `run` found under a chart. ``levels[sensor, row]`` are the data, at these ``times``.

    ``alarm_rows`` has the place of each of the ``alarms`` among those rows.
    """

    alarms: Alarms = field(repr=False)
    times: pd.Index = field(repr=False, compare=False)
    levels: Array = field(repr=False, compare=False)
    alarm_rows: Array = field(repr=False, compare=False)
    # A long run of many charts has too many statistics to keep, so they are found again.
    _replay: Callable[[Callable[[ChartTrace], None]], Any] = field(repr=False, compare=False)

    def as_dict(self) -> dict[str, Any]:
        return {"alarms": self.alarms.records()} | super().as_dict()

    def traced(self, charts: Sequence[int], sensors: Sequence[int]) -> ChartTrace:
        """The statistics of the charts at these places, and the misfit rows of these sensors."""
        parts: list[tuple[Array, Array]] = []
        self._replay(lambda own: parts.append((own.statistics[charts, :], own.strays[sensors, :])))
        statistics, strays = (np.concatenate(own, axis=1) for own in zip(*parts, strict=True))
        return ChartTrace(statistics, strays, self.alarm_rows)

    @cached_property
    def paths(self) -> Array:
        """[chart, row]: each statistic after each row, and NaN where its sensor had no step."""
        return self.traced(range(len(self.model.charts)), []).statistics

    @cached_property
    def episode_rows(self) -> Array:
        """[episode, first or last]: where in ``times`` each has its onset and its last alarm."""
        ends = np.cumsum([0, *(own.alarms for own in self.episodes)])
        steps = np.array([self.alarms[first].steps for first in ends[:-1]], int)
        onsets = self.alarm_rows[ends[:-1]] - steps + 1
        return np.column_stack([onsets, self.alarm_rows[ends[1:] - 1]])

    @property
    def labels(self) -> pd.Series:
        """For each row: turbulent in an episode, neither if no hypothesis fits, or else calm."""
        codes = np.zeros(len(self.times), int)
        for first, last in self.episode_rows:
            codes[first : last + 1] = LABELS.index("turbulent")
        if self.misfits:
            sensors = [self.model.names.index(own.sensor) for own in self.misfits]
            codes[self.traced([], sensors).strays.any(axis=0)] = LABELS.index("neither")
        return pd.Series(pd.Categorical.from_codes(codes, LABELS), self.times, name="label")

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw the data above their charts, with the episodes; and save it if given a ``path``."""
        from pide.plots.alarms import plot_alarms

        return plot_alarms(self, path)


def run_charts(
    rule: ChartRule, data: Sequence[Any], rows: Rows, memory: Array | None = None
) -> ChartRun:
    """On series that are in memory. ``memory[sensor]`` is its filter's state at the start."""
    series = all_readings(data, len(rule.model.sensors))
    charts = RunningCharts(rule, rows.gaps, memory)
    charts.in_order = True  # as they are once joined
    times, levels, dropped = _chosen(*joined(series), rows, charts.kinds)
    state, alarm_rows = charts.state.copy(), []
    try:
        alarms = charts.take_rows(state, times, levels, lambda own: alarm_rows.append(own.alarms))
    except BadValue as error:
        if cause := series[error.sensor].flaw_at(error.time):
            raise InputError(f"{charts.model.names[error.sensor]}: {cause}") from None
        raise InputError(str(error)) from None
    state.dropped = dropped
    origins = [own.origin for own in series]
    return ChartRun(
        **status_fields(rule, state),
        read=account(charts.model.names, origins, times[0], times[-1], len(times), dropped),
        alarms=alarms,
        times=times,
        levels=levels,
        alarm_rows=np.concatenate(alarm_rows),
        _replay=partial(_replay, rule, rows, memory, times, levels),
    )


def _replay(
    rule: ChartRule, rows: Rows, memory: Array | None, times: pd.Index, levels: Array, observer: Any
) -> None:
    charts = RunningCharts(rule, rows.gaps, memory)
    charts.in_order = True
    charts.take_rows(charts.state, times, levels, observer)


def _chosen(
    times: pd.Index, levels: Array, rows: Rows, kinds: Sequence[str]
) -> tuple[pd.Index, Array, int]:
    """The period's rows that have a value, after each level's last; and how many have none."""
    used = ~np.isnan(levels).all(axis=0) & ~skipped_rows(times, rows)
    period = np.flatnonzero(timing.between(times, rows.start, rows.end, "from and to"))
    if not used[period].any():
        raise no_increment(times)
    first, stop = period[0], period[-1] + 1
    earlier = np.flatnonzero(used[:first])
    leading, lead_in = last_levels(kinds, levels[:, earlier])
    own = first + np.flatnonzero(used[first:stop])
    levels = levels[:, first:stop] if len(own) == stop - first else levels[:, own]
    if len(leading):
        levels = np.concatenate([lead_in, levels], axis=1)
    return times[np.append(earlier[leading], own)], levels, int(stop - first) - len(own)
