"""The cells of lines of text."""

import io
import warnings
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pide.errors import InputError
from pide.files.table.cells import MAX_CELLS, TEXT, TableCells, flags, require_size
from pide.files.table.layout import ERROR_WORD, Layout

_SPARE = 20  # cells past the header's, for a note with separators in it
_BLOCK = 2**24


def text_cells(data: bytes, layout: Layout, start: int, first_line: int) -> TableCells:
    """The lines from the byte ``start`` on, but for comments."""
    width, body = len(layout.headers), memoryview(data)[start:]
    if width > _SPARE and len(body) * width > MAX_CELLS:  # short lines would all be filled out
        require_size(data.count(b"\n", start) or data.count(b"\r", start), width)
    try:
        columns = _regular(body, layout.separator, width)
    except pa.ArrowInvalid:
        columns = _ragged(body, layout.separator, width + _SPARE)
    lines = pd.RangeIndex(first_line, first_line + len(columns[0]), name="line")
    comments = flags(pc.starts_with(columns[0], "#"))
    if comments.any():
        comments = comments & ~flags(pc.match_substring_regex(columns[0], f"^{ERROR_WORD}"))
    if columns[width:]:
        long = np.logical_or.reduce([flags(column.is_valid()) for column in columns[width:]])
        long &= ~comments & flags(pc.match_substring_regex(columns[0], r"^\W*\d"))
        if long.any():
            above = "the header" if any(layout.headers) else "the other lines"
            hint = "; is a comma a decimal mark?" if layout.separator == "," else ""
            raise InputError(f"line {lines[long.argmax()]} has more cells than {above}{hint}")
    cells = TableCells(layout.headers, columns[:width], lines, layout.separator)
    return cells.without(np.flatnonzero(comments))


def _regular(data: memoryview, separator: str, width: int) -> list[Any]:
    """Arrow is several times the faster, but takes only rows of one length."""
    if separator == " ":
        raise pa.ArrowInvalid("a run of spaces is one separator")
    names = list(map(str, range(width)))
    columns = pyarrow.csv.read_csv(
        pa.BufferReader(pa.py_buffer(data)),
        pyarrow.csv.ReadOptions(column_names=names, block_size=_BLOCK),
        pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
        ),
    ).columns
    if len(columns[-1]) and "\n" in (columns[-1][-1].as_py() or ""):
        raise pa.ArrowInvalid("an open quote may have swallowed the rest")
    return columns


def _ragged(data: memoryview, separator: str, width: int) -> list[Any]:
    # A first line of the full width tells pandas how many cells to allow.
    ruler = separator.join(map(str, range(width))).encode()
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            cells = pd.read_csv(
                io.BytesIO(b"".join([ruler, b"\n", data])),
                sep=r"\s+" if separator == " " else separator,
                dtype=TEXT,
                index_col=False,
                keep_default_na=False,
                na_values=[""],
                skip_blank_lines=False,
                skipinitialspace=True,
            )
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        cause = "a quote is never closed" if "EOF" in str(error) else "a line has too many cells"
        raise InputError(f"not a table: {cause}") from None
    return [pa.array(column.array) for _, column in cells.items()]
