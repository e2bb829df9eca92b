"""The ratio L of a word of n symbols: its cumulants, and its exact law where that is cheap."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from pide.detection.law import Atoms
from pide.detection.ratios import log
from pide.detection.step import tilted
from pide.errors import SolveError
from pide.numerics import Array
from pide.numerics.kernels import compiled

MAX_RUNS = 1500  # symbols of a binary word whose runs are counted
MAX_MERGES = 6e6
MAX_WORK = 2e9  # edges times steps
_BLOCK = 12  # a multiple of the common periods
_FACTORIALS = np.array([1, 1, 2, 6, 24])


@dataclass(frozen=True)
class Weighted:
    """The ``llr`` of each start or edge, and its ``chances[..., hypothesis]``.

    All are 0 where either hypothesis rules it out.
    """

    llr: Array
    chances: Array

    @classmethod
    def of(cls, llr: Array, first: Array, second: Array) -> "Weighted":
        both = (first > 0) & (second > 0)
        return cls(np.where(both, llr, 0), np.stack([first * both, second * both], axis=-1))

    def tilted(self, s: float) -> tuple[Array, float]:
        """P0^(1−s) P1^s as shares of its largest value, and the log of that."""
        logs = tilted(self.llr.ravel(), self.chances.reshape(-1, 2), s).reshape(self.llr.shape)
        top = max(float(logs.max()), -1e300)
        return np.exp(logs - top), top


@dataclass(frozen=True)
class Words:
    """A start, and then this many ``steps`` along ``edges[state, symbol]``."""

    start: Weighted
    edges: Weighted
    steps: int

    def cumulants(self, s: float) -> Array:
        """K(s) and four derivatives. Once they grow evenly with each step, the rest is added."""
        (first, first_top), (weights, top) = self.start.tilted(s), self.edges.tilted(s)
        series = first[:, None] * self.start.llr[:, None] ** np.arange(5) / _FACTORIALS
        total = np.eye(5)[0] * (first_top + self.steps * top)
        done, before, calm, scale = 0, np.full(5, np.nan), 0, abs(self.edges.llr).max() + 1e-60
        while True:
            steps = (self.steps - done) % _BLOCK if not done and self.steps % _BLOCK else _BLOCK
            steps = min(steps, self.steps)
            series = _advance(series, weights, self.edges.llr, steps, gain := np.zeros(5))
            total, done = total + gain, done + steps
            if done == self.steps or gain[0] == -np.inf:
                return total * _FACTORIALS
            noise = 3e-14 * (1 + abs(gain[0])) * (_BLOCK * scale) ** np.arange(5)
            calm = (calm + 1) * bool((abs(gain - before) <= noise + 1e-13 * abs(gain)).all())
            if calm > 1:
                return (total + (self.steps - done) // _BLOCK * gain) * _FACTORIALS
            if done * (weights.size + 100) > MAX_WORK:
                raise SolveError("these chains mix too slowly to find their errors at this length")
            before = gain

    def exact(self) -> Atoms | None:
        """The law of L, unless it has too many values."""
        possible = self.edges.chances[..., 0] > 0
        if possible.shape == (2, 2) and possible.all() and 30 < self.steps < MAX_RUNS:
            return self._by_runs()
        (states,) = np.nonzero(self.start.chances[:, 0])
        values, logs, work = self.start.llr[states], log(self.start.chances[states]), 0
        edge_logs, symbols = log(self.edges.chances), possible.shape[1]
        for step in range(self.steps):
            if work + (len(states) * symbols + 500) * (self.steps - step) > MAX_MERGES:
                return None
            word, symbol = np.nonzero(possible[states])
            edge, work = (states[word], symbol), work + len(word) + 500
            values, logs = values[word] + self.edges.llr[edge], logs[word] + edge_logs[edge]
            states = (edge[0] * symbols + symbol) % len(possible)
            if not len(states):
                break
            # Words that end in one state with one value of L have the same future.
            order = np.lexsort((values, states))
            states, values, logs = states[order], values[order], logs[order]
            # Only rounding is merged here, or a word's value would drift from step to step.
            largest = abs(values).max()
            rounding = min(4e-16 * (step + 2) * (largest + 1), 1e-6 * largest)
            apart = np.diff(values, prepend=-np.inf) > rounding
            firsts = np.flatnonzero(apart | (np.diff(states, prepend=-1) > 0))
            states, values, logs = (
                states[firsts],
                values[firsts],
                np.logaddexp.reduceat(logs, firsts),
            )
        return Atoms(values, logs.T, self.steps + 1)

    def _by_runs(self) -> Atoms:
        """Binary words, by their first symbol, their number of changes and their repeats of it."""
        steps, found = self.steps, []
        factorials = gammaln(np.arange(steps + 2) + 1)
        changes, ends = np.triu_indices(steps + 1)
        repeats, others = ends - changes, steps - ends
        kept = (changes > 0) | (others == 0)
        changes, repeats, others = changes[kept], repeats[kept], others[kept]
        away, back = (changes + 1) // 2, changes // 2
        # The repeats of each symbol are shared among its runs.
        ways = sum(
            factorials[extra + gaps] - factorials[extra] - factorials[gaps]
            for extra, gaps in ((repeats, back), (others, (away - 1).clip(0)))
        )
        counts = np.array([repeats, away, back, others], float)
        edges = np.vstack([self.edges.llr.ravel(), log(self.edges.chances.reshape(4, 2).T)])
        for first, terms in enumerate((edges, edges[:, ::-1])):
            start = np.append(self.start.llr[first], log(self.start.chances[first]))
            found.append(start[:, None] + terms @ counts)
            found[-1][1:] += ways
        sums = np.hstack(found)
        return Atoms(sums[0], sums[1:], steps + 1)


@compiled
def _advance(series: Array, weights: Array, llr: Array, steps: int, gain: Array) -> Array:
    """Carry each state's Taylor series in s forward, and move the log of their sum to ``gain``."""
    states, symbols = weights.shape
    for _ in range(steps):
        new, total, target = np.zeros_like(series), 0.0, 0
        for u in range(states):
            a0, a1, a2, a3, a4 = (
                series[u, 0],
                series[u, 1],
                series[u, 2],
                series[u, 3],
                series[u, 4],
            )
            for symbol in range(symbols):
                w, x, row = weights[u, symbol], llr[u, symbol], new[target]
                row[0] += w * a0
                row[1] += w * (a1 + x * a0)
                row[2] += w * (a2 + x * (a1 + x / 2 * a0))
                row[3] += w * (a3 + x * (a2 + x / 2 * (a1 + x * (1 / 3) * a0)))
                row[4] += w * (a4 + x * (a3 + x / 2 * (a2 + x * (1 / 3) * (a1 + x / 4 * a0))))
                total += w * a0
                target = target + 1 if target + 1 < states else 0
        gain[0] += np.log(total)
        if not total:
            return new
        new *= 1 / total
        series = new
    sums = series.sum(axis=0)
    gain[0] += np.log(sums[0])
    if sums[0]:
        for k in range(5):  # divide every series by the sum, and expand the sum's log
            for j in range(k):
                series[:, k] -= sums[k - j] * series[:, j]
            series[:, k] /= sums[0]
        for k in range(1, 5):
            gain[k] = sums[k] / sums[0]
            for j in range(1, k):
                gain[k] -= j / k * gain[j] * sums[k - j] / sums[0]
    return series
