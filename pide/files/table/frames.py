"""The cells of a pandas object."""

from typing import Any

import pandas as pd
import pyarrow as pa

from pide.files.table.binding import Offer, Wanted, bind
from pide.files.table.cells import TableCells


def frame_cells(data: pd.Series | pd.DataFrame) -> TableCells:
    """The index comes after the columns, so that they keep their numbers."""
    frame = data.to_frame(data.name or "") if isinstance(data, pd.Series) else data
    if all(kind.kind == "b" for kind in frame.dtypes):  # beside numbers, these are only flags
        frame = frame.astype(float)
    levels = [frame.index.get_level_values(k) for k in range(frame.index.nlevels)]
    names = [*frame.columns, *frame.index.names]
    columns = [_column(values) for _, values in frame.items()] + list(map(_column, levels))
    lines = pd.RangeIndex(1, len(frame) + 1, name="row")
    index = len(columns) - 1 if len(levels) == 1 else None
    return TableCells(list(map(_header, names)), columns, lines, index=index)


def by_sensor(data: pd.Series | pd.DataFrame, names: list[str]) -> pd.Series | pd.DataFrame:
    """The columns of a frame, or the cells of one row, in the order of the sensors they name."""
    is_row = isinstance(data, pd.Series)
    labels = list(data.index if is_row else data.columns)
    if (is_row and len(names) == 1) or len(labels) < len(names) or labels == names:
        return data
    offers = [Offer(0, k, tuple(_header(label))) for k, label in enumerate(labels)]
    order = [offer.column for offer in bind(Wanted(names), [offers])]
    return data.iloc[order] if is_row else data.iloc[:, order]


def _header(name: Any) -> list[str]:
    cells = name if isinstance(name, tuple) else [name]
    return [str(cell) for cell in cells if cell is not None and str(cell)]


def _column(values: Any) -> Any:
    """As numbers, timestamps or text."""
    if isinstance(values.dtype, pd.PeriodDtype):
        values = pd.PeriodIndex(values).to_timestamp()
    elif values.dtype.kind == "m":
        values = pd.TimedeltaIndex(values).total_seconds()
    try:
        column = pa.array(values, from_pandas=True)
        if pa.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
        kind = column.type
        if pa.types.is_integer(kind) or pa.types.is_timestamp(kind):
            return column
        if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
            return column.cast(pa.float64())
        return column.cast(pa.string())
    except (pa.ArrowException, OverflowError):  # cells of several kinds
        return pa.array(values.astype(object).map(str, na_action="ignore"), from_pandas=True)
