"""The sensor of a fitted law, with the hypothesis 1 that was asked for."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pide.errors import InputError, require_positive
from pide.levy import JumpLaw
from pide.sequential.fitting.counts import CountLaw
from pide.sequential.fitting.prepared import Prepared
from pide.sequential.fitting.series import SeriesFit
from pide.sequential.sensor import Hypothesis, Sensor

DEFAULT_TILT = 2.0  # over the increments' standard deviation
STAND_IN_RATE, STAND_IN_SIZE = 0.1, 2.0  # for each unit of tilt × sigma; in units of sigma
LEAST_GAIN = 0.05  # the share of a shift that a chart still looks for, however long the memory


def sensor_of(series: Prepared, calm: SeriesFit, changes: Sequence[Hypothesis]) -> Sensor:
    sensor = Sensor(
        name=series.name,
        observe=series.observe,
        sigma=calm.sigma,
        h0=_as_fitted(calm),
        h1=changes[0] if len(changes) == 1 else changes,
        memory=series.memory,
        calm=series.calm,
    )
    if sensor.processes[0] in sensor.changed:
        raise InputError(
            f"{series.name}: the two hypotheses are equal, so there is nothing to test"
        )
    return sensor


def from_period(calm: SeriesFit, other: SeriesFit) -> Hypothesis:
    if calm.count_law:
        return calm.count_law.change(mean=other.mean)
    stated = _as_fitted(other)
    # Two floors of sigma differ by chance alone, and would pass for evidence.
    on_floor = not (calm.estimate.free[1] or other.estimate.free[1])
    return replace(stated, sigma=None if on_floor else other.sigma, jumps=stated.jumps or [])


def of_counts(law: CountLaw, tilt: float | None, drift: float | None) -> Hypothesis:
    """The mean count is the ``drift``, times 1 + ``tilt``."""
    if tilt is None and drift is None:
        tilt = min((law.dispersion / law.mean) ** 0.5, 3.0)  # up by one standard deviation
    mean = (law.mean if drift is None else drift) * (1 + (tilt or 0))
    if mean <= 0:
        raise InputError(
            f"the mean count under h1 must be above 0, not {mean:g}; "
            "a count's rate falls with a tilt between -1 and 0"
        )
    return law.change(mean=mean)


def altered(
    series: Prepared,
    calm: SeriesFit,
    law: type[JumpLaw] | None,
    sign: int,
    tilt: float | None,
    drift: float | None,
    notes: list[str],
) -> Hypothesis:
    """The calm law with a ``tilt``, another ``drift``, or both."""
    process, typical = calm.estimate.best.process, calm.estimate.likelihood.sample.deviation
    if tilt is not None:
        require_positive(tilt=tilt)
    elif drift is None:
        tilt = float(f"{DEFAULT_TILT / typical:.12g}")
    if drift is not None and series.memory and series.memory.persistence:
        gain = max(1 - series.memory.persistence, LEAST_GAIN)
        drift = process.drift + gain * (drift - process.drift)
        notes.append(
            f"{calm.name}: the forecast takes up {1 - gain:.0%} of a lasting shift, "
            f"so the residuals' drift under h1 is {drift:.6g}."
        )
    keys: dict[str, Any] = {process.meaning: drift}
    if not tilt or not law or process.jumps.components:
        if tilt and tilt * typical < 0.1 and drift is None:
            notes.append(
                f"{calm.name}: a tilt of {tilt:g} hardly changes jumps in data of size "
                f"{typical:.2g}, so the test will be very slow. Try --tilt {2 / typical:.2g}."
            )
        return Hypothesis(tilt=tilt, **keys)
    jumps = law.guess(STAND_IN_RATE * tilt * process.sigma, STAND_IN_SIZE * process.sigma, sign)
    notes.append(
        f"{calm.name}: with no jumps to tilt, h1 is the arrival of {jumps}. That is not from "
        "the data; give --h1-drift, or --h1-from and --h1-to, to choose another."
    )
    return Hypothesis(jumps=jumps, **keys)


def _as_fitted(found: SeriesFit) -> Hypothesis:
    if found.count_law:
        return Hypothesis(drift=0.0, jumps=found.count_law.jumps)
    process = found.estimate.best.process
    laws = list(process.jumps.components)
    keys: dict[str, Any] = {process.meaning: process.drift, "jumps": laws[0] if laws else None}
    return Hypothesis(**keys)
