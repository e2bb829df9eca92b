"""What the verbs ask of a stopping rule, and the two kinds of rule: tests and charts."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Self

from pide.errors import InputError, SolveError, TooRare
from pide.numerics import Array
from pide.sequential.model import Model
from pide.sequential.stopping import Recursion, Region


class Rule(ABC):
    """A ``model``'s rule. What the model leaves open is designed when it is first needed."""

    def __init__(self, model: Model) -> None:
        self.model = model

    @abstractmethod
    def evaluate(
        self,
        tolerance: float | None = None,
        solver: Any = "tensor",
        quantiles: Sequence[float] = (),
    ) -> Any:
        """The figures of the rule as the model states it."""

    @abstractmethod
    def design(
        self,
        tolerance: float | None = None,
        solver: Any = "tensor",
        quantiles: Sequence[float] = (),
    ) -> Any:
        """The best rule that does what the model asks, with its figures."""

    @abstractmethod
    def simulate(self, paths: int | None, seed: int) -> Any:
        """The same figures by Monte Carlo."""

    @property
    @abstractmethod
    def is_stated(self) -> bool:
        """Whether the model says where to stop, so that no design is needed."""

    @property
    @abstractmethod
    def settled(self) -> Model:
        """The model, with what its design found."""

    @abstractmethod
    def require_goal(self) -> None:
        """Refuse at once a model that cannot be designed."""

    @abstractmethod
    def require_usable(self, purpose: str) -> None:
        """Refuse at once a model that neither says where to stop nor asks for a design."""

    @abstractmethod
    def alone(self, sensor: int) -> Self:
        """One sensor's part in the settled rule."""

    @cached_property
    def evaluation(self) -> Any:
        """What the settled rule promises."""
        return self.evaluate() if self.is_stated else self.design()

    def _with_only(self, sensor: int, **keys: Any) -> Self:
        model = self.model
        own = replace(model.sensors[sensor], name=model.names[sensor])
        interval = model.sampling_interval
        return type(self)(Model([own], sampling_interval=interval, rule=model.rule, **keys))


class DecisionRule(Rule):
    """A test, which ends with a decision for each sensor."""

    @property
    @abstractmethod
    def bounds(self) -> Array:
        """[sensor, lower or upper]: where each ratio stops, or about how far it may go."""

    @property
    def intervals(self) -> list[list[float]]:
        """The `bounds` if each ratio stops at them, and otherwise none."""
        return self.bounds.tolist()

    @abstractmethod
    def region(self, ties: Array) -> Region:
        """Where sampled ratios stop. One within its ``ties[sensor]`` of a bound is on it."""

    @cached_property
    def false_alarm_chance(self) -> float:
        """That a test ends in an alarm while every sensor is calm."""
        return self.evaluation.error[self.model.worlds[0]]

    def simulate(self, paths: int | None, seed: int) -> Any:
        from pide.sequential.simulation.simulate import simulate_test

        return simulate_test(self, paths, seed)


class ChartRule(Rule):
    """Each of ``model.charts`` follows the ``recursion``, until one reaches its threshold."""

    title: ClassVar[str]
    recursion: ClassVar[Recursion]
    summed: ClassVar[bool]  # whether it adds up likelihood ratios, or takes the largest

    def evaluate(
        self,
        tolerance: float | None = None,
        solver: Any = "tensor",
        quantiles: Sequence[float] = (),
    ) -> Any:
        if not self.is_stated:
            raise InputError("evaluate needs thresholds; design finds them from false_alarm_time")
        if self.model.has_calm:
            return self._promise(design=False)
        from pide.sequential.run_lengths.verbs import checked_options, evaluate_charts

        tolerance = checked_options(tolerance, solver, quantiles)
        return evaluate_charts(self.model, self.recursion, self.summed, tolerance)

    def design(
        self,
        tolerance: float | None = None,
        solver: Any = "tensor",
        quantiles: Sequence[float] = (),
    ) -> Any:
        self.require_goal()
        if self.model.has_calm:
            return self._promise(design=True)
        from pide.sequential.run_lengths.verbs import checked_options, design_charts

        tolerance = checked_options(tolerance, solver, quantiles)
        return design_charts(self.model, self.recursion, self.summed, tolerance)

    def simulate(self, paths: int | None, seed: int) -> Any:
        from pide.sequential.simulation.chart_simulation import simulate_charts

        return simulate_charts(self.settled, self.recursion, paths, seed)

    @property
    def is_stated(self) -> bool:
        return self.model.thresholds is not None

    @cached_property
    def settled(self) -> Model:
        model = self.model
        if self.is_stated:
            return replace(model, thresholds=model.by_sensor(model.chart_thresholds))
        return replace(model, thresholds=self.evaluation.thresholds)

    @cached_property
    def mean_time_between_false_alarms(self) -> float | None:
        """None if it cannot be found. That is no reason not to run."""
        try:
            if self.is_stated and not self.model.has_calm:
                from pide.sequential.run_lengths.verbs import calm_run_length

                return calm_run_length(self.model, self.recursion, self.summed)
            return self.evaluation.mean_time_between_false_alarms
        except (TooRare, SolveError):
            return None

    def require_goal(self) -> None:
        if self.model.false_alarm_time is None:
            raise InputError("design needs false_alarm_time, for example false_alarm_time = 500")

    def require_usable(self, purpose: str) -> None:
        if not self.is_stated and self.model.false_alarm_time is None:
            raise InputError(f"{purpose} needs thresholds, or false_alarm_time to design them from")

    def _promise(self, design: bool) -> Any:
        from pide.sequential.calm.promise import promise

        return promise(self.model, summing=self.summed, design=design)

    def alone(self, sensor: int) -> Self:
        model = self.settled
        thresholds = model.by_sensor(model.chart_thresholds)
        return self._with_only(sensor, thresholds=[thresholds[sensor]])
