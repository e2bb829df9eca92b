"""How a given rectangle performs: its errors, its confusion matrix and its mean times."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pide.errors import InputError
from pide.results import Result, table
from pide.sequential.bracket import Bracket
from pide.sequential.field import Xi
from pide.sequential.model import Bounds, Model, require_model
from pide.sequential.ratio.surface import surface_of
from pide.solver import Box, ExitTime, Problem, SolvedExits, Solver, Surface, last_exit_times

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FINEST_LAW = 1e-9  # the least tolerance for the law of the decision time


@dataclass(frozen=True, repr=False)
class Evaluation(Result):
    """What the test with these ``bounds`` does in each world.

    ``error`` is the chance of a wrong pair of decisions, ``confusion[world][decision]`` that of
    each pair, and ``mean_time`` the mean time until both sensors have decided. ``accuracy`` is
    the estimated relative error of the errors and times, and ``method`` names how they were found.
    ``xi[world](x, y)`` is the chance of a correct decision when the ratios stand at (x, y);
    ``sub_solution`` and ``super_solution`` bracket it at the start. ``decision_time[world]`` is the
    law of the time. From it come ``undecided``, the chance of no decision by the model's deadline,
    and ``quantiles``.
    """

    bounds: list[list[float]]
    error: dict[str, float]
    mean_time: dict[str, float]
    confusion: dict[str, dict[str, float]]
    accuracy: float
    method: str
    sub_solution: dict[str, float]
    super_solution: dict[str, float]
    undecided: dict[str, float] | None
    quantiles: dict[str, dict[str, float]] | None
    decision_time: dict[str, ExitTime] = field(repr=False, compare=False)
    xi: dict[str, Xi] = field(repr=False, compare=False)
    model: Model = field(repr=False)

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw each world's ξ with the rectangle, and save the figure if given a ``path``."""
        from pide.plots.fields import plot_fields

        return plot_fields(self, path)

    def problem(self, world: str) -> Problem:
        """The general problem that this world's ξ solves, for `pide.solve`."""
        if self.model.sampling_interval or world not in self.xi:
            raise InputError(f"give one of the worlds {', '.join(self.xi)}, observed continuously")
        operator = surface_of(self.model).operator.variant(tuple(map(int, world)))
        start = np.zeros(len(world)).squeeze()
        return Problem(operator, Box(*self.bounds), exterior=self.xi[world], start=start)

    def __repr__(self) -> str:
        header = ["world", "error", "mean time", *(f"P({world})" for world in self.error)]
        rows = [
            [w, self.error[w], self.mean_time[w], *self.confusion[w].values()] for w in self.error
        ]
        return "\n\n".join(
            [self._bounds_table(), table(header, rows), self._details(), self._accuracy_line()]
        )

    def details(self) -> dict[str, dict[str, float]]:
        """The bracket and the figures of the decision time, by heading and world."""
        columns = {"ξ at least": self.sub_solution, "ξ": {w: 1 - e for w, e in self.error.items()}}
        columns["ξ at most"] = self.super_solution
        return columns | time_columns(self.model, self.undecided, self.quantiles)

    def _details(self) -> str:
        columns = self.details()
        rows = [[world, *(column[world] for column in columns.values())] for world in self.error]
        return table(["world", *columns], rows)

    def _bounds_table(self) -> str:
        rows = [[name, *pair] for name, pair in zip(self.model.names, self.bounds, strict=True)]
        return table(["sensor", "lower bound", "upper bound"], rows)

    def _accuracy_line(self) -> str:
        return f"Estimated relative error: {self.accuracy:.1e}"


def time_columns(
    model: Model, undecided: dict[str, float] | None, quantiles: dict[str, dict[str, float]] | None
) -> dict[str, dict[str, float]]:
    columns = {f"undecided at {model.deadline:g}": undecided} if undecided else {}
    for world, by_level in (quantiles or {}).items():
        for level, time in by_level.items():
            columns.setdefault(f"{100 * float(level):g}% decided by", {})[world] = time
    return columns


def evaluate(
    model: Model,
    bounds: Bounds | None = None,
    tolerance: float | None = None,
    *,
    solver: Solver = "tensor",
    quantiles: Sequence[float] = (),
) -> Evaluation:
    """Evaluate the test with ``bounds`` (the model's by default), to a relative ``tolerance``.

    ``solver`` is "tensor", or "mesh" to split the work among MPI ranks. ``quantiles`` lists the
    levels at which to report the decision time's quantiles.
    """
    require_model(model)
    if (bounds := model.bounds if bounds is None else bounds) is None:
        raise InputError("evaluate needs bounds; design finds them from targets")
    checked = model.checked_bounds(bounds)
    surface = surface_of(model, tolerance, solver)
    return Evaluation(**evaluated(model, surface, surface.at(checked), quantiles))


def evaluated(
    model: Model, surface: Surface, exits: SolvedExits, quantiles: Sequence[float] = ()
) -> dict[str, Any]:
    """The fields of an `Evaluation`."""
    worlds = model.worlds

    def by_world(values: Any) -> dict[str, Any]:
        return dict(zip(worlds, np.ravel(values).tolist(), strict=True))

    bracket = Bracket(exits)
    most, least = bracket.at_start()
    tolerance = max(surface.tolerances.time_at_worst, FINEST_LAW)
    laws = dict(zip(worlds, last_exit_times(exits, tolerance), strict=True))
    undecided = None
    if model.deadline:
        undecided = by_world([law.survival(model.deadline) for law in laws.values()])
    return {
        "bounds": exits.bounds.tolist(),
        "error": by_world(exits.either.clip(0, 1)),
        "mean_time": by_world(exits.last),
        "confusion": _confusion(exits, worlds),
        "accuracy": exits.accuracy,
        "method": exits.method,
        "sub_solution": by_world(1 - most),
        "super_solution": by_world(1 - least),
        "undecided": undecided,
        "quantiles": _quantiles(laws, np.ravel(quantiles).tolist()),
        "decision_time": laws,
        "xi": {world: Xi(world, exits.either_at, bracket) for world in worlds},
        "model": model,
    }


def _confusion(exits: SolvedExits, worlds: list[str]) -> dict[str, dict[str, float]]:
    # The chance of each set of wrong sensors, which as bits is the world XOR the decision.
    mistakes = [1 - exits.either, exits.either]
    if len(exits.chances) == 2:
        first, second, both = exits.chances[0][:, None], exits.chances[1], exits.both
        mistakes = [1 - exits.either, second - both, first - both, both]
    chances = np.clip(mistakes, 0, 1).reshape(len(worlds), -1).tolist()
    return {
        world: {decision: chances[i ^ j][i] for j, decision in enumerate(worlds)}
        for i, world in enumerate(worlds)
    }


def _quantiles(
    laws: dict[str, ExitTime], levels: list[float]
) -> dict[str, dict[str, float]] | None:
    if not levels:
        return None
    return {
        world: dict(zip(map(str, levels), law.quantile(levels).tolist(), strict=True))
        for world, law in laws.items()
    }
