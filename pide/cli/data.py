"""The commands that work on data: simulate and run."""

from pathlib import Path
from typing import Annotated, Any

import typer

import pide
from pide.cli import options as o
from pide.cli.options import option
from pide.cli.output import (
    Json,
    ModelFile,
    Page,
    Plot,
    report,
    require_writable,
    short_errors,
    speaks,
)
from pide.errors import InputError

app = typer.Typer()


def _data(help: str) -> Any:
    return typer.Argument(metavar="DATA...", help=help)


@app.command()
def simulate(
    context: typer.Context,
    model: ModelFile,
    data: Annotated[
        list[Path] | None, _data("Calm data, to bootstrap in the model's place.")
    ] = None,
    paths: Annotated[
        int | None,
        option("N", "How many paths in each world.", default="100000, or fewer for long runs"),
    ] = None,
    seed: Annotated[int, option("S", "The same seed gives the same result.")] = 0,
    block: Annotated[
        int | None, option("ROWS", "The bootstrap's mean block length.", default="√rows")
    ] = None,
    out: Annotated[Path | None, option("FILE", "Write sample data here (CSV) instead.")] = None,
    rows: Annotated[
        int | None, option("N", "How many increments to write.", default="1000")
    ] = None,
    world: Annotated[
        str | None, option("IJ", "The hypotheses that hold in the sample data, such as 01.")
    ] = None,
    switch: Annotated[int | None, option("N", "Start with this many calm increments.")] = None,
    start: o.Start = None,
    end: o.End = None,
    column: o.Column = None,
    skip: o.Skip = None,
    gaps: o.GapRule = o.Gaps.REFUSE,
    date_format: o.DateFormat = None,
    decimal: o.Decimal = None,
    sheet: o.Sheet = None,
    time: o.Time = None,
    by: o.By = None,
    missing: o.Missing = None,
    encoding: o.Encoding = None,
    order: o.RowOrder = None,
    as_json: Json = False,
    plot: Plot = None,
) -> None:
    """Check the errors and times by Monte Carlo, on the model or on data; or write sample data."""
    chosen = o.data_options(context)

    def compute() -> Any:
        from pide.files.model_file import load_bns
        from pide.files.sample_file import write_sample

        require_writable([out, plot], [model, *(data or [])])
        if not data and (block is not None or chosen != {"gaps": "refuse"}):
            raise InputError("--block and the options that choose data need DATA to bootstrap")
        prices = load_bns(model)
        if out and not data:
            source, count = prices or pide.load(model, "model"), 1000 if rows is None else rows
            return write_sample(source, out if speaks() else None, count, world, switch, seed)
        if out or prices or (rows, world, switch) != (None, None, None):
            raise InputError("to write sample data, give --out FILE and no DATA")
        if data:
            own: dict[str, Any] = {} if paths is None else {"paths": paths}
            return pide.bootstrap(
                pide.load(model, "model"), *data, block=block, seed=seed, **own, **chosen
            )
        return pide.simulate(pide.load(model, "model"), paths=paths, seed=seed)

    report(compute, as_json, plot)


@app.command()
def run(
    context: typer.Context,
    model: ModelFile,
    data: Annotated[
        list[Path], _data("A file for each sensor, one for both, or - for standard input.")
    ],
    restart: Annotated[
        bool, typer.Option("--restart", help="Start a new test after each decision.")
    ] = False,
    sensor: Annotated[str | None, option("NAME", "Run this sensor alone (or its number).")] = None,
    state: Annotated[
        Path | None, option("FILE", "On standard input: resume from this file, and save to it.")
    ] = None,
    new_rows: Annotated[
        bool, typer.Option("--new-rows", help="With --state: rows without times are all new.")
    ] = False,
    out: Annotated[Path | None, option("FILE", "Write the tests or alarms here (CSV).")] = None,
    start: o.Start = None,
    end: o.End = None,
    column: o.Column = None,
    skip: o.Skip = None,
    gaps: o.GapRule = o.Gaps.REFUSE,
    date_format: o.DateFormat = None,
    decimal: o.Decimal = None,
    sheet: o.Sheet = None,
    time: o.Time = None,
    by: o.By = None,
    missing: o.Missing = None,
    encoding: o.Encoding = None,
    order: o.RowOrder = None,
    as_json: Json = False,
    plot: Plot = None,
    page: Page = None,
) -> None:
    """Run the rule on data, designing it first if the model has no bounds or thresholds."""
    chosen = o.data_options(context)
    with short_errors():
        require_writable([out, state, plot, page], [model, *data])
        if new_rows and not state:
            raise InputError("--new-rows needs --state")
        if Path("-") in data:
            from pide.cli.live import watch

            if len(data) > 1:
                raise InputError("standard input must hold the columns of every sensor")
            if plot or page or out:
                raise InputError("a stream keeps no history for --plot, --report or --out")
            watch(pide.load(model, "model"), restart, sensor, state, as_json, new_rows, **chosen)
            return
        if state:
            raise InputError("--state needs standard input, as in: pide run MODEL - < DATA")

    def compute() -> Any:
        result = pide.run(
            pide.load(model, "model"), *data, restart=restart, sensor=sensor, **chosen
        )
        if out and speaks():
            from pide.files.table_writer import write_table

            records = result.alarms if result.model.is_chart else result.decisions
            write_table(records.to_frame(), out)
        return result

    report(compute, as_json, plot, page)
