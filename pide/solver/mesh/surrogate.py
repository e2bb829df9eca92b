"""Local terms that act like the jumps, from which the preconditioner is built.

On a wave much longer than it, a jump acts as drift and diffusion. On a much shorter wave it acts
as killing. So each cell splits the jumps at one size, and treats the two parts in these two ways.
"""

import numpy as np

from pide.numerics import Array
from pide.solver.mesh import tuning
from pide.solver.mesh.forms import packed
from pide.solver.mesh.space import MeshSpace
from pide.solver.problem.operator import Operator
from pide.solver.problem.process import Process

_TRIED_SPLITS = 40


def surrogate(operator: Operator, space: MeshSpace) -> Array:
    """[cell, coefficient]."""
    fineness = space.element.degree**2
    if space.element.discontinuous:
        fineness *= tuning.STEP_FINENESS
    finest = np.ptp(space.mesh.corners, axis=1).T / fineness  # [axis, cell]
    diffusion = np.zeros((len(finest), *finest.shape))
    drift, killing = np.zeros(finest.shape), np.zeros(finest.shape[1])
    for k, process in enumerate(operator.axes):
        widest = tuning.WIDEST_WAVE * np.ptp(space.mesh.bounds[k])
        split = _best_split(process, finest[k], widest)
        diffusion[k, k], drift[k], rates = moments(process, split)
        killing += rates
    return packed(diffusion, drift, killing)


def moments(process: Process, splits: Array) -> Array:
    """Half the variance and the drift of the jumps below each split, and the rate of the rest."""
    if process.jumps is None:
        return np.zeros((3, *np.shape(splits)))
    sizes, masses = process.jumps.nodes
    order = np.argsort(abs(sizes))
    sizes, masses = sizes[order], masses[order, 0]
    shorter = np.searchsorted(abs(sizes), splits)
    diffusions = np.append(0, np.cumsum(sizes**2 * masses / 2))
    drifts = np.append(0, np.cumsum(sizes * masses))
    if process.compensated:
        drifts[:] = 0
    rates = np.append(masses[::-1].cumsum()[::-1], 0)
    return np.array([diffusions[shorter], drifts[shorter], rates[shorter]])


def _best_split(process: Process, finest: Array, widest: float) -> Array:
    """For each cell, whose finest wave is given, the size at which to split the jumps.

    A split overstates what they do to both the finest and the widest waves, and this evens it out.
    """
    lengths = np.geomspace(finest.min(initial=widest), widest, _TRIED_SPLITS)
    diffusion, _, rates = moments(process, lengths)
    local = process.volatility**2 / 2 / lengths**2 + abs(process.drifts[0]) / lengths
    symbols = local + diffusion[:, None] / lengths**2 + rates[:, None] + 1e-300  # [split, wave]
    excess = symbols / symbols.diagonal()  # a split at the wave's own length is about right
    worst = np.maximum(excess**tuning.FINE_WAVE_POWER, excess[:, -1:])
    best = lengths[worst.argmin(axis=0)]
    return best[np.searchsorted(lengths[:-1], finest)]
