"""The rectangle of least mean time whose errors meet their targets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pide.errors import InputError
from pide.numerics import Array
from pide.numerics.threads import one_thread
from pide.results import table
from pide.sequential.design.goal import OUTWARD, Goal, NoOptimum
from pide.sequential.design.start import first_bounds
from pide.sequential.evaluate import Evaluation, evaluated
from pide.sequential.model import BOUND_NAMES, MAX_BOUND, MIN_BOUND, Model, require_model
from pide.sequential.ratio.surface import surface_of
from pide.solver import SolvedExits, Solver, Surface

SMOOTH = 2e-4  # about the share of the time that is lost by taking rippled errors as smooth
ROUGH_ERRORS = 1e-2  # the tolerance for the errors of Wald's thresholds, in a sampled model
BINDING, BINDING_IN_STEPS = 1e-4, 1e-2  # an error this close to its target, relatively, binds


@dataclass(frozen=True, repr=False)
class Design(Evaluation):
    """The best rectangle, evaluated.

    ``average_time`` is the weighted mean of the worlds' mean times, and ``wald_time`` the same
    for Wald's thresholds with each target split evenly. No test in which each sensor decides
    from its own data can beat ``information_time``. ``binding`` lists the worlds whose targets
    hold the design back. ``notes`` say what is unusual about it.
    """

    targets: dict[str, float]
    average_time: float
    wald_time: float
    information_time: float
    binding: list[str]
    notes: list[str]

    def __repr__(self) -> str:
        rows = [
            [
                w,
                error,
                self.targets.get(w, "none"),
                "yes" if w in self.binding else "no",
                self.mean_time[w],
            ]
            for w, error in self.error.items()
        ]
        change = self.wald_time / self.average_time - 1
        summary = [
            f"Average time: {self.average_time:.6g}",
            f"Wald's evenly split thresholds: {self.wald_time:.6g} ({change:+.1%})",
            self._accuracy_line(),
            *self.notes,
        ]
        worlds = table(["world", "error", "target", "binds", "mean time"], rows)
        return "\n\n".join([self._bounds_table(), worlds, self._details(), "\n".join(summary)])


def design(
    model: Model,
    tolerance: float | None = None,
    *,
    solver: Solver = "tensor",
    quantiles: Sequence[float] = (),
) -> Design:
    """Minimise the weighted mean time, subject to the model's ``targets`` and ``pin``.

    The options are those of `evaluate`.
    """
    require_model(model)
    goal = goal_of(model)
    surface = surface_of(model, tolerance, solver)
    with one_thread():
        best, stepwise = _best(surface, goal)
    notes = _notes(goal, best.bounds, stepwise)
    by_wald = _by_wald(surface, goal)
    if goal.excess(by_wald.either).max() > BINDING + by_wald.chance_accuracy:
        notes.append("Wald's thresholds would miss a target.")
    excess = goal.excess(best.either)
    binds = excess > -BINDING - 3 * surface.tolerance
    if stepwise:
        binds = excess > excess.max() - BINDING_IN_STEPS
    return Design(
        **evaluated(model, surface, best, quantiles),
        targets=model.world_targets,
        average_time=goal.average(best.last),
        wald_time=goal.average(by_wald.last),
        information_time=goal.information_time(surface.information),
        binding=np.array(model.worlds)[goal.constrained][binds].tolist(),
        notes=notes,
    )


def goal_of(model: Model) -> Goal:
    if not model.world_targets:
        raise InputError("design needs targets, for example targets = 0.05")
    pins = [model.pin.get(name, np.nan) for name in BOUND_NAMES[: 2 * len(model.sensors)]]
    return Goal(
        model.names,
        targets=np.array([model.world_targets.get(world, 1.0) for world in model.worlds]),
        sampled=model.sampling_interval is not None,
        weights=np.array([model.weights.get(world, 1.0) for world in model.worlds], float),
        pins=np.reshape(pins, (-1, 2)).astype(float),
        exact=model.exact,
    )


def _best(surface: Surface, goal: Goal) -> tuple[SolvedExits, bool]:
    """The best rectangle's exits, and whether its errors move in steps."""
    # Imported here, as only a design should pay for SciPy's optimisers.
    from pide.sequential.design.smooth import optimise
    from pide.sequential.design.stepwise import search

    start = first_bounds(surface, goal)
    if not _moves_in_steps(surface, goal, start):
        try:
            return optimise(surface, goal, start), False
        except NoOptimum:  # steps that nearly cluster make cliffs, which gradients do not see
            if not goal.sampled:
                raise
    return search(surface, goal, start), True


def _moves_in_steps(surface: Surface, goal: Goal, bounds: Array) -> bool:
    if not surface.is_stepwise(bounds):
        return False
    if not goal.sampled:
        return True
    ripples = surface.shares * surface.ripples(bounds)
    return bool((ripples > SMOOTH * (1 + bounds @ OUTWARD)).any())


def _by_wald(surface: Surface, goal: Goal) -> SolvedExits:
    """Only the time of Wald's thresholds is reported, and a walk's errors can cost far more."""
    if goal.sampled:
        surface = surface.to(
            replace(surface.tolerances, chance=max(surface.tolerance, ROUGH_ERRORS))
        )
    return surface.at(goal.wald_bounds())


def _notes(goal: Goal, bounds: Array, stepwise: bool) -> list[str]:
    notes = []
    for name, bound, free in zip(BOUND_NAMES, bounds.ravel(), goal.free.ravel(), strict=False):
        if free and not goal.sampled and abs(bound) <= MIN_BOUND:
            notes.append(
                f"{name} is kept {MIN_BOUND:g} from 0: nothing is gained by moving it out."
            )
        if free and abs(bound) >= MAX_BOUND:
            notes.append(f"{name} is at the limit of ±{MAX_BOUND:g}.")
    for name, (lower, upper) in zip(goal.names, bounds, strict=True):
        if lower == upper:
            notes.append(f"One observation is enough for {name}.")
    if stepwise:
        notes.append(
            "The errors move in steps with the bounds, so they may stop short of their targets."
        )
    return notes
