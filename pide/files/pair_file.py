"""Read a pair of hypotheses from TOML."""

from fractions import Fraction
from pathlib import Path
from typing import Any

import pide
from pide.errors import InputError, about, require_finite, require_known
from pide.files.document import without_version

_KINDS = ["transition", "jacobian", "potential", "probabilities", "fit", "distribution"]
_READ_OPTIONS = ["encoding", "format"]
_FIT_OPTIONS = ["order", "smoothing", *_READ_OPTIONS]
_FOR_SYMBOLS = ["alphabet", "method"]


def pair_from(document: dict[str, Any], folder: Path) -> "pide.gibbs.Pair | pide.detection.Pair":
    """Files to fit are found in ``folder``."""
    document = without_version(document)
    require_known(document, ["h0", "h1", "truth", *_FOR_SYMBOLS])
    tables = {name: _table(document, name) for name in ("h0", "h1")}
    if any("distribution" in table for table in tables.values()):
        for key in document.keys() & _FOR_SYMBOLS:
            raise InputError(f"{key} is for symbols, and does not go with a distribution")
        pair: Any = pide.detection.Pair(*(_distribution(*entry) for entry in tables.items()))
    else:
        alphabet = _alphabet(document, tables, folder)
        h0, h1 = (_measure(*entry, alphabet, folder) for entry in tables.items())
        pair = pide.gibbs.Pair(h0, h1, document.get("method", "auto"))
    if "truth" in document:
        pair.truth = _distribution("truth", _table(document, "truth"))
    return pair


def _table(document: dict[str, Any], name: str) -> dict[str, Any]:
    if name not in document:
        raise InputError(f"{name!r} is missing")
    with about(name):
        if not isinstance(table := document[name], dict):
            raise InputError("it must be a table, such as { probabilities = [0.5, 0.5] }")
        for key in table.keys() & _FOR_SYMBOLS:
            raise InputError(f"unknown key {key!r}; it belongs at the top of the file")
        if "distribution" not in table:
            require_known(table, _KINDS + _FIT_OPTIONS)
        if len(set(table) & set(_KINDS)) != 1:
            raise InputError(f"give exactly one of {', '.join(_KINDS)}")
        for option in set(table) & set(_FIT_OPTIONS) if "fit" not in table else ():
            raise InputError(f"{option} belongs with fit")
    return table


def _files(table: dict[str, Any], folder: Path) -> list[Path]:
    names = table["fit"] if isinstance(table["fit"], list) else [table["fit"]]
    if not names or not all(isinstance(name, str) for name in names):
        raise InputError("fit must be a list of file names")
    return [folder / name for name in names]


def _options(table: dict[str, Any], keys: list[str]) -> dict[str, Any]:
    return {key: table[key] for key in keys if key in table}


def _alphabet(document: dict[str, Any], tables: dict[str, Any], folder: Path) -> str | None:
    from pide.files.sequence_file import alphabet_of  # which loads Numba

    if (given := document.get("alphabet")) is not None:
        letters = isinstance(given, list) and all(len(str(symbol)) == 1 for symbol in given)
        return "".join(map(str, given)) if letters else given
    found = [
        alphabet_of(_files(table, folder), **_options(table, _READ_OPTIONS))
        for table in tables.values()
        if "fit" in table
    ]
    if not found:
        return None
    # Two texts in one script need not both hold every rare character.
    first, second = set(found[0]), set(found[-1])
    if first != second and ("ACGT" in found or 2 * len(first & second) <= min(map(len, found))):
        raise InputError(f"the alphabets differ: {found[0]!r} against {found[1]!r}")
    return "".join(sorted(first | second))


def _measure(
    name: str, table: dict[str, Any], alphabet: str | None, folder: Path
) -> "pide.gibbs.Measure":
    with about(name):
        if "fit" in table:
            options = _options(table, _FIT_OPTIONS)
            return pide.gibbs.fit(_files(table, folder), alphabet=alphabet, **options)
        ((kind, entries),) = table.items()
        return getattr(pide.gibbs.Measure, f"from_{kind}")(_numbers(entries), alphabet)


def _distribution(name: str, table: dict[str, Any]) -> Any:
    with about(name):
        if "probabilities" in table:
            return _numbers(table["probabilities"])
        if "distribution" not in table:
            raise InputError("here it must be a distribution or probabilities")
        from scipy import stats

        kinds = stats.rv_continuous, stats.rv_discrete
        known = {key: value for key, value in vars(stats).items() if isinstance(value, kinds)}
        parameters = dict(table)
        word = str(parameters.pop("distribution")).lower()
        require_known([word], known, "scipy.stats distribution")
        family = known[word]
        shapes = (family.shapes or "").replace(",", " ").split()
        require_known(parameters, [*shapes, "loc", *["scale"] * isinstance(family, kinds[0])])
        for missing in set(shapes) - set(parameters):
            raise InputError(f"{word} needs {missing!r}")
        parameters = {key: _numbers(value) for key, value in parameters.items()}
        require_finite(**parameters)
        return family(**parameters)


def _numbers(entries: Any) -> Any:
    """A number may be written as a fraction in quotes."""
    if isinstance(entries, list):
        return [_numbers(entry) for entry in entries]
    try:
        if isinstance(entries, str) and "/" in entries:
            return float(Fraction(entries.replace(" ", "")))
        if not isinstance(entries, bool):
            return float(entries)
    except (TypeError, ValueError, ArithmeticError):
        pass
    raise InputError(f"{entries!r:.60} is not a number")
