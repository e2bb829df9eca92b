"""Two series, written in random forms, give the clean result or a refusal with a remedy."""

import csv
import gzip
import io
import random
import re
import zipfile

import numpy as np
import pandas as pd
import pytest

import pide
from pide import InputError
from pide.files.stream import Feed
from pide.files.table.binding import Wanted
from pide.files.table.sources import read_all
from pide.files.table.spelling import Spelling
from pide.sequential.observations import Rows
from pide.sequential.readings import joined
from tests.cases import brownian

NAMES = ["flow", "level"]
DAYS = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y%m%d",
    "%d.%m.%Y",
    "%m/%d/%Y",
    "%d/%m/%y",
    "%d-%b-%Y",
    "%b %d, %Y",
]
CLOCKS = ["%H:%M", "%H:%M:%S", "%I:%M:%S %p", "%H:%M:%S.%f"]
HEADERS = ["{}", "{} (m)", "{} [l/s]", "{}_kg", "<{}>", " {} "]
WORDS = ["", "NA", "I/O Timeout", "#N/A", "#DIV/0!", "Bad", "NAN", "-9999"]


def time_columns(rng, times, daily):
    """The headers and cells of one way to write these times, and its date format if it has one."""
    day, clock = rng.choice(DAYS), rng.choice(CLOCKS)
    form = rng.choice(["text", "text", "apart", "parts", "epoch", "zone", "serial"])
    if form == "parts":
        parts = rng.sample(["Year", "Month", "Day"], 3) + ([] if daily else ["Hour", "Minute"])
        return {part: [str(n) for n in getattr(times, part.lower())] for part in parts}, None
    if form == "epoch":
        counts = times.as_unit(rng.choice(["s", "ms", "us", "ns"])).asi8
        return {rng.choice(["ts", "Timestamp", "open_time"]): list(map(str, counts))}, None
    if form == "serial":
        days = (times - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)
        return {"Date": [f"{n:.8f}" for n in days]}, None
    if form == "zone":
        zone = rng.choice(["Asia/Tokyo", "America/New_York", "UTC"])
        zoned = times.tz_localize(zone) if daily else times.tz_localize("UTC").tz_convert(zone)
        return {"when": list(zoned.strftime(rng.choice(["%FT%T%z", "%F %T %Z"])))}, None
    if daily:
        return {"Date": list(times.strftime(day))}, day
    if form == "apart":
        return {"Date": list(times.strftime(day)), "Time": list(times.strftime(clock))}, day
    day = day.replace("%Y%m%d", "%Y-%m-%d")
    return {"Stamp": list(times.strftime(f"{day} {clock}"))}, f"{day} {clock}"


def written(rng, times, values, daily):
    """The text, the options that a refusal may ask for, and whether its rows are in order."""
    mark, decimals = rng.choice(".,"), rng.choice([2, 3])
    spelling = rng.choice([f"{{:.{decimals}f}}", f"{{:,.{decimals}f}}", "{:.6E}", "${:,.2f}"])
    word = rng.choice(WORDS)

    def number(value):
        text = spelling.format(value).translate(str.maketrans(".,", ".," if mark == "." else ",."))
        return word if np.isnan(value) else text

    time, date_format = time_columns(rng, times, daily)
    stamps, order = list(zip(*time.values(), strict=True)), rng.sample(range(2), 2)
    names = [rng.choice([str.upper, str.title, str])(name) for name in NAMES]
    if rng.random() < 0.25:
        header = [*time, rng.choice(["Tag", "what"]), "Value"]
        rows = [
            [*t, names[k], number(v[k])] for t, v in zip(stamps, values, strict=True) for k in order
        ]
    else:
        header = [*time, *(rng.choice(HEADERS).format(names[k]) for k in order)]
        rows = [[*t, *(number(v[k]) for k in order)] for t, v in zip(stamps, values, strict=True)]
    if rng.random() < 0.3:
        header, rows = [*header, "Quality"], [[*row, rng.choice(["Good", "Fair"])] for row in rows]
    way = rng.choice(["forward", "forward", "backward", "shuffled"])
    rows = {"forward": rows, "backward": rows[::-1], "shuffled": rng.sample(rows, len(rows))}[way]
    end, text = rng.choice(["\n", "\r\n"]), io.StringIO()
    text.write(
        rng.choice(["", "", f"Plant 7, March 2024{end}{end}", f"# exported 2024-05-01{end}"])
    )
    hashed = rng.random() < 0.15
    text.write("# " * hashed)
    quoting = csv.QUOTE_MINIMAL if hashed else rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(text, delimiter=rng.choice(",;\t|"), lineterminator=end, quoting=quoting)
    writer.writerows([header, *rows])
    text.write(rng.choice(["", "", end, f"{end}Source: the plant's historian{end}"]))
    remedies = {"decimal": mark, "date_format": date_format, "missing": word}
    return text.getvalue(), remedies, way == "forward"


def saved(rng, text, folder):
    encoding = rng.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16"])
    data, path = text.encode(encoding), folder / rng.choice(["d.csv", "d.txt", "d.csv.gz", "d.zip"])
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("data/d.csv", data)
    else:
        path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path, data, encoding


def with_remedies(read, remedies):
    """Each refusal must name an option that has not been tried, and that helps."""
    given = {}
    while True:
        try:
            return read(Spelling(**given))
        except InputError as error:
            named = [name.replace("-", "_") for name in re.findall(r"--([a-z-]+)", str(error))]
            untried = [name for name in named if remedies.get(name) and name not in given]
            if not untried:
                raise
            given[untried[0]] = remedies[untried[0]]


def check(seed, folder):
    rng, daily = random.Random(seed), seed % 2
    start = pd.Timestamp("2023-12-01") + pd.Timedelta(days=rng.randrange(400))
    times = pd.date_range(start, periods=rng.choice([8, 40, 70]), freq="D" if daily else "150min")
    steps = np.random.default_rng(seed).normal(size=(len(times), 2))
    values = (steps.cumsum(axis=0) + [rng.choice([0, 50, 1000]) for _ in NAMES]).round(2)
    values[rng.randrange(len(times)), rng.randrange(2)] = np.nan
    text, remedies, in_order = written(rng, times, values, daily)
    path, data, remedies["encoding"] = saved(rng, text, folder)

    def from_file(spelling):
        series = read_all([path], Wanted(NAMES), spelling)
        for own in series:
            for time in own.times[np.isinf(own.values)]:
                raise InputError(own.fault_at(time))
        return joined(series)

    found_times, found = with_remedies(from_file, remedies)
    assert found_times.tz_localize(None).tolist() == times.tolist(), text
    np.testing.assert_allclose(found.T, values, rtol=1e-12, err_msg=text)
    if in_order:
        sensors = [brownian(0.01, observe="difference", name=name) for name in NAMES]
        model = pide.Model(sensors, sampling_interval=1.0, bounds=[[-50, 50]] * 2)

        def from_stream(spelling):
            monitor = pide.Monitor(model)
            list(Feed(monitor, Rows(), (), spelling).follow(io.BytesIO(data)))
            return [sensor.llr for sensor in monitor.sensors]

        clean = pide.run(model, pd.DataFrame(values, times, NAMES))
        assert with_remedies(from_stream, remedies) == pytest.approx(
            [s.llr for s in clean.sensors]
        ), text


@pytest.mark.parametrize("seed", range(120))
def test_any_form_gives_the_clean_result(tmp_path, seed):
    check(seed, tmp_path)
