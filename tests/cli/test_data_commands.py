import io
import json
import signal
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser

import pandas as pd
import pytest
from typer.testing import CliRunner

import pide
from pide.cli import app
from pide.files.stream import Feed
from pide.files.table import Spelling
from pide.sequential.observations import Rows
from tests.cases import REFERENCE, ROOT, brownian, reference

OIL = REFERENCE / "oil.toml"
PLAIN = pide.Model([brownian(1.0)], sampling_interval=1.0, bounds=[[-2, 2]])


def command(*words, input=None):
    return CliRunner().invoke(app, [str(word) for word in words], input=input)


def printed(*words, input=None):
    result = command(*words, "--json", input=input)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def outcome(*words, input=None):
    """What does not depend on where the data came from."""
    return printed(*words, input=input) | {"read": None}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pide.save(PLAIN, "plain.toml")
    assert printed("simulate", OIL, "--out", "d.csv", "--rows", 900, "--switch", 600)["rows"] == 900


def test_from_data_to_a_report(tmp_path):
    options = "--law", "exponential", "--sign", -1, "--observe", "percent-log-return", "--to", 600
    fitted = printed("fit", "d.csv", *options, "--tilt", 2, "--out", "m.toml", "--plot", "f.png")
    assert fitted["sensors"][0].keys() >= {"log_likelihood", "drift", "sigma", "jumps"}
    assert pide.load("m.toml").names == ["wti", "brent"]
    checked = printed("simulate", "m.toml", "--paths", 2000, "--plot", "s.png")
    assert checked["standard_error"].keys() == {"error", "mean_time"}
    resampled = printed("simulate", "m.toml", "d.csv", "--to", 600, "--plot", "b.png")
    assert resampled["rows"] == 600
    found = printed("run", "m.toml", "d.csv", "--restart", "--report", "r.html", "--out", "t.csv")
    later = [test["label"] for test in found["decisions"] if test["start"] > 600]
    assert later.count("turbulent") > len(later) / 2
    assert pd.read_csv("t.csv", dtype={"decision": str}).to_dict("records") == found["decisions"]
    page = (tmp_path / "r.html").read_text()
    assert f"{found['mean_time_between_false_alarms']:.5g}" in page
    assert page.count('src="data:image/png') == page.count("src=") == 2


def test_a_report_has_the_deadline_and_the_quantiles():
    result = pide.design(replace(PLAIN, deadline=7.0, targets=0.05), quantiles=[0.9])
    page = pide.report(result)
    assert "<th>undecided at 7</th><th>90% decided by</th>" in page
    assert (
        f"<td>{result.undecided['1']:.4g}</td><td>{result.quantiles['1']['0.9']:.4g}</td>" in page
    )


def test_names_stay_text_in_pages_and_tables(tmp_path):
    name = "=1+1</title><script>alert(1)</script>"
    model = replace(PLAIN, sensors=[brownian(1.0, name=name)])
    tags, text, parser = set(), [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), text.append
    parser.feed(pide.report(pide.run(model, [0.1, 0.2], restart=True)))
    assert "script" not in tags
    assert name in text
    pide.save(model, "m.toml")
    printed("simulate", "m.toml", "--out", "s.csv.gz")
    assert list(pd.read_csv("s.csv.gz")) == ["row", f"'{name}"]


@pytest.mark.parametrize(
    "options", [(), ("--restart",), ("--from", 50, "--to", 700, "--skip", 55, "--restart")]
)
def test_a_stream_gives_what_its_file_does(tmp_path, options):
    text = "Prices, made up\n\n" + (tmp_path / "d.csv").read_text()
    assert outcome("run", OIL, "-", *options, input=text) == outcome("run", OIL, "d.csv", *options)


@pytest.mark.parametrize("size", [1, 10, 1000])
def test_a_stream_may_arrive_in_any_pieces(size):
    class Trickle(io.BytesIO):
        def read1(self, _):
            return super().read1(size)

    rows = ["13.01.2024;0,25", "", "14.01.2024;.", "01.02.2024;1,250", "02.02.2024;3", "junk;1"]
    monitor = pide.Monitor(PLAIN)
    source = Trickle("\r\n".join(["\ufeffA title", "Day;X", *rows]).encode())
    list(Feed(monitor, Rows(), (), Spelling()).follow(source))
    assert (monitor.at, monitor.status().dropped_rows) == ("2024-02-02", 1)
    assert monitor.sensors[0].llr == pytest.approx(3.0)


