"""Where a user's function steps, kinks or peaks along a line.

No scan finds a bin narrower than its spacing. But the bin's edges are where a comparison inside
the function changes its outcome, and a peak's centre is where some x − c changes its sign. So the
function is also run on arrays that note the sign of each intermediate result, as simulators of
hybrid systems watch their zero crossings.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from pide.numerics import Array

MAX_BREAKS = 400
_SECTIONS = np.linspace(0, 1, 17)
_BLOCK = 16  # points of a scan, of which the roughest is kept
_SMOOTH = 1e-9  # a fourth difference below this share of the values is no feature
_HASH = np.uint64(0x9E3779B97F4A7C15)
_POINTWISE = (np.where, np.select, np.digitize, np.searchsorted, np.interp)  # yet no ufuncs


class _Traced(np.ndarray):
    signs: list[Array]

    def __array_finalize__(self, source: Any) -> None:
        self.signs = getattr(source, "signs", [])

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        plain = np.asarray(array)
        # A whole number is an index, as into a table, and each of its values is a branch.
        self.signs.append(plain if plain.dtype.kind in "iu" else plain.real > 0)
        return _traced(plain, self.signs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function is np.interp and len(args) > 1:
            self.signs.append(np.searchsorted(np.asarray(args[1]), np.asarray(args[0])))
        found = super().__array_function__(function, types, args, kwargs)
        if function in _POINTWISE and isinstance(found, np.ndarray | np.generic):
            return self.__array_wrap__(found)
        return found


def _traced(values: Array, signs: list[Array]) -> _Traced:
    traced = np.asarray(values).view(_Traced)
    traced.signs = signs
    return traced


def branches(function: Callable[..., Any], points: Array) -> Array:
    """At points[axis, ...], a code for the signs met inside the function; 0 if it shows none."""
    shape, signs = points.shape[1:], list[Array]()
    try:
        with np.errstate(all="ignore"):
            found = function(*(_traced(x.copy(), signs) for x in points))
        if shape and not np.ndim(found):  # a constant hides nothing
            return np.ones(shape, np.uint64)
    except Exception:  # reading the values reports what is wrong with a function
        if shape:  # it may take only single numbers
            singly = [branches(function, point) for point in points.reshape(len(points), -1).T]
            return np.reshape(singly, shape)
    if not shape:
        return np.array(abs(hash(tuple(sign.tobytes() for sign in signs))) if signs else 0)
    codes = np.zeros(shape, np.uint64)
    for sign in signs:
        if sign.shape == shape:
            codes = (codes + np.asarray(sign).astype(np.uint64) + np.uint64(1)) * _HASH
    return codes


def branch_points(codes: Callable[[Array], Array], x: Array, grain: float) -> Array:
    """Where codes(x)[line, point] change, to the ``grain``, along each row of ``x``."""
    grid, found = np.atleast_2d(x), [np.empty(0)]
    while grid.size:
        seen = codes(grid.ravel()).reshape(-1, *grid.shape)
        rows, columns = np.nonzero((seen[..., 1:] != seen[..., :-1]).any(axis=0))
        grid, _, located = _zoomed(grid, rows, columns, grain)
        found.append(located)
    return np.unique(np.concatenate(found))


def rough_points(values: Array) -> Array:
    """The indices at which values[line, point], on a smooth scale, are far from a cubic."""
    bends = abs(np.diff(values, 4))
    bends = np.where(bends > _SMOOTH * abs(values[:, 2:-2]), bends, 0).max(axis=0)
    blocks = np.pad(bends, (0, -len(bends) % _BLOCK)).reshape(-1, _BLOCK)
    roughest = blocks.argmax(axis=1) + _BLOCK * np.arange(len(blocks))
    return 2 + roughest[blocks.any(axis=1)]


def steps(values: Callable[[Array], Array], lower: Array, upper: Array, grain: float) -> Array:
    """Where values(x)[line, point] step inside these brackets: a change that survives zooming."""
    grid = lower[:, None] + np.outer(upper - lower, _SECTIONS)
    heights, found = np.zeros(len(grid)), [np.empty(0)]
    while grid.size:
        changes = np.diff(values(grid.ravel()).reshape(-1, *grid.shape))
        changes = abs(changes - changes.mean(axis=-1, keepdims=True)).max(axis=0)
        least = np.maximum(changes.max(axis=1), heights) / 2
        rows, columns = np.nonzero(changes > least[:, None])
        grid, kept, located = _zoomed(grid, rows, columns, grain)
        heights = changes[rows[kept], columns[kept]]
        found.append(located)
    return np.unique(np.concatenate(found))


def _zoomed(grid: Array, rows: Array, columns: Array, grain: float) -> tuple[Array, Array, Array]:
    """Finer grids on these sections and their indices, and the places of those that are done."""
    lower, upper = grid[rows, columns], grid[rows, columns + 1]
    done = abs(upper - lower) <= grain + 2 * np.spacing(abs(upper))
    kept = np.flatnonzero(~done)[:MAX_BREAKS]
    finer = lower[kept, None] + np.outer(upper[kept] - lower[kept], _SECTIONS)
    finer[:, -1] = upper[kept]
    return finer, kept, upper[done]
