"""The library's calls on data, each of which takes files, pandas objects or arrays."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING, Any

from pide.errors import InputError
from pide.files.table.binding import Wanted
from pide.files.table.sources import is_long_file, read_all, series_names
from pide.files.table.spelling import Names, Order, Spelling, as_texts
from pide.levy import JumpLaw
from pide.sequential.alarms.run import run_charts
from pide.sequential.model import Model
from pide.sequential.monitoring.ready import require_runnable, rule_to_run, sensor_index
from pide.sequential.monitoring.runner import Runner
from pide.sequential.observations import Gaps, Rows
from pide.sequential.run import run as run_series
from pide.sequential.sensor import Observation

if TYPE_CHECKING:
    from pide.sequential.fitting.fit import Fit
    from pide.sequential.monitoring.bootstrap import Bootstrap

MOST_SENSORS = 2


def run(
    model: Model,
    *data: Any,
    start: Any = None,
    end: Any = None,
    column: Names = (),
    skip: Sequence[Any] = (),
    gaps: Gaps = "refuse",
    restart: bool = False,
    sensor: int | str | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    time: Names = (),
    by: Names = (),
    missing: str | float | Sequence[str | float] = (),
    encoding: str | None = None,
    order: Order = "time",
) -> Any:
    """Run the test on files, pandas objects or arrays: one for each sensor, or one for both.

    It uses the increments that end from ``start`` to ``end``, after dropping the rows at the
    times in ``skip``. ``column`` is the name or number of the column to read, or one for each
    sensor. The keywords from ``date_format`` on settle what a table leaves in doubt. With
    ``restart`` a new test follows each decision. One ``sensor`` may run alone, on its own data.
    A model with no ``bounds`` is designed first. A long gap in time is an error, unless ``gaps``
    is "join". The result is a `Run`, or with ``restart`` a `History`.

    Under a chart it is a `ChartRun`. Charts always start again after an alarm, each sensor keeps
    its own clock, and an increment across a long gap is left out unless ``gaps`` is "join".
    """
    require_runnable(model)
    rows = Rows(start, end, skip, gaps)
    spelling = Spelling(date_format, decimal, sheet, time, by, missing, encoding, order)
    read = partial(read_all, data, wanted_by(model, column, sensor), spelling)
    if model.is_chart:
        series = read()
        return run_charts(rule_to_run(model, sensor), series, rows)
    if not any(map(is_long_file, data)):  # a fault in the data is then told before any design
        series = read()
        return run_series(Runner(rule_to_run(model, sensor)), series, rows, restart)
    with ThreadPoolExecutor(1) as pool:
        reading, runner = pool.submit(read), Runner(rule_to_run(model, sensor))
        runner.prepare(solve=restart)
        return run_series(runner, reading.result(), rows, restart)


def bootstrap(
    model: Model,
    *data: Any,
    start: Any = None,
    end: Any = None,
    column: Names = (),
    skip: Sequence[Any] = (),
    gaps: Gaps = "refuse",
    block: int | None = None,
    paths: int = 100_000,
    seed: int = 0,
    date_format: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    time: Names = (),
    by: Names = (),
    missing: str | float | Sequence[str | float] = (),
    encoding: str | None = None,
    order: Order = "time",
) -> "Bootstrap":
    """The test's error and time on calm data, which are given and chosen as for `run`.

    Each of the ``paths`` is made of stretches of the data, with a mean length of ``block`` rows:
    by default the square root of their number.
    """
    from pide.sequential.monitoring.bootstrap import bootstrap

    require_runnable(model)
    if model.is_chart:
        raise InputError("the bootstrap is of a test; run counts a chart's alarms on calm data")
    rows = Rows(start, end, skip, gaps)
    spelling = Spelling(date_format, decimal, sheet, time, by, missing, encoding, order)
    series = read_all(data, wanted_by(model, column), spelling)
    return bootstrap(Runner(rule_to_run(model)), series, rows, block, paths, seed)


def fit(
    *data: Any,
    law: str | type[JumpLaw] = "exponential",
    sign: int | None = None,
    observe: Observation = "increment",
    start: Any = None,
    end: Any = None,
    column: Names = (),
    skip: Sequence[Any] = (),
    gaps: Gaps = "refuse",
    tilt: float | None = None,
    h1_drift: float | None = None,
    h1_start: Any = None,
    h1_end: Any = None,
    targets: float | Mapping[str, float] = 0.05,
    compare: bool = True,
    date_format: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    time: Names = (),
    by: Names = (),
    missing: str | float | Sequence[str | float] = (),
    encoding: str | None = None,
    order: Order = "time",
) -> "Fit":
    """Fit drift, noise and jumps of one ``law`` to calm data, given and chosen as for `run`.

    Hypothesis 1 has a ``tilt`` (1 by default) or ``h1_drift``, or is fitted from ``h1_start`` to
    ``h1_end``. With no ``sign`` the jumps go the way that fits better. ``compare`` also fits the
    other laws. ``observe`` is "increment", "difference", "log-return" or "percent-log-return",
    and ``targets`` go into the fitted model.
    """
    from pide.sequential.fitting.fit import Request, fit

    rows, second = Rows(start, end, skip, gaps), Rows(h1_start, h1_end, skip, gaps)
    request = Request(
        law=law,
        sign=sign,
        observe=observe,
        tilt=tilt,
        h1_drift=h1_drift,
        h1_rows=None if h1_start is None and h1_end is None else second,
        targets=targets,
        compare=compare,
    )
    spelling = Spelling(date_format, decimal, sheet, time, by, missing, encoding, order)
    series = read_all(data, Wanted(columns=as_texts(column), most=MOST_SENSORS), spelling)
    if len(series) > MOST_SENSORS:
        raise InputError(f"pide takes one or two series, not {len(series)}")
    return fit(series_names(series), series, rows, request)


def wanted_by(model: Model, column: Names, sensor: int | str | None = None) -> Wanted:
    """What the model's sensors read, or that one ``sensor``."""
    names = [own.name for own in model.sensors]
    if sensor is None:
        return Wanted(names, as_texts(column))
    alone = names.pop(sensor_index(model, sensor))
    return Wanted([alone], as_texts(column), names)
