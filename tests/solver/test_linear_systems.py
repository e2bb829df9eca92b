import numpy as np
import pytest
from scipy.linalg import schur, solve_sylvester

from pide.solver.linalg.krylov import gmres
from pide.solver.linalg.sylvester import solve_triangular


@pytest.mark.parametrize("sizes", [(1, 1), (2, 3), (25, 7), (49, 80)])
@pytest.mark.parametrize("symmetry", [0, 0.5, 1])
def test_back_substitution_agrees_with_lapack(sizes, symmetry):
    rng = np.random.default_rng(sizes)

    def forms(n):
        matrices = rng.normal(size=(2, n, n)) - 3 * np.sqrt(n) * np.eye(n)
        return np.array([schur(m + symmetry * m.T)[0] for m in matrices])

    a, b, loads = forms(sizes[0]), forms(sizes[1]), rng.normal(size=(2, 2, *sizes))
    found = solve_triangular(a[:, None], b[None], loads)
    for i, j in np.ndindex(2, 2):
        assert found[i, j] == pytest.approx(solve_sylvester(a[i], b[j].T, loads[i, j]), abs=1e-13)


def test_an_interrupt_passes_through_gmres():
    def interrupted(x):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        gmres(interrupted, np.ones(5), 1e-9)
    assert gmres(lambda x: 2 * x, np.ones(5), 1e-9) == pytest.approx(0.5)
