"""Where to watch a solution that is all but 0 except in a layer along the boundary."""

from collections.abc import Callable

import numpy as np

from pide.numerics import Array
from pide.solver.problem.domain import Domain
from pide.solver.problem.problem import Problem

_DEPTHS = 3.0 ** -np.arange(1, 18)  # of the way from the boundary to a probe
_HALVINGS = 40
_MAX_RAYS = 24


def boundary_rays(domain: Domain, probes: Array) -> tuple[Array, Array]:
    """Some probes, and where a ray along an axis from each meets the boundary."""
    directions = np.hstack([np.diag(np.ptp(domain.bounds, axis=1) * sign) for sign in (-1, 1)])
    chosen = probes[:, :: 1 + probes.shape[1] * directions.shape[1] // _MAX_RAYS]
    origins = np.repeat(chosen, directions.shape[1], axis=1)
    inside, outside = origins, origins + np.tile(directions, chosen.shape[1])
    for _ in range(_HALVINGS):
        middle = (inside + outside) / 2
        within = domain.contains(middle)
        inside, outside = np.where(within, middle, inside), np.where(within, outside, middle)
    return origins, inside


def into_layers(
    problem: Problem, probes: Array, at: Callable[[Array], Array], share: float
) -> Array:
    """The probes, and others nearer the boundary if they see less than this ``share`` of |u|."""
    origins, ends = boundary_rays(problem.domain, probes)
    rings = ends[:, None] + _DEPTHS[:, None] * (origins - ends)[:, None]  # [axis, depth, ray]
    sizes = abs(at(rings.reshape(len(rings), -1)) + problem.offset).reshape(rings.shape[1:])
    if abs(at(probes) + problem.offset).max() >= share * sizes.max():
        return probes
    deepest = np.argmax(sizes.max(axis=1) >= 0.1 * sizes.max())
    added = rings[:, : deepest + 1, np.argmax(sizes[deepest])]
    return np.hstack([probes, added])
