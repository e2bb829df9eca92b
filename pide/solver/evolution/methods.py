"""The rows in the table of methods for problems with a horizon or an obstacle."""

import numpy as np

from pide.solver.problem.domain import Box
from pide.solver.problem.problem import Problem
from pide.solver.problem.timeline import Moment
from pide.solver.refinement.choice import Solver
from pide.solver.refinement.level import Batch, Level
from pide.solver.tensor.methods import box_refusal

_HELD = "a horizon or an obstacle with reflection but no diffusion"


class SteppedOnBox:
    """Spectral elements on an interval or a rectangle: see `nodal_box` and `stepping`."""

    solver: Solver = "tensor"

    def refusal(self, batch: Batch) -> str | None:
        problem = batch.problem
        if reason := box_refusal(problem):
            return reason
        if np.any(problem.reflecting_sides) and _is_held_at_a_wall(problem):
            return _HELD
        return None

    def first(self, batch: Batch) -> Level:
        from pide.solver.evolution.level import SteppedLevel
        from pide.solver.evolution.on_box import BoxScheme
        from pide.solver.evolution.schedule import Schedule
        from pide.solver.evolution.setting import Setting
        from pide.solver.evolution.spacing import Spacing

        schedule = Schedule(batch.problem)
        spacing = Spacing.first(Setting(schedule, batch.tolerance), batch.degree)
        return SteppedLevel.first(batch, schedule, BoxScheme(spacing))


class SteppedOnMesh:
    """DOLFINx, on any domain: see `on_mesh`."""

    solver: Solver = "mesh"

    def refusal(self, batch: Batch) -> str | None:
        problem = batch.problem
        if problem.domain.moves:
            return "ends that move"
        sides = problem.reflecting_sides if isinstance(problem.domain, Box) else None
        if sides is not None and sides.any() and _is_held_at_a_wall(problem):
            return _HELD
        comm = getattr(problem.domain, "comm", None)
        if comm is not None and comm.size > 1:
            return "a horizon or an obstacle on a shared mesh; make it with comm=MPI.COMM_SELF"
        return None

    def first(self, batch: Batch) -> Level:
        from pide.solver.evolution.level import SteppedLevel
        from pide.solver.evolution.on_mesh import MeshScheme
        from pide.solver.evolution.schedule import Schedule

        schedule = Schedule(batch.problem)
        scheme = MeshScheme.first(schedule, batch.tolerance, batch.degree)
        return SteppedLevel.first(batch, schedule, scheme)


def _is_held_at_a_wall(problem: Problem) -> bool:
    """Whether a drift with no diffusion presses the process against a side that reflects."""
    assert problem.reflecting_sides is not None
    operator = problem.at_moment(Moment(0.0)).operator
    for k, end in np.argwhere(problem.reflecting_sides):
        points = problem.probes.copy()
        points[k] = problem.bounds[k, end]
        drift, covariance = operator.local(points)
        presses = drift[k] > 0 if end else drift[k] < 0
        if ((presses | operator.axes[k].infinite_activity) & (covariance[k, k] == 0)).any():
            return True
    return False
