"""How time passes for a process: continuously, or in the steps of a random walk.

A walk with the transition operator P and steps of length Δ has the generator L = (P − 1)/Δ. Two
independent walks that step together have P = P₁P₂, and so L = L₁ + L₂ + Δ·L₁L₂. Continuous time
is the limit Δ = 0, so formulas that are written in ``interval`` hold for both clocks.
"""

from dataclasses import dataclass

import numpy as np

from pide.numerics import Array

_TICK = 1e-11  # the resolution of continuous time, against the time scale that is asked about


@dataclass(frozen=True)
class Continuous:
    """The process may leave at any moment, and starts inside its domain."""

    interval = 0.0
    first_states = 0  # that are no point of the domain

    def tick(self, rate: float) -> float:
        """The shortest time that counts, beside 1/``rate``."""
        return _TICK / rate

    def change_in_a_tick(self, resolvent: Array, rate: float) -> Array:
        """e^{tick·L} − 1, from the `resolvent` rate·(rate − L)⁻¹, by one backward Euler step."""
        change = _TICK * (resolvent - np.eye(len(resolvent)))
        return np.linalg.solve(resolvent - change, change)

    def propagator(self, generators: Array, time: float) -> Array:
        """e^{time·L}, for a stack of matrices."""
        from scipy.linalg import expm

        return expm(time * generators)

    def rounded(self, times: Array) -> Array:
        """The nearest times at which the process can leave."""
        return times


@dataclass(frozen=True)
class Steps:
    """One step in each ``interval``. The first is always taken, so the start is a state of its own,
    and may lie outside the domain. The methods are those of `Continuous`."""

    interval: float
    first_states = 1

    def tick(self, rate: float) -> float:
        return self.interval

    def change_in_a_tick(self, resolvent: Array, rate: float) -> Array:
        change = self.interval * rate * (resolvent - np.eye(len(resolvent)))
        return np.linalg.solve(resolvent, change)

    def propagator(self, generators: Array, time: float) -> Array:
        transition = np.eye(generators.shape[-1]) + self.interval * generators
        return np.linalg.matrix_power(transition, round(time / self.interval))

    def rounded(self, times: Array) -> Array:
        return self.interval * np.rint(times / self.interval)


type Clock = Continuous | Steps

CONTINUOUS = Continuous()
