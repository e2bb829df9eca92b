"""The options that settle what a table leaves in doubt."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pide.errors import InputError

type Order = Literal["time", "file"]
type Names = str | int | Sequence[str | int]


@dataclass(frozen=True)
class Spelling:
    """``time``, ``by`` and ``missing`` take one text or several, and "none" to say that none is."""

    date_format: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    time: Any = ()
    by: Any = ()
    missing: Any = ()
    encoding: str | None = None
    order: Order = "time"

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ',', not {self.decimal!r}")
        if self.order not in ("time", "file"):
            raise InputError(f"order must be 'time' or 'file', not {self.order!r}")
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, UnicodeError):
            raise InputError(f"unknown encoding {self.encoding!r}") from None
        for name in ("time", "by", "missing"):
            object.__setattr__(self, name, as_texts(getattr(self, name)))


def as_texts(given: Any) -> tuple[str, ...]:
    if given is None:
        return ()
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return tuple(map(str, given if several else [given]))


def says_none(given: Sequence[str]) -> bool:
    return any(text.casefold() == "none" for text in given)
