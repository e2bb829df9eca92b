"""The simulator of a model that is observed every ``sampling_interval``."""

from functools import cache, cached_property
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from pide.numerics import Array
from pide.sequential.model import Model
from pide.sequential.ratio.operator import sampled_ratios
from pide.sequential.simulation.plan import TILT_SHARES, PathPlan
from pide.sequential.simulation.rare import NO_LEAD, RareSteps
from pide.sequential.simulation.sampled_paths import Lead, Walks, draw_rows, sampled_paths
from pide.sequential.simulation.sources import poisson, source
from pide.sequential.steps import StepTable

if TYPE_CHECKING:
    from pide.sequential.rules.rule import DecisionRule


class SampledSimulator:
    def __init__(self, model: Model, interval: float, rule: "DecisionRule") -> None:
        self.model, self.interval = model, interval
        self.ratios = sampled_ratios(model, interval)
        self.bounds = rule.bounds
        self.region = rule.region(np.array([ratio.tie for ratio in self.ratios]))
        self.curves = [StepTable(ratio).whole_curve for ratio in self.ratios]
        noisy = all(process.sigma for sensor in model.sensors for process in sensor.processes)
        shares = abs(model.correlation) * noisy, model.correlation * noisy
        shock_rate = model.common_jump_rate
        self._source = cache(lambda k, i: source(self.ratios[k], i, shares[k], shock_rate))
        self._rare = cache(lambda k: RareSteps(self.ratios[k], shares[k], shock_rate))
        self._lead = cache(lambda k, i: self._rare(k).lead(k, i, self.bounds[k, 1 - i]))

    @cached_property
    def cost(self) -> float:
        """About how many draws a path takes."""
        total = 0.0
        for k, (ratio, bounds) in enumerate(zip(self.ratios, self.bounds, strict=True)):
            with self.model.about(k):
                speed = abs(ratio.walk.mean_velocities).min() * self.interval
            jumps = 1 + max(self._source(k, i).counts.centres.mean() for i in (0, 1)) / 4
            total += jumps * (1 + min(abs(bounds).max(), abs(bounds.prod())) / speed)
        return total

    def plan(self, world: list[int], lead: int | None = None) -> PathPlan:
        """The paths of a world, or those on which sensor ``lead`` tends to go wrong."""
        law, tilt, growth = (NO_LEAD, 0.0, 0.0) if lead is None else self._lead(lead, world[lead])
        walks = self._walks(world, law)
        return PathPlan(sampled_paths, walks, world, lead, tilt, growth / self.interval)

    def mixed_plans(self, world: list[int]) -> list[PathPlan]:
        """Paths on which independent sensors, which stop together, tend to go wrong."""
        laws, rows = [], []
        for (k, i), share in product(enumerate(world), TILT_SHARES):
            law, tilt, growth = self._rare(k).lead(k, i, self.bounds[k, 1 - i], share)
            laws.append(self._walks(world, law))
            rows.append([tilt * (k == 0), tilt * (k == 1), growth / self.interval])
        return [PathPlan(sampled_paths, law, world, mixture=np.array(rows)) for law in laws]

    def increments(self, world: list[int], rows: int, rng: np.random.Generator) -> Array:
        """[sensor, row]"""
        draw_rows(self._walks(world, NO_LEAD), rng, out := np.empty((len(world), rows)))
        return out + [[ratio.increments[0].origin] for ratio in self.ratios]

    def _walks(self, world: list[int], lead: Lead) -> Walks:
        sources = self._source(0, world[0]), self._source(len(world) - 1, world[-1])
        shocks = poisson(self.model.common_jump_rate * self.interval)
        curves = self.curves[0], self.curves[-1]
        return Walks(self.region, float(self.interval), shocks, sources, curves, lead)
