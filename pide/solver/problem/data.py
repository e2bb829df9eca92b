"""A user's coefficients and data: numbers, or functions of the coordinates."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from pide.errors import InputError, require_finite
from pide.numerics import Array

type Data = float | Callable[..., Any]

_BY_AXIS = ("sigma", "drift", "mean", "compensated_drift")


def require_data(**named: Data) -> None:
    require_finite(**{name: data for name, data in named.items() if not callable(data)})


def sample(name: str, data: Data, points: Array, strict: bool = True) -> Array:
    """The values at points[axis, ...]. Unless ``strict``, they are 0 where there is none."""
    values = evaluated(name, data, points, strict)
    wrong = ~np.isfinite(values)
    if strict and wrong.any():
        raise InputError(f"{name} is {values[wrong][0]:g} at {spelt(points[:, wrong][:, 0])}")
    return np.where(wrong, 0.0, values)


def evaluated(name: str, data: Data, points: Array, strict: bool) -> Array:
    """The same, finite or not. If ``strict``, the function's own exceptions pass through."""
    if not callable(data) or not points.size:
        return np.full(points.shape[1:], 0.0 if callable(data) else float(data))
    with np.errstate(all="ignore"):
        try:
            found = data(*points)
        except Exception as error:
            on_arrays = error
        else:
            return _numbers(name, found, points)
        _require_arguments(name, data, len(points))
        try:
            return _one_by_one(name, data, points, strict)
        except (TypeError, AttributeError, IndexError):
            if _asks_for_one_number(on_arrays):
                raise
        raise on_arrays


def require_range(name: str, values: Array, points: Array, allowed: Array, wanted: str) -> Array:
    if not allowed.all():
        value, point = values[~allowed][0], spelt(points[:, ~allowed][:, 0])
        raise InputError(f"{name} must be {wanted}, but is {value:g} at {point}")
    return values


def spelt(point: Array) -> str:
    text = ", ".join(f"{x:g}" for x in point)
    return text if len(point) == 1 else f"({text})"


def _numbers(name: str, found: Any, points: Array) -> Array:
    try:
        if found is not None:
            return np.broadcast_to(np.asarray(found, float), points.shape[1:])
    except (TypeError, ValueError):
        pass
    if found is None or isinstance(found, str) or not hasattr(found, "__len__"):
        raise InputError(f"{name} must give a number, not {found!r}")
    hint = ""
    if len(points) == 2 and name in _BY_AXIS:
        hint = f"; give a function for each axis, as in {name}=[f, g]"
    raise InputError(f"{name} must give one number at a point, not {len(found)}{hint}")


def _require_arguments(name: str, function: Callable[..., Any], count: int) -> None:
    wanted = "x" if count == 1 else "x and y"
    try:
        inspect.signature(function).bind(*range(count))
    except TypeError as error:
        raise InputError(f"{name} must map {wanted} to a number ({error})") from None
    except ValueError:  # a built-in with no signature
        return


def _asks_for_one_number(error: Exception) -> bool:
    """Whether this is how `math`, a lookup or an `if` fails on an array."""
    return isinstance(error, TypeError | AttributeError) or "truth value" in str(error)


def _one_by_one(name: str, function: Callable[..., Any], points: Array, strict: bool) -> Array:
    def at(*point: float) -> float:
        try:
            value = function(*point)
        except (ArithmeticError, ValueError, LookupError) as error:
            if strict:
                error.add_note(f"pide was reading {name} at {spelt(np.array(point))}")
                raise
            return np.inf if isinstance(error, OverflowError) else np.nan
        if isinstance(value, float | int):
            return value
        return _numbers(name, value, np.array(point)[:, None])[0]

    return np.vectorize(at, otypes=[float])(*points)
