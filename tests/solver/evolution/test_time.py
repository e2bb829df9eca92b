import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import ndtr

import pide
from pide.solver.evolution.discretisation import solved_on
from pide.solver.evolution.on_box import BoxScheme
from pide.solver.evolution.schedule import Schedule
from pide.solver.evolution.setting import Setting
from pide.solver.evolution.spacing import Spacing
from pide.solver.evolution.stepping import Pace
from tests.cases import mesh
from tests.options import STRIKE, black_scholes, call, cgmy, closed_form, merton, option

NOISE, UNIT = pide.Generator(sigma=1), pide.Interval(0, 1)
COLLAPSING = pide.Interval(lambda t: t / 4 - 3, lambda t: 3 - t / 4)


def assert_meets(found, truth, tolerance=1e-6):
    error = np.max(abs(np.array(found.value) / truth - 1))
    assert error <= found.accuracy + 3e-8 and found.accuracy <= tolerance


def digital(x):
    return x > STRIKE


@pytest.mark.parametrize(
    ("problem", "price"),
    [
        (option(cgmy(1, 5, 5, 0.5), call, 1, 0.1), 19.812948843),
        (option(cgmy(1, 5, 5, 1.5), call, 1, 0.1, reach=(12, 12)), 49.790905469),
        (option(merton(), call, 0.25, 0.05), 4.3912457),
        (
            option(black_scholes(), digital, 1, 0.05, 90),
            closed_form(math.log(90), 0.04, 0.05, True),
        ),
    ],
)
def test_european_prices(problem, price):
    assert_meets(pide.solve(problem), price)


def test_a_down_and_out_call():
    barrier, x = math.log(90), STRIKE
    mirrored = math.exp(1.5 * (barrier - x)) * closed_form(2 * barrier - x, 0.04, 0.05)
    problem = replace(option(black_scholes(), call, 1, 0.05, reach=(x - barrier, 3)), exterior=0)
    assert_meets(pide.solve(problem), closed_form(x, 0.04, 0.05) - mirrored)


def test_exits_by_a_horizon():
    n = np.arange(1, 20_001, 2)
    modes, rates = 4 / (n * np.pi) * np.sin(0.3 * n * np.pi), (n * np.pi) ** 2 / 2
    left = pide.exit_probability(NOISE, UNIT, lambda x: abs(x - 0.5) > 0.4, 0.3, horizon=0.1)
    assert_meets(left, 1 - modes @ np.exp(-0.1 * rates))
    time = pide.mean_exit_time(NOISE, UNIT, 0.3, horizon=0.1)
    assert_meets(time, modes @ (-np.expm1(-0.1 * rates) / rates))


def test_coefficients_and_killing_in_time_and_values_at_any_time():
    def sigma(t):
        return 0.3 if t < 0.4 else 0.1

    generator = pide.Generator(sigma=sigma, drift=lambda t, x: 0.1 * t - sigma(t) ** 2 / 2)
    u = pide.solve(option(generator, call, 1, lambda x, t: 0.1 * t, reach=(3, 3)))
    assert_meets(u, closed_form(STRIKE, 0.042, 0.05))
    x, t = STRIKE + np.array([-0.05, 0.1]), np.array([[0.2], [0.7]])
    truth = closed_form(x, np.array([[0.024], [0.003]]), 0.05 * (1 - t**2))
    assert u(x, t=t) == pytest.approx(truth, abs=2e-5)
    assert (u(x, t=1) == call(x)).all()


@pytest.mark.parametrize("solver", ["tensor", "mesh"])
@pytest.mark.parametrize("domain", [UNIT, pide.Interval(lambda t: -t * t, lambda t: 1 + t)])
def test_a_known_solution_with_jumps(solver, domain):
    def exact(x, t):
        return np.exp(x / 2) * (2 + np.sin(3 * t))

    def source(x, t):
        rate = 0.125 + 0.2 + 2 * (1 / (1 - 0.15) - 1) - 0.3
        return -3 * np.exp(x / 2) * np.cos(3 * t) - rate * exact(x, t)

    generator = pide.Generator(sigma=1, drift=0.4, jumps=pide.Exponential(2, 0.3))
    data = {"source": source, "exterior": exact, "terminal": exact, "killing": 0.3}
    problem = pide.Problem(generator, domain, **data, horizon=1, start=0.4)
    if domain.moves and solver == "mesh":
        with pytest.raises(pide.InputError, match="ends that move; the tensor solver can"):
            pide.solve(problem, solver=solver)
    else:
        assert_meets(pide.solve(problem, 1e-4, solver=solver), exact(0.4, 0), 1e-4)


def test_moving_ends_against_andersons_series():
    drifting = pide.Generator(sigma=1, drift=0.5)
    assert_meets(
        pide.exit_probability(drifting, COLLAPSING, "upper", 0, horizon=12), 0.888434919926
    )
    time = pide.mean_exit_time(drifting, COLLAPSING, 0, horizon=20)
    assert_meets(time, 3.41329171410)
    assert time(2.5, t=4) == 0 < time(1.5, t=4)


@pytest.mark.parametrize(("solver", "tolerance"), [("tensor", 1e-6), ("mesh", 1e-4)])
def test_a_wall_that_reflects(solver, tolerance):
    ends = {"terminal": lambda x: x < 0.5, "reflect": lambda x: x <= 0}
    u = pide.solve(
        pide.Problem(NOISE, pide.Interval(0, 9), **ends, horizon=1, start=0.2), solver=solver
    )
    assert_meets(u, ndtr(0.3) - ndtr(-0.7), tolerance)


