"""The error of a walk's elements from detail that none of their degrees can show.

Steps that cluster put ripples and near-steps in a solution, and peaks in its adjoint. Two degrees
that both miss them agree with each other. One sweep on a fine uniform grid brings them out, and the
error is then about the product of the two parts that the elements' polynomials leave over.
"""

import math

import numpy as np
from numpy.polynomial import legendre
from scipy import fft

from pide.numerics import Array
from pide.numerics.kernels import compiled
from pide.numerics.panels import NODES, WEIGHTS
from pide.solver.problem.clusters import step_length
from pide.solver.refinement.level import CHANCE, TIME, TINY
from pide.solver.tensor.exit_axis import ExitAxis

LEAST_POINTS, MOST_POINTS = 1024, 32768
POINTS_A_PANEL = 12
LEAST_SPAN = 1 / 30  # of a step's length: the flat panels of a near-atom ask for no finer grid
MARGIN = 4  # points beside a node, over which the grid smears a step that the elements hold exactly
MOST_LENGTHS = 2000  # of a step across the interval; shorter steps leave no detail inside it
SAFETY = 2.0
NOISE = 2e-8  # what the grid's own quadrature may show


def unseen_errors(axis: ExitAxis, interval: float) -> Array:
    """Each cell's signed part in the relative error, as [TIME or CHANCE, variant, cell]."""
    errors = np.zeros((2, axis.process.variants, axis.space.cells))
    jumps = axis.process.jumps
    assert jumps is not None
    chances = WEIGHTS[:, None] * axis.process.by_variant(jumps.densities)[..., 0]
    chances = interval * chances
    if not len(jumps.atom_sizes) and _is_normal(jumps.sizes, chances):
        return errors
    width = np.ptp(axis.space.mesh)
    length = step_length(axis.process, interval)
    if width > MOST_LENGTHS * length:
        return errors
    grid = _UniformWalk(axis, interval, _points_needed(width, length, jumps.sizes, chances))
    solutions, adjoints = grid.leftovers(grid.corrections())
    products = adjoints * (solutions - grid.filtered(solutions, grid.spectrum.conj()))
    for cell, points in enumerate(grid.cells):
        errors[..., cell] = products[..., points].sum(axis=-1)
    errors *= (SAFETY * axis.scales / np.maximum(abs(axis.values), TINY))[..., None]
    return errors * (abs(errors).sum(axis=-1, keepdims=True) > NOISE)


def _is_normal(sizes: Array, chances: Array) -> bool:
    """Such steps hide nothing. ``chances`` are [panel, node, variant]."""
    lengths = abs(sizes[:, -1:] - sizes[:, :1]) / np.ptp(NODES) * WEIGHTS
    offsets = sizes[..., None] - np.tensordot(sizes, chances, 2)
    variances = (chances * offsets**2).sum(axis=(0, 1)) + 1e-300
    normal = np.exp(-(offsets**2) / variances / 2) / np.sqrt(2 * np.pi * variances)
    return bool(abs(chances - lengths[..., None] * normal).sum() < NOISE)


def _points_needed(width: float, length: float, sizes: Array, chances: Array) -> int:
    """Enough to follow a typical panel of the step's law."""
    weights = chances.sum(axis=(1, 2))
    span = np.ptp(sizes, axis=1) @ weights / (weights.sum() + 1e-300)
    count = POINTS_A_PANEL * width / max(span, LEAST_SPAN * length)
    return 2 ** math.ceil(math.log2(min(max(count, LEAST_POINTS), MOST_POINTS)))


