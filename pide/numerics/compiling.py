"""Numba's compiler, with a cache that never serves old code.

Numba renews a cached loop only when the loop's own file changes, although the machine code also
holds the loops that it calls, the constants that it reads and the layout of its arguments. Here a
digest of all those names the cache's file. It is taken on the loop's first call.
"""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from enum import EnumType
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import njit, typeof, types
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.sigutils import normalize_signature
from numba.extending import is_jitted, overload

from pide.numerics.bytecode import names_in


def compiler(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """A decorator like ``numba.njit(cache=True, **options)``."""

    def decorate(function: Callable[..., Any]) -> Any:
        loop = njit(**options)(function)
        if is_jitted(loop):
            with suppress(RuntimeError):  # no folder can be written, so each run compiles
                loop._cache = _Cache(loop)
        return loop

    return decorate


def method(name: str) -> Callable[..., Any]:
    """A function that calls this method of a `NamedTuple`, in Python or in a compiled loop."""

    def call(owner: Any, *arguments: Any) -> Any:
        return getattr(owner, name)(*arguments)

    options = {"error_model": "numpy", "_nrt": False, "forceinline": True}
    overload(call, jit_options=options, strict=False)(
        lambda owner, *_: getattr(owner.instance_class, name)
    )
    return call


def entry(loop: Any, *arguments: Any) -> Callable[..., Any]:
    """The loop for arguments of exactly these types, which it then takes on trust.

    Finding the type of a `NamedTuple` takes Numba longer than a short loop runs.
    """
    return loop.compile(tuple(map(typeof, arguments))) if is_jitted(loop) else loop


class _Cache(FunctionCache):
    def __init__(self, loop: Any) -> None:
        super().__init__(loop.py_func)
        self._loop = loop

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        self._choose_file(sig, target_context.codegen())
        return super().load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        self._choose_file(sig, data.codegen)
        with suppress(OSError):  # a full disk costs the next run time, and this one nothing
            super().save_overload(sig, data)

    def _choose_file(self, signature: Any, codegen: Any) -> None:
        arguments, _ = normalize_signature(signature)
        package = self._loop.__module__.partition(".")[0]
        parts = _Ingredients(package).of((self._loop, *arguments)), codegen.magic_tuple()
        digest = hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
        self._cache_file = IndexDataCacheFile(
            self.cache_path,
            f"{self._impl.filename_base}-{digest}",
            self._impl.locator.get_source_stamp(),
        )


class _Ingredients:
    """What Numba builds into a loop of this package, as values whose repr is the same each run."""

    def __init__(self, package: str) -> None:
        self._package = package
        self._seen: set[int] = set()

    def of(self, thing: Any) -> Any:
        if isinstance(thing, types.BaseTuple):
            members = vars(getattr(thing, "instance_class", tuple)).values()
            methods = [self.of(own) for own in members if isinstance(own, FunctionType)]
            return getattr(thing, "fields", ()), methods, [self.of(item) for item in thing.types]
        if isinstance(thing, types.Type):
            return str(thing)
        if isinstance(thing, np.ndarray):
            return str(thing.dtype), thing.shape, hashlib.sha256(thing.tobytes()).hexdigest()
        if isinstance(thing, tuple):
            return getattr(thing, "_fields", ()), [self.of(item) for item in thing]
        if isinstance(thing, set | frozenset):
            return sorted(map(repr, thing))
        if isinstance(thing, dict):
            return self.of(tuple(sorted(thing.items())))
        if isinstance(thing, CodeType):
            return thing.co_code, thing.co_names, thing.co_varnames, self.of(thing.co_consts)
        if isinstance(thing, ModuleType):
            return thing.__name__
        if isinstance(thing, EnumType):
            return repr(thing.__members__)
        if isinstance(thing, type) and hasattr(thing, "_fields"):
            return thing._fields, self.of(getattr(thing, "_field_defaults", {}))
        if isinstance(function := inspect.unwrap(thing), FunctionType):
            return self.of(getattr(thing, "targetoptions", {})), self._of_function(function)
        return repr(thing)

    def _of_function(self, function: FunctionType) -> Any:
        if id(function) in self._seen or not self._is_own(function.__module__ or ""):
            return function.__module__, function.__qualname__
        self._seen.add(id(function))
        enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
        named = self._named(list(names_in(function.__code__)), function.__globals__)
        return self.of((function.__code__, function.__defaults__, *enclosed, *named))

    def _named(self, names: list[str], namespace: dict[str, Any]) -> list[Any]:
        """The values of these names, also where they stand after a module's name and a dot."""
        found, spaces = [], [namespace]
        for space in spaces:
            for value in [space[name] for name in names if name in space]:
                found.append(value)
                is_own_module = isinstance(value, ModuleType) and self._is_own(value.__name__)
                if is_own_module and all(vars(value) is not other for other in spaces):
                    spaces.append(vars(value))
        return found

    def _is_own(self, module: str) -> bool:
        return module.partition(".")[0] == self._package
