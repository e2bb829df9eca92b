"""A sampled ratio's step as a fast function of the increment.

The step depends on nothing but the increment, to the last bit, so that a monitor's path is the
same however its data are cut into batches.
"""

import math
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from pide.errors import InputError, SolveError
from pide.numerics import Array, lookup
from pide.numerics.compiling import entry
from pide.numerics.threads import one_thread
from pide.sequential.ratio import tables
from pide.sequential.ratio.sampled import SampledRatio

CELLS_PER_PANEL = 32
PIECES_PER_FOLD = 16  # beyond the table, in each e-fold of the distance from the drift
FARTHEST = 1e6  # further out, the difference of two log densities is lost in their rounding
STRAY = 1e-8  # 5.6 standard deviations of a normal law
UNTABULATED = 1e-9


def impossible(increment: float, time: object) -> InputError:
    return InputError(f"the increment {increment:g} at {time} is impossible under both hypotheses")


def subdivided(lower: Array, upper: Array, parts: int) -> Array:
    """[panel, edge]: each panel cut into equal parts."""
    return np.linspace(lower, upper, parts + 1, axis=-1)


class StepTable:
    """log(f¹/f⁰), from a table where the model expects increments and exactly elsewhere."""

    def __init__(self, ratio: SampledRatio) -> None:
        self.ratio, first = ratio, ratio.increments[0]
        self.origin, self._scale = first.origin, first.scale
        self._pieces: dict[int, lookup.Curve | None] = {}

    @cached_property
    def _tabulated(self) -> tuple[Array, Array]:
        """Edges, and both log likelihoods [hypothesis, cell, point]; NaN in the table's gaps."""
        with one_thread():
            table, (places, log_masses) = self.ratio.table, self.ratio.atoms()
        slack = 1e-9 * (self._scale + abs(self.origin))
        edges = np.union1d(places - slack, places + slack)
        if table is not None:
            edges = np.union1d(edges, subdivided(table.lower, table.upper, CELLS_PER_PANEL))
        points = lookup.curve_points(edges)
        logs = np.full((2, *points.shape), np.nan) if table is None else table(points, np.nan)
        first, last = np.searchsorted(edges, [places - slack, places + slack])
        for low, high, pair in zip(first, last, log_masses.T, strict=True):
            logs[:, low:high] = pair[:, None, None]
        return edges, logs

    @cached_property
    def exact_curve(self) -> lookup.Curve:
        edges, logs = self._tabulated
        known = logs.min(axis=0) > tables.LOG_IRRELEVANT
        return lookup.curve(edges, np.where(known, logs[1] - logs[0], np.nan))

    @cached_property
    def whole_curve(self) -> lookup.Curve:
        """For increments that the model itself makes: a gap takes the value next to it."""
        edges, logs = self._tabulated
        values = logs[1] - logs[0]
        known = np.isfinite(values).all(axis=1)
        before = np.flatnonzero(known)[(known.cumsum() - 1).clip(0)]
        return lookup.curve(edges, np.where(known[:, None], values, values[before, -1:]))

    @cached_property
    def usual_ranges(self) -> Array:
        """[hypothesis, lower or upper]: beyond each end, increments have a chance below `STRAY`."""
        with one_thread():
            table, (places, log_masses) = self.ratio.table, self.ratio.atoms()
        lower, upper, masses = places, places, np.exp(log_masses)
        if table is not None:  # each node's mass lies between its neighbours
            nodes = np.column_stack([table.lower, table.points, table.upper])
            lower, upper = np.append(lower, nodes[:, :-2]), np.append(upper, nodes[:, 2:])
            masses = np.hstack([masses, (np.exp(table.values) * table.weights).reshape(2, -1)])
        order, ranges = np.argsort(lower + upper), []
        slack = 1e-9 * (self._scale + abs(self.origin))
        for own, offset in zip(
            masses[:, order], tables.offsets(self.ratio.increments), strict=True
        ):
            usual = order[(own.cumsum() > STRAY) & (own[::-1].cumsum()[::-1] > STRAY)]
            ends = [*lower[usual], *upper[usual]]
            if own.sum() < 1 - UNTABULATED:  # the rest is too close to the drift to tabulate
                ends.append(offset)
            ranges.append([min(ends) - slack, max(ends) + slack])
        return self.origin + np.array(ranges)

    def tabulated(self, z: Array, out: Array) -> None:
        """The step at each increment, or NaN where `fill` must find it."""
        lookup.values_at(self.exact_curve, z, self.origin, out)

    def tabulated_one(self, z: float) -> float:
        """`tabulated`, at a fraction of its cost for one increment."""
        return self._at_one(z - self.origin)

    @cached_property
    def _at_one(self) -> Callable[[float], float]:
        return partial(entry(lookup.value_within, self.exact_curve, 0.0), self.exact_curve)

    def fill(self, z: Array, out: Array) -> None:
        """Find the first step, and those that come with it. It stays NaN if it is impossible."""
        if abs(z[0] - self.origin) > FARTHEST * self._scale:
            raise InputError(
                f"an increment of {z[0]:g} is past the limit of {FARTHEST:g} times the model's "
                "noise and jumps; are the units right?"
            )
        with one_thread():
            curve = self._piece(int(self._piece_index(z[0])))
            if curve is None:
                out[z == z[0]] = self.ratio.steps(z[:1])[0]
                return
        waiting = np.flatnonzero(np.isnan(out) & (abs(z - self.origin) <= FARTHEST * self._scale))
        waiting = waiting[self._piece_index(z[waiting]) == self._piece_index(z[0])]
        found = np.empty(len(waiting))
        lookup.values_at(curve, z[waiting], self.origin, found)
        out[waiting] = found

    def _piece_index(self, z: Array) -> Array:
        return np.floor(PIECES_PER_FOLD * np.arcsinh((z - self.origin) / self._scale))

    def _piece(self, index: int) -> lookup.Curve | None:
        """The step on one stretch outside the table, if it is smooth there."""
        if index not in self._pieces:
            self._pieces[index] = None
            if all(i.variance for i in self.ratio.increments):
                ends = [math.sinh((index + side) / PIECES_PER_FOLD) for side in (-1e-6, 1 + 1e-6)]
                edges = self._scale * np.linspace(ends[0], ends[1], 5)
                points = lookup.curve_points(edges)
                try:
                    logs = tables.log_densities(self.ratio.increments, points.ravel())
                except (InputError, SolveError):
                    return None
                curve = lookup.curve(edges, (logs[1] - logs[0]).reshape(points.shape))
                if abs(curve.powers[:, 0]).max() < 1e-6 + 1e-12 * abs(logs).max():
                    self._pieces[index] = curve
        return self._pieces[index]

    def __call__(self, z: Array) -> Array:
        """Every step; NaN where neither hypothesis allows the increment."""
        self.tabulated(z := np.ascontiguousarray(z), out := np.empty(len(z)))
        for row in np.flatnonzero(np.isnan(out)):
            if np.isnan(out[row]):
                self.fill(z[row:], out[row:])
        return out


