"""General problems against closed forms, with each solver that takes them."""

import math

import numpy as np
import pytest
from dolfinx import fem
from scipy.integrate import dblquad, quad
from ufl import dx

import pide
from pide import Generator, InputError, Interval, JointJumps, Problem, Rectangle, SolveError
from tests.cases import close, mesh, reference

SQUARE = Rectangle((-1, 1), (-1, 1))
BROWNIAN = Generator(sigma=1)
TOLERANCES = {"tensor": 1e-6, "mesh": 1e-4}
both_solvers = pytest.mark.parametrize("solver", TOLERANCES)


def correlated_bumps(x, y):
    """Rate 3, and E[dx dy] = 0.1."""
    return 3 * np.exp(-(x * x - x * y + y * y) / 0.3) * math.sqrt(0.75) / (0.3 * math.pi)


# Each has mean 0, so that L(xy) is this constant.
MARTINGALES = {
    "correlation": (Generator(sigma=[1, 0.5], correlation=-0.8), -0.4),
    "shocks": (
        Generator(sigma=1, mean=0, jumps=pide.Exponential(2, 0.3), common_jump_rate=1),
        0.09,
    ),
    "counts": (Generator(mean=0, jumps=pide.Fixed(2, 0.7), common_jump_rate=0.5), 0.245),
    "joint density": (Generator(sigma=0.5, joint_jumps=JointJumps(correlated_bumps)), 0.3),
    "infinite activity": (Generator(sigma=0.3, mean=0, jumps=pide.TemperedStable(0.5, 1, 0.5)), 0),
    "infinite variation": (Generator(sigma=0.3, mean=0, jumps=pide.TemperedStable(1, 2, 1.5)), 0),
}


@both_solvers
@pytest.mark.parametrize("name", MARTINGALES)
def test_a_polynomial_is_recovered_from_its_exterior(name, solver):
    generator, image = MARTINGALES[name]
    problem = Problem(
        generator,
        SQUARE,
        exterior=lambda x, y: x * y + x,
        source=lambda x, y: 0.7 * (x * y + x) - image,
        killing=0.7,
        start=(0.3, 0.4),
    )
    assert pide.solve(problem, solver=solver).value == close(0.42, TOLERANCES[solver])


HARD = {
    "drift dominates": Generator(sigma=[1e-3, 1], drift=[1, 0]),
    "an axis has no diffusion": Generator(
        sigma=[0, 1], drift=[1, 0], jumps=[pide.Exponential(2, 0.3, -1), None]
    ),
    "jumps alone": Generator(jumps=pide.Normal(3, 0.1, 0.4)),
    "infinite variation": MARTINGALES["infinite variation"][0],
}


@pytest.mark.parametrize("name", HARD)
def test_triangles_agree_with_the_tensor_solver(name):
    from dolfinx.mesh import create_rectangle
    from mpi4py import MPI

    triangles = pide.Mesh(create_rectangle(MPI.COMM_SELF, SQUARE.bounds.T, [7, 9]))
    for data in ({"source": 1}, {"exterior": lambda x, y: x >= 1}):
        exact = pide.solve(Problem(HARD[name], SQUARE, start=(0.1, 0.2), **data)).value
        found = pide.solve(Problem(HARD[name], triangles, start=(0.1, 0.2), **data))
        assert abs(found.value / exact - 1) < found.accuracy < 1e-4


def test_an_unresolved_layer_causes_no_oscillation():
    generator = Generator(sigma=1e-4, drift=[1, 0.5])
    time = pide.mean_exit_time(generator, mesh("rectangle").refined(), adapt=False)
    x, y = np.meshgrid(*[np.linspace(-0.95, 0.95, 40)] * 2)
    x, y = x[clear := abs(2 * y - x - 1) > 0.9], y[clear]  # of the kink along the drift
    assert time(x, y) == pytest.approx(np.minimum(1 - x, 2 * (1 - y)), abs=5e-3)


