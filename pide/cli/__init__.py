"""The pide command. Each subcommand is a thin layer over one call of the library."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

from pide import __version__
from pide.cli import data, discrete, fitting, solving, study

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    pretty_exceptions_enable=False,
)
for commands in (fitting, solving, data, discrete):
    app.add_typer(commands.app)
app.add_typer(study.app, name="study")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"pide {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version and exit.", callback=_show_version)
    ] = False,
) -> None:
    """Sequential tests for Lévy processes: when to stop watching and decide."""


def main() -> None:
    # Searching the imported libraries for garbage, now and at exit, is a fifth of a short command.
    gc.set_threshold(300_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack the tables' Greek letters
        sys.stdout.reconfigure(errors="replace")
    app(prog_name="pide")
