"""A short way to declare an option, and the options that choose rows and columns of data."""

from enum import StrEnum
from functools import partial
from typing import Annotated, Any

import typer


class Gaps(StrEnum):
    REFUSE = "refuse"
    JOIN = "join"


class Order(StrEnum):
    TIME = "time"
    FILE = "file"


def option(
    metavar: str, help: str, *names: str, default: str | bool = True, panel: str | None = None
) -> Any:
    """``default`` is what the help shows, where the function's own default is None."""
    return typer.Option(
        *names, metavar=metavar, help=help, show_default=default, rich_help_panel=panel
    )


_data = partial(option, panel="Data")


Start = Annotated[str | None, _data("TIME", "Use increments that end at or after this.", "--from")]
End = Annotated[str | None, _data("TIME", "Use increments that end at or before this.", "--to")]
Column = Annotated[
    list[str] | None,
    _data("NAME|NUMBER", "The column to read; repeat it for one for each sensor."),
]
Skip = Annotated[list[str] | None, _data("TIME", "Drop this row; may be repeated.")]
GapRule = Annotated[Gaps, _data("refuse|join", "Refuse a long gap, or join across it.")]
DateFormat = Annotated[str | None, _data("FORMAT", "How the files spell dates, as in %d/%m/%Y.")]
Decimal = Annotated[str | None, _data("MARK", "The files' decimal mark: . or ,")]
Sheet = Annotated[str | None, _data("NAME", "The sheet of a workbook, or the file in a zip.")]
Time = Annotated[
    list[str] | None, _data("NAME", "The time column; repeat it for a date in parts. Or none.")
]
By = Annotated[
    list[str] | None, _data("NAME", "Long format: a series for each value of this column. Or none.")
]
Missing = Annotated[list[str] | None, _data("TEXT", "Drop rows with this value; may be repeated.")]
Encoding = Annotated[str | None, _data("NAME", "The files' encoding, if not UTF-8, as in cp1252.")]
RowOrder = Annotated[
    Order | None, _data("time|file", "Sort the rows by time, or keep their order.")
]


def data_options(context: typer.Context) -> dict[str, Any]:
    """Those of a command's options that the library's calls on data take as they are."""
    names: tuple[str, ...] = (
        "start",
        "end",
        "column",
        "skip",
        "gaps",
        "date_format",
        "decimal",
        "sheet",
    )
    names += "time", "by", "missing", "encoding", "order"
    return {
        name: value for name in names if (value := context.params.get(name)) not in (None, (), [])
    }
