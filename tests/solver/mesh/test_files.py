import runpy
from pathlib import Path

import basix.ufl
import meshio
import numpy as np
import pytest
from dolfinx import io
from dolfinx import mesh as dolfinx_mesh
from mpi4py import MPI

import pide
from pide import InputError, Mesh
from tests.cases import ROOT, close, mesh

SOURCE = runpy.run_path(ROOT / "meshes/make.py")
CENTRE = 8 * 0.0736713532815  # of [−1, 1]², for Brownian motion
# The unit square, as Gmsh 5.0 saves it in each version of its format and with its options.
SAMPLES = Path(__file__).with_name("samples")


def mean_time(domain):
    return pide.mean_exit_time(pide.Generator(sigma=1), domain, (0, 0)).value


def test_the_meshes_are_what_their_source_makes(tmp_path):
    SOURCE["write"](tmp_path)
    for name in ("rectangle", "disc", "l-shape"):
        made, kept = (meshio.read(f / f"{name}.msh", "gmsh") for f in (tmp_path, ROOT / "meshes"))
        assert made.points == pytest.approx(kept.points, abs=1e-13)
        assert len(made.cells[0]) == len(kept.cells[0])


@pytest.mark.parametrize("name", sorted(path.name for path in SAMPLES.iterdir()))
def test_files_that_gmsh_writes(name):
    domain = Mesh.read(SAMPLES / name)
    assert domain.bounds == pytest.approx(np.array([[0, 1], [0, 1]]), abs=1e-12)
    # The elements hold this solution exactly, and a hole or a slit would show.
    problem = pide.Problem(pide.Generator(sigma=1), domain, source=1, exterior=bowl_on_the_edges)
    u = pide.solve(problem, adapt=False)
    assert u([0.3, 0.9], [0.6, 0.2]) == close([-0.09, -0.81], 1e-8)


def bowl_on_the_edges(x, y):
    return np.where(np.maximum(abs(x - 0.5), abs(y - 0.5)) > 0.4999, -x * x, 7)


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_other_line_ends_and_a_byte_order_mark(newline, tmp_path):
    text = (SAMPLES / "v42.msh").read_text()
    (tmp_path / "a.msh").write_text(text, encoding="utf-8-sig", newline=newline)
    assert (Mesh.read(tmp_path / "a.msh").corners == Mesh.read(SAMPLES / "v42.msh").corners).all()


@pytest.mark.parametrize("name", ["v42.msh", "2.2-binary-parametric.msh", "3-binary-quad8.msh"])
def test_a_file_with_a_piece_missing_is_refused(name, tmp_path):
    content = (SAMPLES / name).read_bytes()
    end = content.index(b"\n$EndElements")
    for damaged in (content[: end - 20], content[: end - 20] + content[end:]):
        (tmp_path / "a.msh").write_bytes(damaged)
        with pytest.raises(InputError, match="not a readable mesh"):
            Mesh.read(tmp_path / "a.msh")


def square(order=1):
    """Skewed quadrilaterals, with a point that no cell uses."""
    points, cells = SOURCE["quadrilaterals"](*[np.linspace(-1, 1, 4 * order + 1)] * 2)
    points += 0.1 * (1 - points**2).prod(axis=1, keepdims=True)
    return np.vstack([points, [9, 9]]), cells


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.msh", {"file_format": "gmsh22", "binary": False}),
        ("a.MSH", {"file_format": "gmsh22", "binary": True}),
        ("a.msh", {"file_format": "gmsh", "binary": False}),
        ("a.msh", {"file_format": "gmsh", "binary": True}),
        ("a.xdmf", {}),
        ("a.xdmf", {"data_format": "XML"}),
    ],
)
def test_files_that_meshio_writes(name, options, tmp_path):
    points, cells = square()
    meshio.write_points_cells(
        tmp_path / name, np.pad(points, ((0, 0), (0, 1))), [("quad", cells)], **options
    )
    assert mean_time(Mesh.read(tmp_path / name)) == close(CENTRE, 1e-4)


