"""The thresholds and run lengths of charts whose sensors come from a calm period."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pide.errors import InputError
from pide.numerics import Array
from pide.results import Result, table
from pide.sequential.calm.steps import calm_steps, changed_steps, rows_for
from pide.sequential.calm.thresholds import CalmCharts
from pide.sequential.model import MAX_THRESHOLD, Model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A design aims at this share of the rate allowed. The rest is for the simulation's own error, and
# for what no filter sees.
MARGIN = 0.8
LEAST_SHARE = 1e-3  # of the false alarms, for a chart of no weight
TRIAL_TIME = 5000.0  # rows between false alarms, to size a simulation of given thresholds
SHOWN = 20


@dataclass(frozen=True, repr=False)
class Promise(Result):
    """What charts do on data like their calm period, by simulation.

    The false alarms are averaged over the laws that the calm period leaves possible. ``delay`` is
    from charts at their start, and ``steady_delay`` from calm ones, once the residuals follow a
    changed law. ``accuracy`` is the simulation's relative standard error.
    """

    thresholds: list[Any]
    mean_time_between_false_alarms: float
    delay: dict[str, float]
    steady_delay: dict[str, float]
    accuracy: float
    notes: list[str]
    model: Model = field(repr=False)

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw the delays, and save the figure if given a ``path``."""
        from pide.plots.promise import plot_promise

        return plot_promise(self, path)

    def __repr__(self) -> str:
        charts = zip(self.model.charts, self.model.chart_thresholds.tolist(), strict=True)
        limits = [[self.model.names[c.sensor], c.change, f"{own:.3f}"] for c, own in charts]
        delays = [[w, f"{own:.3g}", f"{self.steady_delay[w]:.3g}"] for w, own in self.delay.items()]
        lines = [
            f"Mean time between false alarms: {self.mean_time_between_false_alarms:.3g}",
            f"By simulation of data like the calm period, to about {self.accuracy:.0%}.",
            *self.notes,
        ]
        if len(limits) > SHOWN:
            lines.append(f"--json has all {len(limits):,} charts.")
        parts = [
            table(["sensor", "change", "threshold"], limits[:SHOWN]),
            table(["world", "delay", "steady delay"], delays[:SHOWN]),
        ]
        return "\n\n".join([*parts, "\n".join(lines)])


def promise(model: Model, summing: bool, design: bool) -> Promise:
    """With the model's thresholds, or with those that a ``design`` finds for its false-alarm time.

    The sensors' rates add up, which errs on the safe side if they are correlated.
    """
    interval = model.sampling_interval or 1.0
    sensors = np.array([chart.sensor for chart in model.charts])
    time = model.false_alarm_time / interval if model.false_alarm_time else TRIAL_TIME
    allowed = MARGIN / time * _shares(model)
    thresholds = np.empty(len(sensors)) if design else model.chart_thresholds
    rate, seen, times, unkept = 0.0, 0.0, [], []
    for k, sensor in enumerate(model.sensors):
        own = sensors == k
        charts = CalmCharts(calm_steps(model, k, rows_for(model, 1 / allowed[own].sum())), summing)
        if design:
            thresholds[own] = charts.thresholds(allowed[own]).clip(max=MAX_THRESHOLD).round(3)
        rate += (own_rate := charts.rate(thresholds[own]))
        if design and own_rate > allowed[own].sum() / MARGIN:
            unkept.append(model.names[k])
        seen += own_rate * charts.rows / len(model.sensors)
        times += [charts.delays(thresholds[own], s) for s in changed_steps(sensor, interval)]
    first = {
        world: interval * np.min([times[chart] for chart in places], axis=0).mean(axis=1)
        for world, places in model.changed_worlds.items()
    }
    if unkept and rate * time > 1:
        raise InputError(
            f"{unkept[0]}: the calm period is too short or too restless to promise so few false "
            f"alarms; give a longer one, a larger change, or a false-alarm time below "
            f"{interval / rate:.2g}"
        )
    notes = []
    if seen < 10:
        notes.append("False alarms this rare are extrapolated from lower thresholds.")
    return Promise(
        thresholds=model.by_sensor(thresholds),
        mean_time_between_false_alarms=interval / max(rate, 1e-300),
        delay={world: float(own[0]) for world, own in first.items()},
        steady_delay={world: float(own[1]) for world, own in first.items()},
        accuracy=min(1.5 / max(seen, 1.0) ** 0.5, 1.0),
        notes=notes,
        model=replace(model, thresholds=model.by_sensor(thresholds)),
    )


def _shares(model: Model) -> Array:
    """Each chart's share of the false alarms: by the weights of the worlds in which it is right."""
    shares = np.zeros(len(model.charts))
    for world, places in model.changed_worlds.items():
        shares[list(places)] += model.weights.get(world, 1.0) / len(places)
    shares = np.maximum(shares, LEAST_SHARE * shares.max())
    return shares / shares.sum()
