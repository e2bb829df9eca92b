"""The simulator of continuous ratios under a rule that looks at them at given times."""

import math
from typing import NamedTuple

import numpy as np

from pide.numerics import Array
from pide.numerics.lookup import Histogram, draw, inlined, threaded
from pide.sequential.model import Model
from pide.sequential.simulation.motion import motion
from pide.sequential.simulation.plan import PathPlan
from pide.sequential.stopping import Region, verdicts


class FreeRatio(NamedTuple):
    drift: float
    deviation: float
    rate: float
    jumps: Histogram


class Looked(NamedTuple):
    region: Region
    times: Array
    first: FreeRatio
    second: FreeRatio
    correlation: float


class LookedSimulator:
    """The ratios' jumps are independent. ``bounds`` say about how far the ratios go."""

    def __init__(self, model: Model, region: Region, times: Array, bounds: Array, paths: int) -> None:
        self.region, self.times, self.motions = region, times, []
        for k, sensor in enumerate(model.sensors):
            with model.about(k):
                self.motions.append(motion(*sensor.processes, abs(bounds[k]).max(), False, paths))
        self.covariance = model.correlation * math.prod(own.theta for own in self.motions)
        self.cost = (len(times) + times[-1] * sum(own.rates.max() for own in self.motions)) / 3

    def plan(self, world: list[int], lead: int | None = None) -> PathPlan:
        """The paths of a world, or those of its law times e^{±u}, for the ``lead``'s ratio u."""
        sign, ratios = 0 if lead is None else 1 - 2 * world[lead], []
        for k, (own, hypothesis) in enumerate(zip(self.motions, world, strict=True)):
            i = hypothesis ^ (k == lead)
            drift = own.drifts[i] + (k != lead) * sign * self.covariance
            ratios.append(FreeRatio(drift, math.sqrt(own.variance), own.rates[i], own.jumps[i]))
        first, second = ratios[0], ratios[-1]
        correlation = self.covariance and self.covariance / (first.deviation * second.deviation)
        law = Looked(self.region, self.times, first, second, float(correlation))
        return PathPlan(looked_paths, law, world, lead, sign)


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
            one, two = verdicts(law.region, u, v if pair else u, clock)
            if one >= 0:
                break
        out[path, -1, 0], out[path, -1, 1], out[path, -1, 2] = v, clock, two
        out[path, 0, 0], out[path, 0, 1], out[path, 0, 2] = u, clock, one
