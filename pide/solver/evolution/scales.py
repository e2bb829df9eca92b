"""The lengths over which a process changes a solution in a given time."""

from dataclasses import dataclass

import numpy as np

from pide.solver.evolution import tuning
from pide.solver.problem.process import Process

_LENGTHS = np.geomspace(1e-6, 0.25, 60)  # of the axis, among which a spread is sought
_LEAST_SHARE = 0.1  # of the drift's travel, that counts as a spread
_FAINT = 15.0  # jumps on average, past which the paths with none do not count


@dataclass(frozen=True)
class Scales:
    """How far the process on one axis ``spread``s and ``travel``s. ``sharp`` is the width to which
    it blurs a kink, and ``layer`` that over which u falls to its value at an end."""

    spread: float
    travel: float
    sharp: float
    layer: float
    diffuses: bool

    @classmethod
    def of(
        cls, process: Process, drift: float, variance: float, width: float, time: float
    ) -> "Scales":
        lengths, paces = width * _LENGTHS, variance / (width * _LENGTHS) ** 2
        if process.jumps:
            sizes, masses = process.jumps.nodes
            paces = paces + np.minimum(abs(sizes) / lengths[:, None], 1) ** 2 @ masses[:, 0]
        travel = float(np.clip(drift * time, -width, width)) if drift else 0.0
        spread = max(lengths[paces >= 1 / time].max(initial=0), _LEAST_SHARE * abs(travel))
        spread = spread or width * _LEAST_SHARE
        if process.compensated:
            return cls(spread, travel, spread, spread * bool(variance), diffuses=True)
        rate = 0.0 if process.infinite_activity else float(process.rates[0, 0])
        sharp = spread
        if rate < _FAINT / time:
            sharp = min(max(np.sqrt(variance * time), _LEAST_SHARE * spread), spread)
        layer = min(spread, 2 * variance / (abs(drift) + np.sqrt(variance * rate) + 1e-300))
        diffuses = abs(drift) * spread < tuning.MOST_PECLET * variance
        return cls(spread, travel, sharp, layer, diffuses)
