"""Simulated errors and times, each with an interval of two standard errors."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from pide.plots.figure import LOWER, UPPER, as_text, finish, new_figure
from pide.sequential.monitoring.bootstrap import Bootstrap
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
    figure = _bars(bars, [LOWER], title)
    if max(map(len, worlds)) * len(worlds) > LEVEL_LETTERS:
        for axes in figure.axes[1:]:
            axes.set_xticks(range(len(worlds)), bars["delay"], rotation=40, ha="right")
    return finish(figure, path)


def _bars(
    bars: dict[str, dict[str, tuple[float, float]]], colours: list[str], title: str
) -> Figure:
    figure = new_figure(1 + 4 * len(bars), 4)
    for axes, (key, own) in zip(figure.subplots(1, len(bars)), bars.items(), strict=True):
        values, errors = np.transpose(list(own.values()))
        drawn = axes.bar(list(own), values, 0.6, yerr=2 * errors, color=colours, capsize=4)
        axes.bar_label(
            drawn,
            [f"{value:,.0f}" if 1e3 <= value < 1e7 else f"{value:.3g}" for value in values],
            padding=2,
            fontsize=9,
        )
        axes.margins(y=0.12)
        axes.set(ylabel=_TITLES.get(key, key.replace("_", " ")), ylim=(0, None))
    figure.suptitle(f"{title} (± two standard errors)")
    return figure
