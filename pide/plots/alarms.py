"""Charts on data: each sensor's values above its statistics, with the episodes shaded."""

from collections import Counter
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from pide.numerics import Array
from pide.plots.figure import INK, NEITHER, UPPER, as_text, finish, new_figure
from pide.plots.series import thinned, time_axis
from pide.sequential.alarms.run import ChartRun

MOST_SENSORS = 4
MOST_MARKS = 2000
TOP = 1.3  # of the threshold: a higher statistic is drawn at this
_SHADE: dict[str, Any] = {"color": UPPER, "alpha": 0.18, "lw": 0}
_ALARM: dict[str, Any] = {"color": UPPER, "marker": "v", "ms": 5, "ls": ""}
_MISFIT: dict[str, Any] = {"color": NEITHER, "marker": "o", "ms": 3, "ls": ""}
_COLOURS = [colormaps["tab10"](i) for i in (0, 2, 1, 9, 5, 8, 6, 7)]  # none is an alarm's red


def plot_alarms(result: ChartRun, path: str | Path | None) -> Figure:
    model, sensors = result.model, _busiest(result)
    charts = [c for c, chart in enumerate(model.charts) if chart.sensor in sensors]
    statistics, strays, _ = result.traced(charts, sensors)
    figure = new_figure(11, 1.2 + 3 * len(sensors))
    panels = figure.subplots(2 * len(sensors), sharex=True, height_ratios=[2, 1] * len(sensors))
    data, below = (dict(zip(sensors, panels[first::2], strict=True)) for first in (0, 1))
    for k, own in zip(sensors, strays, strict=True):
        _draw_data(data[k], result, k, own)
        below[k].axhline(1, color=UPPER, ls="--", lw=1)
        below[k].set(ylabel="share of\nthreshold", ylim=(0, TOP + 0.05), yticks=[0, 0.5, 1])
    changes = dict.fromkeys(model.charts[c].change for c in charts)
    colours = {name: _COLOURS[i % len(_COLOURS)] for i, name in enumerate(changes)}
    for c, own in zip(charts, statistics, strict=True):
        chart, shares = model.charts[c], (own / model.chart_thresholds[c]).clip(0, TOP)
        _draw_line(below[chart.sensor], result, shares, colours[chart.change])
    time_axis(panels[-1], result.times, 16)

    keys = [Patch(label="episode", **_SHADE), Line2D([], [], label="alarm", **_ALARM)]
    if strays.any():
        keys.append(Line2D([], [], label="fits neither hypothesis", **_MISFIT))
    if len(colours) > 1:
        keys += [Line2D([], [], color=own, label=as_text(name)) for name, own in colours.items()]
    figure.legend(handles=keys, loc="outside lower center", ncols=min(len(keys), 8), frameon=False)
    title = f"{result.rule.title}: {result.headline()}"
    if len(sensors) < len(model.sensors):
        title += f"\nThe {len(sensors)} of {len(model.sensors):,} sensors with the most alarms"
    figure.suptitle(as_text(title))
    return finish(figure, path)


def _busiest(result: ChartRun) -> list[int]:
    names, alarms = result.model.names, Counter(alarm.sensor for alarm in result.alarms)
    misfits = {own.sensor: own.rows for own in result.misfits}
    order = sorted(range(len(names)), key=lambda k: (-alarms[names[k]], -misfits.get(names[k], 0)))
    return sorted(order[:MOST_SENSORS])


def _draw_data(axes: Axes, result: ChartRun, sensor: int, strays: Array) -> None:
    name, times, levels = result.model.names[sensor], result.times, result.levels[sensor]
    _draw_line(axes, result, levels, INK)
    axes.set_ylabel(as_text(name))
    axes.margins(x=0.005, y=0.12)
    place = axes.get_xaxis_transform()
    is_own = [alarm.sensor == name or name in alarm.others for alarm in result.alarms]
    numbers = sorted({alarm.episode for alarm in compress(result.alarms, is_own)})
    for first, last in result.episode_rows[np.array(numbers[-MOST_MARKS:], int) - 1]:
        # A row's increment covers the time since the row before it.
        axes.axvspan(times[max(first - 1, 0)], times[last], **_SHADE)
    rows = _some(result.alarm_rows[np.array(is_own, bool)])
    axes.plot(times[rows], np.full(len(rows), 0.96), transform=place, **_ALARM)
    rows = _some(np.flatnonzero(strays))
    axes.plot(times[rows], levels[rows], **_MISFIT)


def _draw_line(axes: Axes, result: ChartRun, values: Array, colour: object) -> None:
    rows = np.flatnonzero(~np.isnan(values))
    axes.plot(*thinned(result.times[rows], values[rows]), color=colour, lw=0.7)


def _some(rows: Array) -> Array:
    """Of many rows, the first in each short stretch, which look the same."""
    if len(rows) <= MOST_MARKS:
        return rows
    return rows[np.unique(rows * MOST_MARKS // rows[-1], return_index=True)[1]]
