"""The Galerkin matrices of a chart's statistic.

The CUSUM is the ratio, reflected at 0. Shiryaev-Roberts's x = log R has the generator
L + e^{−x} ∂ in continuous time, and a walk first moves to log(1 + eˣ) and then takes its step.
Its mesh is cut off, with reflection, where R is as good as 0.
"""

from functools import cache, cached_property

import numpy as np
from numpy.polynomial import legendre

from pide.numerics import Array
from pide.solver.charts.chart import Scheme
from pide.solver.problem.operator import Operator
from pide.solver.problem.process import Process
from pide.solver.tensor.axis import Axis
from pide.solver.tensor.coefficients import multiplied, varying_generator
from pide.solver.tensor.space import Space

_DISTINCT = 1e-7  # between two nodes


class ChartAxis(Axis):
    """With the lower end reflecting, and a local basis, which keeps the digits of rare states."""

    def __init__(self, scheme: Scheme, process: Process, mesh: Array, degree: int) -> None:
        self.scheme = scheme
        space = _space(scheme, mesh, degree)
        super().__init__(process, space, np.zeros((1, process.variants)))

    @cached_property
    def plateau(self) -> Array:
        """The unknowns of the function that is 1, as far as the space allows at the upper end."""
        space, found = self.space, np.zeros(self.size)
        found[: space.cells + space.first_states] = 1
        if not space.continuous:
            found[space.first_states :][: space.cells] = np.sqrt(space.widths)
        return found

    @cached_property
    def ones(self) -> Array:
        """The columns of the function that is 1 everywhere, also past the threshold."""
        return np.append(self.plateau, [0, 1])

    @cached_property
    def start(self) -> Array:
        """The row that reads a function where the chart starts."""
        return self.space.beyond[0, :-2]

    @cached_property
    def generators(self) -> Array:
        if not self.scheme.summed:
            return self.with_local_terms(self.jumps)
        if self.scheme.interval:
            _, before, after = self._summing
            assert self.jumps is not None
            return (before @ after[:-2] - self.mass) / self.scheme.interval + self.jumps[:, :, 0]
        if self.space.continuous:
            return self.with_local_terms(self.jumps) + self._rising()
        return np.array([[self._flowing(variant) for variant in range(self.process.variants)]])

    @cached_property
    def jumps(self) -> Array | None:
        if not (self.scheme.summed and self.scheme.interval):
            return Axis(self.process, self.space, self.tilts).jumps
        wide, before, after = self._summing
        return before @ Axis(self.process, wide, self.tilts).jumps @ after

    def _rising(self) -> Array:
        """e^{−x} ∂, cell by cell, so that its vast rates at low x never meet the far cells."""
        cells = Space(self.space.mesh, self.space.degree, False, reflects=(True, False))
        rates, derivative = np.exp(-cells.points), cells.derivative(upward=True)
        return self.space.restrict(multiplied(Axis(self.process, cells), rates, derivative))

    def _flowing(self, variant: int) -> Array:
        """With little diffusion, the whole drift is upwinded as one."""
        process = self.process.variant(variant)

        def local(points: Array) -> tuple[Array, Array]:
            variances = np.full((1, *points.shape), process.volatility**2)
            return process.drifts[0] + np.exp(-points), variances

        axis = Axis(process, self.space)
        axis.jumps = None if self.jumps is None else self.jumps[:, [variant]]
        return varying_generator(axis, Operator((process,), varying=local))

    @cached_property
    def _summing(self) -> tuple[Space, Array, Array]:
        """A wider space, in which the step is taken, and the matrices on both sides of the step.

        The first reads a function of that space at log(1 + eˣ), and the second puts one into it.
        """
        space = self.space
        mesh, top = space.mesh, space.mesh[-1]
        images = np.logaddexp(0, mesh)
        apart = abs(images[:, None] - mesh).min(axis=1) > _DISTINCT
        apart &= np.diff(images, append=np.inf) > _DISTINCT
        wide = _space(self.scheme, np.union1d(mesh, images[apart]), space.degree)

        positive = wide.mesh[wide.mesh > 0]
        origins = positive + np.log(-np.expm1(-positive))
        x, weights = _quadrature(np.union1d(mesh, origins.clip(mesh[0], top)), space.degree)
        before = (space.values(x).T * weights)[:-2] @ wide.values(np.logaddexp(0, x))[:, :-2]

        x, weights = _quadrature(wide.mesh, space.degree)
        values = np.where((x > top)[:, None], space.beyond[1], space.values(x.clip(max=top)))
        after = (wide.values(x).T * weights) @ values
        before[0, 0] = after[0, 0] = after[-1, -1] = 1
        return wide, before, after


def _space(scheme: Scheme, mesh: Array, degree: int) -> Space:
    first_states = scheme.operator.clock.first_states
    return Space(mesh, degree, scheme.process.diffuses, first_states, True, (True, False))


def _quadrature(mesh: Array, degree: int) -> tuple[Array, Array]:
    nodes, weights = _gauss(degree + 5)
    halves = np.diff(mesh)[:, None] / 2
    return (mesh[:-1, None] + halves * (1 + nodes)).ravel(), (halves * weights).ravel()


_gauss = cache(legendre.leggauss)
