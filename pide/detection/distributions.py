"""Lists of probabilities and scipy.stats distributions, tabulated on one set of outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pide.detection.checks import numbers, stochastic
from pide.detection.ratios import log, log_sum
from pide.errors import InputError, SolveError, about
from pide.numerics import Array
from pide.numerics.panels import LOG_NEGLIGIBLE, NODES, WEIGHTS, Panels, resolve, roughness

MAX_OUTCOMES = 4_000_000
MAX_MISSING = 1e-6
_QUANTILES = np.array([1e-6, 0.02, 0.5, 0.98, 1 - 1e-6])
_UNDERFLOW = -690.0
_DOUBLINGS = 2.0 ** np.arange(400)


class Distribution:
    """A list of probabilities for the outcomes 0, 1, …, or a distribution from scipy.stats."""

    def __init__(self, given: Any, name: str) -> None:
        self.given, self.notes = given, list[str]()
        self.probabilities: Array | None = None
        with about(name):
            if hasattr(given, "support"):
                self._from_scipy()
            elif hasattr(given, "rvs"):
                raise InputError("only distributions of one variable are supported")
            elif (row := numbers(given)).ndim == 1:
                rows, notes = stochastic(row[None])
                self.probabilities, self.discrete = rows[0], True
                self.notes = [f"{name}: {note}." for note in notes]
            else:
                raise InputError("give a list of probabilities or a scipy.stats distribution")

    def _from_scipy(self) -> None:
        quantile = getattr(self.given, "ppf", None) or self.given.icdf
        try:
            with np.errstate(all="ignore"):
                self.support = np.array(self.given.support(), float)
                valid = self.support.shape == (2,) and not np.isnan(self.support).any()
                self.discrete = hasattr(self.given, "logpmf") and (
                    not hasattr(self.given, "logpdf") or bool(np.any(self.given.pmf(quantile(0.5))))
                )
                if valid:
                    self.quantiles = quantile(_QUANTILES[2:3] if self.discrete else _QUANTILES)
        except TypeError:
            raise InputError("the distribution lacks its parameters") from None
        if not valid or not np.isfinite(self.quantiles).all():
            raise InputError("the distribution's parameters must be single, valid numbers")

    def log_density(self, x: Array) -> Array:
        """The log of the density, or of the probability if outcomes are discrete."""
        if (row := self.probabilities) is not None:
            known = (x >= 0) & (x < len(row)) & (x == np.round(x))
            return log(known * row[np.where(known, x, 0).astype(int)])
        logs = self._logs(x)
        if np.any((logs < _UNDERFLOW) & ((logs > -746) | np.isinf(logs))):
            for side, start, terms in self._lost_tails:
                distances = side * (x - self.median)
                lost = (distances > start) & ((distances % 1 == 0) | (not self.discrete))
                logs = np.where(lost, _tail_terms(distances.clip(start)) @ terms, logs)
        return logs

    @property
    def median(self) -> float:
        return self.quantiles[len(self.quantiles) // 2]

    def _logs(self, x: Array) -> Array:
        with np.errstate(all="ignore"):
            logs = self.given.logpmf(x) if self.discrete else self.given.logpdf(x)
        return np.where(logs < np.inf, logs, -np.inf)

    @cached_property
    def _lost_tails(self) -> list[tuple[int, float, Array]]:
        """SciPy lets some log densities underflow. Each such tail goes on as c·x^a·e^(−bx)."""
        tails = []
        for side in np.sign(self.support[np.isinf(self.support)]):
            if self.discrete:
                distances = np.unique(np.round(1.02 ** np.arange(1000)))
            else:
                spread = abs(self.quantiles[-1 if side > 0 else 0] - self.median)
                distances = spread * 1.02 ** np.arange(400)
            logs = self._logs(self.median + side * distances)
            if logs[-1] == -np.inf and logs[np.isfinite(logs)].min(initial=0) > -746:
                end = int(np.argmax(logs < _UNDERFLOW))
                if end > 2 and logs[end - 1] < 0.8 * _UNDERFLOW:
                    last = slice(end - 3, end)
                    terms = np.linalg.solve(_tail_terms(distances[last]), logs[last])
                    terms[2] = min(terms[2], 0)
                    tails.append((side, distances[end - 1], terms))
        return tails

    def between(self, lower: Array, upper: Array) -> Array:
        """The mass of each interval, from the nearer tail."""
        below, above = self.given.cdf, getattr(self.given, "sf", None) or self.given.ccdf
        early = lower < self.quantiles[2]
        return np.where(early, below(upper) - below(lower), above(lower) - above(upper))

    def outcomes(self) -> Array:
        """The discrete outcomes that hold all but a negligible part of the mass."""
        if self.probabilities is not None:
            return np.arange(len(self.probabilities), dtype=float)
        if hasattr(listed := getattr(self.given, "dist", self.given), "xk"):
            return listed.xk + (self.support[0] - listed.xk[0])
        ends = self.support
        if ends[1] - ends[0] > 1000:
            half = MAX_OUTCOMES // 2
            ends = np.array(
                [self.reach(side, LOG_NEGLIGIBLE - 30, 1, half)[-1] for side in (-1, 1)]
            )
        return np.arange(ends[0], ends[1] + 0.5)

    def reach(self, side: int, floor: float, stride: float, limit: float = np.inf) -> Array:
        """Points ever further into one tail, up to where the mass beyond is below e^floor."""
        distances = stride * _DOUBLINGS[limit / stride > _DOUBLINGS]
        points = self.quantiles[-1 if side > 0 else 0] + side * distances
        logs = self._logs(points) + np.log(distances)
        return points[: np.argmax(np.append(logs < floor, True)) + 1].clip(*self.support)


def _tail_terms(distances: Array) -> Array:
    return np.stack([np.ones_like(distances), np.log(distances), distances], axis=-1)


@dataclass(frozen=True)
class Table:
    """Several laws: log densities on ``panels``, and the log ``masses[law, outcome]`` of atoms.

    It covers the outcomes between its two ``ends``.
    """

    panels: Panels
    masses: Array
    ends: Array
    accuracy: float

    @property
    def densities(self) -> Array:
        """[law, panel, node], per unit of a mark that crosses each panel from −1 to 1."""
        half = (self.panels.upper - self.panels.lower)[:, None] / 2
        return np.exp(self.panels.values + np.log(half))


def tabulate(laws: Sequence[Distribution]) -> Table:
    if len({bool(law.discrete) for law in laws}) > 1:
        raise InputError("one distribution is discrete and another has a density")
    if len(sizes := {len(law.probabilities) for law in laws if law.probabilities is not None}) > 1:
        raise InputError(f"the alphabets differ: {min(sizes)} outcomes against {max(sizes)}")
    table = _on_outcomes(laws) if laws[0].discrete else _on_panels(laws)
    total = (table.densities @ WEIGHTS).sum(axis=1) + np.exp(table.masses).sum(axis=1)
    if not (missing := float(abs(total - 1).max())) < MAX_MISSING:
        raise SolveError(
            f"a distribution is too wide or too rough to tabulate: its mass is off by {missing:.1e}"
        )
    return replace(table, accuracy=table.accuracy + missing)


def _on_outcomes(laws: Sequence[Distribution]) -> Table:
    x = np.unique(np.concatenate([law.outcomes() for law in laws]))
    if x[-1] - x[0] < MAX_OUTCOMES and (x == x.round()).all():
        x = np.arange(x[0], x[-1] + 1)  # errors are made between the laws' bulks
    none = Panels(np.empty(0), np.empty(0), np.empty((len(laws), 0, len(NODES))))
    return Table(
        none, np.array([law.log_density(x) for law in laws]), x[[0, -1]] + [-0.5, 0.5], 0.0
    )


def _on_panels(laws: Sequence[Distribution]) -> Table:
    def sample(x: Array) -> Array:
        return np.array([law.log_density(x) for law in laws])

    # Laws that lie far apart make errors only where both are tiny, and that must be resolved too.
    bulk = np.unique([law.quantiles for law in laws])
    bulk = bulk[np.diff(bulk, prepend=-np.inf) > 1e-14 * abs(bulk)]
    probes = np.linspace(bulk[:-1], bulk[1:], 8, endpoint=False) + np.diff(bulk) / 16
    overlap = log_sum(sample(probes)[:2].min(axis=0) + np.log(np.diff(bulk) / 8))
    floor = LOG_NEGLIGIBLE + (max(overlap, -600) if overlap > -np.inf else 0)
    edges = [bulk]
    for law in laws:
        for side, end in zip((-1, 1), law.support, strict=True):
            stride = abs(law.quantiles[2 + 2 * side] - law.quantiles[2 + side])
            edges.append(np.array([end]) if np.isfinite(end) else law.reach(side, floor, stride))

    def is_resolved(panels: Panels) -> Array:
        width, logs = panels.upper - panels.lower, panels.values
        allowed = 1e-10 + 2e-15 * np.maximum(abs(panels.lower), abs(panels.upper)) / width
        peak = logs.max(axis=-1).clip(-1e300)
        light = peak + np.log(width) < floor
        smooth = roughness(np.exp(logs - peak[..., None])) < allowed
        finite = logs[:2].clip(-1e300)
        ratio = finite[1] - finite[0]
        size = abs(ratio).min(axis=-1)
        # A large ratio is the difference of larger logs, and has their rounding.
        rounding = (size > 600) * 1e-13 * abs(finite).max(axis=(0, 2))
        even = roughness(ratio) < allowed * (1 + size) + rounding
        return light.all(axis=0) | ((smooth | light).all(axis=0) & even)

    panels = resolve(sample, np.unique(np.concatenate(edges)), is_resolved)
    # Beside a pole the numbers run out before the mass does, and the last sliver becomes an atom.
    width = panels.upper - panels.lower
    heavy = panels.values.max(axis=(0, 2)) + np.log(width) > np.log(1e-11)
    ends = np.concatenate([law.support for law in laws])
    at_end = np.isin(panels.lower, ends) | np.isin(panels.upper, ends)
    slivers = heavy & at_end & (width < 1e-200 + 1e-11 * abs(panels.lower))
    masses = np.empty((len(laws), 0))
    if slivers.any():
        lower, upper = panels.lower[slivers], panels.upper[slivers]
        masses = np.array([law.between(lower, upper) for law in laws])
    covered = np.array([panels.lower[0], panels.upper[-1]])
    return Table(panels[~slivers], log(masses), covered, 1e-11 + float(masses.sum(axis=1).max()))
