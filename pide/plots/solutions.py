"""The solution of a general problem, over its domain."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from pide.plots.figure import INK, LOWER, finish, new_figure
from pide.plots.stepped import mark_stopping, plot_stepped
from pide.solver import Solution


def plot_solution(solution: Solution, path: str | Path | None) -> Figure:
    problem = solution.problem
    if problem.is_stepped and problem.dimension == 1:
        return plot_stepped(solution, path)
    figure = new_figure(7, 5.5 if problem.dimension == 2 else 4.2)
    axes, lines = figure.subplots(), [np.linspace(a, b, 401) for a, b in solution.extent]
    if problem.dimension == 1:
        axes.plot(lines[0], solution(lines[0]), color=LOWER)
        starts = problem.starts[0], solution(*problem.starts)
        axes.set(xlabel="x", ylabel="u")
    else:
        points = np.array(np.meshgrid(*((line[1:] + line[:-1]) / 2 for line in lines)))
        inside = problem.domain.contains(points.reshape(2, -1)).reshape(points.shape[1:])
        values = np.full(inside.shape, np.nan)
        values[inside] = solution(*points[:, inside])
        figure.colorbar(axes.pcolormesh(*lines, values, rasterized=True), label="u")
        if np.nanmax(values) > np.nanmin(values):
            axes.contour(*points, values, levels=8, colors=INK, linewidths=0.4)
        if problem.obstacle is not None:
            mark_stopping(axes, points[0], points[1], solution.stops(*points))
        width, height = np.ptp(solution.extent, axis=1)
        axes.set(xlabel="x", ylabel="y", aspect="equal" if 0.25 < width / height < 4 else "auto")
        starts = problem.starts[0], problem.starts[1]
    axes.plot(*starts, "o", color="white", mec=INK)
    return finish(figure, path)
