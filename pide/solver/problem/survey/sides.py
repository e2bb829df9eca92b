"""Where to read a predicate along a side of a box, so that no part of it is missed."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pide.numerics import Array
from pide.solver.problem.survey import features
from pide.solver.problem.survey.exterior import points_on

_SCAN = (np.arange(1000) + 0.5) / 1000
_DISTINCT = 1e-9  # of the side


def along_side(
    predicate: Callable[..., Any], bounds: Array, axis: int, end: int, skin: Array
) -> Array:
    """Points[axis, point]: a scan, and one between any two places where the predicate branches."""
    if len(bounds) == 1:
        return bounds[:, [end]]
    lower, upper = bounds[1 - axis]
    width, lines = upper - lower, bounds[axis, end] + np.array([-1, 0, 1]) * skin[axis]
    places = features.branch_points(
        lambda x: features.branches(predicate, points_on(1 - axis, x, lines, 2)),
        lower + width * np.r_[_DISTINCT, _SCAN[::40], 1 - _DISTINCT],
        skin[1 - axis],
    )
    places = np.r_[lower, places, upper]
    middles = (places[1:] + places[:-1])[np.diff(places) > _DISTINCT * width] / 2
    return points_on(1 - axis, np.append(lower + width * _SCAN, middles), lines[1:2], 2)[:, 0]
