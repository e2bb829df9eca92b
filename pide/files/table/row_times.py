"""The time of each row, from one column or from several."""

import calendar
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pide.errors import InputError
from pide.files.table import zones
from pide.files.table.cells import TableCells, flags, refuse_first
from pide.files.table.dates import Dates, in_one_century
from pide.files.table.names import folded
from pide.files.table.numbers import Numbers
from pide.files.table.spelling import Spelling
from pide.numerics import Array
from pide.sequential.times import EPOCH_SECONDS, EPOCH_UNITS, HOUR, Label, epoch_unit

DAY = 24 * HOUR
TIME_OF_DAY = (
    r"^\s*(?:(?P<hour>\d+):)??(?P<minute>\d\d?):(?P<second>\d\d(?:[.,]\d+)?)"
    r"\s?(?P<half>[AaPp]\.?[Mm]\.?)?\s*$"
)
_SECONDS_IN = {"hour": HOUR, "minute": 60, "second": 1, "millisecond": 1e-3}
_MONTHS = {name.lower(): k for k, name in enumerate(calendar.month_abbr) if name}
_DAY_NUMBERS = 10_000, 80_000  # a spreadsheet's, from 1927 to 2119
_RECENT = 9e8  # seconds from 1970 to 1998; a count that ends before is a machine's uptime
_ROUNDING = 0.05  # seconds, of a day number with six decimals
_YEARS = 1700, 2200
_MONTH_HEADERS = r"^$|date|datum|month|period|yyyymm|^ym$|^time$"
_CYCLIC = r"day|month|week|hour|hr|minute|doy|quarter"
_AS_THEY_COME = "give --order file to take the rows as they come"

type Parts = dict[str, int]  # the column of each part of the time


