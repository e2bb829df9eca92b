import gzip
import io

import pandas as pd
import pytest

import pide
from pide import InputError
from tests.cases import DATA, brownian, needs_oil_prices

CLEAN = "Date,Price\n2024-01-11,1200.5\n2024-01-12,1201.75\n2024-01-15,1204.25\n"


def run(tmp_path, text, sensors=1, **options):
    (tmp_path / "data.csv").write_text(text, newline="")
    watched = [brownian(1.0, observe="difference", name=name) for name in "ab"[:sensors]]
    model = pide.Model(watched, sampling_interval=1.0, bounds=[[-2, 2]] * sensors)
    return pide.run(model, tmp_path / "data.csv", **options)


SAME = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "no header": CLEAN.partition("\n")[2],
    "title and note": f"Prices, 2024\n\n{CLEAN}\nSource: the agency\n",
    "empty rows": CLEAN.replace("\n", "\n,\n\n"),
    "holiday": CLEAN.replace("2024-01-15", "2024-01-13,.\n2024-01-14,\n2024-01-15"),
    "newest first": "date,x\n2024-01-15,1204.25\n2024-01-12,1201.75\n2024-01-11,1200.5\n",
    "day first": "DATE,X\n11/01/2024,1200.5\n12/01/2024,1201.75\n15/01/2024,1204.25\n",
    "month first": "Date,X\n1/11/24,1200.5\n1/12/24,1201.75\n1/15/24,1204.25\n",
    "words": 'Day,X\n"Jan 11, 2024","1,200.5"\n"Jan 12, 2024","1,201.75"\n"Jan 15, 2024",1204.25',
    "value first": "x,when\n1200.5,20240111\n1201.75,20240112\n1204.25,20240115\n",
}


@pytest.mark.parametrize("name", SAME)
def test_a_file_as_people_save_it(tmp_path, name):
    [sensor] = run(tmp_path, SAME[name]).sensors
    assert (sensor.decision, sensor.at, sensor.llr) == (1, "2024-01-15", pytest.approx(2.75))


@pytest.mark.parametrize(
    ("text", "at"),
    [
        ("0\n1.25\n3.75\n", 3),
        ("t,x\n0.5,0\n1,1.25\n1.5,3.75\n", 1.5),
        ("t,x\n2024-01-01 09:30,0\n2024-01-01 09:31,3\n", "2024-01-01T09:31:00"),
    ],
)
def test_times_may_be_rows_numbers_or_timestamps(tmp_path, text, at):
    assert run(tmp_path, text).at == at


def test_columns_are_chosen_by_name(tmp_path):
    text = "date,B,A\n2024-01-01,0,0\n2024-01-02,5,-5\n"
    assert run(tmp_path, text, sensors=2).decision == "01"
    assert run(tmp_path, text, sensors=2, column=["b", "a"]).decision == "10"
    assert run(tmp_path, text, column="b").decision == "1"


def test_a_date_format_settles_day_and_month(tmp_path):
    text = "date,x\n01/02/2024,0\n02/02/2024,5\n"
    with pytest.raises(InputError, match="line 2: '01/02/2024' may have the day or the month"):
        run(tmp_path, text)
    assert run(tmp_path, text, date_format="%d/%m/%Y").at == "2024-02-02"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no numbers"),
        (CLEAN.replace("1201.75", "12o1"), "line 3: '12o1' is not a number"),
        (CLEAN.replace("1201.75", "NaN"), "the value at 2024-01-12 is NaN"),
        (CLEAN.replace("01-12", "01-11"), "line 3: the time 2024-01-11 appears twice"),
        (CLEAN.replace("01-12", "13-12"), "line 3: '2024-13-12' is not a date"),
        (CLEAN.replace(".", ","), "more cells than the header"),
        ("date,x,y\n2024-01-01,1,2\n", r"several columns hold numbers \('x', 'y'\)"),
        ("date;x\n2024-01-01;1,200\n2024-01-02;1,300\n", "for decimals or for thousands"),
    ],
)
def test_a_fault_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        run(tmp_path, text)


ROWS = CLEAN.partition("\n")[2]
YAHOO = "Price,Close,Close,Volume\nTicker,CL=F,7203.T,CL=F\nDate,,,\n" + ROWS.replace(
    "\n", ",7,8\n"
)
MORE = {
    "yahoo": (YAHOO, {"column": "close cl=f"}),
    "details above": (f"Exported,2024-02-01\nRows,3\n\n{CLEAN}", {}),
    "units below the header": (f"Date,Price\n,USD\n{ROWS}", {}),
    "a header like a number": (f"Date,10Y\n{ROWS}", {}),
    "an unnamed series": (f",0\n{ROWS}", {}),
    "a row counter": (
        ",Date,Price\n" + "".join(f"{k},{x}\n" for k, x in enumerate(ROWS.split())),
        {},
    ),
    "a short holiday": (CLEAN.replace("2024-01-15", "2024-01-13\n2024-01-15"), {}),
    "comments": ("# a, b, c\n" + CLEAN.replace("2024-01-15", "#2024-01-13,9\n2024-01-15"), {}),
    "a note with commas": (CLEAN + "Source: one, two, three\n", {}),
    "serial days": ("Date,X\n45302,1200.5\n45303,1201.75\n45306,1204.25\n", {}),
    "months in capitals": (CLEAN.replace("2024-01-1", "1").replace(",1", "-JAN-24,1"), {}),
    "midnight, twelve-hour": (
        "d,x\n" + ROWS.replace("2024-01-", "1/").replace(",", "/2024 12:00 AM,"),
        {},
    ),
    "grouped": ("d;x\n11.01.2024;1.200,5\n12.01.2024;1 201,75 €\n15.01.2024;1.204,25\n", {}),
    "a stated mark": (
        "d;x\n2024-01-11;0,500\n2024-01-12;1,750\n2024-01-15;4,250\n",
        {"decimal": ","},
    ),
}


