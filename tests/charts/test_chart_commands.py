"""Charts in model files, on the command line, in streams and in studies."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import pide
from pide.cli import app
from pide.sequential.rules.rule import ChartRule
from tests.chart_cases import FALL, RISE, cusum, gaussian

SENSOR = "[[sensor]]\nsigma = 1\nh0 = { drift = 0 }\nh1 = { drift = 1 }\n"
CUSUM = 'rule = "cusum"\n'
MODEL = cusum([gaussian([RISE, FALL], name="a", observe="difference"), gaussian(name="b")], 3.0)


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pide.save(MODEL, "m.toml")
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.normal(size=900).cumsum(), rng.normal(size=900)]).round(3)
    values[rng.random(values.shape) < 0.2] = np.nan
    frame = pd.DataFrame(values, pd.date_range("2024-01-01", periods=900, name="date"), ["a", "b"])
    frame.to_csv("wide.csv")
    frame.rename_axis(columns="tag").stack().dropna().rename("value").to_csv("long.csv")


@pytest.fixture(autouse=True)
def one_promise(monkeypatch):
    """Finding it would take most of each command's time, and other tests check it."""
    monkeypatch.setattr(ChartRule, "mean_time_between_false_alarms", 50.0)


def printed(*words, text=None):
    done = CliRunner().invoke(app, words, input=text, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout) if "--json" in words else done.stdout


@pytest.mark.parametrize("file", ["wide.csv", "long.csv"])
@pytest.mark.parametrize("options", [[], ["--from", "2024-06-03", "--to", "2026-01-01"]])
def test_a_stream_gives_the_files_alarms(file, options, monkeypatch):
    monkeypatch.setattr("pide.files.stream.BATCH_BYTES", 1500)
    whole = printed("run", "m.toml", "wide.csv", "--json", *options)
    live = printed("run", "m.toml", "-", "--json", *options, text=Path(file).read_text())
    assert len(whole["alarms"]) > 5
    for key in ("alarms", "episodes", "sensors", "until", "thresholds"):
        assert live[key] == whole[key]


@pytest.mark.parametrize("again", [True, False])
def test_a_resumed_stream_reports_each_alarm_once(again):
    header, *lines = Path("wide.csv").read_text().splitlines(keepends=True)
    alarms, words = [], ["run", "m.toml", "-", "--json", "--state", "s.json"]
    for stop in range(150, 901, 150):
        text = header + "".join(lines[0 if again else stop - 150 : stop])
        alarms += printed(*words, text=text)["alarms"]
    assert alarms == pide.run(MODEL, "wide.csv").alarms.records()


def test_a_silent_sensor_holds_no_alarm_back():
    lines = ["t,tag,value", "1,a,0", "1,b,0", "2,a,0", "2,b,0", "3,b,9", "4,b,0", ""]
    done = CliRunner().invoke(app, ["run", "m.toml", "-", "--state", "s.json"], "\n".join(lines))
    assert done.stdout.startswith("3   alarm on b (rise) with onset 3, in episode 1\n")
    assert "b fits neither hypothesis at 3" in done.stderr


def test_every_output_of_a_run():
    outputs = "--out", "a.csv", "--plot", "a.png", "--report", "a.html"
    text, result = printed("run", "m.toml", "long.csv", *outputs), pide.run(MODEL, "wide.csv")
    assert f"{len(result.alarms)} alarms in {len(result.episodes)} episodes" in text
    assert pd.read_csv("a.csv")["onset"].tolist() == [alarm.onset for alarm in result.alarms]
    assert result.episodes[-1].at in Path("a.html").read_text()
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


def test_a_bad_cell_is_named_by_its_line():
    Path("bad.csv").write_text("t,a,b\n1,0,0\n2,1,1\n3,1..2,1\n4,1,1\n5,1,1\n")
    done = CliRunner().invoke(app, ["run", "m.toml", "bad.csv"])
    assert done.exit_code == 2 and "a: bad.csv: line 4" in done.stderr


