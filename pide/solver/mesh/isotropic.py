"""Isotropic jumps on any mesh, by way of a uniform grid and its Fourier transform.

The `smoothed` jumps are a finite mixture of Gaussians at a total rate λ. With Π the projection onto
the grid and F the Fourier transform along one axis, their generator is

    Πᵀ (F ⊗ F)ᵀ symbol (F ⊗ F) Π − λ + diffusion·Δ.

The frequencies crowd towards 0, so that one quadrature serves the widest Gaussians too, and no jump
wraps around the box as it would under an FFT.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.optimize import nnls
from scipy.special import expit, spherical_jn

from pide.numerics import Array
from pide.solver.mesh import smoothing, tuning
from pide.solver.mesh.background import Background
from pide.solver.mesh.exterior import exterior_on
from pide.solver.mesh.forms import packed
from pide.solver.mesh.grid_lines import joined
from pide.solver.mesh.space import MeshSpace
from pide.solver.problem.isotropic import Isotropic, gaussians
from pide.solver.problem.operator import Operator
from pide.solver.problem.problem import Problem
from pide.solver.problem.process import Process
from pide.solver.tensor.space import Space

_FITTED_WAVES = 40
_STILL = Process(0.0, np.zeros(1), np.ones(1))


class IsotropicJumps:
    """As `MeshJumps`. Each rank holds some rows of the grid, and some of its frequencies."""

    def __init__(
        self,
        kernel: Isotropic,
        rest: Operator,
        space: MeshSpace,
        outer: Sequence[Array],
        intensities: Array | None,
    ) -> None:
        self._space, mesh = space, space.mesh
        least = smoothing.narrowest(mesh, space.element.degree)
        widths = np.ptp(mesh.bounds, axis=1)
        widest = kernel.widest(widths.max(), deep=any(map(len, outer)))
        beside = sum(process.volatility**2 for process in rest.axes) / 4
        self._jumps = smoothing.smoothed(kernel, least, widest, beside)
        deviations, rates, diffusion = self._jumps
        self.local = packed(diffusion * np.eye(2), np.zeros(2), rates.sum())

        axes = []
        for k, (lower, upper) in enumerate(mesh.bounds):
            count = math.ceil(widths[k] / (tuning.UNIFORM_CELL * least))
            lines = np.linspace(lower, upper, count + 1)
            lines = joined(lines, outer[k]) if outer else lines
            axes.append(Space(lines, tuning.UNIFORM_DEGREE, continuous=False))
        self._grid = Background(space, axes, intensities)

        transforms, symbols = [], []
        for axis, ends in zip(axes, mesh.bounds, strict=True):
            frequencies, weights = _frequencies(np.ptp(ends), tuning.HIGHEST_FREQUENCY / least)
            transforms.append(_transform(axis, ends, frequencies))
            exponents = np.outer(frequencies, deviations) ** 2 / 2
            symbols.append(np.tile(weights[:, None] * np.exp(-exponents.clip(max=100)), (2, 1)))
        own = np.array_split(np.arange(len(symbols[0])), mesh.comm.size)[mesh.comm.rank]
        self._first, self._second = transforms[0][:, own], transforms[1]
        self._symbol = symbols[0][own] * rates @ symbols[1].T

    def __call__(self, x: Array, transposed: bool = False) -> Array:
        total, rows = self._space.mesh.total, self._rows
        halfway = np.zeros((len(self._first), self._second.shape[1]))
        halfway[rows] = self._grid.project(x, transposed) @ self._second
        spectrum = self._symbol * (self._first.T @ total(halfway))
        return self._grid.test(total(self._first @ spectrum)[rows] @ self._second.T, transposed)

    def surrogates(self) -> list[Array]:
        """Diffusions with killing, whose inverses add up to about that of the jumps.

        A few terms do, as in Balakrishnan's integral for a fractional power.
        """
        jumps, widths = self._jumps, np.ptp(self._space.mesh.bounds, axis=1)
        lowest, highest = 2 / widths.min(), 1 / jumps.deviations[0]
        poles = np.geomspace(lowest, highest, tuning.RESOLVENTS)
        terms = np.column_stack([poles**2, np.ones(len(poles))])  # [term, killing or diffusion]
        if not jumps.diffusion:  # then the shortest waves are only killed
            terms[-1] = 1, 0
        waves = np.geomspace(lowest, tuning.SHORTEST_WAVE * highest, _FITTED_WAVES)
        parts = jumps.symbol(waves)[:, None] / (terms[:, 0] + np.outer(waves**2, terms[:, 1]))
        weights = nnls(parts, np.ones(len(waves)))[0]
        terms = terms[weights > 0] / weights[weights > 0, None]
        return [packed(spread * np.eye(2), np.zeros(2), rate)[None] for rate, spread in terms]

    def exterior_load(self, problem: Problem) -> Array:
        """The exterior's cells have any size, so each Gaussian is applied by itself."""
        grid, mesh = self._grid, self._space.mesh
        data = np.concatenate(mesh.comm.allgather(exterior_on(grid, problem)))
        deviations, rates, _ = self._jumps
        reach = max(np.ptp(axis.mesh) for axis in grid.axes)
        chosen = np.flatnonzero(deviations < tuning.BEYOND_THE_CELLS * reach)
        inside = [_inner_cells(*given) for given in zip(grid.axes, mesh.bounds, strict=True)]
        rows = [np.add.outer(grid.count * cells, np.arange(grid.count)).ravel() for cells in inside]
        landed = np.zeros((len(rows[0]), len(rows[1])))
        groups = np.array_split(chosen, math.ceil(len(chosen) / tuning.GAUSSIANS_AT_ONCE))
        for group in groups[mesh.comm.rank :: mesh.comm.size]:
            first, second = (
                _convolutions(axis, cells, order, deviations[group])
                for axis, cells, order in zip(grid.axes, inside, grid.orders, strict=True)
            )
            landed += np.tensordot(rates[group], first @ data @ second.mT, 1)
        image = np.zeros(data.shape)
        image[np.ix_(*rows)] = mesh.total(landed)
        return grid.test(image[self._rows])

    @cached_property
    def _rows(self) -> Array:
        count = self._grid.count
        return np.add.outer(count * self._grid.cells[0], np.arange(count)).ravel()


