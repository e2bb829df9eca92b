"""What every jump law provides, and the two ways to make one from others."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from functools import reduce
from typing import ClassVar, Self

import numpy as np

from pide.errors import InputError, require_nonnegative
from pide.numerics import Array


class JumpLaw(ABC):
    """A Lévy measure ν: jumps of size in dx arrive at rate ν(dx). Laws add with ``+``."""

    name: ClassVar[str]  # what a model file calls it
    analytic: ClassVar[bool] = True  # whether ``transform`` holds far off its strip
    symmetric: ClassVar[bool] = False  # whether jumps up and down are known to balance
    # For a fit: the range of each parameter that is not simply any number above 0.
    ranges: ClassVar[dict[str, tuple[float, float]]] = {}

    @classmethod
    def guess(cls, rate: float, size: float, sign: int) -> Self:
        """A law with about this ``rate`` of jumps of about this ``size``, to start a fit from."""
        special = {"rate": rate, "sign": sign}
        return cls(**{f.name: special.get(f.name, size) for f in fields(cls) if f.init})  # type: ignore[arg-type]

    @property
    @abstractmethod
    def total_rate(self) -> float:
        """The rate of all jumps together, which may be infinite."""

    @abstractmethod
    def log_density(self, x: Array) -> Array:
        """log(dν/dx), in the precision of ``x``; −inf where there is none. Atoms are left out."""

    @property
    @abstractmethod
    def landmarks(self) -> Array:
        """Sizes that mark the density's scale, peaks and breaks, so that no rule misses them."""

    @abstractmethod
    def transform(self, s: Array, tilt: float = 0.0) -> Array:
        """The Laplace transform of (1 + tilt·|x|) ν at complex ``s``.

        At a finite rate this is log ∫e^{sx}. At an infinite rate it is ∫(e^{sx} − 1), and with
        infinite variation ∫(e^{sx} − 1 − sx).
        """

    @property
    def strip(self) -> tuple[float, float]:
        """The real parts of s between which the transform exists."""
        return -math.inf, math.inf

    @property
    def atoms(self) -> dict[float, float]:
        """The rate of each size that has one of its own."""
        return {}

    @property
    def infinite_activity(self) -> bool:
        return math.isinf(self.total_rate)

    @property
    def finite_variation(self) -> bool:
        return True

    @property
    def peak(self) -> tuple[float, float] | None:
        """The mean and standard deviation of one jump, if sizes may cluster away from 0."""
        return None

    @property
    def components(self) -> tuple["JumpLaw", ...]:
        """The terms of a sum. Only these have a ``transform``."""
        return (self,)

    @property
    def moments(self) -> Array:
        """About ∫x ν(dx), or 0 with infinite variation, and ∫x² ν(dx), from the `transform`."""
        size = float(abs(np.append(self.landmarks, list(self.atoms))).max())
        step = 1e-3 * min(1 / size, -self.strip[0], self.strip[1])
        values = self.transform(np.array([0, 1j * step]))
        change = values[1] if self.infinite_activity else np.diff(np.exp(values))[0]
        return np.array([change.imag / step, -2 * change.real / step**2])

    def within(self, reach: float) -> "JumpLaw":
        """The same law, free to leave jumps longer than ``reach`` out of its transform."""
        return self

    def tilted(self, tilt: float) -> "JumpLaw":
        """The law (1 + tilt·|x|) ν."""
        return Tilted(self, tilt)

    def __add__(self, other: "JumpLaw") -> "Sum":
        return Sum(self.components + other.components)


class OneSided(JumpLaw):
    """A law of upward jumps, mirrored when ``sign`` is −1."""

    sign: int

    @abstractmethod
    def _log_density(self, x: Array) -> Array:
        """The log density of upward jumps, at x > 0."""

    @abstractmethod
    def _transform(self, s: Array, tilt: float) -> Array:
        """The transform of upward jumps."""

    @property
    @abstractmethod
    def _decay(self) -> float:
        """The exponential rate at which the tail falls."""

    def log_density(self, x: Array) -> Array:
        x = self.sign * x
        return np.where(x > 0, self._log_density(np.where(x > 0, x, 1)), -np.inf)

    def transform(self, s: Array, tilt: float = 0.0) -> Array:
        return self._transform(self.sign * s, tilt)

    @property
    def landmarks(self) -> Array:
        return self.sign * np.array([1, 4, 9, 16, 24, 32]) / self._decay

    @property
    def strip(self) -> tuple[float, float]:
        return (-math.inf, self._decay) if self.sign > 0 else (-self._decay, math.inf)


def require_sign(sign: int) -> None:
    if sign not in (1, -1):
        raise InputError(f"sign must be 1 or -1, not {sign!r}")


@dataclass(frozen=True)
class Sum(JumpLaw):
    """Independent kinds of jump together. The empty sum has no jumps."""

    terms: tuple[JumpLaw, ...] = ()

    @property
    def components(self) -> tuple[JumpLaw, ...]:
        return tuple(part for term in self.terms for part in term.components)

    @property
    def total_rate(self) -> float:
        return sum(term.total_rate for term in self.terms)

    def log_density(self, x: Array) -> Array:
        if not self.terms:
            return np.full_like(x, -np.inf)
        return reduce(np.logaddexp, (term.log_density(x) for term in self.terms))

    @property
    def landmarks(self) -> Array:
        return np.concatenate([[], *(term.landmarks for term in self.terms)])

    def transform(self, s: Array, tilt: float = 0.0) -> Array:
        raise TypeError("a sum has a transform only through its components")

    @property
    def atoms(self) -> dict[float, float]:
        rates: dict[float, float] = {}
        for term in self.terms:
            for size, rate in term.atoms.items():
                rates[size] = rates.get(size, 0.0) + rate
        return rates

    @property
    def finite_variation(self) -> bool:
        return all(term.finite_variation for term in self.terms)

    def tilted(self, tilt: float) -> JumpLaw:
        return Sum(tuple(term.tilted(tilt) for term in self.terms))


@dataclass(frozen=True)
class Tilted(JumpLaw):
    """(1 + tilt·|x|) times ``base``: more jumps, and bigger ones."""

    base: JumpLaw
    tilt: float

    def __post_init__(self) -> None:
        require_nonnegative(tilt=self.tilt)

    @property
    def total_rate(self) -> float:
        if self.base.infinite_activity:
            return math.inf
        return math.exp(self.transform(np.zeros(1, complex))[0].real)

    def log_density(self, x: Array) -> Array:
        return self.base.log_density(x) + np.log1p(self.tilt * abs(x))

    @property
    def landmarks(self) -> Array:
        return self.base.landmarks

    def transform(self, s: Array, tilt: float = 0.0) -> Array:
        return self.base.transform(s, self.tilt)

    @property
    def analytic(self) -> bool:  # type: ignore[override]
        return self.base.analytic

    @property
    def strip(self) -> tuple[float, float]:
        return self.base.strip

    @property
    def finite_variation(self) -> bool:
        return self.base.finite_variation

    @property
    def peak(self) -> tuple[float, float] | None:
        return self.base.peak

    @property
    def atoms(self) -> dict[float, float]:
        return {x: rate * (1 + self.tilt * abs(x)) for x, rate in self.base.atoms.items()}

    def within(self, reach: float) -> JumpLaw:
        return Tilted(self.base.within(reach), self.tilt)

    def tilted(self, tilt: float) -> JumpLaw:
        raise InputError("a jump law can be tilted only once")
