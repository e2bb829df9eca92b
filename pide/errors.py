"""The two ways in which pide says no, and the checks that raise the first."""

import math
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from numbers import Integral, Real

from pide.terminal import visible


class _Shown(Exception):
    def __str__(self) -> str:
        return visible(super().__str__())


class InputError(_Shown, ValueError):
    """The model, the data or an option is wrong. The command exits with status 2."""


class TooRare(InputError):
    """What was to be simulated takes too long to happen."""


class SolveError(_Shown, RuntimeError):
    """The input is valid, but the answer did not reach its tolerance. Exit status 1."""


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Name this file, or this part of the input, in any complaint about it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {error}") from None
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise InputError(f"{subject}: {cause}") from None
    except UnicodeDecodeError:
        raise InputError(f"{subject}: not UTF-8 text; save it again as UTF-8") from None


def require_known(words: Iterable[str], valid: Collection[str], kind: str = "key") -> None:
    for word in words:
        if word not in valid:
            from difflib import get_close_matches

            nearest = get_close_matches(word.lower(), valid, 1, 0)
            hint = "".join(f"; did you mean {other!r}?" for other in nearest)
            raise InputError(f"unknown {kind} {word!r}{hint}")


def require_count(name: str, value: object, least: int, most: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least:,}, not {value!r}")
    if int(value) > most:
        raise InputError(f"{name} = {value} is past the limit of {most:,}")


def require_finite(**values: object) -> None:
    for name, value in values.items():
        if isinstance(value, bool) or not isinstance(value, Real):
            raise InputError(f"{name} must be a number, not {value!r}")
        if not math.isfinite(value):
            raise InputError(f"{name} must be a finite number, not {_spelt(value)}")


def require_positive(**values: float) -> None:
    require_finite(**values)
    for name, value in values.items():
        if value <= 0:
            raise InputError(f"{name} must be above 0, not {value:g}")


def require_nonnegative(**values: float) -> None:
    require_finite(**values)
    for name, value in values.items():
        if value < 0:
            raise InputError(f"{name} must be at least 0, not {value:g}")


def _spelt(value: Real) -> str:
    return "NaN" if math.isnan(value) else str(value)
