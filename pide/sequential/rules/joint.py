"""The best of all rules: a centre sees both ratios, and decides for both sensors at once."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from pide.errors import InputError
from pide.numerics import Array
from pide.sequential.design.rectangle import goal_of
from pide.sequential.joint.design import joint_design
from pide.sequential.joint.odds import is_correlated
from pide.sequential.joint.result import JointDesign
from pide.sequential.model import Model
from pide.sequential.rules.rectangle import Intervals, RectangleRule
from pide.sequential.rules.rule import DecisionRule
from pide.sequential.stopping import Region


class JointRule(DecisionRule):
    """A model states it by its targets alone, so that to evaluate it is to design it."""

    def design(
        self,
        tolerance: float | None = None,
        solver: Any = "tensor",
        quantiles: Sequence[float] = (),
    ) -> JointDesign:
        self.require_goal()
        return joint_design(self.model, self._rectangle.evaluation, tolerance, solver, quantiles)

    evaluate = design

    @cached_property
    def _rectangle(self) -> RectangleRule:
        return RectangleRule(replace(self.model, rule="rectangle", max_time=None, deadline=None))

    @cached_property
    def false_alarm_chance(self) -> float:
        if self.model.has_calm:
            return self._rectangle.false_alarm_chance
        return super().false_alarm_chance

    @property
    def is_stated(self) -> bool:
        return False

    @property
    def settled(self) -> Model:
        return self.model

    @cached_property
    def bounds(self) -> Array:
        return np.array(self.evaluation.rectangle_bounds)

    @property
    def intervals(self) -> list[list[float]]:
        return self.evaluation.bounds or []

    def region(self, ties: Array) -> Region:
        return self.evaluation.region or Intervals.of(self.bounds, ties)

    def require_goal(self) -> None:
        if not self.model.world_targets:
            raise InputError('rule = "joint" needs targets, for example targets = 0.05')
        goal_of(self.model)
        is_correlated(self.model)

    def require_usable(self, purpose: str) -> None:
        self.require_goal()

    def alone(self, sensor: int) -> Self:
        if len(self.model.sensors) > 1:
            raise InputError('under rule = "joint" no sensor decides alone; it needs both at once')
        return self
