"""Columns as numbers. What can be read in two ways is refused."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pide.files.table.cells import SAMPLE, TableCells, as_text, flags, refuse_first, trimmed
from pide.files.table.layout import ERROR_WORD
from pide.files.table.spelling import Spelling, says_none
from pide.numerics import Array

# These patterns serve both Python and Arrow.
_PLAINER = [
    ("[−–]", "-"),
    ("[ \u00a0\u202f'’](\\d{3})\\b", r"\1"),
    ("(?:us|r)?[$€£¥₹][ \u00a0]?|[ \u00a0\u202f]?[$€£¥₹%]", ""),
    (r"^\((.*)\)$", r"-\1"),
    (r"^([\d.,]+)-$", r"-\1"),
    (r"([\d.])d([-+]?\d)", r"\1e\2"),
]
_NOT_FINITE = r"^[-+]?(?:nan|inf|infinity)$"
# Loggers write runs of nines, the ends of their integers, or a huge number where they have none.
_CODE = re.compile(
    r"-99(?:\.9+)?|-?(?:9{3,}(?:\.9+|\.25)?|[67]999|8888|3276[78])|65535|-?214748364[78]"
)
_HUGE = 1e29
_RARE = 0.05  # so few cells may be slips, and prove no mark
_WITNESSES = 50  # columns that are asked for the table's decimal mark


def _pattern(mark: str, grouping: str) -> str:
    groups = (
        rf"[1-9]\d{{0,2}}(?:[{grouping}]\d{{3}})+|[1-9]\d?(?:[{grouping}]\d\d)+[{grouping}]\d{{3}}"
    )
    return rf"^[-+]?(?:(?:{groups}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[-+]?\d+)?$"


_SPELLINGS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def marks_of(cell: str) -> str:
    """The decimal marks under which this is a number."""
    text = cell.lower()
    if not re.fullmatch(r"[-+]?[\d.,]+", text):
        for pattern, plain in _PLAINER:
            text = re.sub(pattern, plain, text)
    return "".join(mark for mark in _SPELLINGS if re.match(_SPELLINGS[mark], text))


def _proven_marks(cells: Iterable[str]) -> set[str]:
    return set(map(marks_of, cells)) & _SPELLINGS.keys()


class Numbers:
    """Reads one column, and remembers its decimal mark and its range from batch to batch."""

    def __init__(self, column: int, spelling: Spelling) -> None:
        self.column, self.mark, self.missing = column, spelling.decimal, spelling.missing
        self._low, self._high = math.inf, -math.inf

    def __call__(self, cells: TableCells) -> Array:
        """A word or an empty cell gives NaN, and any other cell that is no number infinity."""
        column = cells.columns[self.column]
        if column.type != pa.string():
            return column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        if self.missing:
            stated = pa.array([text.strip().lower() for text in self.missing])
            column = pc.if_else(pc.is_in(pc.utf8_lower(trimmed(column)), stated), None, column)
        if self.mark is None:
            self.mark = self.evident_mark(cells)
        with suppress(pa.ArrowInvalid):
            if self.mark == "." or not _has(column, "."):
                if self.mark == ",":
                    return _cast(pc.replace_substring(column, ",", "."))
                return _cast(column)
        return self._from_any_spelling(cells, column)

    def values(self, cells: TableCells) -> Array:
        """The same, and a logger's code is missing if it is stated, and bad if it is not."""
        values = self(cells)
        for text in self.missing:
            with suppress(ValueError):
                values = np.where(values == float(text.replace(",", ".")), np.nan, values)
        return values if says_none(self.missing) else self._without_codes(values)

    def _without_codes(self, values: Array) -> Array:
        """A code lies far outside the range of the other values."""
        rest = values
        low, high = _ends(rest)
        suspects = []
        while found := [end for end in (low, high) if _is_code(end)]:
            suspects += found
            rest = rest[~np.isin(rest, found) & (abs(rest) < _HUGE)]
            low, high = _ends(rest)
        self._low, self._high = low, high = min(low, self._low), max(high, self._high)
        for code in suspects:
            distance = max(low - code, code - high)
            far = distance > max(high - low, abs(code) / 2) if low <= high else code < 0
            if far:
                values = np.where(values == code, np.inf, values)
        return values

    def evident_mark(self, cells: TableCells) -> str | None:
        """The mark that the first cells prove beyond doubt."""
        first = as_text(cells.columns[self.column][:4]).to_pylist()
        if all(cell and re.fullmatch(r"-?\d+\.(?:\d\d?|\d{4,})|-?0\.\d+", cell) for cell in first):
            return "." if first else None
        marks = [marks_of(cell) for cell in cells.sample(self.column)]
        proven = set(marks) & _SPELLINGS.keys()
        if len(proven) == 1 and marks.count(*proven) > _RARE * len(marks):
            return proven.pop()
        return None

    def _from_any_spelling(self, cells: TableCells, column: Any) -> Array:
        text = pc.utf8_lower(trimmed(column))
        worded = ~flags(pc.match_substring_regex(text, rf"\p{{N}}|∞|{_NOT_FINITE}"))
        worded |= flags(pc.match_substring_regex(text, f"^{ERROR_WORD}"))
        if flags(pc.match_substring_regex(text, r"\d.*[^\d.,]|[^-\d.,].*\d")).any():
            for pattern, plain in _PLAINER:
                text = pc.replace_substring_regex(text, pattern, plain)
        fits = {
            mark: flags(pc.match_substring_regex(text, _SPELLINGS[mark]))
            for mark in self.mark or _SPELLINGS
        }
        mark = self.mark or self._settle_mark(cells, text, fits)
        text = pc.replace_substring(text, "," if mark == "." else ".", "")
        text = pc.if_else(fits[mark], pc.replace_substring(text, ",", "."), None)
        return np.where(fits[mark] | worded, _cast(text), np.inf)

    def _settle_mark(self, cells: TableCells, text: Any, fits: dict[str, Array]) -> str:
        """From the whole column, or else from the other columns."""
        either = fits["."] & fits[","]
        holding = {mark: either & flags(pc.match_substring(text, mark)) for mark in fits}
        doubtful = holding["."] | holding[","]
        proofs = {mark: np.count_nonzero(fits[mark] & ~either) for mark in fits}
        mark = max(proofs, key=proofs.__getitem__)
        if proofs[mark] and (proofs[mark] > _RARE * doubtful.sum() or holding[mark].any()):
            self.mark = mark
            return mark
        if not doubtful.any():
            return "."
        others = range(min(len(cells.columns), _WITNESSES))
        witnessed = _proven_marks(c for k in others if k != self.column for c in cells.sample(k))
        if not proofs[mark]:
            # They may confirm a decimal mark, but are not trusted to multiply by a thousand.
            if witnessed == {own for own in holding if holding[own].any()} and len(witnessed) == 1:
                return witnessed.pop()
            # Without other signs, 1.234 is read as it is by most.
            signs = witnessed or holding[","].any() or cells.separator == ";"
            if not (signs or _straddles_thousand(text, holding["."], either)):
                return "."
        cause = "may have a mark for decimals or for thousands; give the decimal one with --decimal"
        refuse_first(cells.text(self.column), doubtful, cause)
        return mark


