"""Tables as other programs export them. A series that rises about 1 a row decides in 6 steps."""

import io
import json
import zipfile
from datetime import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from typer.testing import CliRunner

import pide
from pide import InputError
from pide.cli import app
from pide.files.stream import Feed
from pide.files.table.binding import Wanted
from pide.files.table.sources import read_all
from pide.files.table.spelling import Spelling
from pide.sequential.observations import Rows
from pide.sequential.readings import joined
from pide.sequential.times import labels
from tests.cases import brownian

TABLES = Path(__file__).parent / "tables"


def model(*names, observe="difference", bound=2.5):
    sensors = [brownian(0.6, observe=observe, name=name) for name in names or [None]]
    return pide.Model(sensors, sampling_interval=1.0, bounds=[[-bound, bound]] * len(sensors))


def run(file, *names, observe="difference", bound=2.5, **options):
    return pide.run(model(*names, observe=observe, bound=bound), TABLES / file, **options)


RISING = [
    ("candles.csv", {"column": "close"}, "2024-01-15T06:00:00+00:00"),
    ("k.csv", {"column": "close", "start": "2024-01-15"}, "2024-01-15T06:00:00+00:00"),
    ("k.csv", {"column": "close", "end": 1705298400000}, "2024-01-15T06:00:00+00:00"),
    ("klines.csv", {"column": 5}, "2024-01-15T06:00:00+00:00"),
    ("mt4.csv", {"column": "6"}, "2024-01-15T06:00:00"),
    ("tags.csv", {"column": "PT101"}, "2024-01-15T06:00:00"),
    ("tags.csv", {"by": "TagName", "column": "pt101"}, "2024-01-15T06:00:00"),
    ("a.lvm", {"column": "Force"}, 7),
    ("hobo.csv", {"column": "Temp"}, "2024-01-15T06:00:00"),
    ("stooq.txt", {"column": "close"}, "2024-01-15T06:00:00"),
    ("stooq.txt", {"column": "<CLOSE>", "time": ["<DATE>", "<TIME>"]}, "2024-01-15T06:00:00"),
    ("utc.csv", {}, "2024-01-23"),
    ("yyyymm.csv", {"end": "202403"}, "2024-03-01"),
    ("dst.csv", {}, "2024-10-27T04:00:00"),
    ("dst.csv", {"order": "file"}, "2024-10-27T04:00:00"),
    ("pct.csv", {"column": "Price"}, "2024-01-23"),
    ("a.zip", {}, "2024-01-23"),
    ("a.parquet", {}, 7),
    ("ansi.txt", {"encoding": "cp1252", "column": "Temp"}, "2024-01-23"),
    ("unicode.txt", {"encoding": "utf-16", "column": "temp °c"}, "2024-01-23"),
]


@pytest.mark.parametrize(("file", "options", "at"), RISING)
def test_a_rising_series_rises(file, options, at):
    result = run(file, **options)
    [sensor] = result.sensors
    assert (sensor.decision, sensor.steps, sensor.at) == (1, 6, at)
    assert sensor.llr == pytest.approx(0.6 * 6.3 - 6 * 0.18)
    assert (result.read.rows_used, result.read.last) == (7, at)


@pytest.mark.parametrize(
    ("file", "options", "at"), [case for case in RISING if not case[0].startswith(("a.z", "a.p"))]
)
def test_so_does_its_stream(tmp_path, file, options, at):
    pide.save(model(), tmp_path / "m.toml")
    words = ["run", str(tmp_path / "m.toml"), "--json"]
    for name, value in options.items():
        flag = {"start": "--from", "end": "--to"}.get(name, f"--{name}")
        words += [word for own in np.atleast_1d(value) for word in (flag, str(own))]
    if file == "candles.csv":
        assert (
            "times must increase"
            in CliRunner().invoke(app, [*words, "-"], input=(TABLES / file).read_bytes()).stderr
        )
        return
    stream = CliRunner().invoke(app, [*words, "-"], input=(TABLES / file).read_bytes())
    whole = CliRunner().invoke(app, [*words, str(TABLES / file)])
    assert json.loads(stream.stdout)["at"] == at
    assert stream.stdout == whole.stdout.replace(json.dumps(str(TABLES / file)), '"-"')


