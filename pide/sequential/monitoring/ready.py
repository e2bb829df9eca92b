"""A model's rule, checked for use on data."""

from typing import Any

from pide.errors import InputError
from pide.sequential.model import Model, require_model
from pide.sequential.rule_table import rule_of

SHOWN = 6


def sensor_index(model: Model, sensor: int | str) -> int:
    """A sensor goes by its name, or by its number from 1."""
    numbers = [str(k + 1) for k in range(len(model.sensors))]
    for keys in (model.names, [name.casefold() for name in model.names], numbers):
        for key in (str(sensor), str(sensor).casefold()):
            if keys.count(key) == 1:
                return keys.index(key)
    choices = ", ".join([*map(repr, model.names[:SHOWN]), *numbers[:SHOWN]])
    more = " and so on" if len(numbers) > SHOWN else ""
    raise InputError(f"no one sensor goes by {sensor!r}; use one of {choices}{more}")


def require_runnable(model: Model) -> None:
    require_model(model)
    if model.sampling_interval is None:
        raise InputError(
            "to run on data the model needs sampling_interval, the time between two rows; "
            "add sampling_interval = 1 at its top, for example"
        )
    rule_of(model).require_usable("to run on data the model")


def rule_to_run(model: Model, sensor: int | str | None = None) -> Any:
    """The model's `Rule`, or one ``sensor``'s part in it."""
    require_runnable(model)
    rule = rule_of(model)
    return rule if sensor is None else rule.alone(sensor_index(model, sensor))
