"""The values and times that a program gives to `Monitor.update`.

Arrays and indexes of one row cost many times what its test does, so a plain row stays plain.
"""

import math
import re
from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from pide.errors import InputError
from pide.numerics import Array
from pide.sequential.readings import as_frame
from pide.sequential.times import SECOND, Label, as_times

_NUMBERS = float, int, np.floating, np.integer
# The spellings that Python and pandas read alike.
_ISO = re.compile(r"\d{4}-\d\d-\d\d([ T]([01]\d|2[0-3])(:\d\d){1,2}(Z|[-+]\d\d:[03]0)?)?")


def plain_row(values: Any, sensors: int) -> list[float] | None:
    """The values, if they are one bare number for each sensor."""
    if isinstance(values, np.ndarray) and values.size == sensors:
        values = values.tolist()
    row = values if isinstance(values, (list, tuple)) else [values]
    if len(row) == sensors and all(isinstance(value, _NUMBERS) for value in row):
        return list(map(float, row))
    return None


def plain_time(at: Any, rows: int, last: Label | None) -> tuple[Any, float] | None:
    """The row's time and how long after the last it is, if both are plain times of one kind."""
    time = rows + 1 if at is None else at
    if last is None or isinstance(time, (bool, np.timedelta64)):
        return None
    if isinstance(time, str) and _ISO.fullmatch(time):
        with suppress(ValueError):
            time = datetime.fromisoformat(time)
    if isinstance(last, str) and isinstance(time, (datetime, np.datetime64)):
        time, before = pd.Timestamp(time), pd.Timestamp(last)
        if time is pd.NaT or (time.tz is None) != (before.tz is None):
            return None
        spacing = float((time.asm8 - before.asm8) / SECOND)
    elif not isinstance(last, str) and isinstance(time, _NUMBERS):
        spacing = float((time.item() if isinstance(time, np.generic) else time) - last)
    else:
        return None
    return (time, spacing) if math.isfinite(spacing) else None


def as_rows(values: Any, at: Any, names: list[str], count: int) -> tuple[Any, Array]:
    """The times, and the values as [sensor, row]. Row numbers go on from ``count``."""
    sensors, times = len(names), None
    if isinstance(values, pd.Series) and sensors > 1:  # one row of a frame
        values = values.to_frame().T if values.name is not None else values.to_numpy()
    if isinstance(values, pd.Series | pd.DataFrame):
        frame = as_frame(values)
        # A default index starts again in each batch, and so says nothing of time.
        times = None if isinstance(frame.index, pd.RangeIndex) else frame.index
        values = frame.to_numpy()
    try:
        levels = np.asarray(values, float)
    except (TypeError, ValueError):
        raise InputError("the observations must be numbers") from None
    if levels.ndim < 2 and (sensors == 1 or levels.size in (0, sensors)):
        levels = levels.reshape(-1, sensors)
    if levels.ndim != 2 or levels.shape[1] != sensors:
        raise InputError(f"each row needs {sensors} value(s), but the shape is {levels.shape}")
    if at is not None:
        times = as_times([at] if np.ndim(at) == 0 else at)
    if times is None:
        times = np.arange(count + 1, count + 1 + len(levels))
    if len(times) != len(levels):
        raise InputError(f"there are {len(times)} time(s) for {len(levels)} row(s)")
    return times, levels.T
