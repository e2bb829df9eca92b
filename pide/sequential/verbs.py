"""The verbs that need no data. Each hands the model to its rule."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pide.sequential.model import Bounds, Model, Thresholds, require_model
from pide.sequential.rule_table import rule_of
from pide.sequential.rules.rule import Rule
from pide.solver import Solver


def evaluate(
    model: Model,
    bounds: Bounds | None = None,
    tolerance: float | None = None,
    *,
    thresholds: Thresholds | None = None,
    solver: Solver = "tensor",
    quantiles: Sequence[float] = (),
) -> Any:
    """The figures of the model's rule, to a relative ``tolerance``; a test's are an `Evaluation`.

    A chart's are a `ChartEvaluation`.
    ``bounds`` or ``thresholds`` take the place of the model's. ``solver`` is "tensor", or "mesh"
    to split the work among MPI ranks. ``quantiles`` lists the levels at which to report the
    decision time's quantiles.
    """
    return _rule(model, bounds=bounds, thresholds=thresholds).evaluate(tolerance, solver, quantiles)


def design(
    model: Model,
    tolerance: float | None = None,
    *,
    solver: Solver = "tensor",
    quantiles: Sequence[float] = (),
) -> Any:
    """The fastest rule that meets the model's ``targets`` and ``pin``, or its ``false_alarm_time``.

    The options are those of `evaluate`. A rectangle's result is a `Design`, and a chart's a
    `ChartEvaluation`.
    """
    rule = _rule(model)
    return rule.design(tolerance, solver, quantiles)


def simulate(
    model: Model,
    bounds: Bounds | None = None,
    *,
    thresholds: Thresholds | None = None,
    paths: int | None = None,
    seed: int = 0,
) -> Any:
    """The figures of `evaluate` by Monte Carlo; a test's are a `Simulation`.

    A model with no ``bounds`` or ``thresholds`` is designed first. Each world gets this many
    ``paths``: by default 100,000, or fewer for a chart whose runs are long. A ``seed`` gives one
    result on any number of cores.
    """
    rule = _rule(model, bounds=bounds, thresholds=thresholds)
    rule.require_usable("simulate")
    return rule.simulate(paths, seed)


def _rule(model: Model, **keys: Any) -> Rule:
    require_model(model)
    given = {key: value for key, value in keys.items() if value is not None}
    return rule_of(replace(model, **given) if given else model)
