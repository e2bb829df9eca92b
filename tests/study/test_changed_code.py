"""A case is run again after a change to any code that it uses, and reused otherwise."""

import importlib
import os
import subprocess
import sys

import pytest

import pide
from pide.study import Study
from pide.study.store import Plan
from tests.study.studies import stored

# Each has one 3, and returns 3x.
TASKS = {
    "method": "class A:\n def f(self, x): return 3 * x\ndef task(x): return A().f(x)",
    "base": "class A:\n k = 3\nclass B(A): pass\ndef task(x): return B.k * x",
    "instance": "class A:\n def __call__(self, x): return 3 * x\ntask = A()",
    "bound": "class A:\n def f(self, x): return x in {'a', 'b', 'c'} or 3 * x\ntask = A().f",
    "property": "from dataclasses import dataclass\n@dataclass\nclass A:\n x: int\n"
    " @property\n def y(self): return 3 * self.x\ndef task(x): return A(x).y",
    "tuple": "from typing import NamedTuple\nclass A(NamedTuple):\n x: int\n"
    " def f(self): return 3 * self.x\nONE = A(1)\ndef task(x): return ONE.f() * x",
    "decorator": "import functools\ndef scaled(f):\n"
    " return functools.wraps(f)(lambda x: 3 * f(x))\n@scaled\ndef task(x): return x",
    "table": "def task(x): return RULES['f'](x)\nRULES = {'f': lambda x: 3 * x, 'all': task}",
    "attribute": "def task(x): return task.k * x\ntask.k = 3",
    "scipy": "from scipy.stats import norm\nLAW = norm(3)\ndef task(x): return LAW.mean() * x",
    "enum": "import enum\nclass A(enum.Enum):\n K = 3\ndef task(x): return A.K.value * x",
}


@pytest.fixture
def module(tmp_path, monkeypatch):
    """Write a module beside the study, and import it anew."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")

    def imported(name, source):
        (tmp_path / f"{name}.py").write_text(source)
        importlib.invalidate_caches()
        sys.modules.pop(name, None)
        return importlib.import_module(name)

    yield imported
    for path in tmp_path.glob("*.py"):
        sys.modules.pop(path.stem, None)


def key(task):
    return Plan.of(Study(task=task, sweep={"x": [1]})).cases[0][0]


def in_script(source, **variables):
    exec(source, variables := {"__name__": "__main__", **variables})
    return variables["task"]


@pytest.mark.parametrize("source", TASKS.values(), ids=TASKS)
def test_a_change_counts_and_a_comment_does_not(module, source):
    for load in (in_script, lambda text: module("mine", text).task):
        before = key(load(source))
        assert key(load("# A comment\n" + source)) == before
        assert key(load(source.replace("3", "5"))) != before


def test_a_scripts_keys_are_the_same_in_every_run():
    script = (
        "from pide.study.identity import Digester\n"
        f"for source in {list(TASKS.values())}:\n"
        " exec(source, names := {'__name__': '__main__'})\n"
        " print(Digester().function_digest(names['task']))"
    )
    runs = [os.environ | {"PYTHONHASHSEED": seed} for seed in "12"]
    first, second = (subprocess.check_output([sys.executable, "-c", script], env=e) for e in runs)
    assert first == second


@pytest.mark.parametrize(
    "source",
    [
        "import helper\ndef task(x): return helper.f(x)",
        "from helper import f\ndef task(x): return f(x)",
        "def task(x):\n from helper import f\n return f(x)",
    ],
)
def test_the_users_other_modules_count(module, source):
    for load in (in_script, lambda text: module("mine", text).task):
        keys = set()
        for factor in (3, 5):
            module("deeper", f"K = {factor}")
            module("helper", "import deeper\ndef f(x): return deeper.K * x")
            keys.add(key(load(source)))
        assert len(keys) == 2


def test_a_changed_method_is_run_again_with_the_same_seed(module, tmp_path):
    source = (
        "class A:\n def f(self, x): return 3 * x\n"
        "def task(x, seed): return {'y': A().f(x), 'seed': seed}"
    )
    study, out = Study(task=module("mine", source).task, sweep={"x": [1, 2]}), tmp_path / "out"
    tables = []
    for factor in "353":
        (tmp_path / "mine.py").write_text(source.replace("3", factor))
        tables.append(pide.study.run(study, out, workers=1))
    assert [table["y"].tolist() for table in tables] == [[3, 6], [5, 10], [3, 6]]
    assert tables[0]["seed"].equals(tables[1]["seed"])
    assert stored(out) == 4


def test_a_module_that_changes_while_the_study_waits_is_refused(module, tmp_path, monkeypatch):
    study = Study(task=module("mine", TASKS["method"]).task, sweep={"x": [1]})
    edit = (tmp_path / "mine.py").write_text
    monkeypatch.setattr(pide.study.store, "outcomes", lambda _: edit("task = abs") and {})
    with pytest.raises(pide.InputError, match=r"mine\.py has changed since the study began"):
        pide.study.run(study, tmp_path / "out", workers=1)
    assert stored(tmp_path / "out") == 0
