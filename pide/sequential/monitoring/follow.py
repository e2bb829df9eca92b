"""A test, as a compiled loop over steps."""

import numpy as np

from pide.numerics import Array
from pide.numerics.lookup import threaded
from pide.sequential.rules.stopping import UNDECIDED, Region, verdicts


@threaded
def follow(
    steps: Array,
    spans: Array,
    region: Region,
    restart: bool,
    llr: Array,
    tally: Array,
    row: int,
    path: Array,
    ended: Array,
) -> tuple[int, int]:
    """Take steps[sensor, row] from ``row`` on, until the test is over or a step is NaN.

    ``spans`` has the intervals of each row, and is empty if all have one. ``llr`` and ``tally`` are
    updated: its rows are each sensor's verdict, number of steps, row of deciding, and intervals.
    ``ended`` gets the last row, the decision's bits and the length of each test that ends.
    Returns the row reached and the number of those tests.
    """
    sensors, count = len(llr), 0
    waiting = 0
    for k in range(sensors):
        waiting += tally[0, k] < 0
    while row < steps.shape[1] and (waiting or restart):
        if not waiting:
            waiting = sensors
            for k in range(sensors):
                llr[k], tally[0, k], tally[1, k], tally[3, k] = 0.0, UNDECIDED, 0, 0
        for k in range(sensors):
            if tally[0, k] < 0 and np.isnan(steps[k, row]):
                return row, count
        for k in range(sensors):
            path[k, row] = np.nan
            if tally[0, k] < 0:
                path[k, row] = llr[k] = llr[k] + steps[k, row]
                tally[1, k] += 1
                tally[2, k] = row
                tally[3, k] += int(spans[row]) if len(spans) else 1
        last = sensors - 1
        first, second = verdicts(region, llr[0], llr[last], float(max(tally[3, 0], tally[3, last])))
        tally[0, last] = second
        tally[0, 0] = first
        waiting = (first < 0) + last * (second < 0)
        if not waiting:
            bits = length = 0
            for k in range(sensors):
                bits, length = 2 * bits + tally[0, k], max(length, tally[1, k])
            ended[count, 0], ended[count, 1], ended[count, 2] = row, bits, length
            count += 1
        row += 1
    return row, count
