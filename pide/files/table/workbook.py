"""A spreadsheet's table of data, as CSV.

The library lays a sheet out as one block, from its first cell to its last, and ends the process if
that does not fit in memory. So this file runs as a program of its own, with a limit on its memory.
"""

import csv
import io
import re
import resource
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from pide.errors import InputError

SUFFIXES = (".xls", ".xlsx", ".xlsm", ".xlsb", ".ods")
MAX_CELLS = 30_000_000
MAX_MEMORY = 4 * 2**30
_REFUSED = 2
_TOO_LARGE = (
    f"a sheet is past the limit of {MAX_CELLS:,} cells; "
    "delete any stray cell far below or beside the data, or save the data as CSV"
)
_DAYS_TO_1904 = 1462
_DAY_NUMBERS = 10_000 - _DAYS_TO_1904, 80_000
# How each format says that its days count from 1904.
_FROM_1904 = {
    "xl/workbook.xml": rb"date1904=.(?:1|true)",
    "xl/workbook.bin": rb"\x99\x01.[\x01\x21]",
    "content.xml": rb"null-date[^>]*1904",
}


def sheet_as_csv(data: bytes, sheet: str | None) -> bytes:
    """The sheet of this name, or else the only one with a table of numbers."""
    folders = [str(Path(__file__).parents[__name__.count(".")]), *sys.path]
    start = f"import sys; sys.path[:] = {folders!r}; from {__name__} import main; main()"
    words = [sys.executable, "-I", "-S", "-c", start, *([] if sheet is None else [sheet])]
    done = subprocess.run(words, input=data, capture_output=True, check=False)
    if done.returncode == 0:
        return done.stdout
    said = done.stderr.decode(errors="replace").strip()
    if done.returncode == _REFUSED:
        raise InputError(said)
    if re.search("memory|capacity overflow", said, re.I):
        raise InputError(_TOO_LARGE)
    raise InputError(f"the workbook cannot be read: {said.rpartition(': ')[2]}")


def main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # a lower limit is in force
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    data = sys.stdin.buffer.read()
    try:
        rows = _rows(_sheet(data, *sys.argv[1:]))
    except InputError as error:
        sys.stderr.buffer.write(str(error).encode())
        sys.exit(_REFUSED)
    with io.TextIOWrapper(sys.stdout.buffer, "utf-8", newline="") as out:
        rows = _dated_from_1904(rows) if _counts_from_1904(data) else rows
        csv.writer(out, lineterminator="\n").writerows(map(_spelt, row) for row in rows)


def _sheet(data: bytes, name: str | None = None) -> Any:
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    names = [n for n in book.sheet_names if name is None or n.casefold() == name.casefold()]
    if not names:
        raise InputError(f"there is no sheet {name!r}; the sheets are {book.sheet_names}")
    # A page of contents holds a number or two.
    sizes = {}
    for own in names:
        sheet = book.get_sheet_by_name(own)
        if sheet.end and (sheet.end[0] + 1) * (sheet.end[1] + 1) > MAX_CELLS:
            raise InputError(_TOO_LARGE)
        if len(names) == 1:
            return sheet
        sizes[own] = min(sum(map(_has_number, _rows(sheet))), 3), sheet.height
    most = max(sizes.values())
    chosen = [own for own in names if sizes[own][0] == most[0]]
    if len(chosen) > 1 and most[0]:
        raise InputError(f"several sheets hold numbers ({chosen}); choose with --sheet")
    return book.get_sheet_by_name(max(chosen, key=sizes.__getitem__))


def _rows(sheet: Any) -> Iterator[list]:
    """From the sheet's first row and column, so that lines and columns keep their numbers."""
    for row in sheet.iter_rows() if sheet.end else ():
        yield [""] * (sheet.end[1] + 1 - len(row)) + row if row.count("") < len(row) else []


def _has_number(row: list) -> bool:
    return any(isinstance(cell, int | float) for cell in row)


def _counts_from_1904(data: bytes) -> bool:
    if not data.startswith(b"PK"):
        date_mode = re.search(rb"\x22\x00\x02\x00([\x00\x01])\x00", data)
        return bool(date_mode and date_mode[1] == b"\x01")
    with zipfile.ZipFile(io.BytesIO(data)) as parts:
        present = _FROM_1904.keys() & set(parts.namelist())
        return any(re.search(_FROM_1904[part], parts.open(part).read(2**20)) for part in present)


def _dated_from_1904(rows: Iterator[list]) -> Iterator[list]:
    """Day numbers under a date header as dates, since the reader would count them from 1900."""
    dated: set[int] = set()
    for row in rows:
        for k, cell in enumerate(row):
            if isinstance(cell, str) and re.search("date|datum", cell, re.I):
                dated.add(k)
            elif k in dated and _has_number([cell]) and _DAY_NUMBERS[0] < cell < _DAY_NUMBERS[1]:
                row[k] = datetime(1904, 1, 1) + timedelta(milliseconds=round(cell * 86_400_000))
        yield row


def _spelt(cell: object) -> str:
    if not isinstance(cell, float):
        return " ".join(str(cell).split())
    text = repr(cell).removesuffix(".0")
    # A fourth decimal shows that the point is no mark for thousands.
    return text + "0" if text[-4:-3] == "." and "e" not in text else text
