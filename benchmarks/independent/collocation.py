"""Continuous observation, by collocation with one Chebyshev polynomial across each interval."""

import numpy as np
from scipy.sparse.linalg import LinearOperator, gmres

from benchmarks.independent.figures import of_pair, settled
from benchmarks.independent.laws import Process

_T = np.arange(-4.6, 3.3, 1 / 28)
# The tanh-sinh rule on (0, 1), which copes with a density that is singular at 0.
_NODES = 1 / (1 + np.exp(-np.pi * np.sinh(_T)))
_WEIGHTS = np.pi * np.cosh(_T) * _NODES / (1 + np.exp(np.pi * np.sinh(_T))) / 28


def figures(model, tolerance, extra):
    levels = (7 if len(model["sensor"]) == 1 else 5) + extra
    degrees = (2 * round(10 * 1.47**level) for level in range(levels))
    return settled((_solved(model, degree) for degree in degrees), tolerance / 5)


def _solved(model, degree):
    pairs = zip(model["sensor"], model["bounds"], strict=True)
    axes = [Axis(sensor, bounds, degree) for sensor, bounds in pairs]
    if len(axes) == 1:
        return axes[0].figures
    joint = np.array([[_joint(model, axes, i, j) for j in (0, 1)] for i in (0, 1)])
    return of_pair(axes[0].figures, axes[1].figures, joint[..., 0], joint[..., 1])


class Axis:
    """One sensor's generators, with the chance of a mistake and the mean time that they give."""

    def __init__(self, sensor, bounds, degree):
        self.processes, self.bounds = Process.pair(sensor), bounds
        h0, h1 = self.processes
        self.x = bounds[0] + np.ptp(bounds) * np.sin(np.linspace(0, np.pi / 2, degree + 1)) ** 2
        self.barycentric = (-1.0) ** np.arange(degree + 1) * np.r_[0.5, np.ones(degree - 1), 0.5]
        self.gaps = np.subtract.outer(self.x, self.x)
        slopes = self.barycentric / self.barycentric[:, None] / (self.gaps + np.eye(degree + 1))
        self.derivative = slopes - np.diag(slopes.sum(axis=1))
        self.start = (terms := self.barycentric / -self.x) / terms.sum()
        self.theta = (h1.slope - h0.slope) / h0.sigma if h0.sigma else 0.0
        self.jumps, self.exits = np.zeros((2, degree + 1, degree + 1)), np.zeros((2, degree + 1))
        gain = 0.0
        if (h0.jumps, h0.tilt) != (h1.jumps, h1.tilt):
            [law] = h0.jumps
            gain = sum(map(self._add_side, (1, -1) if law["law"] == "normal" else [law["sign"]]))
        self.generators, self.wrong, found = [], [], []
        for i in (0, 1):
            drift = (i - 0.5) * self.theta**2 - gain
            local = self.theta**2 / 2 * self.derivative @ self.derivative + drift * self.derivative
            self.generators.append(local + self.jumps[i])
            matrix = self.generators[i].copy()
            loads = -np.column_stack([self.exits[i], np.ones(degree + 1)])
            # Without diffusion the ratio creeps out only at the end that its drift points to.
            for end in (0, -1) if self.theta else (-1 if drift > 0 else 0,):
                matrix[end], loads[end] = np.eye(degree + 1)[end], (end == i - 1, 0)
            solutions = np.linalg.solve(matrix, loads)
            self.wrong.append(solutions[:, 0])
            found.append(self.start @ solutions)
        self.figures = np.transpose(found)

    def _add_side(self, sign):
        """Add the jumps of this sign, in whose length the ratio's is monotone. Gives ν¹ − ν⁰."""
        laws = [process.jumps[0] for process in self.processes]
        longest = max(map(_longest, laws))

        def logs(length):
            return np.array([p.log_density(sign * length) for p in self.processes])

        def ratio(length):
            if tilt := self.processes[1].tilt:
                return np.log1p(tilt * length)
            one, two = (np.diff(logs(np.array(value)), axis=0)[0] for value in (1.0, 2.0))
            offset = 2 * one - two
            return offset * (abs(offset) > 1e-12) + (two - one) * length

        rising = ratio(longest) > ratio(0.0)
        room = np.subtract.outer(self.bounds if rising else self.bounds[::-1], self.x)
        low, high = np.zeros_like(room), np.full_like(room, longest)
        for _ in range(70):
            middle = (low + high) / 2
            past = (ratio(middle) >= room) == rising
            low, high = np.where(past, low, middle), np.where(past, middle, high)
        # From each node, the lengths that leave at one end, that stay, and that leave at the other.
        cuts = np.array([0 * self.x, *low, 0 * self.x + longest])
        spans = np.diff(cuts, axis=0)[..., None]
        lengths = np.maximum(cuts[:-1, :, None] + spans * _NODES, 1e-100)
        masses = np.exp(logs(lengths)) * spans * _WEIGHTS
        below, above = masses[:, [0, 2] if rising else [2, 0]].sum(axis=-1).swapaxes(0, 1)
        self.exits += [above[0], below[1]]
        for k, steps in enumerate(ratio(lengths[1])):
            steps = steps.clip(-self.gaps[k, 0], -self.gaps[k, -1])
            terms = self.barycentric / (self.gaps[k] + steps[:, None] + 1e-200)
            row = masses[:, 1, k] / terms.sum(axis=1) @ terms
            row[:, k] = 0
            row[:, k] = -row.sum(axis=1) - below[:, k] - above[:, k]
            self.jumps[:, k] += row
        lengths = longest * _NODES
        before, after = np.exp(logs(lengths))
        steps = ratio(lengths)
        gains = np.where(abs(steps) < 1, before * np.expm1(steps.clip(-1, 1)), after - before)
        return longest * gains @ _WEIGHTS


