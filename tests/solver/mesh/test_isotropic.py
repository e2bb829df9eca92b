"""Isotropic jumps in the plane, against Getoor's disc and waves of known symbol."""

import math

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import j0

import pide
from pide.levy.stable import stable_constant
from pide.solver.mesh import smoothing

SQUARE = pide.Rectangle((-1, 1), (-1, 1))


@pytest.fixture(scope="module")
def disc():
    return pide.Mesh.read("meshes/disc.msh")


def stable(index, **more):
    return pide.Generator(joint_jumps=pide.Isotropic(index), **more)


def getoor(index, radius=0.0):
    return (1 - radius**2) ** (index / 2) / (2**index * math.gamma(1 + index / 2) ** 2)


@pytest.mark.parametrize("index", [0.5, 0.8, 1.9])
def test_getoors_disc(disc, index):
    u = pide.mean_exit_time(stable(index), disc, (0, 0))
    assert u.value == pytest.approx(getoor(index), rel=1e-4)
    assert u.iterations < 20


def test_smoothing_converges_at_second_order(disc, monkeypatch):
    errors = []
    for least in (0.12, 0.06):
        monkeypatch.setattr(smoothing, "narrowest", lambda *_, least=least: least)
        u = pide.mean_exit_time(stable(1), disc, (0, 0), adapt=False)
        errors.append(abs(u.value / getoor(1) - 1))
    assert errors[0] > 3.5 * errors[1]


def test_eigenvalue_of_the_disc(disc):
    found = pide.first_eigenvalue(stable(1), disc, 1e-3)
    assert found.value == pytest.approx(2.006119033, rel=found.accuracy)


def test_square_on_the_tensor_solver():
    u = pide.mean_exit_time(stable(1), SQUARE, (0, 0), tolerance=1e-3)
    assert u.solver == "tensor"
    assert u.value == pytest.approx(0.69971, rel=u.accuracy)


@pytest.mark.parametrize("intensity", [3.0, lambda x, y: 2 + x + y**2])
def test_change_of_time(disc, intensity):
    problem = pide.Problem(
        stable(1, jump_intensity=intensity), disc, source=intensity, start=(0.3, 0)
    )
    u = pide.solve(problem, degree=3, adapt=False)
    assert u.value == pytest.approx(getoor(1, 0.3), rel=2e-4)


def test_with_diffusion_triangles_agree_with_the_unsmoothed_kernel():
    generator = pide.Generator(sigma=0.3, drift=[0.4, 0], joint_jumps=pide.Isotropic(1.3, decay=2))
    halves = pide.Mesh.from_arrays([[-1, -1], [1, -1], [1, 1], [-1, 1]], [[0, 1, 2], [0, 2, 3]])
    exact = pide.mean_exit_time(generator, SQUARE, (0, 0), tolerance=1e-5)
    u = pide.mean_exit_time(generator, halves, (0, 0), tolerance=1e-3)
    assert u.value == pytest.approx(exact.value, rel=u.accuracy)
    assert u.unknowns < 3000


@pytest.mark.parametrize(("index", "decay"), [(0.6, 2.0), (1.7, 1.0)])
def test_tempered_wave(disc, index, decay):
    """u = cos(x + 2y) everywhere, with a drift and other jumps too."""

    def loss(r):
        wave = math.sqrt(5) * r
        lost = 1 - j0(wave) if wave > 1e-3 else wave**2 / 4
        return 2 * math.pi * math.exp(-decay * r) * lost / r ** (1 + index)

    symbol = stable_constant(index, 2) * (quad(loss, 0, 1)[0] + quad(loss, 1, 40, limit=200)[0])

    def wave(x, y):
        return np.cos(x + 2 * y)

    def source(x, y):
        jumped = math.exp(-0.125) * wave(x + 0.3, y) - wave(x, y)
        return symbol * wave(x, y) + 0.2 * np.sin(x + 2 * y) - jumped

    generator = pide.Generator(
        drift=[0.2, 0],
        jumps=[pide.Normal(rate=1, mean=0.3, sd=0.5), None],
        joint_jumps=pide.Isotropic(index, decay),
    )
    problem = pide.Problem(generator, disc, source=source, exterior=wave, start=(0.1, 0.2))
    assert pide.solve(problem, adapt=False).value == pytest.approx(math.cos(0.5), rel=1e-4)


def test_exit_far_from_the_disc(disc):
    """Against the Poisson kernel of Marcel Riesz."""
    density = quad(lambda r: 2 * math.acos(2 / r) / (r * math.sqrt(r * r - 1)), 2, np.inf)[0]
    u = pide.exit_probability(stable(1), disc, lambda x, y: x > 2, (0, 0), tolerance=1e-3)
    assert u.value == pytest.approx(density / math.pi**2, rel=u.accuracy)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: pide.Isotropic(2.5), "index must be above 0 and below 2"),
        (lambda: pide.Isotropic(1, decay=-1), "decay must"),
        (lambda: pide.Generator(jumps=pide.Isotropic(1)), "jumps must be a jump law"),
        (lambda: pide.Generator(joint_jumps=pide.Stable(1)), "joint_jumps must be"),
        (lambda: pide.mean_exit_time(stable(1), pide.Interval(0, 1)), "pide.Stable"),
    ],
)
def test_bad_input(make, cause):
    with pytest.raises(pide.InputError, match=cause):
        make()
