"""The log-likelihood ratio of a sampled sensor: a random walk with steps log(f¹/f⁰)(Δz)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pide.errors import SolveError
from pide.levy import Increment, LevyProcess
from pide.levy.limits import require_fit_to_sample
from pide.numerics import Array
from pide.numerics.panels import (
    LOG_NEGLIGIBLE,
    NODES,
    WEIGHTS,
    Panels,
    density_is_resolved,
    resolve,
    roughness,
)
from pide.sequential.model import MAX_BOUND
from pide.sequential.ratio import tables
from pide.sequential.ratio.continuous import GROWTHS, equal_hypotheses, no_ratio
from pide.solver import TIE, JumpMeasures, Process

NOISY_TIE = -1e-8
FAR = 2 * MAX_BOUND + 10  # a longer step leaves any interval, and never by the wrong end


@dataclass(frozen=True)
class Conditions:
    """What two sensors share in one step, and given which they are independent.

    Each takes the share |correlation| of its noise's variance from a normal factor, whose values
    here are ``factors``, and sees the same number of common shocks, one of ``counts``.
    """

    correlation: float
    factors: Array
    shock_rate: float
    counts: Sequence[int]
    weights: Array  # the chance of each count with each factor
    precision: float


class SampledRatio:
    """The ratio of one sensor that is observed every ``interval``."""

    def __init__(self, h0: LevyProcess, h1: LevyProcess, interval: float) -> None:
        require_fit_to_sample((h0, h1), interval)
        self.interval = interval
        self.increments = Increment(h0, interval), Increment(h1, interval)
        if h0 == h1:
            raise equal_hypotheses()
        # Counts can land on a bound. With noise they only come closer than rounding can tell.
        self.tie = NOISY_TIE if h0.sigma else TIE
        if not (h0.sigma and h1.sigma):
            self.walk  # noqa: B018  (without noise the ratio may not exist, and this finds out)

    def steps(self, z: Array) -> Array:
        """log(f¹/f⁰) at each observed increment; NaN where neither hypothesis allows it."""
        y = z - self.increments[0].origin
        logs = tables.log_densities(self.increments, y)
        at_atoms = self.atoms_at(self.increments, y)
        logs = np.where((at_atoms > -np.inf).any(axis=0), at_atoms, logs)
        with np.errstate(invalid="ignore"):
            return logs[1] - logs[0]

    @cached_property
    def walk(self) -> Process:
        """The walk of this sensor alone."""
        walk = self._coordinate(None)
        if abs(walk.mean_velocities).max() * self.interval < 1e-15:
            raise equal_hypotheses()
        return walk

    def coordinate(self, conditions: Conditions | None) -> Process:
        """The walk, with a shock measure for each condition: how that changes the step's law."""
        return self._coordinate(conditions) if self.walk and conditions else self.walk

    @cached_property
    def extent(self) -> tuple[float, float]:
        return tables.extent(self.increments)

    @cached_property
    def table(self) -> Panels | None:
        """Both log densities. None for pure counts, which have no density."""
        if not any(i.variance or len(i.process.jumps.landmarks) for i in self.increments):
            return None
        table = tables.tabulate(self.increments, *self.extent)
        mass = table.values.max(axis=-1) + np.log(table.upper - table.lower)
        if ((table.values == tables.LOG_ZERO).all(axis=-1) & (mass[::-1] > -30)).any():
            raise no_ratio("with sigma = 0, some increments are possible under only one of them")
        return table[mass.max(axis=0) + 30 * roughness(table.values).max(axis=0) > LOG_NEGLIGIBLE]

    def atoms_at(self, increments: Sequence[Increment], y: Array) -> Array:
        """[hypothesis, point]: the log probability of exactly this increment."""
        logs = np.full((2, len(y)), -np.inf)
        for row, increment, offset in zip(
            logs, increments, tables.offsets(increments), strict=True
        ):
            places, log_masses = increment.atoms(float(abs(y - offset).max(initial=0)))
            if len(places):
                nearest = np.searchsorted((places[1:] + places[:-1]) / 2, y - offset)
                slack = 1e-9 * (increment.scale + abs(increment.origin))
                row[:] = np.where(
                    abs(places[nearest] + offset - y) <= slack, log_masses[nearest], -np.inf
                )
        return logs

    def atoms(self) -> tuple[Array, Array]:
        """The increments with a probability of their own, and its log under each hypothesis."""
        found = []
        for increment, offset in zip(self.increments, tables.offsets(self.increments), strict=True):
            places, log_masses = increment.atoms()
            found.append(places[log_masses > LOG_NEGLIGIBLE] + offset)
        y = np.sort(np.concatenate(found))
        y = y[np.diff(y, prepend=-np.inf) > 1e-9 * self.increments[0].scale]
        logs = self.atoms_at(self.increments, y)
        if np.isinf(logs).any():
            z = y[np.isinf(logs).any(axis=0)][0] + self.increments[0].origin
            raise no_ratio(
                f"with sigma = 0, an increment of exactly {z:g} has a chance under only one"
            )
        return y, logs

    def _coordinate(self, conditions: Conditions | None) -> Process:
        given: list[list[Increment]] = []
        shifts = np.zeros((2, 1))
        if conditions:
            share = abs(conditions.correlation)
            shifts = np.outer(
                [math.sqrt(share * i.variance) for i in self.increments], conditions.factors
            )
            shared: dict[str, Any] = {"noise_share": 1 - share, "shock_rate": conditions.shock_rate}
            given = [
                [replace(i, shocks=m, **shared) for i in self.increments] for m in conditions.counts
            ]

        y, logs = self.atoms()
        atom_sizes = logs[1] - logs[0]
        laws = [
            np.exp(self.atoms_at(pair, y))[:, None].repeat(shifts.shape[1], 1) for pair in given
        ]
        atom_masses = np.concatenate(
            [np.exp(logs)[:, None], *laws], axis=1
        )  # [hypothesis, law, atom]
        sizes, densities = (
            np.empty((0, len(NODES))),
            np.empty((*atom_masses.shape[:2], 0, len(NODES))),
        )
        far = np.zeros((2, 2))
        if (table := self.table) is not None:
            if conditions:
                table, far = _without_far_steps(table)
            sizes, densities = self._on_panels(table, given, shifts, conditions)
        missing = 1 - atom_masses.sum(axis=-1) - (densities @ WEIGHTS).sum(axis=-1)
        for i in np.flatnonzero(far[0]):
            lump = np.zeros_like(missing)
            lump[i] = missing[i]
            atom_sizes = np.append(atom_sizes, far[1, i] / far[0, i])
            atom_masses = np.concatenate([atom_masses, lump[..., None]], axis=-1)
            missing[i] = 0
        if abs(missing[:, 0]).max() > 1e-9:
            size = self._singular_step(missing[:, 0])
            atom_sizes = np.append(atom_sizes, size)
            atom_masses = np.concatenate([atom_masses, missing[..., None]], axis=-1)
            missing = 0 * missing

        for law in (densities, atom_masses):
            law[:, 1:] -= law[:, :1]
            law[:, 0] /= self.interval
        measures = 2 * atom_masses.shape[1]
        jumps = JumpMeasures.image(
            sizes,
            np.moveaxis(densities.reshape(measures, *sizes.shape), 0, -1),
            atom_sizes,
            atom_masses.reshape(measures, len(atom_sizes)).T,
        )
        walk = Process(0.0, np.zeros(2), GROWTHS, jumps, tie=self.tie)
        # A difference in total mass acts like an error in the walk's drift.
        information = abs(walk.mean_velocities).min() * self.interval + 1e-300
        return replace(walk, uncertainty=10 * np.ptp(missing[:, 0]) / information)

    def _on_panels(
        self,
        table: Panels,
        given: list[list[Increment]],
        shifts: Array,
        conditions: Conditions | None,
    ) -> tuple[Array, Array]:
        """The step's size [panel, node], and densities [hypothesis, own or given law, ...]."""
        margin = float(abs(shifts).max())
        others = [
            tables.tabulate(pair, table.lower[0] - margin, table.upper[-1] + margin)
            for pair in given
        ]

        def sample(y: Array) -> Array:
            logs = table(y, tables.LOG_ZERO)[:, None]
            moved = [[o.row(i)(y - shifts[i, :, None])[0] for i in (0, 1)] for o in others]
            return np.concatenate([logs, *np.exp(moved)], axis=1).reshape(-1, len(y))

        def matters(panels: Panels) -> Array:
            own = panels.values[[0, len(panels.values) // 2]].max(axis=(0, 2))
            return own + np.log(panels.upper - panels.lower) > LOG_NEGLIGIBLE

        def is_resolved(panels: Panels) -> Array:
            values = panels.values.reshape(2, -1, *panels.values.shape[1:])
            resolved = density_is_resolved(values[:, 0], panels, LOG_NEGLIGIBLE)
            if conditions:
                error = (conditions.weights[:, None] * roughness(values[:, 1:])).max(axis=1)
                allowed = max(conditions.precision, 1e-8) * np.exp(values[:, 0].max(axis=-1))
                resolved &= (error < allowed + 1e-22 / (panels.upper - panels.lower)).all(axis=0)
            return resolved | ~matters(panels)

        panels = resolve(sample, np.union1d(table.lower, table.upper), is_resolved)
        values = panels.values.reshape(2, -1, *panels.values.shape[1:])
        kept = matters(panels)
        values = values[:, :, kept]
        sizes = values[1, 0] - values[0, 0]
        values[:, 0] = np.exp(values[:, 0])
        return sizes, values * (panels.upper - panels.lower)[kept, None] / 2

    def _singular_step(self, missing: Array) -> float:
        """The step of increments too close to the drift to tabulate, where the ratio is flat."""
        if self.table is not None and missing.min() > 0 and not self.increments[0].variance:
            size = math.log(missing[1] / missing[0])
            nearest = np.argmin(abs(self.table.lower + self.table.upper))
            logs = self.table.values[:, nearest, 0]
            if abs(size - (logs[1] - logs[0])) * missing.max() < 1e-7:
                return size
        raise SolveError(
            "the law of a sampled increment could not be resolved "
            f"(its mass is off by {abs(missing).max():.1e})"
        )


def _without_far_steps(table: Panels) -> tuple[Panels, Array]:
    """The other panels, and the far steps' [mass or first moment, hypothesis]."""
    sizes = table.values[1] - table.values[0]
    shortest = np.maximum(sizes.min(axis=1), -sizes.max(axis=1))
    far = shortest > max(FAR, shortest.min())
    masses = np.exp(table.values[:, far]) * table.weights[far]
    moments = np.array([masses.sum(axis=(1, 2)), (masses * sizes[far]).sum(axis=(1, 2))])
    return table[~far], moments * (moments[0] > 1e-12)
