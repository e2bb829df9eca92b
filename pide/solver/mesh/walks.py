"""Random walks, as processes that make the same moves in continuous time.

A walk with one step in each ``step`` of time has the exits, and the mean times, of a process that
takes those steps at the rate 1 / step. Only its first step is special: it is always taken.
A value from the start is the mean of the solution where that step lands. This also averages the
solution's errors, as in Sloan's iterated Galerkin method.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np

from pide.numerics import Array
from pide.solver.mesh import tuning
from pide.solver.problem import ExitProblem


def without_step(operator: ExitProblem) -> ExitProblem:
    """The same operator of one variant, with the term step · L₁L₂ written as one more shock."""
    if not operator.step or len(operator.coordinates) == 1:
        return replace(operator, step=0.0)
    coordinates = []
    for coordinate in operator.coordinates:
        assert coordinate.jumps is not None
        jumps = coordinate.jumps.mixed(lambda masses: np.append(masses, masses[..., :1], axis=-1))
        coordinates.append(replace(coordinate, jumps=jumps))
    shock_rates = np.append(operator.shock_rates, operator.step)
    return replace(operator, coordinates=tuple(coordinates), shock_rates=shock_rates, step=0.0)


def landings(operator: ExitProblem) -> Array:
    """[point, axis]: typical places within the bounds at which the first step lands."""
    places = []
    for coordinate, (lower, upper) in zip(operator.coordinates, operator.bounds, strict=True):
        assert coordinate.jumps is not None
        sizes, masses = coordinate.jumps.rule(np.array([lower, upper]))
        inside = (lower < sizes) & (sizes < upper) & (masses[:, 0] > 0)
        if not inside.any():
            places.append([(lower + upper) / 2])
            continue
        below = masses[inside, 0].cumsum()
        chosen = np.searchsorted(below, below[-1] * np.array(tuning.LANDINGS))
        places.append(np.unique(sizes[inside][chosen]).tolist())
    return np.array(list(product(*places)))


def after_first_step(operator: ExitProblem, u: Callable[..., Array], lines: list[Array]) -> float:
    """E u(Y), for the step Y from 0. It has the law step² K₁ ⊗ K₂ + step Σ rates[s] S₁[s] ⊗ S₂[s].

    ``u`` gives values on a product of points, and is smooth between each axis's ``lines``.
    """
    sizes, masses = [], []
    for coordinate, line in zip(operator.coordinates, lines, strict=True):
        assert coordinate.jumps is not None
        own_sizes, own_masses = coordinate.jumps.rule(line)
        sizes.append(own_sizes)
        masses.append(own_masses)
    if len(sizes) == 1:
        return float(operator.step * u(*sizes) @ masses[0][:, 0])
    by_term = np.vecdot(masses[0], u(*sizes) @ masses[1], axis=0)
    return float(operator.step * np.append(operator.step, operator.shock_rates) @ by_term)
