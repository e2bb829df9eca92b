"""One calm series, recognised and freed of its memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pide.errors import InputError, about
from pide.numerics import Array
from pide.results import Result
from pide.sequential.calm_period import Calm
from pide.sequential.filtering import residuals
from pide.sequential.fitting.history import Remembered, remembered
from pide.sequential.fitting.kinds import Kind, drift_of, kind_of
from pide.sequential.fitting.sample import Sample
from pide.sequential.memory import Memory
from pide.sequential.observations import Observations, Rows, observe
from pide.sequential.readings import Readings
from pide.sequential.sensor import Observation

PRICE_RETURNS: Observation = "percent-log-return"


@dataclass(frozen=True)
class Recognised(Result):
    """What a series was taken for, and the ``memory`` that was found in it, in words.

    ``drift`` says how its calm period failed to stay in place, if it did.
    """

    name: str
    kind: Kind
    observe: Observation
    rows: int
    memory: list[str]
    drift: str | None

    def sentence(self) -> str:
        read = {"increment": "", "difference": ", by its differences"}
        how = read.get(self.observe, f", by its {self.observe.replace('t-', 't ')}s")
        taken_out = f" Taken out: {' and '.join(self.memory)}." if self.memory else ""
        return f"{self.name} is taken as a {self.kind}{how}.{taken_out}"

    def warning(self) -> str:
        return (
            f"{self.name} drifts in the calm period, so no false-alarm rate can be promised for "
            f"it: {self.drift}. It is watched for departures from its recent course."
        )


@dataclass(frozen=True)
class Prepared:
    """The series in row ``place`` of what was ``seen``. Without ``filtered`` it stays as it is."""

    name: str
    kind: Kind
    observe: Observation
    seen: Observations
    place: int
    filtered: bool

    @cached_property
    def raw(self) -> Sample:
        return self._sample(self.seen)

    @cached_property
    def drift(self) -> str | None:
        return drift_of(self.raw.scaled) if self.filtered else None

    @cached_property
    def remembered(self) -> Remembered | None:
        if not self.filtered:
            return None
        with about(self.name):
            return remembered(self.raw.scaled, bool(self.drift), self.kind == "count")

    @property
    def memory(self) -> Memory | None:
        found = self.remembered
        return None if found is None or found.is_plain else found.memory

    @property
    def calm(self) -> Calm | None:
        return self.remembered.calm if self.remembered else None

    @property
    def is_counted(self) -> bool:
        """Whether what the hypotheses weigh are whole numbers."""
        return self.kind == "count" and self.memory is None

    @property
    def recognised(self) -> Recognised:
        words, memory = [], self.memory or Memory(mean=0.0)
        if memory.lags or memory.windows:
            longest = max(memory.lags, default=0)
            words.append(f"a cycle, by lags up to {longest}" if longest > 12 else "autocorrelation")
        if memory.volatility:
            words.append("moving volatility")
        return Recognised(self.name, self.kind, self.observe, len(self.raw.z), words, self.drift)

    def residuals(self, seen: Observations) -> Array:
        """Of this series in some period; NaN in the rows that the forecast starts from."""
        sample = self._sample(seen)
        return residuals(self.memory, sample.z, sample.spans)

    def sample(self, seen: Observations, rows: Array) -> Sample:
        """These ``rows`` of the `residuals`, for a fit."""
        spans = None if self.memory else self._sample(seen).spans
        return Sample(self.residuals(seen)[rows], None if spans is None else spans[rows])

    def require_fit(self, fewest: int) -> None:
        if len(self.raw.z) < fewest:
            count = len(self.raw.z)
            raise InputError(f"{self.name}: a fit needs at least {fewest} increments, not {count}")
        with np.errstate(over="ignore", invalid="ignore"):
            if self.kind != "count" and not 1e-9 * abs(self.raw.mean) < self.raw.deviation:
                raise InputError(
                    f"{self.name}: the increments do not vary, so there is no noise to fit"
                )
        if self.kind != "count" and not 1e-30 < self.raw.deviation < 1e30:
            raise InputError(
                f"{self.name}: the increments' spread is outside the limits of 1e-30 to 1e30"
            )

    def _sample(self, seen: Observations) -> Sample:
        cumulative = self.observe != "increment"
        return Sample(seen.increments[self.place], seen.spans if cumulative else None)


def recognise(series: Readings, rows: Rows, stated: Observation | None) -> tuple[Kind, Observation]:
    """The kind of a series in these ``rows``, and how to take its increments."""
    if stated and stated != "increment":
        return "level" if stated == "difference" else "price", stated
    values = observe(["increment"], [series], rows).increments[0]
    values = values[np.isfinite(values)]
    kind = kind_of(values) if len(values) > 2 else "level"
    if kind == "price":
        return ("level", "increment") if stated else (kind, PRICE_RETURNS)
    return kind, "increment"


def prepare(
    names: Sequence[str],
    data: Sequence[Readings],
    rows: Rows,
    stated: Sequence[Observation | None],
    filtered: bool,
) -> list[Prepared]:
    """The series, joined on their common times."""
    kinds = [recognise(own, rows, how) for own, how in zip(data, stated, strict=True)]
    seen = observe([how for _, how in kinds], data, rows)
    seen.require_sound(names)
    return [
        Prepared(name, kind, how, seen, place, filtered)
        for place, (name, (kind, how)) in enumerate(zip(names, kinds, strict=True))
    ]
