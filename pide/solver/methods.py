"""The table of methods. A batch goes to the first that takes it."""

from dataclasses import replace

from pide.errors import InputError
from pide.numerics import Array
from pide.solver.evolution.methods import SteppedOnBox, SteppedOnMesh
from pide.solver.markov.methods import Counting, FixedJumps, Marching
from pide.solver.problem.clusters import is_lattice
from pide.solver.refinement.choice import Solver
from pide.solver.refinement.level import Batch, Level, Method, TooRough
from pide.solver.refinement.refine import refine
from pide.solver.refinement.two_degrees import TwoDegrees
from pide.solver.tensor.methods import TensorExits, TensorField


class OnMesh:
    """DOLFINx, on any domain and across MPI ranks. It starts only when this method solves."""

    solver: Solver = "mesh"

    def refusal(self, batch: Batch) -> str | None:
        problem = (batch.whole or batch).problem
        if batch.is_of_exits and any(
            is_lattice(problem.marginal(k)) for k in range(problem.dimension)
        ):
            return "a ratio that moves on a lattice, as with counts"
        return None

    def first(self, batch: Batch) -> Level:
        from pide.solver.mesh.exits import MeshExits
        from pide.solver.mesh.system import MeshSystem

        if batch.is_of_exits:
            return MeshExits(batch)
        shared = batch.solver == "mesh"
        return TwoDegrees(
            batch, MeshSystem.first(batch.problem, batch.tolerance, batch.degree, shared)
        )


METHODS: list[Method] = [
    Counting(),
    TensorExits(),
    Marching(),
    FixedJumps(),
    TensorField(),
    OnMesh(),
]
STEPPED_METHODS: list[Method] = [SteppedOnBox(), SteppedOnMesh()]  # with a horizon or an obstacle


def method_for(batch: Batch, solver: Solver | None, after: Method | None = None) -> Method:
    """The first that takes the batch, among the ``solver``'s if one is named."""
    table = STEPPED_METHODS if batch.problem.is_stepped else METHODS
    later = table[table.index(after) + 1 :] if after else table
    refusal = None
    for method in later:
        if solver in (None, method.solver):
            refusal = method.refusal(batch)
            if refusal is None:
                return method
    if solver is None:
        raise InputError(f"neither solver can take {refusal}")
    other = "mesh" if solver == "tensor" else "tensor"
    raise InputError(f"the {solver} solver cannot take {refusal}; the {other} solver can")


def settled(method: Method, level: Level, tolerances: Array | None = None) -> Level:
    """A ``method``'s level, refined to the ``tolerances``; or the next's, if it gives way."""
    try:
        return refine(level, tolerances)
    except TooRough:
        batch = level.batch if tolerances is None else replace(level.batch, tolerances=tolerances)
        method = method_for(batch, method.solver, after=method)
        return settled(method, method.first(batch))


def solved(batch: Batch, solver: Solver | None) -> Level:
    method = method_for(batch, solver)
    return settled(method, method.first(batch))
