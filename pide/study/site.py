"""A study's [slurm] table, and the two sbatch commands that follow from it."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pide.errors import InputError, require_count, require_known
from pide.study.description import SITE_KEYS
from pide.study.sbatch import Job, default_launcher, is_flag, on_cluster

SCRIPTS = Path(__file__).with_name("scripts")
_COUNTS = ("tasks", "throttle", "cpus", "ranks")
_FLAGS = ("partition", "account", "time")
# sbatch's flags, as name and letter: those that would keep collect from running when the array
# ends, and those with which a study cannot be sent.
_ARRAY_ONLY = [("dependency", "d"), ("hold", "H"), ("signal", None)]
_REFUSED = [("chdir", "D"), ("quiet", "Q"), ("test-only", None), ("wrap", None)]


def checked(given: Mapping[str, Any]) -> dict[str, Any]:
    """With an --array among the options turned into ``tasks`` and ``throttle``."""
    require_known(given, SITE_KEYS)
    for key, value in given.items():
        if key in ("setup", "options"):
            if not isinstance(value, list | tuple) or not all(isinstance(x, str) for x in value):
                raise InputError(f"{key} must be a list of lines, not {value!r}")
        elif key not in _COUNTS and not isinstance(value, str | int if key == "time" else str):
            raise InputError(f"{key} must be text, not {value!r}")
    site = {**given, "options": []}
    for option in given.get("options", []):
        if not option.startswith("-"):
            raise InputError(f"an option is one word such as --mem=4G, not {option!r}")
        if any(is_flag(option, *flag) for flag in _REFUSED):
            raise InputError(f"a study cannot be submitted with {option}")
        if is_flag(option, "array", "a"):
            site |= _array_size(option)
        else:
            site["options"].append(option)
    for key in site.keys() & _COUNTS:
        require_count(key, site[key], 1)
    if site.get("ranks", 1) > 1 and "launcher" not in site:
        site["launcher"] = default_launcher()
    try:
        site["launcher"] = shlex.split(site.get("launcher", ""))
    except ValueError as error:
        raise InputError(f"launcher: {error}") from None
    return site


def _array_size(option: str) -> dict[str, int]:
    found = re.fullmatch(r"(?:--[a-z]+[= ]|-a ?)(?:(\d+)-(\d+))?(?:%(\d+))?", option)
    if not found:
        raise InputError(f"an array is a range such as --array=0-99%10, not {option!r}")
    first, last, throttle = found.groups()
    size = {"tasks": int(last) - int(first) + 1} if last else {}
    return size | ({"throttle": int(throttle)} if throttle else {})


@dataclass(frozen=True)
class Commands:
    """For the study in ``folder``, whose frozen copy and logs are in ``job``.

    Of two like flags sbatch takes the later.
    """

    site: Mapping[str, Any]
    job: Path
    folder: Path

    def array(self, tasks: int) -> list[str]:
        throttle = f"%{self.site['throttle']}" if "throttle" in self.site else ""
        return [
            *self._start(),
            self._log("%A_%a"),
            f"--array=0-{tasks - 1}{throttle}",
            f"--ntasks={self.site.get('ranks', 1)}",
            f"--cpus-per-task={self.site.get('cpus', 1)}",
            *self.site["options"],
            str(SCRIPTS / "study.sbatch"),
            str(self.job),
            str(self.folder),
            *self.site["launcher"],
        ]

    def collect(self, array: Job) -> list[str]:
        options = self.site["options"]
        return [
            *self._start(),
            *(x for x in options if not any(is_flag(x, *flag) for flag in _ARRAY_ONLY)),
            *on_cluster(array.cluster),
            f"--dependency=afterany:{array.number}",
            self._log("%j"),
            str(SCRIPTS / "collect.sbatch"),
            str(self.folder),
        ]

    def _start(self) -> list[str]:
        flags = [f"--{key}={self.site[key]}" for key in _FLAGS if key in self.site]
        return ["sbatch", "--parsable", f"--chdir={self.job}", *flags]

    def _log(self, pattern: str) -> str:
        # Slurm reads a % anywhere in a log's path as a pattern, and drops a backslash.
        if "\\" in str(self.job):
            raise InputError(f"{self.folder}: Slurm cannot keep logs under a name with a backslash")
        return f"--output={str(self.job).replace('%', '%%')}/pide-{pattern}.log"
