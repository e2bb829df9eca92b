"""Exit chances and times as smooth functions of the bounds, with gradients from the adjoint."""

from functools import cached_property

import numpy as np

from pide.numerics import Array
from pide.solver.problem.operator import Operator
from pide.solver.refinement.level import CHANCE, TIME
from pide.solver.tensor import tuning
from pide.solver.tensor.exit_axis import ExitAxis
from pide.solver.tensor.joint import JointEquations
from pide.solver.tensor.plan import Grids

_RELATIVE_MOVE, _LEAST_MOVE = 1e-6, 1e-8  # of a bound, in a difference quotient


class Linearisation:
    """The exits on ``grids`` that are stretched to ``bounds``, and how they move with those."""

    def __init__(self, operator: Operator, bounds: Array, grids: Grids) -> None:
        self._operator, self._bounds = operator, bounds
        # The first is for each axis's own values, and the last for the joint terms.
        self._grids = [grids.alone, grids.joint]
        if len(bounds) == 1:
            self._grids = [grids.alone]
        elif grids.joint.covers(grids.alone):
            self._grids = [grids.joint]
        stretched = (grid.stretched(operator, bounds) for grid in self._grids)
        self._axes = [[grid.axis(operator, k) for k in range(len(bounds))] for grid in stretched]
        if len(bounds) == 2:
            self._equations = equations = self._joint(self._axes[-1])
            residual = equations.krylov_tolerance(tuning.SKETCH_VALUE_ERROR)
            self._frozen = equations.solve(residual), equations.adjoints(residual)

    @cached_property
    def values(self) -> Array:
        """[mean time until the last exit, or chance of either watched exit; variants...]."""
        if len(self._bounds) == 1:
            return self._axes[0][0].values
        return self._lagrangian(self._axes[0], self._equations)

    def derivative(self, k: int, side: int) -> Array:
        """Of `values`, in axis k's lower (0) or upper (1) bound.

        The Lagrangian is stationary in the solution and the adjoint, so with both frozen its
        change under a small move of the mesh is the change of the values. Nothing 2D is solved.
        """
        operator, bounds = self._operator, self._bounds.copy()
        through_zero = operator.axes[k].moves_between_jumps
        reach = abs(bounds[k, side]) if through_zero else np.ptp(bounds[k])
        move = (2 * side - 1) * max(_RELATIVE_MOVE * reach, _LEAST_MOVE)
        bounds[k, side] += move
        axes = [list(own) for own in self._axes]
        for grid, own in zip(self._grids, axes, strict=True):
            own[k] = grid.stretched(operator, bounds).axis(operator, k)
        if len(bounds) == 1:
            return (axes[0][0].values - self.values) / move
        return (self._lagrangian(axes[0], self._joint(axes[-1])) - self.values) / move

    def _lagrangian(self, alone: list[ExitAxis], equations: JointEquations) -> Array:
        one, other = alone[0].values, alone[1].values
        values = one[:, :, None] + other[:, None, :]
        values[CHANCE] -= np.outer(one[CHANCE], other[CHANCE])
        values[TIME : equations.kinds] -= equations.at_start(*self._frozen)[0]
        return values

    def _joint(self, axes: list[ExitAxis]) -> JointEquations:
        return JointEquations(self._operator, axes, 2, self._grids[-1].free)
