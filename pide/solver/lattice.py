"""Exit problems in which a coordinate is a lattice walk, by marching its law forward in time."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from itertools import chain as joined
from itertools import product, repeat

import numpy as np

from pide.errors import SolveError
from pide.numerics import Array
from pide.solver import tensor, walks
from pide.solver.axis import CHANCE, TIME
from pide.solver.chains import Chain, ElementChain, SmallChain, chain, finer, is_marched
from pide.solver.compression import leading
from pide.solver.discretisation import Discretisation
from pide.solver.problem import TIE, ExitProblem
from pide.solver.solution import TINY, Exits, Sampler, Solution, Tolerances

MAX_LEVEL = 6
MAX_COUPLING_LEVEL = 4
QUICK_JOINT_WORK, MAX_JOINT_WORK = 1e10, 2e11


def solve_walks(problem: ExitProblem, wanted: Tolerances) -> Solution:
    """By finite elements where they serve, or else by marching."""
    if not _must_march(problem, wanted):
        with suppress(walks.TooRough):
            return walks.solve(problem, wanted)
    return solve(problem, min(wanted.time, wanted.chance))


def _must_march(problem: ExitProblem, wanted: Tolerances) -> bool:
    """A walk with little part in the results need not be marched."""
    indices = range(len(problem.coordinates))
    if not any(is_marched(problem, k, min(wanted.time, wanted.chance)) for k in indices):
        return False
    allowed = (np.array([wanted.time, wanted.chance]) / walks.rough_shares(problem, wanted)).min(
        axis=1
    )
    return any(is_marched(problem, k, allowed[k]) for k in indices)


def solve(problem: ExitProblem, tolerance: float) -> Solution:
    """Refine the walks and their coupling, each until it stops changing."""
    indices, before, coupling_error = range(len(problem.coordinates)), None, math.inf
    chains, overlap_error = [chain(problem, k, tolerance / 4) for k in indices], math.inf
    for level in range(MAX_LEVEL):
        chains = [
            finer(problem, k, tolerance / 4, level) if level and not known.exact else known
            for k, known in enumerate(chains)
        ]
        accuracy = sum(c.accuracy for c in chains) + problem.dropped
        if accuracy > tolerance:
            break
        if all(c.exact for c in chains) and _joint_work(problem, chains) < QUICK_JOINT_WORK:
            exits, sampler = _exits(problem, chains, tolerance), _sampler(problem, tolerance)
            return Solution(exits, accuracy, accuracy, None, (), sampler)
        overlap_is_settled = overlap_error < tolerance / 8
        apart = _as_independent(
            problem, chains, before[0] if overlap_is_settled and before else None
        )
        if level <= MAX_COUPLING_LEVEL and coupling_error > tolerance / 4:
            coupling, sampler = _element_coupling(problem, level)
            coupling_error = math.inf
        exits = replace(apart, covariance=coupling[CHANCE], first=apart.first + coupling[TIME])
        if before is not None:
            sizes = np.array([exits.last, exits.either]) + TINY
            if math.isinf(coupling_error):
                coupling_error = 1.5 * (abs(coupling - before[1]) / sizes).max()
            change = np.array([apart.last - before[0].last, apart.either - before[0].either])
            if overlap_is_settled:
                accuracy += overlap_error
            else:
                shift = abs(_overlap(apart) - _overlap(before[0])) * apart.first / apart.last
                overlap_error = shift.max()
            accuracy += coupling_error + 1.5 * (abs(change) / sizes).max()
            if accuracy <= tolerance:
                return Solution(exits, accuracy, accuracy, None, (), sampler)
        before = apart, coupling
    raise SolveError(
        f"the solver cannot reach a tolerance of {tolerance:g} on this nearly discrete walk "
        f"(the estimated error is {accuracy:.1e}); try a larger tolerance"
    )


def _joint_work(problem: ExitProblem, chains: list[Chain]) -> float:
    """About the operations that `march_jointly` would take."""
    if not len(problem.shock_rates):
        return 0.0
    states = [c.states for c in chains if isinstance(c, SmallChain)]
    steps = max((len(c.survival(2**62, problem.step)) for c in _lattices(chains)), default=math.inf)
    return steps * (8 * (1 + len(problem.shock_rates)) * math.prod(states) * sum(states) + 1e6)


def _lattices(chains: Sequence[Chain]) -> list[Chain]:
    return [c for c in chains if not isinstance(c, ElementChain)]


def _exits(problem: ExitProblem, chains: list[Chain], tolerance: float) -> Exits:
    exits = _as_independent(problem, chains)
    if not len(problem.shock_rates):
        return exits
    both, survival = march_jointly(problem, chains, tolerance)
    first = problem.step * survival.sum(axis=0)
    return replace(exits, covariance=both - np.outer(*exits.chances), first=first)


def _overlap(exits: Exits) -> Array:
    """The mean time of the first exit, as a share of the shorter mean time."""
    return exits.first / reduce(np.minimum.outer, exits.times)


def _as_independent(
    problem: ExitProblem, chains: list[Chain], coarser: Exits | None = None
) -> Exits:
    """Marching a fine grid is slow, so the `_overlap` may come from a ``coarser`` one."""
    chances, times = tuple(c.chances for c in chains), tuple(c.times for c in chains)
    if len(chains) == 1:
        return Exits(chances, times)
    if coarser:
        return Exits(chances, times, 0.0, _overlap(coarser) * np.minimum.outer(*times))
    steps, curves = 2**62, {}
    for k in sorted((0, 1), key=lambda k: times[k].max()):
        curves[k] = chains[k].survival(steps, problem.step)
        steps = min(steps, len(curves[k]))
    return Exits(chances, times, 0.0, problem.step * curves[0][:steps].T @ curves[1][:steps])


def _element_coupling(problem: ExitProblem, level: int) -> tuple[Array, Sampler]:
    """What dependence adds to the first exit's time and to the covariance, and the fields.

    They come from finite elements, as the joint law has too many states.
    """

    def on_elements(problem: ExitProblem) -> Solution:
        meshes = [np.linspace(l - TIE, r, 1 + round(10 * 1.7**level)) for l, r in problem.bounds]
        return tensor.solve_on(problem, Discretisation(tuple(meshes), 5, False, False), 1e-6)[0]

    if not len(problem.shock_rates):
        nothing = np.zeros((2, *(c.variants for c in problem.coordinates)))
        return nothing, lambda *where: on_elements(problem).sample_either(*where)
    coupled = on_elements(problem)
    apart = on_elements(leading(problem, 0)).exits
    added = np.array([coupled.exits.first - apart.first, coupled.exits.covariance])
    return added, coupled.sample_either


def march_jointly(
    problem: ExitProblem, exact: list[Chain], tolerance: float
) -> tuple[Array, Array]:
    """The chance of both watched exits, and by step the chance that neither has left."""
    chains = [c for c in exact if isinstance(c, SmallChain)]
    weights = np.concatenate([[1], problem.step * problem.shock_rates])[:, None, None]
    variants = [len(c.chances) for c in chains]
    # Once a lattice walk has left, only its watched exit is carried on.
    rests = [np.zeros((1, count, len(weights), 1, 1)) for count in variants]
    for rest in rests:
        rest[:, :, 0] = 1
    steps = min((len(c.survival(2**62, problem.step)) for c in _lattices(chains)), default=2**62)
    moves = [
        joined(c.transitions(steps), repeat((r, np.zeros(1))))
        for c, r in zip(chains, rests, strict=True)
    ]
    negligible = 1e-8 * tolerance * max(min(c.chances.min() for c in chains), TINY)
    law, survival, work = np.ones((2, *variants, 1, 1)), [np.ones(variants)], 0.0
    for step, ((one, ones), (other, others)) in enumerate(zip(*moves, strict=True)):
        rows = slice(1) if step == 0 else slice(-one.shape[-2], None)
        columns = slice(1) if step == 0 else slice(-other.shape[-2], None)
        if step:
            law = law[..., rows, columns]
        one, other = one[:, :, None, :, rows], other[:, None, :, :, columns]
        work += 8 * len(weights) * law[0, 0, 0].size * (len(ones) + len(others)) + 1e6
        if work > MAX_JOINT_WORK or len(ones) * len(others) * len(weights) > 5e6:
            raise SolveError("common shocks on these sampled counts have too many states to follow")
        law = (weights * one.mT @ law[..., None, :, :] @ other).sum(axis=-3)
        survival.append(ones @ law[TIME] @ others)
        if (
            max(abs(law[..., :-1, :]).max(initial=0), abs(law[..., :-1]).max(initial=0))
            < negligible
        ):
            break
    return law[CHANCE, ..., -1, -1], np.array(survival)


def _sampler(problem: ExitProblem, tolerance: float) -> Sampler:
    """Starting elsewhere is moving the bounds the other way."""

    def sample(variants: tuple[int, ...], points: tuple[Array, ...]) -> Array:
        chains, chances = [], []
        for k, (variant, starts) in enumerate(zip(variants, points, strict=True)):
            lower, upper = problem.bounds[k]
            chains.append(
                {
                    i: chain(problem.with_bounds(problem.bounds - x), k, tolerance)
                    for i, x in enumerate(starts)
                    if lower < x < upper
                }
            )
            upward = problem.coordinates[k].growths[variant] > 0
            chances.append(((starts >= upper) == upward).astype(float))
            for i, found in chains[k].items():
                chances[k][i] = found.chances[variant]
        either = Exits(tuple(chances), ()).either
        if len(problem.shock_rates):
            for (i, one), (j, other) in product(chains[0].items(), chains[1].items()):
                either[i, j] = _exits(problem, [one, other], tolerance).either[variants]
        return either

    return sample
