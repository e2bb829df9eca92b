"""The grids on which a solve starts, chosen so that most need no refinement."""

import math
from dataclasses import dataclass, replace

import numpy as np

from pide.numerics import Array
from pide.solver.problem.clock import Steps
from pide.solver.problem.operator import Operator
from pide.solver.tensor import free_path, grading, tuning, walk_grading
from pide.solver.tensor.grid import Grid


@dataclass(frozen=True)
class Grids:
    """For the axes ``alone``, and for their ``joint`` terms.

    An axis's own solutions have layers and kinks, which cost little on an interval. The rectangle
    gives only the time of the first exit and a covariance, which seldom need them all.
    """

    alone: Grid
    joint: Grid


def first_grids(operator: Operator, bounds: Array, tolerance: float) -> Grids:
    if isinstance(operator.clock, Steps):
        degree = degree_for(tolerance, tuning.LEAST_WALK_DEGREE)
        grid = walk_grid(operator, bounds, tolerance, degree)
        return Grids(grid, grid)
    axes = range(len(operator.axes))
    meshes = tuple(grading.first_mesh(operator, bounds, k, tolerance) for k in axes)
    degree = degree_for(tolerance, tuning.LEAST_DEGREE) + _extra_degree(operator, bounds)
    allowed = tuning.FREE_PATH_SHARE * tolerance
    free = len(meshes) == 2 and free_path.formula_error(operator, bounds) < allowed
    alone = plane = Grid(meshes, degree, free, grading.is_narrow(bounds)).for_the_plane()
    if not plane.shared:
        # Many kinks crowd the ends, so the middle of a wide interval still needs a high degree.
        affordable = tuning.MAX_AXIS // 2 // max(map(len, meshes))
        alone = replace(plane, degree=max(min(degree, affordable), plane.degree))
    if len(meshes) == 1:
        return Grids(alone, plane)
    if math.prod(alone.sizes) < tuning.CHEAP_RECTANGLE:
        return Grids(plane, plane)
    needed = degree_for(tolerance / _first_exit_share(operator, bounds), 0)
    saved = degree_for(tolerance, tuning.LEAST_DEGREE) - needed
    joint_degree = min(max(degree - saved, tuning.LEAST_JOINT_DEGREE), plane.degree)
    return Grids(alone, replace(plane, degree=joint_degree))


def walk_grid(operator: Operator, bounds: Array, tolerance: float, degree: int) -> Grid:
    axes = range(len(operator.axes))
    meshes = tuple(walk_grading.first_mesh(operator, bounds, k, tolerance) for k in axes)
    return Grid(meshes, degree, shared=bool(abs(bounds).max() <= tuning.NARROW_WALK))


def joint_walk_grid(operator: Operator, bounds: Array, alone: Grid, tolerance: float) -> Grid:
    """From the grid that two walks needed ``alone``, less any layer that is too thin to count."""
    meshes = list(alone.meshes)
    for k, process in enumerate(operator.axes):
        if grading.overshoot_layer(process) <= tuning.JOINT_LAYER * tolerance:
            meshes[k] = walk_grading.first_mesh(operator, bounds, k, math.inf)
    degree = min(degree_for(tolerance, tuning.LEAST_JOINT_DEGREE), alone.degree)
    return replace(alone, meshes=tuple(meshes), degree=degree)


def degree_for(tolerance: float, least: int) -> int:
    degree = round(tuning.DEGREE_AT_ONE - tuning.DEGREE_A_DIGIT * math.log10(tolerance))
    return min(max(degree, least), tuning.HIGHEST_DEGREE)


def _extra_degree(operator: Operator, bounds: Array) -> int:
    """Without jumps solutions are smooth, and a higher degree follows steep ones at least cost."""
    if any(process.jumps for process in operator.axes):
        return 0
    if not grading.is_narrow(bounds):
        return 1
    if not grading.has_sharp_corners(operator):
        return 0
    return 3 if abs(operator.coupling.correlation) > tuning.VERY_SHARP_CORRELATION else 2


def _first_exit_share(operator: Operator, bounds: Array) -> float:
    """A bound, with room to spare, on the faster axis's time over the slower one's."""
    widths = np.ptp(bounds, axis=1) + 1e-100
    speeds = (abs(process.mean_velocities) + 1e-100 for process in operator.axes)
    one, other = map(np.divide, widths, speeds)
    ratio = min(one.max() / other.min(), other.max() / one.min())
    return min(tuning.FIRST_EXIT_ROOM * ratio, 1)
