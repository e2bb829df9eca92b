"""Ratios whose jumps have one size, for which there are exact methods."""

import math
from decimal import Decimal, localcontext

import numpy as np
from scipy import stats

from benchmarks.independent.laws import Process

FAINT_NOISE = 0.09  # of a count, which is then misread with a chance of 3e-8


def is_lattice(sensor, interval):
    """Whether it sees counts that its noise all but never hides."""
    h0, h1 = Process.pair(sensor)
    sizes = [law.get("size") for law in h0.jumps + h1.jumps]
    if len(sizes) != 2 or not sizes[0] or sizes[0] != sizes[1]:
        return False
    alike = (h0.sigma, h0.slope) == (h1.sigma, h1.slope)
    return alike and h0.sigma * math.sqrt(interval) <= FAINT_NOISE * sizes[0]


def marched(sensor, interval, bounds):
    """The errors and the survival of sampled counts, by the law of the total at each step."""
    means = interval * np.array([process.rate for process in Process.pair(sensor)])
    counts = np.arange(stats.poisson.isf(1e-15, means.max()) + 1)
    chances, (lower, upper) = stats.poisson.pmf(counts, means[:, None]), bounds
    law, least, errors, survival = np.ones((2, 1)), 0, np.zeros(2), [np.ones(2)]
    while survival[-1].max() > 1e-14:
        law = np.array(list(map(np.convolve, law, chances)))
        ratio = (least + np.arange(law.shape[1])) * math.log(means[1] / means[0])
        ratio -= len(survival) * (means[1] - means[0])
        errors += law[0] @ (ratio >= upper), law[1] @ (ratio <= lower)
        inside = (lower < ratio) & (ratio < upper)
        law, least = law[:, inside], least + inside.argmax()
        survival.append(law.sum(axis=1))
    return errors, np.transpose(survival)


def has_one_jump_size(model):
    """Whether one sensor's hypotheses differ in nothing but the drift and the rate of jumps."""
    if len(model["sensor"]) == 2:
        return False
    h0, h1 = Process.pair(model["sensor"][0])
    if len(h0.jumps) != 1 or h0.rate == h1.rate or "rate" not in h0.jumps[0]:
        return False
    [before], [after] = h0.jumps, h1.jumps
    return before["law"] == "fixed" or (before | {"rate": 0} == after | {"rate": 0} and not h1.tilt)


def by_scale_function(model):
    """With jumps downward, W(x)/W(width) is the chance of leaving upward from x above the bottom.

    The mean time is that chance times ∫W up to the width, less ∫W up to x.
    """
    h0, h1 = Process.pair(model["sensor"][0])
    [(lower, upper)], jump = model["bounds"], math.log(h1.rate / h0.rate)
    variance = ((h1.slope - h0.slope) / h0.sigma) ** 2 if h0.sigma else 0.0
    side, found = -math.copysign(1, jump), []
    for i, process in enumerate((h0, h1)):
        drift = side * ((i - 0.5) * variance - h1.rate + h0.rate)
        places = [-lower if side > 0 else upper, upper - lower]
        (near, near_sum), (far, far_sum) = _scale(variance, drift, process.rate, abs(jump), places)
        chance = near / far
        wrong = chance if (side > 0) == (i == 0) else 1 - chance
        found.append([float(wrong), float(chance * far_sum - near_sum)])
    return np.transpose(found)


def _scale(variance, drift, rate, jump, places):
    """W and its integral at each place, from power series with many digits.

    The transform of W is Σ (−rate · e^{−jump·s})^k / q(s)^{k+1}, where q is the Laplace exponent
    without the landings of jumps. Each term is a series in 1/s.
    """
    q = np.trim_zeros([variance / 2, drift, -rate], "f")
    growth = abs(np.roots(q)).max() * max(places)
    terms = math.ceil(4 * growth + 2 * max(places) / jump + 60)
    with localcontext(prec=round(40 + growth)):
        q = [Decimal(value) for value in q]
        series, found = [Decimal(1)] + [Decimal(0)] * terms, [[0, 0] for _ in places]
        for k in range(math.ceil(max(places) / jump)):
            quotient = [Decimal(0)] * (len(q) - 1)
            for value in series[: 1 - len(q)]:
                known = sum(c * quotient[-j] for j, c in enumerate(q[1:], 1))
                quotient.append((value - known) / q[0])
            for sums, place in zip(found, places, strict=True):
                x, power = Decimal(place) - k * Decimal(jump), Decimal(1)
                for n, value in enumerate(quotient[1:] if x > 0 else [], 1):
                    sums[0] += value * power
                    power *= x / n
                    sums[1] += value * power
            series = [q[-1] * value for value in quotient]
    return found
