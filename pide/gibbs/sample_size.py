"""How many symbols a test needs."""

from typing import Any

from pide import detection
from pide.gibbs.pair import as_pair


def length(pair: Any, alpha: float, beta: float) -> detection.Length:
    """The fewest symbols on which a threshold gives errors of at most ``alpha`` and ``beta``."""
    return detection.length(as_pair(pair), alpha, beta)
