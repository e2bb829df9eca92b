"""One chart by finite elements: L v = −1, with v = 0 past the threshold.

False alarms may be so rare that L is singular to rounding. So the first basis function gives way
to the constant 1, whose image is minus the rate of alarms and is known to full relative accuracy.
The calm equations are then weighted by e^{−x}, as the chart's visits are.
"""

from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from pide.numerics import Array
from pide.solver.charts import tuning
from pide.solver.charts.axis import ChartAxis
from pide.solver.charts.chart import CALM, CHANGED, DecayingRuns, Scheme, log_rate, rarity
from pide.solver.charts.grid import first_degree, first_mesh
from pide.solver.linalg.decay import Decay
from pide.solver.problem import clusters
from pide.solver.refinement.level import Refinable, TooRough
from pide.solver.tensor import grading
from pide.solver.tensor.tuning import DEGREE_GAP, QUADRATURE_ERROR


class ElementRuns(DecayingRuns):
    """`Runs` from the first ``size`` unknowns of an ``axis``."""

    def __init__(self, axis: ChartAxis, size: int) -> None:
        self.scheme, self._clock = axis.scheme, axis.scheme.operator.clock
        mesh, support = axis.space.mesh, axis.space.support[:, :size]
        # What the rows are weighted by, as [variant, row].
        self.weights = np.ones((2, size))
        self.weights[CALM] = np.exp(-mesh[support.argmax(axis=0)].clip(0))
        generators, mass = axis.generators[0, :, :size], axis.mass[:size]
        self.matrices = -generators[..., :size]
        self.matrices[..., 0] = generators[..., -1]
        self.matrices *= self.weights[..., None]
        self.masses = self.weights[..., None] * mass[:, :size]
        self.masses[..., 0] = self.weights * (mass[:, :-2] @ axis.plateau)
        self.loads = self.weights * (mass @ axis.ones)
        self.start = axis.start[:size].copy()
        self.start[0] = 1

        self.inverses = np.linalg.inv(self.matrices)
        self.solutions = np.matvec(self.inverses, self.loads)
        residuals = self.loads - np.matvec(self.matrices, self.solutions)
        self.solutions += np.matvec(self.inverses, residuals)
        self.settled, hazard = self._quasi_stationary()
        self.means = np.append(self.solutions @ self.start, self.settled @ self.solutions[CHANGED])
        self.rate = log_rate(hazard, self._clock.interval)

    def _quasi_stationary(self) -> tuple[Array, float]:
        """The row that averages a function over that law, and the law's rate of alarms."""
        resolvent = self.inverses[CALM] @ self.masses[CALM]
        scale = self.solutions[CALM] @ self.start
        power = resolvent / scale
        for _ in range(tuning.SQUARINGS):
            power = power @ power
            power /= abs(power).max()
        row = self.start @ power
        visits = row @ self.inverses[CALM]
        law = visits @ self.masses[CALM]
        return law / (visits @ self.loads[CALM]), float(visits @ self.matrices[CALM, :, 0] / law[0])

    @cached_property
    def decays(self) -> list[Decay]:
        tick = self._clock.tick(1 / self.means[CHANGED])
        mass, generators = self.masses[CHANGED], -self.matrices / self.weights[..., None]
        first = lapack.dgesv(mass, self.loads[CHANGED])[2]
        # A walk's step is exact, and a tick of continuous time is one backward Euler step.
        implicit = mass - (tick - self._clock.interval) * generators
        changes = np.linalg.solve(implicit, tick * generators)
        readouts = self.start[:, None], np.array([self.start, self.settled]).T
        return [Decay(changes[v], tick, first, readouts[v]) for v in (CALM, CHANGED)]


class ElementLevel(Refinable):
    """The three mean run lengths, whose error is their change from a lower degree."""

    method = "tensor"

    def __init__(self, scheme: Scheme, tolerance: float, mesh: Array | None = None) -> None:
        self.scheme, self.batch = scheme, scheme.batch(tolerance)
        self.mesh = first_mesh(scheme, tolerance) if mesh is None else mesh
        self.degree = first_degree(tolerance)
        axis = ChartAxis(scheme, scheme.process, self.mesh, self.degree)
        self.fine = ElementRuns(axis, axis.size)
        lower = axis
        if not (scheme.interval or scheme.summed):  # the push at the end depends on the degree
            lower = ChartAxis(scheme, scheme.process, self.mesh, self.degree - DEGREE_GAP)
        self.coarse = ElementRuns(lower, axis.space.size_at(self.degree - DEGREE_GAP))
        self.values = self.fine.means[None]
        self._by_cell = axis.space.by_cell(self._shares().T)
        change = abs(self.coarse.means / self.fine.means - 1)
        # The cells' parts may cancel by chance, so they are also added in squares.
        change = np.maximum(change, np.linalg.norm(self._by_cell, axis=0))
        is_smooth = scheme.process.jumps is None or not len(scheme.process.clusters[0])
        self.safety = tuning.SMOOTH_SAFETY if is_smooth else tuning.ROUGH_SAFETY
        self.floor = QUADRATURE_ERROR + scheme.problem.uncertainty + blur(scheme)
        self.floor += scheme.unseen(abs(self.fine.means[CALM]))
        if scheme.summed:
            self.floor += tuning.CUT_SHARE * tolerance
        self.errors = np.nan_to_num(self.safety * change + self.floor, nan=np.inf)[None]

    def refined(self, tolerances: Array) -> "ElementLevel | None":
        excess = self.safety * self._by_cell.max(axis=1) / tolerances[0]
        marked = np.where(excess >= excess.max() / 10, np.maximum(excess, 1e-9), 0)
        return self._on(grading.refined(self.scheme.process, self.mesh, marked))

    def finer(self) -> "ElementLevel | None":
        """With the wider cells halved, for the fronts in the survival curves."""
        widths = np.diff(self.mesh)
        widths[self.mesh[1:] < 0] = 0
        middles = (self.mesh[:-1] + widths / 2)[widths > widths.max() / 4]
        return self._on(np.union1d(self.mesh, middles))

    def cause(self) -> str | None:
        return rarity(self.scheme, self.fine.means[CALM], self.batch.tolerance)

    def _on(self, mesh: Array) -> "ElementLevel | None":
        if self.floor > self.batch.tolerance:
            return None
        may_march = self.fine.means[CHANGED] <= tuning.MARCHED_DELAY * self.scheme.interval
        most = tuning.MAX_WALK_CELLS if may_march else tuning.MAX_CELLS
        if len(self.mesh) < len(mesh) <= most + self.scheme.threshold / 2:
            return ElementLevel(self.scheme, self.batch.tolerance, mesh)
        if may_march and self.scheme.interval:
            raise TooRough("finite elements cannot follow this chart's steps")
        return None

    def _shares(self) -> Array:
        """[run, unknown]: the coarse solution's residual, weighted by the adjoint, and relative."""
        fine, coarse = self.fine, self.coarse.solutions
        residuals = fine.loads - np.matvec(fine.matrices[..., : coarse.shape[1]], coarse)
        variants = [CALM, CHANGED, CHANGED]
        readouts = np.array([fine.start, fine.start, fine.settled])
        adjoints = np.vecmat(readouts, fine.inverses[variants])
        return adjoints * residuals[variants] / fine.means[:, None]


def blur(scheme: Scheme) -> float:
    """The error from clustered steps that no two degrees show."""
    return clusters.blur(scheme.problem)
