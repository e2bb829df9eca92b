"""The simulator of continuous ratios under a rule that looks at them at given times."""

import math
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pide.numerics import Array
from pide.numerics.lookup import Histogram, draw, histogram, inlined, threaded
from pide.sequential.simulation.motion import motion
from pide.sequential.simulation.plan import TILT_SHARES, PathPlan
from pide.sequential.stopping import Region, verdicts

if TYPE_CHECKING:
    from pide.sequential.rules.rule import DecisionRule


class FreeRatio(NamedTuple):
    drift: float
    deviation: float
    rate: float
    jumps: Histogram


class Looked(NamedTuple):
    region: Region
    times: Array
    unit: float  # of the time that the region takes
    first: FreeRatio
    second: FreeRatio
    correlation: float


class LookedSimulator:
    """The ratios' jumps are independent."""

    def __init__(self, rule: "DecisionRule", paths: int) -> None:
        model, self.region, self.motions = rule.model, rule.evaluation.region, []
        for k, sensor in enumerate(model.sensors):
            with model.about(k):
                reach = abs(rule.bounds[k]).max()
                self.motions.append(motion(*sensor.processes, reach, False, paths))
        shared = model.correlation * math.prod(own.theta for own in self.motions)
        variances = [own.variance for own in self.motions]
        self.covariance = np.where(np.eye(len(variances)), variances, shared)
        self.times = times = self.region.policy.times
        self.cost = (len(times) + times[-1] * sum(own.rates.max() for own in self.motions)) / 3

    def plan(self, world: list[int]) -> PathPlan:
        return PathPlan(looked_paths, self._tilted(world, np.zeros(len(world)))[0], world)

    def mixed_plans(self, world: list[int]) -> list[PathPlan]:
        """Paths of each other world, and of the law halfway to it."""
        laws, rows = [], []
        for other, share in product(product((0, 1), repeat=len(world)), TILT_SHARES):
            if (tilts := share * np.subtract(other, world)).any():
                if self.covariance[0, 1:].any():  # each drift moves by its own variance
                    tilts = np.linalg.solve(self.covariance, self.covariance.diagonal() * tilts)
                law, growth = self._tilted(world, tilts)
                laws.append(law)
                rows.append([tilts[0], tilts[1:].sum(), growth])
        return [PathPlan(looked_paths, law, world, mixture=np.array(rows)) for law in laws]

    def _tilted(self, world: list[int], tilts: Array) -> tuple[Looked, float]:
        """The world's law times e^{tilts·u − growth·t}, and that growth."""
        pulls, ratios, growth = self.covariance @ tilts, [], 0.0
        for own, i, tilt, pull in zip(self.motions, world, tilts, pulls, strict=True):
            rates = own.step_rates[i] ** (1 - abs(tilt)) * own.step_rates[1 - i] ** abs(tilt)
            jumps, rate = histogram(own.steps, rates), float(rates.sum())
            ratios.append(FreeRatio(own.drifts[i] + pull, math.sqrt(own.variance), rate, jumps))
            growth += tilt * (own.drifts[i] + pull / 2) + rate - own.rates[i]
        first, second, shared = ratios[0], ratios[-1], float(self.covariance[0, 1:].sum())
        correlation = shared and shared / (first.deviation * second.deviation)
        law = Looked(self.region, self.times, self.region.unit, first, second, correlation)
        return law, growth


@inlined
def _move(ratio: FreeRatio, time: float, noise: float, rng: np.random.Generator) -> float:
    move = ratio.drift * time + ratio.deviation * math.sqrt(time) * noise
    left = ratio.rate * time
    while left > 0 and (left := left - rng.standard_exponential()) > 0:
        move += draw(ratio.jumps, rng)
    return move


@threaded
def looked_paths(law: Looked, rng: np.random.Generator, out: Array) -> None:
    """out[path, sensor] = its last ratio, its time of stopping and its decision."""
    pair, own = out.shape[1] == 2, math.sqrt(1 - law.correlation**2)
    for path in range(len(out)):
        u = v = clock = 0.0
        one = two = -1
        for time in law.times:
            noise = rng.standard_normal()
            u += _move(law.first, time - clock, noise, rng)
            if pair:
                noise = law.correlation * noise + own * rng.standard_normal()
                v += _move(law.second, time - clock, noise, rng)
            clock = time
            one, two = verdicts(law.region, u, v if pair else u, clock / law.unit)
            if one >= 0:
                break
        out[path, -1, 0], out[path, -1, 1], out[path, -1, 2] = v, clock, two
        out[path, 0, 0], out[path, 0, 1], out[path, 0, 2] = u, clock, one
