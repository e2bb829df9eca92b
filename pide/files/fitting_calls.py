"""The library's calls that learn from a calm period, of files, pandas objects or arrays."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pide.errors import InputError
from pide.files.table.binding import Wanted
from pide.files.table.sources import read_all, series_names
from pide.files.table.spelling import Names, Order, Spelling, as_texts
from pide.levy import JumpLaw
from pide.sequential.fitting.request import Each, Remembering, Request
from pide.sequential.model import MAX_SENSORS
from pide.sequential.observations import Gaps, Rows
from pide.sequential.readings import Readings
from pide.sequential.sensor import Observation

if TYPE_CHECKING:
    from pide.sequential.fitting.fit import Fit
    from pide.sequential.watch import Watch

MOST_IN_A_TEST = 2


def fit(
    *data: Any,
    law: str | type[JumpLaw] | None = None,
    sign: Each[int] = None,
    observe: Each[Observation] = None,
    start: Any = None,
    end: Any = None,
    column: Names = (),
    skip: Sequence[Any] = (),
    gaps: Gaps = "refuse",
    tilt: Each[float] = None,
    h1_drift: Each[float] = None,
    h1_start: Any = None,
    h1_end: Any = None,
    rule: str | None = None,
    targets: float | Mapping[str, float] | None = None,
    false_alarm_time: float | None = None,
    memory: Remembering = "auto",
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

    Autocorrelation and moving volatility are taken out first, and designs allow for the calm
    period's length, unless ``memory`` is "none". Without ``observe``, prices are known by their
    course; without a ``law``, counts are fitted as counts. ``compare`` also fits the other laws.

    Hypothesis 1 has a ``tilt`` or ``h1_drift``, or is fitted from ``h1_start`` to ``h1_end``.
    ``sign``, ``observe``, ``tilt`` and ``h1_drift`` may be lists, with one for each series. The
    model gets the ``rule``, with ``targets`` (0.05) or a ``false_alarm_time`` (1,000 rows).
    """
    from pide.sequential.fitting.fit import fit

    rows = Rows(start, end, skip, gaps)
    request = Request(
        law=law,
        sign=sign,
        observe=observe,
        tilt=tilt,
        h1_drift=h1_drift,
        h1_rows=_period(h1_start, h1_end, skip, gaps),
        rule=rule,
        targets=targets,
        false_alarm_time=false_alarm_time,
        memory=memory,
        compare=compare,
    )
    spelling = Spelling(date_format, decimal, sheet, time, by, missing, encoding, order)
    series = _read(data, column, spelling, request)
    return fit(series_names(series), series, rows, request)


def watch(
    *data: Any,
    calm_to: Any,
    calm_from: Any = None,
    false_alarm_time: float | None = None,
    end: Any = None,
    rule: str = "cusum",
    law: str | type[JumpLaw] | None = None,
    sign: Each[int] = None,
    observe: Each[Observation] = None,
    tilt: Each[float] = None,
    h1_drift: Each[float] = None,
    h1_start: Any = None,
    h1_end: Any = None,
    memory: Remembering = "auto",
    column: Names = (),
    skip: Sequence[Any] = (),
    gaps: Gaps = "refuse",
    date_format: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    time: Names = (),
    by: Names = (),
    missing: str | float | Sequence[str | float] = (),
    encoding: str | None = None,
    order: Order = "time",
) -> "Watch":
    """Learn from the rows up to ``calm_to``, and raise alarms in those that follow, up to ``end``.

    False alarms come no more than once in ``false_alarm_time`` rows (1,000) on average, of all
    series together. Each series is watched for a rise, a fall, more spread and more jumps, unless
    the keywords of `fit` state a change. The data are given and chosen as for `run`.
    """
    from pide.sequential.watch import watch

    if calm_to is None:
        raise InputError("watch needs calm_to, the last time of the calm period")
    calm = Rows(calm_from, calm_to, skip, gaps)
    request = Request(
        law=law,
        sign=sign,
        observe=observe,
        tilt=tilt,
        h1_drift=h1_drift,
        h1_rows=_period(h1_start, h1_end, skip, gaps),
        rule=rule,
        false_alarm_time=false_alarm_time,
        memory=memory,
    )
    spelling = Spelling(date_format, decimal, sheet, time, by, missing, encoding, order)
    series = _read(data, column, spelling, request)
    return watch(series_names(series), series, calm, end, request)


def _period(start: Any, end: Any, skip: Sequence[Any], gaps: Gaps) -> Rows | None:
    return None if start is None and end is None else Rows(start, end, skip, gaps)


def _read(
    data: Sequence[Any], column: Names, spelling: Spelling, request: Request
) -> list[Readings]:
    most = MAX_SENSORS if request.is_chart else MOST_IN_A_TEST
    series = read_all(data, Wanted(columns=as_texts(column), most=most), spelling)
    if len(series) <= most:
        return series
    if request.is_chart:
        raise InputError(f"{len(series):,} series are past the limit of {most:,}")
    raise InputError(f"a test takes one or two series, not {len(series)}; more need --rule cusum")
