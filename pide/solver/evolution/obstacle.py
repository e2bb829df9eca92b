"""The equations of one step, with or without an obstacle ψ:

    (shift·M + q − L) u − load = μ,    u ≥ ψ,  μ ≥ 0,  and at each node one of them with equality.

Howard's policy iteration solves them exactly, with a new matrix for each set of nodes that stop.
Where that is dear, the steps in time share a matrix by the splitting of Ikonen and Toivanen,
"Operator splitting methods for American option pricing" (2004). It is repeated a few times in each
step, with Nesterov's momentum.
"""

from typing import Protocol

import numpy as np

from pide.errors import SolveError
from pide.numerics import Array
from pide.solver.evolution import tuning

_SIGNIFICANT = 1e-9  # of the terms in a sum, above rounding


class Frame(Protocol):
    """q − L at one time: a `Discrete` operator that takes a shift, and has nodal values."""

    @property
    def load(self) -> Array: ...
    @property
    def obstacle(self) -> Array | None: ...
    @property
    def splits(self) -> bool:
        """Whether M is 1 and a new matrix is dear."""

    def __call__(self, x: Array) -> Array: ...
    def weigh(self, x: Array) -> Array: ...
    def invert(self, load: Array, shift: float, guess: Array, held: Array | None = None) -> Array:
        """Solve (shift·M + q − L) x = load, but keep the ``guess`` where x is ``held``."""

    def improve(self, load: Array, shift: float, guess: Array) -> Array:
        """The same, but it may take a few calls to get there."""


class Stopping:
    """Remembers where the last step stopped. ``slack`` is the absolute error that is harmless.

    No node stops at which waiting costs less than ``idle``.
    """

    def __init__(self, slack: float, idle: float, held: Array | None = None) -> None:
        self._slack, self._idle, self._held = slack, idle, held
        self._pressure: Array | float = 0.0  # μ
        self._judged: tuple[Frame, Array] | None = None

    def solve(self, frame: Frame, shift: float, load: Array, guess: Array) -> tuple[Array, Array]:
        """The unknowns, and which of them stop."""
        if frame.obstacle is None:
            return frame.invert(load, shift, guess), np.zeros(len(load), bool)
        if not (frame.splits and shift):
            return self._by_policies(frame, frame.obstacle, shift, load, guess)
        return self._by_splitting(frame, frame.obstacle, shift, load, guess)

    def _by_policies(
        self, frame: Frame, obstacle: Array, shift: float, load: Array, guess: Array
    ) -> tuple[Array, Array]:
        candidates = self._candidates(frame)
        held = candidates if self._held is None else candidates & self._held
        if shift:
            held = held & (guess <= obstacle + self._slack)
        released = np.zeros(len(load), int)
        for _ in range(tuning.MAX_POLICIES):
            guess = frame.invert(load, shift, np.where(held, obstacle, guess), held)
            pressure = frame(guess) + shift * frame.weigh(guess) - load
            # High orders have no maximum principle, so a node could come and go for ever.
            leaving = held & (pressure < 0) & (released < 2)
            joining = candidates & ~held & (guess < obstacle - self._slack)
            if not (leaving | joining).any():
                self._held = held
                return guess, held
            released += leaving
            held = held & ~leaving | joining
        raise SolveError(f"the stopping region did not settle in {tuning.MAX_POLICIES} rounds")

    def _by_splitting(
        self, frame: Frame, obstacle: Array, shift: float, load: Array, guess: Array
    ) -> tuple[Array, Array]:
        candidates = self._candidates(frame)
        trial = self._pressure
        for sweep in range(tuning.SWEEPS):
            guess = frame.improve(load + trial, shift, guess)
            free = guess - trial / shift
            last, self._pressure = self._pressure, shift * (obstacle - free).clip(0) * candidates
            trial = self._pressure + (sweep + 1) / (sweep + 3) * (self._pressure - last)
        held = np.asarray(self._pressure > 0)
        return np.where(held, obstacle, free), held

    def _candidates(self, frame: Frame) -> Array:
        assert frame.obstacle is not None
        if self._judged is None or self._judged[0] is not frame:
            image = frame(frame.obstacle)
            candidates = image - frame.load > self._idle + _SIGNIFICANT * abs(image)
            if self._judged:  # waiting also costs where the reward is falling
                candidates |= frame.obstacle > self._judged[0].obstacle
            self._judged = frame, candidates
        return self._judged[1]
