import errno
import fcntl
import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import pide
from pide.cli import app
from pide.files.monitor_file import MonitorFile
from tests.cases import REFERENCE, ROOT, brownian

WORDS = ["run", "m.toml", "-", "--restart", "--json"]
STATE = ["--state", "s.json"]
VALUES = np.random.default_rng(0).normal(0.5, 2, 40_000).round(3)
TIMED = [f"{t},{x}\n" for t, x in enumerate(VALUES, 1)]
UNTIMED = [f"{x}\n" for x in VALUES]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pide.save(pide.Model([brownian(1.0)], sampling_interval=1.0, bounds=[[-2, 2]]), "m.toml")


def text(lines):
    return ("t,x\n" if "," in lines[0] else "x\n") + "".join(lines)


def command(lines, *options, words=WORDS):
    return CliRunner().invoke(app, [*words, *options], input=text(lines))


def fed(lines, *options, words=WORDS):
    result = command(lines, *options, words=words)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def refusal(lines, *options):
    before = Path("s.json").read_bytes()
    result = command(lines, *STATE, *options)
    assert (result.exit_code, result.stdout, Path("s.json").read_bytes()) == (2, "", before)
    return result.stderr


def started(stdin):
    words = [sys.executable, "-u", "-m", "pide", *WORDS, *STATE]
    return subprocess.Popen(words, stdin=stdin, stdout=subprocess.PIPE, text=True)


def test_half_a_line_waits_for_its_end():
    rows = ["1,0.5\n", "2,0.5\n"]
    result = command([*rows, "3,-3"], *STATE)
    assert "held back the last line, '3,-3'" in result.stderr
    assert json.loads(result.stdout).items() >= {"held_back": "3,-3", "until": 2}.items()
    assert fed([*rows, "3,-3e-1\n"], *STATE)["sensors"][0]["llr"] == pytest.approx(-0.8)


def test_half_a_first_line_is_no_error_and_without_a_state_the_end_ends_a_line():
    assert fed(["3,-3"], *STATE)["until"] is None
    assert fed(["1,0.5\n", "2,0.5\n", "3,-3"])["at"] == 3


@pytest.mark.parametrize("lines", [TIMED, UNTIMED], ids=["timed", "untimed"])
@pytest.mark.parametrize(
    "parts",
    [
        [(0, 20), (0, 20), (0, 21), (0, 41), (0, 60)],
        [(0, 20), (20, 40), (40, 60)],
        [(0, 20), (20, 30), (20, 41), (0, 60)],
    ],
    ids=["from the top", "in parts", "both"],
)
def test_each_row_counts_once(lines, parts):
    lines = lines[:60]
    for row in (19, 39, 40 if lines[0] == TIMED[0] else 42):
        lines[row] = lines[row].replace(str(VALUES[row]), "NA")
    found, reached = [], 0
    for first, stop in parts:
        last = fed(lines[first:stop], *STATE)
        assert last.pop("passed_over_rows", 0) == reached - first
        found, reached = found + last["decisions"], stop
    assert last | {"decisions": found, "read": None} == fed(lines) | {"read": None}


def test_timed_rows_may_overlap_or_stop_short():
    found = fed(TIMED[:30], *STATE)["decisions"]
    assert fed(TIMED[:9], *STATE)["passed_over_rows"] == 9
    rest = fed(TIMED[20:50], *STATE)
    assert (rest["passed_over_rows"], found + rest["decisions"]) == (
        10,
        fed(TIMED[:50])["decisions"],
    )
    assert fed(TIMED[:55], *STATE)["passed_over_rows"] == 50


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([f"{t},9\n" for t in range(1, 9)], "its first row has other values"),
        ([*TIMED[:10], "11,9\n", *TIMED[11:40]], "rows up to 30 are not as they were"),
        ([*TIMED[:10], *TIMED[11:30]], "lacks some of the rows"),
        ([*TIMED[20:29], "30,9\n", *TIMED[30:40]], "row at 30 has other values"),
        ([*TIMED[20:29], *TIMED[30:40]], "no row at 30"),
    ],
)
def test_data_that_contradict_the_state_are_refused(lines, cause):
    fed(TIMED[:30], *STATE)
    assert cause in refusal(lines)


@pytest.mark.parametrize(
    "lines",
    [UNTIMED[:5], [UNTIMED[0], *UNTIMED[100:140]], UNTIMED[20:40], ["9\n", *UNTIMED[1:40]]],
    ids=["short", "same first row", "tail", "other first row"],
)
def test_rows_without_times_that_may_be_new_need_the_option(lines):
    fed(UNTIMED[:30], *STATE)
    assert "--new-rows" in refusal(lines)
    assert fed(lines, *STATE, "--new-rows")["until"] == 30 + len(lines)


