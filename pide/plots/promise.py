"""The delay that each change can expect, at the false-alarm time that was promised."""

from pathlib import Path

from matplotlib.figure import Figure

from pide.plots.figure import INK, UPPER, as_text, finish, new_figure
from pide.sequential.calm.promise import Promise

MOST_WORLDS = 30


def plot_promise(result: Promise, path: str | Path | None) -> Figure:
    worlds = sorted(result.delay, key=result.delay.__getitem__)[-MOST_WORLDS:]
    figure = new_figure(8, 1.6 + 0.3 * len(worlds))
    axes, names = figure.subplots(), list(map(as_text, worlds))
    axes.barh(names, [result.delay[w] for w in worlds], color=UPPER, alpha=0.5, label="at worst")
    steady = [result.steady_delay[world] for world in worlds]
    axes.plot(steady, names, "|", color=INK, ms=12, label="after a long calm")
    spacing = result.mean_time_between_false_alarms
    axes.set(xlabel="mean delay", title=f"With a false alarm every {spacing:,.0f} on average")
    axes.legend(frameon=False, loc="lower right")
    return finish(figure, path)
