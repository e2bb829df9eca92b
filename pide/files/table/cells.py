"""A table's cells, whatever they came from."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pide.errors import InputError
from pide.files.table.layout import MISSING
from pide.files.table.names import Directory, listed
from pide.numerics import Array

MAX_CELLS = 250_000_000
SAMPLE = 50
TEXT = pd.ArrowDtype(pa.string())


@dataclass(frozen=True, eq=False)
class TableCells:
    """Arrow ``columns`` of text, numbers or timestamps, with an empty cell as null.

    ``lines`` numbers the rows for messages. A pandas object's ``index`` is one of the columns.
    """

    headers: list[list[str]]
    columns: list[Any]
    lines: pd.Index
    separator: str = ","
    index: int | None = None
    _samples: dict[int, list[str]] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def directory(self) -> Directory:
        return Directory(self.headers)

    def name(self, column: int) -> str:
        return " ".join(self.headers[column]) or str(column + 1)

    def find(self, name: str) -> list[int]:
        """The columns of this name, or else the one of this number."""
        numbered = name.isdecimal() and 1 <= int(name) <= len(self.columns)
        return self.directory.find(name) or ([int(name) - 1] if numbered else [])

    def only(self, name: str) -> int:
        if len(found := self.find(name)) != 1:
            names = listed(map(self.name, range(len(self.columns))))
            cause = "more than one column" if found else "no column"
            raise InputError(f"there is {cause} named {name!r}; the columns are {names}")
        return found[0]

    def text(self, column: int) -> pd.Series:
        """The column as text, indexed by line."""
        return pd.Series(as_text(self.columns[column]), self.lines, dtype=TEXT)

    def sample(self, column: int) -> list[str]:
        """Some cells that hold something, from the start and from all along the column."""
        if column not in self._samples:
            whole = self.columns[column]
            later = range(SAMPLE, len(whole), 1 + len(whole) // SAMPLE)
            parts = [whole[:SAMPLE], pa.array([whole[row] for row in later], whole.type)]
            found = _filled([cell for part in parts for cell in as_text(part).to_pylist()])
            if not found and len(whole) > SAMPLE:
                found = _filled(as_text(pc.unique(whole)[:SAMPLE]).to_pylist())
            self._samples[column] = found
        return self._samples[column]

    def head(self, count: int) -> Self:
        return replace(
            self, columns=[own[:count] for own in self.columns], lines=self.lines[:count]
        )

    def part(self, column: int, rows: Array) -> Self:
        """These rows of one column. The other columns keep only a sample, for their marks."""
        columns = [own[:SAMPLE] for own in self.columns]
        columns[column] = self._whole(column).take(rows)
        return replace(self, columns=columns, lines=self.lines[rows])

    def _whole(self, column: int) -> Any:
        """In one piece, since Arrow would otherwise join the pieces for each `take`."""
        if isinstance(self.columns[column], pa.ChunkedArray):
            self.columns[column] = self.columns[column].combine_chunks()
        return self.columns[column]

    def without(self, rows: Array) -> Self:
        if not len(rows):
            return self
        keep = np.ones(len(self), bool)
        keep[rows] = False
        mask = pa.array(keep)
        columns = [column.filter(mask) for column in self.columns]
        return replace(self, columns=columns, lines=self.lines[keep])


def as_text(column: Any) -> Any:
    return column if column.type == pa.string() else column.cast(pa.string())


def trimmed(column: Any) -> Any:
    return pc.utf8_trim(as_text(column), ' \t"\u00a0\x1a')


def flags(column: Any) -> Array:
    """Arrow's truth values, with null as false."""
    return column.fill_null(False).to_numpy(zero_copy_only=False)


def refuse_first(cells: pd.Series, wrong: Any, cause: str) -> None:
    """Raise an error about the first of the ``wrong`` cells, if there is one."""
    if (wrong := np.asarray(wrong, bool)).any():
        row = int(wrong.argmax())
        raise InputError(f"{cells.index.name} {cells.index[row]}: {cells.iloc[row]!r} {cause}")


def require_size(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"{rows:,} rows by {columns:,} columns are past the limit of {MAX_CELLS:,} cells"
        )


def _filled(cells: list[str | None]) -> list[str]:
    stripped = (cell.strip().strip('"') for cell in cells if cell)
    return [cell for cell in stripped if cell.lower() not in MISSING]
