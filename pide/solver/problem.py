"""The exit problem, before any discretisation."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from pide.numerics import Array
from pide.solver.measure import JumpMeasures

TIE = 1e-11


@dataclass(frozen=True)
class Coordinate:
    """One coordinate of a Lévy process that starts at 0, in variants that share their work.

        L f(u) = ½ volatility² f″ + drift f′ + ∫[f(u + y) − f(u)] K(dy)

    If ``compensated``, the integrand also loses y f′(u) where |y| < ``truncation``. By default
    that is everywhere, so that ``drifts`` are means.

    Each variant watches one end. ``growths`` says which, and how rare an exit there is: its
    chance grows about like e^{growth·u}, towards the upper end if that is positive. The solver
    divides half of this out, which keeps tiny chances accurate.

    ``jumps`` holds, for each variant in turn, K and then one measure for each common shock.
    """

    volatility: float
    drifts: Array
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

    def by_variant(self, masses: Array) -> Array:
        """Reshape [..., measure] to [..., variant, K or shock]."""
        return masses.reshape(*masses.shape[:-1], self.variants, masses.shape[-1] // self.variants)

    def variant(self, index: int) -> "Coordinate":
        jumps = self.jumps and self.jumps.mixed(
            lambda masses: self.by_variant(masses)[..., index, :]
        )
        return replace(
            self, drifts=self.drifts[[index]], growths=self.growths[[index]], jumps=jumps
        )

    def scaled(self, factor: float) -> "Coordinate":
        """The same process in another unit of length."""
        jumps = self.jumps and replace(
            self.jumps, sizes=factor * self.jumps.sizes, atom_sizes=factor * self.jumps.atom_sizes
        )
        lengths = ("volatility", "drifts", "truncation")
        return replace(
            self, jumps=jumps, **{name: factor * getattr(self, name) for name in lengths}
        )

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
        """The relative error where small jumps all but cancel the drift, as measured."""
        if self.jumps is None or self.compensated:
            return 0.0
        pace = (
            abs(self.mean_velocities)
            + self.volatility**2 / width
            + width * self.crossing_rate(width)
        )
        return float(7e-14 * width * abs(self.drifts / (pace + 1e-300)).max())

    @property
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
        return self.compensated or self.layer > 0.05

    @cached_property
    def clusters(self) -> tuple[Array, Array]:
        """The sizes that jumps have exactly or very nearly, and their shares of all jumps."""
        if self.jumps is None:
            return np.empty(0), np.empty(0)
        sizes, masses = self.jumps.atom_sizes, self.by_variant(self.jumps.atom_masses)[:, :, 0]
        if not self.moves_between_jumps:
            sizes, masses = self.jumps.nodes[0], self.by_variant(self.jumps.nodes[1])[:, :, 0]
        # Among infinitely many jumps, a tiny atom only stands in for the smallest.
        least = 1e-4 if self.infinite_activity else 1e-7
        seen = np.flatnonzero((abs(sizes) > least) & (abs(sizes) < 100))
        order = seen[np.argsort(sizes[seen])]
        sizes, shares = sizes[order], (masses[order] / (self.rates[:, 0] + 1e-300)).max(axis=1)
        if self.moves_between_jumps:
            return sizes, shares
        # Each size gathers the mass within a narrow window, and the densest stand for their own.

        def within(window: float, values: Array = shares) -> Array:
            low, high = np.searchsorted(sizes, sizes + window * np.outer([-1, 1], abs(sizes)))
            total = np.append(0, values.cumsum())
            return total[high] - total[low]

        near, wide, centres = within(2e-3), within(2e-2), []
        sharpness = near + within(1e-6) + within(1e-10)
        # A few heavy quadrature nodes that happen to lie close are no cluster.
        many = near**2 > 3 * within(2e-3, shares**2)
        open_ = (near > 0.25 * wide) & (near > 1e-3) & many
        open_ |= np.isin(sizes, self.jumps.atom_sizes) & (shares > 1e-6)
        while open_.any():
            centres.append(best := int(np.argmax(np.where(open_, sharpness, -1))))
            open_ &= abs(sizes - sizes[best]) > 2e-2 * abs(sizes[best])
        return sizes[centres], near[centres]

    @property
    def has_kinked_paths(self) -> bool:
        """Whether paths with jumps, and not only the one without, exit at exact times."""
        return self.moves_between_jumps and not self.diffuses and bool(len(self.clusters[0]))

    @property
    def moves_between_jumps(self) -> bool:
        return bool(self.volatility or self.drifts.any() or self.infinite_activity)


@dataclass(frozen=True)
class ExitProblem:
    """One or two coordinates, each stopped when it leaves its own interval of ``bounds``.

        L = L₁ + L₂ + correlation · volatility₁ volatility₂ ∂₁∂₂ + Σ shock_rates[s] · S₁[s] S₂[s]

    where S[s] is the jump operator of that shock's measure. With a ``step``, both coordinates
    jump together once in each step, which adds step · L₁L₂: a random walk whose steps have the
    law step · K. Its first step is always taken, so its interval need not hold 0.

    If the drift or the diffusion vary in space, ``varying`` gives them as `local` does, and the
    coordinates hold only the values that are hardest to resolve.
    """

    coordinates: tuple[Coordinate, ...]
    bounds: Array  # [coordinate, lower or upper]
    correlation: float = 0.0
    shock_rates: Array = field(default_factory=lambda: np.empty(0))
    step: float = 0.0
    varying: Callable[[Array], tuple[Array, Array]] | None = None
    dropped: float = 0.0  # the relative error from the terms that ``shock_rates`` leaves out

    def local(self, points: Array) -> tuple[Array, Array]:
        """The drift [axis, ...] and covariance [axis, axis, ...] at points [axis, ...]."""
        if self.varying:
            return self.varying(points)
        variances = np.diag([c.volatility**2 for c in self.coordinates])
        covariance = variances + self.covariance * (1 - np.eye(len(variances)))
        drift, ones = [c.drifts[0] for c in self.coordinates], np.ones(points.shape[1:])
        return np.multiply.outer(drift, ones), np.multiply.outer(covariance, ones)

    def variant(self, indices: tuple[int, ...]) -> "ExitProblem":
        """The problem with just one variant of each coordinate."""
        return replace(self, coordinates=tuple(map(Coordinate.variant, self.coordinates, indices)))

    @property
    def covariance(self) -> float:
        return self.correlation * math.prod(c.volatility for c in self.coordinates)

    @property
    def uncertainty(self) -> float:
        """The relative error that no mesh removes."""
        pairs = zip(self.coordinates, self.bounds.tolist(), strict=True)
        return sum(c.uncertainty + (0 if self.step else c.rounding(r - l)) for c, (l, r) in pairs)

    @property
    def has_sharp_corners(self) -> bool:
        """Whether strong correlation makes solutions markedly singular at the corners."""
        return bool(self.covariance and abs(self.correlation) >= 0.8)

    @cached_property
    def couplings(self) -> Array:
        """The coefficients of the products in L: that of ∂₁∂₂, if any, then the shocks'."""
        return np.concatenate([[self.covariance] if self.covariance else [], self.shock_rates])

    def with_bounds(self, bounds: Array) -> "ExitProblem":
        return self if bounds is self.bounds else replace(self, bounds=bounds)

    def alone(self, index: int) -> "ExitProblem":
        """The problem of one coordinate by itself."""
        return ExitProblem((self.coordinates[index],), self.bounds[[index]], step=self.step)

    @property
    def is_stepwise(self) -> bool:
        """Whether exit chances jump as a bound moves, because the walk can land exactly on it."""
        for coordinate in self.coordinates:
            if coordinate.jumps and not coordinate.moves_between_jumps:
                inside = abs(coordinate.jumps.atom_sizes) < 50
                atoms = coordinate.by_variant(coordinate.jumps.atom_masses[inside])[:, :, 0]
                if (atoms > 1e-2 * coordinate.rates[:, 0]).any() or self.is_lattice(coordinate):
                    return True
        return False

    def is_lattice(self, coordinate: Coordinate) -> bool:
        """Whether this coordinate is a walk whose steps cluster, or lie, on a few sizes."""
        if not self.step or coordinate.jumps is None:
            return False
        shares = coordinate.clusters[1]
        return not len(coordinate.jumps.sizes) or shares.sum() - shares.max(initial=0) > 0.1
