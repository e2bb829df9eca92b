"""The mesh on which a chart's finite elements start."""

import math

import numpy as np

from pide.numerics import Array
from pide.solver.charts import tuning
from pide.solver.charts.chart import Scheme
from pide.solver.tensor import grading, walk_grading

_BELOW_ZERO = np.array([-2.0, -5.0, -9.0, -14.0, -20.0, -28.0])  # nodes where u is smooth in eˣ
_RARE_STEP = 1e-14  # a chance


def first_degree(tolerance: float) -> int:
    degree = round(1 - tuning.DEGREE_A_DIGIT * math.log10(tolerance))
    return min(max(degree, tuning.LEAST_DEGREE), tuning.HIGHEST_DEGREE)


def first_mesh(scheme: Scheme, tolerance: float) -> Array:
    threshold = scheme.threshold
    lower = lowest(scheme, tolerance) if scheme.summed else 0.0
    plain = walk_grading.first_mesh if scheme.interval else grading.first_mesh
    nodes = plain(scheme.operator, np.array([[lower, threshold]]), 0, tolerance)
    if not scheme.summed:
        return grading.filled(nodes.tolist(), tuning.WIDEST_CELL)
    # Nothing happens at the lower end.
    above = grading.filled([0.0, *nodes[nodes > min(0.5, threshold / 4)]], tuning.WIDEST_CELL)
    return np.union1d([lower, *_BELOW_ZERO[lower + 1 < _BELOW_ZERO]], above)


def lowest(scheme: Scheme, tolerance: float) -> float:
    """A log R below which the chart is as good as fresh, or which it does not reach."""
    process, cut = scheme.process, math.log(tuning.CUT_SHARE * tolerance)
    if not scheme.interval:  # R is a time, and is set against the delay
        speed = max(float(abs(process.mean_velocities).max()), math.exp(-scheme.threshold))
        return min(cut - math.log(2 * speed), -1.0)
    assert process.jumps is not None
    sizes, masses = process.jumps.nodes
    likely = scheme.interval * masses[:, 0] > _RARE_STEP
    return max(cut, 1.1 * sizes[likely].min())
