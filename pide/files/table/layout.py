"""Where the table lies in a text: its separator, its header rows and its first row."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from pide.errors import InputError

SAMPLE_LINES, SAMPLE_BYTES, FEWEST_LINES = 500, 2**18, 12
MAX_COLUMNS = 100_000
CALENDAR_WORDS = (
    r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun)[a-z]*"
)
# A cell that is all number or date, as no name of a column is.
VALUE = re.compile(
    rf"(?:[-+−(\s.,$€£¥₹]|{CALENDAR_WORDS}|q(?=\d\W\d{{4}}))*\d"
    rf"(?:[\d\s.,:/+\-−etz%)'’$€£¥₹年月日]|[dmqw](?=[-+]?\d)|[ap]m|utc|gmt|{CALENDAR_WORDS}"
    r"|(?<=\d )[a-z]{1,2}[sd]?t$)*$",
    re.I,
)
# A spreadsheet's errors start with # too.
ERROR_WORD = r"(?i)#(?:n/a|nv|[a-z/0]+[!?])$"
MISSING = ("", ".", "-", "na", "n/a", "#n/a", "null", "none")
BLANKS = {*MISSING, "nan", "nd"} - {"-"}  # a dash may stand for no unit
_SEPARATORS = "\t;|, "
_LINE = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_OPEN_QUOTE = re.compile(r'(?:^|[,;\t|])"[^"]*$')
_WRAPPED_LINES = 4  # of a header with line breaks in its cells

type Rows = dict[int, list[str]]  # the cells of each line that has any


@dataclass(frozen=True)
class Layout:
    """The rows of data start after ``skipped`` lines, at the byte ``start``.

    ``headers`` are each column's cells above them.
    """

    separator: str
    skipped: int
    start: int
    headers: list[list[str]]


def find_layout(data: bytes, decimal: str | None) -> Layout:
    """From a file's first lines."""
    raw = _first_lines(data)
    lines = _unwrapped([line.decode("utf-8-sig").rstrip("\r\n") for line in raw])
    _require_table("".join(lines))
    separator = _separator(lines, decimal)
    rows = {n: _split(line, separator) for n, line in enumerate(lines) if not _is_comment(line)}
    rows = {n: row for n, row in rows.items() if any(row)}
    first, valued, width = _first_row(rows)
    if width > MAX_COLUMNS:
        raise InputError(f"{width:,} columns are past the limit of {MAX_COLUMNS:,}")
    headers = _header_rows(rows, first, valued, width, separator)
    headers = headers or _commented_header(lines[:first], separator, width)
    width = max([width, *map(len, headers[-1:])])
    columns = [[row[k] for row in headers if row[k : k + 1] > [""]] for k in range(width)]
    return Layout(separator, first, sum(map(len, raw[:first])), columns)


def _first_lines(data: bytes) -> list[bytes]:
    lines: list[bytes] = []
    for match in _LINE.finditer(data):
        lines.append(match[0])
        if len(lines) >= (SAMPLE_LINES if match.end() < SAMPLE_BYTES else FEWEST_LINES):
            break
    return lines


def _unwrapped(lines: list[str]) -> list[str]:
    """With each quoted line break made a space. Empty lines keep the numbering."""
    for n, line in enumerate(lines):
        if line.count('"') % 2 and _OPEN_QUOTE.search(line):
            for stop in range(n + 2, min(n + _WRAPPED_LINES, len(lines)) + 1):
                if (whole := " ".join(lines[n:stop])).count('"') % 2 == 0:
                    lines[n:stop] = [whole] + [""] * (stop - n - 1)
                    break
    return lines


def _require_table(text: str) -> None:
    if text.count("\0") > len(text) / 10:
        raise InputError("not UTF-8 text; if it is text, give its --encoding, such as utf-16")
    if re.match(r'\s*(?:\[\s*)?\{\s*"|\s*\[\s*\[|\s*\[[-\d.,\s]+\]\s*$', text):
        raise InputError("this is JSON, which pide does not read; save it as CSV or Parquet")
    if re.match(r"\s*<(?:\?xml|!doctype|html|table)", text, re.I):
        raise InputError("this is HTML or XML, which pide does not read; save it as CSV")


def _first_row(rows: Rows) -> tuple[int, tuple[int, ...], int]:
    """The first line of data, the columns in which most rows have values, and their length."""
    valued = {n: tuple(k for k, c in enumerate(row) if VALUE.match(c)) for n, row in rows.items()}
    if not any(valued.values()):
        example = "".join(f"; line {n + 1} has {rows[n][-1][:40]!r}" for n in list(rows)[1:2])
        raise InputError(f"the file holds no numbers{example}")
    # Details above a table hold numbers too, but after a label or in other columns.
    shapes = {n: (own, bool(rows[n][0])) for n, own in valued.items() if own}
    counted = Counter(shapes.values())
    usual = max(counted, key=lambda shape: (counted[shape] * len(shape[0]), len(shape[0])))
    columns, typical = usual[0], [n for n in shapes if shapes[n] == usual]
    # Details may even outnumber the rows: a full header after them shows where those start.
    for n, row in rows.items():
        if n > typical[0] and _starts_table(row, [shapes.get(m) for m in rows if m > n], usual):
            typical = [m for m in shapes if m > n]
            columns = valued[typical[0]]
            break
    above = [n for n in rows if n <= typical[0]]
    first = above.pop()
    # Rows just above may be data with a blank or a slip in them, which must not pass unseen.
    while above and (
        columns[0] in valued[above[-1]]
        or (above[1:] and _is_blank(rows[above[-1]], rows[first]))
        or (above[1:] and _is_slip(rows[above[-1]], rows[first], columns) and not valued[above[-2]])
    ):
        first = above.pop()
    return first, columns, Counter(len(rows[n]) for n in typical).most_common(1)[0][0]


