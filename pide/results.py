"""What every result shares: a JSON form and readable tables."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from pide.terminal import visible


@dataclass(frozen=True, repr=False)
class Result:
    """A result prints as a table."""

    def __init_subclass__(cls) -> None:
        # Every result may quote names from a user's files.
        if text := vars(cls).get("__repr__"):
            cls.__repr__ = lambda self: visible(text(self), layout=True)  # type: ignore[method-assign]

    def as_dict(self) -> dict[str, Any]:
        """The object that ``--json`` prints."""
        return {f.name: _plain(getattr(self, f.name)) for f in fields(self) if f.repr}


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, float) and abs(value) == float("inf"):
        return str(value)
    return value.as_dict() if isinstance(value, Result) else value


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Aligned columns: the first to the left, the others to the right."""
    cells = [
        [f"{c:.6g}" if isinstance(c, float) else visible(c) for c in row] for row in [header, *rows]
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "   ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in cells
    )
