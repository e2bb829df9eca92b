"""The error of a value at the start: its change from a lower degree, which adjoints split by cell.

This is the dual-weighted residual of Becker and Rannacher (Acta Numerica 10). The basis is ordered
by degree, so the new unknowns of an axis are its last `DEGREE_GAP` · cells.
"""

from collections.abc import Sequence

import numpy as np

from pide.errors import SolveError
from pide.numerics import Array
from pide.solver.problem.clock import Steps
from pide.solver.problem.operator import Operator
from pide.solver.refinement.level import CHANCE
from pide.solver.tensor import tuning
from pide.solver.tensor.exit_axis import ExitAxis
from pide.solver.tensor.grading import has_sharp_corners
from pide.solver.tensor.joint import JointEquations
from pide.solver.tensor.tuning import DEGREE_GAP


def own_changes(axis: ExitAxis) -> Array:
    """Each unknown's part in the change of an axis's values, as [1, kind, variant, row]."""
    functionals = axis.scales[..., None, None] * axis.start
    return axis.changes(functionals)[None, :, :, 0]


def joint_changes(equations: JointEquations, adjoints: Array, shares: Array) -> list[Array]:
    """For each axis, the same for v and w, as [cause, kind, variant, variant, row].

    The causes are the rectangle's equations, with their ``shares`` from `JointEquations.at_start`,
    and for w the axis's own error in its source.
    """
    first, second = equations.axes
    old_rows = first.space.size_at(first.space.degree - DEGREE_GAP)
    # An equation that is new on both axes is charged to the first.
    by_equations = shares.sum(axis=-1), shares[..., :old_rows, :].sum(axis=-2)
    if equations.kinds == 1:
        return [part[None] for part in by_equations]
    found = [np.stack([part, np.zeros_like(part)]) for part in by_equations]
    in_source = (
        axis.changes(equations.dependence_on_chances(adjoints, k))[CHANCE]
        for k, axis in enumerate((first, second))
    )
    found[0][1, CHANCE] = next(in_source)
    found[1][1, CHANCE] = next(in_source).swapaxes(0, 1)
    return found


def relative_errors(
    operator: Operator, axes: Sequence[ExitAxis], changes: Sequence[Array], sizes: Array
) -> tuple[Array, list[Array]]:
    """The errors relative to sizes[kind, variants...], and each axis's worst as [kind, cell]."""
    total, by_cell = np.zeros(sizes.shape), []
    for axis, change in zip(axes, changes, strict=True):
        cells = axis.space.cells
        new = change[..., -DEGREE_GAP * cells :] / sizes[..., None]
        new = new * _weights(operator, axis).ravel()
        total += combined(new).sum(axis=0)
        squares = (new * new).reshape(len(new), len(sizes), -1, DEGREE_GAP, cells)
        by_cell.append(np.sqrt(squares.sum(axis=-2)).sum(axis=0).max(axis=1))
    if not np.isfinite(total).all():
        raise SolveError("the solver broke down on this model")
    return total, by_cell


def combined(parts: Array) -> Array:
    """Parts of opposite sign may cancel by chance, so they are also added in squares."""
    return np.maximum(abs(parts.sum(axis=-1)), np.sqrt(np.vecdot(parts, parts)))


def _weights(operator: Operator, axis: ExitAxis) -> Array:
    """[new degree, cell]: how many times its change the error may be."""
    smooth = all(process.diffuses for process in operator.axes)
    if smooth:
        by_degree = tuning.SMOOTH_WEIGHTS
    elif isinstance(operator.clock, Steps) and not len(axis.process.clusters[0]):
        by_degree = tuning.SMOOTH_WALK_WEIGHTS
    elif len(operator.axes) == 2 and all(process.has_kinked_paths for process in operator.axes):
        by_degree = tuning.KINKED_WEIGHTS
    else:
        by_degree = tuning.ROUGH_WEIGHTS
    weights = np.empty((DEGREE_GAP, axis.space.cells))
    weights.T[:] = by_degree
    if smooth and (has_sharp_corners(operator) or len(axis.tilts) > 1):
        weights.T[[0, -1]] = tuning.SLOW_END_WEIGHTS
    return weights
