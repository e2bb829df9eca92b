"""Solve a user's problems, each with the method that suits it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, overload

import numpy as np

from pide.errors import InputError
from pide.numerics.threads import one_thread
from pide.solver.methods import method_for, settled, solved
from pide.solver.problem.domain import Box, Domain, Interval
from pide.solver.problem.exterior import beyond_an_end
from pide.solver.problem.generator import Generator
from pide.solver.problem.problem import Problem
from pide.solver.refinement.causes import refuse_no_exit
from pide.solver.refinement.choice import (
    STEPPED_TOLERANCE,
    Solver,
    checked_degree,
    checked_solver,
    checked_tolerance,
)
from pide.solver.refinement.level import Batch, Level
from pide.solver.solution import Solution
from pide.solver.standard import Place, exit_batches
from pide.solver.unbounded.cuts import solved_by_cuts


@overload
def solve(
    problem: Problem,
    tolerance: float | None = None,
    *,
    solver: Solver | None = None,
    degree: int | None = None,
    adapt: bool = True,
) -> Solution: ...
@overload
def solve(
    problem: Sequence[Problem],
    tolerance: float | None = None,
    *,
    solver: Solver | None = None,
    degree: int | None = None,
    adapt: bool = True,
) -> list[Solution]: ...
def solve(
    problem: Problem | Sequence[Problem],
    tolerance: float | None = None,
    *,
    solver: Solver | None = None,
    degree: int | None = None,
    adapt: bool = True,
) -> Solution | list[Solution]:
    """Solve to a relative ``tolerance``: by default 1e-6 (tensor solver) or 1e-4 (mesh solver).

    With an obstacle it is 1e-5, and with a horizon or an obstacle in the plane 1e-4.
    It holds at each start or, if there is none, against the largest value on a lattice of inner
    points. The tensor solver is taken if it can do the problem. Without ``adapt`` the first mesh
    is kept, and its error is only reported. ``degree`` is that of the elements.

    A list of problems gives a list of solutions. The mean exit times and exit chances of
    diffusions that differ only in their drifts are then solved as one batch.
    """
    problems: list[Any] = list(problem) if isinstance(problem, list | tuple) else [problem]
    for given in problems:
        if not isinstance(given, Problem):
            raise InputError(f"solve takes a pide.Problem, not a {type(given).__name__}")
    found: dict[int, Solution] = {}
    with one_thread():
        if solver in (None, "tensor") and degree is None and adapt:
            for batch, places in exit_batches(problems, checked_tolerance(tolerance, "tensor")):
                level = solved(batch, "tensor")
                found |= {n: Solution(problems[n], level, place) for n, place in places.items()}
        for n, given in enumerate(problems):
            if n not in found:
                level = solved_alone(given, tolerance, solver, degree, adapt)
                found[n] = Solution(given, level, Place((0,) * level.errors.ndim))
    solutions = [found[n] for n in range(len(problems))]
    return solutions[0] if isinstance(problem, Problem) else solutions


def exit_probability(
    generator: Generator,
    domain: Domain,
    into: Callable[..., Any] | str,
    start: Any = None,
    *,
    horizon: float | None = None,
    reflect: Callable[..., Any] | None = None,
    **options: Any,
) -> Solution:
    """The chance of leaving the domain to a point where ``into(x)`` or ``into(x, y)`` is true.

    On an interval ``into`` may be "lower" or "upper", for all beyond that end. A diffusion's
    chance then keeps its relative accuracy down to 1e-18. The result's ``value`` is that from
    ``start``. With a ``horizon``, only exits by then count. ``reflect`` is that of `Problem`, and
    the ``options`` are those of `solve`.

    On a mesh, ``into`` may name a group of lines in its Gmsh file.
    """
    if into in ("lower", "upper") and isinstance(domain, Interval):
        if np.isinf(domain.bounds[0, int(into == "upper")]):
            raise InputError(f"the {into} end is infinite, so no path leaves by it")
        into = beyond_an_end(domain, upward=into == "upper")
    elif isinstance(into, str) and not isinstance(domain, Box):
        into = domain.group(into)
        if generator.joint_jumps or any(law.components for law in generator.laws(2)):
            raise InputError("jumps land beyond a group's lines, so into must be a function")
    if not callable(into):
        raise InputError(f"into must be a function, such as lambda x: x >= 1, not {into!r}")
    problem = Problem(
        generator, domain, exterior=into, start=start, horizon=horizon, reflect=reflect
    )
    return solve(problem, **options)


def mean_exit_time(
    generator: Generator,
    domain: Domain,
    start: Any = None,
    *,
    horizon: float | None = None,
    reflect: Callable[..., Any] | None = None,
    **options: Any,
) -> Solution:
    """The mean time until the process leaves the domain, or until an earlier ``horizon``.

    The result's ``value`` is that from ``start``. ``reflect`` is that of `Problem`, and the
    ``options`` are those of `solve`.
    """
    problem = Problem(generator, domain, source=1.0, start=start, horizon=horizon, reflect=reflect)
    return solve(problem, **options)


def solved_alone(
    problem: Problem,
    tolerance: float | None,
    solver: Solver | None,
    degree: int | None = None,
    adapt: bool = True,
) -> Level:
    """One problem with any data. The default tolerance is that of the method which takes it."""
    if solver is not None:
        checked_solver(solver)
    if tolerance is None and problem.is_stepped:
        least = STEPPED_TOLERANCE[problem.dimension, problem.obstacle is not None]
        tolerance = max(least, checked_tolerance(None, solver or "tensor"))
    batch = Batch((problem,), np.empty(0), adapt=adapt, solver=solver)
    if not problem.domain.is_bounded:
        return solved_by_cuts(replace(batch, degree=degree), tolerance)
    refuse_no_exit(problem)
    method = method_for(batch, solver)
    degree = checked_degree(degree, method.solver)
    tolerances = np.array([checked_tolerance(tolerance, method.solver)])
    return settled(method, method.first(replace(batch, tolerances=tolerances, degree=degree)))
