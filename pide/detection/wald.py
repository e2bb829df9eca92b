"""Wald's sequential test for independent observations, as the exit problem of a random walk."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pide.detection.applied import Applied, applied
from pide.detection.checks import require_targets
from pide.detection.distributions import Distribution
from pide.detection.evidence import Evidence, widened
from pide.detection.pair import Pair, as_pair
from pide.detection.step import Step
from pide.detection.walk import designed, surface_of, walk
from pide.errors import InputError, require_count, require_finite
from pide.numerics import Array
from pide.results import Result, table
from pide.sequential.design.rectangle import ROUGH_ERRORS
from pide.sequential.model import MAX_BOUND
from pide.solver import Surface, Tolerances

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from pide.sequential.joint.result import Look


@dataclass(frozen=True, repr=False)
class Behaviour(Result):
    """What the test does when the observations follow one law."""

    decide_0: float
    decide_1: float
    mean_length: float


@dataclass(frozen=True, repr=False)
class Sequential(Result):
    """The test that stops for H0 at L ≤ ``bounds[0]`` and for H1 at L ≥ ``bounds[1]``.

    ``mean_length`` is under H0 and under H1, and ``truth`` tells what happens under the true law,
    if one was given. A design also has the mean lengths of Wald's thresholds, ``wald_length``.

    A test with a ``max_length`` has ``looks``, each a `Look` with bounds of its own, and ``bounds``
    are the last look's. No such test with its errors averages less than ``least_length``.
    """

    bounds: list[float]
    type1: float
    type2: float
    mean_length: list[float]
    truth: Behaviour | None
    wald_length: list[float] | None
    accuracy: float
    notes: list[str]
    pair: Pair = field(repr=False, compare=False)
    looks: "list[Look] | None" = None
    least_length: float | None = None

    def apply(self, observations: Any) -> Applied:
        """Take the observations in order, until the test decides. Any later ones go unused."""
        if self.looks is None:
            return applied(self.pair, observations, np.array([self.bounds]))
        bounds = np.array([[look.lower, look.upper] for look in self.looks])
        lengths = np.array([round(look.time) for look in self.looks])
        return applied(self.pair, observations, bounds, lengths)

    def as_dict(self) -> dict[str, Any]:
        unused = () if self.looks else ("looks", "least_length")
        return {key: value for key, value in super().as_dict().items() if key not in unused}

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw its errors beside those of fixed samples, and save that if given a ``path``."""
        from pide.plots.error_curve import plot_against_fixed

        return plot_against_fixed(self, path)

    def __repr__(self) -> str:
        rows = [
            ["h0", 1 - self.type1, self.type1, self.mean_length[0]],
            ["h1", self.type2, 1 - self.type2, self.mean_length[1]],
        ]
        if self.truth:
            rows.append(["truth", self.truth.decide_0, self.truth.decide_1, self.truth.mean_length])
        lines = [f"Estimated relative error: {self.accuracy:.1e}", *self.notes]
        if wald := self.wald_length:
            lines.insert(0, f"Mean lengths with Wald's thresholds: {wald[0]:.6g}, {wald[1]:.6g}")
        rule = "Sequential test: decide h0 at or below {:.6g}, and h1 at or above {:.6g}."
        rule = rule.format(*self.bounds)
        if self.looks:
            from pide.sequential.joint.result import looks_table

            rule = looks_table(self.looks)
            lines.insert(0, f"No test can average a length below {self.least_length:.6g}.")
        outcomes = table(["under", "decides h0", "decides h1", "mean length"], rows)
        return "\n\n".join([rule, outcomes, "\n".join(lines)])


def wald_bounds(alpha: float, beta: float) -> tuple[float, float]:
    """The thresholds that would give these errors if L never overshot them."""
    require_targets(alpha, beta)
    return math.log(beta / (1 - alpha)), math.log((1 - beta) / alpha)


def checked_bounds(bounds: Sequence[float], limit: float = MAX_BOUND) -> Array:
    if np.shape(bounds) != (2,):
        raise InputError("bounds must be two numbers: the lower and the upper")
    require_finite(**{"the lower bound": bounds[0], "the upper bound": bounds[1]})
    if bounds[0] > bounds[1]:
        raise InputError("the bounds are in the wrong order; the lower comes first")
    if max(-bounds[0], bounds[1]) > limit:
        raise InputError(f"a bound is past the limit of ±{limit:g}")
    return np.array(bounds, float)


