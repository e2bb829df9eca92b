"""What `evaluate` and `design` give for a chart."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pide.results import Result, table
from pide.sequential.model import Model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHOWN = 20
SIMULATION = "simulation"


@dataclass(frozen=True, repr=False)
class ChartEvaluation(Result):
    """A chart's mean run lengths, in units of time.

    By world, ``delay`` starts from fresh charts, and ``steady_delay`` from charts that have long
    been calm. ``accuracy`` is the estimated relative error of the worst figure. If the ``method``
    is "simulation", that is three standard errors.
    """

    thresholds: list[Any]
    mean_time_between_false_alarms: float
    delay: dict[str, float]
    steady_delay: dict[str, float]
    accuracy: float
    method: str
    model: Model = field(repr=False)

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw the thresholds and the delays, and save the figure if given a ``path``."""
        from pide.plots.estimates import plot_chart_evaluation

        return plot_chart_evaluation(self, path)

    def __repr__(self) -> str:
        model, worlds = self.model, list(self.delay)
        charts = zip(model.charts[:SHOWN], model.chart_thresholds.tolist(), strict=False)
        thresholds = [[model.names[chart.sensor], chart.change, h] for chart, h in charts]
        delays = [[world, self.delay[world], self.steady_delay[world]] for world in worlds[:SHOWN]]
        notes = [
            f"Mean time between false alarms: {self.mean_time_between_false_alarms:.6g}",
            f"Estimated relative error: {self.accuracy:.1e}",
        ]
        if self.method == SIMULATION:
            notes[-1] += ", which is three standard errors of a simulation"
        if len(worlds) > SHOWN:
            notes.append(f"--json has the other {len(worlds) - SHOWN:,} charts.")
        tables = (
            table(["sensor", "change", "threshold"], thresholds),
            table(["world", "delay", "steady delay"], delays),
        )
        return "\n\n".join([*tables, "\n".join(notes)])
