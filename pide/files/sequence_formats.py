"""Tell the formats of sequence files apart, and hand each one's records to an encoder."""

import codecs
import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from pide.errors import InputError
from pide.gibbs.encoding import Encoder, code_points, is_dna, is_protein
from pide.numerics import Array

FORMATS = ("fasta", "fastq", "genbank", "embl", "text")
HEAD = 2**16  # bytes by which a format is known

_CHUNK = 2**18
_COMMENTS = re.compile(r"(?:\s|[#;][^\n]*+)*+")  # which may stand above the first record
_LINE_END = re.compile(rb"[\r\n]")
_OPEN_READ = re.compile(r"@.*\n[A-Za-z.*\n-]*+\Z")
_PROSE = re.compile(r"\n(?![>#;])[^\nefilopq]*+[efilopq].* [a-z]{1,8}\b[ ,.]")
_SIGNS = {
    "fastq": r"\n@.*\n(?:[A-Za-z.*-]*+ *\n)++\+",
    "genbank": r"LOCUS\s+\S.*\s(?:bp|aa)\b|\nORIGIN\s+1\s",
    "embl": r"\nID   \S.* (?:BP|AA)\.",
}
_OTHER_SIGNS = {
    "a Clustal, Stockholm or NEXUS alignment": r"\A\n(?:CLUSTAL |# STOCKHOLM |#NEXUS)",
    "SAM": r"\A\n@(?:HD\tVN|SQ\tSN):",
    "GFF or VCF": r"\A\n##(?:gff-version|fileformat=VCF)",
    "FASTA below lines that start with neither # nor ;": r"\n>.*\n[ACGTUNacgtun]{8,}\s",
}
_AS_TEXT = 'use --format text, or format = "text" in a pair file'


def format_of(head: str, alphabet: str | None) -> str:
    """From the file's start, and from the alphabet if that is known."""
    if "\0" in head:
        raise UnicodeError
    body = head[_preamble(head) :]
    if body.startswith(">"):
        return _fasta_or_text(body, alphabet)
    if len(head) > HEAD / 8 and _OPEN_READ.match(body):
        return "fastq"
    for name, sign in _SIGNS.items():
        if re.search(sign, "\n" + head):
            return name
    for name, sign in _OTHER_SIGNS.items():
        if re.search(sign, "\n" + head):
            raise InputError(f"this is {name}; save it as plain FASTA, or {_AS_TEXT}")
    return "text"


def _fasta_or_text(body: str, alphabet: str | None) -> str:
    """Text may start with a >, and would lose its first line if it were taken for FASTA."""
    if alphabet is None:
        return "text" if _PROSE.search(body, 0, 2000) else "fasta"
    if ">" in alphabet:
        return "text"
    if is_dna(alphabet) or is_protein(alphabet):
        return "fasta"
    line = body[1:].partition("\n")[0].strip().lower()
    known = sum(character in alphabet.lower() + " " for character in line)
    if " " in alphabet or known >= max(0.75 * len(line), 4):
        raise InputError(
            "the line that starts with > may be a record's name or may be symbols; "
            'say which with --format fasta or --format text (format = "…" in a pair file)'
        )
    return "fasta"


def _preamble(head: str) -> int:
    return found.end() if (found := _COMMENTS.match(head)) else 0


def text_chunks(stream: Any, encoding: str) -> Iterator[str]:
    return codecs.iterdecode(iter(lambda: stream.read(_CHUNK), b""), encoding)


def characters(text: str) -> Array:
    return np.frombuffer(text.encode(), np.uint8) if text.isascii() else code_points(text)


def read_fasta(stream: Any, encoding: str, encoder: Encoder) -> None:
    """Straight from the bytes, which is several times faster than through text."""
    if encoding != "utf-8":
        stream = codecs.EncodedFile(stream, "utf-8", encoding)
    while chunk := stream.read(_CHUNK):
        plain = encoder.is_biological or chunk.isascii()
        # Each header, comment and character must end within the chunk.
        last = max(chunk.rfind(mark) for mark in b">;#")
        if not plain or (last >= 0 and not _LINE_END.search(chunk, last)):
            chunk += stream.readline()
        marks = [place for mark in b">;#" for place in _places(chunk, mark)] if last >= 0 else []
        codes, start = np.frombuffer(chunk, np.uint8), 0
        for mark in [*sorted(marks), len(chunk)]:
            if mark < start:
                continue
            encoder.add(codes[start:mark] if plain else characters(chunk[start:mark].decode()))
            start = end.start() if (end := _LINE_END.search(chunk, mark)) else len(chunk)
            if chunk.startswith(b">", mark):
                encoder.begin(chunk[mark + 1 : start].decode(errors="replace"))


def _places(chunk: bytes, mark: int) -> Iterator[int]:
    place = -1
    while (place := chunk.find(mark, place + 1)) >= 0:
        yield place


def read_fastq(stream: Any, encoding: str, head: str, encoder: Encoder) -> None:
    from Bio.SeqIO.QualityIO import FastqGeneralIterator

    lines = io.TextIOWrapper(stream, encoding)
    lines.read(_preamble(head))
    with _parsing("FASTQ", encoder):
        for title, bases, _ in FastqGeneralIterator(lines):
            encoder.begin(title)
            encoder.add(characters(bases))


def read_entries(stream: Any, encoding: str, format: str, encoder: Encoder) -> None:
    """GenBank or EMBL. The scanner passes over the annotations, which are most of the work."""
    from Bio.GenBank.Scanner import EmblScanner, GenBankScanner

    scanner = GenBankScanner() if format == "genbank" else EmblScanner()
    scanner.set_handle(io.TextIOWrapper(stream, encoding))
    with _parsing("GenBank" if format == "genbank" else "EMBL", encoder):
        while first := scanner.find_start():
            header = scanner.parse_header()
            scanner.parse_features(skip=True)
            sequence = scanner.parse_footer()[1]
            # A record goes by its accession and version, as it does in the FASTA of that record.
            versions = [line[7:] for line in header if re.match(r"VERSION +\w", line)]
            encoder.begin(versions[0] if versions else first[5:].partition(";")[0])
            stated = re.search(r" (\d+) (?:bp|aa)\b", first, re.IGNORECASE)
            if stated and int(stated[1]) != len(sequence):
                name = encoder.names[-1]
                raise InputError(f"{name!r:.60} has {len(sequence)} of its {stated[1]} symbols")
            encoder.add(characters(sequence))
        if not encoder.names:
            raise ValueError(f"no line starts with {scanner.RECORD_START!r}")


@contextmanager
def _parsing(name: str, encoder: Encoder) -> Iterator[None]:
    """Biopython warns of untidy layout, which changes no symbol, and raises at anything worse."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, UnicodeError):
        raise
    except (ValueError, AssertionError) as error:
        where = f"record {len(encoder.names) + 1}"
        raise InputError(f"{where} is not valid {name}: {error!s:.200}") from None
