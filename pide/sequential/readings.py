"""Each sensor's values on its own clock, how they are joined, and the account of what was read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from pide.errors import InputError
from pide.numerics import Array
from pide.results import Result
from pide.sequential import times as timing
from pide.sequential.clock import MISSING_ROWS
from pide.sequential.times import Label, label

SHOWN = 10


@dataclass(frozen=True)
class Origin(Result):
    """Where a sensor's series was found. ``key`` picks its rows in a table of long format."""

    name: str | None = None
    file: str | None = None
    column: str | None = None
    key: str | None = None
    time: str | None = None

    def place(self) -> str:
        """Quoted, so that no character of a header acts on a terminal."""
        parts = [f"column {self.column!r}" if self.column else "the values given"]
        if self.key is not None:
            parts.append(f"for {self.key!r}")
        if self.file:
            parts.append("of standard input" if self.file == "-" else f"of {self.file!r}")
        return " ".join(parts) + (f", timed by {self.time!r}" if self.time else ", in row order")


@dataclass(frozen=True, eq=False)
class Readings:
    """One series, in the order of its source. A missing value is NaN, and a bad one infinite.

    ``flaw`` says what is wrong with the bad value in a row, and ``lines`` number the rows as
    their source does. Rows that are ``in_order`` are never sorted.
    """

    times: pd.Index
    values: Array
    origin: Origin = field(default_factory=Origin)
    lines: pd.Index | None = None
    flaw: Callable[[int], str] | None = None
    in_order: bool = False

    def fault_at(self, time: Any) -> str | None:
        """Why the joined data have no usable value at this time, if the source can tell."""
        rows = np.flatnonzero((self.times == time) & ~np.isnan(self.values))
        bad = rows[np.isinf(self.values[rows])]
        if len(bad) and self.flaw:
            row, cause = bad[0], self.flaw(bad[0])
        elif len(rows) > 1 and not len(bad):
            row = rows[1]
            cause = (
                f"the time {label(time)} appears twice; --order file takes the rows as they "
                "come, and --by NAME reads a series for each value of a column"
            )
        else:
            return None
        return cause if self.lines is None else f"{self.lines.name} {self.lines[row]}: {cause}"

    def flaw_at(self, time: Any) -> str | None:
        """`fault_at`, with the name of the file."""
        cause, file = self.fault_at(time), self.origin.file
        return f"{file}: {cause}" if cause and file else cause


@dataclass(frozen=True, repr=False)
class Read(Result):
    """What was read: the ``time`` column, each sensor's source, and the rows that were used.

    Those run from ``first`` to ``last``, and include the level before the first increment.
    """

    time: str | None
    sensors: list[Origin]
    first: Label | None
    last: Label | None
    rows_used: int
    rows_dropped: int

    def summary(self) -> list[str]:
        lines = [f"Read {origin.name} from {origin.place()}." for origin in self.sensors[:SHOWN]]
        if len(self.sensors) > SHOWN:
            lines.append(f"--json has the other {len(self.sensors) - SHOWN:,} sensors.")
        period = f", from {self.first} to {self.last}" if self.rows_used else ""
        lines.append(f"Rows used: {self.rows_used:,}{period}")
        if self.rows_dropped:
            lines.append(_dropped_line(self.rows_dropped))
        return lines

    def __repr__(self) -> str:
        return "\n".join(self.summary())


def rows_summary(read: Read | None, dropped: int, missing: int) -> list[str]:
    """What a run says of its rows. A monitor that is fed by a program has read nothing."""
    lines = []
    if read:
        lines += read.summary()
    elif dropped:
        lines.append(_dropped_line(dropped))
    if missing:
        lines.append(f"{MISSING_ROWS}: {missing}")
    return lines


def _dropped_line(count: int) -> str:
    return f"Rows dropped (skipped, blank, or in one series only): {count}"


def account(
    names: Sequence[str], origins: Sequence[Origin], first: Any, last: Any, used: int, dropped: int
) -> Read:
    named = [Origin(**vars(own) | {"name": name}) for name, own in zip(names, origins, strict=True)]
    if not used:
        return Read(origins[0].time, named, None, None, used, dropped)
    return Read(origins[0].time, named, label(first), label(last), used, dropped)


def as_frame(item: Any) -> pd.DataFrame:
    """Numbers by time. Bare arrays get row numbers from 1."""
    try:
        frame = pd.DataFrame(item).astype(float)
    except (TypeError, ValueError):
        raise InputError("the data must be numbers, indexed by dates or numbers") from None
    labelled = isinstance(item, pd.Series | pd.DataFrame)
    return frame.set_axis(timing.as_times(frame.index) if labelled else frame.index + 1)


def as_readings(item: Any) -> list[Readings]:
    """A series for each column of an array or a frame."""
    if isinstance(item, Readings):
        return [item]
    frame = as_frame(item)
    return [Readings(frame.index, values) for values in frame.to_numpy().T]


def all_readings(data: Sequence[Any], sensors: int) -> list[Readings]:
    """One series for each sensor."""
    series = [own for item in data for own in as_readings(item)]
    if len(series) != sensors:
        raise InputError(
            f"the model has {sensors} sensor(s), but the data have {len(series)} series"
        )
    return series


def joined(series: Sequence[Readings]) -> tuple[pd.Index, Array]:
    """Every time in order, and the values [series, row], NaN where a series has none."""
    if len({timing.kind(own.times) for own in series}) > 1:
        kinds = " and ".join(dict.fromkeys(timing.kind(own.times) for own in series))
        raise InputError(
            f"the series have different kinds of time ({kinds}), so they cannot be joined"
        )
    if all(own.times is series[0].times for own in series):
        return _ordered(series[0], np.array([own.values for own in series]))
    columns = [_ordered(own, own.values[None]) for own in series]
    if all(_increases(times) for times, _ in columns):
        table = pd.concat([pd.Series(v[0], times) for times, v in columns], axis=1, sort=True)
    else:  # the second row at a time meets the second, in the order of the first series
        counted = [pd.Series(v[0], [times, _occurrence(times)]) for times, v in columns]
        table = pd.concat(counted, axis=1, sort=False).droplevel(1)
    return table.index, np.ascontiguousarray(table.to_numpy().T)


def _ordered(own: Readings, levels: Array) -> tuple[pd.Index, Array]:
    """The rows by time. Two values at one time make a bad one."""
    times = own.times
    if own.in_order or _increases(times) or (timing.spacings(times) > 0).all():
        return times, levels
    if (timing.spacings(times[::-1]) > 0).all():
        return times[::-1], np.ascontiguousarray(levels[:, ::-1])
    order = times.argsort(kind="stable")
    times, levels = times[order], levels[:, order]
    starts = np.flatnonzero(~times.duplicated())
    repeated = np.add.reduceat(~np.isnan(levels), starts, axis=1, dtype=int) > 1
    return times[starts], np.where(repeated, np.inf, np.fmax.reduceat(levels, starts, axis=1))


def _increases(times: pd.Index) -> bool:
    return times.is_monotonic_increasing and times.is_unique


def _occurrence(times: pd.Index) -> Array:
    return pd.Series(0, times).groupby(level=0).cumcount().to_numpy()
