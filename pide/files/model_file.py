"""Read a model from TOML."""

from collections.abc import Callable
from dataclasses import MISSING, Field, fields
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal, overload

from pydantic import TypeAdapter, ValidationError

from pide.errors import InputError, about, require_known
from pide.files.document import read_document, without_version
from pide.levy import LAWS, JumpLaw, Sum
from pide.levy.bns import BNS
from pide.sequential.calm_period import Calm
from pide.sequential.memory import Memory
from pide.sequential.model import Model
from pide.sequential.sensor import Hypothesis, Sensor

# The types of the keys that are not plain numbers, and how a message describes them.
_NUMBER = float, "a number"
_NUMBERS = dict[str, float], "a table of numbers"
_TABLE = dict[str, Any], "a table"
_TABLES = dict[str, Any] | list[dict[str, Any]], "a table or a list of tables"
_LIST = list[float], "a list of numbers"
_PAIR = list[float], "a pair of numbers"
_TYPES: dict[str, tuple[Any, str]] = {
    "sensor": (list[dict[str, Any]], "a [[sensor]] table for each sensor"),
    "rule": (str, "text"),
    "correlation": (float | list[list[float]], "a number, or a matrix of numbers"),
    "thresholds": (float | list[float | list[float]], "a list with a number for each sensor"),
    "bounds": (list[list[float]] | list[float], "one pair [l, r] of numbers for each sensor"),
    "targets": (float | dict[str, float], "a number, or a table of numbers by world"),
    "weights": _NUMBERS,
    "pin": _NUMBERS,
    "exact": (bool, "true or false"),
    "name": (str, "text"),
    "observe": (str, "text"),
    "memory": _TABLE,
    "calm": _TABLE,
    "lags": (list[int], "a list of whole numbers"),
    **dict.fromkeys(("lag_weights", "windows", "window_weights", "volatility"), _LIST),
    **dict.fromkeys(("scores", "values", "shares"), _LIST),
    "h0": _TABLE,
    "h1": _TABLES,
    "jumps": _TABLES,
    "bns": _TABLE,
    "small": _TABLES,
    "large": _TABLES,
    "kappa": _PAIR,
    "kappa_variance": _PAIR,
}
_FILE_NAMES = {"sensors": "sensor"}
_adapter = cache(TypeAdapter)


@overload
def load(path: str | Path, kind: Literal["model"]) -> Model: ...
@overload
def load(path: str | Path, kind: Literal["pair"] | None = None) -> Any: ...
def load(path: str | Path, kind: Literal["model", "pair"] | None = None) -> Any:
    """Read and check a model file or a pair file; ``kind`` insists on one of them.

    A model file gives a `Model`. A pair file gives a `gibbs.Pair`, or a `detection.Pair` if it
    names a distribution.
    """
    with about(path):
        document = read_document(path)
        is_pair = "sensor" not in document and bool({"h0", "h1"} & set(map(str.lower, document)))
        if kind and is_pair != (kind == "pair"):
            found = "h0 and h1 but no [[sensor]]" if is_pair else "no h0 and h1 at its top"
            raise InputError(f"this is not a {kind} file: it has {found}")
        for key, command in (("bns", "pide simulate --out"), ("model", "pide study")):
            if key in document and "sensor" not in document:
                raise InputError(
                    f"this file has no [[sensor]]; with its {key!r} it is for {command}"
                )
        if not is_pair:
            return from_document(document)
        from pide.files.pair_file import pair_from

        return pair_from(document, Path(path).parent)


def from_document(document: dict[str, Any]) -> Model:
    """The model with these keys of a model file."""
    return _build(Model, without_version(document), sensor=_sensors, rule=str.lower)


def load_bns(path: str | Path) -> BNS | None:
    """The [bns] table of a file, if it has one."""
    with about(path):
        document = without_version(read_document(path))
        if "bns" not in document:
            return None
        for key in document.keys() - {"bns"}:
            raise InputError(f"a file with a [bns] table has no other keys, but has {key!r}")
        table = _checked("bns", document["bns"])
        with about("bns"):
            return _build(BNS, table, small=_one_law, large=_one_law)


def _one_law(tables: dict[str, Any] | list[dict[str, Any]]) -> JumpLaw:
    return Sum(tuple(_jumps(tables)))


def _sensors(tables: list[dict[str, Any]]) -> list[Sensor]:
    readers: dict[str, Callable] = {"h0": partial(_hypothesis, "h0"), "h1": _changes}
    readers |= {"memory": partial(_part, "memory", Memory), "calm": partial(_part, "calm", Calm)}
    sensors = []
    for number, table in enumerate(tables, 1):
        with about(f"sensor {number}"):
            sensors.append(_build(Sensor, table, observe=str.lower, **readers))
    return sensors


def _part[T](name: str, kind: type[T], table: dict[str, Any]) -> T:
    with about(name):
        return _build(kind, table)


def _changes(tables: dict[str, Any] | list[dict[str, Any]]) -> Hypothesis | list[Hypothesis]:
    if isinstance(tables, dict):
        return _hypothesis("h1", tables)
    return [_hypothesis(f"h1, change {k}", table) for k, table in enumerate(tables, 1)]


def _hypothesis(name: str, table: dict[str, Any]) -> Hypothesis:
    with about(name):
        return _build(Hypothesis, table, jumps=_jumps)


def _jumps(tables: dict[str, Any] | list[dict[str, Any]]) -> list[JumpLaw]:
    laws = []
    with about("jumps"):
        for table in [tables] if isinstance(tables, dict) else tables:
            parameters = dict(table)
            if "law" not in table:
                require_known(table, ["law", *(key for law in LAWS.values() for key in _keys(law))])
                raise InputError(f"'law' is missing; it is one of {', '.join(LAWS)}")
            require_known([name := str(parameters.pop("law")).lower()], LAWS, "law")
            laws.append(_build(LAWS[name], parameters))
    return laws


def _keys(kind: Any) -> dict[str, Field]:
    return {_FILE_NAMES.get(f.name, f.name): f for f in fields(kind) if f.init}


def _build[T](kind: type[T], table: dict[str, Any], **readers: Callable) -> T:
    """Make a dataclass from the table whose keys are its fields."""
    known = _keys(kind)
    for key in sorted((table.keys() & _keys(Model)) - {"sensor", *known}):
        raise InputError(
            f"unknown key {key!r}; it belongs at the top of the file, above the first [[sensor]]"
        )
    require_known(table, known)
    for key, field in known.items():
        if key not in table and field.default is MISSING and field.default_factory is MISSING:
            raise InputError(f"{key!r} is missing")
    values = {key: _checked(key, value) for key, value in table.items()}
    values |= {key: read(values[key]) for key, read in readers.items() if key in values}
    return kind(**{known[key].name: value for key, value in values.items()})


def _checked(key: str, value: Any) -> Any:
    annotation, description = _TYPES.get(key, _NUMBER)
    try:
        _adapter(annotation).validate_python(value, strict=True)
    except ValidationError:
        raise InputError(f"{key} must be {description}, not {value!r:.60}") from None
    return value
