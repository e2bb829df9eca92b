"""The exact law of a Lévy process's increment over one sampling interval.

The law is a mixture with positive weights. Jumps that cluster at one size would make the density
a comb, so each count of them gets a term of its own, and so does the event of no other jump.
Every term then has one peak, and is a normal density, an atom, or an inverse Laplace transform.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, reduce
from statistics import median
from typing import Any

import numpy as np
from scipy.special import gammaln, xlog1py, xlogy

from pide.errors import InputError
from pide.levy import inversion, whole_jumps
from pide.levy.law import JumpLaw, Sum
from pide.levy.process import LevyProcess
from pide.numerics import Array
from pide.numerics.elementary import log_add, log_expm1_exp

MAX_TERMS = 2_000_000
MAX_NARROW_TERMS = 50_000  # each needs an inversion of its own


@dataclass(frozen=True)
class _Term:
    """Increments with these ``counts`` of the narrow laws and ``forced`` jumps of the broad ones.

    Fixed jumps only move it: to each of ``shifts``, with its log weight.
    """

    counts: tuple[int, ...]
    forced: int
    shifts: Array
    log_weights: Array


@dataclass(frozen=True)
class Increment:
    """z(t + interval) − z(t), measured from ``origin``, where the drift alone would lead.

    Given a share of the noise, only ``noise_share`` of the variance is left. Given that there
    were ``shocks`` common shocks, which come at ``shock_rate``, only the other jumps are random.
    """

    process: LevyProcess
    interval: float
    noise_share: float = 1.0
    shock_rate: float = 0.0
    shocks: int = 0
    # The terms and cumulants so far. Copies under other conditions share them.
    _known: dict[Any, Any] = field(default_factory=dict, compare=False, repr=False)

    @cached_property
    def origin(self) -> float:
        return self.process.slope * self.interval

    @property
    def variance(self) -> float:
        """Of the Brownian part."""
        return self.process.sigma**2 * self.interval * self.noise_share

    @cached_property
    def moments(self) -> tuple[float, float]:
        """The mean, measured from the origin, and the standard deviation."""
        laws = self.process.jumps.components
        mean, square = sum((law.moments for law in laws), np.zeros(2)) * self.interval
        return float(mean), math.sqrt(self.variance + square)

    @cached_property
    def scale(self) -> float:
        """A typical size of the noise or of a jump."""
        laws = [law for law in self.process.jumps.components if not law.atoms]
        sizes = [median(abs(law.landmarks).tolist()) for law in laws]
        return float(max(sizes or map(abs, self._fixed), default=0.0) + math.sqrt(self.variance))

    def log_density(self, y: Array, floor: float = -np.inf) -> Array:
        """The log density at origin + y, atoms left out. Below ``floor`` it is only a bound."""
        reach = self._rounded(float(abs(y).max(initial=0.0)))
        if self.variance and self._fixed and not (self._broad or self._narrow):
            from pide.levy.comb import log_comb  # here, as Numba is slow to start

            [term] = self._terms(reach)
            return log_comb(y, term.shifts, term.log_weights, self.variance)
        total = np.full(len(y), -np.inf)
        for rank, term in enumerate(self._terms(reach)):
            # Tiny narrow jumps make thousands of terms. The later ones are all below this one.
            if rank > 100 and (bound := term.log_weights.max() + 40) < floor:
                return np.logaddexp(total, bound)
            length = max(2**20 // len(term.shifts), 1)
            for block in (slice(k, k + length) for k in range(0, len(y), length)):
                moved = y[block] - term.shifts[:, None]
                # A term matters only within 33 e-folds of what the earlier ones gave.
                least = np.maximum(total[block] - 33, floor) - term.log_weights[:, None]
                values = self._log_term(term, moved.ravel(), least.ravel(), reach)
                values = values.reshape(moved.shape) + term.log_weights[:, None]
                total[block] = np.logaddexp(total[block], _log_sum(values))
        return total

    def atoms(self, reach: float = 0.0) -> tuple[Array, Array]:
        """The values y that have a probability of their own, and its log, out to ``reach``."""
        if not self.variance and not self.process.jumps.infinite_activity:
            for term in self._terms(self._rounded(reach)):
                if not any(term.counts) and not term.forced:
                    return term.shifts, term.log_weights - self._own_time * self._broad_rate
        return np.empty(0), np.empty(0)

    def peaks(self) -> Iterator[tuple[Array, float]]:
        """Where the mixture's likely terms are centred, and how wide they are there."""
        for term in self._terms(self._rounded(0.0)):
            narrow = [
                (n, *law.peak) for n, law in zip(term.counts, self._narrow, strict=True) if law.peak
            ]
            centres = term.shifts[term.log_weights > -40] + sum(n * mean for n, mean, _ in narrow)
            yield centres, math.sqrt(self.variance + sum(n * sd**2 for n, _, sd in narrow))

    @cached_property
    def _fixed(self) -> dict[float, float]:
        """The atoms that need terms of their own. Beside other jumps, blurred ones are broad."""
        jumps = self.process.jumps
        blurred = all(size**2 < 36 * self.variance for size in jumps.atoms)
        return {} if blurred and len(jumps.landmarks) else jumps.atoms

    @cached_property
    def _narrow(self) -> list[JumpLaw]:
        return [
            law
            for law in self.process.jumps.components
            if law.peak and not law.atoms
            if law.peak[0] ** 2 > 16 * (law.peak[1] ** 2 + self.variance)
        ]

    @cached_property
    def _broad(self) -> list[JumpLaw]:
        components = self.process.jumps.components
        return [
            law for law in components if not (law.atoms and self._fixed) if law not in self._narrow
        ]

    @cached_property
    def _broad_rate(self) -> float:
        return Sum(tuple(self._broad)).total_rate

    @cached_property
    def _own_time(self) -> float:
        """The interval, shortened by the share of jumps that are common shocks."""
        share = self.shock_rate and self.shock_rate / self.process.jumps.total_rate
        return self.interval * max(1 - share, 0.0)

    def _rounded(self, reach: float) -> float:
        """A little more than ``reach``, so that calls on like points share their work."""
        if self._fixed or self._narrow or not all(law.analytic for law in self._broad):
            return self.scale * 2.0 ** math.ceil(math.log2(max(reach / self.scale, 4)))
        return 0.0

    def _terms(self, reach: float) -> list[_Term]:
        if (key := (self.shock_rate, self.noise_share, self.shocks, reach)) not in self._known:
            self._known[key] = self._find_terms(reach)
        return self._known[key]

    def _find_terms(self, reach: float) -> list[_Term]:
        """Every count of the narrow and the fixed jumps that can matter out to ``reach``."""
        sizes = sorted(self._fixed)
        is_count = len(sizes) > 2 and sizes == list(range(1, len(sizes) + 1))
        if is_count and not (self._narrow or self.shocks):
            by_size = self._own_time * np.array([self._fixed[size] for size in sizes])
            logs = whole_jumps.log_masses(by_size, reach + 12 * math.sqrt(self.variance))
            return [_Term((), 0, np.arange(float(len(logs))), logs)]
        kinds = [(law.total_rate, *law.peak) for law in self._narrow if law.peak]
        kinds += [(rate, size, 0.0) for size, rate in self._fixed.items()]
        rate_left = self.process.jumps.total_rate
        # (counts of the narrow laws, shocks not yet given to a law) -> shifts and log weights
        mixture: dict[tuple[tuple[int, ...], int], tuple[Array, Array]]
        mixture = {((), self.shocks): (np.zeros(1), np.zeros(1))}
        for rate, size, sd in kinds:
            expected = rate * self._own_time
            most = max(expected, (reach + 12 * math.sqrt(self.variance)) / abs(size))
            counts_kept = math.ceil(most + 10 * math.sqrt(expected) + 25) if expected else 1
            if counts_kept * sum(len(shifts) for shifts, _ in mixture.values()) > MAX_TERMS:
                raise InputError("too many jumps of fixed size fall in one sampling interval")
            if sd and counts_kept > MAX_NARROW_TERMS:
                raise InputError("too many jumps of almost one size fall in one sampling interval")
            own = np.arange(counts_kept)
            poisson = xlogy(own, expected) - expected - gammaln(own + 1)
            parts: dict[Any, list[tuple[Array, Array]]] = defaultdict(list)
            for (counts, left), (shifts, log_weights) in mixture.items():
                for taken, share in _binomial(left, min(rate / rate_left, 1.0)):
                    weights = np.add.outer(poisson + share, log_weights)
                    if sd:
                        for n, row in zip(own + taken, weights, strict=True):
                            parts[(*counts, int(n)), left - taken].append((shifts, row))
                    else:
                        moved = np.add.outer((own + taken) * size, shifts)
                        parts[counts, left - taken].append((moved.ravel(), weights.ravel()))
            mixture = {key: _merged(found, abs(size)) for key, found in parts.items()}
            rate_left = max(rate_left - rate, 1e-300)
        terms = [_Term(*key, *value) for key, value in mixture.items() if self._broad or not key[1]]
        return sorted(terms, key=lambda term: -term.log_weights.max())

    def _log_term(self, term: _Term, y: Array, floor: Array, reach: float) -> Array:
        """The log density of one term before its shifts."""
        counted = [(n, law) for n, law in zip(term.counts, self._narrow, strict=True) if n]
        broad = [law.within(2 * reach + 40 * self.scale) for law in self._broad]
        finite = [law for law in broad if not law.infinite_activity]
        time, finite_rate = self._own_time, sum(law.total_rate for law in finite)

        def narrow_part(s: Array) -> Array:
            return sum(
                (n * (law.transform(s) - math.log(law.total_rate)) for n, law in counted), 0 * s
            )

        def log_transform(s: Array) -> Array:
            return reduce(log_add, (law.transform(s) for law in finite))

        def any_jumps(s: Array) -> Array:
            total = narrow_part(s)
            total += time * sum(law.transform(s) for law in broad if law.infinite_activity)
            if finite:
                one = log_transform(s)
                total += term.forced * (one - math.log(finite_rate))
                total += time * (np.exp(one) - finite_rate) if time else 0
            return total

        def some_jump(s: Array) -> Array:
            at_least_one = log_expm1_exp(log_transform(s) + math.log(time))
            return narrow_part(s) + at_least_one - time * finite_rate

        def invert(jumps: inversion.Transform, laws: list[JumpLaw], floor: Array) -> Array:
            key = self.shock_rate, self.noise_share, jumps.__name__, term.counts, term.forced, reach
            if key not in self._known:
                self._known[key] = self._cumulant(jumps, laws)
            return self._invert(self._known[key], laws, y, floor)

        narrow = [law for _, law in counted]
        if term.forced or len(finite) < len(broad):
            return invert(any_jumps, narrow + broad, floor)
        if narrow:
            quiet = invert(narrow_part, narrow, floor)
        elif self.variance:
            quiet = -(y * y / self.variance + math.log(2 * math.pi * self.variance)) / 2
        else:
            quiet = np.full(len(y), -np.inf)
        quiet -= time * finite_rate
        if not finite or not time:
            return quiet
        busy = invert(some_jump, narrow + broad, np.maximum(floor, quiet - 33))
        return np.logaddexp(quiet, busy)

    def _cumulant(self, jumps: inversion.Transform, laws: list[JumpLaw]) -> inversion.Cumulant:
        strip = max(law.strip[0] for law in laws), min(law.strip[1] for law in laws)
        analytic = all(law.analytic for law in laws)
        if not (analytic or self.variance):
            raise InputError("sampling a jump density of your own needs sigma above 0")
        return inversion.Cumulant(self.variance, jumps, strip, self.scale, analytic)

    def _invert(
        self, cumulant: inversion.Cumulant, laws: list[JumpLaw], y: Array, floor: Array
    ) -> Array:
        possible = np.ones(len(y), bool)
        if not self.variance and all(law.finite_variation for law in laws):
            sides = Sum(tuple(laws)).log_density(np.array([-self.scale, self.scale])) > -np.inf
            possible = ((y < 0) & sides[0]) | ((y > 0) & sides[1])
        values = np.full(len(y), -np.inf)
        if possible.any():
            values[possible] = inversion.log_density(cumulant, y[possible], floor[possible])
        return values


def _log_sum(values: Array) -> Array:
    """Over the first axis. SciPy's logsumexp would take longer than the densities themselves."""
    if len(values) == 1:
        return values[0]
    top = values.max(axis=0).clip(-1e300)
    with np.errstate(divide="ignore"):
        return top + np.log(np.exp((values - top).clip(-700)).sum(axis=0, where=values > -np.inf))


def _binomial(trials: int, chance: float) -> Iterator[tuple[int, float]]:
    """Each possible number of successes with its log probability."""
    for k in range(trials + 1):
        weight = math.log(math.comb(trials, k)) + xlogy(k, chance) + xlog1py(trials - k, -chance)
        if weight > -np.inf:
            yield k, weight


def _merged(parts: list[tuple[Array, Array]], size: float) -> tuple[Array, Array]:
    """One log weight for each distinct shift, in order."""
    shifts, log_weights = (np.concatenate(column) for column in zip(*parts, strict=True))
    order = np.argsort(shifts)
    starts = np.flatnonzero(np.diff(shifts[order], prepend=-np.inf) > 1e-9 * size)
    return shifts[order][starts], np.logaddexp.reduceat(log_weights[order], starts)
