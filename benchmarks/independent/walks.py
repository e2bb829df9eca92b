"""Sampled sensors: densities by one plain FFT, and the walk marched on even cells."""

import math
from functools import cached_property

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy import fft, linalg, stats

from benchmarks.independent import counts
from benchmarks.independent.figures import of_curves, settled
from benchmarks.independent.laws import Process

POINTS, FEWER_POINTS = 2**17, 2**14  # of the increment: for one sensor, and for their dependence
NOISE = 1e-14  # of an FFT, as a share of its peak
LEFT_OVER = 1e-10


def figures(model, tolerance, extra):
    interval = model["sampling_interval"]

    def marcher(sensor, bounds):
        if counts.is_lattice(sensor, interval):
            exact = counts.marched(sensor, interval, bounds)
            return lambda cells: exact
        step = Step(sensor, interval, POINTS << extra)
        return lambda cells: _marched(step, bounds, cells, tolerance / 100)

    marchers = list(map(marcher, model["sensor"], model["bounds"]))

    def independent(cells):
        return of_curves([march(cells) for march in marchers], interval)

    results = (independent(512 * 2**level) for level in range(6 + 2 * extra))
    found, error = settled(results, tolerance / 10, orders=(2, 4))
    if not model.get("correlation") and not model.get("common_jump_rate"):
        return found, error
    pair = _Pair(model, tolerance / 30)
    results = (pair.dependence(16 * 2**level) for level in range(4 + extra))
    added, own_error = settled(results, tolerance / 4, found, orders=(2, 4))
    return found + added, error + own_error


