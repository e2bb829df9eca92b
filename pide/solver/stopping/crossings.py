"""Where the choice changes between two nodes.

A sum over the nodes of a region misses its integral by a term for each grid line that crosses the
boundary (Euler-Maclaurin). A cubic through the four nearest nodes gives that term. The two
directions share it by the squares of the boundary's normal.

A crossing is a row of eight numbers: the first of its four nodes, their stride, the options before
and after it, and the share of each node that passes from the second option to the first.
"""

import math

import numpy as np

from pide.numerics import Array
from pide.numerics.compiling import compiler
from pide.numerics.lookup import inlined

type Four = tuple[float, float, float, float]
type Edge = tuple[int, int, int, int]  # the row and column of its first node, and its direction

_SECANT_STEPS = 5
_TINY = 1e-300
_CLEARANCE = 2  # nodes at each end, of which the outer holds the mass from beyond

compiled = compiler(error_model="numpy")


@inlined
def cubic(values: Four, s: float) -> float:
    """Through values at −1, 0, 1 and 2."""
    a, b, c, d = values
    return b + s * (
        c - a / 3 - b / 2 - d / 6 + s * ((a + c) / 2 - b + s * ((d - a) / 6 + (b - c) / 2))
    )


@inlined
def _along(costs: Array, option: int, edge: Edge) -> Four:
    """The cost of stopping is nearly exponential, so its logarithm is what is interpolated."""
    i, j, di, dj = edge
    a, b = costs[option, i - di, j - dj], costs[option, i, j]
    c, d = costs[option, i + di, j + dj], costs[option, i + 2 * di, j + 2 * dj]
    if option == len(costs) - 1:
        return a, b, c, d
    return math.log(a + _TINY), math.log(b + _TINY), math.log(c + _TINY), math.log(d + _TINY)


@inlined
def _cost(values: Four, is_going: bool, s: float) -> float:
    return cubic(values, s) if is_going else math.exp(cubic(values, s))


@compiled
def _root(costs: Array, edge: Edge, first: int, second: int, low: float, high: float) -> float:
    """Where two options cost the same, by false position."""
    one, two, going = _along(costs, first, edge), _along(costs, second, edge), len(costs) - 1
    below = _cost(one, first == going, low) - _cost(two, second == going, low)
    above = _cost(one, first == going, high) - _cost(two, second == going, high)
    s = low if below >= 0 else high
    for _ in range(_SECANT_STEPS):
        if not below < 0 < above:
            break
        s = low + (high - low) * below / (below - above)
        gap = _cost(one, first == going, s) - _cost(two, second == going, s)
        if gap < 0:
            low, above, below = s, above * max(1 - gap / below, 0.5), gap
        else:
            high, below, above = s, below * max(1 - gap / above, 0.5), gap
    return s


@inlined
def _slope(costs: Array, first: int, second: int, edge: Edge) -> float:
    """Of the two options' difference, at the edge's first node and in its direction."""
    i, j, di, dj = edge
    a, b = max(i - di, 0), max(j - dj, 0)
    c, d = min(i + di, costs.shape[1] - 1), min(j + dj, costs.shape[2] - 1)
    return costs[first, c, d] - costs[second, c, d] - costs[first, a, b] + costs[second, a, b]


@compiled
def _record(
    costs: Array, edge: Edge, first: int, second: int, s: float, shared: bool, out: Array
) -> None:
    i, j, di, dj = edge
    share = 1.0
    if shared:
        along = (1 - s) * _slope(costs, first, second, edge)
        along += s * _slope(costs, first, second, (i + di, j + dj, di, dj))
        across = (1 - s) * _slope(costs, first, second, (i, j, dj, di))
        across += s * _slope(costs, first, second, (i + di, j + dj, dj, di))
        share = along**2 / (along**2 + across**2 + _TINY)
    stride = di * costs.shape[2] + dj
    out[0], out[1], out[2], out[3] = i * costs.shape[2] + j - stride, stride, first, second
    # The cubic's integral from 0 to s, and Gregory's terms for a sum that ends at 0.
    out[4] = share * (19 / 720 - s * s * (2 - s) ** 2 / 24)
    out[5] = share * (-327 / 720 + s * (1 + s * (-1 / 4 + s * (-1 / 3 + s / 8))))
    out[6] = share * (-63 / 720 + s * s * (1 / 2 + s * (1 / 6 - s / 8)))
    out[7] = share * (11 / 720 + s * s * (s * s - 2) / 24)


@compiled
def _cross(costs: Array, edge: Edge, first: int, second: int, shared: bool, out: Array) -> int:
    """Record an edge's crossings, and count them. A thin strip may go on between two stops."""
    going, s = len(costs) - 1, _root(costs, edge, first, second, 0.0, 1.0)
    if first != going and second != going:
        stopping = _cost(_along(costs, first, edge), False, s)
        if cubic(_along(costs, going, edge), s) < stopping:
            enters = _root(costs, edge, first, going, 0.0, s)
            leaves = _root(costs, edge, going, second, s, 1.0)
            _record(costs, edge, first, going, enters, shared, out[0])
            _record(costs, edge, going, second, leaves, shared, out[1])
            return 2
    _record(costs, edge, first, second, s, shared, out[0])
    return 1


@compiled
def crossings(costs: Array, choices: Array, smooth: tuple[bool, bool], values: Array) -> Array:
    """Those along the ``smooth`` axes. The least ``values`` take their terms."""
    rows, columns = choices.shape
    found, count, shared = np.empty((16 * (rows + columns), 8)), 0, smooth[0] and smooth[1]
    for di, dj in ((1, 0), (0, 1)):
        if not smooth[dj]:
            continue
        for i in range(_CLEARANCE * di, rows - (_CLEARANCE + 1) * di):
            here, there = choices[i], choices[i + di]
            for j in range(_CLEARANCE * dj, columns - (_CLEARANCE + 1) * dj):
                if here[j] != there[j + dj]:
                    if count + 2 > len(found):
                        found = np.concatenate((found, found))
                    options = int(here[j]), int(there[j + dj])
                    count += _cross(costs, (i, j, di, dj), *options, shared, found[count:])
    flat, each = values.reshape(-1), costs.reshape(len(costs), -1)
    for n in range(count):
        first, second = int(found[n, 2]), int(found[n, 3])
        for m in range(4):
            node = int(found[n, 0] + m * found[n, 1])
            flat[node] += found[n, 4 + m] * (each[first, node] - each[second, node])
    return found[:count].copy()
