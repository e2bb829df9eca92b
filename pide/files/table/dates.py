"""Columns of text as dates or timestamps. What can be read in two ways is refused."""

import re
import warnings
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.tseries.api import guess_datetime_format

from pide.errors import InputError
from pide.files.table import zones
from pide.files.table.cells import refuse_first
from pide.files.table.zones import Calendar

_ISO, _WEEK = "ISO8601", "%G-W%V-%u"
_COMPACT = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_CLOCKS = (
    "",
    " %H:%M",
    " %H:%M:%S",
    " %H:%M:%S.%f",
    " %I:%M %p",
    " %I:%M:%S %p",
    " %I:%M:%S.%f %p",
)
# pandas guesses neither years of two digits, nor bare months, nor every 12-hour clock.
_UNGUESSED = [
    f"%{first}{mark}%{second}{mark}%{year}"
    for mark in "/.- "
    for first, second in ("dm", "md", "db", "bd")
    for year in "yY"
] + ["%b %Y", "%B %Y", "%b-%Y", "%b-%y", "%m/%Y", "%m.%Y", "%m-%Y", "%Y %b", "%Y-%b", "%Y/%m"]
_UNGUESSED += ["%d%b%Y", "%d%b%y", "%b %d, %Y", "%B %d, %Y", "%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d"]
# Spellings that no format describes, and what they become. The patterns serve Python and Arrow.
_RESPELT = [
    *(
        (
            rf"(?i)^(?:(\d{{4}})[-/ :]?Q{quarter}|(?:Q{quarter}|{quarter}Q)[-/ ]?(\d{{4}}))$",
            rf"\1\2-{month}-01",
        )
        for quarter, month in enumerate(("01", "04", "07", "10"), 1)
    ),
    (r"(?i)^(\d{4})[- ]?M(\d\d?)$", r"\1-\2-01"),
    (r"^(\d{4})-?W(\d\d)$", r"\1-W\2-1"),
    (r"^(\d{4})年(\d\d?)月(\d\d?)日", r"\1/\2/\3"),
    (r"^(.*) (\d\d:\d\d:\d\d.*) (\d{4})$", r"\1 \3 \2"),  # the year last, as Unix prints it
    (r"(\d:\d\d:\d\d)[,:](\d{3,})", r"\1.\2"),
    (r"(\d)(?:,? {2,}|, |_)(\d\d?:\d\d)", r"\1 \2"),
    (r"(\d{4}):(\d\d:\d\d:\d\d)", r"\1 \2"),
    ("(?i)(:\\d\\d)\u202f?([ap]m)", r"\1 \2"),
    (r"\bSept\b", "Sep"),
    (r"(\d)(?:st|nd|rd|th)\b", r"\1"),
    (r"(?i)([ap])\. ?m\.", r"\1m"),
    (r"^(\d{4})(\d\d)(\d\d)[T _:-](\d\d)(\d\d)(\d\d)(\d{3})$", r"\1-\2-\3 \4:\5:\6.\7"),
    (r"^(\d{4})(\d\d)(\d\d)[T _:-](\d\d)(\d\d)(\d\d)", r"\1-\2-\3 \4:\5:\6"),
    (r"^(\d{4})(\d\d)(\d\d)[T _:-](\d\d)(\d\d)(Z?)$", r"\1-\2-\3 \4:\5\6"),
]
_END_OF_DAY = r"[ T]24(:00(?::00)?)$", r" 00\1"
UNKNOWN = "is not a known spelling of a date; give it with --date-format"
_YEARS_AHEAD = 10  # a year of two digits is taken to be no further in the future


def is_compact(cell: str) -> bool:
    """Whether these digits spell a date, as 20240115 does."""
    return (
        cell[:2] in ("19", "20") and cell.isdecimal() and _fits(cell, _COMPACT.get(len(cell), ""))
    )


def is_date(cell: str) -> bool:
    if not re.search(r"\d.*\d", cell) or len(cell) > 64:
        return False
    for pattern, plain in _RESPELT:
        cell = re.sub(pattern, plain, cell)
    return bool(_formats(re.sub(*_END_OF_DAY, zones.local_part(cell))))