@pytest.mark.parametrize(
    ("file", "options", "cause"),
    [
        ("p.csv", {"column": "Terakhir"}, "line 2: '1.050' may have a mark .* --decimal"),
        ("tags.csv", {}, "several series .'FT102 Value', 'PT101 Value'.; choose with --column"),
        ("toa5.dat", {}, "line 7: .* is NAN; drop such rows with --missing NAN"),
        ("a.json", {}, "this is JSON"),
        ("ansi.txt", {}, "not UTF-8 text.*--encoding"),
        ("unicode.txt", {}, "not UTF-8 text.*--encoding"),
        ("ansi.txt", {"encoding": "ansi-ish"}, "unknown encoding 'ansi-ish'"),
        ("book.xlsx", {}, "past the limit of 30,000,000 cells"),
        ("mt4.csv", {"time": "when"}, "no column named 'when'"),
    ],
)
def test_what_is_in_doubt_is_refused(file, options, cause):
    with pytest.raises(InputError, match=cause):
        run(file, **options)


def test_a_daily_bar_keeps_its_date_and_joins_another_exchange():
    day = {"start": "2024-01-16", "end": "2024-01-16", "observe": "increment"}
    assert run("paris.csv", **day).sensors[0].llr == pytest.approx(1.02)
    new_york = pd.Series(
        1.0, pd.bdate_range("2024-01-15 16:00", periods=8, normalize=False, tz="America/New_York")
    )
    both = pide.run(model("a", "b", observe="increment", bound=60), TABLES / "paris.csv", new_york)
    assert (both.read.rows_used, both.read.rows_dropped, both.until) == (8, 0, "2024-01-24")


def test_headers_bind_sensors_behind_a_hash_and_across_files():
    plain, hashed = (
        run(f, "level", "flow", observe="increment") for f in ("plain.csv", "hash.csv")
    )
    assert plain.sensors == hashed.sensors
    assert [own.column for own in hashed.read.sensors] == ["level", "flow"]
    two, files = (
        model("level", "flow", observe="increment"),
        [TABLES / "flow.csv", TABLES / "level.csv"],
    )
    swapped, right = (pide.run(two, *given, restart=True) for given in (files, files[::-1]))
    assert swapped.as_dict() == right.as_dict()
    assert [Path(own.file).name for own in swapped.read.sensors] == ["level.csv", "flow.csv"]
    with pytest.raises(InputError, match="names the sensor 'flow', and none names 'level'"):
        pide.run(two, TABLES / "flow.csv", sensor="level")
    with pytest.raises(InputError, match="names the sensor 'flow'"):
        pide.run(two, TABLES / "flow.csv", TABLES / "flow.csv")


@pytest.mark.parametrize("form", [pd.Series, lambda row: pd.DataFrame([row])])
def test_headers_bind_a_monitors_sensors(form):
    monitor = pide.Monitor(model("level", "flow", observe="increment"))
    monitor.update(form({"FLOW (l/s)": -9.0, "Level": 9.0}))
    assert monitor.decision == "10"


def test_a_clock_runs_past_midnight():
    [sensor] = run("clock.csv", bound=20).sensors
    assert (sensor.steps, sensor.llr) == (11, pytest.approx(4.62))


@pytest.mark.parametrize("time", [(), ("Day", "Month", "Year"), (3, 2, 1)])
def test_a_date_in_parts(time):
    result = run("dmy.csv", bound=20, column="level", time=time)
    assert (result.until, result.sensors[0].llr) == ("2024-02-13", pytest.approx(11.34))
    assert result.read.time == "Day, Month, Year"


def test_long_format_gives_a_series_for_each_key(tmp_path):
    assert run("tags.csv", "PT101").decision == "1"
    result = run("tickers.csv", "XYZ", "ABC")
    assert [(own.key, own.column) for own in result.read.sensors] == [
        ("XYZ", "close"),
        ("ABC", "close"),
    ]
    assert [sensor.steps for sensor in result.sensors] == [6, 6]


def test_a_stated_mark_reads_thousands():
    levels = run("p.csv", column="Terakhir", decimal=",").observations.levels
    assert levels.tolist() == [list(range(990, 1051, 10))]


