"""Random problems with a horizon against closed forms, Fourier inversion and finite differences.

python -m benchmarks.evolution [--seed S] [--count N]
"""

import argparse
import math
import time

import numpy as np
from scipy.special import ndtr

import pide
from benchmarks.peers.options import extrapolated_put
from benchmarks.timing import ms, show
from tests import options


def jump_diffusion(random):
    sigma, rate, horizon = random.uniform([0.08, 0.01, 0.05], [0.5, 0.1, 2])
    jumps = tuple(random.uniform([0.05, -0.6, 0.08], [2, 0.1, 0.4]).tolist())
    return sigma, rate, jumps, horizon, 100 * math.exp(random.uniform(-0.15, 0.2))


def merton_call(random):
    sigma, rate, jumps, horizon, spot = jump_diffusion(random)

    def exponent(z):
        return (sigma * z) ** 2 / 2 + jumps[0] * (
            np.exp(jumps[1] * z + (jumps[2] * z) ** 2 / 2) - 1
        )

    generator = options.merton(sigma, rate, jumps)
    problem = options.option(generator, options.call, horizon, rate, spot, reach=(12, 12))
    return problem, options.by_fourier(exponent, spot, horizon, rate)


def cgmy_call(random):
    *law, horizon, spot = random.uniform([0.3, 3, 4, 0.25, 0.3, 85], [2, 10, 12, 1.7, 1.5, 115])
    generator = options.cgmy(*law, rate=0.05)
    problem = options.option(generator, options.call, horizon, 0.05, spot, reach=(25, 25))
    return problem, options.by_fourier(
        lambda z: options.cgmy_exponent(z, *law), spot, horizon, 0.05
    )


def sloping_barrier(random):
    """A line that closes in is reached as a fixed one is under more drift."""
    drift, slope, height, horizon = random.uniform([-1, -0.5, 0.3, 0.3], [2, 1, 2, 4])
    domain = pide.Interval(-30, lambda t: height - slope * t)
    problem = pide.Problem(
        pide.Generator(sigma=1, drift=drift),
        domain,
        start=0,
        horizon=horizon,
        exterior=lambda x: x > -20,
    )
    speed, root = drift + slope, math.sqrt(horizon)
    back = math.exp(2 * speed * height) * ndtr(-(height + speed * horizon) / root)
    return problem, ndtr((speed * horizon - height) / root) + back


def ruin_by_a_time(random):
    """Premium 1 and exponential claims of mean 1, by the integral of Takács."""
    rate, capital, horizon = random.uniform([0.4, 0.5, 1], [0.95, 4, 8])
    angle = np.pi * (np.arange(4000) + 0.5) / 4000
    root, cosine = math.sqrt(rate), np.cos(angle)
    turn = capital * root * np.sin(angle)
    damping = 1 + rate - 2 * root * cosine
    waves = (np.cos(turn) - np.cos(turn + 2 * angle)) / damping
    late = rate * np.mean(np.exp(capital * (root * cosine - 1) - damping * horizon) * waves)
    generator = pide.Generator(drift=1, jumps=pide.Exponential(rate, 1, sign=-1))
    problem = pide.Problem(
        generator, pide.Interval(0, 20), exterior=lambda x: x <= 0, horizon=horizon, start=capital
    )
    return problem, rate * math.exp((rate - 1) * capital) - late


def american_put(random):
    sigma, rate, jumps, horizon, spot = jump_diffusion(random)
    generator = options.merton(sigma, rate, jumps)
    problem = options.option(generator, options.put, horizon, rate, spot, True, (12, 12))
    return problem, extrapolated_put(spot, sigma, rate, jumps, horizon, 0.0006, 500, 4)


FAMILIES = (merton_call, cgmy_call, sloping_barrier, ruin_by_a_time, american_put)


def row(family, random, count):
    errors, ratios, times, failures = [], [], [], 0
    for _ in range(count):
        problem, truth = family(random)
        began = time.process_time()
        try:
            found = pide.solve(problem)
        except pide.SolveError:
            failures += 1
            continue
        times.append(time.process_time() - began)
        errors.append(abs(found.value / truth - 1))
        ratios.append(errors[-1] / found.accuracy)
    worst = (f"{max(own, default=math.nan):.2g}" for own in (errors, ratios))
    return family.__name__.replace("_", " "), failures, *worst, ms(np.median(times or [math.nan]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=10)
    given = parser.parse_args()
    random = np.random.default_rng(given.seed)
    header = ["Family", "Failed", "Worst error", "Worst error ÷ accuracy", "Median time"]
    show("With a horizon", header, (row(family, random, given.count) for family in FAMILIES))
