"""Random pairs of distributions and of chains, and their tests by listing every sample."""

import re
from collections import defaultdict

import mpmath
import numpy as np

from pide import InputError, detection, gibbs
from tests.discrete_cases import square

KINDS = ("plain", "tied", "nearly tied", "nearly periodic", "nearly equal", "with zeros")
CLOSE = 1e-8  # relative, in every error


def random_pair(random, kind, symbols, order):
    """rows[hypothesis, state, symbol]."""
    shape = 2, symbols**order, symbols
    rows = random.dirichlet(np.ones(symbols), shape[:2])
    tiny = 10.0 ** random.uniform(-14, -7)
    if "tied" in kind:
        rows = 2.0 ** random.integers(0, 3, shape)
        rows[1] = random.permuted(rows[0], axis=1) if random.random() < 0.5 else rows[1]
        rows *= 1 + (kind == "nearly tied") * tiny * random.normal(size=shape)
    if kind == "nearly periodic":
        cycle = np.eye(symbols)[(np.arange(shape[1]) + 1) % symbols]
        rows = cycle + 10.0 ** random.uniform(-13, -1, (2, 1, 1)) * rows
    if kind == "nearly equal":
        rows[1] = rows[0] * (1 + 10.0 ** random.uniform(-6, -2) * random.normal(size=shape[1:]))
    if kind == "with zeros":
        rows[random.integers(2), -1, -1] = 0
    return rows / rows.sum(axis=2, keepdims=True)


def stationary(rows):
    with mpmath.workdps(80):
        matrix, size = mpmath.matrix(square(rows).tolist()), len(rows)
        for u in range(size):
            matrix[u, u] -= sum(matrix[u, :])
        matrix[:, 0] = mpmath.ones(size, 1)
        shares = mpmath.lu_solve(matrix.T, mpmath.eye(size)[:, 0])
        return np.array([mpmath.nstr(share, 25) for share in shares], np.longdouble)


def samples(rows, longest):
    """For each length, chances[hypothesis] of the samples, grouped by their counts of edges."""
    _, states, symbols = rows.shape
    order = round(np.log(states) / np.log(symbols))
    exact = rows.astype(np.longdouble)
    exact /= exact.sum(axis=2, keepdims=True)
    starts = np.array([stationary(table) for table in rows])
    groups = {(u, u, (0,) * rows[0].size): 1 for u in range(states)}
    for n in range(order, longest + 1):
        counts = np.array([key[2] for key in groups])
        ways = np.array([float(number) for number in groups.values()])
        along = (exact.reshape(2, 1, -1) ** counts).prod(axis=2)
        yield n, ways * starts[:, [key[0] for key in groups]] * along
        before, groups = groups, defaultdict(int)
        for (first, state, seen), number in before.items() if n < longest else ():
            for edge in range(state * symbols, (state + 1) * symbols):
                more = (*seen[:edge], seen[edge] + 1, *seen[edge + 1 :])
                groups[first, edge % states, more] += number


class Listed:
    """Every value of L at one length, from the greatest down."""

    def __init__(self, chances):
        chances = chances[:, chances.any(axis=0)]
        with np.errstate(divide="ignore"):
            llr = np.log(chances[1] / chances[0])
        order = np.argsort(-llr)
        self.llr, self.chances = llr[order], chances[:, order]
        self.type1 = np.append(0, self.chances[0].cumsum())
        self.type2 = np.append(self.chances[1, ::-1].cumsum()[::-1], 0)

    def least_type2(self, alpha):
        k = np.searchsorted(self.type1, alpha, "right") - 1
        spare = (self.type1[k + 1] - alpha) / self.chances[0, k]
        return self.type2[k + 1] + spare * self.chances[1, k]

    def has_threshold_for(self, alpha, beta):
        with np.errstate(invalid="ignore"):
            clear = np.concatenate([[True], -np.diff(self.llr) > CLOSE, [True]])
        return (clear & (self.type1 <= alpha) & (self.type2 <= beta)).any()

    def errors_as_printed(self, test):
        """Of the rule as a reader would apply it."""
        if "is infinite" in repr(test):
            return 0, self.chances[1, self.llr < np.inf].sum()
        pattern = r"above (\S+?)(?:, and with chance (\S+) if it is between (\S+) and that)?\.\n"
        high, gamma, low = re.search(pattern, repr(test)).groups()
        ones = 1.0 * (self.llr > float(high))
        if test.threshold == 0:  # which may tie, and then decides h0
            ones[(self.llr < CLOSE) & (self.llr < test.unrandomised_threshold)] = 0
        if gamma:
            assert np.isclose(float(gamma), test.gamma, rtol=1e-5, atol=0)
            ones[(ones == 0) & (self.llr > float(low))] = test.gamma
        return ones @ self.chances[0], (1 - ones) @ self.chances[1]


