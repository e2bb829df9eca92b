"""The lines among a table's rows that are no data: empty ones, notes, totals and headers."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pide.files.table.cells import TableCells, flags, trimmed
from pide.files.table.layout import VALUE
from pide.numerics import Array

_FOOT = 50  # lines that may be notes even though they fill every cell
_WITNESSES = 20  # columns of values that are looked at
_SUMMARY = re.compile(
    r"(?:(?:grand |sub)?totals?|summe?|gesamt|mean|average|avg|median|min(?:imum)?|max(?:imum)?"
    r"|count|st(?:d|dev|andard deviation)):?|[^\W\d].*:",
    re.I,
)
_SENTENCE = re.compile(r"```|[^\W\d].*(?::| .* .* )|\W*\d\W? [^\W\d]+ [^\W\d]+ ")
_STARTS_AS_NUMBER = r"^\W*\d"


def without_notes(cells: TableCells, time: list[int], values: list[int]) -> TableCells:
    """A row with a time and no value stays: it is a holiday, and is counted."""
    if cells.index is not None or not len(cells):
        return cells
    rows = _suspects(cells, time[:1], values)
    shown = {k: _cells_at(cells.columns[k], rows) for k in {0, *time, *values[:_WITNESSES]}}
    notes = [
        row
        for j, row in enumerate(rows)
        if _is_note({k: shown[k][j] for k in shown}, cells.headers, time, values[:_WITNESSES])
        # In a wide table, an untimed row may be blank only in its first columns.
        and (shown[0][j] or not any(cells.columns[k][row].is_valid for k in values[_WITNESSES:]))
    ]
    return cells.without(np.array(notes, int))


def _suspects(cells: TableCells, time: list[int], values: list[int]) -> Array:
    """The last rows, those with a blank, and headers, since files may be joined end to end."""
    suspect = np.zeros(len(cells), bool)
    first = [*time, *values, 0][0]
    for k in {first, *values[:1]}:
        if cells.columns[k].null_count:
            suspect |= flags(cells.columns[k].is_null())
    if cells.columns[first].type == pa.string():
        if time and np.count_nonzero(suspect) > _FOOT:
            suspect &= ~flags(pc.match_substring_regex(cells.columns[first], r"^\d\d"))
        for header in cells.headers[first]:
            suspect |= flags(pc.equal(cells.columns[first], header))
    suspect[-_FOOT:] = True
    return np.flatnonzero(suspect)


def _cells_at(column: Any, rows: Array) -> list[str]:
    return trimmed(column[rows[0] :].take(rows - rows[0])).fill_null("").to_pylist()


def _is_note(
    row: dict[int, str], headers: list[list[str]], time: list[int], values: list[int]
) -> bool:
    label = row[time[0]] if time else ""
    if VALUE.match(label):
        return False
    if all(not cell or cell in headers[k] for k, cell in row.items()):
        return True
    if _SUMMARY.fullmatch(label) or (not label and _SUMMARY.fullmatch(row[0])):
        return True
    if any(VALUE.match(row[k]) or (k and re.match(_STARTS_AS_NUMBER, row[k])) for k in values):
        return False
    if time and not re.match(_STARTS_AS_NUMBER, label):
        return True
    return bool(_SENTENCE.match(label or row[0]))
