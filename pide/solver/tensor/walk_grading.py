"""A random walk's first mesh. It has no derivatives, so its layers are as wide as its steps."""

import numpy as np

from pide.numerics import Array
from pide.solver.problem.operator import Operator
from pide.solver.tensor import grading, tuning

_LEVELS = np.linspace(0.02, 0.98, 25)  # of a step's quantiles
_BEND_SPAN = 4  # so many of those lie within...
_BEND_SPREAD = 0.3  # ...this share of their size, if the steps are alike enough to bend a solution


def first_mesh(operator: Operator, bounds: Array, k: int, tolerance: float) -> Array:
    """Axis k's nodes for the layers at the ends and the strongest kinks, where these can matter.

    An infinite ``tolerance`` gives a sketch.
    """
    process, (lower, upper) = operator.axes[k], bounds[k].tolist()
    nodes = [min(lower, upper - tuning.NARROWEST), upper]
    layer = grading.overshoot_layer(process)
    if layer > min(10 * tolerance, 0.3):
        kinks = grading.kinks_before(process, nodes, tuning.STRONG_KINK)
        count = tuning.FIRST_WALK_KINKS if tolerance < 1 else tuning.SKETCHED_WALK_KINKS
        nodes += (kinks or _bends(operator, k, lower, upper))[:count]
        for distance in grading.graded(layer, 3, (upper - lower) / 3):
            grading.insert(nodes, lower + distance, distance / 3)
            grading.insert(nodes, upper - distance, distance / 3)
    # Short steps give the adjoint a kink at the start. Elsewhere, it just halves the interval.
    if lower < 0 < upper and (layer < 1 or len(nodes) == 2):
        grading.insert(nodes, 0.0, min((upper - lower) / 5, 1))
    return grading.filled(nodes, tuning.WIDEST_WALK_CELL)


def _bends(operator: Operator, k: int, lower: float, upper: float) -> list[float]:
    """Where the likeliest steps lead to an end, if they are alike enough to bend the solutions."""
    jumps = operator.axes[k].jumps
    assert jumps is not None
    sizes, masses = jumps.nodes
    order = np.argsort(sizes)
    chances = operator.clock.interval * masses[order, 0].cumsum()
    quantiles = np.interp(_LEVELS, chances, sizes[order])
    spreads = quantiles[_BEND_SPAN:] - quantiles[:-_BEND_SPAN]
    size = float(quantiles[_BEND_SPAN // 2 + spreads.argmin()])
    if spreads.min() >= _BEND_SPREAD * abs(size):
        return []
    end = lower if size < 0 else upper
    return [x for x in (end - size, end - 2 * size, end - 4 * size) if lower < x < upper]
