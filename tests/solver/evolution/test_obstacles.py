import io
import math
import sys
from dataclasses import replace

import numpy as np
import pytest

import pide
from pide.solver.evolution import progress
from pide.solver.evolution.discretisation import solved_on
from pide.solver.evolution.on_box import BoxScheme
from pide.solver.evolution.schedule import Schedule
from pide.solver.evolution.setting import Setting
from pide.solver.evolution.spacing import Spacing
from pide.solver.evolution.stepping import Pace
from tests.options import STRIKE, black_scholes, cgmy, heston_put, merton, option, put

AMERICAN = option(black_scholes(), put, 1, 0.05, american=True)


@pytest.mark.parametrize(
    ("problem", "prices", "tolerance"),
    [
        (AMERICAN, 6.0903706, 1e-5),
        (
            option(merton(), put, 0.25, 0.05, [90, 100, 110], True),
            [10.003822, 3.241251, 1.419803],
            1e-5,
        ),
        (option(cgmy(1, 5, 5, 0.5), put, 1, 0.1, american=True), 11.21527, 1e-5),
        (heston_put([10]), [0.520030], 1e-4),
    ],
    ids=["Black-Scholes", "Merton", "CGMY", "Heston"],
)
def test_american_puts(problem, prices, tolerance):
    u = pide.solve(problem)
    assert u.value == pytest.approx(prices, rel=tolerance)
    assert u.accuracy <= tolerance


@pytest.mark.parametrize(("solver", "tolerance"), [("tensor", 1e-5), ("mesh", 1e-4)])
def test_the_bayes_test_of_a_drift(solver, tolerance):
    log_odds = pide.Generator(sigma=1, drift=lambda x: np.tanh(x / 2) / 2)
    costs = {"source": -0.05, "obstacle": lambda x: -1 / (1 + np.exp(abs(x))), "exterior": -1}
    u = pide.solve(pide.Problem(log_odds, pide.Interval(-9, 9), **costs, start=0), solver=solver)
    assert u.value == pytest.approx(-0.270593419917, rel=tolerance)
    edge, margin = 1.86139051486, 300 * tolerance
    x = np.array([edge - margin, edge + margin, 5])
    assert u.stops(x).tolist() == u.stops(-x).tolist() == [False, True, True]


def test_a_perpetual_put_in_the_price_itself():
    generator = pide.Generator(sigma=lambda s: 0.2 * s, drift=lambda s: 0.05 * s)
    reward = {"obstacle": lambda s: np.maximum(100 - s, 0), "killing": 0.05}
    u = pide.solve(pide.Problem(generator, pide.Interval(0, 1e4), **reward, start=100))
    edge = 100 * 2.5 / 3.5
    assert u.value == pytest.approx((100 - edge) * (edge / 100) ** 2.5, rel=1e-5)
    assert u.stops([edge - 0.1, edge + 0.1, 5000]).tolist() == [True, False, False]


def test_a_round_stopping_region_in_the_plane():
    # u = 1 + a²·log(r/a) − (r² − a²)/2 outside the disc of radius a, and 1 within it.
    def exact(x, y):
        r = np.maximum(np.hypot(x, y), 0.5)
        return 1 - 0.25 * np.log(2 * r) + (r**2 - 0.25) / 2

    data = {"source": -1, "exterior": exact, "obstacle": 1, "start": (0.7, 0.2)}
    box = pide.Rectangle((-1, 1), (-1, 1))
    u = pide.solve(pide.Problem(pide.Generator(sigma=1), box, **data))
    assert u.value == pytest.approx(exact(0.7, 0.2), rel=1e-4)
    assert u.stops([0.3, 0.42], [0.3, 0.42]).tolist() == [True, False]
    assert u.plot().axes[0].get_legend().get_texts()[0].get_text() == "stop"


def test_a_window_in_which_one_may_stop():
    # With a reward that rises to its peak at t = 0.5 and then vanishes, one waits until then.
    def reward(x, t):
        return (1 + t) * np.exp(x) * (t < 0.5)

    problem = pide.Problem(
        pide.Generator(sigma=0.3), pide.Interval(-3, 3), obstacle=reward, horizon=1, start=0
    )
    u = pide.solve(problem)
    assert u.value == pytest.approx(1.5 * math.exp(0.0225), rel=1e-5)
    assert not u.stops(0, t=0.2)


def test_the_stopping_region_grows_towards_the_horizon():
    u = pide.solve(AMERICAN)
    assert u.stops(np.log([80, 82, 300])).tolist() == [True, False, False]
    assert u.stops(math.log(88), t=[0.5, 0.95]).tolist() == [False, True]
    assert u(math.log(70)) == pytest.approx(30, abs=1e-12)
    assert [axes.get_xlabel() for axes in u.plot().axes[:2]] == ["x", "t"]


def test_the_error_falls_as_the_square_of_the_cells():
    schedule = Schedule(AMERICAN)
    spacing = Spacing.first(Setting(schedule, 1e-5), degree=2)

    def error(resolution):
        nodes = BoxScheme(replace(spacing, resolution=resolution)).nodes()
        found = solved_on(schedule, nodes, Pace(32, 4), 1e-5)
        return abs(found.at(0, np.array([[STRIKE]]))[0] - 6.0903706)

    # It turns on where the nodes fall, so the rate is fitted to several meshes.
    resolutions = np.geomspace(1, 12, 7)[2:]  # on coarser meshes the error still changes sign
    errors = [error(resolution) for resolution in resolutions]
    assert np.polyfit(np.log(resolutions), np.log(errors), 1)[0] < -1.8


def test_progress_shows_only_on_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr(progress, "PATIENCE", 0)
    problem = option(black_scholes(), put, 1, 0.05)
    pide.solve(problem)
    assert not capsys.readouterr().err
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal)
    pide.solve(problem)
    assert "steps in time" in terminal.getvalue()


def test_an_exercise_date_needs_a_window():
    def bermudan(is_date):
        data = {"obstacle": lambda x, t: np.maximum(x, 0) * is_date(t), "horizon": 1, "start": 0}
        return pide.solve(pide.Problem(pide.Generator(sigma=1), pide.Interval(-9, 9), **data))

    assert bermudan(lambda t: abs(t - 0.4) < 1e-6).value == pytest.approx(
        (0.2 / math.pi) ** 0.5, 1e-5
    )
    with pytest.raises(pide.InputError, match=r"t == 0\.4"):
        bermudan(lambda t: t == 0.4)


def test_endless_gain_is_refused():
    data = {"source": 1, "obstacle": 0, "reflect": lambda x: x < 2}
    with pytest.raises(pide.SolveError, match="no finite solution"):
        pide.solve(pide.Problem(pide.Generator(sigma=1), pide.Interval(0, 1), **data))
