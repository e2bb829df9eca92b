"""q − L on a product of axes, and its inverse."""

from collections.abc import Callable, Sequence
from functools import cached_property, reduce

import numpy as np
from scipy.linalg import lapack

from pide.errors import SolveError
from pide.numerics import Array
from pide.solver.linalg.kronecker import KroneckerSystems
from pide.solver.problem.operator import Operator
from pide.solver.tensor.axis import Axis
from pide.solver.tensor.coefficients import multiplied, varying_generator

type Part = tuple[tuple[slice, ...], bool]  # of a batch, and whether to try to diagonalise it

_BLOCK = 5000  # points that are read at once


class Product:
    """A `Discrete` operator. A function is an array of coefficients, with an index for each axis.

    With Aₖ the ``generators``, Bₖ[t] the ``couplers``, Mₖ the masses and Δ the clock's interval,

        L = A₁ ⊗ M₂ + M₁ ⊗ A₂ + Δ·A₁ ⊗ A₂ + Σₜ couplings[t] · B₁[t] ⊗ B₂[t].

    The matrices may be stacks, which broadcast against a batch of functions. Each of its ``parts``
    is then solved by itself.
    """

    def __init__(
        self,
        operator: Operator,
        axes: Sequence[Axis],
        generators: Sequence[Array],
        couplers: Sequence[Array],
        parts: Sequence[Part] = (),
    ) -> None:
        self.operator = operator
        self.axes = axes
        self.generators = generators
        self.couplers = couplers
        self.shape = tuple(axis.size for axis in axes)
        self._parts = parts or [((), all(axis.space.continuous for axis in axes))]
        self._scale = 1.0  # of all but the couplings; see `killed`

    @classmethod
    def killed(
        cls, operator: Operator, axes: Sequence[Axis], killing: Callable[[Array], Array]
    ) -> "Product":
        """For one variant. Only on an interval may the ``killing`` and the coefficients vary."""
        first = axes[0]
        if operator.varying:
            generators = [varying_generator(first, operator)]
        else:
            generators = [axis.generators[0, 0] for axis in axes]
        rates = killing(np.tile(first.space.points, (len(axes), 1)))
        killed = multiplied(first, rates, first.mass) if np.ptp(rates) else rates[0] * first.mass
        # Killing joins the first axis. A walk's (1 + Δ·A₁)(1 + Δ·A₂) then needs a factor.
        scale = 1 + operator.clock.interval * rates[0]
        generators[0] = (generators[0] - killed) / scale
        correlated = bool(operator.covariance)
        couplers = [axis.couplers(correlated, axis.jumps)[0, 0] for axis in axes]
        product = cls(operator, axes, generators, couplers)
        product._scale = scale
        return product

    def __call__(self, x: Array) -> Array:
        """The image of ``x``, which may stop short of the unknowns, or go on with exterior data."""
        if len(self.axes) == 1:
            return -self._scale * along_axes(self.generators, x)
        (a1, a2), (b1, b2) = self.generators, self.couplers
        interval = self.operator.clock.interval
        if self.axes[0].space.local:
            m1, m2 = (axis.mass for axis in self.axes)
            image = along_axes([a1, m2 + interval * a2], x) + along_axes([m1, a2], x)
        else:
            image = _kronecker_sum(a1, a2, interval, x)
        image *= -self._scale
        for term, coupling in enumerate(self.operator.couplings):
            image -= along_axes([coupling * b1[..., term, :, :], b2[..., term, :, :]], x)
        return image

    def invert(
        self, load: Array, tolerance: float, transposed: bool = False, degree: int | None = None
    ) -> Array:
        """Solve once, in the axes' spaces or in their parts up to ``degree``.

        Thin cells cost digits, which solving again for the residual wins back.
        """
        if not self.axes[0].space.local:
            return self._in_orthonormal_bases(load, tolerance, transposed, degree)
        bases = [axis.orthonormaliser for axis in self.axes]
        load = along_axes([basis.T for basis in bases], load)
        with np.errstate(all="ignore"):
            found = self._in_orthonormal_bases(load, tolerance, transposed, degree)
            solution = along_axes(bases, found)
        if not np.isfinite(solution).all():
            raise _singular()
        return solution

    def transposed(self) -> "Product":
        """On the unknowns alone."""

        def flipped(matrices: Array) -> Array:
            size = matrices.shape[-2]
            return np.concatenate([matrices[..., :size].mT, matrices[..., size:]], axis=-1)

        generators, couplers = (list(map(flipped, own)) for own in (self.generators, self.couplers))
        product = Product(self.operator, self.axes, generators, couplers)
        product._scale = self._scale
        return product

    def weigh(self, x: Array) -> Array:
        return along_axes([axis.mass for axis in self.axes], x)

    def ones(self) -> Array:
        parts = (axis.unweighed(axis.space.project(np.ones_like)[0]) for axis in self.axes)
        return reduce(np.multiply.outer, parts)

    def total(self, values: Array) -> Array:
        return values

    def integrals(self, values: Array) -> Array:
        """Against the basis, of the function with these values at the axes' points."""
        for axis in reversed(self.axes):
            values = axis.space.integrals(np.atleast_2d(values)).T
        return values.reshape(self.shape)

    def at(self, x: Array, points: Array) -> Array:
        """One function's values at points[axis, point] of the box."""
        return read(x, [axis.rows for axis in self.axes], points)

    @cached_property
    def matrix(self) -> Array:
        """L − q on an interval, in an orthonormal basis."""
        return self._orthonormal(self.generators)[0]

    def _in_orthonormal_bases(
        self, load: Array, tolerance: float, transposed: bool, degree: int | None
    ) -> Array:
        load = load / -self._scale
        if len(self.axes) == 1:
            return lapack.dgetrs(*self._factorised, load, trans=transposed)[0]
        solved = []
        for (index, _), systems in zip(self._parts, self._systems, strict=True):
            own = load[index]
            if degree is not None:
                rows, columns = (axis.space.size_at(degree) for axis in self.axes)
                systems, own = systems.leading(rows, columns), own[..., :rows, :columns]
            solved.append(systems.solve(own, tolerance, transposed))
        return solved[0] if len(solved) == 1 else np.concatenate(solved, axis=len(index) - 1)

    def _orthonormal(self, stacks: Sequence[Array]) -> list[Array]:
        square = [stack[..., :size] for stack, size in zip(stacks, self.shape, strict=True)]
        if not self.axes[0].space.local:
            return square
        bases = (axis.orthonormaliser for axis in self.axes)
        return [basis.T @ stack @ basis for basis, stack in zip(bases, square, strict=True)]

    @cached_property
    def _factorised(self) -> tuple[Array, Array]:
        factors, pivots, failure = lapack.dgetrf(self.matrix)
        if failure:
            raise _singular()
        return factors, pivots

    @cached_property
    def _systems(self) -> list[KroneckerSystems]:
        a1, a2 = self._orthonormal(self.generators)
        b1, b2 = self._orthonormal(self.couplers)
        couplings, interval = self.operator.couplings / self._scale, self.operator.clock.interval
        return [
            KroneckerSystems((a1[i], a2[i]), (b1[i], b2[i]), couplings, interval, diagonalise)
            for i, diagonalise in self._parts
        ]


