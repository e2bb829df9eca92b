"""The sensors' series, from files, pandas objects or arrays."""

import re
from collections.abc import Sequence
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from pide.errors import InputError, about
from pide.files import workbook
from pide.files.columns import Wanted
from pide.files.layout import SAMPLE_LINES, find_layout
from pide.files.table import Spelling, Table
from pide.files.text import require_within
from pide.sequential.readings import as_frame

MAX_BYTES = 2_000_000_000
_PACKINGS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_LINE = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


def wanted_columns(
    sensors: Sequence[str | None], sources: int, column: str | Sequence[str]
) -> list[Wanted]:
    """What to take from each source. With no ``sensors`` yet, one source may give one or two."""
    names = [column] if isinstance(column, str) else list(column)
    count = len(sensors) or max(sources, len(names))
    if not 1 <= count <= 2:
        raise InputError(f"pide takes one or two series, not {count}")
    if sources not in (1, count):
        raise InputError(f"the model has {count} sensor(s), but {sources} sets of data were given")
    if len(names) not in (0, count) and (len(names), sources) != (1, count):
        raise InputError(f"name one column for each of the {count} sensor(s), not {len(names)}")
    wanted = names * (count // len(names)) if names else list(sensors)
    if sources == 1:
        return [Wanted(wanted, bool(names))]
    return [Wanted([name], bool(names)) for name in wanted or [None] * count]


def read_all(
    data: Sequence[Any],
    sensors: Sequence[str | None],
    column: str | Sequence[str],
    spelling: Spelling,
) -> list[Any]:
    """Each source with only the columns that the sensors use."""
    series = []
    for item, wanted in zip(data, wanted_columns(sensors, len(data), column), strict=True):
        if isinstance(item, str | PathLike):
            with about(item):
                item = read_file(item, wanted, spelling)
        elif isinstance(item, pd.DataFrame):
            item = _from_frame(item, wanted)
        series.append(item)
    return series


def series_names(data: Sequence[Any], series: Sequence[Any]) -> list[str]:
    """A name for each series: its file's if each has its own, and otherwise its column's."""
    columns = [name for item in series for name in as_frame(item).columns]
    if not 1 <= len(columns) <= 2:
        raise InputError(f"pide takes one or two series, not {len(columns)}")
    files = [Path(d).name.partition(".")[0] for d in data if isinstance(d, str | PathLike)]
    for names in (files, columns) if len(data) == 2 else (columns, files):
        usable = {name for name in names if isinstance(name, str) and 0 < len(name) <= 40}
        if len(usable) == len(columns):
            return names
    return [f"sensor {k + 1}" for k in range(len(columns))]


def is_long_file(item: Any) -> bool:
    """Whether reading it takes about as long as solving a model."""
    return (
        isinstance(item, str | PathLike)
        and Path(item).is_file()
        and Path(item).stat().st_size > 2e7
    )


def read_file(path: Any, wanted: Wanted, spelling: Spelling) -> pd.DataFrame:
    """The wanted columns, indexed by time or else by row number."""
    data = _contents(Path(path), spelling.sheet)
    table, start = open_table(data, wanted, spelling)
    return _numbered(table.read(memoryview(data)[start:], table.layout.skipped + 1))


def open_table(data: bytes, wanted: Wanted, spelling: Spelling) -> tuple[Table, int]:
    """A reader for the table that starts in these bytes, and the place of its first row."""
    lines = [match[0] for match in islice(_LINE.finditer(data), SAMPLE_LINES)]
    text = [line.decode("utf-8-sig").rstrip("\r\n") for line in lines]
    layout = find_layout(text, spelling.decimal)
    return Table(layout, wanted, spelling), sum(map(len, lines[: layout.skipped]))


def _contents(path: Path, sheet: str | None) -> bytes:
    require_within(path.stat().st_size, MAX_BYTES)
    if path.suffix.lower() in workbook.SUFFIXES:
        return workbook.sheet_as_csv(path, sheet)
    if not (packing := _PACKINGS.get(path.suffix.lower())):
        return path.read_bytes()
    data = pa.input_stream(path, compression=packing).read(MAX_BYTES + 1)
    require_within(len(data), MAX_BYTES)
    return data


def _from_frame(frame: pd.DataFrame, wanted: Wanted) -> pd.DataFrame:
    """A frame straight from a reader still has its dates in a column."""
    numeric = [k for k, kind in enumerate(frame.dtypes) if kind.kind in "iuf"]
    others = [k for k in range(frame.shape[1]) if k not in numeric]
    if others and numeric and frame.index.dtype.kind == "i":
        dated = [k for k in others if frame.dtypes.iloc[k].kind == "M"]
        named = [k for k in others if re.search("date|time", str(frame.columns[k]), re.I)]
        for k in (dated + named)[:1]:
            frame = frame.set_axis(pd.Index(frame.iloc[:, k]))
    names = [list(map(str, name if isinstance(name, tuple) else [name])) for name in frame.columns]
    return frame.iloc[:, wanted.choose({k: names[k] for k in numeric or others})]


def _numbered(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.set_axis(frame.index + 1) if isinstance(frame.index, pd.RangeIndex) else frame
