"""Learn what is calm, design the charts, and run them on the rows that follow."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from pide.errors import InputError
from pide.numerics import Array
from pide.results import Result, table
from pide.sequential import filtering
from pide.sequential import times as timing
from pide.sequential.alarms.run import ChartRun, run_charts
from pide.sequential.fitting import changes
from pide.sequential.fitting.models import calm_series, open_model
from pide.sequential.fitting.prepared import Prepared, Recognised
from pide.sequential.fitting.request import Request
from pide.sequential.model import Model
from pide.sequential.monitoring.ready import rule_to_run
from pide.sequential.observations import Rows
from pide.sequential.readings import Readings
from pide.sequential.times import Label, label

SHOWN = 10
SURPRISING = 0.01  # the chance of so many alarms in a period that is calm throughout


@dataclass(frozen=True)
class CalmPeriod(Result):
    """The ``rows`` from ``first`` to ``last``, and the ``alarms`` that the charts raise in them."""

    first: Label
    last: Label
    rows: int
    alarms: list[dict[str, Any]]
    expected_alarms: float

    def sentence(self) -> str:
        count = len(self.alarms)
        times = ", ".join(str(alarm["at"]) for alarm in self.alarms[:3]) + ", …" * (count > 3)
        found = f"{count:,} alarm{'s' * (count != 1)}" + f" ({times})" * bool(count)
        return (
            f"The calm period has {self.rows:,} rows, from {self.first} to {self.last}. On it the "
            f"charts raise {found}, where the promise allows {self.expected_alarms:.2g}."
        )


@dataclass(frozen=True, repr=False, kw_only=True)
class Watch(ChartRun):
    """What `watch` found after the ``calm`` period. ``series`` says what each was taken for.

    ``drifting`` names those for which no promise can be kept. ``delay`` has the mean rows to an
    alarm for each change that is watched for, and ``changes`` its size in words. ``unsettled`` is
    the model without its thresholds.
    """

    series: list[Recognised]
    drifting: list[str]
    calm: CalmPeriod
    false_alarm_time: float
    delay: dict[str, float]
    changes: dict[str, str]
    notes: list[str]
    unsettled: Model = field(repr=False, compare=False)

    def summary(self) -> list[str]:
        """The outcome in a few sentences."""
        lines = super().summary()[:-1]
        lines += [own.sentence() for own in self.series[:SHOWN]]
        return [*lines, self.calm.sentence(), self._promise(), *self.notes]

    def __repr__(self) -> str:
        rows = [[key, self.changes.get(key, ""), f"{own:.3g}"] for key, own in self.delay.items()]
        delays = table(["watched for", "size", "delay in rows"], rows[: 2 * SHOWN])
        more = f"\n--json has all {len(rows):,} changes." * (len(rows) > 2 * SHOWN)
        return f"{super().__repr__()}\n\n{delays}{more}"

    def _promise(self) -> str:
        but = ", apart from those of the series that drift" * bool(self.drifting)
        return (
            f"False alarms should come no more than once in {self.false_alarm_time:,.10g} rows on "
            f"average{but}."
        )


def watch(
    names: Sequence[str], data: Sequence[Readings], calm: Rows, end: Any, request: Request
) -> Watch:
    """On series that are in memory. `pide.watch` also reads files."""
    if not request.is_chart:
        raise InputError('watch needs a chart: rule is "cusum" or "shiryaev-roberts"')
    later = replace(calm, start=_first_after(data, calm.end), end=end)
    notes: list[str] = []
    names, data = _varying(names, data, calm, notes)
    series = calm_series(names, data, calm, request)
    notes += [own.recognised.warning() for own in series if own.drift]
    if request.is_open:
        model = open_model(series, request)
    else:
        from pide.sequential.fitting.fit import fit_prepared

        fitted = fit_prepared(series, data, request)
        model = fitted.model
        notes += [note for note in fitted.notes if note not in notes]
    data = [_sound(own, readings, later, notes) for own, readings in zip(series, data, strict=True)]
    rule = rule_to_run(model)
    past = run_charts(rule, data, calm)
    found = run_charts(rule, data, later, _warmed(model, series))
    assert model.false_alarm_time
    rows = max(len(own.raw.z) for own in series)
    expected = rows / model.false_alarm_time
    period = CalmPeriod(
        label(past.times[0]),
        label(past.times[-1]),
        len(past.times),
        past.alarms.records(),
        expected,
    )
    delays = rule.evaluation.steady_delay or rule.evaluation.delay
    return Watch(
        **{own.name: getattr(found, own.name) for own in fields(found)},
        series=[own.recognised for own in series],
        drifting=[own.name for own in series if own.drift],
        calm=period,
        false_alarm_time=model.false_alarm_time,
        delay={_world_name(model, world): own for world, own in delays.items()},
        changes=changes.sizes(model) if request.is_open else {},
        notes=notes + _restless(past, expected),
        unsettled=model,
    )


def _first_after(data: Sequence[Readings], end: Any) -> Label:
    later = [own.times[~timing.between(own.times, None, end, "calm-to")] for own in data]
    if not any(map(len, later)):
        raise InputError(
            f"no row follows the calm period, which ends at {end}; "
            "to make only the model, use pide fit --rule cusum"
        )
    return label(min(times.min() for times in later if len(times)))


def _varying(
    names: Sequence[str], data: Sequence[Readings], calm: Rows, notes: list[str]
) -> tuple[list[str], list[Readings]]:
    """Leave out the series that stand still or count the rows in the calm period, unless all do."""

    def varies(own: Readings) -> bool:
        values = own.values[timing.between(own.times, calm.start, calm.end, "the calm period")]
        moves = np.diff(values[np.isfinite(values)])
        return not np.allclose(moves, moves[:1], rtol=1e-9, atol=0)

    kept = [k for k, own in enumerate(data) if varies(own)] or range(len(data))
    if still := [name for k, name in enumerate(names) if k not in kept]:
        listed = ", ".join(still[:SHOWN]) + ", …" * (len(still) > SHOWN)
        notes.append(f"Not watched, as they have no noise in the calm period: {listed}.")
    return [names[k] for k in kept], [data[k] for k in kept]


def _sound(series: Prepared, readings: Readings, later: Rows, notes: list[str]) -> Readings:
    """A price that is not above 0 has no log-return, and must not end the watch."""
    if not series.observe.endswith("log-return"):
        return readings
    watched = timing.between(readings.times, later.start, later.end, "to")
    bad = np.isfinite(readings.values) & (readings.values <= 0) & watched
    if not bad.any():
        return readings
    first, more = int(bad.argmax()), f", and {bad.sum() - 1:,} more" * bool(bad.sum() > 1)
    notes.append(
        f"{series.name}: left out the price of {readings.values[first]:g} at "
        f"{label(readings.times[first])}{more}, as a log-return needs prices above 0."
    )
    return replace(readings, values=np.where(bad, np.nan, readings.values))


def _warmed(model: Model, series: Sequence[Prepared]) -> Array:
    """The filters' states at the end of the calm period."""
    settings, states = filtering.packed([sensor.memory for sensor in model.sensors])
    for own, setting, state in zip(series, settings, states, strict=True):
        filtering.filtered(setting, state, own.raw.z, own.raw.spans)
    return states


def _world_name(model: Model, world: str) -> str:
    charts = [model.charts[place] for place in model.changed_worlds[world]]
    return " and ".join(f"{model.names[chart.sensor]}: {chart.change}" for chart in charts)


def _restless(past: ChartRun, expected: float) -> list[str]:
    """A note, if the calm period has far more episodes than chance would give."""
    count = len(past.episodes)
    if count <= max(expected, 1):
        return []
    if count * np.log(count / expected) - count + expected < -np.log(SURPRISING):  # Chernoff's
        return []
    [(name, _)] = Counter(alarm.sensor for alarm in past.alarms).most_common(1)
    return [
        f"The calm period was not calm throughout, least of all in {name}, so the promise may "
        "not hold. Choose another with --calm-from and --calm-to."
    ]
