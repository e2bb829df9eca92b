"""Seeded exit problems with narrow, far or unbounded exterior data, and their known answers.

No answer uses pide: each is a closed form, a quadrature of one, or a method of its own.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import Polynomial, legendre
from scipy.integrate import quad
from scipy.special import erfc, gamma, ndtr

import pide


@dataclass(frozen=True)
class Case:
    name: str
    problem: pide.Problem
    answer: float


@dataclass(frozen=True)
class Payoff:
    """A function of the distance beyond an end, and its mean at an exponential distance."""

    name: str
    function: Callable
    mean: float


def spread(random, low, high):
    return math.exp(random.uniform(math.log(low), math.log(high)))


def payoff(random, mean):
    near = mean * spread(random, 0.02, 6)
    far = mean * random.uniform(15, 120)
    width = mean * spread(random, 1e-6, 0.3)
    wide = mean * spread(random, 5e-3, 0.3)
    power, growth = random.uniform(1, 6), random.uniform(0.3, 0.93) / mean

    def bin_chance(start, width):
        return -math.exp(-start / mean) * math.expm1(-width / mean)

    def bump_mean(width):
        ratio = width / mean
        tail = erfc((ratio - near / width) / math.sqrt(2))
        return ratio * math.sqrt(math.pi / 2) * math.exp(ratio**2 / 2 - near / mean) * tail

    bump = min(width, near / 12)
    choices = [
        Payoff("bin", lambda d: (near < d) & (d <= near + width), bin_chance(near, width)),
        Payoff("far bin", lambda d: abs(d - far) < wide, bin_chance(far - wide, 2 * wide)),
        Payoff("far step", lambda d: d > far, math.exp(-far / mean)),
        Payoff("bump", lambda d: np.exp(-(((d - near) / bump) ** 2) / 2), bump_mean(bump)),
        Payoff(
            "tabled bin",
            lambda d: np.digitize(d, [near, near + wide]) == 1,
            bin_chance(near, wide),
        ),
        Payoff("power", lambda d: abs(d) ** power, gamma(1 + power) * mean**power),
        Payoff("exponential", lambda d: np.expm1(growth * d), 1 / (1 - growth * mean) - 1),
        Payoff("call", lambda d: np.maximum(d - far, 0), mean * math.exp(-far / mean)),
        Payoff(
            "spike on a slope",
            lambda d: d / mean + (abs(d - near) < bump) * mean / bump,
            1 + bin_chance(near - bump, 2 * bump) * mean / bump,
        ),
    ]
    return choices[random.integers(len(choices))]


@dataclass(frozen=True)
class DoubleExponential:
    """Kou's process. A jump passes an end by an exponential distance, wherever it began."""

    sigma: float
    drift: float
    rates: tuple[float, float]  # downward and upward
    means: tuple[float, float]

    @classmethod
    def drawn(cls, random, unit, diffusing=False):
        sigma = random.uniform(0.4, 1.5) * (diffusing or random.random() < 0.6)
        drift = random.uniform(0.2, 1) * random.choice([-1, 1])
        means = tuple(unit * spread(random, 0.1, 1.5) for _ in range(2))
        return cls(unit * sigma, unit * drift, tuple(random.uniform(0.3, 2, 2)), means)

    @property
    def jumps(self):
        down, up = map(pide.Exponential, self.rates, self.means, (-1, 1))
        return down + up

    def chance(self, ends, start, side, killing):
        """The discounted chance of jumping past the lower (0) or the upper (1) end."""
        down, up = Polynomial([1, self.means[0]]), Polynomial([1, -self.means[1]])
        local = Polynomial([-killing - sum(self.rates), self.drift, self.sigma**2 / 2]).trim()
        roots = (local * down * up + self.rates[0] * up + self.rates[1] * down).roots().real

        def modes(x):
            return np.exp(roots * (x - np.where(roots > 0, ends[1], ends[0])))

        rows = [modes(ends[0]) / down(roots), modes(ends[1]) / up(roots)]
        # At an end that the process can creep out of, the chance is 0.
        rows += [
            modes(end)
            for end, sign in zip(ends, (-1, 1), strict=True)
            if self.sigma or sign * self.drift > 0
        ]
        return float(modes(start) @ np.linalg.solve(rows, np.eye(len(rows))[side]))


