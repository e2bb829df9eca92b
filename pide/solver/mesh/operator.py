"""q − L on a mesh, and its inverse by GMRES."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from pide.errors import SolveError
from pide.numerics import Array
from pide.numerics.ranks import together
from pide.solver.mesh import cells as shapes
from pide.solver.mesh.space import MeshSpace
from pide.solver.petsc import Keeper, PETSc
from pide.solver.problem import ExitProblem

MAX_ITERATIONS = 600
MULTIGRID_FROM = 10_000  # unknowns; below this, factorising is quicker

_MULTIGRID = {
    "pc_type": "hypre",
    "pc_hypre_boomeramg_coarsen_type": "HMIS",
    "pc_hypre_boomeramg_interp_type": "ext+i",
    "pc_hypre_boomeramg_P_max": 4,
    "pc_hypre_boomeramg_strong_threshold": 0.4,
}
_FACTORISATION = {"pc_type": "lu", "pc_factor_mat_solver_type": "mumps", "mat_mumps_icntl_14": 60}


class MeshOperator:
    """The local terms are a sparse matrix, and the jumps are applied without one.

    The preconditioner inverts the local terms, with a local surrogate for the jumps.
    """

    def __init__(
        self,
        operator: ExitProblem,
        space: MeshSpace,
        killing: Callable[[Array], Array],
        outer: Sequence[Array] = (np.empty(0),) * 2,
    ) -> None:
        self.space, self.iterations, self._kept = space, 0, Keeper()
        with together(space.mesh.comm):
            values = _coefficients(operator, space, killing)
        self.jumps = None
        if any(coordinate.jumps for coordinate in operator.coordinates):
            from pide.solver.mesh.background import grid_lines
            from pide.solver.mesh.jumps import Jumps

            self.jumps = Jumps(operator, space, grid_lines(space.mesh), list(outer), self._kept)
        self.coefficients = space.coefficients(values + (self.jumps.local if self.jumps else 0))
        self._local = self._approximation = self._kept(space.matrix(self.coefficients))
        if self.jumps:
            similar = space.coefficients(values + self.jumps.surrogate()[:, None])
            self._approximation = self._kept(space.matrix(similar))
        self._in, self._out = map(self._kept, self._local.createVecs())

    def __call__(self, x: Array) -> Array:
        image = self._times(self._local, x)
        return image - self.jumps(x) if self.jumps else image

    def weigh(self, x: Array) -> Array:
        return self._times(self._mass, x)

    def ones(self) -> Array:
        return np.ones(self.space.size)

    def total(self, values: Array) -> Array:
        return self.space.mesh.total(values)

    def at(self, x: Array, points: Array) -> Array:
        return self.space.at(x, points)

    def invert(self, load: Array, tolerance: float, transposed: bool = False) -> Array:
        solver = self._adjoint_solver if transposed else self._solver
        self._in.array_w[:] = load
        solver.setTolerances(rtol=tolerance, atol=1e-300, max_it=MAX_ITERATIONS)
        direct = transposed and solver is self._solver
        (solver.solveTranspose if direct else solver.solve)(self._in, self._out)
        self.iterations = solver.getIterationNumber()
        if solver.getConvergedReason() < 0:
            raise SolveError(f"the mesh solver's GMRES did not converge in {self.iterations} steps")
        return self._out.array_r.copy()

    @property
    def _uses_multigrid(self) -> bool:
        return not self.space.element.broken and self.space.map.size_global > MULTIGRID_FROM

    @cached_property
    def _solver(self) -> PETSc.KSP:
        return self._krylov(self._approximation, transposed=False)

    @cached_property
    def _adjoint_solver(self) -> PETSc.KSP:
        if not self._uses_multigrid:
            return self._solver
        # hypre's own transposed cycle is a much weaker one.
        return self._krylov(self._kept(self._approximation.transpose(PETSc.Mat())), transposed=True)

    def _krylov(self, approximation: PETSc.Mat, transposed: bool) -> PETSc.KSP:
        comm, shell = self.space.mesh.comm, _Shell(self._local, self.jumps, transposed)
        matrix = self._kept(PETSc.Mat().createPython(self._local.getSizes(), shell, comm))
        solver = self._kept(PETSc.KSP().create(comm))
        solver.setOperators(matrix, approximation)
        solver.setOptionsPrefix("pide_")
        options = PETSc.Options("pide_")
        chosen = {
            "ksp_type": "gmres",
            "ksp_gmres_restart": 100,
            "ksp_gmres_cgs_refinement_type": "refine_ifneeded",
        }
        chosen |= _MULTIGRID if self._uses_multigrid else _FACTORISATION
        ours = {name: value for name, value in chosen.items() if name not in options}
        for name, value in ours.items():
            options[name] = value
        solver.setFromOptions()
        solver.setUp()
        for name in ours:
            del options[name]
        return solver

    @cached_property
    def _mass(self) -> PETSc.Mat:
        return self._kept(self.space.matrix(self.space.coefficients(np.eye(6)[5])))

    def _times(self, matrix: PETSc.Mat, x: Array) -> Array:
        self._in.array_w[:] = x
        matrix.mult(self._in, self._out)
        return self._out.array_r.copy()


class _Shell:
    def __init__(
        self, local: PETSc.Mat, jumps: Callable[..., Array] | None, transposed: bool
    ) -> None:
        self.local, self.jumps, self.transposed = local, jumps, transposed

    def mult(self, _: PETSc.Mat, x: PETSc.Vec, y: PETSc.Vec, transposed: bool = False) -> None:
        transposed |= self.transposed
        (self.local.multTranspose if transposed else self.local.mult)(x, y)
        if self.jumps:
            y.array[:] -= self.jumps(x.array_r, transposed)

    def multTranspose(self, matrix: PETSc.Mat, x: PETSc.Vec, y: PETSc.Vec) -> None:
        self.mult(matrix, x, y, transposed=True)


def _coefficients(
    operator: ExitProblem, space: MeshSpace, killing: Callable[[Array], Array]
) -> Array:
    """[cell, node, coefficient], with one cell and one node if they are constant."""
    on_sides = inside = space.mesh.bounds.mean(axis=1)[:, None, None]
    if space.element.varying:
        # Neighbours must agree on the diffusion at their common side. The rest may step there.
        grain = 2.0 ** np.floor(np.log2(1e-11 * abs(space.mesh.bounds).max()))
        on_sides = np.round(shapes.push_forward(space.mesh.corners, space.nodes) / grain) * grain
        inside = shapes.push_forward(space.mesh.corners, space.nodes + 1e-8 * (1 / 3 - space.nodes))
    half = operator.local(on_sides)[1] / 2
    return np.stack(
        [half[0, 0], half[0, 1], half[1, 1], *operator.local(inside)[0], killing(inside)], axis=-1
    )