@pytest.mark.parametrize("first", [0, 30])
@pytest.mark.parametrize("lines", [TIMED, UNTIMED], ids=["timed", "untimed"])
def test_a_stream_goes_on_from_a_program(lines, first):
    monitor = pide.Monitor(pide.load("m.toml"), restart=True)
    found = monitor.update(VALUES[:30]).records()
    monitor.save("s.json")
    for stop in (50, 60):
        found += fed(lines[first:stop], *STATE)["decisions"]
    assert found == fed(lines[:60])["decisions"]


def test_a_finished_test_is_marked_when_it_is_told_again():
    words = ["run", "m.toml", "-", "--json", *STATE]
    first, again = (fed(TIMED[:30], words=words) for _ in range(2))
    assert ("repeat" in first, again["repeat"], again["at"]) == (False, True, first["at"])


@pytest.mark.parametrize("kill", [signal.SIGTERM, signal.SIGKILL])
def test_a_kill_while_decisions_are_printed(kill):
    """They are more than a pipe holds, so the signal surely comes in the midst of them."""
    Path("d.csv").write_text(text(TIMED))
    with Path("d.csv").open() as data, started(data) as process:
        lines = [process.stdout.readline() for _ in range(10)]
        process.send_signal(kill)
        lines += process.stdout.readlines()
    told = [json.loads(line[1:]) for line in lines if line.endswith("}\n") and "label" in line]
    expected = fed(TIMED)["decisions"]
    if kill == signal.SIGTERM:
        assert (process.returncode, told + fed(TIMED, *STATE)["decisions"]) == (0, expected)
    else:  # even if those rows never come again
        assert told == expected[: len(told)] != expected
        again = fed(["40001,0.5\n"], *STATE)["decisions"]
        assert again == [test | {"repeat": True} for test in expected]
        assert not fed(["40002,0.5\n"], *STATE)["decisions"]


def test_a_waiting_stream_is_the_one_writer_and_stops_on_whole_lines():
    with started(subprocess.PIPE) as process:
        print("t,x\n1,0.5\n2,9\n3,-9", end="", file=process.stdin, flush=True)
        assert '"at": 2' in process.stdout.readline() + process.stdout.readline()
        second = command(TIMED[:5], *STATE)
        assert (second.exit_code, "another process is using it" in second.stderr) == (2, True)
        with pytest.raises(pide.InputError, match="another process"):
            pide.Monitor.load("s.json").save("s.json")
        process.send_signal(signal.SIGINT)
        assert '"held_back": "3,-9"' in process.stdout.read()
    assert sorted(path.name for path in Path().iterdir()) == ["m.toml", "s.json"]
    assert not fed(["1,0.5\n", "2,9\n", "3,-9e-9\n"], *STATE)["decisions"]


def test_without_locks_a_stream_runs_and_the_overtaken_writer_stops(monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, "no locks")

    monkeypatch.setattr(fcntl, "flock", unsupported)
    fed(TIMED[:10], *STATE)
    with MonitorFile("s.json") as file:
        overtaken = pide.Monitor.load("s.json")
        fed(TIMED[:20], *STATE)
        with pytest.raises(pide.InputError, match="another process has written it"):
            file.write(overtaken.saved)
    assert pide.Monitor.load("s.json").state.last_time == 20


@pytest.mark.parametrize("version", [1, 2])
def test_a_stream_goes_on_from_each_stored_version(version):
    stored = (ROOT / f"tests/stored/monitor-{version}.json").read_text()
    Path("s.json").write_text(stored)
    rows = "2024-01-01,100,100\n2024-01-02,99,101\n2024-01-03,97,100\n2024-01-04,80,80\n"
    words = ["run", str(REFERENCE / "oil.toml"), "-", "--restart", "--json"]
    resumed, whole = (
        json.loads(CliRunner().invoke(app, words + state, input=f"date,wti,brent\n{rows}").stdout)
        for state in (STATE, [])
    )
    assert (resumed["passed_over_rows"], resumed["decisions"]) == (3, whole["decisions"])
    assert whole["decisions"]


def test_version_1_is_migrated_whole():
    stored = ROOT / "tests/stored/monitor-1.json"
    pide.Monitor.load(stored).save("s.json")
    old, new = json.loads(stored.read_text()), json.loads(Path("s.json").read_text())
    clock = {"spacings": old["state"].pop("spacings"), "start": 1704067200.0}  # 2024-01-01
    added = {"missing": 0, "opening": [], "skipped": 0, "strays": [0, 0], "neither": [0] * 4}
    added |= {"memory": []}
    assert new["state"] == old["state"] | {"clock": clock} | added
    assert new.items() >= (old | {"version": 2, "state": new["state"]}).items()
