"""Fill the caches of compiled forms and loops."""

import pide
from pide.solver import Solver


def compile_solver(solver: Solver) -> None:
    """By solving small models of each kind: with and without diffusion, and sampled."""
    jumps = pide.Exponential(2, 0.5)
    for calm in (pide.Hypothesis(jumps=jumps, mean=0.0), pide.Hypothesis(jumps=jumps, drift=0.0)):
        sensors = [pide.Sensor(sigma=1, h0=calm, h1=pide.Hypothesis(tilt=1))] * 2
        model = pide.Model(sensors, correlation=0.3, common_jump_rate=1, bounds=[[-1, 1]] * 2)
        pide.evaluate(model, tolerance=0.01, solver=solver)
    pide.evaluate(pide.Model(sensors[:1], sampling_interval=1, bounds=[[-1, 1]]))
