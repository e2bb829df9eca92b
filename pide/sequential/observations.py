"""From columns of data to the increments that the sensors see."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from pide.errors import InputError
from pide.numerics import Array
from pide.sequential import times as timing
from pide.sequential.clock import MOST_SPACINGS, Clock
from pide.sequential.readings import Origin, Read, Readings, account, all_readings, joined
from pide.sequential.times import label

type Gaps = Literal["refuse", "join"]
type Faults = dict[tuple[int, int], str]  # what is wrong at (row, sensor)

SHORT_PERIOD = 20  # fewer spacings than this do not say what is usual

_INCREMENTS: dict[str, Callable[[Any, Any], Any]] = {
    "increment": lambda now, _: now,
    "difference": lambda now, before: now - before,
    "log-return": lambda now, before: np.log(now / before),
    "percent-log-return": lambda now, before: 100 * np.log(now / before),
}


@dataclass(frozen=True)
class Rows:
    """The increments that end from ``start`` to ``end``, once the times in ``skip`` are dropped."""

    start: Any = None
    end: Any = None
    skip: Any = ()
    gaps: Gaps = "refuse"

    def __post_init__(self) -> None:
        require_gaps(self.gaps)
        if isinstance(self.skip, str) or not np.iterable(self.skip):
            object.__setattr__(self, "skip", [self.skip])


@dataclass(frozen=True)
class Observations:
    """For each sampling interval its time, and the data and increments as [sensor, row].

    ``spans`` has the intervals that each row's increment of a level or price took, unless all took
    one. A fault is an error only if the test gets that far.
    """

    times: pd.Index
    levels: Array
    increments: Array
    spans: Array | None
    faults: Faults
    dropped: Array  # for each row of the data that was left out, the row here that follows it
    origins: list[Origin]
    before: pd.Index  # the time of the level before the first increment, if one is needed

    def read(self, names: Sequence[str], used: int | None = None, dropped: int = 0) -> Read:
        """The account of the first ``used`` increments, or of them all."""
        if used is None:
            used, dropped = len(self.times), len(self.dropped)
        first, last = [*self.before, self.times[0]][0], self.times[used - 1]
        return account(names, self.origins, first, last, used + len(self.before), dropped)

    @property
    def missing(self) -> int:
        """How many rows of an even clock the increments pass over."""
        return 0 if self.spans is None else int(self.spans.sum()) - len(self.spans)

    def require_sound(self, names: Sequence[str]) -> None:
        """For work that uses every row."""
        for row, sensor in sorted(self.faults):
            raise InputError(f"{names[sensor]}: {self.faults[row, sensor]}")


def require_gaps(gaps: str) -> None:
    if gaps not in ("refuse", "join"):
        raise InputError(f"gaps must be 'refuse' or 'join', not {gaps!r}")


def lead_in(kinds: Sequence[str]) -> int:
    """How many rows come before the first increment, for these kinds of ``observe``."""
    return int(any(kind != "increment" for kind in kinds))


def observe(kinds: Sequence[str], data: Sequence[Any], rows: Rows) -> Observations:
    """Join the series on their common times, and take the increments of these rows."""
    series = all_readings(data, len(kinds))
    times, levels = joined(series)
    unused = np.isnan(levels).any(axis=0) | skipped_rows(times, rows)
    if unused.all():
        raise InputError("the data have no time at which every sensor has a value")
    if (left_out := np.flatnonzero(unused)).size:
        times, levels = times[~unused], levels.compress(~unused, axis=1)
    back = lead_in(kinds)
    chosen = timing.between(times, rows.start, rows.end, "from and to")
    chosen[:back] = False
    if not chosen.any():
        raise no_increment(times)
    first = int(chosen.argmax())
    stop = len(chosen) - int(chosen[::-1].argmax())
    used = slice(first - back, stop)
    increments, faults = increments_of(kinds, times[used], levels[:, used])
    flaws = _flaws(series, times[used], levels[:, used], back) if faults else {}
    faults = {place: flaws.get(place, cause) for place, cause in faults.items()}
    spacings = timing.spacings(times[used])
    spans = _clock(times, used).spans(spacings, rows.gaps == "join") if back else None
    if rows.gaps == "refuse" and (row := _first_gap(times, used, spacings)):
        faults |= {(row - first, k): timing.gap_message(times, row) for k in range(len(kinds))}
    following = left_out - np.arange(len(left_out)) - first
    if rows.start is None:
        following = following.clip(0)
    dropped = following[(following >= 0) & ((following < stop - first) | (rows.end is None))]
    origins, before = [own.origin for own in series], times[first - back : first]
    return Observations(
        times[first:stop],
        levels[:, first:stop],
        increments,
        spans,
        faults,
        dropped,
        origins,
        before,
    )


def skipped_rows(times: pd.Index, rows: Rows) -> Array:
    skipped = np.zeros(len(times), bool)
    for time in rows.skip:
        if not (found := timing.between(times, time, time, "skip")).any():
            raise InputError(f"skip: the data have no row at {time}")
        skipped |= found
    return skipped


def no_increment(times: pd.Index) -> InputError:
    extent = f"run from {label(times[0])} to {label(times[-1])}" if len(times) else "have no rows"
    return InputError(f"no increment falls in the period asked for; the data {extent}")


def last_levels(kinds: Sequence[str], levels: Array) -> tuple[Array, Array]:
    """The rows with the last value of each level or price, and those values alone."""
    lasts = {
        k: rows[-1]
        for k, kind in enumerate(kinds)
        if kind != "increment" and len(rows := np.flatnonzero(~np.isnan(levels[k])))
    }
    rows = np.unique(np.array(list(lasts.values()), int))
    kept = np.full((len(kinds), len(rows)), np.nan)
    for k, row in lasts.items():
        kept[k, rows.searchsorted(row)] = levels[k, row]
    return rows, kept


def increments_of(kinds: Sequence[str], times: Any, levels: Array) -> tuple[Array, Faults]:
    """The increments [sensor, row] after the `lead_in`, and each sensor's first fault."""
    back = lead_in(kinds)
    increments, faults = np.empty((len(kinds), levels.shape[1] - 1)) if back else levels, {}
    for k, (kind, column) in enumerate(zip(kinds, levels, strict=True)):
        if back:
            with np.errstate(all="ignore"):
                increments[k] = _INCREMENTS[kind](column[1:], column[:-1])
        usable = np.isfinite(column) & (column > 0 if kind.endswith("log-return") else True)
        usable[:back] |= kind == "increment"
        if not usable.all():
            row = int(usable.argmin())
            value, at = column[row], label(times[row])
            cause = f"{value:g}, but log-returns need prices above 0"
            cause = cause if np.isfinite(value) else "NaN or infinite"
            message = f"the value at {at} is {cause}; drop it with --skip {at}"
            faults[max(row - back, 0), k] = message
    return increments, faults


