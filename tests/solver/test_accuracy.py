"""The reported accuracy is honest, on seeded random models of every kind."""

from dataclasses import replace

import numpy as np
import pytest

import pide
from pide.sequential.ratio.surface import surface_of
from pide.solver import Tolerances
from pide.solver.tensor import grading
from pide.solver.tensor.levels import JointLevel, grid_of
from tests.cases import close, counts, reference, tilted
from tests.on_grid import exits_on
from tests.random_models import random_model, wide_model


def much_finer(model, surface, exits):
    """Half the cells' width, finer ends and a higher degree; or a far finer grid for a lattice."""
    finer = surface_of(model, surface.tolerance / 100)
    grid, meshes = grid_of(exits.alone), []
    if grid is None:
        return finer.to(Tolerances.all(surface.tolerance / 10)).at(exits.bounds)
    if isinstance(exits.joint, JointLevel):
        grid = exits.joint.grid if exits.joint.grid.covers(grid) else grid
        grid = replace(grid, free=exits.joint.grid.free)
    for mesh in grid.meshes:
        ends = [mesh[0] + (mesh[1] - mesh[0]) / 8, mesh[-1] - (mesh[-1] - mesh[-2]) / 8]
        meshes.append(np.unique([*mesh, *ends, *(mesh[1:] + mesh[:-1]) / 2]))
    grid = replace(grid, meshes=tuple(meshes), degree=grid.degree + 1)
    return exits_on(finer.operator, exits.bounds, grid, surface.tolerance / 1000)


@pytest.mark.parametrize("seed", range(200))
def test_accuracy_is_at_most_three_times_too_optimistic(seed):
    model = random_model(seed)
    surface = surface_of(model)
    exits = surface.at(np.array(model.bounds))
    truth = much_finer(model, surface, exits)
    assert abs(exits.last / truth.last - 1).max() <= 3 * exits.time_accuracy
    assert abs(exits.either / truth.either - 1).max() <= 3 * exits.chance_accuracy


@pytest.mark.parametrize("width", [1e-5, 3e-6, 1e-6])
def test_very_thin_cells_leave_the_result_right(width, monkeypatch):
    model = replace(reference("jump-size"), bounds=[[-12, 12]] * 2)
    truth, sound = pide.evaluate(model, tolerance=1e-8), grading.first_mesh
    nodes = [12 - width, 12 - 2 * width]
    monkeypatch.setattr(grading, "first_mesh", lambda *given: np.union1d(sound(*given), nodes))
    found = pide.evaluate(model)
    assert found.accuracy <= 1e-6
    assert found.mean_time == close(truth.mean_time, 3 * found.accuracy)
    assert found.error == close(truth.error, 3 * found.accuracy)


@pytest.mark.parametrize("gap", [1e-5, 1e-7, 1e-8])
def test_a_kink_beside_an_end_leaves_the_result_right(gap):
    """Seven jumps cross all but a ``gap`` of the interval, on which little depends."""
    noisy = replace(
        counts(1.0, 2.0, sigma=1.0), h1=pide.Hypothesis(drift=1, jumps=pide.Fixed(2, 1))
    )
    model, width = pide.Model([noisy, noisy], correlation=0.5), 7 * np.log(2)
    truth, found = (pide.evaluate(model, [[-2.3, width - 2.3 + g]] * 2) for g in (0, gap))
    assert found.mean_time == close(truth.mean_time, gap + 2e-6)
    assert found.error == close(truth.error, 2 * gap + 2e-6)


@pytest.mark.parametrize("seed", [1523, 1542])
def test_the_smallest_of_infinitely_many_jumps_cause_no_noise(seed):
    model, bounds = wide_model(seed), np.array([[-18, 26.7], [-24.2, 25.6]])
    one, other = (pide.evaluate(model, bounds + move).mean_time for move in (0, 1e-9))
    assert one == pytest.approx(other, rel=1e-7)


def test_rounding_under_a_faint_signal_is_reported():
    def under(tilt, move=0.0):
        model = pide.Model([tilted(pide.Exponential(2, 0.5), tilt)])
        return pide.evaluate(model, [[-25 - move, 25]])

    results = [under(1e-5, move) for move in (0, 1e-12, 2e-12, 3e-12)]
    errors = [result.error["0"] for result in results]
    assert np.ptp(errors) / errors[0] < 3 * results[0].accuracy
    with pytest.raises(pide.SolveError, match="try a larger tolerance"):
        under(1e-7)