def along_axes(matrices: Sequence[Array], x: Array) -> Array:
    """Apply one matrix along each of the last axes, to as many leading entries as ``x`` has."""
    if len(matrices) == 1:
        return matrices[0][:, : len(x)] @ x
    rows, columns = x.shape[-2:]
    return matrices[0][..., :rows] @ x @ matrices[1][..., :columns].mT


def _kronecker_sum(a1: Array, a2: Array, interval: float, x: Array) -> Array:
    """The terms of L without its couplings, where the masses are the identity."""
    rows, columns = x.shape[-2:]
    along_first, second = a1[..., :rows] @ x, a2[..., :columns].mT
    if interval:
        image = interval * along_first @ second
    else:
        image = np.zeros((*along_first.shape[:-1], second.shape[-1]))
    image[..., :columns] += along_first
    image[..., :rows, :] += x @ second
    return image


def read(x: Array, readers: Sequence[Callable[[Array], Array]], points: Array) -> Array:
    """The values of x at points[axis, point]. Each reader gives its axis's basis at points."""
    found = []
    for block in np.array_split(points, 1 + points.shape[1] // _BLOCK, axis=1):
        # The points of a picture lie on few lines.
        lines, places = zip(*(np.unique(p, return_inverse=True) for p in block), strict=True)
        rows = [reader(own) for reader, own in zip(readers, lines, strict=True)]
        sizes = [min(own.shape[1], size) for own, size in zip(rows, x.shape, strict=True)]
        values = (rows[0][:, : sizes[0]] @ x[tuple(map(slice, sizes))])[places[0]]
        if len(rows) == 2:
            values = np.vecdot(values, rows[1][places[1], : sizes[1]])
        found.append(values)
    return np.concatenate(found)


def _singular() -> SolveError:
    return SolveError("the problem has no single solution: from somewhere the process never leaves")