def beyond(paid, ends, side):
    """The payoff past one end, as a function of the place."""
    sign = 2 * side - 1
    return lambda x: paid.function(np.maximum(sign * (x - ends[side]), 0))


def overshoot(random):
    unit = spread(random, 1e-2, 1e2)
    process, side = DoubleExponential.drawn(random, unit), int(random.integers(2))
    ends = unit * (random.uniform(-3, 3) + np.array([0, spread(random, 1, 60)]))
    start = ends[side] + (1 - 2 * side) * min(np.ptp(ends), 5 * unit) * random.uniform(0.1, 0.9)
    killing, paid = random.choice([0, 0.2]), payoff(random, process.means[side])
    generator = pide.Generator(sigma=process.sigma, drift=process.drift, jumps=process.jumps)
    problem = pide.Problem(
        generator,
        pide.Interval(*ends),
        exterior=beyond(paid, ends, side),
        killing=killing,
        start=start,
    )
    return Case(paid.name, problem, process.chance(ends, start, side, killing) * paid.mean)


def stable(random):
    """Blumenthal, Getoor and Ray's law of the place where a symmetric stable process leaves."""
    index, radius = random.uniform(0.5, 1.6), spread(random, 0.1, 10)
    start, near = random.uniform(-0.7, 0.7), 1 + spread(random, 0.05, 1e4)
    far, power = near * (1 + spread(random, 1e-5, 1)), index - spread(random, 0.03, 0.5)
    factor = math.sin(math.pi * index / 2) / math.pi * (1 - start**2) ** (index / 2)
    if random.random() < 0.5:
        name, exterior = "bin", lambda x: (near * radius < x) & (x < far * radius)
        mean = quad(lambda y: (y * y - 1) ** (-index / 2) / (y - start), near, far, epsabs=0)[0]
    else:  # with s = 1/y, both singular powers are the quadrature's weight
        name, exterior = "power", lambda x: abs(x / radius) ** power
        mean = quad(
            lambda s: (1 + s) ** (-index / 2) * 2 / (1 - (start * s) ** 2),
            0,
            1,
            weight="alg",
            wvar=(index - power - 1, -index / 2),
            epsabs=0,
            epsrel=1e-11,
        )[0]
    generator = pide.Generator(jumps=pide.Density(lambda y: abs(y) ** (-1 - index)))
    domain = pide.Interval(-radius, radius)
    return Case(
        name,
        pide.Problem(generator, domain, exterior=exterior, start=start * radius),
        factor * mean,
    )


def normal_walk(random):
    """By Nyström's method on the walk's integral equation."""
    mean, width = random.uniform(-0.3, 0.5), random.uniform(2, 12)
    start, near = width * random.uniform(0.3, 0.9), width + spread(random, 0.05, 20)
    far = near + spread(random, 1e-4, 2)
    nodes, weights = legendre.leggauss(200)
    nodes, weights = width * (1 + nodes) / 2, width * weights / 2
    x = np.append(nodes, start)
    kernel = weights * np.exp(-((nodes - x[:, None] - mean) ** 2) / 2) / math.sqrt(2 * math.pi)
    direct = ndtr(x + mean - near) - ndtr(x + mean - far)
    inside = np.linalg.solve(np.eye(len(nodes)) - kernel[:-1], direct[:-1])
    generator = pide.Generator(jumps=pide.Normal(1, mean, 1))
    problem = pide.Problem(
        generator,
        pide.Interval(0, width),
        exterior=lambda x: 1.0 if near < x < far else 0.0,
        start=start,
    )
    return Case("bin, one number at a time", problem, direct[-1] + kernel[-1] @ inside)


def marched(chance, up, down, ends, exterior):
    """The mean of the exterior, and of the steps, for a walk from 0 with two sizes of step."""
    masses, value, steps, count = np.ones(1), 0.0, 0.0, 0
    while masses.sum() > max(1e-17 * min(value, 1), 1e-100):  # a narrow bin may be hit late
        steps, count = steps + masses.sum(), count + 1
        masses, ups = np.convolve(masses, [1 - chance, chance]), np.arange(count + 1)
        x = ups * up - (count - ups) * down
        left = (masses > 0) & ((x <= ends[0]) | (x >= ends[1]))
        value += masses[left] @ exterior(x[left])
        masses[left] = 0
    return value, steps


