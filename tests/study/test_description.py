import numpy as np
import pytest

import pide
from pide import InputError
from pide.study import Study, linear, logarithmic, sobol
from tests.cases import REFERENCE, ROOT, brownian, close, reference
from tests.study.studies import pide_study, write


def test_cases_cross_the_sweep_and_the_last_key_moves_fastest():
    sweep = {"a": linear(0, 0.3, 4), "b": logarithmic(1e-3, 1e-1, 3)}
    cases = list(Study(task=lambda **_: 0, sweep=sweep, cases=[{"c": 1}, {"c": 2}]).all_cases)
    assert len(cases) == 24
    assert cases[:2] == [{"c": 1, "a": 0, "b": 0.001}, {"c": 1, "a": 0, "b": 0.01}]
    assert [case["a"] for case in cases[:12:3]] == [0, 0.1, 0.2, 0.3]


def test_sobol_keys_share_points_that_fill_the_box():
    sweep = {"a": sobol(0, 4, 16), "b": sobol(1, 1e4, 16, log=True)}
    cases = Study(task=lambda **_: 0, sweep=sweep).all_cases
    boxes = {(int(case["a"]), int(np.log10(case["b"]))) for case in cases}
    assert len(cases) == len(boxes) == 16


def test_paths_into_the_model():
    values = {"sensor.brent.sigma": 2.0, "sensor.*.h0.jumps.rate": 0.2, "bounds.1.2": 4.0}
    values |= {"targets": 0.1, "targets.01": 0.01, "pin.l1": -3}
    model = Study(REFERENCE / "oil.toml", "evaluate").inputs(values)["model"]
    assert [s["sigma"] == 2 for s in model["sensor"]] == [False, True]
    assert [s["h0"]["jumps"]["rate"] for s in model["sensor"]] == [0.2, 0.2]
    assert model["bounds"] == [[-3.5, 4.0], [-3.5, 2.8]]
    assert model["targets"] == {"00": 0.1, "01": 0.01, "10": 0.1, "11": 0.1}


def test_a_dotted_key_needs_no_quotes(tmp_path):
    study = pide.study.load(write(tmp_path, "[sweep]\nsensor.2.h1.drift = [0.5, 1]"))
    assert list(study.all_cases) == [{"sensor.2.h1.drift": 0.5}, {"sensor.2.h1.drift": 1}]


def test_the_projects_studies_are_valid():
    paths = set(ROOT.glob("studies/*.toml")) - {ROOT / "studies/two-sensors.toml"}
    assert [len(pide.study.load(path).all_cases) > 5 for path in paths] == [True] * 7


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("[sweep]\ncorelation = [0.1]", "did you mean 'correlation'"),
        ("[[case]]\ncorrelation = 0.1\n[[case]]\ncorelation = 0.2", "did you mean 'correlation'"),
        ("[swep]\ncorrelation = [0.1]", "did you mean 'sweep'"),
        ('[sweep]\n"sensor.3.sigma" = [1]', "there is no item '3'"),
        ("[sweep]\ncorrelation = 0.1", "needs a list of values or a range"),
        ("[sweep]\ncorrelation = []", "needs a list of values or a range"),
        ("[sweep]\ncorrelation = [0.1, nan]", "finite numbers"),
        ("[sweep]\ncorrelation = { linear = [0, 1] }", "count of 'correlation'"),
        ("[sweep]\ntargets = { logarithmic = [0, 1], count = 3 }", "cannot reach 0"),
        ("[sweep]\ntargets = { linear = [0, 1], count = 10000000000 }", "past the limit"),
        ("[options]\ntolerance = 5", "tolerance must lie"),
        ("[options]\npaths = 5", "unknown key 'paths'"),
        ("[slurm]\npartiton = 'a'", "did you mean 'partition'"),
    ],
)
def test_a_bad_study_is_refused(body, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        pide.study.run(write(tmp_path, body), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_command_refuses_it_too(tmp_path):
    done = pide_study("run", write(tmp_path, task="desing"), "--out", tmp_path / "out")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)


def test_each_task_gives_what_its_call_gives():
    model = reference("drift-correlated", deadline=9.0)
    [row] = pide.study.run(Study(model, "evaluate"), quiet=True).to_dict("records")
    assert row["undecided_01"] == close(pide.evaluate(model).undecided["01"], 1e-9)

    pair = {"h0": {"probabilities": [0.5, 0.5]}, "h1": {"probabilities": [0.5, 0.5]}}
    rates = pide.study.run(Study(pair, "rates", sweep={"h1.probabilities": [[0.2, 0.8]]}))
    assert rates["kl_01"][0] == close(np.log(1.25), 1e-12)


def test_a_cases_seed_comes_from_its_inputs_alone():
    model = pide.Model([brownian(1)], bounds=[[-1, 1]])

    def simulated(sweep):
        table = pide.study.run(Study(model, "simulate", sweep=sweep, options={"paths": 2000}))
        return table.set_index("replicate")

    three, one = simulated({"replicate": [0, 1, 2]}), simulated({"replicate": [2]})
    assert three["error_0"].nunique() == 3
    assert three.loc[2].equals(one.loc[2])
    assert (abs(three["error_0"] - 1 / (1 + np.e)) < 4 * three["standard_error_error_0"]).all()