def test_cells_that_each_have_their_own_points_are_joined():
    points, cells = square()
    apart = Mesh.from_arrays(points[cells].reshape(-1, 2), np.arange(cells.size).reshape(-1, 4))
    assert mean_time(apart) == close(CENTRE, 1e-4)


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.msh", {"file_format": "gmsh22"}), ("a.xdmf", {}), ("a.xdmf", {"data_format": "Binary"})],
)
def test_mixed_cells_lines_and_repeats(name, options, tmp_path):
    points, cells = square()
    halves = cells[:8, [0, 1, 2, 3, 2, 0]].reshape(-1, 3)
    blocks = [
        ("vertex", cells[:2, :1]),
        ("line", cells[:, :2]),
        ("triangle", halves),
        ("quad", cells[8:]),
        ("quad", cells[8:]),
    ]
    meshio.write_points_cells(tmp_path / name, points, blocks, **options)
    assert mean_time(Mesh.read(tmp_path / name)) == close(CENTRE, 1e-4)


def test_xdmf_from_dolfinx_with_marked_boundary_lines(tmp_path):
    given = dolfinx_mesh.create_rectangle(MPI.COMM_SELF, [[-1, -1], [1, 1]], [4, 4])
    given.topology.create_connectivity(1, 2)
    walls = dolfinx_mesh.exterior_facet_indices(given.topology)
    with io.XDMFFile(MPI.COMM_SELF, tmp_path / "a.xdmf", "w") as file:
        file.write_mesh(given)
        file.write_meshtags(dolfinx_mesh.meshtags(given, 1, walls, 1), given.geometry)
    (tmp_path / "a.xdmf").rename(tmp_path / "renamed.xdmf")
    assert mean_time(Mesh.read(tmp_path / "renamed.xdmf")) == close(CENTRE, 1e-4)


@pytest.mark.parametrize("shape", ["triangle", "quadrilateral"])
def test_second_order_cells_from_dolfinx(shape, tmp_path):
    element = basix.ufl.element("Lagrange", shape, 2, shape=(2,))
    nodes = element.basix_element.points
    halves = [2 * nodes - 1, 1 - 2 * nodes] if shape == "triangle" else [2 * nodes - 1]
    points, cells = np.unique(np.vstack(halves).round(9) + 0.0, axis=0, return_inverse=True)
    given = dolfinx_mesh.create_mesh(MPI.COMM_SELF, cells.reshape(len(halves), -1), element, points)
    with io.XDMFFile(MPI.COMM_SELF, tmp_path / "a.xdmf", "w") as file:
        file.write_mesh(given)
    assert mean_time(Mesh.read(tmp_path / "a.xdmf")) == close(CENTRE, 1e-4)
    assert mean_time(Mesh(given)) == close(CENTRE, 1e-4)


def test_the_graded_rectangle_is_refined_by_rows_and_columns():
    assert [len(line) for line in mesh("rectangle").lines] == [11, 11]
    assert mesh("l-shape").lines is None


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.msh", None, "No such file"),
        ("a.msh", "", "not a readable mesh"),
        ("a.msh", (ROOT / "meshes/disc.msh").read_text()[:7000], "not a readable mesh"),
        ("a.stl", "solid", "must end in .msh"),
        ("a.xdmf", "<Xdmf", "not a readable mesh"),
        ("a.xdmf", "<Xdmf><Domain/></Xdmf>", "holds no named grid"),
        ("a.msh", "$MeshFormat\n5.0 0 8\n$EndMeshFormat\n", "version 5 is not known"),
    ],
    ids=["missing", "empty", "cut short", "other format", "bad XML", "no grid", "later version"],
)
def test_bad_files(name, text, cause, tmp_path):
    if text is not None:
        (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        Mesh.read(tmp_path / name)


@pytest.mark.parametrize(
    ("points", "cells", "cause"),
    [
        ([[0, 0], [1, 1], [2, 2]], [[0, 1, 2]], "flat or not convex"),
        ([[0, 0], [2, 0], [0.5, 0.5], [0, 2]], [[0, 1, 2, 3]], "flat or not convex"),
        ([[0, 0], [1, 0], [0, 1], [1, 1]], [[0, 1, 2], [0, 1, 3]], "overlap"),
        ([[0, 0, 0], [1, 0, 0], [0, 1, 1]], [[0, 1, 2]], "plane of constant z"),
        ([[0, 0], [1, 0], [0, np.nan]], [[0, 1, 2]], "finite"),
        ([[0, 0], [1, 0], [0, 1]], [[0, 1, 3]], "does not exist"),
        ([[0, 0], [0, 2], [-1, 1], [0, 1], [1, 1]], [[0, 1, 2], [0, 3, 4], [3, 1, 4]], "touch"),
    ],
)
def test_bad_cells(points, cells, cause):
    with pytest.raises(InputError, match=cause):
        Mesh.from_arrays(points, cells)
