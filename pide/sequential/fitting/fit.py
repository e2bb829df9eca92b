"""From one or two series to a model that is ready to design."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pide.errors import InputError, require_finite, require_known, require_positive
from pide.levy import LAWS, JumpLaw
from pide.numerics.threads import one_thread
from pide.results import Result
from pide.sequential.clock import MISSING_ROWS
from pide.sequential.fitting.correlation import noise_correlation
from pide.sequential.fitting.sample import Sample
from pide.sequential.fitting.series import NO_LAW, SeriesFit, fit_series
from pide.sequential.model import Model
from pide.sequential.observations import Observations, Rows, observe
from pide.sequential.readings import Read
from pide.sequential.sensor import Hypothesis, Observation, Sensor
from pide.sequential.times import Label, label

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STAND_IN_RATE, STAND_IN_SIZE = 0.1, 2.0  # for each unit of tilt; in units of sigma


@dataclass(frozen=True, repr=False)
class Fit(Result):
    """What `fit` found: ``sensors`` for the calm period, and ``h1`` for a second one, if any.

    ``correlation`` is that of the Brownian noises. ``model`` is ready for `pide.design`.
    """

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
    observations: Observations = field(repr=False, compare=False)

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw each law beside its data, and save the figure if given a ``path``."""
        from pide.plots.fit import plot_fit

        return plot_fit(self, path)

    def __repr__(self) -> str:
        lines = [f"Hypothesis 0 is fitted from {self.start} to {self.end}."]
        if self.correlation is not None:
            error = self.standard_error["correlation"]
            lines.append(f"Correlation of the noises: {self.correlation:.4f} ± {error:.2g}")
        lines += self.read.summary()
        if self.missing_rows:
            lines.append(f"{MISSING_ROWS}: {self.missing_rows}")
        fits = map(repr, self.sensors + (self.h1 or []))
        return "\n\n".join([*fits, "\n".join(lines), "\n".join(self.notes)]).rstrip()


@dataclass(frozen=True, kw_only=True)
class Request:
    """What to fit. Hypothesis 1 has a ``tilt`` or ``h1_drift``, or is fitted on ``h1_rows``."""

    law: str | type[JumpLaw]
    sign: int | None
    observe: Observation
    tilt: float | None
    h1_drift: float | None
    h1_rows: Rows | None
    targets: float | Mapping[str, float]
    compare: bool

    def __post_init__(self) -> None:
        if self.sign not in (1, -1, None):
            raise InputError(f"sign must be 1 or -1, not {self.sign!r}")
        if self.h1_drift is not None:
            require_finite(h1_drift=self.h1_drift)
        if self.tilt is not None:
            require_positive(tilt=self.tilt)
        if self.h1_rows and (self.tilt or self.h1_drift is not None):
            raise InputError("hypothesis 1 comes from a period, or from a tilt or drift; not both")
        if self.jump_law is None and self.tilt_used:
            raise InputError("with no jumps to tilt, give --h1-drift, or --h1-from and --h1-to")

    @property
    def jump_law(self) -> type[JumpLaw] | None:
        if isinstance(self.law, type) and issubclass(self.law, JumpLaw) and self.law.analytic:
            return self.law
        require_known([name := str(self.law).lower()], [*LAWS, NO_LAW], "law")
        return LAWS.get(name)

    @property
    def tilt_used(self) -> float | None:
        return self.tilt or (1.0 if self.h1_drift is None and not self.h1_rows else None)


def fit(names: Sequence[str], data: Sequence[Any], rows: Rows, request: Request) -> Fit:
    """Fit series that are in memory. `pide.fit` also reads files."""
    blank = Sensor(sigma=1, h0=Hypothesis(drift=0), h1=Hypothesis(), observe=request.observe)
    # Made first, so that bad options are refused before any work.
    model = Model([blank] * len(names), sampling_interval=1.0, targets=request.targets)
    periods = [
        observe([request.observe] * len(names), data, r) for r in (rows, request.h1_rows) if r
    ]
    for period in periods:
        period.require_sound(names)

    def fits(period: Observations, suffix: str, compare: bool) -> list[SeriesFit]:
        return [
            fit_series(
                name + suffix, Sample(z, period.spans), request.jump_law, request.sign, compare
            )
            for name, z in zip(names, period.increments, strict=True)
        ]

    with one_thread():
        calm = fits(periods[0], "", request.compare)
        other = fits(periods[1], " under h1", False) if request.h1_rows else None
        estimates = [own.estimate for own in calm]
        rho, error = noise_correlation(estimates) if len(calm) == 2 else (None, 0.0)
    notes = [f"{own.name}: {note}." for own in calm + (other or []) for note in own.notes]
    if error == float("inf"):
        notes.append("The data do not settle the correlation: it is on its limit, or left open.")
    sensors = []
    for k, own in enumerate(calm):
        h1 = _stated(other[k], own_sigma=True) if other else _alternative(own, request, notes)
        sensors.append(replace(blank, name=own.name, sigma=own.sigma, h0=_stated(own), h1=h1))
        if sensors[-1].processes[0] == sensors[-1].processes[1]:
            raise InputError(
                f"{own.name}: the two hypotheses are equal, so there is nothing to test"
            )
    if any(min(own.checks.values()) < 1e-3 for own in calm):
        notes.append(
            "The model's error rates may not hold on such data. "
            "Measure them with: pide simulate MODEL DATA --from ... --to ..."
        )
    return Fit(
        sensors=calm,
        h1=other,
        correlation=rho,
        standard_error={} if rho is None else {"correlation": error},
        start=label(periods[0].times[0]),
        end=label(periods[0].times[-1]),
        dropped_rows=len(periods[0].dropped),
        missing_rows=periods[0].missing,
        read=periods[0].read(names),
        notes=notes,
        model=replace(model, sensors=sensors, correlation=rho or 0.0),
        observations=periods[0],
    )


def _stated(found: SeriesFit, own_sigma: bool = False) -> Hypothesis:
    process = found.estimate.best.process
    laws = list(process.jumps.components)
    keys: dict[str, Any] = {process.meaning: process.drift, "jumps": laws[0] if laws else None}
    if own_sigma:  # and nothing is to be taken from h0
        keys |= {"sigma": process.sigma, "jumps": keys["jumps"] or []}
    return Hypothesis(**keys)


def _alternative(calm: SeriesFit, request: Request, notes: list[str]) -> Hypothesis:
    process, tilt, law = calm.estimate.best.process, request.tilt_used, request.jump_law
    keys: dict[str, Any] = {process.meaning: request.h1_drift}
    if not tilt or not law or process.jumps.components:
        typical = calm.estimate.likelihood.sample.deviation
        if tilt and tilt * typical < 0.1 and request.h1_drift is None:
            notes.append(
                f"{calm.name}: a tilt of {tilt:g} hardly changes jumps in data of size "
                f"{typical:.2g}, so the test will be very slow. Try --tilt {2 / typical:.2g}."
            )
        return Hypothesis(tilt=tilt, **keys)
    jumps = law.guess(STAND_IN_RATE * tilt, STAND_IN_SIZE * process.sigma, request.sign or 1)
    notes.append(
        f"{calm.name}: with no jumps to tilt, h1 is the arrival of {jumps}. That is not from "
        "the data; give --h1-drift, or --h1-from and --h1-to, to choose another."
    )
    return Hypothesis(jumps=jumps, **keys)
