"""The paper's rule: each sensor decides when its own ratio leaves its own interval."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from pide.errors import InputError
from pide.numerics import Array
from pide.sequential.design import Design, design
from pide.sequential.design.rectangle import goal_of
from pide.sequential.evaluate import Evaluation, evaluate
from pide.sequential.model import Model
from pide.sequential.rules.rule import DecisionRule
from pide.sequential.stopping import verdict


class Intervals(NamedTuple):
    first_lower: float
    first_upper: float
    second_lower: float
    second_upper: float

    @classmethod
    def of(cls, bounds: Array, ties: Array) -> "Intervals":
        limits = bounds + np.outer(ties, [1, -1])
        return cls(*limits[0].tolist(), *limits[-1].tolist())

    def verdicts(self, first: float, second: float, intervals: float) -> tuple[int, int]:
        return (
            verdict(first, self.first_lower, self.first_upper),
            verdict(second, self.second_lower, self.second_upper),
        )


class RectangleRule(DecisionRule):
    def evaluate(
        self,
        tolerance: float | None = None,
        solver: Any = "tensor",
        quantiles: Sequence[float] = (),
    ) -> Evaluation:
        return evaluate(self.model, None, tolerance, solver=solver, quantiles=quantiles)

    def design(
        self,
        tolerance: float | None = None,
        solver: Any = "tensor",
        quantiles: Sequence[float] = (),
    ) -> Design:
        found = design(self.model, tolerance, solver=solver, quantiles=quantiles)
        if not self.model.has_calm:
            return found
        from pide.sequential.calm.bounds import widened

        return widened(found, tolerance, solver, quantiles)

    @cached_property
    def false_alarm_chance(self) -> float:
        if not self.model.has_calm:
            return super().false_alarm_chance
        from pide.sequential.calm.bounds import calm_error

        return calm_error(self.evaluation)

    @property
    def is_stated(self) -> bool:
        return self.model.bounds is not None

    @cached_property
    def bounds(self) -> Array:
        stated = self.model.bounds
        return self.model.checked_bounds(self.evaluation.bounds if stated is None else stated)

    @cached_property
    def settled(self) -> Model:
        return replace(self.model, bounds=self.bounds.tolist())

    def region(self, ties: Array) -> Intervals:
        return Intervals.of(self.bounds, ties)

    def require_goal(self) -> None:
        goal_of(self.model)

    def require_usable(self, purpose: str) -> None:
        if not self.is_stated and not self.model.world_targets:
            raise InputError(f"{purpose} needs bounds, or targets to design them from")

    def alone(self, sensor: int) -> Self:
        return self._with_only(sensor, bounds=self.bounds[[sensor]].tolist())
