"""Jumps whose rate depends on the state."""

import math

import numpy as np
import pytest

import pide

UNIT = pide.Interval(-1, 1)
SOLVERS = ["tensor", "mesh"]


def wavy(x):
    return 1.5 + np.sin(3 * x)


def manufactured(**stated):
    """u = cos x, which normal jumps take to a closed form."""
    law = pide.Normal(rate=2, mean=0.3, sd=0.5)

    def source(x):
        jumped = 2 * (math.exp(-0.125) * np.cos(x + 0.3) - np.cos(x))
        drift = stated.get("drift", 0) + ("mean" in stated) * (
            stated.get("mean", 0) - 0.6 * wavy(x)
        )
        return 0.125 * np.cos(x) + drift * np.sin(x) - wavy(x) * jumped

    generator = pide.Generator(sigma=0.5, jumps=law, jump_intensity=wavy, **stated)
    return pide.Problem(generator, UNIT, source=source, exterior=np.cos, start=0.2)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("stated", [{"drift": 0.4}, {"mean": 0.4}])
def test_manufactured_solution(solver, stated):
    u = pide.solve(manufactured(**stated), 1e-7, solver=solver)
    assert u.value == pytest.approx(math.cos(0.2), rel=1e-7)


def test_convergence_rate():
    problem, x = manufactured(drift=0.4), np.linspace(-0.9, 0.9, 37)
    errors = []
    for degree in (2, 3, 4):
        u = pide.solve(problem, solver="mesh", degree=degree, adapt=False)
        errors.append(abs(u(x) - np.cos(x)).max())
    assert errors[0] > 8 * errors[1] > 64 * errors[2]


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("index", [0.5, 1.5])
@pytest.mark.parametrize("intensity", [wavy, lambda x: 1.0 + 4 * (x > 0.1), 3.0])
def test_change_of_time(solver, index, intensity):
    """With the intensity as its source too, the solution is Getoor's."""
    generator = pide.Generator(jumps=pide.Stable(index), jump_intensity=intensity)
    u = pide.solve(pide.Problem(generator, UNIT, source=intensity, start=0.3), solver=solver)
    assert u.value == pytest.approx(0.91 ** (index / 2) / math.gamma(1 + index), rel=u.accuracy)


def test_birth_and_death():
    coin = pide.Fixed(1, size=1) + pide.Fixed(1, size=1, sign=-1)
    generator = pide.Generator(jumps=coin, jump_intensity=lambda x: x)
    states = np.arange(1, 10)
    visits = np.minimum(states, 3) * (10 - np.maximum(states, 3)) / 10
    u = pide.mean_exit_time(generator, pide.Interval(0.5, 9.5), 3)
    assert u.value == pytest.approx(visits @ (1 / states), rel=1e-9)


@pytest.mark.parametrize("path", [None, "meshes/l-shape.msh"])
def test_in_the_plane(path):
    """u = cos x cos y, under jumps that come at the same moments on both axes."""
    domain = pide.Mesh.read(path) if path else pide.Rectangle((-1, 1), (-1, 1))
    law = pide.Normal(rate=2, mean=0, sd=0.5)

    def intensity(x, y):
        return wavy(x) + y**2

    def exact(x, y):
        return np.cos(x) * np.cos(y)

    def source(x, y):
        return (1 + 2 * intensity(x, y) * (1 - math.exp(-0.25))) * exact(x, y)

    generator = pide.Generator(sigma=1, jumps=law, common_jump_rate=2, jump_intensity=intensity)
    u = pide.solve(
        pide.Problem(generator, domain, source=source, exterior=exact, start=(-0.4, 0.3))
    )
    assert u.value == pytest.approx(exact(-0.4, 0.3), rel=1e-4)


def test_an_intensity_of_zero_leaves_the_diffusion():
    generator = pide.Generator(sigma=1, jumps=pide.Stable(1), jump_intensity=0)
    assert pide.mean_exit_time(generator, UNIT, 0).value == pytest.approx(1)


def test_a_negative_intensity_is_refused():
    generator = pide.Generator(sigma=1, jumps=pide.Stable(1), jump_intensity=lambda x: x)
    with pytest.raises(pide.InputError, match="jump_intensity must be at least 0"):
        pide.mean_exit_time(generator, UNIT, 0)
