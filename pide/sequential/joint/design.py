"""A model's joint rule, beside its best rectangle."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pide.errors import InputError
from pide.numerics import Array
from pide.numerics.threads import one_thread
from pide.sequential.design import Design
from pide.sequential.design.rectangle import goal_of
from pide.sequential.evaluate import Evaluation, evaluate
from pide.sequential.joint.odds import hidden_of
from pide.sequential.joint.prices import smallest_chance
from pide.sequential.joint.region import JointRegion
from pide.sequential.joint.result import JointDesign, looks_of
from pide.sequential.joint.search import Best, best_rule
from pide.sequential.model import MIN_TARGET, Model
from pide.solver import Solver, checked_solver, checked_tolerance

CORRELATION_GAIN = 0.85  # the time is about the rectangle's times 1 − this·ρ², as a first guess
WIDE_GAP = 2e-3
_SAME_TIME = 1e-12


def joint_design(
    model: Model,
    rectangle: Design,
    tolerance: float | None,
    solver: Solver,
    quantiles: Sequence[float],
) -> JointDesign:
    if checked_solver(solver) == "mesh":
        raise InputError('the mesh solver does not take rule = "joint"')
    if tolerance is not None:
        checked_tolerance(tolerance, solver)
    levels = np.ravel(quantiles).astype(float)
    if not ((levels > 0) & (levels < 1)).all():
        raise InputError("a quantile's level must lie strictly between 0 and 1")
    targets = model.world_targets
    if model.has_calm and (calm := model.worlds[0]) in targets:
        # At this error under the model, the rectangle keeps its target on the calm period's data.
        targets[calm] = max(rectangle.error[calm], MIN_TARGET)
    goal = goal_of(replace(model, targets=targets))
    with one_thread():
        hidden, coordinates = hidden_of(model, smallest_chance(goal))
        guess = rectangle.average_time * (1 - CORRELATION_GAIN * model.correlation**2)
        best = best_rule(hidden, goal, guess, model.max_time, tolerance)

    is_slower = len(model.sensors) == 1 or best.trial.time >= rectangle.average_time
    if model.max_time is None and is_slower:
        keys = "error", "mean_time", "confusion", "accuracy", "average_time", "bounds"
        figures = {key: getattr(rectangle, key) for key in keys}
        timed: Evaluation = rectangle
        if model.deadline or len(levels):
            plain = replace(rectangle.model, deadline=model.deadline)
            timed = evaluate(plain, rectangle.bounds, quantiles=quantiles)
        figures |= {"undecided": timed.undecided, "quantiles": timed.quantiles}
        name = "Wald's test" if len(model.sensors) == 1 else "the rectangle"
        figures |= {"looks": None, "region": None, "notes": [f"The best rule found is {name}."]}
    else:
        figures = _figures(model, best, levels)
        bits = np.array([list(map(int, world)) for world in model.worlds])[goal.constrained]
        unit = float(model.sampling_interval or 1)
        figures["region"] = JointRegion(best.trial.stopped.policy, coordinates, bits, unit)
        if len(model.sensors) == 1:
            [process] = hidden.operator.axes
            figures["looks"] = looks_of(best.trial, None if process.jumps else process.volatility)
    least = min(best.least_time, figures["average_time"])
    if figures["average_time"] > least * (1 + WIDE_GAP) and not best.is_smooth:
        figures["notes"].append(
            "The errors move in steps, so only a rule that tosses a coin could reach the bound."
        )
    if targets != model.world_targets:
        figures["notes"].append(
            "The calm world's error is held to the rectangle's, which allows for what the calm "
            "period leaves unknown. The bound is for that error."
        )
    return JointDesign(
        **figures,
        targets=model.world_targets,
        least_time=least,
        rectangle_time=rectangle.average_time,
        rectangle_bounds=rectangle.bounds,
        fixed_time=best.fixed_time,
        model=model,
    )


def _figures(model: Model, best: Best, levels: Array) -> dict[str, Any]:
    def by_world(values: Any) -> dict[str, Any]:
        return dict(zip(model.worlds, np.asarray(values).tolist(), strict=True))

    trial, times = best.trial, best.looks.times
    ended = trial.stopped.ended.sum(axis=2)
    undecided = quantiles = None
    if model.deadline:
        late = times > model.deadline * (1 + _SAME_TIME)
        undecided = by_world(ended[:, late].sum(axis=1).clip(0, 1))
    if len(levels):
        before = (ended[:, None, :-1].cumsum(axis=2) < levels[:, None]).sum(axis=2)
        names = list(map(str, levels.tolist()))
        quantiles = by_world([dict(zip(names, own, strict=True)) for own in times[before].tolist()])
    notes = []
    if not best.looks.are_all:
        notes.append(f"The rule looks {len(times):,} times, at first every {times[0]:.4g}.")
    if model.max_time is None:
        notes.append(f"It decides by {times[-1]:.6g}, since waiting longer gains next to nothing.")
    return {
        "error": by_world(trial.errors),
        "mean_time": by_world(trial.stopped.mean_times),
        "confusion": by_world([by_world(row) for row in trial.confusion]),
        "accuracy": best.accuracy,
        "average_time": trial.time,
        "bounds": None,
        "looks": None,
        "undecided": undecided,
        "quantiles": quantiles,
        "notes": notes,
    }
