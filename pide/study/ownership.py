"""Whether the plan.json and results.csv in a folder are pide's own, and so may be replaced."""

import re
from pathlib import Path

from pide.errors import InputError, about
from pide.study.identity import file_digest
from pide.writing import require_writable

PLAN, TABLE = "plan.json", "results.csv"
_TABLES = ".pide-tables"  # a line for each results.csv that pide has written here: its digest

_PLAN_START = re.compile(rb'\{"format": (\d+), "columns": ')
_HEADER = re.compile(rb'("[^"]*")*(,("[^"]*")+)*\n')
_LONGEST_HEADER = 10**7


def require_own_plan(folder: Path, newest_format: int) -> None:
    if (path := folder / PLAN).is_file():
        with about(path), path.open("rb") as file:
            start = file.read(100)
            found = _PLAN_START.match(start)
            cut_short = b'{"format": 1, "columns": '.startswith(start) and _has_cases(folder)
            if not (found or cut_short):
                raise InputError("pide did not write it; move it, or choose another folder")
            if found and int(found[1]) > newest_format:
                raise InputError(f"its format is {int(found[1])}, from a later release of pide")
    require_writable(path)


def require_own_table(folder: Path) -> None:
    if (path := folder / TABLE).is_file():
        with about(path):
            digest = file_digest(path)
            if (folder / _TABLES).exists():
                own = digest in (folder / _TABLES).read_text(errors="replace").split()
            elif own := _looks_like_a_table(path) and _has_cases(folder):
                note_table(folder, path)
            if not own:
                raise InputError(
                    "pide did not write it, or it was edited; move it, or choose another folder"
                )
    require_writable(path)


def note_table(folder: Path, table: Path) -> None:
    """Call this before the table takes its place, so that no run ever finds it unknown."""
    line = file_digest(table) + "\n"
    with (folder / _TABLES).open("a") as file:
        file.write(line)


def _has_cases(folder: Path) -> bool:
    return (folder / "cases").is_dir()


def _looks_like_a_table(path: Path) -> bool:
    """For a folder with no list of digests: pide quotes every name, and one is "status"."""
    with path.open("rb") as file:
        header = file.readline(_LONGEST_HEADER)
    return b'"status"' in header and bool(_HEADER.fullmatch(header))
