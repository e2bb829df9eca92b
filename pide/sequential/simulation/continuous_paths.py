"""Paths in continuous time, from jump to jump and with no fixed time step.

Given both ends of a stretch, a Brownian bridge says exactly whether and when a ratio met a bound.
That settles one bound at a time, so a stretch is halved while it may have met two that depend on
each other.
"""

import math
from typing import NamedTuple

import numpy as np

from pide.numerics import Array
from pide.numerics.lookup import Histogram, draw, inlined, threaded
from pide.sequential.stopping import verdict

MOST_HALVINGS = 32


class Ratio(NamedTuple):
    """The first of ``drifts`` and ``rates`` holds until the first ratio stops, then the second.

    ``rates`` are those of its own jumps, and ``stride`` is the longest stretch worth trying.
    """

    sensor: int
    lower: float
    upper: float
    deviation: float
    stride: float
    drifts: tuple[float, float]
    rates: tuple[float, float]
    jumps: Histogram


class Dynamics(NamedTuple):
    """Only if ``led`` does the law change. A chance below e^−``rarity`` is no cause for halving."""

    first: Ratio
    second: Ratio
    correlation: float
    shock_rates: tuple[float, float]
    led: bool
    rarity: float


def continuous_paths(law: Dynamics, rng: np.random.Generator, out: Array) -> None:
    """out[path, sensor] = its last ratio, its time of stopping and its decision."""
    _paths(law, rng, out, np.empty((MOST_HALVINGS, 3)))


@inlined
def _noise(
    first: float, second: float, correlation: float, time: float, rng: np.random.Generator
) -> tuple[float, float]:
    """Of two ratios with these deviations."""
    x = rng.standard_normal() if first else 0.0
    y = rng.standard_normal() if second else 0.0
    if first:
        y = correlation * x + math.sqrt(1 - correlation**2) * y
    return first * math.sqrt(time) * x, second * math.sqrt(time) * y


@inlined
def _risks(ratio: Ratio, start: float, end: float, variance: float, rarity: float) -> int:
    """How many of its bounds a bridge meets with a chance above e^−rarity."""
    below = (start - ratio.lower) * (end - ratio.lower)
    above = (start - ratio.upper) * (end - ratio.upper)
    return int(2 * below < rarity * variance) + int(2 * above < rarity * variance)


@inlined
def _meeting(a: float, b: float, variance: float, rarity: float, rng: np.random.Generator) -> float:
    """At what share of its way a bridge from a to b, measured from a bound, meets it; else 2."""
    if b > 0 and (a * b > rarity * variance or 2 * a * b >= variance * rng.standard_exponential()):
        return 2.0
    # share / (1 − share) is inverse Gaussian. This draws its reciprocal without cancellation.
    ratio, s = abs(b) / a, variance * rng.standard_normal() ** 2 / (2 * a * a)
    root = ratio + s + math.sqrt(s * s + 2 * ratio * s)
    return 1 / (1 + (root if rng.random() * (root + ratio) <= root else ratio**2 / root))


@inlined
def _bridge(
    ratio: Ratio, start: float, end: float, time: float, rarity: float, rng: np.random.Generator
) -> tuple[float, float]:
    """The share of the time that passes until the ratio stops, at most 1, and its value then."""
    variance = ratio.deviation**2 * time
    down = _meeting(start - ratio.lower, end - ratio.lower, variance, rarity, rng)
    up = _meeting(ratio.upper - start, ratio.upper - end, variance, rarity, rng)
    if min(down, up) > 1:
        return 1.0, end
    return (down, ratio.lower) if down < up else (up, ratio.upper)


@inlined
def _inside(ratio: Ratio, value: float) -> bool:
    return verdict(value, ratio.lower, ratio.upper) < 0


@threaded
def _paths(law: Dynamics, rng: np.random.Generator, out: Array, halves: Array) -> None:
    """``halves`` is a stack of the second halves still to come: their lengths and their ends."""
    one, two, correlation, rarity = law.first, law.second, law.correlation, law.rarity
    for path in range(len(out)):
        first, second = True, out.shape[1] == 2
        u = v = clock = u_time = v_time = 0.0
        while first or second:
            own = one.rates[0] * first
            other = (two.rates[0] if first else two.rates[1]) * second
            total = own + other + (law.shock_rates[0] if first else law.shock_rates[1])
            wait = rng.standard_exponential() / total if total else np.inf
            time = min(wait, one.stride if first else np.inf, two.stride if second else np.inf)
            jumps, waiting = time == wait, 0
            x, y = _noise(one.deviation * first, two.deviation * second, correlation, time, rng)
            u_end = u + one.drifts[0] * time + x
            v_end = v + (two.drifts[0] if first else two.drifts[1]) * time + y
            while first or second:
                a, b = one.deviation * first, two.deviation * second
                i = _risks(one, u, u_end, a * a * time, rarity) * first
                j = _risks(two, v, v_end, b * b * time, rarity) * second
                if (i + j if correlation else max(i, j)) > 1 and waiting < len(halves):
                    time /= 2
                    halves[waiting, 0], halves[waiting, 1], halves[waiting, 2] = time, u_end, v_end
                    waiting += 1
                    x, y = _noise(a, b, correlation, time / 2, rng)
                    u_end, v_end = (u + u_end) / 2 + x, (v + v_end) / 2 + y
                    continue
                if first:
                    share, reached = _bridge(one, u, u_end, time, rarity, rng)
                    first, u_time = _inside(one, reached), clock + share * time
                    if law.led and second and not first:  # what was drawn beyond has the old law
                        spread = math.sqrt((1 - correlation**2) * share * (1 - share) * time)
                        v_end = v + share * (v_end - v) + b * spread * rng.standard_normal()
                        if correlation:
                            v_end += correlation * b / a * (reached - u - share * (u_end - u))
                        time, jumps, waiting = share * time, False, 0
                    u = reached
                if second:
                    share, v = _bridge(two, v, v_end, time, rarity, rng)
                    second, v_time = _inside(two, v), clock + share * time
                clock += time
                if not waiting:
                    break
                waiting -= 1
                time, u_end, v_end = halves[waiting, 0], halves[waiting, 1], halves[waiting, 2]
            if jumps:
                pick = rng.random() * total
                if first and not own <= pick < own + other:
                    u += draw(one.jumps, rng)
                    first = _inside(one, u)
                if second and pick >= own:
                    v += draw(two.jumps, rng)
                    second = _inside(two, v)
        out[path, two.sensor, 0], out[path, two.sensor, 1] = v, v_time
        out[path, two.sensor, 2] = v >= two.upper
        out[path, one.sensor, 0], out[path, one.sensor, 1] = u, u_time
        out[path, one.sensor, 2] = u >= one.upper
