"""When to stop a process whose law is hidden."""

from dataclasses import dataclass

from pide.numerics import Array
from pide.solver.problem.operator import Operator


@dataclass(frozen=True)
class Window:
    """Where the choice can depend on an axis: from ``speeds``[0]·t − ``margin`` to
    ``speeds``[1]·t + ``margin``. The odds change by about a factor e over a length ``scale``."""

    margin: float
    scale: float = 1.0
    speeds: tuple[float, float] = (0.0, 0.0)


@dataclass(frozen=True, eq=False)
class Hidden:
    """A process from the origin, on one or two independent axes, in one of several cases.

    In case c, axis k follows its variant ``variants[c, k]``. The state tells the odds: case c has
    the log-likelihood ``slopes[c]``·x + ``rates[c]``·t. Any cases past those that have slopes are
    only followed, and have no say in the policy. Chances below ``negligible`` do not matter.

    Under a clock of steps, a process with no jump measure is a Brownian motion seen at each step.
    """

    operator: Operator
    variants: Array
    slopes: Array
    rates: Array
    windows: tuple[Window, ...]
    negligible: float

    @property
    def interval(self) -> float:
        return self.operator.clock.interval


@dataclass(frozen=True, eq=False)
class Costs:
    """In case c, time costs ``running[c]``, and to stop with an option costs ``final[option, c]``.

    With p the cases' chances given the state, the least cost from a look on is

        V = min( min over the options of p·final,  gap · p·running + E V at the next look ),

    and a policy's whole cost is the sum of its mean costs in the cases.
    """

    running: Array
    final: Array
