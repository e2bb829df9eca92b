"""A model's errors and times as a function of its bounds, at the tolerances that suit it."""

import math

from pide.sequential.model import Model
from pide.sequential.ratio.operator import operator_of
from pide.solver import Solver, Surface, Tolerances, checked_solver, checked_tolerance

TOLERANCE = 1e-6
ROUGH_TOLERANCE = 1e-4
THIN_LAYER = 1e-3


def surface_of(model: Model, tolerance: float | None = None, solver: Solver = "tensor") -> Surface:
    if checked_solver(solver) == "mesh" or tolerance is not None:
        tolerance = checked_tolerance(tolerance, solver)
        return Surface(operator_of(model, tolerance), Tolerances.all(tolerance), solver)
    if model.sampling_interval:
        jumps = any(p.jumps.components for sensor in model.sensors for p in sensor.processes)
        tolerance = ROUGH_TOLERANCE if jumps else TOLERANCE
        return Surface(operator_of(model, tolerance), Tolerances.all(tolerance))
    operator = operator_of(model, TOLERANCE)
    if len(operator.axes) == 1:
        return Surface(operator, Tolerances.all(TOLERANCE))
    # With little or no diffusion the mean time has kinks, which are slow to resolve.
    layer = max(math.inf if process.compensated else process.layer for process in operator.axes)
    time = TOLERANCE if layer else ROUGH_TOLERANCE
    at_worst = TOLERANCE if layer > THIN_LAYER else ROUGH_TOLERANCE
    return Surface(operator, Tolerances(time, TOLERANCE, at_worst))
