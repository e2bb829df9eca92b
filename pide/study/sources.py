"""The modules that a task's workers import, and a digest of the source of each."""

import ast
import hashlib
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, resolve_name
from pathlib import Path

from pide.errors import InputError, about


def source_digests(modules: Iterable[str], own: str | None) -> dict[str, str]:
    """Of the user's modules among these, and of those that they import in turn.

    An installed library is left out, unless it is the task's ``own`` module.
    """
    digests: dict[str, str] = {}
    waiting, seen = set(modules), {"__main__"}
    while waiting := waiting - seen:
        seen.add(name := waiting.pop())
        package = name.partition(".")[0]
        if name != own and (package == "pide" or not _is_users(_spec(package))):
            continue
        waiting.add(name.rpartition(".")[0] or name)
        if (spec := _spec(name)) and spec.has_location and spec.origin:
            digests[name], tree = _read(Path(spec.origin))
            waiting.update(_imports(tree, spec.parent))
    return digests


def require_unchanged(digests: dict[str, str]) -> None:
    """Or a worker would store the new code's results as the old code's."""
    for name, digest in digests.items():
        spec = _spec(name)
        if spec and spec.origin and _read(Path(spec.origin))[0] != digest:
            raise InputError(f"{spec.origin} has changed since the study began; start it again")


def _spec(name: str) -> ModuleSpec | None:
    with suppress(ImportError, ValueError, AttributeError):
        return find_spec(name)
    return None


def _is_users(spec: ModuleSpec | None) -> bool:
    if spec is None or spec.name in sys.stdlib_module_names:
        return False
    libraries = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    places = [spec.origin] if spec.origin else spec.submodule_search_locations or []
    return not any(Path(place).is_relative_to(folder) for place in places for folder in libraries)


def _read(path: Path) -> tuple[str, ast.AST]:
    """A digest in which comments and layout do not count, and the syntax tree."""
    tree = ast.parse("")
    with about(path):
        content = path.read_bytes() if path.is_file() else b""
    with suppress(SyntaxError):  # as for a compiled module, whose bytes count
        content = ast.dump(tree := ast.parse(content)).encode()
    return hashlib.sha256(content).hexdigest()[:32], tree


def _imports(tree: ast.AST, package: str | None) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                base = resolve_name("." * node.level + (node.module or ""), package)
                yield from [base, *(f"{base}.{alias.name}" for alias in node.names)]
