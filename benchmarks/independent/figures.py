"""What the methods share: how two sensors' figures combine, and when figures have settled."""

import numpy as np


def of_pair(first, second, earlier, covariance=0.0):
    """From each sensor's own figures, the mean time of the earlier exit and the mistakes' link."""
    either = np.add.outer(first[0], second[0]) - np.outer(first[0], second[0]) - covariance
    return np.array([either, np.add.outer(first[1], second[1]) - earlier]).reshape(2, 4)


def of_curves(sensors, interval):
    """For independent walks, from each one's errors and its survival[hypothesis, step]."""
    alone = [np.array([errors, interval * curve.sum(axis=1)]) for errors, curve in sensors]
    if len(alone) == 1:
        return alone[0]
    (_, one), (_, other) = sensors
    steps = min(one.shape[1], other.shape[1])
    return of_pair(*alone, interval * one[:, :steps] @ other[:, :steps].T)


def settled(results, wanted, scale=None, orders=()):
    """The first of ever finer ``results`` that two in a row agree on, and their relative change.

    If each halves a grid, Richardson's rule takes out the errors of these ``orders``.
    """
    before, best = [], (None, np.inf)
    for result in results:
        row = [result]
        for older, order in zip(before, orders, strict=False):
            row.append(row[-1] + (row[-1] - older) / (2**order - 1))
        if before:
            sizes = result if scale is None else scale
            changes = [
                abs((new - old) / sizes).max() for new, old in zip(row, before, strict=False)
            ]
            column = int(np.argmin(changes))
            best = row[column], changes[column]
            if best[1] < wanted:
                break
        before = row
    return best
