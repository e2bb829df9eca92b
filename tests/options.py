"""Options as problems in x = log S, and their prices by other methods."""

import math
from itertools import pairwise

import numpy as np
from scipy.integrate import quad
from scipy.special import ndtr

import pide

STRIKE = math.log(100)


def call(x):
    return np.maximum(np.exp(x) - 100, 0)


def put(x):
    return np.maximum(100 - np.exp(x), 0)


def black_scholes(sigma=0.2, rate=0.05):
    return pide.Generator(sigma=sigma, drift=rate - sigma**2 / 2)


def merton(sigma=0.15, rate=0.05, jumps=(0.1, -0.9, 0.45)):
    growth = jumps[0] * math.expm1(jumps[1] + jumps[2] ** 2 / 2)
    drift = rate - sigma**2 / 2 - growth
    return pide.Generator(sigma=sigma, drift=drift, jumps=pide.Normal(*jumps))


def cgmy_exponent(z, c, g, m, y):
    """log E[e^{zX}] at time 1, for the jumps less their mean."""
    rising = (m - z) ** y - m**y + y * z * m ** (y - 1)
    falling = (g + z) ** y - g**y - y * z * g ** (y - 1)
    return c * math.gamma(-y) * (rising + falling)


def cgmy(*law, rate=0.1):
    return pide.Generator(mean=rate - cgmy_exponent(1, *law), jumps=pide.CGMY(*law))


def option(generator, payoff, horizon, rate, spots=100.0, american=False, reach=(6, 6)):
    return pide.Problem(
        generator,
        pide.Interval(STRIKE - reach[0], STRIKE + reach[1]),
        terminal=payoff,
        exterior=payoff,
        obstacle=payoff if american else None,
        horizon=horizon,
        killing=rate,
        start=np.log(spots),
    )


def heston_put(spots):
    """The standard benchmark: K 10, T 0.25, r 0.1, v₀ 0.0625, κ 5, θ 0.16, ξ 0.9 and ρ 0.1."""
    generator = pide.Generator(
        sigma=[lambda x, v: np.sqrt(v), lambda x, v: 0.9 * np.sqrt(v)],
        drift=[lambda x, v: 0.1 - v / 2, lambda x, v: 5 * (0.16 - v)],
        correlation=0.1,
    )

    def payoff(x, v):
        return np.maximum(10 - np.exp(x), 0)

    return pide.Problem(
        generator,
        pide.Rectangle((0.3, 4.3), (0, 2)),
        exterior=payoff,
        obstacle=payoff,
        horizon=0.25,
        killing=0.1,
        start=[(math.log(spot), 0.0625) for spot in spots],
    )


def closed_form(x, variance, discount, digital=False):
    """Black and Scholes's call, from the total variance and the total of the rate."""
    d = (x - STRIKE + discount - variance / 2) / np.sqrt(variance)
    chance = np.exp(-discount) * ndtr(d)
    return chance if digital else np.exp(x) * ndtr(d + np.sqrt(variance)) - 100 * chance


def by_fourier(exponent, spot, horizon, rate):
    """Lewis's formula for a call, from log E[e^{zX}] at time 1 with any drift."""
    moneyness = math.log(spot / 100) + (rate - exponent(1).real) * horizon

    def integrand(w):
        z = 0.5 + 1j * w
        return np.exp(z * moneyness + horizon * exponent(z)).real / (w**2 + 0.25)

    edges = np.append(0, np.geomspace(1, 1e5, 40))
    total = sum(quad(integrand, a, b, limit=200)[0] for a, b in pairwise(edges))
    return spot - 100 * math.exp(-rate * horizon) * total / math.pi
