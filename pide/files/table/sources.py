"""The sensors' series, from files, pandas objects or arrays."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pide.errors import InputError, about
from pide.files.table.binding import Offer, Wanted, bind
from pide.files.table.containers import file_cells
from pide.files.table.frames import frame_cells
from pide.files.table.reader import TableReader, example
from pide.files.table.spelling import Spelling
from pide.sequential.readings import Readings, as_readings

_LONG_FILE = 20_000_000  # bytes
_LONGEST_NAME = 40


def read_all(data: Sequence[Any], wanted: Wanted, spelling: Spelling) -> list[Readings]:
    """A series for each wanted sensor, each on its own clock."""
    if not data:
        raise InputError("no data were given")
    sources = [
        _TableSource(item, wanted, spelling) if _is_table(item) else _ArraySource(item)
        for item in data
    ]
    offers = [source.offers(k) for k, source in enumerate(sources)]
    count = sum(map(len, offers))
    if len(wanted.sensors) not in (0, count) and not any(map(_is_table, data)):
        raise InputError(
            f"the model has {len(wanted.sensors)} sensor(s), but the data have {count} series"
        )
    chosen = bind(wanted, offers)
    found: dict[Offer, Readings] = {}
    for k, source in enumerate(sources):
        own = [offer for offer in chosen if offer.source == k]
        found |= zip(own, source.read(own), strict=True)
    series = [found[offer] for offer in chosen]
    _require_joinable(series)
    return series


def series_names(series: Sequence[Readings]) -> list[str]:
    """A name for each series: its file's if each has its own, or else its key's or column's."""
    origins = [own.origin for own in series]
    files = [Path(own.file or "").name.partition(".")[0] for own in origins]
    columns = ["" if (own.column or "0").isdecimal() else own.column or "" for own in origins]
    keys = [own.key or "" for own in origins]
    both = [f"{key} {column}".strip() for key, column in zip(keys, columns, strict=True)]
    for names in (files, keys, columns, both) if len(series) > 1 else (columns, files):
        if len({name for name in names if 0 < len(name) <= _LONGEST_NAME}) == len(series):
            return names
    return [f"sensor {k + 1}" for k in range(len(series))]


def is_long_file(item: Any) -> bool:
    """Whether reading it takes about as long as solving a model."""
    return _is_file(item) and Path(item).is_file() and Path(item).stat().st_size > _LONG_FILE


def _is_file(item: Any) -> bool:
    return isinstance(item, str | PathLike)


def _is_table(item: Any) -> bool:
    return _is_file(item) or isinstance(item, pd.Series | pd.DataFrame)


class _TableSource:
    def __init__(self, item: Any, wanted: Wanted, spelling: Spelling) -> None:
        self.file = str(item) if _is_file(item) else None
        with self._named():
            cells = file_cells(Path(item), spelling) if self.file is not None else frame_cells(item)
            self.table = TableReader(cells, wanted, spelling, self.file)

    def _named(self) -> AbstractContextManager:
        return nullcontext() if self.file is None else about(self.file)

    def offers(self, source: int) -> list[Offer]:
        return self.table.offers(source, list(self.table.first.groups))

    def read(self, offers: Sequence[Offer]) -> list[Readings]:
        with self._named():
            series = self.table.first.read(offers)
            for offer, own in zip(offers, series, strict=True):
                if np.isnan(own.values[:1]).all() and np.isnan(own.values).all():
                    quoted = "" if offer.key else example(self.table.first.cells, offer.column)
                    raise InputError(f"the column {offer.label!r} holds no numbers{quoted}")
        return series


class _ArraySource:
    def __init__(self, item: Any) -> None:
        self.series = as_readings(item)

    def offers(self, source: int) -> list[Offer]:
        return [Offer(source, column) for column in range(len(self.series))]

    def read(self, offers: Sequence[Offer]) -> list[Readings]:
        return [self.series[offer.column] for offer in offers]


def _require_joinable(series: Sequence[Readings]) -> None:
    """Row numbers meet only times that are row numbers too."""
    untimed = [own.origin.file for own in series if own.origin.file and not own.origin.time]
    for own in series if untimed else ():
        if own.origin.time and not np.array_equal(own.times, np.arange(len(own.times)) + 1):
            raise InputError(
                f"{untimed[0]} has no times, so it cannot be joined to those in "
                f"{own.origin.time!r}; name them with --time, or join by row with --time none"
            )
