"""The log densities of a sensor's increment under both hypotheses, tabulated on panels."""

import math
from collections.abc import Sequence

import numpy as np

from pide.levy import Increment
from pide.numerics import Array
from pide.numerics.panels import Panels, resolve, roughness

LOG_ZERO = -1e4  # stands for a density of 0
LOG_IRRELEVANT = -150.0  # below this a density need only be known to be tiny


def offsets(increments: Sequence[Increment]) -> Array:
    """Each hypothesis's origin, seen from the first one's."""
    origins = np.array([increment.origin for increment in increments])
    gaps = origins - origins[0]
    return np.where(abs(gaps) > 1e-10 * (abs(origins[0]) + increments[0].scale), gaps, 0)


def log_densities(increments: Sequence[Increment], y: Array, floor: float = -np.inf) -> Array:
    """[hypothesis, point], at points measured from the first hypothesis's origin."""
    pairs = zip(increments, offsets(increments), strict=True)
    return np.array([increment.log_density(y - offset, floor) for increment, offset in pairs])


def extent(increments: Sequence[Increment]) -> tuple[float, float]:
    """An interval outside which neither hypothesis has any mass to speak of."""
    edges = np.concatenate(
        [_landmarks(i) + offset for i, offset in zip(increments, offsets(increments), strict=True)]
    )
    ends = np.array([edges.min(), edges.max()])
    # A user's density may have a heavy tail, and is only resolved down to rounding.
    analytic = all(law.analytic for i in increments for law in i.process.jumps.components)
    stride = max(np.ptp(ends) / 8, max(increment.scale for increment in increments) / 4)
    while True:
        mass = log_densities(increments, ends, -100).max(axis=0) + math.log(stride)
        if not (open_ends := mass > (-40 if analytic else -26)).any():
            return float(ends[0]), float(ends[1])
        ends += stride * open_ends * [-1, 1]
        stride *= 1.5


def tabulate(increments: Sequence[Increment], lower: float, upper: float) -> Panels:
    """Both log densities on panels. Those that hold a singular point are left out."""
    edges, singular, depth = [np.array([lower, upper])], [], 0.0
    for increment, offset in zip(increments, offsets(increments), strict=True):
        edges.append(_landmarks(increment) + offset)
        if not increment.variance and increment.process.jumps.infinite_activity:
            depth = _depth(increments, offset)
            distances = increment.scale * 0.25 ** np.arange(math.log(increment.scale / depth, 4))
            for centre in np.concatenate([centres for centres, _ in increment.peaks()]) + offset:
                reach = distances[distances > 1e-12 * abs(centre)]
                edges += [centre - reach, centre + reach]
                singular.append((centre - reach[-1], centre + reach[-1]))

    def is_singular(panels: Panels) -> Array:
        low, high = np.reshape(singular, (-1, 2)).T[:, :, None]
        return ((panels.lower >= low) & (panels.upper <= high)).any(axis=0)

    def is_resolved(panels: Panels) -> Array:
        rough, peak = roughness(panels.values), panels.values.max(axis=-1)
        resolved = (rough < 1e-8) | (peak + 30 * rough < LOG_IRRELEVANT)
        widths = panels.upper - panels.lower
        if increments[0].process.jumps.infinite_activity:
            # Far out in a power tail, the densities themselves have fewer digits.
            far = (peak + np.log(widths) < -16) & (30 * widths < abs(panels.lower))
            resolved |= far & (rough < 1e-4)
        empty = peak + 30 * rough + np.log(widths) < -80
        return resolved.all(axis=0) | empty.all(axis=0) | is_singular(panels)

    def sample(y: Array) -> Array:
        values = log_densities(increments, y, 2 * LOG_IRRELEVANT)
        return np.where(values > -np.inf, values, LOG_ZERO)

    table = resolve(sample, np.unique(np.concatenate(edges).clip(lower, upper)), is_resolved)
    return table[~is_singular(table)]


def _depth(increments: Sequence[Increment], point: float) -> float:
    """How close to a singular point the panels go: until the ratio is flat, or no mass is left."""
    near = increments[0].scale * np.array([1e-11, 1e-12])
    for side in (1, -1):
        values = log_densities(increments, point + side * near, -100)
        if (
            values.max() + math.log(near[0]) > -30
            and not np.ptp(np.diff(values.clip(LOG_ZERO), axis=0)) < 1e-7
        ):
            return 1e-98 * near[1]
    return float(near[1])


def _landmarks(increment: Increment) -> Array:
    """Points around the bulk of the law and around each of its peaks."""
    mean, spread = increment.moments
    marks = [mean + spread * np.array([-9, -3, 3, 9])]
    for centres, width in increment.peaks():
        if width:  # peaks that overlap need no marks of their own
            centres = np.unique(np.round(centres / (4 * width))) * 4 * width
            reach = 3 * width * 3.0 ** np.arange(max(math.log(spread / width, 3), 1) + 0.5)
            reach = reach if len(centres) == 1 else reach[:2]
            centres = np.add.outer(centres, np.concatenate([-reach, reach])).ravel()
        marks.append(centres)
    return np.concatenate(marks)