def test_an_exchange_option_whose_kink_is_oblique():
    generator = pide.Generator(sigma=[0.2, 0.3], correlation=0.4, drift=[-0.02, -0.045])
    box = pide.Rectangle((-2, 2), (-2, 2))
    payoff = {"terminal": lambda x, y: np.maximum(np.exp(x) - np.exp(y), 0)}
    u = pide.solve(pide.Problem(generator, box, **payoff, horizon=1, start=(0, 0)), 1e-3)
    assert_meets(u, 2 * ndtr(math.sqrt(0.082) / 2) - 1, 1e-3)


def test_a_known_solution_on_a_mesh():
    def exact(x, y, t):
        return np.exp(x + y / 2 + 0.625 * (1 - t))

    data = {"terminal": exact, "exterior": exact, "horizon": 1, "start": (-0.5, 0.5)}
    u = pide.solve(pide.Problem(NOISE, mesh("l-shape"), **data), 1e-3)
    assert_meets(u, exact(-0.5, 0.5, 0), 1e-3)
    assert u(-0.5, -0.5, t=0.5) == pytest.approx(exact(-0.5, -0.5, 0.5), rel=1e-3)


@pytest.mark.parametrize(
    ("problem", "truth"),
    [
        (option(black_scholes(), call, 1, 0.05), closed_form(STRIKE, 0.04, 0.05)),
        (
            option(black_scholes(), digital, 1, 0.05, 90),
            closed_form(math.log(90), 0.04, 0.05, True),
        ),
        (
            pide.Problem(
                pide.Generator(sigma=1, drift=0.5), COLLAPSING, source=1, horizon=12, start=0
            ),
            3.41329171410,
        ),
    ],
    ids=["kink", "step", "moving ends"],
)
def test_the_order_in_time_and_in_space(problem, truth):
    schedule = Schedule(problem)
    spacing = Spacing.first(Setting(schedule, 1e-6), degree=10)

    def error(spacing, pace):
        found = solved_on(schedule, BoxScheme(spacing).nodes(), pace, 1e-6)
        return abs(found.at(0, problem.starts)[0] - truth)

    assert math.log2(error(spacing, Pace(16, 4)) / error(spacing, Pace(64, 4))) / 2 > 3.5
    low, high = (error(replace(spacing, degree=n), Pace(48, 5)) for n in (2, 5))
    assert high < low / 100


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"terminal": 1.0}, "needs a horizon"),
        ({"source": lambda x, t: t}, "source has a parameter named t"),
        ({"horizon": -1}, "horizon must be above 0"),
        ({"horizon": 1, "terminal": lambda x: np.log(x - 0.5)}, "terminal is nan"),
        ({"domain": COLLAPSING}, "ends that move need a horizon"),
        ({"domain": pide.Interval(0, lambda t: 1 + (t > 0.3)), "horizon": 1}, "leaps at t = 0.3"),
    ],
)
def test_refusals(given, cause):
    with pytest.raises(pide.InputError, match=cause):
        pide.solve(pide.Problem(NOISE, **{"domain": UNIT} | given))


def test_a_time_outside_the_problem_is_refused():
    with pytest.raises(pide.InputError, match="between 0 and the horizon"):
        pide.mean_exit_time(NOISE, UNIT, horizon=1)(0.5, t=2)
    with pytest.raises(pide.InputError, match="no horizon"):
        pide.mean_exit_time(NOISE, UNIT)(0.5, t=0)


def test_a_pulse_between_the_times_of_any_scan():
    pulse = {"source": lambda t: 1.0 * (0.3 < t < 0.3001), "horizon": 1, "start": 0}
    assert pide.solve(pide.Problem(NOISE, pide.Interval(-9, 9), **pulse)).value == pytest.approx(
        1e-4
    )


def test_a_kink_that_a_drift_carries_with_no_diffusion():
    data = {"terminal": abs, "horizon": 1, "start": -0.5}
    u = pide.solve(pide.Problem(pide.Generator(drift=1), pide.Interval(-5, 5), **data), 1e-4)
    assert_meets(u, 0.5, 1e-4)


def test_a_count_and_its_ties():
    count, room = pide.Generator(jumps=pide.Fixed(3, size=1)), pide.Interval(-0.5, 6.5)
    problem = pide.Problem(count, room, terminal=lambda x: x < 1.5, horizon=1, start=0)
    assert_meets(pide.solve(problem), 4 * math.exp(-3))
    with pytest.raises(pide.InputError, match="land exactly"):
        pide.solve(replace(problem, terminal=lambda x: x <= 1))


@pytest.mark.parametrize(
    ("sigma", "price"), [(0.1, 9.8716), (0.2, 8.9307), (0.3, 6.3272), (0.5, 1.9094)]
)
def test_haugs_double_no_touch_prices(sigma, price):
    barriers = pide.Interval(math.log(80), math.log(120))
    terms = {"terminal": 10, "horizon": 0.25, "killing": 0.05, "start": STRIKE}
    u = pide.solve(pide.Problem(black_scholes(sigma, 0.03), barriers, **terms))
    assert round(u.value, 4) == price
