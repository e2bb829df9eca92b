"""Two ways to move a chart's law on by some steps, given that no alarm sounds."""

import math
from typing import Protocol

import numpy as np
from scipy import fft

from pide.numerics import Array
from pide.solver.charts.chart import CALM, Scheme
from pide.solver.charts.marching_loop import march

type Law = tuple[Array, Array]  # places and their chances

_RARE_STEP = 1e-17
_WORK_A_POINT = 15  # of a pair of transforms, in moves of a particle


class Mover(Protocol):
    fresh: Law

    def moved(self, law: Law, variant: int, hazards: Array) -> tuple[Law, float]:
        """The law after ``len(hazards)`` steps, and the work. Fills in each step's hazard."""


class Particles:
    """For a CUSUM with steps of a few sizes: see `march`."""

    def __init__(self, scheme: Scheme, lower: float, upper: float, bins: int) -> None:
        assert scheme.process.jumps is not None
        self._upper, self._bins = upper, bins
        self.fresh = np.zeros(1), np.ones(1)
        sizes, masses = scheme.process.jumps.rule(np.empty(0))
        chances = scheme.interval * masses
        likely = (chances.max(axis=1) > _RARE_STEP) | (sizes > 0)
        self._steps = [(sizes[likely], own[likely]) for own in chances.T]

    def moved(self, law: Law, variant: int, hazards: Array) -> tuple[Law, float]:
        places, masses, work = march(law, self._steps[variant], self._upper, self._bins, hazards)
        return (places, masses), work


class Cells:
    """For any steps: equal cells, and a convolution by FFT.

    Mass between the centres of two cells is split so as to keep its mean. The calm law is weighted
    by eˣ during a step, so that the transform's rounding spares its rare states.
    """

    def __init__(self, scheme: Scheme, lower: float, upper: float, bins: int) -> None:
        jumps, width = scheme.process.jumps, (upper - lower) / bins
        assert jumps is not None
        centres = lower + width * (np.arange(bins) + 0.5)
        self.fresh = np.append(0.0, centres), np.eye(1, bins + 1)[0]
        origins = np.append(0.0, np.logaddexp(0, centres) if scheme.summed else centres)
        # Index 0 of the law before a step, and of that after it, lie at these cells.
        first = math.floor(-lower / width - 0.5)
        self._origins = _split((origins - lower) / width - 0.5 - first)
        count = int(self._origins[0].max()) + 2
        least, most = -count - first - 1, bins - first + 1
        sizes, masses = jumps.rule(width * np.arange(least, most + 1))
        steps = _split((sizes / width).clip(least, most) - least)
        self._inside = slice(-first - least, -first - least + bins)
        self._length = count + most - least + 2
        self._size = fft.next_fast_len(self._length, real=True)

        self._before = np.exp(width * np.arange(count))
        tilts = np.exp(width * np.arange(least, most + 2))
        self._after = np.exp(-width * (least + np.arange(self._inside.start, self._length)))
        kernels = [_spread(steps, scheme.interval * own, len(tilts)) for own in masses.T]
        kernels[CALM] *= tilts
        self._kernels = fft.rfft(kernels, self._size)

    def moved(self, law: Law, variant: int, hazards: Array) -> tuple[Law, float]:
        places, masses = law
        bins = len(masses) - 1
        before, after = (self._before, self._after) if variant == CALM else (1.0, 1.0)
        for n in range(len(hazards)):
            spread = _spread(self._origins, masses, len(self._before))
            spectrum = fft.rfft(before * spread, self._size)
            found = fft.irfft(spectrum * self._kernels[variant], self._size)
            found = after * found[self._inside.start : self._length]
            hazards[n] = min(max(found[bins:].sum(), 0), 1)
            if hazards[n] > 1 - 1e-12:
                hazards[n:] = 1
                break
            inside = found[:bins] / (1 - hazards[n])
            masses = np.append(1 - inside.sum(), inside)
        return (places, masses), _WORK_A_POINT * self._size * len(hazards)


def _split(places: Array) -> tuple[Array, Array]:
    """The whole number below each place, and the share of the one above."""
    below = np.floor(places.clip(0))
    return below.astype(int), places - below


def _spread(split: tuple[Array, Array], masses: Array, size: int) -> Array:
    below, shares = split
    upper = np.bincount(below, shares * masses, size)
    return np.bincount(below, masses, size) - upper + np.roll(upper, 1)
