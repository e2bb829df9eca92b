"""What a study can do with each case, and the columns that it gives."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import pide
from pide.errors import InputError
from pide.files.model_file import from_document
from pide.sequential.model import BOUND_NAMES
from pide.sequential.rule_table import rule_of
from pide.solver import checked_solver, checked_tolerance

type Row = dict[str, Any]


@dataclass(frozen=True)
class Task:
    """``prepare`` checks a document and its options, and returns the work that is left."""

    prepare: Callable[..., Callable[[], Any]]
    keys: tuple[str, ...]  # of the result, in the order of the columns
    options: tuple[str, ...] = ()
    seeded: bool = False


def _solving(name: str) -> Callable[..., Callable[[], Any]]:
    def prepare(document: Row, _: Path, **options: Any) -> Callable[[], Any]:
        model = from_document(document)
        checked_tolerance(options.get("tolerance"), checked_solver(options.get("solver", "tensor")))
        rule = rule_of(model)
        if name == "design" or model.rule == "joint" or (name == "simulate" and not rule.is_stated):
            rule.require_goal()
        elif not rule.is_stated:
            raise InputError(f"evaluate needs {'thresholds' if model.is_chart else 'bounds'}")
        return lambda: getattr(pide, name)(model, **options)

    return prepare


def _rates(document: Row, folder: Path) -> Callable[[], Any]:
    from pide.files.pair_file import pair_from

    pair = pair_from(document, folder)
    return lambda: pide.gibbs.rates(pair)


_RUN_LENGTHS = "thresholds", "mean_time_between_false_alarms", "delay", "steady_delay"
_FIRST, _TIMES = ("bounds", "error", "mean_time", *_RUN_LENGTHS), ("undecided", "quantiles")
_DESIGNED = "average_time", "wald_time", "binding", "accuracy", "information_time"
_JOINT = "least_time", "rectangle_time", "fixed_time"
_SOLVING = "tolerance", "solver", "quantiles"
TASKS = {
    "design": Task(_solving("design"), _FIRST + _DESIGNED + _JOINT + _TIMES, _SOLVING),
    "evaluate": Task(_solving("evaluate"), (*_FIRST, "accuracy", *_TIMES), _SOLVING),
    "simulate": Task(
        _solving("simulate"), (*_FIRST, "undecided", "standard_error", "seed"), ("paths",), True
    ),
    "rates": Task(_rates, ("kl_01", "kl_10", "chernoff", "llr_min", "llr_max", "held_out")),
}


def columns(result: Any, keys: tuple[str, ...] | None = None) -> Row:
    """A result as a flat row: error["00"] becomes error_00. A bare value becomes ``value``."""
    if keys:
        result = {key: own for key in keys if (own := getattr(result, key, None)) is not None}
    elif hasattr(result, "as_dict"):
        result = result.as_dict()
    return _flat(result if isinstance(result, Mapping) else {"value": result}, "")


def _numbered(values: Any) -> Any:
    """Lists as tables, whose keys count from 1."""
    if not isinstance(values, list):
        return values
    return {str(k): _numbered(own) for k, own in enumerate(values, 1)}


def _flat(table: Mapping[str, Any], prefix: str) -> Row:
    row: Row = {}
    for key, value in table.items():
        value = value.tolist() if isinstance(value, np.generic | np.ndarray) else value
        value = value.as_dict() if hasattr(value, "as_dict") else value
        if isinstance(value, Mapping):
            row |= _flat(value, f"{prefix}{key}_")
        elif key == "bounds" and np.shape(value) in ((1, 2), (2, 2)):
            row |= dict(zip(BOUND_NAMES, np.ravel(value).tolist(), strict=False))
        elif key == "thresholds" and isinstance(value, list):
            row |= _flat({"threshold": _numbered(value)}, prefix)
        elif isinstance(value, list) and all(isinstance(item, str) for item in value):
            row[f"{prefix}{key}"] = " ".join(value)
        else:
            row[f"{prefix}{key}"] = value
    return row
