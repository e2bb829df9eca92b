"""The two solvers' names, and the tolerances and degrees that each can be asked for."""

from typing import Literal

from pide.errors import InputError, require_finite

type Solver = Literal["tensor", "mesh"]

DEFAULT_TOLERANCE = {"tensor": 1e-6, "mesh": 1e-4}
# With a horizon or an obstacle, the default is no less than this, by dimension and obstacle.
STEPPED_TOLERANCE = {(1, False): 1e-6, (1, True): 1e-5, (2, False): 1e-4, (2, True): 1e-4}
MIN_TOLERANCE = {"tensor": 1e-10, "mesh": 1e-8}
MAX_TOLERANCE = 0.1
DEGREES = {"tensor": range(4, 15), "mesh": range(2, 7)}


def checked_solver(solver: Solver) -> Solver:
    if solver not in DEFAULT_TOLERANCE:
        raise InputError(f"solver must be 'tensor' or 'mesh', not {solver!r}")
    return solver


def checked_tolerance(tolerance: float | None, solver: Solver) -> float:
    if tolerance is None:
        return DEFAULT_TOLERANCE[solver]
    require_finite(tolerance=tolerance)
    if not MIN_TOLERANCE[solver] <= tolerance <= MAX_TOLERANCE:
        raise InputError(
            f"tolerance must lie between {MIN_TOLERANCE[solver]:g} and {MAX_TOLERANCE:g}, "
            f"not {tolerance:g}"
        )
    return tolerance


def checked_degree(degree: int | None, solver: Solver) -> int | None:
    allowed = DEGREES[solver]
    if degree is not None and degree not in allowed:
        raise InputError(f"the {solver} solver's degree lies from {allowed[0]} to {allowed[-1]}")
    return degree