def test_a_disc_of_jumps_has_an_edge():
    jumps = JointJumps(lambda x, y: 3 / math.pi * (x * x + y * y < 1), support=SQUARE.bounds)
    problem = Problem(
        Generator(sigma=1, joint_jumps=jumps), SQUARE, exterior=lambda x, y: x * x + 1, source=-1.75
    )
    assert pide.solve(problem, 1e-4)(0.3, 0.4) == close(1.09, 1e-4)


@pytest.mark.parametrize(
    ("sigma", "drift", "log_scale", "lower"),
    [
        (lambda x: 1 + 0 * x, lambda x: -x, lambda x: x * x, None),
        (lambda x: math.sqrt(x), lambda x: 1 - x, lambda x: 2 * x - 2 * math.log(x), 0),
    ],
    ids=["Ornstein-Uhlenbeck", "a square root process, which never reaches 0"],
)
def test_coefficients_that_vary_on_an_interval(sigma, drift, log_scale, lower):
    def integrand(z, y):
        return 2 * math.exp(log_scale(y) - log_scale(z)) / sigma(z) ** 2

    exact = dblquad(integrand, 0.5, 2, 0, lambda y: y, epsabs=1e-11)[0]
    time = pide.mean_exit_time(
        Generator(sigma=sigma, drift=drift), Interval(-2 if lower is None else 0, 2), 0.5
    )
    assert time.value == close(exact, 1e-6)


def test_coefficients_that_vary_in_the_plane():
    generator = Generator(sigma=lambda x, y: np.sqrt(1 + x * x + y * y))
    exact = quad(lambda r: math.log1p(r * r) / r, 0, 1)[0]
    assert pide.mean_exit_time(generator, mesh("disc"), (0, 0)).value == close(exact, 1e-4)


@both_solvers
def test_data_with_steps(solver):
    along_x = Problem(
        BROWNIAN,
        SQUARE,
        source=lambda x, y: x > 0.3,
        start=(0, 0.2),
        exterior=lambda x, y: 0.245 * (1 + x) - np.maximum(x - 0.3, 0) ** 2,
    )
    assert pide.solve(along_x, solver=solver).value == close(0.245, TOLERANCES[solver])


def test_a_step_in_the_middle_of_a_side_of_a_mesh():
    chance = pide.exit_probability(
        BROWNIAN, mesh("disc"), lambda x, y: abs(np.arctan2(y, x)) < 1, (0, 0)
    )
    assert chance.value == close(1 / math.pi, 1e-4)


def test_an_oblique_step_in_the_exterior():
    into = np.greater
    generator = Generator(sigma=1, jumps=pide.Exponential(3, 0.3))
    assert pide.exit_probability(generator, mesh("disc"), into, (0.2, 0.2)).value == close(
        0.5, 1e-4
    )


@pytest.mark.parametrize("domain", ["tensor", "mesh", "disc"])
def test_a_small_patch_of_source_is_found(domain):
    def patch(x, y):
        return ((abs(x - 0.3) < 0.005) & (abs(y + 0.37) < 0.005)) / 0.01**2

    if domain == "disc":  # Green's function, from the centre
        found = pide.solve(Problem(BROWNIAN, mesh("disc"), source=patch, start=(0, 0)), 1e-2)
        assert found.value == close(-math.log(math.hypot(0.3, 0.37)) / math.pi, 1e-2)
        return
    k = np.pi * np.arange(1, 200) / 2
    along = np.sinh(k * 0.63) * np.sinh(k * 0.6) / (k * np.sinh(2 * k))
    exact = 2 * (np.sin(k * 1.3) * np.sin(k) * along).sum()
    found = pide.solve(Problem(BROWNIAN, SQUARE, source=patch, start=(0, 0.4)), 1e-4, solver=domain)
    assert found.value == close(exact, 1e-4)


