"""Sequences from FASTA, FASTQ, GenBank, EMBL or plain text, any of which may be gzipped."""

import codecs
import gzip
import io
import os
import re
import string
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pide.errors import InputError, about, require_known
from pide.files import sequence_formats as formats
from pide.gibbs.classification import Classification, classified
from pide.gibbs.encoding import AMBIGUOUS, DNA, MAX_SYMBOLS, Encoder, code_points, spellings
from pide.gibbs.fitting import fitted
from pide.gibbs.measure import Measure
from pide.gibbs.pair import as_pair
from pide.gibbs.sequences import Sequences, check_alphabet, joined

type File = str | os.PathLike[str]


def read(
    *files: File, alphabet: str | None = None, encoding: str = "utf-8", format: str | None = None
) -> Sequences:
    """The records of these files. The ``alphabet`` is by default ACGT, or what plain text holds.

    ``format`` is fasta, fastq, genbank, embl or text. By default each file's start tells it.
    """
    if not files:
        raise InputError("no file is named")
    if alphabet is None:
        alphabet = alphabet_of(files, encoding, format)
    check_alphabet(alphabet)
    return joined([_read(file, len(alphabet), alphabet, encoding, format) for file in files])


def fit(
    data: File | Sequence[File] | Sequences,
    order: int | None = None,
    smoothing: float = 0.5,
    alphabet: str | None = None,
    encoding: str = "utf-8",
    format: str | None = None,
) -> Measure:
    """A chain fitted to `Sequences`, or to files as `read` takes them.

    ``smoothing`` is added to the count of every word of ``order`` + 1 symbols. The order is by
    default the one that best predicts held-out fifths of the data, until a `Pair` sets it anew.
    """
    if not isinstance(data, Sequences):
        files = [data] if isinstance(data, str | os.PathLike) else data
        data = read(*files, alphabet=alphabet, encoding=encoding, format=format)
    return fitted(data, order, smoothing)


def classify(
    pair: Any,
    data: File | Sequences | Sequence[int],
    *,
    encoding: str = "utf-8",
    format: str | None = None,
    **options: Any,
) -> Classification:
    """Decide between a pair along a file, `Sequences`, or a list of symbols as whole numbers.

    By default each record gets one decision. The ``options`` may ask for one in each ``window``,
    which are ``step`` apart, by default their own length. H1 is decided above ``threshold`` (0),
    or the one that gives windows a type I error of at most ``alpha``. With ``sequential=True``
    the test has ``bounds``, or Wald's for ``alpha`` and ``beta`` (0.05 each), and starts again
    after each decision. For a fitted pair, thresholds and bounds also answer to held-out data.
    """
    pair = as_pair(pair)
    if isinstance(data, str | os.PathLike):
        data = _read(data, pair.symbols, pair.alphabet, encoding, format)
    return classified(pair, data, **options)


def alphabet_of(files: Sequence[File], encoding: str = "utf-8", format: str | None = None) -> str:
    """The characters that occur in plain text, in order. For DNA and other formats it is ACGT."""
    found: set[str] = set()
    for file in files:
        with _opened(file, encoding, format, None) as source:
            if source.format != "text":
                found |= set(DNA)
                continue
            seen, spaced = set[str](), True
            for text in formats.text_chunks(source.stream, encoding):
                seen |= set(map(chr, np.flatnonzero(np.bincount(code_points(text)))))
                spaced = spaced and not re.search(r"[^\s,;]{2}", text)
            marks = seen - set(string.whitespace + ",;")
            upper = {mark.upper() for mark in marks}
            if upper <= set(DNA + "U" + AMBIGUOUS) and len(upper & set(DNA + "U")) > 2:
                found |= set(DNA)
            elif spaced or all(map(str.isdigit, marks)):  # spaces and commas only set symbols apart
                found |= marks
            else:
                found |= seen - set("\r\n")
    if len(found) < 2:
        raise InputError(f"{files[0]}: there are fewer than two different symbols")
    return "".join(sorted(found))


@dataclass(frozen=True)
class _Source:
    """A file's bytes past any byte order mark, and their start as text."""

    stream: Any
    head: str
    format: str


@contextmanager
def _opened(
    file: File, encoding: str, format: str | None, alphabet: str | None
) -> Iterator[_Source]:
    if not isinstance(file, str | os.PathLike):
        raise InputError(f"a file's name must be text, not {file!r:.60}")
    if format is not None:
        require_known([str(format)], formats.FORMATS, "format")
    try:
        "".encode(encoding)
    except (LookupError, TypeError, ValueError):
        raise InputError(f"unknown encoding {encoding!r:.60}") from None
    with about(f"{file!s:.200}"), io.BufferedReader(io.FileIO(file), formats.HEAD) as raw:
        stream: Any = raw
        if raw.peek(2).startswith(b"\x1f\x8b"):
            stream = io.BufferedReader(gzip.GzipFile(fileobj=raw), formats.HEAD)
        try:
            stream.read(3 * stream.peek(3).startswith(codecs.BOM_UTF8))
            head = stream.peek(formats.HEAD).decode(encoding, "ignore")
            if "\r" in head:
                head = head.replace("\r\n", "\n").replace("\r", "\n")
            yield _Source(stream, head, format or formats.format_of(head, alphabet))
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise InputError("the gzip data are damaged or cut short") from None
        except UnicodeError:
            raise InputError(
                f"not {encoding.upper()} text; name its encoding with --encoding, "
                'or with encoding = "…" beside fit in a pair file'
            ) from None


def _read(
    file: File, symbols: int, alphabet: str | None, encoding: str, format: str | None
) -> Sequences:
    with _opened(file, encoding, format, spellings(symbols, alphabet)[-1]) as source:
        encoder = Encoder(symbols, alphabet, min(Path(file).stat().st_size, MAX_SYMBOLS))
        if source.format == "fasta":
            formats.read_fasta(source.stream, encoding, encoder)
        elif source.format == "fastq":
            formats.read_fastq(source.stream, encoding, source.head, encoder)
        elif source.format == "text":
            encoder.begin(re.sub(r"\s", "_", Path(Path(file).name.removesuffix(".gz")).stem))
            for text in formats.text_chunks(source.stream, encoding):
                encoder.add(formats.characters(text))
        else:
            formats.read_entries(source.stream, encoding, source.format, encoder)
        codes, offsets, notes = encoder.finish()
    notes = [f"{Path(file).name}: {note}" for note in notes]
    return Sequences(codes, offsets, encoder.names, symbols, alphabet, notes)
