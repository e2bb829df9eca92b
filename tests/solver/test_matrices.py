"""The spaces, the jump matrices and the Kronecker systems, each against a direct computation."""

import numpy as np
import pytest
from scipy.integrate import quad

import pide
from pide.solver.linalg.kronecker import KroneckerSystems
from pide.solver.problem.laws import law_measure
from pide.solver.problem.process import Process
from pide.solver.tensor.jump_matrix import jump_matrices
from pide.solver.tensor.space import Space

MESH = np.array([-2.0, -1.7, 0.0, 0.4, 1.5])


def bubble(x):
    """A cubic that vanishes at both ends."""
    return (x + 2) * (1.5 - x) * (x + 3)


def bubble_slope(x):
    return -3 * x**2 - 7 * x + 1.5


def bubble_bend(x):
    return -6 * x - 7


@pytest.mark.parametrize("continuous", [True, False])
def test_a_space_is_orthonormal_and_holds_polynomials(continuous):
    space, x = Space(MESH, 5, continuous), np.linspace(-2, 1.5, 23)
    assert space.mass[:, :-2] == pytest.approx(np.eye(space.size), abs=1e-13)
    assert space.values(x)[:, :-2] @ space.project(bubble)[0] == pytest.approx(bubble(x), abs=1e-12)


@pytest.mark.parametrize("continuous", [True, False])
def test_a_lower_degree_is_a_leading_block(continuous):
    low, high = Space(MESH, 3, continuous), Space(MESH, 6, continuous)
    leading = np.s_[: low.size, : low.size]
    assert high.size_at(3) == low.size
    assert high.derivative(True)[leading] == pytest.approx(low.derivative(True)[leading], abs=1e-11)


@pytest.mark.parametrize("upward", [True, False])
@pytest.mark.parametrize("continuous", [True, False])
def test_the_local_matrices_differentiate_a_polynomial(continuous, upward):
    space = Space(MESH, 5, continuous)
    u, slope, bend = (space.project(f)[0] for f in (bubble, bubble_slope, bubble_bend))
    assert space.derivative(upward)[:, :-2] @ u == pytest.approx(slope, abs=1e-10)
    assert space.stiffness(upward)[:, :-2] @ u == pytest.approx(-bend, abs=1e-9)


@pytest.mark.parametrize("tilt", [0.5, -0.5])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_jump_matrix_agrees_with_adaptive_quadrature(sign, tilt):
    rate, mean, space = 1.3, 0.6, Space(MESH, 4, continuous=False)
    jumps = law_measure(pide.Exponential(rate, mean, sign))
    process = Process(0.0, np.zeros(1), np.ones(1), jumps)
    [[matrix]] = jump_matrices(space, process, np.array([[tilt]]))
    end = MESH[-1] if sign > 0 else MESH[0]

    def image(x):
        def landed(y):
            return np.exp(tilt * sign * y - y / mean) / mean * bubble(x + sign * y)

        return rate * (quad(landed, 0, abs(end - x))[0] - bubble(x))

    def leaving(x):
        return rate * np.exp(tilt * (end - x) - abs(end - x) / mean)

    expected = space.project(np.vectorize(image))[0]
    assert matrix[:, :-2] @ space.project(bubble)[0] == pytest.approx(expected, abs=1e-8)
    if sign * tilt > 0:
        column = matrix[:, -1 if sign > 0 else -2]
        assert column == pytest.approx(space.project(leaving)[0], abs=1e-8)


def test_jumps_of_one_size_shift_a_function():
    mesh, jumps = np.linspace(-2, 1.5, 8), law_measure(pide.Fixed(2.0, 1.0))
    space, process = Space(mesh, 3, False), Process(0.0, np.zeros(1), np.ones(1), jumps)
    [[matrix]] = jump_matrices(space, process, np.zeros((1, 1)))
    expected = space.project(lambda x: 2 * (bubble(x + 1) * (x < 0.5) - bubble(x)))[0]
    assert matrix[:, :-2] @ space.project(bubble)[0] == pytest.approx(expected, abs=1e-11)


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("diffusive", [False, True])
@pytest.mark.parametrize("step", [0.0, 0.1])
@pytest.mark.parametrize("terms", [0, 2])
def test_kronecker_systems_agree_with_the_whole_matrix(terms, step, diffusive, transposed):
    rng, (m, n) = np.random.default_rng(terms), (5, 7)
    a1, a2 = (rng.normal(size=(2, k, k)) / k - 2 * np.eye(k) for k in (m, n))
    b1, b2 = (rng.normal(size=(2, terms, k, k)) / k for k in (m, n))
    couplings, loads = np.array([0.7, -0.4])[:terms], rng.normal(size=(2, m, n))
    systems = KroneckerSystems((a1, a2), (b1, b2), couplings, step, diffusive)
    for i, found in enumerate(systems.solve(loads, 1e-12, transposed)):
        whole = np.kron(a1[i], np.eye(n)) + np.kron(np.eye(m), a2[i]) + step * np.kron(a1[i], a2[i])
        whole += sum(map(lambda c, b, d: c * np.kron(b, d), couplings, b1[i], b2[i]))
        expected = np.linalg.solve(whole.T if transposed else whole, loads[i].ravel())
        assert found.ravel() == pytest.approx(expected, abs=1e-10)
