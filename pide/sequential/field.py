"""The chance of a correct decision, as a function of where the ratios stand."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from pide.errors import InputError
from pide.numerics import Array
from pide.sequential.bracket import Bracket

type Sampler = Callable[[tuple[int, ...], Array], Array]  # from variants and points[axis, point]


@dataclass(frozen=True)
class Field:
    """A chance in one ``world``. It takes a coordinate for each sensor, inside or outside."""

    world: str
    _wrong: Sampler = field(repr=False)

    def grid(self, *axes: ArrayLike) -> Array:
        """The values on a product of points, as [x, y]."""
        return self(*np.meshgrid(*map(np.ravel, axes), indexing="ij"))

    def __call__(self, *coordinates: ArrayLike) -> Array:
        """The values at points, whose coordinates broadcast against each other."""
        if len(coordinates) != len(self.world):
            raise InputError(f"ξ takes one coordinate for each sensor: {len(self.world)}")
        points = np.array(np.broadcast_arrays(*coordinates), float)
        if np.isnan(points).any():
            raise InputError("ξ cannot be sampled at NaN")
        wrong = self._wrong(tuple(map(int, self.world)), points.reshape(len(points), -1))
        return np.clip(1 - wrong, 0, 1).reshape(points.shape[1:])[()]


@dataclass(frozen=True)
class Xi(Field):
    """ξ, with the viscosity sub-solution below it and the super-solution above it."""

    _bracket: Bracket = field(repr=False)

    @property
    def sub_solution(self) -> Field:
        """A field that is nowhere above ξ."""
        return Field(self.world, lambda *where: self._bracket.sample(*where)[0])

    @property
    def super_solution(self) -> Field:
        """A field that is nowhere below ξ."""
        return Field(self.world, lambda *where: self._bracket.sample(*where)[1])
