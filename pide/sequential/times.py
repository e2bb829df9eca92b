"""The times of observations: dates, timestamps or numbers."""

import re
from typing import Any

import numpy as np
import pandas as pd

from pide.errors import InputError
from pide.numerics import Array

GAP_SPACINGS = 10
HOUR = 3600
SECOND = np.timedelta64(1, "s")
# Where summer time is kept, clocks go back in the small hours of a Sunday in these months.
_SUNDAY, _AUTUMNS, _SMALL_HOURS = 6, (3, 4, 9, 10, 11), (1, 2, 3)
# Seconds since 1970, from 1973 to 2103. Counts of shorter units are told apart by their size.
EPOCH_SECONDS = 1e8, 4.2e9
EPOCH_UNITS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}

type Label = str | int | float


def label(time: Any) -> Label:
    """A time as it is reported: dates and timestamps in ISO form."""
    if isinstance(time, pd.Timestamp):
        whole_day = time.tz is None and time == time.normalize()
        return time.date().isoformat() if whole_day else time.isoformat()
    return int(time) if float(time).is_integer() else float(time)


def labels(times: pd.Index) -> list[Label]:
    """The `label` of each time, quickly for the usual kinds."""
    if times.dtype.kind in "iu":
        return times.tolist()
    if isinstance(times, pd.DatetimeIndex) and str(times.tz) in ("None", "UTC"):
        values = times.tz_localize(None).to_numpy()
        if (values == values.astype("M8[us]")).all():
            text = np.datetime_as_string(values, "us")
            text = np.where(values == values.astype("M8[s]"), text.astype("U19"), text)
            if times.tz:
                return np.strings.add(text, "+00:00").tolist()
            return np.where(values == values.astype("M8[D]"), text.astype("U10"), text).tolist()
    return [label(time) for time in times]


def as_times(given: Any) -> pd.Index:
    """An index of dates or of numbers."""
    times = given if isinstance(given, pd.Index) else pd.Index(given)
    if isinstance(times, pd.PeriodIndex):
        return times.to_timestamp()
    try:
        if times.dtype.kind not in "Miuf":
            times = pd.to_datetime(times, format="ISO8601")
    except (TypeError, ValueError):
        raise InputError("the times must be numbers, or dates such as 2014-10-01") from None
    if times.hasnans:
        raise InputError("a row of the data has no time")
    return times


def kind(times: pd.Index) -> str:
    """Only times of one kind can be compared."""
    if isinstance(times, pd.DatetimeIndex):
        return "dates" if times.tz is None else "dates with a time zone"
    return "numbers"


def spacings(times: pd.Index) -> Array:
    """From each time to the next, in seconds for dates, and across the end of summer time."""
    if not isinstance(times, pd.DatetimeIndex):
        return np.diff(np.asarray(times)).astype(float, copy=False)
    steps = np.diff(times.asi8) / (SECOND / np.timedelta64(1, times.unit))
    if times.tz is None and steps.min(initial=1) <= 0:
        # An hour's clock goes back from its second half, or strikes the full hour twice.
        rows = np.flatnonzero((steps == 0) | ((steps > -HOUR) & (steps <= -HOUR / 2)))
        after = times[rows + 1]
        night = (after.dayofweek == _SUNDAY) & after.month.isin(_AUTUMNS)
        night &= after.hour.isin(_SMALL_HOURS) & (after.hour == times[rows].hour)
        steps[rows[night & ((steps[rows] < 0) | (after == after.floor("h")))]] += HOUR
    return steps


def epoch_unit(least: float, most: float) -> str | None:
    """The unit in which these numbers are times since 1970, if there is a likely one."""
    for unit, count in EPOCH_UNITS.items():
        if EPOCH_SECONDS[0] * count <= least and most <= EPOCH_SECONDS[1] * count:
            return unit
    return None


def gap_message(times: pd.Index, row: int) -> str:
    return (
        f"the data have a gap from {label(times[row - 1])} to {label(times[row])}, over "
        f"{GAP_SPACINGS} times their usual spacing; --gaps join counts it as one interval"
    )


def order_message(before: Label | None, now: Label) -> str:
    cause = "appears twice" if before == now else f"follows {before}; times must increase"
    return f"the time {now} {cause}"


def between(times: pd.Index, start: Any, end: Any, option: str) -> Array:
    """Which times lie in [start, end]. A date given as the end takes in its whole day."""
    chosen = np.ones(len(times), bool)
    if start is not None:
        chosen &= times >= _time(times, start, option)
    if end is not None:
        last = _time(times, end, option)
        if isinstance(last, pd.Timestamp) and ":" not in str(end) and not _from_epoch(end):
            last += _length(str(end))
        chosen &= times <= last
    return chosen


def until(times: pd.Index, last: Label) -> Array:
    """Which times are no later than this one."""
    return times <= _time(times, last, "the saved monitor's last time")


def _from_epoch(given: Any) -> pd.Timestamp | None:
    if re.fullmatch(r"\d{9,}(?:\.\d*)?", text := str(given)):
        count = int(text) if text.isdecimal() else float(text)
        if unit := epoch_unit(count, count):
            return pd.Timestamp(count, unit=unit, tz="UTC")
    return None


def _in_iso_form(given: Any) -> str:
    """A month may also be written as 202401, and a quarter as 2024Q1."""
    if re.fullmatch(r"\d{4}-?[Qq]\d", text := str(given)):
        return pd.Period(text).start_time.date().isoformat()
    return re.sub(r"^(\d{4})(\d\d)$", r"\1-\2", text)


def _length(text: str) -> pd.Timedelta:
    """Of the day, month, quarter or year that the text names."""
    period = pd.Period(text if "Q" in text.upper() else _in_iso_form(text))
    return period.end_time - period.start_time


def _time(times: pd.Index, given: Any, option: str) -> Any:
    dated = isinstance(times, pd.DatetimeIndex)
    try:
        if not dated:
            return float(given)
        time = _from_epoch(given) or pd.to_datetime(_in_iso_form(given), format="ISO8601")
        if not times.tz and _from_epoch(given):
            return time.tz_localize(None)
        if pd.isna(time):
            raise ValueError
    except (TypeError, ValueError):
        wanted = "a date such as 2014-10-01" if dated else "a number, as the data have no dates"
        raise InputError(f"{option}: expected {wanted}, not {given!r}") from None
    if time.tz and not times.tz and (times == times.normalize()).all():  # daily bars
        return time.tz_localize(None)
    if time.tz and not times.tz:
        raise InputError(f"{option}: {given} has a time zone, but the data have none")
    return time.tz_convert(times.tz) if time.tz else time.tz_localize(times.tz)