def _straddles_thousand(text: Any, dotted: Array, numbers: Array) -> bool:
    """Whether the whole numbers are far above those with a point, as 990 is above 1.010."""
    sizes = abs(_cast(text.filter(numbers)))
    whole = sizes[~dotted[numbers] & (sizes > 0)]
    return bool(len(whole)) and np.median(whole) > 30 * np.median(sizes[dotted[numbers]])


def _has(column: Any, mark: str) -> bool:
    early = any(mark in (cell or "") for cell in column[:SAMPLE].to_pylist())
    return early or bool(pc.any(pc.match_substring(column, mark)).as_py())


def _cast(column: Any) -> Array:
    values = column.cast(pa.float64()).to_numpy(zero_copy_only=False)
    if np.count_nonzero(np.isnan(values)) > column.null_count:  # some are written as NaN
        return np.where(np.isnan(values) & flags(column.is_valid()), np.inf, values)
    return values


def _ends(values: Array) -> tuple[float, float]:
    """The least and the greatest of the finite values."""
    low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    if low == -np.inf or high == np.inf:
        return _ends(values[np.isfinite(values)])
    return float(low), float(high)


def _is_code(value: float) -> bool:
    return _HUGE <= abs(value) < math.inf or bool(_CODE.fullmatch(repr(value).removesuffix(".0")))


def spells_code(cell: str) -> bool:
    try:
        return _is_code(float(cell.replace(",", ".")))
    except ValueError:
        return False
