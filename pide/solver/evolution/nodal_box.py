"""The tensor method's `Nodes`: on an interval, whose ends may move, or on a rectangle."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from pide.numerics import Array
from pide.solver.evolution import tuning
from pide.solver.evolution.frames import BoxFrame, Matrix
from pide.solver.evolution.nodal_axis import NodalAxis
from pide.solver.evolution.spacing import Spacing
from pide.solver.refinement.level import Tiling
from pide.solver.tensor.product import along_axes, read

_STEP = 1e-5  # relative: less is no step, but the slope between two readings


class NodalBox(ABC):
    """A function's values are an array over each axis's nodes and then its points outside. The
    unknowns are a block of it, and the exterior's data fill the rest."""

    def __init__(self, spacing: Spacing) -> None:
        self.spacing, self.schedule = spacing, spacing.setting.schedule
        self.axes = spacing.axes()
        self.shape = tuple(axis.size for axis in self.axes)
        self.unknowns = int(np.prod(self.shape))
        self._inner = tuple(axis.unknowns for axis in self.axes)
        self._frame: BoxFrame | None = None

    def frame(self, t: float) -> BoxFrame:
        schedule, last = self.schedule, self._frame
        if last is not None and not schedule.has_timed_load:
            return last
        self._set(t)
        matrix = last.matrix if last and not schedule.has_timed_matrix else self._matrix(t)
        load = self._from_outside(self._known())
        if callable(schedule.still.source) or schedule.offset or self.spacing.setting.has_tails:
            load += self._averaged(schedule.still.source_at)
        else:
            load += schedule.still.source
        setting = self.spacing.setting
        tolerance = tuning.SOLVE_SHARE * setting.tolerance
        reward = None if schedule.obstacle is None else self.reward(t)
        self._frame = BoxFrame(matrix, load, reward, tolerance, schedule.unit)
        return self._frame

    def terminal(self) -> Array:
        self._set(self.schedule.end)
        return self._averaged(self.schedule.terminal_at)

    def reward(self, t: float) -> Array:
        self._set(t)
        # Where the obstacle steps at a node, the higher side is within reach.
        values = self.schedule.obstacle_at(_product([axis.sites for axis in self.axes]))
        for axis in self.axes:
            values = np.moveaxis(axis.highest(values), 0, -1)
        highest, values = values.ravel(), self.schedule.obstacle_at(self.points)
        steps = highest - values > _STEP * (abs(highest) + self.schedule.unit)
        return np.where(steps, highest, values)

    def at(self, x: Array, t: float, points: Array) -> Array:
        self._set(t)
        values = self._known(outside=False)
        values[self._inner] = x.reshape(self.shape)
        return read(values, [axis.rows for axis in self.axes], points)

    def between(self, x: Array, t: float, points: Array) -> Array:
        self._set(t)
        return read(x.reshape(self.shape), [axis.hats for axis in self.axes], points)

    def function(self, t: float, read: Callable[[Array], Array]) -> Tiling:
        return Tiling([axis.mesh for axis in self.spacing.axes(t)], self.spacing.degree)

    @property
    def points(self) -> Array:
        """[axis, unknown]."""
        lines = [axis.nodes[axis.unknowns] for axis in self.axes]
        return _product(lines).reshape(len(lines), -1)

    @abstractmethod
    def _matrix(self, t: float) -> Matrix:
        """q − L among the unknowns. It also prepares `_from_outside`."""

    @abstractmethod
    def _from_outside(self, known: Array) -> Array:
        """L of the ``known`` values, at the unknowns."""

    def _set(self, t: float) -> None:
        self.schedule.set(t)

    @cached_property
    def _jumps(self) -> list[tuple[Array | None, Array]]:
        """On each axis, the matrices and the points outside."""
        parts = zip(self.axes, self.schedule.operator.axes, self.spacing.outer, strict=True)
        return [
            axis.jumps(process, outer) if process.jumps else (None, np.empty(0))
            for axis, process, outer in parts
        ]

    def _coefficients(self) -> tuple[Array, Array, Array]:
        """The drift, the covariance and the killing at the unknowns."""
        sites = _product([axis.sites for axis in self.axes])
        drift, covariance = self.schedule.operator.local(sites)
        killing = self.schedule.still.killing_at(sites)
        return self._gathered(drift), self._gathered(covariance), self._gathered(killing)

    def _intensity(self) -> Array:
        """[unknown, 1]: the factor on the jumps."""
        intensity = getattr(self.schedule.operator, "intensity", None)
        if intensity is None:
            return np.ones((self.unknowns, 1))
        return self._gathered(intensity(_product([axis.sites for axis in self.axes])))[:, None]

    def _gathered(self, values: Array) -> Array:
        """[..., unknown], from values[..., a site on each axis]."""
        if len(self.axes) == 1:
            return values @ self.axes[0].gather.T
        found = along_axes([axis.gather for axis in self.axes], values)
        return found.reshape(*values.shape[:-2], -1)

    def _averaged(self, data: Callable[[Array], Array]) -> Array:
        """The values that stand for a function at the unknowns."""
        if self.spacing.setting.is_aligned:
            return self._gathered(data(_product([axis.sites for axis in self.axes])))
        lines, matrices = zip(*(axis.projection for axis in self.axes), strict=True)
        return along_axes(matrices, data(_product(lines))).ravel()

    def _known(self, outside: bool = True) -> Array:
        """The values on the boundary, and ``outside``, with 0 for the unknowns."""
        still = self.schedule.still
        beyond = [own for _, own in self._jumps] if outside else [np.empty(0)] * len(self.axes)
        values = np.zeros(
            [axis.count + len(own) for axis, own in zip(self.axes, beyond, strict=True)]
        )
        if callable(still.exterior):
            lines, gathers, inside = zip(
                *map(_readings, self.axes, beyond, still.skin), strict=True
            )
            wanted = ~np.logical_and.outer(*inside) if len(lines) == 2 else ~inside[0]
            found = np.zeros(wanted.shape)
            found[wanted] = still.exterior_at(_product(lines)[:, wanted])
            values = along_axes(gathers, found)
        if self.schedule.obstacle is not None:  # one may stop just short of the boundary
            nodes = tuple(slice(axis.count) for axis in self.axes)
            reward = self.schedule.obstacle_at(_product([axis.inside for axis in self.axes]))
            values[nodes] = np.maximum(values[nodes], reward)
        values[self._inner] = 0
        return values


