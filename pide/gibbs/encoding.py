"""From characters to their places in an alphabet."""

import string

import numpy as np

from pide.errors import InputError
from pide.numerics import Array
from pide.numerics.kernels import compiled

DNA = "ACGT"
AMBIGUOUS = "NRYSWKMBDHVX-.*?~"  # IUPAC's codes, and marks for a gap
AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
UNNAMED = string.digits
MAX_SYMBOLS = 4 * 10**9

_OTHER_RESIDUES = "XBZJUO-.*?~"
_STRAY, _SKIP, _UNKNOWN = 253, 254, 255
_MAX_STRAYS, _MAX_STRAYS_IN_DNA = 0.25, 0.1  # as shares of a file


class Encoder:
    """Takes records in pieces of text, of which there are about ``room`` characters.

    A character that the alphabet lacks becomes a gap, unless there are so many, or they stand so
    close, that the text must be of another kind.
    """

    def __init__(self, symbols: int, alphabet: str | None, room: int) -> None:
        if alphabet is None and symbols > len(UNNAMED):
            raise InputError(f"to read {symbols} symbols from text, name them in an alphabet")
        self.symbols, self.spellings = symbols, spellings(symbols, alphabet)
        self.table = _table(self.spellings)
        self.codes, self.size = np.empty(room + 1, np.uint8), 0
        self.names, self.offsets = list[str](), list[int]()
        self.is_biological = is_dna(self.spellings[-1]) or is_protein(self.spellings[-1])
        self.first_stray = ""

    def begin(self, title: str) -> None:
        """A record, which is named by the first word of its title."""
        words = title.split(maxsplit=1)
        self.names.append(words[0] if words else f"record{len(self.names) + 1}")
        self.offsets.append(self.size)

    def add(self, characters: Array) -> None:
        if self.size > MAX_SYMBOLS:
            raise InputError(f"it is past the limit of {MAX_SYMBOLS:.0e} symbols")
        if self.size + len(characters) >= len(self.codes):
            self.codes.resize(2 * (self.size + len(characters)), refcheck=False)
        while True:
            written, bad = _encode(characters, self.table, self.codes[self.size :])
            self.size += written
            if not self.names and (written or bad >= 0):
                raise InputError("there are symbols before the first record's name")
            if bad < 0:
                return
            characters = characters[bad:]
            self._admit(characters)

    def finish(self) -> tuple[Array, Array, list[str]]:
        """The codes, where the records begin and end, and notes."""
        if not self.size:
            raise InputError("there are no symbols")
        codes = self.codes[: self.size]
        notes = [self._strays_as_gaps(codes)] if self.first_stray else []
        return codes, np.array([*self.offsets, self.size]), notes

    def _admit(self, characters: Array) -> None:
        """From now on the first of these is a stray."""
        self.table[min(int(characters[0]), len(self.table) - 1)] = _STRAY
        encoding = "utf-8" if characters.itemsize == 1 else "utf-32-le"
        character = characters[:4].tobytes().decode(encoding, "replace")[0]
        position = self.size - self.offsets[-1] + 1
        where = f"{character!r} at position {position} of {self.names[-1]!r:.60}"
        self.first_stray = self.first_stray or where

    def _strays_as_gaps(self, codes: Array) -> str:
        strays, letters = codes == _STRAY, self.spellings[-1]
        count = np.count_nonzero(strays)
        found = f"unknown symbol {self.first_stray}" + f", and {count - 1} more" * int(count > 1)
        most = _MAX_STRAYS_IN_DNA * len(codes) if is_dna(letters) else _MAX_STRAYS * len(codes) + 1
        # Outside prose, two in a row are a word or a number, whose other characters may be misread.
        is_prose = " " in letters or len(letters) >= len(string.ascii_lowercase)
        if count > most or (not is_prose and (strays[1:] & strays[:-1]).any()):
            raise InputError(f"{found}; the alphabet is {' or '.join(self.spellings)!r}")
        codes[strays] = self.symbols
        return f"{found}: read as {'gaps' if count > 1 else 'a gap'}"


def spellings(symbols: int, alphabet: str | None) -> list[str]:
    """Symbols that have no names are digits, or also bases if there are four."""
    return [alphabet] if alphabet else [UNNAMED[:symbols], *[DNA] * (symbols == 4)]


def is_dna(alphabet: str) -> bool:
    return sorted(alphabet.upper().replace("U", "T")) == list(DNA)


def is_protein(alphabet: str) -> bool:
    letters = set(alphabet.upper())
    whole = letters >= set(string.ascii_uppercase)
    return not whole and set(AMINO_ACIDS) <= letters <= set(AMINO_ACIDS + _OTHER_RESIDUES)


def code_points(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32)


def _table(spellings: list[str]) -> Array:
    """Each character's code. The last entry stands for every character beyond."""
    codes = dict.fromkeys(string.whitespace + ",;", _SKIP)
    for letters in spellings:
        own, gap = {letter: code for code, letter in enumerate(letters)}, len(letters)
        if is_dna(letters):
            thymine = letters.upper().replace("U", "T").index("T")
            own = dict.fromkeys(AMBIGUOUS, gap) | {"T": thymine, "U": thymine} | own
        elif is_protein(letters):
            own = dict.fromkeys(set(_OTHER_RESIDUES) - set(letters.upper()), gap) | own
        if len(set(letters.lower())) == len(letters):
            own = {c.swapcase(): code for c, code in own.items() if len(c.swapcase()) == 1} | own
        codes |= own
    table = np.full(max(255, *map(ord, codes)) + 2, _UNKNOWN, np.uint8)
    table[[ord(character) for character in codes]] = list(codes.values())
    return table


@compiled
def _encode(characters: Array, table: Array, out: Array) -> tuple[int, int]:
    """How many codes were written, and the place of the first unknown character or −1."""
    written, last = np.uint64(0), np.uint32(len(table) - 1)
    for i in range(len(characters)):
        code = table[characters[i] if characters.itemsize == 1 else min(characters[i], last)]
        if code < _SKIP:
            out[written] = code
            written += np.uint64(1)
        elif code == _UNKNOWN:
            return int(written), i
    return int(written), -1
