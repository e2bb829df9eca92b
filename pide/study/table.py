"""A study's results as a table: in Python, as CSV, as LaTeX and as a plot."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from pide.errors import require_known
from pide.files.table_writer import write_csv
from pide.spreadsheet import inert
from pide.study import ownership, store
from pide.study.store import MISSING, Outcome, Plan
from pide.writing import replacing, write_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

type Results = pd.DataFrame | str | Path


def collect(out: str | Path) -> pd.DataFrame:
    """Gather a folder's stored cases into its results.csv. One not yet run has status "missing"."""
    return saved(Plan.read(Path(out)), store.outcomes(Path(out)), Path(out))


def gathered(results: Results) -> pd.DataFrame:
    if isinstance(results, pd.DataFrame):
        return results
    return saved(Plan.read(Path(results)), store.outcomes(Path(results)), None)


def saved(plan: Plan, outcomes: Mapping[str, Outcome], folder: Path | None) -> pd.DataFrame:
    found = [outcomes.get(key, Outcome(MISSING, {}, 0)) for key, _ in plan.cases]
    swept = pd.DataFrame([values for _, values in plan.cases], columns=plan.columns)
    swept["status"] = [outcome.status for outcome in found]
    results = pd.DataFrame([outcome.row for outcome in found])
    results = results.rename(columns={name: f"result_{name}" for name in swept})
    frame = pd.concat([swept, results], axis=1)
    frame.attrs["plot"] = plan.plot
    if folder:
        texts = {
            name: frame[name].map(_cell) for name in frame.select_dtypes(exclude=["number", "bool"])
        }
        ownership.require_own_table(folder)
        with replacing(folder / ownership.TABLE) as draft:
            write_csv(frame.assign(**texts), draft)
            ownership.note_table(folder, draft)
    return frame


def latex(
    results: Results, path: str | Path | None = None, columns: Sequence[str] = (), digits: int = 4
) -> str:
    """The table, or its swept keys and some ``columns``, for LaTeX with booktabs.

    ``results`` is a study's folder, or the table that `run` gave. It is saved to any ``path``.
    """
    frame = gathered(results)
    require_known(columns, list(frame), "column")
    if columns:
        frame = frame[
            list(dict.fromkeys([*frame.columns[: frame.columns.get_loc("status")], *columns]))
        ]
    cells = frame.map(
        lambda x: f"{x:.{digits}g}" if isinstance(x, float) else str(x), na_action="ignore"
    )
    style = (
        cells.style.hide().format(escape="latex", na_rep="").format_index(escape="latex", axis=1)
    )
    # After a line break, LaTeX would read a leading [ or * as an argument.
    text = (
        style.to_latex(hrules=True, column_format="r" * frame.shape[1])
        .replace("\n[", "\n{}[")
        .replace("\n*", "\n{}*")
    )
    if path:
        write_text(path, text)
    return text


def plot(results: Results, path: str | Path | None = None, **choices: Any) -> "Figure":
    """Draw the columns ``y`` against ``x``, with a line for each value of the keys ``by``.

    Or, given a column ``z``, draw it as a heat map over ``x`` and ``y``. With ``change``, a line
    shows the relative change from its last row. With no choice, the study's [plot] table holds.
    """
    from pide.plots.studies import plot_study

    frame = gathered(results)
    chosen = {key: value for key, value in choices.items() if value} or frame.attrs.get("plot", {})
    return plot_study(frame, path, **chosen)


def _cell(value: Any) -> str | None:
    if isinstance(value, str):
        return inert(value)
    return None if value is None or value != value else json.dumps(value, default=repr)
