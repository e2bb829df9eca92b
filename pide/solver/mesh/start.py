"""The first mesh of a problem, and the elements that suit it."""

from typing import Any

import numpy as np
from mpi4py import MPI

from pide.errors import InputError
from pide.numerics import Array
from pide.numerics.ranks import together
from pide.solver.mesh import tuning
from pide.solver.mesh.all_jumps import split
from pide.solver.mesh.cells import push_forward
from pide.solver.mesh.domain import Mesh
from pide.solver.mesh.forms import Element
from pide.solver.mesh.team import require_alike
from pide.solver.mesh.walls import with_junctions
from pide.solver.problem.problem import Problem
from pide.solver.refinement.breaks import inner_breaks
from pide.solver.tensor.scaled_grid import ScaledGrid

_FEW_POINTS = np.array([[0.15, 0.15], [0.7, 0.15], [0.15, 0.7], [1 / 3, 1 / 3]])


def first_mesh(
    problem: Problem, tolerance: float, comm: MPI.Comm
) -> tuple[Mesh, ScaledGrid | None]:
    """The mesh and, if its cells are the rectangles between lines, those lines' grid."""
    domain = problem.domain
    with together(comm):
        has_junctions = not isinstance(domain, Mesh) and problem.reflecting_sides is None
    if has_junctions:
        domain = _square_cells(problem, comm)
    if not isinstance(domain, Mesh):
        with together(comm):
            grid = ScaledGrid.first(problem, tuning.FIRST_GRID_SHARE * tolerance)
        while problem.dimension == 1 and len(grid.meshes[0]) <= tuning.LEAST_INTERVAL_CELLS:
            grid = grid.halved()
        grid = without_slivers(grid)
        return Mesh.from_lines(grid.meshes, comm), grid
    if domain.dimension == 1:
        raise InputError("the mesh must be two-dimensional; on a line, use a pide.Interval")
    if problem.reflect:
        domain = with_junctions(domain, problem.reflect)
    if domain.lines is None:
        return _seeing_patches(problem, domain), None
    with together(comm):
        grid = ScaledGrid.standardised(problem, tolerance).on(domain.lines)
        has_patches = problem.abrupt[1].size > 0
        if has_patches:
            grid = without_slivers(grid.with_nodes([inner_breaks(problem, k) for k in (0, 1)]))
    if has_patches:
        return Mesh.from_lines(grid.meshes, comm), grid
    return domain, grid


def first_element(problem: Problem, mesh: Mesh, degree: int | None) -> Element:
    is_smoothed = split(problem.operator, mesh)[0] is not None
    if is_smoothed:
        most = tuning.SMOOTHED_DEGREE
        degree = degree or most
        if degree > most:
            raise InputError(f"with Isotropic jumps, the degree on this mesh is at most {most}")
    elif degree is None and mesh.dimension == 1:
        degree = tuning.INTERVAL_DEGREE
    elif degree is None:
        degree = tuning.TRIANGLE_DEGREE if mesh.lines is None else tuning.RECTANGLE_DEGREE
    return Element(
        mesh.dolfinx.topology.cell_name(),
        degree,
        discontinuous=not is_smoothed and _lacks_diffusion(problem, mesh, degree),
        varying=bool(problem.operator.varying or callable(problem.killing)),
    )


def without_slivers(grid: ScaledGrid) -> ScaledGrid:
    """Drop the nodes that rounding would put on, or all but on, their neighbours."""
    lines = []
    for line in grid.meshes:
        rounding = np.finfo(float).eps * abs(line).max()
        least = max(tuning.THINNEST_CELL * np.ptp(line), tuning.THINNEST_IN_ROUNDINGS * rounding)
        kept = (np.diff(line, prepend=-np.inf) > least) & (line < line[-1] - least)
        lines.append(np.append(line[kept], line[-1]))
    if sum(map(len, lines)) == sum(map(len, grid.meshes)):
        return grid
    return grid.on(lines)


def require_one_problem(problem: Problem, options: list[float], comm: MPI.Comm) -> None:
    """Compare the ranks' problems, by their data at a few points."""
    if comm.size == 1:
        return
    inside, bounds = problem.probes, problem.domain.bounds
    with together(comm):
        operator = problem.operator
        numbers: list[Any] = [options, bounds, problem.starts, problem.offset, operator.couplings]
        numbers += [*operator.local(inside), problem.source_at(inside), problem.killing_at(inside)]
        for k, process in enumerate(operator.axes):
            numbers.append(process.crossing_rate(np.ptp(bounds[k])))
            numbers.append(process.mean_velocities)
            for end in bounds[k] + problem.skin[k] * np.array([-1, 1]):
                outside = inside.copy()
                outside[k] = end
                numbers.append(problem.exterior_at(outside, strict=False))
    require_alike(comm, np.concatenate([np.ravel(part) for part in numbers]))


def _square_cells(problem: Problem, comm: MPI.Comm) -> Mesh:
    """A rectangle's first mesh, if it is to be refined locally and not by rows and columns."""
    with together(comm):
        domain, lines = problem.domain, []
        side = np.ptp(domain.core, axis=1).min() / tuning.LEAST_CELLS_ACROSS
        for k, (lower, upper) in enumerate(domain.bounds):
            count = min(round((upper - lower) / side), tuning.MOST_CELLS_ALONG)
            inner = domain.waypoints(k)
            line = (
                np.r_[lower, inner, upper] if len(inner) else np.linspace(lower, upper, count + 1)
            )
            lines.append(line)
    return Mesh.from_lines(lines, comm)


def _seeing_patches(problem: Problem, mesh: Mesh) -> Mesh:
    """Split the cells in which a few points show nothing of an abrupt change in the data."""
    with together(mesh.comm):
        points, bends = problem.abrupt
    if not bends.size:
        return mesh
    for _ in range(tuning.PATCH_ROUNDS):
        which, cells, _ = mesh.part.locate(points)
        with together(mesh.comm):
            values = problem.inner_data(push_forward(mesh.corners[cells], _FEW_POINTS))
        blind = np.unique(cells[np.ptp(values, axis=1) < bends[which] / 2])
        blind_count, count = mesh.total(np.array([len(blind), len(np.unique(cells))]))
        if blind_count <= tuning.PATCH_BLIND_SHARE * count:
            break
        if mesh.cell_count > tuning.PATCH_MAX_CELLS:
            break
        mesh = mesh.refined(blind)
    return mesh


def _lacks_diffusion(problem: Problem, mesh: Mesh, degree: int) -> bool:
    """Whether in some cell, along some axis, the drift or the jumps swamp the diffusion."""
    with together(mesh.comm):
        drift, covariance = problem.operator.local(mesh.corners.mean(axis=1).T)
    variances: Array = np.diagonal(covariance)  # [cell, axis]
    carried = abs(drift.T) * np.ptp(mesh.corners, axis=1) / degree
    lacking = carried >= tuning.MAX_PECLET * variances / 2
    for k, width in enumerate(np.ptp(mesh.bounds, axis=1)):
        jumped = width**2 * problem.operator.axes[k].crossing_rate(width)
        lacking[:, k] |= variances[:, k] < tuning.WEAK_DIFFUSION * jumped
    return mesh.comm.allreduce(bool(lacking.any()), MPI.LOR)
