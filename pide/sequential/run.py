"""Run the test on a whole history."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pide.numerics import Array
from pide.results import table
from pide.sequential.model import Model
from pide.sequential.monitoring.decisions import LABELS, Decisions, SensorDecision
from pide.sequential.monitoring.runner import Runner
from pide.sequential.monitoring.state import State
from pide.sequential.monitoring.status import RestartStatus, Status, status_fields
from pide.sequential.observations import Observations, Rows, observe
from pide.sequential.rules.rule import DecisionRule
from pide.sequential.times import label

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHOWN = 20


@dataclass(frozen=True, repr=False)
class Run(Status):
    """What `run` found. ``paths`` holds the ratios as [sensor, row], NaN while a sensor waits."""

    decisions: Decisions = field(repr=False, compare=False)
    paths: Array = field(repr=False, compare=False)
    observations: Observations = field(repr=False, compare=False)
    runner: Runner = field(repr=False, compare=False)

    @property
    def model(self) -> Model:
        """What was run, with its bounds."""
        return self.runner.model

    @property
    def rule(self) -> DecisionRule:
        """The stopping rule that was run."""
        return self.runner.rule

    @property
    def labels(self) -> pd.Series:
        """For each row used, what the test that took it found: calm, turbulent and so on."""
        tests, names = self.decisions, [*LABELS, "undecided"]
        lengths = np.append(tests.steps, self.paths.shape[1] - tests.steps.sum())
        codes = np.repeat(np.append(tests.label_codes, len(LABELS)), lengths)
        values = pd.Categorical.from_codes(codes, names)
        return pd.Series(values, self.observations.times[: len(codes)], name="label")

    @property
    def sensor_labels(self) -> pd.DataFrame:
        """For each row, what each sensor decided from it. A row that it sat out has no label."""
        tests, names, columns = self.decisions, [*LABELS, "undecided"], {}
        lengths = np.append(tests.steps, self.paths.shape[1] - tests.steps.sum())
        for k, sensor in enumerate(self.sensors):
            codes = np.append(tests.of_sensor(k)[1], names.index(sensor.label))
            codes = np.where(np.isnan(self.paths[k]), -1, np.repeat(codes, lengths))
            columns[k] = pd.Categorical.from_codes(codes, names)
        frame = pd.DataFrame(columns, self.observations.times[: self.paths.shape[1]])
        return frame.set_axis(self.model.names, axis=1)

    @property
    def sensor_decisions(self) -> list[SensorDecision]:
        """Each sensor's own decisions, in the order in which they were made."""
        return self.decisions.by_sensor

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw the data above each ratio's path, and save the figure if given a ``path``."""
        from pide.plots.paths import plot_run

        return plot_run(self, path)


@dataclass(frozen=True, repr=False)
class History(Run, RestartStatus):
    """One test after another. ``decisions`` has those that ended; the rest is of the latest."""

    def as_dict(self) -> dict[str, Any]:
        return super().as_dict() | {"decisions": self.decisions.records()}

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw the data, shaded by decision, and save the figure if given a ``path``."""
        from pide.plots.history import plot_history

        return plot_history(self, path)

    def __repr__(self) -> str:
        parts = [super().__repr__()]
        if tests := self.decisions[-SHOWN:]:
            header = ["decision", "label", "start", "at", "steps"]
            rows = [[t.decision, t.label, str(t.start), str(t.at), t.steps] for t in tests]
            if len(self.sensors) > 1:
                header += [f"{name} at" for name in self.model.names]
                rows = [
                    [*row, str(t.at_1), str(t.at_2)] for row, t in zip(rows, tests, strict=True)
                ]
            parts.insert(0, table(header, rows))
        if len(self.decisions) > SHOWN:
            parts.insert(0, f"The last {SHOWN} of {len(self.decisions)} tests; --json has all.")
        return "\n\n".join(parts)


def run(runner: Runner, data: Sequence[Any], rows: Rows, restart: bool) -> Run:
    """Run the test on series that are in memory. `pide.run` also reads files."""
    seen, state = observe(runner.kinds, data, rows), State.fresh(len(runner.kinds))
    decisions, paths = runner.advance(
        state, seen.times, seen.increments, seen.spans, seen.faults, restart
    )
    used = paths.shape[1]
    state.last_time = label(seen.times[used - 1])
    over = not restart and len(decisions)
    state.dropped = int(np.count_nonzero(seen.dropped < used)) if over else len(seen.dropped)
    fields = status_fields(runner, state)
    latest = paths[:, used - max(state.steps) :]
    fields["sensors"] = [
        replace(sensor, path=path[: sensor.steps])
        for sensor, path in zip(fields["sensors"], latest, strict=True)
    ]
    fields["read"] = seen.read(runner.model.names, used, state.dropped)
    fields |= {"decisions": decisions, "paths": paths, "observations": seen, "runner": runner}
    if restart:
        return History(
            **fields, mean_time_between_false_alarms=runner.mean_time_between_false_alarms
        )
    return Run(**fields)
