"""Which rows of a stream a saved monitor has had before, and whether they are still the same."""

import math
import sys
import zlib
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from pide.errors import InputError
from pide.numerics import Array
from pide.sequential import times as timing

# With no trail to go by, a first batch this long is the start of a file and not a few new rows.
LONG_BATCH = 1000
ABSENT = -sys.float_info.max  # unlike NaN it equals itself, and JSON can hold it
RECENT = 16  # rows that a trail keeps, to notice an input that starts among them
TELLING = 4  # different rows that do not come again in the same order by chance
NEW_ROWS = "rows without times that are all new need --new-rows"


@dataclass(frozen=True)
class Mark:
    """A count of whole rows, and the CRC-32 of their times and values."""

    rows: int = 0
    checksum: int = 0

    def after(self, rows: Array) -> "Mark":
        return Mark(self.rows + len(rows), zlib.crc32(rows.tobytes(), self.checksum))


@dataclass(frozen=True)
class Entry:
    """The first whole ``row`` of an input, as its time and values, and all that came ``before``."""

    row: list[float]
    before: Mark


@dataclass(frozen=True)
class Trail:
    """What a stream has taken, in constant space.

    ``entries`` are those of its first input and its latest. ``blank`` rows follow the last whole
    one. Without times, the last row has this ``number``, and the last whole ones are ``recent``.
    """

    entries: list[Entry]
    end: Mark
    blank: int = 0
    number: int = 0
    recent: list[list[float]] = field(default_factory=list)


