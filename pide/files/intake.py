"""Which rows of a stream its monitor gets."""

from copy import copy
from typing import Any

import numpy as np
import pandas as pd

from pide.errors import InputError
from pide.files.monitor import Monitor
from pide.files.resume import Resume
from pide.sequential import times as timing
from pide.sequential.observations import Rows, last_levels, lead_in


class Intake:
    """Hands a ``monitor`` the chosen ``rows``. With a ``resume``, only those that are new to it.

    It counts the rows that were ``used``, from the time ``first`` to ``last``, and ``dropped``.
    """

    def __init__(self, monitor: Monitor, rows: Rows) -> None:
        self.monitor, self.rows = monitor, rows
        self.resume: Resume | None = None
        self._refusal: InputError | None = None
        self.used = self.dropped = 0
        self.first: Any = None
        self.last: Any = None
        self._count, self.past_end = monitor.state.rows, False
        self._earlier: pd.DataFrame | None = None  # what the first increments start from

    @property
    def done(self) -> bool:
        return self.past_end or self.monitor.finished

    def take(self, frame: pd.DataFrame) -> Any:
        """A batch, with a `RangeIndex` if it has no times. After an error nothing has moved."""
        monitor, resume, count = self.monitor, copy(self.resume), self._count + len(frame)
        if resume and len(frame):
            frame = self._new_part(resume, frame)
        elif isinstance(frame.index, pd.RangeIndex):
            frame = frame.set_axis(np.arange(self._count, count) + 1)
        if len(frame):
            within = timing.between(frame.index, None, self.rows.end, "to")
            frame = frame[np.logical_and.accumulate(within)]
            decisions = self._update(frame)
            self.past_end = not within.all()
        else:
            decisions = monitor.update([])
        if resume:
            resume.record(frame)
            monitor.trail = resume.trail if resume.is_sure else None
        self._count, self.resume = count, resume
        return decisions

    def _new_part(self, resume: Resume, frame: pd.DataFrame) -> pd.DataFrame:
        """Data that contradict the state stay refused, even in parts that would not show it."""
        if self._refusal:
            raise self._refusal
        try:
            return resume.new_part(frame)
        except InputError as error:
            self._refusal = error
            raise

    def _update(self, frame: pd.DataFrame) -> Any:
        rows, monitor = self.rows, self.monitor
        for time in rows.skip:
            frame = frame.copy()
            frame[timing.between(frame.index, time, time, "skip")] = np.nan
        started = timing.between(frame.index, rows.start, None, "from")
        started = np.logical_or.accumulate(started) | (monitor.state.last_time is not None)
        earlier, frame = self._lead_in(frame[~started]), frame[started]
        if len(frame) and earlier is not None:
            frame, earlier = pd.concat([earlier, frame]), None
        values, dropped = frame.to_numpy(), monitor.state.dropped
        decisions = monitor.update(values, frame.index)
        self._earlier = earlier
        self.dropped += monitor.state.dropped - dropped
        blank = np.isnan(values)
        unused = blank.all(axis=1) if monitor.model.is_chart else blank.any(axis=1)
        self._count_used(frame.index[~unused])
        return decisions

    def _lead_in(self, early: pd.DataFrame) -> pd.DataFrame | None:
        """The last levels before the period, once these ``early`` rows have come too."""
        kinds = self.monitor.tracker.kinds
        if not len(early) or not lead_in(kinds):
            return self._earlier
        early = pd.concat([self._earlier, early])
        if self.monitor.model.is_chart:
            rows, levels = last_levels(kinds, early.to_numpy().T)
            early = pd.DataFrame(levels.T, early.index[rows])
        else:
            early = early.dropna().tail(1)
        return early if len(early) else None

    def _count_used(self, times: pd.Index) -> None:
        last_time = self.monitor.state.last_time
        if self.monitor.finished and last_time is not None:
            times = times[np.logical_and.accumulate(timing.until(times, last_time))]
        if len(times):
            self.first = self.first if self.used else times[0]
            self.used, self.last = self.used + len(times), times[-1]
