"""Errors and times as bars. Simulated ones have an interval of two standard errors."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from pide.plots.figure import LOWER, UPPER, as_text, finish, new_figure
from pide.sequential.monitoring.bootstrap import Bootstrap
from pide.sequential.run_lengths.result import ChartEvaluation
from pide.sequential.simulation.chart_simulation import SPACING, ChartSimulation
from pide.sequential.simulation.simulate import Simulation

_TITLES = {"undecided": "undecided at the deadline"}
MOST_BARS = 10
LEVEL_LETTERS = 30  # that fit side by side under a panel


def plot_simulation(result: Simulation, path: str | Path | None) -> Figure:
    errors = result.standard_error
    bars = {
        key: {f"world {w}": (value, errors[key][w]) for w, value in getattr(result, key).items()}
        for key in errors
    }
    return finish(_bars(bars, [LOWER], f"{result.paths:,} simulated tests a world"), path)


def plot_bootstrap(result: Bootstrap, path: str | Path | None) -> Figure:
    [calm] = result.error
    bars = {
        key: {
            "the model": (result.under_model[key], 0.0),
            "these data": (getattr(result, key)[calm], result.data_error[key][calm]),
        }
        for key in result.data_error
    }
    title = f"World {calm}, from {result.rows:,} increments"
    return finish(_bars(bars, [LOWER, UPPER], title), path)


def plot_run_lengths(result: ChartSimulation, path: str | Path | None) -> Figure:
    errors, worlds = result.standard_error, list(result.delay)[:MOST_BARS]
    bars = {SPACING: {"calm": (result.mean_time_between_false_alarms, errors[SPACING])}}
    for key in ("delay", "steady_delay"):
        bars[key] = {as_text(w): (getattr(result, key)[w], errors[key][w]) for w in worlds}
    title = f"{result.paths:,} simulated calm runs, and {result.delay_paths:,} for each delay"
    if len(worlds) < len(result.delay):
        title += f"; the first {len(worlds)} of {len(result.delay):,} worlds"
    return finish(_bars(bars, [LOWER], title), path)


def plot_chart_evaluation(result: ChartEvaluation, path: str | Path | None) -> Figure:
    model, worlds = result.model, list(result.delay)[:MOST_BARS]
    charts = model.names if len(model.names) == len(model.charts) else result.delay
    thresholds = zip(list(charts)[:MOST_BARS], model.chart_thresholds, strict=False)
    bars = {"threshold": {as_text(name): (threshold, 0.0) for name, threshold in thresholds}}
    for key in ("delay", "steady_delay"):
        bars[key] = {as_text(world): (getattr(result, key)[world], 0.0) for world in worlds}
    title = f"Mean time between false alarms: {result.mean_time_between_false_alarms:.4g}"
    if len(worlds) < len(result.delay):
        title += f"; the first {len(worlds)} of {len(result.delay):,} charts"
    return finish(_bars(bars, [LOWER], title), path)


def _bars(
    bars: dict[str, dict[str, tuple[float, float]]], colours: list[str], title: str
) -> Figure:
    figure = new_figure(1 + 4 * len(bars), 4)
    has_errors = any(error for own in bars.values() for _, error in own.values())
    for axes, (key, own) in zip(figure.subplots(1, len(bars)), bars.items(), strict=True):
        values, errors = np.transpose(list(own.values()))
        intervals = 2 * errors if has_errors else None
        drawn = axes.bar(list(own), values, 0.6, yerr=intervals, color=colours, capsize=4)
        if max(map(len, own)) * len(own) > LEVEL_LETTERS:
            axes.set_xticks(range(len(own)), own, rotation=40, ha="right")
        axes.bar_label(
            drawn,
            [f"{value:,.0f}" if 1e3 <= value < 1e7 else f"{value:.3g}" for value in values],
            padding=2,
            fontsize=9,
        )
        axes.margins(y=0.12)
        axes.set(ylabel=_TITLES.get(key, key.replace("_", " ")), ylim=(0, None))
    figure.suptitle(f"{title} (± two standard errors)" if has_errors else title)
    return figure
