"""From calm series to a model that is ready to design, with the fit of each one's law."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pide.errors import InputError, about
from pide.levy import Fixed, Logarithmic
from pide.numerics.threads import one_thread
from pide.results import Result
from pide.sequential.clock import MISSING_ROWS
from pide.sequential.fitting import stated
from pide.sequential.fitting.correlation import noise_correlation
from pide.sequential.fitting.models import calm_series, fewest_rows, open_model
from pide.sequential.fitting.prepared import Prepared, Recognised
from pide.sequential.fitting.request import Request
from pide.sequential.fitting.sample import Sample
from pide.sequential.fitting.series import SeriesFit, fit_count_series, fit_series
from pide.sequential.model import Model
from pide.sequential.observations import Observations, Rows, observe
from pide.sequential.readings import Read, Readings
from pide.sequential.sensor import Hypothesis
from pide.sequential.times import Label, label

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class Fit(Result):
    """What `fit` found: ``sensors`` for the calm period, and ``h1`` for a second one, if any.

    ``series`` says what each was taken for. Where one has memory, the fit is of its residuals.
    ``correlation`` is that of the Brownian noises. ``model`` is ready for `pide.design`.
    """

    series: list[Recognised]
    sensors: list[SeriesFit]
    h1: list[SeriesFit] | None
    correlation: float | None
    standard_error: dict[str, float]
    start: Label
    end: Label
    dropped_rows: int
    missing_rows: int
    read: Read
    notes: list[str]
    model: Model = field(repr=False)
    times: list[pd.Index] = field(repr=False, compare=False)

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw each law beside its data, and save the figure if given a ``path``."""
        from pide.plots.fit import plot_fit

        return plot_fit(self, path)

    def __repr__(self) -> str:
        lines = [f"Hypothesis 0 is fitted from {self.start} to {self.end}."]
        if self.correlation is not None:
            error = self.standard_error["correlation"]
            lines.append(f"Correlation of the noises: {self.correlation:.4f} ± {error:.2g}")
        lines += [own.sentence() for own in self.series]
        lines += self.read.summary()
        if self.missing_rows:
            lines.append(f"{MISSING_ROWS}: {self.missing_rows}")
        fits = map(repr, self.sensors + (self.h1 or []))
        return "\n\n".join([*fits, "\n".join(lines), "\n".join(self.notes)]).rstrip()


def fit(names: Sequence[str], data: Sequence[Readings], rows: Rows, request: Request) -> Fit:
    """Fit series that are in memory. `pide.fit` also reads files."""
    return fit_prepared(calm_series(names, data, rows, request), data, request)


def fit_prepared(series: Sequence[Prepared], data: Sequence[Readings], request: Request) -> Fit:
    periods, is_joined = [own.seen for own in series], series[-1].place > 0
    with one_thread():
        samples, times = _samples(series, periods)
        signs = _signs(series, samples, request)
        calm = _fits(series, samples, signs, request, "")
        other = None
        if request.h1_rows:
            later, _ = _samples(series, _h1_periods(series, data, request))
            other = _fits(series, later, signs, replace(request, compare=False), " under h1")
        rho, error = None, 0.0
        if is_joined and not any(own.count_law for own in calm):
            rho, error = noise_correlation([own.estimate for own in calm])
    notes = [own.recognised.warning() for own in series if own.drift]
    notes += [f"{own.name}: {note}." for own in calm + (other or []) for note in own.notes]
    if error == float("inf"):
        notes.append("The data do not settle the correlation: it is on its limit, or left open.")
    if request.is_open:
        model = open_model(series, request)
    else:
        changes = _changes(series, calm, other, signs, request, notes)
        sensors = list(map(stated.sensor_of, series, calm, changes))
        model = request.model(sensors, correlation=rho or 0.0)
    if request.memory == "none" and any(min(own.checks.values()) < 1e-3 for own in calm):
        notes.append(
            "The model's error rates may not hold on such data. "
            "Measure them with: pide simulate MODEL DATA --from ... --to ..."
        )
    periods = periods[:1] if is_joined else periods
    return Fit(
        series=[own.recognised for own in series],
        sensors=calm,
        h1=other,
        correlation=rho,
        standard_error={} if rho is None else {"correlation": error},
        start=label(min(own.times[0] for own in periods)),
        end=label(max(own.times[-1] for own in periods)),
        dropped_rows=max(len(own.dropped) for own in periods),
        missing_rows=max(own.missing for own in periods),
        read=_read(series) if not is_joined else periods[0].read(model.names),
        notes=notes,
        model=model,
        times=times,
    )


