"""A cached loop is renewed by any change that reaches its machine code, and by no other."""

import importlib
import re
import sys
from pathlib import Path

import pytest

import pide

TABLES = """
from typing import NamedTuple
import numpy as np
from numba import njit
SCALE = 2.0
OFFSET = 100.0
WEIGHTS = np.array([1.0, 3.0])
class Pair(NamedTuple):
    first: float
    second: float
@njit(inline="always")
def weighted(x):
    return x * WEIGHTS[1] + 0.5
"""
LOOP = """
from kernels import tables
from kernels.tables import SCALE, weighted
from pide.numerics.compiling import compiler
@compiler()
def loop(pair):
    return SCALE * weighted(pair.first) + tables.OFFSET
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """The loop's value in a new import with these tables, and whether the cache served it."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "kernels").mkdir()
    (tmp_path / "kernels/loop.py").write_text(LOOP)

    def with_tables(text):
        (tmp_path / "kernels/tables.py").write_text(text)
        importlib.invalidate_caches()
        module = importlib.import_module("kernels.loop")
        value = module.loop(module.tables.Pair(first=1.0, second=7.0))
        return value, bool(module.loop.stats.cache_hits)

    def forget():
        for name in ("kernels", "kernels.loop", "kernels.tables"):
            sys.modules.pop(name, None)

    yield lambda text: forget() or with_tables(text)
    forget()


@pytest.mark.parametrize(
    ("old", "new", "value"),
    [
        ("+ 0.5", "- 0.5", 105),
        ("0.5", "1.5", 109),
        ("SCALE = 2", "SCALE = 4", 114),
        ("OFFSET = 100", "OFFSET = 200", 207),
        ("3.0]", "5.0]", 111),
        ("first: float\n    second", "second: float\n    first", 107),
    ],
)
def test_a_change_in_another_file_renews_the_loop(run, old, new, value):
    assert run(TABLES) == (107, False)
    assert run(TABLES.replace(old, new)) == (value, False)


def test_other_changes_keep_the_cache(run):
    run(TABLES)
    assert run("# A comment\nUNUSED = 1\n" + TABLES) == (107, True)


def test_no_loop_uses_numbas_own_cache():
    for path in Path(pide.__file__).parent.rglob("*.py"):
        assert path.name == "compiling.py" or not re.search(r"\bcache=True", path.read_text()), path
