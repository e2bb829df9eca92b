"""Starts from which fixed jumps land exactly on the boundary, or on a step of the data.

With no drift or diffusion the process stays on a lattice. Such a start then lies on a step of u,
where its value need be that of neither side.
"""

import numpy as np

from pide.errors import InputError
from pide.numerics import Array
from pide.solver.problem.data import spelt
from pide.solver.problem.problem import Problem
from pide.solver.problem.process import Process

MAX_POINTS = {1: 10_000, 2: 200}  # on an axis, by dimension


def refuse_ties(problem: Problem) -> None:
    atoms = [
        c.jumps.atom_sizes if c.jumps and _rests(c) else np.empty(0) for c in problem.operator.axes
    ]
    nudges = np.diag(1e-9 * np.ptp(problem.domain.bounds, axis=1) + 100 * problem.skin)
    for k in np.flatnonzero([len(sizes) for sizes in atoms]):
        nudge = nudges[:, [k]]
        for start in problem.starts.T:
            # On the boundary itself, the value is the limit from inside.
            if not problem.domain.contains(_held(problem, start[:, None] + nudge * [-1, 1])).all():
                continue
            axes = (_visited(problem, j, x, atoms[j]) for j, x in enumerate(start))
            points = np.array(np.meshgrid(*axes)).reshape(problem.dimension, -1)
            # The far pair gives a scale to data that are 0 at every point visited.
            below, above, *far = (_data(problem, points + n * nudge) for n in (-1, 1, -1e6, 1e6))
            scales = abs(np.hstack([below, above, *far])).max(axis=1, keepdims=True)
            for point in points[:, (abs(above - below) > 1e-4 * scales).any(axis=0)].T:
                raise InputError(
                    f"from the start {spelt(start)}, jumps land exactly on the boundary or on a "
                    f"step of the data, at {spelt(point)}; put those between the points visited, "
                    "as in Interval(0.5, 9.5) and x > 9.5 for a walk that ends at 0 or 10"
                )


def _rests(process: Process) -> bool:
    """Whether it stands still between jumps."""
    return not (process.volatility or process.drifts.any() or process.infinite_activity)


def _visited(problem: Problem, axis: int, start: float, sizes: Array) -> Array:
    """Where jumps of these sizes lead, up to the first landing outside."""
    lower, upper = problem.domain.bounds[axis]
    grain = 1e-10 * (upper - lower)
    floor, ceiling = problem.walls[axis] - start
    seen, frontier = {0: 0.0}, [0.0]
    while frontier and len(seen) < MAX_POINTS[problem.dimension]:
        landings = np.add.outer(frontier, sizes).ravel().clip(floor, ceiling).tolist()
        reached = {round(x / grain): x for x in landings}
        new = {key: x for key, x in reached.items() if key not in seen}
        seen |= new
        frontier = [x for x in new.values() if lower < start + x < upper or x in (floor, ceiling)]
    return start + np.array(list(seen.values()))


def _held(problem: Problem, points: Array) -> Array:
    return points.clip(problem.walls[:, :1], problem.walls[:, 1:])


def _data(problem: Problem, points: Array) -> Array:
    """[whether inside, source, killing or exterior; point]."""
    points = _held(problem, points)
    inside = problem.domain.contains(points)
    data = np.zeros((4, len(inside)))
    data[0] = inside
    data[1:3, inside] = problem.source_at(points[:, inside]), problem.killing_at(points[:, inside])
    data[3, ~inside] = problem.exterior_at(points[:, ~inside], strict=False)
    return data
