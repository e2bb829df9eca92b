"""The law of one observation's log-likelihood ratio ℓ = log(p1/p0)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pide.detection.distributions import Distribution, Table, tabulate
from pide.detection.ratios import deficits, log, log_ratio, log_sum
from pide.numerics import Array
from pide.numerics.panels import NODES, TO_LEGENDRE, WEIGHTS
from pide.solver import JumpMeasures

_TO_ENDS = TO_LEGENDRE @ np.power.outer([-1, 1], np.arange(len(NODES))).T


@dataclass(frozen=True)
class Step:
    """ℓ under each of several laws, the first two being the hypotheses.

    ``finite`` holds the outcomes that both hypotheses allow. ``infinite[law]`` has the chances of
    ℓ = −∞, of ℓ = +∞, and of an outcome that neither allows.
    """

    finite: JumpMeasures
    infinite: Array
    table: Table

    @classmethod
    def of(cls, laws: Sequence[Distribution]) -> "Step":
        table = tabulate(laws)
        logs, densities, masses = table.panels.values, table.densities, np.exp(table.masses)
        with np.errstate(invalid="ignore"):
            sizes, atoms = _difference(logs), _difference(table.masses)
        if all(law.probabilities is not None for law in laws):  # logs would cost the last digits
            masses = np.array([law.probabilities for law in laws])
            atoms = log_ratio(masses[0], masses[1])
        smooth, finite = np.isfinite(sizes).all(axis=1), np.isfinite(atoms)
        odd_sizes = np.append(sizes[~smooth], atoms[~finite])
        odd = np.hstack(
            [(densities[:, ~smooth] * WEIGHTS).reshape(len(laws), -1), masses[:, ~finite]]
        )
        kinds = np.array([odd_sizes == -np.inf, odd_sizes == np.inf, np.isnan(odd_sizes)])
        infinite = odd @ kinds.T
        if len({tuple(law.support) for law in laws[:2] if law.probabilities is None}) == 1:
            infinite[infinite < 1e-20] = 0  # a density that underflows rules nothing out
        measures = JumpMeasures.image(
            sizes[smooth],
            np.moveaxis(densities[:, smooth], 0, -1),
            atoms[finite],
            masses[:, finite].T,
        )
        return cls(measures if infinite.any() else _balanced(measures), infinite, table)

    @property
    def accuracy(self) -> float:
        return self.table.accuracy

    @property
    def is_discrete(self) -> bool:
        return not len(self.finite.sizes)

    @property
    def lost(self) -> Array:
        """Each hypothesis's chance of an outcome that the other rules out."""
        return self.infinite.diagonal().clip(max=1)

    @cached_property
    def log_kept(self) -> Array:
        """The log of each hypothesis's chance of the other outcomes."""
        kept = self.finite.nodes[1][:, :2].sum(axis=0)
        return np.where(self.lost < 0.5, np.log1p(-self.lost.clip(max=0.5)), log(kept))

    @cached_property
    def extent(self) -> Array:
        """The least and the greatest finite value."""
        ends = self.finite.sizes @ _TO_ENDS
        values = np.append(ends, self.finite.nodes[0])
        return np.array([values.min(), values.max()])

    def log_moment(self, s: float) -> float:
        """log Σ p0^(1−s) p1^s over the outcomes that both allow."""
        sizes, masses = self.finite.nodes
        if abs(value := log_sum(tilted(sizes, masses, s))) > 0.1:
            return value
        deficit = deficits(masses[:, 0], masses[:, 1], sizes, s).sum()
        return float(np.log1p(-deficit - self.lost @ [1 - s, s]))

    def cumulants(self, s: float) -> Array:
        """`log_moment` and its first four derivatives."""
        return np.append(self.log_moment(s), cumulants(*self.finite.nodes, s)[1:])


def tilted(sizes: Array, masses: Array, s: float) -> Array:
    """log(p0^(1−s) p1^s), from whichever of masses[size, hypothesis] cannot have underflowed."""
    positive = sizes > 0
    return log(np.where(positive, masses[:, 1], masses[:, 0])) + (s - positive) * sizes


def cumulants(sizes: Array, masses: Array, s: float) -> Array:
    logs = tilted(sizes, masses, s)
    weights = np.exp(logs - (total := log_sum(logs)))
    mean = weights @ (sizes := sizes.clip(-1e70, 1e70))
    squares = (sizes - mean) ** 2
    second, third, fourth = np.array([squares, squares * (sizes - mean), squares**2]) @ weights
    return np.array([total, mean, second, third, fourth - 3 * second**2])


def _balanced(measures: JumpMeasures) -> JumpMeasures:
    """With E0 e^ℓ = 1 to the last digit. Where ℓ is tiny, its rounding would pass for a drift."""
    sizes, masses = measures.nodes
    if not len(sizes) or abs(sizes) @ masses[:, :2].sum(axis=1) > 1e-3:
        return measures
    small = abs(sizes) < 1
    shift = masses[small, 0] @ np.expm1(sizes[small]) + masses[~small, :2].sum(axis=0) @ [-1, 1]
    return replace(measures, sizes=measures.sizes - shift, atom_sizes=measures.atom_sizes - shift)


def _difference(logs: Array) -> Array:
    gaps = logs[1] - logs[0]
    return np.where(abs(gaps) < 1e-15 * abs(logs[0]), 0, gaps)
