"""Survival curves on an interval or a rectangle, at rising levels of resolution."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import log_ndtr, ndtr

from pide.numerics import Array
from pide.solver.box.grid import Grid
from pide.solver.box.operator import BoxOperator
from pide.solver.element import MAX_DEGREE
from pide.solver.problem import ExitProblem
from pide.solver.survival.decay import Curve, Decay, krylov_size, reduced

MAX_ON_LINE = 1200  # unknowns
MAX_IN_PLANE = {True: 200_000, False: 30_000}  # by whether both axes diffuse


def at_level(grid: Grid, level: int) -> Grid | None:
    """Two degrees less, the grid itself, two more, and then halvings; or None if too large."""
    for _ in range(level - 2):
        grid = _finer(grid)
    grid = grid.at_degree(min(grid.pattern.degree + 2 * min(level - 1, 1), MAX_DEGREE))
    unknowns = math.prod((len(mesh) - 1) * (grid.pattern.degree + 1) for mesh in grid.meshes)
    most = MAX_ON_LINE if len(grid.bounds) == 1 else MAX_IN_PLANE[all(grid.continuous)]
    return grid if level < 3 or unknowns <= most else None


def _finer(grid: Grid) -> Grid:
    """Without diffusion a front crosses the whole interval, and only the widest cells blur it."""
    if len(grid.bounds) == 2 or grid.continuous[0] or grid.standard.step:
        return grid.halved()
    [mesh] = grid.meshes
    widths = np.diff(mesh)
    return grid.with_nodes([(mesh[:-1] + widths / 2)[widths > widths.max() / 4]])


def graded_to(grid: Grid, start: Array) -> Grid:
    """From a start close to an end, the early exits happen on the scale of that distance."""
    nodes = []
    for (lower, upper), [x], mesh in zip(grid.bounds, start, grid.meshes, strict=True):
        end, first = (lower, mesh[1]) if x - lower < upper - x else (upper, mesh[-2])
        offsets = (x - end) * 3.0 ** np.arange(-1, 12)
        nodes.append(end + offsets[(offsets != 0) & (abs(offsets) < abs(first - end) / 2)])
    return grid.with_nodes(nodes)


def on_grid(operator: ExitProblem, grid: Grid, start: Array, rate: float, level: int) -> Curve:
    """The curve of the discrete problem."""
    # Without diffusion the curve has kinks and steps, which take shorter and more waves.
    sharpness = 1 if any(grid.continuous) or operator.step else 4
    rate *= sharpness
    box = BoxOperator(operator, grid, lambda points: np.full(points.shape[1:], rate))
    if len(box.lines) == 2:
        return reduced(box, rate, start, sharpness * krylov_size(level), operator.step)
    [line] = box.lines
    resolvent = -rate * np.linalg.inv(box.matrix) / (1 + operator.step * rate)
    first = line.orthonormaliser.T @ box.weigh(box.ones())
    readout = line.rows(start[0])[0, : line.size] @ line.orthonormaliser
    return Decay(resolvent, rate, first, readout, operator.step)


def curve(operator: ExitProblem, grid: Grid, start: Array, rate: float, level: int) -> Curve:
    """The same, but for the path with no jump, where that leaves an interval at almost one time."""
    discrete, [coordinate, *others] = (
        on_grid(operator, grid, start, rate, level),
        operator.coordinates,
    )
    drift, volatility = coordinate.drifts[0], abs(coordinate.volatility)
    behind, ahead = abs(operator.bounds[0] - start[0])[:: 1 if drift > 0 else -1]
    if (
        others
        or operator.varying
        or coordinate.infinite_activity
        or not drift
        or grid.continuous[0]
    ):
        return discrete
    if behind < 40 * coordinate.layer or coordinate.rates[0, 0] * ahead > 40 * abs(drift):
        return discrete
    plain = replace(operator, coordinates=(replace(coordinate, jumps=None),))
    blurred = on_grid(plain, grid, start, rate, level)

    def corrected(t: Array) -> Array:
        exact = _first_passage(t, abs(drift), volatility, ahead)
        return discrete(t) + np.exp(-coordinate.rates[0, 0] * t) * (exact - blurred(t))

    return corrected


def _first_passage(t: Array, speed: float, volatility: float, distance: float) -> Array:
    """The chance that a Brownian motion has not yet gone this far along its drift."""
    if speed * distance >= 1e14 * volatility**2:
        return 1.0 * (speed * t < distance)
    spread = volatility * np.sqrt(t) + 1e-100 * volatility
    returned = 2 * speed * distance / volatility**2 + log_ndtr(-(distance + speed * t) / spread)
    return ndtr((distance - speed * t) / spread) - np.exp(returned)
