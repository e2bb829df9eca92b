"""What a running test reports."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pide.numerics import Array
from pide.results import Result
from pide.sequential.monitoring.follow import DECISION, END, SENSOR_STEPS, STRAYS
from pide.sequential.times import Label, labels

NEITHER = "neither"
LABELS = "calm", "mixed", "turbulent", NEITHER


def sensor_label(verdict: int, stray: int) -> str:
    return "undecided" if verdict < 0 else NEITHER if stray else name_of(str(verdict))


def name_of(decision: str) -> str:
    return "calm" if "1" not in decision else "turbulent" if "0" not in decision else "mixed"


@dataclass(frozen=True)
class SensorRun(Result):
    """One sensor's ``decision`` (0, 1, or None while undecided), its time, and the ratio then.

    Its ``label`` is "neither" if neither hypothesis explains the increment that decided it.
    """

    name: str
    decision: int | None
    at: Label | None
    llr: float
    steps: int
    label: str
    # The ratio after each step. A monitor keeps none.
    path: Array = field(repr=False, compare=False, default_factory=lambda: np.empty(0))


@dataclass(frozen=True)
class SensorDecision(Result):
    """One ``sensor``'s decision, from the ``steps`` increments from ``start`` to ``at``."""

    sensor: str
    decision: int
    label: str
    start: Label
    at: Label
    steps: int


@dataclass(frozen=True)
class Decision(Result):
    """A finished test, which took the ``steps`` increments from ``start`` to ``at``.

    Of two sensors, the first decided at ``at_1`` and the second at ``at_2``.
    """

    decision: str
    label: str
    start: Label
    at: Label
    steps: int
    at_1: Label | None = None
    at_2: Label | None = None


class Earlier(NamedTuple):
    """Of a test that was open before some rows: its start, and when each sensor had decided."""

    start: Label | None
    decided_at: list[Label | None]


@dataclass(frozen=True, eq=False)
class Decisions(Sequence[Decision]):
    """A sequence of finished tests, each a `Decision`. A long history has millions, as arrays.

    ``pending`` has the decision of a sensor that made it in these rows, and now waits.
    """

    names: list[str]
    times: Any  # of the rows
    ended: Array  # a row for each test, as `follow` gives it
    earlier: Earlier
    pending: Sequence[SensorDecision] = ()

    @classmethod
    def joined(
        cls,
        names: list[str],
        times: Any,
        earlier: Earlier,
        parts: Sequence[tuple[int, "Decisions"]],
    ) -> "Decisions":
        """The tests of several stretches of these ``times``, each given with its first row."""
        if len(parts) == 1:
            return parts[0][1]
        ended, pending = [np.empty((0, SENSOR_STEPS + len(names)), int)], []
        for row, tests in parts:
            ended.append(tests.ended.copy())
            ended[-1][:, END] += row
            pending = list(tests.pending)
        return cls(names, times, np.concatenate(ended), earlier, pending)

    @property
    def worlds(self) -> list[str]:
        return [f"{code:0{len(self.names)}b}" for code in range(2 ** len(self.names))]

    @property
    def ends(self) -> Array:
        """Each test's last row."""
        return self.ended[:, END]

    @property
    def codes(self) -> Array:
        """Each test's place among the worlds."""
        return self.ended[:, DECISION]

    @cached_property
    def steps(self) -> Array:
        return np.maximum(self.ended[:, SENSOR_STEPS], self.ended[:, -1])

    @cached_property
    def label_codes(self) -> Array:
        """Each test's place among the `LABELS`."""
        codes = np.array([LABELS.index(name_of(world)) for world in self.worlds])[self.codes]
        return np.where(self.ended[:, STRAYS], LABELS.index(NEITHER), codes)

    def of_sensor(self, sensor: int) -> tuple[Array, Array]:
        """In each test, its number of steps and its decision's place among the `LABELS`."""
        bits = self.ended[:, [DECISION, STRAYS]] >> (len(self.names) - 1 - sensor) & 1
        codes = np.where(bits[:, 0], LABELS.index("turbulent"), LABELS.index("calm"))
        codes[bits[:, 1] == 1] = LABELS.index(NEITHER)
        return self.ended[:, SENSOR_STEPS + sensor], codes

    def by_test(self) -> Iterator[list[SensorDecision]]:
        """For each finished test, the decisions that its sensors made in these rows, in order."""
        each = [[own.tolist() for own in self.of_sensor(k)] for k in range(len(self.names))]
        for i, test in enumerate(self.records()):
            own = []
            for k, (steps, codes) in enumerate(each):
                if i or self.earlier.decided_at[k] is None:
                    outcome = int(test["decision"][k]), LABELS[codes[i]]
                    rows = test["start"], test.get(f"at_{k + 1}", test["at"]), steps[i]
                    own.append(SensorDecision(self.names[k], *outcome, *rows))
            yield sorted(own, key=attrgetter("steps"))

    @property
    def by_sensor(self) -> list[SensorDecision]:
        """Each sensor's own decisions that were made in these rows, in order."""
        return [*chain.from_iterable(self.by_test()), *self.pending]

    def __len__(self) -> int:
        return len(self.ended)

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

    @cached_property
    def starts(self) -> Array:
        """Each test's first row."""
        return self.ends - self.steps + 1

    def records(self, chosen: slice = slice(None)) -> list[dict[str, Any]]:
        """The tests as plain dictionaries."""
        if not len(starts := self.starts[chosen]):
            return []
        times, worlds, ended = pd.Index(self.times), self.worlds, self.ended[chosen]
        first = _labels(times, starts, self.earlier.start)
        decided = [
            _labels(times, starts + ended[:, SENSOR_STEPS + k] - 1, before)
            for k, before in enumerate(self.earlier.decided_at)
        ]
        codes = self.codes[chosen].tolist(), self.label_codes[chosen].tolist()
        names = [worlds[code] for code in codes[0]], [LABELS[code] for code in codes[1]]
        columns = *names, first, self.steps[chosen].tolist(), *decided
        if len(decided) == 1:
            return [
                {"decision": d, "label": kind, "start": start, "at": at, "steps": n}
                for d, kind, start, n, at in zip(*columns, strict=True)
            ]
        second_ends = (ended[:, -1] > ended[:, SENSOR_STEPS]).tolist()
        return [
            {
                "decision": d,
                "label": kind,
                "start": start,
                "at": at_2 if second else at_1,
                "steps": n,
                "at_1": at_1,
                "at_2": at_2,
            }
            for d, kind, start, n, at_1, at_2, second in zip(*columns, second_ends, strict=True)
        ]

    def to_frame(self) -> pd.DataFrame:
        """The tests as a table, with a row for each."""
        frame = pd.DataFrame(self.records(), columns=list(Decision.__annotations__))
        return frame.drop(columns=["at_1", "at_2"]) if len(self.names) == 1 else frame


def _labels(times: pd.Index, rows: Array, before: Label | None) -> list[Any]:
    """Of these rows. One that came before the first has the label ``before``."""
    found: list[Any] = labels(times[rows.clip(0)])
    for k in np.flatnonzero(rows < 0):
        found[k] = before
    return found
