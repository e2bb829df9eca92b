"""A test that takes its observations as they come, and can be saved and resumed."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from pide.errors import InputError, about
from pide.files.model_file import from_document
from pide.files.model_writer import to_document
from pide.files.monitor_file import MonitorFile, Saved, read_saved
from pide.files.resume import Trail
from pide.files.table.frames import by_sensor
from pide.sequential.model import Model
from pide.sequential.monitoring.decisions import Decisions, SensorRun
from pide.sequential.monitoring.given import as_rows, plain_row, plain_time
from pide.sequential.monitoring.ready import rule_to_run
from pide.sequential.monitoring.runner import Runner
from pide.sequential.monitoring.state import State
from pide.sequential.monitoring.status import RestartStatus, Status, status_fields
from pide.sequential.monitoring.tracker import Tracker
from pide.sequential.observations import Gaps, require_gaps
from pide.sequential.times import Label


class Monitor:
    """The ``model``'s test, or one ``sensor``'s part in it. With ``restart``, one after another.

    Its memory is constant, and its results do not depend on how the data are cut into batches.
    A model with no ``bounds`` is designed first. A long gap in time is an error, unless ``gaps``
    is "join".
    """

    def __init__(
        self,
        model: Model,
        *,
        restart: bool = False,
        sensor: int | str | None = None,
        gaps: Gaps = "refuse",
    ) -> None:
        require_gaps(gaps)
        self.runner = Runner(rule_to_run(model, sensor))
        self.tracker = Tracker(self.runner, restart, gaps)
        self.state = State.fresh(len(self.model.sensors))
        # What `pide run - --state` keeps of its input, and of its output.
        self.trail: Trail | None = None
        self.unreported: list[dict[str, Any]] = []

    @property
    def model(self) -> Model:
        """What is being run, with its bounds."""
        return self.runner.model

    @property
    def decision(self) -> str | None:
        """That of the latest test, such as "11"; None while it is undecided."""
        return self._status.decision

    @property
    def at(self) -> Label | None:
        """The time of that decision."""
        return self._status.at

    @property
    def sensors(self) -> list[SensorRun]:
        """Where each sensor stands in the latest test."""
        return self._status.sensors

    @property
    def finished(self) -> bool:
        """Whether further data would go unused."""
        return self.tracker.is_over(self.state)

    def status(self) -> Status:
        """All that `pide run` reports. With ``restart`` the first call solves the model."""
        if not self.tracker.restart:
            return self._status
        spacing = self.runner.mean_time_between_false_alarms
        return RestartStatus(**vars(self._status), mean_time_between_false_alarms=spacing)

    @property
    def _status(self) -> Status:
        return Status(**status_fields(self.runner, self.state))

    def __repr__(self) -> str:
        return repr(self._status)

    def reset(self) -> None:
        """Begin a new test with the next increment."""
        self.state, self.trail = replace(self.state, opening=[]), None
        self.state.begin_test()

    def update(self, values: Any, at: Any = None) -> Decisions:
        """Take one row with a value for each sensor, or many rows. Returns the tests that end.

        The values are what a data file would hold, and ``at`` their time or times. Pandas objects
        bring their own. A row with a NaN is dropped. After an error the monitor is unchanged.
        """
        state, decisions = self.state.copy(), None
        row = plain_row(values, len(state.llr))
        if row and (timed := plain_time(at, state)):
            decisions = self.tracker.take_row(state, *timed, row)
        if decisions is None:
            if isinstance(values, pd.Series | pd.DataFrame):
                values = by_sensor(values, self.model.names)
            times, levels = as_rows(values, at, self.model.names, state.rows)
            decisions = self.tracker.take_rows(state, times, levels)
        # A trail describes the rows before these. A stream that keeps one renews it.
        self.state, self.trail = state, None
        return decisions

    def save(self, path: str | Path) -> None:
        """Write all that `load` needs to go on exactly. An interrupted save leaves the old file."""
        with MonitorFile(path) as file:
            file.write(self.saved)

    @property
    def saved(self) -> Saved:
        """What its file holds."""
        tracker = self.tracker
        settings = _document(self.model), self.runner.bounds, tracker.restart, tracker.gaps
        return Saved(*settings, self.state, self.trail, self.unreported)

    @classmethod
    def load(
        cls, path: str | Path, model: Model | None = None, sensor: int | str | None = None
    ) -> Self:
        """Resume a saved monitor. One whose model has a `Density` needs that ``model`` again.

        A ``model`` that is given, with the ``sensor`` if it ran alone, must be the saved one.
        """
        with about(path):
            saved = read_saved(path)
            if model is None:
                if saved.model is None:
                    raise InputError("its model has a Density, so load needs that model as well")
                model, sensor = from_document(saved.model), None
            elif model.bounds is None:  # a design need not be repeated
                rows = saved.bounds * (1 if sensor is None else len(model.sensors))
                model = replace(model, bounds=rows[: len(model.sensors)] if rows else None)
            resumed = cls(model, restart=saved.restart, sensor=sensor, gaps=saved.gaps)
            if (_document(resumed.model), resumed.runner.bounds) != (saved.model, saved.bounds):
                raise InputError("it was saved with another model")
            if not saved.state.suits(len(saved.bounds)):
                raise InputError("the saved monitor is damaged")
        resumed.state, resumed.trail = saved.state, saved.trail
        resumed.unreported = saved.unreported
        return resumed


def _document(model: Model) -> dict[str, Any] | None:
    try:
        return to_document(model)
    except InputError:
        return None