class Dates:
    """Reads one column, and remembers its format from one batch to the next."""

    def __init__(self, stated: str | None, calendar: Calendar) -> None:
        self.stated = stated and re.sub(r" ?(?:%z|%Z|Z|UTC)$", "", stated)
        self.calendar = calendar
        self._format: str | None = None

    def __call__(self, cells: pd.Series) -> pd.DatetimeIndex:
        sample = _bare(cells.iloc[:: 1 + len(cells) // 1000])
        zoned = zones.are_known(sample)
        may_be_daily = zoned and self.calendar.daily is not False and zones.share_a_clock(sample)
        if not self.stated and self._format in (None, _ISO) and not may_be_daily:
            with suppress(pa.ArrowInvalid):
                times = pa.array(cells).cast(pa.timestamp("us", "UTC" if zoned else None))
                self._format, self.calendar.daily = _ISO, self.calendar.daily or False
                return pd.DatetimeIndex(times.to_pandas())
        text = _bare(cells)
        for pattern, plain in () if self.stated else _RESPELT:
            if sample.str.contains(re.sub(r"\((?!\?)", "(?:", pattern)).any():
                text = text.str.replace(pattern, plain, regex=True)
        if not zones.are_known(text.iloc[:: 1 + len(cells) // 1000]):
            return self._local(text, cells)
        text, offsets = zones.split(text)
        local = self._local(text, cells)
        refuse_first(cells, offsets.isna(), "has no known time zone, unlike the others")
        return self.calendar.times(local, (local - offsets).tz_localize("UTC"))

    def _local(self, text: pd.Series, cells: pd.Series) -> pd.DatetimeIndex:
        late = text.str.contains("24:00", regex=False).to_numpy(bool)
        if late.any():
            midnight = text.str.replace(*_END_OF_DAY, regex=True)
            late, text = (midnight != text).to_numpy(bool), midnight
        sample = text.iloc[:: 1 + len(text) // 1000]
        formats = self._candidates(sample)
        counts = {format: _read(sample, format).notna().sum() for format in formats}
        readings = {f: _read(text, f) for f in formats if counts[f] == max(counts.values())}
        format = max(readings, key=lambda format: readings[format].notna().sum(), default="")
        unread = readings[format].isna() if format else np.ones(len(cells), bool)
        if self.stated:
            refuse_first(cells, unread, f"is not a date of the format {self.stated}")
        refuse_first(cells, unread, "is not a date like the others" if format else UNKNOWN)
        best, rivals = readings.pop(format), [r for r in readings.values() if r.notna().all()]
        hint = "say which with --date-format, for example"
        for other in rivals:
            refuse_first(
                cells, other != best, f"may have the day or the month first; {hint} %d/%m/%Y"
            )
        if not self.stated and not self._format and _may_start_with_year(text, format, best):
            refuse_first(cells, ~unread, f"may have the year first or last; {hint} %y-%m-%d")
        self._format = self._format if rivals else format
        return best + pd.to_timedelta(late.astype(int), "D") if late.any() else best

    def _candidates(self, sample: pd.Series) -> list[str]:
        if self.stated:  # which may leave out the time of day
            return [self.stated + clock for clock in (_CLOCKS if "%M" not in self.stated else [""])]
        if self._format:
            return [self._format]
        cells = sample.iloc[[0, len(sample) // 2, -1]]
        return list(dict.fromkeys(format for cell in cells for format in _formats(cell)))


def _bare(cells: pd.Series) -> pd.Series:
    return cells.str.strip(" \t\"'\u00a0")


def _read(text: pd.Series, format: str) -> pd.DatetimeIndex:
    try:
        times = pd.DatetimeIndex(pd.to_datetime(text, format=format, errors="coerce"))
    except (ValueError, re.error) as error:
        raise InputError(f"the dates cannot be read: {error}") from None
    # Spreadsheets leave out a time of day that is midnight, and loggers a fraction that is 0.
    for shorter in (format.removesuffix(".%f"), re.sub(r"[ T]%[HI].*", "", format)):
        if shorter != format and times.hasnans and times.notna().any():
            other = pd.to_datetime(text, format=shorter, errors="coerce")
            times = times.where(times.notna(), pd.DatetimeIndex(other))
    return in_one_century(times) if "%y" in format and times.notna().any() else times


def in_one_century(times: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """Years of two digits, as the shortest run of years that does not end far in the future."""
    digits = np.unique(times.dropna().year % 100)
    first = int(digits[np.diff(digits, prepend=digits[-1] - 100).argmax()])
    start = 2000 + first
    while start + ((digits - first) % 100).max() > date.today().year + _YEARS_AHEAD:
        start -= 100
    shifts = start + (times.year - first) % 100 - times.year
    for shift in set(shifts.dropna()) - {0}:
        times = times.where(shifts != shift, times + pd.DateOffset(years=int(shift)))
    return times


def _may_start_with_year(text: pd.Series, format: str, times: pd.DatetimeIndex) -> bool:
    """Whether 24-01-15, 24-01-16 and so on lie closer together with the year first."""
    if not (found := re.match(r"%d(\W)%m\W%y", format)):
        return False
    other = _read(text, found[1].join(["%y", "%m", "%d"]) + format[found.end() :])
    return not other.hasnans and other.max() - other.min() < times.max() - times.min()


@lru_cache(maxsize=256)
def _formats(cell: str) -> tuple[str, ...]:
    """Every format that the cell may be in."""
    if is_compact(cell):
        return (_COMPACT[len(cell)],)
    if re.fullmatch(r"\d{4}-W\d\d-\d", cell):
        return (_WEEK,)
    if re.fullmatch(r"\d{4}-\d\d?(?:-\d\d?(?:[ T][\d:.]+)?)?", cell):
        return (_ISO,)
    with warnings.catch_warnings(action="ignore"):
        orders = (False,) if cell[:4].isdigit() else (False, True)
        found = [guess_datetime_format(cell.title(), dayfirst=first) for first in orders]
    day = re.sub(r" \d\d?:.*", "", cell)
    days = [format for format in _UNGUESSED if _fits(day, format)]
    found += [format + clock for format in days for clock in _CLOCKS if _fits(cell, format + clock)]
    # A guess may have taken AM for a fixed word, or an unknown zone for a known one.
    usable = (f for f in found if f and "%y" in f.lower() and not re.search(r"(?i) [ap]m$|%z", f))
    return tuple(dict.fromkeys(usable))


def _fits(cell: str, format: str) -> bool:
    try:
        return bool(datetime.strptime(cell, format))
    except ValueError:
        return False
