"""Reflecting and mixed boundaries on meshes, against closed forms."""

import math

import numpy as np
import pytest
from scipy.spatial import Delaunay

import pide
from pide import Generator, Interval, Mesh, Problem, Rectangle
from tests.cases import ROOT

SQUARE, NOISE = Rectangle((0, 1), (0, 1)), Generator(sigma=1)
SAMPLES = ROOT / "tests" / "solver" / "mesh" / "samples"


def assert_right(solution, exact):
    assert solution.solver == "mesh"
    assert abs(solution.value / exact - 1) <= solution.accuracy + 1e-9 <= 1e-4


def triangles(count):
    points = np.stack(np.meshgrid(*[np.linspace(0, 1, count + 1)] * 2), -1).reshape(-1, 2)
    return Mesh.from_arrays(points, Delaunay(points).simplices)


def narrow_escape(half_angle):
    """On a polygon of 1,024 sides, which changes the time by about 1e-5."""
    counts = 2 ** np.arange(3, 11)
    rings = [(1 - 5 / n + 5 / 1024) * np.exp(2j * np.pi * np.arange(n) / n) for n in counts]
    z = np.concatenate([[0], *rings])
    points = np.column_stack([z.real, z.imag])
    return Problem(
        Generator(sigma=2**0.5),
        Mesh.from_arrays(points, Delaunay(points).simplices),
        source=1.0,
        reflect=lambda x, y: abs(np.arctan2(y, x)) > half_angle,
        start=(0, 0),
    )


def test_narrow_escape_from_the_disc():
    assert pide.solve(narrow_escape(0.1)).value == pytest.approx(3.246148975, rel=1e-4)


@pytest.mark.parametrize("rho", [-0.6, 0.6])
@pytest.mark.parametrize("kind", ["rectangle", "triangles"])
def test_part_of_a_side_under_correlated_noise(rho, kind):
    angle = math.asin(rho)

    def exact(x, y):
        """A power of the point, in coordinates that make the noise round."""
        y = np.maximum(y, 0)
        z = (x - 0.37 - rho * y) / math.cos(angle) + 1j * y
        return (z ** (0.5 + angle / np.pi) * np.exp(-1j * angle)).real

    def wall(x, y):
        return (y <= 0) & (x > 0.37)

    problem = Problem(
        Generator(sigma=1, correlation=rho),
        SQUARE if kind == "rectangle" else triangles(4),
        exterior=lambda x, y: np.where(wall(x, y), 7, exact(x, y)),
        reflect=wall,
        start=(0.5, 0.5),
    )
    assert_right(pide.solve(problem), exact(0.5, 0.5))


def test_a_window_within_one_side_is_found():
    def time(domain, radius):
        def wall(x, y):
            return (y > 0) | (abs(x - 0.3) > radius)

        return pide.solve(Problem(NOISE, domain, source=1.0, reflect=wall, start=(0.5, 0.5))).value

    # The time grows like (2/π) log(1/radius) times the area.
    gain = time(SQUARE, 1e-4) - time(triangles(2), 1e-2)
    assert gain == pytest.approx(2 / np.pi * math.log(100), abs=1e-3)


def test_the_wall_term_keeps_the_order():
    def exact(x, y):
        return np.exp(x) * np.cos(2 * y)

    def source(x, y):
        return 1.5 * exact(x, y) + np.exp(x) * np.sin(2 * y)

    errors, x = [], np.linspace(0.01, 0.99, 40)
    for count in (4, 8):
        problem = Problem(
            Generator(sigma=1, correlation=0.5),
            triangles(count),
            source=source,
            exterior=exact,
            reflect=lambda x, y: y <= 0,
        )
        found = pide.solve(problem, adapt=False)
        errors.append(abs(found(x, x[:, None] / 5) - exact(x, x[:, None] / 5)).max())
    assert math.log2(errors[0] / errors[1]) > 3.6


def test_a_jump_lands_on_a_whole_side():
    """A store that fills at unit speed and loses exponential amounts, down to empty at most."""
    losses = pide.Exponential(rate=0.5, mean=1, sign=-1)
    exact = 2 * (2 - 0.5) - 2 * (math.exp(-0.25) - math.exp(-1))
    line = Problem(
        Generator(drift=1, jumps=losses),
        Interval(0, 2),
        source=1.0,
        reflect=lambda x: x <= 0,
        start=0.5,
    )
    assert_right(pide.solve(line, solver="mesh"), exact)
    plane = Problem(
        Generator(sigma=[0, 1], drift=[1, 0], jumps=[losses, None]),
        Rectangle((0, 2), (0, 1)),
        source=1.0,
        reflect=lambda x, y: x < 2,
        start=(0.5, 0.5),
    )
    assert_right(pide.solve(plane, solver="mesh"), exact)


def test_a_drift_with_no_noise_holds_the_process_at_the_wall():
    problem = Problem(
        Generator(drift=-1),
        Interval(0, 1),
        source=lambda x: 1 + x,
        killing=1.0,
        reflect=lambda x: x <= 0,
        start=0.5,
    )
    assert_right(pide.solve(problem, solver="mesh"), 0.5 + math.exp(-0.5))


@pytest.mark.parametrize(
    "name",
    ["2-text-twogroups", "2.2-binary-parametric", "4.0-text-parametric", "4.2-binary-edges"],
)
def test_a_group_of_a_gmsh_file(name):
    """The unit square's lower and right sides are the group, so u is a quarter of a square's."""
    mesh = Mesh.read(SAMPLES / f"{name}.msh").refined()
    assert mesh.group(2)([0.5, 1, 0.5, 0], [0, 0.5, 1, 0.5]).tolist() == [1, 1, 0, 0]
    n = np.arange(1, 40, 2)
    centre = 1 - 32 / np.pi**3 * np.sum((-1.0) ** (n // 2) / n**3 / np.cosh(n * np.pi / 2))
    problem = Problem(NOISE, mesh, source=1.0, reflect="wall $Nodes", start=(1, 0))
    assert_right(pide.solve(problem), centre)


def test_leaving_by_a_group():
    mesh = Mesh.read(SAMPLES / "4.1-binary-order3.msh")
    assert_right(pide.exit_probability(NOISE, mesh, "wall $Nodes", (0.5, 0.5)), 0.5)
    with pytest.raises(pide.InputError, match="into must be a function"):
        pide.exit_probability(Generator(jumps=pide.Exponential(1, 1)), mesh, "wall $Nodes")


def test_what_cannot_be_solved_is_refused():
    jumping = Generator(sigma=1, jumps=[None, pide.Exponential(1, 0.3, sign=-1)])
    part = lambda x, y: (y <= 0) & (x > 0.5)  # noqa: E731
    with pytest.raises(pide.InputError, match="reflects only in part"):
        pide.solve(Problem(jumping, SQUARE, source=1.0, reflect=part))
    with pytest.raises(pide.InputError, match="a reflecting part of a mesh"):
        pide.solve(Problem(jumping, triangles(2), source=1.0, reflect=part))
    with pytest.raises(pide.SolveError, match="whole boundary reflects"):
        pide.solve(Problem(NOISE, triangles(2), source=1.0, reflect=lambda x, y: True))
    with pytest.raises(pide.InputError, match="no group of lines called 'wall'; it has none"):
        Problem(NOISE, triangles(2), reflect="wall")
    with pytest.raises(pide.InputError, match="only a mesh from a Gmsh file"):
        Problem(NOISE, SQUARE, reflect="wall")
