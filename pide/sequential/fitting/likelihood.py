"""One series' likelihood, as a function of coordinates in which it is easy to climb."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from pide.levy import JumpLaw, LevyProcess, Sum, fourier
from pide.numerics import Array
from pide.sequential.fitting.sample import Group, Sample

LEAST_SIGMA = 0.01  # of the data's spread. At 0 the likelihood has a spike on every data point.
MOST_RATE = 50.0  # more jumps in a row pass for noise
_FOLDS = 9.0  # how far, in e-folds, a parameter may move from its guess


@dataclass(frozen=True)
class Candidate:
    """Increments are ``origin`` + noise + the jumps of this much ``time``."""

    origin: float
    sigma: float
    laws: tuple[JumpLaw, ...]
    time: float = 1.0

    def over(self, span: float) -> "Candidate":
        """The law of the sum of this many increments."""
        sigma = self.sigma * math.sqrt(span)
        return Candidate(self.origin * span, sigma, self.laws, self.time * span)

    def log_density(self, z: Array, will_do: Callable[[Array], bool] | None = None) -> Array:
        return fourier.log_density(self.sigma, self.laws, z - self.origin, will_do, self.time)

    def log_densities(
        self, z: Array, groups: list[Group], will_do: Callable[[Array], bool] | None = None
    ) -> Array:
        """`log_density` with each group over its own span."""
        if len(groups) == 1:
            return self.over(groups[0][0]).log_density(z, will_do)
        values = np.empty(len(z))
        bounded: list[Group] = []
        for group in groups:
            span, rows = group

            def note(_: Array, group: Group = group) -> bool:
                bounded.append(group)
                return True

            values[rows] = self.over(span).log_density(z[rows], note if will_do else None)
        if will_do and not will_do(values):
            for span, rows in bounded:
                values[rows] = self.over(span).log_density(z[rows])
        return values

    def rough_log_density(self, z: Array) -> Array:
        """Where the density is negligible, it may be only a bound."""
        return self.log_density(z, lambda _: True)

    @property
    def process(self) -> LevyProcess:
        jumps = Sum(self.laws)
        return LevyProcess(
            self.sigma, self.origin, jumps, "drift" if jumps.finite_variation else "mean"
        )

    @property
    def parameters(self) -> dict[str, float]:
        """By name, with "drift" standing for either meaning."""
        own = {name: getattr(law, name) for law in self.laws for name in parameter_names(law)}
        return {
            "drift": self.origin,
            "sigma": self.sigma,
            **{f"jumps.{k}": v for k, v in own.items()},
        }


def parameter_names(law: JumpLaw) -> list[str]:
    return [f.name for f in fields(law) if f.init and f.name != "sign"]  # type: ignore[arg-type]


@dataclass(frozen=True)
class Likelihood:
    """The coordinates are the centre, log sigma, and the parameters of a law like ``guess``.

    A parameter above 0 goes by its logarithm. All are in units that make them about 1.
    """

    sample: Sample
    guess: JumpLaw | None = None

    @cached_property
    def _names(self) -> list[str]:
        return parameter_names(self.guess) if self.guess else []

    def _unit(self, name: str) -> float:
        return float(abs(getattr(self.guess, name))) or self.sample.deviation

    def start(self, sigma: float, origin: float | None = None) -> Array:
        """The coordinates of the guess, by default with the data's own centre."""
        ranges = self.guess.ranges if self.guess else {}
        own = [getattr(self.guess, n) / self._unit(n) if n in ranges else 0.0 for n in self._names]
        x = np.array([0.0, math.log(sigma / self.sample.deviation), *own])
        if origin is not None:
            x[0] = (origin - self.candidate(x).origin) / self.sample.spread
        return x.clip(*self.limits.T)

    @cached_property
    def limits(self) -> Array:
        """[coordinate, lower or upper]"""
        least = math.log(LEAST_SIGMA * self.sample.spread / self.sample.deviation)
        reach = 3 * self.sample.deviation / self.sample.spread
        limits = [(-reach, reach), (least, 0.5)]
        for name in self._names:
            assert self.guess is not None
            if name in self.guess.ranges:
                limits.append(tuple(np.divide(self.guess.ranges[name], self._unit(name))))
            else:
                most = math.log(MOST_RATE / self._unit(name)) if name == "rate" else _FOLDS
                limits.append((-_FOLDS, most))
        return np.array(limits)

    def candidate(self, x: Array) -> Candidate:
        sample = self.sample
        laws: tuple[JumpLaw, ...] = ()
        if self.guess:
            values = {
                name: self._unit(name) * float(own if name in self.guess.ranges else math.exp(own))
                for name, own in zip(self._names, x[2:], strict=True)
            }
            laws = (replace(self.guess, **values),)  # type: ignore[type-var]
        phase = fourier.jump_cumulant(laws, np.array([1j * sample.frequency]))[0].imag
        origin = sample.centre + sample.spread * x[0] - phase / sample.frequency
        return Candidate(float(origin), sample.deviation * math.exp(x[1]), laws)

    def terms(self, x: Array, floor: float = -np.inf) -> Array:
        """The log density at the condensed data. With a sum below ``floor``, it may be a bound."""
        points, weights = self.sample.condensed
        groups = self.sample.condensed_groups
        return self.candidate(x).log_densities(points, groups, lambda v: float(weights @ v) < floor)

    def __call__(self, x: Array, floor: float = -np.inf) -> float:
        """The log-likelihood, on the condensed data."""
        return float(self.sample.condensed[1] @ self.terms(x, floor))
