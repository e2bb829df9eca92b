"""Write a model as TOML."""

from collections.abc import Mapping, Sequence
from dataclasses import MISSING, fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from pide.errors import InputError
from pide.files.document import VERSION
from pide.levy import LAWS, JumpLaw
from pide.sequential.model import Model, require_model
from pide.writing import write_text


def save(model: Model, path: str | Path, comments: Sequence[str] = ()) -> None:
    """Write the model file that `pide.load` reads back as this model, under these ``comments``."""
    require_model(model)
    document = to_document(model)
    sensors = document.pop("sensor")
    lines = [f"# {' '.join(''.join(filter(str.isprintable, c)).split())}" for c in comments]
    lines += _assignments(document)
    for sensor in sensors:
        lines += ["", "[[sensor]]", *_assignments(sensor)]
    write_text(path, "\n".join(lines) + "\n")


def to_document(model: Model) -> dict[str, Any]:
    """The keys of the model's file."""
    document = _plain(model)
    sensors = document.pop("sensors")
    return {"version": VERSION, **document, "sensor": sensors}


def _plain(value: Any) -> Any:
    if isinstance(value, JumpLaw):
        if len(parts := value.components) != 1 or parts[0] is not value:
            return _plain(parts)
        if type(value) not in LAWS.values():
            raise InputError(f"a model file cannot hold a {type(value).__name__} jump law")
        return {"law": value.name, **{key: _plain(x) for key, x in _stated(value, True).items()}}
    if is_dataclass(value):
        stated = _stated(value, False)
        first = {key: stated[key] for key in ("name", "observe") if key in stated}
        return _plain(first | stated)
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        items = [_plain(item) for item in value]
        return [part for x in items for part in (x if _is_laws(x) else [x])]
    return value.item() if isinstance(value, np.generic) else value


def _is_laws(item: Any) -> bool:
    return isinstance(item, list) and all(isinstance(part, dict) for part in item)


def _stated(value: Any, defaults_too: bool) -> dict[str, Any]:
    found = {}
    for field in fields(value):
        default = field.default if field.default_factory is MISSING else field.default_factory()
        own = getattr(value, field.name)
        if field.init and (defaults_too or isinstance(own, np.ndarray) or own != default):
            found[field.name] = own
    return found


def _assignments(table: dict[str, Any]) -> list[str]:
    """One line a key, which is how people write and read these files."""
    return [f"{key} = {_spread(key, value)}" for key, value in table.items()]


def _spread(key: str, value: Any) -> str:
    """A list of changes, or a matrix, has a line for each item."""
    if key in ("h1", "correlation") and isinstance(value, list):
        return "".join(["[\n", *(f"  {_inline(item)},\n" for item in value), "]"])
    return _inline(value)


def _key(key: str) -> str:
    return key if key.isidentifier() and key.isascii() else _inline(key)


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        quoted = {_key(key): item for key, item in value.items()}
        return "{ " + ", ".join(_assignments(quoted)) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_inline, value)) + "]"
    if isinstance(value, float):
        return repr(float(value))
    return tomli_w.dumps({"x": value}).removeprefix("x = ").rstrip()