class NodalInterval(NodalBox):
    """Where the ends move, so does the mesh, and its speed is taken from the drift."""

    _time: float | None = None

    def _set(self, t: float) -> None:
        self.schedule.set(t)
        if self.schedule.moves and t != self._time:
            self._time, self.axes = t, self.spacing.axes(t)
            self.__dict__.pop("_jumps", None)

    def _matrix(self, t: float) -> Matrix:
        [axis], [(jumps, _)] = self.axes, self._jumps
        [drift], [[variance]], killing = self._coefficients()
        if self.schedule.moves:
            drift = drift - self.spacing.speeds(t, axis.nodes[axis.unknowns])
        generator = (
            np.zeros((axis.size, axis.count)) if jumps is None else jumps[0] * self._intensity()
        )
        for factors, matrix in _local_terms(self.spacing, 0, axis, drift, variance):
            generator[:, : axis.count] += factors[:, None] * matrix
        self._generator = generator
        return Matrix(np.diag(killing) - generator[:, axis.unknowns])

    def _from_outside(self, known: Array) -> Array:
        return self._generator @ known


class NodalRectangle(NodalBox):
    def _matrix(self, t: float) -> Matrix:
        from scipy import sparse

        drift, covariance, killing = self._coefficients()
        ones = [sparse.eye_array(axis.count).tocsr()[axis.unknowns] for axis in self.axes]

        def along(k: int, matrix: Array) -> Any:
            return sparse.kron(*((matrix, ones[1]) if k == 0 else (ones[0], matrix)), "csr")

        terms = [
            (factors, along(k, sparse.csr_array(matrix)))
            for k, axis in enumerate(self.axes)
            for factors, matrix in _local_terms(self.spacing, k, axis, drift[k], covariance[k, k])
        ]
        if covariance[0, 1].any():
            firsts = (sparse.csr_array(axis.first(True) + axis.first(False)) for axis in self.axes)
            terms.append((covariance[0, 1] / 4, sparse.kron(*firsts, "csr")))
        self._local = sum(sparse.diags_array(factors) @ matrix for factors, matrix in terms)
        columns = np.arange(self._local.shape[1]).reshape([axis.count for axis in self.axes])
        inner = columns[self._inner].ravel()
        local = (sparse.diags_array(killing) - self._local[:, inner]).tocsr()
        self._factors = self._intensity()[:, 0]
        local.sort_indices()  # once, and not for each shift
        nearby = [
            along(k, sparse.csr_array(jumps[0, :, : axis.count] * axis.neighbours))
            for k, (axis, (jumps, _)) in enumerate(zip(self.axes, self._jumps, strict=True))
            if jumps is not None
        ]
        if not nearby:
            return Matrix(local)
        near = (sparse.diags_array(self._factors) @ sum(nearby)[:, inner]).tocsr()
        rate = self._factors.max() * sum(own.rates[0, 0] for own in self.schedule.operator.axes)
        return Matrix(local, lambda x: self._jumped(x.reshape(self.shape), self._inner), near, rate)

    def _from_outside(self, known: Array) -> Array:
        on_nodes = known[tuple(slice(axis.count) for axis in self.axes)]
        return self._local @ on_nodes.ravel() + self._jumped(known, (slice(None), slice(None)))

    def _jumped(self, values: Array, columns: Sequence[slice]) -> Array:
        """The jump operator on the ``values`` of these ``columns``."""
        first, second = (
            None if jumps is None else jumps[..., own]
            for (jumps, _), own in zip(self._jumps, columns, strict=True)
        )
        rows = self._inner if values.shape != self.shape else (slice(None), slice(None))
        image = np.zeros(self.shape)
        if first is not None:
            image += first[0] @ values[:, rows[1]]
        if second is not None:
            image += values[rows[0]] @ second[0].T
        if first is not None and second is not None:
            for n, rate in enumerate(self.schedule.operator.coupling.shock_rates, start=1):
                image += rate * first[n] @ values @ second[n].T
        return self._factors * image.ravel()


