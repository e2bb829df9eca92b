"""How far a study has come."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from pide.results import Result, table
from pide.study.store import MISSING, OK


@dataclass(frozen=True, repr=False)
class Progress(Result):
    """How many cases are ``ok``, ``failed`` and ``missing``, and Slurm's tasks by their state."""

    ok: int
    failed: int
    missing: int
    causes: dict[str, int]
    tasks: dict[str, int]

    @classmethod
    def of(cls, cases: Iterable[str], tasks: Iterable[str] = ()) -> "Progress":
        counts = Counter(cases)
        ok, missing = counts.pop(OK, 0), counts.pop(MISSING, 0)
        return cls(ok, counts.total(), missing, dict(counts.most_common(10)), dict(Counter(tasks)))

    def __repr__(self) -> str:
        rows = [["ok", self.ok], ["failed", self.failed], ["missing", self.missing]]
        lines = [f"{count} failed: {cause}" for cause, count in self.causes.items()]
        lines += [f"Slurm: {count} {state.lower()}" for state, count in self.tasks.items()]
        return "\n\n".join(filter(None, [table(["cases", "count"], rows), "\n".join(lines)]))
