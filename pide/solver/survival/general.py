"""The law of the exit time from any domain."""

from typing import Any

from pide.errors import InputError
from pide.numerics.threads import one_thread
from pide.solver.choice import Solver
from pide.solver.general.domain import Domain
from pide.solver.general.generator import Generator
from pide.solver.general.problem import Problem
from pide.solver.general.refine import refine
from pide.solver.general.solve import first_system
from pide.solver.survival.decay import RATE
from pide.solver.survival.law import ExitTime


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
    if problem.starts.shape[1] != 1:
        raise InputError("exit_time needs one start")
    with one_thread():
        system = refine(first_system(problem, tolerance, solver)).fine
    mean = float(system.at(problem.starts)[0])
    if mean <= system.floor * system.at(problem.probes).max():
        raise InputError("the process leaves at once from this start")
    with one_thread():
        return ExitTime(system.survival(RATE / mean), mean, system.tolerance)
