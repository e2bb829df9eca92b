"""How far a process with constant coefficients goes."""

import numpy as np

from pide.numerics import Array
from pide.solver.problem.process import Process

LENGTHS = 2.0 ** np.arange(-50, 50, 0.5)
_NEGLIGIBLE = 1e-13  # of the rate at which the process crosses its own length
_RARELY = 1e-5  # Chernoff's bound is loose, and a path that reaches a cut costs little


def motion(process: Process, lengths: Array) -> tuple[Array, Array]:
    """The velocity and the variance per unit of time, as seen on these scales."""
    velocity = np.full(len(lengths), process.drifts[0])
    variance = np.full(len(lengths), process.volatility**2)
    if process.jumps is None:
        return velocity, variance
    sizes, masses = process.jumps.nodes[0], process.jumps.nodes[1][:, 0]
    is_short = abs(sizes) < lengths[:, None]
    counted = is_short * 1.0 - (process.compensated & (abs(sizes) < process.truncation))
    variance += np.minimum(abs(sizes), lengths[:, None]) ** 2 @ masses
    return velocity + counted * sizes @ masses, variance


def cumulants(process: Process, tilts: Array) -> Array:
    """ψ(θ), with E e^{θX(t)} = e^{ψ(θ)t}."""
    found = process.drifts[0] * tilts + (process.volatility * tilts) ** 2 / 2
    if process.jumps is None:
        return found
    sizes, masses = process.jumps.nodes[0], process.jumps.nodes[1][:, 0]
    exponents = np.outer(tilts, sizes)
    counted = process.compensated & (abs(sizes) < process.truncation)
    with np.errstate(over="ignore"):
        return found + (np.expm1(exponents.clip(None, 700)) - counted * exponents) @ masses


def rarely_passed(process: Process, sign: int, time: float, growth: float) -> float:
    """A distance that few paths pass in this time, even if weighted by e^{growth·distance}."""
    excess = 1 / LENGTHS
    with np.errstate(over="ignore"):
        exponents = time * cumulants(process, sign * (growth + excess)).clip(0)
        return float(((exponents - np.log(_RARELY)) / excess).min())


def farthest_bump(process: Process, sign: int, length: float) -> float:
    """A distance beyond which jumps this way have no atom, and only get rarer by the octave."""
    if process.jumps is None:
        return 0.0
    edges = length * 2.0 ** np.arange(-1, 40)
    least = _NEGLIGIBLE * motion(process, np.array([length]))[1][0] / length**2
    sizes, masses = process.jumps.rule(sign * edges)
    rates = np.histogram(sign * sizes, edges, weights=masses[:, 0])[0]
    atoms = np.histogram(sign * process.jumps.atom_sizes, edges)[0]
    is_bump = ((np.diff(rates) > 0) | (atoms[1:] > 0)) & (rates[1:] > least)
    return float(edges[2:][is_bump].max(initial=0))
