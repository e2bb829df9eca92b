"""The local terms in UFL, compiled once for each kind of element.

One form serves continuous and broken elements. Boundary values are imposed weakly, so that an
edge which the process cannot creep out of is left free.
"""

from dataclasses import dataclass
from functools import cache

import basix.ufl
import ufl
from dolfinx import fem
from mpi4py import MPI

from pide.solver.element import compiler_cache

PENALTY = 3.0
LEAST_DRIFT = 1e-6  # beside the diffusion's slope; a weaker one is rounding


@dataclass(frozen=True)
class Element:
    """Lagrange elements of a ``degree``. So are the coefficients, if they are ``varying``."""

    shape: str
    degree: int
    broken: bool
    varying: bool

    def lagrange(self, degree: int, broken: bool = True, size: int = 0) -> basix.ufl._ElementBase:
        return basix.ufl.element(
            "Lagrange", self.shape, degree, discontinuous=broken, shape=(size,) if size else None
        )

    @property
    def unknown(self) -> basix.ufl._ElementBase:
        return self.lagrange(self.degree, self.broken)

    @property
    def data(self) -> basix.ufl._ElementBase:
        return self.lagrange(self.degree)

    @property
    def coefficients(self) -> basix.ufl._ElementBase:
        """Half the covariance (xx, xy, yy), the drift (x, y), and the killing."""
        return self.lagrange(self.degree * self.varying, size=6)


@dataclass(frozen=True)
class Forms:
    operator: fem.forms.CompiledForm
    source: fem.forms.CompiledForm
    boundary: fem.forms.CompiledForm
    coefficients: ufl.Coefficient
    data: ufl.Coefficient


@cache
def forms(element: Element) -> Forms:
    mesh = ufl.Mesh(basix.ufl.element("Lagrange", element.shape, 1, shape=(2,)))
    space = ufl.FunctionSpace(mesh, element.unknown)
    u, v, n = ufl.TrialFunction(space), ufl.TestFunction(space), ufl.FacetNormal(mesh)
    c = ufl.Coefficient(ufl.FunctionSpace(mesh, element.coefficients))
    data = ufl.Coefficient(ufl.FunctionSpace(mesh, element.data))
    diffusion = ufl.as_matrix([[c[0], c[1]], [c[1], c[2]]])
    drift, killing = ufl.as_vector([c[3], c[4]]), c[5]
    rule = {"quadrature_degree": element.degree * (2 + element.varying)}
    dx, ds, dS = (ufl.Measure(name, mesh, metadata=rule) for name in ("dx", "ds", "dS"))

    # The generator is not in divergence form, so the test function takes the diffusion along.
    test_flux = ufl.div(diffusion * v)
    flux = ufl.dot(diffusion * ufl.grad(u), n)
    thinness = ufl.sqrt(ufl.inner(ufl.JacobianInverse(mesh) * n, ufl.JacobianInverse(mesh) * n))
    penalty = PENALTY * (element.degree + 1) ** 2 * thinness * ufl.dot(diffusion * n, n)
    outflow = ufl.max_value(ufl.dot(drift, n), 0)
    # Where the diffusion vanishes at an edge, its slope alone would still impose the value. The
    # process cannot cross such an edge against the drift, so there the slope is left out.
    slope = ufl.dot(ufl.div(diffusion), n)
    closed = ufl.lt(penalty + LEAST_DRIFT * abs(slope), -ufl.dot(drift, n))
    on_boundary = (penalty + outflow + ufl.conditional(closed, slope, 0)) * v
    on_boundary -= ufl.dot(test_flux, n)

    inside = ufl.dot(ufl.grad(u), test_flux) - ufl.dot(drift, ufl.grad(u)) * v + killing * u * v
    operator = inside * dx + (u * on_boundary - flux * v) * ds
    if element.broken:
        between = ufl.jump(u) * (ufl.avg(penalty) * ufl.jump(v) + ufl.jump(outflow * v))
        between -= ufl.dot(ufl.jump(u, n), ufl.avg(test_flux))
        between -= ufl.dot(ufl.avg(ufl.grad(u)), 2 * ufl.avg(diffusion * n * v))
        operator += between * dS
    with compiler_cache() as folder:
        options = {
            "cache_dir": folder,
            "cffi_extra_compile_args": ["-O2", "-g0", "-ftree-vectorize"],
        }
        compiled = [
            fem.compile_form(MPI.COMM_SELF, form, jit_options=options)
            for form in (operator, data * v * dx, data * on_boundary * ds(1))
        ]
    return Forms(compiled[0], compiled[1], compiled[2], c, data)
