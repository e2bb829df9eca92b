"""The first eigenvalue of −L in a domain, with either solver."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pide.errors import InputError
from pide.numerics.threads import one_thread
from pide.solver.linalg.decay import slowest_mode
from pide.solver.problem.data import Data
from pide.solver.problem.domain import Domain
from pide.solver.problem.generator import Generator
from pide.solver.problem.problem import Problem
from pide.solver.refinement.choice import Solver
from pide.solver.refinement.refine import refine
from pide.solver.refinement.system import System
from pide.solver.refinement.two_degrees import TwoDegrees
from pide.solver.solve import solved_alone

_ARNOLDI_SHARE = 0.1  # of the tolerance, for the residual of the eigenfunction


@dataclass(frozen=True)
class Eigenvalue:
    """``accuracy`` is the estimated relative error of the ``value``, as on a `Solution`."""

    value: float
    accuracy: float
    solver: str
    unknowns: int


def first_eigenvalue(
    generator: Generator,
    domain: Domain,
    tolerance: float | None = None,
    *,
    killing: Data = 0.0,
    reflect: Callable[..., Any] | None = None,
    solver: Solver | None = None,
    degree: int | None = None,
    adapt: bool = True,
) -> Eigenvalue:
    """The least λ for which L u − q u = −λu in the domain, with u = 0 outside it.

    In the long run, the chance of still being inside falls like e^(−λt). The ``killing`` q and
    ``reflect`` are as in a `Problem`, and the other options as in `solve`.
    """
    problem = Problem(generator, domain, source=1.0, killing=killing, reflect=reflect)
    if problem.is_lattice_walk:
        raise InputError(
            "with jumps of fixed sizes alone, the first eigenvalue depends on the lattice that "
            "the start lies on; pide.exit_time gives the law from one start"
        )
    with one_thread():
        first = solved_alone(problem, tolerance, solver, degree, adapt=False)
        assert isinstance(first, TwoDegrees)
        level = refine(_EigenLevel(replace(first.batch, adapt=adapt), first.system))
    return Eigenvalue(level.eigenvalue, float(level.accuracies[0]), level.method, level.unknowns)


class _EigenLevel(TwoDegrees):
    """The mesh is that of the mean exit time, whose mean under the eigenfunction is about 1/λ."""

    def cause(self) -> str:
        return f"{super().cause()}, or a strong drift leaves the eigenvalue ill-conditioned"

    def _estimate(self, coarse: System) -> tuple[float, float, Any]:
        systems: Any = self.system, coarse
        tolerance = _ARNOLDI_SHARE * self.batch.tolerance
        fine, rough = (slowest_mode(system.operator, tolerance) for system in systems)
        self.eigenvalue = fine.rate
        change = abs(rough.rate / fine.rate - 1)
        weights = abs(systems[0].operator.at(fine.function, self._probes))
        weights /= abs(weights @ self.system.at(self._probes))
        shares, spread = self.system.shares(coarse, self._probes, weights)
        # The cells say where the error lies, and the eigenvalues how large it is at least.
        factor = max(change / spread, 1) if spread else 1
        if isinstance(shares, np.ndarray):
            return max(change, spread), fine.residual, factor * shares
        return max(change, spread), fine.residual, [factor * own for own in shares]
