"""A test that takes its observations as they come."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pide.errors import InputError
from pide.numerics import Array
from pide.sequential import times as timing
from pide.sequential.model import Model
from pide.sequential.monitoring.decisions import Decisions, SensorRun
from pide.sequential.monitoring.next_row import plain_row, plain_time
from pide.sequential.monitoring.rule import Rule
from pide.sequential.monitoring.state import State
from pide.sequential.monitoring.status import RestartStatus, Status, status_fields
from pide.sequential.observations import (
    Faults,
    Gaps,
    increment_of,
    increments_of,
    lead_in,
    require_gaps,
)
from pide.sequential.readings import as_frame

# A monitor cannot look ahead, so its usual spacing is the median of the first ones.
FEWEST_SPACINGS, MOST_SPACINGS = 3, 99


class Monitor:
    """All of `pide.Monitor` but for saving and loading, which need the layer of files."""

    def __init__(
        self,
        model: Model,
        *,
        restart: bool = False,
        sensor: int | str | None = None,
        gaps: Gaps = "refuse",
    ) -> None:
        require_gaps(gaps)
        self.rule, self.restart, self.gaps = Rule(model, sensor), restart, gaps
        self.state = State.fresh(len(self.rule.kinds))

    @property
    def model(self) -> Model:
        """What is being run, with its bounds."""
        return self.rule.model

    @property
    def decision(self) -> str | None:
        """That of the latest test, such as "11"; None while it is undecided."""
        return self._status.decision

    @property
    def at(self) -> timing.Label | None:
        """The time of that decision."""
        return self._status.at

    @property
    def sensors(self) -> list[SensorRun]:
        """Where each sensor stands in the latest test."""
        return self._status.sensors

    @property
    def finished(self) -> bool:
        """Whether further data would go unused."""
        return not self.restart and min(self.state.verdicts) >= 0

    def status(self) -> Status:
        """All that `pide run` reports. With ``restart`` the first call solves the model."""
        if not self.restart:
            return self._status
        spacing = self.rule.mean_time_between_false_alarms
        return RestartStatus(**vars(self._status), mean_time_between_false_alarms=spacing)

    @property
    def _status(self) -> Status:
        return Status(**status_fields(self.rule, self.state))

    def __repr__(self) -> str:
        return repr(self._status)

    def reset(self) -> None:
        """Begin a new test with the next increment."""
        new = State.fresh(len(self.rule.kinds))
        own = {name: getattr(new, name) for name in ("llr", "verdicts", "steps", "decided_at")}
        self.state = replace(self.state, start=None, **own)

    def update(self, values: Any, at: Any = None) -> Decisions:
        """Take one row with a value for each sensor, or many rows. Returns the tests that end.

        The values are what a data file would hold, and ``at`` their time or times. Pandas objects
        bring their own. A row with a NaN is dropped. After an error the monitor is unchanged.
        """
        state, kinds = State(**vars(self.state)), self.rule.kinds
        if (decisions := self._next_row(state, values, at)) is not None:
            self.state = state
            return decisions
        times, levels = self._rows(values, at)
        if self.finished:
            times, levels = times[:0], levels[:, :0]
        state.rows += len(times)
        whole = ~np.isnan(levels).any(axis=0)
        if not whole.all():
            times, levels = times[whole], levels[:, whole]
        known = int(state.last_values is not None and len(times) > 0)
        if known:
            times = self._after_last(times)
            levels = np.concatenate([np.array(state.last_values)[:, None], levels], axis=1)
        first = min(max(known, lead_in(kinds)), len(times))  # the row of the first increment
        used = slice(max(first - lead_in(kinds), 0), None)
        increments = levels
        faults: Faults = {}
        if len(times):
            increments, faults = increments_of(kinds, times[used], levels[:, used])
            if first and len(times) == 1:  # a first price that no return could start from
                self._raise_first(faults)
            for row, cause in self._time_faults(state, times):
                faults |= {(row - first, k): cause for k in range(len(kinds))}
        decisions, paths = self.rule.advance(state, times[first:], increments, faults, self.restart)
        if len(times):
            last = first + paths.shape[1] - 1
            state.last_time, state.last_values = timing.label(times[last]), levels[:, last].tolist()
            if last < len(times) - 1 or (not self.restart and len(decisions)):
                whole = whole[: np.flatnonzero(whole)[last - known]]
        state.dropped += len(whole) - int(np.count_nonzero(whole))
        self.state = state
        return decisions

    def _next_row(self, state: State, values: Any, at: Any) -> Decisions | None:
        """`update` for one plain row. For anything else None, with ``state`` as it was."""
        row = plain_row(values, len(self.rule.kinds))
        timed = row and not self.finished and plain_time(at, state, self.gaps == "join")
        if not (row and timed and state.last_values):
            return None
        time, spacing = timed
        increments = list(map(increment_of, self.rule.kinds, row, state.last_values))
        if (decisions := self.rule.step(state, time, increments, self.restart)) is not None:
            state.rows, state.last_time, state.last_values = state.rows + 1, timing.label(time), row
            if len(state.spacings) < MOST_SPACINGS:
                state.spacings = [*state.spacings, spacing]
        return decisions

    def _raise_first(self, faults: Faults) -> None:
        for (_, k), cause in faults.items():
            raise InputError(f"{self.model.names[k]}: {cause}")

    def _rows(self, values: Any, at: Any) -> tuple[Any, Array]:
        """The times, and the values as [sensor, row]. Row numbers come as a bare array."""
        count, times = len(self.rule.kinds), None
        if isinstance(values, pd.Series) and count > 1:  # one row of a frame
            values = values.to_frame().T if values.name is not None else values.to_numpy()
        if isinstance(values, pd.Series | pd.DataFrame):
            frame = pd.DataFrame(values)
            if set(self.model.names) <= set(frame.columns):
                frame = frame[self.model.names]
            frame = as_frame(frame)
            # A default index starts again in each batch, and so says nothing of time.
            times = None if isinstance(frame.index, pd.RangeIndex) else frame.index
            values = frame.to_numpy()
        try:
            levels = np.asarray(values, float)
        except (TypeError, ValueError):
            raise InputError("the observations must be numbers") from None
        if levels.ndim < 2 and (count == 1 or levels.size in (0, count)):
            levels = levels.reshape(-1, count)
        if levels.ndim != 2 or levels.shape[1] != count:
            raise InputError(f"each row needs {count} value(s), but the shape is {levels.shape}")
        if at is not None:
            times = timing.as_times([at] if np.ndim(at) == 0 else at)
        if times is None:
            times = np.arange(self.state.rows + 1, self.state.rows + 1 + len(levels))
        if len(times) != len(levels):
            raise InputError(f"there are {len(times)} time(s) for {len(levels)} row(s)")
        return times, levels.T

    def _after_last(self, times: Any) -> Any:
        """The times, with the last one seen before them."""
        last = self.state.last_time
        if not isinstance(last, str) and timing.kind(times) == "numbers":
            return np.concatenate([[last], times])
        before = timing.as_times([pd.Timestamp(last) if isinstance(last, str) else last])
        if timing.kind(before) != timing.kind(times):
            raise InputError(
                f"the times so far were {timing.kind(before)}, but these are {timing.kind(times)}"
            )
        return (before.tz_convert(times.tz) if times.tz else before).append(times)

    def _time_faults(self, state: State, times: Any) -> list[tuple[int, str]]:
        """The row after the first long gap, and the first that is out of order."""
        spacings, faults = timing.spacings(times), []
        seen = len(state.spacings)
        if seen < MOST_SPACINGS:
            state.spacings = state.spacings + spacings[: MOST_SPACINGS - seen].tolist()
        if self.gaps == "refuse" and len(spacings):
            suspects = np.flatnonzero(spacings > timing.GAP_SPACINGS * min(state.spacings))
            early = suspects[
                (seen + suspects >= FEWEST_SPACINGS) & (seen + suspects < MOST_SPACINGS)
            ]
            late = suspects[seen + suspects >= MOST_SPACINGS]
            wide = [
                row
                for row in early
                if spacings[row] > timing.GAP_SPACINGS * np.median(state.spacings[: seen + row])
            ]
            if len(late):
                wide += [
                    *late[spacings[late] > timing.GAP_SPACINGS * np.median(state.spacings)][:1]
                ]
            faults += [(int(row) + 1, timing.gap_message(times, row + 1)) for row in wide[:1]]
        for row in np.flatnonzero(spacings <= 0)[:1].tolist():
            before, now = timing.label(times[row]), timing.label(times[row + 1])
            cause = "appears twice" if before == now else f"follows {before}; times must increase"
            faults.append((row + 1, f"the time {now} {cause}"))
        return faults