def agree(found, expected):
    return np.allclose(found, np.array(expected, float), rtol=CLOSE, atol=1e-14)


def check(seed):
    """Raises an AssertionError if any test of this seed's pair differs from brute force."""
    random = np.random.default_rng(seed)
    kind = KINDS[seed % len(KINDS)]
    # Symbols, order and longest sample. The long ones reach the transform and the count of runs.
    shapes = [(2, 0, 60), (3, 0, 20), (5, 0, 7), (2, 1, 12), (3, 1, 6), (2, 2, 9), (4, 1, 4)]
    rare = [(3, 0, 145), (2, 1, 36)]
    choices = rare if random.random() < 0.04 else shapes
    symbols, order, longest = choices[random.integers(len(choices))]
    rows = random_pair(random, kind, symbols, order)
    pair = gibbs.Pair(*rows) if order else detection.Pair(*rows[:, 0])
    listed = {n: Listed(chances) for n, chances in samples(rows, longest) if n}
    n = longest if choices is rare else int(random.choice(list(listed)))
    alpha, prior = 10 ** random.uniform(-3, -0.3), random.choice([0.5, 1 / 3, 0.2])
    where = f"seed {seed} ({kind}, {symbols} symbols, order {order}, n = {n})"
    _check_rules(pair, n, listed[n], alpha, prior, where)
    beta = float(listed[n].least_type2(alpha)) * random.uniform(1, 1.5)
    if beta > 1e-12 and alpha + beta < 0.95 and n < 100:
        _check_length(pair, listed, alpha, beta, where)


def _check_rules(pair, n, listed, alpha, prior, where):
    rules = {"alpha": alpha}, {"beta": alpha}, {"minimax": True}, {"prior": prior}
    first, second, balanced, bayes = tests = [detection.detect(pair, n, **rule) for rule in rules]
    for test, rule in zip(tests, rules, strict=True):
        stated, true = (test.type1, test.type2), listed.errors_as_printed(test)
        assert agree(stated, true), f"{where}, {rule}: {stated} is printed, but {true} is true"
    assert first.type1 <= alpha * (1 + 1e-11), f"{where}: alpha is exceeded"
    assert second.type2 <= alpha * (1 + 1e-11), f"{where}: beta is exceeded"
    assert agree(first.type2, listed.least_type2(alpha)), f"{where}: not the most powerful test"
    assert agree(balanced.type1, balanced.type2), f"{where}: the min-max errors differ"
    least = (listed.chances * [[1 - prior], [prior]]).min(axis=0).sum()
    assert agree(bayes.error, least), f"{where}: not the least mean error"
    if np.isinf(first.threshold):
        return
    typed = detection.detect(pair, n, threshold=first.unrandomised_threshold)
    plain = first.unrandomised_type1, first.unrandomised_type2
    assert agree(plain, (typed.type1, typed.type2)), f"{where}: the threshold does not carry over"


def _check_length(pair, listed, alpha, beta, where):
    try:
        found = detection.length(pair, alpha, beta)
    except InputError as error:
        raise AssertionError(f"{where}: {error}") from None
    for n, each in listed.items():
        if n < found.length:
            assert not each.has_threshold_for(alpha, beta), f"{where}: length {n} would do"
        enough = each.least_type2(alpha) <= beta
        assert enough == (n >= found.randomised_length), f"{where}: randomised length, at {n}"
    assert not found.gamma, f"{where}: the test of that length randomises"
    errors = found.type1, found.type2
    if found.length in listed:
        errors = listed[found.length].errors_as_printed(found)
    assert (np.array(errors) <= np.array([alpha, beta]) * (1 + 1e-11)).all(), f"{where}: too short"