def increment_of(kind: str, now: float, before: float) -> float:
    """NaN where `increments_of` may find a fault."""
    sound = math.isfinite(now + before) and (min(now, before) > 0 or "log" not in kind)
    return _INCREMENTS[kind](now, before) if sound else math.nan


def _flaws(series: Sequence[Readings], times: pd.Index, levels: Array, back: int) -> Faults:
    """Each sensor's first bad value, in the words of its source."""
    faults = {}
    for k in np.flatnonzero(np.isinf(levels).any(axis=1)).tolist():
        row = int(np.isinf(levels[k]).argmax())
        if cause := series[k].flaw_at(times[row]):
            faults[max(row - back, 0), k] = cause
    return faults


def _clock(times: pd.Index, used: slice) -> Clock:
    """That of the first rows used, or of the rows around a short period."""
    if used.stop - used.start > SHORT_PERIOD:
        times = times[used]
    else:
        times = times[max(used.stop - MOST_SPACINGS, 0) :]
    return Clock().extended(times[0], timing.spacings(times[: MOST_SPACINGS + 1]))


def _first_gap(times: pd.Index, used: slice, own: Array) -> int | None:
    """The row after the first gap among those used, which have their ``own`` spacings."""
    usual = own if len(own) >= SHORT_PERIOD else timing.spacings(times)
    if len(times) < 3 or own.max(initial=0) <= timing.GAP_SPACINGS * usual.min():
        return None
    wide = own > timing.GAP_SPACINGS * np.median(usual)
    return used.start + int(wide.argmax()) + 1 if wide.any() else None
