"""The charts' compiled loops: for a block of rows stage by stage, and for one quiet row at once.

Arrays are [sensor, row] or [chart, row], with NaN where a sensor has nothing to weigh.
"""

import math
from typing import NamedTuple

import numpy as np

from pide.numerics import Array
from pide.numerics.lookup import inlined, threaded, value_at
from pide.numerics.packs import Curves, curve_of
from pide.sequential.alarms.state import Figures
from pide.sequential.filtering import ACTIVE, remember, residual
from pide.sequential.stopping import Recursion, after

INCREMENT, DIFFERENCE, LOG_RETURN, PERCENT_LOG_RETURN = range(4)
KINDS = "increment", "difference", "log-return", "percent-log-return"


class Panel(NamedTuple):
    """What does not change while charts run."""

    # By sensor: its place in KINDS, its filter, and its first chart.
    kinds: Array
    filters: Array
    firsts: Array
    # By chart. ``ranges[chart, hypothesis]`` holds the increments that the hypothesis explains.
    thresholds: Array
    ranges: Array


class RowTables(NamedTuple):
    """What one row needs beside the `Panel`, and room for its figures.

    Chart c's step is the curve ``places[c]``, about ``origins[c]``. A sensor's spacing below
    ``singles`` is known to be one interval.
    """

    steps: Curves
    places: Array
    origins: Array
    singles: Array
    values: Array
    increments: Array
    found: Array


@inlined
def _increment(kind: int, now: float, before: float) -> float:
    if kind == INCREMENT:
        return now
    if kind == DIFFERENCE:
        return now - before
    return math.log(now / before) * (100.0 if kind == PERCENT_LOG_RETURN else 1.0)


@inlined
def _is_sound(kind: int, value: float) -> bool:
    return math.isfinite(value) and (kind < LOG_RETURN or value > 0)


@inlined
def _fits(panel: Panel, sensor: int, z: float) -> bool:
    fits = False
    for c in range(panel.firsts[sensor], panel.firsts[sensor + 1]):
        for i in range(2):
            fits |= (panel.ranges[c, i, 0] <= z) & (z <= panel.ranges[c, i, 1])
    return fits


@inlined
def _weigh(state: Figures, chart: int, step: float, row: int) -> None:
    """The likeliest onset is the first row after the evidence for a change was last 0."""
    if state.evidence[chart] == 0:
        state.onsets[chart] = row
    state.evidence[chart] = max(state.evidence[chart] + step, 0.0)


@threaded
def take_increments(
    panel: Panel, state: Figures, levels: Array, spacings: Array, x: Array, lapses: Array
) -> tuple[int, int]:
    """Each increment ``x``, and the time that it took.

    Returns the first unusable value's row and sensor; with none, the row is past the last.
    """
    faulty_row, faulty_sensor = len(spacings), 0
    for k in range(len(levels)):
        kind, before, since = panel.kinds[k], state.levels[k], state.since[k]
        for row in range(faulty_row):
            now = levels[k, row]
            since += spacings[row]
            x[k, row], lapses[k, row] = _increment(kind, now, before), since
            if _is_sound(kind, now):
                before, since = now, 0.0
            elif not math.isnan(now):
                faulty_row, faulty_sensor = row, k
                break
        state.levels[k], state.since[k], state.row[k] = before, since, levels[k, -1]
    return faulty_row, faulty_sensor


@threaded
def take_residuals(panel: Panel, state: Figures, x: Array, spans: Array, strays: Array) -> None:
    """Filter ``x`` in place, which leaves one interval in ``spans``; and mark what nothing fits."""
    for k in range(len(x)):
        settings, memory = panel.filters[k], state.memory[k]
        for row in range(x.shape[1]):
            z = x[k, row]
            if settings[ACTIVE] and not math.isnan(z):
                z = residual(settings, memory, x[k, row], spans[k, row])
                remember(settings, memory, x[k, row], spans[k, row])
                x[k, row], spans[k, row] = z, 1.0
            strays[k, row] = spans[k, row] == 1 and not math.isnan(z) and not _fits(panel, k, z)


@threaded
def follow_charts(
    recursion: Recursion, panel: Panel, state: Figures, steps: Array, numbers: Array, out: Array
) -> int:
    """Turn each of the ``steps`` into the statistic after it, and start again after each alarm.

    ``numbers`` are the rows'. ``out`` gets each alarm's place among the rows, the chart that is
    furthest above its threshold, and the number of that chart's onset. Returns how many there are.
    """
    statistics, alarms = state.statistics, 0
    for row in range(steps.shape[1]):
        highest, chart = -np.inf, 0
        for c in range(len(steps)):
            if not math.isnan(steps[c, row]):
                _weigh(state, c, steps[c, row], numbers[row])
                steps[c, row] = statistics[c] = after(recursion, statistics[c], steps[c, row])
                if statistics[c] - panel.thresholds[c] > highest:
                    highest, chart = statistics[c] - panel.thresholds[c], c
        if highest >= 0:
            out[alarms, 0], out[alarms, 1], out[alarms, 2] = row, chart, state.onsets[chart]
            alarms += 1
            for c in range(len(steps)):
                statistics[c], state.evidence[c] = recursion.start, 0.0
    return alarms


@threaded
def take_quiet_row(
    recursion: Recursion, panel: Panel, tables: RowTables, state: Figures, row: int, spacing: float
) -> bool:
    """Take ``tables.values``, if they are sound and on time and there is nothing to report."""
    present = 0
    for k in range(len(panel.kinds)):
        now, kind = tables.values[k], panel.kinds[k]
        if math.isnan(now):
            continue
        present += 1
        if not (_is_sound(kind, now) and state.since[k] + spacing < tables.singles[k]):
            return False
        tables.increments[k] = _increment(kind, now, state.levels[k])
        z = residual(panel.filters[k], state.memory[k], tables.increments[k], 1.0)
        if not _fits(panel, k, z):
            return False
        for c in range(panel.firsts[k], panel.firsts[k + 1]):
            curve, y = curve_of(tables.steps, tables.places[c]), z - tables.origins[c]
            if not curve.cells.edges[0] <= y <= curve.cells.edges[-1]:
                return False
            step = tables.found[c] = value_at(curve, y)
            if (
                math.isnan(step)
                or after(recursion, state.statistics[c], step) >= panel.thresholds[c]
            ):
                return False
    if not present:
        return False
    for k in range(len(panel.kinds)):
        state.row[k] = tables.values[k]
        state.since[k] += spacing
        if not math.isnan(state.row[k]):
            state.levels[k], state.since[k] = state.row[k], 0.0
            remember(panel.filters[k], state.memory[k], tables.increments[k], 1.0)
            for c in range(panel.firsts[k], panel.firsts[k + 1]):
                _weigh(state, c, tables.found[c], row)
                state.statistics[c] = after(recursion, state.statistics[c], tables.found[c])
    return True
