"""One self-contained page of HTML about an evaluation, a design or a run."""

import base64
import io
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from pide import __version__
from pide.errors import InputError
from pide.levy import JumpLaw, LevyProcess
from pide.levy.law import Tilted
from pide.sequential.alarms.run import ChartRun
from pide.sequential.evaluate import Evaluation
from pide.sequential.joint.result import JointDesign, look_rows
from pide.sequential.rule_table import rule_of
from pide.sequential.run import History, Run
from pide.sequential.times import label
from pide.writing import write_text

MAX_TESTS = 2000
MOST_NAMES = 3


def report(result: Any, path: str | Path | None = None) -> str:
    """One page of HTML about what `evaluate`, `design` or `run` returned, saved to any ``path``.

    It holds its own pictures, loads nothing and runs no script.
    """
    if isinstance(result, Evaluation | JointDesign | Run):
        template, context = "report.html", _of_test(result)
    elif isinstance(result, ChartRun) or hasattr(result, "steady_delay"):
        template, context = "charts.html", _of_charts(result)
    else:
        raise InputError("a report is of what evaluate, design or run returns")
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pide.plots", "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"figure": lambda value: f"{value:.4g}", "process": _process}
    names = context["model"].names
    subject = " and ".join(names) if len(names) <= MOST_NAMES else f"{len(names):,} sensors"
    page = environment.get_template(template).render(context, subject=subject, version=__version__)
    if path is not None:
        write_text(path, page)
    return page


def _of_charts(result: Any) -> dict[str, Any]:
    if isinstance(result, ChartRun):
        rule: Any = result.rule
        evaluation = rule.mean_time_between_false_alarms and rule.evaluation
        own = {"run": result, "evaluation": evaluation, "picture": _embedded(result.plot())}
    else:
        rule = rule_of(replace(result.model, thresholds=result.thresholds))
        own = {"evaluation": result}
    return own | {"model": rule.settled, "title": rule.title, "most": MAX_TESTS}


def _of_test(result: Evaluation | JointDesign | Run) -> dict[str, Any]:
    run = result if isinstance(result, Run) else None
    evaluation = result.rule.evaluation if isinstance(result, Run) else result
    context: dict[str, Any] = {
        "model": evaluation.model,
        "evaluation": evaluation,
        "map": _embedded(evaluation.plot()),
        "run": run,
    }
    if isinstance(evaluation, JointDesign) and evaluation.looks:
        context["looks"] = look_rows(evaluation.looks)
    if run:
        context |= {"first": label(run.observations.times[0]), "picture": _embedded(run.plot())}
    if isinstance(run, History):
        context |= {"restart": True, "tests": run.decisions[-MAX_TESTS:]}
    return context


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
