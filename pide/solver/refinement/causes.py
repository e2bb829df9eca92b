"""Why a problem's tolerance was not reached."""

import numpy as np

from pide.errors import InputError, SolveError
from pide.solver.problem.data import spelt
from pide.solver.problem.problem import Problem
from pide.solver.refinement.probes import boundary_rays

_SCAN = np.linspace(1e-9, 1 - 1e-9, 2001)
_VANISHING = 1e-7  # of the largest variance


def cut_short(problem: Problem, unresolved: float) -> tuple[float, str]:
    """The relative error that no mesh removes, and what causes the most of it."""
    survey = problem.survey
    errors = {
        "the jumps are not known more closely, by their quadrature or by rounding": (
            problem.uncertainty
        ),
        "the exterior has a pole, or finer structure than its cells can follow": unresolved,
    }
    if survey:
        errors["too much of the value comes from the farthest jumps"] = survey.cut_off
        if not callable(problem.source) and not problem.source:
            blank = (
                "the exterior is 0 wherever it was read, but may hold a narrower patch; "
                "write that with comparisons, such as (a < x) & (x < b)"
            )
            errors[blank] = survey.unseen
    return sum(errors.values()), max(errors, key=errors.__getitem__)


def refuse_no_exit(problem: Problem) -> None:
    """Refuse a box that reflects all round, if nothing else ends the process."""
    if problem.reflect is None or problem.is_stepped or callable(problem.killing):
        return
    if not problem.killing and np.isfinite(problem.walls).all():
        raise InputError(
            "the whole boundary reflects, so the process never leaves; "
            "let a part of it absorb, or give killing or a horizon"
        )


def refuse_trap(problem: Problem) -> None:
    """Say where the process stays for ever, if that can be told from its coefficients."""
    jumps = any(process.jumps for process in problem.operator.axes)
    if jumps or problem.killing_at(problem.probes).any():
        return
    trap = _trap_on_line(problem) if problem.dimension == 1 else _trap_in_plane(problem)
    if trap:
        raise SolveError(f"the problem has no single finite solution: {trap}")


def _trap_on_line(problem: Problem) -> str | None:
    [(lower, upper)] = problem.domain.bounds
    points = lower + (upper - lower) * _SCAN[None]
    [drifts], [[variances]] = problem.operator.local(points)
    for end, k, inward in ((lower, 0, 1), (upper, -1, -1)):
        # As for a geometric Brownian motion whose logarithm drifts towards the end.
        distance = abs(points[0, k] - end)
        is_quadratic = 0 < variances[k] <= 100 * variances.max() * _SCAN[0] ** 2
        if is_quadratic and 2 * inward * drifts[k] * distance <= variances[k]:
            return f"the process can approach {end:g} for ever without leaving"
    still = variances <= _VANISHING * variances.max()
    floors, ceilings = points[0, still & (drifts >= 0)], points[0, still & (drifts <= 0)]
    if not len(floors) or not (ceilings >= floors[0]).any():
        return None
    ends = (round((x - lower) / (upper - lower), 6) for x in (floors[0], ceilings[-1]))
    first, last = (spelt(np.array([lower + (upper - lower) * end])) for end in ends)
    return f"the process never leaves from between {first} and {last}"


def _trap_in_plane(problem: Problem) -> str | None:
    origins, ends = boundary_rays(problem.domain, problem.probes)
    drifts, covariances = problem.operator.local(ends)
    scale = problem.operator.local(origins)[1].max()
    outward = np.sign(ends - origins)
    across = (abs(outward) * covariances.diagonal().T).sum(axis=0)
    if (across > _VANISHING * scale).any() or (drifts * outward > 0).any():
        return None
    return "the process never leaves: neither diffusion nor drift carries it across the boundary"


def too_fine(problem: Problem, unknowns: int) -> str:
    if problem.is_lattice_walk:
        return "jumps of fixed sizes give the solution more steps than can be followed"
    rough = "the solution has layers or singularities"
    if problem.dimension == 2 and problem.survey and any(problem.survey.sides):
        rough += ", or the exterior has oblique or curved steps,"
    return f"{rough} that {unknowns:,} unknowns do not resolve"
