"""The processes that pide takes on. Past these limits, floats overflow or the work has no end."""

import math
from collections.abc import Sequence

import numpy as np

from pide.errors import InputError
from pide.levy import LAWS
from pide.levy.law import JumpLaw
from pide.levy.process import LevyProcess

LARGEST = 1e30  # of a parameter; its inverse is the smallest scale
MAX_LAWS = 50
MAX_JUMPS = 1e6  # in one sampling interval
MAX_SCALE_RATIO = 1e12


def require_in_range(scales: bool = True, /, **values: float) -> None:
    """Only ``scales`` may not be tiny."""
    for name, value in values.items():
        if abs(value) > LARGEST:
            raise InputError(f"{name} = {value:g} is past the limit of {LARGEST:g}")
        if scales and 0 < value < 1 / LARGEST:
            raise InputError(f"{name} = {value:g} is below the limit of {1 / LARGEST:g}")


def require_laws_in_range(laws: Sequence[JumpLaw]) -> None:
    if len(laws) > MAX_LAWS:
        raise InputError(f"{len(laws)} jump laws are past the limit of {MAX_LAWS}")
    for law in laws:
        # Only the laws of a model file have parameters that are all numbers.
        for name, value in vars(law).items() if type(law) in LAWS.values() else ():
            require_in_range(name not in law.ranges, **{name: value})


def require_fit_to_sample(processes: Sequence[LevyProcess], interval: float) -> None:
    """An increment must not hold too many jumps, nor lengths too unlike for one grid."""
    lengths = {"the noise": [p.sigma * math.sqrt(interval) for p in processes if p.sigma]}
    lengths["a jump"] = []
    for law in (law for process in processes for law in process.jumps.components):
        if not law.analytic:
            continue
        size = float(np.median(abs(np.append(law.landmarks, list(law.atoms)))))
        # Of infinitely many jumps, count as many typical ones as would have their variance.
        rate = law.moments[1] / size**2 if law.infinite_activity else law.total_rate
        if (count := interval * rate) > MAX_JUMPS:
            raise InputError(
                f"about {count:.3g} jumps fall in one sampling interval, "
                f"which is past the limit of {MAX_JUMPS:g}"
            )
        lengths["a jump"].append(size)
    named = [(size, name) for name, sizes in lengths.items() for size in sizes]
    drifts = [(abs(p.slope) * interval, "the drift") for p in processes]
    if (
        named
        and (longest := max(named + drifts))[0] > MAX_SCALE_RATIO * (shortest := min(named))[0]
    ):
        raise InputError(
            f"in one sampling interval {longest[1]} ({longest[0]:.3g}) is past the limit of "
            f"{MAX_SCALE_RATIO:g} times {shortest[1]} ({shortest[0]:.3g})"
        )