def _frequencies(width: float, highest: float) -> tuple[Array, Array]:
    """A rule for (1/π) ∫ dξ from 0: geometric at first, and then even."""
    step = tuning.FREQUENCY_STEP
    unit = 2 * math.pi / (tuning.PERIOD * width * step)
    marks = np.arange(math.log(tuning.LOWEST_FREQUENCY / (width * unit)), highest / unit + 1, step)
    weights = step * unit * expit(marks) / math.pi
    weights[0] /= -math.expm1(-step)
    return unit * np.logaddexp(0, marks), weights


def _inner_cells(axis: Space, ends: Array) -> Array:
    return np.flatnonzero((ends[0] <= axis.mesh[:-1]) & (axis.mesh[:-1] < ends[1]))


def _transform(axis: Space, ends: Array, frequencies: Array) -> Array:
    """[cell and degree, cosine or sine and frequency]: their integrals between the ``ends``."""
    cells, degrees = _inner_cells(axis, ends), np.arange(axis.degree + 1)[:, None]
    widths = axis.widths[cells]
    middles = axis.mesh[cells] + widths / 2 - ends.mean()
    # Most cells have one width, so they share their Bessel functions.
    _, firsts, kinds = np.unique(np.round(widths / widths.max(), 10), True, True)
    sizes = spherical_jn(degrees, widths[firsts, None, None] / 2 * frequencies)[kinds]
    sizes *= np.sqrt((2 * degrees + 1) * widths[:, None, None])
    waves = sizes * 1j**degrees * np.exp(1j * middles[:, None, None] * frequencies)
    transform = np.zeros((axis.cells, axis.degree + 1, 2 * len(frequencies)))
    transform[cells] = np.concatenate([waves.real, waves.imag], axis=-1)
    return transform.reshape(axis.size, -1)


def _convolutions(axis: Space, cells: Array, order: Array, deviations: Array) -> Array:
    """[Gaussian, row in the ``cells``, column], both in the grid's order."""
    from pide.solver.tensor.jump_matrix import jump_rows  # Numba is slow to start

    count = axis.degree + 1
    changes = jump_rows(axis, replace(_STILL, jumps=gaussians(deviations)), cells)
    rows = np.arange(count * len(cells))
    matrices = changes[:, rows.reshape(count, -1).T.ravel()[:, None], order]
    matrices[:, rows, count * cells[0] + rows] += 1
    return matrices
