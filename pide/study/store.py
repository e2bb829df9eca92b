"""A study's folder: the finished cases, and the list of the cases that the study has now.

Each writer appends to a file of its own, so none needs a lock, also on a shared file system. A
line is a checksum and one case. A line that was cut short or damaged counts as never written.
"""

import json
import os
import time
import uuid
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pide import __version__
from pide.errors import InputError, about
from pide.study.ownership import PLAN, require_own_plan, require_own_table
from pide.study.sweep import Values
from pide.study.tasks import Row
from pide.writing import sync, write_text

FORMAT = 1
OK, MISSING = "ok", "missing"


class Outcome(NamedTuple):
    status: str  # "ok", or the cause of the failure
    row: Row
    finished: float


class Writer:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "cases" / f"{uuid.uuid4().hex}.jsonl"
        with about(self._path.parent):
            self._file = self._path.open("ab")
            # A new file outlasts a power cut only once its folder is on the disk too.
            sync(self._path.parent)

    def add(self, key: str, inputs: dict[str, Any], outcome: Outcome) -> None:
        record = {
            "format": FORMAT,
            "pide": __version__,
            "key": key,
            "inputs": inputs,
            **outcome._asdict(),
        }
        text = json.dumps(record, default=repr).encode()
        with about(self._path):
            self._file.write(b"%08x %s\n" % (zlib.crc32(text), text))
            self._file.flush()

    def sync(self) -> None:
        with about(self._path):
            os.fsync(self._file.fileno())


def outcomes(folder: Path) -> dict[str, Outcome]:
    """By key. A success beats a failure, and a later failure an earlier one."""
    found: dict[str, Outcome] = {}
    for record in _records(folder):
        new, old = Outcome(*(record[name] for name in Outcome._fields)), found.get(record["key"])
        if old is None or (old.status != OK and (new.status == OK or new.finished > old.finished)):
            found[record["key"]] = new
    return found


def _records(folder: Path) -> Iterator[dict[str, Any]]:
    for path in sorted(folder.glob("cases/*.jsonl")):
        with about(path), path.open("rb") as file:
            for line in file:
                checksum, _, text = line.rstrip().partition(b" ")
                if text and checksum == b"%08x" % zlib.crc32(text):
                    yield _current(json.loads(text))


@dataclass(frozen=True)
class Plan:
    """The study's cases in order, as their keys and their swept values."""

    columns: list[str]
    cases: list[tuple[str, Values]]
    plot: dict[str, Any]
    started: float

    def write(self, folder: Path) -> None:
        """Start the study in this folder, or refuse if its table could not be saved there."""
        with about(folder):
            folder.mkdir(parents=True, exist_ok=True)
        require_own_plan(folder, FORMAT)
        require_own_table(folder)
        with about(folder / "cases"):
            (folder / "cases").mkdir(exist_ok=True)
        write_text(folder / PLAN, json.dumps({"format": FORMAT, **vars(self)}, default=repr))

    @classmethod
    def of(cls, study: Any) -> "Plan":
        study.read_code_anew()
        cases = [(study.key(k), values) for k, values in enumerate(study.all_cases)]
        return cls(study.all_cases.keys, cases, dict(study.plot), time.time())

    @classmethod
    def read(cls, folder: Path) -> "Plan":
        if not (path := folder / PLAN).is_file():
            raise InputError(f"{folder}: no study has been run or submitted there")
        with about(path):
            try:
                stored = _current(json.loads(path.read_text(encoding="utf-8")))
                return cls(stored["columns"], stored["cases"], stored["plot"], stored["started"])
            except (json.JSONDecodeError, KeyError, TypeError):
                raise InputError(
                    "it is damaged; remove it and run the study again, which keeps its cases"
                ) from None


def _current(stored: dict[str, Any]) -> dict[str, Any]:
    if stored["format"] > FORMAT:
        raise InputError(f"its format is {stored['format']}, from a later release of pide")
    return stored
