"""The first derivatives of a solution, from new solves that refine until those settle."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pide.errors import SolveError
from pide.numerics import Array
from pide.solver.methods import solved
from pide.solver.problem.domain import Box
from pide.solver.problem.problem import Problem
from pide.solver.refinement.level import Batch, Level
from pide.solver.refinement.slope import Slope
from pide.solver.unbounded.cuts import solved_by_cuts

_STEPS = 2.0 ** np.array([-15, -18, -21, -24])  # of the width; powers of 2 add exactly
_FLAT = 1e-2  # of |u| over the width; a smaller gradient is held to the absolute error of this


def gradient(
    problem: Problem,
    rough: Callable[[Array], Array],
    widths: Array,
    points: Array,
    tolerance: float,
) -> Array:
    """[axis, point], to a ``tolerance`` that is relative to the largest of them.

    The ``rough`` solution, which varies over these ``widths``, gives the stencils and the scale.
    """
    domain = problem.domain
    if not isinstance(domain, Box):  # one rank may ask by itself
        domain = domain.unshared  # type: ignore[attr-defined]
    problem = replace(problem, domain=domain, start=points.T)
    slopes = []
    for axis, width in enumerate(widths):
        steps = _STEPS * 2.0 ** np.round(np.log2(width))
        tried = [Slope(domain, axis, step, width) for step in steps]
        slopes.append(min(tried, key=lambda slope: slope.doubt(rough, points)))
    around = domain.probes() if domain.is_bounded else points
    least = _FLAT * abs(rough(np.hstack([points, around]))).max() / widths.max()
    scale = max(least, *(abs(slope.of(rough, points)).max() for slope in slopes)) or 1.0
    found = []
    for slope in slopes:
        if slope.doubt(rough, points) > tolerance * scale:
            raise SolveError(
                f"the derivative cannot be read to a tolerance of {tolerance:g}: the solution is "
                "not smooth at that point, or rounding swamps its changes"
            )
        level = _solved(problem, replace(slope, scale=scale), tolerance)
        found.append(level.at((0,) * level.errors.ndim, points))
    return np.array(found)


def _solved(problem: Problem, slope: Slope, tolerance: float) -> Level:
    batch = Batch((problem,), np.array([tolerance]), slope=slope)
    return solved(batch, None) if problem.domain.is_bounded else solved_by_cuts(batch, tolerance)