def two_sizes(random):
    chance, (up, down) = random.uniform(0.3, 0.7), random.uniform(0.2, 1, 2)
    ends = random.uniform(1, 3, 2) * [-1, 1]
    near, width = ends[1] + up * random.uniform(0, 0.6), up * random.uniform(0.1, 0.4)
    name, exterior = [
        ("bin", lambda x: (near < x) & (x < near + width)),
        ("exponential", lambda x: np.exp(3 * x)),
    ][random.integers(2)]
    walk = pide.Generator(jumps=pide.Fixed(chance, up) + pide.Fixed(1 - chance, down, sign=-1))
    problem = pide.Problem(walk, pide.Interval(*ends), exterior=exterior, start=0)
    return Case(name, problem, marched(chance, up, down, ends, exterior)[0])


def exponential_moment(random):
    """A law of jumps, a θ that may lie close to where the moment ends, and ∫(e^{θy} − 1) ν(dy)."""
    rate, size, share = random.uniform(0.5, 2), random.uniform(0.2, 0.8), random.uniform(0.3, 0.9)
    index, theta = random.uniform(0.1, 0.8), share / size
    tempered = rate * gamma(-index) * ((1 - share) ** index - 1) / size**index
    return [
        (pide.Exponential(rate, size), theta, rate * share / (1 - share)),
        (pide.Normal(rate, 0, size), 3 * theta, rate * math.expm1(4.5 * share**2)),
        (pide.TemperedStable(rate, 1 / size, index), theta, tempered),
        (pide.Fixed(rate, size), theta, rate * math.expm1(share)),
    ][random.integers(4)]


def martingale(random):
    """Killed at the rate at which its mean grows, e^{θx} is its own solution."""
    (law, theta, moment), sigma = exponential_moment(random), random.uniform(0.3, 1)
    generator, start = pide.Generator(sigma=sigma, jumps=law), random.uniform(-0.4, 0.4)
    problem = pide.Problem(
        generator,
        pide.Interval(-0.5, 0.5),
        exterior=lambda x: np.exp(theta * x),
        killing=moment + (sigma * theta) ** 2 / 2,
        start=start,
    )
    return Case(law.name, problem, math.exp(theta * start))


def in_the_plane(random, domain):
    """Kou's process along one axis and Brownian motion along the other, which separate."""
    process, side = DoubleExponential.drawn(random, 1.0, diffusing=True), int(random.integers(2))
    ends, height = np.array([0, random.uniform(1, 4)]), random.uniform(1, 3)
    start = np.array([ends[1], height]) * random.uniform(0.2, 0.8, 2)
    paid, turn = payoff(random, process.means[side]), random.choice([1, -1])
    along, wave = beyond(paid, ends, side), math.pi / height

    def exterior(*point):
        x, y = point[::turn]
        return along(x) * np.sin(wave * y)

    generator = pide.Generator(
        sigma=[process.sigma, 1][::turn],
        drift=[process.drift, 0][::turn],
        jumps=[process.jumps, None][::turn],
    )
    bounds = np.array([ends, [0, height]][::turn])
    problem = pide.Problem(generator, domain(bounds), exterior=exterior, start=start[::turn])
    chance = process.chance(ends, start[0], side, wave**2 / 2)
    return Case(paid.name, problem, chance * paid.mean * math.sin(wave * start[1]))


def rectangle(random):
    return in_the_plane(random, lambda bounds: pide.Rectangle(*bounds))


def triangles(random):
    from dolfinx.mesh import create_rectangle
    from mpi4py import MPI

    return in_the_plane(
        random, lambda bounds: pide.Mesh(create_rectangle(MPI.COMM_SELF, bounds.T, [5, 6]))
    )


# The families, each as often as it comes in a round of 30.
ROUND = [
    *[overshoot] * 12,
    *[stable] * 3,
    *[normal_walk] * 3,
    *[two_sizes] * 2,
    *[martingale] * 4,
    *[rectangle] * 5,
    triangles,
]


def drawn(seed, number):
    family = ROUND[number % len(ROUND)]
    case = family(np.random.default_rng([seed, number]))
    return Case(f"{family.__name__}: {case.name}", case.problem, case.answer)