class RowTimes:
    """Reads the ``parts`` of the time: a "date", a "number", a "clock", or "year", "month"...

    A stream that resumes goes on with times of the kind that it ``saved``.
    """

    def __init__(self, parts: Parts, spelling: Spelling, saved: Label | None = None) -> None:
        self.parts, self.spelling = parts, spelling
        self.calendar = zones.Calendar("T" not in saved if isinstance(saved, str) else None)
        self._dates = Dates(spelling.date_format, self.calendar)
        self._numbers: dict[str, Numbers] = {}
        self._meaning = None if saved is None or isinstance(saved, str) else "number"
        self._clock_digits = 0

    def __call__(self, cells: TableCells, after: Any = None) -> pd.Index:
        """``after`` is the time of the row before these."""
        for column in self.parts.values():
            if cells.columns[column].null_count:
                row = flags(cells.columns[column].is_null()).argmax()
                raise InputError(f"{cells.lines.name} {cells.lines[row]} has a value but no time")
        if self._is_one_stamp(cells):
            date, clock = (cells.text(self.parts[part]).str.strip() for part in ("date", "clock"))
            return self._dates(date + " " + clock)
        days = self._days(cells)
        within = [self._number(cells, p) * _SECONDS_IN[p] for p in _SECONDS_IN if p in self.parts]
        if "clock" in self.parts:
            within.append(self._seconds_of_day(cells))
        if not within:
            return days
        seconds = np.sum(within, axis=0)
        if days is None:
            return pd.Index(self._past_midnight(cells, seconds, after))
        if isinstance(days, pd.DatetimeIndex):
            return days + (seconds * 1e6).round().astype("m8[us]")
        return days + seconds / DAY

    def _is_one_stamp(self, cells: TableCells) -> bool:
        """Whether a date and a time of day must be read together."""
        if self.parts.keys() != {"date", "clock"}:
            return False
        zoned = any(zones.local_part(c) != c for c in cells.sample(self.parts["clock"])[:1])
        return zoned or "%M" in (self.spelling.date_format or "")

    def _days(self, cells: TableCells) -> Any:
        if "number" in self.parts:
            return self._from_numbers(cells)
        if "year" in self.parts:
            return self._from_parts(cells)
        if "date" not in self.parts:
            return None
        column = cells.columns[self.parts["date"]]
        if not pa.types.is_timestamp(column.type):
            return self._dates(cells.text(self.parts["date"]))
        times = pd.DatetimeIndex(column.to_pandas())
        return self.calendar.times(times.tz_localize(None), times) if times.tz else times

    def _number(self, cells: TableCells, part: str) -> Array:
        if part not in self._numbers:  # a program may write times with another mark than values
            numbers = Numbers(self.parts[part], replace(self.spelling, missing=()))
            numbers.mark = numbers.evident_mark(cells) or numbers.mark
            self._numbers[part] = numbers
        values = self._numbers[part](cells)
        if not np.isfinite(values).all():
            cause = "is not a time like the others"
            refuse_first(cells.text(self.parts[part]), ~np.isfinite(values), cause)
        return values

    def _from_numbers(self, cells: TableCells) -> pd.Index:
        """As dates, if they count from 1970, are a spreadsheet's days, or spell months."""
        column, values = self.parts["number"], self._number(cells, "number")
        header = folded(" ".join(cells.headers[column]))
        self._meaning = self._meaning or _meaning(values, header)
        if self._meaning == "number":
            if re.fullmatch(_CYCLIC, header) and len(self.parts) == 1:
                self._require_one_way(cells, column, values)
            whole = pa.types.is_integer(cells.columns[column].type)
            return pd.Index(cells.columns[column].to_numpy() if whole else values)
        odd = ~_can_mean(self._meaning, values)
        refuse_first(cells.text(column), odd, "is not a time like the others")
        if self._meaning == "days":
            seconds = values * DAY
            rounded = abs(seconds - seconds.round()) < _ROUNDING
            counts = (1000 * np.where(rounded, seconds.round(), seconds)).round().astype("m8[ms]")
            return pd.DatetimeIndex(np.datetime64("1899-12-30") + counts)
        if self._meaning == "months":
            return _months(values // 100, values % 100)
        counts = (
            (values * (EPOCH_UNITS["us"] / EPOCH_UNITS[self._meaning])).round().astype("m8[us]")
        )
        if self._meaning == "ns":  # too many digits for floating point
            with suppress(pa.ArrowInvalid):
                counts = cells.columns[column].cast(pa.int64()).to_numpy().astype("m8[ns]")
        local = pd.DatetimeIndex(np.datetime64("1970-01-01") + counts)
        return self.calendar.times(local, local.tz_localize("UTC"))

    def _require_one_way(self, cells: TableCells, column: int, values: Array) -> None:
        steps = np.diff(values, prepend=values[0])
        against = min(steps < 0, steps > 0, key=np.count_nonzero)
        if self.spelling.order == "time" and pd.Index(values).is_unique:
            cause = f"starts the count again; name each part with --time, or {_AS_THEY_COME}"
            refuse_first(cells.text(column), against, cause)

    def _from_parts(self, cells: TableCells) -> pd.DatetimeIndex:
        def part(name: str, most: int) -> Array:
            if name not in self.parts:
                return np.ones(len(cells), int)
            text = cells.text(self.parts[name])
            codes, spelt = pd.factorize(text)
            values = np.array([_part_number(cell) for cell in spelt])[codes]
            least = 0 if name == "year" else 1
            refuse_first(text, (values < least) | (values > most), f"is not a {name}")
            return values

        years = part("year", 9999)
        if years.max() < 100:
            years = in_one_century(_months(years + 2000, 1)).year.to_numpy()
        months = _months(years, part("month", 12) + 3 * (part("quarter", 4) - 1))
        days = part("day", 366) - 1
        if "week" in self.parts:  # the first is the one with 4 January
            days = 7 * (part("week", 53) - 1) + 3 - (months.dayofweek.to_numpy() + 3) % 7
        dates = months + days.astype("m8[D]")
        if "day" in self.parts:
            unit = "month" if "month" in self.parts else "year"
            past = getattr(dates, unit) != getattr(months, unit)
            refuse_first(cells.text(self.parts["day"]), past, f"is not a day of that {unit}")
        return dates

    def _seconds_of_day(self, cells: TableCells) -> Array:
        text = cells.text(self.parts["clock"])
        if ":" in text.iloc[0]:
            codes, spelt = pd.factorize(text)
            seconds = _clock_seconds(pd.Series(spelt))[codes]
        else:
            seconds = self._unmarked_seconds(self._number(cells, "clock"), text)
        refuse_first(text, np.isnan(seconds), "is not a time like the others")
        return seconds

    def _unmarked_seconds(self, values: Array, text: pd.Series) -> Array:
        """From 093000, 930 or 9, or from a spreadsheet's fraction of a day."""
        if values.max() < 1 and not self._clock_digits:
            return (values * DAY).round(3)
        digits = int(text.str.strip().str.replace(r"\..*", "", regex=True).str.len().max())
        self._clock_digits = self._clock_digits or digits + digits % 2
        spelt = values * 10.0 ** (6 - self._clock_digits)
        hours, minutes, seconds = spelt // 10_000, spelt // 100 % 100, spelt % 100
        valid = (values >= 0) & (hours <= 24) & (minutes < 60) & (seconds < 60)
        return np.where(valid, hours * HOUR + minutes * 60 + seconds, np.nan)

    def _past_midnight(self, cells: TableCells, seconds: Array, after: Any) -> Array:
        """Seconds from the first midnight, for times of day that come with no date."""
        if seconds.max() > DAY:  # a stopwatch
            return seconds
        steps = np.diff(seconds, prepend=seconds[0] if after is None else after % DAY)
        way = 1
        if self.spelling.order == "time":
            turns = (steps + DAY / 2) % DAY - DAY / 2
            way = -1 if after is None and np.sign(turns).sum() < 0 else 1
            cause = f"may be out of order or on another day; {_AS_THEY_COME}"
            refuse_first(cells.text(next(iter(self.parts.values()))), way * turns < 0, cause)
        days = way * np.cumsum(way * steps < 0)
        return seconds + DAY * (days - days.min(initial=0) + (after or 0) // DAY)


def _meaning(values: Array, header: str) -> str:
    """What the numbers of a time column count: "days", "months", a unit since 1970, or "number"."""
    if _can_mean("days", values).all():
        # Seconds have few decimals, where the times of day need many.
        fractions = _are_whole(values * DAY) and not _are_whole(values * 1000)
        if fractions or re.search("date|datum", header):
            return "days"
    if re.search(_MONTH_HEADERS, header) and _can_mean("months", values).all():
        return "months"
    unit = epoch_unit(values.min(), values.max())
    return unit if unit and values.max() >= _RECENT * EPOCH_UNITS[unit] else "number"


def _are_whole(values: Array) -> bool:
    return bool((abs(values - values.round()) < _ROUNDING).all())


def _can_mean(meaning: str, values: Array) -> Array:
    if meaning == "days":
        return (values > _DAY_NUMBERS[0]) & (values < _DAY_NUMBERS[1])
    if meaning == "months":
        years, months = np.divmod(values, 100)
        return (years >= _YEARS[0]) & (years <= _YEARS[1]) & np.isin(months, range(1, 13))
    seconds = values / EPOCH_UNITS[meaning]
    return (seconds >= EPOCH_SECONDS[0]) & (seconds <= EPOCH_SECONDS[1])


def _months(years: Any, months: Any) -> pd.DatetimeIndex:
    count = (12 * (years - 1970) + months - 1).astype(int)
    return pd.DatetimeIndex(count.astype("M8[M]").astype("M8[s]"))


def _part_number(cell: str) -> int:
    """From 3, 3.0, Q3, M03 or March; −1 for anything else."""
    with suppress(ValueError):
        return int(re.sub(r"^[mqw]|\.0*$", "", cell.strip().lower()))
    return _MONTHS.get(cell.strip().lower()[:3], -1)


def _clock_seconds(text: pd.Series) -> Array:
    """From 9:30, 9:30:15.5 or 9:30 PM. Only a fraction shows that 30:15.5 has no hours."""
    parts = text.str.extract(TIME_OF_DAY).replace("", None)
    hours, minutes, seconds = (
        parts[name]
        .str.replace(",", ".")
        .astype("float64[pyarrow]")
        .to_numpy(float, na_value=np.nan)
        for name in ("hour", "minute", "second")
    )
    short = np.isnan(hours) & ~parts["second"].str.contains("[.,]").fillna(False).to_numpy(bool)
    hours = np.where(short, minutes, np.nan_to_num(hours))
    minutes, seconds = np.where(short, seconds, minutes), np.where(short, 0, seconds)
    half = parts["half"].fillna("").str.lower().str[:1].to_numpy(str)
    hours = np.where(half == "", hours, hours % 12 + 12 * (half == "p"))
    return np.where((minutes < 60) & (seconds < 61), hours * HOUR + minutes * 60 + seconds, np.nan)
