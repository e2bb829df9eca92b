"""What a fit is asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from pide.errors import InputError, require_finite, require_known
from pide.levy import LAWS, JumpLaw
from pide.sequential.model import Model
from pide.sequential.observations import Rows
from pide.sequential.rule_table import RULES
from pide.sequential.sensor import Hypothesis, Observation, Sensor

type Each[T] = T | Sequence[T] | None  # one for all series, or one for each
type Remembering = Literal["auto", "none"]

NO_LAW = "none"
DEFAULT_TARGETS, DEFAULT_FALSE_ALARM_TIME = 0.05, 1000.0


@dataclass(frozen=True, kw_only=True)
class Request:
    """Hypothesis 1 has a ``tilt`` or ``h1_drift``, or is fitted on ``h1_rows``."""

    law: str | type[JumpLaw] | None = None
    sign: Each[int] = None
    observe: Each[Observation] = None
    tilt: Each[float] = None
    h1_drift: Each[float] = None
    h1_rows: Rows | None = None
    rule: str | None = None
    targets: float | Mapping[str, float] | None = None
    false_alarm_time: float | None = None
    memory: Remembering = "auto"
    compare: bool = False

    def __post_init__(self) -> None:
        for sign in _listed(self.sign):
            if sign not in (1, -1):
                raise InputError(f"sign must be 1 or -1, not {sign!r}")
        for key in ("tilt", "h1_drift"):
            for value in _listed(getattr(self, key)):
                require_finite(**{key: value})
        require_known([str(self.memory)], ("auto", "none"), "memory")
        require_known([self.rule_name], RULES, "rule")
        tilted, moved = bool(_listed(self.tilt)), bool(_listed(self.h1_drift))
        if self.h1_rows and (tilted or moved):
            raise InputError("hypothesis 1 comes from a period, or from a tilt or drift; not both")
        if self.jump_law is None and (tilted or not (moved or self.h1_rows)):
            raise InputError("with no jumps to tilt, give --h1-drift, or --h1-from and --h1-to")

    @property
    def jump_law(self) -> type[JumpLaw] | None:
        if isinstance(self.law, type) and issubclass(self.law, JumpLaw) and self.law.analytic:
            return self.law
        require_known([name := str(self.law or "exponential").lower()], [*LAWS, NO_LAW], "law")
        return LAWS.get(name)

    @property
    def rule_name(self) -> str:
        return (self.rule or ("rectangle" if self.false_alarm_time is None else "cusum")).lower()

    @property
    def is_chart(self) -> bool:
        return RULES[self.rule_name].chart

    @property
    def is_open(self) -> bool:
        """Whether the charts are to watch for any change."""
        stated = self.law, self.h1_rows, *map(_listed, (self.sign, self.tilt, self.h1_drift))
        return self.is_chart and self.memory == "auto" and not any(stated)

    def each(self, key: str, count: int) -> list[Any]:
        """The option's value for each of so many series."""
        given = _listed(getattr(self, key)) or [None]
        if len(given) not in (1, count):
            raise InputError(
                f"--{key.replace('_', '-')} is given {len(given)} times; "
                f"give it once, or once for each of the {count} series"
            )
        return given * (count // len(given))

    def drifts(self, count: int) -> list[list[Any]]:
        """Each series' drifts under h1. Under a chart, one series may have several."""
        if self.is_chart and count == 1:
            return [_listed(self.h1_drift) or [None]]
        return [[drift] for drift in self.each("h1_drift", count)]

    def model(self, sensors: Sequence[Sensor], **keys: Any) -> Model:
        targets, time = self.targets, self.false_alarm_time
        if self.is_chart:
            time = DEFAULT_FALSE_ALARM_TIME if time is None else time
        elif targets is None:
            targets = DEFAULT_TARGETS
        keys |= {"rule": self.rule_name, "targets": targets, "false_alarm_time": time}
        return Model(sensors, sampling_interval=1.0, **keys)

    def require_sound(self, count: int) -> None:
        """Refuse bad options before any work."""
        hypotheses: dict[str, Any] = {"h0": Hypothesis(drift=0), "h1": Hypothesis()}
        kinds: list[Any] = [kind or "increment" for kind in self.each("observe", count)]
        self.model([Sensor(sigma=1, observe=kind, **hypotheses) for kind in kinds])
        self.each("sign", count)
        self.each("tilt", count)
        self.drifts(count)


def _listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if np.iterable(value) and not isinstance(value, str) else [value]
