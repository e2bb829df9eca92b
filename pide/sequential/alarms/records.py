"""What running charts report: alarms, their episodes, and rows that fit no hypothesis."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from pide.results import Result
from pide.sequential.times import Label

# An alarm goes on with an episode if the rows between the last alarm and its own onset are at most
# this many, and this many times the rows that an alarm of that episode takes.
QUIET_ROWS, QUIET_ALARMS = 5, 3


@dataclass(frozen=True)
class Alarm(Result):
    """At the time ``at``, a ``sensor``'s chart for this ``change`` reached its threshold.

    The change most likely began at ``onset``, and ``steps`` counts the rows from there. ``others``
    names any other sensors that reached a threshold in this row, by less. Episodes count from 1.
    """

    at: Label
    sensor: str
    change: str
    onset: Label
    steps: int
    episode: int
    others: list[str]


class Alarms(list[Alarm]):
    """A list in which each is an `Alarm`."""

    __slots__ = ()

    def records(self) -> list[dict[str, Any]]:
        """The alarms as plain dictionaries."""
        return [dict(vars(alarm)) for alarm in self]

    def to_frame(self) -> pd.DataFrame:
        """The alarms as a table, with a row for each."""
        frame = pd.DataFrame(self.records(), columns=list(Alarm.__annotations__))
        return frame.assign(others=frame["others"].map(", ".join))


@dataclass(frozen=True)
class Episode(Result):
    """Alarms that follow each other closely: the first is ``at``, and the last at ``until``.

    It began at ``onset``. ``changes`` counts the alarms by sensor and change.
    """

    number: int
    onset: Label
    at: Label
    until: Label
    alarms: int
    changes: dict[str, dict[str, int]]
    steps: int  # of all its alarms

    @property
    def sensors(self) -> list[str]:
        """Those that raised its alarms, in the order of their first."""
        return list(self.changes)

    @classmethod
    def begun(cls, alarm: Alarm) -> "Episode":
        changes = {alarm.sensor: {alarm.change: 1}}
        return cls(alarm.episode, alarm.onset, alarm.at, alarm.at, 1, changes, alarm.steps)

    def goes_on(self, quiet_rows: int, steps: int) -> bool:
        """With an alarm that took these ``steps``, after so many rows without a change."""
        return quiet_rows <= QUIET_ROWS + QUIET_ALARMS * max(steps, self.steps / self.alarms)

    def extended(self, alarm: Alarm) -> "Episode":
        own = self.changes.get(alarm.sensor, {})
        own = own | {alarm.change: own.get(alarm.change, 0) + 1}
        changes, steps = self.changes | {alarm.sensor: own}, self.steps + alarm.steps
        return Episode(self.number, self.onset, self.at, alarm.at, self.alarms + 1, changes, steps)

    def describe(self, most: int) -> str:
        """Its changes in words, for the first sensors."""
        parts = [f"{name}: {', '.join(own)}" for name, own in list(self.changes.items())[:most]]
        if len(self.changes) > most:
            parts.append(f"{len(self.changes) - most} more")
        return "; ".join(parts)


@dataclass(frozen=True)
class Misfit(Result):
    """A ``sensor``'s ``rows`` that fit none of its hypotheses, from ``first`` to ``last``."""

    sensor: str
    rows: int
    first: Label
    last: Label

    def extended(self, later: "Misfit") -> "Misfit":
        return replace(self, rows=self.rows + later.rows, last=later.last)
