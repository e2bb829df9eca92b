"""Where the joint rule stops, with the best rectangle over it."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle

from pide.numerics import Array
from pide.plots.figure import INK, LOWER, UPPER, as_text, finish, new_figure
from pide.sequential.joint.region import worlds_decided
from pide.sequential.joint.result import JointDesign, Look
from pide.sequential.stopping import UNDECIDED

PIXELS = 400
SHOWN_TIMES = 0.25, 0.5, 1.0, 1.5, 2.5  # in average times; the last look is shown too
MARKED_LOOKS = 30
_COLOURS = {"go on": "white", "00": "#9cc3e0", "01": "#f3d58c", "10": "#a9d6b0", "11": "#e8a39b"}
_RECTANGLE: dict[str, Any] = {"color": INK, "ls": "--", "lw": 1.1}


def plot_regions(design: JointDesign, path: str | Path | None) -> Figure:
    return finish(_of_pair(design) if len(design.error) > 2 else _of_one(design), path)


def draw_looks(axes: Axes, looks: list[Look]) -> None:
    """One ratio's bounds against time."""
    times, marker = [look.time for look in looks], "o" * (len(looks) <= MARKED_LOOKS)
    for key, colour, decision in (("upper", UPPER, 1), ("lower", LOWER, 0)):
        bounds = [getattr(look, key) for look in looks]
        axes.plot(times, bounds, color=colour, marker=marker, ms=4, label=f"decide {decision}")
    axes.axhline(0, color="0.8", lw=0.6, zorder=0)
    axes.set(xlim=(0, None), ylabel="log-likelihood ratio")


def _of_one(design: JointDesign) -> Figure:
    figure = new_figure(7.5, 4.6)
    axes, [(lower, upper)] = figure.subplots(), design.rectangle_bounds
    if design.looks:
        draw_looks(axes, design.looks)
    else:
        axes.set(xlim=(0, 3 * design.average_time), ylabel="log-likelihood ratio")
    axes.axhline(lower, label="Wald's test, with no deadline", **_RECTANGLE)
    axes.axhline(upper, **_RECTANGLE)
    axes.set(xlabel="time", title=_title(design))
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def _of_pair(design: JointDesign) -> Figure:
    bounds, region = np.array(design.rectangle_bounds), design.region
    reach = 1.9 * np.maximum(abs(bounds).max(axis=1), 1)
    first, second = np.meshgrid(*(np.linspace(-own, own, PIXELS) for own in reach))
    if region is None:
        pictures = {"at any time": _of_rectangle(bounds, first, second)}
    else:
        times = region.policy.times
        pictures = {
            f"at time {times[look]:.4g}": worlds_decided(region, look, first, second)
            for look in _shown_looks(times, design)
        }
    columns = min(len(pictures), 3)
    rows = -(-len(pictures) // columns)
    figure = new_figure(max(0.6 + 3.3 * columns, 7.5), 1.3 + 3.1 * rows)
    colours, names = ListedColormap(list(_COLOURS.values())), design.model.names
    (l1, r1), (l2, r2) = design.rectangle_bounds
    extent = -reach[0], reach[0], -reach[1], reach[1]
    for place, (title, picture) in enumerate(pictures.items(), 1):
        axes = figure.add_subplot(rows, columns, place, title=title, box_aspect=1)
        style = {"cmap": colours, "vmin": UNDECIDED, "vmax": 3, "interpolation": "nearest"}
        axes.imshow(picture, origin="lower", extent=extent, aspect="auto", **style)  # type: ignore[arg-type]
        axes.add_patch(Rectangle((l1, l2), r1 - l1, r2 - l2, fill=False, **_RECTANGLE))
        axes.set_xlabel(f"log ratio of {as_text(names[0])}")
        if (place - 1) % columns == 0:
            axes.set_ylabel(f"log ratio of {as_text(names[1])}")
    handles: list = [
        Patch(fc=colour, ec="0.6", label=name if colour == "white" else f"decide {name}")
        for name, colour in _COLOURS.items()
    ]
    handles.append(Line2D([], [], label="best rectangle", **_RECTANGLE))
    figure.legend(handles=handles, loc="outside lower center", ncols=2 * columns + 1, frameon=False)
    figure.suptitle(_title(design))
    return figure


def _shown_looks(times: Array, design: JointDesign) -> list[int]:
    if len(times) <= len(SHOWN_TIMES) + 1:
        return list(range(len(times)))
    last = times[-1] if design.model.max_time else min(times[-1], 4 * design.average_time)
    wanted = np.array(SHOWN_TIMES) * min(design.average_time, last / 3)
    nearest = abs(times - np.append(wanted, last)[:, None]).argmin(axis=1)
    return np.unique(nearest).tolist()


def _of_rectangle(bounds: Array, first: Array, second: Array) -> Array:
    (l1, r1), (l2, r2) = bounds
    stops = ((first <= l1) | (first >= r1)) & ((second <= l2) | (second >= r2))
    return np.where(stops, 2 * (first >= r1) + (second >= r2), UNDECIDED)


def _title(design: JointDesign) -> str:
    return (
        f"The joint rule takes {design.average_time:.4g} on average, "
        f"and the rectangle {design.rectangle_time:.4g}"
    )
