"""From jump laws to the measures that the solvers integrate."""

import math
from contextlib import suppress

import numpy as np

from pide.errors import SolveError
from pide.levy import JumpLaw, quadrature
from pide.numerics import Array
from pide.numerics.panels import NODES, WEIGHTS, Panels, density_is_resolved, resolve
from pide.solver.problem.measure import JumpMeasures

FARTHEST = 1e30  # longer jumps all count as this long
LOG_RAREST = -640.0  # near the end of floating point


def law_measure(law: JumpLaw, deep: bool = False) -> JumpMeasures:
    """If ``deep``, the far tails keep their relative accuracy, for data that lie or grow there."""
    sizes, densities = [np.empty((0, len(NODES)))], [np.empty((0, len(NODES)))]
    atoms = list(law.atoms.items())
    for sign in (1, -1):
        if (panels := quadrature.density_panels(law, sign)) is None:
            continue
        if deep:
            with suppress(SolveError):  # a user's formula may be mere noise that far out
                panels = _deepened(law, sign, panels)
        density = np.exp(panels.values[0]) * (panels.upper - panels.lower)[:, None] / 2
        near = panels.upper < math.log(FARTHEST)
        sizes.append(sign * np.exp(panels.points[near]))
        densities.append(density[near])
        if not near.all():
            atoms.append((sign * FARTHEST, (density[~near] @ WEIGHTS).sum()))
        if law.infinite_activity:
            # One size stands for all below the panels, and carries their leading moment.
            t, order = panels.lower[0] + np.array([0, quadrature.STEP]), 2 - law.finite_variation
            moments = np.exp(quadrature.log_masses([law], sign, t)[0] + order * t)
            moment = quadrature.remainder(*moments)
            atoms.append((sign * math.exp(t[0]), moment * math.exp(-order * t[0])))
    table = np.reshape(atoms, (-1, 2))
    return JumpMeasures.image(
        np.concatenate(sizes), np.concatenate(densities)[..., None], table[:, 0], table[:, 1:]
    )


def _deepened(law: JumpLaw, sign: int, panels: Panels) -> Panels:
    def log_masses(t: Array) -> Array:
        return quadrature.log_masses([law], sign, t).astype(float)

    farther = np.arange(panels.upper[-1], math.log(FARTHEST) + 2 * quadrature.STEP, quadrature.STEP)
    count = np.count_nonzero(log_masses(farther) > LOG_RAREST)
    edges = np.union1d(np.append(panels.lower, panels.upper[-1]), farther[: count + 1])
    found = resolve(log_masses, edges, lambda p: density_is_resolved(p.values, p, LOG_RAREST))
    last = np.flatnonzero(found.values[0].min(axis=1) > LOG_RAREST).max(initial=-1)
    # The panel at which a support ends has its mass too.
    ends = found.values[0].max(axis=1) > LOG_RAREST / 2
    return found[ends | (np.arange(len(ends)) <= last)]


def side_by_side(parts: list[JumpMeasures]) -> JumpMeasures:
    """The sum of the parts' own measures, and then all their shocks' in turn."""
    shocks = [part.atom_masses.shape[1] - 1 for part in parts]
    identity, starts = np.eye(1 + sum(shocks)), 1 + np.cumsum([0, *shocks])
    spread = [
        part.mixed(identity[[0, *range(start, start + count)]].__rmatmul__)
        for part, start, count in zip(parts, starts, shocks, strict=False)
    ]
    names = ("sizes", "densities", "atom_sizes", "atom_masses")
    return JumpMeasures(*(np.concatenate([getattr(p, name) for p in spread]) for name in names))
