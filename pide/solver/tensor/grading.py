"""Where an axis puts its nodes: a first guess from the generator, and then refinement.

Cells shrink geometrically towards a singularity, which is what gives hp elements their exponential
convergence (Schwab, "p- and hp-Finite Element Methods"). Lengths are in standard units.
"""

import math
from collections import defaultdict
from itertools import pairwise

import numpy as np

from pide.numerics import Array
from pide.solver.problem.operator import Operator
from pide.solver.problem.process import Process
from pide.solver.tensor import tuning
from pide.solver.tensor.tuning import GRADING, NARROWEST

_DISTINCT = 1e-9  # a kink closer than this to a node needs none of its own


def has_sharp_corners(operator: Operator) -> bool:
    strong = abs(operator.coupling.correlation) >= tuning.SHARP_CORRELATION
    return bool(operator.covariance and strong)


def is_narrow(bounds: Array) -> bool:
    return bool(abs(bounds).max() <= tuning.NARROW)


def first_mesh(operator: Operator, bounds: Array, k: int, tolerance: float) -> Array:
    """Axis k's nodes in continuous time: at the start, at kinks, and graded towards the ends."""
    process, (lower, upper) = operator.axes[k], bounds[k].tolist()
    lower = min(lower, upper - NARROWEST)
    nodes, weakest = [lower, upper], tuning.STRONG_KINK
    if process.moves_between_jumps:
        nodes.append(0.0)
        weakest = tolerance / 10
    kinks = kinks_before(process, [lower, upper], weakest)
    for kink in kinks:
        insert(nodes, kink, _DISTINCT)

    distances, widest = _cells(operator, bounds, k, tolerance)
    for end, inward in ((lower, 1), (upper, -1)):
        for distance in distances:
            insert(nodes, end + inward * distance, distance / 3)
        for node, distance in _layer_nodes(process, [end, *kinks], inward, tolerance):
            if lower < node < upper:
                insert(nodes, node, distance / 3)
    return filled(nodes, widest)


def filled(nodes: list[float], widest: float) -> Array:
    """The nodes in order, with each cell that is wider than ``widest`` cut evenly."""
    found = []
    for a, b in pairwise(sorted(nodes)):
        count = math.ceil((b - a) / widest)
        found += [a + (b - a) * k / count for k in range(count)]
    return np.array([*found, max(nodes)])


def insert(nodes: list[float], node: float, clearance: float) -> None:
    if min(abs(node - other) for other in nodes) > clearance:
        nodes.append(node)


def graded(smallest: float, *limits: float) -> list[float]:
    """Distances that grow geometrically, below all ``limits``."""
    distances = []
    while smallest < min(limits):
        distances.append(smallest)
        smallest *= GRADING
    return distances


def refined(process: Process, mesh: Array, excess: Array) -> Array:
    """Split the cells that have an ``excess``, which is their error over what is allowed."""
    if not excess.any():
        return mesh
    lower, upper = mesh[0], mesh[-1]
    kinks = np.array(kinks_before(process, [lower, upper], tuning.WEAKEST_KINK))
    new = []
    for cell in np.flatnonzero(excess > 0):
        a, b = mesh[cell : cell + 2]
        end = lower if a - lower < upper - b else upper
        near, far = sorted((a - end, b - end), key=abs)
        inside = kinks[(a + _DISTINCT < kinks) & (kinks < b - _DISTINCT)]
        if inside.size:
            new += list(inside[: 1 + np.searchsorted(tuning.KINK_CUTS_FROM, excess[cell])])
        elif len(mesh) == 2 or abs(far) < 3 * abs(near):
            pieces = 2 if excess[cell] < tuning.THIRDS_FROM else 3
            new += list(np.linspace(a, b, pieces + 1)[1:-1])
        elif near:
            new.append(end + near * math.sqrt(far / near))
        else:  # an end cell holds the singularity, so it is cut geometrically
            cuts = 1 + np.searchsorted(tuning.END_CUTS_FROM, excess[cell])
            new += list(end + far / GRADING ** np.arange(1, cuts + 1))
    return np.union1d(mesh, [x for x in new if abs(mesh - x).min() > NARROWEST])


def stretched(mesh: Array, bounds: Array, through_zero: bool) -> Array:
    """The same pattern of nodes on another interval."""
    lower, upper = min(bounds[0], bounds[1] - NARROWEST), bounds[1]
    if through_zero:
        return np.interp(mesh, [mesh[0], 0, mesh[-1]], [lower, 0, upper])
    return np.interp(mesh, mesh[[0, -1]], [lower, upper])


def overshoot_layer(process: Process) -> float:
    """The width of the layer at an end: twice the mean length of a jump that crosses it."""
    assert process.jumps is not None
    sizes, masses = process.jumps.nodes
    masses = process.by_variant(masses)[:, :, 0].sum(axis=1)
    sizes = abs(sizes).clip(0, 10)
    return max(float(2 * (masses @ sizes**2) / (masses @ sizes + 1e-300)), 1e-7)


