import gzip

import numpy as np
import pytest

import pide
from pide import InputError, gibbs
from pide.files import sequence_formats

FASTA = ">one first\nACGTNNAC\nGT\n>two\nTTRGA\n"
FASTQ = "@one first\nACGTNNACGT\n+\n@IIIIIIII+\n@two\nTTRGA\n+two\nACGT>\n"
GENBANK = """LOCUS       X1    12 bp    DNA     linear   SYN 01-JAN-2024
DEFINITION  A cat.
VERSION     X1.2
FEATURES             Location/Qualifiers
     gene            1..12
                     /note="acgt"
ORIGIN
        1 acgtnnacgt tt
//
"""
EMBL = """ID   X1; SV 2; linear; DNA; STD; SYN; 12 BP.
XX
SQ   Sequence 12 BP;
     acgtnnacgt tt                                                            12
//
"""
PROTEIN = "ACDEFGHIKLMNPQRSTVWY"
QUOTED = "> It is a long line, he said\nand so it is, in all its glory.\n"


@pytest.fixture
def saved(tmp_path):
    def save(content, name="data.fa"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.mark.parametrize("chunk", [3, 2**18])
@pytest.mark.parametrize(
    "content",
    [
        FASTA,
        FASTA.lower(),
        FASTA.replace("\n", "\r\n"),
        FASTA.replace("\n", "\r"),
        "\ufeff\n; a cat\n"
        + FASTA.replace("first", "é > 1; #2").replace("\nGT", "\n\n;tag\nG U").strip(),
        gzip.compress(FASTA[:20].encode()) + gzip.compress(FASTA[20:].encode()),
    ],
)
def test_fasta_as_people_save_it(saved, monkeypatch, content, chunk):
    monkeypatch.setattr(sequence_formats, "_CHUNK", chunk)
    found = gibbs.read(saved(content))
    assert (found.names, str(found)) == (["one", "two"], "ACGTNNACGT\nTTNGA")


@pytest.mark.parametrize(
    ("content", "alphabet", "text"),
    [
        ("0110\n01\n", "01", "011001"),
        ("0, 1, 1\r\n0 0 1", "01", "011001"),
        ("acgtn\nACGT", "ACGT", "ACGTNACGT"),
        ("né né\nNe", " Nené", "né néNe"),
    ],
)
def test_plain_text(saved, content, alphabet, text):
    found = gibbs.read(saved(content, "my text.txt"))
    assert (found.names, found.alphabet, str(found)) == (["my_text"], alphabet, text)


def test_a_record_end_breaks_the_context(saved):
    split, gapped = (
        saved(f">a\n{'AC' * 20}{mark}{'GT' * 20}", name)
        for mark, name in (("\n>b\n", "a"), ("N", "b"))
    )
    assert gibbs.fit(split, 1).transition.tolist() == gibbs.fit(gapped, 1).transition.tolist()
    assert gibbs.fit(split, 1).transition[1, 2] == 0.5 / 21


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (">a\nAC\n>b\nAC\nGE", "unknown symbol 'E' at position 4 of 'b'"),
        (">a\n", "no symbols"),
        ("", "fewer than two"),
        ("@r\nACGT\n+\nIII\n", "record 1 is not valid FASTQ"),
        (GENBANK[:-12], "'X1.2' has 5 of its 12 symbols"),
        (GENBANK.replace("12 bp", "13 bp"), "'X1.2' has 12 of its 13 symbols"),
        (
            ">a\n" + "ACGT" * 15 + "\n61 ACGT",
            "unknown symbol '6' at position 61 of 'a', and 1 more",
        ),
        (">a\n" + "ACGT" * 15 + "é", "unknown symbol 'é' at position 61"),
        (GENBANK.replace("   ", "\xa0  "), "not valid GenBank: no line starts with 'LOCUS"),
        ("My reads\n>a\nACGTACGTAC\n", "FASTA below lines"),
        ("CLUSTAL W\n\na ACGT\nb ACGA\n", "Clustal"),
        ("ACGT".encode("utf-16-le"), "--encoding"),
        (gzip.compress(FASTA.encode())[:-9], "cut short"),
        (FASTA.encode("utf-16"), "not UTF-8"),
    ],
)
def test_bad_files_are_refused(saved, content, cause):
    with pytest.raises(InputError, match=f"data.fa: .*{cause}"):
        gibbs.read(saved(content))


