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
from pide.solver.problem.clock import CONTINUOUS
from pide.solver.problem.operator import Operator


def without_step(operator: Operator) -> Operator:
    """The same operator of one variant, with the term interval · L₁L₂ written as one more shock."""
    if operator.clock is CONTINUOUS or len(operator.axes) == 1:
        return replace(operator, clock=CONTINUOUS)
    axes = []
    for process in operator.axes:
        assert process.jumps is not None
        jumps = process.jumps.mixed(lambda masses: np.append(masses, masses[..., :1], axis=-1))
        axes.append(replace(process, jumps=jumps))
    rates = np.append(operator.coupling.shock_rates, operator.clock.interval)
    return replace(operator.with_shocks(axes, rates), clock=CONTINUOUS)


def landings(operator: Operator, bounds: Array) -> Array:
    """[point, axis]: typical places within the bounds at which the first step lands."""
    places = []
    for process, (lower, upper) in zip(operator.axes, bounds, strict=True):
        assert process.jumps is not None
        sizes, masses = process.jumps.rule(np.array([lower, upper]))
        inside = (lower < sizes) & (sizes < upper) & (masses[:, 0] > 0)
        if not inside.any():
            places.append([(lower + upper) / 2])
            continue
        below = masses[inside, 0].cumsum()
        chosen = np.searchsorted(below, below[-1] * np.array(tuning.LANDINGS))
        places.append(np.unique(sizes[inside][chosen]).tolist())
    return np.array(list(product(*places)))


def after_first_step(operator: Operator, u: Callable[..., Array], lines: list[Array]) -> float:
    """E u(Y), for the step Y from 0. It has the law step² K₁ ⊗ K₂ + step Σ rates[s] S₁[s] ⊗ S₂[s].

    ``u`` gives values on a product of points, and is smooth between each axis's ``lines``.
    """
    step, sizes, masses = operator.clock.interval, [], []
    for process, line in zip(operator.axes, lines, strict=True):
        assert process.jumps is not None
        own_sizes, own_masses = process.jumps.rule(line)
        sizes.append(own_sizes)
        masses.append(own_masses)
    if len(sizes) == 1:
        return float(step * u(*sizes) @ masses[0][:, 0])
    by_term = (masses[0] * (u(*sizes) @ masses[1])).sum(axis=0)
    return float(step * np.append(step, operator.couplings) @ by_term)
