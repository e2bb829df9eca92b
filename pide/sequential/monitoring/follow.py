"""A test, as a compiled loop over steps."""

from typing import NamedTuple

import numpy as np

from pide.numerics import Array
from pide.numerics.lookup import inlined, threaded
from pide.sequential.stopping import UNDECIDED, Region, verdicts

# The rows of a tally, by sensor. A stray is a last increment that neither hypothesis explains.
VERDICT, STEPS, ROW, INTERVALS, STRAY = range(5)
# The columns of a test that has ended. Decisions and strays have a bit for each sensor.
END, DECISION, STRAYS, SENSOR_STEPS = range(4)


class Course(NamedTuple):
    """``steps`` and their ``increments`` as [sensor, row], and what judges them.

    ``spans`` has the intervals of each row, and is empty if all have one. ``ranges[sensor,
    hypothesis]`` holds the increments of one interval that the hypothesis explains.
    """

    steps: Array
    increments: Array
    spans: Array
    ranges: Array
    region: Region
    restart: bool


@inlined
def _is_stray(course: Course, sensor: int, row: int) -> bool:
    z, ranges = course.increments[sensor, row], course.ranges[sensor]
    if len(course.spans) and course.spans[row] > 1:
        return False
    return not (ranges[0, 0] <= z <= ranges[0, 1] or ranges[1, 0] <= z <= ranges[1, 1])


@inlined
def _take(course: Course, sensor: int, row: int, llr: Array, tally: Array, path: Array) -> None:
    path[sensor, row] = llr[sensor] = llr[sensor] + course.steps[sensor, row]
    tally[STEPS, sensor] += 1
    tally[ROW, sensor] = row
    tally[INTERVALS, sensor] += int(course.spans[row]) if len(course.spans) else 1


@threaded
def follow(
    course: Course, llr: Array, tally: Array, row: int, path: Array, ended: Array
) -> tuple[int, int]:
    """Take the steps from ``row`` on, until the test is over or a step is NaN.

    ``llr`` and ``tally`` are updated, and ``ended`` gets each test that ends. Returns the row
    reached and the number of those tests.
    """
    steps, last = course.steps, len(llr) - 1
    count, is_open = 0, min(tally[VERDICT, 0], tally[VERDICT, last]) < 0
    while row < steps.shape[1] and (is_open or course.restart):
        if not is_open:
            for k in range(len(llr)):
                llr[k], tally[VERDICT, k] = 0.0, UNDECIDED
                tally[STEPS, k] = tally[INTERVALS, k] = tally[STRAY, k] = 0
        # Written out for the first sensor and the last, which is quicker than loops of two.
        first, second = tally[VERDICT, 0] < 0, last > 0 and tally[VERDICT, last] < 0
        if (first and np.isnan(steps[0, row])) or (second and np.isnan(steps[last, row])):
            return row, count
        path[0, row] = path[last, row] = np.nan
        if first:
            _take(course, 0, row, llr, tally, path)
        if second:
            _take(course, last, row, llr, tally, path)
        intervals = max(tally[INTERVALS, 0], tally[INTERVALS, last])
        one, two = verdicts(course.region, llr[0], llr[last], float(intervals))
        if first and one >= 0:
            tally[VERDICT, 0], tally[STRAY, 0] = one, _is_stray(course, 0, row)
        if second and two >= 0:
            tally[VERDICT, last], tally[STRAY, last] = two, _is_stray(course, last, row)
        is_open = min(tally[VERDICT, 0], tally[VERDICT, last]) < 0
        if not is_open:
            decision = strays = 0
            for k in range(len(llr)):
                decision, strays = 2 * decision + tally[VERDICT, k], 2 * strays + tally[STRAY, k]
                ended[count, SENSOR_STEPS + k] = tally[STEPS, k]
            ended[count, END], ended[count, DECISION], ended[count, STRAYS] = row, decision, strays
            count += 1
        row += 1
    return row, count
