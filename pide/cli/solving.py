"""The commands that solve a model, and the one that compiles ahead of them."""

from enum import StrEnum
from typing import Annotated, Any

import typer

import pide
from pide.cli.options import option
from pide.cli.output import Json, ModelFile, Page, Plot, report, short_errors

app = typer.Typer()


class Solver(StrEnum):
    TENSOR = "tensor"
    MESH = "mesh"


SolverName = Annotated[Solver, typer.Option(help="The mesh solver splits its work under mpiexec.")]
Quantiles = Annotated[
    list[float] | None,
    option("P", "Also give this quantile of the decision time; may be repeated."),
]
Tolerance = Annotated[
    float | None,
    option(
        "T", "Relative tolerance.", default="1e-6, or 1e-4 for rough models and the mesh solver"
    ),
]


def _solving(name: str, summary: str) -> None:
    """Add the command for this call of the library. Both have the same options."""

    @app.command(name, help=summary)
    def command(
        model: ModelFile,
        tolerance: Tolerance = None,
        solver: SolverName = Solver.TENSOR,
        quantile: Quantiles = None,
        as_json: Json = False,
        plot: Plot = None,
        page: Page = None,
    ) -> None:
        def compute() -> Any:
            if solver == Solver.MESH:
                from pide.numerics.ranks import world

                world()  # which fails if the tasks have started apart
            options = {"tolerance": tolerance, "solver": solver.value, "quantiles": quantile or ()}
            return getattr(pide, name)(pide.load(model, "model"), **options)

        report(compute, as_json, plot, page)


_solving("evaluate", "Compute the errors and times of a test, or the run lengths of a chart.")
_solving("design", "Find the fastest rule that meets the model's targets or false_alarm_time.")


@app.command("compile")
def compile_ahead(solver: SolverName = Solver.TENSOR) -> None:
    """Compile a solver's forms and loops now, before many tasks start at once."""
    from pide.study.warm import compile_solver

    with short_errors():
        compile_solver(solver.value)
