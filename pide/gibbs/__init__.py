"""Tests between two Gibbs measures, Markov chains among them, on sequences of symbols.

pair = pide.load("pair.toml")
pide.gibbs.rates(pair)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pide.detection import Length
from pide.gibbs.bayesian import Mixture, mixture
from pide.gibbs.classification import Classification
from pide.gibbs.exponents import Rates, rates, subaction
from pide.gibbs.infinite_range import holder
from pide.gibbs.measure import Measure
from pide.gibbs.pair import Pair
from pide.gibbs.sample_size import length
from pide.gibbs.sequences import Sequences

if TYPE_CHECKING:
    from pide.files.sequence_file import classify, fit, read
else:

    def __getattr__(name: str) -> Any:
        # These take files, and so live a layer above, where a stub for lazy_loader cannot point.
        if name in ("classify", "fit", "read"):
            return getattr(import_module("pide.files.sequence_file"), name)
        raise AttributeError(f"module 'pide.gibbs' has no attribute {name!r}")


__all__ = [
    "Classification",
    "Length",
    "Measure",
    "Mixture",
    "Pair",
    "Rates",
    "Sequences",
    "classify",
    "fit",
    "holder",
    "length",
    "mixture",
    "rates",
    "read",
    "subaction",
]
