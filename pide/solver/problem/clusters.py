"""Walks whose steps cluster on a few sizes, so that their results ripple as a bound moves.

Each function takes the problem of one axis.
"""

import math

import numpy as np

from pide.solver.problem.clock import Steps
from pide.solver.problem.problem import Problem
from pide.solver.problem.process import Process

# These three bear on accuracy.
BLUR = 1e-3  # finite elements' error in how far clustered steps overshoot, by a step's length
OTHER_CLUSTERS = 0.1  # the share of the steps in all clusters but the largest, to make a lattice
LIKELY_ATOM = 1e-2  # the share of the jumps from which one size puts steps into the results
# This one bears on speed.
FEW_LENGTHS = 150  # of a step across the interval, up to which a lattice is cheap to follow

_HARMONICS = np.arange(1, 65)


def step_length(process: Process, interval: float) -> float:
    """The root mean square of a step."""
    assert process.jumps is not None
    sizes, masses = process.jumps.nodes
    return math.sqrt(interval * sizes**2 @ masses[:, 0])


def is_lattice(problem: Problem) -> bool:
    """Whether this is a walk whose steps cluster, or lie, on a few sizes."""
    [process] = problem.operator.axes
    if not isinstance(problem.operator.clock, Steps) or process.jumps is None:
        return False
    shares = process.clusters[1]
    return not len(process.jumps.sizes) or shares.sum() - shares.max(initial=0) > OTHER_CLUSTERS


def is_stepwise(problem: Problem) -> bool:
    """Whether exit chances jump as a bound moves, because the process can land exactly on it."""
    [process] = problem.operator.axes
    if process.jumps is None or process.moves_between_jumps:
        return False
    within_reach = abs(process.jumps.atom_sizes) < 50
    atoms = process.by_variant(process.jumps.atom_masses[within_reach])[:, :, 0]
    return bool((atoms > LIKELY_ATOM * process.rates[:, 0]).any()) or is_lattice(problem)


def lattice_spacing(problem: Problem) -> float | None:
    """The spacing of the positions after any one step, if they lie on a lattice."""
    jumps, width = problem.operator.axes[0].jumps, float(np.ptp(problem.bounds))
    if jumps is None or len(jumps.sizes):
        return None
    gaps = np.diff(jumps.atom_sizes)
    if not len(gaps):
        return width + 1
    multiples = gaps / gaps.min()
    if abs(multiples - multiples.round()).max() >= 1e-7 or gaps.min() <= 1e-5 * width:
        return None
    return float(gaps.sum() / multiples.round().sum())


def is_marched(problem: Problem, tolerance: float) -> bool:
    """Whether following the walk step by step is cheap, or finite elements cannot stand in."""
    if not is_lattice(problem):
        return False
    if lattice_spacing(problem) and np.ptp(problem.bounds) < FEW_LENGTHS * _length(problem):
        return True
    return math.isfinite(tolerance) and blur(problem) > tolerance


def blur(problem: Problem) -> float:
    """About the relative error of finite elements that their own estimate cannot see."""
    if not is_lattice(problem):
        return 0.0
    return BLUR * _length(problem) + ripple(problem)


def ripple(problem: Problem) -> float:
    """About the relative size of the steps in the chances and the times."""
    [process], [(lower, upper)] = problem.operator.axes, problem.bounds
    sizes, shares = process.clusters
    if not len(sizes) or process.jumps is None:
        return 0.0
    if len(sizes) == 1 or not is_lattice(problem):
        # Only the paths that take no other kind of step can land on a bound.
        steps = np.where(sizes > 0, upper, lower) / sizes
        return float((shares.clip(0, 1) ** steps.clip(1)).max())
    # Two sizes a gap apart make waves of that period, which fade on their way from the bounds.
    gap = abs(np.subtract(*sizes[np.argsort(shares)[-2:]]))
    nodes, masses = process.jumps.nodes
    chances = problem.operator.clock.interval * masses[:, 0]
    likely = chances > 1e-9
    waves = np.vander(np.exp(2j * np.pi / gap * nodes[likely]), 1 + len(_HARMONICS), True)
    returns = chances[likely] @ waves[:, 1:]
    fading = np.sqrt(0.25 + 2 * (1 - returns) / _length(problem) ** 2).real - 0.5
    distance = max(min(-lower, upper), 0)
    return float((gap / (np.pi * _HARMONICS)) @ np.exp(-distance * fading))


def _length(problem: Problem) -> float:
    return step_length(problem.operator.axes[0], problem.operator.clock.interval)
