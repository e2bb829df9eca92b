"""The times at which a user's function may break, however close together they are."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from pide.errors import InputError
from pide.numerics import Array
from pide.solver.problem.survey.features import branch_points, branches
from pide.solver.problem.timeline import Moment

_TRACED = np.linspace(1e-9, 1 - 1e-9, 9)
_GRAIN = 1e-12  # of the horizon


class _Compared(float):
    """A time that notes the numbers which it is asked to equal."""

    __hash__ = float.__hash__
    asked: list[float]

    def __eq__(self, other: object) -> bool:
        if isinstance(other, float | int):
            self.asked.append(other)
        return False


def instants(name: str, function: Callable[..., Any], point: Array, end: float) -> Array:
    """When some comparison in the ``function``, read at this ``point``, changes its outcome."""
    moment = Moment(0.0)
    bound = moment.bound(function)

    def at(t: Any) -> Any:
        moment.t = t
        return bound(*point)

    probe = _Compared(end / 3)
    probe.asked = []
    with suppress(Exception):  # reading the values reports what is wrong with a function
        at(probe)
    for t in probe.asked:
        if 0 < t < end:
            raise InputError(
                f"{name} tests t == {t:g}, which holds for no length of time; "
                f"give it a window, as in abs(t - {t:g}) < {1e-6 * end:.0e}"
            )

    def codes(times: Array) -> Array:
        return np.array([branches(at, np.array([t])) for t in times])

    return branch_points(codes, end * _TRACED, _GRAIN * end)
