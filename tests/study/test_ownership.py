"""A study replaces no file that pide did not write."""

import shutil

import pytest

import pide
from tests.cases import ROOT
from tests.study.studies import many, stored


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("results.csv", "name,status\nmine,ok\n"),
        ("results.csv", '"name","status"\n"mine","ok"\n'),
        ("plan.json", '{"format": 1, "goal": "mine"}'),
        ("plan.json", "{"),
    ],
)
def test_a_users_own_file_is_refused_before_any_work(tmp_path, name, text):
    study = many(tmp_path, 2)
    (tmp_path / name).write_text(text)
    before = set(tmp_path.iterdir())
    for _ in range(2):
        with pytest.raises(pide.InputError, match=f"{name}: pide did not write it"):
            pide.study.run(study, tmp_path)
    assert (tmp_path / name).read_text() == text
    assert set(tmp_path.iterdir()) == before


@pytest.fixture
def out(tmp_path):
    """A folder of the first format, which has no list of the tables that pide wrote."""
    shutil.copytree(ROOT / "tests/stored/study-1", tmp_path / "out")
    pide.study.collect(tmp_path / "out")
    (tmp_path / "out/.pide-tables").unlink()
    return tmp_path / "out"


def test_an_edited_table_is_kept(out):
    assert len(pide.study.collect(out)) == 3
    edited = (out / "results.csv").read_text() + "my note\n"
    (out / "results.csv").write_text(edited)
    with pytest.raises(pide.InputError, match="or it was edited"):
        pide.study.collect(out)
    assert (out / "results.csv").read_text() == edited
    (out / "results.csv").unlink()
    assert len(pide.study.collect(out)) == 3


def test_a_protected_table_is_refused_before_any_work(out, tmp_path):
    (out / "results.csv").chmod(0o444)
    with pytest.raises(pide.InputError, match="write-protected"):
        pide.study.run(many(tmp_path, 5), out)
    assert stored(out) == 3


def test_a_plan_from_a_later_release_is_kept(out, tmp_path):
    later = (out / "plan.json").read_text().replace('"format": 1', '"format": 2')
    (out / "plan.json").write_text(later)
    with pytest.raises(pide.InputError, match="from a later release"):
        pide.study.run(many(tmp_path, 5), out)
    assert (out / "plan.json").read_text() == later
