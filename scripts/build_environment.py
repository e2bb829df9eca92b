"""Build the conda-forge environment for ./run, with nothing but the standard library.

An environment cannot be moved. So each is built in a folder of its own under .envs, and .env is a
link that turns to it once it is whole.
"""

from __future__ import annotations

import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CURRENT, BUILDS, PINS = ROOT / ".env", ROOT / ".envs", ROOT / "pins"
STAMP = "built-from"  # holds the recipe, and is written last

RATTLER, MICROMAMBA = "py-rattler==0.30.2", "micromamba ==2.9.0"
INSTALL_WITH_RATTLER = """
import asyncio, os, sys, rattler

async def main(package, prefix):
    records = await rattler.solve(
        ["conda-forge"], [package], virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix, show_progress=False)

asyncio.run(main(*sys.argv[1:]))
os._exit(0)  # rattler's threads can outlive the interpreter and abort it
"""

# So that a machine with no network is soon told so. A user's own settings go first.
IMPATIENT = {"PIP_RETRIES": "2"}


def call(*command: str | Path, **variables: str) -> None:
    variables = {**IMPATIENT, **os.environ, "PYTHONNOUSERSITE": "1", **variables}
    for name in ("PYTHONHOME", "PYTHONPATH"):
        variables.pop(name, None)
    subprocess.run([str(word) for word in command], check=True, env=variables)


def pip_install(prefix: Path, *arguments: str | Path) -> None:
    pip = prefix / "bin/python", "-m", "pip", "install", "--quiet"
    call(*pip, *arguments, PIP_ROOT_USER_ACTION="ignore")


def find_micromamba(scratch: Path) -> str | Path:
    """The machine's own micromamba, or else one that py-rattler installs from conda-forge."""
    if found := shutil.which("micromamba"):
        return found
    wheels = scratch / "wheels"
    call(sys.executable, "-m", "venv", wheels)
    pip_install(wheels, RATTLER)
    call(wheels / "bin/python", "-c", INSTALL_WITH_RATTLER, MICROMAMBA, scratch / "tools")
    return scratch / "tools/bin/micromamba"


def create(prefix: Path, packages: Path, **variables: str) -> None:
    """A conda environment of the packages in this file."""
    with tempfile.TemporaryDirectory() as scratch:
        command = find_micromamba(Path(scratch)), "create", "-y", "-q", "-p", prefix
        call(*command, "--override-channels", "-c", "conda-forge", "-f", packages, **variables)


def build(packages: Path, recipe: str) -> Path:
    print(f"Building pide's environment in {CURRENT}. This takes a few minutes, once.", flush=True)
    prefix = new_name()
    try:
        create(prefix, packages)
        pip_install(prefix, "--no-deps", "--requirement", PINS / "pip.txt")
        pip_install(prefix, "--no-deps", "--no-index", "--no-build-isolation", "--editable", ROOT)
    except BaseException:
        shutil.rmtree(prefix, ignore_errors=True)
        raise
    (prefix / STAMP).write_text(recipe)
    return prefix


def new_name() -> Path:
    return BUILDS / uuid.uuid4().hex[:8]


def recipe_of(prefix: Path) -> str | None:
    return (prefix / STAMP).read_text() if (prefix / STAMP).exists() else None


def builds() -> list[Path]:
    return [path for path in BUILDS.iterdir() if path.is_dir() and not path.is_symlink()]


def turn_to(prefix: Path) -> Path:
    """Make this the environment. Returns the one that it replaces."""
    previous, link = CURRENT.resolve(), new_name()
    link.symlink_to(prefix.relative_to(ROOT))
    if CURRENT.is_dir() and not CURRENT.is_symlink():
        previous = CURRENT.rename(new_name())
        (previous / STAMP).unlink(missing_ok=True)  # it cannot be used from its new place
    link.replace(CURRENT)
    return previous


def remove_all_but(*kept: Path) -> None:
    """A queued job may name a build that goes, so its name then leads to the current one."""
    for prefix in set(builds()) - set(kept):
        was_whole = recipe_of(prefix) is not None
        shutil.rmtree(prefix, ignore_errors=True)
        if was_whole and not prefix.exists():
            prefix.symlink_to(Path("..", CURRENT.name))


def main(packages: Path, recipe: str) -> None:
    BUILDS.mkdir(exist_ok=True)
    with (BUILDS / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)  # of several first calls, one builds and the rest wait
            alone = True
        except OSError:  # some shared file systems have no locks
            alone = False
        if recipe_of(CURRENT) == recipe:
            return
        ready = [prefix for prefix in builds() if recipe_of(prefix) == recipe]
        prefix = ready[0] if ready else build(packages, recipe)
        previous = turn_to(prefix)
        if alone:
            remove_all_but(prefix, previous)


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]), sys.argv[2])
    except (subprocess.CalledProcessError, OSError, KeyboardInterrupt) as error:
        cause = error if isinstance(error, OSError) else "it needs the network"
        kept = f" The earlier one is still in {CURRENT}." if recipe_of(CURRENT) else ""
        sys.exit(f"The environment was not built ({cause}). Try the same command again.{kept}")
