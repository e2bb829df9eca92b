"""The error estimate: the change from a coarser degree, which the adjoints split by cell."""

import numpy as np

from pide.errors import SolveError
from pide.numerics import Array
from pide.solver.axis import DEGREE_GAP, Axis
from pide.solver.rectangle import Rectangle
from pide.solver.solution import TINY, Exits


def changes(axes: list[Axis], joint: tuple[Rectangle, Array, Array] | None) -> list[Array]:
    """Each unknown's part in the change, as [cause, TIME or CHANCE, variant, variant, row].

    ``joint`` holds the rectangle, its adjoints, and its equations' weighted residuals. The causes
    are the axis's own problems, the rectangle's, and the axis's error in the source of w.
    """
    coarse = axes[0].space.degree - DEGREE_GAP
    residuals = [axis.coarse_residuals()[:, :, None] for axis in axes]
    own = [
        axis.adjoints(axis.scales[..., None, None] * axis.start) * residual
        for axis, residual in zip(axes, residuals, strict=True)
    ]
    if joint is None:
        return [own[0][None]]
    rectangle, adjoints, shares = joint
    first, second = (np.zeros((3, 2, *shares.shape[1:3], axis.space.size)) for axis in axes)
    first[0], second[0] = own[0], own[1].swapaxes(1, 2)
    first[1, : len(shares)] = shares.sum(axis=-1)
    second[1, : len(shares)] = shares[..., : axes[0].space.size_at(coarse), :].sum(axis=-2)
    if rectangle.coupled:
        functionals = rectangle.source_functionals(adjoints)
        first[2, -1] = (axes[0].adjoints(functionals[0]) * residuals[0])[-1]
        second[2, -1] = (axes[1].adjoints(functionals[1]) * residuals[1])[-1].swapaxes(0, 1)
    return [first, second]


def unsolved(shares: Array, coarse: Array, exits: Exits) -> Array:
    """By TIME or CHANCE, the relative error of ``coarse`` in the equations that it should solve."""
    rows, columns = coarse.shape[-2:]
    missed = np.zeros((2, *shares.shape[1:3]))
    missed[: len(shares)] = shares[..., :rows, :columns].sum(axis=(-2, -1))
    return abs(missed / _sizes(exits)).max(axis=(1, 2))


def relative_errors(
    axes: list[Axis], parts: list[Array], exits: Exits
) -> tuple[Array, list[Array]]:
    """The worst world's error by TIME or CHANCE, and each axis's as [TIME or CHANCE, cell].

    With diffusion, convergence is fast and the top degree says most about what is left, except at
    a sharp corner or in the large end cells of a wide interval. Without diffusion it can be so slow
    that the error exceeds the change. The weights are set by tests on random models against much
    finer solves.
    """
    smooth = all(axis.coordinate.diffuses for axis in axes)
    slow_ends = axes[0].problem.has_sharp_corners or len(axes[0].tilts) > 1
    kinked = all(axis.coordinate.has_kinked_paths for axis in axes) and len(axes) == 2
    sizes = _sizes(exits)
    sizes = sizes.reshape(*sizes.shape[:2], -1, 1)
    total, by_cell = np.zeros(()), []
    for axis, part in zip(axes, parts, strict=True):
        cells = axis.space.cells
        weights = np.full((DEGREE_GAP, cells), 1.0 if smooth else 4.0 if kinked else 3.0)
        if smooth:
            weights[0, slow_ends : cells - slow_ends] = 0.3
        elif axis.problem.step and not len(axis.coordinate.clusters[0]):  # such a walk smooths too
            weights[0], weights[1] = 0.5, 1.0
        new = part[..., -DEGREE_GAP * cells :] / sizes
        new = new.reshape(*new.shape[:-1], DEGREE_GAP, cells) * weights
        squares = (new * new).sum(axis=-2)
        total = total + combined(new.reshape(*new.shape[:-2], -1)).sum(axis=0)
        by_cell.append(np.sqrt(squares).sum(axis=0).max(axis=(1, 2)))
    if not np.isfinite(total).all():
        raise SolveError("the solver broke down on this model")
    return np.max(total, axis=(1, 2)), by_cell


def combined(parts: Array) -> Array:
    """Parts of opposite sign may cancel by chance, so they are also added in squares."""
    return np.maximum(abs(parts.sum(axis=-1)), np.sqrt((parts * parts).sum(axis=-1)))


def _sizes(exits: Exits) -> Array:
    return np.maximum(abs(np.array([exits.last, exits.either])), TINY)
