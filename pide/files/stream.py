"""Feed a monitor from a table that is still being written."""

import codecs
import select
from collections.abc import Iterator
from io import BufferedIOBase
from typing import Any

from pide.errors import InputError
from pide.files.intake import Intake
from pide.files.monitor import Monitor
from pide.files.table.binding import Wanted
from pide.files.table.containers import as_stated
from pide.files.table.growing import GrowingTable
from pide.files.table.layout import SAMPLE_LINES, find_layout
from pide.files.table.spelling import Names, Spelling, as_texts
from pide.sequential.observations import Rows
from pide.sequential.readings import Origin, Read, account

BATCH_BYTES = 2**22
MAX_LINE_BYTES = 2**20
FEW_ROWS = 2  # that may not yet show a table's columns


class NoTable(InputError):
    """The input ended before its lines showed a table."""


class Feed:
    """Hands a ``monitor`` the chosen ``rows`` of a stream.

    If the stream is ``growing``, a last line with no end may be half written, and is ``held_back``.
    """

    def __init__(self, monitor: Monitor, rows: Rows, column: Names, spelling: Spelling) -> None:
        self.intake, self.spelling = Intake(monitor, rows), spelling
        self.wanted = Wanted([sensor.name for sensor in monitor.model.sensors], as_texts(column))
        self.growing, self.held_back = False, b""
        self._origins = [Origin(file="-")] * len(self.wanted.sensors)
        monitor.tracker.in_order = spelling.order == "file"

    @property
    def read(self) -> Read:
        """What was read since the stream was opened."""
        own, names = self.intake, self.intake.monitor.model.names
        return account(names, self._origins, own.first, own.last, own.used, own.dropped)

    def follow(self, source: BufferedIOBase) -> Iterator[Any]:
        """The finished tests or the alarms of each batch of lines, as soon as it has come."""
        with as_stated(self.spelling.encoding):
            batches = self._whole_lines(source)
            table, data = self._find_table(batches)
            table.own_clocks = self.intake.monitor.model.is_chart
            self._origins, line = table.origins, table.layout.skipped + 1
            while data and not self.intake.done:
                yield from self._take(table, data, line)
                line += len(data.splitlines()) if b"\r" in data else data.count(b"\n")
                data = b"" if self.intake.done else next(batches, b"")
            if table.own_clocks and not (self.growing or self.intake.done):
                yield self.intake.take(table.rest())

    def _take(self, table: GrowingTable, data: bytes, line: int) -> Iterator[Any]:
        """The lines before a faulty one count, and those after the last decision do not."""
        try:
            with table.rows(data, line) as frame:
                decisions = self.intake.take(frame)
        except (InputError, UnicodeDecodeError):
            if len(lines := data.splitlines(keepends=True)) == 1:
                raise
            half = len(lines) // 2
            yield from self._take(table, b"".join(lines[:half]), line)
            if not self.intake.done:
                yield from self._take(table, b"".join(lines[half:]), line + half)
        else:
            yield decisions

    def _find_table(self, batches: Iterator[bytes]) -> tuple[GrowingTable, bytes]:
        """Wait for the lines that show the table's layout and columns."""
        data, saved = b"", self.intake.monitor.state.last_time
        while True:
            data += (more := next(batches, b""))
            start = len(data)
            try:
                layout = find_layout(data, self.spelling.decimal)
                start = layout.start
                table = GrowingTable(data, layout, self.wanted, self.spelling, saved)
            except InputError as error:
                if not more:
                    raise NoTable(str(error)) from None
                rows = FEW_ROWS * len(self.wanted.sensors)
                if data.count(b"\n") > SAMPLE_LINES + rows or data.count(b"\n", start) > rows:
                    raise
            else:
                if not (more and table.needs_another_row):
                    return table, data[start:]

    def _whole_lines(self, source: BufferedIOBase) -> Iterator[bytes]:
        encoding, rest = self.spelling.encoding, b""
        decoder = codecs.getincrementaldecoder(encoding)() if encoding else None
        while data := _available(source):
            data = rest + (decoder.decode(data).encode() if decoder else data)
            # A last \r may be half of a line's end.
            end = max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1
            if len(rest := data[end:]) > MAX_LINE_BYTES:
                raise InputError(f"a line is past the limit of {MAX_LINE_BYTES // 2**20} MB")
            if end:
                yield data[:end]
        if self.growing and not rest.endswith(b"\r"):
            self.held_back = rest
        elif rest:
            yield rest


def _available(source: BufferedIOBase) -> bytes:
    """What has come, waiting only if nothing has. A pipe gives little at a time."""
    parts = [source.read1(BATCH_BYTES)]
    while parts[-1] and sum(map(len, parts)) < BATCH_BYTES and _is_ready(source):
        parts.append(source.read1(BATCH_BYTES))
    return b"".join(parts)


def _is_ready(source: BufferedIOBase) -> bool:
    try:
        return bool(select.select([source], [], [], 0.002)[0]) and not source.isatty()
    except OSError:  # bytes in memory
        return False
