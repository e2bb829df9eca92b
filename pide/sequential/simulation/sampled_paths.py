"""Paths of sampled sensors: increments drawn from noise and jumps, and the ratios' steps."""

from typing import NamedTuple

import numpy as np

from pide.numerics import Array
from pide.numerics.lookup import Curve, Histogram, draw, draw_bin, inlined, threaded, value_at
from pide.sequential.stopping import Region, verdicts


class Source(NamedTuple):
    """An increment is offset + shared·G + own·noise + jumps, less hypothesis 0's drift.

    The normal factor G and the common shocks are the same for both sensors. The sensor's own
    jumps number ``counts``.
    """

    offset: float
    shared: float
    own: float
    counts: Histogram
    jumps: Histogram


class Lead(NamedTuple):
    """A sensor whose ``steps`` come from another law. A ``sensor`` of −1 is none.

    Given the bin of its step, ``chances`` accumulates over the pairs of G and of the shocks.
    """

    sensor: int
    steps: Histogram
    chances: Array
    factors: Array
    shocks: Array


class Walks(NamedTuple):
    region: Region
    interval: float
    shocks: Histogram
    sources: tuple[Source, Source]
    steps: tuple[Curve, Curve]
    lead: Lead


@inlined
def draw_count(law: Histogram, rng: np.random.Generator) -> int:
    return int(draw(law, rng) if len(law.centres) > 1 else law.centres[0])


@inlined
def draw_increment(source: Source, factor: float, shocks: int, rng: np.random.Generator) -> float:
    total = source.offset + source.shared * factor
    if source.own:
        total += source.own * rng.standard_normal()
    for _ in range(shocks + draw_count(source.counts, rng)):
        total += draw(source.jumps, rng)
    return total


@inlined
def _shared(law: Walks, rng: np.random.Generator) -> tuple[float, int]:
    return rng.standard_normal() if law.sources[0].shared else 0.0, draw_count(law.shocks, rng)


@inlined
def _led(lead: Lead, rng: np.random.Generator) -> tuple[float, float, int]:
    """The lead's step, and what the other sensor then shares with it."""
    found, step = draw_bin(lead.steps, rng)
    low, high = 0, len(lead.factors) - 1
    chance = rng.random() if high else 0.0
    while low < high:
        middle = (low + high) // 2
        if lead.chances[found, middle] < chance:
            low = middle + 1
        else:
            high = middle
    return step, lead.factors[low], lead.shocks[low]


@threaded
def sampled_paths(law: Walks, rng: np.random.Generator, out: Array) -> None:
    """out[path, sensor] = its last ratio, its time of stopping and its decision."""
    region, lead, pair = law.region, law.lead.sensor, out.shape[1] == 2
    for path in range(len(out)):
        first, second, count, u, v = True, pair, 0, 0.0, 0.0
        while first or second:
            count += 1
            if (lead == 0 and first) or (lead == 1 and second):
                step, factor, shocks = _led(law.lead, rng)
            else:
                step = 0.0
                factor, shocks = _shared(law, rng)
            # Written out for each sensor, as a loop would copy their tables at every step.
            if first:
                if lead != 0:
                    u += value_at(law.steps[0], draw_increment(law.sources[0], factor, shocks, rng))
                else:
                    u += step
                out[path, 0, 0], out[path, 0, 1] = u, count * law.interval
            if second:
                if lead != 1:
                    v += value_at(law.steps[1], draw_increment(law.sources[1], factor, shocks, rng))
                else:
                    v += step
                out[path, 1, 0], out[path, 1, 1] = v, count * law.interval
            one, two = verdicts(region, u, v if pair else u, float(count))
            first, second = one < 0, pair and two < 0
        out[path, -1, 2] = two
        out[path, 0, 2] = one


@threaded
def draw_rows(law: Walks, rng: np.random.Generator, out: Array) -> None:
    """out[sensor, row], less hypothesis 0's drift."""
    for row in range(out.shape[1]):
        factor, shocks = _shared(law, rng)
        out[0, row] = draw_increment(law.sources[0], factor, shocks, rng)
        if len(out) == 2:
            out[1, row] = draw_increment(law.sources[1], factor, shocks, rng)
