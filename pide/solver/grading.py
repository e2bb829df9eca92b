"""Where an axis puts its nodes: a first guess from the generator, then refinement."""

import math
from collections import defaultdict
from itertools import pairwise

import numpy as np

from pide.numerics import Array
from pide.solver.problem import Coordinate, ExitProblem

MAX_KINKS = 300
STRONG_KINK = 0.05  # weaker steps in a solution get a node only when refinement finds them
NARROWEST = 1e-11


def is_narrow(problem: ExitProblem) -> bool:
    """Whether mean times stay accurate when they are tilted like the chances."""
    return bool(abs(problem.bounds).max() <= (6.0 if problem.step else 10.0))


def extra_degree(problem: ExitProblem) -> int:
    """Without jumps solutions are smooth, and a higher degree follows steep ones at least cost."""
    if any(coordinate.jumps for coordinate in problem.coordinates):
        return 0
    if not is_narrow(problem):
        return 1
    return problem.has_sharp_corners * (3 if abs(problem.correlation) > 0.92 else 2)


def first_mesh(problem: ExitProblem, index: int, tolerance: float) -> Array:
    coordinate, (lower, upper) = problem.coordinates[index], problem.bounds[index].tolist()
    lower = min(lower, upper - NARROWEST)
    width = upper - lower
    nodes = [lower, upper] + [0.0] * coordinate.moves_between_jumps
    least = 0.1 * tolerance if coordinate.moves_between_jumps else STRONG_KINK
    kinks = kinks_before(coordinate, [lower, upper], least)
    for kink in kinks:
        _insert(nodes, kink, 1e-9)

    distances, widest = _cells(problem, index, width, tolerance)
    for end, inward in ((lower, 1), (upper, -1)):
        for distance in distances:
            _insert(nodes, end + inward * distance, distance / 3)
        # A thin layer lies at the end that the drift leads away from, and again at each kink.
        if coordinate.layer > tolerance / 10 and coordinate.drifts.sum() * inward > 0:
            for origin in [end, *kinks[: 2 * (coordinate.layer**2 > tolerance / 100)]]:
                for distance in _graded(5 * coordinate.layer, 30 * coordinate.layer, 1):
                    if lower < origin + inward * distance < upper:
                        _insert(nodes, origin + inward * distance, distance / 3)

    nodes.sort()
    spans = [(a, b - a, math.ceil((b - a) / widest)) for a, b in pairwise(nodes)]
    return np.array([a + span * k / n for a, span, n in spans for k in range(n)] + [upper])


def refined(coordinate: Coordinate, mesh: Array, excess: Array) -> Array:
    """Split the cells whose ``excess``, their share of the error allowed, is large."""
    lower, upper, new = mesh[0], mesh[-1], []
    kinks = np.array(kinks_before(coordinate, [lower, upper], 1e-4) if excess.any() else [])
    for cell in np.flatnonzero(excess > 0):
        a, b = mesh[cell : cell + 2]
        end = lower if a - lower < upper - b else upper
        near, far = sorted((a - end, b - end), key=abs)
        if (inside := kinks[(a + 1e-9 < kinks) & (kinks < b - 1e-9)]).size:
            new += list(inside[: 1 + (excess[cell] > 1) + (excess[cell] > 10)])
        elif len(mesh) == 2 or abs(far) < 3 * abs(near):
            new += list(np.linspace(a, b, 3 if excess[cell] < 1e3 else 4)[1:-1])
        elif near:
            new.append(end + near * math.sqrt(far / near))
        else:  # an end cell holds the singularity, so it is cut geometrically
            layers = 1 + (excess[cell] > 20) + (excess[cell] > 400)
            new += list(end + far * 0.25 ** np.arange(1, layers + 1))
    return np.union1d(mesh, [x for x in new if abs(mesh - x).min() > NARROWEST])


def stretched(mesh: Array, bounds: Array, through_zero: bool) -> Array:
    """The same pattern of nodes on another interval."""
    lower, upper = min(bounds[0], bounds[1] - NARROWEST), bounds[1]
    if through_zero:
        return np.interp(mesh, [mesh[0], 0, mesh[-1]], [lower, 0, upper])
    return np.interp(mesh, mesh[[0, -1]], [lower, upper])


def _graded(smallest: float, *limits: float) -> list[float]:
    distances = []
    while smallest < min(limits):
        distances.append(smallest)
        smallest *= 4
    return distances


def _insert(nodes: list[float], node: float, clearance: float) -> None:
    if min(abs(node - other) for other in nodes) > clearance:
        nodes.append(node)


