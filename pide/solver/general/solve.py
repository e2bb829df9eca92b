"""Solve a general problem, with the solver that suits it."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from pide.errors import InputError
from pide.numerics.threads import one_thread
from pide.solver.choice import Solver, checked_solver, checked_tolerance
from pide.solver.general.domain import Box, Domain
from pide.solver.general.generator import Generator
from pide.solver.general.lattice import LatticeSystem
from pide.solver.general.problem import Problem
from pide.solver.general.refine import System, refine
from pide.solver.general.solution import Solution
from pide.solver.general.ties import refuse_ties

_DEGREES = {"tensor": range(4, 15), "mesh": range(2, 7)}


def solve(
    problem: Problem,
    tolerance: float | None = None,
    *,
    solver: Solver | None = None,
    degree: int | None = None,
    adapt: bool = True,
) -> Solution:
    """Solve to a relative ``tolerance``: by default 1e-6 (tensor solver) or 1e-4 (mesh solver).

    It holds at each start or, if there is none, against the largest value on a lattice of inner
    points. The tensor solver is taken if it can do the problem. Without ``adapt`` the first mesh
    is kept, and its error is only reported. ``degree`` is that of the elements.
    """
    if not isinstance(problem, Problem):
        raise InputError(f"solve takes a pide.Problem, not a {type(problem).__name__}")
    with one_thread():
        return Solution(refine(first_system(problem, tolerance, solver, degree), adapt))


def exit_probability(
    generator: Generator,
    domain: Domain,
    into: Callable[..., Any],
    start: Any = None,
    **options: Any,
) -> Solution:
    """The chance of leaving the domain to a point where ``into(x)`` or ``into(x, y)`` is true.

    The result's ``value`` is that from ``start``. The ``options`` are those of `solve`.
    """
    if not callable(into):
        raise InputError(f"into must be a function, such as lambda x: x >= 1, not {into!r}")
    return solve(Problem(generator, domain, exterior=into, start=start), **options)


def mean_exit_time(
    generator: Generator, domain: Domain, start: Any = None, **options: Any
) -> Solution:
    """The mean time until the process leaves the domain.

    The result's ``value`` is that from ``start``. The ``options`` are those of `solve`.
    """
    return solve(Problem(generator, domain, source=1.0, start=start), **options)


def first_system(
    problem: Problem, tolerance: float | None, solver: Solver | None, degree: int | None = None
) -> System:
    is_asked_for_mesh = solver == "mesh"
    obstacle = None if is_asked_for_mesh else _obstacle_to_tensor(problem)
    solver = checked_solver(solver or ("mesh" if obstacle else "tensor"))
    if degree is not None and degree not in (allowed := _DEGREES[solver]):
        raise InputError(f"the {solver} solver's degree lies from {allowed[0]} to {allowed[-1]}")
    tolerance = checked_tolerance(tolerance, solver)
    if solver == "mesh":
        from pide.solver.mesh.system import MeshSystem

        return MeshSystem.first(problem, tolerance, degree, shared=is_asked_for_mesh)
    if obstacle:
        raise InputError(f"the tensor solver cannot take {obstacle}; the mesh solver can")
    refuse_ties(problem)
    from pide.solver.box.system import BoxSystem

    elements = cache(partial(BoxSystem.first, problem, tolerance, degree))
    return LatticeSystem.first(problem, tolerance, elements) or elements()


def _obstacle_to_tensor(problem: Problem) -> str | None:
    if not isinstance(problem.domain, Box):
        return "a mesh"
    if problem.dimension == 2 and (problem.operator.varying or callable(problem.killing)):
        return "coefficients that vary over a rectangle"
    return None
