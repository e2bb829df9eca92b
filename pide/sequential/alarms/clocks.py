"""How many intervals each increment of a level or price took, by its own sensor's clock.

A row is weighed by the clock as the rows up to it show it, so no later row changes a chart.
"""

from functools import cache
from typing import Any

import numpy as np

from pide.numerics import Array
from pide.sequential.clock import MOST_SPACINGS, REGULAR, Clock, epoch_seconds

GAP = 0.0  # in place of a span
_NEW = Clock()


def own_spans(clocks: dict[int, Clock], sensors: Array, times: Any, lapses: Array) -> Array:
    """The intervals in the ``lapses[sensor, row]`` of these ``sensors``, whose ``clocks`` move on.

    A row with no increment has a lapse of NaN, and a span of 1.
    """
    spans, early = np.ones(lapses.shape), cache(_early_spans)  # most sensors share their times
    for k, own, out in zip(sensors.tolist(), lapses, spans, strict=True):
        clock, first = clocks.get(k, _NEW), 0
        if not clock.settled:
            rows = np.flatnonzero(~np.isnan(own))[: MOST_SPACINGS - len(clock.spacings)]
            if not len(rows):
                continue
            if not clock.spacings and (end := epoch_seconds(times[rows[0]])) is not None:
                clock = Clock((), end - float(own[rows[0]]))
            clocks[k], out[rows] = early(clock, tuple(own[rows].tolist()))
            clock, first = clocks[k], rows[-1] + 1
        late = first + np.flatnonzero(own[first:] >= longest_single(clock))
        if len(late):
            out[late] = _spans(clock, own[late])
            out[late[clock.is_gap(own[late])]] = GAP
    return spans


def longest_single(clock: Clock) -> float:
    """A shorter spacing is one interval, and tells the clock nothing new."""
    if not clock.settled:
        return 0.0
    return min(REGULAR * clock.tick, clock.longest) if clock.tick else clock.longest


def _early_spans(clock: Clock, spacings: tuple[float, ...]) -> tuple[Clock, list[float]]:
    """The clock with these next spacings, and their spans."""
    final = Clock(clock.spacings + spacings, clock.start)
    if final.plain:
        return final, [1.0] * len(spacings)
    spans = []
    for spacing in spacings:
        before, clock = clock, Clock((*clock.spacings, spacing), clock.start)
        spans.append(GAP if before.is_gap(spacing) else _spans(clock, np.array([spacing]))[0])
    return final, spans


def _spans(clock: Clock, spacings: Array) -> Array:
    spans = clock.spans(spacings, join=False)
    return np.ones(len(spacings)) if spans is None else spans
