"""The tensor solver's local matrices are those that DOLFINx assembles on the same cells."""

import basix
import basix.ufl
import numpy as np
import pytest
import ufl
from dolfinx import fem
from mpi4py import MPI

import pide
from pide.solver.tensor.element import compiler_cache
from pide.solver.tensor.space import Space

NODES, DEGREE = np.array([-1.0, -0.99, -0.7, 0.0, 1.3, 2.0]), 4


def assembled(space, continuous, terms):
    """The matrices of ``terms(u, v, n)`` on Lagrange elements, changed to the space's basis."""
    mesh = pide.Mesh.from_lines([NODES], MPI.COMM_SELF).dolfinx
    # A discontinuous element has its nodes inside the cell, where the space has one value.
    variant = basix.LagrangeVariant.gll_warped if continuous else basix.LagrangeVariant.gl_isaac
    element = basix.ufl.element(
        "Lagrange", "interval", DEGREE, lagrange_variant=variant, discontinuous=not continuous
    )
    lagrange = fem.functionspace(mesh, element)
    forms = terms(ufl.TrialFunction(lagrange), ufl.TestFunction(lagrange), ufl.FacetNormal(mesh)[0])
    with compiler_cache() as folder:
        forms = fem.form(forms, jit_options={"cache_dir": folder})
    change = space.values(lagrange.tabulate_dof_coordinates()[:, 0])[:, : space.size]
    return [change.T @ fem.assemble_matrix(form).to_dense() @ change for form in forms]


def same(ours, theirs):
    return ours[:, : len(ours)] == pytest.approx(theirs, abs=1e-11 * abs(theirs).max())


@pytest.mark.parametrize("local", [False, True])
def test_continuous_elements(local):
    def terms(u, v, _):
        return [u * v * ufl.dx, u.dx(0) * v * ufl.dx, u.dx(0) * v.dx(0) * ufl.dx]

    space = Space(NODES, DEGREE, continuous=True, local=local)
    mass, derivative, stiffness = assembled(space, True, terms)
    assert same(space.mass, mass)
    assert same(space.derivative(upward=True), derivative)
    assert same(space.stiffness(upward=True), stiffness)


def test_discontinuous_elements():
    def terms(u, v, n):
        def derivative(sign):
            """Each cell takes the value beyond the end that the drift heads for."""
            ahead = ufl.max_value(sign * n, 0) * sign * v
            return (
                u.dx(0) * v * ufl.dx - ufl.jump(u) * ufl.jump(ahead) * ufl.dS - u * ahead * ufl.ds
            )

        penalty = (DEGREE + 1) ** 2 / ufl.CellDiameter(ufl.domain.extract_unique_domain(u))
        between = ufl.max_value(penalty("+"), penalty("-")) * ufl.jump(u) * ufl.jump(v) * ufl.dS
        steps = between + penalty * u * v * ufl.ds
        return [u * v * ufl.dx, derivative(1), derivative(-1), steps]

    space = Space(NODES, DEGREE, continuous=False)
    mass, upward, downward, steps = assembled(space, False, terms)
    assert same(space.mass, mass)
    assert same(space.derivative(upward=True), upward)
    assert same(space.derivative(upward=False), downward)
    # The local discontinuous Galerkin method, whose gradient takes the zero beyond both ends.
    lower, upper = space.values(NODES[[0, -1]])[:, : space.size]
    gradients = {True: upward + np.outer(lower, lower), False: downward - np.outer(upper, upper)}
    for direction, gradient in gradients.items():
        assert same(space.stiffness(direction), gradient.T @ gradient + steps)
