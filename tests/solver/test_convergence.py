import numpy as np
import pytest

from pide.sequential.ratio.surface import surface_of
from pide.solver.tensor.grid import Grid
from pide.solver.tensor.plan import Grids, first_grids
from pide.solver.tensor.sensitivity import Linearisation
from tests.cases import VALUES, reference
from tests.on_grid import exits_on


def problem_of(name):
    model = reference(name)
    return surface_of(model).operator, np.array(model.bounds, float)


def error_on(name, cells, degree):
    operator, bounds = problem_of(name)
    meshes = tuple(
        np.interp(np.arange(2 * cells + 1), [0, cells, 2 * cells], [l, 0, r]) for l, r in bounds
    )
    exits = exits_on(operator, bounds, Grid(meshes, degree), 1e-11)
    return abs(exits.last.ravel() / list(VALUES[name]["mean_time"].values()) - 1).max()


def test_nodal_values_converge_at_twice_the_degree():
    """With independent sensors the corners are mild, so uniform cells show the full order."""
    errors = [error_on("drift-independent", cells, 3) for cells in (2, 4, 8)]
    assert np.log2(errors[0] / errors[1]) == pytest.approx(6, abs=0.6)
    assert np.log2(errors[1] / errors[2]) == pytest.approx(6, abs=0.6)


def test_correlation_leaves_the_order_that_its_corners_allow():
    """Whitened, the widest corner has the angle ω = arccos(−ρ), and the order is 2π/ω."""
    errors = [error_on("drift-correlated", cells, 4) for cells in (8, 16)]
    assert np.log2(errors[0] / errors[1]) == pytest.approx(2 * np.pi / np.arccos(-0.6), abs=0.3)


@pytest.mark.parametrize("name", ["drift-correlated", "jump-size-common-shocks", "sampled-drift"])
def test_adjoint_gradients_match_differences_of_full_solves(name):
    operator, bounds = problem_of(name)
    grid = first_grids(operator, bounds, 1e-7).alone
    for index, side in np.ndindex(2, 2):
        move = np.zeros((2, 2))
        move[index, side] = 1e-3
        moved = (bounds + move, bounds - move)
        ahead, behind = (exits_on(operator, b, grid.stretched(operator, b), 1e-11) for b in moved)
        slopes = np.array([ahead.last - behind.last, ahead.either - behind.either]) / 2e-3
        found = Linearisation(operator, bounds, Grids(grid, grid)).derivative(index, side)
        assert found == pytest.approx(slopes, rel=1e-3, abs=2e-5)
