"""One test after another: each sensor's data, shaded by what it decided."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from pide.plots.figure import INK, LOWER, NEITHER, UPPER, as_text, finish, new_figure
from pide.plots.series import MAX_POINTS, thinned, time_axis
from pide.sequential.run import History

MAX_PATH_TESTS = 60  # more ratios' paths than this are a blur
_SHADES = {
    "calm": (LOWER, 0.13, "decided 0 (calm)"),
    "turbulent": (UPPER, 0.35, "decided 1 (turbulent)"),
    "neither": (NEITHER, 0.35, "fits neither hypothesis"),
}


def plot_history(result: History, path: str | Path | None) -> Figure:
    count, seen, tests = len(result.sensors), result.observations, result.decisions
    heights = [2, 1] if len(tests) <= MAX_PATH_TESTS else [2]
    figure = new_figure(11, 1 + 1.3 * count * sum(heights))
    panels = figure.subplots(count * len(heights), sharex=True, height_ratios=heights * count)
    panels, times = np.reshape(panels, (count, -1)), seen.times
    labels = result.sensor_labels
    rows = np.linspace(0, len(labels) - 1, min(len(labels), MAX_POINTS)).astype(int)
    labels = labels.iloc[rows].to_numpy()
    shades = {name: own for name, own in _SHADES.items() if name != "neither" or name in labels}
    for k, (data, *rest) in enumerate(panels):
        data.plot(*thinned(times, seen.levels[k]), color=INK, lw=0.8)
        data.set_ylabel(as_text(result.sensors[k].name))
        for name, (colour, alpha, _) in shades.items():
            # A row's increment covers the time since the row before it.
            shaded = labels[:, k] == name
            style = {"color": colour, "alpha": alpha, "lw": 0, "rasterized": True}
            place = data.get_xaxis_transform()
            data.fill_between(times[rows], 0, shaded, step="pre", transform=place, **style)
        for ratio in rest:
            (lower, upper), values = result.rule.bounds[k], result.paths[k]
            margin = 0.5 * (upper - lower) or 1.0
            shown = values.clip(lower - margin, upper + margin)
            ratio.plot(*thinned(times, shown), color=INK, lw=0.7, drawstyle="steps-post")
            if result.bounds:
                ratio.axhline(upper, color=UPPER, ls="--", lw=1)
                ratio.axhline(lower, color=LOWER, ls="--", lw=1)
            ratio.set_ylabel("log ratio")
        data.margins(x=0.005)
    time_axis(panels[-1, -1], times, 20)
    patches = [Patch(color=c, alpha=alpha, lw=0, label=text) for c, alpha, text in shades.values()]
    figure.legend(handles=patches, loc="outside lower center", ncols=3, frameon=False)
    alarms = len(tests) - result.counts[tests.worlds[0]]
    figure.suptitle(f"{len(tests):,} tests, of which {alarms:,} found a sensor turbulent")
    return finish(figure, path)
