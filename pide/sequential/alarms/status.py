"""Where charts stand."""

from dataclasses import dataclass, field
from typing import Any

from pide.results import Result, table
from pide.sequential.alarms.records import Episode, Misfit
from pide.sequential.alarms.state import ChartState
from pide.sequential.model import Model
from pide.sequential.readings import Read, rows_summary
from pide.sequential.rules.rule import ChartRule
from pide.sequential.times import Label

SHOWN_EPISODES, SHOWN_SENSORS, SHOWN_CHANGES = 20, 10, 3


@dataclass(frozen=True)
class SensorChart(Result):
    """The ``statistic`` of a sensor's chart that is nearest its ``threshold``, and its change."""

    name: str
    change: str
    statistic: float
    threshold: float


@dataclass(frozen=True, repr=False)
class ChartStatus(Result):
    """The ``episodes`` of the ``alarm_count`` alarms up to the time ``until``.

    A monitor keeps the last 1,000 episodes. ``misfits`` counts each sensor's rows that fit none of
    its hypotheses. ``missing_rows`` counts the ticks of even clocks that increments passed over,
    and ``gaps`` the increments that were left out for crossing a long gap.
    """

    alarm_count: int
    episodes: list[Episode]
    misfits: list[Misfit]
    sensors: list[SensorChart]
    thresholds: list[Any]
    dropped_rows: int
    missing_rows: int
    gaps: int
    until: Label | None
    rule: ChartRule = field(repr=False, compare=False)
    read: Read | None = field(default=None, kw_only=True)

    @property
    def model(self) -> Model:
        """What was run, with its thresholds."""
        return self.rule.settled

    @property
    def mean_time_between_false_alarms(self) -> float | None:
        """Of all the charts together, under the model; None if it is too long to simulate.

        The first call may solve the model.
        """
        return self.rule.mean_time_between_false_alarms

    def as_dict(self) -> dict[str, Any]:
        found = {key: v for key, v in super().as_dict().items() if key != "read" or self.read}
        return found | {"mean_time_between_false_alarms": self.mean_time_between_false_alarms}

    def __repr__(self) -> str:
        parts = ["\n".join(self.summary())]
        if episodes := self.episodes[-SHOWN_EPISODES:]:
            header = ["changes", "episode", "onset", "first alarm", "last alarm", "alarms"]
            rows = [
                [e.describe(SHOWN_CHANGES), e.number, *map(str, (e.onset, e.at, e.until)), e.alarms]
                for e in episodes
            ]
            parts.insert(0, table(header, rows))
            if episodes[0].number > 1:
                parts.insert(0, f"The last {len(episodes)} episodes; --json has more.")
        return "\n\n".join(parts)

    def headline(self) -> str:
        until = "" if self.until is None else f" up to {self.until}"
        if not self.alarm_count:
            return f"No alarms{until}"
        episodes = _counted(self.episodes[-1].number, "episode")
        return f"{_counted(self.alarm_count, 'alarm')} in {episodes}{until}"

    def summary(self) -> list[str]:
        """The outcome in a few sentences."""
        lines = [self.headline()]
        lines += [
            f"{own.sensor} fits neither hypothesis in {_counted(own.rows, 'row')}, "
            + (f"from {own.first} to {own.last}" if own.rows > 1 else f"at {own.first}")
            for own in self.misfits[:SHOWN_SENSORS]
        ]
        if len(self.misfits) > SHOWN_SENSORS:
            lines.append(f"So do {len(self.misfits) - SHOWN_SENSORS:,} more; --json has them.")
        lines += rows_summary(self.read, self.dropped_rows, self.missing_rows)
        if self.gaps:
            lines.append(f"Increments across a long gap, left out (see --gaps): {self.gaps}")
        spacing = self.mean_time_between_false_alarms
        figure = "too long to simulate" if spacing is None else f"{spacing:.5g}"
        return [*lines, f"Mean time between false alarms under the model: {figure}"]


def status_fields(rule: ChartRule, state: ChartState) -> dict[str, Any]:
    """The fields of a `ChartStatus`."""
    model = rule.settled
    nearest: dict[int, SensorChart] = {}
    figures = state.figures.statistics.tolist(), model.chart_thresholds.tolist()
    for chart, statistic, threshold in zip(model.charts, *figures, strict=True):
        best = nearest.get(chart.sensor)
        if best is None or statistic - threshold > best.statistic - best.threshold:
            name = model.names[chart.sensor]
            nearest[chart.sensor] = SensorChart(name, chart.change, statistic, threshold)
    return {
        "alarm_count": state.alarms,
        "episodes": state.episodes,
        "misfits": [state.misfits[name] for name in model.names if name in state.misfits],
        "sensors": list(nearest.values()),
        "thresholds": model.by_sensor(model.chart_thresholds),
        "dropped_rows": state.dropped,
        "missing_rows": state.missing,
        "gaps": state.gaps,
        "until": state.last_time,
        "rule": rule,
    }


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
