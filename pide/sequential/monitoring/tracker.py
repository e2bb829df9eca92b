"""From rows as they come to the rule's increments, each over its number of intervals."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pide.errors import InputError
from pide.numerics import Array
from pide.sequential import times as timing
from pide.sequential.clock import MOST_SPACINGS, Clock
from pide.sequential.monitoring.decisions import Decisions
from pide.sequential.monitoring.rule import Rule
from pide.sequential.monitoring.state import State
from pide.sequential.observations import Faults, Gaps, increment_of, increments_of, lead_in


@dataclass
class Tracker:
    """Moves a `State` on by rows of data. After an error that state is of no use.

    Rows that are ``in_order`` may have times that repeat or step back.
    """

    rule: Rule
    restart: bool
    gaps: Gaps
    in_order: bool = False

    def is_over(self, state: State) -> bool:
        return not self.restart and state.decided

    def take_row(
        self, state: State, time: Any, spacing: float, values: list[float]
    ) -> Decisions | None:
        """A short cut for a sound row on time. For any other None, with ``state`` as it was."""
        before, kinds = state.clock, self.rule.kinds
        if self.is_over(state) or state.last_values is None:
            return None
        if spacing <= 0 or before.is_gap(spacing):
            return None
        clock = before.extended(state.last_time, [spacing])
        if lead_in(kinds) and not self._stays_single(before, clock, spacing):
            return None
        increments = list(map(increment_of, kinds, values, state.last_values))
        decisions = self.rule.step(state, time, increments, self.restart)
        if decisions is not None:
            if not before.settled:
                state.clock, state.opening = clock, self._opening(clock, _remembered(state))
            state.rows += 1
            state.last_time, state.last_values = timing.label(time), values
        return decisions

    def take_rows(self, state: State, times: Any, levels: Array) -> Decisions:
        """Any rows, with their values as [sensor, row]. Those with a NaN are dropped."""
        if self.is_over(state):
            times, levels = times[:0], levels[:, :0]
        state.rows += len(times)
        whole = ~np.isnan(levels).any(axis=0)
        if not whole.all():
            times, levels = times[whole], levels[:, whole]
        decisions = Decisions.joined(self.rule.worlds, times, state.start, [])
        if len(times):
            decisions, used = self._take_whole(state, times, levels)
            if self.is_over(state):
                whole = whole[: np.flatnonzero(whole)[used - 1]]
        state.dropped += len(whole) - int(np.count_nonzero(whole))
        return decisions

    def _take_whole(self, state: State, times: Any, levels: Array) -> tuple[Decisions, int]:
        """Returns the tests that end, and how many of the rows were used."""
        rule, back, earlier = self.rule, lead_in(self.rule.kinds), _remembered(state)
        if earlier:
            times = _after([time for time, _ in earlier], times)
            levels = np.concatenate([np.array([row for _, row in earlier]).T, levels], axis=1)
        first = max(len(earlier), back)  # the row of the first new increment
        last_known = max(len(earlier) - 1, 0)
        spacings = timing.spacings(times)

        def clock_at(row: int) -> Clock:
            return state.clock.extended(times[last_known], spacings[last_known:row])

        # Rows index `times`. Increment i ends in row i + back, and so has spacing i if it has any.
        increments, faults = increments_of(rule.kinds, times, levels)
        if back and len(times) == 1:  # a first price that no return could start from
            rule.refuse(faults)
        for row, cause in self._time_faults(state.clock, times, spacings, last_known):
            faults |= {(row - back, k): cause for k in range(len(rule.kinds))}

        start, parts, row, reached = state.start, [], first, first
        for stop in self._stretches(state.clock, times, spacings, last_known):
            clock, join = clock_at(stop - 1), self.gaps == "join"
            spans = clock.spans(spacings[row - 1 : stop - 1], join) if back else None
            own: Faults = {
                (i + back - row, k): cause
                for (i, k), cause in faults.items()
                if row <= i + back < stop
            }
            z = increments[:, row - back : stop - back]
            tests, paths = rule.advance(state, times[row:stop], z, spans, own, self.restart)
            parts.append((row, tests))
            reached = max(reached, row + paths.shape[1])
            if stop == len(times) or self.is_over(state):
                break
            row = self._rewind(state, clock, spacings, stop)
            reached = stop + 1

        last = reached - 1
        state.clock = clock_at(last)
        if back and not state.clock.settled:
            rows = zip(map(timing.label, times[:last]), levels[:, :last].T.tolist(), strict=True)
            state.opening = list(rows)
        else:
            state.opening = []
        state.last_time, state.last_values = timing.label(times[last]), levels[:, last].tolist()
        return Decisions.joined(rule.worlds, times, start, parts), reached - len(earlier)

    def _stretches(self, clock: Clock, times: Any, spacings: Array, known: int) -> Iterator[int]:
        """Each row whose time shows that earlier rows span other intervals; and then the end."""
        time, join = times[known], self.gaps == "join"
        if lead_in(self.rule.kinds) and not clock.extended(time, spacings[known:]).regular:
            for row in range(known + 1, len(times)):
                if clock.settled:
                    break
                before, clock = clock, clock.extended(time, spacings[row - 1 : row])
                old, new = (own.spans(spacings[: row - 1], join) for own in (before, clock))
                if not np.array_equal(old, new):  # type: ignore[arg-type]
                    yield row
        yield len(times)

    def _rewind(self, state: State, clock: Clock, spacings: Array, row: int) -> int:
        """Undo the open test, which has come up to this row, and return its first row."""
        first = row - max(state.steps)
        if state.decided or first < 1:
            return row
        spans = clock.spans(spacings[first - 1 : row - 1], self.gaps == "join")
        if spans is not None:
            state.missing -= int((spans - 1).sum())
        state.begin_test()
        return first

    def _time_faults(
        self, clock: Clock, times: Any, spacings: Array, known: int
    ) -> Iterator[tuple[int, str]]:
        """Among the rows after the ``known`` one, the first after a gap and first out of order."""
        spacings = spacings[known:]
        if self.gaps == "refuse":
            for row in _gaps(clock, times[known], spacings)[:1]:
                yield known + row + 1, timing.gap_message(times, known + row + 1)
        if self.in_order:
            return
        for row in (known + np.flatnonzero(spacings <= 0)[:1]).tolist():
            before, now = timing.label(times[row]), timing.label(times[row + 1])
            cause = "appears twice" if before == now else f"follows {before}; times must increase"
            yield row + 1, f"the time {now} {cause}"

    def _opening(self, clock: Clock, rows: list[Any]) -> list[Any]:
        return rows if lead_in(self.rule.kinds) and not clock.settled else []

    @staticmethod
    def _stays_single(before: Clock, clock: Clock, spacing: float) -> bool:
        """Whether this spacing is one interval, and leaves the earlier ones as they were."""
        if before.settled:
            return clock.is_single(spacing)
        return clock.regular or not (before.tick or clock.tick)


def _remembered(state: State) -> list[tuple[timing.Label, list[float]]]:
    if state.last_time is None or state.last_values is None:
        return []
    return [*state.opening, (state.last_time, state.last_values)]


def _gaps(clock: Clock, time: Any, spacings: Array) -> list[int]:
    """Which of these spacings are gaps, each by the clock of the rows before it."""
    early, final = max(MOST_SPACINGS - len(clock.spacings), 0), clock.extended(time, spacings)
    suspects = spacings[:early] > timing.GAP_SPACINGS * min(final.spacings, default=0)
    gaps = [
        row
        for row in np.flatnonzero(suspects).tolist()
        if clock.extended(time, spacings[:row]).is_gap(spacings[row])
    ]
    return gaps + (early + np.flatnonzero(final.is_gap(spacings[early:]))).tolist()


def _after(earlier: list[timing.Label], times: Any) -> Any:
    """The times, with some that were seen before them."""
    dated = isinstance(earlier[-1], str)
    if not dated and timing.kind(times) == "numbers":
        return np.concatenate([earlier, times])
    stamps = [pd.Timestamp(time) for time in earlier] if dated else []
    before = pd.Index([time.tz_convert("UTC") if time.tz else time for time in stamps] or earlier)
    if timing.kind(before) != timing.kind(times):
        raise InputError(
            f"the times so far were {timing.kind(before)}, but these are {timing.kind(times)}"
        )
    return (before.tz_convert(times.tz) if times.tz else before).append(times)
