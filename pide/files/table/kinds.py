"""What each column holds, judged by a sample of its cells."""

import re
from contextlib import suppress
from enum import Enum, auto

import pyarrow as pa

from pide.files.table import zones
from pide.files.table.cells import TableCells
from pide.files.table.dates import is_compact, is_date
from pide.files.table.numbers import marks_of
from pide.files.table.row_times import TIME_OF_DAY

_GLANCE = 8  # cells
_PLAIN = re.compile(r"-?\d{1,7}(?:\.\d+)?(?:e[-+]?\d+)?")
# Such a column is not passed over, though its cells will be refused.
_WITH_UNIT = re.compile(r"[<>~]? ?[-+]?\d+[.,]\d+ ?[^\d\s]{0,6}")
_FEWEST_NUMBERS = 0.1  # among status words


class Kind(Enum):
    NUMBER = auto()
    DATE = auto()
    CLOCK = auto()
    TEXT = auto()
    EMPTY = auto()


def kind_of(cells: TableCells, column: int) -> Kind:
    whole = cells.columns[column]
    if pa.types.is_timestamp(whole.type):
        return Kind.DATE
    if whole.null_count == len(whole):
        return Kind.EMPTY
    # Most columns of a wide table need only a glance.
    with suppress(TypeError):
        if pa.types.is_floating(whole.type) or all(
            map(_PLAIN.fullmatch, whole[:_GLANCE].to_pylist())
        ):
            return Kind.NUMBER
    if not (sample := cells.sample(column)):
        return Kind.EMPTY
    digited = [cell for cell in sample if re.search(r"\d", cell)]
    if len(digited) < _FEWEST_NUMBERS * len(sample):
        return Kind.TEXT
    numbers = [cell for cell in digited if marks_of(cell) or _WITH_UNIT.fullmatch(cell)]
    if len(numbers) >= len(digited) / 2:
        compact = sum(map(is_compact, numbers))
        alone = len(cells.columns) == 1 + (cells.index is not None) and column != cells.index
        return Kind.DATE if not alone and compact > 0.8 * len(numbers) else Kind.NUMBER
    clocks = [re.match(TIME_OF_DAY, zones.local_part(cell)) for cell in digited]
    if sum(map(bool, clocks)) > len(digited) / 2:
        return Kind.CLOCK
    spread = digited[:: 1 + len(digited) // _GLANCE]
    return Kind.DATE if sum(map(is_date, spread)) >= len(spread) / 2 else Kind.TEXT
