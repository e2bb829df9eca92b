"""Measures of jump sizes, held as the image of densities under a map."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.polynomial import legendre

from pide.numerics import Array
from pide.numerics.panels import NODES, TO_LEGENDRE, WEIGHTS

FLAT = 1e-11  # sizes that agree to this are one atom

_PROBES = np.concatenate([[-1], NODES, [1]])
_TO_SLOPES = TO_LEGENDRE @ legendre.legval(_PROBES, legendre.legder(np.eye(len(NODES))))


@dataclass(frozen=True)
class JumpMeasures:
    """Several measures that share one quadrature.

    On each panel a mark runs from −1 to 1, and the jump's size is a monotone function of it.
    Integrals are taken over the mark, so a size that is almost constant costs no accuracy.
    """

    sizes: Array  # [panel, Gauss node]
    densities: Array  # [panel, Gauss node, measure], per unit of the mark
    atom_sizes: Array
    atom_masses: Array  # [atom, measure]

    @classmethod
    def image(
        cls, sizes: Array, densities: Array, atom_sizes: Array, atom_masses: Array
    ) -> "JumpMeasures":
        """The measures, from panels on which the size may turn or stay flat."""
        flat = np.ptp(sizes, axis=1) <= FLAT * abs(sizes).max(axis=1)
        atom_sizes = np.concatenate([atom_sizes, sizes[flat].mean(axis=1)])
        atom_masses = np.concatenate([atom_masses, WEIGHTS @ densities[flat]])
        sizes, densities = _split_at_turns(sizes[~flat], densities[~flat])
        return cls(sizes, densities, *_merge_atoms(atom_sizes, atom_masses))

    def mixed(self, mix: Callable[[Array], Array]) -> "JumpMeasures":
        """Other measures on the same sizes, from a linear map of masses[..., measure]."""
        densities = np.ascontiguousarray(mix(self.densities))
        return replace(self, densities=densities, atom_masses=mix(self.atom_masses))

    @cached_property
    def nodes(self) -> tuple[Array, Array]:
        """Sizes and masses[size, measure] that integrate smooth functions."""
        masses = (WEIGHTS[:, None] * self.densities).reshape(-1, self.atom_masses.shape[1])
        return (
            np.concatenate([self.sizes.ravel(), self.atom_sizes]),
            np.concatenate([masses, self.atom_masses]),
        )

    def first_moment(self, cut: float) -> float:
        """Of the first measure's sizes that are shorter than ``cut``."""
        sizes, masses = self.rule(np.array([-cut, cut]))
        return float((sizes * (abs(sizes) < cut)) @ masses[:, 0])

    def rule(self, breaks: Array) -> tuple[Array, Array]:
        """Sorted sizes and their masses, for functions that are smooth between ``breaks``."""
        from pide.solver.problem.panel_cuts import split_panels

        breaks = np.unique(breaks[np.isfinite(breaks)])
        distinct = np.diff(breaks, prepend=-np.inf) > 1e-13 * abs(breaks)
        sizes, masses = split_panels(self.sizes, self.densities, breaks[distinct])
        sizes = np.concatenate([sizes, self.atom_sizes])
        order = np.argsort(sizes)
        return sizes[order], np.concatenate([masses, self.atom_masses])[order]


def _split_at_turns(sizes: Array, densities: Array) -> tuple[Array, Array]:
    slopes = sizes @ _TO_SLOPES
    noise = 1e-6 * abs(slopes).max(axis=1) + 1e-9 * abs(sizes).max(axis=1)
    turns = (slopes.min(axis=1) < -noise) & (slopes.max(axis=1) > noise)
    all_sizes, all_densities = [sizes[~turns]], [densities[~turns]]
    for size, density in zip(sizes[turns], densities[turns], strict=True):
        roots = legendre.legroots(legendre.legder(size @ TO_LEGENDRE))
        edges = np.union1d([-1, 1], roots[(roots.imag == 0) & (abs(roots) < 1)].real)
        half = np.diff(edges)[:, None] / 2
        marks = edges[:-1, None] + half * (1 + NODES)
        interpolate = legendre.legvander(marks, len(NODES) - 1) @ TO_LEGENDRE.T
        all_sizes.append(interpolate @ size)
        all_densities.append(half[..., None] * interpolate @ density)
    return np.concatenate(all_sizes), np.ascontiguousarray(np.concatenate(all_densities))


def _merge_atoms(sizes: Array, masses: Array) -> tuple[Array, Array]:
    if not len(sizes):
        return sizes, masses
    order = np.argsort(sizes)
    sizes, masses = sizes[order], masses[order]
    starts = np.flatnonzero(np.diff(sizes, prepend=-np.inf) > FLAT * abs(sizes))
    return sizes[starts], np.add.reduceat(masses, starts)
