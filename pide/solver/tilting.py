"""The operator that acts on a solution once an exponential is divided out of it."""

from dataclasses import replace

import numpy as np
from numpy.polynomial import legendre
from scipy.optimize import brentq

from pide.numerics import Array
from pide.numerics.elementary import exp_remainder
from pide.numerics.panels import NODES, TO_LEGENDRE, WEIGHTS
from pide.solver.measure import JumpMeasures
from pide.solver.problem import Coordinate, ExitProblem

_ROOM = 1.0  # by which a shortened jump still clears the interval


def tilted(problem: ExitProblem, tilts: Array) -> tuple[ExitProblem, float]:
    """L′ and q with e^{−tilts·x} L e^{tilts·x} = L′ − q, for one variant and no ``step``.

    This is the Esscher transform: each measure of jumps y is multiplied by e^{tilt·y}.
    """
    if len(problem.coordinates) == 1:
        coordinate, growth = _tilted_alone(problem.coordinates[0], tilts[0])
        return replace(problem, coordinates=(coordinate,)), max(-growth, 0.0)
    gains = list(map(_shock_gains, problem.coordinates, tilts))
    growth = problem.covariance * tilts.prod() + problem.shock_rates @ (gains[0] * gains[1])
    coordinates = []
    for k, given in enumerate(problem.coordinates):
        coordinate, own_growth = _tilted_alone(given, tilts[k])
        growth += own_growth
        # A shock's share of this axis's jumps grows with the other axis's factor.
        mix = np.eye(1 + len(problem.shock_rates))
        mix[1:, 0] = problem.shock_rates * gains[1 - k]
        jumps = coordinate.jumps and coordinate.jumps.mixed(lambda masses, mix=mix: masses @ mix)
        drifts = coordinate.drifts + problem.covariance * tilts[1 - k]
        coordinates.append(replace(coordinate, drifts=drifts, jumps=jumps))
    return replace(problem, coordinates=tuple(coordinates)), max(-float(growth), 0.0)


def shortened(problem: ExitProblem, tilts: Array) -> ExitProblem:
    """With the jumps that a tilt would magnify cut back to just over their interval's width.

    That changes nothing if the data are constant beyond each end. The masses of far tails are
    mere rounding, which e^{tilt·y} would otherwise blow up.
    """
    coordinates = []
    for coordinate, bounds, tilt in zip(problem.coordinates, problem.bounds, tilts, strict=True):
        if coordinate.jumps is not None:
            longest = np.copysign(np.ptp(bounds) + _ROOM, tilt)
            jumps, lost_drift = _cut_back(coordinate.jumps, longest)
            drifts = coordinate.drifts - lost_drift if coordinate.compensated else coordinate.drifts
            coordinate = replace(coordinate, jumps=jumps, drifts=drifts)
        coordinates.append(coordinate)
    return replace(problem, coordinates=tuple(coordinates))


def _tilted_alone(coordinate: Coordinate, tilt: float) -> tuple[Coordinate, float]:
    """The tilted coordinate, and its exponent at the tilt."""
    variance, jumps = coordinate.volatility**2, coordinate.jumps
    drifts = coordinate.drifts + variance * tilt
    growth = tilt * (coordinate.drifts[0] + variance * tilt / 2)
    if jumps is not None:
        sizes, masses = jumps.nodes[0], jumps.nodes[1][:, 0]
        if coordinate.compensated:
            growth += exp_remainder(tilt * sizes) @ masses
            drifts = drifts + (sizes * np.expm1(tilt * sizes)) @ masses
        else:
            growth += np.expm1(tilt * sizes) @ masses
        jumps = replace(
            jumps,
            densities=np.exp(tilt * jumps.sizes)[..., None] * jumps.densities,
            atom_masses=np.exp(tilt * jumps.atom_sizes)[:, None] * jumps.atom_masses,
        )
    return replace(coordinate, drifts=drifts, jumps=jumps), float(growth)


def _shock_gains(coordinate: Coordinate, tilt: float) -> Array:
    """[shock]: what the tilt adds to each shock's mass."""
    if coordinate.jumps is None:
        return np.empty(0)
    sizes, masses = coordinate.jumps.nodes
    return np.expm1(tilt * sizes) @ masses[:, 1:]


def _cut_back(jumps: JumpMeasures, longest: float) -> tuple[JumpMeasures, float]:
    """The measures with all beyond ``longest`` moved to it, and the mean that the first loses."""
    beyond, atoms_beyond = jumps.sizes / longest > 1, jumps.atom_sizes / longest > 1
    cut = beyond.any(axis=1)
    if not cut.any() and not atoms_beyond.any():
        return jumps, 0.0
    sizes, densities = [jumps.sizes[~cut]], [jumps.densities[~cut]]
    moved = jumps.atom_masses[atoms_beyond].sum(axis=0)
    for size, density in zip(jumps.sizes[cut], jumps.densities[cut], strict=True):
        first, last = _marks_within(size @ TO_LEGENDRE, longest)
        moved += _on_marks(density, -1, first)[1] + _on_marks(density, last, 1)[1]
        if first < last:
            sizes.append(_on_marks(size, first, last)[0][None] / ((last - first) / 2))
            densities.append(_on_marks(density, first, last)[0][None])
    shorter = JumpMeasures(
        np.concatenate(sizes),
        np.ascontiguousarray(np.concatenate(densities)),
        np.append(jumps.atom_sizes[~atoms_beyond], longest),
        np.vstack([jumps.atom_masses[~atoms_beyond], moved]),
    )
    before, after = (m.nodes[0] @ m.nodes[1][:, 0] for m in (jumps, shorter))
    return shorter, float(before - after)


def _marks_within(series: Array, longest: float) -> tuple[float, float]:
    """The stretch of (−1, 1) on which a panel's monotone size is not beyond ``longest``."""

    def excess(mark: float) -> float:
        return float(legendre.legval(mark, series)) / longest - 1

    if excess(-1) * excess(1) >= 0:
        return -1.0, -1.0
    root = brentq(excess, -1, 1)
    return (-1.0, root) if excess(1) > 0 else (root, 1.0)


def _on_marks(density: Array, first: float, last: float) -> tuple[Array, Array]:
    """A panel's density[node, ...] on a stretch of its marks, as a new panel; and its mass."""
    half = (last - first) / 2
    marks = first + half * (1 + NODES)
    part = half * legendre.legvander(marks, len(NODES) - 1) @ TO_LEGENDRE.T @ density
    return part, WEIGHTS @ part
