"""Half lines, the whole line and unbounded rectangles, against closed forms."""

import math
from math import inf

import numpy as np
import pytest
from scipy import integrate, special

import pide
from pide import Generator, Interval, Problem, Rectangle
from pide.solver.unbounded.limit import limit_of

HALF, LINE = Interval(0, inf), Interval(-inf, inf)


def assert_right(solution, exact, tolerance=1e-6):
    error = np.max(abs(np.array(solution.value) / exact - 1))
    assert error <= solution.accuracy + 1e-12
    assert solution.accuracy <= tolerance


def pareto_ruin(shape, loading, capital):
    """The Pollaczek-Khinchine transform, inverted along its branch cut."""
    share = 1 / (1 + loading)

    def density(x):
        # The transform of the claims' integrated tail, just above the point −x.
        kummer = special.hyp1f1(1 - shape, 2 - shape, x)
        power = special.gamma(2 - shape) * x ** (shape - 1) * np.exp(1j * np.pi * (shape - 1))
        transform = np.exp(-x) * (kummer - power)
        return -((1 - share) / (1 - share * transform)).imag * np.exp(-capital * x) / np.pi

    return integrate.quad(lambda t: density(np.exp(t)), -200, 4, epsrel=1e-11, limit=400)[0]


def test_ruin_with_exponential_claims_anywhere():
    surplus = Generator(drift=1.2, jumps=pide.Exponential(rate=1, mean=1, sign=-1))
    ruin = pide.exit_probability(surplus, HALF, "lower", start=[0, 5])
    assert_right(ruin, np.exp(-np.array([0, 5]) / 6) / 1.2)
    far = np.array([1, 40, 90])
    assert ruin(far) == pytest.approx(np.exp(-far / 6) / 1.2, rel=1e-6)
    assert ruin(-1) == 1
    assert ruin.error(2.0) < 1e-6


@pytest.mark.parametrize(("shape", "loading", "capital"), [(2.5, 0.1, 100), (1.5, 0.2, 10)])
def test_ruin_with_pareto_claims(shape, loading, capital):
    claims = pide.Density(lambda x: shape * (1 - x) ** (-shape - 1), support=(-inf, 0))
    surplus = Generator(drift=(1 + loading) / (shape - 1), jumps=claims)
    ruin = pide.exit_probability(surplus, HALF, "lower", capital)
    assert_right(ruin, pareto_ruin(shape, loading, capital))


def test_a_limit_that_creeps_is_not_taken_for_settled():
    """With a cut at R, ruin comes first with chance (ψ(0) − ψ(R)) / (1 − ψ(R))."""
    beyond = np.array([[pareto_ruin(1.25, 0.2, 4 * 2.0**n)] for n in range(16)])
    shares = (1 - 1.2 * beyond) / (1 - beyond)
    for count in range(3, 17):
        limit = limit_of(shares[:count], np.zeros(count), is_quick=False)
        assert abs(limit.weights @ shares[:count, 0] - 1) <= limit.error
    assert limit.error < 0.1


@pytest.mark.parametrize("drift", [-1, 0, 1e-5, 2])
def test_a_path_that_never_leaves_brings_no_exterior_value(drift):
    found = pide.solve(Problem(Generator(sigma=1, drift=drift), HALF, exterior=3.0, start=1))
    assert_right(found, 3 * math.exp(-2 * max(drift, 0)))


def test_mean_time_on_a_half_line_that_opens_downwards():
    assert_right(pide.mean_exit_time(Generator(sigma=1, drift=0.5), Interval(-inf, 2), -1), 6)


@pytest.mark.parametrize("source", [np.exp, math.exp])
def test_a_source_that_grows_almost_as_fast_as_the_killing_allows(source):
    problem = Problem(Generator(sigma=0.3), LINE, source=source, killing=0.06, start=0)
    assert_right(pide.solve(problem), 1 / (0.06 - 0.045))


def test_coefficients_that_grow():
    price = Generator(sigma=lambda x: 0.3 * x, drift=lambda x: 0.08 * x)
    assert_right(pide.exit_probability(price, Interval(1, inf), "lower", 2), 2 ** (1 - 0.16 / 0.09))


def test_a_far_patch_of_source_is_found():
    problem = Problem(
        Generator(sigma=1, drift=1), HALF, source=lambda x: (x > 300) & (x < 301), start=1
    )
    assert_right(pide.solve(problem), 1 - math.exp(-2))


