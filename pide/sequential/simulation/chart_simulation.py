"""What `simulate` gives for a chart."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pide.errors import require_count
from pide.numerics import Array
from pide.results import Result, table
from pide.sequential.model import Model
from pide.sequential.simulation.plan import MAX_PATHS, MIN_PATHS
from pide.sequential.simulation.run_lengths import RunLengths
from pide.sequential.stopping import Recursion

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHOWN = 20
SPACING = "mean_time_between_false_alarms"


@dataclass(frozen=True, repr=False)
class ChartSimulation(Result):
    """A chart's run lengths, from ``paths`` calm runs and ``delay_paths`` in each other world.

    ``delay`` starts from fresh charts, and ``steady_delay`` from charts that have long been calm.
    ``standard_error["delay"][world]`` is that of a delay, and likewise for the other figures.
    """

    thresholds: list[Any]
    mean_time_between_false_alarms: float
    delay: dict[str, float]
    steady_delay: dict[str, float]
    standard_error: dict[str, Any]
    paths: int
    delay_paths: int
    seed: int
    model: Model = field(repr=False)

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw the run lengths with their intervals, and save the figure if given a ``path``."""
        from pide.plots.estimates import plot_run_lengths

        return plot_run_lengths(self, path)

    def __repr__(self) -> str:
        errors, rows = self.standard_error, []
        for world in list(self.delay)[:SHOWN]:
            rows.append([world])
            for key in ("delay", "steady_delay"):
                rows[-1] += [f"{getattr(self, key)[world]:.5g}", f"{errors[key][world]:.2g}"]
        notes = [
            f"Mean time between false alarms: {self.mean_time_between_false_alarms:.5g} "
            f"± {errors[SPACING]:.2g}",
            f"{self.paths:,} calm paths and {self.delay_paths:,} for each delay, with seed "
            f"{self.seed}. ± is one standard error.",
        ]
        if len(self.delay) > SHOWN:
            notes.append(f"--json has the other {len(self.delay) - SHOWN:,} worlds.")
        header = ["world", "delay", "±", "steady delay", "±"]
        return "\n\n".join([table(header, rows), "\n".join(notes)])


def simulate_charts(
    model: Model, recursion: Recursion, paths: int | None, seed: int
) -> ChartSimulation:
    """Of a model that has its thresholds."""
    if paths is not None:
        require_count("paths", paths, MIN_PATHS, MAX_PATHS)
    runs = RunLengths(model, recursion, model.chart_thresholds, seed)
    calm_paths, delay_paths = runs.affordable(paths)
    calm, delays = runs.calm(calm_paths), runs.delays(delay_paths)

    def figures(spacing: Array, by_world: Array) -> dict[str, Any]:
        fresh, steady = (
            dict(zip(model.changed_worlds, row, strict=True)) for row in by_world.tolist()
        )
        return {SPACING: spacing.item(), "delay": fresh, "steady_delay": steady}

    return ChartSimulation(
        thresholds=model.by_sensor(model.chart_thresholds),
        **figures(calm.mean, delays.mean),
        standard_error=figures(calm.standard_error, delays.standard_error),
        paths=calm_paths,
        delay_paths=delay_paths,
        seed=seed,
        model=model,
    )
