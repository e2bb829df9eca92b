"""The file of a saved monitor: its format, its earlier versions, and its one writer."""

import fcntl
import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import TypeAdapter, ValidationError

from pide.errors import InputError
from pide.files.resume import Trail
from pide.files.text import read_text
from pide.sequential.alarms.records import Alarm
from pide.sequential.alarms.state import SavedCharts
from pide.sequential.clock import epoch_seconds
from pide.sequential.monitoring.decisions import Decision, SensorDecision
from pide.sequential.monitoring.state import State
from pide.sequential.observations import Gaps
from pide.writing import write_text

FORMAT, VERSION = "pide monitor", 2
MAX_BYTES = 500_000_000  # a stream that was killed may leave a whole batch of decisions in it


@dataclass
class Saved[S]:
    """The file's keys beside its format and version. A model with a `Density` is left out.

    The ``unreported`` decisions or alarms were made, and may not have been printed. The ``bounds``
    of charts are each sensor's thresholds.
    """

    model: dict[str, Any] | None
    bounds: list[list[float]]
    restart: bool
    gaps: Gaps
    state: S
    trail: Trail | None
    unreported: list[dict[str, Any]]


def read_saved(path: str | Path) -> Saved:
    try:
        document = json.loads(read_text(path, MAX_BYTES))
    except json.JSONDecodeError:
        document = None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError("not a saved monitor")
    if (version := document.get("version")) not in (1, VERSION):
        raise InputError(f"version is {version!r}, but this release reads versions 1 to {VERSION}")
    is_chart = isinstance(document.get("state"), dict) and "figures" in document["state"]
    kind, record = (
        (Saved[SavedCharts], list[Alarm])
        if is_chart
        else (Saved[State], list[Decision | SensorDecision])
    )
    try:
        saved: Any = TypeAdapter(kind).validate_python(
            _from_1(document) if version == 1 else document
        )
        TypeAdapter(record).validate_python(saved.unreported)
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise InputError(f"the saved monitor is damaged at {place}") from None
    return saved


def _from_1(document: dict[str, Any]) -> dict[str, Any]:
    """Version 1 had a clock's spacings, and no start.

    Counting back from the last row finds it. If rows have come since those spacings, that names the
    days of the week wrongly, but a settled clock asks only whether one of them is rare.
    """
    try:
        state = dict(document["state"])
        spacings, last = state.pop("spacings"), epoch_seconds(state["last_time"])
        start = last - sum(spacings) if spacings and last is not None else None
    except (KeyError, TypeError, ValueError):
        raise InputError("the saved monitor is damaged at state") from None
    state["clock"] = {"spacings": spacings, "start": start}
    return document | {"state": state, "trail": None, "unreported": []}


class MonitorFile:
    """Within ``with``, the only writer of a saved monitor.

    A lock keeps others out. Where there are no locks, a writer stops if it finds the file changed.
    """

    def __init__(self, path: str | Path) -> None:
        self.path, target = Path(path), Path(os.path.realpath(path))
        # The file itself cannot hold the lock, since each save puts a new one in its place.
        self._lock_path = target.parent / f".{target.name}.lock"
        self._lock: int | None = None
        self._stamp: tuple[int, ...] | None = None

    def __enter__(self) -> Self:
        if self.path.is_file() or not self.path.exists():
            with suppress(OSError):  # no locks here, or a fault that writing will tell of
                self._acquire()
        self._stamp = _stamp(self.path)
        return self

    def __exit__(self, *_: object) -> None:
        if self._lock is not None:
            with suppress(OSError):
                self._lock_path.unlink()
            os.close(self._lock)
            self._lock = None

    def write(self, saved: Saved) -> None:
        if _stamp(self.path) not in (self._stamp, None):
            raise InputError(f"{self.path}: another process has written it; it takes one at a time")
        document = {"format": FORMAT, "version": VERSION, **vars(saved)}
        write_text(self.path, json.dumps(document, default=asdict) + "\n")
        self._stamp = _stamp(self.path)

    def _acquire(self) -> None:
        while True:
            self._lock = os.open(self._lock_path, os.O_RDWR | os.O_CREAT, 0o666)
            try:
                fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                os.close(self._lock)
                self._lock = None
                raise InputError(
                    f"{self.path}: another process is using it; it takes one at a time"
                ) from None
            if os.fstat(self._lock).st_nlink:
                return
            os.close(self._lock)  # its last holder has just removed it
            self._lock = None


def _stamp(path: Path) -> tuple[int, ...] | None:
    if not path.is_file():
        return None
    status = path.stat()
    return status.st_ino, status.st_mtime_ns, status.st_size
