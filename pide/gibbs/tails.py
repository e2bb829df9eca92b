"""A cautious law of L, from its values on held-out windows.

Real sources drift, so a tail is taken from the fold in which it is heaviest. Past the last few
windows it goes on as an exponential, which no stationary chain's tail outlasts.
"""

import numpy as np

from pide.detection.law import Atoms
from pide.detection.ratios import log
from pide.numerics import Array

MIN_CASES = 10  # independent windows or decisions, without which nothing is inferred
_MAX_ANCHOR = 0.25
_STEP = 0.05
_EXCESSES = _STEP * np.arange(1, 2000)  # the exponential tail's points, in units of its mean


def cautious_law(ratios: dict[int, list[Array]], cases: dict[int, int], n: int) -> Atoms:
    """From ratios[hypothesis][fold], on windows that are worth ``cases`` independent ones."""
    values, logs = [np.zeros(1)], [np.full((2, 1), -np.inf)]
    for j, folds in ratios.items():
        sign = 1 - 2 * j  # errors lie in the upper tail of sign·L
        points, tail = _upper_tail([np.sort(sign * fold) for fold in folds], cases[j])
        masses = -np.diff(tail, append=0)
        kept = (masses > 0) & np.isfinite(points)
        values.append(sign * points[kept])
        logs.append(np.full((2, kept.sum()), -np.inf))
        logs[-1][j] = log(masses[kept])
    return Atoms(np.concatenate(values), np.hstack(logs), n)


def _upper_tail(folds: list[Array], cases: int) -> tuple[Array, Array]:
    """Rising points, and the chance of a value at or above each."""
    pooled = np.sort(np.concatenate(folds))
    top = pooled[-int(np.ceil(min(MIN_CASES / cases, _MAX_ANCHOR) * len(pooled))) :]
    share, top = np.isfinite(top).sum() / len(pooled), top[np.isfinite(top)]
    far = top[0] + (top - top[0]).mean() * _EXCESSES if len(top) else _EXCESSES
    points = np.union1d(pooled, far)
    shares = [1 - fold.searchsorted(points) / len(fold) for fold in folds if len(fold)]
    continued = np.append(share * np.exp(_STEP - _EXCESSES), 0)[far.searchsorted(points)]
    return points, np.max([*shares, continued], axis=0)
