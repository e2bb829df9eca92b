"""A study: a task, a model, and the cases to run it on."""

import inspect
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from pide.errors import InputError, about, require_count, require_known
from pide.files.document import read_document, without_version
from pide.files.model_writer import to_document
from pide.sequential.model import Model
from pide.study import identity, sources
from pide.study.paths import with_value
from pide.study.sweep import Sweep, Values
from pide.study.tasks import TASKS, Row, columns

MAX_BYTES = 50_000_000
_FILE_NAMES = {"cases": "case"}
SITE_KEYS = (
    "partition",
    "account",
    "time",
    "tasks",
    "throttle",
    "cpus",
    "ranks",
    "launcher",
    "setup",
    "options",
)
_PLOT_KEYS = ("x", "y", "by", "z", "change")


class _Code(NamedTuple):
    digest: str  # of the function
    modules: dict[str, str]  # the digests of the modules that it needs


@dataclass(frozen=True)
class Study:
    """Run ``task`` on ``model`` for each listed case and each combination in ``sweep``.

    The task is "design", "evaluate", "simulate", "rates" or a function. A function takes a case's
    keys as arguments, and its ``seed`` too if it has such an argument. The model is a file, a
    `Model`, or the keys of a file. The other arguments are those of a study file.
    """

    model: str | Path | Model | Mapping[str, Any] | None = None
    task: str | Callable[..., Any] = "design"
    _: KW_ONLY
    sweep: Mapping[str, Any] = field(default_factory=dict)
    cases: Sequence[Mapping[str, Any]] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    slurm: Mapping[str, Any] = field(default_factory=dict)
    plot: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._check_form()
        if callable(self.task):
            self._check_arguments()
        else:
            with about("options"):
                require_known(self.options, TASKS[self.task].options)
            self._check_cases()

    @cached_property
    def all_cases(self) -> Sweep:
        return Sweep(self.sweep, self.cases, self.seed)

    def inputs(self, values: Values) -> dict[str, Any]:
        """All that the result of the case with these values depends on."""
        if callable(self.task):
            given: dict[str, Any] = {
                "task": self._code.digest,
                "arguments": dict(self.options) | values,
            }
            if self._code.modules:
                given["modules"] = self._code.modules
            return given | ({"seed": self.seed} if self._passes_seed(values) else {})
        task, document, options = TASKS[self.task], self._document, dict(self.options)
        for key, value in values.items():
            if key in task.options:
                options[key] = value
            elif key != "replicate":
                document = with_value(document, key, value)
        given = {"task": self.task, "model": document, "options": options}
        if task.seeded:
            given |= {"seed": self.seed, "replicate": values.get("replicate", 0)}
        return given | ({"files": files} if (files := self._fitted_files(document)) else {})

    def key(self, index: int) -> str:
        return identity.digest(self.inputs(self.all_cases[index]))

    def prepare(self, inputs: dict[str, Any]) -> Callable[[], Row]:
        """Check a case, and return its work. Its seed comes from its inputs alone."""
        seed = {}
        if "seed" in inputs:  # an edit elsewhere in a module leaves the random numbers alone
            own = {key: value for key, value in inputs.items() if key != "modules"}
            seed["seed"] = int(identity.digest(own)[:8], 16)
        if callable(function := self.task):
            return lambda: columns(function(**inputs["arguments"], **seed))
        task = TASKS[function]
        work = task.prepare(inputs["model"], self._folder, **inputs["options"], **seed)
        return lambda: columns(work(), task.keys)

    def read_code_anew(self) -> None:
        """The function, or its module, may have changed since this study last ran."""
        self.__dict__.pop("_code", None)

    def require_code_unchanged(self) -> None:
        if callable(self.task):
            sources.require_unchanged(self._code.modules)

    def _check_form(self) -> None:
        if not callable(self.task) and (not isinstance(self.task, str) or self.task not in TASKS):
            raise InputError(f"task must be one of {', '.join(TASKS)}, not {self.task!r}")
        if callable(self.task) != (self.model is None):
            raise InputError("a function takes no model" if self.model else "'model' is missing")
        if not isinstance(self.model, str | Path | Model | Mapping | None):
            raise InputError(f"model must be the name of a file, not {self.model!r:.60}")
        if not isinstance(self.cases, Sequence) or not all(
            isinstance(c, Mapping) for c in self.cases
        ):
            raise InputError("each case must be a table, as in [[case]]")
        for name in ("sweep", "options", "slurm", "plot"):
            if not isinstance(getattr(self, name), Mapping):
                raise InputError(f"{name} must be a table")
        require_count("seed", self.seed, 0)
        for name, valid in (("slurm", SITE_KEYS), ("plot", _PLOT_KEYS)):
            with about(name):
                require_known(getattr(self, name), valid)
        if "status" in self.all_cases.keys:
            raise InputError("'status' is a column of the results, and cannot be a key")

    def _check_arguments(self) -> None:
        assert callable(self.task)
        for [first, *_] in self.all_cases.one_of_each_kind():
            values = self.all_cases[first]
            try:
                inspect.signature(self.task).bind(
                    **self.options | values, **{"seed": 0} if self._passes_seed(values) else {}
                )
            except TypeError as error:
                raise InputError(f"the function does not fit the cases: {error}") from None

    def _check_cases(self) -> None:
        """A case that is wrong becomes a row. If all of a kind are, the study is wrong."""
        for numbers in self.all_cases.one_of_each_kind():
            failure = None
            for number in numbers:
                inputs = self.inputs(self.all_cases[number])
                try:
                    self.prepare(inputs)
                    break
                except InputError as error:
                    failure = failure or error
            else:
                raise failure or InputError("there are no cases")

    def _passes_seed(self, values: Values) -> bool:
        return self._takes_seed and "seed" not in values and "seed" not in self.options

    @cached_property
    def _takes_seed(self) -> bool:
        return callable(self.task) and "seed" in inspect.signature(self.task).parameters

    @cached_property
    def _code(self) -> _Code:
        digester = identity.Digester()
        try:
            digest = digester.function_digest(self.task)
            digester.digest([self.options, self.sweep, self.cases])  # which may hold code too
        except (TypeError, ValueError) as error:
            raise InputError(f"the function cannot be sent to a worker: {error}") from None
        return _Code(
            digest, sources.source_digests(digester.modules, identity.module_of(self.task))
        )

    @cached_property
    def _document(self) -> dict[str, Any]:
        if isinstance(self.model, str | Path):
            with about(self.model):
                return without_version(read_document(self.model))
        return without_version(
            to_document(self.model) if isinstance(self.model, Model) else dict(self.model or {})
        )

    @cached_property
    def _folder(self) -> Path:
        return (
            Path(self.model).resolve().parent if isinstance(self.model, str | Path) else Path.cwd()
        )

    def _fitted_files(self, document: dict[str, Any]) -> list[str]:
        """A pair that is fitted to files changes with them."""
        digests = self.__dict__.setdefault("_file_digests", {})
        tables = [table for side in ("h0", "h1") if isinstance(table := document.get(side), dict)]
        listed = [table["fit"] for table in tables if "fit" in table]
        names = [str(name) for fit in listed for name in (fit if isinstance(fit, list) else [fit])]
        for name in set(names) - digests.keys():
            with about(name):
                digests[name] = identity.file_digest(self._folder / name)
        return [digests[name] for name in names]


def load(path: str | Path) -> Study:
    """Read and check a study file. Its model is found relative to it."""
    known = {_FILE_NAMES.get(f.name, f.name): f.name for f in fields(Study)}
    with about(path):
        document = without_version(read_document(path, MAX_BYTES))
        require_known(document, known)
        try:
            json.dumps(document, allow_nan=False)
        except (TypeError, ValueError):
            raise InputError("a study holds only text and finite numbers") from None
        if isinstance(model := document.get("model"), str):
            document["model"] = Path(path).parent / model
        if isinstance(task := document.get("task"), str):
            document["task"] = task.lower()
        return Study(**{known[key]: value for key, value in document.items()})
