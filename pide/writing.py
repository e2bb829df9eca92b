"""The one way in which pide writes a file: whole or not at all, and never over a protected one."""

import os
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pide.errors import InputError, about

_OPEN_STREAMS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")


def require_writable(path: str | Path) -> None:
    """Refuse a file that `replacing` would refuse. Call it before long work."""
    with about(path):
        if not _is_stream(Path(path)):
            _new_draft(Path(path)).unlink()


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """A draft to write, with the suffix of ``path``, which it becomes once it is whole.

    It has the old file's mode and owner. A link is followed, and a device or pipe written in place.
    """
    with about(path):
        if _is_stream(Path(path)):
            yield Path(path)
            return
        draft = _new_draft(Path(path))
        try:
            yield draft
            sync(draft)
            draft.replace(os.path.realpath(path))
        finally:
            draft.unlink(missing_ok=True)


def write_text(path: str | Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def sync(path: Path) -> None:
    """Wait until this file, or this folder's list of files, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def draft_folder(path: Path) -> Path:
    """A new folder in which a library may write ``path`` and its side files, for `publish`."""
    with about(path):
        _require_unprotected(path)
        folder = _draft_name(path)
        folder.mkdir(mode=0o700)
    return folder


def publish(folder: Path, path: Path) -> None:
    """Move all that a `draft_folder` holds to its place, or none of it. ``path`` itself is last."""
    drafts = sorted(folder.iterdir(), key=lambda draft: draft.name == path.name)
    moves = {draft: Path(os.path.realpath(path.with_name(draft.name))) for draft in drafts}
    for draft, target in moves.items():
        with about(path.with_name(draft.name)):
            if not target.exists():  # a new side file is as private as the file itself
                _inherit(draft, path)
            _prepare_move(draft, target)
    with about(path):
        for draft, target in moves.items():
            if target.is_dir():  # nothing can be renamed over a folder that holds files
                target.rename(_draft_name(draft))
            draft.replace(target)


def _prepare_move(draft: Path, target: Path) -> None:
    if draft.is_dir() and target.is_dir():
        for old in target.iterdir():
            if not (draft / old.name).exists():
                raise InputError(f"it holds {old.name}, which would be lost; choose another name")
            _prepare_move(draft / old.name, old)
    elif target.exists() and draft.is_dir() != target.is_dir():
        raise InputError("that is a folder" if target.is_dir() else "that is not a folder")
    _require_unprotected(target)
    _inherit(draft, target)
    sync(draft)


def _is_stream(path: Path) -> bool:
    if str(path).startswith(_OPEN_STREAMS):
        return True
    return path.exists() and not (path.is_file() or path.is_dir())


def _new_draft(path: Path) -> Path:
    if path.is_dir():
        raise InputError("that is a folder")
    _require_unprotected(path)
    draft = _draft_name(path)
    draft.touch(mode=0o600 if path.exists() else 0o666, exist_ok=False)
    _inherit(draft, path)
    return draft


def _draft_name(path: Path) -> Path:
    folder = Path(os.path.realpath(path)).parent
    if not folder.is_dir():
        raise InputError("there is no such folder")
    return folder / f".pide-{uuid.uuid4().hex[:12]}{path.suffix}"


def _require_unprotected(path: Path) -> None:
    # The system lets root write anything, so the mode is read too.
    if path.exists() and not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        raise InputError("it is write-protected; choose another name, or make it writable")


def _inherit(draft: Path, old: Path) -> None:
    """Take the old file's group, owner, mode and access list, as far as the system allows."""
    if not old.exists():
        return
    with suppress(OSError):
        os.chown(draft, -1, old.stat().st_gid)
        os.chown(draft, old.stat().st_uid, -1)
    with suppress(OSError):
        shutil.copystat(old, draft)
        os.utime(draft)
