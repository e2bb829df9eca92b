"""A model's charts, which take rows as they come. Each sensor keeps its own clock."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pide.errors import InputError
from pide.numerics import Array
from pide.numerics.compiling import entry
from pide.sequential import filtering
from pide.sequential import times as timing
from pide.sequential.alarms import loops
from pide.sequential.alarms.clocks import GAP, longest_single, own_spans
from pide.sequential.alarms.records import Alarms
from pide.sequential.alarms.reporting import report_alarms, report_misfits
from pide.sequential.alarms.state import ChartState, SavedCharts
from pide.sequential.alarms.status import ChartStatus, status_fields
from pide.sequential.alarms.steps import ChartSteps
from pide.sequential.chart_ratios import first_charts
from pide.sequential.clock import Clock
from pide.sequential.monitoring.batch import times_after
from pide.sequential.monitoring.given import as_rows, plain_row, plain_time
from pide.sequential.observations import Gaps, increments_of
from pide.sequential.rules.rule import ChartRule

BLOCK_VALUES, LEAST_BLOCK = 2**17, 500  # in a block of all the charts; and rows
KEPT_EPISODES = 1000
SPARE_TIMES = 1000  # of single rows, which are forgotten together


class ChartTrace(NamedTuple):
    """What some rows did: ``statistics[chart, row]``, ``strays[sensor, row]``, and alarms' rows."""

    statistics: Array
    strays: Array
    alarms: Array