def test_a_loggers_code_decides_nothing():
    with pytest.raises(InputError, match=r"line 4: '-9999' looks like a code .* --missing -9999"):
        run("sentinel.csv", observe="increment")
    result = run("sentinel.csv", observe="increment", missing=-9999)
    assert (result.decision, result.read.rows_dropped) == ("1", 1)
    assert run("sentinel.csv", observe="increment", missing="none").decision == "0"
    assert run("sentinel.csv", observe="increment", start="2024-01-18").decision == "1"


@pytest.mark.parametrize(
    ("file", "missing"), [("fed.csv", ()), ("pi.csv", ()), ("toa5.dat", "nan")]
)
def test_status_words_are_dropped_and_counted(file, missing):
    result = run(file, missing=missing)
    assert (result.decision, result.read.rows_dropped) == ("1", 2)
    assert "Rows dropped (skipped, blank, or in one series only): 2" in repr(result)


def test_per_cents_and_trailing_signs():
    options = {"observe": "increment", "bound": 60}
    assert run("pct.csv", column="Change %", **options).observations.levels.tolist() == [[1.1] * 8]
    assert run("minus.csv", **options).observations.levels[0] == pytest.approx(
        -np.arange(1, 9) / 10
    )


def read(tmp_path, text, *names, column=(), **options):
    """The joined times and values."""
    (tmp_path / "d.csv").write_text(text)
    series = read_all([tmp_path / "d.csv"], Wanted(names or [None], column), Spelling(**options))
    times, values = joined(series)
    return labels(times), values.squeeze().tolist()


def test_a_column_that_starts_late(tmp_path):
    days = pd.date_range("2007-01-01", periods=2020)[::-1].strftime("%Y-%m-%d")
    rows = [f"{day},1.1,{'N/A' if k < 2000 else 0.58}\n" for k, day in enumerate(days)]
    _, values = read(tmp_path, "Date,USD,CYP\n" + "".join(rows), column=["CYP"])
    assert values[:20] == [0.58] * 20


