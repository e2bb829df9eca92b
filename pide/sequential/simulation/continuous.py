"""The simulator of a rectangle, observed continuously."""

import math

import numpy as np

from pide.numerics import Array
from pide.sequential.model import Model
from pide.sequential.simulation.continuous_paths import Dynamics, Ratio, continuous_paths
from pide.sequential.simulation.motion import motion
from pide.sequential.simulation.plan import PathPlan
from pide.solver import TIE


class ContinuousSimulator:
    def __init__(self, model: Model, bounds: Array, paths: int) -> None:
        self.model, self.motions = model, []
        self.bounds = bounds + np.array([TIE, -TIE])
        for k, sensor in enumerate(model.sensors):
            with model.about(k):
                shocks = bool(model.common_jump_rate)
                self.motions.append(motion(*sensor.processes, abs(bounds[k]).min(), shocks, paths))
        # The bias falls about as e^(−0.7 rarity), and so stays near a tenth of a standard error.
        self.rarity = 0.8 * math.log(paths)
        times = [abs(b).max() / m.information for b, m in zip(bounds, self.motions, strict=True)]
        self.cost = sum(t * m.rates.max() + 20 for t, m in zip(times, self.motions, strict=True))

    def plan(self, world: list[int], lead: int | None = None) -> PathPlan:
        """The paths of a world, or those of its law times e^{±u}, for the ``lead``'s ratio u."""
        motions, shock_rate = self.motions, self.model.common_jump_rate
        deviations = np.sqrt([m.variance for m in motions])
        covariance = self.model.correlation * math.prod(m.theta for m in motions)
        drifts, rates = np.zeros((2, 2)), np.zeros((2, 3))
        rates[:, 2], jumps = shock_rate, []
        for k, (own, i) in enumerate(zip(motions, world, strict=True)):
            drifts[:, k], rates[:, k] = own.drifts[i], max(own.rates[i] - shock_rate, 0)
            jumps.append(own.jumps[i ^ (k == lead)])
        sign = 0 if lead is None else 1 - 2 * world[lead]
        if lead is not None:
            own, i = motions[lead], world[lead]
            drifts[0, lead] = own.drifts[1 - i]
            drifts[0, 1 - lead] += sign * covariance
            rates[0, [lead, 2]] *= own.rates[1 - i] / own.rates[i] if own.rates[i] else 0
        correlation = float(covariance and covariance / deviations.prod())

        def ratio(k: int) -> Ratio:
            (lower, upper), spread = self.bounds[k], 1.5 * deviations[k]
            # Drift and noise take about this long from the middle to a bound.
            speed = spread + math.sqrt(spread**2 + 2 * abs(drifts[:, k]).max() * (upper - lower))
            stride = ((upper - lower) / speed) ** 2 if speed else math.inf
            phases = tuple(drifts[:, k]), tuple(rates[:, k])
            return Ratio(k, lower, upper, deviations[k], stride, *phases, jumps[k])

        first, second = ratio(lead or 0), ratio(len(world) - 1 - (lead or 0))
        shock_rates, led = tuple(rates[:, 2]), lead is not None
        law = Dynamics(first, second, correlation, shock_rates, led, self.rarity)
        return PathPlan(continuous_paths, law, world, lead, sign)
