"""Which of the series that the tables offer goes to which sensor."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

from pide.errors import InputError
from pide.files.table.names import Directory, listed, words


@dataclass(frozen=True)
class Offer:
    """A column of one ``source``; in long format, its rows that have one ``key``."""

    source: int
    column: int
    header: tuple[str, ...] = ()
    key: tuple[str, ...] = ()
    file: str | None = None

    @property
    def names(self) -> tuple[str, ...]:
        both = [" ".join(self.key), " ".join(self.header)] if self.key else []
        return (*self.key, *self.header, *both, " ".join(both))

    @property
    def label(self) -> str | int:
        return " ".join((*self.key, *self.header)) or self.column + 1


@dataclass(frozen=True)
class Wanted:
    """A series for each of the ``sensors``; with none, every series, up to the ``most``.

    ``columns`` are the user's choice. ``others`` are the model's sensors that are not run.
    """

    sensors: Sequence[str | None] = ()
    columns: Sequence[str] = ()
    others: Sequence[str | None] = ()
    most: int | None = None

    @property
    def names(self) -> list[str]:
        return [name for name in (*self.sensors, *self.others) if name]


def bind(wanted: Wanted, sources: Sequence[Sequence[Offer]]) -> list[Offer]:
    """By the user's choice, then by name, and by position only where no name says otherwise."""
    count, columns = len(wanted.sensors), wanted.columns
    if len(sources) > count > 0:
        raise _miscount(count, len(sources))
    if len(columns) > 1:
        return _as_chosen(wanted, sources)
    if columns:
        sources = [_named(columns[0], offers) for offers in sources]
        if len(sources) == 1 and len(sources[0]) < count and not sources[0][0].key:
            raise InputError(f"name one column for each of the {count} sensor(s), not 1")
    if count:
        return _to_sensors(wanted, sources)
    for offers in sources:
        if wanted.most and len(offers) > (wanted.most if len(sources) == 1 else 1):
            raise _several(offers)
    return [offer for offers in sources for offer in offers]


def _as_chosen(wanted: Wanted, sources: Sequence[Sequence[Offer]]) -> list[Offer]:
    """One column for each sensor: each from its own source, or else from any."""
    columns = wanted.columns
    count = len(wanted.sensors) or max(len(sources), len(columns))
    if len(columns) != count:
        raise InputError(f"name one column for each of the {count} sensor(s), not {len(columns)}")
    offers = [offer for own in sources for offer in own]
    directory, chosen = Directory(offer.names for offer in offers), []
    for k, column in enumerate(columns):
        own_source = len(sources) == count
        found = _named(column, sources[k]) if own_source else _named(column, offers, directory)
        if len(found) > 1 and wanted.sensors and (name := wanted.sensors[k]):
            found = [found[j] for j in Directory(o.names for o in found).find(name)] or found
        if len(found) > 1:
            labels = listed(offer.label for offer in found)
            raise _about(found, f"there is more than one column named {column!r}: {labels}")
        chosen += found
    return chosen


def _named(name: str, offers: Sequence[Offer], directory: Directory | None = None) -> list[Offer]:
    """Those of this name, or else in the column of this number."""
    directory = directory or Directory(offer.names for offer in offers)
    found = [offers[k] for k in directory.find(name)]
    if found := found or [offer for offer in offers if str(offer.column + 1) == name]:
        return found
    labels = listed(offer.label for offer in offers)
    raise _about(offers, f"there is no column of numbers named {name!r}; the columns are {labels}")


def _to_sensors(wanted: Wanted, sources: Sequence[Sequence[Offer]]) -> list[Offer]:
    sensors, offers = wanted.sensors, [offer for own in sources for offer in own]
    directory = Directory(offer.names for offer in offers)
    bound: dict[int, Offer] = {}
    for k, name in enumerate(sensors):
        found = [offers[j] for j in directory.find(name)] if name else []
        if len(found) > 1 and len(sources) == len(sensors):
            found = [offer for offer in found if offer.source == k] or found
        if len(found) > 1 and sensors.count(name) == 1:
            raise _several(found)
        if len(found) == 1 and sensors.count(name) == 1:
            bound[k] = found[0]
    waiting = [k for k in range(len(sensors)) if k not in bound]
    used = {offer.source for offer in bound.values()}
    unused = [own for k, own in enumerate(sources) if k not in used]
    if not waiting and unused:
        raise _about(unused[0], "no sensor reads it, since the other data name them all")
    if waiting:
        taken = set(bound.values())
        free = [offer for own in unused or sources for offer in own if offer not in taken]
        if not wanted.columns:
            owners = [name for name in wanted.names if wanted.names.count(name) == 1]
            claimed = {offers[j]: name for name in owners for j in directory.find(name)}
            free = _unclaimed(free, claimed, [sensors[k] for k in waiting])
        _require_one_each(free, [sensors[k] or k + 1 for k in waiting], offers)
        bound |= _by_likeness({k: sensors[k] for k in waiting}, free)
    return [bound[k] for k in range(len(sensors))]


def _unclaimed(free: list[Offer], claimed: dict[Offer, str], waiting: list) -> list[Offer]:
    left = [offer for offer in free if offer not in claimed]
    if len(left) < len(waiting) and len(left) < len(free):
        offer = next(offer for offer in free if offer in claimed)
        raise _about(
            [offer],
            f"the column {offer.label!r} names the sensor {claimed[offer]!r}, and none names "
            f"{waiting[0] or 'the other'!r}; choose with --column",
        )
    return left


def _require_one_each(free: list[Offer], waiting: list, offers: list[Offer]) -> None:
    if len(free) > len(waiting):
        by_source = defaultdict(list)
        for offer in free:
            by_source[offer.source].append(offer)
        raise _several(max(by_source.values(), key=len))
    if len(free) < len(waiting):
        raise _about(
            offers,
            f"too few columns hold numbers for the sensor(s) {listed(waiting)}; "
            f"there are only {listed(offer.label for offer in offers)}",
        )


def _by_likeness(sensors: dict[int, str | None], free: list[Offer]) -> dict[int, Offer]:
    """Each takes the one series with its name in the header or file. The rest go in order."""
    holders = defaultdict(set)
    for offer in free:
        for word in words(" ".join([*offer.names, PurePath(offer.file or "").stem])):
            holders[word].add(offer)
    claims = defaultdict(list)
    for k, name in sensors.items():
        own = [holders[word] for word in words(name or "")]
        if own and len(found := set.intersection(*own)) == 1:
            claims[found.pop()].append(k)
    bound = {claimants[0]: offer for offer, claimants in claims.items() if len(claimants) == 1}
    taken = set(bound.values())
    rest = [offer for offer in free if offer not in taken]
    return bound | dict(zip([k for k in sensors if k not in bound], rest, strict=True))


def _miscount(sensors: int, sources: int) -> InputError:
    return InputError(f"the model has {sensors} sensor(s), but {sources} sets of data were given")


def _several(offers: Sequence[Offer]) -> InputError:
    labels = listed(offer.label for offer in offers)
    if len({offer.key for offer in offers}) > 1:
        cause = f"the rows hold several series ({labels}); choose with --column"
        return _about(offers, f"{cause}, or read them as one with --by none")
    return _about(offers, f"several columns hold numbers ({labels}); choose with --column")


def _about(offers: Sequence[Offer], cause: str) -> InputError:
    files = {offer.file for offer in offers}
    file = files.pop() if len(files) == 1 else None
    return InputError(f"{file}: {cause}" if file else cause)