def _local_terms(
    spacing: Spacing, k: int, axis: NodalAxis, drift: Array, variance: Array
) -> list[tuple[Array, Array]]:
    """The factors and the matrices of ½σ²∂² + b∂. Each sign of b is upwinded by itself."""
    second = axis.second(bool(drift.sum() > 0), spacing.closed(k))
    if axis.continuous:
        return [(variance / 2, second), (drift, axis.first(True))]
    rising, falling = drift.clip(0), drift.clip(None, 0)
    return [(variance / 2, second), (rising, axis.first(True)), (falling, axis.first(False))]


def _readings(axis: NodalAxis, beyond: Array, skin: float) -> tuple[Array, Array, Array]:
    """Where the exterior is read along an axis, the matrix from there to its values, and which of
    those places lie inside."""
    ends = axis.mesh[[0, -1]] + np.where(axis.free, 0, [-skin, skin])
    line, count = np.concatenate([axis.sites, ends, beyond]), len(axis.sites)
    gather = np.zeros((axis.count + len(beyond), len(line)))
    gather[0, count], gather[axis.count - 1, count + 1] = ~axis.free
    gather[axis.unknowns, :count] = axis.gather
    gather[axis.count :, count + 2 :] = np.eye(len(beyond))
    inside = np.arange(len(line)) < count
    inside[count : count + 2] = axis.free
    return line, gather, inside


def _product(lines: Sequence[Array]) -> Array:
    return lines[0][None] if len(lines) == 1 else np.array(np.meshgrid(*lines, indexing="ij"))
