"""Long format: the columns whose values say which series a row belongs to."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from pide.errors import InputError
from pide.files.table.cells import TableCells, trimmed
from pide.files.table.kinds import Kind
from pide.files.table.layout import CALENDAR_WORDS
from pide.files.table.names import bare, folded
from pide.files.table.roles import Roles
from pide.numerics import Array
from pide.sequential.times import spacings

type Key = tuple[str, ...]

_KEY = re.compile(
    r"(?:tag|ticker|symbol|sensor|series|variable|channel|station|device|metric|parameter"
    r"|measurement|field|entity|instrument|site|point|signal|meter|asset) ?(?:id|name|code|no)?|key"
)
_FEWEST_ROWS = 2  # for each key, on average
_MANY_REPEATS = 0.25
_NEARLY_ALL = 0.9


def find_keys(
    cells: TableCells, roles: Roles, names: Sequence[str], times: Callable[[], pd.Index | None]
) -> list[int]:
    """Columns of text that are called a key or hold one of the ``names``; else one that acts so."""

    def is_called(column: int, pattern: re.Pattern = _KEY) -> bool:
        return any(pattern.fullmatch(bare(cell)) for cell in cells.headers[column])

    free = [k for k in range(len(roles.kinds)) if k not in roles.time.values()]
    texts = [k for k in free if roles.kinds[k] is Kind.TEXT and k not in roles.asked]
    sought = set(map(folded, names))
    keys = [k for k in texts if is_called(k) or sought & set(map(folded, cells.sample(k)))]
    numbered = re.compile(rf"{_KEY.pattern}|(?:.* )?id|unit|node")
    numbers = [k for k in free[:8] if roles.kinds[k] is Kind.NUMBER and is_called(k, numbered)]
    others = [k for k in texts + numbers if k not in keys and k not in roles.asked]
    with suppress(InputError):  # a bad time is told when its row is read
        for k in others if roles.time else ():
            if _parts_rows(cells, keys, k, times()):
                return [*keys, k]
    return keys


def grouped(cells: TableCells, keys: list[int], spellings: dict[Key, Key]) -> dict[Key, Array]:
    """The rows of each key. It keeps the first of its ``spellings``, in any case of letters."""
    codes, names = _codes(cells, keys)
    plain = [tuple(folded(part).rstrip(".") for part in name) for name in names]
    places = {own: k for k, own in enumerate(dict.fromkeys(plain))}
    for own, name in zip(plain, names, strict=True):
        spellings.setdefault(own, name)
    codes, names = (
        np.array([places[own] for own in plain], int)[codes],
        [spellings[own] for own in places],
    )
    rows = np.split(codes.argsort(kind="stable"), np.bincount(codes).cumsum()[:-1])
    return dict(zip(names, rows, strict=False))


def _codes(cells: TableCells, keys: list[int]) -> tuple[Array, list[Key]]:
    texts = [trimmed(cells.columns[k]).fill_null("") for k in keys]
    joined = pc.binary_join_element_wise(*texts, "\0") if texts[1:] else texts[0]
    names = pc.unique(joined)
    codes = pc.index_in(joined, names).to_numpy()
    return codes, [tuple(name.split("\0")) for name in names.to_pylist()]


def _parts_rows(cells: TableCells, keys: list[int], column: int, times: pd.Index | None) -> bool:
    """Whether series share their times, follow each other in blocks, or take turns."""
    sample = cells.sample(column)
    if times is None or all(re.fullmatch(CALENDAR_WORDS, cell, re.I) for cell in sample):
        return False
    in_order = (spacings(times) > 0).all() or (spacings(times[::-1]) > 0).all()
    if in_order and len(set(sample[:2])) < 2:
        return False
    codes, names = _codes(cells, [*keys, column])
    known = _codes(cells, keys)[0] if keys else np.zeros(len(codes), int)
    count = len(names)
    if count == known.max() + 1 or count * _FEWEST_ROWS > len(codes):
        return False
    if in_order:
        in_turn = np.mean(codes[count:] == codes[:-count]) > _NEARLY_ALL
        return bool(in_turn and np.mean(np.diff(codes) != 0) > _NEARLY_ALL)
    before = pd.MultiIndex.from_arrays([times, known]).duplicated().mean()
    after = pd.MultiIndex.from_arrays([times, codes]).duplicated().mean()
    if before > 0:
        return bool(before >= _MANY_REPEATS and after < before / 10)
    in_blocks = np.count_nonzero(np.diff(codes)) == count - 1
    return bool(in_blocks and not keys)
