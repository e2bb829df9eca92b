"""Jumps on the disc and the L-shape, against simulation and a manufactured solution."""

import numpy as np
import pytest

import pide
from pide import Generator, JointJumps, Problem
from tests.cases import close, mesh


def depth_in_l_shape(x, y):
    return np.minimum(1 - np.maximum(abs(x), abs(y)), np.hypot(x.clip(None, 0), y.clip(None, 0)))


DEPTHS = {"disc": lambda x, y: 1 - np.hypot(x, y), "l-shape": depth_in_l_shape}
SIGMA, DRIFT, START, LEAP = 0.8, np.array([[0.3], [-0.2]]), (-0.3, 0.5), np.array([[0.9], [-0.9]])


def leaps(x, y):
    """They cross the L-shape's notch, from one arm to the other."""
    return 2 * np.exp(-((x - 0.9) ** 2 + (y + 0.9) ** 2) / 0.08) / (0.08 * np.pi)


def simulate(depth, paths=100_000, dt=1e-3):
    """Exit times and places. A Brownian bridge tells whether a step touched the boundary."""
    random, at = np.random.default_rng(5), np.tile(np.reshape(START, (2, 1)), paths)
    times, places, now = [], [], dt / 2
    while n := at.shape[1]:
        moved = at + DRIFT * dt + SIGMA * np.sqrt(dt) * random.normal(size=(2, n))
        left = random.random(n) < np.exp(-2 * depth(*at) * depth(*moved).clip(0) / (SIGMA**2 * dt))
        kind = np.where(left, np.inf, random.random(n) / dt)
        for axes, chosen in (([0], kind < 3), ([1], (kind > 2) & (kind < 5))):
            moved[axes, chosen] += random.exponential(0.3, chosen.sum())
        chosen = (kind > 5) & (kind < 7)
        moved[:, chosen] += LEAP + 0.2 * random.normal(size=(2, chosen.sum()))
        left |= depth(*moved) <= 0
        times += [now] * left.sum()
        places.append(moved[:, left])
        at, now = moved[:, ~left], now + dt
    return np.array(times), np.hstack(places)


@pytest.mark.parametrize("name", DEPTHS)
def test_agreement_with_simulation(name):
    generator = Generator(
        sigma=SIGMA,
        drift=DRIFT.ravel(),
        jumps=pide.Exponential(3, 0.3),
        common_jump_rate=1,
        joint_jumps=JointJumps(leaps),
    )
    times, (x, _) = simulate(DEPTHS[name])
    law = pide.exit_time(generator, mesh(name), START)
    right = pide.exit_probability(generator, mesh(name), lambda x, y: x > 0.3, START).value
    for found, sample in ((law.mean, times), (law.survival(0.2), times > 0.2), (right, x > 0.3)):
        assert abs(found - sample.mean()) < 4 * sample.std() / np.sqrt(len(sample))


@pytest.mark.parametrize("name", DEPTHS)
@pytest.mark.parametrize("degree", [2, 3])
def test_a_manufactured_solution_converges_at_the_expected_rate(name, degree):
    a, b = 0.5 + 2j, 3j
    sigma, drift, killing = (lambda x, y: 1 + 0.3 * x * y), (lambda x, y: y), (lambda x, y: x * x)
    gains = [1 / (1 - 0.3 * k) - 1 for k in (a, b)]

    def exact(x, y):
        return np.exp(a * x + b * y)

    def source(x, y):
        local = (sigma(x, y) * a) ** 2 / 2 + 0.4 * sigma(x, y) * a * b + b * b / 2 + drift(x, y) * a
        return ((killing(x, y) - local - 3 * sum(gains) - np.prod(gains)) * exact(x, y)).real

    generator = Generator(
        sigma=[sigma, 1],
        correlation=0.4,
        drift=[drift, 0],
        jumps=pide.Exponential(3, 0.3),
        common_jump_rate=1,
    )
    data = {"source": source, "killing": killing, "exterior": lambda x, y: exact(x, y).real}
    points, domain, errors = np.random.default_rng(1).uniform(-1, 1, (2, 20_000)), mesh(name), []
    for _ in range(3):
        u = pide.solve(Problem(generator, domain, **data), 1e-7, degree=degree, adapt=False)
        errors.append(np.linalg.norm(u(*points) - exact(*points).real))
        domain = domain.refined()
    assert np.log2(errors[1] / errors[2]) == pytest.approx(degree + 1, abs=0.25)


@pytest.mark.parametrize("shape", ["triangles", "quadrilaterals", "rectangle"])
def test_a_square_of_one_metre_at_map_coordinates(shape):
    east, north, a, b = 512_345.678, 5_432_109.876, 0.5 + 2j, 1j
    if shape == "rectangle":
        domain = pide.Rectangle((east, east + 1), (north, north + 1))
    else:
        marks = np.linspace(0, 1, 8)
        points = np.array(np.meshgrid(east + marks, north + marks)).reshape(2, -1).T
        cells = np.add.outer(np.arange(64).reshape(8, 8)[:-1, :-1].ravel(), [0, 1, 9, 8])
        if shape == "triangles":
            cells = cells[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
        domain = pide.Mesh.from_arrays(points, cells)

    def sigma(x, y):
        return 1 + 0.3 * (x - east) * (y - north)

    def exact(x, y):
        return np.exp(a * (x - east) + b * (y - north))

    def source(x, y):
        gains = sum(1 / (1 - 0.3 * k) - 1 for k in (a, b))
        return -((sigma(x, y) ** 2 * (a * a + b * b) / 2 + 3 * gains) * exact(x, y)).real

    generator, start = (
        Generator(sigma=sigma, jumps=pide.Exponential(3, 0.3)),
        (east + 0.2, north + 0.3),
    )
    data = {"source": source, "exterior": lambda x, y: exact(x, y).real, "start": start}
    assert pide.solve(Problem(generator, domain, **data), 1e-5).value == close(
        exact(*start).real, 1e-5
    )
    brownian = pide.mean_exit_time(
        Generator(sigma=1), domain, (east + 0.5, north + 0.5), solver="mesh"
    )
    assert brownian.value == close(2 * 0.0736713532815, 1e-4)
