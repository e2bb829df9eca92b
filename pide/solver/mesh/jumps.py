"""The jump integral on a mesh, by way of a grid of discontinuous Legendre polynomials.

With Π the L² projection onto the grid and J the integral's Galerkin matrix there, it is

    Πᵀ(J + λ)Π − λ.

The rate λ joins the local killing, and holds down what the grid does not see. If the mesh is the
grid, Π loses nothing and this is the exact Galerkin matrix.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pide.numerics import Array
from pide.solver.mesh import tuning
from pide.solver.mesh.background import Background
from pide.solver.mesh.exterior import exterior_on
from pide.solver.mesh.forms import packed
from pide.solver.mesh.grid_lines import grid_lines, joined
from pide.solver.mesh.line_grid import LineGrid
from pide.solver.mesh.space import MeshSpace
from pide.solver.mesh.surrogate import moments, surrogate
from pide.solver.mesh.walks import without_step
from pide.solver.problem.measure import JumpMeasures
from pide.solver.problem.operator import Operator
from pide.solver.problem.problem import Problem
from pide.solver.problem.process import Process
from pide.solver.tensor.jump_matrix import jump_rows, past_end
from pide.solver.tensor.space import Space


class MeshJumps:
    """x ↦ Πᵀ(J + λ)Πx. ``local`` is what the jumps add to the forms' coefficients.

    If there are intensities[cell, node], the test functions are multiplied by them.
    """

    def __init__(
        self,
        operator: Operator,
        space: MeshSpace,
        outer: Sequence[Array],
        intensities: Array | None = None,
    ) -> None:
        self._operator, self._space = operator, space
        operator, degree = without_step(operator), space.element.degree
        axes, matrices, diffusions, rate = [], [], [], 0.0
        reflects = space.walls.reflecting_ends if space.walls else np.zeros((2, 2), bool)
        for k, lines in enumerate(grid_lines(space.mesh)):
            process, widths = operator.axes[k], np.diff(lines)
            walls = np.where(reflects[k], lines[[0, -1]], [-np.inf, np.inf])
            nodes = joined(lines, outer[k].clip(*walls)) if outer else lines
            axis = Space(nodes, degree, continuous=False)
            cells = np.arange(axis.cells)
            if space.mesh.dimension == 1:
                cells = np.searchsorted(axis.mesh, lines[:-1])
            short = tuning.SHORT_JUMP * widths.min()
            found, diffusion = _axis_matrices(process, axis, cells, short, reflects[k])
            axes.append(axis)
            matrices.append(found)
            diffusions.append(diffusion)
            rate += moments(process, np.median(widths) / degree**2)[2]
        self.local = packed(np.diag(diffusions), np.zeros(len(axes)), np.array(rate))
        self._integral: _OnLine | _InPlane
        if len(axes) == 1:
            self._integral = _OnLine(LineGrid(space, axes[0], intensities), matrices[0][0], rate)
        else:
            grid = Background(space, axes, intensities)
            self._integral = _InPlane(grid, matrices, operator.coupling.shock_rates, rate)

    def __call__(self, x: Array, transposed: bool = False) -> Array:
        return self._integral(self._integral.grid.project(x, transposed), transposed)

    def surrogates(self) -> list[Array]:
        """[cell, coefficient]: local terms that act like the jumps, for the preconditioner."""
        return [surrogate(self._operator, self._space)]

    def exterior_load(self, problem: Problem) -> Array:
        """What jumps bring from outside the domain."""
        return self._integral.exterior_load(problem)


class _OnLine:
    """Πᵀ(J + λ) on an interval, where J is one dense matrix."""

    def __init__(self, grid: LineGrid, rows: Array, rate: float) -> None:
        self.grid = grid
        self._inner = rows[:, grid.inner] + rate * np.eye(len(rows))
        self._outer = rows[:, ~grid.inner]

    def __call__(self, values: Array, transposed: bool) -> Array:
        image = values @ self._inner if transposed else self._inner @ values
        return self.grid.test(image, transposed)

    def exterior_load(self, problem: Problem) -> Array:
        return self.grid.test(self._outer @ self.grid.exterior(problem))


class _InPlane:
    """Πᵀ(J + λ) with J = J₁ ⊗ 1 + 1 ⊗ J₂ + Σ shock_rates[s] · S₁[s] ⊗ S₂[s].

    ``matrices`` has, for each axis, [J and then each S, row, column]. A function on the grid is a
    matrix, so each Kronecker product is a product from the right, a turn, and another one.
    """

    def __init__(
        self, grid: Background, matrices: list[Array], shock_rates: Array, rate: float
    ) -> None:
        self.grid, self._shock_rates, self._rate = grid, shock_rates, rate
        self._matrices = [
            np.ascontiguousarray(own[:, order[:, None], order])
            for own, order in zip(matrices, grid.orders, strict=True)
        ]

    def __call__(self, rows: Array, transposed: bool = False) -> Array:
        first, second = (m if transposed else m.mT for m in self._matrices)
        image = self._rate * rows
        if len(second):
            image += rows @ second[0]
        if len(first):
            columns = self.grid.turn(rows) @ first[0]
            for rate, one, other in zip(self._shock_rates, first[1:], second[1:], strict=True):
                columns += rate * self.grid.turn(rows @ other) @ one
            image += self.grid.turn_back(columns)
        return self.grid.test(image, transposed)

    def exterior_load(self, problem: Problem) -> Array:
        return self(exterior_on(self.grid, problem))


def _axis_matrices(
    process: Process, axis: Space, cells: Array, short: float, reflects: Array
) -> tuple[Array, float]:
    """[own measure or shock, row in ``cells``, column], and the diffusion for jumps left out."""
    if (jumps := process.jumps) is None:
        return np.empty((0, axis.size, axis.size)), 0.0
    diffusion = drift = 0.0
    if process.compensated:
        # Discontinuous functions have finite energy only under the longer of these jumps.
        jumps, diffusion = _longer_than(jumps, short)
        drift = -jumps.first_moment(process.truncation)
    plain = replace(process, jumps=jumps, compensated=False)
    matrices = jump_rows(axis, plain, cells)
    rows = np.add.outer(axis.cells * np.arange(axis.degree + 1), cells).ravel()
    walled = Space(axis.mesh, axis.degree, continuous=False, reflects=reflects.tolist())
    for end in walled.reflecting:  # a jump past it lands on it
        matrices += past_end(axis, plain, end)[:, rows, None] * walled.beyond[end][: axis.size]
    if drift:
        matrices[0] += drift * walled.derivative(upward=drift > 0)[rows, : axis.size]
    return matrices, diffusion


def _longer_than(jumps: JumpMeasures, short: float) -> tuple[JumpMeasures, float]:
    """Those jumps, and half the variance of the rest: Asmussen and Rosiński's approximation."""
    panels = abs(jumps.sizes).max(axis=1) > short
    atoms = abs(jumps.atom_sizes) > short
    left_out = np.append(np.repeat(~panels, jumps.sizes.shape[1]), ~atoms)
    sizes, masses = jumps.nodes
    longer = JumpMeasures(
        jumps.sizes[panels],
        jumps.densities[panels],
        jumps.atom_sizes[atoms],
        jumps.atom_masses[atoms],
    )
    return longer, float(sizes[left_out] ** 2 @ masses[left_out, 0] / 2)
