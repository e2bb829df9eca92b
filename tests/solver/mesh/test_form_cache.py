import errno
import fcntl
import tempfile
from pathlib import Path

import pytest
from dolfinx import jit

from pide.solver.tensor import element


def refuse(number):
    def call(*_, **__):
        raise OSError(number, "refused")

    return call


@pytest.mark.parametrize("fault", ["read-only", "no locks", "no folder"])
def test_forms_load_without_a_cache_that_can_be_written_and_locked(fault, monkeypatch, tmp_path):
    element.local_matrices.__wrapped__()
    shared = Path(jit.get_options()["cache_dir"]) / "pide"
    if fault == "read-only":  # a mode would not stop root
        monkeypatch.setattr(tempfile, "TemporaryFile", refuse(errno.EROFS))
    elif fault == "no locks":
        monkeypatch.setattr(fcntl, "flock", refuse(errno.ENOSYS))
    else:
        (tmp_path / "file").touch()
        given = jit.get_options
        moved = {"cache_dir": tmp_path / "file/cache"}
        monkeypatch.setattr(jit, "get_options", lambda options=None: given(options or moved))

    with element.compiler_cache() as folder:
        assert shared not in (folder, *folder.parents)
        assert any(folder.glob("*.cached")) == (fault != "no folder")
    advection, stiffness = element.local_matrices.__wrapped__()
    # With ψ₀ = 1 and ψ₁ = √3 (2x − 1).
    assert (advection[0, 1], stiffness[1, 1]) == pytest.approx((12**0.5, 12))
