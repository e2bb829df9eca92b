"""From calm series to the model that was asked for."""

from collections.abc import Sequence
from dataclasses import replace

from pide.sequential.fitting.changes import unstated
from pide.sequential.fitting.prepared import Prepared, prepare
from pide.sequential.fitting.request import Request
from pide.sequential.model import Model
from pide.sequential.observations import Rows
from pide.sequential.readings import Readings

FEWEST_FOR_TEST, FEWEST_FOR_CHART = 30, 10


def calm_series(
    names: Sequence[str], data: Sequence[Readings], rows: Rows, request: Request
) -> list[Prepared]:
    """Each on its own clock, unless the rule needs their correlation."""
    request.require_sound(len(names))
    stated, filtered = request.each("observe", len(names)), request.memory == "auto"
    if request.is_chart:
        rows = replace(rows, gaps="join")
    if request.is_chart and (filtered or len(names) > 2):
        found = []
        for name, own, how in zip(names, data, stated, strict=True):
            found += prepare([name], [own], rows, [how], filtered)
    else:
        found = prepare(names, data, rows, stated, filtered)
    for series in found:
        series.require_fit(fewest_rows(request))
    return found


def fewest_rows(request: Request) -> int:
    return FEWEST_FOR_CHART if request.is_chart else FEWEST_FOR_TEST


def open_model(series: Sequence[Prepared], request: Request) -> Model:
    """Charts for any change."""
    sensors = []
    weights: dict[str, float] = {}
    for own in series:
        sensor, by_change = unstated(own)
        sensors.append(sensor)
        weights |= {f"{own.name}: {change}": weight for change, weight in by_change.items()}
    return request.model(sensors, weights=weights)
