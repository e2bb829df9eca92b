"""Everything that describes a test: the sensors, their dependence, and what is asked of it."""

import math
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import KW_ONLY, dataclass, field
from itertools import product

import numpy as np

from pide.errors import InputError, about, require_finite, require_nonnegative, require_positive
from pide.levy.limits import require_in_range
from pide.numerics import Array
from pide.sequential.sensor import Sensor

type Bounds = Sequence[Sequence[float]]

MAX_BOUND = 60.0  # an error of 1e-26
MIN_BOUND = 1e-6  # the closest that a design goes to 0 in continuous time
MIN_TARGET = 1e-15
BOUND_NAMES = ("l1", "r1", "l2", "r2")


@dataclass(frozen=True)
class Model:
    """One or two ``sensors``. The other arguments are the keys of the model file."""

    sensors: Sequence[Sensor]
    _: KW_ONLY
    correlation: float = 0.0
    common_jump_rate: float = 0.0
    sampling_interval: float | None = None
    bounds: Bounds | None = None
    targets: float | Mapping[str, float] | None = None
    weights: Mapping[str, float] = field(default_factory=dict)
    pin: Mapping[str, float] = field(default_factory=dict)
    exact: bool = False
    deadline: float | None = None

    def __post_init__(self) -> None:
        if len(self.sensors) not in (1, 2):
            raise InputError(f"a model has one or two sensors, not {len(self.sensors)}")
        if self.sampling_interval is not None:
            require_positive(sampling_interval=self.sampling_interval)
            require_in_range(sampling_interval=self.sampling_interval)
        if self.deadline is not None:
            require_positive(deadline=self.deadline)
        self._check_dependence()
        if self.bounds is not None:
            self.checked_bounds(self.bounds)
        self._check_design()

    @property
    def worlds(self) -> list[str]:
        return ["".join(bits) for bits in product("01", repeat=len(self.sensors))]

    @property
    def names(self) -> list[str]:
        return [sensor.name or f"sensor {k + 1}" for k, sensor in enumerate(self.sensors)]

    @property
    def world_targets(self) -> dict[str, float]:
        """The target of each world that has one."""
        if self.targets is None or isinstance(self.targets, Mapping):
            return dict(self.targets or {})
        return dict.fromkeys(self.worlds, self.targets)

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

    def _check_dependence(self) -> None:
        require_finite(correlation=self.correlation)
        require_nonnegative(common_jump_rate=self.common_jump_rate)
        if abs(self.correlation) >= 1:
            raise InputError(
                f"correlation must lie strictly between -1 and 1, not {self.correlation:g}"
            )
        if len(self.sensors) == 1 and (self.correlation or self.common_jump_rate):
            raise InputError("correlation and common_jump_rate need two sensors")
        if not self.common_jump_rate:
            return
        for name, sensor in zip(self.names, self.sensors, strict=True):
            for i, process in enumerate(sensor.processes):
                if math.isinf(rate := process.jumps.total_rate):
                    raise InputError(
                        f"common_jump_rate needs finite rates, but {name} has infinite activity"
                    )
                if self.common_jump_rate > rate * (1 + 1e-9):
                    raise InputError(
                        f"common_jump_rate = {self.common_jump_rate:g} is above "
                        f"{name}'s own jump rate of {rate:g} under h{i}"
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
        for weight in self.weights.values():
            require_nonnegative(weights=weight)
            require_in_range(False, weights=weight)
        if not any(self.weights.get(world, 1) for world in self.worlds):
            raise InputError("weights: at least one world needs a weight above 0")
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
