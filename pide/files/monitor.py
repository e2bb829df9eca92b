"""A monitor that can be saved and resumed."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

from pydantic import TypeAdapter, ValidationError

from pide.errors import InputError, about
from pide.files.model_file import MAX_BYTES, from_document
from pide.files.model_writer import to_document
from pide.files.text import read_text
from pide.sequential.model import Model
from pide.sequential.monitoring import monitor
from pide.sequential.monitoring.state import State
from pide.sequential.observations import Gaps
from pide.writing import write_text

FORMAT, VERSION = "pide monitor", 1


@dataclass
class _Saved:
    """The file's keys beside its format and version. A model with a `Density` is left out."""

    model: dict[str, Any] | None
    bounds: list[list[float]]
    restart: bool
    gaps: Gaps
    state: State


class Monitor(monitor.Monitor):
    """The ``model``'s test, or one ``sensor``'s part in it. With ``restart``, one after another.

    Its memory is constant, and its results do not depend on how the data are cut into batches.
    A model with no ``bounds`` is designed first. A long gap in time is an error, unless ``gaps``
    is "join".
    """

    def save(self, path: str | Path) -> None:
        """Write all that `load` needs to go on exactly. An interrupted save leaves the old file."""
        saved = _Saved(_document(self.model), self.rule.bounds, self.restart, self.gaps, self.state)
        write_text(path, json.dumps({"format": FORMAT, "version": VERSION, **asdict(saved)}) + "\n")

    @classmethod
    def load(
        cls, path: str | Path, model: Model | None = None, sensor: int | str | None = None
    ) -> Self:
        """Resume a saved monitor. One whose model has a `Density` needs that ``model`` again.

        A ``model`` that is given, with the ``sensor`` if it ran alone, must be the saved one.
        """
        with about(path):
            saved = _read(path)
            if model is None:
                if saved.model is None:
                    raise InputError("its model has a Density, so load needs that model as well")
                model, sensor = from_document(saved.model), None
            elif model.bounds is None:  # a design need not be repeated
                rows = saved.bounds * (1 if sensor is None else len(model.sensors))
                model = replace(model, bounds=rows[: len(model.sensors)] if rows else None)
            resumed = cls(model, restart=saved.restart, sensor=sensor, gaps=saved.gaps)
            if (_document(resumed.model), resumed.rule.bounds) != (saved.model, saved.bounds):
                raise InputError("it was saved with another model")
            if not saved.state.suits(len(saved.bounds)):
                raise InputError("the saved monitor is damaged")
        resumed.state = saved.state
        return resumed


def _document(model: Model) -> dict[str, Any] | None:
    try:
        return to_document(model)
    except InputError:
        return None


def _read(path: str | Path) -> _Saved:
    try:
        document = json.loads(read_text(path, MAX_BYTES))
    except json.JSONDecodeError:
        document = None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError("not a saved monitor")
    if (version := document.get("version")) != VERSION:
        raise InputError(f"version is {version!r}, but this release reads version {VERSION}")
    try:
        return TypeAdapter(_Saved).validate_python(document)
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise InputError(f"the saved monitor is damaged at {place}") from None
