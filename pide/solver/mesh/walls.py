"""Which sides of a mesh's boundary reflect, and the nodes that a mixed boundary needs.

A side reflects as a whole or not at all. So each junction, where the reflecting part ends, must be
a node: two degrees on one mesh would agree on a misplaced one, and no estimate would see it.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from mpi4py import MPI

from pide.errors import InputError, SolveError
from pide.numerics import Array
from pide.numerics.ranks import together
from pide.solver.mesh import tuning
from pide.solver.mesh.cells import AROUND
from pide.solver.mesh.domain import Mesh
from pide.solver.mesh.sides import side_breaks
from pide.solver.problem.data import sample
from pide.solver.problem.problem import Problem

type Predicate = Callable[..., Any]

_SKIN = 500  # roundings; a predicate may hold on the boundary, or only this far beyond it
_PARALLEL = 1e-9  # of a unit normal's component, below which jumps run along the wall


class Walls:
    """``reflects`` says for each row of the mesh's `boundary` whether it does."""

    def __init__(self, mesh: Mesh, reflect: Predicate) -> None:
        self._mesh = mesh
        self._middles, normals = mesh.walls
        self._normals = normals / np.linalg.norm(normals, axis=0)
        with together(mesh.comm):
            self.reflects = _holds(reflect, self._middles, _SKIN * mesh.rounding * self._normals)

    @property
    def reflecting_ends(self) -> Array:
        """[axis, lower or upper]: the sides of the box around the mesh that reflect as a whole."""
        mesh = self._mesh
        offsets = abs(self._middles[:, None] - mesh.bounds[..., None])
        on_box = offsets <= _SKIN * mesh.rounding
        counts = mesh.total(np.array([on_box.sum(-1), (on_box & self.reflects).sum(-1)]))
        return (counts[0] > 0) & (counts[0] == counts[1])

    def require_solvable(self, problem: Problem) -> None:
        mesh = self._mesh
        if not mesh.total(np.array(np.count_nonzero(~self.reflects))) and not problem.killing:
            raise SolveError(
                "the problem has no single finite solution: the whole boundary reflects, so the "
                "process never leaves, and nothing kills it"
            )
        is_box = not isinstance(problem.domain, Mesh)
        allowed = self.reflecting_ends & is_box
        crossed = False
        for k, process in enumerate(problem.operator.axes):
            sizes = process.jumps.nodes[0] if process.jumps else np.empty(0)
            for end, sign in enumerate((-1, 1)):
                if (sign * sizes > 0).any() and not allowed[k, end]:
                    crossed |= bool((sign * self._normals[k, self.reflects] > _PARALLEL).any())
        if mesh.comm.allreduce(crossed, MPI.LOR):
            part = "a side that reflects only in part" if is_box else "a reflecting part of a mesh"
            raise InputError(
                f"jumps can pass {part}, and pide can land them only on an interval's end or on "
                "a whole side of a Rectangle"
            )


def with_junctions(mesh: Mesh, reflect: Predicate) -> Mesh:
    """The same domain in triangles, which can be refined locally, with a node at each junction."""
    if mesh.corners.shape[1] == 4:
        around = mesh.part.corners[:, AROUND[4]]
        mesh = _from_triangles(around[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3, 2), mesh.comm)
    for _ in range(tuning.JUNCTION_ROUNDS):
        rows, fractions = _junctions(mesh, reflect)
        if not mesh.total(np.array(len(rows))):
            return mesh
        # A cut near a node would leave a sliver. Halving the side moves it towards the middle.
        cells = mesh.boundary[rows, 0]
        is_awkward = abs(fractions - 0.5) > tuning.JUNCTION_OFF_CENTRE
        is_awkward |= np.bincount(cells)[cells] > 1
        if mesh.total(np.array(np.count_nonzero(is_awkward))):
            mesh = mesh.refined(np.unique(cells[is_awkward]))
        else:
            return _from_triangles(_split(mesh, rows, fractions), mesh.comm)
    raise InputError("reflect changes between true and false at points too close to tell apart")


def _split(mesh: Mesh, rows: Array, fractions: Array) -> Array:
    """The owned triangles [cell, corner, axis], with those at these junctions cut in two."""
    cells, sides = mesh.boundary[rows].T
    starts, ends = _ends(mesh)[..., rows].mT
    cuts = starts + fractions[:, None] * (ends - starts)
    opposite = mesh.corners[cells, sides]  # a triangle's side has the number of that corner
    halves = [np.stack([opposite, cuts, own], axis=1) for own in (starts, ends)]
    return np.concatenate([np.delete(mesh.part.corners, cells, axis=0), *halves])


def _from_triangles(corners: Array, comm: MPI.Comm) -> Mesh:
    points = np.concatenate(comm.gather(corners) or [corners]).reshape(-1, 2)
    return Mesh.from_arrays(points, np.arange(len(points)).reshape(-1, 3), comm)


def _ends(mesh: Mesh) -> Array:
    """[start or end, axis, row of the boundary]."""
    cells, sides = mesh.boundary.T
    return mesh.corners[cells[:, None], mesh.sides[sides]].transpose(1, 2, 0)


def _junctions(mesh: Mesh, reflect: Predicate) -> tuple[Array, Array]:
    """This rank's rows of the boundary that hold one, and how far along the side it lies."""
    (starts, ends), normals = _ends(mesh), mesh.walls[1]
    lengths = np.hypot(*normals)
    nudges = _SKIN * mesh.rounding * normals / lengths
    least = max(tuning.NEAREST_JUNCTION * np.ptp(mesh.bounds, axis=1).max(), 1e4 * mesh.rounding)
    rows, fractions = [], []
    with together(mesh.comm):
        find = partial(side_breaks, "reflect", reflect)
        on, beyond = find(starts, ends), find(starts + nudges, ends + nudges)
        for row in sorted(on.keys() | beyond.keys()):
            gap = least / lengths[row]
            breaks = np.union1d(on.get(row, []), beyond.get(row, []))
            breaks = breaks[(np.diff(breaks, prepend=0) > gap) & (breaks < 1 - gap)]
            between = (np.append(0, breaks) + np.append(breaks, 1)) / 2
            points = starts[:, [row]] + between * (ends - starts)[:, [row]]
            changes = breaks[np.diff(_holds(reflect, points, nudges[:, [row]]))]
            rows += [row] * len(changes)
            fractions += changes.tolist()
    return np.array(rows, int), np.array(fractions)


def _holds(reflect: Predicate, points: Array, nudges: Array) -> Array:
    on, beyond = (sample("reflect", reflect, x) != 0 for x in (points, points + nudges))
    return on | beyond
