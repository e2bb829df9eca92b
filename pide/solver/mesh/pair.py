"""The exits of one coordinate or two, for each of their variants, by the mesh solver."""

import numpy as np

from pide.errors import InputError
from pide.numerics import Array
from pide.solver.discretisation import Discretisation
from pide.solver.mesh import tuning
from pide.solver.mesh.exits import Answer, exit_chance, joint_chance, mean_time
from pide.solver.problem import ExitProblem
from pide.solver.solution import TINY, Exits, Solution


def solve(problem: ExitProblem, tolerance: float) -> Solution:
    if any(problem.is_lattice(coordinate) for coordinate in problem.coordinates):
        raise InputError(
            "the mesh solver cannot follow a ratio that moves on a lattice, as with counts; "
            "the tensor solver can"
        )
    is_pair = len(problem.coordinates) == 2
    share = tuning.ALONE_SHARE if is_pair else 1.0
    times, chances = [], []  # [coordinate][variant]
    for k, coordinate in enumerate(problem.coordinates):
        singles = [problem.alone(k).variant((v,)) for v in range(coordinate.variants)]
        times.append([mean_time(single, share * tolerance) for single in singles])
        chances.append([exit_chance(single, share * tolerance) for single in singles])
    own_chances, own_times = _values(chances), _values(times)

    firsts, joints = {}, {}
    first, both = np.zeros(()), np.zeros(())
    if is_pair:
        rest = (1 - 2 * share) * tolerance
        first, both = np.zeros_like(np.outer(*own_times)), np.outer(*own_chances)
        for i, j in np.ndindex(first.shape):
            operator = problem.variant((i, j))
            firsts[i, j] = mean_time(operator, rest, max(own_times[0][i], own_times[1][j]))
            first[i, j] = firsts[i, j].value
            if len(problem.couplings):
                scale = max(own_chances[0][i], own_chances[1][j], TINY)
                joints[i, j] = joint_chance(operator, [chances[0][i], chances[1][j]], rest, scale)
                both[i, j] = joints[i, j].value
        both -= np.outer(*own_chances)

    def sample(variants: tuple[int, ...], points: tuple[Array, ...]) -> Array:
        own = tuple(chances[k][v](points[k]) for k, v in enumerate(variants))
        if not is_pair:
            return own[0]
        covariance = joints[variants](*points) - np.outer(*own) if joints else 0.0
        return np.add.outer(*own) - Exits(own, (), covariance).both

    return Solution(
        Exits(own_chances, own_times, covariance=both, first=first),
        time_accuracy=_accuracy([*times, list(firsts.values())]),
        chance_accuracy=_accuracy([*chances, list(joints.values())]),
        discretisation=Discretisation.first(problem, tolerance),
        unknowns=(),
        sample_either=sample,
    )


def _values(answers: list[list[Answer]]) -> tuple[Array, ...]:
    return tuple(np.array([answer.value for answer in own]) for own in answers)


def _accuracy(parts: list[list[Answer]]) -> float:
    """The sum of each part's worst."""
    return sum(max((answer.accuracy for answer in part), default=0.0) for part in parts)
