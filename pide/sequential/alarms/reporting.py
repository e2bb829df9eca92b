"""From what the compiled loops found to alarms, episodes and misfits."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from pide.numerics import Array
from pide.sequential.alarms.records import Alarm, Episode, Misfit
from pide.sequential.alarms.state import ChartState
from pide.sequential.model import Model
from pide.sequential.times import Label, label


def report_alarms(
    model: Model,
    state: ChartState,
    sounded: Iterable[tuple[int, Label]],
    charts: Array,
    onsets: Array,
    reached: Array,
) -> Iterator[Alarm]:
    """Each alarm, given its row and time, chart, onset row, and ``reached[chart, alarm]``."""
    episodes = state.episodes = list(state.episodes)
    names, crowded = model.names, (reached.sum(axis=0) > 1).tolist()
    each = zip(sounded, charts.tolist(), onsets.tolist(), strict=True)
    for i, ((row, at), c, onset) in enumerate(each):
        chart, steps, others = model.charts[c], row - onset + 1, []
        if crowded[i]:
            sensors = {model.charts[own].sensor for own in np.flatnonzero(reached[:, i])}
            others = [names[k] for k in sorted(sensors - {chart.sensor})]
        goes_on = bool(episodes) and episodes[-1].goes_on(onset - state.last_alarm - 1, steps)
        number = episodes[-1].number + (not goes_on) if episodes else 1
        name, began = names[chart.sensor], state.onset_time(onset)
        alarm = Alarm(at, name, chart.change, began, steps, number, others)
        if goes_on:
            episodes[-1] = episodes[-1].extended(alarm)
        else:
            episodes.append(Episode.begun(alarm))
        state.alarms, state.last_alarm = state.alarms + 1, row
        yield alarm


def report_misfits(model: Model, state: ChartState, times: Any, strays: Array) -> None:
    """Count the rows in ``strays[sensor, row]``."""
    misfits = state.misfits = dict(state.misfits)
    for k in np.flatnonzero(strays.any(axis=1)).tolist():
        name, rows = model.names[k], np.flatnonzero(strays[k])
        found = Misfit(name, len(rows), label(times[rows[0]]), label(times[rows[-1]]))
        misfits[name] = misfits[name].extended(found) if name in misfits else found
