"""The Galerkin matrices of jump operators, on polynomials that may break between cells."""

from functools import cache

import numpy as np
from numpy.polynomial import legendre

from pide.numerics import Array
from pide.solver.problem.process import Process
from pide.solver.tensor import jump_kernels
from pide.solver.tensor.space import Space


@cache
def _gauss(order: int) -> tuple[Array, Array, Array]:
    """Nodes and weights on (0, 1), and the matrix from Legendre moments to node weights."""
    nodes, weights = legendre.leggauss(order)
    to_weights = np.linalg.inv(legendre.legvander(nodes, order - 1)).T.copy()
    return (1 + nodes) / 2, weights / 2, to_weights


def jump_matrices(space: Space, process: Process, tilts: Array) -> Array:
    """∫[e^{tilt·y} f(u + y) − f(u)] K(dy) as [kind, measure, row, column].

    ``tilts`` is [kind, variant], and each variant's measures are adjacent. For the last kind, the
    two last columns act on the data beyond the lower and the upper end: see `Space`. Only the
    end towards which the tilt grows is filled in, unless the space reflects and so has no tilt.
    """
    mesh, size, cells = space.mesh, space.degree + 1, space.cells
    breaks = np.subtract.outer(mesh, mesh)
    rule = sizes, masses, below, above = _rule(
        process, np.append(breaks, mesh) if space.first_states else breaks
    )
    kinds, measures, compensated = len(tilts), masses.shape[1], process.compensated
    gauss = _gauss(2 * size + 2)[::2]

    interior = np.zeros((kinds * measures, size, cells, size, cells))
    jump_kernels.add_interior(interior, 0, mesh, rule, tilts, compensated, gauss, _gauss(size)[:2])
    start, count = space.first_states, size * cells
    matrices = np.zeros((kinds, measures, start + count, start + count + 2))
    matrices[..., start:, start:-2] = interior.reshape(kinds, measures, count, count)
    by_variant = np.arange(measures).reshape(tilts.shape[1], -1)
    ends = [(bool(tilt > 0), tilt, own) for tilt, own in zip(tilts[-1], by_variant, strict=True)]
    if space.reflecting:
        ends = [(upward, 0.0, np.arange(measures)) for upward in (False, True)]
    for upward, tilt, own in ends:
        column = -1 if upward else -2
        loads = _exit_loads(space, process, rule, upward, tilt)
        matrices[-1, own, start:, column] = loads[own]
        if space.first_states:
            edge, tails = (mesh[-1], above) if upward else (mesh[0], below)
            beyond = tails[0, np.searchsorted(sizes, edge), own]
            matrices[-1, own, 0, column] = np.exp(tilt * edge) * beyond
    if space.first_states:
        rows = jump_kernels.first_step(mesh, size, rule, tilts, gauss)
        matrices[:, :, 0, 1:-2] = rows.reshape(kinds, measures, count)
        matrices[:, :, 0, 0] = -above[0, 0]
    return space.restrict(matrices)


def jump_rows(space: Space, process: Process, own: Array) -> Array:
    """[measure, row, column] with no tilt, on a broken space, for the adjacent cells ``own``."""
    mesh, size = space.mesh, space.degree + 1
    rule = _rule(process, np.subtract.outer(mesh, mesh[own[0] : own[-1] + 2]))
    rows = np.zeros((rule[1].shape[1], size, len(own), size, space.cells))
    gauss, inner = _gauss(2 * size + 2)[::2], _gauss(size)[:2]
    jump_kernels.add_interior(
        rows, int(own[0]), mesh, rule, np.zeros((1, 1)), process.compensated, gauss, inner
    )
    return rows.reshape(len(rows), size * len(own), space.size)


def past_end(space: Space, process: Process, end: int) -> Array:
    """[measure, row]: the rate of jumps past the lower or the upper end of a broken space."""
    rule = _rule(process, np.subtract.outer(space.mesh, space.mesh))
    return _exit_loads(space, process, rule, bool(end), 0.0)


def _exit_loads(
    space: Space, process: Process, rule: jump_kernels.Rule, upward: bool, tilt: float
) -> Array:
    size = space.degree + 1
    gauss, inner = _gauss(2 * size + 2)[::2], _gauss(size + 3)[:2]
    loads = jump_kernels.exit_loads(
        space.mesh, size, rule, upward, tilt, process.compensated, gauss, inner
    )
    return loads.reshape(size * space.cells, -1).T


def _rule(process: Process, breaks: Array) -> jump_kernels.Rule:
    jumps, cut = process.jumps, process.truncation
    assert jumps is not None
    sizes, masses = jumps.rule(np.append(breaks, [-cut, cut]))
    # Tails are summed from the outside in, so that the infinite mass at 0 never enters them.
    moments = masses[None]
    if process.compensated:
        moments = np.stack([masses, (sizes * (abs(sizes) < cut))[:, None] * masses])
    below, above = np.zeros((2, len(moments), len(sizes) + 1, masses.shape[1]))
    np.cumsum(moments, axis=1, out=below[:, 1:])
    np.cumsum(moments[:, ::-1], axis=1, out=above[:, -2::-1])
    return sizes, masses, below, above
