"""What the meshes of a problem on a box must follow: its scales, its ends and its breaks."""

import numpy as np

from pide.errors import InputError, SolveError
from pide.numerics import Array
from pide.solver.evolution.landmarks import (
    landmarks,
    payoffs,
    running_data,
    varying_coefficients,
)
from pide.solver.evolution.schedule import Schedule
from pide.solver.tensor.closed import barriers, closed_nodes
from pide.solver.tensor.coefficients import Local
from pide.solver.tensor.tuning import MAX_ECHOES

_OFF_END = np.array([1e-9, 1e-7])  # of the axis
_UNATTAINABLE = 0.99e4  # the variance grows so much between those two, if it is quadratic


class Setting:
    """Lists have an entry for each axis. Places are those at time 0."""

    def __init__(self, schedule: Schedule, tolerance: float) -> None:
        self.schedule, self.tolerance = schedule, tolerance
        problem, axes = schedule.problem, range(schedule.problem.dimension)
        self.bounds, self.starts = problem.bounds, problem.starts
        self.has_tails = any(process.jumps for process in schedule.operator.axes) and bool(
            schedule.still.survey and schedule.still.survey.power_tails
        )
        self.scales, self.near = schedule.scales, schedule.near
        times, end = schedule.sampled_times, [schedule.end]
        self.running = [landmarks(schedule, running_data(schedule), times, k) for k in axes]
        varying = varying_coefficients(schedule)
        self.varying = [landmarks(schedule, varying, times, k) for k in axes]
        is_scanned = schedule.terminal is schedule.obstacle
        final = [] if is_scanned or schedule.end < (problem.horizon or 0) else payoffs(schedule)
        self.final = [landmarks(schedule, final, end, k) for k in axes]
        self.is_aligned = all(own.aligned for own in (*self.running, *self.final))
        schedule.set(schedule.end / 2)
        self.barriers = [self._barriers(k) for k in axes]
        self.continuous = [self._is_continuous(k) for k in axes]
        assert problem.reflecting_sides is not None
        self.free = problem.reflecting_sides | [self._is_out_of_reach(k) for k in axes]
        self._refuse_endless_gain()

    def along(self, k: int) -> Local:
        """The coefficients on a line along axis k."""

        def local(points: Array) -> tuple[Array, Array]:
            whole = np.multiply.outer(self.near.mean(axis=1), np.ones(points.shape[1:]))
            whole[k] = points[0]
            drift, covariance = self.schedule.operator.local(whole)
            return drift[[k]], covariance[[k]][:, [k]]

        return local

    def remoteness(self, k: int, places: Array) -> Array:
        """How many spreads lie between these places and the nearest path from a start."""
        if not self.starts.size:
            return np.zeros(np.shape(places))
        own = self.scales[k]
        gaps = abs(np.subtract.outer(places, self.starts[k] + own.travel / 2)).min(axis=-1)
        return np.maximum(gaps - abs(own.travel) / 2, 0) / own.spread

    def echoes(self, k: int, breaks: Array) -> Array:
        """Where u steps, if the process rests between jumps of fixed sizes."""
        process, (lower, upper) = self.schedule.operator.axes[k], self.bounds[k]
        if not process.jumps or process.moves_between_jumps or self.schedule.operator.varying:
            return np.empty(0)
        same = _OFF_END[0] * (upper - lower)
        found = latest = np.append(breaks, [lower, upper])
        while len(latest) and len(found) < MAX_ECHOES[len(self.bounds)]:
            places = np.unique(np.subtract.outer(latest, process.jumps.atom_sizes))
            is_new = abs(places[:, None] - found).min(axis=1) > same
            is_new &= np.diff(places, prepend=-np.inf) > same
            latest = places[is_new & (lower < places) & (places < upper)]
            found = np.append(found, latest)
        echoes = found[len(breaks) + 2 :]
        for start in self.starts[k, (abs(self.starts[k, :, None] - echoes) < same).any(axis=1)]:
            raise InputError(
                f"from the start {start:g}, jumps land exactly on the boundary or on a step of "
                "the data; put those between the points visited, as in x > 9.5"
            )
        return echoes

    def _refuse_endless_gain(self) -> None:
        still = self.schedule.still
        if self.schedule.end or not self.free.all() or still.killing_at(still.probes).any():
            return
        if still.source_at(still.probes).min() > 0:
            raise SolveError(
                "the problem has no finite solution: the process never leaves, and waiting gains"
            )

    def _barriers(self, k: int) -> Array:
        if not self.schedule.operator.varying or self.schedule.moves:
            return np.empty(0)
        return barriers(self.bounds[k], self.along(k))

    def _is_continuous(self, k: int) -> bool:
        if not self.scales[k].diffuses or len(self.barriers[k]):
            return False
        places = np.append(self.varying[k].breaks, self.varying[k].nodes)
        gap = 10 * _OFF_END[0] * np.ptp(self.bounds[k])
        sides = (places + np.array([[-gap], [gap]])).clip(*self.bounds[k])
        # Collocation at a shared node would take the wrong mean of two variances.
        [[(below, above)]] = self.along(k)(sides[None])[1]
        return bool(np.allclose(below, above, rtol=1e-4, atol=0))

    def _is_out_of_reach(self, k: int) -> Array:
        """Which ends the process cannot get to but by a jump."""
        if not self.schedule.operator.varying or self.schedule.moves:
            return np.zeros(2, bool)
        ends, local = self.bounds[k], self.along(k)
        places = ends[:, None] + np.ptp(ends) * np.outer([1, -1], _OFF_END)
        [drifts], [[variances]] = local(places[None])
        fades = (variances[:, 1] > _UNATTAINABLE * variances[:, 0]) & (variances[:, 0] > 0)
        fades &= abs(drifts[:, 0]) <= 2 * _OFF_END[0] / _OFF_END[1] * abs(drifts[:, 1])
        return closed_nodes(ends, local) | fades
