"""Stable and CGMY jumps on a line, against closed forms."""

import math

import numpy as np
import pytest

import pide

UNIT = pide.Interval(-1, 1)


def getoor(index, x):
    return (1 - x**2) ** (index / 2) / math.gamma(1 + index)


@pytest.mark.parametrize("solver", ["tensor", "mesh"])
@pytest.mark.parametrize("index", [0.5, 1, 1.5])
def test_stable_mean_time(index, solver):
    generator = pide.Generator(jumps=pide.Stable(index, scale=2))
    u = pide.mean_exit_time(generator, UNIT, 0.3, solver=solver)
    assert u.value == pytest.approx(getoor(index, 0.3) / 2**index, rel=u.accuracy)


@pytest.mark.parametrize("index", [0.5, 1.5])
def test_convergence_in_the_degree(index):
    """At the edge's singularity, the error falls like 1 / degree²."""
    generator = pide.Generator(jumps=pide.Stable(index))
    errors = []
    for degree in (4, 8):
        u = pide.mean_exit_time(generator, UNIT, 0, tolerance=1e-3, degree=degree, adapt=False)
        errors.append(abs(u.value / getoor(index, 0) - 1))
    assert errors[0] > 3 * errors[1]


def test_symmetric_jumps_leave_a_drift():
    law = pide.Stable(1.5) + pide.Exponential(rate=2, mean=0.1)
    plain = pide.mean_exit_time(pide.Generator(drift=1, jumps=law), UNIT, 0)
    by_mean = pide.mean_exit_time(pide.Generator(mean=1.2, jumps=law), UNIT, 0)
    assert plain.value == pytest.approx(by_mean.value, rel=1e-6)


@pytest.mark.parametrize("index", [-0.5, 0, 0.5, 1.5])
def test_cgmy_has_its_density(index):
    x = np.array([-0.7, 0.2])
    expected = 2 * np.exp([-3 * 0.7, -5 * 0.2]) / abs(x) ** (1 + index)
    assert np.exp(pide.CGMY(2, 3, 5, index).log_density(x)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: pide.Stable(2), "for the Laplacian, give sigma"),
        (lambda: pide.Stable(0), "index must be above 0"),
        (lambda: pide.CGMY(1, 5, 5, 2), "Y must be below 2"),
        (lambda: pide.CGMY(1, 0, 5, 1), "G must be"),
    ],
)
def test_bad_laws(make, cause):
    with pytest.raises(pide.InputError, match=cause):
        make()
