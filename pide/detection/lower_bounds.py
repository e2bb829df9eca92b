"""Lower bounds on the minimax risk of estimation, by reduction to a test.

If N parameters are pairwise at least δ apart in a distance ρ, an estimate within δ/2 of the truth
picks it out. So for a nondecreasing loss Φ(ρ), the risk is at least Φ(δ/2) times the test's error.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import linprog, minimize_scalar

from pide.detection.checks import require_length
from pide.detection.counting import MAX_TYPES, sums_by_type, type_count
from pide.detection.distances import divergences
from pide.detection.distributions import Distribution, tabulate
from pide.errors import InputError, SolveError, require_count, require_finite, require_positive
from pide.numerics import Array
from pide.results import Result, table

type Loss = Callable[[float], float]

MAX_PROGRAMME = 50_000  # samples times hypotheses
MAX_HYPOTHESES = 50


def squared(distance: float) -> float:
    return distance**2


@dataclass(frozen=True, repr=False)
class LowerBound(Result):
    """No estimate from ``n`` observations has a worst-case mean loss below ``bound``.

    It is the loss at half the ``separation`` times the ``least_average_error`` of a test among
    the hypotheses. ``parameters`` are theirs, if they were searched for.
    """

    bound: float
    n: int
    separation: float
    least_average_error: float
    method: str
    parameters: list[float] | None

    def __repr__(self) -> str:
        rows = [[k.replace("_", " "), v] for k, v in self.as_dict().items() if v is not None]
        return table(rows[0], rows[1:])


@dataclass(frozen=True, repr=False)
class LeCam(LowerBound):
    """Two hypotheses, with the weaker bounds that need only ``kl_n``, which is KL(P0‖P1)."""

    affinity: float
    kl_n: float
    bound_via_exp_kl: float
    bound_via_pinsker: float


@dataclass(frozen=True, repr=False)
class Reduction(LowerBound):
    """N hypotheses. The ``minimax_error`` gives a sharper bound, if the sample space is small."""

    minimax_error: float | None
    minimax_bound: float | None


def le_cam(pair: Any, separation: float, n: int = 1, loss: Loss = squared) -> LeCam:
    """The bound from two hypotheses whose parameters are ``separation`` apart."""
    scale, apart = _half_loss(loss, separation), divergences(pair, n)
    kl = apart.kl_01
    return LeCam(
        bound=scale * apart.affinity / 2,
        n=n,
        separation=separation,
        least_average_error=apart.affinity / 2,
        method="affinity",
        parameters=None,
        affinity=apart.affinity,
        kl_n=kl,
        bound_via_exp_kl=scale * math.exp(-kl) / 4,
        bound_via_pinsker=scale * max(1 - math.sqrt(kl / 2), 0) / 2,
    )


def reduction(
    hypotheses: Sequence[Any], separation: float, n: int = 1, loss: Loss = squared
) -> Reduction:
    """The bound from distributions whose parameters are pairwise at least ``separation`` apart."""
    scale = _half_loss(loss, separation)
    average, method, chances = _least_average_error(hypotheses, n)
    minimax = None if chances is None else _minimax_error(chances)
    return Reduction(
        bound=scale * average,
        n=n,
        separation=separation,
        least_average_error=average,
        method=method,
        parameters=None,
        minimax_error=minimax,
        minimax_bound=None if minimax is None else scale * minimax,
    )


def best_separation(
    family: Callable[[float], Any],
    within: Sequence[float],
    n: int = 1,
    loss: Loss = squared,
    *,
    around: float | None = None,
    hypotheses: int = 2,
) -> LowerBound:
    """The best bound from evenly spaced parameters of ``family``, for the distance |θ − θ′|.

    They stay ``within`` an interval, centred on ``around`` (its middle) as far as that allows.
    """
    require_count("hypotheses", hypotheses, 2, MAX_HYPOTHESES)
    if np.shape(within) != (2,) or not -math.inf < within[0] < within[1] < math.inf:
        raise InputError("within must be two finite numbers, the lower first")
    low, high = within
    centre = (low + high) / 2 if around is None else around
    require_finite(around=centre)

    def points(separation: float) -> list[float]:
        span = separation * (hypotheses - 1)
        first = min(max(centre - span / 2, low), high - span)
        return np.linspace(first, first + span, hypotheses).clip(low, high).tolist()

    @cache
    def bound(separation: float) -> float:
        laws = [family(point) for point in points(separation)]
        return _half_loss(loss, separation) * _least_average_error(laws, n)[0]

    # The error is below 1, so no separation whose loss is under the best bound can beat it.
    grid = [widest := (high - low) / (hypotheses - 1) * (1 - 1e-9)]
    while len(grid) < 100 and _half_loss(loss, grid[-1]) > max(map(bound, grid)):
        grid.append(grid[-1] / 1.5)
    best = max(grid, key=bound)
    limits, options = (best / 1.5, min(1.5 * best, widest)), {"xatol": 1e-6 * best}
    found = minimize_scalar(lambda x: -bound(x), bounds=limits, options=options)
    best = max(best, float(found.x), key=bound)
    laws = [family(point) for point in points(best)]
    result = (le_cam if hypotheses == 2 else reduction)(laws, best, n, loss)
    return replace(result, parameters=points(best))


def _half_loss(loss: Loss, separation: float) -> float:
    require_positive(separation=separation)
    if not 0 <= (value := float(loss(separation / 2))) < math.inf:
        raise InputError(f"the loss must be finite and not negative, but it gives {value:g}")
    return value


def _least_average_error(hypotheses: Sequence[Any], n: int) -> tuple[float, str, Array | None]:
    """With its method, and the chances[hypothesis, sample] if samples could be listed."""
    require_length(n=n)
    if not 2 <= (count := len(hypotheses)) <= MAX_HYPOTHESES:
        raise InputError(f"give from 2 to {MAX_HYPOTHESES} hypotheses, not {count}")
    laws = [Distribution(law, f"hypothesis {k + 1}") for k, law in enumerate(hypotheses)]
    if laws[0].discrete:
        logs = tabulate(laws).masses
        logs = logs[:, logs.max(axis=0) > -60]
        if type_count(logs.shape[1], n) * count <= (2 * MAX_TYPES if count > 2 else MAX_PROGRAMME):
            sums, log_counts = sums_by_type(logs, n)
            chances = np.exp(sums + log_counts)
            return float(np.sort(chances, axis=0)[:-1].sum() / count), "exact", chances
    # Over the edges of any tree Σ min ≤ Σ p − max p, with equality for a monotone ratio.
    affinities = {
        (i, j): divergences((hypotheses[i], hypotheses[j]), n).affinity
        for i, j in combinations(range(count), 2)
    }
    joined, total = {0}, 0.0
    while len(joined) < count:
        edge = max((e for e in affinities if len(joined & set(e)) == 1), key=affinities.__getitem__)
        joined, total = joined | set(edge), total + affinities[edge]
    return total / count, "affinity" if count == 2 else "tree of affinities", None


def _minimax_error(chances: Array) -> float | None:
    """min over randomised tests of the largest error, by linear programming."""
    chances = chances[:, chances.max(axis=0) > 1e-18]
    count, samples = chances.shape
    if chances.size > MAX_PROGRAMME:
        return None
    correct = sparse.block_diag([sparse.coo_array(row[None]) for row in chances])
    found = linprog(
        np.append(np.zeros(chances.size), -1),
        A_ub=sparse.hstack([-correct, np.ones((count, 1))]),
        b_ub=np.zeros(count),
        A_eq=sparse.hstack([*[sparse.eye_array(samples)] * count, np.zeros((samples, 1))]),
        b_eq=np.ones(samples),
    )
    if not found.success:
        raise SolveError(f"the linear programme failed: {found.message}")
    # The dual is the least favourable prior. Its Bayes error is a bound whatever the rounding.
    priors = [(-found.ineqlin.marginals).clip(1e-300), np.ones(count)]
    return max(float(np.sort(p[:, None] * chances, axis=0)[:-1].sum() / p.sum()) for p in priors)
