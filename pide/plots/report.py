"""One self-contained page of HTML about an evaluation, a design or a run."""

import base64
import io
from dataclasses import fields
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from pide import __version__
from pide.errors import InputError
from pide.levy import JumpLaw, LevyProcess
from pide.levy.law import Tilted
from pide.sequential.evaluate import Evaluation
from pide.sequential.run import History, Run
from pide.sequential.times import label
from pide.writing import write_text

MAX_TESTS = 2000


def report(result: Evaluation | Run, path: str | Path | None = None) -> str:
    """One page of HTML about what `evaluate`, `design` or `run` returned, saved to any ``path``.

    It holds its own pictures, loads nothing and runs no script.
    """
    if not isinstance(result, Evaluation | Run):
        raise InputError("a report is of what evaluate, design or run returns")
    run = result if isinstance(result, Run) else None
    evaluation = result.rule.evaluation if isinstance(result, Run) else result
    context: dict[str, Any] = {
        "model": evaluation.model,
        "evaluation": evaluation,
        "map": _embedded(evaluation.plot()),
        "run": run,
        "version": __version__,
    }
    if run:
        context |= {"first": label(run.observations.times[0]), "picture": _embedded(run.plot())}
    if isinstance(run, History):
        context |= {"restart": True, "tests": run.decisions[-MAX_TESTS:]}
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pide.plots", "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"figure": lambda value: f"{value:.4g}", "process": _process}
    page = environment.get_template("report.html").render(context)
    if path is not None:
        write_text(path, page)
    return page


def _embedded(figure: Figure) -> str:
    figure.savefig(image := io.BytesIO(), format="png", dpi=130)
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()


def _process(process: LevyProcess) -> list[str]:
    """Its drift, its noise and its jumps, in words."""
    drift = f"{process.meaning.replace('_', ' ')} {process.drift:.4g}"
    jumps = " plus ".join(map(_law, process.jumps.components))
    return [drift, f"{process.sigma:.4g}", jumps or "none"]


def _law(law: JumpLaw) -> str:
    if isinstance(law, Tilted):
        return f"{_law(law.base)}, tilted by {law.tilt:.4g}"
    if not hasattr(law, "name"):
        return "a density of the user's own"
    values = {f.name: getattr(law, f.name) for f in fields(law) if f.init}  # type: ignore[arg-type]
    side = {1: "upward ", -1: "downward ", None: ""}[values.pop("sign", None)]
    return f"{side}{law.name} ({', '.join(f'{key} {x:.4g}' for key, x in values.items())})"
