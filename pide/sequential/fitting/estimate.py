"""The maximum of one series' likelihood under one jump law, and its curvature there."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pide.errors import SolveError
from pide.levy import JumpLaw
from pide.numerics import Array
from pide.sequential.fitting.climb import Top, climb
from pide.sequential.fitting.likelihood import Candidate, Likelihood
from pide.sequential.fitting.sample import Sample
from pide.sequential.fitting.starts import starts

NO_GAIN = 1e-4  # a rise in log-likelihood that is no evidence of jumps
STEP = 1e-3  # of the coordinates, for derivatives


@dataclass(frozen=True)
class Estimate:
    """The coordinates ``x`` at which a ``likelihood`` is largest."""

    likelihood: Likelihood
    x: Array

    @cached_property
    def best(self) -> Candidate:
        return self.likelihood.candidate(self.x)

    @cached_property
    def log_likelihood(self) -> float:
        """Of the data themselves."""
        sample, total = self.likelihood.sample, 0.0
        for span, rows in sample.groups:
            law, z = self.best.over(span), sample.z[rows]
            total += sum(law.log_density(b).sum() for b in np.array_split(z, 1 + len(z) // 2**18))
        return float(total)

    @cached_property
    def _room(self) -> Array:
        return abs(self.x[:, None] - self.likelihood.limits).min(axis=1)

    @cached_property
    def free(self) -> Array:
        """Which coordinates are clear of their limits."""
        return self._room > 3 * STEP

    @cached_property
    def covariance(self) -> Array:
        """Of the free coordinates: the inverse of the observed information."""
        likelihood, weights = self.likelihood, self.likelihood.sample.condensed[1]
        # Steps of half a standard error stay well above the density's rounding.
        steps = 0.5 / np.sqrt(self.derivatives(likelihood.terms) ** 2 @ weights + 100)
        steps = np.minimum(steps, self._room[self.free])
        moves, level = steps[:, None] * np.eye(len(self.x))[self.free], likelihood(self.x)
        bends = np.zeros((len(moves), len(moves)))  # along the sum of each pair of moves
        for i, j in zip(*np.triu_indices(len(moves)), strict=True):
            move = moves[i] + moves[j] * (i != j)
            sides = likelihood(self.x + move) + likelihood(self.x - move)
            bends[i, j] = bends[j, i] = 2 * level - sides
        own = bends.diagonal()
        information = ((bends - own - own[:, None]) / 2 + np.diag(1.5 * own)) / np.outer(
            steps, steps
        )
        values, vectors = np.linalg.eigh(information)
        return vectors / values.clip(1e-8) @ vectors.T

    @cached_property
    def standard_errors(self) -> dict[str, float]:
        """Infinite for a parameter that the data leave open, or that ended on a limit."""
        slopes = self.derivatives(lambda x: list(self.likelihood.candidate(x).parameters.values()))
        errors = np.sqrt(np.einsum("ik,ij,jk->k", slopes, self.covariance, slopes))
        open_ = ~self.free | (errors > 1e3 * abs(slopes).max(axis=0))
        return dict(
            zip(self.best.parameters, np.where(open_, np.inf, errors).tolist(), strict=True)
        )

    def derivatives(self, function: Callable) -> Array:
        """[free coordinate, ...], by central differences."""
        x, moves = self.x, STEP * np.eye(len(self.x))[self.free]
        return np.array([np.subtract(function(x + h), function(x - h)) for h in moves]) / (2 * STEP)


def gaussian(sample: Sample) -> Estimate:
    likelihood = Likelihood(sample)
    return Estimate(likelihood, likelihood.start(sample.deviation, sample.mean))


def estimate(sample: Sample, law: type[JumpLaw], sign: int) -> Estimate:
    """The best of several climbs. If no jumps of this law help, it is the `gaussian` one."""
    plain = gaussian(sample)
    tops: list[Top] = []
    for likelihood, x in starts(sample, law, sign):
        if top := climb(likelihood, x, tops):
            tops.append(top)
    if not tops:
        raise SolveError(f"the likelihood of {law.name} jumps cannot be computed on these data")
    tops.sort(key=lambda top: -top.height)
    found = [Estimate(top.likelihood, top.x) for top in tops if top.height > plain.log_likelihood]
    best = found[0] if found else plain
    if not best.free[1]:
        noisy = next((own for own in found if own.free[1]), None)
        best = noisy if noisy and _wins_by_a_spike(best.best, noisy.best, sample.single.z) else best
    if best.best.sigma < 4 * sample.spread / sample.bins:  # too sharp for the condensed data
        finer = replace(best.likelihood, sample=replace(sample, bins=10 * sample.bins))
        if top := climb(finer, best.x, []):
            best = Estimate(finer, top.x)
    return best if best.log_likelihood > plain.log_likelihood + NO_GAIN else plain


def _wins_by_a_spike(sharp: Candidate, noisy: Candidate, z: Array) -> bool:
    """Whether a law with next to no noise is ahead only on one value, such as a return of 0."""
    rest = z[z != z[abs(z - sharp.origin).argmin()]]
    return bool(sharp.log_density(rest).sum() < noisy.log_density(rest).sum() + 10)
