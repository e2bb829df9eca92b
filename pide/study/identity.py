"""What makes two cases the same: a digest of everything that goes into one.

Code reaches a worker in one of two ways. What a script or a notebook defines is sent whole, so its
code and the values that it uses are digested. What a module defines is imported there, so the
module's source counts too: see `sources`.
"""

import dis
import hashlib
import inspect
import io
import json
import sys
from collections.abc import Mapping
from enum import Enum
from functools import cache, partial, reduce
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from pide.numerics.bytecode import names_in

_SCALARS, _SEQUENCES = str | int | None, list | tuple


def digest(inputs: Any) -> str:
    """The order of keys does not count, and nor does writing 1 or 1.0."""
    return Digester().digest(inputs)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def module_of(task: Any) -> str | None:
    return getattr(getattr(task, "func", task), "__module__", None)


class Digester:
    """Takes digests, and notes the ``modules`` that a worker would import for what it has seen."""

    def __init__(self) -> None:
        self.modules: set[str] = set()
        self._under_way: list[Any] = []

    def digest(self, value: Any) -> str:
        text = json.dumps(self._canonical(value), sort_keys=True, separators=(",", ":"))
        return hashlib.sha256(text.encode()).hexdigest()[:32]

    def function_digest(self, function: Any) -> str:
        """Of its code and the values that it uses, and likewise of its helpers in its module."""
        if any(function is other for other in self._under_way):  # it is in a table that it reads
            return "itself"
        self._under_way.append(function)
        try:
            return self.digest(self._parts(function, module_of(function), set()))
        finally:
            self._under_way.pop()

    def _canonical(self, value: Any) -> Any:
        if isinstance(value, float):
            return int(value) if value.is_integer() else value
        if isinstance(value, _SCALARS):
            return value
        if isinstance(value, _SEQUENCES):
            return self._with_class(value, [self._canonical(item) for item in value])
        if isinstance(value, Mapping):
            items = {str(key): self._canonical(item) for key, item in value.items()}
            return self._with_class(value, items)
        if isinstance(value, np.generic | np.ndarray):
            return self._canonical(value.tolist())
        if isinstance(value, set | frozenset):
            return sorted(map(self.digest, value))
        if isinstance(value, FunctionType | partial):
            return self.function_digest(value)
        _StablePickler(pickled := io.BytesIO(), self).dump(value)
        return hashlib.sha256(pickled.getvalue()).hexdigest()

    def _with_class(self, container: Any, items: Any) -> Any:
        """A container such as a named tuple may have methods of its own."""
        if _is_pythons_own(type(container).__module__):
            return items
        return [self._canonical([type(container), getattr(container, "__dict__", None)]), items]

    def _parts(self, thing: Any, home: str | None, seen: set[int]) -> Any:
        if isinstance(thing, partial):
            return [self._parts(thing.func, home, seen), thing.args, thing.keywords]
        if isinstance(thing, ModuleType):
            self.modules.add(thing.__name__)
            return thing.__name__
        if isinstance(thing, CodeType):
            return self.code_parts(thing)
        if imported := _is_imported(thing):
            self.modules.add(thing.__module__)
        # The decorator of a function that is sent whole has code and values of its own.
        if imported or not (isinstance(thing, FunctionType) or inspect.ismethod(thing)):
            thing = inspect.unwrap(thing)
        if not isinstance(thing, FunctionType):
            return thing
        if (imported and thing.__module__ != home) or id(thing) in seen:
            return f"{thing.__module__}.{thing.__qualname__}"
        seen.add(id(thing))
        names = list(names_in(thing.__code__))
        used = [cell.cell_contents for cell in thing.__closure__ or ()]
        used += [thing.__globals__[name] for name in names if name in thing.__globals__]
        used += [value for name, value in vars(thing).items() if not name.startswith("__")]
        packages = [value.__name__ for value in used if isinstance(value, ModuleType)]
        self.modules.update(f"{package}.{name}" for package in packages for name in names)
        parts = [self._parts(value, home, seen) for value in [thing.__code__, *used]]
        return [thing.__defaults__, thing.__kwdefaults__, *parts]

    def code_parts(self, code: CodeType) -> list[Any]:
        """All but its place in its file."""
        for step in dis.get_instructions(code):
            if step.opname == "IMPORT_NAME":
                self.modules.update([step.argval, *(f"{step.argval}.{n}" for n in code.co_names)])
        constants = [self.code_parts(c) if isinstance(c, CodeType) else c for c in code.co_consts]
        return [code.co_code.hex(), code.co_names, code.co_varnames, constants]


class _StablePickler(cloudpickle.Pickler):
    """Gives the same bytes in every run, at the price that they cannot be loaded."""

    def __init__(self, file: io.BytesIO, digester: Digester) -> None:
        super().__init__(file)
        self._digester = digester

    def persistent_id(self, value: Any) -> list[str] | None:
        # SciPy's distributions hold NumPy's global generator, whose state differs in every run.
        if value is np.random.mtrand._rand:
            return ["numpy.random"]
        if type(value) in (set, frozenset) and all(isinstance(item, str) for item in value):
            return sorted(value)
        return None

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            return str, (self._digester.digest(self._digester.code_parts(value)),)
        if isinstance(value, ModuleType):
            self._digester.modules.add(value.__name__)
        elif _is_imported(value):
            self._digester.modules.add(value.__module__)
        reduced = super().reducer_override(value)
        if reduced is NotImplemented or len(reduced) < 3:
            return reduced
        # A class or function that is sent whole. Its maker's arguments hold a random number.
        members, slots = reduced[2]
        members = {name: member for name, member in members.items() if name != "__slotnames__"}
        made_of = value.__code__ if isinstance(value, FunctionType) else value.__bases__
        if isinstance(value, type) and issubclass(value, Enum):
            members |= {name: member.value for name, member in value.__members__.items()}
        return str, (value.__qualname__, made_of), (members, slots)


def _is_imported(thing: Any) -> bool:
    """Whether a worker finds this function or class in its module."""
    module, name = getattr(thing, "__module__", None), getattr(thing, "__qualname__", None)
    if not (isinstance(module, str) and isinstance(name, str)) or module == "__main__":
        return False
    steps = name.split(".")
    return reduce(lambda x, step: getattr(x, step, None), steps, sys.modules.get(module)) is thing


@cache
def _is_pythons_own(module: str) -> bool:
    return module.partition(".")[0] in sys.stdlib_module_names
