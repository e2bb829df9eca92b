"""The operator that acts on a solution once an exponential is divided out of it."""

from dataclasses import replace

import numpy as np
from numpy.polynomial import legendre
from scipy.optimize import brentq

from pide.numerics import Array
from pide.numerics.elementary import exp_remainder
from pide.numerics.panels import NODES, TO_LEGENDRE, WEIGHTS
from pide.solver.problem.measure import JumpMeasures
from pide.solver.problem.operator import Operator
from pide.solver.problem.process import Process

_ROOM = 1.0  # by which a shortened jump still clears the interval


def tilted(operator: Operator, tilts: Array) -> tuple[Operator, float]:
    """L′ and q with e^{−tilts·x} L e^{tilts·x} = L′ − q, for one variant in continuous time.

    This is the Esscher transform: each measure of jumps y is multiplied by e^{tilt·y}.
    """
    if len(operator.axes) == 1:
        process, growth = _tilted_alone(operator.axes[0], tilts[0])
        return replace(operator, axes=(process,)), max(-growth, 0.0)
    gains = list(map(_shock_gains, operator.axes, tilts))
    growth = operator.covariance * tilts.prod() + operator.coupling.shock_rates @ (
        gains[0] * gains[1]
    )
    axes = []
    for k, given in enumerate(operator.axes):
        process, own_growth = _tilted_alone(given, tilts[k])
        growth += own_growth
        # A shock's share of this axis's jumps grows with the other axis's factor.
        mix = np.eye(1 + len(operator.coupling.shock_rates))
        mix[1:, 0] = operator.coupling.shock_rates * gains[1 - k]
        jumps = process.jumps and process.jumps.mixed(mix.__rmatmul__)
        drifts = process.drifts + operator.covariance * tilts[1 - k]
        axes.append(replace(process, drifts=drifts, jumps=jumps))
    return replace(operator, axes=tuple(axes)), max(-float(growth), 0.0)


def shortened(operator: Operator, bounds: Array, tilts: Array) -> Operator:
    """With the jumps that a tilt would magnify cut back to just over their interval's width.

    That changes nothing if the data are constant beyond each end. The masses of far tails are
    mere rounding, which e^{tilt·y} would otherwise blow up.
    """
    axes = []
    for process, ends, tilt in zip(operator.axes, bounds, tilts, strict=True):
        if process.jumps is not None:
            longest = np.copysign(np.ptp(ends) + _ROOM, tilt)
            jumps, lost_drift = _cut_back(process.jumps, longest)
            drifts = process.drifts - lost_drift if process.compensated else process.drifts
            process = replace(process, jumps=jumps, drifts=drifts)
        axes.append(process)
    return replace(operator, axes=tuple(axes))


def _tilted_alone(process: Process, tilt: float) -> tuple[Process, float]:
    """The tilted process, and its exponent at the tilt."""
    variance, jumps = process.volatility**2, process.jumps
    drifts = process.drifts + variance * tilt
    growth = tilt * (process.drifts[0] + variance * tilt / 2)
    if jumps is not None:
        sizes, masses = jumps.nodes[0], jumps.nodes[1][:, 0]
        if process.compensated:
            growth += exp_remainder(tilt * sizes) @ masses
            drifts = drifts + (sizes * np.expm1(tilt * sizes)) @ masses
        else:
            growth += np.expm1(tilt * sizes) @ masses
        jumps = replace(
            jumps,
            densities=np.exp(tilt * jumps.sizes)[..., None] * jumps.densities,
            atom_masses=np.exp(tilt * jumps.atom_sizes)[:, None] * jumps.atom_masses,
        )
    return replace(process, drifts=drifts, jumps=jumps), float(growth)


def _shock_gains(process: Process, tilt: float) -> Array:
    """[shock]: what the tilt adds to each shock's mass."""
    if process.jumps is None:
        return np.empty(0)
    sizes, masses = process.jumps.nodes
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
