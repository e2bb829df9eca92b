"""The general exit problem."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pide.errors import InputError, require_positive
from pide.numerics import Array
from pide.solver.problem.data import Data, require_data, require_range, sample, spelt
from pide.solver.problem.domain import Box, Domain
from pide.solver.problem.exterior import Beyond, Both
from pide.solver.problem.generator import Generator
from pide.solver.problem.operator import Operator
from pide.solver.problem.survey.exterior import Survey
from pide.solver.problem.survey.sides import along_side
from pide.solver.problem.timeline import Moment, coefficients, is_timed

SCAN = 1000  # points on each axis
_DATA = ("source", "exterior", "killing", "terminal", "obstacle")


@dataclass(frozen=True)
class Problem:
    """L u − q u = −f in the ``domain``, and u = g everywhere outside it.

    L is the ``generator``, f the ``source``, g the ``exterior`` and q ≥ 0 the ``killing``. Each
    of the last three is a number or a function of the coordinates. With τ the exit time,

        u(x) = E[e^{−∫q} g(X(τ)) + ∫ e^{−∫q} f(X(t)) dt up to τ],   from X(0) = x.

    ``start`` is the point, or the list of points, at which u is wanted most. The part of the
    boundary where ``reflect`` is true is no exit: the process is pushed back along the normal,
    and a jump past that part lands on it.

    With a ``horizon`` T, the equation is ∂u/∂t + L u − q u = −f before T, and u is ``terminal`` at
    T. Any function with a parameter named ``t`` then depends on time. With an ``obstacle``, one may
    stop at any moment and take that reward, and u is the value of stopping at the best one.
    """

    generator: Generator | Operator
    domain: Domain
    _: KW_ONLY
    source: Data = 0.0
    exterior: Data = 0.0
    killing: Data = 0.0
    start: ArrayLike | None = None
    reflect: Callable[..., Any] | None = None
    terminal: Data | None = None
    horizon: float | None = None
    obstacle: Data | None = None

    def __post_init__(self) -> None:
        if isinstance(self.generator, Operator):  # pide's own, which needs no checks
            return
        if not isinstance(self.generator, Generator):
            raise InputError("the generator must be a pide.Generator")
        if not isinstance(self.domain, Domain):
            raise InputError("the domain must be a pide.Interval, a pide.Rectangle or a pide.Mesh")
        require_data(source=self.source, exterior=self.exterior, killing=self.killing)
        if isinstance(self.reflect, str):
            object.__setattr__(self, "reflect", self.domain.group(self.reflect))
        if self.reflect is not None and not callable(self.reflect):
            raise InputError(
                f"reflect must be a function, such as lambda x: x <= 0, not {self.reflect!r}"
            )
        outside = self.starts[:, ~self.domain.contains(self.starts)]
        if outside.size:
            raise InputError(f"the start {spelt(outside[:, 0])} is outside the domain")
        self._require_time_and_rewards()
        if callable(self.exterior) and "exterior" not in self.timed and self.domain.is_bounded:
            self._refuse_data_on_the_boundary_alone()

    @property
    def bounds(self) -> Array:
        """Of the box around the domain, as [axis, lower or upper]."""
        return self.domain.bounds

    @property
    def is_stepped(self) -> bool:
        """Whether it is solved in steps of time, or of the search for where to stop."""
        return self.horizon is not None or self.obstacle is not None

    @cached_property
    def timed(self) -> list[str]:
        """The names of the data and the coefficients that depend on time."""
        named = {name: getattr(self, name) for name in _DATA}
        if isinstance(self.generator, Generator):
            named |= coefficients(self.generator)
        return [name for name, data in named.items() if is_timed(data, self.horizon is None)]

    def at_moment(self, moment: Moment, domain: Domain | None = None) -> "Problem":
        """The stationary problem whose data are those of the ``moment``, whenever they are read."""
        assert isinstance(self.generator, Generator)
        if self.horizon is None:
            return replace(self, start=None, obstacle=None)
        return replace(
            self,
            generator=moment.bound_generator(self.generator),
            domain=domain or self.domain.at(moment.t),
            source=moment.bound(self.source),
            exterior=moment.bound(self.exterior),
            killing=moment.bound(self.killing),
            start=None,
            terminal=None,
            horizon=None,
            obstacle=None,
        )

    @property
    def dimension(self) -> int:
        return len(self.bounds)

    def variant(self, indices: Sequence[int]) -> "Problem":
        """The problem with just one variant of the process on each axis."""
        exterior = self.exterior
        if isinstance(exterior, Beyond | Both):
            exterior = exterior.variant(indices)
        return replace(self, generator=self.operator.variant(indices), exterior=exterior)

    def marginal(self, k: int) -> "Problem":
        """The mean time in which axis k alone leaves its interval, from 0."""
        return mean_time_problem(self.operator.marginal(k), self.bounds[[k]])

    def from_start(self, x: Array | float) -> "Problem":
        """The mean time from x, as one from the origin: the bounds move the other way."""
        return mean_time_problem(self.operator, self.bounds - np.reshape(x, (-1, 1)))

    @property
    def uncertainty(self) -> float:
        """The relative error that the operator's data leave, and no mesh removes."""
        # Cells far beyond a core add little to u, and their rounding shows as the cut moves.
        widths = np.sqrt(np.ptp(self.bounds, axis=1) * np.ptp(self.domain.core, axis=1))
        sides = zip(self.operator.axes, widths.tolist(), strict=True)
        return sum(process.uncertainty + process.rounding(width) for process, width in sides)

    @cached_property
    def starts(self) -> Array:
        """[axis, point]."""
        if self.start is None:
            return np.empty((self.dimension, 0))
        try:
            points = np.asarray(self.start, float)
        except (TypeError, ValueError):
            points = np.empty(0)
        if not points.size or (self.dimension == 2 and points.shape[-1:] != (2,)):
            wanted = "a number" if self.dimension == 1 else "a pair (x, y)"
            raise InputError(f"start must be {wanted} or a list of them, not {self.start!r}")
        return points.reshape(-1, self.dimension).T

    @cached_property
    def reflecting_sides(self) -> Array | None:
        """Of a box, as [axis, lower or upper]; or None if a side reflects only in part."""
        sides = np.zeros((self.dimension, 2), bool)
        if self.reflect is None:
            return sides
        for k, end in np.ndindex(sides.shape):
            points = along_side(self.reflect, self.bounds, k, end, self.skin)
            chosen = sample("reflect", self.reflect, points) != 0
            points[k] += self.skin[k] if end else -self.skin[k]  # where x < 0 holds too
            chosen |= sample("reflect", self.reflect, points) != 0
            if chosen.any() != chosen.all():
                return None
            sides[k, end] = chosen.all()
        return sides

    @cached_property
    def walls(self) -> Array:
        """[axis, lower or upper]: the sides of a box that reflect, and infinite for the others."""
        sides = self.reflecting_sides if isinstance(self.domain, Box) else None
        return np.where(False if sides is None else sides, self.bounds, [-np.inf, np.inf])

    @cached_property
    def probes(self) -> Array:
        return self.domain.probes()

    @property
    def watched(self) -> Array:
        """The points at which the tolerance holds."""
        return self.starts if self.starts.size else self.probes

    @cached_property
    def operator(self) -> Operator:
        if isinstance(self.generator, Operator):
            return self.generator
        self.domain.require_bounded()
        inside = self.domain.extremes() if self.generator.varies else self.bounds[:, :1]
        return self.generator.operator(self.bounds, inside, deep=callable(self.exterior))

    @cached_property
    def survey(self) -> Survey | None:
        """Of an exterior that varies."""
        if not callable(self.exterior):
            return None
        laws = self.generator.laws(self.dimension) if isinstance(self.generator, Generator) else []
        reflects = self.reflecting_sides if isinstance(self.domain, Box) else None
        return Survey(self.exterior, self.operator, self.bounds, self.skin, laws, reflects)

    @cached_property
    def limits(self) -> tuple[float, float]:
        """What u cannot pass, by the maximum principle, where the data plainly say so."""
        if callable(self.source) or self.is_stepped or not self.domain.is_bounded:
            return -np.inf, np.inf
        if self.survey is None:
            lowest, highest = min(self.offset, 0), max(self.offset, 0)
        elif self.survey.is_indicator:
            lowest, highest = 0, 1
        else:
            return -np.inf, np.inf
        return -np.inf if self.source < 0 else lowest, np.inf if self.source > 0 else highest

    @property
    def is_lattice_walk(self) -> bool:
        """Whether on some axis the process stands still between jumps, all of fixed sizes."""
        if isinstance(self.generator, Generator) and self.generator.varies_between_jumps:
            return False
        return any(
            c.jumps is not None and not len(c.jumps.sizes) and not c.moves_between_jumps
            for c in self.operator.axes
        )

    @property
    def offset(self) -> float:
        """A constant exterior. The solvers find u minus this, which then has no exterior data."""
        return 0.0 if callable(self.exterior) else float(self.exterior)

    def killing_at(self, points: Array) -> Array:
        values = sample("killing", self.killing, points)
        return require_range("killing", values, points, values >= 0, "at least 0")

    def source_at(self, points: Array) -> Array:
        """The source of u minus the `offset`, with what the very longest jumps bring."""
        values = sample("source", self.source, points)
        for tail in self.survey.power_tails if self.survey else ():
            assert isinstance(self.generator, Generator)
            values = values + self.generator.intensity_at(points) * tail(points)
        return values - self.offset * self.killing_at(points) if self.offset else values

    def exterior_at(self, points: Array, strict: bool = True) -> Array:
        try:
            return sample("exterior", self.exterior, points, strict)
        except (ArithmeticError, ValueError, LookupError):
            # Data such as √x end at the boundary, which will do if no jump lands beyond it.
            lower, upper, skin = (
                x.reshape(-1, *[1] * (points.ndim - 1)) for x in (*self.bounds.T, self.skin)
            )
            nearest = points.clip(lower, upper)
        moved = np.where(abs(nearest - points) < 2 * skin.max(), nearest, points)
        return sample("exterior", self.exterior, moved)

    def inner_data(self, points: Array) -> Array:
        """The source plus the killing, at any points of the box."""
        named = {"source": self.source, "killing": self.killing}
        return np.add(*(sample(name, data, points, strict=False) for name, data in named.items()))

    @cached_property
    def abrupt(self) -> tuple[Array, Array]:
        """The points of a fine scan of the plane where `inner_data` bend sharply, and how much.

        They reveal small patches, which quadrature would miss.
        """
        if self.dimension == 1 or not (callable(self.source) or callable(self.killing)):
            return np.empty((2, 0)), np.empty(0)
        axes = (np.linspace(a, b, 2 * SCAN + 1)[1::2] for a, b in self.domain.core)
        values = self.inner_data(grid := np.array(np.meshgrid(*axes, indexing="ij")))
        around = values[2:, 1:-1] + values[:-2, 1:-1] + values[1:-1, 2:] + values[1:-1, :-2]
        bends = abs(around / 4 - values[1:-1, 1:-1])
        found = np.flatnonzero(bends > 2e-3 * abs(values).max())
        found = found[:: 1 + len(found) // 500]
        return grid[:, 1:-1, 1:-1].reshape(2, -1)[:, found], bends.ravel()[found]

    @cached_property
    def skin(self) -> Array:
        """By axis, how far outside the boundary its data are read, where x > 1 and x ≥ 1 agree."""
        core, whole = (np.nan_to_num(abs(x), posinf=0) for x in (self.domain.core, self.bounds))
        return np.maximum(1e-13 * core, 1e-15 * whole).max(axis=1)

    def _require_time_and_rewards(self) -> None:
        given = {"terminal": self.terminal, "obstacle": self.obstacle}
        require_data(**{name: data for name, data in given.items() if data is not None})
        if is_timed(self.reflect, needing=True):
            raise InputError("reflect cannot depend on time")
        if self.horizon is not None:
            require_positive(horizon=self.horizon)
        elif self.terminal is not None:
            raise InputError("terminal is the payoff at the horizon, so it needs a horizon")
        elif self.domain.moves:
            raise InputError("ends that move need a horizon")
        elif self.timed:
            raise InputError(
                f"{self.timed[0]} has a parameter named t, so it depends on time and needs a "
                "horizon; if t is a coordinate, name it x"
            )

    def _refuse_data_on_the_boundary_alone(self) -> None:
        """The solvers read g a `skin` outside, where x == 1 is false."""
        for k, ends in enumerate(self.bounds):
            points = np.repeat(self.probes, 2, axis=1)
            points[k] = np.resize(ends, points.shape[1])
            outward = np.zeros_like(points)
            outward[k] = np.resize([-self.skin[k], self.skin[k]], points.shape[1])
            on, outer = (self.exterior_at(p, strict=False) for p in (points, points + outward))
            differs = (on != 0) & (abs(on - outer) > 1e-3 * abs(on))
            inner = self.exterior_at((points - outward)[:, differs], strict=False)
            for end in points[k, differs][inner == outer[differs]]:
                name, beyond = "xy"[k], "<=" if end == ends[0] else ">="
                raise InputError(
                    f"the exterior is read just outside the boundary, where {name} == {end:g} "
                    f"is false; write {name} {beyond} {end:g}"
                )


def mean_time_problem(operator: Operator, bounds: Array) -> Problem:
    """The mean time in which the process, from the origin, leaves these bounds."""
    return Problem(operator, Box.unchecked(bounds), source=1.0, start=np.zeros(len(bounds)))
