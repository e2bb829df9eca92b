"""Feed a monitor from a table that is still being written."""

import select
from collections.abc import Iterator, Sequence
from io import BufferedIOBase

from pide.errors import InputError
from pide.files.columns import Wanted
from pide.files.data_file import open_table, wanted_columns
from pide.files.intake import Intake
from pide.files.layout import SAMPLE_LINES
from pide.files.monitor import Monitor
from pide.files.table import Spelling, Table
from pide.sequential.monitoring.decisions import Decisions
from pide.sequential.observations import Rows

BATCH_BYTES = 2**22
MAX_LINE_BYTES = 2**20


class NoTable(InputError):
    """The input ended before its lines showed a table."""


class Feed:
    """Hands a ``monitor`` the chosen ``rows`` of a stream.

    If the stream is ``growing``, a last line with no end may be half written, and is ``held_back``.
    """

    def __init__(
        self, monitor: Monitor, rows: Rows, column: str | Sequence[str], spelling: Spelling
    ) -> None:
        names = [sensor.name for sensor in monitor.model.sensors]
        self.intake, self.spelling = Intake(monitor, rows), spelling
        [self.wanted] = wanted_columns(names, 1, column)
        self.growing, self.held_back = False, b""

    def follow(self, source: BufferedIOBase) -> Iterator[Decisions]:
        """The tests that end in each batch of lines, as soon as those have come."""
        batches = self._whole_lines(source)
        table, data = _find_table(batches, self.wanted, self.spelling)
        line = table.layout.skipped + 1
        while data and not self.intake.done:
            yield from self._take(table, data, line)
            line += len(data.splitlines()) if b"\r" in data else data.count(b"\n")
            data = b"" if self.intake.done else next(batches, b"")

    def _take(self, table: Table, data: bytes, line: int) -> Iterator[Decisions]:
        """The lines before a faulty one count, and those after the last decision do not."""
        try:
            decisions = self.intake.take(table.read(data, line))
        except (InputError, UnicodeDecodeError):
            if len(lines := data.splitlines(keepends=True)) == 1:
                raise
            half = len(lines) // 2
            yield from self._take(table, b"".join(lines[:half]), line)
            if not self.intake.done:
                yield from self._take(table, b"".join(lines[half:]), line + half)
        else:
            yield decisions

    def _whole_lines(self, source: BufferedIOBase) -> Iterator[bytes]:
        rest = b""
        while data := _available(source):
            data = rest + data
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


def _find_table(
    batches: Iterator[bytes], wanted: Wanted, spelling: Spelling
) -> tuple[Table, bytes]:
    """Wait for the lines that show the table's layout and columns."""
    data = b""
    while True:
        data += (more := next(batches, b""))
        start = len(data)
        try:
            table, start = open_table(data, wanted, spelling)
            table.settle(data[start:])
        except InputError as error:
            if not more:
                raise NoTable(str(error)) from None
            if data.count(b"\n") > SAMPLE_LINES or data.count(b"\n", start) > 2:
                raise
        else:
            return table, data[start:]
