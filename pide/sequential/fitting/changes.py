"""The changes to watch for when the user states none. None depends on the data's units."""

import math
from dataclasses import replace

import numpy as np

from pide.levy import Normal
from pide.levy.logarithmic import MOST_DISPERSION
from pide.sequential.fitting import shape
from pide.sequential.fitting.counts import fit_counts
from pide.sequential.fitting.prepared import Prepared
from pide.sequential.memory import SCORES
from pide.sequential.model import Model
from pide.sequential.sensor import Hypothesis, Sensor

RISE, FALL, SPREAD = "rise", "fall", "more spread"
JUMPS_UP, JUMPS_DOWN = "more jumps up", "more jumps down"

# In normal scores. A chart for a small shift would mostly find the error of a short history's
# mean, so the shift is at least this many of its standard errors, and of the level's wander.
SHIFT, SHIFT_ERRORS, SHIFT_WANDERS = 0.85, 7.0, 6.0
WIDER = 1.7
JUMP_RATE, JUMP_SIZE, JUMP_SPREAD = 0.17, 2.1, 0.3
MOST_FACTOR = 4.0  # by which a count's rate rises or falls
LASTING = 0.9  # a forecast of more persistence soon takes a shift up
SKEWED, LIKELY_SIDE = 0.2, 3.0  # jumps go on the way that they went, so that side weighs more


def unstated(series: Prepared) -> tuple[Sensor, dict[str, float]]:
    """The sensor, and the weight of each change whose weight is not 1."""
    assert series.remembered
    z, calm = series.remembered.known, series.remembered.calm
    unknown = math.hypot(SHIFT_ERRORS / math.sqrt(len(z)), SHIFT_WANDERS * calm.wander)
    shift = round(max(SHIFT, unknown), 2)
    wider = round(max(WIDER, 1 + 0.9 * shift), 2) if shift > SHIFT else WIDER
    if series.is_counted:
        law = fit_counts(z)
        # The root of a count has about the same spread at any mean.
        root = shift * math.sqrt(law.dispersion / law.mean) / 2
        changes = [
            law.change(RISE, mean=law.mean * min((1 + root) ** 2, MOST_FACTOR)),
            law.change(FALL, mean=law.mean * max(max(1 - root, 0) ** 2, 1 / MOST_FACTOR)),
            law.change(SPREAD, dispersion=min(law.dispersion * wider**2, MOST_DISPERSION)),
        ]
        h0 = Hypothesis(drift=0.0, jumps=law.jumps)
        return Sensor(name=series.name, sigma=0.0, h0=h0, h1=changes, calm=calm), {}

    rate = JUMP_RATE * shift / SHIFT
    changes = [
        Hypothesis(name=RISE, drift=shift),
        Hypothesis(name=FALL, drift=-shift),
        Hypothesis(name=SPREAD, sigma=wider),
        Hypothesis(name=JUMPS_UP, jumps=Normal(rate, JUMP_SIZE, JUMP_SPREAD)),
        Hypothesis(name=JUMPS_DOWN, jumps=Normal(rate, -JUMP_SIZE, JUMP_SPREAD)),
    ]
    sensor = Sensor(
        name=series.name,
        observe=series.observe,
        sigma=1.0,
        h0=Hypothesis(drift=0.0),
        h1=changes,
        memory=replace(series.remembered.memory, scores=shape.score_points(z).tolist()),
        calm=calm,
    )
    if len(z) < shape.SHORT:  # so few rows say little of the tails, whatever is spent on them
        return sensor, {RISE: LIKELY_SIDE, FALL: LIKELY_SIDE}
    skew = float((((z - z.mean()) / z.std()).clip(-4, 4) ** 3).mean())
    if abs(skew) < max(SKEWED, 2 * math.sqrt(6 / len(z))):
        return sensor, {}
    likely, other = (JUMPS_UP, JUMPS_DOWN) if skew > 0 else (JUMPS_DOWN, JUMPS_UP)
    return sensor, {likely: LIKELY_SIDE, other: round(1 / LIKELY_SIDE, 2)}


def sizes(model: Model) -> dict[str, str]:
    """How large each of the `unstated` changes is, in the data's units where it has any."""
    return {
        f"{name}: {change.name}": _size(sensor, change)
        for name, sensor in zip(model.names, model.sensors, strict=True)
        for change in sensor.changes
    }


def _size(sensor: Sensor, change: Hypothesis) -> str:
    if sensor.memory is None:
        calm, changed = (own.jumps.moments for own in (sensor.h0, change))  # type: ignore[union-attr]
        if change.name == SPREAD:
            return f"times {math.sqrt(changed[1] / calm[1]):.2g}"
        return f"from {calm[0]:.3g} to {changed[0]:.3g}"
    if change.sigma:
        return f"times {change.sigma:.2g}"
    if isinstance(change.jumps, Normal):
        return f"one more in {1 / change.jumps.rate:.0f} rows"
    assert change.drift
    memory = sensor.memory
    moved, still = np.interp([change.drift, 0], SCORES, memory.scores)
    if memory.persistence > LASTING:
        return f"{moved - still:+.2g} a row, beside the forecast"
    unit = {"increment": "", "percent-log-return": "% a row"}.get(sensor.observe, " a row")
    return f"{(moved - still) / (1 - memory.persistence):+.3g}{unit}"