def kinks_before(process: Process, places: list[float], weakest: float) -> list[float]:
    """The points from which jumps of one size lead exactly to a place, the strongest first.

    The first two ``places`` are the interval's ends.
    """
    if process.jumps is None or not len(process.clusters[0]):
        return []
    lower, upper = places[:2]
    sizes, shares = process.clusters
    if process.moves_between_jumps:
        # Each jump further back, the solution is smoother by one derivative or, diffusing, two.
        fading = tuning.DIFFUSING_KINK_FADING if process.diffuses else tuning.KINK_FADING
        shares = shares.clip(0) / shares.max(initial=1e-300) * fading
    strengths: dict[float, float] = defaultdict(float)
    points, front = np.array(places), np.ones(len(places))
    for _ in range(tuning.MAX_KINKS):
        points = np.subtract.outer(points, sizes).ravel()
        front = np.outer(front, shares).ravel()
        inside = (lower < points) & (points < upper)
        points, where = np.unique(points[inside].round(11), return_inverse=True)
        front = np.bincount(where, front[inside], len(points))
        kept = np.argsort(-front)[: tuning.MAX_KINKS]
        kept = kept[front[kept] > weakest]
        points, front = points[kept], front[kept]
        for point, strength in zip(points.tolist(), front, strict=True):
            strengths[point] += strength
        if not len(points):
            break
    return sorted(strengths, key=lambda point: -strengths[point])[: tuning.MAX_KINKS]


def _layer_nodes(
    process: Process, origins: list[float], inward: int, tolerance: float
) -> list[tuple[float, float]]:
    """Nodes for thin layers, each with its distance from the layer's origin.

    One lies at the end that the drift leads away from, which is the first of the ``origins``. It
    comes again, more faintly, at the kinks that follow.
    """
    layer = process.layer
    if layer <= tolerance / 10 or process.drifts.sum() * inward <= 0:
        return []
    nearest, farthest = tuning.LAYER_CELLS
    distances = graded(nearest * layer, farthest * layer, 1)
    count = 3 if layer**2 > tolerance / 100 else 1
    return [(origin + inward * d, d) for origin in origins[:count] for d in distances]


def _cells(
    operator: Operator, bounds: Array, k: int, tolerance: float
) -> tuple[list[float], float]:
    """The graded nodes' distances from an end, and the widest cell."""
    process, width = operator.axes[k], max(float(bounds[k, 1] - bounds[k, 0]), NARROWEST)
    correlation = abs(operator.coupling.correlation) if operator.covariance else 0.0
    # Paths spread this far, across the direction in which the two axes move together.
    spread = math.sqrt(width * (1.05 - correlation))
    smallest = _end_cell(operator, process, tolerance)
    layers = graded(_first_exit_layer(operator, k, tolerance), smallest / 2, width / 3)
    sharp = has_sharp_corners(operator)
    if any(each.jumps for each in operator.axes):
        least, most = tuning.WIDEST_CELL_RANGE
        widest = min(max(least, tuning.WIDEST_ROUGH * spread), most, tuning.WIDEST_JUMPS * spread)
    elif len(operator.axes) == 1 and process.layer >= 1 and not operator.varying:
        return [], tuning.LONE_CELL
    elif not is_narrow(bounds):  # few paths come near a corner
        end = smallest * width / 8 if sharp else tuning.WIDE_END_CELL * spread
        return [min(end, width / 3), *layers], min(tuning.WIDEST_WIDE * spread, tuning.WIDE_CELL)
    elif sharp:
        smallest *= tuning.WIDEST_SHARP
        widest = tuning.WIDEST_SHARP * spread
    else:
        widest = tuning.WIDEST_SMOOTH * spread
    return graded(smallest, widest / 2, tuning.LONGEST_GRADED_CELL, width / 3) + layers, widest


def _end_cell(operator: Operator, process: Process, tolerance: float) -> float:
    """The width that the singularity at an end, or at a corner, asks for."""
    width = tuning.END_CELL * (tolerance / 1e-6) ** tuning.END_CELL_POWER
    if operator.covariance:
        width *= min(1.0, tuning.CORNER_SHRINKING * (1.05 - abs(operator.coupling.correlation)))
    if process.jumps is None:
        return width
    if not process.infinite_activity:
        return min(overshoot_layer(process), width)
    if process.compensated or not process.diffuses:
        return width / tuning.ROUGH_SHRINKING
    return width / tuning.INFINITE_ACTIVITY_SHRINKING


def _first_exit_layer(operator: Operator, k: int, tolerance: float) -> float:
    """Beside a much faster axis, joint solutions vary only this close to the ends."""
    if len(operator.axes) == 1:
        return math.inf
    own, other = operator.axes[k], operator.axes[1 - k]
    if not other.mean_velocities.any():
        return math.inf
    time = 1 / abs(other.mean_velocities).max()
    if time * abs(own.mean_velocities).max() < 100 * tolerance:
        return math.inf
    reach = abs(own.volatility) * math.sqrt(time) + abs(own.drifts).max() * time
    return float(3 * reach) or math.inf
