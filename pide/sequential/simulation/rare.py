"""Importance sampling for a sampled sensor: its steps come from f·e^{tilt·g}, scaled to mass 1.

A tilt of ±1 is the other hypothesis. The other sensor keeps its law given this one's increment,
through the posterior of what they share, so a path's weight depends on this sensor's ratio alone.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.special import logsumexp

from pide.numerics import Array, lookup
from pide.sequential.ratio import tables
from pide.sequential.ratio.sampled import SampledRatio
from pide.sequential.simulation.sampled_paths import Lead
from pide.sequential.simulation.sources import density_bins, poisson_counts, table_given

NO_LEAD = Lead(
    -1,
    lookup.histogram(np.zeros((1, 1)), np.ones((1, 1))),
    np.ones((1, 1)),
    np.zeros(1),
    np.zeros(1, int),
)


class RareSteps:
    """One sensor's steps, in bins. Its share in G has the sign of ``correlation``."""

    def __init__(self, ratio: SampledRatio, correlation: float, shock_rate: float) -> None:
        self.ratio, self.correlation, self.shock_rate = ratio, correlation, shock_rate
        self.places, log_masses = ratio.atoms()
        self.y, self.logs = np.empty((0, 3)), np.empty((2, 0, 3))
        if ratio.table is not None:
            self.y, self.logs = density_bins(ratio.table, np.exp(log_masses).sum(axis=1))
        self.logs = np.concatenate(
            [self.logs, (log_masses - math.log(3))[..., None].repeat(3, 2)], 1
        )
        self.steps = self.logs[1] - self.logs[0]
        self.counts, self.log_chances = poisson_counts(shock_rate * ratio.interval)
        self.given = []
        if (correlation or shock_rate) and ratio.table is not None:
            self.given = [
                table_given(ratio, abs(correlation), shock_rate, m) for m in self.counts.tolist()
            ]

    def lead(
        self, sensor: int, i: int, wrong_bound: float, share: float = 1.0
    ) -> tuple[Lead, float, float]:
        """Under hypothesis i: the law, its tilt, and the log of the mass that it was scaled by."""
        sign = 1 - 2 * i
        tilt = share * sign * self._strength(i, sign * wrong_bound)
        logs = self.logs[i] + tilt * self.steps
        growth = float(logsumexp(logs))
        steps = lookup.histogram(self.steps, np.exp(logs - growth))
        return Lead(sensor, steps, *self._posterior(i)), tilt, growth

    def _strength(self, i: int, distance: float) -> float:
        """That of the likeliest way to the wrong bound. Below 1 if a step would fly past it."""
        strengths = np.linspace(0, 1, 21)
        growths = np.array(
            [logsumexp(self.logs[i] + s * (1 - 2 * i) * self.steps) for s in strengths]
        )
        exponents = strengths * distance - np.outer(np.arange(1, 9), growths)
        return float(strengths[exponents[exponents.max(axis=1).argmin()].argmax()])

    def _posterior(self, i: int) -> tuple[Array, Array, Array]:
        """For each bin, the cumulative chances of the pairs of G and of the shocks; and those."""
        ratio, share = self.ratio, abs(self.correlation)
        if not share and not self.shock_rate:
            return NO_LEAD.chances, NO_LEAD.factors, NO_LEAD.shocks
        # Each sensor's own noise smooths a lattice of this spacing in G to within 1e-6.
        spacing = 1.15 * math.sqrt((1 - share) / (1 + share))
        signal = math.sqrt(2 * abs(np.exp(self.logs[1 - i]).ravel() @ self.steps.ravel()))
        reach = math.ceil((7 + min(signal, 15)) / spacing) if share else 0
        factors = spacing * np.arange(-reach, reach + 1)
        shifts = math.copysign(math.sqrt(share * ratio.increments[i].variance), self.correlation)
        logs: Array = np.empty((len(self.steps), len(self.counts), len(factors)))
        for m, count in enumerate(self.counts.tolist()):
            if self.given:
                moved = self.y[:, 1] - shifts * factors[:, None]
                logs[: len(self.y), m] = self.given[m].row(i)(moved, tables.LOG_ZERO)[0].T
            pair = [replace(x, shock_rate=self.shock_rate, shocks=count) for x in ratio.increments]
            logs[len(self.y) :, m] = ratio.atoms_at(pair, self.places)[i, :, None]
        logs = logs.clip(tables.LOG_ZERO) + self.log_chances[:, None] - factors**2 / 2
        logs = logs.reshape(len(logs), -1)
        chances = np.exp(logs - logs.max(axis=1, keepdims=True)).cumsum(axis=1)
        shocks = self.counts.repeat(len(factors))
        return chances / chances[:, -1:], np.tile(factors, len(self.counts)), shocks