class SpanSteps:
    """A sensor's steps, by the law of an increment over as many intervals as its row spans.

    Only a ``cumulative`` series, of levels or prices, keeps what happened in rows that are missing.
    """

    def __init__(self, ratio: SampledRatio, cumulative: bool) -> None:
        self.single, self.cumulative = StepTable(ratio), cumulative
        self._longer: dict[float, StepTable] = {}

    def tabulated(self, z: Array, spans: Array | None, out: Array) -> None:
        """The step at each increment, or NaN where `fill` must find it."""
        self.single.tabulated(z, out)
        if spans is None or not self.cumulative:
            return
        longer = np.flatnonzero(spans > 1)
        out[longer] = np.nan
        for span, steps in self._longer.items():
            rows = longer[spans[longer] == span]
            steps.tabulated(z[rows], found := np.empty(len(rows)))
            out[rows] = found

    def fill(self, z: Array, spans: Array | None, out: Array) -> None:
        """Find the first step, and those that come with it. It stays NaN if it is impossible."""
        if spans is None or not self.cumulative:
            self.single.fill(z, out)
            return
        span = float(spans[0])
        rows = np.flatnonzero(spans == span)
        z, found = z[rows], out[rows]
        steps = self.single if span == 1 else self._longer.get(span)
        if steps is None:  # a table is made only when a test gets to its first row
            steps = self._over(span)
            steps.tabulated(z, found)
            self._longer[span] = steps
        if np.isnan(found[0]):
            steps.fill(z, found)
        out[rows] = found

    def __call__(self, z: Array, spans: Array | None) -> Array:
        """Every step; NaN where neither hypothesis allows the increment."""
        if spans is None or not self.cumulative:
            return self.single(z)
        out = np.empty(len(z))
        for span in np.unique(spans).tolist():
            steps = self.single if span == 1 else self._over(span)
            out[spans == span] = steps(z[spans == span])
        return out

    def _over(self, span: float) -> StepTable:
        ratio = self.single.ratio
        h0, h1 = (increment.process for increment in ratio.increments)
        with one_thread():
            return StepTable(SampledRatio(h0, h1, span * ratio.interval))
