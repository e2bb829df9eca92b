"""The law of the exit time from any domain."""

from typing import Any

from pide.errors import InputError
from pide.numerics.threads import one_thread
from pide.solver.linalg.decay import RATE
from pide.solver.problem.domain import Domain
from pide.solver.problem.generator import Generator
from pide.solver.problem.problem import Problem
from pide.solver.refinement.choice import Solver
from pide.solver.refinement.two_degrees import TwoDegrees
from pide.solver.solve import solved_alone
from pide.solver.time.law import ExitTime


def exit_time(
    generator: Generator,
    domain: Domain,
    start: Any,
    tolerance: float | None = None,
    *,
    solver: Solver | None = None,
) -> ExitTime:
    """The law of the time at which the process, from ``start``, leaves the domain."""
    problem = Problem(generator, domain, source=1.0, start=start)
    domain.require_bounded()
    if problem.starts.shape[1] != 1:
        raise InputError("exit_time needs one start")
    with one_thread():
        level = solved_alone(problem, tolerance, solver)
    assert isinstance(level, TwoDegrees)
    system = level.system
    mean = float(system.at(problem.starts)[0])
    if mean <= system.floor * system.at(problem.probes).max():
        raise InputError("the process leaves at once from this start")
    with one_thread():
        return ExitTime(system.survival(RATE / mean), mean, system.tolerance)
