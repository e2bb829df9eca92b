"""Sequences of symbols, held as their places in an alphabet."""

import string
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from pide.errors import InputError
from pide.numerics import Array
from pide.numerics.kernels import compiled

DNA = "ACGT"
AMBIGUOUS = "NRYSWKMBDHVX-."  # IUPAC's codes and gaps
UNNAMED = string.digits
MAX_ALPHABET = 250
MAX_SYMBOLS = 4 * 10**9
SKIP, UNKNOWN = 254, 255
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
            return encoder.finish()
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
        text = code_points(letters[: self.symbols] + "N")[self.codes].tobytes().decode("utf-32-le")
        return "\n".join(text[a:b] for a, b in pairwise(self.offsets))

    def __repr__(self) -> str:
        return f"Sequences: {len(self)} symbols in {len(self.names)} record(s)"


class Encoder:
    """Builds `Sequences` from pieces of text, of which there are at most ``room`` characters."""

    def __init__(self, symbols: int, alphabet: str | None, room: int) -> None:
        if alphabet is None and symbols > len(UNNAMED):
            raise InputError(f"to read {symbols} symbols from text, name them in an alphabet")
        self.symbols, self.alphabet, self.table = symbols, alphabet, _table(symbols, alphabet)
        self.codes, self.size = np.empty(room + 1, np.uint8), 0
        self.names, self.offsets = list[str](), list[int]()

    def begin(self, name: str) -> None:
        self.names.append(name)
        self.offsets.append(self.size)

    def add(self, characters: Array) -> None:
        if self.size > MAX_SYMBOLS:
            raise InputError(f"it is past the limit of {MAX_SYMBOLS:.0e} symbols")
        if self.size + len(characters) >= len(self.codes):
            self.codes.resize(2 * (self.size + len(characters)), refcheck=False)
        written, bad = _encode(characters, self.table, self.codes[self.size :])
        self.size += written
        if bad >= 0:
            letters = self.alphabet or UNNAMED[: self.symbols] + " or ACGT" * (self.symbols == 4)
            raise InputError(
                f"unknown symbol {chr(characters[bad])!r} at position "
                f"{self.size - self.offsets[-1] + 1} of {self.names[-1]!r:.60}; "
                f"the alphabet is {letters!r}"
            )

    def finish(self) -> Sequences:
        if not self.size:
            raise InputError("there are no symbols")
        offsets = np.array([*self.offsets, self.size])
        return Sequences(self.codes[: self.size], offsets, self.names, self.symbols, self.alphabet)


def joined(parts: list[Sequences]) -> Sequences:
    if len(parts) == 1:
        return parts[0]
    lengths = np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])
    codes, names = np.concatenate([p.codes for p in parts]), [n for p in parts for n in p.names]
    return Sequences(codes, lengths.cumsum(), names, parts[0].symbols, parts[0].alphabet)


def code_points(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32)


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


def _table(symbols: int, alphabet: str | None) -> Array:
    """Each character's code. The last entry stands for every character beyond."""
    spellings = [alphabet] if alphabet else [UNNAMED[:symbols], *[DNA] * (symbols == 4)]
    codes = dict.fromkeys(string.whitespace + ",;", SKIP)
    for letters in spellings:
        own = {letter: code for code, letter in enumerate(letters)}
        if (bases := letters.upper().replace("U", "T")) and sorted(bases) == list(DNA):
            thymine = bases.index("T")
            own = dict.fromkeys(AMBIGUOUS, symbols) | {"T": thymine, "U": thymine} | own
        if len(set(letters.lower())) == len(letters):
            own = {c.swapcase(): code for c, code in own.items() if len(c.swapcase()) == 1} | own
        codes |= own
    table = np.full(max(255, *map(ord, codes)) + 2, UNKNOWN, np.uint8)
    table[[ord(character) for character in codes]] = list(codes.values())
    return table


@compiled
def _encode(characters: Array, table: Array, out: Array) -> tuple[int, int]:
    """How many codes were written, and the place of the first unknown character or −1."""
    written, last = np.uint64(0), np.uint32(len(table) - 1)
    for i in range(len(characters)):
        code = table[characters[i] if characters.itemsize == 1 else min(characters[i], last)]
        if code < SKIP:
            out[written] = code
            written += np.uint64(1)
        elif code == UNKNOWN:
            return int(written), i
    return int(written), -1