def _read(series: Sequence[Prepared]) -> Read:
    """The account of the longest series, with the source of each."""
    reads = [own.seen.read([own.name]) for own in series]
    longest = max(reads, key=lambda read: read.rows_used)
    return replace(longest, sensors=[read.sensors[0] for read in reads])


def _samples(
    series: Sequence[Prepared], periods: Sequence[Observations]
) -> tuple[list[Sample], list[pd.Index]]:
    """The residuals in these periods, and their times. Joined series keep the same rows."""
    known = [~np.isnan(own.residuals(seen)) for own, seen in zip(series, periods, strict=True)]
    if series[-1].place:
        known = [np.logical_and(*known)] * 2
    samples = list(map(Prepared.sample, series, periods, known))
    return samples, [seen.times[rows] for seen, rows in zip(periods, known, strict=True)]


def _h1_periods(
    series: Sequence[Prepared], data: Sequence[Readings], request: Request
) -> list[Observations]:
    assert request.h1_rows
    rows = replace(request.h1_rows, gaps="join") if request.is_chart else request.h1_rows
    groups = [range(2)] if series[-1].place else [[k] for k in range(len(series))]
    periods = []
    for group in groups:
        seen = observe([series[k].observe for k in group], [data[k] for k in group], rows)
        seen.require_sound([series[k].name for k in group])
        periods += [seen] * len(group)
    for own, seen in zip(series, periods, strict=True):
        depth = max(own.memory.lags, default=1) if own.memory else 0
        later = replace(own, name=f"{own.name} under h1", seen=seen)
        later.require_fit(depth + fewest_rows(request))
    return periods


def _is_counted(series: Prepared, request: Request) -> bool:
    if request.jump_law is Logarithmic and not series.is_counted:
        raise InputError(f"{series.name}: logarithmic jumps are for counts that have no memory")
    return series.is_counted and (request.law is None or request.jump_law in (Fixed, Logarithmic))


def _signs(
    series: Sequence[Prepared], samples: Sequence[Sample], request: Request
) -> list[int | None]:
    """Prices are watched for falls. Other series are all watched the way that they lean."""
    skew = sum(
        float((((own.scaled - own.mean) / (own.deviation or 1)) ** 3).sum()) for own in samples
    )
    common = None if len(series) == 1 else 1 if skew >= 0 else -1
    return [
        sign or (-1 if own.kind == "price" else common)
        for own, sign in zip(series, request.each("sign", len(series)), strict=True)
    ]


def _fits(
    series: Sequence[Prepared],
    samples: Sequence[Sample],
    signs: Sequence[int | None],
    request: Request,
    suffix: str,
) -> list[SeriesFit]:
    return [
        fit_count_series(own.name + suffix, sample)
        if _is_counted(own, request)
        else fit_series(own.name + suffix, sample, request.jump_law, sign, request.compare)
        for own, sample, sign in zip(series, samples, signs, strict=True)
    ]


def _changes(
    series: Sequence[Prepared],
    calm: Sequence[SeriesFit],
    other: Sequence[SeriesFit] | None,
    signs: Sequence[int | None],
    request: Request,
    notes: list[str],
) -> list[list[Hypothesis]]:
    """Each series' hypotheses 1."""
    if other:
        return [[stated.from_period(*pair)] for pair in zip(calm, other, strict=True)]
    found, law = [], request.jump_law
    options = signs, request.each("tilt", len(series)), request.drifts(len(series))
    for own, fitted, sign, tilt, drifts in zip(series, calm, *options, strict=True):
        with about(own.name):
            if fitted.count_law:
                changes = [stated.of_counts(fitted.count_law, tilt, drift) for drift in drifts]
            else:
                changes = [
                    stated.altered(own, fitted, law, sign or 1, tilt, drift, notes)
                    for drift in drifts
                ]
        if len(changes) > 1:
            changes = [
                replace(c, name=f"drift {d:g}") for c, d in zip(changes, drifts, strict=True)
            ]
        found.append(changes)
    return found
