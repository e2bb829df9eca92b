"""What the joint rule does, and its bounds at each look as a table for a protocol."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pide.results import Result, table
from pide.sequential.evaluate import time_columns
from pide.sequential.joint.prices import Trial
from pide.sequential.joint.region import JointRegion, bounds_by_look
from pide.sequential.model import Model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHOWN_LOOKS = 60


@dataclass(frozen=True)
class Look(Result):
    """At this ``time``, decide 0 if the ratio is at most ``lower``, and 1 if at least ``upper``.

    For normal data, ``lower_z`` and ``upper_z`` are the same bounds on the z-statistic against
    hypothesis 0, signed towards hypothesis 1. ``stopped`` has each hypothesis's chance of a
    decision by then.
    """

    time: float
    lower: float
    upper: float
    lower_z: float | None
    upper_z: float | None
    stopped: list[float]


def looks_of(trial: Trial, theta: float | None = None) -> list[Look]:
    """Of one sensor. ``theta`` is its signal over its noise, if its ratio is a Brownian motion."""
    policy, stopped = trial.stopped.policy, trial.stopped.ended[:2].sum(axis=2).cumsum(axis=1)
    bounds, times = bounds_by_look(policy), policy.times[:, None]
    scores = np.full(bounds.shape, None)
    if theta:
        scores = (bounds + theta**2 * times / 2) / (abs(theta) * np.sqrt(times))
    rows = np.hstack([times, bounds, scores]).tolist()
    chances = stopped.T.clip(0, 1).tolist()
    return [Look(*row, own) for row, own in zip(rows, chances, strict=True)]  # type: ignore[call-arg]


def look_rows(looks: list[Look]) -> tuple[list[str], list[list[Any]]]:
    """A header and its rows: all the looks, or some from all along them."""
    scores = ["lower_z", "upper_z"] * (looks[0].lower_z is not None)
    keys = ["time", "lower", "upper", *scores]
    header = ["look", *(key.replace("_", " ") for key in keys), "stopped, h0", "stopped, h1"]
    shown = range(len(looks) - 1, -1, -math.ceil(len(looks) / SHOWN_LOOKS))[::-1]
    rows = [[n + 1, *(getattr(looks[n], key) for key in keys), *looks[n].stopped] for n in shown]
    return header, rows


def looks_table(looks: list[Look]) -> str:
    header, rows = look_rows(looks)
    lines = ["Decide 0 at a log ratio up to the lower bound, and 1 from the upper bound on."]
    if len(rows) < len(looks):
        lines.append(f"These are {len(rows)} of the {len(looks):,} looks; --json has all.")
    return "\n".join([*lines, table(header, rows)])


@dataclass(frozen=True, repr=False)
class JointDesign(Result):
    """The fastest of all rules that meet the targets, with the figures of the rule as it is run.

    No rule that meets them can have an ``average_time`` below ``least_time``. ``rectangle_time`` is
    that of the best rectangle, ``rectangle_bounds``, which keeps no deadline. With a ``max_time``,
    ``fixed_time`` is the length of the shortest test of fixed length. One sensor has ``looks``,
    each a `Look`. If the rectangle is itself the rule, ``bounds`` are its bounds. The rest are as
    in a `Design`.
    """

    error: dict[str, float]
    mean_time: dict[str, float]
    confusion: dict[str, dict[str, float]]
    accuracy: float
    targets: dict[str, float]
    average_time: float
    least_time: float
    rectangle_time: float
    fixed_time: float | None
    rectangle_bounds: list[list[float]]
    bounds: list[list[float]] | None
    looks: list[Look] | None
    undecided: dict[str, float] | None
    quantiles: dict[str, dict[str, float]] | None
    notes: list[str]
    region: JointRegion | None = field(repr=False, compare=False)
    model: Model = field(repr=False)

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw where it stops, with the rectangle, and save the figure if given a ``path``."""
        from pide.plots.regions import plot_regions

        return plot_regions(self, path)

    def details(self) -> dict[str, dict[str, float]]:
        """The figures of the decision time, by heading and world."""
        return time_columns(self.model, self.undecided, self.quantiles)

    def summary(self) -> list[str]:
        """The average time beside the others."""
        others = {
            "No rule can take less than": self.least_time,
            f"The best rectangle{', with no deadline' * bool(self.model.max_time)}": (
                self.rectangle_time
            ),
            "The shortest test of fixed length": self.fixed_time,
        }
        return [f"Average time: {self.average_time:.6g}"] + [
            f"{name}: {time:.6g} ({time / self.average_time - 1:+.3%})"
            for name, time in others.items()
            if time is not None
        ]

    def __repr__(self) -> str:
        parts, details = [], self.details()
        if self.bounds:
            rows = [[name, *own] for name, own in zip(self.model.names, self.bounds, strict=True)]
            parts.append(table(["sensor", "lower bound", "upper bound"], rows))
        if self.looks:
            parts.append(looks_table(self.looks))
        columns = {"mean time": self.mean_time} | details
        rows = [
            [w, error, self.targets.get(w, "none"), *(own[w] for own in columns.values())]
            for w, error in self.error.items()
        ]
        parts.append(table(["world", "error", "target", *columns], rows))
        accuracy = f"Estimated relative error: {self.accuracy:.1e}"
        return "\n\n".join([*parts, "\n".join([*self.summary(), accuracy, *self.notes])])
