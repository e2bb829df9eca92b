"""How many sampling intervals lie between two rows, as the first rows' times show it."""

import math
import statistics
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd

from pide.numerics import Array
from pide.sequential.times import GAP_SPACINGS

# A monitor cannot look ahead, so a clock is read from this many first spacings.
MOST_SPACINGS = 99
FEWEST_SPACINGS = 3  # that tell what a long gap is

JITTER = 0.25  # of a tick: how far a spacing may be from a whole number of them
ON_TICKS = 0.8  # the least share of such spacings on an even clock
SINGLE_TICKS = 1 / 6  # and of spacings of one tick
MOST_MEDIAN = 5  # ticks; rarer rows come in bursts, and are not a clock with some missing
REGULAR = 1.4  # spacings within this ratio of each other are all one tick

DAY = 86_400.0
DAILY = 0.75 * DAY, 6 * DAY  # the spacings of business days, over long weekends too
FRIDAY, SATURDAY, SUNDAY = 1, 2, 3  # day 0 of the epoch was a Thursday
TELLING_DAYS = 56  # in which a day of the week that is not a day off shows up often
RARE_DAY = 1 / 8  # of the average day's rows: the most that a day off has

MISSING_ROWS = "Rows missing from the even clock, and weighed as elapsed time"


@dataclass(frozen=True)
class Clock:
    """The first ``spacings`` of the rows. Dates ``start`` this many seconds after the epoch."""

    spacings: tuple[float, ...] = ()
    start: float | None = None

    @cached_property
    def settled(self) -> bool:
        """Whether later rows have no say."""
        return len(self.spacings) >= MOST_SPACINGS

    def extended(self, time: Any, spacings: Array | list[float]) -> "Clock":
        """With the ``spacings`` that follow a row at this ``time``."""
        if self.settled or not len(spacings):
            return self
        more = map(float, spacings[: MOST_SPACINGS - len(self.spacings)])
        return Clock((*self.spacings, *more), self.start if self.spacings else epoch_seconds(time))

    @cached_property
    def longest(self) -> float:
        """A longer spacing is a gap."""
        return GAP_SPACINGS * statistics.median([s for s in self.spacings if s > 0] or [math.inf])

    def is_gap(self, spacings: Any) -> Any:
        """For one spacing that comes next, or for many once the clock is settled."""
        return spacings > (self.longest if len(self.spacings) >= FEWEST_SPACINGS else math.inf)

    @cached_property
    def plain(self) -> bool:
        """Whether each spacing is one interval, as it was by every shorter clock before this."""
        if self._regular:
            return True
        daily = DAILY[0] < min(self.spacings) and max(self.spacings) < DAILY[1]
        return daily and self._weekdays is not None and not _works_weekends(self._weekdays)

    @cached_property
    def tick(self) -> float | None:
        """The time of one interval. None if a row is one interval, however late it comes."""
        forward = [spacing for spacing in self.spacings if spacing > 0]
        if not forward or len(forward) < ON_TICKS * len(self.spacings):
            return None
        if DAILY[0] < statistics.median_low(forward) < DAILY[1] and self._has_days_off():
            return None
        return statistics.fmean(forward) if self._regular else _even_tick(np.sort(forward))

    def spans(self, spacings: Array, join: bool) -> Array | None:
        """The intervals in each spacing, or None if each is one. To ``join``, a gap is one too."""
        if not self.tick or spacings.max(initial=0) < REGULAR * self.tick:
            return None
        spans = np.maximum(np.rint(spacings / self.tick), 1)
        if join:
            spans[spacings > self.longest] = 1
        return spans if spans.max() > 1 else None

    def is_single(self, spacing: float) -> bool:
        """A quick test that this spacing is one interval."""
        return not self.tick or spacing < REGULAR * self.tick

    @property
    def _regular(self) -> bool:
        return not self.spacings or max(self.spacings) < REGULAR * min(self.spacings)

    @cached_property
    def _weekdays(self) -> list[int] | None:
        """Each row's day of the week, if the times are dates."""
        if self.start is None:
            return None
        return [int(time // DAY) % 7 for time in accumulate(self.spacings, initial=self.start)]

    def _has_days_off(self) -> bool:
        """Whether daily rows are those of business days, whichever days the weekend has."""
        if (days := self._weekdays) is None:
            return False
        if sum(self.spacings) >= TELLING_DAYS * DAY:
            return min(map(days.count, range(7))) < RARE_DAY * len(days) / 7
        return not _works_weekends(days)


def _works_weekends(days: list[int]) -> bool:
    return SATURDAY in days or (FRIDAY in days and SUNDAY in days)


def epoch_seconds(time: Any) -> float | None:
    """Of a date or of its label. None for a number."""
    return pd.Timestamp(time).timestamp() if isinstance(time, str | pd.Timestamp) else None


def _even_tick(ordered: Array) -> float | None:
    """The longest usual spacing of which most others are multiples, if there is one."""
    last = len(ordered) - 1
    median = ordered[last // 2]
    ordered = ordered[ordered <= GAP_SPACINGS * median]
    for guess in (median, ordered[last // 4], ordered[last // 8]):
        tick = ordered[abs(ordered / guess - 1) < 2 * JITTER].mean()
        ticks = np.maximum(np.rint(ordered / tick), 1)
        on_ticks = abs(ordered / tick - ticks) <= JITTER
        singles = on_ticks & (ticks == 1)
        even = on_ticks.mean() >= ON_TICKS and singles.mean() >= SINGLE_TICKS
        if even and median < (MOST_MEDIAN + JITTER) * tick:
            return float(ordered[on_ticks].sum() / ticks[on_ticks].sum())
    return None
