"""The log-likelihood ratio of a continuously observed sensor, as a Lévy process.

With θ = (b¹ − b⁰)/σ and g = log(dν¹/dν⁰), its generator under hypothesis i is

    Lᵢ f(u) = ½θ² f″ + [(i − ½)θ² − ∫(ν¹ − ν⁰)] f′ + ∫[f(u + g(x)) − f(u)] νⁱ(dx).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from pide.errors import InputError
from pide.levy import JumpLaw, LevyProcess, quadrature
from pide.levy.process import counted
from pide.numerics import Array
from pide.numerics.elementary import exp_remainder
from pide.numerics.panels import (
    NODES,
    RESOLUTION,
    WEIGHTS,
    Panels,
    density_is_resolved,
    resolve,
    roughness,
)
from pide.solver import JumpMeasures, Process

# Under hypothesis 0 the wrong exit is upward and its chance grows like e^u; under 1, like e^{−u}.
GROWTHS = np.array([1.0, -1.0])
SMALLEST_JUMP = 1e-10
# Below this index, solutions all but step at an end, as they do with finite variation. The jumps
# above SMALLEST_JUMP then add up to little, and need no compensation.
MILD_INDEX = 1.2


def no_ratio(cause: str) -> InputError:
    return InputError(f"the hypotheses have no likelihood ratio: {cause}")


def equal_hypotheses() -> InputError:
    return InputError("the two hypotheses are equal, so there is nothing to test")


@dataclass
class _Jumps:
    """The jumps that move the ratio, gathered from the atoms and both sides of 0."""

    sizes: Array = field(default_factory=lambda: np.empty((0, len(NODES))))
    densities: Array = field(default_factory=lambda: np.empty((0, len(NODES), 2)))
    atoms: list[tuple[float, float, float]] = field(default_factory=list)  # size and both masses
    drift_change: float = 0.0  # ∫ counted(x) (ν¹ − ν⁰)(dx)
    infinite_activity: bool = False
    infinite_variation: bool = False
    rough: bool = False  # with an index above MILD_INDEX


def continuous_ratio(h0: LevyProcess, h1: LevyProcess, shocks: bool) -> Process:
    """The ratio under both hypotheses, and with ``shocks`` its jump at a common shock."""
    if h0.sigma != h1.sigma:
        raise no_ratio("in continuous time sigma must be the same under both")
    meaning = h0.meaning if h1.jumps.finite_variation else h1.meaning
    found = _Jumps()
    if h0.jumps != h1.jumps:
        laws = h0.jumps, h1.jumps
        _add_atoms(found, laws, lambda x: counted(meaning, x))
        for sign in (1, -1):
            _add_side(found, laws, sign, lambda x: counted(meaning, x))
    drifts = h0.drift_as(meaning), h1.drift_as(meaning)
    change = drifts[1] - drifts[0] - found.drift_change
    # Most of an infinite variation lies below the panels, where it is known to fewer digits.
    slack = 1e-6 if found.infinite_variation and not h0.sigma else 1e-10
    if abs(change) <= slack * abs(found.drift_change) + 1e-15 * max(map(abs, drifts)):
        change = 0.0
    if change and not h0.sigma:
        raise no_ratio("with sigma = 0 the drift between jumps must be the same under both")
    theta = change and change / h0.sigma
    velocities = np.array([-0.5, 0.5]) * theta**2
    if not found.atoms and not len(found.sizes):
        if not theta:
            raise equal_hypotheses()
        return Process(theta, velocities, GROWTHS)

    atoms = np.reshape(found.atoms, (-1, 3))
    sizes = np.concatenate([found.sizes.ravel(), atoms[:, 0]])
    masses = np.concatenate([(WEIGHTS[:, None] * found.densities).reshape(-1, 2), atoms[:, 1:]]).T
    gains = _gain(sizes, masses)
    # Where the jumps are all tiny, their sum would cancel the drift to within rounding.
    weak = abs(gains.sum()) > 1e4 * (theta**2 + abs(sizes) @ abs(gains))
    if compensated := found.rough or (found.infinite_variation and weak):
        small, g = abs(sizes) < 1, np.clip(sizes, -1, 1)
        velocities[0] -= np.where(
            small, exp_remainder(g) * masses[0], gains - sizes * masses[0]
        ).sum()
        velocities[1] += np.where(
            small, exp_remainder(-g) * masses[1], sizes * masses[1] - gains
        ).sum()
    elif abs(gains.sum()) > 1e-9 * abs(gains).sum():
        velocities -= gains.sum()
    columns = np.eye(2)
    if shocks:
        rates = h0.jumps.total_rate, h1.jumps.total_rate
        columns = np.array([[1, 1 / rates[0], 0, 0], [0, 0, 1, 1 / rates[1]]])
    jumps = JumpMeasures.image(
        found.sizes, found.densities @ columns, atoms[:, 0], atoms[:, 1:] @ columns
    )
    return Process(theta, velocities, GROWTHS, jumps, bool(compensated), found.infinite_activity)


def _gain(sizes: Array, masses: Array) -> Array:
    """ν¹ − ν⁰, without cancellation where the two are close."""
    close = np.expm1(np.clip(sizes, -1, 1)) * masses[0]
    return np.where(abs(sizes) < 1, close, masses[1] - masses[0])


def _add_atoms(
    found: _Jumps, laws: tuple[JumpLaw, JumpLaw], part: Callable[[Array], Array]
) -> None:
    before, after = laws[0].atoms, laws[1].atoms
    for size in before.keys() ^ after.keys():
        raise no_ratio(f"jumps of exactly {size:g} happen under only one of them")
    for size, rate in before.items():
        if abs(jump := math.log(after[size] / rate)) > SMALLEST_JUMP:
            found.atoms.append((jump, rate, after[size]))
            found.drift_change += float(part(np.array(size))) * (after[size] - rate)


def _add_side(
    found: _Jumps, laws: tuple[JumpLaw, JumpLaw], sign: int, part: Callable[[Array], Array]
) -> None:
    """Add the jumps of this sign, on panels in t = log|x|."""

    def sample(t: Array) -> Array:
        """g, and both log masses."""
        masses = quadrature.log_masses(laws, sign, t)
        charged = masses > -np.inf
        sizes = np.subtract(
            masses[1], masses[0], out=np.zeros_like(masses[0]), where=charged.all(0)
        )
        sizes[charged[0] != charged[1]] = np.inf
        return np.vstack([sizes, masses]).clip(-1e300, None).astype(float)

    def require_shared_support(t: Array, values: Array) -> Array:
        """Only a density that has underflowed, where the other is negligible too, may be 0."""
        lonely = np.isinf(values[0])
        if (wrong := t[lonely & (values[1:].max(axis=0) > floor)]).size:
            size = sign * math.exp(wrong[np.argmin(abs(wrong - smallest))])
            raise no_ratio(f"jumps of size near {size:.3g} happen under only one of them")
        values[0, lonely] = 0
        return values

    t, smallest = quadrature.scan(laws, sign)
    values = sample(t)
    moves = abs(values[0]) > SMALLEST_JUMP
    mass, effect = values[1:].max(axis=0), np.log(np.clip(abs(values[0]), 1e-300, 1))
    if not (moves & (mass > -1e4)).any():
        return
    floor = (mass + 2 * effect)[moves & (t > smallest - 30)].max(
        initial=-700
    ) + quadrature.LOG_UNSEEN
    matters = moves & (mass + effect + np.maximum(t - smallest, 0) > floor)
    if not matters.any():
        return
    require_shared_support(t, values)

    def is_resolved(panels: Panels) -> Array:
        sizes, masses = panels.values[0], panels.values[1:]
        smooth = roughness(sizes) < RESOLUTION * abs(sizes).max(axis=-1) + 1e-13
        unseen = masses.max(axis=(0, 2)) + np.log(panels.upper - panels.lower) < floor
        return unseen | (smooth & density_is_resolved(masses, panels, floor - 30))

    edges = quadrature.edges_around(t, matters)
    if any(law.infinite_activity for law in laws):
        low = edges[0] + quadrature.STEP * np.arange(3)
        _add_smallest(found, sample(low), part(sign * np.exp(low[:2])))
    panels = resolve(lambda t: require_shared_support(t, sample(t)), edges, is_resolved)
    panels = panels[abs(panels.values[0]).max(axis=-1) > 1e-15]
    sizes, densities = panels.values[0], np.exp(panels.values[1:])
    gains = _gain(sizes, densities) * panels.weights
    found.drift_change += float((part(sign * np.exp(panels.points)) * gains).sum())
    densities = np.moveaxis(densities * (panels.upper - panels.lower)[:, None] / 2, 0, -1)
    found.sizes = np.concatenate([found.sizes, sizes])
    found.densities = np.concatenate([found.densities, densities])


def _add_smallest(found: _Jumps, values: Array, counted_parts: Array) -> None:
    """Stand one atom in for the infinitely many jumps below the panels."""
    if not 1e-15 < abs(values[0, 0]) < np.inf:
        return
    # Tempering bends the power law by a factor e^(b·x), which must not be extrapolated.
    bend = np.diff(values[1:], 2) / math.expm1(quadrature.STEP) ** 2
    bend = np.where(abs(bend) < 1e-2, bend, 0) * np.exp([0, quadrature.STEP])
    sizes, masses = values[0, :2], np.exp(values[1:, :2] - bend)
    hellinger = masses.max(axis=0) * np.expm1(-abs(sizes) / 2) ** 2
    if math.isinf(quadrature.remainder(*hellinger)):
        raise no_ratio("their infinitely many small jumps tell them apart at once")
    if abs(sizes[0]) > 0.01:  # finite activity on this side, so that nothing is left below
        return
    found.drift_change += quadrature.remainder(*counted_parts * _gain(sizes, masses))
    found.infinite_activity |= math.isinf(quadrature.remainder(*masses[0]))
    # Near index 1 the sizes' sum is too large, and too uncertain, for one atom to carry.
    order = 1 if math.isfinite(quadrature.remainder(*abs(sizes) ** 0.9 * masses[0])) else 2
    found.infinite_variation |= order == 2
    found.rough |= math.isinf(quadrature.remainder(*abs(sizes) ** MILD_INDEX * masses[0]))
    mass = quadrature.remainder(*abs(sizes) ** order * masses[0]) / abs(sizes[0]) ** order
    found.atoms.append((sizes[0], mass, mass * math.exp(sizes[0])))
