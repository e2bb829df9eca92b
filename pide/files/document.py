"""A TOML document: what model, pair and study files have in common."""

import re
import tomllib
from pathlib import Path
from typing import Any

from pide.errors import InputError
from pide.files.text import read_text

MAX_BYTES = 50_000_000  # the correlations of 1,000 sensors take half of this
VERSION = 1

# The parser's time and memory grow with the square of a dotted key's parts.
_LONG_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){50}""")
_TOO_DEEP = "its lists or tables are nested too deeply"


def read_document(path: str | Path, limit: int = MAX_BYTES) -> dict[str, Any]:
    text = read_text(path, limit)
    if _LONG_KEY.search(text):
        raise InputError(_TOO_DEEP)
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    except tomllib.TOMLDecodeError as error:
        if Path(path).suffix.lower() != ".toml":  # such as data given before the model
            raise InputError(f"a TOML file is needed here, and this is none: {error}") from None
        # Quoting the line shows what an editor hides, such as a space that does not break.
        place = re.search(r"at line (\d+)", str(error))
        line = f": {text.split('\n')[int(place[1]) - 1]!r:.80}" if place else ""
        raise InputError(f"not valid TOML: {error}{line}") from None
    except ValueError:  # Python's own limit on the digits of an integer
        raise InputError("a whole number has thousands of digits") from None


def without_version(document: dict[str, Any]) -> dict[str, Any]:
    if (version := document.get("version", VERSION)) != VERSION:
        raise InputError(f"version is {version!r}, but this release needs the number {VERSION}")
    return {key: value for key, value in document.items() if key != "version"}
