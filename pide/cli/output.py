"""What the commands share: their common options, and how results and errors are shown."""

import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

import pide
from pide import writing
from pide.cli.options import option
from pide.errors import InputError, SolveError
from pide.terminal import visible

# Where MPICH, Open MPI and Slurm's PMIx give a process its rank.
_RANK_VARIABLES = ("PMI_RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK")

ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file (TOML).")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of tables.")]
Plot = Annotated[Path | None, option("FILE", "Save a plot (.png, .pdf or .svg).")]
Page = Annotated[
    Path | None, option("FILE.html", "Save a self-contained page of it all.", "--report")
]


def speaks() -> bool:
    """Whether this process is the one that prints and writes."""
    return all(os.environ.get(name, "0") == "0" for name in _RANK_VARIABLES)


@contextmanager
def short_errors() -> Iterator[None]:
    """Turn the library's two errors into a line of text and an exit status."""
    try:
        yield
    except (InputError, SolveError) as error:
        if speaks():
            print(f"pide: {error}", file=sys.stderr)
        raise typer.Exit(2 if isinstance(error, InputError) else 1) from None


def require_writable(outputs: Sequence[Path | None], inputs: Sequence[Path] = ()) -> None:
    """Refuse, before any work, a file that cannot be made or that would replace one in use."""
    taken = [path.resolve() for path in inputs]
    for path in filter(None, outputs):
        writing.require_writable(path)
        if path.resolve() in taken:
            raise InputError(f"{path}: this command already uses that file; choose another name")
        taken.append(path.resolve())


def report(
    compute: Callable[[], Any], as_json: bool, plot: Path | None, page: Path | None = None
) -> None:
    with short_errors():
        if plot:
            from pide.plots.figure import check_path

            check_path(plot)
        if page and page.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"{page}: a report's name must end in .html")
        require_writable([plot, page])
        result = compute()
        if speaks():
            print(to_json(result.as_dict()) if as_json else visible(result, layout=True))
            if plot:
                result.plot(plot)
            if page:
                pide.report(result, page)


def to_json(document: dict[str, Any]) -> str:
    """Indented, unless a long history would make that several times slower."""
    long = any(isinstance(value, list) and len(value) > 1000 for value in document.values())
    return json.dumps(document, indent=None if long else 2)
