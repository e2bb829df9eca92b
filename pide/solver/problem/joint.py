"""Jumps from a density in the plane, separated into a short sum of products.

Each product is then one more kind of common shock, which both solvers take.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial import legendre

from pide.errors import InputError
from pide.numerics import Array
from pide.numerics.panels import NODES, TO_LEGENDRE, WEIGHTS, gauss_points
from pide.solver.problem.data import require_range, sample
from pide.solver.problem.measure import JumpMeasures

MAX_PANELS = 72  # on each axis
MAX_TERMS = 60
PRECISION = 1e-11

# From masses at the Gauss nodes of a panel's two halves to masses at its own.
_HALVES = gauss_points(np.array([-1.0, 0]), np.array([0.0, 1])).ravel()
_GATHER = legendre.legvander(_HALVES, len(NODES) - 1) @ TO_LEGENDRE.T


@dataclass(frozen=True)
class JointJumps:
    """Jumps by (dx, dy) arrive at rate ``density(dx, dy)``, whose integral is finite.

    It is 0 outside the box ``support``. Give a tight one if the density has narrow peaks or edges.
    """

    density: Callable[..., Any]
    support: tuple[tuple[float, float], ...] = ((-math.inf, math.inf),) * 2

    def __post_init__(self) -> None:
        if np.shape(self.support) != (2, 2) or not all(a < b for a, b in self.support):
            raise InputError("support must be a pair (lower, upper) for each axis")

    def separated(self, widths: Array) -> tuple[JumpMeasures, JumpMeasures, float]:
        """On each axis the marginal and then the factors; and their relative error."""
        edges = self._edges(widths)
        coarse = self._masses(edges)
        halves = self._masses([np.union1d(e, (e[1:] + e[:-1]) / 2) for e in edges])
        masses = _gathered(_gathered(halves).T).T
        total = masses.sum()
        error = np.linalg.norm(_by_panels(masses - coarse)) / total
        # Solutions see a density through its integrals, and those separate far sooner.
        integrated = masses.cumsum(axis=0).cumsum(axis=1)
        left, strengths, right = np.linalg.svd(integrated / total, full_matrices=False)
        strengths /= math.sqrt(masses.size)
        kept = min(int((strengths > max(PRECISION, error / 10)).sum()), MAX_TERMS)
        roots = np.sqrt(strengths[:kept] * total * math.sqrt(masses.size))
        measures = []
        for k, vectors in enumerate((left[:, :kept], right[:kept].T)):
            columns = np.column_stack(
                [masses.sum(axis=1 - k), np.diff(vectors * roots, axis=0, prepend=0)]
            )
            densities = columns.reshape(-1, len(NODES), 1 + kept) / WEIGHTS[:, None]
            sizes = gauss_points(edges[k][:-1], edges[k][1:])
            measures.append(JumpMeasures(sizes, densities, np.empty(0), np.empty((0, 1 + kept))))
        return measures[0], measures[1], float(4 * error + np.linalg.norm(strengths[kept:]))

    def _masses(self, edges: list[Array]) -> Array:
        points = np.array(np.meshgrid(*(gauss_points(e[:-1], e[1:]) for e in edges), indexing="ij"))
        values = sample("the joint density", self.density, points)
        require_range("the joint density", values, points, values >= 0, "at least 0")
        return values * np.outer(*(np.outer(np.diff(e) / 2, WEIGHTS) for e in edges))

    def _edges(self, widths: Array) -> list[Array]:
        """Panels that span the mass, halved where the density is roughest."""
        edges = []
        for (lower, upper), width in zip(self.support, widths, strict=True):
            scales = width * 4.0 ** np.arange(-4, 16)
            even = (
                np.linspace(lower, upper, 5)
                if math.isfinite(upper - lower)
                else [*scales, *-scales]
            )
            edges.append(np.unique(np.clip([0, *even], lower, upper)))
        masses = _by_panels(self._masses(edges))
        if not masses.any():
            raise InputError("the joint density is 0 everywhere; give its support")
        for k in (0, 1):
            shares = masses.sum(axis=1 - k) / masses.sum()
            if (np.isinf(self.support[k]) & (shares[[0, -1]] > 1e-6)).any():
                raise InputError(
                    "the joint density has no finite integral; does it need a support?"
                )
            seen = np.flatnonzero(shares > 1e-25)
            edges[k] = edges[k][max(seen[0] - 1, 0) : seen[-1] + 3]
        while True:
            masses, before = self._masses(edges), sum(map(len, edges))
            for k, own in enumerate((masses.T, masses)):
                values = own.reshape(len(own), -1, len(NODES)) / WEIGHTS
                errors = abs(values @ TO_LEGENDRE[:, -2:]).sum(axis=(0, 2)) / masses.sum()
                worst = np.argsort(-errors)[: max(MAX_PANELS - len(errors), 0)]
                worst = worst[errors[worst] > max(100 * PRECISION, errors.max() / 5)]
                edges[k] = np.union1d(edges[k], (edges[k][worst] + edges[k][worst + 1]) / 2)
            if sum(map(len, edges)) == before:
                return edges


def _gathered(halves: Array) -> Array:
    return (halves.reshape(len(halves), -1, len(_GATHER)) @ _GATHER).reshape(len(halves), -1)


def _by_panels(masses: Array) -> Array:
    size = len(NODES)
    return masses.reshape(len(masses) // size, size, -1, size).sum(axis=(1, 3))
