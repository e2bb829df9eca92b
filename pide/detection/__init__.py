"""Tests between two distributions, their divergences, and lower bounds for estimation.

pair = pide.detection.Pair(scipy.stats.norm(0, 1), scipy.stats.norm(1, 1))
pide.detection.detect(pair, n=10, alpha=0.05)
"""

from pide.detection.applied import Applied
from pide.detection.distances import Divergences, divergences
from pide.detection.lower_bounds import LowerBound, best_separation, le_cam, reduction
from pide.detection.pair import Pair
from pide.detection.rules import Detection, detect
from pide.detection.sample_size import Length, length
from pide.detection.wald import Sequential, sequential

__all__ = [
    "Applied",
    "Detection",
    "Divergences",
    "Length",
    "LowerBound",
    "Pair",
    "Sequential",
    "best_separation",
    "detect",
    "divergences",
    "le_cam",
    "length",
    "reduction",
    "sequential",
]
