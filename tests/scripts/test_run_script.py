"""./run, with a stand-in for micromamba that logs its calls."""

import errno
import fcntl
import os
import platform
import re
import runpy
import shutil
import subprocess
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from tests.cases import ROOT

MICROMAMBA = """#!/bin/sh
echo call >> "$HERE/calls"
echo "$*" > "$HERE/asked"
mkdir -p "$5/bin"
printf '#!/bin/sh\\necho "$*" >> "$HERE/pip"; test ! -e "$HERE/no pip"\\n' > "$5/bin/python"
chmod +x "$5/bin/python"
if [ -e "$HERE/interrupt" ]; then touch "$5/debris"; kill -9 $PPID; fi
test ! -e "$HERE/no conda"
"""


@pytest.fixture
def run(tmp_path):
    project = tmp_path / "a project"
    for name in ("scripts", "pins"):
        shutil.copytree(ROOT / name, project / name)
    for name in ("run", "environment.yml", "pyproject.toml"):
        shutil.copy(ROOT / name, project)
    (tmp_path / "micromamba").write_text(MICROMAMBA)
    (tmp_path / "micromamba").chmod(0o755)
    variables = {**os.environ, "HERE": str(tmp_path), "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    return lambda *words: subprocess.run(
        [project / "run", *words], env=variables, capture_output=True, text=True, check=False
    )


def test_the_environment_is_built_once_and_off_standard_output(run, tmp_path):
    assert [run("echo", "a  b").stdout for _ in range(2)] == ["a  b\n"] * 2
    assert (tmp_path / "calls").read_text() == "call\n"


def test_an_interrupted_build_recovers(run, tmp_path):
    (tmp_path / "interrupt").touch()
    assert run("true").returncode != 0
    (tmp_path / "interrupt").unlink()
    assert run("true").returncode == 0
    assert not list(tmp_path.rglob("debris"))


def add(tmp_path, name, line):
    with (tmp_path / "a project" / name).open("a") as file:
        print(line, file=file)


def builds(tmp_path):
    return len((tmp_path / "calls").read_text().split())


def test_only_packages_and_commands_cause_a_new_build(run, tmp_path):
    run("true")
    for name in ("pyproject.toml", "environment.yml", "pins/conda.txt", "pins/pip.txt"):
        add(tmp_path, name, "\n# a comment")
    add(tmp_path, "pyproject.toml", "[tool.other]\nsetting = 1")
    assert (run("true").returncode, builds(tmp_path)) == (0, 1)
    add(tmp_path, "pins/pip.txt", "other==1")
    assert (run("true").returncode, builds(tmp_path)) == (0, 2)
    settings = tmp_path / "a project/pyproject.toml"
    settings.write_text(settings.read_text().replace("cli:main", "cli:start"))
    assert (run("true").returncode, builds(tmp_path)) == (0, 3)


@pytest.mark.parametrize("trouble", ["no conda", "no pip", "interrupt"])
def test_a_failed_build_leaves_the_working_environment(run, tmp_path, trouble):
    run("true")
    current, pins = tmp_path / "a project/.env", tmp_path / "a project/pins/conda.txt"
    before, listed = current.resolve(), pins.read_text()
    (tmp_path / trouble).touch()
    add(tmp_path, pins, "other==1")
    failed = run("true")
    assert failed.returncode != 0 and "Traceback" not in failed.stderr
    assert current.resolve() == before and (current / "bin/python").exists()
    pins.write_text(listed)
    assert (run("true").returncode, builds(tmp_path)) == (0, 2)


def test_the_python_of_a_queued_job_outlasts_upgrades(run, tmp_path):
    current = tmp_path / "a project/.env"
    (current / "bin").mkdir(parents=True)  # one that was built in place
    pythons = [current / "bin/python"]
    for version in range(4):
        add(tmp_path, "pins/conda.txt", f"other{version}==1")
        assert run("true").returncode == 0
        pythons.append(pythons[0].resolve())
        assert all(python.exists() for python in pythons)
    assert len({python.resolve() for python in pythons}) == 2
    assert len(list(tmp_path.rglob("bin"))) == 2


def test_a_file_system_without_locks(tmp_path, monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    main = runpy.run_path(str(tmp_path / "scripts/build_environment.py"))["main"]
    monkeypatch.setattr(fcntl, "flock", flock)
    main.__globals__.update(create=lambda prefix, _: prefix.mkdir(), pip_install=lambda *_: None)
    main(tmp_path / "packages", "recipe")
    assert (tmp_path / ".env/built-from").read_text() == "recipe"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the pins are for x86-64")
def test_nothing_is_installed_but_the_pins(run, tmp_path):
    run("true")
    assert (tmp_path / "asked").read_text().endswith("pins/conda.txt\n")
    from_pins, of_pide = (tmp_path / "pip").read_text().splitlines()
    assert "--no-deps" in from_pins and from_pins.endswith("pins/pip.txt")
    assert "--no-deps --no-index --no-build-isolation" in of_pide


def test_the_pins_are_exact_and_meet_every_requirement():
    """If this fails, run: python3 scripts/pin_environment.py"""
    lines = [x for path in ROOT.glob("pins/*") for x in path.read_text().splitlines()[1:]]
    pins = dict(re.fullmatch(r"([\w.-]+)==?([\w.!]+)(?:=\*\w+)?", x).groups() for x in lines)
    for name, versions in re.findall(
        r"^  - (?!conda-forge)([\w.-]+)(\S*)", (ROOT / "environment.yml").read_text(), re.M
    ):
        versions = re.sub(r"^=([\d.]+)$", r"==\1.*", versions.split("=*")[0])
        assert pins[name] in SpecifierSet(versions), name
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    conda_names = {"matplotlib": "matplotlib-base", "pyarrow": "pyarrow-core"}
    for needed in map(
        Requirement, project["dependencies"] + project["optional-dependencies"]["dev"]
    ):
        assert pins[conda_names.get(needed.name, needed.name)] in needed.specifier, needed
