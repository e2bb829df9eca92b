"""The first eigenvalue, against closed forms and the method of Dyda, Kuznetsov and Kwaśnicki."""

import math

import pytest
from scipy.optimize import brentq

import pide

UNIT = pide.Interval(-1, 1)
SOLVERS = ["tensor", "mesh"]


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    ("index", "expected"), [(0.5, 0.970165419), (1, 1.157773884), (1.5, 1.597503546)]
)
def test_fractional_laplacian(index, expected, solver):
    found = pide.first_eigenvalue(pide.Generator(jumps=pide.Stable(index)), UNIT, solver=solver)
    assert found.accuracy <= (1e-6 if solver == "tensor" else 1e-4)
    assert found.value == pytest.approx(expected, rel=found.accuracy)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("drift", [0, 3, 8])
def test_drift_and_killing(drift, solver):
    generator = pide.Generator(sigma=1, drift=drift)
    found = pide.first_eigenvalue(generator, UNIT, killing=2, solver=solver)
    assert found.value == pytest.approx(math.pi**2 / 8 + drift**2 / 2 + 2, rel=found.accuracy)


def test_laplace_jumps_alone():
    """The eigenfunction is cos(ωx), with ω tan ω = 1."""
    law = pide.Exponential(0.5, mean=1) + pide.Exponential(0.5, mean=1, sign=-1)
    wave = brentq(lambda w: w * math.tan(w) - 1, 0, 1.5)
    found = pide.first_eigenvalue(pide.Generator(jumps=law), UNIT)
    assert found.value == pytest.approx(wave**2 / (1 + wave**2), rel=1e-6)


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_reflecting_end(solver):
    found = pide.first_eigenvalue(
        pide.Generator(sigma=1), UNIT, reflect=lambda x: x <= -1, solver=solver
    )
    assert found.value == pytest.approx(math.pi**2 / 32, rel=1e-6)


def test_rectangle():
    found = pide.first_eigenvalue(pide.Generator(sigma=[1, 2]), pide.Rectangle((0, 1), (0, 3)))
    assert found.value == pytest.approx(math.pi**2 / 2 * (1 + 4 / 9), rel=1e-6)


def test_l_shaped_membrane():
    """Trefethen and Betcke, "Computed eigenmodes of planar regions" (2006)."""
    room = pide.Mesh.read("meshes/l-shape.msh")
    found = pide.first_eigenvalue(pide.Generator(sigma=2**0.5), room, 1e-3)
    assert found.value == pytest.approx(9.6397238, rel=found.accuracy)


def test_a_lattice_walk_is_refused():
    with pytest.raises(pide.InputError, match="depends on the lattice"):
        pide.first_eigenvalue(pide.Generator(jumps=pide.Fixed(1, size=0.3)), UNIT)
