"""From one observation's ratio to the random walk that the solver and the design work on."""

from dataclasses import replace

import numpy as np

from pide.detection.step import Step
from pide.errors import InputError
from pide.numerics import Array
from pide.numerics.threads import one_thread
from pide.sequential.design.goal import Goal
from pide.sequential.design.start import by_wald
from pide.sequential.model import MAX_BOUND
from pide.sequential.ratio.surface import ROUGH_TOLERANCE, TOLERANCE
from pide.solver import Operator, Process, Steps, Surface, Tolerances, checked_tolerance

FAR = 2.5 * MAX_BOUND  # a step this long ends the test wherever it starts
EXACT = 1e-10
_GROWTHS = 2.0 ** np.append([-30, -10, -7], np.arange(-5, 2, 0.5))


def walk(step: Step) -> Operator:
    """Variant i is the ratio under the step's law i."""
    finite = step.finite
    if step.infinite[:, 2].max() > 1e-12:
        raise InputError("truth gives outcomes that neither hypothesis allows")
    if step.infinite.any():
        # The stand-ins for ±∞ lie on the lattice of the other steps, if those have one.
        sizes = finite.atom_sizes if len(finite.atom_sizes) else np.zeros(1)
        spacing = np.diff(sizes).min(initial=FAR)
        ends = sizes[[0, -1]] + spacing * np.ceil((FAR + abs(sizes).max()) / spacing) * np.array(
            [-1, 1]
        )
        below, above = step.infinite[:, :2].T
        finite = replace(
            finite,
            atom_sizes=np.concatenate([ends[:1], finite.atom_sizes, ends[1:]]),
            atom_masses=np.vstack([below, finite.atom_masses, above]),
        )
    sizes, masses = finite.nodes
    if (abs(sizes) @ masses).min() < 1e-12:
        raise InputError("the hypotheses are indistinguishable here, so the test would never stop")
    growths = [1.0, -1.0, *(_growth(sizes, law) for law in masses.T[2:])]
    process = Process(0.0, np.zeros(len(growths)), np.array(growths), finite)
    return Operator((process,), clock=Steps(1.0))


def _growth(sizes: Array, chances: Array) -> float:
    """About the θ ≠ 0 with E e^{θℓ} = 1, and no further from 0. It points to the rarer exit."""
    sizes = sizes.clip(-FAR, FAR)
    side = -1 if chances @ sizes > 0 else 1
    safe = np.expm1(np.outer(side * _GROWTHS, sizes)) @ chances <= 0
    return side * float(_GROWTHS[safe].max(initial=_GROWTHS[0]))


def surface_of(step: Step, interval: Array, tolerance: float | None) -> Surface:
    """The default tolerance is the one that suits the walk's steps on such an ``interval``."""
    surface = Surface(walk(step), Tolerances.all(TOLERANCE))
    if tolerance is not None:
        return surface.to(Tolerances.all(checked_tolerance(tolerance, "tensor")))
    if surface.is_on_lattice(0, interval):
        return surface.to(Tolerances.all(EXACT))
    if surface.is_stepwise(interval[None]):
        return surface.to(Tolerances.all(ROUGH_TOLERANCE))
    return surface


def designed(surface: Surface, alpha: float, beta: float) -> Array:
    """The interval of least average length whose errors meet the targets."""
    from pide.sequential.design.smooth import optimise
    from pide.sequential.design.stepwise import search

    goal = Goal(["the test"], np.array([alpha, beta]), sampled=True)
    start = by_wald(surface, goal)
    find = search if surface.is_stepwise(start) else optimise
    with one_thread():
        return find(surface, goal, start).bounds[0]