def test_an_exterior_that_ends_at_the_boundary():
    assert pide.solve(Problem(BROWNIAN, Interval(0, 1), exterior=np.sqrt))(0.3) == close(0.3, 1e-6)


def test_a_step_in_the_exterior_echoes_along_a_lattice():
    coin = Generator(jumps=pide.Fixed(0.5, 1) + pide.Fixed(0.5, 1, sign=-1))
    wins = pide.exit_probability(coin, Interval(0.5, 9.5), lambda x: x >= 10, 2.9)
    # From 2.9 the walk leaves at 9.9, which does not count, and from 3.1 at 10.1.
    assert wins([2.9, 3.1, 3.49, 8.01, 8.7]) == pytest.approx([0, 0.3, 0.3, 0.8, 0], abs=1e-6)


def test_overshoot_is_exponential():
    generator = Generator(drift=-1, jumps=pide.Exponential(2, 0.4))
    up, far = (
        pide.exit_probability(generator, Interval(0, 1), lambda x, a=a: x >= a, 0.5).value
        for a in (1, 2.3)
    )
    assert far / up == close(math.exp(-1.3 / 0.4), 2e-6)


@pytest.mark.parametrize("unit", [1e-9, 1e7])
def test_the_unit_of_length_does_not_matter(unit):
    def time(unit, **options):
        generator = Generator(sigma=unit, drift=unit, jumps=pide.Exponential(2, 0.3 * unit))
        box = Rectangle((0, unit), (unit, 3 * unit))
        return pide.mean_exit_time(generator, box, (0.4 * unit, 2 * unit), **options).value

    assert time(unit) == close(time(1), 2e-6)
    assert time(unit, solver="mesh") == close(time(1), 1e-4)


@both_solvers
def test_the_two_sensor_test_is_such_a_problem(solver):
    result = pide.evaluate(reference("jump-size-common-shocks"))
    xi = pide.solve(result.problem("01"), solver=solver)
    assert xi.value == close(1 - result.error["01"], TOLERANCES[solver])


@both_solvers
def test_a_solution_is_sampled_handed_on_and_written(solver, tmp_path):
    u = pide.solve(Problem(BROWNIAN, SQUARE, source=2, exterior=5.0), solver=solver)
    assert u([[0], [3]], [0, 0]) == close(np.array([[5 + 16 * 0.0736713532815] * 2, [5, 5]]), 1e-4)
    assert 0 < u.error(0.2, 0.1) < 1e-3
    # The torsion constant of a square of side 2.
    assert fem.assemble_scalar(fem.form(u.function() * dx)) == close(20 + 16 * 0.1405770, 1e-5)
    for name in ("u.pvd", "u.bp"):
        u.write(tmp_path / name)
        assert (tmp_path / name).exists()
    assert 'Name="u"' in next(tmp_path.glob("*.vtu")).read_text()
    u.plot(tmp_path / "u.png")
    assert (tmp_path / "u.png").stat().st_size > 10_000


