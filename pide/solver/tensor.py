"""The tensor solver: refine each axis until two degrees agree to the tolerance."""

from dataclasses import replace
from functools import cache

import numpy as np

from pide.errors import SolveError
from pide.numerics import Array
from pide.numerics.threads import one_thread
from pide.solver import estimate, free_path
from pide.solver.axis import CHANCE, DEGREE_GAP, TIME, Axis
from pide.solver.discretisation import Discretisation
from pide.solver.problem import ExitProblem
from pide.solver.rectangle import Rectangle
from pide.solver.solution import Exits, Sampler, Solution, Tolerances
from pide.solver.unseen import unseen_errors

LARGE = 200  # unknowns on an axis
QUADRATURE_ERROR = 2e-11
KRYLOV_SHARE = 0.05  # of the tolerance
MAX_SOLVES = 3


def solve(
    problem: ExitProblem,
    wanted: Tolerances,
    first: Discretisation | None = None,
    alone: Exits | None = None,
) -> Solution:
    """Refine from ``first``. Given each coordinate ``alone``, only the pair's errors count."""
    tolerances = np.array([wanted.time, wanted.chance])
    chosen = first or Discretisation.first(problem, tolerances.min())
    reached = "the first mesh is already too large"
    while chosen.fits(problem):
        solution, errors = solve_on(problem, chosen, tolerances.min(), alone)
        if max(solution.unknowns) > LARGE:
            tolerances[TIME] = wanted.time_at_worst
        if ((accuracy := solution.accuracies) <= tolerances).all():
            return solution
        reached = f"the estimated error is {accuracy[np.argmax(accuracy / tolerances)]:.1e}"
        finer = chosen.refined(
            problem, [(error / tolerances[:, None]).max(axis=0) for error in errors]
        )
        hopeless = not alone and problem.uncertainty > tolerances.min()
        if hopeless or finer.sizes == chosen.sizes:
            break
        chosen = finer
    raise SolveError(
        f"the solver cannot reach a tolerance of {tolerances.min():g} on this model "
        f"({reached}); try a larger tolerance"
    )


def solve_on(
    problem: ExitProblem, chosen: Discretisation, tolerance: float, alone: Exits | None = None
) -> tuple[Solution, list[Array]]:
    """Solve once. Also returns each axis's relative errors, as [TIME or CHANCE, cell]."""
    axes, rectangle, joint = chosen.axes(problem), None, None
    if len(axes) == 1:
        times, chances = axes[0].values
        exits = Exits((chances,), (times,))
    else:
        rectangle = Rectangle(axes[0], axes[1], chosen.free)
        exits, adjoints, shares, inexact = _pair(rectangle, chosen.degree - DEGREE_GAP, tolerance)
        joint = rectangle, adjoints, shares

    changes = estimate.changes(axes, joint)
    if alone:
        exits = replace(exits, chances=alone.chances, times=alone.times)
        changes = [by_cause[1:] for by_cause in changes]
    accuracy, errors = estimate.relative_errors(axes, changes, exits)
    if problem.step and not joint and accuracy.min() <= tolerance:
        unseen = unseen_errors(axes[0])
        accuracy += estimate.combined(unseen).max(axis=1)
        errors[0] += abs(unseen).max(axis=1)
    accuracy += QUADRATURE_ERROR + (0 if alone else problem.uncertainty)
    if joint:
        accuracy += inexact
    if len(problem.couplings):
        accuracy += KRYLOV_SHARE * tolerance
    if chosen.free:
        accuracy += free_path.formula_error(problem)
    unknowns = tuple(axis.space.size for axis in axes)
    sampler = _sampler(axes, rectangle, tolerance)
    return Solution(exits, accuracy[TIME], accuracy[CHANCE], chosen, unknowns, sampler), errors


def lazy_fields(problem: ExitProblem, chosen: Discretisation, tolerance: float) -> Sampler:
    """The fields of results that were found another way. Nothing is solved until one is sampled."""
    solved = cache(lambda: solve_on(problem, chosen.for_the_plane(), tolerance)[0])
    return lambda *at: solved().sample_either(*at)


def _pair(rectangle: Rectangle, degree: int, tolerance: float) -> tuple[Exits, Array, Array, Array]:
    """The values, the adjoints, the equations' shares, and the error that inexact solves leave.

    That is the product of the solutions' error and the adjoints', which starts about as large.
    Very thin cells, or a correlation near 1, can make it count.
    """
    rough = rectangle.krylov_tolerance(KRYLOV_SHARE * tolerance)
    adjoints, coarse, errors = rectangle.adjoints(rough), None, []
    for _ in range(MAX_SOLVES):
        coarse = rectangle.solve(rough, degree, coarse)
        exits, shares = rectangle.exits(coarse, adjoints)
        errors.append(estimate.unsolved(shares, coarse, exits))
        if (inexact := 10 * errors[0] * errors[-1]).max() < 0.2 * tolerance:
            break
    return exits, adjoints, shares, inexact


def _sampler(axes: list[Axis], rectangle: Rectangle | None, tolerance: float) -> Sampler:
    @cache
    def covariances() -> Array:
        assert rectangle is not None
        with one_thread():
            return rectangle.solve(0.01 * tolerance)[0, CHANCE]

    def sample(variants: tuple[int, ...], points: tuple[Array, ...]) -> Array:
        arguments = list(zip(axes, variants, points, strict=True))
        chances = tuple(axis.sample(CHANCE, variant, x) for axis, variant, x in arguments)
        if rectangle is None or not rectangle.coupled:
            return Exits(chances, ()).either
        rows, columns = (axis.basis(CHANCE, variant, x)[:, :-2] for axis, variant, x in arguments)
        return Exits(chances, (), rows @ covariances()[variants] @ columns.T).either

    return sample
