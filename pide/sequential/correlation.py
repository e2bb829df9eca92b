"""The correlations of the sensors' noises, from one number or from a matrix."""

from numbers import Real
from typing import Any

import numpy as np

from pide.errors import InputError, require_finite
from pide.numerics import Array

ROUNDING = 1e-9


def checked_correlation(given: Any, sensors: int) -> float | list[list[float]]:
    """The one correlation of every pair, if there is one; otherwise the matrix."""
    if isinstance(given, Real | str) or not np.iterable(given):
        return _checked_number(given, sensors)
    try:
        matrix = np.array(given, float)
    except (TypeError, ValueError):
        matrix = np.empty(0)
    if matrix.shape != (sensors, sensors):
        raise InputError(
            f"correlation must be a number, or a matrix of {sensors} rows of {sensors} numbers"
        )
    if not np.isfinite(matrix).all():
        raise InputError("correlation must hold finite numbers")
    if abs(matrix.diagonal() - 1).max() > ROUNDING:
        raise InputError("correlation must have 1 on its diagonal; is this a covariance matrix?")
    for i, j in np.argwhere(abs(matrix - matrix.T) > ROUNDING)[:1]:
        raise InputError(
            f"correlation must be symmetric, but row {i + 1}, column {j + 1} has "
            f"{matrix[i, j]:g}, and row {j + 1}, column {i + 1} has {matrix[j, i]:g}"
        )
    pairs = np.unique(matrix[np.triu_indices(sensors, 1)])
    if len(pairs) <= 1:
        return _checked_number(float(pairs.sum()), sensors)
    try:
        np.linalg.cholesky(matrix - ROUNDING * np.eye(sensors))
    except np.linalg.LinAlgError:
        raise InputError("correlation must be positive definite, and this matrix is not") from None
    return matrix.tolist()


def correlation_matrix(checked: Any, sensors: int) -> Array:
    matrix = np.broadcast_to(checked, (sensors, sensors)).astype(float)
    np.fill_diagonal(matrix, 1)
    return matrix


def _checked_number(value: Any, sensors: int) -> float:
    require_finite(correlation=value)
    least = -1 / max(sensors - 1, 1)
    if not least < value < 1:
        raise InputError(f"correlation must lie strictly between {least:g} and 1, not {value:g}")
    return value