@pytest.mark.parametrize(
    "content",
    [
        FASTQ,
        FASTQ.replace("\n", "\r\n"),
        "\ufeff\n# reads\n" + FASTQ + "\n\n",
        FASTQ.replace("TNN", "T\nNN").replace("@II", "@I\n@"),
        gzip.compress(FASTQ.encode()),
    ],
)
def test_fastq(saved, content):
    found = gibbs.read(saved(content))
    assert (found.names, str(found)) == (["one", "two"], "ACGTNNACGT\nTTNGA")


def test_fastq_with_a_very_long_first_read(saved):
    bases = "ACGGT" * 30_000
    assert str(gibbs.read(saved(f"@long\n{bases}\n+\n{'A' * len(bases)}\n"))) == bases


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (GENBANK, "X1.2"),
        ("A release's title\n\n" + GENBANK.replace("VERSION     X1.2\n", ""), "X1"),
        (GENBANK.replace("\n", "\r\n"), "X1.2"),
        (EMBL, "X1"),
    ],
)
def test_genbank_and_embl(saved, content, name):
    found = gibbs.read(saved(content * 2))
    assert (found.names, str(found)) == ([name] * 2, "ACGTNNACGTTT\nACGTNNACGTTT")


def test_a_pair_fitted_to_genbank_is_over_the_bases(saved):
    for name, bases in (("a.gb", "aaaaaaaacg tt"), ("b.gb", "accccggggg gt")):
        saved(GENBANK.replace("acgtnnacgt tt", bases) * 10, name)
    pair = saved("h0 = { fit = ['a.gb'], order = 0 }\nh1 = { fit = ['b.gb'], order = 0 }", "p.toml")
    first, second = (np.array([[80, 10, 10, 20], [10, 40, 60, 10]]) + 0.5) / 122
    assert gibbs.rates(pide.load(pair)).kl_01 == pytest.approx(first @ np.log(first / second))


@pytest.mark.parametrize("content", [FASTA.replace("one", "é"), FASTQ.replace("one", "é"), "né né"])
@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_an_encoding_is_taken_as_given(saved, content, encoding):
    clean = gibbs.read(saved(content))
    found = gibbs.read(saved(content.encode(encoding)), encoding=encoding)
    assert (found.names, str(found)) == (clean.names, str(clean))


@pytest.mark.parametrize("option", [{"encoding": "hex"}, {"encoding": "utf-99"}, {"format": "sam"}])
def test_an_unknown_encoding_or_format_is_refused(saved, option):
    with pytest.raises(InputError, match=r"unknown (encoding|format)"):
        gibbs.read(saved(FASTA), **option)


@pytest.mark.parametrize(
    ("content", "alphabet", "text", "notes"),
    [
        (">p\nMKVLAAGIXVGSTE*", PROTEIN, "MKVLAAGIXVGSTEX", 0),
        (">p\nmkxxxxxx--b", PROTEIN, "MKXXXXXXXXX", 0),
        (">d\n" + "ACGT" * 5 + "EA", "ACGT", "ACGT" * 5 + "NA", 1),
        ("a cab… a café", " abc", "a cabN a caNN", 1),
    ],
)
def test_unknown_symbols_are_gaps(saved, content, alphabet, text, notes):
    found = gibbs.read(saved(content), alphabet=alphabet)
    assert (str(found), len(found.notes)) == (text, notes)


def test_text_that_starts_like_fasta_keeps_its_first_line(saved):
    path, whole = saved(QUOTED), QUOTED.replace("\n", "")
    assert str(gibbs.read(path)) == whole
    letters = "".join(sorted(set(whole) - {">"}))
    with pytest.raises(InputError, match="--format text"):
        gibbs.read(path, alphabet=letters)
    assert len(gibbs.read(path, alphabet=letters, format="text")) == len(whole)
    assert gibbs.read(path, alphabet=letters, format="fasta").names == ["It"]
    with pytest.raises(InputError, match="--format text"):
        gibbs.read(saved(">0110\n0101"), alphabet="01")
    assert gibbs.read(saved(">run1\n0101"), alphabet="01").names == ["run1"]
