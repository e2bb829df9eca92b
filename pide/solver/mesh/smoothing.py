"""Isotropic jumps with their shortest ones replaced, so that a uniform grid can follow the rest.

The replacement keeps their variance. It changes the solution in a layer along the boundary, which
from afar looks like a shift of the boundary by

    (1/π) ∫ log(new symbol / true symbol) / ξ² dξ

(Siegmund, "Corrected diffusion approximations in certain random walk problems", 1979). One more
parameter makes that shift 0. The error is then of second order in the narrowest deviation that is
kept, and the mesh need not follow the solution's singularity below that scale.
"""

import math
from typing import NamedTuple

import numpy as np
from mpi4py import MPI
from scipy.optimize import brentq

from pide.numerics import Array
from pide.solver.mesh import tuning
from pide.solver.mesh.cells import areas
from pide.solver.mesh.domain import Mesh
from pide.solver.problem.isotropic import STEP, Isotropic

_SUMMED = 100  # Gaussians below the narrowest, before the rest is a geometric series
_LENDER = 2  # the Gaussian that gives variance to the narrowest, where none becomes diffusion
_WIDEST = 1e4  # in units of the narrowest, as are the frequencies
_MOST_DECAY = 1e3  # past this, the jumps are a diffusion for all that the share can tell
_LEAST_CHANGE = -1 + 1e-15  # rounding can take it to −1, on waves too short to count
_LOG_FREQUENCIES = np.arange(-4, 20, 0.2)


class Smoothed(NamedTuple):
    """Gaussian jumps with these deviations on each axis and these rates, and diffusion·Δ."""

    deviations: Array
    rates: Array
    diffusion: float

    def symbol(self, frequencies: Array) -> Array:
        """The rates at which such waves die."""
        losses = -np.expm1(-(np.outer(frequencies, self.deviations) ** 2) / 2)
        return losses @ self.rates + self.diffusion * frequencies**2


def narrowest(mesh: Mesh, degree: int) -> float:
    """The least deviation that is kept. It falls with the degree, so the estimate sees it."""
    thickness = max(_thickest(mesh) / _width(mesh), tuning.THINNEST_FOLLOWED)
    return tuning.SMOOTHED_SHARE * _width(mesh) * thickness**tuning.SMOOTHED_POWER / degree**2


def thick_cells(mesh: Mesh) -> Array:
    """The owned cells that must be split for `narrowest` to fall, if it can."""
    limit = max(tuning.THICK_SHARE * _thickest(mesh), tuning.THINNEST_FOLLOWED * _width(mesh))
    return mesh.boundary[_thicknesses(mesh) > limit, 0]


def smoothed(kernel: Isotropic, least: float, widest: float, diffusion: float) -> Smoothed:
    """The ``kernel`` with no Gaussian narrower than the ``least`` deviation.

    The rest of the operator has about this ``diffusion``, which bears on the boundary's shift.
    """
    standard = Isotropic(kernel.index, min(kernel.decay * least, _MOST_DECAY))
    diffusion *= (least / kernel.scale) ** kernel.index / least**2
    if kernel.decay * least > _MOST_DECAY:  # in proportion to the jumps' variance
        diffusion *= (kernel.decay * least / _MOST_DECAY) ** (2 - kernel.index)
    return _replaced(kernel, least, widest, _unshifting_share(standard, diffusion))


def _replaced(kernel: Isotropic, least: float, widest: float, share: float) -> Smoothed:
    """The narrowest Gaussian takes on the lost variance, but for a ``share`` of it.

    If that is positive it becomes diffusion. If negative, a wider Gaussian gives it up.
    """
    deviations, rates = kernel.mixture(least, max(widest, least * math.exp(STEP * _LENDER)))
    shorter = least * np.exp(-STEP / 2 * np.arange(1, _SUMMED))
    variances = kernel.rates(shorter) * shorter**2
    variances[-1] /= -math.expm1(-STEP * (1 - kernel.index / 2))
    lost = variances.sum()
    rates[0] += (1 - share) * lost / least**2
    rates[_LENDER] += min(share, 0) * lost / deviations[_LENDER] ** 2
    return Smoothed(deviations, rates, max(share, 0) * lost / 2)


def _unshifting_share(kernel: Isotropic, diffusion: float) -> float:
    """In units of the least deviation."""
    frequencies = np.exp(_LOG_FREQUENCIES)
    exact = _replaced(kernel, math.exp(-STEP / 2 * _SUMMED), _WIDEST, 1.0).symbol(frequencies)

    def shift(share: float) -> float:
        change = _replaced(kernel, 1.0, _WIDEST, share).symbol(frequencies) - exact
        relative = np.maximum(change / (exact + diffusion * frequencies**2), _LEAST_CHANGE)
        return float((np.log1p(relative) / frequencies).sum())

    # At a low index, a diffusion's own layer is too thin for the cells, so none is brought in.
    lost = _replaced(kernel, 1.0, _WIDEST, 1.0).diffusion
    diffuses = kernel.index > tuning.DIFFUSING_INDEX or diffusion > tuning.NOTABLE_DIFFUSION * lost
    return brentq(shift, 0, 1 if diffuses else -tuning.MOST_LENT)


def _thicknesses(mesh: Mesh) -> Array:
    """Of the cell at each side on the boundary, across that side."""
    cells, sides = mesh.boundary.T
    corners = mesh.corners[cells]
    ends = np.take_along_axis(corners, mesh.sides[sides, :, None], axis=1)
    lengths = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
    return (2 if corners.shape[1] == 3 else 1) * areas(corners) / lengths


def _thickest(mesh: Mesh) -> float:
    return mesh.comm.allreduce(_thicknesses(mesh).max(initial=0), MPI.MAX)


def _width(mesh: Mesh) -> float:
    return math.sqrt(np.ptp(mesh.bounds, axis=1).prod())
