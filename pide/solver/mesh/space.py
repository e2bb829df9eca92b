"""A finite-element space on a mesh: its local matrices, its loads and its values at points."""

from collections.abc import Callable
from functools import cached_property

import basix
import numpy as np
from dolfinx import cpp, fem, la
from dolfinx.fem import petsc
from numpy.polynomial import legendre
from scipy import sparse

from pide.numerics import Array
from pide.numerics.ranks import together
from pide.solver.linalg.petsc import PETSc
from pide.solver.mesh import tuning
from pide.solver.mesh.cells import areas, outward, push_forward
from pide.solver.mesh.domain import Mesh
from pide.solver.mesh.forms import BOUNDARY_PART, REFLECTING_PART, Element, forms
from pide.solver.mesh.sides import side_series
from pide.solver.mesh.walls import Predicate, Walls
from pide.solver.problem.problem import Problem

type PointFunction = Callable[[Array], Array]  # from points[axis, ...] to values[...]


class MeshSpace:
    """The span of the basis functions ψ. A function is the array of the unknowns of this rank.

    Its ghosts are the unknowns of its cells that other ranks own. ``dofs[cell, node]`` numbers
    both, the ghosts last. The boundary is an exit, except where ``reflect`` is true.
    """

    def __init__(self, mesh: Mesh, element: Element, reflect: Predicate | None = None) -> None:
        self.mesh, self.element = mesh, element
        self.walls = Walls(mesh, reflect) if reflect else None
        with together(mesh.comm):
            self._forms = forms(element, reflecting=True) if reflect else forms(element)
        self.dolfinx = fem.functionspace(mesh.dolfinx, element.unknown)
        self.dofs, self.map = self.dolfinx.dofmap.list, self.dolfinx.dofmap.index_map
        self.size = self.map.size_local
        self._basix = element.unknown.basix_element
        self._ghosted = la.vector(self.map)

    def with_ghosts(self, x: Array) -> Array:
        self._ghosted.array[: self.size] = x
        self._ghosted.scatter_forward()
        return self._ghosted.array.copy()

    def to_owners(self, sums: Array) -> Array:
        """Add what this rank has summed at its ghosts to their owners."""
        self._ghosted.array[:] = sums
        self._ghosted.scatter_reverse(la.InsertMode.add)
        return self._ghosted.array[: self.size].copy()

    def on_cells(self, x: Array) -> Array:
        """[cell, node], ghost cells included."""
        return self.with_ghosts(x)[self.dofs]

    def from_cells(self, values: Array) -> Array:
        """The inverse of `on_cells`."""
        x = np.zeros(len(self._ghosted.array))
        x[self.dofs] = values
        return x[: self.size]

    @property
    def nodes(self) -> Array:
        """[node, axis]: the reference points of a cell's unknowns."""
        return self._basix.points

    def basis(self, reference: Array) -> Array:
        """[..., node]: each ψ of a cell at reference[..., axis]."""
        flat = np.ascontiguousarray(reference).reshape(-1, self.mesh.dimension)
        return self._basix.tabulate(0, flat).reshape(*reference.shape[:-1], self._basix.dim)

    def rows(self, points: Array) -> sparse.csr_array:
        """[point, unknown or ghost]: this rank's part of the values at points[axis, point]."""
        which, cells, weights = self.mesh.part.readings(self._basix, points)
        places = np.repeat(which, self.dofs.shape[1]), self.dofs[cells].ravel()
        shape = points.shape[1], len(self._ghosted.array)
        return sparse.csr_array((weights.ravel(), places), shape)

    def at(self, x: Array, points: Array) -> Array:
        return self.mesh.total(self.rows(points) @ self.with_ghosts(x))

    def coefficients(self, values: Array) -> fem.Function:
        """The forms' coefficients, from values[cell or 1, node or 1, coefficient]."""
        space = self._coefficient_space
        function = fem.Function(space)
        function.x.array.reshape(-1, values.shape[-1])[space.dofmap.list] = values
        return function

    def matrix(self, coefficients: fem.Function) -> PETSc.Mat:
        """q − (the local part of L)."""
        given, parts = {self._forms.coefficients: coefficients}, None
        if self.walls:
            sides = self._exits.ravel(), self.mesh.boundary[self.walls.reflects].ravel()
            labelled = list(zip((BOUNDARY_PART, REFLECTING_PART), sides, strict=True))
            parts = {fem.IntegralType.exterior_facet: labelled}
        form = self._form(self._forms.operator, 2, given, parts)
        pattern = fem.create_sparsity_pattern(form)
        pattern.finalize()
        # On the team's communicator, where `free_dropped` will look for it.
        matrix = cpp.la.petsc.create_matrix(self.mesh.comm, pattern, None)
        petsc.assemble_matrix(matrix, form)  # type: ignore[arg-type]
        matrix.assemble()
        return matrix

    def source(self, function: PointFunction) -> tuple[Array, Array]:
        """∫ function · ψ, and the function's integral over each owned cell."""
        degree = 2 * self.element.degree + tuning.SOURCE_EXTRA_DEGREE
        points, weights = basix.make_quadrature(self._basix.cell_type, degree)
        fit = self._fit(points, weights)
        data = fem.Function(self._data_space)
        corners = self.mesh.part.corners
        means = np.zeros(len(corners))
        blocks = 1 + len(corners) * len(points) // tuning.SAMPLED_AT_ONCE
        with together(self.mesh.comm):
            for cells in np.array_split(np.arange(len(corners)), blocks):
                values = function(push_forward(corners[cells], points))
                data.x.array[self._data_space.dofmap.list[cells]] = values @ fit.T
                means[cells] = values @ weights / weights.sum()
        form = self._form(self._forms.source, 1, {self._forms.data: data})
        return self.to_owners(fem.assemble_vector(form).array), means * areas(corners)

    def boundary_load(self, problem: Problem, coefficients: fem.Function) -> Array:
        """∮ g B(ψ), in the notation of `forms`."""
        data = fem.Function(self._data_space)
        given = {self._forms.coefficients: coefficients, self._forms.data: data}
        load = np.zeros(len(self._ghosted.array))
        # A cell in a corner has other values on each of its sides, so the sides take turns.
        for number, ends in enumerate(self.mesh.sides):
            pairs = self._exits[self._exits[:, 1] == number]
            with together(self.mesh.comm):
                values = self._on_side(problem, self.mesh.corners[pairs[:, 0]], ends)
            data.x.array[self._data_space.dofmap.list[pairs[:, 0]]] = values
            sides = {fem.IntegralType.exterior_facet: [(BOUNDARY_PART, pairs.ravel())]}
            load += fem.assemble_vector(self._form(self._forms.boundary, 1, given, sides)).array
        return self.to_owners(load)

    @property
    def _exits(self) -> Array:
        """The rows of the mesh's boundary that do not reflect."""
        return self.mesh.boundary[~self.walls.reflects] if self.walls else self.mesh.boundary

    def _on_side(self, problem: Problem, corners: Array, ends: Array) -> Array:
        """[cell, node]: g's projection on the side between ``ends``, read a skin outside it."""
        vertices = basix.geometry(self._basix.cell_type)[ends]
        normals = outward(corners, ends)[1]
        nudges = problem.skin.max() * normals / np.linalg.norm(normals, axis=0)
        points = push_forward(corners, vertices) + nudges[..., None]
        if self.mesh.dimension == 1:
            return problem.exterior_at(points) @ self._fit(vertices, np.ones(1)).T
        marks, weights = basix.make_quadrature(basix.CellType.interval, 2 * self.element.degree)
        series = side_series(problem, points[..., 0], points[..., 1], len(marks))
        values = series @ legendre.legvander(2 * marks[:, 0] - 1, len(marks) - 1).T
        return values @ self._fit(vertices[0] + marks * (vertices[1] - vertices[0]), weights).T

    def _fit(self, reference: Array, weights: Array) -> Array:
        """[node, point]: from values at the points of a rule to their projection."""
        roots = np.sqrt(weights)
        # On a side, the functions that vanish there make the matrix singular.
        return np.linalg.pinv(roots[:, None] * self.basis(reference), rcond=1e-9) * roots

    def _form(
        self, compiled: fem.forms.CompiledForm, rank: int, given: dict, parts: dict | None = None
    ) -> fem.Form:
        spaces = [self.dolfinx] * rank
        return fem.create_form(compiled, spaces, self.mesh.dolfinx, parts or {}, given, {})

    @cached_property
    def _data_space(self) -> fem.FunctionSpace:
        if self.element.discontinuous:
            return self.dolfinx
        return fem.functionspace(self.mesh.dolfinx, self.element.data)

    @cached_property
    def _coefficient_space(self) -> fem.FunctionSpace:
        return fem.functionspace(self.mesh.dolfinx, self.element.coefficients)