def _starts_table(row: list[str], later: list, usual: tuple[tuple[int, ...], bool]) -> bool:
    """Whether this is a header with rows below it, where those above were labelled details."""
    columns, starts_filled = usual
    if 0 in columns or not starts_filled or not later or not all(later) or usual in later:
        return False
    return len(row) > 1 and all(row) and not any(map(VALUE.match, row)) and len(set(later)) == 1


def _is_blank(row: list[str], below: list[str]) -> bool:
    """Whether the row has only marks for no value, or else the key of the row below."""
    return all(cell.lower() in BLANKS for cell in row) or row[0] == below[0] != ""


def _is_slip(row: list[str], below: list[str], valued: tuple[int, ...]) -> bool:
    labelled = not re.search(r"\d|^$", row[0]) and re.search(r"\d[-/ :]\w", below[0])
    return not labelled and any(row[k][:1].isdigit() for k in valued if k < len(row))


def _header_rows(
    rows: Rows, first: int, valued: tuple[int, ...], width: int, separator: str
) -> list[list[str]]:
    """The rows of names and units just above the data, without any title or details."""
    above = [n for n in rows if n < first]
    longest = max(len(row) for n, row in rows.items() if n >= first)
    headers: list[list[str]] = []
    complete = False  # whether every column of values has a name
    for n in reversed(above):
        row = _aligned(rows[n], width, separator)
        filled = [k for k, cell in enumerate(row) if cell]
        fits = len(row) > valued[-1] and (separator != " " or len(row) <= longest)
        too_short = n == above[-1] and separator == "," and 1 < len(row) < len(valued)
        if too_short and not any(map(VALUE.match, row)):
            raise InputError(
                f"line {first + 1} has more cells than the header; is a comma a decimal mark?"
            )
        if headers:
            apart = n + 1 not in rows and above[-1] + 1 in rows
            detail = apart or any(map(VALUE.match, row)) or filled[-1] >= len(headers[-1])
            if not fits or (len(filled) < 2 and width > 1) or (complete and detail):
                break
        if fits and (len(filled) > 1 or n == above[-1]):
            headers.insert(0, row)
            complete |= set(valued) <= set(filled)
    return headers


def _aligned(row: list[str], width: int, separator: str) -> list[str]:
    """A header's cells, each above its column."""
    if separator == " ":
        row = re.findall(r"[^\0]+?(?:\0[(\[].*?[)\]])?(?=\0|$)", "\0".join(row))
        row = [cell.replace("\0", " ") for cell in row]
    # R gives its row names no header, and nor does a date beside a time of day get two.
    if separator != "," and len(row) == width - 1 > 1:
        return ["", *row]
    return row


def _commented_header(above: list[str], separator: str, width: int) -> list[list[str]]:
    """The comments just above the data, as long as they have a word for each column."""
    headers: list[list[str]] = []
    for line in reversed([line for line in above if re.search(r"\w", line)]):
        if not _is_comment(line):
            break
        text = re.sub(r"^[#\s]+(?:(?i:columns|fields):\s*)?", "", line)
        whole = re.split(r"\s*[,;\t|]\s*", text)
        readings = [_split(text, separator), _split(line, separator), whole, text.split()]
        readings.append(_aligned(text.split(), 0, " "))
        row = next((row for row in readings if len(row) == width), None)
        if row is None or any(map(VALUE.match, row)) or (headers and width == 1):
            break
        headers.insert(0, row)
    return headers


def _split(line: str, separator: str) -> list[str]:
    try:
        [row] = csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True)
    except csv.Error as error:
        raise InputError(f"not a table: {error}") from None
    return [cell.strip() for cell in row]


def _is_comment(line: str) -> bool:
    cell = re.split(r"[,;\t|]", line.lstrip(' "'), maxsplit=1)[0].rstrip('" ')
    return cell.startswith("#") and not re.match(ERROR_WORD, cell)


def _separator(lines: list[str], decimal: str | None) -> str:
    """The first separator that splits most of the lines that hold digits."""
    lines = [line for line in lines if line.strip() and not _is_comment(line)]
    data = [line for line in lines if re.search(r"\d", line)]
    titles = [line for line in lines if not re.search(r"\d", line)]
    if any("," in x for x in data) and all(re.fullmatch(r"[-+]?\d+(,\d+)?\s*", x) for x in data):
        if decimal == "," or (not decimal and any(re.search(r",0\d|^[^,]*$", x) for x in data)):
            return ";"
        if titles and not decimal and not any("," in line for line in titles):
            raise InputError(
                f"{data[0].strip()!r} may be one number or two; say which with --decimal"
            )
    # Long details above a table may be split in another way than its rows.
    data = data[len(data) // 2 :] if len(data) > 2 * FEWEST_LINES else data
    for separator in _SEPARATORS:
        split = [separator in line and len(_split(line, separator)) > 1 for line in data]
        if sum(split) > len(data) / 2:
            return separator
    return ","
