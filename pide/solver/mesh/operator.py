"""q − L on a mesh, and its inverse by GMRES."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from pide.errors import SolveError
from pide.numerics import Array
from pide.numerics.ranks import together
from pide.solver.linalg.petsc import PETSc, free_dropped
from pide.solver.mesh import tuning
from pide.solver.mesh.all_jumps import AllJumps, Jumps, split
from pide.solver.mesh.cells import push_forward
from pide.solver.mesh.forms import packed
from pide.solver.mesh.space import MeshSpace, PointFunction
from pide.solver.problem.operator import Operator

_PREFIX = "pide_"  # of the PETSc options by which a user may replace ours


class MeshOperator:
    """The local terms are a sparse matrix, and the jumps are applied without one.

    The preconditioner inverts the local terms, with a local surrogate for the jumps; with several
    surrogates, it adds their inverses. ``outer`` has each axis's nodes beyond the domain, if the
    exterior's data will be needed.
    """

    def __init__(
        self,
        operator: Operator,
        space: MeshSpace,
        killing: PointFunction,
        outer: Sequence[Array] = (),
    ) -> None:
        self.space, self.iterations = space, 0
        free_dropped(space.mesh.comm)
        kernel, rest = split(operator, space.mesh)
        with together(space.mesh.comm):
            factors, intensities = _intensities(operator, space)
            values = _coefficients(rest, space, killing)
        parts: list[Jumps] = []
        if any(process.jumps for process in rest.axes):
            from pide.solver.mesh.jumps import MeshJumps  # which loads the compiled loops

            parts.append(MeshJumps(rest, space, outer, intensities))
        if kernel:
            from pide.solver.mesh.isotropic import IsotropicJumps

            parts.append(IsotropicJumps(kernel, rest, space, outer, intensities))
        self.jumps = AllJumps(parts) if parts else None
        added = factors * self.jumps.local if self.jumps else 0
        self.coefficients = space.coefficients(values + added)
        self._local = space.matrix(self.coefficients)
        self._approximations = [self._local]
        if self.jumps:
            similar = (values + factors * own[:, None] for own in self.jumps.surrogates())
            self._approximations = [space.matrix(space.coefficients(own)) for own in similar]
        self._in, self._out = self._local.createVecs()

    def __call__(self, x: Array) -> Array:
        image = self._times(self._local, x)
        return image - self.jumps(x) if self.jumps else image

    def weigh(self, x: Array) -> Array:
        """The mass matrix times x."""
        return self._times(self._mass, x)

    def shifted(self, shift: float, held: Array | None = None) -> "MeshOperator":
        """The same with more killing, and with a penalty that keeps the ``held`` unknowns at 0."""

        def moved(matrix: PETSc.Mat) -> PETSc.Mat:
            matrix = matrix.copy()
            matrix.axpy(shift, self._mass, PETSc.Mat.Structure.SAME_NONZERO_PATTERN)
            if held is not None:
                diagonal = matrix.getDiagonal()
                diagonal.array[held] = tuning.HOLDING * abs(diagonal.array).max()
                matrix.setDiagonal(diagonal)
            return matrix

        shifted = copy(self)
        for name in ("_solver", "_adjoint_solver"):
            vars(shifted).pop(name, None)
        shifted._local = moved(self._local)
        shifted._approximations = [shifted._local]
        if self.jumps:
            shifted._approximations = list(map(moved, self._approximations))
        return shifted

    def ones(self) -> Array:
        return np.ones(self.space.size)

    def total(self, values: Array) -> Array:
        return self.space.mesh.total(values)

    def at(self, x: Array, points: Array) -> Array:
        return self.space.at(x, points)

    def invert(self, load: Array, tolerance: float, transposed: bool = False) -> Array:
        """Solve until the preconditioned residual has fallen by the factor ``tolerance``."""
        solver = self._adjoint_solver if transposed else self._solver
        solver.setTolerances(rtol=tolerance, atol=1e-300, max_it=tuning.MAX_ITERATIONS)
        self._in.array_w[:] = load
        solve = solver.solveTranspose if transposed and solver is self._solver else solver.solve
        try:
            solve(self._in, self._out)
        except PETSc.Error as error:
            raise error.__cause__ or error from None  # such as an interrupt from the keyboard
        self.iterations = solver.getIterationNumber()
        if solver.getConvergedReason() < 0:
            raise SolveError(f"the mesh solver's GMRES did not converge in {self.iterations} steps")
        return self._out.array_r.copy()

    @property
    def _uses_multigrid(self) -> bool:
        is_large = self.space.map.size_global > tuning.MULTIGRID_FROM
        return is_large and not self.space.element.discontinuous

    @property
    def _preconditioner(self) -> dict[str, Any]:
        if self.space.mesh.dimension == 1:
            return tuning.BANDED_FACTORISATION
        return tuning.MULTIGRID if self._uses_multigrid else tuning.FACTORISATION

    @cached_property
    def _solver(self) -> PETSc.KSP:
        return self._krylov(self._approximations, transposed=False)

    @cached_property
    def _adjoint_solver(self) -> PETSc.KSP:
        if not self._uses_multigrid:
            return self._solver
        # hypre's own transposed cycle is a much weaker one.
        transposes = [matrix.transpose(PETSc.Mat()) for matrix in self._approximations]
        return self._krylov(transposes, transposed=True)

    def _krylov(self, approximations: list[PETSc.Mat], transposed: bool) -> PETSc.KSP:
        comm = self.space.mesh.comm
        product = _LocalMinusJumps(self._local, self.jumps, transposed)
        matrix = PETSc.Mat().createPython(self._local.getSizes(), product, comm)
        solver = PETSc.KSP().create(comm)
        solver.setOperators(matrix, approximations[0])
        solver.setOptionsPrefix(_PREFIX)
        options = PETSc.Options(_PREFIX)
        chosen = tuning.GMRES | self._preconditioner
        ours = {name: value for name, value in chosen.items() if name not in options}
        for name, value in ours.items():
            options[name] = value
        solver.setFromOptions()
        if len(approximations) > 1:
            inverses = [self._krylov([own], transposed).getPC() for own in approximations]
            solver.setPC(PETSc.PC().createPython(_SumOfInverses(inverses), comm))
            solver.setOperators(matrix, approximations[0])
        solver.setUp()
        for name in ours:
            del options[name]
        return solver

    @cached_property
    def _mass(self) -> PETSc.Mat:
        dimension = self.space.mesh.dimension
        unit_killing = packed(np.zeros((dimension, dimension)), np.zeros(dimension), np.array(1.0))
        return self.space.matrix(self.space.coefficients(unit_killing))

    def _times(self, matrix: PETSc.Mat, x: Array) -> Array:
        self._in.array_w[:] = x
        matrix.mult(self._in, self._out)
        return self._out.array_r.copy()


class _LocalMinusJumps:
    """The products of a PETSc matrix of type Python."""

    def __init__(
        self, local: PETSc.Mat, jumps: Callable[..., Array] | None, transposed: bool
    ) -> None:
        self.local, self.jumps, self.transposed = local, jumps, transposed

    def mult(self, _: PETSc.Mat, x: PETSc.Vec, y: PETSc.Vec) -> None:
        self._apply(x, y, self.transposed)

    def multTranspose(self, _: PETSc.Mat, x: PETSc.Vec, y: PETSc.Vec) -> None:
        self._apply(x, y, not self.transposed)

    def _apply(self, x: PETSc.Vec, y: PETSc.Vec, transposed: bool) -> None:
        if transposed:
            self.local.multTranspose(x, y)
        else:
            self.local.mult(x, y)
        if self.jumps:
            y.array[:] -= self.jumps(x.array_r, transposed)


class _SumOfInverses:
    """The products of a PETSc preconditioner of type Python."""

    def __init__(self, inverses: list[PETSc.PC]) -> None:
        self.inverses = inverses

    def apply(self, _: PETSc.PC, x: PETSc.Vec, y: PETSc.Vec) -> None:
        self._add_up(PETSc.PC.apply, x, y)

    def applyTranspose(self, _: PETSc.PC, x: PETSc.Vec, y: PETSc.Vec) -> None:
        self._add_up(PETSc.PC.applyTranspose, x, y)

    def _add_up(self, product: Callable[..., None], x: PETSc.Vec, y: PETSc.Vec) -> None:
        total = np.zeros(len(x.array_r))
        for inverse in self.inverses:
            product(inverse, x, y)
            total += y.array_r
        y.array_w[:] = total


def _coefficients(operator: Operator, space: MeshSpace, killing: PointFunction) -> Array:
    """[cell, node, coefficient], with one cell and one node if they are constant."""
    on_sides = inside = space.mesh.bounds.mean(axis=1)[:, None, None]
    if space.element.varying:
        on_sides, inside = _node_points(space)
    drift = operator.local(inside)[0]
    covariance = operator.local(on_sides)[1]
    return packed(covariance / 2, drift, killing(inside))


def _intensities(operator: Operator, space: MeshSpace) -> tuple[Array, Array | None]:
    """The factors on the jumps' local terms, as `_coefficients`, and on the rest, if they vary."""
    if operator.intensity is None:
        return np.ones(1), None
    on_sides, inside = map(operator.intensity, _node_points(space))
    ones = np.ones((space.mesh.dimension,) * 2)
    factors = packed(np.multiply.outer(ones, on_sides), np.multiply.outer(ones[0], inside), inside)
    return factors, inside


def _node_points(space: MeshSpace) -> tuple[Array, Array]:
    """Each cell's nodes [axis, cell, node], as neighbours share them, and then just inside it.

    Neighbours must agree on the diffusion at their common side. The rest may step there.
    """
    mesh = space.mesh
    least = 16 * mesh.rounding
    grain = 2.0 ** np.floor(
        np.log2(max(tuning.SIDE_GRAIN * np.ptp(mesh.bounds, axis=1).max(), least))
    )
    nodes = push_forward(mesh.corners, space.nodes)
    inward = mesh.corners.mean(axis=1).T[..., None] - nodes
    radii = abs(inward).max(axis=(0, 2))[:, None]
    nudges = np.maximum(tuning.INSIDE_NUDGE, least / radii)
    return np.round(nodes / grain) * grain, nodes + nudges * inward