@pytest.mark.parametrize("name", MORE)
def test_a_file_as_programs_save_it(tmp_path, name):
    [sensor] = run(tmp_path, MORE[name][0], **MORE[name][1]).sensors
    assert (sensor.decision, sensor.at, sensor.llr) == (1, "2024-01-15", pytest.approx(2.75))


@pytest.mark.parametrize(
    ("text", "at"),
    [
        ("x\n0\n1,25\n3,75\n", 3),
        ("t,x\n1.5,3.75\n1,1.25\n0.5,0\n", 1.5),
        ("d,t,x\n2024-01-01,09:30,0\n2024-01-01,09:31,3\n", "2024-01-01T09:31:00"),
        ("t,x\n2024-01-01 09:30+01:00,0\n2024-01-01 09:31+01:00,3\n", "2024-01-01T08:31:00+00:00"),
        ("m,x\nFeb 2001,3\nJan 2001,0\n", "2001-02-01"),
        ("t,x\n09:31:00,3\n09:30:00,0\n", 34260),
    ],
)
def test_other_times(tmp_path, text, at):
    assert run(tmp_path, text).at == at


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (YAHOO, "several columns hold numbers .'Close CL=F', 'Close 7203.T'"),
        (CLEAN.replace("1200.5", "12o0"), "line 2: '12o0' is not a number"),
        (CLEAN.replace("2024-01-11", "2O24-01-11"), "line 2: '2O24-01-11' is not a date"),
        (CLEAN.replace("1201.75", "1201,75"), "line 3 has more cells than the header"),
        (CLEAN.replace("2024-01-12", ""), "line 3 has a value but no time"),
        ('d,x,note\n2024-01-01,0,"a\n2024-01-02,5,b\n', "a quote is never closed"),
        ("when,x\nspring 2024,5\nautumn 2023,0\n", "not a known spelling of a date"),
        ("x\n0\n1e20\n", r"1e\+20 is past the limit"),
        ("x\n1,5\n2,25\n", "may be one number or two"),
        ("a1,a2\n1,5\n3,2\n4,9\n", "several columns hold numbers"),
        ("date,x\n2024w02,5\n2024w01,0\n", "not a known spelling of a date"),
    ],
)
def test_more_faults(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        run(tmp_path, text)


def test_dropped_rows_are_counted(tmp_path):
    assert run(tmp_path, SAME["holiday"]).dropped_rows == 2


MODEL = pide.Model([brownian(1.0, observe="difference")], sampling_interval=1.0, bounds=[[-2, 2]])


def test_gzip(tmp_path):
    (tmp_path / "d.CSV.GZ").write_bytes(packed := gzip.compress(CLEAN.encode()))
    assert pide.run(MODEL, tmp_path / "d.CSV.GZ").at == "2024-01-15"
    (tmp_path / "cut.gz").write_bytes(packed[:-20])
    with pytest.raises(InputError, match=r"cut\.gz: .*[Tt]runcated"):
        pide.run(MODEL, tmp_path / "cut.gz")


def test_a_workbook_with_several_sheets(tmp_path):
    frame = pd.read_csv(io.StringIO(CLEAN), parse_dates=["Date"], index_col=0)
    with pd.ExcelWriter(tmp_path / "d.xlsx") as book:
        frame.to_excel(book, sheet_name="Up", startrow=2, startcol=1)
        (-frame).to_excel(book, sheet_name="Down")
    with pytest.raises(InputError, match="several sheets"):
        pide.run(MODEL, tmp_path / "d.xlsx")
    assert pide.run(MODEL, tmp_path / "d.xlsx", sheet="up").sensors[0].llr == pytest.approx(2.75)
    assert pide.run(MODEL, tmp_path / "d.xlsx", sheet="Down").decision == "0"


@needs_oil_prices
def test_the_agencys_workbook_reads_as_its_csv():
    period = {"start": "2014-01-01", "end": "2016-12-31", "restart": True}
    book, text = (
        pide.run(MODEL, DATA / name, **period) for name in ("wti-day.xls", "wti-daily.csv")
    )
    assert len(book.decisions) > 100
    assert book.as_dict() | {"read": None} == text.as_dict() | {"read": None}
    assert (book.read.first, book.read.rows_used) == (text.read.first, text.read.rows_used)


@pytest.mark.parametrize("options", [{}, {"parse_dates": ["Date"]}, {"index_col": 0}])
def test_a_frame_straight_from_pandas(options):
    frame = pd.read_csv(io.StringIO(CLEAN), **options)
    assert pide.run(MODEL, frame).at == "2024-01-15"
