"""The operator that every method takes: a process on each axis, and the terms that couple them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from pide.numerics import Array
from pide.solver.problem.clock import CONTINUOUS, Clock
from pide.solver.problem.isotropic import Isotropic
from pide.solver.problem.process import Process


@dataclass(frozen=True, eq=False)
class Coupling:
    """What makes the two axes (i, j) of a ``pair`` dependent:

        correlation · σᵢσⱼ ∂ᵢ∂ⱼ + Σₛ shock_rates[s] · Sᵢ[s] Sⱼ[s]

    σ is a process's volatility, and S[s] the jump operator of its measure for shock s. So an axis
    shares shocks with one other at most. A walk has no volatility: its correlation is already in
    its shocks, and only tells the methods how strong they are.
    """

    correlation: float = 0.0
    shock_rates: Array = field(default_factory=lambda: np.empty(0))
    pair: tuple[int, int] = (0, 1)
    dropped: float = 0.0  # the relative error from shocks that were left out


@dataclass(frozen=True, eq=False)
class Operator:
    """L = Σ Lₖ + the coupling ``terms``, with Lₖ the generator of the process on axis k.

    Under a ``clock`` of steps, all axes step together, which adds the products of the Lₖ.

    Each process may be a batch of variants, and the operator then stands for every combination
    of them. If the drift or the diffusion vary in space, ``varying`` gives them as `local` does,
    and the processes hold only the values that are hardest to resolve. An ``intensity`` maps
    points to the factor by which all jumps are multiplied there. It comes with ``varying``.

    Isotropic jumps are in the processes and the shocks like any others. For a method that has a
    better way with them, ``isotropic`` has their kernel, and the operator without them.
    """

    axes: tuple[Process, ...]
    terms: tuple[Coupling, ...] = ()
    clock: Clock = CONTINUOUS
    varying: Callable[[Array], tuple[Array, Array]] | None = None
    intensity: Callable[[Array], Array] | None = None
    isotropic: "tuple[Isotropic, Operator] | None" = None

    @property
    def variants(self) -> tuple[int, ...]:
        return tuple(process.variants for process in self.axes)

    def variant(self, indices: Sequence[int]) -> "Operator":
        """The operator with just one variant on each axis."""
        return replace(self, axes=tuple(map(Process.variant, self.axes, indices)))

    def marginal(self, *kept: int) -> "Operator":
        """The operator of these axes by themselves, for constant coefficients."""
        terms = tuple(
            replace(term, pair=(kept.index(term.pair[0]), kept.index(term.pair[1])))
            for term in self.terms
            if set(term.pair) <= set(kept)
        )
        return Operator(tuple(self.axes[k] for k in kept), terms, self.clock)

    def scaled(self, factors: Array) -> "Operator":
        """The same with each axis in another unit of length."""
        return replace(self, axes=tuple(map(Process.scaled, self.axes, factors)))

    def local(self, points: Array) -> tuple[Array, Array]:
        """The drift [axis, ...] and covariance [axis, axis, ...] at points [axis, ...]."""
        if self.varying:
            return self.varying(points)
        correlations = np.eye(len(self.axes))
        for term in self.terms:
            correlations[term.pair] = correlations[term.pair[::-1]] = term.correlation
        volatilities = [process.volatility for process in self.axes]
        covariance = np.outer(volatilities, volatilities) * correlations
        drift = [process.drifts[0] for process in self.axes]
        ones = np.ones(points.shape[1:])
        return np.multiply.outer(drift, ones), np.multiply.outer(covariance, ones)

    # The methods solve on one or two axes, so that there is one coupling at most.

    @cached_property
    def coupling(self) -> Coupling:
        assert len(self.axes) <= 2
        return self.terms[0] if self.terms else Coupling()

    @cached_property
    def covariance(self) -> float:
        """The coefficient of ∂₁∂₂."""
        return self.coupling.correlation * self.axes[0].volatility * self.axes[-1].volatility

    @cached_property
    def couplings(self) -> Array:
        """The coefficients of the products in L: that of ∂₁∂₂, if any, and then the shocks'."""
        if not self.covariance:
            return self.coupling.shock_rates
        return np.append(self.covariance, self.coupling.shock_rates)

    def with_shocks(
        self, axes: Sequence[Process], rates: Array, dropped: float = 0.0
    ) -> "Operator":
        """The same with other shocks, whose measures these ``axes`` hold."""
        dropped += self.coupling.dropped
        coupling = replace(self.coupling, shock_rates=rates, dropped=dropped)
        return replace(self, axes=tuple(axes), terms=(coupling,))

    def without_shocks(self) -> "Operator":
        if not any(process.shocks for process in self.axes):
            return self
        axes = tuple(process.with_shocks(lambda masses: masses[..., :0]) for process in self.axes)
        terms = tuple(replace(term, shock_rates=np.empty(0)) for term in self.terms)
        return replace(self, axes=axes, terms=terms)