def solved(generator=BROWNIAN, domain=SQUARE, solver=None, **data):
    return pide.solve(Problem(generator, domain, **{"source": 1} | data), solver=solver)


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: solved(start=(0, 1.5)), r"the start \(0, 1.5\) is outside the domain"),
        (lambda: solved(domain=mesh("l-shape"), start=(0.5, 0.5)), "outside the domain"),
        (lambda: solved(start=0.5), "start must be a pair"),
        (lambda: solved(domain=mesh("disc"), solver="tensor"), "the mesh solver can"),
        (lambda: solved(killing=lambda x, y: x * x, solver="tensor"), "the mesh solver can"),
        (lambda: solved(solver="fast"), "solver must be"),
        (lambda: solved(killing=-1), "killing must be at least 0"),
        (lambda: solved(source=lambda x, y: np.log(x)), "source is nan at"),
        (lambda: solved(source=lambda x: x), "source must map x and y to a number"),
        (lambda: solved(Generator(drift=lambda x, y: (-y, x))), "a function for each axis"),
        (lambda: solved(Generator()), "the generator is 0"),
        (lambda: solved(Generator(sigma=[1, 1, 1])), "sigma has 3 values for 2"),
        (lambda: solved(Generator(sigma=1, correlation=1)), "strictly between -1 and 1"),
        (lambda: solved(Generator(sigma=1, common_jump_rate=1)), "needs a finite jump rate"),
        (lambda: solved(Generator(joint_jumps=JointJumps(lambda x, y: 1))), "no finite integral"),
        (lambda: solved(exterior=lambda x, y: y == -1), "write y <= -1"),
        (lambda: solved(domain=Interval(0, 1), exterior=lambda x: 2 + (x == 1)), "write x >= 1"),
        (lambda: pide.exit_probability(BROWNIAN, Interval(0, 9), 9, 5), "into must be a function"),
        (lambda: pide.solve(BROWNIAN), "takes a pide.Problem, not a Generator"),
        (lambda: Interval(1, 0), "the lower end comes first"),
    ],
)
def test_refusals(attempt, cause):
    with pytest.raises(InputError, match=cause):
        attempt()


@pytest.mark.parametrize("domain", [Interval(-1, 1), SQUARE], ids=repr)
def test_a_process_that_never_leaves_fails_loudly(domain):
    inward = [lambda *p, k=k: -p[k] for k in range(len(domain.bounds))]
    with pytest.raises(SolveError):
        pide.mean_exit_time(Generator(drift=inward), domain)


@both_solvers
@pytest.mark.filterwarnings("error")
def test_an_exit_that_cannot_happen_has_chance_0(solver):
    far = pide.exit_probability(BROWNIAN, SQUARE, lambda x, y: x > 2, (0, 0), solver=solver)
    assert far.value == 0


COIN = pide.Fixed(0.5, size=1) + pide.Fixed(0.5, size=1, sign=-1)


def test_a_walk_between_its_lattice_points_is_the_gamblers_ruin():
    walk, between = Generator(jumps=COIN), Interval(0.5, 9.5)
    assert pide.mean_exit_time(walk, between, [1, 3]).value == close([9, 21], 1e-6)
    assert solved(walk, between, source=0, exterior=np.square, start=3).value == close(30, 1e-6)
    assert solved(walk, between, exterior=lambda x: x * (x - 10), start=3).value == close(21, 1e-6)
    assert pide.exit_probability(walk, between, lambda x: x > 9.5, 3).value == close(0.3, 1e-6)


@pytest.mark.parametrize(
    "attempt",
    [
        lambda walk: pide.mean_exit_time(walk, Interval(0, 10), [2.5, 3]),
        lambda walk: pide.exit_time(walk, Interval(0, 10), 5),
        lambda walk: solved(walk, Interval(0.5, 9.5), source=lambda x: x >= 5, start=3),
        lambda walk: pide.exit_probability(walk, Interval(0.5, 9.5), lambda x: x >= 10, 3),
        lambda walk: pide.mean_exit_time(walk, SQUARE, (0, 0)),
        lambda walk: pide.mean_exit_time(walk, SQUARE, (0, 0), solver="mesh"),
    ],
)
def test_a_start_on_a_step_of_the_solution_is_refused(attempt):
    with pytest.raises(InputError, match="land exactly on the boundary"):
        attempt(Generator(jumps=COIN))


@pytest.mark.parametrize("width", [2e-3, 1e-4])
@pytest.mark.parametrize("centre", [0.437, 0.71])
def test_a_narrow_source_in_an_interval_is_found(width, centre):
    def source(x):
        return 1 + (abs(x - centre) < width / 2) / width

    u = solved(domain=Interval(0, 1), source=source, start=0.2)
    assert u.value == close(0.2 * 0.8 + 2 * 0.2 * (1 - centre), 1e-6)
