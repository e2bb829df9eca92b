"""Each hypothesis's Lévy density and characteristic exponent, from their textbook formulas."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import wofz


@dataclass
class Process:
    sigma: float
    slope: float  # the drift between jumps
    jumps: list
    tilt: float

    @classmethod
    def pair(cls, sensor):
        found = []
        for given in (sensor["h0"], sensor["h0"] | sensor["h1"]):
            sigma = given.get("sigma", sensor["sigma"])
            process = cls(sigma, given.get("drift"), given.get("jumps", []), given.get("tilt", 0))
            if process.slope is None:
                process.slope = given["mean"] - process.jump_mean
            found.append(process)
        return found

    def exponent(self, w):
        """∫(e^{iwx} − 1) ν(dx)."""
        total = np.zeros(len(w), complex)
        for law in self.jumps:
            plain, weighted = _transforms(law, np.append(0, w))
            both = plain + self.tilt * weighted
            total += both[1:] - both[0]
        return total

    @property
    def jump_mean(self):
        low, high = self.exponent(np.array([1e-4, 2e-4])).imag
        return (8 * low - high) / 6e-4

    @property
    def jump_variance(self):
        return -2e6 * self.exponent(np.array([1e-3]))[0].real

    @property
    def rate(self):
        parts = (_transforms(law, np.zeros(1)) for law in self.jumps)
        return sum((plain + self.tilt * weighted)[0].real for plain, weighted in parts)

    def log_density(self, x):
        """Of a single law, on its own side of 0."""
        [law] = self.jumps
        return _log_density(law, x) + np.log1p(self.tilt * abs(x))


def _transforms(law, w):
    """∫e^{iwx} ν(dx) and ∫e^{iwx} |x| ν(dx), the first up to a constant if it is infinite."""
    s = 1j * w * law.get("sign", 1)
    match law:
        case {"law": "fixed", "rate": rate, "size": size}:
            return rate * np.exp(s * size), rate * size * np.exp(s * size)
        case {"law": "exponential", "rate": rate, "mean": mean}:
            return rate / (1 - mean * s), rate * mean / (1 - mean * s) ** 2
        case {"law": "inverse-gaussian", "rate": rate, "mean": mean, "shape": shape}:
            root = np.sqrt(1 - 2 * mean**2 * s / shape)
            plain = rate * np.exp(shape / mean * (1 - root))
            return plain, plain * mean / root
        case {"law": "tempered-stable", "c": c, "decay": decay, "index": index}:
            rest = decay - s
            plain = math.gamma(-index) * rest**index if index else -np.log(rest)
            return c * plain, c * math.gamma(1 - index) * rest ** (index - 1)
        case {"law": "normal", "rate": rate, "mean": mean, "sd": sd}:
            edge, centre = math.exp(-((mean / sd) ** 2) / 2), mean + sd**2 * s
            above, below = (edge * wofz(k * 1j * centre / sd / math.sqrt(2)) / 2 for k in (-1, 1))
            weighted = centre * (above - below) + sd * math.sqrt(2 / math.pi) * edge
            return rate * np.exp(mean * s + (sd * s) ** 2 / 2), rate * weighted


def _log_density(law, x):
    size = abs(x)
    match law:
        case {"law": "exponential", "rate": rate, "mean": mean}:
            return math.log(rate / mean) - size / mean
        case {"law": "inverse-gaussian", "rate": rate, "mean": mean, "shape": shape}:
            height = np.log(rate * np.sqrt(shape / (2 * np.pi))) - 1.5 * np.log(size)
            return height - shape * (size - mean) ** 2 / (2 * mean**2 * size)
        case {"law": "tempered-stable", "c": c, "decay": decay, "index": index}:
            return math.log(c) - decay * size - (1 + index) * np.log(size)
        case {"law": "normal", "rate": rate, "mean": mean, "sd": sd}:
            return math.log(rate / sd / math.sqrt(2 * math.pi)) - ((x - mean) / sd) ** 2 / 2
