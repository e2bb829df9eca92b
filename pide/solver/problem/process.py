"""The process on one axis."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pide.numerics import Array
from pide.solver.problem.measure import JumpMeasures
from pide.solver.problem.peaks import peaks

TIE = 1e-11
HALF_WIDTH = 3.0  # of a typical interval in standard units
THICK_LAYER = 0.05  # in standard units; continuous elements follow a layer that is no thinner
_CANCELLATION = 7e-14  # measured: the error for each crossing that drift and jumps cancel


@dataclass(frozen=True, eq=False)
class Process:
    """A Lévy process on a line, as a batch of variants that share their work.

        L f(x) = ½ volatility² f″ + drift f′ + ∫[f(x + y) − f(x)] K(dy)

    If ``compensated``, the integrand also loses y f′(x) where |y| < ``truncation``. By default
    that is everywhere, so that ``drifts`` are means. ``jumps`` holds, for each variant in turn, K
    and then one measure for each common shock.

    ``growths`` are read only for a process in standard units, those of a log-likelihood ratio,
    in which solutions change over lengths of about 1. Each variant then has a watched end, the
    upper if its growth is positive, and its chance of leaving there grows about like e^{growth·x}.
    """

    volatility: float
    drifts: Array  # [variant]
    growths: Array
    jumps: JumpMeasures | None = None
    compensated: bool = False
    infinite_activity: bool = False
    uncertainty: float = 0.0  # the relative error that these data alone may cause
    tie: float = TIE  # a walk this close to a bound has reached it
    truncation: float = math.inf

    @property
    def variants(self) -> int:
        return len(self.drifts)

    @property
    def shocks(self) -> int:
        """How many it has measures for."""
        if self.jumps is None:
            return 0
        return self.jumps.atom_masses.shape[1] // self.variants - 1

    def by_variant(self, masses: Array) -> Array:
        """Reshape [..., measure] to [..., variant, K or shock]."""
        return masses.reshape(*masses.shape[:-1], self.variants, masses.shape[-1] // self.variants)

    def variant(self, index: int) -> "Process":
        jumps = self.jumps
        if jumps is not None:
            jumps = jumps.mixed(lambda masses: self.by_variant(masses)[..., index, :])
        return replace(
            self, drifts=self.drifts[[index]], growths=self.growths[[index]], jumps=jumps
        )

    def with_shocks(self, mix: Callable[[Array], Array]) -> "Process":
        """With other shocks, from a linear map of their masses[..., shock]."""

        def mixed(masses: Array) -> Array:
            split = self.by_variant(masses)
            found = np.concatenate([split[..., :1], mix(split[..., 1:])], axis=-1)
            return found.reshape(*masses.shape[:-1], math.prod(found.shape[-2:]))

        if self.jumps is None:
            return self
        return replace(self, jumps=self.jumps.mixed(mixed))

    def scaled(self, factor: float) -> "Process":
        """The same process with every length multiplied by ``factor``."""
        jumps = self.jumps
        if jumps is not None:
            jumps = replace(jumps, sizes=factor * jumps.sizes, atom_sizes=factor * jumps.atom_sizes)
        return replace(
            self,
            volatility=factor * self.volatility,
            drifts=factor * self.drifts,
            truncation=factor * self.truncation,
            jumps=jumps,
        )

    def hastened(self, factor: float) -> "Process":
        """One variant with its drift and its own jumps multiplied, but not its shocks' measures."""
        factors = np.append(factor, np.ones(self.shocks))
        jumps = None if self.jumps is None else self.jumps.mixed(factors.__mul__)
        return replace(self, drifts=factor * self.drifts, jumps=jumps)

    @cached_property
    def rates(self) -> Array:
        """The total mass of each measure, as [variant, K or shock]."""
        if self.jumps is None:
            return np.zeros((self.variants, 1))
        return self.by_variant(self.jumps.nodes[1].sum(axis=0))

    def crossing_rate(self, width: float) -> float:
        """About how often the first variant's jumps, few or many, carry it this far."""
        if self.jumps is None:
            return 0.0
        sizes, masses = self.jumps.nodes
        return float(np.minimum(abs(sizes) / width, 1) ** 2 @ masses[:, 0])

    def rounding(self, width: float) -> float:
        """The relative error where small jumps all but cancel the drift."""
        if self.jumps is None or self.compensated or not self.drifts.any():
            return 0.0
        pace = abs(self.mean_velocities) + self.volatility**2 / width
        pace += width * self.crossing_rate(width)
        return float(_CANCELLATION * width * abs(self.drifts / (pace + 1e-300)).max())

    @cached_property
    def mean_velocities(self) -> Array:
        if self.jumps is None or self.compensated:
            return self.drifts
        sizes, masses = self.jumps.nodes
        return self.drifts + self.by_variant(sizes @ masses)[:, 0]

    @cached_property
    def layer(self) -> float:
        """The distance over which diffusion holds its own against the drift."""
        speed = abs(self.drifts).max()
        if not speed or self.compensated:
            return np.inf if self.volatility else 0.0
        return float(self.volatility**2 / (2 * speed))

    @property
    def diffuses(self) -> bool:
        """Whether solutions are smooth inside, and go to their boundary values without a layer."""
        return self.compensated or self.layer > THICK_LAYER

    @cached_property
    def moves_between_jumps(self) -> bool:
        return bool(self.volatility or self.drifts.any() or self.infinite_activity)

    @cached_property
    def clusters(self) -> tuple[Array, Array]:
        """The sizes that jumps have exactly or very nearly, and their shares of all jumps.

        A process that moves between its jumps blurs all but the exact ones.
        """
        if self.jumps is None:
            return np.empty(0), np.empty(0)
        sizes, masses = self.jumps.nodes
        if self.moves_between_jumps:
            sizes, masses = self.jumps.atom_sizes, self.jumps.atom_masses
        # Among infinitely many jumps, a tiny atom only stands in for the smallest.
        least = 1e-4 if self.infinite_activity else 1e-7
        seen = np.flatnonzero((abs(sizes) > least) & (abs(sizes) < 100))
        order = seen[np.argsort(sizes[seen])]
        own = self.by_variant(masses)[order, :, 0]
        shares = (own / (self.rates[:, 0] + 1e-300)).max(axis=1)
        if self.moves_between_jumps:
            return sizes[order], shares
        return peaks(sizes[order], shares, self.jumps.atom_sizes)

    @property
    def has_kinked_paths(self) -> bool:
        """Whether paths with jumps, and not only the one without, exit at exact times."""
        return self.moves_between_jumps and not self.diffuses and bool(len(self.clusters[0]))
