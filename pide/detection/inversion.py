"""The law of a sum of independent steps, by Fourier inversion under the tilt that centres it."""

import math
from functools import cache, lru_cache

import numpy as np
from scipy import fft

from pide.detection.counting import MAX_TYPES, counted, type_count
from pide.detection.law import ABOVE, BELOW, Atoms, Law
from pide.detection.ratios import log, log_sum
from pide.detection.saddlepoint import Patch, Patchwork, Saddlepoint
from pide.detection.step import Step, cumulants, tilted
from pide.numerics import Array

DEPTH = 36.0  # a window leaves out the share e^−DEPTH of the tilted law
MAX_SITES = 2**22
_CELLS = 2 ** np.arange(9, 22, 2)
_AIMS = [1e-10] * 5 + [3e-6, np.inf]  # the change at which each grid is fine enough
_DISCRETE_LEVEL = 5
_STENCIL = np.arange(-2, 4)
_TO_WEIGHTS = np.linalg.inv(np.vander(_STENCIL, increasing=True))


def guide(step: Step, n: int) -> Saddlepoint:
    atoms = step.finite.atom_sizes
    grain = (
        float(np.diff(atoms).min(initial=np.ptp(atoms))) if step.is_discrete and len(atoms) else 0.0
    )
    return Saddlepoint(lambda s: n * step.cumulants(s), n * step.log_kept, grain=grain)


class Inversion(Patchwork):
    """The sum of ``n`` steps. On a lattice the transform is finite, and the result exact."""

    def __init__(self, step: Step, n: int) -> None:
        super().__init__(guide(step, n))
        self.step, self.n = step, n
        self.spacing = _lattice_spacing(step)
        widest = max(self.guide.cumulants(s)[2] for s in (0.0, 0.5, 1.0))
        if 30 * math.sqrt(widest) > MAX_SITES * self.spacing:
            self.spacing = 0.0
        self.method = "exact" if self.spacing else "Fourier inversion"

    def patch(self, threshold: float) -> Patch:
        sizes, masses = self.step.finite.nodes
        # A step this large settles the decision, and a heavy tail of them would fill the window.
        settling = 100 + 2 * abs(threshold) - 4 * self.guide.cumulants(0.5)[0]
        sizes, masses = sizes[abs(sizes) < settling], masses[abs(sizes) < settling]
        trimmed = Saddlepoint(
            lambda s: self.n * cumulants(sizes, masses, s), self.log_kept, self._reach(sizes)
        )
        s, spread = trimmed.tilt(threshold), trimmed.spread(threshold)
        if settling < abs(self.step.finite.nodes[0]).max():
            s = max(s, 0) if threshold < 0 else min(s, 0.999)
        window = _Window(self.step, self.n, s, settling)
        law = _on_lattice(window, self.spacing) if self.spacing else _Smoothed(window)
        return Patch(law, s, threshold, max(spread, self.spacing))

    def _reach(self, sizes: Array) -> float:
        """A tilt beyond which the end of the range is all that is left."""
        distinct = np.unique(sizes)
        if len(distinct) < 8 or self.step.is_discrete:
            return 10 / np.diff(distinct).min(initial=1)
        return 10 / max(min(distinct[3] - distinct[0], distinct[-1] - distinct[-4]), 1e-9)


class _Window:
    """The tilted step, and an interval from ``low`` to ``high`` that holds the sum of n of them."""

    def __init__(self, step: Step, n: int, s: float, settling: float) -> None:
        self.step, self.n, self.s, self.settling = step, n, s, settling
        self.sizes, self.logs = self.under_tilt(*step.finite.nodes)
        self.log_total = log_sum(self.logs)
        shares = self.logs - self.log_total
        self.mean = float(np.exp(shares) @ self.sizes)
        offsets = self.sizes - self.mean
        spread = math.sqrt(n * np.exp(shares) @ offsets**2) + 1e-6 * abs(offsets).max() + 1e-100
        self.low, self.high = (  # Chernoff's bound, about the mean
            side * min((n * log_sum(shares + side * t * offsets) + DEPTH) / t for t in rates)
            for rates in [2.0 ** np.arange(-16, 6) / spread]
            for side in (-1, 1)
        )

    def under_tilt(self, sizes: Array, masses: Array) -> tuple[Array, Array]:
        kept = abs(sizes) < self.settling
        return sizes[kept], tilted(sizes[kept], masses[kept], self.s)

    def scale(self, log_total: float) -> float:
        """K(s). A large n would magnify the rounding in a plain sum."""
        precise = self.step.log_moment(self.s)
        return self.n * (precise if abs(precise - log_total) < 1e-14 else log_total)


def _lattice_spacing(step: Step) -> float:
    sizes = step.finite.atom_sizes
    if not step.is_discrete or len(sizes) < 2:
        return 0.0
    gaps, tolerance = np.diff(sizes), 1e-10 * abs(sizes).max()
    least = gaps[gaps > tolerance].min(initial=gaps.max())  # near ties share a site
    for parts in range(1, 65):
        sites = np.cumsum(np.rint(gaps * parts / least))
        spacing = (sizes[-1] - sizes[0]) / sites[-1]
        if abs(sites * spacing - (sizes[1:] - sizes[0])).max() < tolerance:
            return float(spacing)
    return 0.0


