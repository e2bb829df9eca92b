"""The commands for parameter studies."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import pide
from pide.cli.options import option
from pide.cli.output import Json, report, short_errors, speaks
from pide.terminal import visible

app = typer.Typer(help="Run a sweep: here, under mpiexec, or on Slurm.", no_args_is_help=True)

StudyFile = Annotated[Path, typer.Argument(metavar="STUDY", help="A study file (TOML).")]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The study's folder.")]
Out = Annotated[Path, option("DIR", "Where the cases and results.csv go.")]


def _summarise(compute: Callable[[], Any], folder: Path, as_json: bool) -> None:
    """Exit with 1 unless every case is ok."""
    from pide.study.summary import Progress

    with short_errors():
        summary = Progress.of(compute()["status"])
    report(lambda: summary, as_json, None)
    if speaks() and not as_json:
        print("\nThe table is in", visible(folder / "results.csv"))
    if summary.failed or summary.missing:
        raise typer.Exit(1)


@app.command()
def run(
    study: StudyFile,
    out: Out,
    workers: Annotated[int | None, option("N", "Local processes; by default one a core.")] = None,
    as_json: Json = False,
) -> None:
    """Run the cases that are not yet done, on the local cores or on all MPI ranks."""
    _summarise(lambda: pide.study.run(study, out, workers=workers), out, as_json)


@app.command()
def submit(
    study: StudyFile,
    out: Out,
    tasks: Annotated[
        int | None, option("N", "The most tasks in the array; by default 100.")
    ] = None,
    throttle: Annotated[int | None, option("N", "The most tasks that run at once.")] = None,
    cpus: Annotated[int | None, option("N", "Worker processes in each task.")] = None,
    ranks: Annotated[int | None, option("N", "MPI ranks in each task.")] = None,
    partition: Annotated[str | None, option("NAME", "The Slurm partition.")] = None,
    account: Annotated[str | None, option("NAME", "The Slurm account.")] = None,
    time: Annotated[str | None, option("LIMIT", "A task's time limit, as in 2:00:00.")] = None,
    setup: Annotated[
        list[str] | None, option("LINE", "A shell line to run first; may be repeated.")
    ] = None,
    launcher: Annotated[str | None, option("COMMAND", "What starts a task's ranks.")] = None,
    options: Annotated[
        list[str] | None, option("FLAG", "One more for sbatch; may be repeated.", "--option")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the commands.")] = False,
    as_json: Json = False,
) -> None:
    """Send the cases that are not yet done to Slurm, with a job that gathers them."""
    site: dict[str, Any] = {
        "tasks": tasks,
        "throttle": throttle,
        "cpus": cpus,
        "ranks": ranks,
        "partition": partition,
        "account": account,
    }
    site |= {"time": time, "setup": setup, "launcher": launcher, "options": options}
    report(lambda: pide.study.submit(study, out, dry_run=dry_run, **site), as_json, None)


@app.command()
def status(folder: Folder, as_json: Json = False) -> None:
    """Count the finished, failed and missing cases, and the tasks in Slurm's queue."""
    report(lambda: pide.study.status(folder), as_json, None)


@app.command()
def collect(folder: Folder, as_json: Json = False) -> None:
    """Write results.csv from the cases stored so far."""
    _summarise(lambda: pide.study.collect(folder), folder, as_json)


@app.command()
def plot(
    folder: Folder,
    out: Annotated[Path, option("FILE", "The plot (.png, .pdf or .svg).")],
    x: Annotated[
        str | None, option("COLUMN", "Along the x axis; by default the last swept key.", "--x")
    ] = None,
    y: Annotated[
        list[str] | None, option("COLUMN", "Along the y axis; may be repeated.", "--y")
    ] = None,
    by: Annotated[list[str] | None, option("KEY", "One line for each of its values.")] = None,
    z: Annotated[str | None, option("COLUMN", "Draw this as a heat map.", "--z")] = None,
    change: Annotated[
        bool, typer.Option("--change", help="Draw the relative change from the last row.")
    ] = False,
) -> None:
    """Draw the results as lines or as a heat map."""
    with short_errors():
        pide.study.plot(folder, out, x=x, y=y, by=by, z=z, change=change)


@app.command()
def latex(
    folder: Folder,
    column: Annotated[list[str] | None, option("NAME", "Keep only these; may be repeated.")] = None,
    digits: Annotated[int, typer.Option(min=1, max=17, help="Significant digits.")] = 4,
) -> None:
    """Print the table for LaTeX."""
    with short_errors():
        text = pide.study.latex(folder, columns=column or (), digits=digits)
    print(visible(text, layout=True), end="")


@app.command(hidden=True)
def part(source: Path, out: Path, number: int, count: int) -> None:
    """One task of a job array."""
    from pide.study.slurm import run_part

    with short_errors():
        run_part(source, out, number, count)
