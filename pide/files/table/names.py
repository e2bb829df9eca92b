"""The names that a column goes by."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from pide.spreadsheet import heading

SHOWN = 12
_BRACKETS = re.compile(r"\s*[(\[{].*?[)\]}]")
_UNIT = re.compile(
    r"\s*,.*$|\s+/\s*\S+$|[ _](?:in[ _])?(?:\S*[°%/μ$€£]\S*|[kmcun]?(?:m[23]?|g|s|v|w|wh|pa|l|hz)"
    r"|[km]a|[cfk]|deg_?[cf]?|m?bar|hpa|psi|rpm|pp[mb]|pct|sec|m3h|[lg]pm|usd|eur|gbp)$"
)


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def bare(text: str) -> str:
    """A header without its units, or the marks that programs put around it."""
    text = _BRACKETS.sub("", folded(text)).strip("#<>'\" :")
    return _UNIT.sub("", text).replace("_", " ").strip()


def words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", _BRACKETS.sub("", folded(text))))


def listed(names: Iterable[object]) -> str:
    names = list(names)
    more = f" and {len(names) - SHOWN:,} more" if len(names) > SHOWN else ""
    return ", ".join(map(repr, names[:SHOWN])) + more


class Directory:
    """Finds things by name. Each goes by any of its cells, or by all of them in a row."""

    def __init__(self, entries: Iterable[Sequence[str]]) -> None:
        self._entries = [[*cells, " ".join(cells)] if cells[1:] else cells for cells in entries]
        self._exact = self._index(folded)
        self._bare: dict[str, list[int]] | None = None

    def find(self, name: str) -> list[int]:
        """The places of those that have this name, or else have it but for their units."""
        if found := self._exact.get(folded(name)) or self._exact.get(folded(heading(name))):
            return found
        if self._bare is None:
            self._bare = self._index(bare)
        return self._bare.get(folded(name).replace("_", " "), [])

    def _index(self, form: Callable[[str], str]) -> dict[str, list[int]]:
        index = defaultdict(list)
        for place, cells in enumerate(self._entries):
            for name in set(map(form, cells)) - {""}:
                index[name].append(place)
        return index
