"""The tensor method's `Discretisation`: how the spacing of a box is coarsened and refined."""

import math
from dataclasses import dataclass, replace

import numpy as np

from pide.numerics import Array
from pide.solver.evolution import tuning
from pide.solver.evolution.nodal_box import NodalBox, NodalInterval, NodalRectangle
from pide.solver.evolution.spacing import Focus, Spacing
from pide.solver.evolution.stepping import Trajectory

_SEEN = 3.0  # spreads from the starts, within which a free boundary in the plane is followed


@dataclass(frozen=True)
class BoxScheme:
    spacing: Spacing
    name, is_uniform = "tensor", True

    @property
    def unresolved(self) -> float:
        return sum(error for _, error in self.spacing.outside)

    @property
    def fits(self) -> bool:
        return self.spacing.unknowns <= tuning.MAX_UNKNOWNS[len(self.spacing.meshes)]

    @property
    def least_steps(self) -> int:
        spacing = self.spacing
        widths = np.array([spacing.finest_on_the_way(k) for k in range(len(spacing.meshes))])
        return spacing.setting.schedule.stable_steps(widths / (spacing.degree + 1))

    def nodes(self) -> NodalBox:
        return (NodalInterval if len(self.spacing.meshes) == 1 else NodalRectangle)(self.spacing)

    def coarser(self) -> "BoxScheme":
        """At a free boundary the error turns on where the nodes are, so none may be shared."""
        spacing = self.spacing
        if spacing.setting.schedule.obstacle is None:
            spacing = replace(spacing, degree=spacing.degree - tuning.DEGREE_GAP)
            if any(own.infinite_activity for own in spacing.setting.schedule.operator.axes):
                # No degree follows the singularity at an end.
                spacing = replace(spacing, resolution=spacing.resolution / tuning.REFINEMENT**0.5)
            return BoxScheme(spacing)
        resolution = spacing.resolution / tuning.COARSENING[len(spacing.setting.bounds)]
        return BoxScheme(replace(spacing, resolution=resolution, degree=spacing.degree - 1))

    def refined(self, excess: float, found: Trajectory) -> "BoxScheme":
        spacing = self.spacing
        if spacing.setting.schedule.obstacle is not None:
            factor = tuning.REFINEMENT
            return BoxScheme(replace(spacing, resolution=factor * spacing.resolution)).following(
                found
            )
        highest = tuning.HIGHEST_DEGREE[len(spacing.meshes)]
        degree = max(min(spacing.degree + tuning.DEGREE_GAP, highest), spacing.degree)
        factor = tuning.REFINEMENT ** (0.5 if degree > spacing.degree else 1)
        return BoxScheme(replace(spacing, degree=degree, resolution=factor * spacing.resolution))

    def following(self, found: Trajectory) -> "BoxScheme":
        """With fine cells wherever the free boundary has been."""
        nodes = found.nodes
        assert isinstance(nodes, NodalBox)
        stretches = [own[-max(len(own) - 1, 1) :].reshape(-1, *nodes.shape) for own in found.held]
        fronts: tuple[tuple[Focus, ...], ...]
        if len(nodes.shape) == 1:
            fronts = (tuple(focus for held in stretches for focus in self._on_a_line(nodes, held)),)
        else:
            fronts = self._in_plane(
                nodes, np.concatenate([own[len(own) // 2 :] for own in stretches])
            )
        return BoxScheme(replace(self.spacing, fronts=fronts))

    def _on_a_line(self, nodes: NodalBox, held: Array) -> list[Focus]:
        """From held[step, node], in one stretch of time."""
        x, width = self._lines(nodes)[0], self._width(0)
        changes = np.diff(held, axis=1)
        swept = changes.any(axis=0)
        passed = np.diff(held, axis=0).any(axis=0)  # it may pass several nodes in one step
        swept |= passed[1:] | passed[:-1]
        foci = [Focus(a, b, width * self._leniency(0, a, b)) for a, b in _spans(x, swept)]
        for a, b in _spans(x, changes[-1]):
            last = tuning.LAST_BOUNDARY_SHARE * width * self._leniency(0, a, b)
            foci.append(Focus(a, b, last if passed.any() else min(last, b - a)))
        return foci

    def _in_plane(self, nodes: NodalBox, held: Array) -> tuple[tuple[Focus, ...], ...]:
        """An axis gets finer cells the more squarely the boundary faces it."""
        setting, lines = self.spacing.setting, self._lines(nodes)
        distances = np.hypot.outer(*map(setting.remoteness, range(2), lines))
        changes, facing = [], []
        for k in range(2):
            own = np.diff(np.moveaxis(held, 1 + k, 1), axis=1)
            own = own & (np.moveaxis(distances, k, 0)[1:] < _SEEN)
            changes.append(own.any(axis=(0, 2)))
            facing.append(
                (own[-1] @ nodes.axes[1 - k].weights).sum() / setting.scales[1 - k].spread + 1e-9
            )
        fronts = []
        for k in range(2):
            width = self._width(k) * max(facing) / facing[k]
            fronts.append(tuple(Focus(a, b, width) for a, b in _spans(lines[k], changes[k])))
        return tuple(fronts)

    def _width(self, k: int) -> float:
        setting = self.spacing.setting
        factor = tuning.FREE_BOUNDARY_CELL[len(setting.bounds)]
        return factor * math.sqrt(setting.tolerance) * setting.scales[k].spread

    def _leniency(self, k: int, lower: float, upper: float) -> float:
        return float(self.spacing.leniency(k, np.linspace(lower, upper, 9)).min())

    @staticmethod
    def _lines(nodes: NodalBox) -> list[Array]:
        return [axis.nodes[axis.unknowns] for axis in nodes.spacing.axes()]


def _spans(x: Array, marked: Array) -> list[tuple[float, float]]:
    """The ends of each run of ``marked`` gaps between the points x."""
    edges = np.flatnonzero(np.diff(marked, prepend=False, append=False))
    return list(zip(x[edges[::2]], x[edges[1::2]], strict=True))
