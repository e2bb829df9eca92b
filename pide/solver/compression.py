"""Fewer coupling terms for a walk, from the canonical correlations of its two steps."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.linalg import qr

from pide.numerics import Array
from pide.solver.problem import Coordinate, ExitProblem
from pide.solver.ripples import step_length

# The most of a result's standard deviation that lies in any one of the later terms, apart from
# what the steps' own correlation brings. Measured on random models.
LATER_SHARE = 0.14


def compressed(problem: ExitProblem, error: float) -> ExitProblem:
    """Terms whose rates are their correlations a step, in falling order, down to this ``error``."""
    roots = np.sqrt(problem.shock_rates)
    first, second = (_factor(coordinate) * roots for coordinate in problem.coordinates)
    left, correlations, right = np.linalg.svd(first @ second.T, full_matrices=False)
    kept = max(int(np.count_nonzero(LATER_SHARE**2 * correlations > error)), 1)
    dropped = problem.dropped + LATER_SHARE**2 * float(np.linalg.norm(correlations[kept:]))
    correlations = correlations[:kept] + 1e-100
    scales = roots[:, None] * math.sqrt(problem.step) / correlations
    mixes = second.T @ right[:kept].T * scales, first.T @ left[:, :kept] * scales
    coordinates = tuple(
        _mixed(coordinate, partial(np.tensordot, b=mix, axes=1))
        for coordinate, mix in zip(problem.coordinates, mixes, strict=True)
    )
    rates = correlations / problem.step
    return replace(problem, coordinates=coordinates, shock_rates=rates, dropped=dropped)


def effects(problem: ExitProblem) -> Array:
    """About what each term of a `compressed` problem adds to a result's two standard deviations.

    Results are smooth on the scale of short steps, and then only a term's mean counts.
    """
    found = problem.step * problem.shock_rates
    for index, coordinate in enumerate(problem.coordinates):
        assert coordinate.jumps is not None
        sizes, masses = coordinate.jumps.nodes
        length = min(2 * step_length(problem, index), 1)
        means = abs(coordinate.by_variant(sizes.clip(-1, 1) @ masses)[:, 1:]).max(axis=0)
        found = found * np.minimum(2 * means / length + LATER_SHARE * length, 1)
    return found


def leading(problem: ExitProblem, count: int) -> ExitProblem:
    """A `compressed` problem with only its ``count`` strongest terms."""
    if count >= len(problem.shock_rates) or not problem.step:
        return problem
    coordinates = tuple(_mixed(c, lambda shocks: shocks[..., :count]) for c in problem.coordinates)
    return replace(problem, coordinates=coordinates, shock_rates=problem.shock_rates[:count])


def _factor(coordinate: Coordinate) -> Array:
    """R with RᵀR the Gram matrix of the shocks' densities relative to the step's own law."""
    assert coordinate.jumps is not None
    masses = coordinate.by_variant(coordinate.jumps.nodes[1])
    own = masses[..., :1]
    scaled = masses[..., 1:] / np.sqrt(np.maximum(own, 1e-24 * own.max()))
    triangle = qr(scaled.reshape(-1, scaled.shape[-1]), mode="r", check_finite=False)[0]
    return triangle[: scaled.shape[-1]]


def _mixed(coordinate: Coordinate, mix: Callable[[Array], Array]) -> Coordinate:
    def apply(masses: Array) -> Array:
        split = coordinate.by_variant(masses)
        mixed = np.concatenate([split[..., :1], mix(split[..., 1:])], axis=-1)
        return mixed.reshape(*masses.shape[:-1], math.prod(mixed.shape[-2:]))

    assert coordinate.jumps is not None
    return replace(coordinate, jumps=coordinate.jumps.mixed(apply))
