"""A user's description of a process, and the operator that the solvers take."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np

from pide.errors import InputError, require_nonnegative
from pide.levy import JumpLaw, LevyProcess, Sum
from pide.levy.process import Meaning, counted
from pide.numerics import Array
from pide.solver.problem.data import Data, require_data, require_range, sample
from pide.solver.problem.isotropic import UNCERTAINTY, Isotropic
from pide.solver.problem.joint import JointJumps
from pide.solver.problem.laws import law_measure, side_by_side
from pide.solver.problem.measure import JumpMeasures
from pide.solver.problem.operator import Coupling, Operator
from pide.solver.problem.process import Process

type ByAxis[T] = T | Sequence[T]


@dataclass(frozen=True, kw_only=True)
class Generator:
    """L u = ½ Σ σᵢ² ∂ᵢ²u + ρ σ₁σ₂ ∂₁∂₂u + Σ bᵢ ∂ᵢu + ∫[u(x + y) − u(x)] ν(dy)

    ``sigma`` is σ, ``correlation`` is ρ and ``drift`` is b. Each is a number or a function of
    the coordinates. ``mean`` or ``compensated_drift`` may stand for ``drift``, as in a model file.
    ``jumps`` is a law of jumps along an axis. A pair gives each axis its own value.

    Of each axis's jumps, those at ``common_jump_rate`` come at the same moments. ``joint_jumps``
    adds jumps from any density in the plane, or `Isotropic` ones. ``jump_intensity``, a number or
    a function of the coordinates, multiplies all of ν.
    """

    sigma: ByAxis[Data] = 0.0
    correlation: Data = 0.0
    drift: ByAxis[Data] | None = None
    mean: ByAxis[Data] | None = None
    compensated_drift: ByAxis[Data] | None = None
    jumps: ByAxis[JumpLaw | None] = None
    common_jump_rate: float = 0.0
    joint_jumps: JointJumps | Isotropic | None = None
    jump_intensity: Data = 1.0

    def __post_init__(self) -> None:
        if len(self._meanings) > 1:
            raise InputError(f"give only one of {' and '.join(self._meanings)}")
        for name in ("sigma", *self._meanings):
            for data in self._by_axis(name):
                require_data(**{name: data})
        require_data(correlation=self.correlation, jump_intensity=self.jump_intensity)
        if not callable(self.jump_intensity):
            require_nonnegative(jump_intensity=self.jump_intensity)
        require_nonnegative(common_jump_rate=self.common_jump_rate)
        if not all(isinstance(law, JumpLaw | None) for law in self._by_axis("jumps")):
            raise InputError(
                "jumps must be a jump law, such as pide.Exponential, or one for each axis"
            )
        if not isinstance(self.joint_jumps, JointJumps | Isotropic | None):
            raise InputError("joint_jumps must be a pide.JointJumps or a pide.Isotropic")
        if isinstance(self.joint_jumps, Isotropic) and self.common_jump_rate:
            raise InputError("common_jump_rate needs a finite jump rate, which Isotropic has not")

    def laws(self, dimension: int) -> list[JumpLaw]:
        """Each axis's, with its part of any isotropic jumps."""
        laws = [law or Sum() for law in self._by_axis("jumps", dimension)]
        if isinstance(self.joint_jumps, Isotropic):
            return [law + self.joint_jumps.marginal for law in laws]
        return laws

    def operator(self, bounds: Array, inside: Array, deep: bool = False) -> Operator:
        """The operator on a domain with these ``bounds`` and points[axis, point] ``inside``.

        If ``deep``, it holds even the rarest jumps.
        """
        count = len(bounds)
        if count == 1 and (self.correlation or self.common_jump_rate or self.joint_jumps):
            hint = "; on a line, give jumps=pide.Stable(index)"
            raise InputError(
                "correlation, common_jump_rate and joint_jumps need two dimensions"
                + (hint if isinstance(self.joint_jumps, Isotropic) else "")
            )
        if not self.jump_intensity:
            plain = replace(self, jumps=None, common_jump_rate=0.0, joint_jumps=None)
            return replace(plain, jump_intensity=1.0).operator(bounds, inside)
        operator = self._assembled(bounds, inside, deep)
        jumps = any(process.jumps for process in operator.axes)
        if not (jumps or any(part.any() for part in operator.local(inside))):
            raise InputError("the generator is 0: give it sigma, drift or jumps")
        if not isinstance(kernel := self.joint_jumps, Isotropic):
            return operator
        if not callable(self.jump_intensity):
            kernel = replace(kernel, scale=kernel.scale * self.jump_intensity ** (1 / kernel.index))
        rest = replace(self, joint_jumps=None)._assembled(bounds, inside, deep)
        return replace(operator, isotropic=(kernel, rest))

    def _assembled(self, bounds: Array, inside: Array, deep: bool) -> Operator:
        count = len(bounds)
        laws = self.laws(count)
        measures, rates, uncertainty = self._measures(laws, bounds, deep)
        parts = [
            self._jumping(*args)
            for args in zip(laws, measures, np.ptp(bounds, axis=1), strict=True)
        ]
        intensity = self.intensity_at if callable(self.jump_intensity) and any(measures) else None
        if not callable(self.jump_intensity) and self.jump_intensity != 1:
            parts = [part.hastened(self.jump_intensity) for part in parts]
            rates = self.jump_intensity * rates
        name = next(iter(self._meanings), None)
        sigmas, drifts = (
            self._by_axis("sigma", count),
            self._by_axis(name, count) if name else [0.0] * count,
        )

        def local(points: Array) -> tuple[Array, Array]:
            sigma = np.array([sample("sigma", data, points) for data in sigmas])
            for values in sigma:
                require_range("sigma", values, points, values >= 0, "at least 0")
            rho = sample("correlation", self.correlation, points)
            require_range("correlation", rho, points, abs(rho) < 1, "strictly between -1 and 1")
            covariance = sigma * sigma[:, None] * rho
            covariance[range(count), range(count)] = sigma**2
            stated = np.array([sample(str(name), data, points) for data in drifts])
            factor = intensity(points) if intensity else np.ones(points.shape[1:])
            return stated + np.multiply.outer([c.drifts[0] for c in parts], factor), covariance

        drift, covariance = local(inside)
        axes = tuple(
            replace(
                part,
                volatility=float(np.sqrt(covariance[k, k].min())),
                drifts=drift[k, [np.argmax(abs(drift[k]))]],
                uncertainty=uncertainty / count,
            )
            for k, part in enumerate(parts)
        )
        correlation = float(sample("correlation", self.correlation, inside)[0])
        terms = (Coupling(correlation, rates),) if count == 2 else ()
        return Operator(axes, terms, varying=local if self.varies else None, intensity=intensity)

    def intensity_at(self, points: Array) -> Array:
        values = sample("jump_intensity", self.jump_intensity, points)
        return require_range("jump_intensity", values, points, values >= 0, "at least 0")

    @property
    def varies(self) -> bool:
        """Whether any coefficient is a function of the coordinates."""
        return self.varies_between_jumps or callable(self.jump_intensity)

    @property
    def varies_between_jumps(self) -> bool:
        names = ("sigma", "correlation", *self._meanings)
        return any(callable(data) for name in names for data in self._by_axis(name))

    @property
    def _meanings(self) -> list[Meaning]:
        return [name for name in get_args(Meaning.__value__) if getattr(self, name) is not None]

    def _by_axis(self, name: str, count: int | None = None) -> list[Any]:
        given = getattr(self, name)
        if not isinstance(given, Sequence | np.ndarray) or isinstance(given, str):
            return [given] * (count or 1)
        if count and len(given) != count:
            hint = "; add laws with +" if name == "jumps" else ""
            raise InputError(f"{name} has {len(given)} values for {count} dimension(s){hint}")
        return list(given)

    def _measures(
        self, laws: list[JumpLaw], bounds: Array, deep: bool
    ) -> tuple[list[list[JumpMeasures]], Array, float]:
        """Each axis's own measure and its shocks', the shocks' rates, and the error of it all."""
        parts = [[law_measure(law, deep)] if law.components else [] for law in laws]
        rates, uncertainty = [], 0.0
        if self.common_jump_rate:
            for k, law in enumerate(laws):
                if not self.common_jump_rate / (1 + 1e-9) <= (rate := law.total_rate) < np.inf:
                    raise InputError(
                        f"common_jump_rate = {self.common_jump_rate:g} needs a finite jump rate "
                        f"of at least that on each axis, but {'xy'[k]} has {rate:g}"
                    )
                shares = np.array([1, 1 / rate])
                parts[k] = [parts[k][0].mixed(shares.__mul__)]
            rates.append(self.common_jump_rate)
        if isinstance(self.joint_jumps, Isotropic):
            shocks, shock_rates = self.joint_jumps.shocks(np.ptp(bounds, axis=1), deep)
            return [[*own, shocks] for own in parts], shock_rates, UNCERTAINTY
        if self.joint_jumps:
            *factors, uncertainty = self.joint_jumps.separated(np.ptp(bounds, axis=1))
            for own, factor in zip(parts, factors, strict=True):
                own.append(factor)
            rates += [1.0] * (factors[0].densities.shape[-1] - 1)
        return parts, np.array(rates), uncertainty

    def _jumping(self, law: JumpLaw, parts: list[JumpMeasures], width: float) -> Process:
        """A process with these jumps, and the drift that they add to the stated one."""
        rough = not law.finite_variation
        own: Meaning = "compensated_drift" if rough else "drift"
        # Symmetric jumps need no compensation, so they leave a drift even at infinite variation.
        skewed = Sum(tuple(part for part in law.components if not part.symmetric))
        unstated: Meaning = "drift" if skewed.finite_variation else "compensated_drift"
        meaning = next(iter(self._meanings), unstated)
        drift = LevyProcess(0.0, 0.0, law if meaning == "mean" else skewed, meaning).drift_as(own)
        # Far jumps are left uncompensated: they may have no mean.
        cut = 2 * float(width)
        if rough:
            sizes, masses = parts[0].rule(np.array([-cut, -1, 1, cut]))
            drift += float((sizes * (abs(sizes) < cut) - counted(own, sizes)) @ masses[:, 0])
            # Joint jumps are compensated along with the law's.
            drift += sum(other.first_moment(cut) for other in parts[1:])
        jumps = side_by_side(parts) if parts else None
        return Process(
            0.0, np.array([drift]), np.ones(1), jumps, rough, law.infinite_activity, truncation=cut
        )
