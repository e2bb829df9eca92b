"""How many observations a test needs."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from typing import Any

from pide.detection.checks import MAX_LENGTH, require_targets
from pide.detection.evidence import Evidence, Worse
from pide.detection.law import Law
from pide.detection.pair import Hypotheses, as_pair
from pide.detection.rules import Test, at_type2, fields_of_test, neyman_pearson
from pide.errors import InputError, about

_SLACK = 2e-12  # in the log of an error
_RESOLUTION = 10**5  # lengths that differ by less than one part in this many are not all tried
_GUIDED = 30  # above this length the saddlepoint is a fair guide
_GROWTH = 1.03  # from one length to the next that is tried on held-out data
_PATIENCE = 1000  # lengths, after which ever more are passed over


@dataclass(frozen=True, repr=False)
class Length(Test):
    """The least ``length`` at which a test meets both targets without randomising, and that test.

    A test that randomises at a tie would need ``randomised_length``.
    """

    length: int
    randomised_length: int

    def _parts(self) -> list[str]:
        needed = f"Length needed: {self.length}"
        if self.randomised_length < self.length:
            needed += f". A test that randomises at a tie would need {self.randomised_length}."
        return [needed, *super()._parts()]


def length(pair: Any, alpha: float, beta: float) -> Length:
    """The shortest sample on which a threshold gives errors of at most ``alpha`` and ``beta``."""
    require_targets(alpha, beta)
    pair = as_pair(pair)
    if pair.held_out:
        pair.held_out.require_distinguishable()
    search = _Search(pair, alpha, beta)
    randomised = search.randomised()
    n = search.unrandomised(randomised)
    law = search.law_at(n)
    if pair.held_out:
        n, law = search.on_held_out(n, pair.held_out)
        randomised = n
    test = fields_of_test("Neyman-Pearson", pair, law, n, plain_threshold(law, alpha), 0.0)
    return Length(**test, length=n, randomised_length=randomised)


def plain_threshold(law: Law, alpha: float) -> float:
    """That of the best test that does not randomise, and has a type I of at most ``alpha``."""
    return law.clear_of_ties(neyman_pearson(law, alpha)[0])


class _Search:
    def __init__(self, pair: Hypotheses, alpha: float, beta: float) -> None:
        self.pair, self.alpha, self.beta = pair, alpha, beta
        self.law_at = lru_cache(3)(pair.law)
        self._at_alpha = lru_cache(1)(partial(neyman_pearson, alpha=alpha))

    def randomised(self) -> int:
        """The least length of any test. Its type II error falls with every observation."""
        pair, alpha, beta = self.pair, self.alpha, self.beta

        def excess(law: Law) -> float:
            return self._excess(law, 1, *self._at_alpha(law))

        # No test can succeed before the Bhattacharyya coefficient has fallen far enough.
        overlap = math.sqrt(alpha * (1 - beta)) + math.sqrt(beta * (1 - alpha))
        n = _least(lambda n: pair.log_moment(0.5, n) - math.log(overlap) - _SLACK, 1)
        if n > _GUIDED:
            n = _least(lambda n: excess(pair.guide(n)), n)
        return _least(lambda n: excess(self.law_at(n)), n)

    def unrandomised(self, n: int) -> int:
        """From ``n`` on. The error rises and falls like a saw, so lengths are tried in turn."""
        tried = 0
        while not self._is_met(self.law_at(n)):
            tried += 1
            n += max(self._next_hope(n), n // _RESOLUTION, tried - _PATIENCE)
        return n

    def on_held_out(self, n: int, evidence: Evidence) -> tuple[int, Law]:
        """From ``n`` on, until held-out data agree or run out."""
        while True:
            with about("no length is shown to meet these errors"):
                seen = evidence.law(n)
            if self._is_met(seen) and self._is_met_roughly(n, seen):
                law = Worse(self.law_at(n), seen)
                if self._is_met(law):
                    return n, law
            n = math.ceil(n * _GROWTH)

    def _is_met_roughly(self, n: int, seen: Law) -> bool:
        """At about the model's threshold. This spares most calls for its law, which is dear."""
        if n <= _GUIDED:
            return True
        return self._excess(seen, 1, plain_threshold(self.pair.guide(n), self.alpha)) <= 0

    def _is_met(self, law: Law) -> bool:
        return self._excess(law, 1, law.clear_of_ties(self._at_alpha(law)[0])) <= 0

    def _next_hope(self, n: int) -> int:
        """The fewest further observations that could help. They are many if events are rare.

        Each moves L, and so any quantile of L, by an amount within the range of a step. That bounds
        the thresholds that meet one target at later lengths, and with them the other error.
        """
        law, (least, most) = self.law_at(n), self.pair.step_range
        if -least <= 2 * most:
            error, step, (tie, gamma) = 1, least, self._at_alpha(law)
        else:
            error, step, (tie, gamma) = 0, most, at_type2(law, self.beta)
        if math.isinf(step) or not gamma:
            return 1

        def excess(k: int) -> float:  # with every tie counted as an error
            return self._excess(self.law_at(n + k), error, tie + k * step, gamma=1 - error)

        return _least(excess, 1)

    def _excess(self, law: Law, error: int, threshold: float, gamma: float = 0.0) -> float:
        """The log of the type I (0) or type II (1) error over its target."""
        target = (self.alpha, self.beta)[error]
        return law.log_errors(threshold, gamma)[error] - math.log(target) - _SLACK


def _least(excess: Callable[[int], float], guess: int) -> int:
    """The least n ≥ 1 at which a falling, nearly straight function is not above 0."""
    excess = cache(excess)
    low, high, stride, n, turn = 0, 0, 1 + guess // 1000, guess, 0
    while not high or high - low > 1:
        low, high = (n, high) if excess(n) > 0 else (low, n)
        if low == MAX_LENGTH:
            raise InputError(
                "the hypotheses are indistinguishable: "
                f"not even {MAX_LENGTH:.0e} observations would meet these errors"
            )
        if not high:
            n = min(low + stride, MAX_LENGTH)
        elif not low:
            n = max(high - stride, 1)
        elif (turn := turn + 1) % 4 and math.isfinite(drop := excess(low) - excess(high)):
            n = min(low + math.ceil((high - low) * excess(low) / drop), high - 1)
        else:
            n = (low + high) // 2
        stride = min(4 * stride, MAX_LENGTH)
    return high
