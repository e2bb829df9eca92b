"""A finite-element space on a mesh: its local matrices, its loads and its values at points."""

from collections.abc import Callable
from functools import cached_property

import basix
import numpy as np
from dolfinx import fem, la
from dolfinx.fem import petsc
from numpy.polynomial import legendre
from scipy import sparse

from pide.numerics import Array
from pide.numerics.ranks import together
from pide.solver.general.problem import Problem
from pide.solver.mesh import cells as shapes
from pide.solver.mesh.domain import Mesh
from pide.solver.mesh.forms import Element, forms
from pide.solver.mesh.sides import side_series
from pide.solver.petsc import PETSc

type Function = Callable[[Array], Array]

_BLOCK = 1_000_000  # points at which a function is sampled at once


class MeshSpace:
    """A function is the array of the unknowns that this rank owns."""

    def __init__(self, mesh: Mesh, element: Element) -> None:
        self.mesh, self.element, self._forms = mesh, element, forms(element)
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

    def basis(self, reference: Array) -> Array:
        """[..., function] at reference[..., axis]."""
        table = self._basix.tabulate(0, np.ascontiguousarray(reference).reshape(-1, 2))
        return table.reshape(*reference.shape[:-1], self._basix.dim)

    def rows(self, points: Array) -> sparse.csr_array:
        """This rank's part of the values at points, on the unknowns with their ghosts.

        A point on a cell's side gets the mean of the cells around it.
        """
        which, cells, counts = self.mesh.locate(points)
        reference = shapes.pull_back(self.mesh.corners[cells], points[:, which, None])[:, 0]
        entries = self.basis(reference) / counts[which, None]
        places = np.repeat(which, self.dofs.shape[1]), self.dofs[cells].ravel()
        return sparse.csr_array((entries.ravel(), places), (len(counts), len(self._ghosted.array)))

    def at(self, x: Array, points: Array) -> Array:
        return self.mesh.total(self.rows(points) @ self.with_ghosts(x))

    @property
    def nodes(self) -> Array:
        """The reference points of the unknowns."""
        return self._basix.points

    def from_cells(self, values: Array) -> Array:
        """The function with values[cell, node], ghost cells included."""
        x = np.zeros(len(self._ghosted.array))
        x[self.dofs] = values
        return x[: self.size]

    def coefficients(self, values: Array) -> fem.Function:
        """The forms' coefficients, from values[cell, node or 1, coefficient]."""
        space = self._coefficient_space
        function = fem.Function(space)
        function.x.array.reshape(-1, 6)[space.dofmap.list] = values
        return function

    def matrix(self, coefficients: fem.Function) -> PETSc.Mat:
        """q − (the local part of L)."""
        form = self._form(self._forms.operator, 2, {self._forms.coefficients: coefficients})
        matrix = petsc.assemble_matrix(form)
        matrix.assemble()
        return matrix

    def source(self, function: Function) -> tuple[Array, Array]:
        """∫ function · ψ, and its integral over each owned cell."""
        points, weights = basix.make_quadrature(self._basix.cell_type, 2 * self.element.degree + 4)
        fit, data = self._fit(points, weights), fem.Function(self._data_space)
        corners, means = self.mesh.corners[: self.mesh.owned], np.zeros(self.mesh.owned)
        with together(self.mesh.comm):
            for cells in np.array_split(
                np.arange(len(corners)), 1 + len(corners) * len(points) // _BLOCK
            ):
                values = function(shapes.push_forward(corners[cells], points))
                data.x.array[self._data_space.dofmap.list[cells]] = values @ fit.T
                means[cells] = values @ weights / weights.sum()
        form = self._form(self._forms.source, 1, {self._forms.data: data})
        return self.to_owners(fem.assemble_vector(form).array), means * shapes.areas(corners)

    def boundary_load(self, problem: Problem, coefficients: fem.Function) -> Array:
        """What the boundary values bring. They are read a skin outside each side."""
        marks, weights = basix.make_quadrature(basix.CellType.interval, 2 * self.element.degree)
        polynomials = legendre.legvander(2 * marks[:, 0] - 1, len(marks) - 1)
        vertices, data = basix.geometry(self._basix.cell_type), fem.Function(self._data_space)
        given = {self._forms.coefficients: coefficients, self._forms.data: data}
        load = np.zeros(len(self._ghosted.array))
        # A cell in a corner has other values on each of its sides, so the sides take turns.
        for number, (a, b) in enumerate(basix.topology(self._basix.cell_type)[1]):
            pairs = self.mesh.boundary[self.mesh.boundary[:, 1] == number]
            corners = self.mesh.corners[pairs[:, 0]]
            normals = shapes.outward(corners, a, b)[1]
            nudges = problem.skin.max() * normals / np.hypot(*normals)
            ends = shapes.push_forward(corners, vertices[[a, b]]) + nudges[..., None]
            with together(self.mesh.comm):
                series = side_series(problem, ends[..., 0], ends[..., 1], len(marks))
            reference = vertices[a] + marks * (vertices[b] - vertices[a])
            values = series @ polynomials.T @ self._fit(reference, weights).T
            data.x.array[self._data_space.dofmap.list[pairs[:, 0]]] = values
            sides = {fem.IntegralType.exterior_facet: [(1, pairs.ravel())]}
            load += fem.assemble_vector(self._form(self._forms.boundary, 1, given, sides)).array
        return self.to_owners(load)

    def _fit(self, reference: Array, weights: Array) -> Array:
        """From values at the points of a rule to the coefficients of their projection."""
        roots = np.sqrt(weights)
        return np.linalg.pinv(roots[:, None] * self.basis(reference), rcond=1e-9) * roots

    def _form(
        self, compiled: fem.forms.CompiledForm, rank: int, given: dict, parts: dict | None = None
    ) -> fem.Form:
        return fem.create_form(
            compiled, [self.dolfinx] * rank, self.mesh.dolfinx, parts or {}, given, {}
        )

    @cached_property
    def _data_space(self) -> fem.FunctionSpace:
        return (
            self.dolfinx
            if self.element.broken
            else fem.functionspace(self.mesh.dolfinx, self.element.data)
        )

    @cached_property
    def _coefficient_space(self) -> fem.FunctionSpace:
        return fem.functionspace(self.mesh.dolfinx, self.element.coefficients)
