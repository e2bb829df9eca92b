"""A rectangle whose false alarms keep their target on data like the calm period."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pide.errors import InputError
from pide.numerics import Array
from pide.sequential.calm.ladders import RUNGS, Ladder, restarted_tests
from pide.sequential.calm.steps import calm_steps, rows_for
from pide.sequential.design import Design
from pide.sequential.design.rectangle import goal_of
from pide.sequential.evaluate import Evaluation, evaluate
from pide.sequential.model import MAX_BOUND

MARGIN = 0.9  # as in `promise`
MOST_TRIALS = 12


def widened(found: Design, tolerance: Any, solver: Any, quantiles: Sequence[float]) -> Design:
    """Raise each upper bound until calm data pass it no more often than the model's do."""
    model, bounds = found.model, np.array(found.bounds)
    for k, error in enumerate(_model_errors(found)):
        if f"r{k + 1}" not in model.pin and error > 0:
            needed = float(_ladder(found, k, error).level(math.log(MARGIN * error)))
            bounds[k, 1] = max(bounds[k, 1], needed)
        if bounds[k, 1] > MAX_BOUND:
            raise InputError(
                f"{model.names[k]}: the calm period cannot tell h1 from h0 at these targets; "
                "give a longer calm period, a larger change or looser targets"
            )
    if np.array_equal(bounds, found.bounds):
        return found
    goal = goal_of(model)
    # Fewer alarms mean a few more misses, which the lower bounds make up for.
    for _ in range(MOST_TRIALS):
        wider = evaluate(model, bounds.tolist(), tolerance, solver=solver, quantiles=quantiles)
        if (excess := goal.excess(np.array(list(wider.error.values()))).max()) <= 0:
            break
        bounds[:, 0] -= goal.free[:, 0] * (1.2 * excess + 0.005)
    else:
        raise goal.unreachable()
    before = " and ".join(f"{upper:.3g}" for _, upper in found.bounds)
    note = (
        "The upper bounds allow for what the calm period leaves unknown. If the model were "
        f"exact, {before} would do, and the errors above would be the true ones."
    )
    time = goal.average(np.array(list(wider.mean_time.values())))
    own = {name: getattr(wider, name) for name in wider.__dataclass_fields__}
    return replace(found, **own, average_time=time, notes=[*found.notes, note])


def calm_error(found: Evaluation) -> float:
    """The share of tests that end in a false alarm, on data like the calm period."""
    bounds = np.array(found.bounds)
    errors = [
        math.exp(_ladder(found, k, error).log_rate(bounds[k, 1]))
        for k, error in enumerate(_model_errors(found))
    ]
    return 1 - math.prod(1 - error for error in errors)


def _model_errors(found: Evaluation) -> list[float]:
    """Each sensor's chance of deciding 1 in the calm world."""
    chances = found.confusion[found.model.worlds[0]]
    sensors = range(len(found.model.sensors))
    return [sum(own for word, own in chances.items() if word[k] == "1") for k in sensors]


def _ladder(found: Evaluation, k: int, error: float) -> Ladder:
    model, (lower, upper) = found.model, found.bounds[k]
    length = found.mean_time[model.worlds[0]] / (model.sampling_interval or 1)
    [steps] = calm_steps(model, k, rows_for(model, 4 * length / max(error, 1e-300)))
    least = min(max(lower, 0.3), upper)
    uppers: Array = least + np.append(0, np.geomspace(0.2, MAX_BOUND, 2 * RUNGS - 1))
    return Ladder.counted(uppers, *restarted_tests(steps, lower, uppers))
