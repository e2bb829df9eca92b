"""Where a test stands."""

from dataclasses import dataclass, field
from itertools import repeat
from typing import Any

from pide.results import Result, table
from pide.sequential.monitoring.decisions import NEITHER, SensorRun, name_of, sensor_label
from pide.sequential.monitoring.runner import Runner
from pide.sequential.monitoring.state import State
from pide.sequential.readings import Read, rows_summary
from pide.sequential.times import Label


@dataclass(frozen=True, repr=False)
class Status(Result):
    """The latest test's joint ``decision``, such as "11", and its time; None while undecided.

    ``until`` is the time of the last row used, and ``counts`` the number of tests that have ended
    in each decision; ``neither`` counts those of them in which the data fit neither hypothesis.
    ``read`` says what was read, unless a program fed the values.
    ``missing_rows`` counts the ticks of an even clock that the increments passed over.
    ``deadline_passed`` says whether the model's deadline, if any, came before a decision. There are
    no ``bounds`` for a joint rule whose region is no rectangle.
    """

    decision: str | None
    at: Label | None
    sensors: list[SensorRun]
    bounds: list[list[float]]
    dropped_rows: int
    missing_rows: int
    until: Label | None
    counts: dict[str, int]
    neither: dict[str, int]
    deadline_passed: bool | None = field(default=None, kw_only=True)
    read: Read | None = field(default=None, kw_only=True)

    def as_dict(self) -> dict[str, Any]:
        optional = "read", "deadline_passed"
        return {k: v for k, v in super().as_dict().items() if k not in optional or v is not None}

    def __repr__(self) -> str:
        rows = [
            [
                s.name,
                "none" if s.decision is None else s.decision,
                str("-" if s.at is None else s.at),
                s.steps,
                s.llr,
                *pair,
            ]
            for s, pair in zip(self.sensors, self.bounds or repeat([]), strict=False)
        ]
        header = ["sensor", "decision", "at", "steps", "log ratio"]
        header += ["lower bound", "upper bound"] * bool(self.bounds)
        return "\n\n".join([table(header, rows), "\n".join(self.summary())])

    def summary(self) -> list[str]:
        """The outcome in a few sentences."""
        if self.decision:
            lines = [f"Decision: {self.decision} at {self.at}"]
        else:
            lines = ["Undecided" if self.until is None else f"Undecided at {self.until}"]
        if self.deadline_passed:
            lines.append(
                "The deadline passed with no decision. The promised errors are those of a test "
                'that goes on; rule = "joint" with max_time decides in time.'
            )
        lines += [
            f"{own.name} decided on an increment that fits neither hypothesis."
            for own in self.sensors
            if own.label == NEITHER
        ]
        lines += rows_summary(self.read, self.dropped_rows, self.missing_rows)
        return lines


def _is_overdue(runner: Runner, state: State) -> bool | None:
    if runner.model.deadline is None:
        return None
    # An undecided test cannot end before its next row.
    earliest_end = max(state.steps) + state.skipped + (not state.decided)
    return earliest_end * runner.interval > runner.model.deadline * (1 + 1e-12)


def status_fields(runner: Runner, state: State) -> dict[str, Any]:
    """The fields of a `Status`."""
    kinds = map(sensor_label, state.verdicts, state.strays)
    columns = state.verdicts, state.decided_at, state.llr, state.steps, kinds
    each = zip(runner.model.names, *columns, strict=True)
    sensors = [SensorRun(name, None if bit < 0 else bit, *rest) for name, bit, *rest in each]
    decided = state.decided
    return {
        "decision": "".join(map(str, state.verdicts)) if decided else None,
        "at": max(sensors, key=lambda sensor: sensor.steps).at if decided else None,
        "sensors": sensors,
        "bounds": runner.bounds,
        "deadline_passed": _is_overdue(runner, state),
        "dropped_rows": state.dropped,
        "missing_rows": state.missing,
        "until": state.last_time,
        "counts": dict(zip(runner.worlds, state.counts, strict=True)),
        "neither": dict(zip(runner.worlds, state.neither, strict=True)),
    }


@dataclass(frozen=True, repr=False)
class RestartStatus(Status):
    """With a new test after each decision, false alarms recur at this mean spacing."""

    mean_time_between_false_alarms: float

    def summary(self) -> list[str]:
        tallies = [(n - self.neither[w], w, name_of(w)) for w, n in self.counts.items()]
        tallies += [(n, w, "fitting neither hypothesis") for w, n in self.neither.items()]
        counts = ", ".join(f"{n} × {w} ({kind})" for n, w, kind in tallies if n)
        latest, *rest = super().summary()
        return [
            f"Latest test: {latest[0].lower()}{latest[1:]}",
            f"Finished tests: {counts or 'none'}",
            *rest,
            f"Mean time between false alarms under the model: "
            f"{self.mean_time_between_false_alarms:.5g}",
            "An error target holds for each test, so repeated tests are sure to raise some.",
        ]
