"""The cells of a file: text, packed or not, Parquet or a workbook."""

import codecs
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePath

import pyarrow as pa

from pide.errors import InputError
from pide.files.table import workbook
from pide.files.table.cells import TableCells, require_size
from pide.files.table.delimited import text_cells
from pide.files.table.frames import frame_cells
from pide.files.table.layout import find_layout
from pide.files.table.names import listed
from pide.files.table.spelling import Spelling
from pide.files.text import require_within

MAX_BYTES = 2_000_000_000
_PACKINGS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_PARQUET = (".parquet", ".pq")
_TABLES = (".csv", ".tsv", *_PARQUET, *workbook.SUFFIXES)


def file_cells(path: Path, spelling: Spelling) -> TableCells:
    require_within(path.stat().st_size, MAX_BYTES)
    suffix, data = _unpacked(path, spelling.sheet)
    if suffix in _PARQUET:
        return _parquet_cells(data)
    with as_stated(spelling.encoding):
        if suffix in workbook.SUFFIXES:
            data = workbook.sheet_as_csv(data, spelling.sheet)
        elif spelling.encoding:
            data = codecs.decode(data, spelling.encoding).encode()
        layout = find_layout(data, spelling.decimal)
        cells = text_cells(data, layout, layout.start, layout.skipped + 1)
    return cells


@contextmanager
def as_stated(encoding: str | None) -> Iterator[None]:
    """Turn a failure to decode into a message that names the option."""
    try:
        yield
    except UnicodeError:
        raise InputError(
            f"not {encoding or 'UTF-8'} text; save it as UTF-8, or give its --encoding, "
            "such as cp1252 or utf-16"
        ) from None


def _unpacked(path: Path, member: str | None) -> tuple[str, bytes]:
    """The suffix of the file inside, and its bytes."""
    suffix = path.suffix.lower()
    if suffix == ".zip":
        try:
            with zipfile.ZipFile(path) as archive:
                entry = _member(archive, member)
                require_within(entry.file_size, MAX_BYTES)
                with archive.open(entry) as file:
                    return PurePath(entry.filename).suffix.lower(), file.read(entry.file_size)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise InputError(f"the zip file cannot be read: {error}") from None
    if suffix not in _PACKINGS:
        return suffix, path.read_bytes()
    data = pa.input_stream(path, compression=_PACKINGS[suffix]).read(MAX_BYTES + 1)
    require_within(len(data), MAX_BYTES)
    return PurePath(path.stem).suffix.lower(), data


def _member(archive: zipfile.ZipFile, name: str | None) -> zipfile.ZipInfo:
    """The file of this name, or else the only table."""
    files = {
        entry: path
        for entry in archive.infolist()
        if not entry.is_dir() and not (path := PurePath(entry.filename)).name.startswith(".")
    }
    named = [e for e, path in files.items() if name in (e.filename, path.name, path.stem)]
    tables = [entry for entry, path in files.items() if path.suffix.lower() in _TABLES]
    found = named or tables or list(files)
    if not found:
        raise InputError("the zip file is empty")
    if len(found) > 1:
        names = listed(entry.filename for entry in found)
        raise InputError(f"the zip file holds several files ({names}); choose with --sheet")
    return found[0]


def _parquet_cells(data: bytes) -> TableCells:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
        about = file.metadata
        require_size(about.num_rows, about.num_columns)
        groups = map(about.row_group, range(about.num_row_groups))
        require_within(sum(group.total_byte_size for group in groups), MAX_BYTES)
        frame = file.read().to_pandas()
    except pa.ArrowException as error:
        raise InputError(f"the Parquet file cannot be read: {error}") from None
    cells = frame_cells(frame)
    if frame.index.names == [None] and frame.index.dtype.kind == "i":  # no part of the file
        return replace(cells, headers=cells.headers[:-1], columns=cells.columns[:-1], index=None)
    return cells
