"""From the cells of a table to series of numbers by time."""

import re
import shlex
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from pide.errors import InputError
from pide.files.table.binding import Offer, Wanted
from pide.files.table.cells import TableCells, as_text, trimmed
from pide.files.table.keys import Key, find_keys, grouped
from pide.files.table.kinds import Kind
from pide.files.table.notes import without_notes
from pide.files.table.numbers import Numbers, spells_code
from pide.files.table.roles import Roles
from pide.files.table.row_times import RowTimes
from pide.files.table.spelling import Spelling, says_none
from pide.numerics import Array
from pide.sequential.readings import Origin, Readings
from pide.sequential.times import Label, label

_NAMED_CODES = 5


class TableReader:
    """Reads a table's rows, all at once or in batches. The ``first`` batch settles the columns."""

    def __init__(
        self,
        cells: TableCells,
        wanted: Wanted,
        spelling: Spelling,
        file: str | None = None,
        saved: Label | None = None,
    ) -> None:
        self.spelling, self.file = spelling, file
        self.roles = roles = Roles(cells, wanted, spelling)
        self.clock = RowTimes(roles.time, spelling, saved) if roles.time else None
        self.first = first = self.batch(cells)
        if spelling.by:
            self.keys = [] if says_none(spelling.by) else list(map(cells.only, spelling.by))
        else:
            names = [*wanted.names, *wanted.columns]
            self.keys = find_keys(first.cells, roles, names, lambda: first.times)
        self.columns = sorted({*roles.values, *roles.asked} - {*roles.time.values(), *self.keys})
        if not self.columns:
            raise InputError(f"no column holds numbers{self._example()}")
        self.spellings: dict[Key, Key] = {}
        self._numbers: dict[tuple[int, Key], Numbers] = {}

    def batch(self, cells: TableCells, after: Any = None) -> "RowBatch":
        """These rows of the table, which follow one at the time ``after``."""
        time, values = list(self.roles.time.values()), self.roles.values
        return RowBatch(self, without_notes(cells, time, values), after)

    def offers(self, source: int, keys: Iterable[Key]) -> list[Offer]:
        headers = self.first.cells.headers
        return [
            Offer(source, column, tuple(headers[column]), key, self.file)
            for key in sorted(keys)
            for column in self.columns
        ]

    def origin(self, offer: Offer) -> Origin:
        cells = self.first.cells
        time = sorted(self.roles.time.values())
        names = [
            "index" if k == cells.index and not cells.headers[k] else cells.name(k) for k in time
        ]
        key = " ".join(offer.key) if offer.key else None
        nameless = cells.index is not None and not offer.header
        column = None if nameless else cells.name(offer.column)
        return Origin(None, self.file, column, key, ", ".join(names) or None)

    def numbers(self, offer: Offer) -> Numbers:
        if (place := (offer.column, offer.key)) not in self._numbers:
            self._numbers[place] = Numbers(offer.column, self.spelling)
        return self._numbers[place]

    def _example(self) -> str:
        cells, time = self.first.cells, self.roles.time.values()
        for k, kind in reversed(list(enumerate(self.roles.kinds))):
            if kind is not Kind.EMPTY and k not in time and k != cells.index:
                return example(cells, k)
        return ""


class RowBatch:
    """Some rows of a ``table``."""

    def __init__(self, table: TableReader, cells: TableCells, after: Any) -> None:
        self.table, self.cells, self._after = table, cells, after

    @cached_property
    def times(self) -> pd.Index | None:
        clock = self.table.clock
        return clock(self.cells, self._after) if clock and len(self.cells) else None

    @cached_property
    def groups(self) -> dict[Key, Any]:
        """The rows of each key. A table of wide format has one key, which is empty."""
        table = self.table
        return grouped(self.cells, table.keys, table.spellings) if table.keys else {(): slice(None)}

    def read(self, offers: Sequence[Offer]) -> list[Readings]:
        """Series with the same rows share their times. Without a clock, rows count from 1."""
        times: dict[Key, pd.Index] = {}
        series = []
        for offer in offers:
            rows = self.groups.get(offer.key, np.empty(0, int))
            cells = self.cells.part(offer.column, rows) if offer.key else self.cells
            if offer.key not in times:
                numbers = pd.RangeIndex(1, len(cells) + 1)
                times[offer.key] = numbers if self.times is None else self.times[rows]
            values = self.table.numbers(offer).values(cells)
            flaw = partial(_flaw, cells.columns[offer.column], values, times[offer.key])
            in_order = self.table.spelling.order == "file"
            origin = self.table.origin(offer)
            series.append(Readings(times[offer.key], values, origin, cells.lines, flaw, in_order))
        return series


def example(cells: TableCells, column: int) -> str:
    """A clause that quotes the column's first cell."""
    text = cells.text(column).dropna()
    return f"; {text.index.name} {text.index[0]} has {text.iloc[0]!r}" if len(text) else ""


def _flaw(column: Any, values: Array, times: pd.Index, row: int) -> str:
    """What is wrong with a bad cell, and the option that drops all that are like it."""
    cell = as_text(column[row : row + 1])[0].as_py().strip()
    bad = trimmed(column.filter(np.isinf(values))).unique().to_pylist()
    option = " ".join(f"--missing {shlex.quote(text)}" for text in bad[:_NAMED_CODES])
    if len(bad) > _NAMED_CODES:
        return (
            f"{cell!r} is not a number, and nor are {len(bad) - 1:,} other spellings in its column"
        )
    if not re.search(r"\d", cell):
        return f"the value at {label(times[row])} is {cell}; drop such rows with {option}"
    if spells_code(cell):
        return (
            f"{cell!r} looks like a code for no value; drop such rows with {option}, "
            "or keep them with --missing none"
        )
    return f"{cell!r} is not a number like the others; mend it, or drop such rows with {option}"
