"""Decide between two measures along sequences: by record, in windows, or sequentially."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pide.detection.checks import require_chance, require_length
from pide.detection.distances import checked_accuracy
from pide.detection.evidence import HeldOutErrors, widened
from pide.detection.rules import Test, fields_of_test
from pide.detection.sample_size import plain_threshold
from pide.detection.wald import checked_bounds, wald_bounds
from pide.errors import InputError, SolveError, about, require_finite
from pide.gibbs.held_out import SAME_SOURCE, window_starts
from pide.gibbs.pair import Pair
from pide.gibbs.scoring import decisions
from pide.gibbs.sequences import Sequences
from pide.numerics import Array
from pide.results import Result, table
from pide.solver import TIE
from pide.spreadsheet import inert
from pide.terminal import visible

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMNS = ("record", "start", "end", "llr", "decision")
MAX_ROWS = 200_000_000
ERROR = 0.05  # each target of the sequential test, unless it is given
_SHOWN = 40  # rows in a readable table


@dataclass(frozen=True, repr=False)
class Classification(Result):
    """One row for each stretch, from ``start`` (counted from 0) up to but not including ``end``.

    The columns are arrays; ``record`` indexes ``data.names``. ``decision`` is −1 where there is
    none, which ``rows`` gives as None: a sequential test that ran out of symbols, or a stretch that
    is all gaps or that neither hypothesis allows. H1 is decided above ``bounds[1]``, and H0 at or
    below ``bounds[0]``; for a fixed length the two are equal.
    """

    record: Array
    start: Array
    end: Array
    llr: Array
    decision: Array
    bounds: list[float]
    window: int | None
    sequential: bool
    data: Sequences = field(repr=False)
    pair: Pair = field(repr=False)

    @property
    def rows(self) -> list[dict[str, Any]]:
        """Each row as a dictionary."""
        return [dict(zip(COLUMNS, row, strict=True)) for row in self._rows()]

    @cached_property
    def predicted(self) -> Test | None:
        """The errors on one window, when they can be found and, for a fitted pair, checked."""
        if not self.window:
            return None
        try:
            law = self.pair.stated_law(self.window)
            return Test(
                **fields_of_test("Threshold", self.pair, law, self.window, self.bounds[1], 0.0)
            )
        except (InputError, SolveError):
            return None

    @cached_property
    def held_out(self) -> HeldOutErrors | None:
        """For a fitted pair, the errors on windows of its data that the fit did not see."""
        if self.pair.held_out and self.sequential:
            return self.pair.held_out.sequential_counts(self.bounds)
        if self.pair.held_out and self.window:
            return self.pair.held_out.errors(self.window, self.bounds[1])
        return None

    @cached_property
    def notes(self) -> list[str]:
        """What to know about the pair and about these data."""
        notes = self.pair.notes + [f"{note}." for note in self.data.notes]
        if self.pair.held_out and not self.pair.held_out.rates.distinguishable:
            notes.append(SAME_SOURCE)
        if self.window and (short := int((np.diff(self.data.offsets) < self.window).sum())):
            notes.append(f"{short} record(s) are shorter than the window, and have no row.")
        return notes

    def as_dict(self) -> dict[str, Any]:
        return {
            "rows": [row | {"llr": _for_json(row["llr"])} for row in self.rows],
            "bounds": list(map(_for_json, self.bounds)),
            "window": self.window,
            "predicted": self.predicted and self.predicted.as_dict(),
            "held_out": self.held_out and self.held_out.as_dict(),
            "notes": self.notes,
        }

    def tsv(self) -> Iterator[str]:
        """Lines of tab-separated values, with a header."""
        yield "\t".join(COLUMNS) + "\n"
        for name, start, end, llr, decision in self._rows():
            name = inert(visible(name), also='"')  # cells are not quoted here
            yield f"{name}\t{start}\t{end}\t{_cell(llr, '.10g')}\t{_cell(decision, 'd')}\n"

    def bed(self) -> Iterator[str]:
        """Lines of BED: the name is the decision, and the score 1000 times the posterior of H1."""
        for name, start, end, llr, decision in self._rows():
            label = "undecided" if decision is None else f"h{decision}"
            score = round(500 + 500 * math.tanh((llr or 0) / 2))
            yield f"{name}\t{start}\t{end}\t{label}\t{score}\n"

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw the ratio along the sequences, and save the figure if given a ``path``."""
        from pide.plots.along import plot_classification

        return plot_classification(self, path)

    def __repr__(self) -> str:
        rows = [["none" if c is None else c for c in row] for row in self._rows(_SHOWN)]
        listing = table(COLUMNS, rows)
        if len(self.llr) > _SHOWN:
            listing += f"\n… and {len(self.llr) - _SHOWN} more; TSV, BED and JSON have every row"
        undecided, zeros, ones = np.bincount(self.decision + 1, minlength=3)
        parts = [listing, f"Decisions: {zeros} for h0, {ones} for h1, {undecided} undecided"]
        if self.sequential and self.held_out:
            parts[-1] += "\nBounds: {:.6g} and {:.6g}".format(*self.bounds)
        errors: list[list[object]] = [self.held_out.row()] if self.held_out else []
        if test := self.predicted:
            method = "checked" if self.held_out else f"{test.method}, to {test.accuracy:.0e}"
            errors.insert(0, [f"predicted ({method})", test.type1, test.type2])
        elif self.window:
            errors.insert(0, ["predicted", "not found", "not found"])
        if errors:
            title = "errors of a window" if self.window else "errors of a test"
            parts.append(table([title, "type I", "type II"], errors))
        return "\n\n".join(filter(None, [*parts, "\n".join(self.notes)]))

    def _rows(
        self, most: int = MAX_ROWS
    ) -> Iterator[tuple[str, int, int, float | None, int | None]]:
        for first in range(0, min(most, len(self.llr)), 2**16):
            columns = (
                getattr(self, name)[first : min(first + 2**16, most)].tolist() for name in COLUMNS
            )
            for record, start, end, llr, decision in zip(*columns, strict=True):
                known = None if math.isnan(llr) else llr
                yield self.data.names[record], start, end, known, None if decision < 0 else decision


