"""Files as text."""

from pathlib import Path

from pide.errors import InputError


def require_within(size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"the file is past the limit of {limit // 10**6} MB")


def read_text(path: str | Path, limit: int) -> str:
    require_within(Path(path).stat().st_size, limit)
    return Path(path).read_text(encoding="utf-8-sig")
