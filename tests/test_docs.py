"""Every example in the docs runs. A block marked file=NAME is saved for the page's examples."""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import zipfile
from contextlib import chdir
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from typer.testing import CliRunner

import pide
from pide.cli import app
from tests.cases import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
API, INSTALL = ROOT / "docs/api.md", ROOT / "docs/install.md"

# The only commands that are left out, and why.
UNRUN = {
    r"pytest$": "it is running",
    r".*python -m benchmarks\b": "timings take minutes; a test below finds their modules",
    r"pip install --target ": "it downloads the benchmarks' peers",
    r"curl ": "there is no network; write_oil_prices stands in for the download",
    r"python3 scripts/pin_environment.py$": "it builds an environment, and rewrites the pins",
    r"micromamba ": "an environment takes minutes to build; ./run has built this one",
}
# pip works without an index, and puts the package in ./installed.
PRELUDE = """set -eo pipefail
pip() { PIP_TARGET=installed python -m pip "$@" -q --no-deps --no-index --no-build-isolation; }
"""


def blocks(page):
    tokens = MarkdownIt().parse(page.read_text())
    return [(token.info, token.content) for token in tokens if token.type == "fence"]


def run_command(line):
    """A plain call of pide stays in this process, which saves a second or two of imports."""
    if line.startswith("pide ") and not re.search("[|<>$*;&#]", line):
        done = CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False)
        assert done.exit_code == 0, f"{line}\n{done.output}"
    else:
        subprocess.run(["bash", "-c", PRELUDE + line], check=True)


def run_examples(page, folder):
    for name in ("studies", "meshes"):
        (folder / name).symlink_to(ROOT / name)
    commands, script = [], ""
    for kind, text in blocks(page):
        if name := kind.partition(" file=")[2]:
            (folder / name).write_text(text)
        elif kind == "python":
            script += text
        else:
            assert kind == "sh", f"a block marked {kind!r} would not be run"
            commands += text.replace("\\\n", "").splitlines()
    with chdir(folder):
        for line in (line.removeprefix("./run ") for line in commands):
            if not re.match("|".join(UNRUN), line):
                run_command(line)
        subprocess.run([sys.executable, "-c", script], check=True)


def write_oil_prices(folder):
    """Made-up prices in the form of the real files, with WTI's day below 0."""
    days, model = pd.bdate_range("2005", "2021"), pide.load(ROOT / "tests/reference/oil.toml")
    prices = pide.sample(model, len(days) - 1).set_axis(days.rename("Date"))
    prices.iloc[np.flatnonzero(days == "2020-04-20"), 0] = -36.98
    for name, (_, column) in zip(("wti", "brent"), prices.items(), strict=True):
        column.rename("Price").to_csv(folder / f"{name}-daily.csv")


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page) and page not in (API, INSTALL)],
    ids=lambda p: p.name,
)
def test_examples_run(page, tmp_path):
    if "wti-daily.csv" in page.read_text():
        write_oil_prices(tmp_path)
    run_examples(page, tmp_path)


def test_the_install_page_builds_and_installs_a_whole_package(tmp_path):
    shutil.copytree(ROOT / "pide", tmp_path / "pide", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    commit = "git init -q && git add . && git -c user.name=test -c user.email= commit -qm test"
    subprocess.run(commit, shell=True, cwd=tmp_path, check=True)
    files = {str(p.relative_to(tmp_path)) for p in tmp_path.glob("pide/**/*") if p.is_file()}
    run_examples(INSTALL, tmp_path)

    wheel = zipfile.ZipFile(tmp_path / f"dist/pide_sequential-{pide.__version__}-py3-none-any.whl")
    assert {name for name in wheel.namelist() if name.startswith("pide/")} == files
    assert any(name.endswith("/LICENSE") for name in wheel.namelist())
    script = "import pide; print(pide.__file__, pide.InputError.__name__)"
    variables = os.environ | {"PYTHONPATH": str(tmp_path / "installed")}
    printed = subprocess.check_output(
        [sys.executable, "-P", "-c", script], env=variables, text=True
    )
    assert printed == f"{tmp_path}/installed/pide/__init__.py InputError\n"


def test_the_api_reference_is_current():
    reference = runpy.run_path(str(ROOT / "scripts/api_reference.py"))["reference"]()
    assert API.read_text() == reference, "run: ./run python scripts/api_reference.py"
    listed = set(re.findall(r"^### (?:class )?(\S+)", reference, re.M))
    for module in (pide, pide.gibbs, pide.detection, pide.study):
        names = [name for name in module.__all__ if callable(getattr(module, name))]
        assert {f"{module.__name__}.{name}" for name in names} <= listed


def test_the_benchmarks_that_the_docs_name_exist():
    text = "".join(page.read_text() for page in PAGES)
    modules = set(re.findall(r"python -m (benchmarks[\w.]*)", text))
    assert modules
    assert [module for module in modules if not find_spec(module)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
