"""A table whose lines come in batches, as rows with a value for each sensor."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import pandas as pd

from pide.errors import InputError
from pide.files.table.binding import Wanted, bind
from pide.files.table.delimited import text_cells
from pide.files.table.layout import Layout
from pide.files.table.reader import RowBatch, TableReader
from pide.files.table.spelling import Spelling
from pide.numerics import Array
from pide.sequential.readings import Origin, Readings, joined
from pide.sequential.times import Label

MAX_WAITING = 100_000  # rows of long format that wait for another sensor's


class GrowingTable:
    """Its first lines settle the columns. A resumed stream gives its ``saved`` last time."""

    def __init__(
        self, data: bytes, layout: Layout, wanted: Wanted, spelling: Spelling, saved: Label | None
    ) -> None:
        self.layout, self._wanted = layout, wanted
        cells = text_cells(data, layout, layout.start, layout.skipped + 1)
        self._reader = reader = TableReader(cells, wanted, spelling, saved=saved)
        self._keys = set(reader.first.groups)
        self._offers = bind(wanted, [reader.offers(0, self._keys)])
        self.origins = [Origin(**vars(reader.origin(o)) | {"file": "-"}) for o in self._offers]
        # If true, a row of long format need not wait for a sensor that has no value at its time.
        self.own_clocks = False
        self._is_sorted = True
        self._last: Any = None  # the time of the latest row
        self._waiting: list[pd.Series] = []
        self._flawed: dict[int, Readings] = {}  # each sensor's latest rows with a bad cell
        self._unread: bytes | None = data[layout.start :]

    @property
    def needs_another_row(self) -> bool:
        """One time with a zone does not show whether the rows are daily bars."""
        with suppress(InputError):  # a bad time is told when its row is read
            if (clock := self._reader.clock) and self._reader.first.times is not None:
                return clock.calendar.in_doubt
        return False

    @contextmanager
    def rows(self, data: bytes, line: int) -> Iterator[pd.DataFrame]:
        """These lines, with a `RangeIndex` if they have no times. An error leaves no trace."""
        batch = self._batch(data, line)
        series, waiting = batch.read(self._offers), self._waiting
        if len({offer.key for offer in self._offers}) > 1:
            self._note_order(batch.times)
            times, values, waiting = self._met(series)
        else:
            times, values = series[0].times, np.array([own.values for own in series])
        self._flawed |= {k: own for k, own in enumerate(series) if np.isinf(own.values).any()}
        try:
            yield pd.DataFrame(values.T, times if batch.times is not None else None, copy=False)
        except InputError:
            for row, k in np.argwhere(np.isinf(values.T))[:1]:  # the table can say more
                if cause := self._flawed.get(k, series[k]).fault_at(times[row]):
                    raise InputError(cause) from None
            raise
        self._waiting = waiting
        self._last = self._last if batch.times is None else batch.times[-1]

    def rest(self) -> pd.DataFrame:
        """At the end, the rows of long format that still wait."""
        if not (waiting := self._waiting):
            return pd.DataFrame(np.empty((0, len(self._offers))))
        times, values = joined([Readings(own.index, own.to_numpy()) for own in waiting])
        return pd.DataFrame(values.T, times)

    def _note_order(self, times: pd.Index | None) -> None:
        if times is not None and self._is_sorted:
            follows = self._last is None or not len(times) or self._last <= times[0]
            self._is_sorted = follows and times.is_monotonic_increasing

    def _batch(self, data: bytes, line: int) -> RowBatch:
        reader, is_first, self._unread = self._reader, data == self._unread, None
        if is_first:
            return reader.first
        batch = reader.batch(text_cells(data, self.layout, 0, line), self._last)
        if not self._keys.issuperset(batch.groups):
            keys = self._keys | set(batch.groups)
            if bind(self._wanted, [reader.offers(0, keys)]) != self._offers:
                raise InputError(
                    "a sensor's own series came after another's; name it with --column"
                )
            self._keys = keys
        return batch

    def _met(self, series: list[Readings]) -> tuple[pd.Index, Array, list[pd.Series]]:
        """The rows up to the time that every sensor has reached, and the rest."""
        if not self._reader.clock:
            raise InputError("a stream of long format needs times, to match its sensors' rows")
        own = [pd.Series(readings.values, readings.times) for readings in series]
        for k, earlier in enumerate(self._waiting):
            if len(earlier):
                own[k] = pd.concat([earlier, own[k]]) if len(own[k]) else earlier
        # While all lines come in order of time, every time before the latest is complete.
        passed = self.own_clocks and self._is_sorted and any(map(len, own))
        if not (passed or all(map(len, own))):
            if max(map(len, own)) > MAX_WAITING:
                raise InputError(f"one sensor has had no row during {MAX_WAITING:,} of another's")
            return series[0].times[:0], np.empty((len(own), 0)), own
        lasts = [values.index[-1] for values in own if len(values)]
        earliest, latest = min(lasts), max(lasts)
        if passed and (len(lasts) < len(own) or earliest < latest):
            ready = [values.index < latest for values in own]
        else:
            ready = [np.logical_and.accumulate(values.index <= earliest) for values in own]
        met = [Readings(v.index[r], v.to_numpy()[r]) for v, r in zip(own, ready, strict=True)]
        return *joined(met), [values[~r] for values, r in zip(own, ready, strict=True)]
