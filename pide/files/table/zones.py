"""Times with a zone. They become UTC, but a daily bar keeps its own calendar date."""

import re

import pandas as pd

_ZONED = (
    r"^(?P<local>.*\d:\d\d(?:[.,]\d+)?(?: ?[AaPp][Mm])?) ?"
    r"(?P<zone>Z|[A-Z]{3,4}|(?:UTC|GMT)?[-+]\d\d?(?::?\d\d)?)(?: [A-Z]{3,4}| \(.*\)|\[.*\])?$"
)
# Hours east of Greenwich. Names with several common meanings, such as IST, are left out.
_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2}
_HOURS |= {"EEST": 3, "MSK": 3, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11}
_HOURS |= {"NZST": 12, "NZDT": 13, "EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7}
_HOURS |= {"PDT": -7, "PST": -8}
_MOST = 0.9  # of daily bars have the same time of day; today's may still be open


def local_part(cell: str) -> str:
    found = re.match(_ZONED, cell)
    return found["local"] if found else cell


def are_known(sample: pd.Series) -> bool:
    found = (re.match(_ZONED, cell) for cell in sample.iloc[:: 1 + len(sample) // 10])
    return any(match and _minutes(match["zone"]) is not None for match in found)


def share_a_clock(sample: pd.Series) -> bool:
    clocks = sample.str.extract(r"(?P<clock>\d\d?:\d\d)")["clock"]
    return bool(clocks.value_counts().max() >= _MOST * len(sample))


def split(cells: pd.Series) -> tuple[pd.Series, pd.TimedeltaIndex]:
    """The local times, and their offsets from UTC where those are known."""
    parts = cells.str.extract(_ZONED)
    codes, names = pd.factorize(parts["zone"].fillna(""))
    # Beside CDT, CST is not China's.
    minutes = [-360 if name == "CST" and "CDT" in names else _minutes(name) for name in names]
    offsets = pd.to_timedelta(pd.Index(minutes, dtype=float), "min").as_unit("s")
    return parts["local"].fillna(cells), offsets[codes]


def _minutes(zone: str) -> int | None:
    if found := re.search(r"([-+])(\d\d?):?(\d\d)?$", zone):
        return int(found[1] + "1") * (60 * int(found[2]) + int(found[3] or 0))
    return 60 * _HOURS[zone] if zone in _HOURS else None


class Calendar:
    """Remembers whether a column's times are ``daily`` bars, which its first rows settle.

    It is ``in_doubt`` if those had only one time.
    """

    def __init__(self, daily: bool | None = None) -> None:
        self.daily, self.in_doubt = daily, False

    def times(self, local: pd.DatetimeIndex, zoned: pd.DatetimeIndex) -> pd.DatetimeIndex:
        if self.daily is None:
            self.daily = self._is_daily(local, zoned)
        return local.normalize() if self.daily else zoned

    def _is_daily(self, local: pd.DatetimeIndex, zoned: pd.DatetimeIndex) -> bool:
        stride = slice(None, None, 1 + len(local) // 1000)
        clocks = (local[stride] - local[stride].normalize()).value_counts(normalize=True)
        # In UTC, only midnight says which day is meant: 23:00 may be the next day's, in Paris.
        in_utc = (local[stride] == zoned[stride].tz_convert(None)).all()
        if clocks.iloc[0] < _MOST or (in_utc and clocks.index[0] != pd.Timedelta(0)):
            return False
        days = local.unique().normalize()
        self.in_doubt = len(days) == 1
        return len(days) > 1 and days.is_unique