def _cells(
    problem: ExitProblem, index: int, width: float, tolerance: float
) -> tuple[list[float], float]:
    """The graded nodes' distances from an end, and the widest cell, as tuned on random models."""
    coordinate = problem.coordinates[index]
    correlation = abs(problem.correlation) if problem.covariance else 0.0
    # Paths spread this far, across the direction in which the two coordinates move together.
    spread = math.sqrt(width * (1.05 - correlation))
    smallest = _end_cell(problem, coordinate, tolerance)
    layers = _graded(_first_exit_layer(problem, index, tolerance), smallest / 2, width / 3)
    widest = min(max(3.5, 1.3 * spread), 8.0)
    if problem.step:
        if tolerance > 1e-5:  # the degree is low, and a step's law may be sharp
            widest = max(widest / 3, width / 12)
    elif any(c.jumps for c in problem.coordinates):
        widest = min(widest, 2 * spread)
    elif len(problem.coordinates) == 1 and coordinate.layer >= 1 and not problem.varying:
        return [], 9.0  # exponentials that change little over a unit
    elif not is_narrow(problem):  # few paths come near a corner
        end = smallest * width / 8 if problem.has_sharp_corners else 1.4 * spread
        return [min(end, width / 3), *layers], min(2.7 * spread, 11.5)
    elif problem.has_sharp_corners:
        smallest, widest = 2.2 * smallest, 2.2 * spread
    else:
        widest = 1.7 * spread
    return _graded(smallest, min(widest / 2, 1.5), width / 3) + layers, widest


def _end_cell(problem: ExitProblem, coordinate: Coordinate, tolerance: float) -> float:
    """The width that the singularity at an end, or at a corner, asks for."""
    width = 1.2 * (tolerance / 1e-6) ** 0.08
    if problem.covariance:
        width *= min(1.0, 1.125 * (1.05 - abs(problem.correlation)))
    if coordinate.jumps is None:
        return width
    if coordinate.infinite_activity:
        rough = coordinate.compensated or not coordinate.diffuses
        return width / (300 if rough else 3)
    return min(overshoot_layer(coordinate), width)


def overshoot_layer(coordinate: Coordinate) -> float:
    """The width of the layer at an end: twice the mean length of a jump that crosses it."""
    assert coordinate.jumps is not None
    sizes, masses = coordinate.jumps.nodes
    masses, sizes = coordinate.by_variant(masses)[:, :, 0].sum(axis=1), abs(sizes).clip(0, 10)
    return max(float(2 * (masses @ sizes**2) / (masses @ sizes + 1e-300)), 1e-7)


def _first_exit_layer(problem: ExitProblem, index: int, tolerance: float) -> float:
    """Beside a much faster coordinate, joint solutions vary only this close to the ends."""
    if len(problem.coordinates) == 1 or problem.step:
        return math.inf
    own, other = problem.coordinates[index], problem.coordinates[1 - index]
    if not other.mean_velocities.any():
        return math.inf
    time = 1 / abs(other.mean_velocities).max()
    if time * abs(own.mean_velocities).max() < 100 * tolerance:
        return math.inf
    reach = abs(own.volatility) * math.sqrt(time) + abs(own.drifts).max() * time
    return float(3 * reach) or math.inf


def kinks_before(coordinate: Coordinate, places: list[float], least: float) -> list[float]:
    """The points from which jumps of one size lead exactly to a place, the strongest first.

    The first two ``places`` are the interval's ends.
    """
    if coordinate.jumps is None or not len(coordinate.clusters[0]):
        return []
    (lower, upper), (sizes, shares) = places[:2], coordinate.clusters
    if coordinate.moves_between_jumps:
        # Each jump further back, the solution is smoother by one derivative or, diffusing, two.
        shares = (
            shares.clip(0) / shares.max(initial=1e-300) * (0.01 if coordinate.diffuses else 0.2)
        )
    strengths: dict[float, float] = defaultdict(float)
    points, front = np.array(places), np.ones(len(places))
    for _ in range(MAX_KINKS):
        points, front = np.subtract.outer(points, sizes).ravel(), np.outer(front, shares).ravel()
        inside = (lower < points) & (points < upper)
        points, where = np.unique(points[inside].round(11), return_inverse=True)
        front = np.bincount(where, front[inside], len(points))
        kept = np.argsort(-front)[:MAX_KINKS]
        kept = kept[front[kept] > least]
        points, front = points[kept], front[kept]
        for point, strength in zip(points.tolist(), front, strict=True):
            strengths[point] += strength
        if not len(points):
            break
    return sorted(strengths, key=lambda point: -strengths[point])[:MAX_KINKS]
