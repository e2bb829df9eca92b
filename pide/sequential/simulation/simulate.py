"""A test's errors and times, by Monte Carlo."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pide.errors import InputError, require_count
from pide.numerics.threads import one_thread
from pide.results import Result, table
from pide.sequential.model import Model
from pide.sequential.simulation.continuous import ContinuousSimulator
from pide.sequential.simulation.looked import LookedSimulator
from pide.sequential.simulation.plan import (
    DEFAULT_PATHS,
    MAX_DRAWS,
    MAX_PATHS,
    MIN_PATHS,
    PathPlan,
    averages,
)
from pide.sequential.simulation.sampled import SampledSimulator

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from pide.sequential.rules.rule import DecisionRule

type Simulator = ContinuousSimulator | LookedSimulator | SampledSimulator

PILOT_PATHS = 1000
RARE = 0.01
_PILOT, _PLAIN, _WEIGHTED = range(3)  # which keep their random streams apart


@dataclass(frozen=True, repr=False)
class Simulation(Result):
    """The `Evaluation`'s figures from ``paths`` simulated tests in each world.

    ``standard_error["error"][world]`` is that of an error, and likewise for the other figures.
    The errors of the worlds in ``importance_sampled`` come from weighted paths.
    """

    bounds: list[list[float]]
    error: dict[str, float]
    mean_time: dict[str, float]
    confusion: dict[str, dict[str, float]]
    undecided: dict[str, float] | None
    standard_error: dict[str, dict[str, float]]
    importance_sampled: list[str]
    paths: int
    seed: int
    model: Model = field(repr=False)

    def as_dict(self) -> dict[str, Any]:
        return {key: value for key, value in super().as_dict().items() if value is not None}

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw the errors and times with their intervals, and save the figure if given a path."""
        from pide.plots.estimates import plot_simulation

        return plot_simulation(self, path)

    def __repr__(self) -> str:
        bounds = [[name, *pair] for name, pair in zip(self.model.names, self.bounds, strict=False)]
        header, rows = ["world"], [[world] for world in self.error]
        for key, errors in self.standard_error.items():
            header += [key.replace("_", " "), "±"]
            for row in rows:
                row += [f"{getattr(self, key)[row[0]]:.5g}", f"{errors[row[0]]:.2g}"]
        notes = [f"{self.paths:,} paths a world, with seed {self.seed}. ± is one standard error."]
        if self.importance_sampled:
            notes.append(
                f"By importance sampling: the errors of {', '.join(self.importance_sampled)}."
            )
        parts = [table(["sensor", "lower bound", "upper bound"], bounds)] * bool(bounds)
        return "\n\n".join([*parts, table(header, rows), "\n".join(notes)])


def simulate_test(rule: "DecisionRule", paths: int | None, seed: int) -> Simulation:
    paths = DEFAULT_PATHS if paths is None else paths
    require_count("paths", paths, MIN_PATHS, MAX_PATHS)
    require_count("seed", seed, 0)
    model = rule.model
    with one_thread():
        simulator = _simulator(rule, paths)
        if (draws := simulator.cost * len(model.worlds)) * (paths + PILOT_PATHS) > MAX_DRAWS:
            raise InputError(
                f"{paths:,} paths of about {draws:.1g} steps each are past the limit of "
                f"{MAX_DRAWS:g} steps; ask for fewer"
            )
        means, variances, rare = _estimates(simulator, rule, paths, seed)

    def by_world(values: Any) -> dict[str, float]:
        return dict(zip(model.worlds, values.tolist(), strict=True))

    figures = {"error": -3, "mean_time": -2} | ({"undecided": -1} if model.deadline else {})
    found: dict[str, Any] = {key: by_world(means[:, k]) for key, k in figures.items()}
    places = np.arange(len(model.worlds))
    return Simulation(
        bounds=rule.intervals,
        confusion={w: by_world(means[i, i ^ places]) for i, w in enumerate(model.worlds)},
        standard_error={key: by_world(np.sqrt(variances[:, k])) for key, k in figures.items()},
        importance_sampled=[model.worlds[i] for i in rare],
        paths=paths,
        seed=seed,
        model=model,
        undecided=found.pop("undecided", None),
        **found,
    )


def _simulator(rule: "DecisionRule", paths: int) -> Simulator:
    model = rule.model
    if model.sampling_interval:
        return SampledSimulator(model, model.sampling_interval, rule)
    if rule.intervals:
        return ContinuousSimulator(model, rule.bounds, paths)
    return LookedSimulator(rule, paths)


def _weighted_plans(
    simulator: Any, rule: "DecisionRule", world: list[int], paths: int
) -> list[PathPlan]:
    """Those whose scores add up to the world's errors."""
    if rule.intervals:
        return [simulator.plan(world, lead) for lead in range(len(world))]
    if rule.evaluation.region.policy.rates.any():  # the ratios are correlated Brownian motions
        simulator = LookedSimulator(rule, paths)
    return simulator.mixed_plans(world)


def _estimates(
    simulator: Simulator, rule: "DecisionRule", paths: int, seed: int
) -> tuple[Any, Any, list[int]]:
    """The mean scores [world, score], their variances, and the worlds whose errors are rare."""
    model = rule.model
    worlds, deadline = [list(map(int, world)) for world in model.worlds], model.deadline or math.inf
    plain = [simulator.plan(world) for world in worlds]
    # A pilot of its own chooses the method, so that the choice cannot bias the estimate.
    pilot = averages(
        {(_PILOT, i): (plan, PILOT_PATHS) for i, plan in enumerate(plain)}, seed, deadline
    )
    rare = [i for i in range(len(worlds)) if pilot[_PILOT, i][0, -3] < max(RARE, 50 / paths)]
    plans: dict[tuple[int, ...], Any] = {(_PLAIN, i): (plan, paths) for i, plan in enumerate(plain)}
    for i in rare:
        weighted = _weighted_plans(simulator, rule, worlds[i], paths)
        each = max(paths // max(len(weighted), 2), MIN_PATHS)
        plans |= {(_WEIGHTED, i, k): (plan, each) for k, plan in enumerate(weighted)}
    found = averages(plans, seed, deadline)
    for i in rare:
        parts = [own for key, own in found.items() if key[:2] == (_WEIGHTED, i)]
        found[_PLAIN, i][:, :-2] = np.sum(parts, axis=0)[:, :-2]
        found[_PLAIN, i][0, 0] = 1 - found[_PLAIN, i][0, -3]
    means, variances = np.stack([found[_PLAIN, i] for i in range(len(worlds))], axis=1)
    return means, variances, rare
