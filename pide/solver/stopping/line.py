"""One axis as a chain: its nodes at each look, and its moves from one look to the next."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pide.numerics import Array
from pide.solver.stopping import tuning
from pide.solver.stopping.kernels import STILL, Moves, Stencil
from pide.solver.stopping.looks import Looks
from pide.solver.stopping.problem import Hidden

_LATTICE_SLACK = 1e-8  # of a spacing
_FINEST_LATTICE = 1e-3  # in scales
_CREEP = 0.2451, 0.4302  # spacings in a look, by axis: the most even sequence in a square
_END_NODES = 3  # past where a process can get, so that no stencil is cut short


@dataclass(frozen=True)
class Line:
    """At look n, node i is at velocity·time + spacing·(``firsts[n]`` + i), for i < ``counts[n]``.

    Look 0 is the start. ``stencils[stride][variant]`` lead to a look, and a move past an end of
    the grid lands on that end. If the line is ``smooth``, the chain's mass stands for a density.
    """

    spacing: float
    velocity: float
    firsts: Array
    counts: Array
    stencils: dict[int, list[Stencil]]
    smooth: bool

    @classmethod
    def point(cls, looks: Looks) -> "Line":
        """Stands in for an axis that a problem does not have."""
        ones = np.ones(len(looks.strides) + 1, int)
        return cls(1.0, 0.0, 0 * ones, ones, dict.fromkeys(looks.strides.tolist(), [STILL]), False)  # noqa: RUF024


class Layout:
    """Chooses the grid of an ``axis``.

    Steps on a lattice are followed exactly. Where steps cluster, the grid travels with the largest
    cluster, which then stays on a node. Any other grid creeps, so that a boundary that stands still
    meets its cells at every phase, and their errors cancel.
    """

    def __init__(self, hidden: Hidden, axis: int, looks: Looks) -> None:
        self.hidden, self.axis, self.looks = hidden, axis, looks
        self.process, self.window = hidden.operator.axes[axis], hidden.windows[axis]
        self.is_walk = bool(hidden.interval) and self.process.jumps is not None
        self.stride = int(looks.strides[0])
        self.spacing, self.smooth = (self.lattice, False) if self.lattice else self._resolving()

    def line(self, fineness: float) -> Line:
        spacing = self.lattice or self.spacing / fineness
        creep = _CREEP[self.axis] * spacing / (self.stride * self.looks.tick)
        velocity = creep if self.smooth else self._cluster_velocity
        times = np.append(0.0, self.looks.times)
        low, high = self._ends(times, fineness, spacing) - velocity * times
        firsts, lasts = np.floor(low / spacing).astype(int), np.ceil(high / spacing).astype(int)
        firsts[0] = lasts[0] = 0
        strides = np.unique(self.looks.strides).tolist()
        stencils = dict(zip(strides, self._stencils(spacing, velocity, strides), strict=True))
        return Line(spacing, velocity, firsts, lasts - firsts + 1, stencils, self.smooth)

    @cached_property
    def lattice(self) -> float:
        """The spacing of the lattice on which all jumps lie, or 0."""
        process, jumps = self.process, self.process.jumps
        if jumps is None or process.volatility or len(jumps.sizes) or process.infinite_activity:
            return 0.0
        sizes = np.unique(jumps.atom_sizes if self.is_walk else np.append(jumps.atom_sizes, 0))
        gaps = np.diff(sizes)
        spacing = gaps.min() if len(gaps) else 0.0
        if spacing < _FINEST_LATTICE * self.window.scale:
            return 0.0
        multiples = gaps / spacing
        is_even = (abs(multiples - multiples.round()) < _LATTICE_SLACK * multiples).all()
        return float(gaps.sum() / multiples.round().sum()) if is_even else 0.0

    @cached_property
    def _cluster_velocity(self) -> float:
        process = self.process
        if not self.is_walk:
            return float(process.drifts.mean())
        assert process.jumps is not None
        if self.lattice:
            likeliest = process.jumps.atom_masses[:, :2].min(axis=1).argmax()
            return float(process.jumps.atom_sizes[likeliest] / self.hidden.interval)
        sizes, shares = process.clusters
        if len(sizes):
            return float(sizes[shares.argmax()] / self.hidden.interval)
        sizes, masses = process.jumps.rule(np.empty(0))
        below = masses[:, 0].cumsum()
        return float(sizes[np.searchsorted(below, below[-1] / 2)] / self.hidden.interval)

    def _resolving(self) -> tuple[float, bool]:
        """A spacing, and whether the first move spreads over several nodes of it."""
        process, axes = self.process, len(self.hidden.windows)
        variance = process.volatility**2 + process.crossing_rate(1.0)
        spread = math.sqrt(variance * self.stride * self.looks.tick)
        spacing = min(
            tuning.SPACING_IN_SPREADS * spread, tuning.SPACING_IN_SCALES * self.window.scale
        )
        finer = tuning.FINER_ALONE if axes == 1 else 1.0
        if process.jumps is None:
            return spacing / finer, True
        finest = min(2 * self.window.margin / tuning.ROUGH_NODES[axes], spacing / finer)
        largest = process.clusters[1].max(initial=0) ** self.stride if self.is_walk else 0.0
        if not self.is_walk and not process.volatility and not process.infinite_activity:
            largest = math.exp(-process.rates[:, 0].min() * self.stride * self.looks.tick)
        least = finest / (tuning.FINER_FOR_NOISE if process.volatility else 1)
        while spacing >= least and largest < tuning.LARGEST_CLUSTER:
            [stencils] = self._stencils(spacing, 0.0, [self.stride])
            if max(own.weights[1:-1].max(initial=0) for own in stencils) < tuning.LARGEST_WEIGHT:
                return spacing / finer, True
            spacing /= tuning.REFINEMENT
        return finest, False

    def _ends(self, times: Array, fineness: float, spacing: float) -> Array:
        """[lower or upper, look]: the window, or as much of it as the process can reach."""
        window, process, outward = self.window, self.process, np.array([[-1], [1]])
        margin = window.margin + tuning.MARGIN_GROWTH * window.scale * math.log(fineness)
        ends = np.outer(window.speeds, times) + outward * margin
        if process.jumps is not None:
            return ends
        deviations = math.sqrt(-2 * math.log(self.hidden.negligible))
        spread = deviations * abs(process.volatility) * np.sqrt(times) + _END_NODES * spacing
        reach = np.outer([process.drifts.min(), process.drifts.max()], times) + outward * spread
        return ends.clip(*reach)

    def _stencils(self, spacing: float, velocity: float, strides: list[int]) -> list[list[Stencil]]:
        longest = max(strides) * self.looks.tick
        travel = abs(velocity) * longest + np.ptp(self.window.speeds) * self.looks.horizon
        reach = math.ceil((3 * self.window.margin + travel) / spacing) + _END_NODES
        moves = Moves(self.process, spacing, velocity, reach)
        if self.is_walk:
            steps = moves.of_walk(self.hidden.interval)
            found = [[own.power(stride, reach) for own in steps] for stride in strides]
        else:
            found = [moves.in_time(stride * self.looks.tick) for stride in strides]
        return [[own.trimmed(self.hidden.negligible) for own in each] for each in found]
