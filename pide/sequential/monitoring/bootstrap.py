"""How the test behaves on the user's own calm data, by the stationary block bootstrap."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pide.errors import InputError, SolveError, require_count
from pide.numerics import Array
from pide.numerics.lookup import threaded
from pide.results import Result, table
from pide.sequential.model import Model
from pide.sequential.monitoring.runner import Runner
from pide.sequential.observations import Rows, observe
from pide.sequential.readings import Read
from pide.sequential.simulation.plan import MAX_PATHS, MIN_PATHS, PathPlan, averages, generator
from pide.sequential.stopping import Region, verdicts
from pide.sequential.times import label

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MIN_ROWS = 30
MAX_STEPS = 10**7
HISTORIES, HISTORY_PATHS = 50, 4000
HISTORY_ROWS = 100_000  # a longer history's spread is scaled from that of this many rows


@dataclass(frozen=True, repr=False)
class Bootstrap(Result):
    """The calm world's figures when its increments are blocks of the data.

    ``standard_error`` is that of the simulation, which more paths reduce. ``data_error`` is the
    standard error from having only these ``rows``. ``under_model`` has the model's own figures.
    """

    bounds: list[list[float]]
    error: dict[str, float]
    mean_time: dict[str, float]
    mean_time_between_false_alarms: float
    standard_error: dict[str, dict[str, float]]
    data_error: dict[str, dict[str, float]]
    under_model: dict[str, float]
    rows: int
    dropped_rows: int
    missing_rows: int
    read: Read
    block: int
    paths: int
    seed: int
    model: Model = field(repr=False)

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw the data's figures beside the model's, and save the figure if given a ``path``."""
        from pide.plots.estimates import plot_bootstrap

        return plot_bootstrap(self, path)

    def __repr__(self) -> str:
        [calm], own = self.error, self.under_model
        rows = [
            [
                key.replace("_", " "),
                f"{getattr(self, key)[calm]:.4g}",
                f"{self.data_error[key][calm]:.2g}",
                f"{self.standard_error[key][calm]:.2g}",
                f"{own[key]:.4g}",
            ]
            for key in ("error", "mean_time")
        ]
        spacings = self.mean_time_between_false_alarms, own["mean_time_between_false_alarms"]
        rows.append(
            ["mean time between false alarms", f"{spacings[0]:.4g}", "", "", f"{spacings[1]:.4g}"]
        )
        header = [f"world {calm}", "these data", "± from the data", "± from the paths", "the model"]
        return (
            f"{table(header, rows)}\n\n{self.paths:,} paths, with seed {self.seed}, from "
            f"{self.rows:,} increments in blocks of mean length {self.block}.\n{self.read}"
        )


def bootstrap(
    runner: Runner, data: Sequence[Any], rows: Rows, block: int | None, paths: int, seed: int
) -> Bootstrap:
    """On series that are in memory. `pide.bootstrap` also reads files."""
    require_count("paths", paths, MIN_PATHS, MAX_PATHS)
    model, seen = runner.model, observe(runner.kinds, data, rows)
    seen.require_sound(model.names)
    if (count := len(seen.times)) < MIN_ROWS:
        raise InputError(f"a bootstrap needs at least {MIN_ROWS} increments, not {count}")
    block = round(math.sqrt(min(count, HISTORY_ROWS))) if block is None else block
    require_count("block", block, 1, count)
    residuals, _ = runner.filters.apply([], seen.increments, seen.spans)
    starting = np.isnan(residuals)  # the rows that a forecast starts from say nothing
    stand_ins = np.where(starting, residuals[:, -1:], residuals)
    weighed = zip(runner.steps, stand_ins, strict=True)
    steps = np.where(starting, 0, [own(z, seen.spans) for own, z in weighed])
    for k, row in np.argwhere(np.isnan(steps))[:1]:
        raise InputError(
            f"{model.names[k]}: the increment {seen.increments[k, row]:g} at "
            f"{label(seen.times[row])} is impossible under both hypotheses"
        )

    def plan(rows: Array | slice) -> PathPlan:
        spans = np.empty(0) if seen.spans is None else seen.spans[rows]
        own = np.ascontiguousarray(steps[:, rows])
        law = own, spans, runner.region, 1 / block, float(runner.interval)
        return PathPlan(_checked_paths, law, [0] * len(steps))

    plans: dict[tuple[int, ...], tuple[PathPlan, int]] = {(0,): (plan(slice(None)), paths)}
    rng, length = generator(seed), min(count, HISTORY_ROWS)
    for history in range(1, HISTORIES + 1):
        plans[history,] = plan(_resampled(count, length, block, rng)), HISTORY_PATHS
    (means, variances), *others = averages(plans, seed, math.inf).values()
    spread, noise = np.var(others, axis=0, ddof=1)[0], np.mean(others, axis=0)[1]
    from_data = np.sqrt((spread - noise).clip(0) * length / count)
    calm, promised = model.worlds[0], runner.rule.simulate(None, seed)

    def figures(scores: Array) -> Any:
        return {"error": {calm: float(scores[-3])}, "mean_time": {calm: float(scores[-2])}}

    error, time = promised.error[calm], promised.mean_time[calm]
    return Bootstrap(
        bounds=runner.bounds,
        **figures(means),
        mean_time_between_false_alarms=float(means[-2] / means[-3]) if means[-3] else math.inf,
        standard_error=figures(np.sqrt(variances)),
        data_error=figures(from_data),
        under_model={
            "error": error,
            "mean_time": time,
            "mean_time_between_false_alarms": time / error if error else math.inf,
        },
        rows=count,
        dropped_rows=len(seen.dropped),
        read=seen.read(model.names),
        missing_rows=seen.missing,
        block=block,
        paths=paths,
        seed=seed,
        model=model,
    )


def _resampled(count: int, length: int, block: int, rng: np.random.Generator) -> Array:
    """The rows of another history that the same source might have given."""
    rows = np.arange(length)
    starts = np.maximum.accumulate(np.where(rng.random(length) < 1 / block, rows, 0))
    return (rng.integers(count, size=length)[starts] + rows - starts) % count


def _checked_paths(law: tuple, rng: np.random.Generator, out: Array) -> None:
    if not _block_paths(*law, rng, out):
        raise SolveError(f"on these data a test is still undecided after {MAX_STEPS:,} steps")


@threaded
def _block_paths(
    steps: Array,
    spans: Array,
    region: Region,
    leap: float,
    interval: float,
    rng: np.random.Generator,
    out: Array,
) -> bool:
    """Each path reads on through the data, and leaps to a random row with chance ``leap``.

    ``spans`` has the intervals of each row, and is empty if all have one.
    """
    sensors, count = steps.shape
    for path in range(len(out)):
        now = out[path]
        now[:] = 0.0
        row, taken, elapsed, waiting = 0, 0, 0.0, sensors
        while waiting:
            row = row + 1 if row + 1 < count else 0
            if not taken or rng.random() < leap:
                row = int(rng.random() * count)
            if (taken := taken + 1) > MAX_STEPS:
                return False
            elapsed += spans[row] if len(spans) else 1.0
            for k in range(sensors):
                if not now[k, 1]:
                    now[k, 0] += steps[k, row]
            found = verdicts(region, now[0, 0], now[sensors - 1, 0], elapsed)
            for k in range(sensors):
                if not now[k, 1] and found[k] >= 0:
                    now[k, 1], now[k, 2], waiting = elapsed * interval, found[k], waiting - 1
    return True
