"""The chance that a time has not yet come."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pide.plots.figure import finish, new_figure
from pide.solver import ExitTime


def plot_time(law: ExitTime, path: str | Path | None) -> Figure:
    figure = new_figure(7, 4.2)
    axes = figure.subplots()
    draw_survival(axes, law, 4 * law.mean, f"mean {law.mean:.5g}")
    axes.set(xlabel="t", ylabel="P(τ > t)")
    axes.legend(frameon=False)
    return finish(figure, path)


def draw_survival(axes: Axes, law: ExitTime, end: float, label: str) -> None:
    t = np.linspace(0, end, 600)
    axes.plot(t, law.sketch(t), label=label, drawstyle="steps-post" if law.step else "default")
    axes.set(xlim=(0, end), ylim=(0, 1.03))
