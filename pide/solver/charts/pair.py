"""Two coupled charts: L v = −1 on the rectangle, with the Kronecker terms of the test.

When both are calm, L may be singular to rounding. With π the quasi-stationary law and κ the rate
of alarms from each state, v = c + w, where c = π·1/π·κ and −L w = 1 − cκ. Both π and w are found
with a shift that keeps the matrix regular, and always from residuals, which keeps the digits of
rare states.
"""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from pide.numerics import Array
from pide.solver.charts import tuning
from pide.solver.charts.axis import ChartAxis
from pide.solver.charts.chart import CALM, CHANGED, Scheme
from pide.solver.charts.elements import ElementLevel
from pide.solver.problem.operator import Operator
from pide.solver.refinement.level import Refinable
from pide.solver.tensor.product import Product
from pide.solver.tensor.tuning import DEGREE_GAP, GRADING, MAX_DEGREE

WORLDS = (CALM, CHANGED), (CHANGED, CALM), (CHANGED, CHANGED)


class PairRuns:
    """The ``means`` on these meshes: the calm one, then the `WORLDS`' delays and steady delays."""

    def __init__(
        self,
        operator: Operator,
        schemes: Sequence[Scheme],
        meshes: Sequence[Array],
        degree: int,
        shift: float,
        tolerance: float,
    ) -> None:
        self._operator, self._allowed = operator, tuning.SETTLED_SHARE * tolerance
        self._axes = [
            [ChartAxis(scheme, process.variant(v), mesh, degree) for v in (CALM, CHANGED)]
            for scheme, process, mesh in zip(schemes, operator.axes, meshes, strict=True)
        ]
        first, second = (own[CALM] for own in self._axes)
        self.unknowns, self.unsettled = first.size * second.size, 0.0
        self._start = np.outer(first.start, second.start)
        self._plateau = np.outer(first.plateau, second.plateau)
        self._load = np.outer(first.mass @ first.ones, second.mass @ second.ones)
        past_thresholds = np.outer(first.ones, second.ones) - np.pad(self._plateau, (0, 2))

        calm = self._product((CALM, CALM), shift)
        alarms = shift * calm.weigh(past_thresholds) - calm(past_thresholds)
        law = self._quasi_stationary(calm, shift, alarms)
        readouts = np.array([self._start, calm.weigh(law)])
        delays = [self._delays(self._product(world, 0.0), readouts) for world in WORLDS]
        self.means = np.append(self._calm(calm, shift, alarms, law), np.transpose(delays))

    def _product(self, variants: Sequence[int], shift: float) -> Product:
        axes = [own[v] for own, v in zip(self._axes, variants, strict=True)]
        return Product.killed(self._operator, axes, partial(_constant, shift))

    def _quasi_stationary(self, calm: Product, shift: float, alarms: Array) -> Array:
        """By inverse iteration. It has the total mass 1."""
        transposed, plateau = calm.transposed(), calm.weigh(self._plateau)
        law = calm.invert(self._start, tuning.PAIR_RESIDUAL, transposed=True)
        for _ in range(tuning.MAX_ITERATIONS):
            law /= np.vdot(law, self._load)
            rate = np.vdot(law, alarms) / np.vdot(law, plateau)
            residual = (rate + shift) * calm.weigh(law) - transposed(law)
            change = calm.invert(residual, tuning.PAIR_RESIDUAL, transposed=True)
            change -= np.vdot(change, self._load) * law
            law += change
            moving = abs(np.vdot(change, alarms) / np.vdot(law, alarms))
            moving += math.sqrt(np.vdot(change, calm.weigh(change)) / np.vdot(law, calm.weigh(law)))
            if moving < self._allowed:
                break
        self.unsettled += moving
        return law

    def _calm(self, calm: Product, shift: float, alarms: Array, law: Array) -> float:
        level = 1 / np.vdot(law, alarms)
        rest, value = np.zeros(calm.shape), math.inf
        for _ in range(tuning.MAX_ITERATIONS):
            residual = self._load - level * alarms - calm(rest) + shift * calm.weigh(rest)
            rest += calm.invert(residual, tuning.PAIR_RESIDUAL)
            # The rest has no part along the law, but for what inexact solves leave.
            stray = np.vdot(law, calm.weigh(rest)) / np.vdot(law, calm.weigh(self._plateau))
            before, value = value, level + np.vdot(self._start, rest) - stray
            if (moving := abs(before / value - 1)) < self._allowed:
                break
        self.unsettled += moving
        return float(value)

    def _delays(self, product: Product, readouts: Array) -> Array:
        solution = np.zeros(product.shape)
        for _ in range(tuning.MAX_ITERATIONS):
            change = product.invert(self._load - product(solution), tuning.PAIR_RESIDUAL)
            solution += change
            values, changes = (np.tensordot(readouts, x) for x in (solution, change))
            # The next change would be about as much smaller again.
            if (moving := abs(changes / values).max() ** 1.5) < self._allowed:
                break
        self.unsettled += moving
        return values


class PairLevel(Refinable):
    """It starts on the meshes that the charts needed ``alone``. Each finer level has a higher
    degree and smaller corners, and its error is the change from the level before."""

    method = "tensor"

    def __init__(
        self,
        operator: Operator,
        alone: Sequence[ElementLevel],
        tolerance: float,
        coarser: "PairLevel | None" = None,
    ) -> None:
        self.operator, self.alone, self.batch = operator, alone, alone[0].scheme.batch(tolerance)
        if coarser:
            self.meshes: list[Array] = [
                self._finer(mesh, coarser.degree) for mesh in coarser.meshes
            ]
            self.degree: int = min(coarser.degree + DEGREE_GAP, MAX_DEGREE)
            coarse = coarser.runs
        else:
            meshes, self.degree = [level.mesh for level in alone], alone[0].degree
            coarse = self._runs(meshes, self.degree - DEGREE_GAP)
            self.meshes = [self._finer(mesh, self.degree) for mesh in meshes]
        self.runs: PairRuns = self._runs(self.meshes, self.degree)
        self.values = self.runs.means[None]
        change = abs(coarse.means / self.runs.means - 1)
        safety, floor = np.max([(level.safety, level.floor) for level in alone], axis=0)
        floor += self.runs.unsettled + operator.coupling.dropped
        self.errors = np.nan_to_num(safety * change + floor, nan=np.inf)[None]

    def refined(self, tolerances: Array) -> "PairLevel | None":
        growth = 4 if self.degree == MAX_DEGREE else 2
        if growth * self.runs.unknowns > tuning.MAX_PAIR_UNKNOWNS:
            return None
        return PairLevel(self.operator, self.alone, tolerances[0], self)

    def _runs(self, meshes: Sequence[Array], degree: int) -> PairRuns:
        schemes = [level.scheme for level in self.alone]
        shift = tuning.PAIR_SHIFT / max(level.fine.means[CHANGED] for level in self.alone)
        return PairRuns(self.operator, schemes, meshes, degree, shift, self.batch.tolerance)

    def _finer(self, mesh: Array, degree: int) -> Array:
        if degree == MAX_DEGREE:
            return np.union1d(mesh, (mesh[1:] + mesh[:-1]) / 2)
        if self.operator.clock.interval:  # a step smooths the corners
            return mesh
        ends = [-1] if self.alone[0].scheme.summed else [0, -1]
        nodes = [mesh[end] + (mesh[1 + 3 * end] - mesh[end]) / GRADING for end in ends]
        return np.union1d(mesh, nodes)


def _constant(value: float, points: Array) -> Array:
    return np.full(points.shape[1:], value)
