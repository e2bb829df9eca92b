"""Renew pins/ with the newest versions that environment.yml and pyproject.toml allow.

python3 scripts/pin_environment.py
"""

from __future__ import annotations

import json
import re
import tempfile
from pathlib import Path

from build_environment import PINS, ROOT, create, pip_install

HEADER = "# Written by: python3 scripts/pin_environment.py"
OLDEST_GLIBC = "2.28"  # that of RHEL 8, which many clusters run
PROCESSOR_LEVEL = "_x86_64-microarch-level"  # its version describes the machine


def conda_pins(prefix: Path) -> list[str]:
    """Where environment.yml chooses among a package's builds, so does its pin."""
    variants = dict(
        re.findall(r"- ([\w.-]+)=[^=\s]+(=\S+)", (ROOT / "environment.yml").read_text())
    )
    records = [json.loads(path.read_text()) for path in prefix.glob("conda-meta/*.json")]
    versions = {record["name"]: record["version"] for record in records}
    versions.pop(PROCESSOR_LEVEL, None)
    return [
        f"{name}={version}{variants[name]}" if name in variants else f"{name}=={version}"
        for name, version in sorted(versions.items())
    ]


def pip_pins(prefix: Path) -> list[str]:
    """What pide and its tools need beyond the conda packages."""
    report = prefix / "report.json"
    pip_install(
        prefix, "--dry-run", "--report", report, "--no-build-isolation", "-e", f"{ROOT}[dev]"
    )
    added = [item for item in json.loads(report.read_text())["install"] if not item["is_direct"]]
    return sorted("{name}=={version}".format_map(item["metadata"]) for item in added)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        prefix = Path(scratch, "environment")
        create(prefix, ROOT / "environment.yml", CONDA_OVERRIDE_GLIBC=OLDEST_GLIBC)
        pins = {"conda.txt": conda_pins(prefix), "pip.txt": pip_pins(prefix)}
    for name, lines in pins.items():
        (PINS / name).write_text("\n".join([HEADER, *lines]) + "\n")


if __name__ == "__main__":
    main()
