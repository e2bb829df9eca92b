"""Random walks on finite elements: their first meshes, and how much of their coupling to keep."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from pide.errors import SolveError
from pide.numerics import Array
from pide.solver import grading, tensor
from pide.solver.apart import Apart
from pide.solver.compression import effects, leading
from pide.solver.discretisation import Discretisation, degree_for
from pide.solver.problem import ExitProblem
from pide.solver.ripples import blur, step_length
from pide.solver.solution import Solution, Tolerances

WIDEST_CELL = 7.0
FIRST_KINKS = 4
LEAST_DEGREE = 7
DROPPED_SHARE = 0.1  # of the tolerance
MANY_CELLS = 80
GRID_LENGTHS = 200  # of a step across the interval, up to which a uniform grid serves any walk


class TooRough(SolveError):
    """A uniform grid would do better than more refinement."""


def solve(problem: ExitProblem, wanted: Tolerances) -> Solution:
    first = _first(problem, wanted)
    if len(problem.coordinates) == 1:
        solution, shares = _refined(problem, wanted, first), np.ones((1, 2))
    else:
        apart = Apart(_singles(problem), wanted, first, _refined)
        solution, shares = _joined(problem, wanted, apart), apart.shares
    unseen = np.max([share * blur(problem, k) for k, share in enumerate(shares)], axis=0)
    time, chance = np.maximum(solution.accuracies, unseen)
    return replace(solution, time_accuracy=time, chance_accuracy=chance)


def rough_shares(problem: ExitProblem, wanted: Tolerances) -> Array:
    """About each walk's greatest part in [the last exit's time, the joint chance]."""
    if len(problem.coordinates) == 1:
        return np.ones((1, 2))

    def once(single: ExitProblem, _: Tolerances, chosen: Discretisation) -> Solution:
        return tensor.solve_on(single, chosen, 1)[0]

    return Apart(_singles(problem), wanted, _first(problem, wanted), once).shares


def sketch(problem: ExitProblem) -> Discretisation:
    """Small meshes, which are good to a percent or so."""
    return _on_first_meshes(problem, math.inf, LEAST_DEGREE - 1)


def _singles(problem: ExitProblem) -> list[ExitProblem]:
    return list(map(leading(problem, 0).alone, (0, 1)))


def _refined(single: ExitProblem, wanted: Tolerances, chosen: Discretisation) -> Solution:
    """One walk. Where a uniform grid can reach the tolerance, it may take only so many cells."""
    tolerances = np.array([wanted.time, wanted.chance])
    is_short = np.ptp(single.bounds) < GRID_LENGTHS * step_length(single, 0)
    if tolerances.min() < 2e-6 or not (is_short or len(single.coordinates[0].clusters[0])):
        return tensor.solve(single, wanted, chosen)
    while True:
        solution, [errors] = tensor.solve_on(single, chosen, tolerances.min())
        if (solution.accuracies <= tolerances).all():
            return solution
        finer = chosen.refined(single, [(errors / tolerances[:, None]).max(axis=0)])
        if not len(chosen.meshes[0]) < len(finer.meshes[0]) <= MANY_CELLS:
            raise TooRough("finite elements cannot follow this walk's clustered steps")
        chosen = finer


def _joined(problem: ExitProblem, wanted: Tolerances, apart: Apart) -> Solution:
    """Unlike walks overlap little, so they need fewer terms, fewer cells and a lower degree."""
    overlaps, own = apart.shares.min(axis=0), apart.own
    later = np.maximum.accumulate(effects(problem)[::-1])[::-1] * math.sqrt(overlaps.max())
    kept = int(np.count_nonzero(later > DROPPED_SHARE * min(wanted.time, wanted.chance)))
    apart.spent += problem.dropped + later[kept:].max(initial=0)
    tolerance = wanted.time / overlaps[0]
    meshes = tuple(
        mesh
        if grading.overshoot_layer(problem.coordinates[k]) > 30 * tolerance
        else _first_mesh(problem, k, math.inf)
        for k, mesh in enumerate(own.meshes)
    )
    first = replace(own, meshes=meshes, degree=min(degree_for(tolerance, 4), own.degree))
    return apart.joined(problem, leading(problem, kept), first)


def _first(problem: ExitProblem, wanted: Tolerances) -> Discretisation:
    tolerance = min(wanted.time, wanted.chance)
    return _on_first_meshes(problem, tolerance, degree_for(tolerance, LEAST_DEGREE))


def _on_first_meshes(problem: ExitProblem, tolerance: float, degree: int) -> Discretisation:
    meshes = tuple(_first_mesh(problem, k, tolerance) for k in range(len(problem.coordinates)))
    return Discretisation(meshes, degree, False, grading.is_narrow(problem))


def _bends(problem: ExitProblem, index: int) -> list[float]:
    """Where the likeliest steps lead to an end, if they are alike enough to bend the solutions."""
    jumps, (lower, upper) = problem.coordinates[index].jumps, problem.bounds[index].tolist()
    assert jumps is not None
    order = np.argsort(jumps.nodes[0])
    sizes, chances = jumps.nodes[0][order], problem.step * jumps.nodes[1][order, 0].cumsum()
    marks = np.interp(np.linspace(0.02, 0.98, 25), chances, sizes)
    spreads = marks[4:] - marks[:-4]
    size = float(marks[2 + spreads.argmin()])
    places = [(lower if size < 0 else upper) - count * size for count in (1, 2, 4)]
    return [x for x in places if lower < x < upper and spreads.min() < 0.3 * abs(size)]


def _first_mesh(problem: ExitProblem, index: int, tolerance: float) -> Array:
    """Nodes for the layers at the ends and the strongest kinks, where these can matter."""
    lower, upper = problem.bounds[index].tolist()
    nodes = [min(lower, upper - grading.NARROWEST), upper]
    length = grading.overshoot_layer(problem.coordinates[index])
    if length > min(10 * tolerance, 0.3):
        kinks = grading.kinks_before(problem.coordinates[index], nodes, grading.STRONG_KINK)
        nodes += (kinks or _bends(problem, index))[: FIRST_KINKS if tolerance < 1 else 2]
        for distance in length * 4.0 ** np.arange(math.log(3 / length, 4)):
            for node in (lower + distance, upper - distance):
                if (
                    distance < (upper - lower) / 3
                    and abs(node - np.array(nodes)).min() > distance / 3
                ):
                    nodes.append(node)
    # Short steps give the adjoint a kink at the start. Elsewhere, it just halves the interval.
    if lower < 0 < upper and abs(np.array(nodes)).min() > min((upper - lower) / 5, 1):
        nodes += [0.0] * bool(length < 1 or len(nodes) == 2)
    nodes.sort()
    spans = [(a, b - a, math.ceil((b - a) / WIDEST_CELL)) for a, b in pairwise(nodes)]
    return np.array([a + span * k / n for a, span, n in spans for k in range(n)] + [upper])
