"""Where the nodes of a box go: cells grow away from each place that needs fine ones."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pide.numerics import Array
from pide.solver.evolution import tuning
from pide.solver.evolution.nodal_axis import NodalAxis
from pide.solver.evolution.setting import Setting
from pide.solver.refinement.outer_cells import outer_cells
from pide.solver.tensor.closed import closed_nodes
from pide.solver.tensor.tuning import OUTER_CELLS

_OFFSETS = np.append(0, 1.5 ** np.arange(-2, 70))  # from a focus, in its cells
_SAME = 1e-9  # of the axis: nodes this close are one
_THINNEST = 1e-10  # of the axis
_FEW_STARTS = 8
_REMOTE = 2.5  # spreads from the starts, at which a place's cells are twice as wide
_CLEARANCE = 1e-3  # of the axis, between a moving end and a node that stands still
_TIMES = np.linspace(0, 1, 101)


class Focus(NamedTuple):
    """Cells have a ``width`` from ``lower`` to ``upper``, and a ``growth`` beyond."""

    lower: float
    upper: float
    width: float
    growth: float = tuning.GROWTH


@dataclass(frozen=True, eq=False)
class Spacing:
    """All cells are ``resolution`` times finer than at first. ``fronts`` are each axis's foci on
    the free boundary."""

    setting: Setting
    degree: int
    resolution: float = 1.0
    fronts: tuple[tuple[Focus, ...], ...] = ((), ())
    outside: tuple[tuple[Array, float], ...] = ()  # each axis's outer nodes, and their error

    @classmethod
    def first(cls, setting: Setting, degree: int | None) -> "Spacing":
        dimension = len(setting.bounds)
        if degree is None and setting.schedule.obstacle is not None:
            degree = tuning.OBSTACLE_DEGREE
        elif degree is None:
            digits = -math.log10(setting.tolerance)
            degree = round(tuning.DEGREE_AT_ONE + tuning.DEGREE_A_DIGIT * digits)
            degree = min(degree, tuning.HIGHEST_DEGREE[dimension])
        resolution = (
            1.0 if setting.schedule.obstacle is None else tuning.FIRST_RESOLUTION[dimension]
        )
        return cls(setting, degree, resolution, outside=_outside(setting, degree))

    @property
    def outer(self) -> list[Array]:
        """Where the exterior's data change with time, so may their breaks."""
        if "exterior" not in self.setting.schedule.problem.timed or self.resolution < 2:
            return [nodes for nodes, _ in self.outside]
        pieces = min(int(self.resolution), _FEW_STARTS)
        whole = (
            np.union1d(own, ends)
            for (own, _), ends in zip(self.outside, self.setting.bounds, strict=True)
        )
        return [np.unique(np.linspace(own[:-1], own[1:], pieces + 1)) for own in whole]

    @cached_property
    def meshes(self) -> list[Array]:
        return [self._mesh(k) for k in range(len(self.setting.bounds))]

    @property
    def unknowns(self) -> int:
        sides = zip(self.meshes, self.setting.continuous, strict=True)
        return math.prod((len(mesh) - 1) * (self.degree + (not smooth)) for mesh, smooth in sides)

    def axes(self, t: float = 0.0) -> list[NodalAxis]:
        setting, meshes = self.setting, self.meshes
        if setting.schedule.moves:
            meshes = [np.interp(meshes[0], self._first_anchors, self._anchors(t))]
        parts = zip(meshes, setting.continuous, setting.free, strict=True)
        return [NodalAxis(mesh, self.degree, smooth, free) for mesh, smooth, free in parts]

    def finest_on_the_way(self, k: int) -> float:
        """The width of the cells along which a drift carries the starts and the kinks."""
        foci = [*self._around_starts(k), *self._around_breaks(k, self._breaks(k)[0])]
        return min(focus.width for focus in foci) / self.resolution

    def speeds(self, t: float, x: Array) -> Array:
        """Of the mesh between ends that move."""
        anchors = self._anchors(t)
        speeds = np.zeros(len(anchors))
        speeds[[0, -1]] = self.setting.schedule.speeds(t)
        return np.interp(x, anchors, speeds)

    def closed(self, k: int) -> Array:
        """Which nodes of a mesh the process cannot cross by diffusing."""
        closed = np.zeros(len(self.meshes[k]), bool)
        if len(self.setting.barriers[k]):
            closed = closed_nodes(self.meshes[k], self.setting.along(k))
        closed[[0, -1]] = self.setting.free[k]
        return closed

    def _anchors(self, t: float) -> Array:
        [(lower, upper)] = self.setting.schedule.bounds(t)
        return np.array([lower, *self._pins, upper])

    @cached_property
    def _first_anchors(self) -> Array:
        return self._anchors(0.0)

    @cached_property
    def _pins(self) -> Array:
        """The breaks that stay between ends that move, and at which the mesh stands still."""
        setting, schedule = self.setting, self.setting.schedule
        breaks = np.union1d(setting.running[0].breaks, setting.varying[0].breaks)
        if not len(breaks):
            return breaks
        [lower], [upper] = np.array([schedule.bounds(t) for t in schedule.end * _TIMES]).transpose(
            2, 1, 0
        )
        margin = _CLEARANCE * np.ptp(setting.bounds)
        return breaks[(lower.max() + margin < breaks) & (breaks < upper.min() - margin)]

    def _breaks(self, k: int) -> tuple[Array, Array]:
        """Those of the data, and the other nodes that they need."""
        setting = self.setting
        final, running = setting.final[k], (setting.running[k], setting.varying[k])
        if setting.schedule.moves:
            last = self._anchors(setting.schedule.end)
            breaks, nodes = (
                np.interp(x, last, self._first_anchors) for x in (final.breaks, final.nodes)
            )
            return np.append(breaks, self._pins), nodes
        breaks = np.concatenate([setting.barriers[k], *(own.breaks for own in (final, *running))])
        nodes = np.concatenate([own.nodes for own in (final, *running)])
        return breaks, np.append(nodes, setting.echoes(k, np.append(breaks, nodes)))

    def _mesh(self, k: int) -> Array:
        lower, upper = self.setting.bounds[k]
        breaks, nodes = self._breaks(k)
        foci = [*self._around_starts(k), *self._around_breaks(k, breaks), *self.fronts[k]]
        foci = [Focus(a, b, w / self.resolution, g / self.resolution) for a, b, w, g in foci]
        lows, highs, widths, growths = np.array([*foci, *self._at_ends(k)]).T[:, :, None]
        widths = np.maximum(widths, _THINNEST * max(upper - lower, abs(lower), abs(upper)))
        fixed = np.union1d(breaks, nodes)
        same = _SAME * (upper - lower)
        fixed = fixed[(np.diff(fixed, prepend=-np.inf) > same) & (fixed < upper - same)]
        fixed = np.concatenate([[lower], fixed[fixed > lower + same], [upper]])

        x = np.union1d([lows - widths * _OFFSETS, highs + widths * _OFFSETS], fixed)
        x = np.union1d(x[(lower <= x) & (x <= upper)], np.linspace(lower, upper, 50))
        middles = (x[1:] + x[:-1]) / 2
        distances = np.maximum(np.maximum(lows - middles, middles - highs), 0)
        cells = np.append(0, np.cumsum(np.diff(x) / (widths + growths * distances).min(axis=0)))
        mesh = [fixed]
        for first, last in pairwise(np.interp(fixed, x, cells)):
            marks = np.linspace(first, last, max(math.ceil(last - first - 0.2), 1) + 1)
            mesh.append(np.interp(marks[1:-1], cells, x))
        return np.unique(np.concatenate(mesh))

    def _around_starts(self, k: int) -> list[Focus]:
        setting, own = self.setting, self.setting.scales[k]
        width = tuning.START_CELL[setting.schedule.obstacle is not None] * own.spread
        if not setting.starts.size:
            lower, upper = setting.bounds[k]
            return [Focus(lower, upper, max(width, (upper - lower) / _FEW_STARTS))]
        places = np.unique(setting.starts[k])
        spans = [(x, x) for x in places] if len(places) <= _FEW_STARTS else [places[[0, -1]]]
        return [Focus(a + min(own.travel, 0), b + max(own.travel, 0), width) for a, b in spans]

    def _around_breaks(self, k: int, breaks: Array) -> list[Focus]:
        """As time runs back, a kink moves against the drift."""
        own = self.setting.scales[k]
        widths = tuning.BREAK_CELL[len(self.setting.bounds)] * own.sharp * self.leniency(k, breaks)
        foci = [Focus(x, x, width) for x, width in zip(breaks, widths, strict=True)]
        if own.diffuses:
            return foci
        below, above = max(own.travel, 0), max(-own.travel, 0)
        return [
            Focus(x - below, x + above, max(w, abs(own.travel) / _FEW_STARTS))
            for x, _, w, _ in foci
        ]

    def _at_ends(self, k: int) -> list[Focus]:
        setting, own = self.setting, self.setting.scales[k]
        process, dimension = setting.schedule.operator.axes[k], len(setting.bounds)
        is_singular = process.infinite_activity or (not own.layer and bool(process.jumps))
        width = tuning.END_CELL * (own.layer or own.spread) / self.resolution
        growth = tuning.GROWTH if own.layer > own.spread / 4 else tuning.SINGULAR_GROWTH
        if is_singular:
            depth = self.resolution ** tuning.SINGULAR_DEEPENING[dimension]
            width = min(width, tuning.SINGULAR_END_CELL[dimension] * own.spread / depth)
            growth = tuning.SINGULAR_GROWTH
        ends = setting.bounds[k]
        widths = width * self.leniency(k, ends) ** (2 if is_singular else 1)
        return [Focus(end, end, own, growth) for end, own in zip(ends, widths, strict=True)]

    def leniency(self, k: int, places: Array) -> Array:
        """How much wider the cells may be at places that the starts seldom reach."""
        return 1 + (self.setting.remoteness(k, places) / _REMOTE) ** 4


def _outside(setting: Setting, degree: int) -> tuple[tuple[Array, float], ...]:
    found = []
    for k, process in enumerate(setting.schedule.operator.axes):
        snapshots = setting.schedule.snapshots if process.jumps else []
        lower = max(degree - tuning.DEGREE_GAP, 2)
        cells = [outer_cells(own, k, lower, setting.tolerance, OUTER_CELLS) for own in snapshots]
        nodes = np.unique(np.concatenate([[], *(own for own, _ in cells)]))
        nodes = nodes[np.diff(nodes, prepend=-np.inf) > _SAME * abs(nodes)]
        found.append((nodes, max((error for _, error in cells), default=0.0)))
    return tuple(found)
