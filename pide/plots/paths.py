"""A run: each sensor's data above its ratio's path."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from pide.numerics import Array
from pide.plots.figure import INK, LOWER, UPPER, as_text, finish, new_figure
from pide.plots.series import thinned, time_axis
from pide.sequential.run import Run


def plot_run(result: Run, path: str | Path | None) -> Figure:
    count, seen = len(result.sensors), result.observations
    figure = new_figure(2 + 4.5 * count, 6)
    panels = figure.subplots(2, count, sharex=True, squeeze=False)
    used = max(sensor.steps for sensor in result.sensors)
    times = seen.times[:used]
    for k, sensor in enumerate(result.sensors):
        above, below = panels[:, k]
        marker = "." * (used < 100)
        above.plot(*thinned(times, seen.levels[k, :used]), color=INK, lw=1, marker=marker, ms=3)
        verdict = (
            "undecided" if sensor.decision is None else f"decides {sensor.decision} at {sensor.at}"
        )
        above.set(title=f"{as_text(sensor.name)}: {verdict}", ylabel="data")
        below.step(*thinned(times, sensor.path), where="post", color=INK, lw=1.2)
        for colour, decision in ((UPPER, 1), (LOWER, 0)):
            style = {"color": colour, "ls": "--", "lw": 1}
            if result.bounds:
                bound = result.bounds[k][decision]
                below.axhline(bound, label=f"decide {decision}: {bound:.4g}", **style)
            elif count == 1:
                below.plot(
                    times, _moving_bound(result, decision), label=f"decide {decision}", **style
                )
            if sensor.decision == decision:
                below.plot(times[sensor.steps - 1], sensor.llr, "o", color=colour)
                above.axvline(times[sensor.steps - 1], color=colour, lw=0.8)
        below.axhline(0, color="0.8", lw=0.6, zorder=0)
        below.set_ylabel("log-likelihood ratio")
        if result.bounds or count == 1:
            below.legend(
                loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, fontsize=9
            )
        time_axis(below, times, 7)
    figure.suptitle(
        f"Decision {result.decision} at {result.at}" if result.decision else "Undecided"
    )
    return finish(figure, path)


def _moving_bound(result: Run, decision: int) -> Array:
    """One sensor's lower or upper bound at each row, under the joint rule."""
    looks, spans, used = (
        result.rule.evaluation.looks,
        result.observations.spans,
        result.sensors[0].steps,
    )
    elapsed = (np.ones(used) if spans is None else spans[:used]).cumsum() * result.runner.interval
    bounds = [look.upper if decision else look.lower for look in looks]
    return np.interp(elapsed, [look.time for look in looks], bounds)
