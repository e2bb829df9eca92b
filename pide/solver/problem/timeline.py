"""Data that depend on time: functions with a parameter named ``t``."""

import inspect
from collections.abc import Callable
from dataclasses import fields, replace
from functools import partial
from typing import Any

from pide.solver.problem.generator import Generator

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


class Moment:
    """A time that can be set. Data that are `bound` to it are functions of the coordinates alone,
    so that one stationary problem stands for all times."""

    def __init__(self, t: float) -> None:
        self.t = t

    def bound(self, data: Any) -> Any:
        """The ``data``, or each of a list of them, read at this moment."""
        if not is_timed(data):
            return data
        if isinstance(data, list | tuple):
            return [self.bound(part) for part in data]
        signature = inspect.signature(data)
        names = [name for name, own in signature.parameters.items() if own.kind in _POSITIONAL]
        if names == ["t"]:
            return lambda *_: data(self.t)
        function = self._with_time(data, names)
        others = [own for name, own in signature.parameters.items() if name != "t"]
        function.__signature__ = signature.replace(parameters=others)  # type: ignore[attr-defined]
        return function

    def bound_generator(self, generator: Generator) -> Generator:
        timed = {name: own for name, own in coefficients(generator).items() if is_timed(own)}
        return replace(generator, **{name: self.bound(own) for name, own in timed.items()})

    def _with_time(self, data: Callable[..., Any], positional: list[str]) -> Callable[..., Any]:
        place = positional.index("t") if "t" in positional else None

        def read(*x: Any) -> Any:
            if place is None or place >= len(x):
                return data(*x, t=self.t)
            return data(*x[:place], self.t, *x[place:])

        return read


def is_timed(data: Any, needing: bool = False) -> bool:
    """Whether the ``data``, or any of a list of them, take a time; or are ``needing`` one."""
    if isinstance(data, list | tuple):
        return any(is_timed(part, needing) for part in data)
    if not callable(data) or (isinstance(data, partial) and "t" in data.keywords):
        return False
    try:
        time = inspect.signature(data).parameters.get("t")
    except (TypeError, ValueError):  # a built-in with no signature
        return False
    return time is not None and (not needing or time.default is time.empty)


def coefficients(generator: Generator) -> dict[str, Any]:
    """Its arguments that may be functions, by name."""
    named = {field.name: getattr(generator, field.name) for field in fields(generator)}
    return {name: own for name, own in named.items() if not name.endswith("jumps")}
