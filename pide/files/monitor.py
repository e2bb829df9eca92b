"""A test or charts that take their observations as they come, and can be saved and resumed."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd

from pide.errors import InputError, about
from pide.files.model_file import from_document
from pide.files.model_writer import to_document
from pide.files.monitor_file import MonitorFile, Saved, read_saved
from pide.files.resume import Trail
from pide.files.table.frames import by_sensor
from pide.sequential.alarms.running import RunningCharts
from pide.sequential.alarms.state import SavedCharts
from pide.sequential.model import Model
from pide.sequential.monitoring.ready import rule_to_run
from pide.sequential.monitoring.running import RunningTest
from pide.sequential.monitoring.status import Status
from pide.sequential.observations import Gaps, require_gaps
from pide.sequential.times import Label


class Monitor:
    """The ``model``'s rule, or one ``sensor``'s part in it. With ``restart``, test after test.

    Its memory is constant, and its results do not depend on how the data are cut into batches.
    A model with no ``bounds`` or ``thresholds`` is designed first. A long gap in time is an error,
    unless ``gaps`` is "join". Charts always start again after an alarm, and leave out an increment
    across a gap.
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
        rule = rule_to_run(model, sensor)
        self.tracker: RunningTest | RunningCharts = (
            RunningCharts(rule, gaps) if model.is_chart else RunningTest(rule, restart, gaps)
        )
        # What `pide run - --state` keeps of its input, and of its output.
        self.trail: Trail | None = None
        self.unreported: list[dict[str, Any]] = []

    @property
    def model(self) -> Model:
        """What is being run, with its bounds or thresholds."""
        return self.tracker.model

    @property
    def state(self) -> Any:
        return self.tracker.state

    @property
    def decision(self) -> str | None:
        """That of the latest test, such as "11"; None while it is undecided."""
        return self._status.decision

    @property
    def at(self) -> Label | None:
        """The time of that decision."""
        return self._status.at

    @property
    def sensors(self) -> list[Any]:
        """Where each sensor stands: a `SensorRun` in the latest test, or a `SensorChart`."""
        return (self.status() if self.model.is_chart else self._status).sensors

    @property
    def finished(self) -> bool:
        """Whether further data would go unused."""
        return self.tracker.finished

    def status(self) -> Any:
        """All that `pide run` reports: a `Status`, or a `ChartStatus`.

        With ``restart`` the first call solves the model.
        """
        return self.tracker.status()

    @property
    def _status(self) -> Status:
        if isinstance(self.tracker, RunningCharts):
            raise AttributeError("charts make no decision; update returns their alarms")
        return self.tracker.latest

    def __repr__(self) -> str:
        return self.status().headline() if self.model.is_chart else repr(self._status)

    def reset(self) -> None:
        """Begin a new test with the next increment, or start the charts again."""
        self.tracker.reset()
        self.trail = None

    def update(self, values: Any, at: Any = None) -> Any:
        """Take one row with a value for each sensor, or many rows.

        Returns the tests that end, as `Decisions`, or the `Alarms` that sound. The values are what
        a data file would hold, and ``at`` their time or times. Pandas objects bring their own.
        A test drops a row with a NaN, and a chart waits for its sensor's next value. After an
        error the monitor is unchanged.
        """
        if isinstance(values, (pd.Series, pd.DataFrame)):
            values = by_sensor(values, self.model.names)
        found = self.tracker.update(values, at)
        self.trail = None  # it describes the rows before these; a stream that keeps one renews it
        return found

    def save(self, path: str | Path) -> None:
        """Write all that `load` needs to go on exactly. An interrupted save leaves the old file."""
        with MonitorFile(path) as file:
            file.write(self.saved)

    @property
    def saved(self) -> Saved:
        """What its file holds."""
        tracker = self.tracker
        settings = self._document, tracker.bounds, tracker.restart, tracker.gaps
        return Saved(*settings, tracker.saved(), self.trail, self.unreported)

    @cached_property
    def _document(self) -> dict[str, Any] | None:
        try:
            return to_document(self.model)
        except InputError:
            return None

    @classmethod
    def load(
        cls, path: str | Path, model: Model | None = None, sensor: int | str | None = None
    ) -> Self:
        """Resume a saved monitor. One whose model has a `Density` needs that ``model`` again.

        A ``model`` that is given, with the ``sensor`` if it ran alone, must be the saved one.
        """
        with about(path):
            saved = read_saved(path)
            if model and model.is_chart != isinstance(saved.state, SavedCharts):
                raise InputError("it was saved with another model")
            if model is None:
                if saved.model is None:
                    raise InputError("its model has a Density, so load needs that model as well")
                model, sensor = from_document(saved.model), None
            elif model.is_chart:
                model = _with_thresholds(model, saved.bounds)
            elif (
                model.bounds is None and model.rule == "rectangle"
            ):  # a design need not be repeated
                rows = saved.bounds * (1 if sensor is None else len(model.sensors))
                model = replace(model, bounds=rows[: len(model.sensors)] if rows else None)
            resumed = cls(model, restart=saved.restart, sensor=sensor, gaps=saved.gaps)
            # A joint rule is designed again, from its model alone.
            same_bounds = model.rule == "joint" or resumed.tracker.bounds == saved.bounds
            if resumed._document != saved.model or not same_bounds:
                raise InputError("it was saved with another model")
            resumed.tracker.resume(saved.state)
        resumed.trail, resumed.unreported = saved.trail, saved.unreported
        return resumed


def _with_thresholds(model: Model, saved: list[list[float]]) -> Model:
    """Saved thresholds that suit the model spare it a design."""
    suits = list(map(len, saved)) == [len(sensor.changed) for sensor in model.sensors]
    return replace(model, thresholds=saved) if suits and model.thresholds is None else model