class _UniformWalk:
    """The tilted walk on ``count`` points. Arrays are [TIME or CHANCE, variant, point]."""

    def __init__(self, axis: ExitAxis, interval: float, count: int) -> None:
        self.axis, self.interval, self.count = axis, interval, count
        mesh, jumps = axis.space.mesh, axis.process.jumps
        assert jumps is not None
        width = mesh[-1] - mesh[0]
        spacing = width / count
        self.x = mesh[0] + spacing * (np.arange(count) + 0.5)
        starts = np.searchsorted(self.x, mesh)
        self.cells = list(map(slice, starts[:-1], starts[1:]))

        marks = np.linspace(-width, width, count // 2 + 1)
        sizes, masses = jumps.rule(np.append(marks, self.x[::4][abs(self.x[::4]) > width]))
        chances = interval * axis.process.by_variant(masses)[..., 0]
        reach = abs(mesh).max() + width
        near, tilts = sizes.clip(-reach, reach), np.vstack([0 * axis.tilts[0], axis.tilts])
        places = (sizes - self.x[0]) / spacing + 1
        self.first = _spread(places, chances, tilts[1:], near, count + 2)[..., 1:-1]
        # Place count + k is a move by k points. The outermost leave from anywhere.
        moves = _spread(sizes / spacing + count, chances, tilts, near, 2 * count + 1)
        kernel = moves[1:, :, :-1].copy()
        kernel[..., 0] = 0
        self.spectrum = fft.rfft(fft.ifftshift(kernel, axes=-1))

        above = moves[0, :, ::-1].cumsum(axis=1)[:, :count]
        below = moves[0].cumsum(axis=1)[:, count - 1 :: -1]
        self.loads = np.empty((2, *above.shape))
        self.loads[TIME] = interval
        self.loads[CHANCE] = np.where(axis.process.growths[:, None] > 0, above, below)
        self.loads *= np.exp(axis.tilts[..., None] * (axis.watched[:, None] - self.x))

        cell = np.searchsorted(mesh[1:-1], self.x, side="left")
        local = 2 * (self.x - mesh[cell]) / axis.space.widths[cell] - 1
        norms = np.sqrt((2 * np.arange(axis.space.degree + 1) + 1) / axis.space.widths[cell, None])
        self.polynomials = legendre.legvander(local, axis.space.degree) * norms
        self.spacing = spacing

    def filtered(self, values: Array, spectrum: Array) -> Array:
        return fft.irfft(fft.rfft(values, 2 * self.count) * spectrum)[..., : self.count]

    def corrections(self) -> Array:
        """What the solutions and the adjoints lack, by the walk that no bound stops."""
        axis = self.axis
        solutions = self._sampled(axis.solutions[..., :-2])
        visits = axis.adjoints(axis.start[None, None, None])[:, :, 0] / -self.interval
        adjoints = self._sampled(visits) * self.spacing
        damping = abs(1 - self.spectrum[..., 1:2]).clip(None, 0.1) / 4
        inverse = 1 / (1 - self.spectrum + damping)
        backward = self.loads + self.filtered(solutions, self.spectrum.conj()) - solutions
        forward = self.first + self.filtered(adjoints, self.spectrum) - adjoints
        both = self.filtered(backward, inverse.conj()), self.filtered(forward, inverse)
        return np.array(np.broadcast_arrays(*both))

    def leftovers(self, values: Array) -> Array:
        """What the best polynomial of each cell leaves over."""
        rows = values.reshape(-1, self.count)
        left = np.zeros_like(rows)
        for cell in self.cells:
            inner = slice(cell.start + MARGIN, max(cell.stop - MARGIN, 0))
            basis = self.polynomials[inner]
            if len(basis) > 2 * basis.shape[1]:
                fit = np.linalg.solve(basis.T @ basis, basis.T @ rows[:, inner].T)
                left[:, inner] = rows[:, inner] - fit.T @ basis.T
        return left.reshape(values.shape)

    def _sampled(self, unknowns: Array) -> Array:
        by_cell = unknowns[..., 1:].reshape(*unknowns.shape[:-1], -1, len(self.cells))
        parts = [by_cell[..., k] @ self.polynomials[cell].T for k, cell in enumerate(self.cells)]
        return np.concatenate(parts, axis=-1)


@compiled
def _spread(places: Array, chances: Array, tilts: Array, sizes: Array, length: int) -> Array:
    """chances[place, variant] · e^{tilt·size} on whole places, as [kind, variant, place].

    The shares are those of a quadratic spline, which does not ring.
    """
    spread = np.zeros((*tilts.shape, length))
    for i in range(len(places)):
        place = min(max(places[i], -1.0), length)
        nearest = math.floor(place + 0.5)
        offset = place - nearest
        shares = (0.5 - offset) ** 2 / 2, 0.75 - offset**2, (0.5 + offset) ** 2 / 2
        for kind, variant in np.ndindex(tilts.shape):
            chance, tilt = chances[i, variant], tilts[kind, variant]
            if tilt:
                chance *= math.exp(tilt * sizes[i])
            for k in range(3):
                spread[kind, variant, min(max(nearest - 1 + k, 0), length - 1)] += (
                    chance * shares[k]
                )
    return spread