DAYS = ["2024-01-30", "2024-01-31", "2024-02-01"]
HOURS = ["2024-01-31T23:00:00", "2024-02-01", "2024-02-01T01:00:00"]
UTC = ["2024-01-31T23:00:00+00:00", "2024-02-01T00:00:00+00:00", "2024-02-01T01:00:00+00:00"]
MONTHS = ["2023-12-01", "2024-01-01", "2024-02-01"]
QUARTERS = ["2023-10-01", "2024-01-01", "2024-04-01"]
TIMES = [
    ("date", "30/01/67|31/01/68|31/01/69", ["1967-01-30", "1968-01-31", "1969-01-31"]),
    ("date", "12/31/98|12/31/99|12/31/00", ["1998-12-31", "1999-12-31", "2000-12-31"]),
    ("date", "30JAN2024|31JAN2024|01FEB2024", DAYS),
    ("date", "2024年1月30日|2024年1月31日|2024年2月1日", DAYS),
    ("date", "Tue 30 January 2024|Wed 31 January 2024|Thu 1 February 2024", DAYS),
    ("date", "2024-01-30T00:00+09:00|2024-01-31T00:00+09:00|2024-02-01T00:00+09:00", DAYS),
    ("Unix Timestamp", "1706572800|1706659200|1706745600", DAYS),
    ("year,doy", "2024,30|2024,31|2024,32", DAYS),
    ("Year,Month,Day", "2024,Jan,30|2024,Jan,31|2024,Feb,1", DAYS),
    ("exported,date", "|".join(f"2024-03-01,{day}" for day in DAYS), DAYS),
    ("date", "2024-01-31 23:00|2024-01-31 24:00|2024-02-01 01:00", HOURS),
    ("date", "1/31/2024 23:00|2/1/2024|2/1/2024 1:00", HOURS),
    ("date", "20240131 230000|20240201 000000|20240201 010000", HOURS),
    ("date", "20240131T2300Z|20240201T0000Z|20240201T0100Z", UTC),
    ("date", "January 30th 2024|January 31st 2024|February 1st 2024", DAYS),
    ("date", "1/31/2024 11:00 p.m.|2/1/2024 12:00 a.m.|2/1/2024 1:00 a.m.", HOURS),
    ("Timestamp", "45322.958333|45323|45323.041667", HOURS),
    ("time", "235959|000000|000001", [86399, 86400, 86401]),
    ("date", "2024013123|2024020100|2024020101", HOURS),
    ("date", "31JAN2024:23:00:00|01FEB2024:00:00:00|01FEB2024:01:00:00", HOURS),
    ("date", "31.01.2024  23:00:00|01.02.2024  00:00:00|01.02.2024  01:00:00", HOURS),
    ("Date,Hour", "2024-01-31,23|2024-01-31,24|2024-02-01,1", HOURS),
    ("Date,Time", "20240131,2300|20240201,0|20240201,100", HOURS),
    ("Time,Date", "11:00 PM,1/31/2024|12:00 AM,2/1/2024|1:00 AM,2/1/2024", HOURS),
    ("Date,Time", "45322,23:00|45323,00:00|45323,01:00", HOURS),
    ("#YY,MM,DD,hh,mm", "2024,01,31,23,00|2024,02,01,00,00|2024,02,01,01,00", HOURS),
    ("when", "1706742000.0|1706745600.0|1706749200.0", UTC),
    ("open_time", "1706742000000000|1706745600000000|1706749200000000", UTC),
    ("time", "1706742000000000000|1706745600000000000|1706749200000000000", UTC),
    ("date", "2024-01-31 18:00 EST|2024-01-31 19:00 EST|2024-01-31 20:00 EST", UTC),
    ("date", "|".join(f"Thu Feb 1 0{h}:00:00 CET 2024" for h in range(3)), UTC),
    ("date", "|".join(f"2024.02.01 0{h}:00:00.000 GMT+0100" for h in range(3)), UTC),
    ("date,time", "|".join(f"2024-02-01,0{h}:00+01:00" for h in range(3)), UTC),
    ("period", "2023M12|2024M01|2024M02", MONTHS),
    ("period", "2023 DEC|2024 JAN|2024 FEB", MONTHS),
    ("", "202312|202401|202402", MONTHS),
    ("Year,Period", "2023,M12|2024,M01|2024,M02", MONTHS),
    ("period", "2023Q4|2024Q1|2024Q2", QUARTERS),
    ("period", "Q4 2023|Q1 2024|Q2 2024", QUARTERS),
    ("year,quarter", "2023,4|2024,1|2024,2", QUARTERS),
    ("week", "2020-W52|2020-W53|2021-W01", ["2020-12-21", "2020-12-28", "2021-01-04"]),
    ("year,week", "2020,52|2020,53|2021,1", ["2020-12-21", "2020-12-28", "2021-01-04"]),
    ("time", "23:59:59|00:00:00|00:00:01", [86399, 86400, 86401]),
    ("elapsed", "0:59.5|1:00.0|1:00.5", [59.5, 60, 60.5]),
    ("Time (ms)", "10|20|45", [10, 20, 45]),
]


@pytest.mark.parametrize(("header", "cells", "times"), TIMES)
@pytest.mark.parametrize("way", [1, -1])
def test_spellings_of_time(tmp_path, header, cells, times, way):
    rows = [f"{time},{value}\n" for time, value in zip(cells.split("|"), (5, 7.5, 6), strict=True)]
    assert read(tmp_path, f"{header},x\n" + "".join(rows[::way])) == (times, [5, 7.5, 6])


