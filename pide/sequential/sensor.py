"""A sensor and its two hypotheses."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from pide.errors import InputError, require_finite, require_nonnegative
from pide.levy import JumpLaw, LevyProcess, Sum
from pide.levy.limits import require_in_range, require_laws_in_range
from pide.levy.process import Meaning
from pide.sequential.calm_period import Calm
from pide.sequential.memory import Memory

MAX_CHANGES = 32

type Observation = Literal["increment", "difference", "log-return", "percent-log-return"]


@dataclass(frozen=True, kw_only=True)
class Hypothesis:
    """The law of what a sensor sees. Hypothesis 1 takes from hypothesis 0 what it does not state.

    Give one of ``drift`` (the slope between jumps), ``mean`` or ``compensated_drift`` (the Lévy
    triplet's). ``jumps`` is a law or a list to sum, and ``tilt`` multiplies it by 1 + tilt·|x|.
    Only hypothesis 1 may have its own ``sigma``, and only under sampled observation. Under a
    chart it may have a ``name``, such as "rise", by which its alarms go.
    """

    drift: float | None = None
    mean: float | None = None
    compensated_drift: float | None = None
    jumps: JumpLaw | Sequence[JumpLaw] | None = None
    tilt: float | None = None
    sigma: float | None = None
    name: str | None = None

    def __post_init__(self) -> None:
        if len(self.drifts) > 1:
            raise InputError(f"give only one of {' and '.join(self.drifts)}")
        require_finite(**{str(meaning): value for meaning, value in self.drifts.items()})
        require_nonnegative(tilt=self.tilt or 0.0, sigma=self.sigma or 0.0)
        laws = self.jumps if isinstance(self.jumps, Sequence) else [self.jumps]
        if self.jumps is not None and not all(isinstance(law, JumpLaw) for law in laws):
            raise InputError(
                "jumps must be a jump law, such as pide.Exponential, or a list of them"
            )
        require_in_range(False, **{str(meaning): value for meaning, value in self.drifts.items()})
        require_in_range(tilt=self.tilt or 0.0, sigma=self.sigma or 0.0)
        require_laws_in_range([part for law in laws if law for part in law.components])

    @property
    def drifts(self) -> dict[Meaning, float]:
        stated = {meaning: getattr(self, meaning) for meaning in get_args(Meaning.__value__)}
        return {meaning: value for meaning, value in stated.items() if value is not None}


@dataclass(frozen=True, kw_only=True)
class Sensor:
    """A Lévy process with noise ``sigma``, under ``h0`` or ``h1``.

    ``observe`` says how a column of data becomes the process's increments. Under a chart ``h1``
    may be a list of changes, each of which gets a chart. With a ``memory``, the hypotheses are
    about the residuals that it leaves. A design allows for what ``calm`` leaves unknown.
    """

    sigma: float
    h0: Hypothesis
    h1: Hypothesis | Sequence[Hypothesis]
    name: str | None = None
    observe: Observation = "increment"
    memory: Memory | None = None
    calm: Calm | None = None
    processes: tuple[LevyProcess, LevyProcess] = field(init=False, repr=False, compare=False)
    changed: tuple[LevyProcess, ...] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.observe not in (choices := get_args(Observation.__value__)):
            raise InputError(f"observe must be one of {', '.join(choices)}, not {self.observe!r}")
        require_nonnegative(sigma=self.sigma)
        require_in_range(sigma=self.sigma)
        if not self.h0.drifts:
            raise InputError("h0 needs one of drift, mean or compensated_drift")
        if self.h0.sigma is not None:
            raise InputError("h0 takes the sensor's sigma; only h1 may give its own")
        if self.h0.name is not None:
            raise InputError("only h1 takes a name")
        if not 1 <= len(self.changes) <= MAX_CHANGES:
            raise InputError(f"h1 lists from 1 to {MAX_CHANGES} changes, not {len(self.changes)}")
        if len(set(self.change_names)) < len(self.changes):
            raise InputError("h1 has two changes with one name")
        require_in_range(sigma=self.sigma)
        changed = tuple(map(self._process, self.changes))
        object.__setattr__(self, "changed", changed)
        object.__setattr__(self, "processes", (self._process(self.h0), changed[0]))

    @property
    def changes(self) -> list[Hypothesis]:
        """``h1`` as a list."""
        return list(self.h1) if isinstance(self.h1, Sequence) else [self.h1]

    @property
    def change_names(self) -> list[str]:
        """Each change's name, or else its place."""
        if len(self.changes) == 1:
            return [self.changes[0].name or "h1"]
        return [change.name or f"change {k}" for k, change in enumerate(self.changes, 1)]

    def _process(self, hypothesis: Hypothesis) -> LevyProcess:
        [(meaning, drift)] = (hypothesis.drifts or self.h0.drifts).items()
        laws = (self.h0.jumps if hypothesis.jumps is None else hypothesis.jumps) or ()
        jumps: JumpLaw = Sum(tuple(laws) if isinstance(laws, Sequence) else (laws,))
        if tilt := self.h0.tilt if hypothesis.tilt is None else hypothesis.tilt:
            if not jumps.components:
                raise InputError("tilt needs jumps to act on")
            jumps = jumps.tilted(tilt)
        sigma = self.sigma if hypothesis.sigma is None else hypothesis.sigma
        return LevyProcess(sigma, drift, jumps, meaning)
