"""All that running charts remember: in arrays while they run, and in plain values when saved."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

import numpy as np

from pide.errors import InputError
from pide.numerics import Array
from pide.sequential.alarms.records import Episode, Misfit
from pide.sequential.clock import Clock
from pide.sequential.times import Label, label


class Figures(NamedTuple):
    """What the compiled loops move on in place."""

    # By sensor: the last row, the last value, the time since that, and the filter's state.
    row: Array
    levels: Array
    since: Array
    memory: Array
    # By chart: its statistic, the largest log-likelihood ratio of a change, and the row at which
    # that change began.
    statistics: Array
    evidence: Array
    onsets: Array


@dataclass
class Tally:
    """The data so far. A list or a table is replaced and never changed."""

    rows: int = 0
    dropped: int = 0
    missing: int = 0
    gaps: int = 0
    alarms: int = 0
    last_alarm: int = 0  # its row
    episodes: list[Episode] = field(default_factory=list)
    misfits: dict[str, Misfit] = field(default_factory=dict)
    # Only levels and prices have one.
    clocks: dict[int, Clock] = field(default_factory=dict)


@dataclass
class SavedCharts(Tally):
    """None stands for NaN. ``times`` are those of the rows that may be onsets."""

    last_time: Label | None = None
    times: dict[int, Label] = field(default_factory=dict)
    figures: dict[str, list[float | None] | list[list[float]]] = field(default_factory=dict)


@dataclass(kw_only=True)
class ChartState(Tally):
    """``latest`` is the time of the last row, and ``times`` those of recent rows by number."""

    figures: Figures
    latest: Any = None
    times: dict[int, Any] = field(default_factory=dict)

    @classmethod
    def fresh(cls, memory: Array, charts: int, start: float) -> "ChartState":
        blank = np.full(len(memory), np.nan)
        by_chart = np.full(charts, start), np.zeros(charts), np.zeros(charts, int)
        figures = Figures(blank, blank.copy(), np.zeros(len(memory)), memory.copy(), *by_chart)
        return cls(figures=figures)

    @property
    def last_time(self) -> Label | None:
        return None if self.latest is None else _label(self.latest)

    @property
    def last_values(self) -> list[float] | None:
        return None if self.latest is None else self.figures.row.tolist()

    def copy(self) -> "ChartState":
        figures = Figures(*(array.copy() for array in self.figures))
        return replace(self, figures=figures, times=dict(self.times))

    def onset_rows(self) -> list[int]:
        return np.unique(self.figures.onsets[self.figures.evidence > 0]).tolist()

    def forget_times(self) -> None:
        """All but those of the onsets."""
        self.times = {row: self.times[row] for row in self.onset_rows()}

    def onset_time(self, row: int) -> Label:
        return _label(self.times[row])

    def saved(self) -> SavedCharts:
        figures = {
            name: np.where(np.isnan(array), np.array(None), array).tolist()
            for name, array in self.figures._asdict().items()
        }
        times = {row: self.onset_time(row) for row in self.onset_rows()}
        return SavedCharts(**_tally(self), last_time=self.last_time, times=times, figures=figures)

    def resumed(self, saved: SavedCharts) -> "ChartState":
        """The saved state, which must have the shape of this one."""
        damaged = InputError("the saved monitor is damaged")
        try:
            arrays = [
                np.array(saved.figures[name], own.dtype).reshape(own.shape)
                for name, own in self.figures._asdict().items()
            ]
        except (KeyError, TypeError, ValueError, OverflowError):
            raise damaged from None
        figures, times = Figures(*arrays), dict(saved.times)
        state = ChartState(**_tally(saved), figures=figures, latest=saved.last_time, times=times)
        is_finite = all(np.isfinite(array).all() for array in figures[2:])
        if not is_finite or set(state.onset_rows()) - set(times):
            raise damaged
        if set(state.clocks) - set(range(len(figures.row))):
            raise damaged
        return state


def _tally(state: Tally) -> dict[str, Any]:
    return {own.name: getattr(state, own.name) for own in fields(Tally)}


def _label(time: Any) -> Label:
    return time if isinstance(time, str) else label(time)
