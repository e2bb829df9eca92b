"""Sequences of symbols, held as their places in an alphabet."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from pide.errors import InputError
from pide.gibbs.encoding import UNNAMED, Encoder, code_points
from pide.numerics import Array

MAX_ALPHABET = 250
_STRETCHES = 16


@dataclass(frozen=True, eq=False, repr=False)
class Sequences:
    """What `read` and `Measure.sample` give. Slice it for a stretch, or take `str` for the text.

    Record i is ``codes[offsets[i] : offsets[i + 1]]``. A code equal to ``symbols``, the size of
    the alphabet, is a gap: no context reaches across it.
    """

    codes: Array
    offsets: Array
    names: list[str]
    symbols: int
    alphabet: str | None
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, data: Any, symbols: int, alphabet: str | None) -> "Sequences":
        """From text, from whole numbers, or from sequences, which must have this alphabet."""
        if isinstance(data, Sequences):
            require_same_alphabet((data.symbols, data.alphabet), (symbols, alphabet))
            return data
        if isinstance(data, str):
            encoder = Encoder(symbols, alphabet, len(data))
            encoder.begin("sequence")
            encoder.add(code_points(data))
            codes, offsets, notes = encoder.finish()
            return cls(codes, offsets, encoder.names, symbols, alphabet, notes)
        codes = np.asarray(data)
        if codes.ndim != 1 or codes.dtype.kind not in "iub":
            raise InputError("a sequence must be text, or one list of whole numbers")
        for place in np.flatnonzero((codes < 0) | (codes >= symbols))[:1]:
            raise InputError(f"unknown symbol {codes[place]} at position {place + 1}")
        codes = codes.astype(np.min_scalar_type(symbols))
        return cls(codes, np.array([0, len(codes)]), ["sequence"], symbols, alphabet)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, part: slice) -> "Sequences":
        """A stretch, counted through all the records."""
        start, stop, step = part.indices(len(self))
        if step != 1:
            raise InputError("a stretch of a sequence cannot skip symbols")
        offsets = self.offsets.clip(start, max(start, stop)) - start
        kept = np.flatnonzero(np.diff(offsets))
        names, offsets = [self.names[i] for i in kept], np.append(offsets[kept], offsets[-1])
        return Sequences(self.codes[start:stop], offsets, names, self.symbols, self.alphabet)

    def thinned(self, size: int) -> "Sequences":
        """At most ``size`` symbols, in stretches that are spread evenly."""
        if len(self) <= size:
            return self
        starts = np.linspace(0, len(self), _STRETCHES, endpoint=False).astype(int)
        return joined([self[start : start + size // _STRETCHES] for start in starts])

    def __str__(self) -> str:
        """The records as text, one a line."""
        if self.symbols > len(letters := self.alphabet or UNNAMED):
            return repr(self)
        gap = next((mark for mark in "NX?" if mark not in letters.upper()), "\ufffd")
        text = code_points(letters[: self.symbols] + gap)[self.codes].tobytes().decode("utf-32-le")
        return "\n".join(text[a:b] for a, b in pairwise(self.offsets))

    def __repr__(self) -> str:
        return f"Sequences: {len(self)} symbols in {len(self.names)} record(s)"


def joined(parts: list[Sequences]) -> Sequences:
    if len(parts) == 1:
        return parts[0]
    lengths = np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])
    codes, names = np.concatenate([p.codes for p in parts]), [n for p in parts for n in p.names]
    notes = [note for part in parts for note in part.notes]
    return Sequences(codes, lengths.cumsum(), names, parts[0].symbols, parts[0].alphabet, notes)


def check_alphabet(alphabet: str, symbols: int | None = None) -> None:
    if not isinstance(alphabet, str) or len(set(alphabet)) != len(alphabet):
        raise InputError("an alphabet is text with one character for each symbol, and none twice")
    if not 2 <= len(alphabet) <= MAX_ALPHABET:
        raise InputError(f"an alphabet has from 2 to {MAX_ALPHABET} symbols, not {len(alphabet)}")
    if symbols not in (None, len(alphabet)):
        raise InputError(f"the alphabet {alphabet!r} has {len(alphabet)} symbols, not {symbols}")


def require_same_alphabet(*both: tuple[int, str | None]) -> None:
    """Each is a number of symbols with their names, if any."""
    if both[0][0] != both[1][0] or len({alphabet for _, alphabet in both} - {None}) > 1:
        first, second = (repr(alphabet) if alphabet else f"{n} symbols" for n, alphabet in both)
        raise InputError(f"the alphabets differ: {first} against {second}")
