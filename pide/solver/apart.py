"""Each coordinate refined alone, and then the pair on meshes of its own.

A coordinate's own solutions have layers and kinks that cost little on an interval. The pair gives
only the time of the first exit and a covariance, which seldom need them all.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from pide.numerics import Array
from pide.solver import tensor
from pide.solver.discretisation import Discretisation
from pide.solver.problem import ExitProblem
from pide.solver.solution import TINY, Exits, Solution, Tolerances
from pide.solver.unseen import NOISE

ALONE_SHARE = 0.5  # of the tolerance
WALK_SHARE = 0.6  # where their estimates also hold the errors that no degree shows
LOOSEST = 0.1
SKETCH_TOLERANCE = 1e-2


def solve(problem: ExitProblem, wanted: Tolerances, first: Discretisation) -> Solution:
    """Refine from ``first``, which has a `pair`."""
    assert first.pair is not None
    singles = [problem.alone(k) for k in (0, 1)]
    return Apart(singles, wanted, first).joined(problem, problem, first.pair)


def sketch(problem: ExitProblem) -> Discretisation:
    """Meshes for a design's search. The first ones may be far out on a wide interval."""
    first = Discretisation.first(problem, 1e-4)
    if first.shared:
        return first
    rough = Tolerances.all(SKETCH_TOLERANCE)
    parts = (
        tensor.solve(problem.alone(k), rough, first.alone(k)) for k in range(len(first.meshes))
    )
    return replace(first, meshes=tuple(map(_mesh, parts)))


class Apart:
    """Two coordinates, each solved alone. Arrays end in [the last exit's time, the joint chance].

    ``shares`` are each one's greatest part in those, and ``spent`` the error that they cause.
    """

    def __init__(
        self,
        singles: Sequence[ExitProblem],
        wanted: Tolerances,
        first: Discretisation,
        refine: Callable[[ExitProblem, Tolerances, Discretisation], Solution] = tensor.solve,
    ) -> None:
        firsts = [first.alone(k) for k in (0, 1)]
        tightest = min(wanted.time, wanted.chance)
        share = WALK_SHARE if singles[0].step and tightest > NOISE else ALONE_SHARE
        least = share / 2 * tightest
        solved = map(tensor.solve_on, singles, firsts, (least, least))
        parts, errors = map(list, zip(*solved, strict=True))
        sizes = np.array([[abs(p.exits.last), abs(p.exits.either) + TINY] for p in parts])
        largest = sizes.max(axis=-1)
        self.shares = largest / np.maximum(largest, sizes[::-1].min(axis=-1))
        allowed = share * np.array([wanted.time, wanted.chance]) / self.shares.sum(axis=0)
        for k, single in enumerate(singles):
            # A small share may spend what would be a small part of the other's allowance.
            tolerances = np.minimum(allowed * (0.9 + 0.1 / self.shares[k]), LOOSEST)
            # A walk that missed the least tolerance has not been searched for unseen errors.
            unchecked = single.step and parts[k].accuracies.min() > least
            if unchecked or (parts[k].accuracies > tolerances).any():
                excess = (errors[k][0] / tolerances[:, None]).max(axis=0)
                finer = firsts[k].refined(single, [excess])
                parts[k] = refine(single, Tolerances(*tolerances[[0, 1, 0]]), finer)
        self.spent = (self.shares * [part.accuracies for part in parts]).sum(axis=0)
        self.own = replace(first, meshes=tuple(map(_mesh, parts)))
        self._exits, self._wanted = Exits.of([part.exits for part in parts]), wanted

    def joined(self, problem: ExitProblem, kept: ExitProblem, first: Discretisation) -> Solution:
        """Refine the pair from ``first``, with the couplings of ``problem`` that are ``kept``."""
        wanted, (time, chance) = self._wanted, self.spent
        left = Tolerances(wanted.time - time, wanted.chance - chance, wanted.time_at_worst - time)
        pair = tensor.solve(kept, left, first, self._exits)
        own = replace(self.own, pair=pair.discretisation)
        fields = tensor.lazy_fields(problem, own, wanted.chance)
        time, chance = self.spent + pair.accuracies
        return Solution(pair.exits, time, chance, own, pair.unknowns, fields)


def _mesh(solution: Solution) -> Array:
    assert solution.discretisation is not None
    return solution.discretisation.meshes[0]
