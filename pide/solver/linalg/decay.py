"""The survival curve of one discretisation, at all times at once, and its slowest mode.

It is found from the resolvent B = s (s − L)⁻¹ for one rate s, as a matrix: on an interval the
whole of it, and otherwise its projection onto a Krylov space.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from pide.numerics import Array
from pide.solver.problem.clock import CONTINUOUS, Clock

type Curve = Callable[[Array], Array]

RATE = 10.0  # s, times the mean exit time
_LAST_BIT = 62
_ONE_PASS = 5e-7  # a finer precision takes a second solve, for the residual
_MOST_VECTORS = 80  # for an eigenvalue


class Discrete(Protocol):
    """q − L on arrays of coefficients, as the tensor and the mesh method both give it."""

    def __call__(self, x: Array) -> Array: ...
    def invert(self, load: Array, tolerance: float) -> Array: ...
    def weigh(self, x: Array) -> Array: ...
    def at(self, x: Array, points: Array) -> Array: ...
    def ones(self) -> Array: ...
    def total(self, values: Array) -> Array: ...


class Decay:
    """t ↦ readout · e^{tL} first, by squaring e^{tick·L} − 1, the ``change`` in one tick.

    Several readouts, as columns, give as many curves.
    """

    def __init__(self, change: Array, tick: float, first: Array, readout: Array) -> None:
        self.first, self.readout, self.tick = first, readout, tick
        # e^{2ᵏ·tick·L} − 1, which can be squared without losing the slow decay to rounding.
        self._changes = [change]

    @classmethod
    def of(
        cls, resolvent: Array, rate: float, first: Array, readout: Array, clock: Clock
    ) -> "Decay":
        return cls(clock.change_in_a_tick(resolvent, rate), clock.tick(rate), first, readout)

    def __call__(self, t: Array) -> Array:
        ticks = np.minimum(t / self.tick + 1e-9, 2.0**_LAST_BIT).astype(np.int64)
        states = np.tile(self.first, (len(ticks), 1))
        places = np.arange(int(ticks.max(initial=0)).bit_length())
        bits = ticks >> places[:, None] & 1 > 0
        with np.errstate(all="ignore"):
            for bit in places:
                if bit == len(self._changes):
                    last = self._changes[-1]
                    self._changes.append(2 * last + last @ last)
                states[bits[bit]] += states[bits[bit]] @ self._changes[bit].T
            return np.nan_to_num(states @ self.readout, nan=-1.0).clip(-1, 2)


def reduced(
    operator: Discrete, rate: float, start: Array, size: int, clock: Clock = CONTINUOUS
) -> Decay:
    """The curve of the ``operator`` s − L, with s the ``rate``, in a Krylov space of this size."""
    readout = []
    for basis, hessenberg in _arnoldi(operator, rate, size):  # noqa: B007  (the last is kept)
        readout.append(operator.at(basis[-1], start)[0])
    return Decay.of(hessenberg[:-1, 1:], rate, hessenberg[:-1, 0], np.array(readout), clock)


class Mode(NamedTuple):
    rate: float
    function: Array
    residual: float  # relative


def slowest_mode(operator: Discrete, tolerance: float) -> Mode:
    """The least eigenvalue of the ``operator``, from the greatest of its inverse."""
    for basis, hessenberg in _arnoldi(operator, 1.0, _MOST_VECTORS, tolerance / 10):  # noqa: B007
        values, vectors = np.linalg.eig(hessenberg[:-1, 1:])
        k = values.real.argmax()
        # An operator that is far from normal makes more of a residual. No complex value is right.
        condition = np.linalg.norm(np.linalg.pinv(vectors)[k])
        missed = condition * abs(hessenberg[-1, -1] * vectors[-1, k]) + abs(values[k].imag)
        if missed < tolerance * abs(values[k]):
            break
    function = np.tensordot(vectors[:, k].real, basis, 1)
    return Mode(float(1 / values[k].real), function, float(missed / abs(values[k])))


def _arnoldi(
    operator: Discrete, rate: float, size: int, precision: float = 0.0
) -> Iterator[tuple[Array, Array]]:
    """Arnoldi's method on rate·operator⁻¹, from the function 1, in the inner product of L².

    Each step gives the basis so far, and the coordinates of 1 and then of each vector's image.
    """
    vector = operator.ones()
    basis, hessenberg = np.zeros((size, vector.size)), np.zeros((size + 1, size + 1))
    shape = vector.shape
    for k in range(size + 1):
        for _ in range(2):
            parts = operator.total(basis[:k] @ operator.weigh(vector).ravel())
            vector = vector - (parts @ basis[:k]).reshape(shape)
            hessenberg[:k, k] += parts
        weighed = operator.weigh(vector)
        hessenberg[k, k] = norm = np.sqrt(abs(operator.total((vector * weighed).sum())))
        if k:
            yield basis[:k].reshape(k, *shape), hessenberg[: k + 1, : k + 1]
        if k == size or (k and norm < 1e-9 * abs(hessenberg[0, 1])):
            return
        basis[k], load = vector.ravel() / norm, rate * weighed / norm
        if precision >= _ONE_PASS:
            vector = operator.invert(load, precision)
        else:
            vector = operator.invert(load, 1e-5)
            vector += operator.invert(load - operator(vector), 1e-5)


def krylov_size(level: int) -> int:
    return round(30 * 1.35**level)
