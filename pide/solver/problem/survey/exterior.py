"""A survey of the exterior's data wherever jumps land: their features, their weight, their tail."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from pide.levy import JumpLaw
from pide.numerics import Array
from pide.solver.problem.data import evaluated
from pide.solver.problem.operator import Operator
from pide.solver.problem.survey import features
from pide.solver.problem.survey.landing import Landing
from pide.solver.problem.survey.tails import PowerTail, cut_off

SCAN = {1: 8192, 2: 1024}  # points beyond each end, by dimension
SECOND_LOOK = {1: 2**20, 2: 2**14}  # where the first scan saw only 0
NEGLIGIBLE = 1e-14  # a share of a side's weight
_TRACED = 24  # points on each stretch at which the function's branches are compared
_INNER_LINES = np.linspace(0.01, 0.99, 24)
_OUTER_LINES = (0.9, 0.5, 0.1, 1e-2, 1e-4)  # where these shares of the exits land farther out
_MAX_FEATURE_LINES = 40
_THINNING = 32
_LAST_GAPS = 20  # of a scan, whose weight says whether anything lies beyond it
_HUGE = 1e280
_CLOSING = 1 + np.append(0, np.outer([-1, 1], 0.1 ** np.arange(2, 13)))


@dataclass(frozen=True)
class Side:
    """The data beyond one end, scanned on lines along its axis."""

    landing: Landing
    values: Callable[[Array], Array]  # from places to [line, place], times each line's weight
    distances: Array
    sizes: Array  # the largest |value| at each distance
    breaks: Array  # the places of steps, kinks and peaks
    witnesses: Array  # places at which a polynomial must fit too
    overflows: bool

    @cached_property
    def parts(self) -> Array:
        """What each gap of the scan adds to the mean of |g| at the exit."""
        chances = self.landing.chance(self.distances[:-1], self.distances[1:])
        return chances * np.maximum(self.sizes[:-1], self.sizes[1:])

    @cached_property
    def weight(self) -> float:
        return float(self.parts.sum())

    def reach(self, share: float) -> float:
        """The distance beyond which just this share of the weight, and of the exits, is left."""
        left = self.parts[::-1].cumsum()[::-1]
        heavy = self.distances[np.count_nonzero(left > share * self.weight)]
        return float(min(max(heavy, self.landing.distance(share)), self.distances[-1]))


class Survey:
    """``sides`` holds, by axis, the ends beyond which jumps land. ``laws`` are those jumps'."""

    def __init__(
        self,
        data: Callable[..., Any],
        operator: Operator,
        bounds: Array,
        skin: Array,
        laws: list[JumpLaw],
        reflects: Array | None = None,
    ) -> None:
        self._data, self._bounds, self._skin, axes = data, bounds, skin, range(len(bounds))
        self._landings = [
            [found for sign in (-1, 1) if (found := Landing.of(process, ends, sign))]
            for process, ends in zip(operator.axes, bounds, strict=True)
        ]
        if reflects is not None:  # no jump lands beyond such an end
            self._landings = [
                [landing for landing in own if not sides[int(landing.sign > 0)]]
                for own, sides in zip(self._landings, reflects, strict=True)
            ]
        self._opaque = True  # until the function shows one of its branches
        self._branch_points = [self._traced(k) for k in axes]
        self.sides = [self._sides(k, SCAN[len(bounds)]) for k in axes]
        if self._is_blank:
            self.sides = [self._sides(k, SECOND_LOOK[len(bounds)]) for k in axes]
        self.power_tails: list[PowerTail] = []
        self.cut_off = 0.0  # the relative error from what lies beyond the scan
        for k, sides in enumerate(self.sides):
            for side in sides:
                self._count_tail(k, side, laws[k] if laws else None, operator.axes[k].shocks > 0)

    @property
    def largest(self) -> float:
        return max((float(side.sizes.max()) for sides in self.sides for side in sides), default=0)

    @property
    def unseen(self) -> float:
        """If the data seem to be 0 everywhere, the chance of landing in one gap of the scan."""
        if not (self._opaque and self._is_blank):
            return 0.0
        sides = [side for sides in self.sides for side in sides]
        gaps = (side.landing.chance(side.distances[:-1], side.distances[1:]) for side in sides)
        return max((float(chances.max()) for chances in gaps), default=0.0)

    @property
    def is_indicator(self) -> bool:
        """Whether the data are 0 or 1 on the boundary and wherever jumps land."""
        for k, (lower, upper) in enumerate(self._bounds):
            places = [np.array([lower - self._skin[k], upper + self._skin[k]])]
            for side in self.sides[k]:
                places += [side.landing.places(side.distances[::_THINNING]), side.witnesses]
            if len(self._bounds) == 2:
                places.append(self.lines(1 - k))
            values = self._read(k, self.lines(k), np.concatenate(places))
            if ((values != 0) & (values != 1)).any():
                return False
        return True

    def landmarks(self, axis: int) -> Array:
        """Places on an axis, in the box or outside it: the branch points, and one between each."""
        found = self._branch_points[axis]
        return np.union1d(found, (found[1:] + found[:-1]) / 2)

    def lines(self, axis: int) -> Array:
        """Places on the other axis: inside, on the boundary, outside, and through each feature."""
        if len(self._bounds) == 1:
            return np.zeros(1)
        (lower, upper), skin = self._bounds[1 - axis], self._skin[1 - axis]
        places = [lower + (upper - lower) * _INNER_LINES, np.array([lower - skin, upper + skin])]
        for landing in self._landings[1 - axis]:
            distances = np.unique([landing.length / 10, *map(landing.distance, _OUTER_LINES)])
            places.append(landing.places(0.95 * distances))
        marks = self.landmarks(1 - axis)
        marks = marks[abs(marks[:, None] - [lower, upper]).min(axis=1) > skin]
        heaviest = np.argsort(-self._weights(1 - axis, marks), kind="stable")
        return np.concatenate([*places, marks[heaviest[:_MAX_FEATURE_LINES]]])

    @property
    def _is_blank(self) -> bool:
        if self.largest or not any(self._landings):
            return False
        places = self._bounds[0] + self._skin[0] * np.array([-1, 1])
        if len(self._bounds) == 2:
            places = self.lines(1)
        return not self._read(0, self.lines(0), places).any()

    def _weights(self, axis: int, places: Array) -> Array:
        weights = np.ones(len(places))
        for landing in self._landings[axis]:
            distances = landing.sign * (places - landing.end)
            weights = np.where(distances > 0, landing.tail(distances), weights)
        return weights

    def _read(self, axis: int, lines: Array, x: Array) -> Array:
        points = points_on(axis, x, lines, len(self._bounds))
        return evaluated("exterior", self._data, points, strict=False)

    def _traced(self, axis: int) -> Array:
        dimension, skin, (lower, upper) = len(self._bounds), self._skin[axis], self._bounds[axis]
        lines = self._bounds[axis - 1].mean(keepdims=True)
        stretches = [
            landing.places(skin + landing.scan(_TRACED)) for landing in self._landings[axis]
        ]
        if dimension == 2:
            lines = np.append(
                lines, self._bounds[axis - 1] + self._skin[axis - 1] * np.array([-1, 1])
            )
            stretches.append(np.linspace(lower + skin, upper - skin, _TRACED))

        def codes(x: Array) -> Array:
            found = features.branches(self._data, points_on(axis, x, lines, dimension))
            self._opaque &= not found.any()
            return found

        found = [features.branch_points(codes, x, skin / 1000) for x in stretches]
        return np.unique(np.concatenate([[], *found]))

    def _sides(self, axis: int, count: int) -> list[Side]:
        return [self._side(axis, landing, count) for landing in self._landings[axis]]

    def _side(self, axis: int, landing: Landing, count: int) -> Side:
        lines, skin = self.lines(axis), self._skin[axis]
        weights = self._weights(1 - axis, lines)[:, None] if len(self._bounds) == 2 else 1.0

        def values(x: Array) -> Array:
            found = self._read(axis, lines, x)
            return np.where(np.isfinite(found), found, 0) * weights

        distances = skin + landing.scan(count)
        places = landing.places(distances)
        scanned = self._read(axis, lines, places)
        # Rounding must not overflow in what is built from the values.
        huge = np.flatnonzero((abs(scanned) > _HUGE).any(axis=0) & (distances > landing.length))
        kept = huge[0] if len(huge) else len(places)
        scanned = np.where(abs(scanned) <= _HUGE, scanned, 0)[:, :kept] * weights
        rough = features.rough_points(scanned)
        steps = features.steps(values, places[rough - 2], places[rough + 2], skin / 1000)
        marks = self.landmarks(axis)
        away = landing.sign * (marks - landing.end)
        marks = marks[(skin < away) & (away < distances[kept - 1])]
        # A feature between two points of the scan gets its weight from points that close in on it.
        around = np.outer(landing.sign * (marks - landing.end), _CLOSING).ravel()
        around = around[around < distances[kept - 1]]
        distances = np.append(distances[:kept], around)
        sizes = abs(np.hstack([scanned, values(landing.places(around))])).max(axis=0)
        order = np.argsort(distances, kind="stable")
        return Side(
            landing,
            values,
            distances[order],
            sizes[order],
            breaks=np.union1d(steps, self._branch_points[axis]),
            witnesses=np.union1d(marks, places[np.add.outer(rough, [-1, 0, 1])]),
            overflows=len(huge) > 0,
        )

    def _count_tail(self, axis: int, side: Side, law: JumpLaw | None, shocks: bool) -> None:
        if side.parts[-_LAST_GAPS:].sum() <= NEGLIGIBLE * side.weight:
            return
        if law is None or side.overflows or not PowerTail.applies(side.landing):
            self.cut_off += cut_off(side.landing, side.distances, side.parts, side.overflows)
            return
        tail = PowerTail(
            partial(evaluated, "exterior", self._data, strict=False), law, axis, side.landing
        )
        inside = self._bounds[:, :1] + np.diff(self._bounds) * _INNER_LINES
        # The weight of the last gap, for each unit of log(distance), goes on falling at this slope.
        last = side.parts[-1] / np.log(side.distances[-1] / side.distances[-2])
        beyond = last / tail.slope(inside)
        share = beyond / (beyond + side.weight)
        # A common shock also moves the other process, which the series leaves out.
        self.cut_off += share * (1 if shocks else tail.error(inside))
        self.power_tails.append(tail)


def points_on(axis: int, x: Array, lines: Array, dimension: int) -> Array:
    """[axis, line, point]: the places ``x`` on an axis, along these lines of the other."""
    if dimension == 1:
        return x[None, None]
    grid = np.array(np.meshgrid(x, lines))
    return grid[::-1] if axis else grid
