"""Which columns of a table hold the time and the sensors' series."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from pide.errors import InputError
from pide.spreadsheet import heading


@dataclass(frozen=True)
class Wanted:
    """A column for each of ``names``. Unless those are ``required``, they only settle a choice.

    With no names, every column of numbers is wanted, as long as there are at most two.
    """

    names: Sequence[str | None]
    required: bool

    def choose(self, headers: dict[int, Sequence[str]]) -> list[int]:
        """Among these columns. One goes by any of its header cells, or by all of them in a row."""
        listed = ", ".join(repr(" ".join(cells) or k + 1) for k, cells in headers.items())
        matches = [
            [k for k, cells in headers.items() if name and _goes_by(name, cells)]
            for name in self.names
        ]
        if matches and all(len(found) == 1 for found in matches):
            return [found[0] for found in matches]
        if self.required:
            name, found = next(p for p in zip(self.names, matches, strict=True) if len(p[1]) != 1)
            cause = "more than one column" if found else "no column of numbers"
            raise InputError(f"there is {cause} named {name!r}; the columns are {listed}")
        count = len(self.names) or min(max(len(headers), 1), 2)
        if len(headers) > count:
            raise InputError(f"several columns hold numbers ({listed}); choose with --column")
        if len(headers) < count:
            raise InputError(
                f"{count} column(s) of numbers are needed, but there are {len(headers)}"
            )
        # One name that matches settles the order of two columns.
        swapped = any(found == [k] for found, k in zip(matches, reversed(headers), strict=False))
        return list(headers)[:: -1 if swapped else 1]


def _goes_by(name: str, cells: Sequence[str]) -> bool:
    spellings = folded(name), folded(heading(name))
    return any(folded(text) in spellings for text in (*cells, " ".join(cells)))


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip()
