"""A series' increments, and the summaries of them that a fit works from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pide.numerics import Array

FEWEST_SINGLE = 10  # increments over one interval that show the shape of their law

type Group = tuple[float, Array | slice]  # a number of intervals, and the rows that span it


@dataclass(frozen=True)
class Sample:
    """Increments ``z``, each over its number of ``spans``: one unit of time, if there are none.

    The mean and the measures of spread are those of one unit.
    """

    z: Array
    spans: Array | None = None
    bins: int = 16  # to a `spread`, when condensed

    @cached_property
    def groups(self) -> list[Group]:
        return groups_of(self.spans)

    @cached_property
    def mean(self) -> float:
        return float(self.z.mean() if self.spans is None else self.z.sum() / self.spans.sum())

    @cached_property
    def scaled(self) -> Array:
        """Each increment, moved to the mean and variance of one unit."""
        if self.spans is None:
            return self.z
        return self.mean + (self.z - self.spans * self.mean) / np.sqrt(self.spans)

    @cached_property
    def single(self) -> "Sample":
        """The increments over one unit, or else something like them."""
        if self.spans is None:
            return self
        own = self.z[self.spans == 1]
        return Sample(own if len(own) >= FEWEST_SINGLE and np.ptp(own) else self.scaled)

    @cached_property
    def deviation(self) -> float:
        return float(np.sqrt(np.mean((self.scaled - self.mean) ** 2)))

    @cached_property
    def spread(self) -> float:
        """The deviation of a normal law with the same quartiles, which jumps leave alone."""
        low, high = np.quantile(self.single.z, [0.25, 0.75])
        return float(min((high - low) / 1.349 or np.inf, self.deviation))

    @cached_property
    def frequency(self) -> float:
        """A wave of this frequency follows the bulk of the data, and averages large jumps out."""
        return 0.5 / self.spread

    @cached_property
    def centre(self) -> float:
        """The phase of the data's characteristic function at `frequency`, as a position."""
        (points, weights), median = self.single.condensed, float(np.median(self.single.z))
        wave = weights @ np.exp(1j * self.frequency * (points - median))
        return median + float(np.angle(wave)) / self.frequency

    @cached_property
    def condensed(self) -> tuple[Array, Array]:
        """Few points and their weights, for one group after another."""
        points, weights = np.concatenate(self._condensed_groups, axis=1)
        return points, weights

    @cached_property
    def condensed_groups(self) -> list[Group]:
        """As `groups`, for the `condensed` points."""
        ends = np.cumsum([0, *(own.shape[1] for own in self._condensed_groups)])
        return [(span, slice(*ends[k : k + 2])) for k, (span, _) in enumerate(self.groups)]

    @cached_property
    def _condensed_groups(self) -> list[Array]:
        width = self.spread / self.bins / max(len(self.z) / 1e4, 1) ** (1 / 3)
        return [_condensed(self.z[rows], width) for _, rows in self.groups]


def groups_of(spans: Array | None) -> list[Group]:
    if spans is None:
        return [(1.0, slice(None))]
    return [(span, np.flatnonzero(spans == span)) for span in np.unique(spans).tolist()]


def _condensed(z: Array, width: float) -> Array:
    """[point or weight, point], with the count, mean and variance of each bin of this width."""
    z = np.sort(z)
    starts = np.flatnonzero(np.diff(np.floor(z / width), prepend=-np.inf))
    counts = np.diff(starts, append=len(z))
    means = np.add.reduceat(z, starts) / counts
    radii = np.sqrt(np.add.reduceat((z - means.repeat(counts)) ** 2, starts) / counts)
    wide = radii > 1e-9 * width
    points = np.concatenate([means - radii * wide, (means + radii)[wide]])
    return np.array([points, np.concatenate([counts / (1 + wide), counts[wide] / 2])])