class RunningCharts:
    """Rows that are ``in_order`` may have times that repeat or step back."""

    restart, finished = True, False

    def __init__(self, rule: ChartRule, gaps: Gaps, memory: Array | None = None) -> None:
        self.rule, self.gaps, self.in_order = rule, gaps, False
        self.model = model = rule.settled
        self.kinds = [sensor.observe for sensor in model.sensors]
        self._steps = steps = ChartSteps(model, model.sampling_interval or math.nan)
        filters, fresh = filtering.packed([sensor.memory for sensor in model.sensors])
        kinds = np.array(list(map(loops.KINDS.index, self.kinds)))
        thresholds = model.chart_thresholds - steps.ratios.ties
        self._panel = loops.Panel(kinds, filters, first_charts(model), thresholds, steps.ranges)
        self.cumulative = np.flatnonzero(kinds != loops.INCREMENT)
        memory = fresh if memory is None else memory
        self.state = ChartState.fresh(memory, len(thresholds), rule.recursion.start)
        self._values = np.empty(len(kinds))
        self._quiet_loop: Callable[..., bool] | None = None
        self._take_quiet: Callable[[int, float], bool] | None = None

    @property
    def bounds(self) -> list[list[float]]:
        """Each sensor's thresholds."""
        parts = np.split(self.model.chart_thresholds, self._panel.firsts[1:-1])
        return [own.tolist() for own in parts]

    def prepare(self) -> None:
        """Do now what the last row would otherwise wait for."""
        self.rule.mean_time_between_false_alarms  # noqa: B018

    def status(self) -> ChartStatus:
        return ChartStatus(**status_fields(self.rule, self.state))

    def reset(self) -> None:
        self.state.figures.statistics[:] = self.rule.recursion.start
        self.state.figures.evidence[:] = 0

    def saved(self) -> SavedCharts:
        return self.state.saved()

    def resume(self, saved: Any) -> None:
        if not isinstance(saved, SavedCharts):
            raise InputError("the saved monitor is damaged")
        self.state, self._take_quiet = self.state.resumed(saved), None

    def update(self, values: Any, at: Any) -> Alarms:
        """As `Monitor.update`. A plain row with nothing to report takes one compiled call."""
        state = self.state
        time = state.rows + 1 if at is None else at
        row = state.rows - state.dropped + 1
        if type(time) is type(state.latest) is int:
            spacing = float(time - state.latest)
        else:
            time, spacing = _timed(at, state)
        if spacing > 0 and self._holds(values) and (self._take_quiet or self._bind())(row, spacing):
            state.rows += 1
            state.latest = state.times[row] = time
            if not row % SPARE_TIMES:
                state.forget_times()
            return Alarms()
        state = state.copy()
        alarms = self.take_rows(state, *as_rows(values, at, self.model.names, state.rows))
        state.episodes = state.episodes[-KEPT_EPISODES:]
        self.state, self._take_quiet = state, None
        return alarms

    def take_rows(
        self,
        state: ChartState,
        times: Any,
        levels: Array,
        observer: Callable[[ChartTrace], None] | None = None,
    ) -> Alarms:
        """Rows with their values as [sensor, row]. After an error the ``state`` is of no use."""
        state.rows += len(times)
        if (blank := np.isnan(levels).all(axis=0)).any():
            times, levels = times[~blank], levels[:, ~blank]
            state.dropped += int(blank.sum())
        numbers = np.arange(-len(times), 0) + state.rows - state.dropped + 1  # of the rows used
        alarms, size = Alarms(), max(BLOCK_VALUES // len(self.model.charts), LEAST_BLOCK)
        spacings = self._spacings(state, times)
        for first in range(0, len(times), size):
            rows = slice(first, first + size)
            own = times[rows], np.array(levels[:, rows], order="C"), spacings[rows], numbers[rows]
            block = self._take_block(state, *own, alarms)
            if observer:
                observer(block)
        return alarms

    def _take_block(
        self,
        state: ChartState,
        times: Any,
        levels: Array,
        spacings: Array,
        numbers: Array,
        alarms: Alarms,
    ) -> ChartTrace:
        panel, figures = self._panel, state.figures
        z, lapses = np.empty(levels.shape), np.empty(levels.shape)
        row, k = loops.take_increments(panel, figures, levels, spacings, z, lapses)
        if row < len(times):
            _, faults = increments_of([self.kinds[k]], times[row:], levels[k : k + 1, row:])
            raise BadValue(k, times[row], f"{self.model.names[k]}: {faults[0, 0]}")
        spans, strays = self._spans(state, times, z, lapses), np.empty(levels.shape, bool)
        loops.take_residuals(panel, figures, z, spans, strays)
        statistics = self._steps(z, spans if spans.max() > 1 else None, times)
        found = np.empty((len(times), 3), int)
        count = loops.follow_charts(self.rule.recursion, panel, figures, statistics, numbers, found)

        onsets = np.union1d(found[:count, 2], figures.onsets)
        onsets = onsets[onsets >= numbers[0]]
        state.times |= zip(onsets.tolist(), _each(times, numbers.searchsorted(onsets)), strict=True)
        if count:
            rows, charts, onsets = found[:count].T
            reached = statistics[:, rows] >= panel.thresholds[:, None]
            sounded = zip(numbers[rows].tolist(), _each(times, rows), strict=True)
            alarms += report_alarms(self.model, state, sounded, charts, onsets, reached)
        report_misfits(self.model, state, times, strays)
        state.forget_times()
        state.latest = times[-1].item() if isinstance(times[-1], np.generic) else times[-1]
        return ChartTrace(statistics, strays, numbers[found[:count, 0]] - 1)

    def _spacings(self, state: ChartState, times: Any) -> Array:
        """Of each row from the one before."""
        if state.last_time is None or not len(times):
            spacings = np.append(1.0, timing.spacings(times))
        else:
            spacings = timing.spacings(times_after([state.last_time], times))
        if not self.in_order and spacings.min(initial=1) <= 0:
            row = int((spacings <= 0).argmax())
            before = timing.label(times[row - 1]) if row else state.last_time
            raise InputError(timing.order_message(before, timing.label(times[row])))
        return spacings

    def _spans(self, state: ChartState, times: Any, z: Array, lapses: Array) -> Array:
        """The intervals of each increment. One across a gap is left out, unless it is joined."""
        spans, sensors = np.ones(z.shape), self.cumulative
        if len(sensors):
            state.clocks = dict(state.clocks)
            lapses = np.where(np.isnan(z[sensors]), np.nan, lapses[sensors])
            spans[sensors] = own_spans(state.clocks, sensors, times, lapses)
            gaps = spans == GAP
            spans[gaps] = 1
            state.missing += int(spans.sum()) - spans.size
            if self.gaps == "refuse":
                z[gaps] = np.nan
                state.gaps += int(gaps.sum())
        return spans

    def _holds(self, values: Any) -> bool:
        """Whether these are one row, which is then where the compiled loop reads it."""
        room = self._values
        if isinstance(values, float) and len(room) == 1:
            room[0] = values
        elif type(values) is np.ndarray and values.shape == room.shape and values.dtype == float:
            room[:] = values
        elif row := plain_row(values, len(room)):
            room[:] = row
        else:
            return False
        return True

    def _bind(self) -> Callable[[int, float], bool]:
        """The loop for a quiet row, with all its arguments but the row's number and spacing."""
        singles, clocks = np.full(len(self.kinds), np.inf), self.state.clocks
        for k in self.cumulative.tolist():
            singles[k] = longest_single(clocks.get(k, Clock()))
        room = self._values, np.empty(len(singles)), np.empty(len(self.model.charts))
        tables = loops.RowTables(*self._steps.packed, singles, *room)
        fixed = self.rule.recursion, self._panel, tables, self.state.figures
        self._quiet_loop = self._quiet_loop or entry(loops.take_quiet_row, *fixed, 0, 0.0)
        self._take_quiet = partial(self._quiet_loop, *fixed)
        return self._take_quiet


class BadValue(InputError):
    """A value that cannot be used, of which its source may have more to say."""

    def __init__(self, sensor: int, time: Any, message: str) -> None:
        super().__init__(message)
        self.sensor, self.time = sensor, time


def _timed(at: Any, state: ChartState) -> tuple[Any, float]:
    """The row's time, and how long after the last it is; 0 unless both are plain times."""
    last = state.latest
    if isinstance(at, float) and isinstance(last, int | float):
        return at, at - last if math.isfinite(at) else 0.0
    if type(at) is type(last) is pd.Timestamp and at.tz == last.tz:
        return at, (at.asm8 - last.asm8) / timing.SECOND
    return plain_time(at, state.rows, state.last_time) or (at, 0.0)


def _each(times: Any, rows: Array) -> list[timing.Label]:
    if len(rows) == 1:  # an index would cost more than the rest of the row
        return [timing.label(times[rows[0]])]
    return timing.labels(pd.Index(times[rows])) if len(rows) else []
