"""How far apart two hypotheses are, over n observations."""

import math
from dataclasses import dataclass
from typing import Any

from pide.detection.checks import require_length
from pide.detection.law import Law
from pide.detection.pair import Hypotheses, as_pair
from pide.errors import SolveError
from pide.results import Result, table


@dataclass(frozen=True, repr=False)
class Inequality(Result):
    """``smaller`` ≤ ``larger``, the two sides of the ``statement``."""

    statement: str
    smaller: float
    larger: float


@dataclass(frozen=True, repr=False)
class Divergences(Result):
    """Between the laws of a whole sample, in nats.

    ``kl_01`` is KL(P0‖P1). ``affinity`` is 1 − ``tv``, the least sum of the two errors, and
    ``accuracy`` its estimated relative error. ``hellinger_sq`` is Σ(√p − √q)², from 0 to 2, and
    ``bhattacharyya_coefficient`` is Σ√(pq).
    """

    n: int
    kl_01: float
    kl_10: float
    tv: float
    affinity: float
    hellinger_sq: float
    bhattacharyya_coefficient: float
    chernoff: float
    accuracy: float

    @property
    def inequalities(self) -> list[Inequality]:
        """The classical inequalities between these divergences, each with its two sides."""
        kl, squared = min(self.kl_01, self.kl_10), self.hellinger_sq
        floor = self.bhattacharyya_coefficient**2 / 2
        return [
            Inequality("H²/2 ≤ TV", squared / 2, self.tv),
            Inequality("TV ≤ H√(1 − H²/4)", self.tv, math.sqrt(squared * (1 - squared / 4))),
            Inequality("H² ≤ KL", squared, kl),
            Inequality("TV ≤ √(KL/2)", self.tv, math.sqrt(kl / 2)),
            Inequality("exp(−KL)/2 ≤ BC²/2", math.exp(-kl) / 2, floor),
            Inequality("BC²/2 ≤ affinity", floor, self.affinity),
            Inequality("affinity ≤ exp(−Chernoff)", self.affinity, math.exp(-self.chernoff)),
        ]

    def __repr__(self) -> str:
        rows = [
            ["KL(h0‖h1)", self.kl_01],
            ["KL(h1‖h0)", self.kl_10],
            ["total variation", self.tv],
            ["affinity", self.affinity],
            ["squared Hellinger (0 to 2)", self.hellinger_sq],
            ["Bhattacharyya coefficient", self.bhattacharyya_coefficient],
            ["Chernoff information", self.chernoff],
        ]
        return table(["divergence", f"n = {self.n}"], rows)


def divergences(pair: Any, n: int = 1) -> Divergences:
    """The divergences between the laws of ``n`` observations."""
    require_length(n=n)
    pair = as_pair(pair)
    return divergences_of(pair, pair.law(n), n)


def divergences_of(pair: Hypotheses, law: Law, n: int) -> Divergences:
    affinity = min(sum(map(math.exp, law.log_errors(0.0))), 1.0)
    log_overlap = min(pair.log_moment(0.5, n), 0.0)
    return Divergences(
        n=int(n),
        kl_01=pair.kl(0, n),
        kl_10=pair.kl(1, n),
        tv=1 - affinity,
        affinity=affinity,
        hellinger_sq=abs(2 * math.expm1(log_overlap)),
        bhattacharyya_coefficient=math.exp(log_overlap),
        chernoff=pair.chernoff(n),
        accuracy=checked_accuracy(pair, law, 0.0) if affinity else 0.0,
    )


def checked_accuracy(pair: Hypotheses, law: Law, threshold: float) -> float:
    if math.isinf(threshold) or law.log_kept.max() == -math.inf:
        return 0.0
    if not (accuracy := law.accuracy(threshold)) <= pair.tolerance(law):
        raise SolveError(
            f"the errors at this length cannot be found to {pair.tolerance(law):g} "
            f"(by {law.method} the estimated relative error is {accuracy:.1e})"
        )
    return accuracy