def classified(
    pair: Pair,
    data: Any,
    *,
    window: int | None = None,
    step: int | None = None,
    sequential: bool = False,
    threshold: float | None = None,
    alpha: float | None = None,
    beta: float | None = None,
    bounds: Sequence[float] | None = None,
) -> Classification:
    """Classify symbols that are in memory. `pide.gibbs.classify` also reads files."""
    data = Sequences.of(data, pair.symbols, pair.alphabet)
    if sequential:
        if window is not None or step is not None or threshold is not None:
            raise InputError("a sequential test takes no window, step or threshold")
        limits = _bounds(pair, bounds, alpha, beta)
        ends, llr, decision = pair.scorer.sequentially(data, limits)
        starts = np.append(0, ends[:-1])
    else:
        if bounds is not None or beta is not None:
            raise InputError("bounds and beta belong to the sequential test")
        starts, ends = _stretches(data, window, step)
        limits = [_threshold(pair, window, threshold, alpha)] * 2
        level = limits[0] + (TIE * abs(limits[0]) if math.isfinite(limits[0]) else 0)
        llr = pair.scorer.windows(data.codes, starts, ends)
        decision = decisions(llr, level, level)
    record = np.searchsorted(data.offsets, starts, "right") - 1
    if not sequential and window is None:
        record = np.arange(len(starts))  # an empty record keeps its row
    origins = data.offsets[record]
    return Classification(
        record,
        starts - origins,
        ends - origins,
        llr,
        decision,
        limits,
        window,
        sequential,
        data,
        pair,
    )


def _bounds(
    pair: Pair, bounds: Sequence[float] | None, alpha: float | None, beta: float | None
) -> list[float]:
    if bounds is not None:
        if alpha is not None or beta is not None:
            raise InputError("give either bounds, or alpha and beta")
        lower, upper = checked_bounds(bounds, math.inf).tolist()
        if not lower < 0 < upper:
            raise InputError("the bounds must enclose 0")
        return [lower, upper]
    targets = [ERROR if target is None else target for target in (alpha, beta)]
    bounds = wald_bounds(*targets)
    if not pair.held_out:
        return list(bounds)
    pair.held_out.require_distinguishable()
    with about("no bounds are shown to meet these errors"):
        return widened(bounds, targets, pair.held_out.sequential_errors)


def _stretches(data: Sequences, window: int | None, step: int | None) -> tuple[Array, Array]:
    if window is None:
        if step is not None:
            raise InputError("a step needs a window")
        return data.offsets[:-1], data.offsets[1:]
    require_length(window=window, step=(step := window if step is None else step))
    if window > (longest := int(np.diff(data.offsets).max(initial=0))):
        raise InputError(f"the window of {window} is longer than the longest record, {longest}")
    if len(data) / step > MAX_ROWS:
        raise InputError(f"that is more than {MAX_ROWS:,} windows; use a longer step")
    starts = window_starts(data, window, step)
    return starts, starts + window


def _threshold(
    pair: Pair, window: int | None, threshold: float | None, alpha: float | None
) -> float:
    if alpha is None:
        require_finite(threshold=threshold or 0.0)
        return float(threshold or 0.0)
    if window is None or threshold is not None:
        raise InputError("at a fixed length, alpha needs a window and no threshold")
    require_chance(alpha=alpha)
    law = pair.stated_law(window, hypotheses=[0])
    found = plain_threshold(law, alpha)
    checked_accuracy(pair, law, found)
    return found


def _for_json(value: float | None) -> float | str | None:
    return str(value) if value and math.isinf(value) else value


def _cell(value: float | None, form: str) -> str:
    return "NA" if value is None else format(value, form)
