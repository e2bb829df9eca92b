"""`evaluate` and `design` for charts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pide.errors import InputError
from pide.numerics import Array
from pide.sequential.model import Model
from pide.sequential.run_lengths.kinds import Kinds
from pide.sequential.run_lengths.result import ChartEvaluation
from pide.sequential.run_lengths.thresholds import balanced, first_guess, meeting
from pide.sequential.stopping import Recursion
from pide.solver import Lengths, Solver, checked_solver, checked_tolerance

SHAPE_TOLERANCE = 1e-4  # for the differences between thresholds that a simulation then moves
LEAST_SHARE = 1e-6  # of the weight, in the first guess


def checked_options(
    tolerance: float | None, solver: Solver, quantiles: Sequence[float]
) -> float | None:
    if checked_solver(solver) != "tensor":
        raise InputError("the mesh solver cannot take charts; the tensor solver can")
    if len(quantiles):
        raise InputError("quantiles are of a test's decision time, and a chart has none")
    return None if tolerance is None else checked_tolerance(tolerance, solver)


def evaluate_charts(
    model: Model, recursion: Recursion, summed: bool, tolerance: float | None
) -> ChartEvaluation:
    lengths = _solved(model, summed, tolerance)
    if lengths is None:
        from pide.sequential.run_lengths.simulated import simulated

        lengths = _checked(simulated(model, recursion), tolerance)
    return _result(model, lengths)


def calm_run_length(model: Model, recursion: Recursion, summed: bool) -> float:
    """The same mean time between false alarms, without simulating any delay."""
    lengths = _solved(model, summed, None)
    if lengths is not None:
        return lengths.calm
    from pide.sequential.run_lengths.simulated import simulated_calm

    return simulated_calm(model, recursion)


def design_charts(
    model: Model, recursion: Recursion, summed: bool, tolerance: float | None
) -> ChartEvaluation:
    time, weights = model.false_alarm_time, _weights(model)
    assert time is not None
    by_chart = np.zeros(len(model.charts))
    for world, weight in zip(model.changed_worlds.values(), weights, strict=True):
        by_chart[list(world)] += weight
    kinds = Kinds(model, summed, by_chart.tolist(), tolerance)

    speeds = np.array([own.axes[0].mean_velocities[1] for own in kinds.operators])
    shares = by_chart.clip(LEAST_SHARE) / speeds[kinds.places]
    shares = shares[kinds.firsts] / shares.sum()
    thresholds = first_guess(speeds, shares, time, model.sampling_interval or 0.0, summed)
    surface = kinds.surface()
    if surface and not surface.covers(thresholds):
        surface = None
    if len(thresholds) > 1:
        by_world = np.bincount(kinds.worlds[1], weights)
        thresholds = balanced(surface or kinds.apart(SHAPE_TOLERANCE), thresholds, by_world, time)
    if surface:
        thresholds, lengths = meeting(surface, thresholds, time)
        if surface.covers(thresholds):
            return _result(_with(model, thresholds[kinds.places]), _by_world(kinds, lengths))
    from pide.sequential.run_lengths.simulated import simulated_meeting

    thresholds, lengths = simulated_meeting(model, recursion, thresholds[kinds.places], time)
    return _result(_with(model, thresholds), _checked(lengths, tolerance))


def _solved(model: Model, summed: bool, tolerance: float | None) -> Lengths | None:
    kinds = Kinds(model, summed, model.chart_thresholds.tolist(), tolerance)
    surface, thresholds = kinds.surface(), model.chart_thresholds[kinds.firsts]
    if surface is None or not surface.covers(thresholds):
        return None
    return _by_world(kinds, surface.at(thresholds))


def _with(model: Model, thresholds: Array) -> Model:
    return replace(model, thresholds=model.by_sensor(thresholds))


def _weights(model: Model) -> Array:
    """By world, with the sum 1. One in which two sensors change counts only if it is named."""
    worlds = model.changed_worlds
    weights = np.array([model.weights.get(name, len(own) == 1) for name, own in worlds.items()])
    if not weights.any():
        weights[-1] = 1
    return weights / weights.sum()


def _by_world(kinds: Kinds, lengths: Lengths) -> Lengths:
    places = kinds.worlds[1]
    return replace(lengths, delays=lengths.delays[places], steady=lengths.steady[places])


def _checked(lengths: Lengths, tolerance: float | None) -> Lengths:
    if tolerance is not None and lengths.accuracy > tolerance:
        raise InputError(
            f"these charts depend on each other, so they are simulated, to {lengths.accuracy:.1g}; "
            f"leave out the tolerance of {tolerance:g}, or use simulate with more paths"
        )
    return lengths


def _result(model: Model, lengths: Lengths) -> ChartEvaluation:
    worlds = model.changed_worlds
    return ChartEvaluation(
        thresholds=model.by_sensor(model.chart_thresholds),
        mean_time_between_false_alarms=lengths.calm,
        delay=dict(zip(worlds, lengths.delays.tolist(), strict=True)),
        steady_delay=dict(zip(worlds, lengths.steady.tolist(), strict=True)),
        accuracy=lengths.accuracy,
        method=lengths.method,
        model=model,
    )
