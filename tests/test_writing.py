"""Every kind of file is written whole, keeps its mode, and is left alone when protected."""

import errno
import os
import resource
import signal
import stat

import pandas as pd
import pytest
from typer.testing import CliRunner

import pide
from pide.cli import app
from pide.files.table_writer import write_table
from pide.writing import replacing, write_text


def model(name="level"):
    h0, h1 = pide.Hypothesis(drift=0.0), pide.Hypothesis(drift=1.0)
    sensor = pide.Sensor(name=name, sigma=1, h0=h0, h1=h1)
    return pide.Model([sensor], sampling_interval=1, bounds=[[-2, 2]])


def solution():
    return pide.solve(pide.Problem(pide.Generator(sigma=1), pide.Interval(0, 1), source=1.0))


TABLE = pd.DataFrame({"x": range(100), "status": "ok"})
WRITERS = {
    "model.toml": lambda path: pide.save(model(), path),
    "state.json": lambda path: pide.Monitor(model()).save(path),
    "table.csv": lambda path: write_table(TABLE, path),
    "table.csv.gz": lambda path: write_table(TABLE, path),
    "table.tex": lambda path: pide.study.latex(TABLE, path),
    "plot.svg": lambda path: solution().plot(path),
    "report.html": lambda path: pide.report(pide.evaluate(model()), path),
    "field.pvd": lambda path: solution().write(path),
    "field.bp": lambda path: solution().write(path),
}


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("name", WRITERS)
def test_the_mode_is_kept_and_a_protected_file_is_not_replaced(name, tmp_path):
    WRITERS[name](tmp_path / name)
    files = [path for path in sorted(tmp_path.rglob("*")) if path.is_file()]
    for path in files:
        path.chmod(0o600)
    WRITERS[name](tmp_path / name)
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}
    assert not list(tmp_path.glob(".*"))

    files[-1].write_text("mine")
    files[-1].chmod(0o444)
    before = contents(tmp_path)
    with pytest.raises(pide.InputError, match="write-protected"):
        WRITERS[name](tmp_path / name)
    assert contents(tmp_path) == before


# Where ADIOS2 cannot write, it ends the process.
@pytest.mark.parametrize("name", [name for name in WRITERS if name != "field.bp"])
def test_a_failed_write_leaves_the_old_file(name, tmp_path):
    WRITERS[name](tmp_path / name)
    before, limits = contents(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    size = max(map(len, before.values()))
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size // 2, limits[1]))
    try:
        with pytest.raises(pide.InputError, match=name):
            WRITERS[name](tmp_path / name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert contents(tmp_path) == before


def test_links_long_names_and_devices(tmp_path):
    target, link = tmp_path / ("x" * 250), tmp_path / "link.csv"
    link.symlink_to(target)
    write_text(link, "new")
    assert link.is_symlink() and target.read_text() == "new"
    with pytest.raises(pide.InputError, match="No space"), replacing(link) as draft:
        draft.write_text("half")
        raise OSError(errno.ENOSPC, "")
    assert target.read_text() == "new"
    reading, writing = os.pipe()
    write_table(TABLE[:1], f"/dev/fd/{writing}")
    assert os.read(reading, 100) == b'"x","status"\n0,"ok"\n'


def test_a_command_refuses_before_it_works(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pide, "evaluate", lambda *_, **__: pytest.fail("it began to solve"))
    pide.save(model(), "m.toml")
    (tmp_path / "r.html").touch(0o444)
    done = CliRunner().invoke(app, ["evaluate", "m.toml", "--report", "r.html"])
    assert done.exit_code == 2 and "r.html: it is write-protected" in done.stderr


@pytest.mark.parametrize("name", ["a\x1b[2Jb", "two\nlines", "=1+1", "c\x9b2J\r", "\u202eright"])
def test_a_name_stays_text_and_is_read_back(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sensors = [*model(name).sensors, *model("other").sensors]
    pide.save(pide.Model(sensors, sampling_interval=1, bounds=[[-2, 2]] * 2), "m.toml")
    commands = {
        ("simulate", "m.toml", "--out", "data.csv"): 0,
        ("run", "m.toml", "data.csv", "--restart"): 0,
        ("run", "m.toml", "data.csv", "--column", name, "--column", "other"): 0,
        ("run", "m.toml", name + ".csv"): 2,
    }
    for command, status in commands.items():
        done = CliRunner().invoke(app, command, color=True)
        assert done.exit_code == status, done.output
        assert done.output_bytes.decode().replace("\n", "").isprintable()
    assert len(done.stderr.splitlines()) == 1