class Resume:
    """Passes over the rows that an input repeats, and keeps the `Trail` of those that are new.

    An input that begins as an earlier one did must repeat it exactly. Any other is new from the
    state's last time on; or all new, if it has no times. A shallow copy is a snapshot.
    With ``own_clocks``, a row counts if any sensor has a value in it.
    """

    def __init__(
        self, state: Any, trail: Trail | None, new_rows: bool = False, own_clocks: bool = False
    ) -> None:
        self._own_clocks = own_clocks
        self.passed_over = 0
        self._last_time, self._last_values = state.last_time, state.last_values
        if self._last_values:
            self._last_values = [ABSENT if math.isnan(x) else x for x in self._last_values]
        if self._last_time is None:
            trail = None
        self._has_trail, self._new_rows = trail is not None, new_rows
        self.trail = trail or Trail([], Mark(), number=0 if state.last_time is None else state.rows)
        self._begun = self._timed = False
        self._held: pd.DataFrame | None = None  # blank rows, which do not tell where the input is
        self._number = 0  # of the row before the next
        self._repeated: Mark | None = None  # how far an exact repeat has come
        self._latest = pd.Index([])  # and the time of its latest row
        self._overlaps = False  # whether rows up to the last time are still coming
        self._blank = 0

    @property
    def is_sure(self) -> bool:
        """Whether the `trail` goes as far as the state does. One that is being made may not."""
        return self._has_trail or (self._begun and not self._overlaps)

    def new_part(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The rows that were not taken before, with their numbers if they have no times."""
        if not self._own_clocks:
            return self._new_part(frame)
        frame = self._new_part(self._marked(frame))
        return pd.DataFrame(np.where(frame.to_numpy() == ABSENT, np.nan, frame), frame.index)

    def _marked(self, frame: pd.DataFrame) -> pd.DataFrame:
        """With `ABSENT` for each value that a row which counts does not have."""
        if not self._own_clocks:
            return frame
        blank = np.isnan(values := frame.to_numpy())
        absent = blank & ~blank.all(axis=1, keepdims=True)
        return pd.DataFrame(np.where(absent, ABSENT, values), frame.index)

    def _new_part(self, frame: pd.DataFrame) -> pd.DataFrame:
        if not self._begun:
            self._timed = not isinstance(frame.index, pd.RangeIndex)
            frame = pd.concat([self._held, frame], ignore_index=not self._timed)
            if not _whole(frame).any() and self._last_time is not None:
                self._held = frame
                return frame[:0]
            self._begin(frame)
        if not self._timed:
            frame = frame.set_axis(self._number + 1 + np.arange(len(frame)))
            self._number += len(frame)
        count = len(frame)
        if self._repeated is not None:
            frame = self._after_repeat(frame, self._repeated)
        elif self._overlaps:
            frame = self._after_overlap(frame)
        if self._blank and len(frame):
            blank = int(np.logical_and.accumulate(~_whole(frame[: self._blank])).sum())
            frame = frame[blank:]
            self._blank = 0 if len(frame) else self._blank - blank
        self.passed_over += count - len(frame)
        return frame

    def record(self, frame: pd.DataFrame) -> None:
        """Add new rows that the monitor has taken."""
        if not len(frame):
            return
        frame = self._marked(frame)
        trail, whole = self.trail, np.flatnonzero(_whole(frame))
        rows, entries = _rows(frame), trail.entries
        if len(rows) and not entries:
            entries = [Entry(rows[0].tolist(), trail.end)]
        blank = len(frame) - 1 - int(whole[-1]) if len(whole) else trail.blank + len(frame)
        self.trail = Trail(entries, trail.end.after(rows), blank)
        if not self._timed:
            recent = [*trail.recent, *rows[-RECENT:, 1:].tolist()][-RECENT:]
            self.trail = replace(self.trail, number=int(frame.index[-1]), recent=recent)

    def require_settled(self) -> None:
        """At the end of the input, which may have come before that of the rows to repeat."""
        if self._timed and self._repeated is not None:
            self._require_short()
        # A few rows without times may be new, and match the first by chance.
        if not self._timed and (self._repeated is not None or self._overlaps):
            raise InputError(
                f"it ends before the last of the rows that the saved state has had; {NEW_ROWS}"
            )

    def _require_short(self) -> None:
        """With fewer rows than before, the input must also stop at an earlier time."""
        if timing.between(self._latest, self._last_time, None, "the state's last time").any():
            raise self._contradiction(f"it lacks some of the rows up to {self._last_time}")

    def _begin(self, frame: pd.DataFrame) -> None:
        self._begun, self._held, self._number = True, None, self.trail.number
        if self._last_time is None:
            return
        if self._timed and self._new_rows:
            raise InputError("--new-rows is for rows without times, and these have them")
        row = int(_whole(frame).argmax())
        first = _rows(frame[row : row + 1])[0].tolist()
        if entry := self._entry_of(first):
            self._repeated, self._number = entry.before, int(entry.row[0]) - row - 1
        elif self._timed:
            self._overlaps = bool(timing.until(frame.index[row : row + 1], self._last_time)[0])
        elif not self._has_trail and not self._new_rows and self._seems_repeated(frame):
            self._overlaps, self._number = True, 0
        elif self._has_trail:
            self._require_unseen(_rows(frame)[:, 1:])
            first[0] = self._number + row + 1
        if self._has_trail and not entry and not self._overlaps:
            entries = [*self.trail.entries[:1], Entry(first, self.trail.end)]
            self.trail = replace(self.trail, entries=entries)

    def _entry_of(self, first: list[float]) -> Entry | None:
        """The earlier input that began at this row's time, or else with its values."""
        key = slice(0, 1) if self._timed else slice(1, None)
        entries = [own for own in self.trail.entries if own.before != self.trail.end]
        if self._new_rows:
            return None
        entry = next((own for own in entries if own.row[key] == first[key]), None)
        if entry and entry.row[1:] != first[1:]:
            raise self._contradiction("its first row has other values than that time had before")
        return entry

    def _require_unseen(self, values: Array) -> None:
        """An input without times that repeats only some rows, as from `tail`, has no sure place."""
        recent = self.trail.recent
        if self._new_rows or not recent:
            return
        for stop in (np.flatnonzero((values == recent[-1]).all(axis=1)) + 1).tolist():
            shared = recent[-stop:]
            if values[stop - len(shared) : stop].tolist() != shared:
                continue
            if len(set(map(tuple, shared))) >= TELLING:
                raise self._contradiction("it has the latest rows again, but not the first")

    def _seems_repeated(self, frame: pd.DataFrame) -> bool:
        """For rows without times, of which the state knows only the last."""
        last = self._last_time
        if not isinstance(last, int) or not 0 < last <= self.trail.number:
            return False
        if len(frame) < last:
            return len(frame) >= LONG_BATCH
        return frame.iloc[last - 1].tolist() == self._last_values

    def _after_repeat(self, frame: pd.DataFrame, mark: Mark) -> pd.DataFrame:
        end, whole = self.trail.end, np.flatnonzero(_whole(frame))
        if len(whole) < end.rows - mark.rows:
            self._repeated = mark.after(_rows(frame))
            self._latest = frame.index[-1:]
            return frame[:0]
        stop = int(whole[end.rows - mark.rows - 1]) + 1
        if mark.after(_rows(frame[:stop])) != end:
            raise self._contradiction(f"its rows up to {self._last_time} are not as they were")
        self._repeated, self._blank = None, self.trail.blank
        return frame[stop:]

    def _after_overlap(self, frame: pd.DataFrame) -> pd.DataFrame:
        assert self._last_time is not None
        stop = int(np.logical_and.accumulate(timing.until(frame.index, self._last_time)).sum())
        old = frame[:stop]
        last = old[timing.between(old.index, self._last_time, None, "the state's last time")]
        if len(last) and last.iloc[-1].tolist() != self._last_values:
            raise self._contradiction(f"its row at {self._last_time} has other values")
        if not len(last) and stop < len(frame):
            raise self._contradiction(f"it has no row at {self._last_time}")
        if not self._has_trail:
            self.record(old)
        if len(last):
            self._overlaps, self._blank = False, self.trail.blank
        return frame[stop:]

    def _contradiction(self, cause: str) -> InputError:
        advice = "give only the later rows, or use a new state file" if self._timed else NEW_ROWS
        return InputError(f"the data contradict the saved state: {cause}; {advice}")


def _whole(frame: pd.DataFrame) -> Array:
    return ~np.isnan(frame.to_numpy()).any(axis=1)


def _rows(frame: pd.DataFrame) -> Array:
    """[row, time and values] of the whole rows, in the same bytes on any machine."""
    index = frame.index
    times = index.as_unit("us").asi8 if isinstance(index, pd.DatetimeIndex) else index
    return np.column_stack([times, frame.to_numpy()])[_whole(frame)].astype("<f8", copy=False)
