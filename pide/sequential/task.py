"""A model's exit problem, with the solver and the tolerances that suit it."""

from dataclasses import dataclass

import numpy as np

from pide import solver
from pide.numerics import Array
from pide.sequential.model import Model
from pide.sequential.ratios import exit_problem
from pide.solver.choice import Solver, checked_solver, checked_tolerance

TOLERANCE = 1e-6
ROUGH_TOLERANCE = 1e-4
THIN_LAYER = 1e-3


@dataclass(frozen=True)
class Task:
    model: Model
    problem: solver.ExitProblem
    tolerances: solver.Tolerances
    method: Solver = "tensor"

    @property
    def tolerance(self) -> float:
        """That of the errors."""
        return self.tolerances.chance

    @classmethod
    def of(
        cls, model: Model, bounds: Array, tolerance: float | None, method: Solver = "tensor"
    ) -> "Task":
        checked_solver(method)
        if tolerance is not None or method == "mesh":
            tolerance = checked_tolerance(tolerance, method)
            return cls(
                model,
                exit_problem(model, bounds, tolerance),
                solver.Tolerances.all(tolerance),
                method,
            )
        jumps = any(p.jumps.components for sensor in model.sensors for p in sensor.processes)
        tolerance = ROUGH_TOLERANCE if jumps and model.sampling_interval else TOLERANCE
        problem = exit_problem(model, bounds, tolerance)
        time, at_worst = tolerance, tolerance
        if len(model.sensors) == 2 and not problem.step:
            # With little or no diffusion the mean time has kinks, which are slow to resolve.
            layer = max(np.inf if c.compensated else c.layer for c in problem.coordinates)
            time = tolerance if layer else ROUGH_TOLERANCE
            at_worst = tolerance if layer > THIN_LAYER else ROUGH_TOLERANCE
        return cls(model, problem, solver.Tolerances(time, tolerance, at_worst))

    def solve(self, bounds: Array) -> solver.Solution:
        return solver.solve(self.problem.with_bounds(bounds), self.tolerances, self.method)
