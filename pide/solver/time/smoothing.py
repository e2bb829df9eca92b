"""A survival curve without the waves that its steps and kinks send out on a mesh.

Without diffusion those waves hardly fade, but they are short, and a local polynomial fit averages
them away. Each window is fitted twice, leaning to either side, so that a true step in it shows.
"""

from functools import cache

import numpy as np

from pide.numerics import Array
from pide.solver.linalg.decay import Curve

WIDTHS = np.array([0.07, 0.035, 0.0175])  # of a window's Gaussian weight, as shares of the time
DEGREE = 7
_OFFSETS = np.linspace(-6.5, 6.5, 131)  # in widths


def smoothed(curve: Curve, times: Array) -> tuple[Array, Array]:
    """The values and the slopes, each as [leaning, window, time]."""
    widths = np.outer(WIDTHS, times)
    points = times[:, None] + widths[..., None] * _OFFSETS
    samples = curve(points.ravel()).reshape(points.shape)
    values, slopes = np.einsum("lco,wto->clwt", _fits(), samples)
    return values, slopes / (widths + 1e-300)


@cache
def _fits() -> Array:
    """[leaning, value or slope, offset]: the weights of the samples."""
    powers = np.vander(_OFFSETS, DEGREE + 1, increasing=True)
    roots = [np.exp(-((_OFFSETS - centre) ** 2) / 4) for centre in (-0.3, 0.3)]
    return np.array([np.linalg.pinv(root[:, None] * powers)[:2] * root for root in roots])
