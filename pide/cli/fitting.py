"""The commands that learn from a calm period: watch and fit."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import pide
from pide.cli import options as o
from pide.cli.options import option
from pide.cli.output import Json, Page, Plot, report, require_writable, speaks

app = typer.Typer()
_change = partial(option, panel="The change (repeat an option to give one for each series)")

Data = Annotated[
    list[Path], typer.Argument(metavar="DATA...", help="A file for each series, or one for all.")
]
Out = Annotated[Path | None, option("MODEL", "Write the model file here.")]
FalseAlarmTime = Annotated[
    float | None, option("ROWS", "The least mean time between false alarms.", default="1000")
]
Observe = Annotated[
    list[str] | None,
    option("KIND", "increment, difference, log-return or percent-log-return.", default="as seen"),
]
Memory = Annotated[
    str, option("auto|none", "Take out autocorrelation and moving volatility, or fit as it is.")
]
Law = Annotated[
    str | None,
    _change(
        "LAW",
        "exponential, inverse-gaussian, tempered-stable, fixed, normal, logarithmic or none.",
        "--law",
        default="exponential, or that of a count",
    ),
]
Sign = Annotated[
    list[int] | None,
    _change("S", "1 for upward jumps, -1 for downward.", default="-1 for prices, or the better"),
]
Tilt = Annotated[
    list[float] | None,
    _change("A", "h1 multiplies the jump measure by 1 + A|x|.", default="2 / the data's spread"),
]
Drift = Annotated[list[float] | None, _change("B", "h1 has this drift, or this mean count.")]
ChangedFrom = Annotated[str | None, _change("TIME", "Fit h1 on a period from this time.")]
ChangedTo = Annotated[str | None, _change("TIME", "Fit h1 on a period to this time.")]


def _options(context: typer.Context) -> dict[str, Any]:
    """Those that both commands hand on."""
    given = context.params
    own = {key: given[key] for key in ("law", "sign", "tilt", "h1_drift", "false_alarm_time")}
    own |= {"h1_start": given["h1_from"], "h1_end": given["h1_to"], "rule": given["rule"]}
    own |= {"observe": [kind.lower() for kind in given["observe"] or ()]}
    return own | {"memory": given["memory"].lower()} | o.data_options(context)


@app.command()
def watch(
    context: typer.Context,
    data: Data,
    calm_to: Annotated[str, option("TIME", "The last time of the calm period.")],
    calm_from: Annotated[str | None, option("TIME", "Its first.", default="the first row")] = None,
    false_alarm_time: FalseAlarmTime = None,
    out: Out = None,
    rule: Annotated[str, option("NAME", "cusum or shiryaev-roberts.")] = "cusum",
    observe: Observe = None,
    memory: Memory = "auto",
    law: Law = None,
    sign: Sign = None,
    tilt: Tilt = None,
    h1_drift: Drift = None,
    h1_from: ChangedFrom = None,
    h1_to: ChangedTo = None,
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
    """Learn from a calm period, and raise an alarm wherever the data change after it."""

    def compute() -> Any:
        require_writable([out, plot, page], data)
        result = pide.watch(*data, calm_to=calm_to, calm_from=calm_from, **_options(context))
        if out and speaks():
            # With no thresholds in it, the file follows an edit of its false_alarm_time.
            period = f"The calm period is from {result.calm.first} to {result.calm.last}."
            pide.save(result.unsettled, out, [period, *result.notes])
        return result

    report(compute, as_json, plot, page)


@app.command()
def fit(
    context: typer.Context,
    data: Data,
    out: Out = None,
    rule: Annotated[
        str | None, option("NAME", "The model's rule, such as cusum.", default="rectangle")
    ] = None,
    targets: Annotated[
        float | None, option("P", "The largest error allowed in each world.", default="0.05")
    ] = None,
    false_alarm_time: FalseAlarmTime = None,
    observe: Observe = None,
    memory: Memory = "auto",
    compare: Annotated[bool, typer.Option(help="Fit the other laws too.")] = True,
    law: Law = None,
    sign: Sign = None,
    tilt: Tilt = None,
    h1_drift: Drift = None,
    h1_from: ChangedFrom = None,
    h1_to: ChangedTo = None,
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
    """Fit a model to a calm period of data, by maximum likelihood."""

    def compute() -> Any:
        require_writable([out, plot], data)
        result = pide.fit(*data, targets=targets, compare=compare, **_options(context))
        if out and speaks():
            period = f"Hypothesis 0 is fitted from {result.start} to {result.end}."
            pide.save(result.model, out, [period, *result.notes])
        return result

    report(compute, as_json, plot)
