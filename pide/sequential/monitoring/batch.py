"""New rows behind those that a monitor remembers, and what their times show row by row."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pide.errors import InputError
from pide.numerics import Array
from pide.sequential import times as timing
from pide.sequential.clock import MOST_SPACINGS, Clock
from pide.sequential.observations import Gaps

type Row = tuple[timing.Label, list[float]]


@dataclass
class TimedRows:
    """Whole rows, with ``levels`` as [sensor, row]. The ``known_clock`` runs to row ``known``."""

    times: Any
    levels: Array
    known: int
    known_clock: Clock

    def __post_init__(self) -> None:
        self.spacings = timing.spacings(self.times)
        self.final_clock = self.clock(len(self.times))

    @classmethod
    def after(cls, earlier: list[Row], times: Any, levels: Array, clock: Clock) -> "TimedRows":
        if earlier:
            times = times_after([time for time, _ in earlier], times)
            levels = np.concatenate([np.array([row for _, row in earlier]).T, levels], axis=1)
        return cls(times, levels, max(len(earlier) - 1, 0), clock)

    def rows(self, first: int, stop: int) -> list[Row]:
        times, values = self.times[first:stop], self.levels[:, first:stop].T.tolist()
        many = len(times) > 1
        labels = timing.labels(pd.Index(times)) if many else [timing.label(times[0])]
        return list(zip(labels, values, strict=True))

    def clock(self, stop: int) -> Clock:
        """As the rows before this one show it."""
        if self.known_clock.settled:
            return self.known_clock
        spacings = self.spacings[self.known : stop - 1]
        return self.known_clock.extended(self.times[self.known], spacings)

    def spans(self, first: int, stop: int, gaps: Gaps) -> Array | None:
        """The intervals of the increments that end in these rows, as known at the last of them."""
        return self.clock(stop).spans(self.spacings[first - 1 : stop - 1], gaps == "join")

    def out_of_order(self) -> int | None:
        return _first_row(self.spacings[self.known :] <= 0, self.known)

    def after_gap(self) -> int | None:
        """The first new row that comes late, by the clock of the rows before it."""
        settled = self.known + max(MOST_SPACINGS - len(self.known_clock.spacings), 0)
        if len(early := self.spacings[self.known : settled]):
            suspects = early > timing.GAP_SPACINGS * min(self.final_clock.spacings)
            for row in (self.known + 1 + np.flatnonzero(suspects)).tolist():
                if self.clock(row).is_gap(self.spacings[row - 1]):
                    return row
        return _first_row(self.final_clock.is_gap(self.spacings[settled:]), settled)


def _first_row(marked: Array, start: int) -> int | None:
    """The row that ends the first marked spacing of those from row ``start`` on."""
    return start + 1 + int(marked.argmax()) if marked.any() else None


def times_after(earlier: list[timing.Label], times: Any) -> Any:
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