@pytest.mark.parametrize(
    "text",
    [
        "t,level,flow\n1,5.0D+00,1.5D+00\n2,6.0D+00,2.5D-00\n",
        "t (s) Level (m) Flow (l/s)\n1 5 1.5\n2 6 2.5\n",
        "# Made by the rig\n# t level flow\n1 5 1.5\n2 6 2.5\n",
        "# columns: t, level, flow\n1 5 1.5\n2 6 2.5\n",
        '"level" "flow"\n"1" 5 1.5\n"2" 6 2.5\n',
        't,"Level\n[m]","Flow\n[l/s]"\n1,5,1.5\n2,6,2.5\n',
        "t,level_m,FLOW m3/h,spare\n1,5,1.5,0\n2,6,2.5,0\n",
        "t,Tank level,Pump flow rate\n1,5,1.5\n2,6,2.5\n",
        "t,level,flow\n1,5,1.5\nt,level,flow\n2,6,2.5\nTotal,11,4\n",
        "sep=;\nt;level;flow\n1;5;1,500\n2;6,0;2,500\n",
        "t,what,value\n1,level,5\n1,flow,1.5\n1,heat,0\n2,flow,2.5\n2,level,6\n",
        "t,what,value\n1,LEVEL,5\n1,flow,1.5\n2,Flow,2.5\n2,level,6\n",
        "t,unit,value\n1,7,1.5\n1,8,5\n2,7,2.5\n2,8,6\n",
    ],
)
def test_spellings_of_columns(tmp_path, text):
    assert read(tmp_path, text, "flow", "level") == ([1, 2], [[1.5, 2.5], [5, 6]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "id,when,x\n1,3 janv. 2024,5\n2,2 janv. 2024,6\n",
            "line 2: '3 janv. 2024' is not a known",
        ),
        ("date,x\n24-01-15,5\n24-01-16,6\n", "line 2: '24-01-15' may have the year first or last"),
        ("day,x\n30,5\n31,6\n1,8\n2,7\n", "line 4: '1' starts the count again"),
        ("time,x\n09:00,5\n15:00,6\n10:00,8\n16:00,7\n", "line 4: '10:00' may be out of order"),
        ("date,x\n2024-01-15,990\n2024-01-16,1.010\n", "line 3: '1.010' may have a mark"),
        ("t;x\n0,5;1.010\n1,5;1.020\n", "line 2: '1.010' may have a mark"),
        ("year,month,day,x\n2023,2,28,5\n2023,2,29,6\n", "line 3: '29' is not a day of that month"),
        ("date,x\n2024-01-15,high\n2024-01-16,low\n", "no column holds numbers; line 2 has 'high'"),
    ],
)
def test_nothing_is_guessed(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


def test_the_files_order_settles_times_that_are_not_understood(tmp_path):
    text = "when,x\n3 janv. 2024,5\n2 janv. 2024,6\n"
    assert (
        read(tmp_path, text, order="file") == read(tmp_path, text, time="none") == ([1, 2], [5, 6])
    )


def test_numbers_that_only_name_the_rows_do_not_sort_them(tmp_path):
    assert read(tmp_path, "id,x\n17,5\n3,6\n90,7\n") == ([1, 2, 3], [5, 6, 7])
    assert read(tmp_path, "id,x\n3,5\n1,6\n2,7\n") == ([1, 2, 3], [6, 7, 5])


@pytest.mark.parametrize(("index", "times"), [([5, 7], [5, 7]), ([2.5, 1.5], [1.5, 2.5])])
def test_a_series_keeps_its_index(index, times):
    assert pide.run(model(observe="increment"), pd.Series([True, False], index)).until == times[-1]


@pytest.mark.parametrize("size", [1, 30])
@pytest.mark.parametrize(
    ("file", "names", "until"),
    [
        ("tickers.csv", ["XYZ", "ABC"], "2024-01-24"),
        ("paris.csv", [], "2024-01-24"),
        ("clock.csv", [], 108000),
    ],
)
def test_a_stream_in_small_pieces_reads_as_its_file(file, names, until, size):
    class Trickle(io.BytesIO):
        def read1(self, _):
            return super().read1(size)

    monitor = pide.Monitor(model(*names, bound=20))
    feed = Feed(monitor, Rows(), (), Spelling())
    list(feed.follow(Trickle((TABLES / file).read_bytes())))
    whole = run(file, *names, bound=20)
    assert (monitor.sensors, feed.read.last) == (whole.sensors, until)
    assert feed.read.rows_used == whole.read.rows_used


def test_a_repeat_or_a_bad_cell_stops_nothing_outside_the_rows_used(tmp_path):
    (path := tmp_path / "d.csv").write_text("t,x\n1,0\n1,1\n2,1o\n3,0\n4,9\n5,1o\n6,2\n6,3\n")
    assert pide.run(model(), path, start=4).at == 4
    with pytest.raises(InputError, match="line 3: the time 1 appears twice; --order file"):
        pide.run(model(), path)
    with pytest.raises(InputError, match=r"line 7: '1o' is not a number .* --missing 1o"):
        pide.run(model(), path, start=4, restart=True)
    assert pide.run(model(), path, restart=True, missing="1o", order="file").read.rows_used == 6


def test_two_files_join_across_the_end_of_summer_time():
    times = pd.date_range("2024-10-26 22:00", periods=30, freq="15min", tz="Europe/Paris")
    series = pd.Series(np.arange(30.0), times.tz_localize(None))
    result = pide.run(model("a", "b", bound=60), series[::-1], series[2:])
    assert result.observations.increments.tolist() == [[1] * 27] * 2


def test_a_file_without_times_is_not_joined_to_one_with_them(tmp_path):
    (tmp_path / "a.csv").write_text("t,x\n0,1\n2,3\n4,4\n")
    (tmp_path / "b.csv").write_text("y\n1\n3\n2\n")
    with pytest.raises(InputError, match=r"b.csv has no times"):
        pide.run(model("a", "b"), tmp_path / "a.csv", tmp_path / "b.csv")


def test_fit_takes_the_column_of_fortran_numbers(tmp_path):
    values = np.random.default_rng(1).normal(size=60).round(3)
    rows = [f"{t} {x:.4E}\n".replace("E", "D") for t, x in enumerate(values)]
    (tmp_path / "d.dat").write_text("t x\n" + "".join(rows))
    found = pide.fit(tmp_path / "d.dat", law="none", h1_drift=1, compare=False)
    plain = pide.fit(values, law="none", h1_drift=1, compare=False)
    assert found.model.sensors[0].h0 == plain.model.sensors[0].h0
    assert found.as_dict()["read"] == {
        "time": "t",
        "sensors": [
            {"name": "x", "file": str(tmp_path / "d.dat"), "column": "x", "key": None, "time": "t"}
        ],
        "first": 0,
        "last": 59,
        "rows_used": 60,
        "rows_dropped": 0,
    }
    assert "Rows used: 60, from 0 to 59" in repr(found)


def test_day_numbers_in_a_workbook_of_1904(tmp_path):
    book = openpyxl.Workbook()
    book.epoch = CALENDAR_MAC_1904
    first = (datetime(2024, 1, 15) - datetime(1904, 1, 1)).days
    for row in (["Date", "x"], [first, 1.125], [first + 1, 9.125]):
        book.active.append(row)
    book.save(tmp_path / "d.xlsx")
    result = pide.run(model(), tmp_path / "d.xlsx")
    assert (result.at, result.observations.increments[0, 0]) == ("2024-01-16", 8)


def test_a_zip_of_several_tables_needs_a_choice(tmp_path):
    with zipfile.ZipFile(tmp_path / "d.zip", "w") as archive:
        for name, text in {"up.csv": "0\n9\n", "down.csv": "9\n0\n", "README.txt": ""}.items():
            archive.writestr(name, text)
    with pytest.raises(InputError, match=r"several files \('up.csv', 'down.csv'\)"):
        pide.run(model(), tmp_path / "d.zip")
    assert pide.run(model(), tmp_path / "d.zip", sheet="down").decision == "0"


@pytest.mark.parametrize("name", ["d.zip", "d.parquet", "d.xlsx"])
def test_a_damaged_container_is_named(tmp_path, name):
    (tmp_path / name).write_text("t,x\n1,2\n")
    with pytest.raises(InputError, match="cannot be read"):
        pide.run(model(), tmp_path / name)


def test_short_lines_under_a_wide_header_are_refused_before_they_are_filled_out(tmp_path):
    wide = ",".join(["1"] * 5000) + "\n"
    with pytest.raises(InputError, match="past the limit of 250,000,000 cells"):
        read(tmp_path, wide * 30 + "1\n" * 60_000, column=["2"])


def test_a_thousand_sensors_each_on_its_own_clock():
    rng, names = np.random.default_rng(0), [f"tag {k}" for k in range(1000)]
    long = pd.DataFrame({"t": rng.permutation(5000), "tag": names * 5, "x": rng.normal(size=5000)})
    series = read_all([long], Wanted(names[::-1]), Spelling())
    assert series[-8].times.tolist() == long["t"][7::1000].tolist()
    assert series[-8].values.tolist() == long["x"][7::1000].tolist()
    wide = pd.read_csv(io.StringIO("date,a,b,c,note\n2024-01-15,1,2,3,ok\n2024-01-16,4,5,6,ok\n"))
    assert [own.origin.column for own in read_all([wide], Wanted(), Spelling())] == ["a", "b", "c"]
