"""Which rows of a stream its monitor gets."""

import numpy as np
import pandas as pd

from pide.files.monitor import Monitor
from pide.sequential import times as timing
from pide.sequential.monitoring.decisions import Decisions
from pide.sequential.observations import Rows, lead_in


class Intake:
    """Hands a ``monitor`` the chosen ``rows``. It passes over times seen before."""

    def __init__(self, monitor: Monitor, rows: Rows) -> None:
        self.monitor, self.rows = monitor, rows
        self._resumed_at = monitor.state.last_time
        self._count, self._past_end = monitor.state.rows, False
        self._earlier: pd.DataFrame | None = None  # the last row before the period starts

    @property
    def done(self) -> bool:
        return self._past_end or self.monitor.finished

    def take(self, frame: pd.DataFrame) -> Decisions:
        count, rows, monitor = self._count + len(frame), self.rows, self.monitor
        if isinstance(frame.index, pd.RangeIndex):
            frame = frame.set_axis(np.arange(self._count, count) + 1)
        if not len(frame):
            return monitor.update([])
        if self._resumed_at is not None:
            seen = timing.until(frame.index, self._resumed_at)
            frame = frame[~np.logical_and.accumulate(seen)]
        fresh = len(frame) > 0
        for time in rows.skip:
            frame = frame.copy()
            frame[timing.between(frame.index, time, time, "skip")] = np.nan
        started = timing.between(frame.index, rows.start, None, "from")
        started = np.logical_or.accumulate(started) | (monitor.state.last_time is not None)
        early, frame = frame[~started].dropna(), frame[started]
        earlier = early.tail(1) if len(early) else self._earlier
        within = np.logical_and.accumulate(timing.between(frame.index, None, rows.end, "to"))
        frame = frame[within]
        if len(frame) and earlier is not None:
            frame = pd.concat([earlier, frame]) if lead_in(monitor.rule.kinds) else frame
            earlier = None
        decisions = monitor.update(frame.to_numpy(), frame.index)
        self._count, self._earlier, self._past_end = count, earlier, not within.all()
        self._resumed_at = None if fresh else self._resumed_at
        return decisions