def sequential(
    pair: Any,
    bounds: Sequence[float] | None = None,
    *,
    alpha: float | None = None,
    beta: float | None = None,
    max_length: int | None = None,
    truth: Any = None,
    tolerance: float | None = None,
) -> Sequential:
    """Evaluate the test with these ``bounds``, or design one for the errors ``alpha`` and ``beta``.

    A design minimises the average of the two mean lengths, and counts the overshoot. ``truth`` is
    any third distribution under which to evaluate the test as well. With a ``max_length``, the
    design is the best of all tests that decide by that many observations.
    """
    given = as_pair(pair)
    pair, truth = given.independent, given.truth if truth is None else truth
    if bounds is not None and alpha is None and beta is None:
        interval = checked_bounds(bounds)
    elif bounds is None and alpha is not None and beta is not None:
        interval = np.array(wald_bounds(alpha, beta))
    else:
        raise InputError("the sequential test needs either bounds, or both alpha and beta")
    laws = [*pair.laws, *([] if truth is None else [Distribution(truth, "truth")])]
    step = pair.step if truth is None else Step.of(laws)
    surface, wald = surface_of(step, interval, tolerance), None
    evidence = given.held_out
    notes = pair.notes + [note for law in laws[2:] for note in law.notes]
    if max_length is not None:
        require_count("max_length", max_length, 1)
        if alpha is None or beta is None:
            raise InputError("max_length needs alpha and beta, since the bounds then move")
        if evidence:
            raise InputError("max_length does not take a fitted pair, whose errors it cannot check")
        rough = surface.to(Tolerances.all(ROUGH_ERRORS)).at(interval[None]).times[0][:2].mean()
        return _truncated(pair, step, [alpha, beta], max_length, rough, tolerance, notes)
    if alpha is not None and beta is not None:
        if evidence:
            interval = _on_held_out(surface, interval, evidence, [alpha, beta])
        else:
            wald = surface.at(interval[None]).times[0][:2].tolist()
            interval = designed(replace(surface, operator=walk(pair.step)), alpha, beta)
    exits = surface.at(interval[None])
    chances, times = exits.chances[0].clip(0, 1).tolist(), exits.times[0].tolist()
    if evidence:
        limits = interval.tolist()
        chances[:2] = np.maximum(chances[:2], evidence.sequential_errors(limits)).tolist()
        times[:2] = np.maximum(times[:2], evidence.sequential_lengths(limits)).tolist()
        notes.append("Errors and mean lengths are the worse of held-out data and the model.")
    behaviour = None
    if truth is not None:
        rare, usual = chances[2], 1 - chances[2]
        low, high = (usual, rare) if surface.operator.axes[0].growths[2] > 0 else (rare, usual)
        behaviour = Behaviour(low, high, times[2])
    return Sequential(
        bounds=interval.tolist(),
        type1=chances[0],
        type2=chances[1],
        mean_length=times[:2],
        truth=behaviour,
        wald_length=wald,
        accuracy=exits.accuracy,
        notes=notes,
        pair=pair,
    )


def _truncated(
    pair: Pair,
    step: Step,
    targets: list[float],
    max_length: int,
    guess: float,
    tolerance: float | None,
    notes: list[str],
) -> Sequential:
    from pide.detection.truncated import truncated
    from pide.sequential.joint.result import looks_of

    best = truncated(step, np.array(targets), max_length, guess, tolerance)
    looks, times = looks_of(best.trial), best.trial.stopped.mean_times.tolist()
    return Sequential(
        bounds=[looks[-1].lower, looks[-1].upper],
        type1=float(best.trial.errors[0]),
        type2=float(best.trial.errors[1]),
        mean_length=times[:2],
        truth=Behaviour(*best.trial.confusion[2].tolist(), *times[2:]) if times[2:] else None,
        wald_length=None,
        accuracy=best.accuracy,
        notes=notes,
        pair=pair,
        looks=looks,
        least_length=best.least_time,
    )


def _on_held_out(
    surface: Surface,
    interval: Array,
    evidence: Evidence,
    targets: list[float],
) -> Array:
    """The ``interval``, widened until both the model and held-out data meet the targets."""
    evidence.require_distinguishable()

    def errors(bounds: list[float]) -> Array:
        if max(-bounds[0], bounds[1]) > MAX_BOUND:
            raise InputError(f"no bounds within ±{MAX_BOUND:g} meet these errors on held-out data")
        if ((seen := evidence.sequential_errors(bounds)) > targets).any():
            return seen
        return surface.at(np.array([bounds])).chances[0][:2]

    start = interval.round(2).tolist()  # so that what is printed is what was tried
    return np.array(widened(start, targets, errors))
