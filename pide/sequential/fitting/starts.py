"""Where to start climbing a likelihood that may have several tops."""

import math
from collections.abc import Iterator

import numpy as np

from pide.errors import SolveError
from pide.levy import JumpLaw, fourier
from pide.numerics import Array
from pide.sequential.fitting.likelihood import MOST_RATE, Likelihood
from pide.sequential.fitting.sample import Sample

SHARES = (0.2, 0.6, 0.93)  # of the variance that the jumps take

type Start = tuple[Likelihood, Array]


def starts(sample: Sample, law: type[JumpLaw], sign: int) -> list[Start]:
    """The likeliest guess with rare, with occasional and with frequent jumps; best first."""
    far = np.mean(abs(sample.single.z - sample.centre) > 4 * sample.spread)
    groups = [_guesses(sample, law, sign, rate) for rate in (min(far or 0.01, 0.05), 0.2, 1.5)]
    if law.guess(1.0, 1.0, sign).atoms:
        groups.append(_on_comb(sample, law, sign))
    found = []
    for group in groups:
        height, best = -math.inf, None
        for likelihood, x in group:
            try:
                if (own := likelihood(x, height)) > height:
                    height, best = own, (likelihood, x)
            except SolveError:  # too far from the data for its density to be found
                continue
        found += [(height, best)] if best else []
    return [start for _, start in sorted(found, key=lambda pair: -pair[0])]


def _guesses(sample: Sample, law: type[JumpLaw], sign: int, rate: float) -> Iterator[Start]:
    variance = sample.deviation**2
    beyond_bulk = 1 - sample.spread**2 / variance
    for share in [beyond_bulk] * (beyond_bulk > 0.3) + list(SHARES):
        size = math.sqrt(share * variance / rate / 2)
        wave = 1e-3 / size
        own = -2 * fourier.jump_cumulant([law.guess(rate, size, sign)], np.array([1j * wave])).real
        guess = law.guess(rate, size * math.sqrt(share * variance * wave**2 / own[0]), sign)
        likelihood = Likelihood(sample, guess)
        yield likelihood, likelihood.start(math.sqrt((1 - share) * variance))


def _on_comb(sample: Sample, law: type[JumpLaw], sign: int) -> Iterator[Start]:
    """Jumps of one size make a comb, whose spacing is a peak of the characteristic function."""
    points, weights = sample.single.condensed
    waves = np.arange(1, 1500) / (8 * sample.deviation)
    transform = np.exp(1j * np.outer(waves, points - sample.mean)) @ weights / weights.sum()
    heights = abs(transform)
    peaks = 1 + np.flatnonzero((heights[1:-1] > heights[:-2]) & (heights[1:-1] >= heights[2:]))
    for peak in peaks[heights[peaks] > 3 / math.sqrt(len(sample.single.z))][:3]:
        size = 2 * math.pi / waves[peak]
        sigma = math.sqrt(-2 * math.log(min(heights[peak], 0.99))) / waves[peak]
        rate = min(max(sample.deviation**2 - sigma**2, sigma**2 / 100) / size**2, MOST_RATE)
        tooth = np.angle(transform[peak]) / waves[peak]
        nearest = round((-sign * rate * size - tooth) / size)
        for shift in (-1, 0, 1):
            likelihood = Likelihood(sample, law.guess(rate, size, sign))
            yield (
                likelihood,
                likelihood.start(sigma, sample.mean + tooth + (nearest + shift) * size),
            )
