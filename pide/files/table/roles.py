"""Which columns of a table hold the time, and which may hold values."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa

from pide.errors import InputError
from pide.files.table.binding import Wanted
from pide.files.table.cells import TableCells, refuse_first
from pide.files.table.dates import UNKNOWN
from pide.files.table.kinds import Kind, kind_of
from pide.files.table.names import bare
from pide.files.table.numbers import Numbers
from pide.files.table.row_times import Parts
from pide.files.table.spelling import Spelling, says_none
from pide.numerics import Array
from pide.sequential.times import epoch_unit

_COUNTER = r"|i|id|index|n|no\.?|nr\.?|row|step|record|unnamed: 0"
_TIME = (
    r"t|ts|(?:.* )?date(?: ?time)?|datum|fecha|zeit|time(?: ?stamp)?|epoch|unix(?: ?time)?|seconds"
    r"|period|yyyymm|day|week|month|year|jahr|année|año|m?jd|decimal year"
)
# A response time is no clock, so a column of such a name must also run one way.
_TIME_LIKE = (
    r".*(?:time|date|stamp|epoch|unix|elapsed|millis|zeit|tiempo).*"
    r"|.* at|x value|doy|hours?|minutes?"
)
_PARTS = {
    "year": r"year|yr|yy|yyyy|jahr|année|año|ano",
    "month": r"month|mon|mo|mm|monat|mois|mes|period",
    "quarter": r"quarter|qtr|q|period",
    "week": r"week|wk",
    "day": r"day|dy|dd|da|tag|jour|d[ií]a|doy|jday|julian day|day of (?:year|month)",
    "hour": r"hour(?: ending)?|hr|hh|he|stunde|heure|hora",
    "minute": r"minute|min|mn|mi|mm",
    "second": r"seconds?|secs?|ss",
    "millisecond": r"milliseconds?|millitm|msec|ms",
}
_UNMARKED_CLOCK = r"time|hhmm(?:ss)?|hrmn|hour minute|zeit|uhrzeit"
_ANY_TIME = re.compile("|".join([_COUNTER, _TIME, _TIME_LIKE, _UNMARKED_CLOCK, *_PARTS.values()]))
_LOOKS_LIKE_TIME = (
    r"(?:^|\D)(?:19|20)\d\d(?:\d{4})?(?:\D|$)|\d:\d\d|^\d+[-/.]\w+[-/.]\d+|^\d\d?[-/ ]\w+$"
)
_TELLING_ROWS = 20_000
_IN_ORDER = ("year", "month", "day", "hour", "minute", "second")


class Roles:
    """The parts of the ``time``, and the columns of numbers that are left as ``values``."""

    def __init__(self, cells: TableCells, wanted: Wanted, spelling: Spelling) -> None:
        self._cells, self._wanted, self._spelling = cells, wanted, spelling
        self._head = cells.head(_TELLING_ROWS) if len(cells) > _TELLING_ROWS else cells
        self.kinds = [kind_of(cells, k) for k in range(len(cells.columns))]
        # A column that is asked for is no time, whatever it is called.
        self.asked = {k for name in wanted.columns for k in cells.find(name)}
        self.asked |= {k for name in wanted.names for k in cells.directory.find(name)}
        self.asked -= {cells.index}
        names = {k: [bare(c) for c in header] or [""] for k, header in enumerate(cells.headers)}
        self._names = {k: own for k, own in names.items() if any(map(_ANY_TIME.fullmatch, own))}
        if says_none(spelling.time):
            self.time: Parts = {}
        else:
            self.time = self._stated() if spelling.time else self._found()
        numbers = [k for k in self._of(Kind.NUMBER) if k not in (*self.time.values(), cells.index)]
        spare = {*self._counters(), *(self._called(_TIME) if self.time else ())}
        self.values = [k for k in numbers if k not in spare] or numbers[-1:]

    def _of(self, kind: Kind) -> list[int]:
        return [k for k, own in enumerate(self.kinds) if own is kind]

    def _called(self, pattern: str, *kinds: Kind) -> list[int]:
        return [
            k
            for k, names in self._names.items()
            if self.kinds[k] in (kinds or [Kind.NUMBER])
            and k not in self.asked
            and any(re.fullmatch(pattern, name) for name in names)
        ]

    def _counters(self) -> list[int]:
        headers = self._cells.headers
        named = any(headers[: self._cells.index])
        return [k for k in self._called(_COUNTER) if named and (k == 0 or headers[k])]

    def _numbers(self, column: int) -> Array:
        """The finite ones among the first rows; none if they are in doubt."""
        with suppress(InputError):
            values = Numbers(column, replace(self._spelling, missing=()))(self._head)
            return values[np.isfinite(values)]
        return np.empty(0)

    def _stated(self) -> Parts:
        """Parts go by their headers, or else come in the order of year, month, day and so on."""
        columns = [self._cells.only(name) for name in self._spelling.time]
        self.asked -= set(columns)
        first, *rest = sorted(columns, key=lambda k: self.kinds[k] is not Kind.DATE)
        if not rest:
            return self._alone(first)
        parts = self._named_parts(columns)
        if self.kinds[first] is Kind.DATE or (len(columns) == 2 and "year" not in parts):
            parts = self._alone(first) | self._named_parts(rest)
            return parts | _as_clock([k for k in rest if k not in parts.values()])
        parts |= _as_clock([k for k in columns if self.kinds[k] is Kind.CLOCK])
        unnamed = [k for k in columns if k not in parts.values()]
        parts |= zip([part for part in _IN_ORDER if part not in parts], unnamed, strict=False)
        if "year" not in parts and parts.keys() & {"month", "day"}:
            raise InputError("a date in parts needs its year; name that with --time too")
        return parts

    def _alone(self, column: int) -> Parts:
        if self._spelling.date_format:
            return {"date": column}
        return {
            {Kind.NUMBER: "number", Kind.CLOCK: "clock"}.get(self.kinds[column], "date"): column
        }

    def _found(self) -> Parts:
        cells = self._cells
        index = cells.index
        if index is not None and not pa.types.is_integer(cells.columns[index].type):
            return self._alone(index)
        if dated := [k for k in self._of(Kind.DATE) if k not in self.asked or not self._is_int(k)]:
            # The date of an export may stand in every row.
            date = next((k for k in dated if len(set(cells.sample(k))) > 1), dated[0])
            timed = any(re.search(r"[1-9]\d?:\d\d|:(?!00)\d\d", c) for c in cells.sample(date))
            return {"date": date} | ({} if timed else self._time_of_day())
        if self._spelling.date_format:
            return {"date": [*self._called(_TIME, Kind.NUMBER, Kind.TEXT), 0][0]} | self._clocks()
        parts = self._named_parts(list(self._names))
        parts = {part: k for part, k in parts.items() if part in _PARTS.keys() - _IN_ORDER[3:]}
        if "year" in parts and parts.keys() & {"month", "quarter", "week", "day"}:
            return _finest(parts) | self._time_of_day()
        numbers = [k for k in self._of(Kind.NUMBER) if k != index or cells.headers[k]]
        if index is not None and cells.headers[index]:
            return {"number": index}
        if len(numbers) > 1 and (found := self._numbered_times(numbers)):
            if self._is_padded_clock(found[0]):
                return {"clock": found[0]}
            return {"number": found[0]} | (self._clocks() if self._counts_days(found[0]) else {})
        self._refuse_unknown_times()
        if clocks := self._clocks():
            return clocks
        if index is not None:
            return {"number": index}
        counters = [k for k in self._counters() if _counts_rows(self._numbers(k), len(cells))]
        if len(numbers) > 1 and (found := counters or self._spare_first(numbers)):
            return {"number": found[0]}
        return {}

    def _is_int(self, column: int) -> bool:
        return all(cell.isdecimal() for cell in self._cells.sample(column))

    def _is_padded_clock(self, column: int) -> bool:
        sample = self._cells.sample(column)
        fits = all(re.fullmatch(r"(?:[01]\d|2[0-3])(?:[0-5]\d){2}", cell) for cell in sample)
        padded = any(cell.startswith("0") for cell in sample)
        return fits and padded and column in self._called(_UNMARKED_CLOCK)

    def _counts_days(self, column: int) -> bool:
        return column in self._called(r".*date|datum|day|doy") and self._is_int(column)

    def _named_parts(self, columns: list[int]) -> Parts:
        parts: Parts = {}
        called = {part: self._called(_PARTS[part], Kind.NUMBER, Kind.TEXT) for part in _PARTS}
        for k in columns:
            for part in _PARTS:
                if part not in parts and k in called[part] and self._can_be(part, k, parts):
                    parts[part] = k
                    break
        return parts

    def _can_be(self, part: str, column: int, earlier: Parts) -> bool:
        """Min may be a minimum, HR a heart rate, Q a flow and mm the rain."""
        sample = self._cells.sample(column)
        spellings = {
            "year": r"\d\d?|\d{4}",
            "month": r"m?(?:0?[1-9]|1[0-2])|[a-z]{3,9}",
            "quarter": r"q?[1-4]",
            "hour": r"[01]?\d|2[0-4]",
            "minute": r"[0-5]?\d",
            "second": r"[0-6]?\d(?:[.,]\d+)?",
        }
        pattern = rf"(?:{spellings.get(part, r'\d{1,3}')})(?:\.0*)?"
        fitting = sum(bool(re.fullmatch(pattern, cell, re.I)) for cell in sample)
        if part == "month" and "hour" in earlier:
            return False
        needed = {"minute": "hour", "second": "minute"}.get(part)
        return fitting > 0.8 * len(sample) and (needed is None or needed in earlier)

    def _clocks(self) -> Parts:
        return _as_clock(self._of(Kind.CLOCK))

    def _time_of_day(self) -> Parts:
        """What goes with a date."""
        within = self._named_parts(list(self._names))
        within = {p: k for p, k in within.items() if p in (*_IN_ORDER[3:], "millisecond")}
        if clocks := self._clocks():
            return clocks | {part: k for part, k in within.items() if part == "millisecond"}
        if "hour" in within:
            return within
        for k in self._called(_UNMARKED_CLOCK + "|hour"):
            spelt = r"(?:[01]?\d|2[0-4])(?:[0-5]\d){0,2}|0\.\d+"
            fits = all(re.fullmatch(spelt, cell) for cell in self._cells.sample(k))
            if fits and len(self._of(Kind.NUMBER)) > 1:
                return {"clock": k}
        return {}

    def _numbered_times(self, numbers: list[int]) -> list[int]:
        """Columns that count from 1970 come before others that are called a time."""
        called = self._called(_TIME)
        called += [k for k in self._called(_TIME_LIKE) if _runs_one_way(self._numbers(k))]
        unnamed = [k for k in numbers[:1] + numbers[-1:] if k not in self.asked]
        for k in called + unnamed + self._called(_TIME_LIKE):
            first = self._cells.sample(k)[0]
            if not re.fullmatch(r"\d{9,}(?:\.\d*)?|\d\.\d+[eE]\+?\d+", first):
                continue
            values = self._numbers(k)
            if len(values) and epoch_unit(values.min(), values.max()):
                if k in self._names and self._cells.headers[k]:
                    return [k]
                if _is_regular(values) or (not self._cells.headers[k] and _runs_one_way(values)):
                    return [k]
        return called

    def _spare_first(self, numbers: list[int]) -> list[int]:
        """The first column, if there is one to spare and it runs one way as times do."""
        sensors = len(self._wanted.sensors)
        spare = len(numbers) == sensors + 1 or not sensors
        if not spare or self._wanted.columns or numbers[0] in self.asked:
            return []
        values = self._numbers(numbers[0])
        steps = np.diff(values)
        if not any(self._cells.headers):
            return numbers[:1] if len(values) and ((steps > 0).all() or (steps < 0).all()) else []
        # A rising price is no clock.
        return numbers[:1] if len(steps) > 1 and 0 <= np.ptp(steps) < 1e-6 * abs(steps[0]) else []

    def _refuse_unknown_times(self) -> None:
        """Passing over such a column would lose the order of the rows."""
        if self._spelling.order == "file":
            return
        named = self._called(f"{_TIME}|{_TIME_LIKE}", Kind.TEXT)
        for k in self._of(Kind.TEXT):
            sample = self._cells.sample(k)
            pattern = r"\d" if k in named else _LOOKS_LIKE_TIME
            like = [cell for cell in sample if re.search(pattern, cell)]
            if len(like) > 0.8 * len(sample) and len(set(like)) >= min(len(like), 2):
                text = self._cells.text(k).dropna().head(1)
                cause = f"{UNKNOWN}, or take the rows as they come with --order file"
                refuse_first(text, [True], cause)


def _as_clock(columns: list[int]) -> Parts:
    return {"clock": columns[0]} if columns else {}


def _finest(parts: Parts) -> Parts:
    """Without the parts that the others imply."""
    for names in (("month", "day"), ("day",), ("week",), ("month",), ("quarter",)):
        if all(name in parts for name in names):
            return {name: parts[name] for name in ("year", *names)}
    return parts


def _runs_one_way(values: Array) -> bool:
    signs = set(np.unique(np.sign(np.diff(values)))) - {0}
    return len(signs) == 1 or len(values) == 1


def _counts_rows(values: Array, rows: int) -> bool:
    """In order, or else shuffled with few left out. Other numbers are only names."""
    return _runs_one_way(values) or (len(values) > 0 and np.ptp(values) < 2 * rows)


def _is_regular(values: Array) -> bool:
    """Whether they run one way, and mostly by one step."""
    steps = np.diff(values)
    if len(steps) < 2 or not _runs_one_way(values):
        return False
    return bool(np.mean(steps == np.median(steps)) > 0.5)
