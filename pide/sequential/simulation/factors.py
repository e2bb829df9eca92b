"""Correlated noise for any number of sensors, as a share of its variance from common factors."""

from typing import NamedTuple

import numpy as np

from pide.numerics import Array
from pide.numerics.lookup import inlined
from pide.sequential.correlation import ROUNDING
from pide.sequential.model import Model


class Factors(NamedTuple):
    """Sensor k's noise is √share·G + √(1 − share)·its own, with G = loadings[k] · the factors."""

    share: float
    loadings: Array


def factors_of(model: Model) -> Factors:
    """With as few factors as may be: one if every pair has the same positive correlation."""
    if not model.correlation:
        return Factors(0.0, np.empty((len(model.sensors), 0)))
    values, vectors = np.linalg.eigh(model.correlations)
    share, excess = 1 - values[0], values - values[0]
    kept = excess > ROUNDING * share
    loadings = vectors[:, kept] * np.sqrt(excess[kept] / share)
    return Factors(float(share), np.ascontiguousarray(loadings))


@inlined
def draw_factors(rng: np.random.Generator, normals: Array) -> None:
    for i in range(len(normals)):
        normals[i] = rng.standard_normal()


@inlined
def shared_noise(factors: Factors, sensor: int, normals: Array) -> float:
    """This sensor's G."""
    total = 0.0
    for i in range(len(normals)):
        total += factors.loadings[sensor, i] * normals[i]
    return total
