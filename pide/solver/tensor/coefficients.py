"""Coefficients that vary along an interval."""

from collections.abc import Callable

from pide.numerics import Array
from pide.solver.problem.operator import Operator
from pide.solver.tensor.axis import Axis
from pide.solver.tensor.closed import closed_nodes, stiffness_between

type Local = Callable[[Array], tuple[Array, Array]]  # as `Operator.local`


def varying_generator(axis: Axis, operator: Operator) -> Array:
    """The matrix of ½ σ²(x) u″ + b(x) u′ + the jumps. Each sign of b is upwinded by itself."""
    local: Local = operator.local
    space, stiffness = axis.space, axis.stiffness
    if not space.continuous:
        closed = closed_nodes(space.mesh, local)
        if closed.any():
            stiffness = axis.padded(stiffness_between(space, closed, axis.upward))
    [drifts], [[variances]] = local(space.points[None])
    matrix = -multiplied(axis, variances / 2, stiffness)
    matrix += multiplied(axis, drifts.clip(0), axis.padded(space.derivative(upward=True)))
    matrix += multiplied(axis, drifts.clip(None, 0), axis.padded(space.derivative(upward=False)))
    if space.reflecting:
        matrix += axis.pushes(drifts[[0, -1]])
    if axis.jumps is None:
        return matrix
    jumps = axis.jumps[0, 0, 0]
    if operator.intensity:
        jumps = multiplied(axis, operator.intensity(space.points[None]), jumps)
    return matrix + jumps


def multiplied(axis: Axis, factor: Array, matrix: Array) -> Array:
    """The operator ``matrix``, followed by a ``factor`` that is given at the space's points."""
    values = axis.space.values(axis.space.points)[:, :-2]
    return axis.space.integrals(values.T * factor).T @ axis.unweighed(matrix)