def test_a_rare_jump_far_past_the_first_cuts_counts():
    noise = Generator(sigma=1, jumps=pide.Normal(rate=1e-3, mean=200, sd=1))
    problem = Problem(noise, LINE, source=lambda x: x, killing=1.0, start=1)
    assert_right(pide.solve(problem), 1.2)


def test_a_walk_on_a_lattice():
    coin = Generator(jumps=pide.Fixed(0.6, size=1) + pide.Fixed(0.4, size=1, sign=-1))
    assert_right(pide.exit_probability(coin, Interval(0.5, inf), "lower", 3), (2 / 3) ** 3)


def test_a_moving_end_and_an_infinite_one():
    domain = Interval(lambda t: t / 2, inf)
    found = pide.exit_probability(Generator(sigma=1), domain, "lower", 1, horizon=2)
    assert_right(found, 0.5 + math.e * special.ndtr(-(2**0.5)))


def test_heavy_tails_before_a_horizon():
    cauchy = Generator(jumps=pide.Stable(1))
    problem = Problem(cauchy, LINE, terminal=lambda x: x > 1, horizon=1, start=0)
    assert_right(pide.solve(problem), 0.25)


def test_a_quadrant_with_correlated_noise():
    rho, (x, y) = 0.4, (1, 2)
    wedge = math.acos(-rho)
    angle = math.atan2(y * math.sqrt(1 - rho**2), x - rho * y)
    noise, quadrant = Generator(sigma=1, correlation=rho), Rectangle((0, inf), (0, inf))
    found = pide.exit_probability(noise, quadrant, lambda x, y: x <= 0, (x, y))
    assert_right(found, angle / wedge, 1e-4)


def test_a_strip_with_a_drift_that_varies():
    flow = Generator(sigma=1, drift=[lambda x, y: y, 0])
    found = pide.mean_exit_time(flow, Rectangle((-inf, inf), (0, 1)), (1, 0.3))
    assert found.solver == "mesh"
    assert_right(found, 0.21, 1e-4)


def test_each_two_more_cuts_remove_one_more_power():
    cuts = 2.0 ** np.arange(4, 15)[:, None]
    values = 1 / (1 + cuts**-0.5)
    errors = []
    for count in (5, 7, 9):
        limit = limit_of(values[:count], np.zeros(count), is_quick=False)
        errors.append(abs(limit.weights @ values[:count, 0] - 1))
        assert errors[-1] <= limit.error
    assert errors[2] < errors[1] / 20 < errors[0] / 400


@pytest.mark.parametrize(
    ("generator", "domain", "data", "cause"),
    [
        (Generator(sigma=1), HALF, {"source": 1.0}, "no drift leads"),
        (Generator(sigma=1, drift=0.1), HALF, {"source": 1.0}, "drifts away"),
        (Generator(sigma=1, drift=0.1), LINE, {"source": 1.0}, "never leaves"),
        (Generator(sigma=1), LINE, {"source": lambda x: np.exp(-x * x)}, "returns for ever"),
        (Generator(sigma=0.3), LINE, {"source": np.exp, "killing": 0.04}, "outruns the killing"),
        (Generator(sigma=1), HALF, {"source": lambda x: 1 / (1 + x)}, "keeps growing"),
    ],
)
def test_an_infinite_value_is_refused(generator, domain, data, cause):
    with pytest.raises(pide.SolveError, match=f"no finite solution.*{cause}"):
        pide.solve(Problem(generator, domain, start=1, **data))


def test_what_needs_an_end_is_refused():
    noise = Generator(sigma=1)
    with pytest.raises(pide.InputError, match="upper end is infinite"):
        pide.exit_probability(noise, HALF, "upper", 1)
    with pytest.raises(pide.InputError, match="needs a bounded domain"):
        pide.exit_time(noise, HALF, 1)
    with pytest.raises(pide.InputError, match="outside the domain"):
        pide.mean_exit_time(noise, HALF, inf)


def test_a_picture_shows_the_part_near_the_start(tmp_path):
    found = pide.exit_probability(Generator(sigma=1, drift=0.5), HALF, "lower", 3)
    [line, _] = found.plot(tmp_path / "u.png").axes[0].lines
    assert 3 < line.get_xdata().max() < 10
    assert line.get_ydata() == pytest.approx(np.exp(-line.get_xdata()), rel=1e-6)