def _longest(law):
    """A length that jumps pass at a negligible rate."""
    match law:
        case {"law": "normal", "mean": mean, "sd": sd}:
            return abs(mean) + 9 * sd
        case {"law": "inverse-gaussian", "mean": mean, "shape": shape}:
            return 2 * mean + 70 * mean**2 / shape
        case {"law": "tempered-stable", "decay": decay}:
            return 35 / decay
    return 35 * law["mean"]


def _joint(model, axes, i, j):
    """The mean time of the earlier exit and the mistakes' covariance, which are 0 outside."""
    inner, (one, other) = np.s_[1:-1, 1:-1], axes
    first, second = one.generators[i][inner], other.generators[j][inner]
    covariance = model.get("correlation", 0) * one.theta * other.theta
    terms = [(covariance, one.derivative, other.derivative)]
    source = covariance * np.outer(one.derivative @ one.wrong[i], other.derivative @ other.wrong[j])
    if rate := model.get("common_jump_rate"):
        rate /= one.processes[i].rate * other.processes[j].rate
        terms.append((rate, one.jumps[i], other.jumps[j]))
        moved = (a.jumps[k] @ a.wrong[k] + a.exits[k] for a, k in ((one, i), (other, j)))
        source += rate * np.outer(*moved)
    (rows, left), (columns, right) = np.linalg.eig(first), np.linalg.eig(second)
    from_left, from_right = np.linalg.inv(left), np.linalg.inv(right)

    def apart(load):
        """Nearly the inverse of the terms that do not couple the sensors."""
        parts = from_left @ load.reshape(first.shape) @ from_right.T
        return (left @ (parts / np.add.outer(rows, columns)) @ right.T).real

    def generator(values):
        u = values.reshape(first.shape)
        coupled = sum(weight * a[inner] @ u @ b[inner].T for weight, a, b in terms)
        return apart(first @ u + u @ second.T + coupled).ravel()

    system, found = LinearOperator((first.size,) * 2, generator, dtype=float), []
    for load in (np.ones(first.size), source[inner].ravel()):
        solution, _ = gmres(system, -apart(load).ravel(), rtol=1e-8, restart=50, maxiter=2)
        found.append(one.start[1:-1] @ solution.reshape(first.shape) @ other.start[1:-1])
    return found