def test_a_stream_resumes_from_its_state(tmp_path):
    lines = (tmp_path / "d.csv").read_text().splitlines(keepends=True)
    words = "run", OIL, "-", "--restart", "--state", "s.json"
    first, rest = (outcome(*words, input="".join(part)) for part in (lines[:400], lines))
    assert rest.pop("passed_over_rows") == 399
    rest["decisions"] = first["decisions"] + rest["decisions"]
    assert rest == outcome("run", OIL, "d.csv", "--restart")


def test_decisions_before_a_bad_line_are_kept():
    result = command("run", "plain.toml", "-", "--restart", "--json", input="3\n-3\n1x\n3\n")
    assert (result.exit_code, "line 3: '1x'" in result.stderr) == (2, True)
    assert [test["decision"] for test in json.loads(result.stdout)["decisions"]] == ["1", "0"]


def test_a_live_stream_answers_at_once_and_stops_cleanly():
    words = [sys.executable, "-m", "pide", "run", "plain.toml", "-", "--restart"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(words, **pipes) as process:
        for value, word in (("x\n3.5", "turbulent"), ("-3", "calm")):
            print(value, file=process.stdin, flush=True)
            assert word in process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        assert "Finished tests" in process.stdout.read()
    assert process.returncode == 0


def test_one_sensor_runs_alone():
    alone, both = printed("run", OIL, "d.csv", "--sensor", "Brent"), printed("run", OIL, "d.csv")
    assert alone["sensors"] == both["sensors"][1:]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["fit", "d.csv", "--out", "d.csv"], "already uses that file"),
        (["fit", "d.csv", "--sign", 2], "sign must be 1 or -1"),
        (["fit", "d.csv", "--out", "none/m.toml"], "no such folder"),
        (["simulate", OIL, "--rows", 5], "give --out"),
        (["simulate", OIL, "--from", 5], "need DATA"),
        (["simulate", OIL, "--out", "x.csv", "--world", "2"], "world must be one of"),
        (["simulate", ROOT / "studies/prices/bns.toml"], "give --out"),
        (["run", OIL, "d.csv", "--report", "d.txt"], "must end in .html"),
        (["run", OIL, "d.csv", "--state", "s.json"], "needs standard input"),
        (["run", OIL, "-", "--state", "d.csv"], "not a saved monitor"),
        (["run", OIL, "-"], "standard input: the file holds no numbers"),
        (["run", OIL, "d.csv", "--sensor", "gas"], "no one sensor goes by 'gas'"),
    ],
)
def test_bad_input_exits_with_2_and_its_cause(words, cause):
    result = command(*words, input="")
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_fit_simulate_and_the_monitor_start_without_mpi():
    script = f"""
import sys, pide
model = pide.load({str(OIL)!r})
pide.fit("d.csv", observe="log-return", compare=False)
pide.simulate(model, paths=100), pide.Monitor(model, restart=True).update([1, 2])
assert not {{"mpi4py", "dolfinx", "petsc4py"}} & sys.modules.keys()
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_a_history_is_shaded_by_decision():
    result = pide.run(reference("oil"), "d.csv", restart=True)
    calm, turbulent = result.plot().axes[0].collections
    first_alarm = next(test for test in result.decisions if test.decision[0] == "1")
    corners = turbulent.get_paths()[0].vertices
    assert corners[corners[:, 1] == 1, 0].min() == first_alarm.start - 1
    assert calm.get_paths()[0].vertices[:, 1].max() == 1


def test_a_lone_sensor_resumes_without_a_second_design(tmp_path):
    pide.save(replace(reference("oil"), bounds=None, targets=0.05, correlation=0), "m.toml")
    lines = (tmp_path / "d.csv").read_text().splitlines(keepends=True)
    words = "run", "m.toml", "-", "--sensor", 2, "--state", "s.json"
    assert printed(*words, input="".join(lines[:4]))["decision"] is None
    whole = outcome("run", "m.toml", "d.csv", "--sensor", 2)
    assert outcome(*words, input="".join(lines)) == whole | {"passed_over_rows": 3}
