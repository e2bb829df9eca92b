"""Survival curves on an interval or a rectangle, at rising levels of resolution."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import log_ndtr, ndtr

from pide.numerics import Array
from pide.solver.linalg.decay import Curve, Decay, krylov_size, reduced
from pide.solver.problem.clock import CONTINUOUS
from pide.solver.problem.operator import Operator
from pide.solver.tensor import tuning
from pide.solver.tensor.product import Product
from pide.solver.tensor.scaled_grid import ScaledGrid
from pide.solver.tensor.tuning import DEGREE_GAP, MAX_DEGREE

_SHARPNESS = 4  # without diffusion a curve has kinks and steps, which take shorter and more waves
_NEVER = 40  # a chance of e^−this is as good as 0


def at_level(grid: ScaledGrid, level: int) -> ScaledGrid | None:
    """Two degrees less, the grid itself, two more, and then halvings; or None if too large."""
    for _ in range(level - 2):
        grid = _finer(grid)
    grid = grid.at_degree(min(grid.degree + DEGREE_GAP * min(level - 1, 1), MAX_DEGREE))
    most = tuning.MAX_SURVIVAL_ON_LINE
    if len(grid.bounds) == 2:
        most = tuning.MAX_SURVIVAL_IN_PLANE[all(grid.continuous)]
    return grid if level < 3 or math.prod(grid.grid.sizes) <= most else None


def _finer(grid: ScaledGrid) -> ScaledGrid:
    """Without diffusion a front crosses the whole interval, and only the widest cells blur it."""
    if len(grid.bounds) == 2 or grid.continuous[0] or grid.standard.clock is not CONTINUOUS:
        return grid.halved()
    [mesh] = grid.meshes
    widths = np.diff(mesh)
    return grid.with_nodes([(mesh[:-1] + widths / 2)[widths > widths.max() / 4]])


def graded_to(grid: ScaledGrid, start: Array) -> ScaledGrid:
    """From a start close to an end, the early exits happen on the scale of that distance."""
    nodes = []
    for (lower, upper), [x], mesh in zip(grid.bounds, start, grid.meshes, strict=True):
        end, first = (lower, mesh[1]) if x - lower < upper - x else (upper, mesh[-2])
        offsets = (x - end) * 3.0 ** np.arange(-1, 12)
        nodes.append(end + offsets[(offsets != 0) & (abs(offsets) < abs(first - end) / 2)])
    return grid.with_nodes(nodes)


def on_grid(operator: Operator, grid: ScaledGrid, start: Array, rate: float, level: int) -> Curve:
    """The curve of the discrete problem."""
    clock = operator.clock
    sharpness = _SHARPNESS if clock is CONTINUOUS and not any(grid.continuous) else 1
    rate *= sharpness
    product = Product.killed(operator, grid.axes(operator), lambda x: np.full(x.shape[1:], rate))
    if len(product.axes) == 2:
        return reduced(product, rate, start, sharpness * krylov_size(level), clock)
    [axis] = product.axes
    resolvent = -rate * np.linalg.inv(product.matrix) / (1 + clock.interval * rate)
    first = axis.orthonormaliser.T @ product.weigh(product.ones())
    readout = axis.rows(start[0])[0, : axis.size] @ axis.orthonormaliser
    return Decay.of(resolvent, rate, first, readout, clock)


def curve(operator: Operator, grid: ScaledGrid, start: Array, rate: float, level: int) -> Curve:
    """The same, but for the path with no jump, where that leaves an interval at almost one time."""
    discrete = on_grid(operator, grid, start, rate, level)
    process = operator.axes[0]
    drift, volatility = process.drifts[0], abs(process.volatility)
    if len(operator.axes) == 2 or operator.varying or grid.continuous[0]:
        return discrete
    if process.infinite_activity or not drift:
        return discrete
    below, above = abs(grid.bounds[0] - start[0])
    behind, ahead = (below, above) if drift > 0 else (above, below)
    if behind < _NEVER * process.layer or process.rates[0, 0] * ahead > _NEVER * abs(drift):
        return discrete
    plain = replace(operator, axes=(replace(process, jumps=None),))
    blurred = on_grid(plain, grid, start, rate, level)

    def corrected(t: Array) -> Array:
        exact = _first_passage(t, abs(drift), volatility, ahead)
        return discrete(t) + np.exp(-process.rates[0, 0] * t) * (exact - blurred(t))

    return corrected


def _first_passage(t: Array, speed: float, volatility: float, distance: float) -> Array:
    """The chance that a Brownian motion has not yet gone this far along its drift."""
    if speed * distance >= 1e14 * volatility**2:
        return 1.0 * (speed * t < distance)
    spread = volatility * np.sqrt(t) + 1e-100 * volatility
    returned = 2 * speed * distance / volatility**2 + log_ndtr(-(distance + speed * t) / spread)
    return ndtr((distance - speed * t) / spread) - np.exp(returned)
