"""From rows as they come to the rule's increments, each over its number of intervals."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from pide.numerics import Array
from pide.sequential import times as timing
from pide.sequential.clock import Clock
from pide.sequential.monitoring.batch import Row, TimedRows
from pide.sequential.monitoring.decisions import Decisions
from pide.sequential.monitoring.runner import Runner
from pide.sequential.monitoring.state import State
from pide.sequential.observations import Gaps, increment_of, increments_of


@dataclass
class Tracker:
    """Moves a `State` on by rows of data. After an error that state is of no use.

    Rows that are ``in_order`` may have times that repeat or step back.
    """

    runner: Runner
    restart: bool
    gaps: Gaps
    in_order: bool = False

    def is_over(self, state: State) -> bool:
        return not self.restart and state.decided

    def take_row(
        self, state: State, time: Any, spacing: float, values: list[float]
    ) -> Decisions | None:
        """A short cut for a sound row on time. For any other None, with ``state`` as it was."""
        clock, runner = state.clock, self.runner
        if self.is_over(state) or state.last_values is None:
            return None
        if spacing <= 0 or clock.is_gap(spacing):
            return None
        if clock.settled:
            on_time = clock.is_single(spacing)
        else:
            clock = clock.extended(state.last_time, [spacing])
            on_time = clock.plain
        if runner.lead_in and not on_time:
            return None
        increments = list(map(increment_of, runner.kinds, values, state.last_values))
        decisions = runner.step(state, time, increments, self.restart)
        if decisions is not None:
            state.opening = _remembered(state) if self._may_revise(clock) else []
            state.clock, state.rows = clock, state.rows + 1
            state.last_time, state.last_values = timing.label(time), values
        return decisions

    def take_rows(self, state: State, times: Any, levels: Array) -> Decisions:
        """Any rows, with their values as [sensor, row]. Those with a NaN are dropped."""
        if self.is_over(state):
            times, levels = times[:0], levels[:, :0]
        state.rows += len(times)
        whole = ~(np.isnan(levels[0]) | np.isnan(levels[-1]))
        if not whole.all():
            times, levels = times[whole], levels[:, whole]
        if len(times):
            decisions, used = self._take_whole(state, times, levels)
            if self.is_over(state):
                whole = whole[: np.flatnonzero(whole)[used - 1]]
        else:
            decisions = Decisions.joined(self.runner.model.names, times, state.earlier, [])
        state.dropped += len(whole) - int(np.count_nonzero(whole))
        return decisions

    def _take_whole(self, state: State, times: Any, levels: Array) -> tuple[Decisions, int]:
        """Returns the tests that end, and how many of the rows were used."""
        runner, earlier, before = self.runner, _remembered(state), state.earlier
        batch = TimedRows.after(earlier, times, levels, state.clock)
        increments, faults = increments_of(runner.kinds, batch.times, batch.levels)
        back = runner.lead_in  # increment i ends in row i + back
        if len(batch.times) == back:  # a first price that no return could start from
            runner.refuse(faults)
        for row, cause in self._time_faults(batch):
            faults |= {(row - back, k): cause for k in range(len(runner.kinds))}

        parts, row = [], max(len(earlier), back)
        reached = row
        for stop in [*self._revisions(batch), len(batch.times)]:
            first, last = row - back, stop - back
            spans = batch.spans(row, stop, self.gaps) if back else None
            own = {(i - first, k): cause for (i, k), cause in faults.items() if first <= i < last}
            stretch = batch.times[row:stop], increments[:, first:last], spans, own
            tests, paths = runner.advance(state, *stretch, self.restart)
            parts.append((row, tests))
            reached = max(reached, row + paths.shape[1])
            if stop == len(batch.times) or self.is_over(state):
                break
            row, reached = self._rewind(state, batch, stop), stop + 1

        state.clock = batch.clock(reached)
        kept = 0 if self._may_revise(state.clock) else reached - 1
        *state.opening, (state.last_time, state.last_values) = batch.rows(kept, reached)
        tests = Decisions.joined(runner.model.names, batch.times, before, parts)
        return tests, reached - len(earlier)

    def _revisions(self, batch: TimedRows) -> Iterator[int]:
        """Each row whose time shows that earlier increments span other intervals."""
        if not self._may_revise(batch.known_clock) or batch.final_clock.plain:
            return
        before, join = batch.known_clock, self.gaps == "join"
        for row in range(batch.known + 1, len(batch.times)):
            clock, earlier = batch.clock(row + 1), batch.spacings[: row - 1]
            old, new = before.spans(earlier, join), clock.spans(earlier, join)
            if not np.array_equal(old, new):  # type: ignore[arg-type]
                yield row
            if (before := clock).settled:
                return

    def _rewind(self, state: State, batch: TimedRows, stop: int) -> int:
        """Undo the open test, which has come up to this row, and return its first row."""
        first = stop - max(state.steps)
        if state.decided or first < 1:
            return stop
        if (spans := batch.spans(first, stop, self.gaps)) is not None:
            state.missing -= int(spans.sum()) - len(spans)
        state.begin_test()
        return first

    def _time_faults(self, batch: TimedRows) -> Iterator[tuple[int, str]]:
        """The first new row after a gap, and the first that is out of order."""
        if self.gaps == "refuse" and (row := batch.after_gap()):
            yield row, timing.gap_message(batch.times, row)
        if not self.in_order and (row := batch.out_of_order()):
            before, now = timing.label(batch.times[row - 1]), timing.label(batch.times[row])
            yield row, timing.order_message(before, now)

    def _may_revise(self, clock: Clock) -> bool:
        """Whether later times may yet show that earlier increments span other intervals."""
        return bool(self.runner.lead_in) and not (clock.settled or self.runner.filters.active)


def _remembered(state: State) -> list[Row]:
    if state.last_time is None or state.last_values is None:
        return []
    return [*state.opening, (state.last_time, state.last_values)]
