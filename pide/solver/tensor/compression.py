"""Fewer coupling terms for two walks, from the canonical correlations of their steps."""

import math
from functools import partial

import numpy as np
from scipy.linalg import qr

from pide.numerics import Array
from pide.solver.problem.clusters import step_length
from pide.solver.problem.operator import Operator
from pide.solver.problem.process import Process
from pide.solver.tensor.tuning import LATER_TERM_SHARE


def compressed(operator: Operator, error: float) -> Operator:
    """Shocks whose rates are their correlations a step, in falling order, down to this ``error``.

    This is Lancaster's expansion of the joint law of a step, found by a singular value
    decomposition.
    """
    interval, roots = operator.clock.interval, np.sqrt(operator.coupling.shock_rates)
    first, second = (_gram_factor(process) * roots for process in operator.axes)
    left, correlations, right = np.linalg.svd(first @ second.T, full_matrices=False)
    kept = max(int(np.count_nonzero(LATER_TERM_SHARE**2 * correlations > error)), 1)
    dropped = LATER_TERM_SHARE**2 * float(np.linalg.norm(correlations[kept:]))
    correlations = correlations[:kept] + 1e-100
    scales = roots[:, None] * math.sqrt(interval) / correlations
    mixes = second.T @ right[:kept].T * scales, first.T @ left[:, :kept] * scales
    axes = [
        process.with_shocks(partial(np.tensordot, b=mix, axes=1))
        for process, mix in zip(operator.axes, mixes, strict=True)
    ]
    return operator.with_shocks(axes, correlations / interval, dropped)


def effects(operator: Operator) -> Array:
    """About what each term of a `compressed` operator adds to a result's two standard deviations.

    Results are smooth on the scale of short steps, and then only a term's mean counts.
    """
    found = operator.clock.interval * operator.coupling.shock_rates
    for process in operator.axes:
        assert process.jumps is not None
        sizes, masses = process.jumps.nodes
        length = min(2 * step_length(process, operator.clock.interval), 1)
        means = abs(process.by_variant(sizes.clip(-1, 1) @ masses)[:, 1:]).max(axis=0)
        found = found * np.minimum(2 * means / length + LATER_TERM_SHARE * length, 1)
    return found


def leading(operator: Operator, count: int) -> Operator:
    """A `compressed` operator with only its ``count`` strongest terms."""
    rates = operator.coupling.shock_rates
    if count >= len(rates):
        return operator
    axes = [process.with_shocks(lambda shocks: shocks[..., :count]) for process in operator.axes]
    return operator.with_shocks(axes, rates[:count])


def _gram_factor(process: Process) -> Array:
    """R with RᵀR the Gram matrix of the shocks' densities relative to the step's own law."""
    assert process.jumps is not None
    masses = process.by_variant(process.jumps.nodes[1])
    own = masses[..., :1]
    scaled = masses[..., 1:] / np.sqrt(np.maximum(own, 1e-24 * own.max()))
    triangle = qr(scaled.reshape(-1, scaled.shape[-1]), mode="r", check_finite=False)[0]
    return triangle[: scaled.shape[-1]]