def test_a_study_sweeps_the_rule():
    Path("one.toml").write_text(f"{CUSUM}sampling_interval = 1\nthresholds = [4]\n{SENSOR}")
    sweep = '[sweep]\nrule = ["cusum", "shiryaev-roberts"]\n'
    Path("s.toml").write_text(
        f'model = "one.toml"\ntask = "simulate"\noptions = {{ paths = 2000 }}\n{sweep}'
    )
    printed("study", "run", "s.toml", "--out", "out", "--workers", "1")
    first, second = pd.read_csv("out/results.csv").to_dict("records")
    assert (first["threshold_1"], first["status"], second["status"]) == (4, "ok", "ok")
    assert abs(first["delay_1"] - 8.3832) < 4 * first["standard_error_delay_1"]
    assert second["mean_time_between_false_alarms"] < first["mean_time_between_false_alarms"] / 2


def test_a_model_of_many_sensors_is_saved_and_read_back():
    sensors = [gaussian([RISE, FALL], name=f"s{k}") for k in range(1000)]
    pide.save(model := cusum(sensors, [[9, 10.5]] * 1000), "many.toml")
    assert pide.load("many.toml") == model
    matrix = [[1, 0.5, 0.2], [0.5, 1, -0.1], [0.2, -0.1, 1]]
    pide.save(model := cusum(sensors[:3], correlation=np.array(matrix)), "three.toml")
    assert pide.load("three.toml") == model and model.correlations.tolist() == matrix


@pytest.mark.parametrize(
    ("top", "sensors", "cause"),
    [
        ('rule = "cusom"', 1, "did you mean 'cusum'"),
        ("false_alarm_time = 500", 1, 'false_alarm_time is for rule = "cusum" or'),
        (CUSUM + "targets = 0.05", 1, "targets is for rule = "),
        ("", 3, "more need a chart"),
        (CUSUM, 1001, "from 1 to 1,000 sensors"),
        (CUSUM + "thresholds = [4]", 2, "one entry for each of the 2"),
        (CUSUM + "thresholds = [[4, 5]]", 1, "has 1 change"),
        (CUSUM + "thresholds = [0]", 1, "thresholds must be above 0"),
        (CUSUM + "thresholds = [301]", 1, "past the limit"),
        (CUSUM + 'thresholds = ["4"]', 1, "thresholds must be a list"),
        (CUSUM + "false_alarm_time = 1\nsampling_interval = 1", 1, "above the sampling_interval"),
        (CUSUM + "false_alarm_time = inf", 1, "finite"),
        (CUSUM + "correlation = -0.6", 3, "between -0.5 and 1"),
        (CUSUM + "correlation = [[1, 0.5], [0.5, 1]]", 3, "3 rows of 3"),
        (CUSUM + "correlation = [[1, 0.5], [0.4, 1]]", 2, "symmetric"),
        (CUSUM + "correlation = [[2, 0.5], [0.5, 1]]", 2, "covariance"),
        (CUSUM + "correlation = [[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]]", 3, "definite"),
        (CUSUM + 'weights = { "00" = 2 }', 2, "unknown world '00'"),
    ],
)
def test_a_wrong_model_is_refused_with_its_cause(top, sensors, cause):
    Path("bad.toml").write_text(f"{top}\n{SENSOR * sensors}")
    with pytest.raises(pide.InputError, match=cause):
        pide.load("bad.toml")


def test_changes_and_sensors_need_names_of_their_own():
    with pytest.raises(pide.InputError, match="two changes with one name"):
        gaussian([RISE, RISE])
    with pytest.raises(pide.InputError, match="2 sensors are named 'a'"):
        cusum([gaussian(name="a")] * 2)
    with pytest.raises(pide.InputError, match="a list of changes in h1 needs a chart"):
        pide.Model([gaussian([RISE, FALL])])
