"""What a running test reports."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from pide.numerics import Array
from pide.results import Result
from pide.sequential.times import Label, labels


def name_of(decision: str) -> str:
    return "calm" if "1" not in decision else "turbulent" if "0" not in decision else "mixed"


@dataclass(frozen=True)
class SensorRun(Result):
    """One sensor's ``decision`` (0, 1, or None while undecided), its time, and the ratio then."""

    name: str
    decision: int | None
    at: Label | None
    llr: float
    steps: int
    # The ratio after each step. A monitor keeps none.
    path: Array = field(repr=False, compare=False, default_factory=lambda: np.empty(0))


@dataclass(frozen=True)
class Decision(Result):
    """A finished test, which took the ``steps`` increments from ``start`` to ``at``."""

    decision: str
    label: str
    start: Label
    at: Label
    steps: int


@dataclass(frozen=True, eq=False)
class Decisions(Sequence[Decision]):
    """A sequence of finished tests, each a `Decision`. A long history has millions, as arrays."""

    worlds: list[str]
    times: Any  # of the rows
    ends: Array  # each test's last row
    codes: Array  # and its place among the worlds
    steps: Array
    earlier_start: Label | None  # of a first test that began before these rows

    @classmethod
    def joined(
        cls,
        worlds: list[str],
        times: Any,
        earlier_start: Label | None,
        parts: Sequence[tuple[int, "Decisions"]],
    ) -> "Decisions":
        """The tests of several stretches of these ``times``, each given with its first row."""
        if len(parts) == 1:
            return parts[0][1]
        columns = [[tests.ends + row, tests.codes, tests.steps] for row, tests in parts]
        ends, codes, steps = np.concatenate([np.empty((3, 0), int), *columns], axis=1)
        return cls(worlds, times, ends, codes, steps, earlier_start)

    def __len__(self) -> int:
        return len(self.ends)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [Decision(**record) for record in self.records(index)]
        index = range(len(self))[index]
        return self[index : index + 1][0]

    def __iter__(self) -> Iterator[Decision]:
        return iter(self[:])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self)) if len(self) < 10 else f"<{len(self)} decisions>"

    @property
    def starts(self) -> Array:
        """Each test's first row."""
        return self.ends - self.steps + 1

    def records(self, chosen: slice = slice(None)) -> list[dict[str, Any]]:
        """The tests as plain dictionaries."""
        if not len(starts := self.starts[chosen]):
            return []
        times, names = pd.Index(self.times), {world: name_of(world) for world in self.worlds}
        first: list[Any] = labels(times[starts.clip(0)])
        for k in np.flatnonzero(starts < 0):
            first[k] = self.earlier_start
        decisions = [self.worlds[code] for code in self.codes[chosen].tolist()]
        rest = first, labels(times[self.ends[chosen]]), self.steps[chosen].tolist()
        return [
            {"decision": decision, "label": names[decision], "start": a, "at": b, "steps": steps}
            for decision, a, b, steps in zip(decisions, *rest, strict=True)
        ]

    def to_frame(self) -> pd.DataFrame:
        """The tests as a table, with a row for each."""
        return pd.DataFrame(self.records(), columns=list(Decision.__annotations__))