class Step:
    """The law of one sensor's log-likelihood ratio over an interval."""

    def __init__(self, sensor, interval, points):
        self.processes, self.interval = Process.pair(sensor), interval
        means = [interval * (p.slope + p.jump_mean) for p in self.processes]
        spread = math.sqrt(interval * max(p.sigma**2 + p.jump_variance for p in self.processes))
        longest = max((law.get("size", 0) for p in self.processes for law in p.jumps), default=0)
        self.centre, self.span = np.mean(means), 2 * np.ptp(means) + 20 * spread + 10 * longest
        for _ in range(7):  # widen the window until both densities vanish at its ends
            self.span *= 2
            self.points = self._least_points()
            densities = self.densities()
            seen = np.flatnonzero((densities > 1e-12 * densities.max()).any(axis=0))
            if seen[0] > self.points // 8 and seen[-1] < 7 * self.points // 8:
                break
        low, high = (seen[[0, -1]] / self.points - 0.5) * self.span
        self.centre, self.span = (low + high) / 2, 1.25 * (high - low)
        self.points = max(points, self._least_points())
        self.own = self.densities()
        floors = NOISE * self.own.max(axis=1, keepdims=True)
        sizes = np.diff(np.log(np.maximum(self.own, floors)), axis=0)[0]
        # Where both are noise there is no mass to speak of, and any smooth step will do.
        seen = np.flatnonzero((self.own > 100 * floors).any(axis=0))
        self.sizes = np.interp(np.arange(self.points), seen, sizes[seen])

    def densities(self, noise_share=1.0, factors=0.0, shock_rate=0.0, shocks=0):
        """[hypothesis, ..., point], given a shared normal factor and a count of common shocks."""
        w, found = 2 * np.pi / self.span * np.arange(self.points // 2 + 1), []
        for process in self.processes:
            variance = process.sigma**2 * self.interval
            own = w[w * w * variance * noise_share < 90]
            shift = process.slope * self.interval - self.centre
            shift = shift + math.sqrt(variance * (1 - noise_share)) * np.asarray(factors)[..., None]
            jumps = process.exponent(own)
            share = shock_rate and shock_rate / process.rate
            log = 1j * own * shift - variance * noise_share * own**2 / 2
            transform = np.exp(log + self.interval * (1 - share) * jumps)
            if shocks:
                transform *= (1 + jumps / process.rate) ** shocks
            found.append(fft.irfft(transform.conj(), self.points))
        return fft.fftshift(found, axes=-1)

    def _least_points(self):
        narrowest = min(p.sigma for p in self.processes) * math.sqrt(self.interval)
        return 2 ** math.ceil(math.log2(12 * self.span / narrowest))

    def running(self, densities):
        """The running sums of the mass and of its first moment, by the trapezoid rule."""
        masses = (densities[..., 1:] + densities[..., :-1]) / 2
        both = np.array([masses, masses * (self.sizes[1:] + self.sizes[:-1]) / 2])
        return np.concatenate([0 * both[..., :1], both.cumsum(axis=-1)], axis=-1)

    @cached_property
    def own_running(self):
        return self.running(self.own)

    def below(self, running, edges):
        """The mass and the first moment of the steps below each of the sorted ``edges``."""
        one, other = self.sizes[:-1], self.sizes[1:]
        first, stop = np.searchsorted(
            edges, [np.minimum(one, other), np.maximum(one, other)], "right"
        )
        counts = stop - first
        segment = np.repeat(np.arange(len(counts)), counts)
        edge = np.arange(len(segment)) - np.repeat(counts.cumsum() - counts - first, counts)
        part = (edges[edge] - one[segment]) / (other - one)[segment]
        before = running[..., segment]
        mass = (running[0][..., segment + 1] - before[0]) * part
        crossed = before + np.array([mass, mass * (one[segment] + edges[edge]) / 2])
        crossed *= np.sign(other - one)[segment]
        rows = [np.bincount(edge, row, len(edges)) for row in crossed.reshape(-1, len(edge))]
        found = np.reshape(rows, (*running.shape[:-1], len(edges)))
        return found + running[..., -1:] * (edges > self.sizes[-1])

    def on_cells(self, running, bounds, cells):
        """Chances of moves by −cells to cells, and of a first step below, in each cell or above."""
        spacing = (bounds[1] - bounds[0]) / cells
        edges = spacing * np.arange(-cells, cells + 1)
        mass, moment = self.below(running, edges)
        # For a start that is uniform in its cell, the chance of moving by at most so many cells.
        at_most = np.diff(edges * mass - moment) / spacing
        total = running[0, ..., -1:]
        first = self.below(running, np.linspace(*bounds, cells + 1))[0]
        return np.diff(at_most, prepend=0, append=total), np.diff(first, prepend=0, append=total)


def _wrong_exits(moves, cells):
    """[hypothesis, ..., cell]: upward under hypothesis 0, and downward under 1."""
    above = moves[0, ..., ::-1].cumsum(axis=-1)[..., :cells]
    return np.array([above, moves[1].cumsum(axis=-1)[..., cells - 1 :: -1]])


def _marched(step, bounds, cells, precision):
    """The errors and the survival. Once the law only shrinks, the rest is a geometric series."""
    moves, first = step.on_cells(step.own_running, bounds, cells)
    exits, spectrum = _wrong_exits(moves, cells), fft.rfft(moves[:, 1:-1], 2 * cells)
    law, errors, survival = first[:, 1:-1], first[[0, 1], [-1, 0]], [np.ones(2)]
    while (left := law.sum(axis=1)).max() > LEFT_OVER:
        later = fft.irfft(fft.rfft(law, 2 * cells) * spectrum)[:, cells - 1 : -1]
        if len(survival) % 4 == 0 and left.min() > 0:
            ratio = later.sum(axis=1) / left
            change = abs(later - ratio[:, None] * law).sum(axis=1)
            if (change < precision * (1 - ratio) * np.minimum(10 * errors, 1)).all():
                powers = np.arange(math.ceil(math.log(LEFT_OVER, ratio.max())))[:, None]
                survival += list(left * ratio**powers)
                errors = errors + (law * exits).sum(axis=1) / (1 - ratio)
                break
        survival.append(left)
        errors, law = errors + (law * exits).sum(axis=1), later
    return errors, np.transpose(survival)


class _Pair:
    """Two walks that are independent given a normal factor and a count of common shocks."""

    def __init__(self, model, precision):
        self.precision = precision
        self.bounds, self.interval = model["bounds"], model["sampling_interval"]
        correlation, rate = model.get("correlation", 0), model.get("common_jump_rate", 0)
        factors, weights = hermegauss(round(8 + 8 / (1 - abs(correlation))) if correlation else 1)
        factors, weights = factors[weights > 1e-11], weights[weights > 1e-11]
        mean = rate * self.interval
        shocks = np.arange(stats.poisson.isf(1e-8, mean) + 1 if rate else 1)
        self.weights = np.outer(stats.poisson.pmf(shocks, mean), weights).ravel()
        self.weights /= self.weights.sum()
        self.steps, self.running = [], []
        for sensor, sign in zip(model["sensor"], (1, np.sign(correlation)), strict=True):
            step = Step(sensor, self.interval, FEWER_POINTS if len(self.weights) < 80 else 2**13)
            given = [step.densities(1 - abs(correlation), sign * factors, rate, n) for n in shocks]
            self.steps.append(step)
            self.running.append(step.running(np.concatenate(given, axis=1)))

    def dependence(self, cells):
        """What it adds to the figures, from marching with and without it on the same cells."""
        parts = [self._given(k, cells) for k in (0, 1)]
        earlier, covariance = self._joint(parts, self.weights, cells)
        averaged = [[(self.weights @ part)[:, None] for part in sensor] for sensor in parts]
        apart, _ = self._joint(averaged, np.ones(1), cells)
        return -np.array([covariance, self.interval * (earlier - apart)]).reshape(2, 4)

    def _given(self, k, cells):
        """The moves, the first step, and how each condition changes the chance of a mistake."""
        moves, first = self.steps[k].on_cells(self.running[k], self.bounds[k], cells)
        exits, changes = _wrong_exits(moves, cells), []
        for i in (0, 1):
            mean = self.weights @ moves[i]
            matrix = linalg.toeplitz(mean[cells:0:-1], mean[cells:-1])
            wrong = np.linalg.solve(np.eye(cells) - matrix, self.weights @ exits[i])
            inside = np.array([np.correlate(row[1:-1], wrong)[::-1] for row in moves[i]])
            at_start = first[i, :, 1:-1] @ wrong + first[i, :, i - 1]
            given = np.column_stack([at_start, inside + exits[i]])
            changes.append(given - self.weights @ given)
        return moves[..., 1:-1], first[..., 1:-1], np.array(changes)

    def _joint(self, parts, weights, cells):
        moves, law, sources = (
            (one.mT * weights)[:, None] @ other for one, other in zip(*parts, strict=True)
        )
        shape, inner = (2 * cells, 2 * cells), np.s_[..., cells - 1 : -1, cells - 1 : -1]
        spectrum, visits, before = fft.rfft2(moves, shape), np.zeros_like(law), np.inf
        while True:
            visits += law
            left = law.sum(axis=(2, 3), keepdims=True)
            law = fft.irfft2(fft.rfft2(law, shape) * spectrum)[inner]
            ratio = (law.sum(axis=(2, 3), keepdims=True) / (left + 1e-300)).clip(0, 0.9999)
            total = visits + law / (1 - ratio)
            if abs(total - before).sum(axis=(2, 3)).max() < self.precision:
                break
            before = total
        covariance = sources[..., 0, 0] + (total * sources[..., 1:, 1:]).sum(axis=(2, 3))
        return 1 + total.sum(axis=(2, 3)), covariance
