"""The solution of a problem on a line with a horizon or an obstacle, and where to stop."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from pide.numerics import Array
from pide.plots.figure import INK, LOWER, UPPER, finish, new_figure
from pide.solver import Solution

_PLACES, _TIMES = 601, 121


def plot_stepped(solution: Solution, path: str | Path | None) -> Figure:
    """u at the solution's time and, if there is a horizon, over all times."""
    problem = solution.problem
    figure = new_figure(7 if problem.horizon is None else 10.5, 4.2)
    panels = figure.subplots(1, 1 if problem.horizon is None else 2, squeeze=False)[0]
    [(lower, upper)] = solution.extent
    x = np.linspace(lower, upper, _PLACES)
    _profile(panels[0], solution, x[problem.domain.at(solution.t).contains(x[None])])
    if problem.horizon is not None:
        _over_time(panels[1], solution, x, np.linspace(0, problem.horizon, _TIMES))
    return finish(figure, path)


def mark_stopping(axes: Axes, across: Array, up: Array, stops: Array) -> None:
    """Hatch the region of a picture in which it is best to stop."""
    if not stops.any():
        return
    shares = stops.astype(float)
    region = axes.contourf(across, up, shares, [0.5, 2], colors=[(1, 1, 1, 0.35)], hatches=["//"])
    region.set_edgecolor(UPPER)
    axes.legend(handles=[Patch(fc="white", ec=UPPER, hatch="//", label="stop")], loc="upper right")


def _profile(axes: Axes, solution: Solution, x: Array) -> None:
    problem, values = solution.problem, solution(x)
    axes.plot(x, values, color=LOWER, label="u")
    if problem.obstacle is not None:
        axes.plot(x, solution.reward(x), "--", color=INK, linewidth=1, label="obstacle")
        whole_height = axes.get_xaxis_transform()
        shade: dict[str, Any] = {"color": UPPER, "alpha": 0.15, "linewidth": 0, "label": "stop"}
        axes.fill_between(x, 0, 1, solution.stops(x), transform=whole_height, **shade)
        axes.legend(loc="best")
    axes.plot(problem.starts[0], solution(problem.starts[0]), "o", color="white", mec=INK)
    axes.set(xlabel="x", ylabel="u" if problem.horizon is None else f"u at t = {solution.t:g}")


def _over_time(axes: Axes, solution: Solution, x: Array, times: Array) -> None:
    domain = solution.problem.domain
    inside = np.array([domain.at(t).contains(x[None]) for t in times]).T
    inside &= np.logical_and.accumulate(inside.sum(axis=0) > 1)  # until the ends meet
    places, moments = (own[inside] for own in np.meshgrid(x, times, indexing="ij"))
    values = np.full(inside.shape, np.nan)
    values[inside] = solution(places, t=moments)
    picture = axes.pcolormesh(times, x, values, shading="gouraud", rasterized=True)
    axes.figure.colorbar(picture, label="u")
    if solution.problem.obstacle is not None:
        stops = np.zeros(inside.shape, bool)
        stops[inside] = solution.stops(places, t=moments)
        mark_stopping(axes, times[:-1], x, stops[:, :-1])
    if domain.moves:
        lasting = times[inside.any(axis=0)]
        axes.plot(lasting, [domain.at(t).bounds[0] for t in lasting], color=INK, linewidth=2.5)
    axes.set(xlabel="t", ylabel="x", ylim=x[[0, -1]])
