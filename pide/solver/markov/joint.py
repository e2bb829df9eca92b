"""The joint law of two walks, marched forward in time."""

import math
from collections.abc import Sequence
from itertools import chain, repeat

import numpy as np

from pide.errors import SolveError
from pide.numerics import Array
from pide.solver.markov import tuning
from pide.solver.markov.chain import ENDLESS, Chain, SmallChain
from pide.solver.problem.operator import Operator
from pide.solver.refinement.level import CHANCE, TIME, TINY

_STEP_OVERHEAD = 1e6  # NumPy's cost for one step, in operations


def first_exit_time(chains: Sequence[Chain], interval: float) -> Array:
    """[variant, variant]: the mean time until the first of two independent walks has left."""
    steps, curves = ENDLESS, {}
    for k in sorted((0, 1), key=lambda k: chains[k].times.max()):  # the faster cuts the other short
        curves[k] = chains[k].survival(steps, interval)
        steps = min(steps, len(curves[k]))
    return interval * curves[0][:steps].T @ curves[1][:steps]


def work(operator: Operator, chains: Sequence[Chain]) -> float:
    """About the operations that `march` would take."""
    if not len(operator.couplings):
        return 0.0
    states = [each.states for each in chains if isinstance(each, SmallChain)]
    steps = max(_lengths(operator, chains), default=math.inf)
    terms = 1 + len(operator.couplings)
    return steps * (8 * terms * math.prod(states) * sum(states) + _STEP_OVERHEAD)


def march(operator: Operator, exact: Sequence[Chain], tolerance: float) -> tuple[Array, Array]:
    """The chance of both watched exits, and by step the chance that neither has left.

    With P[0] each walk's own transition matrix and P[s] that of shock s, one step is

        law ← P₁[0]ᵀ law P₂[0] + Σₛ interval · shock_rates[s] · P₁[s]ᵀ law P₂[s],

    where the law is [TIME or CHANCE, variant, variant, state, state].
    """
    chains = [each for each in exact if isinstance(each, SmallChain)]
    weights = np.append(1, operator.clock.interval * operator.couplings)[:, None, None]
    steps = min(_lengths(operator, chains), default=ENDLESS)
    moves = [
        chain(each.transitions(steps), repeat(_at_rest(variants, len(weights))))
        for each, variants in zip(chains, operator.variants, strict=True)
    ]
    negligible = 1e-8 * tolerance * max(min(each.chances.min() for each in chains), TINY)
    law = np.ones((2, *operator.variants, 1, 1))
    survival, done = [np.ones(operator.variants)], 0.0
    for step, ((one, ones), (other, others)) in enumerate(zip(*moves, strict=True)):
        rows = slice(-one.shape[-2], None) if step else slice(1)
        columns = slice(-other.shape[-2], None) if step else slice(1)
        law = law[..., rows, columns]
        done += 8 * len(weights) * law[0, 0, 0].size * (len(ones) + len(others)) + _STEP_OVERHEAD
        entries = len(ones) * len(others) * len(weights)
        if done > tuning.MAX_JOINT_WORK or entries > tuning.MAX_JOINT_ENTRIES:
            raise SolveError("common shocks on these sampled counts have too many states to follow")
        one, other = one[:, :, None, :, rows], other[:, None, :, :, columns]
        law = (weights * one.mT @ law[..., None, :, :] @ other).sum(axis=-3)
        survival.append(ones @ law[TIME] @ others)
        inside = max(abs(law[..., :-1, :]).max(initial=0), abs(law[..., :-1]).max(initial=0))
        if inside < negligible:
            break
    return law[CHANCE, ..., -1, -1], np.array(survival)


def _at_rest(variants: int, terms: int) -> tuple[Array, Array]:
    """Once a lattice walk has surely left, only its watched exit is carried on."""
    matrices = np.zeros((1, variants, terms, 1, 1))
    matrices[:, :, 0] = 1
    return matrices, np.zeros(1)


def _lengths(operator: Operator, chains: Sequence[Chain]) -> list[int]:
    """The steps for which each lattice walk is followed."""
    interval = operator.clock.interval
    return [len(each.survival(ENDLESS, interval)) for each in chains if each.is_marched]
