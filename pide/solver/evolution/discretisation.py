"""What a solver must give for a problem with a horizon or an obstacle, and what is solved on it."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from pide.solver.evolution import tuning
from pide.solver.evolution.obstacle import Stopping
from pide.solver.evolution.schedule import Schedule
from pide.solver.evolution.stepping import Nodes, Pace, Trajectory, march, settle


class Discretisation(Protocol):
    """A choice of mesh and degree. If it ``is_uniform``, refinement makes it finer everywhere."""

    @property
    def name(self) -> str: ...
    @property
    def is_uniform(self) -> bool: ...
    @property
    def fits(self) -> bool: ...
    @property
    def unresolved(self) -> float:
        """The relative error from exterior data that its cells do not follow."""

    @property
    def least_steps(self) -> int:
        """With fewer, high orders would be unstable."""

    def nodes(self) -> Nodes: ...
    def coarser(self) -> Self: ...
    def refined(self, excess: float, found: Trajectory) -> Self:
        """For an error that is this many times smaller than that of the solution ``found``."""

    def following(self, found: Trajectory) -> Self:
        """The same, but fine at the free boundary that was ``found``."""


@dataclass(frozen=True)
class Solutions:
    """The best one, a pair that differs only in its meshes, and one that differs in its steps."""

    fine: Trajectory
    in_space: tuple[Trajectory, Trajectory]
    in_time: tuple[Trajectory, Trajectory]

    @classmethod
    def of(
        cls,
        schedule: Schedule,
        scheme: Discretisation,
        pace: Pace,
        tolerance: float,
        guide: Trajectory | None,
    ) -> "Solutions":
        fine = solved_on(schedule, scheme.nodes(), pace, tolerance, guide)
        nodes = scheme.coarser().nodes()
        coarse = solved_on(schedule, nodes, pace, tolerance, fine)
        hasty = solved_on(schedule, nodes, pace.hastier(), tolerance) if schedule.end else coarse
        return cls(fine, (fine, coarse), (coarse, hasty))


def solved_on(
    schedule: Schedule, nodes: Nodes, pace: Pace, tolerance: float, guide: Trajectory | None = None
) -> Trajectory:
    """With no horizon, the search for where to stop starts from that of a ``guide``."""
    slack = 0.0 if schedule.obstacle is None else tuning.SLACK_SHARE * tolerance * schedule.unit
    if not schedule.end:
        held = guide.stopping(0.0, nodes.points) > 0.5 if guide else None
        return settle(nodes, Stopping(slack, 0.0, held))
    with np.errstate(over="ignore", invalid="ignore"):  # an unstable order shows in the error
        return march(schedule, nodes, pace, Stopping(slack, slack / schedule.end))
