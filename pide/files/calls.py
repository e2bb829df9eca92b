"""The library's calls on data, each of which takes files, pandas objects or arrays."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING, Any

from pide.errors import InputError
from pide.files.table.binding import Wanted
from pide.files.table.sources import is_long_file, read_all
from pide.files.table.spelling import Names, Order, Spelling, as_texts
from pide.sequential.alarms.run import run_charts
from pide.sequential.model import Model
from pide.sequential.monitoring.ready import require_runnable, rule_to_run, sensor_index
from pide.sequential.monitoring.runner import Runner
from pide.sequential.observations import Gaps, Rows
from pide.sequential.run import run as run_series

if TYPE_CHECKING:
    from pide.sequential.monitoring.bootstrap import Bootstrap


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


def wanted_by(model: Model, column: Names, sensor: int | str | None = None) -> Wanted:
    """What the model's sensors read, or that one ``sensor``."""
    names = [own.name for own in model.sensors]
    if sensor is None:
        return Wanted(names, as_texts(column))
    alone = names.pop(sensor_index(model, sensor))
    return Wanted([alone], as_texts(column), names)
