"""The limit of solutions whose cuts move out by a constant factor.

Under heavy tails, or with no drift, a cut at R leaves an error that is a sum of powers of R, and
so of geometric sequences. Shanks's transformation removes the leading ones, with no need to know
the powers. It is used in its vector form, so that one set of weights serves every point: see Sidi,
"Vector Extrapolation Methods with Applications" (2017).
"""

from dataclasses import dataclass

import numpy as np

from pide.numerics import Array

SAFETY = 2.0  # on the change of the limit
CREEP = 2.5  # fitted on exact ruin chances under Pareto claims; 2 left some errors too large
SLOWEST = 0.95  # a geometric sequence with a larger ratio is not taken to converge
HIGHEST_ORDER = 5


@dataclass(frozen=True)
class Limit:
    """Σ weights·solutions, the same from one cut less, and the relative error of the first."""

    weights: Array
    earlier_weights: Array
    cut_error: float
    box_error: float

    @property
    def error(self) -> float:
        return self.cut_error + self.box_error


def limit_of(values: Array, errors: Array, is_quick: bool) -> Limit:
    """From values[cut, point], in units of their sizes, and each cut's own relative error.

    If convergence ``is_quick``, as with light tails and a horizon, two cuts that agree are enough.
    """
    orders = range(1, min(HIGHEST_ORDER, (len(values) - 3) // 2) + 1)
    candidates = [_last(values, errors, is_quick), *(_shanks(values, errors, m) for m in orders)]
    return min(filter(None, candidates), key=lambda limit: limit.error)


def _shanks(values: Array, errors: Array, order: int) -> Limit | None:
    rows = [_weights(values, order, dropped) for dropped in range(3)]
    if any(row is None for row in rows):
        return None
    weights = np.array(rows)
    last, earlier = abs(np.diff(weights @ values, axis=0)).max(axis=1)
    ratio = _slowest(weights[0, -order - 1 :])
    # Two limits may agree by chance, so the change before counts too.
    change = max(last, min(1, ratio / (1 - ratio)) * earlier)
    # Slow sequences are hard to tell apart, and their limit creeps on while it seems settled.
    change *= _remainder(ratio) ** CREEP
    higher = _weights(values, order + 1, 0)
    if higher is not None:
        change = max(change, abs((higher - weights[0]) @ values).max())
    return Limit(weights[0], weights[1], SAFETY * change, abs(weights[0]) @ errors)


def _last(values: Array, errors: Array, is_quick: bool) -> Limit:
    """The widest cut as it is, with the rest of a geometric series as its error."""
    changes = abs(np.diff(values, axis=0)).max(axis=1)
    cut_error = np.inf
    if len(changes) >= (1 if is_quick else 2):
        cut_error = SAFETY * changes[-1]
    if len(changes) >= 2 and changes[-1] > errors[-2:].sum():
        cut_error *= _remainder(changes[-1] / (changes[-2] + 1e-300))
    picks = np.eye(len(values))
    return Limit(picks[-1], picks[max(len(values) - 2, 0)], float(cut_error), float(errors[-1]))


def _remainder(ratio: float) -> float:
    """What is left of a geometric series, in units of its last term, and at least 1."""
    return max(1, ratio / (1 - ratio)) if ratio < SLOWEST else np.inf


def _slowest(recurrence: Array) -> float:
    """The largest ratio among the geometric sequences that these weights cancel."""
    return float(abs(np.roots(recurrence[::-1])).max(initial=0))


def _weights(values: Array, order: int, dropped: int) -> Array | None:
    """Those that cancel ``order`` geometric sequences, in all but the ``dropped`` last values.

    There are none if one of the sequences grows: the sum would then be no limit.
    """
    stop = len(values) - dropped
    changes = np.diff(values[stop - 2 * order - 1 : stop], axis=0)
    windows = np.hstack([changes[shift : shift + order + 1] for shift in range(order)]).T
    scales = abs(windows).max(axis=1, keepdims=True) + 1e-300
    scales = np.repeat(scales.reshape(order, -1).max(axis=1), values.shape[1])[:, None]
    windows = windows / scales
    recurrence = np.append(np.linalg.lstsq(windows[:, :-1], -windows[:, -1])[0], 1)
    if _slowest(recurrence) >= SLOWEST:
        return None
    weights = np.zeros(len(values))
    weights[stop - order - 1 : stop] = recurrence / recurrence.sum()
    return weights
