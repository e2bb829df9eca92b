"""The local terms in UFL, compiled once for each kind of element.

They are those of  q u − A : ∇²u − b · ∇u = f,  u = g on the boundary, where A is half the
covariance, b the drift and q the killing:

    ∫ ∇u · div(A v) − (b · ∇u) v + q u v  +  ∮ u B(v) − (A∇u · n) v  =  ∫ f v  +  ∮ g B(v),

    B(v) = (penalty · nᵀA n + max(b · n, 0)) v − div(A v) · n.

So g is imposed weakly, by Nitsche's method, and an edge that neither diffusion nor drift crosses
is left free. Discontinuous elements add the same terms on the sides between cells, which is the
symmetric interior penalty method with upwinding: see Houston, Schwab and Süli, "Discontinuous
hp-finite element methods for advection-diffusion-reaction problems" (2002).

Where the boundary reflects, ∇u · n = 0. So the only term there is −(A∇ₜu · n) v, with ∇ₜ the
gradient along the boundary. It vanishes unless the noise is correlated or unequal on the axes.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import basix.ufl
import numpy as np
import ufl
from dolfinx import fem
from mpi4py import MPI

from pide.numerics import Array
from pide.solver.mesh import tuning
from pide.solver.tensor.element import compiler_cache

BOUNDARY_PART = 1  # the label of the sides on which boundary values are assembled
REFLECTING_PART = 2


@dataclass(frozen=True)
class Element:
    """Lagrange elements of a ``degree``. So are the coefficients, if they are ``varying``."""

    shape: str
    degree: int
    discontinuous: bool
    varying: bool

    @property
    def dimension(self) -> int:
        return 1 if self.shape == "interval" else 2

    @cached_property
    def unknown(self) -> basix.ufl._ElementBase:
        return self._lagrange(self.degree, discontinuous=self.discontinuous)

    @cached_property
    def data(self) -> basix.ufl._ElementBase:
        return self._lagrange(self.degree, discontinuous=True)

    @cached_property
    def coefficients(self) -> basix.ufl._ElementBase:
        """With the components of `packed`."""
        count = self.dimension * (self.dimension + 3) // 2 + 1
        degree = self.degree if self.varying else 0
        return self._lagrange(degree, discontinuous=True, shape=(count,))

    def _lagrange(self, degree: int, **options: object) -> basix.ufl._ElementBase:
        return basix.ufl.element("Lagrange", self.shape, degree, **options)


def packed(diffusion: Array, drift: Array, killing: Array) -> Array:
    """[..., coefficient]: the upper triangle of A[axis, axis, ...], b[axis, ...] and q[...]."""
    return np.stack([*diffusion[np.triu_indices(len(drift))], *drift, killing], axis=-1)


@dataclass(frozen=True)
class Forms:
    """The left side, the two integrals on the right, and the symbols of what they are given."""

    operator: fem.forms.CompiledForm
    source: fem.forms.CompiledForm
    boundary: fem.forms.CompiledForm
    coefficients: ufl.Coefficient
    data: ufl.Coefficient  # f or g


@cache
def forms(element: Element, reflecting: bool = False) -> Forms:
    """If part of the boundary is ``reflecting``, the operator needs the sides of both parts."""
    mesh = ufl.Mesh(basix.ufl.element("Lagrange", element.shape, 1, shape=(element.dimension,)))
    space = ufl.FunctionSpace(mesh, element.unknown)
    u, v, n = ufl.TrialFunction(space), ufl.TestFunction(space), ufl.FacetNormal(mesh)
    coefficients = ufl.Coefficient(ufl.FunctionSpace(mesh, element.coefficients))
    data = ufl.Coefficient(ufl.FunctionSpace(mesh, element.data))
    diffusion, drift, killing = _unpacked(coefficients, element.dimension)
    rule = {"quadrature_degree": element.degree * (3 if element.varying else 2)}
    dx, ds, dS = (ufl.Measure(name, mesh, metadata=rule) for name in ("dx", "ds", "dS"))

    # The generator is not in divergence form, so the test function takes the diffusion along.
    test_flux = ufl.div(diffusion * v)
    flux = ufl.dot(diffusion * ufl.grad(u), n)
    across = ufl.JacobianInverse(mesh) * n
    thinness = ufl.sqrt(ufl.inner(across, across))
    penalty = tuning.PENALTY * (element.degree + 1) ** 2 * thinness * ufl.dot(diffusion * n, n)
    outflow = ufl.max_value(ufl.dot(drift, n), 0)
    # Where the diffusion vanishes at an edge, its slope alone would still impose the value. The
    # process cannot cross such an edge against the drift, so there the slope is left out.
    slope = ufl.dot(ufl.div(diffusion), n)
    closed = ufl.lt(penalty + tuning.LEAST_DRIFT * abs(slope), -ufl.dot(drift, n))
    on_boundary = (penalty + outflow + ufl.conditional(closed, slope, 0)) * v
    on_boundary -= ufl.dot(test_flux, n)

    inside = ufl.dot(ufl.grad(u), test_flux) - ufl.dot(drift, ufl.grad(u)) * v + killing * u * v
    operator = inside * dx + (u * on_boundary - flux * v) * (
        ds(BOUNDARY_PART) if reflecting else ds
    )
    if reflecting:
        weight = ufl.dot(diffusion * n, n)
        if element.discontinuous:  # with too little diffusion, the drift must hold the slope at 0
            weight += outflow / ((element.degree + 1) ** 2 * thinness)
        operator += (weight * ufl.dot(ufl.grad(u), n) - flux) * v * ds(REFLECTING_PART)
    if element.discontinuous:
        between = ufl.jump(u) * (ufl.avg(penalty) * ufl.jump(v) + ufl.jump(outflow * v))
        between -= ufl.dot(ufl.jump(u, n), ufl.avg(test_flux))
        between -= ufl.dot(ufl.avg(ufl.grad(u)), 2 * ufl.avg(diffusion * n * v))
        operator += between * dS
    return Forms(
        _compiled(operator),
        _compiled(data * v * dx),
        _compiled(data * on_boundary * ds(BOUNDARY_PART)),
        coefficients,
        data,
    )


def _unpacked(c: ufl.Coefficient, dimension: int) -> tuple[ufl.core.expr.Expr, ...]:
    if dimension == 1:
        return ufl.as_matrix([[c[0]]]), ufl.as_vector([c[1]]), c[2]
    return ufl.as_matrix([[c[0], c[1]], [c[1], c[2]]]), ufl.as_vector([c[3], c[4]]), c[5]


def _compiled(form: ufl.Form) -> fem.forms.CompiledForm:
    flags = ["-O2", "-g0", "-ftree-vectorize"]
    with compiler_cache() as folder:
        options = {"cache_dir": folder, "cffi_extra_compile_args": flags}
        compiled = fem.compile_form(MPI.COMM_SELF, form, jit_options=options)
    # DOLFINx searches the whole form for its coefficients at every use, which can take longer
    # than the assembly. A short form with the same coefficients gives it the same list.
    return replace(compiled, ufl_form=sum(ufl.inner(c, c) for c in form.coefficients()) * ufl.dx)