def _on_lattice(window: _Window, spacing: float) -> Atoms:
    n, origin = window.n, window.sizes[np.argmax(window.logs)]
    centre = n * (window.mean - origin)
    first = math.floor((centre + window.low) / spacing) - 1
    count = fft.next_fast_len(int((window.high - window.low) / spacing) + 4, real=True)
    places = np.rint((window.sizes - origin) / spacing).astype(int)
    one = np.bincount(places % count, np.exp(window.logs - window.log_total), count)
    sites = first + np.arange(count)
    shares = fft.irfft(fft.rfft(one) ** n, count)[sites % count]
    possible = (sites >= n * float(places.min())) & (sites <= n * float(places.max()))
    values = n * origin + spacing * sites[possible]
    logs = log(shares[possible]) + window.scale(window.log_total)
    return Atoms(values, logs + np.outer([-window.s, 1 - window.s], values), n, 1e-11)


class _Smoothed(Law):
    """The tilted law as a Fourier series, under a filter that is widened until it has no effect.

    If a step has atoms beside its density, the sums of atoms alone are counted apart.
    """

    def __init__(self, window: _Window) -> None:
        self.window, self._series = window, cache(self._series_on)
        self._masses = lru_cache(64)(self._masses_on)
        margin = (window.high - window.low) / 4
        self.low, self.width = window.low - margin, 6 * margin
        finite, self.discrete = window.step.finite, window.step.is_discrete
        self.level, self.atoms = _DISCRETE_LEVEL if self.discrete else 1, None
        if not self.discrete and 0 < type_count(len(finite.atom_sizes), window.n) <= MAX_TYPES:
            self.atoms = counted(finite.atom_sizes, finite.atom_masses, window.n)

    def masses(self, threshold: float) -> Array:
        noise = 1e-14 * self.window.n
        while not self.discrete and self._change(threshold, 1) > _AIMS[self.level] + noise:
            self.level += 1
        return self._masses(threshold, self.level).copy()

    def accuracy(self, threshold: float) -> float:
        self.masses(threshold)
        error = self._change(threshold, 1) + self.window.step.accuracy + 1e-15 * self.window.n
        if self.discrete:  # the law may be lumpy on a scale finer than the filter's
            rate = max(abs(self.window.s), abs(1 - self.window.s)) + 40 / self.width
            error += self._change(threshold, 2) + 3 * rate * self.width / _CELLS[self.level]
        return float(error)

    def snapped(self, threshold: float) -> float:
        return self.atoms.snapped(threshold) if self.atoms else threshold

    def clearing(self, threshold: float, side: int) -> tuple[float, float]:
        if self.atoms:
            return self.atoms.clearing_amid_density(threshold, side)
        return threshold, threshold

    def _change(self, threshold: float, levels: int) -> float:
        fine, coarse = (self._masses(threshold, self.level - k) for k in (0, levels))
        held = [ABOVE if self.window.s >= j else BELOW for j in (0, 1)]
        return float(abs(fine.clip(-1e300) - coarse.clip(-1e300))[[0, 1], held].max())

    def _masses_on(self, threshold: float, level: int) -> Array:
        window, (frequencies, series, scale) = self.window, self._series(level)
        found, point = np.full((2, 3), -np.inf), threshold - window.n * window.mean
        least, most = window.n * window.step.extent
        inside = min(max(point, self.low), self.low + self.width)
        shifted = series * np.exp(1j * frequencies * inside)
        for j in (0, 1):
            t = window.s - j
            side, end = (ABOVE, self.low + self.width) if t >= 0 else (BELOW, self.low)
            if threshold >= most if t >= 0 else threshold <= least:
                continue
            rates = (t or 1e-100) - 1j * frequencies
            terms = -np.expm1(-rates * (end - inside)) / rates
            share = (shifted @ terms).real * (1 if t >= 0 else -1) / self.width
            found[j, side] = log(share) + scale - t * (inside + window.n * window.mean)
        return np.logaddexp(found, self.atoms.masses(threshold)) if self.atoms else found

    def _series_on(self, level: int) -> tuple[Array, Array, float]:
        """Frequencies, the coefficients of the centred law's density, and K(s)."""
        window, cells = self.window, int(_CELLS[level])
        cell, finite = self.width / cells, window.step.finite
        sizes, logs = window.sizes, window.logs
        if not self.discrete:
            low, high = np.clip(window.mean + np.array([-1, 1]) * self.width, *window.step.extent)
            sizes, logs = window.under_tilt(*finite.rule(np.arange(low, high, 8 * cell)))
        total = log_sum(logs)

        def transform(sizes: Array, logs: Array) -> Array:
            # Each mass goes to six grid points, in the shares that keep its first five moments.
            places, parts = np.divmod((sizes - window.mean) / cell, 1)
            shares = np.vander(parts, 6, increasing=True) @ _TO_WEIGHTS
            shares *= np.exp(logs - total)[:, None]
            sites = ((places % cells).astype(int)[:, None] + _STENCIL) % cells
            return fft.rfft(np.bincount(sites.ravel(), shares.ravel(), cells))[: cells // 6]

        whole = transform(sizes, logs)
        series = (whole / whole[0]) ** window.n
        if self.atoms:
            atoms = transform(*window.under_tilt(finite.atom_sizes, finite.atom_masses))
            series -= atoms**window.n
        orders = np.arange(len(series))
        series *= np.where(orders, 2, 1) * np.exp(-DEPTH * (orders / len(series)) ** 8)
        kept = abs(series) > 1e-18
        return 2 * np.pi * orders[kept] / self.width, series[kept], window.scale(total)
