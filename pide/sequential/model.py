"""Everything that describes a test: the sensors, their dependence, and what is asked of it."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import KW_ONLY, dataclass, field, fields
from functools import cached_property
from itertools import islice, product
from typing import Any

import numpy as np

from pide.errors import (
    InputError,
    about,
    require_finite,
    require_known,
    require_nonnegative,
    require_positive,
)
from pide.levy import LevyProcess
from pide.levy.limits import require_in_range
from pide.numerics import Array
from pide.sequential.correlation import checked_correlation, correlation_matrix
from pide.sequential.rule_table import RULES
from pide.sequential.sensor import Sensor

type Bounds = Sequence[Sequence[float]]
type Thresholds = float | Sequence[float | Sequence[float]]

MAX_BOUND = 60.0  # an error of 1e-26
MIN_BOUND = 1e-6  # the closest that a design goes to 0 in continuous time
MIN_TARGET = 1e-15
BOUND_NAMES = ("l1", "r1", "l2", "r2")
MAX_SENSORS = 1000
MAX_THRESHOLD = 300.0
MAX_FALSE_ALARM_TIME = 1e20  # in sampling intervals, if there are any


@dataclass(frozen=True)
class Chart:
    """The watch for one ``change`` of the ``sensor`` at this place."""

    sensor: int
    change: str
    h0: LevyProcess
    h1: LevyProcess


@dataclass(frozen=True)
class Model:
    """One or two ``sensors``, or many under a chart. The rest are the keys of the model file."""

    sensors: Sequence[Sensor]
    _: KW_ONLY
    rule: str = "rectangle"
    correlation: Any = 0.0  # a number, unless three or more sensors need a matrix
    common_jump_rate: float = 0.0
    sampling_interval: float | None = None
    bounds: Bounds | None = None
    targets: float | Mapping[str, float] | None = None
    weights: Mapping[str, float] = field(default_factory=dict)
    pin: Mapping[str, float] = field(default_factory=dict)
    exact: bool = False
    deadline: float | None = None
    max_time: float | None = None
    false_alarm_time: float | None = None
    thresholds: Thresholds | None = None

    def __post_init__(self) -> None:
        self._check_rule()
        if self.sampling_interval is not None:
            require_positive(sampling_interval=self.sampling_interval)
            require_in_range(sampling_interval=self.sampling_interval)
        if self.deadline is not None:
            require_positive(deadline=self.deadline)
        if self.max_time is not None:
            require_positive(max_time=self.max_time)
        self._check_dependence()
        self._check_calm()
        if self.bounds is not None:
            self.checked_bounds(self.bounds)
        if self.is_chart:
            self._check_charts()
        else:
            self._check_design()

    @property
    def has_calm(self) -> bool:
        """Whether designs go by what the sensors keep of a calm period."""
        return self.sensors[0].calm is not None

    @property
    def is_chart(self) -> bool:
        """Whether the rule raises alarms, where a test would decide."""
        return RULES[self.rule].chart

    @property
    def worlds(self) -> list[str]:
        if len(self.sensors) > 2:
            raise InputError("only a model of one or two sensors has a list of worlds")
        return ["".join(bits) for bits in product("01", repeat=len(self.sensors))]

    @cached_property
    def names(self) -> list[str]:
        return [sensor.name or f"sensor {k + 1}" for k, sensor in enumerate(self.sensors)]

    @property
    def world_targets(self) -> dict[str, float]:
        """The target of each world that has one."""
        if self.targets is None or isinstance(self.targets, Mapping):
            return dict(self.targets or {})
        return dict.fromkeys(self.worlds, self.targets)

    @property
    def correlations(self) -> Array:
        """The noises' correlation matrix."""
        return correlation_matrix(self.correlation, len(self.sensors))

    @cached_property
    def charts(self) -> list[Chart]:
        """One for each change of each sensor, in order."""
        return [
            Chart(k, name, sensor.processes[0], process)
            for k, sensor in enumerate(self.sensors)
            for name, process in zip(sensor.change_names, sensor.changed, strict=True)
        ]

    @cached_property
    def changed_worlds(self) -> dict[str, tuple[int, ...]]:
        """The worlds that have a delay, each with the places of the `charts` that it makes true.

        Past two sensors a world goes by the sensor that changes, and by its change if any sensor
        has several.
        """
        if len(self.charts) > len(self.sensors):
            names = [f"{self.names[chart.sensor]}: {chart.change}" for chart in self.charts]
        elif len(self.sensors) > 2:
            names = self.names
        else:
            return {w: tuple(k for k, i in enumerate(w) if i == "1") for w in self.worlds[1:]}
        return {name: (place,) for place, name in enumerate(names)}

    @cached_property
    def chart_thresholds(self) -> Array:
        """The threshold of each of the `charts`."""
        given: Any = self.thresholds
        if not np.iterable(given):
            given = [given] * len(self.sensors)
        if len(self.sensors) == 1 < len(given) == len(self.charts):
            given = [given]
        if len(given) != len(self.sensors):
            raise InputError(
                f"thresholds must hold one entry for each of the {len(self.sensors)} sensor(s), "
                f"not {len(given)}"
            )
        found: list[Any] = []
        for name, sensor, own in zip(self.names, self.sensors, given, strict=True):
            count = len(sensor.changes)
            values = list(own) if np.iterable(own) else [own] * count
            if len(values) != count:
                raise InputError(f"thresholds: {name} has {count} change(s), not {len(values)}")
            found += values
        for value in found:
            require_positive(thresholds=value)
            if value > MAX_THRESHOLD:
                raise InputError(f"thresholds: {value:g} is past the limit of {MAX_THRESHOLD:g}")
        return np.array(found, float)

    def by_sensor(self, values: Array) -> list[Any]:
        """A value for each of the `charts`, in the form that ``thresholds`` has."""
        rest = iter(values.tolist())
        lists = [list(islice(rest, len(sensor.changes))) for sensor in self.sensors]
        return [own[0] if len(own) == 1 else own for own in lists]

    def __getstate__(self) -> dict[str, Any]:
        """Without what is cached, so that using a model does not change a study that holds it."""
        return {own.name: getattr(self, own.name) for own in fields(self)}

    def about(self, index: int) -> AbstractContextManager[None]:
        """Name this sensor in any complaint about the input."""
        return about(self.names[index])

    def checked_bounds(self, bounds: Bounds) -> Array:
        """The bounds as [sensor, lower or upper]. One sensor's may be given as a bare pair."""
        rows = np.array(bounds, dtype=object, ndmin=2)
        if rows.shape != (len(self.sensors), 2):
            raise InputError("bounds must hold one pair [l, r] for each sensor")
        for k, (lower, upper) in enumerate(rows):
            self._check_interval("bounds", k, {"l": lower, "r": upper})
        return rows.astype(float)

    def _check_interval(self, key: str, index: int, given: dict[str, float]) -> None:
        named = {f"{key}: {side}{index + 1}": value for side, value in given.items()}
        require_finite(**named)
        if given.get("l", -math.inf) > given.get("r", math.inf):
            raise InputError(
                f"{key}: {self.names[index]} has [{given['l']:g}, {given['r']:g}], "
                "which is in the wrong order; the lower bound comes first"
            )
        for side, (name, value) in zip(given, named.items(), strict=True):
            if abs(value) > MAX_BOUND:
                raise InputError(f"{name} = {value:g} is past the limit of ±{MAX_BOUND:g}")
            if self.sampling_interval is None and (value if side == "r" else -value) < 1e-9:
                raise InputError(
                    f"{name} = {value:g}, but in continuous time the bounds must enclose 0"
                )

    def _check_rule(self) -> None:
        require_known([str(self.rule)], RULES, "rule")
        for key in sorted({key for row in RULES.values() for key in row.keys}):
            value = getattr(self, key)
            is_given = bool(value) if isinstance(value, bool | Mapping) else value is not None
            if is_given and key not in RULES[self.rule].keys:
                owners = " or ".join(f'"{name}"' for name in RULES if key in RULES[name].keys)
                raise InputError(f'{key} is for rule = {owners}, but the rule is "{self.rule}"')
        count, hint = len(self.sensors), 'a chart, such as rule = "cusum"'
        if self.is_chart:
            if not 1 <= count <= MAX_SENSORS:
                raise InputError(f"a chart has from 1 to {MAX_SENSORS:,} sensors, not {count:,}")
            return
        if count not in (1, 2):
            raise InputError(f"a test has one or two sensors, not {count}; more need {hint}")
        for name, sensor in zip(self.names, self.sensors, strict=True):
            if len(sensor.changes) > 1:
                raise InputError(f"{name}: a list of changes in h1 needs {hint}")

    def _check_charts(self) -> None:
        for name, count in Counter(self.names).items():
            if count > 1:
                raise InputError(f"{count} sensors are named {name!r}; an alarm must say which")
        if self.thresholds is not None:
            self.chart_thresholds  # noqa: B018  (which checks them)
        if (time := self.false_alarm_time) is not None:
            require_positive(false_alarm_time=time)
            interval = self.sampling_interval
            if interval and time <= interval:
                raise InputError(
                    f"false_alarm_time must be above the sampling_interval of {interval:g}, "
                    f"not {time:g}"
                )
            if time > (limit := MAX_FALSE_ALARM_TIME * (interval or 1)):
                raise InputError(f"false_alarm_time = {time:g} is past the limit of {limit:g}")
        with about("weights"):
            require_known(self.weights, self.changed_worlds, "world")
        self._check_weights(self.changed_worlds)

    def _check_weights(self, worlds: Iterable[str]) -> None:
        for weight in self.weights.values():
            require_nonnegative(weights=weight)
            require_in_range(False, weights=weight)
        if not any(self.weights.get(world, 1) for world in worlds):
            raise InputError("weights: at least one world needs a weight above 0")

    def _check_calm(self) -> None:
        for name, sensor in zip(self.names, self.sensors, strict=True):
            if (sensor.calm is not None) != self.has_calm:
                raise InputError(f"{name}: give calm to every sensor, or to none")
            if (sensor.calm or sensor.memory) and self.sampling_interval is None:
                raise InputError(
                    f"{name}: memory and calm are about rows of data, so they need "
                    "sampling_interval; leave them out to observe continuously"
                )

    def _check_dependence(self) -> None:
        correlation = checked_correlation(self.correlation, len(self.sensors))
        object.__setattr__(self, "correlation", correlation)
        require_nonnegative(common_jump_rate=self.common_jump_rate)
        if len(self.sensors) == 1 and (self.correlation or self.common_jump_rate):
            raise InputError("correlation and common_jump_rate need two sensors")
        if not self.common_jump_rate:
            return
        for name, sensor in zip(self.names, self.sensors, strict=True):
            for i, process in enumerate([sensor.processes[0], *sensor.changed]):
                if math.isinf(rate := process.jumps.total_rate):
                    raise InputError(
                        f"common_jump_rate needs finite rates, but {name} has infinite activity"
                    )
                if self.common_jump_rate > rate * (1 + 1e-9):
                    raise InputError(
                        f"common_jump_rate = {self.common_jump_rate:g} is above "
                        f"{name}'s own jump rate of {rate:g} under h{min(i, 1)}"
                    )

    def _check_design(self) -> None:
        for key, given, valid in (
            ("targets", self.world_targets, self.worlds),
            ("weights", self.weights, self.worlds),
            ("pin", self.pin, BOUND_NAMES[: 2 * len(self.sensors)]),
        ):
            for unknown in set(given) - set(valid):
                raise InputError(f"{key}: unknown key {unknown!r}; use one of {', '.join(valid)}")
        for target in self.world_targets.values():
            require_finite(targets=target)
            if not 0 < target < 1:
                raise InputError(f"targets must lie strictly between 0 and 1, not {target:g}")
            if target < MIN_TARGET:
                raise InputError(f"targets: {target:g} is below the limit of {MIN_TARGET:g}")
        self._check_weights(self.worlds)
        for k in range(len(self.sensors)):
            pinned = {
                side: self.pin[name] for side in "lr" if (name := f"{side}{k + 1}") in self.pin
            }
            self._check_interval("pin", k, pinned)


def require_model(model: object) -> None:
    if not isinstance(model, Model):
        raise InputError(
            "give a pide.Model, or what pide.load reads from a model file, "
            f"not a {type(model).__name__}"
        )
